"""SRFI 4 vectors and bytevectors, with the procedures of SRFI 160 that take no procedure.

Each procedure is written once, as a function from its name and an element type to the primitive.
Copying and filling go through the vector's own methods, which run where the data is.
"""

from __future__ import annotations

import struct

from schemecu.scheme.builtins.checks import (
    bad_index,
    checked_index,
    checked_length,
    checked_range,
    checked_target,
)
from schemecu.scheme.builtins.vectors import items_between
from schemecu.values.atoms import ABSENT, TRUE, UNSPECIFIED, Symbol
from schemecu.values.data import Vector, from_list, to_list
from schemecu.values.errors import wrong_type
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector, as_element, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES, U8, ScalarType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    from schemecu.values.primitives import Procedure

    Maker: TypeAlias = Callable[[str, ScalarType], Procedure]

primitives = Primitives()


_MAKERS: dict[str, Maker] = {}


def _for_each_type(pattern: str, bytevector_name: str | None = None) -> Callable[[Maker], Maker]:
    """Enters a procedure for each element type, whose tag replaces the @ in `pattern`."""

    def enter(maker: Maker) -> Maker:
        _MAKERS[pattern] = maker
        if bytevector_name:
            primitives.define(bytevector_name)(maker(bytevector_name, U8))
        return maker

    return enter


def define_procedures(table: Primitives, element_types: Sequence[ScalarType]) -> None:
    for pattern, maker in _MAKERS.items():
        for element_type in element_types:
            name = pattern.replace("@", element_type.tag)
            table.define(name)(maker(name, element_type))


def _vector(who: str, element_type: ScalarType, value: Any) -> NumericVector:
    if type(value) is not VECTOR_CLASSES[element_type]:
        wanted = "a bytevector" if "bytevector" in who else element_type.a_vector
        raise wrong_type(who, wanted, value)
    vector: NumericVector = value
    return vector


def checked_element(who: str, element_type: ScalarType, value: Any) -> Any:
    if (element := as_element(element_type, value)) is None:
        raise wrong_type(who, element_type.wanted, value)
    return element


def _from_items(who: str, element_type: ScalarType, items: Sequence[Any]) -> NumericVector:
    vector = make_vector(element_type, len(items))
    if not element_type.is_packed:
        try:
            struct.pack_into(f"{len(items)}{element_type.code}", vector.write, 0, *items)
            return vector
        except (struct.error, OverflowError, TypeError):
            pass
    for index, item in enumerate(items):
        vector.write[index] = checked_element(who, element_type, item)
    return vector


def _elements(who: str, element_type: ScalarType, value: object, start: object, end: object) -> list[Any]:
    vector = _vector(who, element_type, value)
    first, last = checked_range(who, start, end, vector.length)
    # All of a vector is fetched for good; a part is only looked at.
    return (vector.readable() if last - first == vector.length else vector.peek(first, last)).tolist()


def _joined(who: str, element_type: ScalarType, values: Sequence[object]) -> NumericVector:
    vectors = [_vector(who, element_type, value) for value in values]
    length = sum(vector.length for vector in vectors)
    blanks = (vector.residency.blank(length) for vector in vectors)
    joined = next(filter(None, blanks), None) or make_vector(element_type, length)
    at = 0
    for vector in vectors:
        joined.copy_from(at, vector, 0, vector.length)
        at += vector.length
    return joined


@_for_each_type("@vector?", "bytevector?")
def _predicate(who: str, element_type: ScalarType) -> Procedure:
    vector_class = VECTOR_CLASSES[element_type]
    return lambda value: TRUE if type(value) is vector_class else None


@_for_each_type("make-@vector", "make-bytevector")
def _make(who: str, element_type: ScalarType) -> Procedure:
    def make(length: object, fill: object = 0) -> NumericVector:
        element = checked_element(who, element_type, fill)
        vector = make_vector(element_type, checked_length(who, length, element_type.size))
        # New memory is zero already, and costs nothing until it is touched.
        if repr(element) not in ("0", "0.0"):
            vector.fill(element, 0, vector.length)
        return vector

    return make


@_for_each_type("@vector", "bytevector")
def _constructor(who: str, element_type: ScalarType) -> Procedure:
    return lambda *items: _from_items(who, element_type, items)


@_for_each_type("@vector-length", "bytevector-length")
def _length(who: str, element_type: ScalarType) -> Procedure:
    return lambda vector: _vector(who, element_type, vector).length


@_for_each_type("@vector-empty?")
def _is_empty(who: str, element_type: ScalarType) -> Procedure:
    return lambda vector: None if _vector(who, element_type, vector).length else TRUE


@_for_each_type("@vector-ref", "bytevector-u8-ref")
def _ref(who: str, element_type: ScalarType) -> Procedure:
    vector_class = VECTOR_CLASSES[element_type]

    def ref(vector: Any, index: object) -> Any:
        if type(vector) is vector_class and type(index) is int and 0 <= index < vector.length:
            return vector.read[index]
        raise bad_index(who, index, _vector(who, element_type, vector).length)

    return ref


@_for_each_type("@vector-set!", "bytevector-u8-set!")
def _set(who: str, element_type: ScalarType) -> Procedure:
    vector_class = VECTOR_CLASSES[element_type]

    def set_element(vector: Any, index: object, value: object) -> object:
        if not (type(vector) is vector_class and type(index) is int and 0 <= index < vector.length):
            raise bad_index(who, index, _vector(who, element_type, vector).length)
        vector.write[index] = checked_element(who, element_type, value)
        return UNSPECIFIED

    return set_element


