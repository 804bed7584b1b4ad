"""Mutable arrays as procedures capture them, and as array operations take them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from schemecu.arrays.array import Array, stored
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops import maps
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging.places import ONE
from schemecu.arrays.staging.strided import Strided, Strides
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.capturable import with_units
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import Type, leaf_types

# While a snapshot lives, a write copies all of the array. So a view this much smaller is copied at once.
_SMALL_PART = 4

# The element type and, unless the array is whole, its rank and whether its last stride is 1.
_ViewKey: TypeAlias = tuple[Type, tuple[int, bool] | None]


def _split(array: MutableArray) -> tuple[_ViewKey, Sequence[Any]]:
    if array.is_whole:
        return (array.type, None), array.vectors
    rank, is_unit = len(array.shape), array.strides[-1:] == (1,)
    extents = with_units(array.shape) if 1 in array.shape else array.shape
    layout = array.offset, *extents, *array.strides[: rank - is_unit]
    return (array.type, (rank, is_unit)), (*array.vectors, *layout)


def _assemble(key: _ViewKey, parts: list[Any]) -> Strided:
    (type_, form), name = key, parts[0].name
    buffers = parts[: len(leaf_types(type_))]
    for buffer in buffers:
        buffer.name, buffer.extents = f"the base of {name}" if form else name, buffers[0].extents
    if form is None:
        return Strided(name, type_, Strides(buffers[0].extents or (buffers[0].length,)), buffers)
    (rank, is_unit), (offset, *numbers) = form, parts[len(buffers) :]
    layout = Strides(tuple(numbers[:rank]), offset, (*numbers[rank:], *[ONE] * is_unit))
    return Strided(name, type_, layout, buffers)


register_capture(MutableArray, _split, _assemble)


def _element(builder: Builder, array: Strided, *coordinates: Scalar) -> Value:
    return array.at(builder, *coordinates)


def snapshot(array: MutableArray) -> Array:
    """The elements as they are now. Nothing is copied unless the array is written while this is needed."""
    if all(vector.length == array.size for vector in array.vectors) and array.is_contiguous:
        return stored(array.type, array.shape, tuple(map(current.runtime().memory.snapshot, array.vectors)))
    made = maps.generate(array.shape, Native(_element, array))
    if array.size * _SMALL_PART <= array.vectors[0].length:
        force(made)
    return made
