"""The numbers that Python lacks: exact ratios, and complex numbers that may be exact.

Their operators give the simplest type that holds the result, so that compiled code can apply Python's
operators to any number. `fractions.Fraction` would leave 1/2 + 1/2 as a fraction, and is slow to import.
"""

from __future__ import annotations

from math import copysign, gcd, inf, isfinite, nan
from operator import mul

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LEAST_NORMAL = 2.0**-1022


def to_float(real: Any) -> float:
    """The float nearest to a real number, which is infinite if the number is too large."""
    try:
        return float(real)
    except OverflowError:
        return inf if real > 0 else -inf


def is_beyond_floats(real: Any) -> bool:
    """Whether it is an exact number that would become infinite or zero, or lose digits on the way there."""
    return type(real) is not float and real != 0 and not _LEAST_NORMAL <= abs(to_float(real)) < inf


def rounded_once(operation: Callable[[Any, Any], Any], *reals: Any) -> Any:
    """An operation on a float and an exact number that is beyond the floats, as the result may not be."""
    if all(type(each) is not float or (each and isfinite(each)) for each in reals):
        return to_float(operation(*(ratio(*each.as_integer_ratio()) for each in reals)))
    result = operation(*map(to_float, reals))
    if result == result:
        return result
    # Beside a zero or an infinity, only its sign matters.
    return operation(*(each if type(each) is float else copysign(1, to_float(each)) for each in reals))


