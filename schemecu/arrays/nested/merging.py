"""Puts the values of the two sides of an `if` back in the order of the lanes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from schemecu.arrays.nested import columns, lists, thread_code
from schemecu.arrays.nested.choices import is_choice
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import ArrayKind, Kind, join_kinds
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import (
    EITHER,
    LIST,
    VALUES,
    Bundle,
    Host,
    Leaf,
    Lifted,
    Listed,
    Literal,
    put_together,
    taken_apart,
)
from schemecu.arrays.staging.places import calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType
from schemecu.values.scalars import S64

_FIRST_OPTION = Literal(0)


@dataclass
class LaneSplit:
    """A lane's rank is its place among those that pass, or the complement of that among those that fail."""

    ranks: Column
    sides: tuple[Lanes, Lanes]


def _field(builder: Builder, values: Struct, index: int) -> Value:
    return values.fields[index]


def _is_values(value: Lifted) -> bool:
    if type(value) is Column:
        return isinstance(value.kind, StructType) and value.kind.record_type is None
    return type(value) is Bundle and value.tag == VALUES


def _fields(lanes: Lanes, value: Lifted) -> Sequence[Lifted]:
    """Of a bundle, or of a column of records or multiple values."""
    if type(value) is Bundle:
        return value.fields
    value.expect_reuse()
    return [thread_code.call(lanes, _field, value, index) for index in range(len(value.kind.fields))]


def unpacked(lanes: Lanes, value: Lifted) -> Sequence[Lifted]:
    """Multiple values, or one, in a list."""
    return _fields(lanes, value) if _is_values(value) else [value]


def _layout(value: Lifted) -> tuple[object, int] | None:
    if type(value) is Column and isinstance(value.kind, StructType):
        return value.kind.record_type or VALUES, len(value.kind.fields)
    return (value.tag, len(value.fields)) if type(value) is Bundle and not is_choice(value) else None


def merged(split: LaneSplit, sides: Sequence[Lifted]) -> Lifted:
    """Values that have nothing in common become the options of a choice."""
    if (alike := _merged_alike(split, sides)) is not None:
        return alike
    (which, *firsts), (other, *seconds) = [x.fields if is_choice(x) else (_FIRST_OPTION, x) for x in sides]
    options, numbers = [_widened(split, each, 0) for each in firsts], list[int]()
    for second in seconds:
        for at, first in enumerate(firsts):
            if at not in numbers and (alike := _merged_alike(split, (first, second))) is not None:
                options[at] = alike
                break
        else:
            at = len(options)
            options.append(_widened(split, second, 1))
        numbers.append(at)
    other = thread_code.call(split.sides[1], _renumbered, other, tuple(numbers))
    which = thread_code.as_column(split.sides[0], which)
    return Bundle(EITHER, [columns.merge(S64, split.ranks, which, other), *options])


def _renumbered(builder: Builder, which: Value, numbers: Sequence[int]) -> Value:
    terms = [builder.cast(calculate(builder, "=", which, old), S64) for old in range(len(numbers))]
    return calculate(
        builder, "+", *(calculate(builder, "*", *each) for each in zip(terms, numbers, strict=True))
    )


def _widened(split: LaneSplit, value: Lifted, side: int) -> Lifted:
    """One side's value in all lanes, with blanks in those of the other."""

    def widen(column: Column) -> Column:
        pair = column, columns.blanks(column.kind)
        return columns.merge(column.kind, split.ranks, *(pair[::-1] if side else pair))

    parts = taken_apart([value])
    made: dict[Leaf, Leaf] = {x: widen(x) for x in parts.leaves if type(x) is Column and x.count is not None}
    return put_together(parts.nodes, [made.get(leaf, leaf) for leaf in parts.leaves])[0][0]


def _merged_alike(split: LaneSplit, sides: Sequence[Lifted]) -> Lifted:
    """None if one column or one bundle cannot hold both."""
    first, second = sides
    if type(first) in (Host, Literal) and type(second) is type(first) and first.value is second.value:
        return first
    if all(map(lists.is_list, sides)):
        return _merged_lists(split, sides)
    if Bundle in (type(first), type(second)) and (layout := _layout(first)) and layout == _layout(second):
        pairs = zip(*map(_fields, split.sides, sides), strict=True)
        return Bundle(layout[0], [merged(split, pair) for pair in pairs])
    if is_choice(first) or is_choice(second):
        return None
    passing, failing = map(thread_code.column_if_data, split.sides, sides)
    return passing and failing and _merged_columns(split, passing, failing)


def _is_empty(column: Column, other: Kind) -> bool:
    """Whether it is known to have no elements, so that it may as well have those of the other kind."""
    kinds = column.kind, other
    return column.form.width == 0 and all(isinstance(kind, ArrayKind) and kind.rank == 1 for kind in kinds)


def _merged_columns(split: LaneSplit, passing: Column, failing: Column) -> Column | None:
    if kind := join_kinds(passing.kind, failing.kind):
        return columns.merge(kind, split.ranks, passing, failing)
    if _is_empty(passing, failing.kind):
        return columns.merge(failing.kind, split.ranks, passing, failing)
    return (
        columns.merge(passing.kind, split.ranks, passing, failing)
        if _is_empty(failing, passing.kind)
        else None
    )


def _merged_lists(split: LaneSplit, sides: Sequence[Lifted]) -> Lifted:
    first, second = map(lists.items_of, sides)
    if first is not None and second is not None and len(first) == len(second):
        return Bundle(LIST, [merged(split, pair) for pair in zip(first, second, strict=True)])
    passing, failing = map(lists.as_listed, split.sides, sides)
    if not passing or not failing:
        return None
    depths = {each.tag.depth for each in (passing, failing) if each.fields[0].form.width != 0}
    column = _merged_columns(split, passing.fields[0], failing.fields[0])
    return Bundle(Listed(max(depths, default=1)), [column]) if column and len(depths) < 2 else None
