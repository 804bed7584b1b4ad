"""What the procedures of mutable arrays mean on the device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from schemecu.arrays.elements import storage_types
from schemecu.arrays.inner.arguments import (
    check_shapes,
    checked_array,
    checked_type,
    element_type_of,
    equality,
    integer,
)
from schemecu.arrays.inner.axes import checked_axis
from schemecu.arrays.inner.shapes import slice_length
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, calculate, product, zero_of
from schemecu.arrays.staging.strided import Layout, Strided
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.lowering import memory
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.registry import LOWERINGS, lowering
from schemecu.offload.staged import UNSPECIFIED, Struct
from schemecu.offload.types import Type, settled
from schemecu.values.scalars import BOOL, S64, ScalarType

_ATOMICS = ("add", "min", "max", "exchange", "compare-and-swap")


def _argument_extents(builder: Builder, who: str, name: str, spelling: str, rank: int) -> Extents:
    size = builder.unit.known_at_launch
    found = size(f"{name}-rank", f"(len({spelling}) or 1)")
    for test in equality(builder, Const(S64, rank), found):
        message = f"{who}: {name} is given {rank} indices, and the rank of its argument is {{}}"
        builder.check(test, message, found, hint="pass a mutable array with an axis for each index")
    padded = f"({spelling} + {(0,) * rank})"
    return tuple(size(f"{name}-extent", f"{padded}[{axis}]") for axis in range(rank))


def _mutable(builder: Builder, who: str, value: Value, rank: int = 1) -> Strided:
    """A numeric vector is one too. A kernel's parameter has its argument's shape, if that has the `rank`."""
    if isinstance(value, Strided):
        return value
    if not isinstance(value, Buffer) or isinstance(value, PlainBuffer):
        raise builder.wrong_type(who, "a mutable array or a numeric vector", value)
    extents = value.extents or (value.length,)
    for number, given in enumerate(builder.unit.inputs if rank > 1 else ()):
        if given.value is value and given.mode:
            extents = _argument_extents(builder, who, value.name, f"i{number}.extents", rank)
    return Strided(value.name, value.element, Layout(extents), (value,))


@lowering("mutable-array?")
def _is_mutable(builder: Builder, value: Value) -> Value:
    return builder.constant(isinstance(value, Strided))


@lowering("array-set!", named=True)
def _set(builder: Builder, who: str, array: Value, first: Value, *others: Value) -> Value:
    *indices, element = first, *others
    target = _mutable(builder, who, array, len(indices))
    target.store(builder, who, target.place(builder, who, indices), element)
    return UNSPECIFIED


def element_of(builder: Builder, who: str, array: Value, indices: Sequence[Value]) -> Value:
    source = _mutable(builder, who, array, len(indices))
    return source.read(builder, source.place(builder, who, indices))


@lowering("array-view", named=True)
def _view(
    builder: Builder,
    who: str,
    array: Value,
    start: Value,
    end: Value | None = None,
    step: Value = ONE,
    axis: Value = ZERO,
) -> Value:
    source = _mutable(builder, who, array)
    along = checked_axis(builder, who, source, axis)
    extent, first, stride = source.extents[along], integer(builder, who, start), integer(builder, who, step)
    count = slice_length(builder, who, extent, first, integer(builder, who, end or extent), stride)
    return Strided(
        source.name, source.type, source.layout.sliced(builder, along, first, count, stride), source.buffers
    )


def _fill(builder: Builder, who: str, target: Strided, source: Staged) -> None:
    def copy(index: Scalar, _: Value) -> None:
        place = Place(None, index)
        target.store(builder, who, place, source.read(builder, place))

    builder.loop(0, product(builder, target.extents), None, copy)


def _repeated(builder: Builder, who: str, value: Value, extents: Extents) -> Staged:
    """An element or an array, broadcast to some extents."""
    if not is_array(value):
        return Staged(extents, lambda *_: value)
    source = checked_array(builder, who, value)
    added = len(extents) - len(source.extents)
    if added < 0:
        raise builder.refusal(f"{who}: {source.describe()} cannot fill an array of rank {len(extents)}")
    pairs = list(zip(source.extents, extents[added:], strict=True))

    def agrees(own: Scalar, new: Scalar) -> Scalar:
        is_one = calculate(builder, "=", own, 1)
        return builder.scalar(builder.branch(is_one, lambda: True, lambda: calculate(builder, "=", own, new)))

    check_shapes(
        builder, who, [agrees(*pair) for pair in pairs if pair[0] != pair[1]], extents, source.extents
    )

    def element(builder: Builder, at: Extents) -> Value:
        kept = [
            index if own == new else calculate(builder, "min", index, calculate(builder, "-", own, 1))
            for index, (own, new) in zip(at[added:], pairs, strict=True)
        ]
        return source.at(builder, *kept)

    return views.indexed(extents, element)


@lowering("array-copy!", named=True)
def _copy(builder: Builder, who: str, array: Value, source: Value) -> Value:
    target = _mutable(builder, who, array)
    _fill(builder, who, target, _repeated(builder, who, source, target.extents))
    return UNSPECIFIED


def _local(builder: Builder, who: str, type_: Type, extents: Sequence[Value], contents: Value) -> Strided:
    """An array in the thread's own memory."""
    shape = [builder.static_integer(who, extent) for extent in extents]
    if min(shape, default=0) < 0:
        raise builder.refusal(f"{who}: {min(shape)} cannot be an extent")
    buffers = [memory.allocate(builder, "local", leaf, prod(shape)) for leaf in storage_types(type_)]
    made = Strided("", type_, Layout(tuple(Const(S64, extent) for extent in shape)), buffers)
    _fill(builder, who, made, _repeated(builder, who, contents, made.extents))
    return made


@lowering("make-mutable-array", named=True)
def _make(builder: Builder, who: str, tag: Value, shape: Value, fill: Value | None = None) -> Value:
    type_ = settled(builder.type_of(fill)) if isinstance(fill, Struct) else checked_type(builder, who, tag)
    extents = [shape] if isinstance(shape, Scalar) else builder.items(who, shape)
    return _local(builder, who, type_, extents, fill or zero_of(builder, type_))


@lowering("array->mutable", named=True)
def _from_array(builder: Builder, who: str, array: Value) -> Value:
    source = checked_array(builder, who, array)
    if (type_ := element_type_of(builder, source)) is None:
        raise builder.wrong_type(who, "an array that is not ragged", array)
    return _local(builder, who, settled(type_), source.extents, source)


def _extend_atomic(who: str) -> None:
    """It takes an index for each axis."""
    original = LOWERINGS[who]
    count = original.fewest - 2

    def emit(builder: Builder, array: Value, *rest: Value) -> Value:
        indices, operands = rest[:-count], rest[-count:]
        if len(indices) == 1 and not isinstance(array, Strided):
            return original.emit(builder, array, *rest)
        target = _mutable(builder, who, array, len(indices))
        if not isinstance(target.type, ScalarType) or target.type is BOOL:
            raise builder.wrong_type(who, "an array of numbers", array)
        index = target.layout.index(builder, target.place(builder, who, indices))
        return original.emit(builder, memory.BufferView.of(target.buffers[0], index, ONE), ZERO, *operands)

    LOWERINGS[who] = replace(original, emit=emit, most=None)


for _name in _ATOMICS:
    _extend_atomic(f"atomic-{_name}!")
