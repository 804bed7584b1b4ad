"""Integer division, rounding and rationals. An integer here may be inexact, like 4.0."""

from __future__ import annotations

import math

from schemecu.scheme.builtins.checks import natural
from schemecu.scheme.builtins.numbers import checked_real, exact
from schemecu.values.atoms import TRUE
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import Ratio, divide, to_float
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()


def _integer(who: str, value: object) -> int:
    if type(value) is int:
        return value
    if type(value) is float and value.is_integer():
        return int(value)
    raise wrong_type(who, "an integer", value)


def _as_exact_as(arguments: tuple[object, ...], result: Any) -> Any:
    return to_float(result) if float in map(type, arguments) else result


def _divided(who: str, dividend: object, divisor: object, truncate: bool) -> tuple[Any, Any]:
    """The quotient and the remainder, in the general case."""
    top, bottom = _integer(who, dividend), _integer(who, divisor)
    if bottom == 0:
        raise SchemeError(f"{who}: division by zero, with the dividend", dividend, kind="division")
    quotient, remainder = divmod(top, bottom)
    if truncate and remainder and quotient < 0:
        quotient, remainder = quotient + 1, remainder - bottom
    if type(dividend) is float or type(divisor) is float:
        return to_float(quotient), to_float(remainder)
    return quotient, remainder


def _define_quotient(name: str, truncate: bool) -> None:
    @primitives.define(name)
    def quotient(dividend: object, divisor: object) -> Any:
        if type(dividend) is int and type(divisor) is int and divisor > 0:
            return -(-dividend // divisor) if dividend < 0 and truncate else dividend // divisor
        return _divided(name, dividend, divisor, truncate)[0]


def _define_remainder(name: str, truncate: bool) -> None:
    @primitives.define(name)
    def remainder(dividend: object, divisor: object) -> Any:
        if type(dividend) is int and type(divisor) is int and divisor > 0:
            return -(-dividend % divisor) if dividend < 0 and truncate else dividend % divisor
        return _divided(name, dividend, divisor, truncate)[1]


_define_quotient("quotient", truncate=True)
_define_quotient("truncate-quotient", truncate=True)
_define_quotient("floor-quotient", truncate=False)
_define_remainder("remainder", truncate=True)
_define_remainder("truncate-remainder", truncate=True)
_define_remainder("modulo", truncate=False)
_define_remainder("floor-remainder", truncate=False)


@primitives.define("floor/")
def floor_divide(dividend: object, divisor: object) -> MultipleValues:
    return MultipleValues(_divided("floor/", dividend, divisor, truncate=False))


@primitives.define("truncate/")
def truncate_divide(dividend: object, divisor: object) -> MultipleValues:
    return MultipleValues(_divided("truncate/", dividend, divisor, truncate=True))


@primitives.define("odd?")
def odd_p(value: object) -> object:
    return TRUE if (value if type(value) is int else _integer("odd?", value)) & 1 else None


@primitives.define("even?")
def even_p(value: object) -> object:
    return None if (value if type(value) is int else _integer("even?", value)) & 1 else TRUE


@primitives.define("gcd")
def gcd(*integers: Any) -> Any:
    try:
        return math.gcd(*integers)
    except TypeError:
        return to_float(math.gcd(*[_integer("gcd", each) for each in integers]))


@primitives.define("lcm")
def lcm(*integers: Any) -> Any:
    try:
        return math.lcm(*integers)
    except TypeError:
        return to_float(math.lcm(*[_integer("lcm", each) for each in integers]))


@primitives.define("exact-integer-sqrt")
def exact_integer_sqrt(value: object) -> MultipleValues:
    square = natural("exact-integer-sqrt", value)
    root = math.isqrt(square)
    return MultipleValues((root, square - root * root))


def _define_rounding(name: str, to_integer: Callable[[Any], int]) -> None:
    @primitives.define(name)
    def rounded(real: object) -> Any:
        if type(real) is not float:
            return to_integer(checked_real(name, real))
        try:
            return math.copysign(to_integer(real), real)
        except (OverflowError, ValueError):
            return real  # An infinity or a NaN.


_define_rounding("floor", math.floor)
_define_rounding("ceiling", math.ceil)
_define_rounding("truncate", math.trunc)
_define_rounding("round", round)


def _terms(who: str, value: Any) -> tuple[int, int]:
    if type(value) not in (int, Ratio) and not (type(value) is float and math.isfinite(value)):
        raise wrong_type(who, "a rational number", value)
    terms: tuple[int, int] = value.as_integer_ratio()
    return terms


@primitives.define("numerator")
def numerator(rational: object) -> Any:
    return _as_exact_as((rational,), _terms("numerator", rational)[0])


@primitives.define("denominator")
def denominator(rational: object) -> Any:
    return _as_exact_as((rational,), _terms("denominator", rational)[1])


@primitives.define("rationalize")
def rationalize(real: Any, tolerance: Any) -> Any:
    checked_real("rationalize", real)
    tolerance = abs(checked_real("rationalize", tolerance))
    if not tolerance < math.inf:
        return 0.0 if tolerance == math.inf and abs(real) < math.inf else math.nan
    if not abs(real) < math.inf:
        return real
    size, slack = abs(exact(real)), exact(tolerance)
    simplest = 0 if size <= slack else _simplest_between(size - slack, size + slack)
    return _as_exact_as((real, tolerance), simplest if real > 0 else -simplest)


def _simplest_between(low: Any, high: Any) -> Any:
    """Follows the continued fractions of two positive rationals until an integer lies between them."""
    terms = []
    while math.ceil(low) > high:
        whole = math.floor(low)
        terms.append(whole)
        low, high = divide(1, high - whole), divide(1, low - whole)
    simplest = math.ceil(low)
    for whole in reversed(terms):
        simplest = whole + divide(1, simplest)
    return simplest
