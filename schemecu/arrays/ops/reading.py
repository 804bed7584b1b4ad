"""Getting elements back to the host."""

from __future__ import annotations

from math import prod
from typing import Any

from schemecu.arrays.array import Array, Shape
from schemecu.arrays.elements import unpack
from schemecu.arrays.ops import shapes
from schemecu.arrays.passes.fusion import can_be_inlined, delayed_behind
from schemecu.arrays.run.evaluation import attempt, compute, force, has_room
from schemecu.device import current
from schemecu.offload.types import host_value
from schemecu.values.data import to_list
from schemecu.values.numeric_vectors import NumericVector

# A few elements of a delayed array beyond this size are computed on their own, and the array is not stored.
_LARGEST_STORED_TO_LOOK = 1 << 26
_MOST_LOOKS = 16


def is_worth_storing(array: Array) -> bool:
    """Whether to store an array of which only some elements are wanted."""
    if array.vectors is None and not has_room(array):
        return False
    if array.vectors is not None or array.nbytes <= _LARGEST_STORED_TO_LOOK:
        return True
    has_skeleton = any(each.rule.skeleton and each.size >= array.size for each in delayed_behind(array))
    return has_skeleton or array.uses >= _MOST_LOOKS


def glimpse(part: Array) -> Array:
    """Computes a few elements of a delayed array. That is too little work to store a shared producer for."""
    if part.vectors is None:
        part.store(compute(part, room=0 if can_be_inlined(part) else None))
    return part


def only_element(array: Array) -> Any:
    return host_value(array.type, [vector.read[0] for vector in force(array)])


def element(array: Array, flat: int) -> Any:
    """At a valid flat index."""
    if array.vectors is None:
        current.runtime().refuse_while_recording("reading an array")
    if array.vectors is None and is_worth_storing(array):
        attempt(array)  # If it fails, that may be for another element.
    if array.vectors is None:
        return only_element(glimpse(shapes.row(shapes.reshape(array, (array.size,)), flat)))
    return host_value(array.type, [vector.read[flat] for vector in array.vectors])


def items(array: Array) -> list[Any]:
    """All elements, in row-major order."""
    return unpack(array.type, [vector.readable() for vector in force(array)], array.size)


def in_rows(level: list[Any], shape: Shape) -> Any:
    """Elements in row-major order, as lists within lists."""
    for axis in reversed(range(len(shape))):
        length, count = shape[axis], prod(shape[:axis])
        level = [to_list(level[row * length : (row + 1) * length]) for row in range(count)]
    return level[0]


def nested_list(array: Array) -> Any:
    return in_rows(items(array), array.shape)


def to_vector(array: Array) -> NumericVector:
    return current.runtime().memory.snapshot(array.as_vector("array->vector"))
