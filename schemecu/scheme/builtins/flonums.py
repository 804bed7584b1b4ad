"""Gambit's `fl` operations. They take flonums, and give what C does: a NaN, never a complex number."""

from __future__ import annotations

import math
import operator

from schemecu.scheme.builtins import arithmetic, inexact, integers, special
from schemecu.scheme.builtins.chars import COMPARISONS
from schemecu.values.atoms import ABSENT, TRUE, boolean
from schemecu.values.errors import wrong_type
from schemecu.values.numbers import Deferred, divide, to_float
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Operation = Callable[..., Any]

primitives = Primitives()
_INTEGERS: dict[str, Any] = integers.primitives
# With `fl` before its name, each of these is C's function of one flonum.
OF_C = ("sqrt", "exp", "expm1", "log1p", "sin", "cos", "tan", "asin", "acos", *special.HYPERBOLIC)


def _flonum(who: str, value: Any) -> Any:
    if type(value) is not float and not (isinstance(value, Deferred) and value.is_float):
        error = wrong_type(who, "a flonum", value)
        error.hint = "write an integer as 1.0, or convert it with inexact" if type(value) is int else None
        raise error
    return value


def _folded(who: str, operation: Operation, first: Any, others: tuple[Any, ...]) -> Any:
    total = _flonum(who, first)
    for flonum in others:
        total = operation(total, flonum if type(flonum) is float else _flonum(who, flonum))
    return total


def _define_with_identity(name: str, operation: Operation, identity: float) -> None:
    @primitives.define(name)
    def folded(first: Any = identity, *others: Any) -> Any:
        return _folded(name, operation, first, others)


def _define_with_unary(name: str, operation: Operation, unary: Operation) -> None:
    @primitives.define(name)
    def folded(first: Any, *others: Any) -> Any:
        return _folded(name, operation, first, others) if others else unary(_flonum(name, first))


def _define_comparison(name: str, in_order: Operation) -> None:
    @primitives.define(name)
    def compare(*flonums: Any) -> object:
        for flonum in flonums:
            _flonum(name, flonum)
        return TRUE if all(map(in_order, flonums, flonums[1:])) else None


def _define_unary(name: str, operation: Operation) -> None:
    primitives.define(name)(lambda flonum: operation(_flonum(name, flonum)))


def _define_binary(name: str, operation: Operation) -> None:
    primitives.define(name)(lambda first, second: operation(_flonum(name, first), _flonum(name, second)))


def _define_partial(name: str, operation: Operation, wanted: str, is_wanted: Operation) -> None:
    @primitives.define(name)
    def partial(flonum: Any) -> Any:
        if type(flonum) is not float or not is_wanted(flonum):
            raise wrong_type(name, f"a flonum that is {wanted}", flonum)
        return operation(flonum)


def _as_in_c(name: str) -> Operation:
    """Python's function raises an error outside its domain, at a pole and on overflow."""
    function = getattr(math, name)

    def total(flonum: Any) -> Any:
        if type(flonum) is not float:
            return flonum.apply(f"fl{name}", flonum)
        try:
            return function(flonum)
        except (OverflowError, ValueError):
            return special.in_c(name, float)(flonum)

    return total


_define_with_identity("fl+", operator.add, 0.0)
_define_with_identity("fl*", operator.mul, 1.0)
_define_with_unary("fl-", operator.sub, operator.neg)
_define_with_unary("fl/", divide, lambda flonum: divide(1.0, flonum))
# Of two zeros, Gambit takes the later.
_define_with_unary("flmin", lambda first, second: arithmetic.minimum(second, first), operator.pos)
_define_with_unary("flmax", lambda first, second: arithmetic.maximum(second, first), operator.pos)
_define_unary("flabs", abs)
_define_unary("flsquare", arithmetic.square)

for _sign, _in_order in COMPARISONS.items():
    _define_comparison(f"fl{_sign}", _in_order)
