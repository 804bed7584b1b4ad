"""Operations as C expressions, each in the narrowest type that range analysis allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from schemecu.offload import ir
from schemecu.offload.ir import Const
from schemecu.offload.ranges.analysis import Facts
from schemecu.offload.ranges.demand import MODULAR
from schemecu.offload.ranges.intervals import Range
from schemecu.offload.render.expressions import (
    ATOM,
    BITS,
    COMPARISON,
    CONJUNCTION,
    INT,
    LONG,
    PRODUCT,
    SUM,
    UNARY,
    UNSIGNED_LONG,
    Expression,
    call,
    cast,
    common_holder,
    holder,
    infix,
    literal,
    negated,
    words_in,
)
from schemecu.values.scalars import BOOL, S32, S64, U64

_INFIX = {"add": ("+", SUM), "sub": ("-", SUM), "mul": ("*", PRODUCT), "div": ("/", PRODUCT)}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"lt": ("<", ">="), "le": ("<=", ">"), "eq": ("==", "!=")}
_MIRRORED = {"lt": (">", "<="), "le": (">=", "<"), "eq": ("==", "!=")}
_DIVISIONS = {"quotient": "/", "floor_quotient": "/", "remainder": "%", "modulo": "%"}
_ARITHMETIC = (*_INFIX, *_BITWISE, *_DIVISIONS, "neg", "abs", "min", "max", "shl", "shr")
# No width holds all their results, so each has a function of its own that says whether one does.
_UNBOUNDED = ("scm::shift", "scm::power")
# The operands that `scm::narrow_modulo` takes.
_NARROW, _PERIODS = Range(S32.low, (1 << 32) - 1), Range(1, S32.high)
# The dividends of `scm::wide_modulo`.
_WIDE_SUMS = Range(S32.high - (1 << 64), (1 << 64) - 1)


def operation(let: ir.Let, operands: list[Expression], facts: Facts) -> Expression:
    """Anything but an access to a buffer."""
    op, type_ = let.op, let.target.type if let.target else BOOL
    ranges = [each for each in facts.operands[let] if each]
    result = facts.ranges.get(let.target) if let.target else None
    if op == "copy":
        return replace(operands[0], reads=True)
    if op == "not":
        return negated(operands[0])
    if not operands and "." in op:
        return Expression(f"(int){op}", INT, UNARY)
    if op == "is_retry":
        return Expression("false", BOOL.c_name)
    if op in ("convert", "wrap", "extend", "restore", "doubt"):
        held = type_.c_name if let in facts.overflowing or not ranges else holder(type_, result)
        return _conversion(operands[0], ranges[0], held) if ranges else cast(operands[0], held)
    if op == "within":
        return _within(operands[0], *ranges)
    if op == "eq" and len(ranges) == 2 and ranges[0].low < ranges[0].high == ranges[1].low == ranges[1].high:
        # A compiler merges a loop's `!=` with a `case` on the same counter, and then cannot count the turns.
        op, operands, ranges = "le", operands[::-1], ranges[::-1]
    if op in (*_COMPARISONS, "below"):
        is_exact = len(ranges) == len(operands)
        return _test(op, _as(common_holder(ranges), operands) if is_exact else operands, is_exact)
    if op in _ARITHMETIC and not result:
        return on_floats(op, operands, type_.c_name)
    if result and op in (*_ARITHMETIC, *_UNBOUNDED):
        held = holder(type_, result)
        value = _on_integers(let, operands, facts, held)
        return cast(value, held) if let in facts.overflowing or words_in(value.type) > 1 else value
    given = [cast(each, operand.type.c_name) for each, operand in zip(operands, let.operands, strict=True)]
    made = call(op, given, type_.c_name)
    return replace(made, reads=True) if let.effect == "reads" else made


def overflow_test(let: ir.Let, operands: list[Expression], facts: Facts) -> Expression:
    """Whether the exact result of a checked operation is the one that `operation` gives."""
    assert let.target
    type_, result = let.target.type, facts.ranges[let.target]
    are_signed = type_ is S64 and all(each and each.fits(S64) for each in facts.operands[let])
    if are_signed and let.op == "mul":
        for at, each in enumerate(facts.operands[let]):
            if each and each.fits(S32):
                return call(
                    "scm::mul_fits", [cast(operands[1 - at], LONG), cast(operands[at], INT)], BOOL.c_name
                )
    if are_signed and let.op in ("add", "sub", "mul"):
        return call(f"scm::{let.op}_fits", _as(LONG, operands), BOOL.c_name)
    value = operands[0] if let.op == "convert" else _on_integers(let, operands, facts)
    room = type_.c_name if result.fits(type_) else holder(type_, result)
    fits = call(f"scm::fits<{room}>", [value], BOOL.c_name)
    if let.op not in _UNBOUNDED:
        return fits
    is_whole = call(f"{let.op}_fits", [cast(operands[0], value.type), cast(operands[1], LONG)], BOOL.c_name)
    return is_whole if value.type == room else infix(is_whole, "&&", fits, CONJUNCTION, BOOL.c_name)


def _as(type_: str, operands: Sequence[Expression]) -> list[Expression]:
    return [cast(each, type_) for each in operands]


def _conversion(value: Expression, range_: Range, held: str) -> Expression:
    if held in ("float", "double"):
        # The narrower the integer, the quicker its conversion.
        value = (
            cast(value, common_holder([range_])) if range_.fits(S32) or words_in(value.type) > 1 else value
        )
    return value if (value.type, held) == (INT, LONG) else cast(value, held)


def _within(value: Expression, range_: Range, least: Range, most: Range) -> Expression:
    """The limits are constants."""
    type_ = common_holder([range_])
    ends = max(least.low, range_.low), min(most.high, range_.high)
    if ends[0] > ends[1]:
        return literal(Const(BOOL, False))
    limits = [literal(Const(U64 if end > S64.high else S64, end)) for end in ends]
    return call("scm::within", _as(type_, [value, *limits]), BOOL.c_name)


def _test(op: str, operands: list[Expression], is_exact: bool) -> Expression:
    if op not in _COMPARISONS:
        return call(f"scm::{op}", operands, BOOL.c_name)
    (left, right), symbols = _as_few_casts(operands), _COMPARISONS[op]
    if left.text.lstrip("-")[0].isdigit():
        left, right, symbols = right, left, _MIRRORED[op]
    test, opposite = (infix(left, symbol, right, COMPARISON, BOOL.c_name) for symbol in symbols)
    # With a NaN, a float comparison and its opposite are both false.
    return replace(test, opposite=replace(opposite, opposite=test)) if is_exact or op == "eq" else test


def _as_few_casts(operands: list[Expression]) -> tuple[Expression, Expression]:
    """The operands of a C operator, which widens one of them by itself."""
    first, second = operands
    if second.narrow:
        return first, second.narrow
    return first.narrow or first, second


def minus(value: Expression) -> Expression:
    return Expression(f"-{value.within(ATOM)}", value.type, UNARY, value.reads)


def on_floats(op: str, operands: list[Expression], type_: str) -> Expression:
    if op in _INFIX:
        symbol, level = _INFIX[op]
        return infix(operands[0], symbol, operands[1], level, type_)
    return minus(operands[0]) if op == "neg" else call(f"scm::{op}", operands, type_)


def _on_integers(
    let: ir.Let, operands: list[Expression], facts: Facts, held: str | None = None
) -> Expression:
    """The exact result or, for a variable that is `held` in one word, no more of it than that."""
    assert let.target
    op, ranges = let.op, [each for each in facts.operands[let] if each]
    result = facts.ranges[let.target]
    if op in _UNBOUNDED:
        type_ = common_holder([ranges[0], result])
        return call(op, [cast(operands[0], type_), cast(operands[1], LONG)], type_)
    type_ = common_holder([*ranges, facts.overflowing.get(let, result)])
    if op in _DIVISIONS and not let.overflow:
        # Only Scheme's own division needs a wider result, for the least integer over -1.
        type_ = common_holder(ranges)
    is_cut = let in facts.overflowing or words_in(type_) > 1
    if wraps := is_cut and op in MODULAR and held in (INT, LONG, UNSIGNED_LONG):
        type_ = UNSIGNED_LONG if held == UNSIGNED_LONG else LONG
    first, last = cast(operands[0], type_), cast(operands[-1], type_)
    if op == "shl":
        return call("scm::shl", [first, operands[1]], type_)
    if op == "shr":
        return infix(
            first, ">>", literal(Const(S64, min(ranges[1].low, 31 if type_ == INT else 63))), BITS, type_
        )
    if op in _BITWISE:
        return infix(first, _BITWISE[op], last, BITS, type_)
    if let in facts.near and type_ in (INT, LONG):
        return call("scm::near_modulo", [first, last], type_)
    if (
        op == "modulo"
        and ranges[0].low < 0
        and ranges[0].is_within(_NARROW)
        and ranges[1].is_within(_PERIODS)
    ):
        sign = [first.is_negative] if first.is_negative else []
        return call("scm::narrow_modulo", [first, cast(operands[1], INT), *sign], INT)
    if op == "modulo" and words_in(type_) > 1 and all(map(Range.is_within, ranges, (_WIDE_SUMS, _PERIODS))):
        return call("scm::wide_modulo", [first, cast(operands[1], INT)], INT)
    if op in _DIVISIONS and all(each.low >= 0 for each in ranges):
        # Unsigned division is the cheaper, and by a power of two it is one instruction.
        unsigned = {INT: "unsigned", LONG: UNSIGNED_LONG}.get(type_, type_)
        divisor = last if last.literal else cast(last, unsigned)
        return cast(infix(cast(first, unsigned), _DIVISIONS[op], divisor, PRODUCT, unsigned), type_)
    # Overflow of a signed type is undefined in C, so what may wrap goes through a helper.
    if op in _INFIX and not wraps:
        first, last = _as_few_casts([first, last])
        if op == "add" and last.type == INT and S32.low < (last.literal or 0) < 0:
            op, last = "sub", literal(Const(S64, -(last.literal or 0)))
        made = infix(first, _INFIX[op][0], last, _INFIX[op][1], type_)
        if op in ("add", "sub") and type_ == LONG and ranges[0].low >= 0 and all(x.fits(S32) for x in ranges):
            index, offset = _as(INT, operands)
            sides = (index, offset) if let.op == "sub" else (offset, minus(index))
            return replace(made, is_negative=infix(sides[0], "<", sides[1], COMPARISON, BOOL.c_name))
        return made
    return call(f"scm::{op}", [first, last][: len(operands)], type_)
