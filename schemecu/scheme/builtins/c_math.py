"""The functions of SRFI 144 that come straight from C's math library."""

from __future__ import annotations

import math

from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.special import in_c
from schemecu.values.data import MultipleValues
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()

# C's time grows with the order of a Bessel function.
_MOST_ORDER = 1 << 24


def _flonum(who: str, value: object) -> float:
    return checked(who, float, "a flonum", value)


def _define_unary(name: str, c_name: str) -> None:
    function = in_c(c_name, float)
    primitives.define(name)(lambda flonum: function(_flonum(name, flonum)))


def _define_binary(name: str, c_name: str) -> None:
    function = in_c(c_name, float, float)
    primitives.define(name)(lambda first, second: function(_flonum(name, first), _flonum(name, second)))


def _define_bessel(name: str, c_name: str) -> None:
    function = in_c(c_name, int, float)

    @primitives.define(name)
    def bessel(order: object, flonum: object) -> object:
        if type(order) is not int or abs(order) > _MOST_ORDER:
            raise wrong_type(
                name, f"an exact integer from {-_MOST_ORDER} to {_MOST_ORDER} as the order", order
            )
        return function(order, _flonum(name, flonum))


_define_unary("flexp2", "exp2")
_define_unary("flexponent", "logb")
_define_unary("fllog2", "log2")
_define_unary("fllog10", "log10")
_define_binary("fladjacent", "nextafter")
_define_binary("flremainder", "fmod")
_define_binary("nearest-remainder", "remainder")
_define_bessel("flfirst-bessel", "jn")
_define_bessel("flsecond-bessel", "yn")


@primitives.define("flinteger-fraction")
def integer_and_fraction(flonum: object) -> MultipleValues:
    return MultipleValues(math.modf(_flonum("flinteger-fraction", flonum))[::-1])


@primitives.define("flnormalized-fraction-exponent")
def fraction_and_exponent(flonum: object) -> MultipleValues:
    return MultipleValues(math.frexp(_flonum("flnormalized-fraction-exponent", flonum)))
