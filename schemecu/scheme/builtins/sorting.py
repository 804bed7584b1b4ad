"""Python's sort, for the orderings that call no Scheme code, and ranges for SRFI 132."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import checked_range
from schemecu.scheme.builtins.vectors import items_between, items_of
from schemecu.values.atoms import ABSENT, UNSPECIFIED, Char, Symbol
from schemecu.values.data import String, from_list, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import REAL_TYPES
from schemecu.values.primitives import Primitives, primitive_name

primitives = Primitives()

_KINDS_ORDERED_BY = {
    "<": REAL_TYPES,
    ">": REAL_TYPES,
    "string<?": {String},
    "string>?": {String},
    "char<?": {Char},
    "char>?": {Char},
}


@primitives.define("sort-if-built-in")
def sort_if_built_in(who: Symbol, less: object, items: object) -> object:
    """The sorted list, or #f unless `less` is a standard ordering that takes all the items."""
    name = primitive_name(less)
    if name is None or name not in _KINDS_ORDERED_BY:
        return None
    values = from_list(who.name, items)
    if not set(map(type, values)) <= _KINDS_ORDERED_BY[name]:
        return None
    values.sort(key=(lambda value: value.text) if name.endswith("?") else None, reverse=">" in name)
    return to_list(values)


def _bounds(who: Symbol, bounds: object) -> list[object]:
    """A rest argument that holds an optional start and an optional end."""
    given = from_list(who.name, bounds)
    if len(given) > 2:
        raise SchemeError(f"{who.name}: too many arguments after the start and the end:", *given[2:])
    return [*given, ABSENT, ABSENT][:2]


@primitives.define("range->list")
def range_to_list(who: Symbol, vector: object, bounds: object) -> object:
    return to_list(items_between(who.name, vector, *_bounds(who, bounds)))


@primitives.define("store-range!")
def store_range(who: Symbol, vector: object, start: int, values: object) -> object:
    items, part = items_of(who.name, vector), from_list(who.name, values)
    start, _ = checked_range(who.name, start, ABSENT, len(items))
    start, end = checked_range(who.name, start, start + len(part), len(items))
    items[start:end] = part
    return UNSPECIFIED
