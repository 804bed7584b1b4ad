"""Operations that only say where an element comes from. They serve outside procedures and inside alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, calculate, moved
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, is_boolean
from schemecu.offload.lowering.arithmetic import convert_number
from schemecu.offload.types import Type
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, S64, U8, ScalarType


def indexed(extents: Extents, element: Callable[[Builder, Extents], Value]) -> Staged:
    """An array whose element is a function of its coordinates."""
    return Staged(extents, lambda builder, place: element(builder, place.coordinates(builder, extents)))


def iota(extents: Extents) -> Staged:
    return Staged(extents, lambda builder, place: place.flat(builder, extents))


def reshaped(source: Staged, extents: Extents) -> Staged:
    def element(builder: Builder, place: Place) -> Value:
        return source.read(builder, Place(None, place.flat(builder, extents), place.known, place.is_small))

    return Staged(extents, element)


def mapped(source: Staged, change: Callable[[Builder, Value], Value]) -> Staged:
    return Staged(source.extents, lambda builder, place: change(builder, source.read(builder, place)))


def converted(source: Staged, type_: Type) -> Staged:
    """To a type that its own joins into."""
    return mapped(source, lambda builder, element: builder.convert(element, type_, checked=False))


def cast(who: str, source: Staged, type_: ScalarType, position: Position | None) -> Staged:
    """Numbers convert as by `->s32` and its kin. Booleans are 0 and 1, and any number but 0 is true."""

    def element(builder: Builder, value: Value) -> Value:
        with builder.at(position):
            if not isinstance(value, Scalar):
                raise builder.wrong_type(who, "numbers or booleans", value)
            if value.type is BOOL:
                return builder.cast(value if type_ is BOOL else builder.cast(value, S64), type_)
            if type_ is BOOL:
                return builder.primitive("not", builder.primitive("zero?", value))
            return convert_number(builder, who, value, type_)

    return mapped(source, element)


def counted(source: Staged) -> Staged:
    """With 0 and 1 in place of booleans."""
    return mapped(source, lambda b, x: b.cast(x, U8) if is_boolean(x) else x)


def permuted(source: Staged, order: Sequence[int]) -> Staged:
    """Axis `k` of the result is axis `order[k]` of the source."""
    return indexed(
        tuple(source.extents[axis] for axis in order),
        lambda builder, at: source.at(builder, *(at[order.index(axis)] for axis in range(len(order)))),
    )


def replicated(source: Staged, axis: int, count: Scalar) -> Staged:
    return indexed(
        (*source.extents[:axis], count, *source.extents[axis:]),
        lambda builder, at: source.at(builder, *at[:axis], *at[axis + 1 :]),
    )


def row(source: Staged, index: Scalar) -> Staged:
    return indexed(source.extents[1:], lambda builder, at: source.at(builder, index, *at))


def spread(source: Staged, extents: Extents, axes: Sequence[int | None]) -> Staged:
    """Each axis of the source runs along that one of the result, or stays at 0."""
    return indexed(
        extents, lambda builder, at: source.at(builder, *(ZERO if k is None else at[k] for k in axes))
    )


def clamped(source: Staged, axes: Sequence[int]) -> Staged:
    """Along those axes, any index beyond the end reads the last element."""

    def element(builder: Builder, at: Extents) -> Value:
        last = {axis: calculate(builder, "-", source.extents[axis], ONE) for axis in axes}
        return source.at(
            builder, *(calculate(builder, "min", x, last[k]) if k in last else x for k, x in enumerate(at))
        )

    return indexed(source.extents, element)


def _with(extents: Extents, axis: int, number: Scalar) -> Extents:
    return (*extents[:axis], number, *extents[axis + 1 :])


def sliced(source: Staged, start: Scalar, count: Scalar, step: Scalar = ONE, axis: int = 0) -> Staged:
    def element(builder: Builder, at: Extents) -> Value:
        distance = at[axis] if step == ONE else builder.emit("mul", S64, at[axis], step)
        return source.at(builder, *_with(at, axis, moved(builder, "add", distance, start)))

    return indexed(_with(source.extents, axis, count), element)


def reversed_rows(source: Staged) -> Staged:
    return indexed(
        source.extents,
        lambda builder, at: source.at(
            builder, moved(builder, "sub", moved(builder, "sub", source.extents[0], ONE), at[0]), *at[1:]
        ),
    )


def appended(sources: Sequence[Staged], count: Scalar, axis: int = 0) -> Staged:
    def pick(builder: Builder, candidates: Sequence[Staged], at: Extents) -> Value:
        first, *later = candidates
        if not later:
            return first.at(builder, *at)
        index, length = at[axis], first.extents[axis]
        return builder.branch(
            calculate(builder, "<", index, length),
            lambda: first.at(builder, *at),
            lambda: pick(builder, later, _with(at, axis, moved(builder, "sub", index, length))),
        )

    return indexed(_with(sources[0].extents, axis, count), lambda builder, at: pick(builder, sources, at))


def checked_index(
    builder: Builder, who: str, position: Position | None, index: Value, extent: Scalar
) -> Scalar:
    """An index from the user's data. An error points to `position`, where the operation was called."""
    with builder.at(position):
        builder.check_index(who, index, extent)
        return builder.cast(builder.integer(who, index), S64)


def scatter_target(
    builder: Builder, position: Position | None, extents: Extents, indices: Staged, place: Place
) -> Scalar:
    """The flat index in a scatter's base, of these extents, for a value. `indices` has the values' shape."""
    index = checked_index(builder, "array-scatter", position, indices.read(builder, place), extents[0])
    within_row = place.coordinates(builder, indices.extents)[len(indices.extents) - len(extents) + 1 :]
    return Place((index, *within_row)).flat(builder, extents)


def gathered(source: Staged, indices: Staged, position: Position | None) -> Staged:
    """Each index picks along the source's first axis."""
    rank = len(indices.extents)
    extents = (*indices.extents, *source.extents[1:])

    def element(builder: Builder, place: Place) -> Value:
        at = place.coordinates(builder, extents)
        index = indices.read(builder, place if len(extents) == rank else Place(at[:rank]))
        picked = checked_index(builder, "array-gather", position, index, source.extents[0])
        return source.at(builder, picked, *at[rank:])

    return Staged(extents, element)


def thinned(source: Staged, extents: Extents) -> Staged:
    """As many elements from either end of each axis as make up `extents`."""

    def origin(builder: Builder, index: Scalar, kept: Scalar, whole: Scalar) -> Scalar:
        from_end = calculate(builder, "+", index, calculate(builder, "-", whole, kept))
        is_early = calculate(builder, "<", calculate(builder, "*", 2, index), kept)
        return builder.scalar(builder.branch(is_early, lambda: index, lambda: from_end))

    def element(builder: Builder, at: Extents) -> Value:
        axes = zip(at, extents, source.extents, strict=True)
        return source.at(builder, *(origin(builder, *axis) for axis in axes))

    return indexed(extents, element)
