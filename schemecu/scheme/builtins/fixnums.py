"""Gambit's `fx` operations. They take exact integers, and a result that is no fixnum is an error."""

from __future__ import annotations

import operator

from schemecu.scheme.builtins import bitwise, integers
from schemecu.scheme.builtins.chars import COMPARISONS
from schemecu.scheme.builtins.checks import check_types, natural
from schemecu.values.atoms import TRUE, boolean
from schemecu.values.errors import SchemeError
from schemecu.values.fixnums import GREATEST, LEAST, OVERFLOW_HINT, WIDTH
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Operation = Callable[..., Any]
    # Makes the result of a procedure from its name, the exact result and the operands.
    Finish = Callable[[str, Any, tuple[Any, ...]], Any]

primitives = Primitives()
_BITWISE: dict[str, Any] = bitwise.primitives
_INTEGERS: dict[str, Any] = integers.primitives


def _check(who: str, operands: tuple[Any, ...]) -> None:
    check_types(who, (int,), "a fixnum", operands)


def _unchanged(who: str, result: Any, operands: tuple[Any, ...]) -> Any:
    return result


def _fitting(who: str, result: int, operands: tuple[Any, ...]) -> int:
    if LEAST <= result <= GREATEST:
        return result
    raise SchemeError(f"{who}: fixnum overflow, with", *operands, kind="overflow", hint=OVERFLOW_HINT)


def _wrapped(who: str, result: int, operands: tuple[Any, ...]) -> int:
    return (result - LEAST) % (1 << WIDTH) + LEAST


def _define_unary(name: str, operation: Operation, finish: Finish = _unchanged) -> None:
    @primitives.define(name)
    def unary(fixnum: Any) -> Any:
        _check(name, (fixnum,))
        return finish(name, operation(fixnum), (fixnum,))


def _define_binary(name: str, operation: Operation, finish: Finish = _unchanged) -> None:
    @primitives.define(name)
    def binary(first: Any, second: Any) -> Any:
        if type(first) is not int or type(second) is not int:
            _check(name, (first, second))
        return finish(name, operation(first, second), (first, second))


def _folded(who: str, operation: Operation, finish: Finish, total: int, operands: tuple[Any, ...]) -> int:
    for operand in operands:
        if type(total) is not int or type(operand) is not int:
            _check(who, (total, operand))
        total = finish(who, operation(total, operand), (total, operand))
    return total


def _define_folded(name: str, operation: Operation, identity: int, finish: Finish = _unchanged) -> None:
    @primitives.define(name)
    def folded(first: Any = identity, second: Any = identity, *others: Any) -> int:
        return _folded(name, operation, finish, first, (second, *others))


def _define_difference(name: str, finish: Finish) -> None:
    @primitives.define(name)
    def difference(first: Any, *others: Any) -> int:
        return _folded(name, operator.sub, finish, first if others else 0, others or (first,))


def _define_extreme(name: str, choose: Operation) -> None:
    @primitives.define(name)
    def extreme(first: Any, *others: Any) -> int:
        return _folded(name, choose, _unchanged, first, others or (first,))


def _define_comparison(name: str, in_order: Operation) -> None:
    @primitives.define(name)
    def compare(*fixnums: Any) -> object:
        _check(name, fixnums)
        return TRUE if all(map(in_order, fixnums, fixnums[1:])) else None


def _define_division(name: str, generic: str, finish: Finish = _unchanged) -> None:
    def divide(dividend: int, divisor: int) -> Any:
        if not divisor:
            raise SchemeError(f"{name}: division by zero, with the dividend", dividend, kind="division")
        return _INTEGERS[generic](dividend, divisor)

    _define_binary(name, divide, finish)


def _shifted(fixnum: int, count: int) -> int:
    """A longer shift to the left would give no other low bits, and overflow no more surely."""
    return fixnum << min(count, WIDTH) if count > 0 else fixnum >> -count


