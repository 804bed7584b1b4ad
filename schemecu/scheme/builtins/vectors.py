"""Plain vectors."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import bad_index, checked_length, checked_range, checked_target
from schemecu.values.atoms import ABSENT, TRUE, UNSPECIFIED
from schemecu.values.data import Vector, from_list, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, as_element
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


def items_of(who: str, vector: object) -> list[Any]:
    if type(vector) is Vector:
        return vector.items
    error: SchemeError = wrong_type(who, "a vector", vector)
    if isinstance(vector, NumericVector):
        tag = vector.element_type.tag
        error.hint = f"{tag}vectors have their own procedures, such as {tag}vector->list"
    raise error


def items_between(who: str, vector: object, start: object, end: object) -> list[Any]:
    """A copy of the elements from an optional `start` to an optional `end`."""
    items = items_of(who, vector)
    first, last = checked_range(who, start, end, len(items))
    return items[first:last]


@primitives.define("vector?")
def vector_p(value: object) -> object:
    return TRUE if type(value) is Vector else None


@primitives.define("make-vector")
def make_vector(length: object, fill: object = 0) -> Vector:
    if type(length) is int and 0 <= length < 1 << 20:
        return Vector([fill] * length)
    return Vector([fill] * checked_length("make-vector", length, 8))


@primitives.define("vector")
def vector_of(*items: object) -> Vector:
    return Vector([*items])


def _length(who: str, vector: object) -> int:
    return vector.length if isinstance(vector, NumericVector) else len(items_of(who, vector))


@primitives.define("vector-length")
def vector_length(vector: object) -> int:
    return _length("vector-length", vector)


@primitives.define("vector-ref")
def vector_ref(vector: Any, index: Any) -> Any:
    try:
        if index >= 0:
            return vector.vector_read[index]
    except (AttributeError, TypeError, IndexError):
        pass
    raise bad_index("vector-ref", index, _length("vector-ref", vector))


@primitives.define("vector-set!")
def vector_set(vector: Any, index: Any, value: object) -> object:
    try:
        if index >= 0:
            vector.vector_write[index] = value
            return UNSPECIFIED
    except (AttributeError, TypeError, IndexError, ValueError, OverflowError):
        if isinstance(vector, NumericVector) and type(index) is int and index < vector.length:
            raise wrong_type("vector-set!", vector.element_type.wanted, value) from None
    raise bad_index("vector-set!", index, _length("vector-set!", vector))


@primitives.define("vector->list")
def vector_to_list(vector: object, start: object = ABSENT, end: object = ABSENT) -> object:
    return to_list(items_between("vector->list", vector, start, end))


@primitives.define("list->vector")
def list_to_vector(items: object) -> Vector:
    return Vector(from_list("list->vector", items))


@primitives.define("vector-copy")
def vector_copy(vector: object, start: object = ABSENT, end: object = ABSENT) -> Vector:
    return Vector(items_between("vector-copy", vector, start, end))


@primitives.define("vector-copy!")
def vector_copy_into(
    target: object, at: object, source: object, start: object = ABSENT, end: object = ABSENT
) -> object:
    items = items_of("vector-copy!", target)
    part = items_between("vector-copy!", source, start, end)
    first = checked_target("vector-copy!", at, len(part), len(items))
    items[first : first + len(part)] = part
    return UNSPECIFIED


@primitives.define("vector-append")
def vector_append(*vectors: object) -> Vector:
    items = []
    for vector in vectors:
        items += items_of("vector-append", vector)
    return Vector(items)


@primitives.define("vector-fill!")
def vector_fill(vector: object, fill: object, start: object = ABSENT, end: object = ABSENT) -> object:
    if isinstance(vector, NumericVector):
        if (element := as_element(vector.element_type, fill)) is None:
            raise wrong_type("vector-fill!", vector.element_type.wanted, fill)
        vector.fill(element, *checked_range("vector-fill!", start, end, vector.length))
        return UNSPECIFIED
    items = items_of("vector-fill!", vector)
    first, last = checked_range("vector-fill!", start, end, len(items))
    items[first:last] = [fill] * (last - first)
    return UNSPECIFIED


@primitives.define("reversed-list->vector")
def reversed_list_to_vector(items: object) -> Vector:
    """For the procedures written in Scheme, which gather their results backwards."""
    return Vector(from_list("reversed-list->vector", items)[::-1])
