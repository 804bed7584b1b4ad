"""The special functions. Where the result is real they are C's, as on the device."""

from __future__ import annotations

import cmath
import math
from functools import cache

from schemecu.scheme.builtins.inexact import through_complex
from schemecu.scheme.builtins.numbers import checked_real
from schemecu.values.numbers import Complex, Deferred, to_float
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives(pi=math.pi)

HYPERBOLIC = ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")
# The name in C of each function of one number.
UNARY = {
    **{name: name for name in (*HYPERBOLIC, "erf", "erfc", "log1p", "expm1", "cbrt")},
    "gamma": "tgamma",
    "log-gamma": "lgamma",
}


@cache
def in_c(name: str, *parameters: type) -> Callable[..., float]:
    """The function of C's math library that takes such numbers."""
    import ctypes

    types = [ctypes.c_int if each is int else ctypes.c_double for each in parameters]
    return ctypes.CFUNCTYPE(ctypes.c_double, *types)((name, ctypes.CDLL(None)))


def _on_reals(who: str, function: Callable[..., float], *numbers: Any) -> Any:
    for number in numbers:
        if isinstance(number, Deferred):
            return number.apply(who, *numbers)
    return function(*[to_float(checked_real(who, number)) for number in numbers])


def _cube_root(number: float) -> float:
    """glibc's misses even the root of 27, which a step of Newton's mends. So does `scm::cube_root`."""
    root = math.cbrt(number)
    return root - (root - number / root / root) / 3 if root and math.isfinite(root) else root


def _define_unary(who: str, c_name: str) -> None:
    in_python = _cube_root if who == "cbrt" else getattr(math, c_name.replace("tgamma", "gamma"))

    @primitives.define(who)
    def unary(number: Any) -> Any:
        try:
            return in_python(number)
        except (ArithmeticError, TypeError, ValueError):
            # Python raises where C gives an infinity or a NaN.
            if type(number) is Complex and who in HYPERBOLIC:
                return through_complex(getattr(cmath, who), number.real, number.imag)
            result = _on_reals(who, in_c(c_name, float), number)
            if who in HYPERBOLIC and type(result) is float and math.isnan(result):
                # On its cut beyond 1, atanh is continuous with the lower half-plane, as asin is.
                return through_complex(getattr(cmath, who), number, -0.0 if number > 1 else 0.0)
            return result


for _names in UNARY.items():
    _define_unary(*_names)


@primitives.define("hypot")
def hypot(first: Any, second: Any, *others: Any) -> Any:
    return _on_reals("hypot", math.hypot, first, second, *others)


@primitives.define("copysign")
def copysign(size: Any, sign: Any) -> Any:
    return _on_reals("copysign", math.copysign, size, sign)


@primitives.define("fma")
def fma(first: Any, second: Any, term: Any) -> Any:
    return _on_reals("fma", in_c("fma", float, float, float), first, second, term)