def ratio(numerator: int, denominator: int) -> int | Ratio:
    """The exact quotient of two integers."""
    if denominator == 0:
        raise ZeroDivisionError
    common = gcd(numerator, denominator)
    if denominator < 0:
        common = -common
    if common == denominator:
        return numerator // common
    return Ratio(numerator // common, denominator // common)


def divide(dividend: Any, divisor: Any) -> Any:
    """The quotient of two numbers. Only an exact zero raises ZeroDivisionError."""
    if type(divisor) is int:
        if type(dividend) is int:
            return ratio(dividend, divisor)
        if divisor == 0:
            raise ZeroDivisionError
    try:
        return dividend / divisor
    except ZeroDivisionError:
        if dividend == 0 or dividend != dividend:
            return nan
        return copysign(inf, divisor) if dividend > 0 else -copysign(inf, divisor)
    except OverflowError:
        if Complex in (type(dividend), type(divisor)):
            raise
        return rounded_once(divide, dividend, divisor)


class Ratio:
    """An exact rational in lowest terms, with a denominator above 1. `ratio` makes one."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: int, denominator: int) -> None:
        self.numerator = numerator
        self.denominator = denominator

    def __repr__(self) -> str:
        return f"{self.numerator}/{self.denominator}"

    def __hash__(self) -> int:
        return hash((self.numerator, self.denominator))

    def as_integer_ratio(self) -> tuple[int, int]:
        return self.numerator, self.denominator

    def __float__(self) -> float:
        try:
            return self.numerator / self.denominator
        except OverflowError:
            return inf if self.numerator > 0 else -inf

    def __floor__(self) -> int:
        return self.numerator // self.denominator

    def __ceil__(self) -> int:
        return self.numerator // self.denominator + 1

    def __trunc__(self) -> int:
        return self.__floor__() if self.numerator > 0 else self.__ceil__()

    def __round__(self) -> int:
        nearest = (2 * self.numerator + self.denominator) // (2 * self.denominator)
        return nearest - nearest % 2 if self.denominator == 2 else nearest

    def __pos__(self) -> Ratio:
        return self

    def __neg__(self) -> Ratio:
        return Ratio(-self.numerator, self.denominator)

    def __abs__(self) -> Ratio:
        return Ratio(abs(self.numerator), self.denominator)

    def __add__(self, other: Any) -> Any:
        if type(other) is int or type(other) is Ratio:
            # Only a factor common to the denominators can cancel, so no gcd of large products is needed.
            common = gcd(self.denominator, other.denominator)
            own_part = self.denominator // common
            numerator = self.numerator * (other.denominator // common) + other.numerator * own_part
            cancelled = gcd(numerator, common)
            denominator = own_part * (other.denominator // cancelled)
            return Ratio(numerator // cancelled, denominator) if denominator > 1 else numerator // cancelled
        return float(self) + other if type(other) is float else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) in REAL_TYPES else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is int or type(other) is Ratio:
            first, second = gcd(self.numerator, other.denominator), gcd(other.numerator, self.denominator)
            numerator = (self.numerator // first) * (other.numerator // second)
            denominator = (self.denominator // second) * (other.denominator // first)
            return Ratio(numerator, denominator) if denominator > 1 else numerator
        if type(other) is not float:
            return NotImplemented
        real = float(self)
        return real * other if _LEAST_NORMAL <= abs(real) < inf else rounded_once(mul, self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if type(other) is int or type(other) is Ratio:
            return ratio(self.numerator * other.denominator, self.denominator * other.numerator)
        if type(other) is not float:
            return NotImplemented
        return rounded_once(divide, self, other) if is_beyond_floats(self) else float(self) / other

    def __rtruediv__(self, other: Any) -> Any:
        if type(other) is int:
            return ratio(other * self.denominator, self.numerator)
        if type(other) is not float:
            return NotImplemented
        return rounded_once(divide, other, self) if is_beyond_floats(self) else other / float(self)

    def _excess(self, other: Any) -> float:
        """A number with the sign of `self - other`, found without rounding."""
        if type(other) not in REAL_TYPES:
            raise TypeError("a ratio can only be compared with a real number")
        if type(other) is float and not isfinite(other):
            return -other
        numerator, denominator = other.as_integer_ratio()
        excess: int = self.numerator * denominator - numerator * self.denominator
        return excess

    def __eq__(self, other: object) -> bool:
        return self._excess(other) == 0 if type(other) in REAL_TYPES else NotImplemented

    def __lt__(self, other: object) -> bool:
        return self._excess(other) < 0

    def __le__(self, other: object) -> bool:
        return self._excess(other) <= 0

    def __gt__(self, other: object) -> bool:
        return self._excess(other) > 0

    def __ge__(self, other: object) -> bool:
        return self._excess(other) >= 0


def rectangular(real: Any, imag: Any) -> Any:
    """The number with these parts. It is real if `imag` is an exact zero."""
    if type(real) is float is type(imag):
        return Complex(real, imag)
    if type(imag) is int and imag == 0:
        return real
    if type(real) is float or type(imag) is float:
        return Complex(to_float(real), to_float(imag))
    return Complex(real, imag)


class Complex:
    """A number that is not real. Its parts are both exact or both floats. `rectangular` makes one."""

    __slots__ = ("imag", "real")

    def __init__(self, real: Any, imag: Any) -> None:
        self.real = real
        self.imag = imag

    def __repr__(self) -> str:
        return f"{self.real}{'' if self.imag < 0 else '+'}{self.imag}i"

    def __hash__(self) -> int:
        return hash((self.real, self.imag))

    def __complex__(self) -> complex:
        return complex(to_float(self.real), to_float(self.imag))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Complex):
            return bool(self.real == other.real and self.imag == other.imag)
        return self.imag == 0 and bool(self.real == other) if type(other) in REAL_TYPES else NotImplemented

    def __pos__(self) -> Complex:
        return self

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __add__(self, other: Any) -> Any:
        if type(other) is Complex:
            return rectangular(self.real + other.real, self.imag + other.imag)
        return rectangular(self.real + other, self.imag) if type(other) in REAL_TYPES else NotImplemented

    def __sub__(self, other: Any) -> Any:
        return self + -other if type(other) in NUMBER_TYPES else NotImplemented

    def __rsub__(self, other: Any) -> Any:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is Complex:
            return rectangular(
                self.real * other.real - self.imag * other.imag,
                self.real * other.imag + self.imag * other.real,
            )
        if type(other) in REAL_TYPES:
            return rectangular(self.real * other, self.imag * other)
        return NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        if type(other) is Complex:
            return other.__rtruediv__(self)
        if type(other) in REAL_TYPES:
            return rectangular(divide(self.real, other), divide(self.imag, other))
        return NotImplemented

    def __rtruediv__(self, other: Any) -> Any:
        if type(other) not in NUMBER_TYPES:
            return NotImplemented
        if type(self.real) is float and self != 0:
            # Python's division scales its operands, so that the squares below cannot overflow.
            quotient = complex(other) / complex(self)
            return Complex(quotient.real, quotient.imag)
        return divide(other * Complex(self.real, -self.imag), self.real * self.real + self.imag * self.imag)


class Deferred:
    """A number that the device has computed, and the host has not fetched. It has the operators too."""

    __slots__ = ()
    is_float: bool
    is_complex: bool

    def apply(self, name: str, *operands: Any) -> Any:
        """The primitive of that name, on operands of which this is one."""
        raise NotImplementedError


REAL_TYPES = frozenset((int, float, Ratio))
NUMBER_TYPES = REAL_TYPES | {Complex}
