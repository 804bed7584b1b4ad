"""Arrays from lists, and lists from them."""

from __future__ import annotations

from math import prod

from schemecu.arrays.array import Nested
from schemecu.arrays.contexts import Inside
from schemecu.arrays.elements import TYPE_WANTED, blank_records, is_named, storage_types, tag_name
from schemecu.arrays.ops import make, reading
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.primitives.checks import checked_array, checked_element, joined_type, require_flattened
from schemecu.arrays.primitives.elements import as_stored
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, AS_GIVEN
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Extents, Staged, calculate, stored, zero_of
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.kinds import picked
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.lists import depth_of, list_of
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Buffer, Const, Value
from schemecu.offload.lowering.lists import LONGEST_UNROLLED, as_list, is_list, item_at, length_of
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Choice, Datum, ListView, Struct
from schemecu.values.data import to_list
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BY_SPELLING, S64

_WHO = "list->array"


_DISAGREEING = "list->array: the shapes ({}) and ({}) of two lists disagree"


def _listed(builder: Builder, value: Value, room: int = LONGEST_UNROLLED) -> Value:
    """An array as lists, nested by rank and by depth, of which `room` elements may be unrolled."""
    if isinstance(value, Choice):
        return for_each_option(builder, value, lambda each: _listed(builder, each, room))
    if not isinstance(value, Staged | Buffer):
        return value
    array = checked_array(builder, "array->list", value)
    if not array.extents:
        return _listed(builder, array.at(builder), room)
    count, sizes = array.extents[0], [int(x.value) for x in array.extents if isinstance(x, Const)]
    if len(sizes) == len(array.extents) and prod(max(size, 1) for size in sizes) <= room:
        rows = [views.row(array, Const(S64, index)) for index in range(sizes[0])]
        return builder.list([_listed(builder, row, room // sizes[0]) for row in rows])
    return list_of(count, lambda b, index: _listed(b, views.row(array, index), 0))


_to_list = Operation("array->list", AS_GIVEN)


@_to_list.on_host
def _(who: str, array: object) -> object:
    if isinstance(array, NumericVector) and not array.extents:
        return to_list(array.readable().tolist())
    return to_list(array.items()) if isinstance(array, Nested) else reading.nested_list(as_array(who, array))


@_to_list.lowered
def _(builder: Builder, who: str, source: Staged) -> Value:
    return _listed(builder, source)


def _element(builder: Builder, tag: Datum, value: Value) -> Value:
    if isinstance(value, Struct) and value.record_type and is_named(value.record_type, tag.value):
        return value
    type_ = BY_SPELLING.get(tag_name(tag.value))
    if type_ is None:
        raise builder.wrong_type(_WHO, TYPE_WANTED, tag)
    return checked_element(builder, _WHO, value, type_)


def _blank(builder: Builder, tag: Datum) -> Value:
    """What stands for the element of an array that has none."""
    type_ = BY_SPELLING.get(tag_name(tag.value)) or blank_records(tag.value)
    if type_ is None:
        raise builder.wrong_type(_WHO, TYPE_WANTED, tag)
    return zero_of(builder, type_)


def _known_layout(builder: Builder, value: Value) -> tuple[list[int], list[Value]] | None:
    """The shape of nested lists and their elements, unless some length is known only at run time."""
    shape, level = list[int](), [value]
    while level and is_list(level[0]):
        if any(isinstance(each, ListView | Choice) for each in level):
            return None
        rows = [builder.items(_WHO, each) for each in level]
        for row in rows:
            if len(row) != len(rows[0]):
                raise builder.refusal(_DISAGREEING.format(len(rows[0]), len(row)))
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
    return None if any(isinstance(each, Choice) for each in level) else (shape, level)


def _tabled(builder: Builder, shape: list[int], elements: list[Value]) -> Staged:
    type_ = joined_type(Inside(builder, _WHO), [builder.type_of(each) for each in elements])
    extents = tuple(Const(S64, extent) for extent in shape)
    if is_flattened(builder):
        # Other threads may read it.
        items = [builder.convert(each, type_, False) for each in elements]
        return Staged(extents, lambda b, place: picked(b, place.flat(b, extents), items))
    tables = [builder.local_vector(leaf, len(elements)) for leaf in storage_types(type_)]
    for index, element in enumerate(elements):
        for table, leaf in zip(tables, builder.leaves(builder.convert(element, type_, False)), strict=True):
            builder.store(table, index, leaf)
    return stored(type_, extents, tables)


def _extents(builder: Builder, value: Value, rank: int) -> Extents:
    """Those of the first list at each depth."""

    def measure(value: Value) -> Value:
        items = as_list(builder, _WHO, value)
        length = length_of(builder, items)
        if rank == 1:
            return length
        inner = builder.branch(
            calculate(builder, "<", 0, length),
            lambda: Struct(None, _extents(builder, item_at(builder, items, ZERO), rank - 1)),
            lambda: Struct(None, (ZERO,) * (rank - 1)),
        )
        return Struct(None, (length, inner))

    return tuple(builder.leaves(for_each_option(builder, value, measure)))


def _viewed(builder: Builder, tag: Datum, nested: Value) -> Staged:
    extents = _extents(builder, nested, depth_of(builder, nested))

    def descend(builder: Builder, value: Value, at: Extents) -> Value:
        if isinstance(value, Choice):
            return for_each_option(builder, value, lambda each: descend(builder, each, at))
        if not at:
            return _element(builder, tag, value)
        items, wanted = as_list(builder, _WHO, value), extents[-len(at)]
        length = length_of(builder, items)
        for test in Inside(builder, _WHO).equal(wanted, length):
            builder.check(test, _DISAGREEING, wanted, length)
        return descend(builder, item_at(builder, items, at[0]), at[1:])

    return views.indexed(extents, lambda b, at: as_stored(b, descend(b, nested, at)))


_from_list = Operation("list->array", ANY, ANY)


@_from_list.on_host
def _(who: str, tag: object, nested: object) -> object:
    return make.from_lists(tag, nested)


@_from_list.lowered
def _(builder: Builder, who: str, tag: Value, nested: Value) -> Value:
    if not isinstance(tag, Datum):
        raise builder.wrong_type(_WHO, TYPE_WANTED, tag)
    layout = _known_layout(builder, as_list(builder, _WHO, nested))
    if layout is None:
        return _viewed(builder, tag, nested)
    shape, level = layout
    return _tabled(builder, shape, [_element(builder, tag, each) for each in level] or [_blank(builder, tag)])


@lowering("filter", "remove", "filter-map", "append-map", named=True)
def _select(builder: Builder, who: str, *arguments: Value) -> Value:
    require_flattened(builder, who)
    return library.call(
        builder, f"{who}-by-{'index' if who in ('filter', 'remove') else 'appending'}", *arguments
    )
