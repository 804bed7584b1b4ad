"""The mutable array: a numeric vector for each number or boolean of its element, and a layout over them."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from schemecu.arrays.array import Shape, representation, spelled
from schemecu.arrays.elements import describe
from schemecu.device import current
from schemecu.device.views import view_of
from schemecu.offload.types import StructType, Type, host_value
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BOOL


def row_major(shape: Shape) -> Shape:
    """The strides of an array with no gaps."""
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


class MutableArray:
    """An element is at `offset`, plus each index times its axis's stride, in each of the `vectors`.

    None of those is a view, so arrays share memory only where they have the same vectors. The first has the
    shape of the array that it was made for, and an array `is_whole` if it is laid out as that one.
    """

    __slots__ = ("holds_numbers", "is_whole", "offset", "shape", "strides", "type", "vectors")

    def __init__(
        self,
        type_: Type,
        shape: Shape,
        vectors: tuple[NumericVector, ...],
        offset: int = 0,
        strides: Shape | None = None,
    ) -> None:
        self.type = type_
        self.holds_numbers = not isinstance(type_, StructType) and type_ is not BOOL
        self.shape = shape
        self.vectors = vectors
        self.offset = offset
        self.strides = row_major(shape) if strides is None else strides
        self.is_whole = bool(vectors) and vectors[0].shape == shape and not offset and self.is_contiguous

    def __repr__(self) -> str:
        return representation(self)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        axes = zip(self.shape, self.strides, row_major(self.shape), strict=True)
        return all(extent == 1 or stride == dense for extent, stride, dense in axes) or not self.size

    def locate(self, who: str, indices: Sequence[Any]) -> int:
        """Checks some indices, and gives their element's place in the vectors."""
        shape, place = self.shape, self.offset
        if len(indices) != len(shape):
            wanted = f"an index for each axis of the shape {spelled(shape)}"
            raise SchemeError(f"{who}: expected {wanted}, got {len(indices)}")
        for axis, index in enumerate(indices):
            if type(index) is not int:
                raise wrong_type(who, "an exact integer", index)
            if not 0 <= index < shape[axis]:
                where = f"axis {axis} of the shape {spelled(shape)}"
                raise SchemeError(f"{who}: index {index} is out of range for {where}")
            place += index * self.strides[axis]
        return place

    def element(self, who: str, indices: Sequence[Any]) -> object:
        place = self.locate(who, indices)
        if self.holds_numbers:
            return self.vectors[0].read[place]
        return host_value(self.type, [vector.read[place] for vector in self.vectors])

    def number_at(self, who: str, indices: Sequence[Any]) -> tuple[NumericVector, int]:
        """Where an element is, for an atomic operation."""
        if not self.holds_numbers:
            raise SchemeError(f"{who}: expected an array of numbers, got one of {describe(self.type)}")
        return self.vectors[0], self.locate(who, indices)

    def view(self, axis: int, kept: range) -> MutableArray:
        """`kept` has valid indices along the axis."""
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], offset = len(kept), self.offset + (kept.start * strides[axis] if kept else 0)
        strides[axis] *= kept.step if len(kept) > 1 else 1
        return MutableArray(self.type, tuple(shape), self.vectors, offset * all(shape), tuple(strides))

    def broadcast(self, shape: Shape) -> MutableArray | None:
        """For reading as an array of that shape, by NumPy's rule; None if it cannot be."""
        added = len(shape) - len(self.shape)
        if added < 0 or any(own not in (1, new) for own, new in zip(self.shape, shape[added:], strict=True)):
            return None
        strides = [stride * (extent > 1) for extent, stride in zip(self.shape, self.strides, strict=True)]
        return MutableArray(self.type, shape, self.vectors, self.offset, (*[0] * added, *strides))

    def shared_vector(self) -> NumericVector | None:
        """A numeric vector of just its elements, with its shape, if they are numbers and have no gaps."""
        if not (self.holds_numbers and self.is_contiguous):
            return None
        if self.is_whole:
            return self.vectors[0]
        view = view_of(current.runtime().memory, self.vectors[0], self.offset, self.offset + self.size)
        view.extents = self.shape or view.extents
        return view


def owning(type_: Type, shape: Shape, vectors: tuple[NumericVector, ...]) -> MutableArray:
    """An array that takes new vectors for its own."""
    if vectors and len(shape) > 1:
        vectors[0].extents = shape
    return MutableArray(type_, shape, vectors)


def as_mutable(who: str, value: object) -> MutableArray:
    """A numeric vector is one too."""
    if type(value) is MutableArray:
        return value
    if isinstance(value, NumericVector):
        return MutableArray(value.element_type, value.shape, (value.whole,), value.residency.start)
    hint = "make one with make-mutable-array, or copy an array into one with array->mutable"
    raise SchemeError(f"{who}: expected a mutable array or a numeric vector, got", value, hint=hint)
