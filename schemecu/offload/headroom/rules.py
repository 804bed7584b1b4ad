"""For each operation on f32: the tests that its operands must pass, and the estimate of its result."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from schemecu.offload import ir
from schemecu.offload.headroom.estimates import (
    ANY,
    DIGITS,
    LARGEST,
    LEAST,
    LEAST_NORMAL,
    Estimate,
    Limit,
    Overflow,
    estimate,
    is_single,
    join,
)
from schemecu.offload.headroom.knowledge import Estimates, of_converted
from schemecu.offload.headroom.operations import (
    ANYTHING,
    COARSE,
    COMPARISONS,
    FUNCTIONS,
    MOVES,
    SENSITIVE,
    SLIGHT,
)
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.types import F32_UNDERFLOW
from schemecu.values.scalars import F32

NONE, ROUNDED, LOST = Overflow
_MOST_SHARES = 4

# The last argument is the result's gain.
Rule: TypeAlias = Callable[[Estimates, ir.Let, int], Estimate]


def is_rounding(let: ir.Let) -> bool:
    """Whether it takes its operands as a store does: a conversion to f32 or a half type, or a call of C."""
    if let.op == "convert" and let.target:
        return is_single(let.target) or let.target.type.is_half
    return let.op not in _RULES


def apply(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    if is_rounding(let):
        given = [known.finite(each, ROUNDED) for each in let.operands if is_single(each)]
        if let.op != "convert":
            return ANY
        if not given or let.target is None or let.target.type is not F32:
            return of_converted(let.operands[0])
        return given[0]._replace(overflow=NONE, error=0.0)
    return _RULES[let.op](known, let, gain)


def _is_complex(let: ir.Let) -> bool:
    return any(each.type.kind == "complex" for each in let.operands)


def _move(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    first, last = known[let.operands[0]], known[let.operands[-1]]
    if let.op == "abs":
        return first._replace(low=first.least, high=first.most)
    if let.op == "copy" or (let.op == "neg" and not _is_complex(let)):
        return first if let.op == "copy" else first.negated()
    both = join(first, last)
    return estimate((-both.most, both.most), LEAST, both.overflow, both.error)


def _stays_rounded(term: Estimate, other: Estimate) -> bool:
    rises, falls = term.high == LARGEST, term.low == -LARGEST
    return not term.overflow or not ((rises and other.low < -SLIGHT) or (falls and other.high > SLIGHT))


def sum_of(first: Estimate, second: Estimate) -> Estimate:
    is_rounded = _stays_rounded(first, second) and _stays_rounded(second, first)
    overflow = max(first.overflow, second.overflow) if is_rounded else LOST
    error, least = max(first.error, second.error), max(first.least, second.least)
    ends = first.low + second.low, first.high + second.high
    return estimate(ends, least / (2 * DIGITS), overflow, error if least < error * DIGITS else 0.0)


def _add(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    first, second = (known[each] for each in let.operands)
    if _is_complex(let):
        return sum_of(*(each._replace(low=-each.most, high=each.most) for each in (first, second)))
    if let.op == "add" and min(first.low, second.low) >= 0:
        known.note_sum(let)
    return sum_of(first, second if let.op == "add" else second.negated())


def _magnified(known: Estimates, number: Scalar, factor: Scalar, gain: int, divides: bool = False) -> float:
    """The error that a number brings to a product. If that could be too much, one of the two is tested."""
    error = known[number].error
    most = 1 / known[factor].grain if divides else known[factor].most
    if error * most <= LEAST_NORMAL:
        return error * most
    # The factors that follow need their shares of what an error may grow by.
    allowed = math.exp2(math.log2(LEAST_NORMAL / error) // min(gain + 1, _MOST_SHARES))
    if not divides:
        is_mild = known.is_within(factor, allowed)
    else:
        is_mild = Limit(factor, ">=", 1 / allowed) if isinstance(factor, Var) else None
    if is_mild is None:
        return known.accurate(number).error
    known.require(is_mild, known.is_large(number))
    return error * allowed


def is_square(product: ir.Let) -> bool:
    """Whether it is one, or a constant times one. Its factors are then tiny together, and magnify nothing."""
    for one, other in (product.operands, product.operands[::-1]):
        let = one.definition if isinstance(one, Var) and isinstance(other, Var) else None
        if let and let.op == "mul" and other in let.operands and any(map(_is_modest, let.operands)):
            return True
    return one is other


def _is_modest(number: Scalar) -> bool:
    return isinstance(number, Const) and 1 / DIGITS < abs(number.value) < DIGITS


def _multiply(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    one, other = let.operands
    pairs = [] if is_square(let) else [(one, other), (other, one)]
    error = max((_magnified(known, *pair, gain) for pair in pairs), default=0.0)
    first, second = known[one], known[other]
    grain = first.grain * second.grain
    if max(first.grain, second.grain) < 1 and grain < LEAST_NORMAL:
        error = max(error, F32_UNDERFLOW)
    overflow = max(first.overflow, second.overflow)
    if _is_complex(let):
        is_scaling = F32 in (one.type, other.type)
        most = first.most * second.most * (1 if is_scaling else 2)
        is_lost = overflow or (not is_scaling and most > LARGEST)
        return estimate((-most, most), LEAST, LOST if is_lost else NONE, error)
    if one is other:
        return estimate((first.least**2, first.most**2), grain, overflow, error)
    if (first.overflow and second.least < 1) or (second.overflow and first.least < 1):
        overflow = LOST
    return estimate([x * y for x in first[:2] for y in second[:2]], grain, overflow, error)


def _divide(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    dividend, divisor = let.operands
    if _is_complex(let):
        # Smith's method has sums within it.
        for each in let.operands:
            known.accurate(each)
            if isinstance(each, Var):
                known.require(Limit(each, "<=", SLIGHT))
        return ANYTHING
    known.accurate(divisor, may_be_zero=False)
    # An infinite divisor gives zero, which is near enough unless the dividend is large.
    lost = known[dividend].most / LARGEST
    below = known.finite(divisor, ROUNDED if lost <= LEAST_NORMAL and not known[dividend].overflow else NONE)
    error = max(_magnified(known, dividend, divisor, gain, divides=True), lost if below.overflow else 0.0)
    above = known[dividend]
    grain = above.grain / below.most
    if grain < LEAST_NORMAL and below.most > 1:
        error = max(error, F32_UNDERFLOW)
    overflow = LOST if above.overflow and below.most > 1 else above.overflow
    if below.least:
        return estimate([x / y for x in above[:2] for y in below[:2]], grain, overflow, error)
    found = estimate((0.0, above.most / below.grain), grain, overflow, error)
    # A zero of either sign gives a true infinity.
    return found._replace(low=-LARGEST, high=LARGEST)


def _extreme(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    first, second = (known.finite(each, ROUNDED) for each in let.operands)
    pick, both = min if let.op == "min" else max, join(first, second)
    return estimate(map(pick, first[:2], second[:2]), both.grain, both.overflow, both.error)


def _compare(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    if _is_complex(let):
        return _sensitive(known, let, gain)
    pairs = let.operands, let.operands[::-1]
    for one, other in pairs:
        known.finite(one, ROUNDED if isinstance(other, Const) and math.isfinite(other.value) else NONE)
    error = max(known[each].error for each in let.operands)
    if any(known[each].least >= error * DIGITS for each in let.operands):
        return ANY
    if all(isinstance(each, Var) for each in let.operands):
        known.require(*(known.is_large(each, error) for each in let.operands))
    else:
        for each in let.operands:
            known.accurate(each)
    return ANY


def _root(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    found = known.accurate(let.operands[0])
    ends = (math.sqrt(max(each, 0.0)) for each in found[:2])
    return estimate(ends, math.sqrt(found.grain), LOST if found.overflow else NONE)


def _has_root(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    known.accurate(let.operands[0])
    known.finite(let.operands[0], ROUNDED)
    return ANY


def _logarithm(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    found = known.accurate(let.operands[0])
    low = math.log(found.low) if found.low > 0 else math.log(LEAST)
    return estimate((low, math.log(LARGEST)), 1 / (2 * DIGITS), LOST if found.overflow else NONE)


def _exponential(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    found = known.finite(let.operands[0], ROUNDED)
    low, high = (math.exp(min(each, 100.0)) for each in found[:2])
    return estimate((low, high), error=2 * LEAST)


def _function(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    low, high, flat, saturates = FUNCTIONS[let.op]
    found = known.finite(let.operands[0], ROUNDED if saturates else NONE)
    return estimate((low, high), error=0.0 if flat else found.error)


def _whole(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    """Only its sign can make a tiny number round to 1 or -1."""
    found = known[let.operands[0]]
    if (let.op == "floorf" and found.low < 0) or (let.op == "ceilf" and found.high > 0):
        known.accurate(let.operands[0])
    return estimate((math.floor(found.low), math.ceil(found.high)), 1.0, found.overflow)


def _coarse(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    known.finite(let.operands[0])
    return ANY


def _sensitive(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    for each in filter(is_single, let.operands):
        known.finite(each)
        known.accurate(each)
    return SENSITIVE.get(let.op, ANY)


def _convert(known: Estimates, let: ir.Let, gain: int) -> Estimate:
    """To an integer or a double."""
    return (_coarse if let.target and let.target.type.is_integer else _sensitive)(known, let, gain)


_RULES: dict[str, Rule] = {
    **dict.fromkeys(SENSITIVE, _sensitive),
    **dict.fromkeys(COARSE, _coarse),
    **dict.fromkeys(MOVES, _move),
    **dict.fromkeys(FUNCTIONS, _function),
    **dict.fromkeys(COMPARISONS, _compare),
    **dict.fromkeys(["add", "sub"], _add),
    **dict.fromkeys(["min", "max"], _extreme),
    **dict.fromkeys(["floorf", "ceilf", "truncf", "rintf"], _whole),
    "mul": _multiply,
    "div": _divide,
    "sqrtf": _root,
    "scm::is_not_negative": _has_root,
    "logf": _logarithm,
    "expf": _exponential,
    "convert": _convert,
}
