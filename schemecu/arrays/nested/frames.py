"""The small stretches that the operations put around their launches."""

from __future__ import annotations

from schemecu.arrays.inner.arguments import check_alike, checked_shape
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import Kind, stand_in
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import Host
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Place, Staged, calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType, Type, settled
from schemecu.scheme.builtins import arithmetic
from schemecu.values.scalars import S64, U64, ScalarType

PLUS = Host(arithmetic.primitives["+"])


def is_element(kind: Kind) -> bool:
    """Whether it is a number, a boolean or a record."""
    return isinstance(kind, ScalarType) or (isinstance(kind, StructType) and kind.record_type is not None)


def require_element(result: Column, lanes: Lanes) -> None:
    """What a mapped procedure returned must be something that an array can hold."""
    if isinstance(result.kind, StructType) and result.kind.record_type is None:
        raise lanes.refusal(
            f"the procedure returns {len(result.kind.fields)} values", "return one record instead"
        )


def common_frame(builder: Builder, first: Staged, *others: Staged) -> Value:
    for other in others:
        check_alike(builder, "array-map", first, other)
    return views.iota(first.extents)


def frame_of_shape(builder: Builder, shape: Value) -> Value:
    return views.iota(checked_shape(builder, "array-generate", shape))


def coordinate(builder: Builder, frame: Staged, axis: int) -> Value:
    return views.indexed(frame.extents, lambda _, at: at[axis])


def pair(builder: Builder, operator: Value, initial: Value) -> Value:
    return Struct(None, (operator, initial))


def unsigned(builder: Builder, number: Value) -> Value:
    return builder.convert(number, U64, checked=False)


def closed_value(builder: Builder, operator: Value, initial: Value, who: str, element: Type) -> Value:
    """Any value of the type that holds the initial value, the elements, and all that the operator makes."""

    def step(index: Scalar, total: Value) -> Value:
        either = builder.branch(
            calculate(builder, "<", index, ONE), lambda: stand_in(builder, element), lambda: total
        )
        return builder.branch(
            calculate(builder, "<", ONE, index), lambda: either, lambda: combined(total, either)
        )

    def combined(left: Value, right: Value) -> Value:
        return as_element(builder, builder.call(operator, left, right))

    builder.what = who
    total = builder.loop(0, Var(S64), as_element(builder, initial), step)
    return builder.convert(total, settled(builder.type_of(total)), checked=False)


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
    """A scatter's indices, checked, and counted from `start`."""
    who = "array-scatter"
    check_alike(builder, who, indices, values)

    def element(builder: Builder, place: Place) -> Value:
        index = views.checked_index(
            builder, who, builder.position, indices.read(builder, place), base.extents[0]
        )
        return calculate(builder, "+", start, index)

    return Staged(indices.extents, element)
