"""The thread code that the operations put around their launches."""

from __future__ import annotations

from schemecu.arrays.inner.arguments import check_alike, checked_shape
from schemecu.arrays.inner.broadcasting import broadcast
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import Host
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Place, Staged, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType, Type
from schemecu.scheme.builtins import arithmetic
from schemecu.values.scalars import S64

PLUS = Host(arithmetic.primitives["+"])


def require_element(result: Column, lanes: Lanes) -> None:
    """What a mapped procedure returned must be something that an array can hold."""
    if isinstance(result.kind, StructType) and result.kind.record_type is None:
        raise lanes.refusal(
            f"the procedure returns {len(result.kind.fields)} values", "return one record instead"
        )


def common_frame(builder: Builder, *arrays: Staged) -> Value:
    return views.iota(broadcast(builder, "array-map", arrays)[0])


def stretched(builder: Builder, number: int, *arrays: Staged) -> Value:
    return broadcast(builder, "array-map", arrays)[1][number]


def frame_of_shape(builder: Builder, shape: Value) -> Value:
    return views.iota(checked_shape(builder, "array-generate", shape))


def coordinate(builder: Builder, frame: Staged, axis: int) -> Value:
    return views.indexed(frame.extents, lambda _, at: at[axis])


def pair(builder: Builder, operator: Value, initial: Value) -> Value:
    return Struct(None, (operator, initial))


def converted(builder: Builder, value: Value, type_: Type) -> Value:
    return builder.convert(value, type_, checked=False)


def signed(builder: Builder, who: str, source: Staged) -> Value:
    return views.cast(who, source, S64, builder.position)


def flat(builder: Builder, source: Staged) -> Value:
    return views.reshaped(source, (product(builder, source.extents),))


def shifted(builder: Builder, initial: Value, scanned: Staged) -> Value:
    """An exclusive scan, from the inclusive one."""

    def element(builder: Builder, place: Place) -> Value:
        index = place.flat(builder, scanned.extents)
        earlier = calculate(builder, "-", index, ONE)
        return builder.branch(
            calculate(builder, "=", index, ZERO), lambda: initial, lambda: scanned.at(builder, earlier)
        )

    return Staged(scanned.extents, element)


def marked(builder: Builder, test: Value, source: Staged) -> Value:
    def element(builder: Builder, place: Place) -> Value:
        value = source.read(builder, place)
        return Struct(None, (builder.truth(builder.call(test, value)), value))

    return Staged(source.extents, element)


def less(builder: Builder, indices: Staged, start: Scalar) -> Value:
    return Staged(indices.extents, lambda b, place: calculate(b, "-", indices.read(b, place), start))


def targets(builder: Builder, base: Staged, indices: Staged, values: Staged, start: Scalar) -> Value:
    """For each of a scatter's values, its flat index in the base, checked, and counted from `start`."""
    for extent in base.extents[1:]:
        indices = views.replicated(indices, len(indices.extents), extent)
    check_alike(builder, "array-scatter", indices, values)

    def element(builder: Builder, place: Place) -> Value:
        return calculate(
            builder, "+", start, views.scatter_target(builder, None, base.extents, indices, place)
        )

    return Staged(indices.extents, element)
