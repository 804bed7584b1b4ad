"""Which of the host's values device code can capture."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias

from schemecu.offload.builder import foreign_number
from schemecu.offload.ir import Value
from schemecu.offload.shapes import DeviceScalar, Refused
from schemecu.scheme import reflect
from schemecu.values.atoms import NIL, TRUE, Char, Constant, Symbol
from schemecu.values.data import Pair, String, Vector
from schemecu.values.numbers import Complex
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import primitive_name
from schemecu.values.records import Record, RecordType, record_role

Split: TypeAlias = Callable[[Any], tuple[Hashable, Sequence[Any]]]

_LONGEST_LIST = 64
_DATA = (int, float, Complex, DeviceScalar, NumericVector, Vector, Pair, Record)
_CONSTANTS = (RecordType, String, Symbol, Char, Constant)
# Stands for the value of a variable that has none.
UNBOUND = object()
# What `register_capture` was given.
EXTENSIONS: dict[type, tuple[Split, Callable[..., Value], bool]] = {}


class UnitExtent:
    """An extent of 1 that is compiled in, so that it can stretch."""


def with_units(parts: Sequence[Any]) -> list[Any]:
    """Of an array."""
    return [UnitExtent() if type(part) is int and part == 1 else part for part in parts]


def _is_listable(item: Any) -> bool:
    is_data = (
        isinstance(item, int | float | Complex | Pair | Record | NumericVector) or type(item) in EXTENSIONS
    )
    return is_data or callable(item) or item is None or item is TRUE or item is NIL


def short_list(value: Any) -> list[Any] | None:
    items: list[Any] = []
    while isinstance(value, Pair) and len(items) < _LONGEST_LIST and _is_listable(value.car):
        items.append(value.car)
        value = value.cdr
    return items if value is NIL else None


def is_dotted(pair: Pair) -> bool:
    return pair.cdr is not NIL and not isinstance(pair.cdr, Pair)


def refusal_of(value: Any) -> Refused | None:
    """Why a value cannot be captured, if it cannot."""
    if value is UNBOUND:
        return Refused("unbound", "define it, or import the library that does")
    if foreign := foreign_number(value):
        return Refused(foreign.description, foreign.hint, foreign.exponent)
    if isinstance(value, Pair) and short_list(value) is None and not is_dotted(value):
        hint = (
            f"a list may bring {_LONGEST_LIST} numbers; put more in a numeric vector, as list->f64vector does"
        )
        return Refused("a list", hint)
    if callable(value) and not (primitive_name(value) or record_role(value) or reflect.core_of(value)):
        return Refused("a procedure that only the host can call", "call it beforehand, and use its result")
    if value is None or callable(value) or isinstance(value, _DATA + _CONSTANTS) or type(value) in EXTENSIONS:
        return None
    return Refused("an object of the host", "only numbers, booleans, vectors, arrays and records of them can")