def _define_shift(name: str, operation: Operation, finish: Finish, low: int, high: int) -> None:
    def shift(fixnum: int, count: int) -> Any:
        if not low <= count <= high:
            valid = f"{low} to {high}" if high < GREATEST else f"{low} or more"
            raise SchemeError(f"{name}: count out of range (valid: {valid}):", count, kind="range")
        return operation(fixnum, count)

    _define_binary(name, shift, finish)


for _prefix, _finish in (("fx", _fitting), ("fxwrap", _wrapped)):
    _define_folded(f"{_prefix}+", operator.add, 0, _finish)
    _define_folded(f"{_prefix}*", operator.mul, 1, _finish)
    _define_difference(f"{_prefix}-", _finish)
    _define_division(f"{_prefix}quotient", "quotient", _finish)
    _define_unary(f"{_prefix}abs", abs, _finish)
    _define_unary(f"{_prefix}square", lambda fixnum: fixnum * fixnum, _finish)
_define_division("fxremainder", "remainder")
_define_division("fxmodulo", "modulo")
_define_extreme("fxmin", min)
_define_extreme("fxmax", max)

for _sign, _in_order in COMPARISONS.items():
    _define_comparison(f"fx{_sign}", _in_order)
_define_unary("fxzero?", lambda fixnum: boolean(fixnum == 0))
_define_unary("fxpositive?", lambda fixnum: boolean(fixnum > 0))
_define_unary("fxnegative?", lambda fixnum: boolean(fixnum < 0))
_define_unary("fxodd?", _INTEGERS["odd?"])
_define_unary("fxeven?", _INTEGERS["even?"])

for _name, _identity in (("and", -1), ("ior", 0), ("xor", 0), ("eqv", -1)):
    _define_folded(f"fx{_name}", _BITWISE[f"bitwise-{_name}"], _identity)
for _name in ("nand", "nor", "andc1", "andc2", "orc1", "orc2"):
    _define_binary(f"fx{_name}", _BITWISE[f"bitwise-{_name}"])
_define_unary("fxnot", operator.invert)
_define_unary("fxbit-count", _BITWISE["bit-count"])
_define_unary("fxlength", _BITWISE["integer-length"])
_define_unary("fxfirst-set-bit", _BITWISE["first-set-bit"])
_define_binary("fxbit-set?", lambda index, fixnum: boolean(fixnum >> natural("fxbit-set?", index) & 1))

_define_shift("fxarithmetic-shift", _shifted, _fitting, LEAST, GREATEST)
_define_shift("fxarithmetic-shift-left", _shifted, _fitting, 0, GREATEST)
_define_shift("fxarithmetic-shift-right", operator.rshift, _unchanged, 0, GREATEST)
_define_shift("fxwraparithmetic-shift", _shifted, _wrapped, -WIDTH, WIDTH)
_define_shift("fxwraparithmetic-shift-left", _shifted, _wrapped, 0, WIDTH)
_define_shift(
    "fxwraplogical-shift-right", lambda fixnum, count: fixnum % (1 << WIDTH) >> count, _wrapped, 0, GREATEST
)


@primitives.define("fxif")
def fxif(mask: int, ones: int, zeros: int) -> int:
    _check("fxif", (mask, ones, zeros))
    return bitwise.bitwise_if(mask, ones, zeros)


@primitives.define("fixnum?")
def fixnum_p(value: object) -> object:
    return TRUE if type(value) is int and LEAST <= value <= GREATEST else None


@primitives.define("bignum?")
def bignum_p(value: object) -> object:
    return TRUE if type(value) is int and not LEAST <= value <= GREATEST else None


primitives.update({"fx-width": WIDTH, "fx-least": LEAST, "fx-greatest": GREATEST})


def _define_attempt(name: str) -> None:
    """`##fx+?` and its kin give #f where the operation would fail."""
    operation: Any = primitives[name]

    @primitives.define(f"##{name}?")
    def attempt(*fixnums: Any) -> Any:
        _check(f"##{name}?", fixnums)
        try:
            return operation(*fixnums)
        except SchemeError:
            return None


for _name in [each for each in primitives if "shift" in each] + ["fx+", "fx-", "fx*", "fxabs", "fxsquare"]:
    _define_attempt(_name)
