"""Roots, powers, transcendental functions and the parts of complex numbers."""

from __future__ import annotations

import cmath
import math

from schemecu.scheme.builtins.checks import check_room
from schemecu.scheme.builtins.numbers import checked_real, exact, inexact, parts_of
from schemecu.scheme.numerals import polar
from schemecu.values.atoms import ABSENT
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import (
    Complex,
    Deferred,
    Ratio,
    divide,
    is_beyond_floats,
    ratio,
    rectangular,
    to_float,
)
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()


def through_complex(function: Callable[[complex], complex], real: Any, imag: Any) -> Complex:
    """Python raises at a pole and on overflow, where Scheme goes on with infinities and NaNs."""
    try:
        result = function(complex(to_float(real), to_float(imag)))
    except OverflowError:
        return Complex(math.inf, math.nan)
    except (ValueError, ZeroDivisionError):
        return Complex(math.nan, math.nan)
    return Complex(result.real, result.imag)


def _define_circular(name: str) -> None:
    on_reals, on_complex = getattr(math, name), getattr(cmath, name)

    @primitives.define(name)
    def circular(number: Any) -> Any:
        try:
            return on_reals(number)
        except (ValueError, OverflowError):
            if name in ("sin", "cos", "tan"):
                return math.nan
            # Beyond 1, asin and acos are continuous with the lower half-plane; below -1, the upper.
            return through_complex(on_complex, number, -0.0 if number > 0 else 0.0)
        except TypeError:
            if isinstance(number, Deferred):
                return number.apply(name, number)
            return through_complex(on_complex, *parts_of(name, number))


for _name in ("sin", "cos", "tan", "asin", "acos"):
    _define_circular(_name)


@primitives.define("atan")
def atan(number: Any, across: Any = ABSENT) -> Any:
    if type(number) is float is type(across):
        return math.atan2(number, across)
    if across is not ABSENT:
        sides = [checked_real("atan", each) for each in (number, across)]
        if any(map(is_beyond_floats, sides)):
            longer = exact(max(abs(each) for each in sides if abs(each) < math.inf))
            sides = [divide(each, longer) for each in sides]
        return math.atan2(*map(to_float, sides))
    real, imag = parts_of("atan", number)
    return through_complex(cmath.atan, real, imag) if type(number) is Complex else math.atan(to_float(real))


@primitives.define("exp")
def exp(number: Any) -> Any:
    try:
        return math.exp(number)
    except OverflowError:
        return math.inf if number > 0 else 0.0
    except TypeError:
        if isinstance(number, Deferred):
            return number.apply("exp", number)
        real, imag = parts_of("exp", number)
        return polar(exp(real), imag)


@primitives.define("log")
def log(number: Any, base: Any = ABSENT) -> Any:
    if base is not ABSENT:
        return _refined_logarithm(divide(log(number), log(base)), number, base)
    try:
        if type(number) is Ratio and is_beyond_floats(number):
            return log(number.numerator) - log(number.denominator)
        return math.log(number)
    except (TypeError, ValueError):
        if isinstance(number, Deferred):
            return number.apply("log", number)
        parts_of("log", number)
        turn = to_float(angle(number))
        if number == 0:
            return Complex(-math.inf, turn) if turn or type(number) is Complex else -math.inf
        return Complex(log(magnitude(number)), turn)


def _refined_logarithm(rough: Any, number: Any, base: Any) -> Any:
    """Corrects a quotient of logarithms near a whole power of the base, so that (log 243 3) is 5.0."""
    if type(rough) is not float or not math.isfinite(rough):
        return rough
    whole = round(rough)
    if not abs(rough - whole) < abs(whole) * 1e-12:
        return rough
    power = expt(base if type(base) is int else to_float(base), whole)
    if power in (0, math.inf):
        return rough
    return whole + math.log1p(to_float(divide(exact(number) - exact(power), exact(power)))) / log(base)


@primitives.define("sqrt")
def sqrt(number: Any) -> Any:
    if type(number) is float and not number < 0:
        return math.sqrt(number)
    if type(number) is int and 0 <= number < 1 << 52:
        float_root = math.sqrt(number)
        return int(float_root) if float_root.is_integer() else float_root
    if isinstance(number, Deferred):
        return number.apply("sqrt", number)
    real, imag = parts_of("sqrt", number)
    if type(number) is not Complex:
        return rectangular(0, sqrt(-real)) if real < 0 else _root_of_rational(*real.as_integer_ratio())
    if type(real) is not float and type(length := magnitude(number)) is not float:
        root_real = sqrt(divide(length + real, 2))
        if type(root_real) is not float:
            return rectangular(root_real, divide(imag, 2 * root_real))
    root = through_complex(cmath.sqrt, real, imag)
    return Complex(0.0, abs(root.imag)) if root.real == 0 else root


