"""Getting a ragged array's rows back to the host, and showing it.

#<ragged-array s64 (3) ((1 2) () (3))>
"""

from __future__ import annotations

from itertools import pairwise
from math import prod
from typing import Any

from schemecu.arrays import printing, shapes
from schemecu.arrays.array import Array, stored
from schemecu.arrays.elements import unpack
from schemecu.arrays.nested import columns, storage
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import ArrayKind, innermost
from schemecu.arrays.nested.ragged import Ragged, array_of_lanes, row_shape_in_lane, shape_in_lane
from schemecu.offload.types import settled
from schemecu.values.data import to_list

_MOST_SHOWN = 12
_AT_EACH_END = 3


def row(array: Ragged, index: int) -> Array | Ragged:
    """At a valid index."""
    column = array.stored()
    shape, start = shape_in_lane(column, index), storage.segments_of(column).start(index)
    elements, size = column.operands[1], prod(shape)
    if isinstance(elements.kind, ArrayKind):
        return array_of_lanes(columns.window(elements, start, size), shape, row_shape_in_lane(column, index))
    whole = stored(settled(elements.kind), (elements.lanes,), storage.vectors_of(elements))
    return shapes.reshape(shapes.slice_rows(whole, start, start + size), shape)


def _nested(items: list[Any], shape: tuple[int, ...]) -> Any:
    for axis in reversed(range(len(shape))):
        length = shape[axis]
        items = [to_list(items[at * length : (at + 1) * length]) for at in range(prod(shape[:axis]))]
    return items[0]


def items(column: Column) -> list[Any]:
    """The value of each lane of a stored column, with lists for arrays."""
    if not isinstance(column.kind, ArrayKind):
        vectors = [vector.readable()[: column.lanes] for vector in storage.vectors_of(column)]
        return unpack(settled(column.kind), vectors, column.lanes)
    segments, elements = storage.segments_of(column), items(column.operands[1])
    if not column.lanes:
        return []
    segments.offsets.readable()
    parts = [elements[start:end] for start, end in pairwise(map(segments.start, range(column.lanes + 1)))]
    return [_nested(part, shape_in_lane(column, lane)) for lane, part in enumerate(parts)]


def _shown(array: Array | Ragged) -> str:
    if isinstance(array, Array):
        return " ".join(printing.printed(array).split(")", 1)[1][:-1].split())
    count = array.size
    indices = (
        range(count) if count <= _MOST_SHOWN else (*range(_AT_EACH_END), *range(count - _AT_EACH_END, count))
    )
    words = [_shown(row(array, index)) for index in indices]
    if len(words) < count:
        words.insert(_AT_EACH_END, "...")
    return f"({' '.join(words)})"


def printed(array: Ragged) -> str:
    return f"#<ragged-array {innermost(array.kind)} ({array.size}) {_shown(array)}>"
