"""Gambit's still objects: those that C may keep, and whose references from C are counted."""

from __future__ import annotations

from copy import copy
from typing import Any

from schemecu.scheme.builtins.hash_tables import HashTable
from schemecu.scheme.builtins.tables import table_copy
from schemecu.values.atoms import boolean
from schemecu.values.data import Box, Pair, String, Vector
from schemecu.values.numeric_vectors import NumericVector, vector_from_bytes
from schemecu.values.primitives import Primitives
from schemecu.values.records import Record

primitives = Primitives()

# By `id`: each object that is kept alive for C, with its count.
_counted: dict[int, tuple[object, int]] = {}


def is_counted(address: int) -> bool:
    return address in _counted


@primitives.define("##still-obj-refcount-inc!")
def retain(value: object) -> object:
    _counted[id(value)] = value, _counted.get(id(value), (value, 0))[1] + 1
    return value


@primitives.define("##still-obj-refcount-dec!")
def release(value: object) -> object:
    _, count = _counted.pop(id(value), (value, 0))
    if count > 1:
        _counted[id(value)] = value, count - 1
    return value


@primitives.define("##still-copy")
def still_copy(value: Any) -> object:
    """A shallow copy. What cannot be changed is its own copy."""
    if isinstance(value, NumericVector):
        return vector_from_bytes(value.element_type, value.readable().tobytes())
    if type(value) is String:
        return String(value.text)
    if type(value) is Vector:
        return Vector(list(value.items))
    if isinstance(value, HashTable):
        return table_copy(value)
    return copy(value) if isinstance(value, (Pair, Box, Record)) else value


@primitives.define("##mutable?")
def mutable_p(value: object) -> object:
    """Of the literals, only strings are constant."""
    return boolean(not (type(value) is String and value.origin))
