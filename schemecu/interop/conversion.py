"""Values, from Scheme to Python and back. `docs/python.md` has the table."""

from __future__ import annotations

import traceback
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from types import FunctionType
from typing import Any

import numpy as np
import sexpdata

from schemecu.arrays.array import Array
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops.mutable import snapshot
from schemecu.device import current
from schemecu.interop import imported
from schemecu.interop.boundary import outside_scheme, run_scheme
from schemecu.interop.exported import Buffer
from schemecu.interop.wrappers import Keyword, PythonObject
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.values.atoms import NIL, TRUE, UNSPECIFIED, Char, Symbol, symbol
from schemecu.values.data import MultipleValues, Pair, String, Vector, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex, Ratio
from schemecu.values.numeric_vectors import NumericVector, vector_from_bytes
from schemecu.values.scalars import U8

_DOT = sexpdata.Symbol(".")
# sexpdata reads these as symbols.
_BOOLEANS = {"#t": TRUE, "#true": TRUE, "#f": None, "#false": None}
# By the object's id, so that one that crosses twice is `eq?` to itself.
_wrappers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


class SchemeValue:
    """A Scheme value that Python has no form for, such as a record. Handed back, it is itself again."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __repr__(self) -> str:
        return run_scheme(lambda: written(self.value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SchemeValue) and other.value is self.value

    def __hash__(self) -> int:
        return id(self.value)


_PYTHON_ONLY = (bool, str, bytes, list, tuple, complex, Fraction, np.ndarray, np.generic, Buffer, SchemeValue)


class Procedure(SchemeValue):
    """A Scheme procedure, callable from any thread. A call waits for the work that it launched."""

    def __call__(self, *arguments: Any) -> Any:
        return run_scheme(lambda: to_python(call(self.value, *map(to_scheme, arguments))))


@contextmanager
def calling_python(who: str) -> Iterator[None]:
    """Makes a Python exception a Scheme error, with the exception as its cause."""
    try:
        with outside_scheme():
            try:
                yield
            except SchemeError:
                raise
            except Exception as error:
                raise SchemeError(f"{who}: {_described(error)}", kind="python") from error
    except SchemeError as error:
        # One that Python code made has Python values for irritants.
        error.irritants = tuple(
            to_scheme(each, is_lenient=True) if isinstance(each, _PYTHON_ONLY) else each
            for each in error.irritants
        )
        raise


def _described(error: Exception) -> str:
    """As the end of Python's own report has it, even if the exception's `__str__` fails."""
    return "".join(traceback.format_exception_only(error)).strip()


def to_python(value: Any, enclosing: set[int] | None = None) -> Any:
    """`enclosing` has the ids of the pairs and vectors that are being converted."""
    if value is None or value is TRUE:
        return value is TRUE
    if value is UNSPECIFIED:
        return None
    if isinstance(value, (int, float, SchemeError)):
        return value
    if isinstance(value, MutableArray):
        value = (value.shape and value.shared_vector()) or snapshot(value)
    if isinstance(value, (NumericVector, Array)):
        return _array_to_python(value)
    if isinstance(value, Complex):
        return complex(value)
    if isinstance(value, Ratio):
        return Fraction(value.numerator, value.denominator)
    if isinstance(value, String | Char):
        return value.text
    if isinstance(value, Symbol):
        return sexpdata.Symbol(value.name)
    if isinstance(value, Pair | Vector | MultipleValues) or value is NIL:
        return _sequence_to_python(value, set() if enclosing is None else enclosing)
    if isinstance(value, PythonObject):
        return value.value
    if isinstance(value, FunctionType) and "python_object" in value.__dict__:
        return value.__dict__["python_object"]
    return Procedure(value) if callable(value) else SchemeValue(value)


def irritants(error: SchemeError) -> tuple[Any, ...]:
    """The values that were given to `error`, or the one that was given to `raise`, as Python values."""
    return run_scheme(lambda: tuple(map(to_python, error.irritants)))


def _sequence_to_python(value: Any, enclosing: set[int]) -> Any:
    entered: list[int] = []

    def enter(part: object) -> None:
        if id(part) in enclosing:
            raise SchemeError("a circular list or vector cannot cross to Python")
        enclosing.add(id(part))
        entered.append(id(part))

    items: Any = []
    if isinstance(value, Vector | MultipleValues):
        enter(value)
        parts = value.items if isinstance(value, Vector) else value.values
        items = tuple([to_python(part, enclosing) for part in parts])
    else:
        while isinstance(value, Pair):
            enter(value)
            items.append(to_python(value.car, enclosing))
            value = value.cdr
        if value is not NIL:
            items += [_DOT, to_python(value, enclosing)]
    enclosing.difference_update(entered)
    return items


def _array_to_python(value: NumericVector | Array) -> object:
    if isinstance(value, Array) or (origin := imported.origins.get(value)) is None:
        return Buffer(value)
    if value.residency.loans:
        value.refuse_if_failed()
        # Its library will use it with no handshake, on a stream that is not known here.
        current.runtime().sharing.hand_over()
        current.runtime().synchronize()
    return origin


def to_scheme(value: Any, is_lenient: bool = False, enclosing: set[int] | None = None) -> Any:
    """If `is_lenient`, an array that cannot be shared stays a Python object, and is not an error."""
    is_scalar = isinstance(value, np.generic | np.ndarray) and not value.ndim
    if is_scalar and (value.dtype.kind in "biufcSU" or value.dtype.name == "bfloat16"):
        if np.ma.is_masked(value):
            return _wrapper(value)
        value = value.item()
    if value is None:
        return UNSPECIFIED
    if isinstance(value, bool):
        return TRUE if value else None
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, complex):
        return Complex(float(value.real), float(value.imag))
    if isinstance(value, Fraction):
        return value.numerator if value.denominator == 1 else Ratio(value.numerator, value.denominator)
    if isinstance(value, str):
        text = str.__str__(value)
        return _BOOLEANS.get(text, symbol(text)) if isinstance(value, sexpdata.Symbol) else String(text)
    if isinstance(value, bytes | bytearray):
        return vector_from_bytes(U8, value)
    if isinstance(value, list | tuple):
        return _sequence_to_scheme(value, is_lenient, set() if enclosing is None else enclosing)
    if isinstance(value, SchemeValue | Buffer):
        return value.value
    if isinstance(value, SchemeError):
        return value
    if imported.is_array(value):
        try:
            return imported.vector_for(value)
        except imported.CannotShare as refusal:
            if not is_lenient:
                raise
            return PythonObject(value, f": {refusal.message}")
    return _wrapper(value)


def _wrapper(value: object) -> Any:
    if (known := _wrappers.get(id(value))) is None:
        known = _wrappers[id(value)] = _procedure_for(value) if callable(value) else PythonObject(value)
    return known


def _sequence_to_scheme(value: Any, is_lenient: bool, enclosing: set[int]) -> Any:
    identity = id(value)
    if identity in enclosing:
        raise SchemeError("a list that contains itself cannot cross to Scheme")
    if isinstance(value, sexpdata.Quoted):
        value = [sexpdata.Symbol("quote"), value.x]
    elif isinstance(value, sexpdata.Delimiters):
        value = list(value.I)
    enclosing.add(identity)
    items = [to_scheme(item, is_lenient, enclosing) for item in value]
    enclosing.remove(identity)
    if isinstance(value, tuple):
        return Vector(items)
    if len(items) > 2 and items[-2] is symbol("."):
        return to_list(items[:-2], items[-1])
    return to_list(items)


def _procedure_for(function: Callable[..., Any]) -> Callable[..., Any]:
    name = str(getattr(function, "__name__", type(function).__name__))

    def procedure(*arguments: Any) -> Any:
        return call_python(name, function, arguments)

    procedure.__name__ = procedure.__qualname__ = name
    procedure.__dict__["python_object"] = function
    return procedure


def call_python(who: str, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    positional = [to_python(each) for each in arguments if not isinstance(each, Keyword)]
    named = {each.name: to_python(each.value) for each in arguments if isinstance(each, Keyword)}
    if len(positional) + len(named) < len(arguments):
        raise SchemeError(f"{who}: a keyword is given twice", hint="give each py-keyword once")
    with calling_python(who):
        answer = function(*positional, **named)
    return to_scheme(answer, is_lenient=True)
