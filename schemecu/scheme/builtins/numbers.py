"""Kinds of number, exactness, and numbers as strings."""

from __future__ import annotations

from math import isfinite, isinf

from schemecu.scheme.numerals import format_number, parse_number
from schemecu.values.atoms import ABSENT, TRUE
from schemecu.values.data import String, text_of
from schemecu.values.errors import wrong_type
from schemecu.values.numbers import (
    NUMBER_TYPES,
    REAL_TYPES,
    Complex,
    Deferred,
    Ratio,
    ratio,
    rectangular,
    to_float,
)
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


def checked_real(who: str, value: Any) -> Any:
    if type(value) not in REAL_TYPES:
        raise wrong_type(who, "a real number", value) from None
    return value


def parts_of(who: str, number: Any) -> tuple[Any, Any]:
    """The real and the imaginary part."""
    if type(number) is Complex:
        return number.real, number.imag
    if type(number) not in REAL_TYPES:
        raise wrong_type(who, "a number", number) from None
    return number, 0


@primitives.define("number?")
def number_p(value: object) -> object:
    return TRUE if type(value) in NUMBER_TYPES else None


@primitives.define("complex?")
def complex_p(value: object) -> object:
    return TRUE if type(value) in NUMBER_TYPES else None


@primitives.define("real?")
def real_p(value: object) -> object:
    return TRUE if type(value) in REAL_TYPES else None


@primitives.define("rational?")
def rational_p(value: Any) -> object:
    kind = type(value)
    return TRUE if kind is int or kind is Ratio or (kind is float and isfinite(value)) else None


@primitives.define("integer?")
def integer_p(value: object) -> object:
    return TRUE if type(value) is int or (type(value) is float and value.is_integer()) else None


@primitives.define("exact-integer?")
def exact_integer_p(value: object) -> object:
    return TRUE if type(value) is int else None


@primitives.define("exact?")
def exact_p(number: object) -> object:
    return None if type(parts_of("exact?", number)[0]) is float else TRUE


@primitives.define("inexact?")
def inexact_p(number: object) -> object:
    return TRUE if type(parts_of("inexact?", number)[0]) is float else None


@primitives.define("finite?")
def finite_p(number: object) -> object:
    real, imag = parts_of("finite?", number)
    return TRUE if type(real) is not float or (isfinite(real) and isfinite(imag)) else None


@primitives.define("infinite?")
def infinite_p(number: object) -> object:
    real, imag = parts_of("infinite?", number)
    return TRUE if type(real) is float and (isinf(real) or isinf(imag)) else None


@primitives.define("nan?")
def nan_p(number: object) -> object:
    real, imag = parts_of("nan?", number)
    return TRUE if real != real or imag != imag else None


@primitives.define("exact")
def exact(number: Any) -> Any:
    if type(number) is float:
        if number.is_integer():
            return int(number)
        if not isfinite(number):
            raise wrong_type("exact", "a finite number", number)
        return ratio(*number.as_integer_ratio())
    if type(number) is int or type(number) is Ratio:
        return number
    real, imag = parts_of("exact", number)
    return rectangular(exact(real), exact(imag))


@primitives.define("inexact")
def inexact(number: Any) -> Any:
    try:
        return float(number)
    except OverflowError:
        return to_float(number)
    except TypeError:
        if isinstance(number, Deferred):
            return number.apply("inexact", number)
        real, imag = parts_of("inexact", number)
        return Complex(to_float(real), to_float(imag))


def _checked_radix(who: str, radix: object) -> int:
    if type(radix) is not int or not 2 <= radix <= 36:
        raise wrong_type(who, "a radix from 2 to 36", radix)
    return radix


@primitives.define("number->string")
def number_to_string(number: object, radix: object = ABSENT) -> String:
    if type(number) not in NUMBER_TYPES:
        raise wrong_type("number->string", "a number", number)
    if radix is ABSENT:
        return String(format_number(number))
    return String(format_number(number, _checked_radix("number->string", radix)))


@primitives.define("string->number")
def string_to_number(string: object, radix: object = 10) -> object:
    return parse_number(text_of("string->number", string), _checked_radix("string->number", radix))