def _root_of_rational(numerator: int, denominator: int) -> Any:
    top, bottom = math.isqrt(numerator), math.isqrt(denominator)
    if top * top == numerator and bottom * bottom == denominator:
        return ratio(top, bottom)
    if not is_beyond_floats(square := Ratio(numerator, denominator)):
        return math.sqrt(square)
    # The square is beyond the floats, though its root may not be.
    return to_float(ratio(math.isqrt(numerator * denominator << 128), denominator << 64))


@primitives.define("expt")
def expt(base: Any, power: Any) -> Any:
    if type(power) is int and type(base) is int and 0 <= power <= 64:
        return base**power
    if type(base) is float and (
        base > 0 if type(power) is float else type(power) is int and abs(power) < 1 << 53
    ):
        try:
            return base**power
        except ArithmeticError:
            pass
    if isinstance(base, Deferred):
        return base.apply("expt", base, power)
    base_real, base_imag = parts_of("expt", base)
    power_real, _ = parts_of("expt", power)
    if type(power) is int and type(base) is not float:
        return _integer_power(base, power)
    if type(base) is not Complex and type(power) is not Complex:
        if type(power) is Ratio and power.denominator == 2 and type(root := sqrt(base)) in (int, Ratio):
            return _integer_power(root, power.numerator)
        return _real_power(base, power)
    if base == 0 and power_real > 0:
        return base if type(power_real) is not float else 0.0
    return through_complex(lambda number: number ** complex(inexact(power)), base_real, base_imag)


def _integer_power(base: Any, power: int) -> Any:
    if power < 0:
        if type(base) is int and base == 0:
            raise SchemeError("expt: division by zero, raising 0 to the power", power, kind="division")
        return divide(1, _integer_power(base, -power))
    real, imag = parts_of("expt", base)
    if type(real) is not float:
        largest = max(abs(real.numerator) + abs(imag.numerator), real.denominator, imag.denominator)
        check_room("expt", (largest.bit_length() - 1) * power // 8)
    if type(base) is not Complex:
        return ratio(base.numerator**power, base.denominator**power)
    result: Any = 1
    for bit in format(power, "b"):
        result = result * result * base if bit == "1" else result * result
    return result


def _real_power(base: Any, power: Any) -> Any:
    if base > 0 and is_beyond_floats(base):
        return exp(to_float(power) * log(base))
    # As a float, a huge power is even.
    is_odd = type(power) is not Ratio and power % 2 == 1
    base, power = to_float(base), to_float(power)
    if base < 0 and math.isfinite(power) and not power.is_integer():
        return polar(_real_power(-base, power), math.pi * power)
    try:
        size = base**power if math.isnan(power) else abs(base) ** power
    except (OverflowError, ZeroDivisionError):
        size = math.inf
    return math.copysign(size, base) if is_odd else size


@primitives.define("make-rectangular")
def make_rectangular(real: object, imag: object) -> Any:
    return rectangular(checked_real("make-rectangular", real), checked_real("make-rectangular", imag))


@primitives.define("make-polar")
def make_polar(length: object, turn: object) -> Any:
    return polar(checked_real("make-polar", length), checked_real("make-polar", turn))


@primitives.define("real-part")
def real_part(number: object) -> Any:
    if isinstance(number, Deferred):
        return number.apply("real-part", number)
    return parts_of("real-part", number)[0]


@primitives.define("imag-part")
def imag_part(number: object) -> Any:
    if isinstance(number, Deferred):
        return number.apply("imag-part", number)
    return parts_of("imag-part", number)[1]


@primitives.define("magnitude")
def magnitude(number: object) -> Any:
    if isinstance(number, Deferred):
        return number.apply("magnitude", number)
    real, imag = parts_of("magnitude", number)
    if type(number) is not Complex:
        return abs(real)
    return math.hypot(real, imag) if type(real) is float else sqrt(real * real + imag * imag)


@primitives.define("conjugate")
def conjugate(number: object) -> Any:
    if isinstance(number, Deferred):
        return number.apply("conjugate", number)
    real, imag = parts_of("conjugate", number)
    return Complex(real, -imag) if type(number) is Complex else real


@primitives.define("angle")
def angle(number: object) -> Any:
    if isinstance(number, Deferred):
        return number.apply("angle", number)
    real, imag = parts_of("angle", number)
    if type(number) in (int, Ratio):
        return 0 if real >= 0 else math.pi
    return math.atan2(to_float(imag), to_float(real))
