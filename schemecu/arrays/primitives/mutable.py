"""`(schemecu numeric mutable)`: mutable arrays and views."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from schemecu.arrays.array import Array, Shape
from schemecu.arrays.contexts import Context, Inside, host
from schemecu.arrays.elements import (
    TYPE_WANTED,
    blank_records,
    checked_leaves,
    element_type,
    is_named,
    storage_types,
    tag_name,
)
from schemecu.arrays.mutable import MutableArray, as_mutable, owning
from schemecu.arrays.ops.arguments import as_shape
from schemecu.arrays.ops.axes import axis_of, slice_length
from schemecu.arrays.ops.broadcasting import broadcast_to
from schemecu.arrays.ops.copying import copy_into
from schemecu.arrays.primitives.checks import checked_array, checked_type, element_type_of, one_or_listed
from schemecu.arrays.primitives.operation import Conversion, Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, INTEGER, STATIC
from schemecu.arrays.procedures import is_array
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging.places import ONE, ZERO, Extents, Place, Staged, as_scalar, product, zero_of
from schemecu.arrays.staging.strided import Strided, Strides
from schemecu.device import current
from schemecu.device.views import view_of
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.lowering import memory
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.registry import LOWERINGS, lowering
from schemecu.offload.staged import Datum, Struct
from schemecu.offload.types import StructType, Type, settled
from schemecu.scheme.builtins.checks import checked_length, checked_range
from schemecu.values.atoms import ABSENT, UNSPECIFIED
from schemecu.values.data import cons, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.records import Record, record_role
from schemecu.values.scalars import BOOL, BY_SPELLING, ELEMENT_TYPES, F64, S64, ScalarType

primitives = Primitives()

_ATOMICS = ("add", "min", "max", "exchange", "compare-and-swap")


def _named_type(who: str, tag: object, fill: object) -> Type:
    """Records have the types of the fill's fields, or else floats. Their constructor may name them."""
    if tag_name(tag) in BY_SPELLING:
        return BY_SPELLING[tag_name(tag)]
    tag = role.record_type if (role := record_role(tag)) else tag
    if isinstance(fill, Record) and is_named(fill.record_type, tag):
        return settled(element_type(who, fill))
    if blank := blank_records(tag):
        return StructType(blank.record_type, (F64,) * len(blank.fields))
    raise wrong_type(who, TYPE_WANTED.removesuffix(" in the list"), tag)


def _argument_extents(builder: Builder, who: str, name: str, spelling: str, rank: int) -> Extents:
    size = builder.unit.known_at_launch
    found = size(f"{name}-rank", f"(len({spelling}) or 1)")
    for test in Inside(builder, who).equal(rank, found):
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
    return Strided(value.name, value.element, Strides(extents), (value,))


def element_of(builder: Builder, who: str, array: Value, indices: Sequence[Value]) -> Value:
    source = _mutable(builder, who, array, len(indices))
    return source.read(builder, source.place(builder, who, indices))


def _fill(builder: Builder, who: str, target: Strided, value: Value) -> None:
    """With an element, or an array that is broadcast."""
    if is_array(value):
        source = broadcast_to(Inside(builder, who), checked_array(builder, who, value), target.shape)
    else:
        source = Staged(target.extents, lambda *_: value)

    def copy(index: Scalar, _: Value) -> None:
        place = Place(None, index)
        target.store(builder, who, place, source.read(builder, place))

    builder.loop(0, product(builder, target.extents), None, copy)


def _local(builder: Builder, who: str, type_: Type, extents: Sequence[Value], contents: Value) -> Strided:
    """An array in the thread's own memory."""
    shape = [builder.static_integer(who, extent) for extent in extents]
    if min(shape, default=0) < 0:
        raise builder.refusal(f"{who}: {min(shape)} cannot be an extent")
    buffers = [memory.allocate(builder, "local", leaf, prod(shape)) for leaf in storage_types(type_)]
    made = Strided("", type_, Strides(tuple(Const(S64, extent) for extent in shape)), buffers)
    _fill(builder, who, made, contents)
    return made


_make = Operation("make-mutable-array", ANY, Conversion(as_shape), ANY, table=primitives)


@_make.on_host
def _(who: str, tag: object, shape: Shape, fill: object = ABSENT) -> object:
    type_ = _named_type(who, tag, fill)
    host(who).check_size(shape)
    size, leaves = prod(shape), storage_types(type_)
    checked_length(who, size, sum(leaf.size for leaf in leaves))
    made = owning(type_, shape, tuple(make_vector(leaf, size) for leaf in leaves))
    for vector, leaf in zip(
        made.vectors, () if fill is ABSENT else checked_leaves(who, type_, fill), strict=False
    ):
        # New memory is zero already, and costs nothing until it is touched.
        if repr(leaf) not in ("0", "0.0", "False"):
            vector.fill(leaf, 0, size)
    return made


