"""The four operations, and comparisons.

Python's operators do the work. They raise TypeError for what is no number, and OverflowError when an
integer too large for a float meets a float.
"""

from __future__ import annotations

import operator

from schemecu.scheme.builtins.checks import check_types
from schemecu.scheme.builtins.numbers import checked_real, inexact
from schemecu.values.atoms import ABSENT, TRUE
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import NUMBER_TYPES, REAL_TYPES, Deferred, divide, ratio, rounded_once, to_float
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()


def _combine(who: str, operation: Callable[[Any, Any], Any], total: Any, *numbers: Any) -> Any:
    """The general case of an operation, from left to right."""
    for number in numbers:
        try:
            total = operation(total, number)
        except (TypeError, OverflowError):
            check_types(who, NUMBER_TYPES, "a number", (total, number))
            if type(total) in REAL_TYPES and type(number) in REAL_TYPES:
                total = rounded_once(operation, total, number)
            else:
                total = operation(inexact(total), inexact(number))
    return total


def _checked_number(who: str, value: object) -> Any:
    if type(value) not in NUMBER_TYPES and not isinstance(value, Deferred):
        raise wrong_type(who, "a number", value) from None
    return value


@primitives.define("+")
def add(first: Any = 0, second: Any = ABSENT, *others: Any) -> Any:
    if second is ABSENT:
        return _checked_number("+", first)
    try:
        total = first + second
        if not others:
            return total
        for number in others:
            total = total + number
    except (TypeError, OverflowError):
        return _combine("+", operator.add, first, second, *others)
    return total


@primitives.define("*")
def multiply(first: Any = 1, second: Any = 1, *others: Any) -> Any:
    try:
        total = first * second
        if not others:
            return total
        for number in others:
            total = total * number
    except (TypeError, OverflowError):
        return _combine("*", operator.mul, first, second, *others)
    return total


@primitives.define("-")
def subtract(first: Any, second: Any = ABSENT, *others: Any) -> Any:
    if second is ABSENT:
        return -_checked_number("-", first)
    try:
        total = first - second
        if not others:
            return total
        for number in others:
            total = total - number
    except (TypeError, OverflowError):
        return _combine("-", operator.sub, first, second, *others)
    return total


@primitives.define("/")
def divide_all(first: Any, second: Any = ABSENT, *others: Any) -> Any:
    if second is ABSENT:
        first, second = 1, first
    if not others:
        try:
            return ratio(first, second) if type(first) is int is type(second) else first / second
        except (TypeError, ArithmeticError):
            pass
    try:
        return _combine("/", divide, first, second, *others)
    except ZeroDivisionError:
        _checked_number("/", first)
        raise SchemeError("/: division by zero, with the dividend", first, kind="division") from None


@primitives.define("inexact-quotient")
def inexact_quotient(dividend: Any, divisor: Any) -> Any:
    """What `(inexact (/ a b))` compiles to, so that no ratio need be made."""
    return inexact(divide_all(dividend, divisor))


@primitives.define("=")
def equal_numbers(first: Any, *others: Any) -> object:
    if type(first) not in NUMBER_TYPES:
        raise wrong_type("=", "a number", first)
    result: object = TRUE
    for number in others:
        if type(number) not in NUMBER_TYPES:
            raise wrong_type("=", "a number", number)
        if first != number:
            result = None
    return result


def _define_ordering(name: str, in_order: Callable[[Any, Any], Any]) -> None:
    @primitives.define(name)
    def compare(first: Any, second: Any = ABSENT, *others: Any) -> object:
        if not others:
            try:
                return TRUE if in_order(first, second) else None
            except TypeError:
                pass
        reals = (first,) if second is ABSENT else (first, second, *others)
        check_types(name, REAL_TYPES, "a real number", reals)
        return TRUE if all(map(in_order, reals, reals[1:])) else None


ORDERINGS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
for _name, _in_order in ORDERINGS.items():
    _define_ordering(_name, _in_order)


def _extreme(who: str, choose: Callable[[Any], Any], reals: tuple[Any, ...]) -> Any:
    """The result is inexact if any argument is, and a NaN if any is."""
    if set(map(type, reals)) == {int}:
        return choose(reals)
    is_inexact = False
    for real in reals:
        if type(real) is float:
            if real != real:
                check_types(who, REAL_TYPES, "a real number", reals)
                return real
            is_inexact = True
        elif isinstance(real, Deferred):
            return real.apply(who, *reals)
        elif type(real) is not int:
            checked_real(who, real)
    return to_float(choose(reals)) if is_inexact else choose(reals)


@primitives.define("max")
def maximum(first: Any, second: Any = ABSENT, *others: Any) -> Any:
    if type(first) is type(second) and type(first) in REAL_TYPES and not others:
        return first if first >= second or first != first else second
    return _extreme("max", max, (first,) if second is ABSENT else (first, second, *others))


@primitives.define("min")
def minimum(first: Any, second: Any = ABSENT, *others: Any) -> Any:
    if type(first) is type(second) and type(first) in REAL_TYPES and not others:
        return first if first <= second or first != first else second
    return _extreme("min", min, (first,) if second is ABSENT else (first, second, *others))


@primitives.define("zero?")
def zero_p(number: Any) -> object:
    try:
        return TRUE if +number == 0 else None
    except TypeError:
        raise wrong_type("zero?", "a number", number) from None


@primitives.define("positive?")
def positive_p(real: Any) -> object:
    try:
        return TRUE if real > 0 else None
    except TypeError:
        raise wrong_type("positive?", "a real number", real) from None


@primitives.define("negative?")
def negative_p(real: Any) -> object:
    try:
        return TRUE if real < 0 else None
    except TypeError:
        raise wrong_type("negative?", "a real number", real) from None


@primitives.define("abs")
def absolute(real: Any) -> Any:
    try:
        return abs(real)
    except TypeError:
        return checked_real("abs", real)


@primitives.define("square")
def square(number: Any) -> Any:
    try:
        return number * number
    except TypeError:
        return _checked_number("square", number)
