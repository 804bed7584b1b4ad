"""`array-copy!`, as whole vectors where it can be, and otherwise as loops for the library to run."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from schemecu.arrays.array import spelled
from schemecu.arrays.contexts import call_site
from schemecu.arrays.elements import checked_leaves, describe, pack
from schemecu.arrays.mutable import MutableArray, as_mutable, owning
from schemecu.arrays.ops.arguments import as_array
from schemecu.arrays.ops.broadcasting import is_element
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging.places import Place
from schemecu.arrays.staging.strided import Strided
from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar
from schemecu.offload.types import StructType, Type
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL

WHO = "array-copy!"


@lru_cache(MOST_ENTRIES)
def _copier(site: Position | None) -> Callable[..., Scalar]:
    def copy(builder: Builder, target: Strided, source: Strided, index: Scalar) -> Scalar:
        with builder.at(site):
            place = Place(None, index)
            if target.layout.strides and source.layout.strides:
                place.given_coordinates = place.coordinates(builder, target.extents)
            target.store(builder, WHO, place, source.read(builder, place))
        return index

    return copy


def _takes(wanted: Type, given: Type) -> bool:
    """Whether `array-set!` could store some values of a type."""
    if isinstance(wanted, StructType) and isinstance(given, StructType):
        return wanted.record_type is given.record_type and all(map(_takes, wanted.fields, given.fields))
    if isinstance(wanted, StructType) or isinstance(given, StructType) or BOOL in (wanted, given):
        return wanted is given
    return given.is_integer or wanted.kind in ("complex", given.kind)


def _readable(value: object) -> MutableArray:
    if isinstance(value, MutableArray | NumericVector):
        return as_mutable(WHO, value)
    array = as_array(WHO, value)
    return MutableArray(array.type, array.shape, force(array))


def copy_into(target: MutableArray, value: object) -> list[tuple[int, Native]]:
    """Does what needs no kernel. What is left is loops: a count, and a procedure to call on each index."""
    memory, start, size = current.runtime().memory, target.offset, target.size
    if is_element(value):
        if target.is_contiguous:
            for vector, leaf in zip(target.vectors, checked_leaves(WHO, target.type, value), strict=True):
                vector.fill(leaf, start, start + size)
            return []
        given = MutableArray(target.type, (), pack(WHO, target.type, [value]))
    else:
        given = _readable(value)
    source = given.broadcast(target.shape)
    if source is None:
        raise SchemeError(f"{WHO}: the shapes {spelled(target.shape)} and {spelled(given.shape)} disagree")
    if not _takes(target.type, source.type):
        raise SchemeError(
            f"{WHO}: an array of {target.type} cannot take these {describe(source.type)}",
            hint="convert them with array-cast or array-map",
        )
    if source.type == target.type and source.is_contiguous and target.is_contiguous:
        for into, vector in zip(target.vectors, source.vectors, strict=True):
            if into.length == vector.length == size:
                memory.assign(into, vector)
            else:
                into.copy_from(start, vector, source.offset, source.offset + size)
        return []
    copy = _copier(None if source.type == target.type else call_site())
    if not size or set(source.vectors).isdisjoint(target.vectors):
        return [(size, Native(copy, target, source))]
    spare = owning(
        given.type, given.shape, tuple(memory.new_vector(x.element_type, given.size) for x in given.vectors)
    )
    return [
        (given.size, Native(copy, spare, given)),
        (size, Native(copy, target, spare.broadcast(target.shape))),
    ]