@_make.lowered
def _(builder: Builder, who: str, tag: Value, shape: Value, fill: Value | None = None) -> Value:
    type_ = settled(builder.type_of(fill)) if isinstance(fill, Struct) else checked_type(builder, who, tag)
    extents = one_or_listed(builder, who, shape)
    return _local(builder, who, type_, extents, fill or zero_of(builder, type_))


_from_array = Operation("array->mutable", ARRAY, table=primitives)


@_from_array.on_host
def _(who: str, source: Array) -> object:
    return owning(source.type, source.shape, tuple(map(current.runtime().memory.snapshot, force(source))))


@_from_array.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    if (type_ := element_type_of(builder, source)) is None:
        raise builder.wrong_type(who, "an array that is not ragged", source)
    return _local(builder, who, settled(type_), source.extents, source)


@Operation("mutable-array?", ANY, table=primitives)
def _is_mutable(on: Context, value: object) -> object:
    return on.boolean(isinstance(value, (MutableArray, Strided)))


_set = Operation("array-set!", ANY, table=primitives)


@_set.on_host
def _(who: str, array: object, first: object, *others: object) -> object:
    *indices, element = first, *others
    target = as_mutable(who, array)
    place = target.locate(who, indices)
    vectors = target.vectors
    for number, leaf in enumerate(checked_leaves(who, target.type, element)):
        vectors[number].write[place] = leaf
    return UNSPECIFIED


@_set.lowered
def _(builder: Builder, who: str, array: Value, first: Value, *others: Value) -> Value:
    *indices, element = first, *others
    target = _mutable(builder, who, array, len(indices))
    target.store(builder, who, target.place(builder, who, indices), element)
    return Datum(UNSPECIFIED)


@Operation(
    "array-view", Conversion(as_mutable, _mutable), INTEGER, INTEGER, INTEGER, STATIC, table=primitives
)
def _view(
    on: Context, source: MutableArray | Strided, start: Any, end: Any = None, step: Any = 1, axis: int = 0
) -> object:
    axis = axis_of(on, axis, source.shape)
    end = source.shape[axis] if end is None else end
    count = slice_length(on, source.shape, axis, start, end, step)
    if isinstance(source, MutableArray):
        return source.view(axis, range(start, end, step))
    layout = source.layout.sliced(on.builder, axis, *map(as_scalar, (start, count, step)))
    return Strided(source.name, source.type, layout, source.buffers)


# On the host, `array-copy!` is written in Scheme.
@primitives.define("begin-array-copy!")
def begin_array_copy(array: object, source: object) -> object:
    """Gives the loops that are left to run."""
    return to_list([cons(*loop) for loop in copy_into(as_mutable("array-copy!", array), source)])


@lowering("array-copy!", named=True)
def _copy(builder: Builder, who: str, array: Value, source: Value) -> Value:
    target = _mutable(builder, who, array)
    _fill(builder, who, target, source)
    return Datum(UNSPECIFIED)


def _define_view(element: ScalarType) -> None:
    who = f"{element.tag}vector-view"

    @primitives.define(who)
    def view(vector: Any, start: object, end: object = ABSENT) -> NumericVector:
        if type(vector) is not VECTOR_CLASSES[element]:
            raise wrong_type(who, element.a_vector, vector)
        return view_of(current.runtime().memory, vector, *checked_range(who, start, end, vector.length))


for _element in ELEMENT_TYPES:
    _define_view(_element)


def _define_atomic(who: str) -> None:
    """It takes an index for each axis."""
    count = LOWERINGS[who].fewest - 2

    def is_for_array(array: Value, *rest: Value) -> bool:
        return len(rest) > 1 + count or (len(rest) > count and isinstance(array, Strided))

    @lowering(who, when=is_for_array)
    def emit(builder: Builder, array: Value, *rest: Value) -> Value:
        indices, operands = rest[:-count], rest[-count:]
        target = _mutable(builder, who, array, len(indices))
        if not isinstance(target.type, ScalarType) or target.type is BOOL:
            raise builder.wrong_type(who, "an array of numbers", array)
        index = target.layout.index(builder, target.place(builder, who, indices))
        return LOWERINGS[who].emit(
            builder, memory.BufferView.of(target.buffers[0], index, ONE), ZERO, *operands
        )


for _name in _ATOMICS:
    _define_atomic(f"atomic-{_name}!")
