"""C expressions, and the narrowest C type that holds a range of integers."""

from __future__ import annotations

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace

from schemecu.offload.ir import Const
from schemecu.offload.ranges.intervals import Range
from schemecu.offload.types import converted
from schemecu.values.scalars import BOOL, F32, S32, S64, U64, ScalarType

INT, LONG, UNSIGNED_LONG = S32.c_name, S64.c_name, U64.c_name
# How tightly each operator binds, as in C. The bitwise ones always get brackets, for the reader's sake.
ATOM, UNARY, PRODUCT, SUM, BITS, COMPARISON, CONJUNCTION, DISJUNCTION, CONDITIONAL = range(9)

_HOLDERS = {INT: S32, LONG: S64, UNSIGNED_LONG: U64}
_WIDE = "scm::Wide"


@dataclass(frozen=True)
class Expression:
    """One that `reads` must be evaluated before the next write. `opposite` is a neater `!text`."""

    text: str
    type: str
    level: int = ATOM
    reads: bool = False
    opposite: Expression | None = None
    literal: int | None = None
    # The int that this is a widening of.
    narrow: Expression | None = None
    # For a wide sum of two ints, `text < 0` as a comparison of those.
    is_negative: Expression | None = None

    def within(self, level: int) -> str:
        return self.text if self.level <= level else f"({self.text})"


def common_holder(ranges: Sequence[Range]) -> str:
    span = Range(min(each.low for each in ranges), max(each.high for each in ranges))
    words = max(~span.low, span.high).bit_length() // 64 + 1
    return next((name for name, type_ in _HOLDERS.items() if span.fits(type_)), f"{_WIDE}<{words}>")


def holder(type_: ScalarType, range_: Range | None) -> str:
    """The C type of a variable. Unsigned arithmetic would not be Scheme's, so only 64 bits are unsigned."""
    range_ = range_ or Range(type_.low, type_.high)
    if not type_.is_integer or (type_ is U64 and range_.fits(U64)):
        return type_.c_name
    return common_holder([range_])


def words_in(type_: str) -> int:
    """Of a C type. More than one for an intermediate result beyond 64 bits."""
    return int(type_[len(_WIDE) + 1 : -1]) if type_.startswith(_WIDE) else 1


def literal(constant: Const) -> Expression:
    type_, number = constant.type, constant.value
    if type_ is BOOL:
        return Expression("true" if number else "false", BOOL.c_name)
    if type_.is_integer:
        return _integer(int(number), holder(type_, Range(int(number), int(number))))
    if type_.is_half:
        return cast(literal(Const(F32, number)), type_.c_name)
    if type_.kind == "complex":
        parts = [literal(Const(type_.part, each)) for each in (number, 0.0 if number else number)]
        return call(type_.c_name, parts, type_.c_name)
    if not math.isfinite(number):
        text = "scm::not_a_number" if math.isnan(number) else f"{'-' * (number < 0)}scm::infinity"
        return Expression(f"{text}<{type_.c_name}>()", type_.c_name, UNARY)
    text = f"{_shortest_f32(number)}f" if type_ is F32 else repr(float(number))
    return Expression(text, type_.c_name, UNARY if text[0] == "-" else ATOM)


def _shortest_f32(number: float) -> str:
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return repr(next(each for each in candidates if array("f", [each])[0] == number))


def _integer(number: int, type_: str) -> Expression:
    suffix = {INT: "", LONG: "LL", UNSIGNED_LONG: "ULL"}[type_]
    if number == (S32 if type_ == INT else S64).low:
        return Expression(f"({number + 1}{suffix} - 1)", type_, literal=number)
    return Expression(f"{number}{suffix}", type_, UNARY if number < 0 else ATOM, literal=number)


def cast(value: Expression, type_: str) -> Expression:
    if value.type == type_:
        return value
    narrow = value if (value.type, type_) == (INT, LONG) else None
    if value.literal is not None and type_ in _HOLDERS:
        return replace(_integer(int(converted(value.literal, _HOLDERS[type_])), type_), narrow=narrow)
    text = value.within(UNARY)
    # The thread indices are unsigned, and need no cast to int on their way to another type.
    text = text.removeprefix("(int)") if text[-2:] in (".x", ".y", ".z") else text
    return Expression(f"({type_}){text}", type_, UNARY, value.reads, narrow=narrow)


def negated(test: Expression) -> Expression:
    if test.opposite:
        return replace(test.opposite, reads=test.reads)
    return Expression(f"!{test.within(UNARY)}", test.type, UNARY, test.reads, test)


def infix(left: Expression, symbol: str, right: Expression, level: int, type_: str) -> Expression:
    inner = UNARY if level == BITS else SUM if level == COMPARISON else level
    right_level = inner - 1 if level in (PRODUCT, SUM) else inner
    text = f"{left.within(inner)} {symbol} {right.within(right_level)}"
    return Expression(text, type_, level, left.reads or right.reads)


def call(function: str, operands: Sequence[Expression], type_: str) -> Expression:
    text = f"{function}({', '.join(each.text for each in operands)})"
    return Expression(text, type_, ATOM, any(each.reads for each in operands))


def conditional(test: Expression, then: Expression, otherwise: Expression) -> Expression:
    match then.text, otherwise.text:
        case "true", "false":
            return test
        case "false", "true":
            return negated(test)
        case (_, "false") | ("false", _):
            first, second = (test, then) if otherwise.text == "false" else (negated(test), otherwise)
            return infix(first, "&&", second, CONJUNCTION, test.type)
        case ("true", _) | (_, "true"):
            first, second = (test, otherwise) if then.text == "true" else (negated(test), then)
            return infix(first, "||", second, DISJUNCTION, test.type)
    text = f"{test.within(DISJUNCTION)} ? {then.within(DISJUNCTION)} : {otherwise.text}"
    return Expression(text, then.type, CONDITIONAL, test.reads or then.reads or otherwise.reads)
