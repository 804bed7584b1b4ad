"""`(schemecu numeric mutable)`: mutable arrays and views under their Scheme names."""

from __future__ import annotations

from math import prod
from typing import Any

import schemecu.arrays.primitives  # noqa: F401 (it gives arrays their meaning on the device)
from schemecu.arrays.array import spelled
from schemecu.arrays.axes import axis_of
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
from schemecu.arrays.ops.arguments import as_array, as_integer, as_shape
from schemecu.arrays.ops.copying import copy_into
from schemecu.arrays.ops.shapes import slice_length
from schemecu.arrays.run.evaluation import check_size, force
from schemecu.device import current
from schemecu.device.views import view_of
from schemecu.offload.types import StructType, Type, settled
from schemecu.scheme.builtins.checks import checked_length, checked_range
from schemecu.values.atoms import ABSENT, UNSPECIFIED, boolean
from schemecu.values.data import cons, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.records import Record, record_role
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES, F64, ScalarType

primitives = Primitives()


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


@primitives.define("make-mutable-array")
def make_mutable_array(tag: object, extents: object, fill: object = ABSENT) -> MutableArray:
    who = "make-mutable-array"
    type_, shape = _named_type(who, tag, fill), as_shape(who, extents)
    check_size(who, shape)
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


@primitives.define("array->mutable")
def array_to_mutable(array: object) -> MutableArray:
    source = as_array("array->mutable", array)
    return owning(source.type, source.shape, tuple(map(current.runtime().memory.snapshot, force(source))))


@primitives.define("mutable-array?")
def is_mutable_array(value: object) -> object:
    return boolean(type(value) is MutableArray)


@primitives.define("array-set!")
def array_set(array: object, first: object, *others: object) -> object:
    *indices, element = first, *others
    target = as_mutable("array-set!", array)
    place = target.locate("array-set!", indices)
    vectors = target.vectors
    for number, leaf in enumerate(checked_leaves("array-set!", target.type, element)):
        vectors[number].write[place] = leaf
    return UNSPECIFIED


@primitives.define("array-view")
def array_view(
    array: object, start: object, end: object = ABSENT, step: object = 1, axis: object = 0
) -> MutableArray:
    who = "array-view"
    source = as_mutable(who, array)
    along = axis_of(who, as_integer(who, axis), len(source.shape), f"the shape {spelled(source.shape)}")
    limits = [as_integer(who, each) for each in (start, source.shape[along] if end is ABSENT else end, step)]
    slice_length(who, source.shape, along, *limits)
    return source.view(along, range(*limits))


@primitives.define("begin-array-copy!")
def begin_array_copy(array: object, source: object) -> object:
    """Gives the loops that are left to run."""
    return to_list([cons(*loop) for loop in copy_into(as_mutable("array-copy!", array), source)])


def _define_view(element: ScalarType) -> None:
    who = f"{element.tag}vector-view"

    @primitives.define(who)
    def view(vector: Any, start: object, end: object = ABSENT) -> NumericVector:
        if type(vector) is not VECTOR_CLASSES[element]:
            raise wrong_type(who, element.a_vector, vector)
        return view_of(current.runtime().memory, vector, *checked_range(who, start, end, vector.length))


for _element in ELEMENT_TYPES:
    _define_view(_element)
