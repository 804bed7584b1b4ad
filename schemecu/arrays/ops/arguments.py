"""Checks the Scheme values that array operations are given."""

from __future__ import annotations

from typing import Any

from schemecu.arrays.array import Array, Nested, Shape
from schemecu.arrays.elements import SCALAR_TYPE_WANTED, tag_name
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops import make
from schemecu.arrays.ops.mutable import snapshot
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, String, Vector, from_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BY_SPELLING, ScalarType

EXTENT_WANTED = "an extent: an exact integer from 0 to 2^47"


def as_array(who: str, value: object) -> Array:
    if type(value) is Array:
        return value
    if isinstance(value, NumericVector):
        return make.from_vector(value)
    if isinstance(value, MutableArray):
        return snapshot(value)
    if isinstance(value, Nested):
        raise SchemeError(f"{who}: expected a regular array, got a ragged one")
    error = wrong_type(who, "an array or a numeric vector", value)
    if isinstance(value, Vector) and value.items and isinstance(value.items[0], String):
        error.hint = (
            "no array holds strings: take them with vector-ref or vector-map, or give them to array-group"
        )
    elif isinstance(value, Vector | Pair):
        error.hint = f"convert it with {'vector' if isinstance(value, Vector) else 'list'}->array"
    raise error


def shape_of(who: str, value: object) -> Shape:
    """A numeric vector is not moved to the device for this."""
    return (
        value.shape if isinstance(value, (Array, NumericVector, MutableArray)) else as_array(who, value).shape
    )


def as_integer(who: str, value: object) -> int:
    if type(value) is not int:
        raise wrong_type(who, "an exact integer", value)
    return value


def as_extent(who: str, value: object) -> int:
    if type(value) is not int or value < 0:
        raise wrong_type(who, EXTENT_WANTED, value)
    return value


def as_scalar_type(who: str, tag: object) -> ScalarType:
    if (type_ := BY_SPELLING.get(tag_name(tag))) is None:
        raise wrong_type(who, SCALAR_TYPE_WANTED, tag)
    return type_


def as_axes(who: str, value: object) -> list[int]:
    items = from_list(who, value) if value is NIL or isinstance(value, Pair) else [value]
    return [as_integer(who, item) for item in items]


def as_shape(who: str, value: object, least: int = 0) -> Shape:
    items: list[Any] = from_list(who, value) if value is NIL or isinstance(value, Pair) else [value]
    for item in items:
        if type(item) is not int or item < least:
            raise wrong_type(who, EXTENT_WANTED, item)
    return tuple(items)