_define_unary("flzero?", arithmetic.zero_p)
_define_unary("flpositive?", arithmetic.positive_p)
_define_unary("flnegative?", arithmetic.negative_p)
_define_unary("flinteger?", lambda flonum: boolean(flonum % 1 == 0))
_define_unary("flfinite?", lambda flonum: boolean(abs(flonum) < math.inf))
_define_unary("flinfinite?", lambda flonum: boolean(abs(flonum) == math.inf))
_define_unary("flnan?", lambda flonum: None if flonum == flonum else TRUE)
_define_unary("##fleven?", lambda flonum: boolean(flonum % 2 == 0))
_define_unary("##flodd?", lambda flonum: boolean(flonum % 2 == 1))

for _name in ("floor", "ceiling", "round", "truncate"):
    _define_unary(f"fl{_name}", _INTEGERS[_name])
_define_partial("fleven?", integers.even_p, "an integer", float.is_integer)
_define_partial("flodd?", integers.odd_p, "an integer", float.is_integer)
_define_partial("flnumerator", lambda flonum: flonum and integers.numerator(flonum), "finite", math.isfinite)
_define_partial("fldenominator", integers.denominator, "finite", math.isfinite)

for _name in OF_C:
    _define_unary(f"fl{_name}", _as_in_c(_name))
_define_binary("flhypot", math.hypot)
_define_binary("flcopysign", math.copysign)
_logarithm, _arc_tangent = _as_in_c("log"), _as_in_c("atan")


@primitives.define("fllog")
def fllog(flonum: Any, base: Any = ABSENT) -> Any:
    natural = _logarithm(_flonum("fllog", flonum))
    return natural if base is ABSENT else divide(natural, _logarithm(_flonum("fllog", base)))


@primitives.define("flatan")
def flatan(flonum: Any, across: Any = ABSENT) -> Any:
    _flonum("flatan", flonum)
    return _arc_tangent(flonum) if across is ABSENT else inexact.atan(flonum, _flonum("flatan", across))


@primitives.define("flexpt")
def flexpt(base: Any, power: Any) -> Any:
    _flonum("flexpt", base)
    _flonum("flexpt", power)
    if base < 0 and math.isfinite(power) and not power.is_integer():
        return math.pow(base, power) if math.isinf(base) else math.nan
    return inexact.expt(base, power)


@primitives.define("fl+*")
def fused_multiply_add(first: Any, second: Any, addend: Any) -> Any:
    flonums = [_flonum("fl+*", each) for each in (first, second, addend)]
    return special.fma(*flonums)


@primitives.define("flscalbn")
def flscalbn(flonum: Any, exponent: Any) -> float:
    if type(exponent) is not int:
        raise wrong_type("flscalbn", "a fixnum as the exponent", exponent)
    try:
        return math.ldexp(_flonum("flscalbn", flonum), exponent)
    except OverflowError:
        return math.copysign(math.inf, flonum)


@primitives.define("flilogb")
def flilogb(flonum: Any) -> int:
    if math.isinf(_flonum("flilogb", flonum)):
        return (1 << 31) - 1
    return math.frexp(flonum)[1] - 1 if abs(flonum) > 0 else -(1 << 31)


@primitives.define("flonum?")
def flonum_p(value: object) -> object:
    return TRUE if type(value) is float or (isinstance(value, Deferred) and value.is_float) else None


@primitives.define("fixnum->flonum")
def fixnum_to_flonum(fixnum: object) -> float:
    if type(fixnum) is not int:
        raise wrong_type("fixnum->flonum", "a fixnum", fixnum)
    return to_float(fixnum)


@primitives.define("flonum->fixnum")
def flonum_to_fixnum(flonum: object) -> int:
    if type(flonum) is not float or not math.isfinite(flonum):
        raise wrong_type("flonum->fixnum", "a finite flonum", flonum)
    return int(flonum)