@_for_each_type("@vector->list")
def _to_list(who: str, element_type: ScalarType) -> Procedure:
    return lambda vector, start=ABSENT, end=ABSENT: to_list(_elements(who, element_type, vector, start, end))


@_for_each_type("list->@vector")
def _from_list(who: str, element_type: ScalarType) -> Procedure:
    return lambda items: _from_items(who, element_type, from_list(who, items))


@_for_each_type("@vector->vector")
def _to_plain(who: str, element_type: ScalarType) -> Procedure:
    return lambda vector, start=ABSENT, end=ABSENT: Vector(_elements(who, element_type, vector, start, end))


@_for_each_type("vector->@vector")
def _from_plain(who: str, element_type: ScalarType) -> Procedure:
    def convert(vector: object, start: object = ABSENT, end: object = ABSENT) -> NumericVector:
        return _from_items(who, element_type, items_between(who, vector, start, end))

    return convert


@_for_each_type("@vector-copy", "bytevector-copy")
def _copy(who: str, element_type: ScalarType) -> Procedure:
    def copy(value: object, start: object = ABSENT, end: object = ABSENT) -> NumericVector:
        vector = _vector(who, element_type, value)
        return vector.copy(*checked_range(who, start, end, vector.length))

    return copy


@_for_each_type("@vector-copy!", "bytevector-copy!")
def _copy_into(who: str, element_type: ScalarType) -> Procedure:
    def copy(to: object, at: object, value: object, start: object = ABSENT, end: object = ABSENT) -> object:
        target, source = _vector(who, element_type, to), _vector(who, element_type, value)
        first, last = checked_range(who, start, end, source.length)
        target.copy_from(checked_target(who, at, last - first, target.length), source, first, last)
        return UNSPECIFIED

    return copy


@_for_each_type("@vector-fill!", "bytevector-fill!")
def _fill(who: str, element_type: ScalarType) -> Procedure:
    def fill(value: object, element: object, start: object = ABSENT, end: object = ABSENT) -> object:
        vector = _vector(who, element_type, value)
        vector.fill(
            checked_element(who, element_type, element), *checked_range(who, start, end, vector.length)
        )
        return UNSPECIFIED

    return fill


@_for_each_type("@vector-append", "bytevector-append")
def _append(who: str, element_type: ScalarType) -> Procedure:
    return lambda *vectors: _joined(who, element_type, vectors)


@_for_each_type("@vector-concatenate")
def _concatenate(who: str, element_type: ScalarType) -> Procedure:
    return lambda vectors: _joined(who, element_type, from_list(who, vectors))


@_for_each_type("@vector-reverse-copy")
def _reverse_copy(who: str, element_type: ScalarType) -> Procedure:
    def reverse_copy(vector: object, start: object = ABSENT, end: object = ABSENT) -> NumericVector:
        return _from_items(who, element_type, _elements(who, element_type, vector, start, end)[::-1])

    return reverse_copy


@_for_each_type("@vector-reverse!")
def _reverse(who: str, element_type: ScalarType) -> Procedure:
    def reverse(value: object, start: object = ABSENT, end: object = ABSENT) -> object:
        vector = _vector(who, element_type, value)
        first, last = checked_range(who, start, end, vector.length)
        part = vector.writable_part(first, last)
        part[:] = part[::-1]
        return UNSPECIFIED

    return reverse


@_for_each_type("@vector-swap!")
def _swap(who: str, element_type: ScalarType) -> Procedure:
    def swap(value: object, first: object, second: object) -> object:
        vector = _vector(who, element_type, value)
        i, j = checked_index(who, first, vector.length), checked_index(who, second, vector.length)
        vector.write[i], vector.write[j] = vector.read[j], vector.read[i]
        return UNSPECIFIED

    return swap


@_for_each_type("@vector=")
def _equal(who: str, element_type: ScalarType) -> Procedure:
    def equal(*values: object) -> object:
        contents = [_vector(who, element_type, value).readable() for value in values]
        return TRUE if all(each == contents[0] for each in contents[1:]) else None

    return equal


define_procedures(primitives, [each for each in ELEMENT_TYPES if not each.is_packed])


# The rest is for the procedures written in Scheme, which pass their own name and their type's tag.


@primitives.define("shortest-length")
def shortest_length(who: Symbol, tag: Symbol, vectors: object) -> int:
    return min(_vector(who.name, BY_SPELLING[tag.name], each).length for each in from_list(who.name, vectors))


@primitives.define("blank-numeric-vector")
def blank_numeric_vector(tag: Symbol, length: int) -> NumericVector:
    return make_vector(BY_SPELLING[tag.name], length)


@primitives.define("copy-numeric-vector")
def copy_numeric_vector(vector: NumericVector) -> NumericVector:
    return vector.copy(0, vector.length)


@primitives.define("element-at")
def element_at(vector: NumericVector, index: int) -> Any:
    return vector.read[index]


@primitives.define("set-element-at!")
def set_element_at(who: Symbol, vector: NumericVector, index: int, value: object) -> object:
    vector.write[index] = checked_element(who.name, vector.element_type, value)
    return UNSPECIFIED


@primitives.define("reversed-list->numeric-vector")
def reversed_list_to_numeric_vector(who: Symbol, tag: Symbol, items: object) -> NumericVector:
    return _from_items(who.name, BY_SPELLING[tag.name], from_list(who.name, items)[::-1])
