"""Floats that are exact on the host, such as the 1 of `(if c 1 0.5)` and the 2 of `(sqrt 4)`.

Once code has asked about the exactness of a float, the passes that follow give such a variable a companion,
its `exactness`. Branches, loops and `set!` carry that along, and arithmetic takes the least of its operands'.
A division or a comparison asks only in a function that has widened an integer, so other code pays nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import inf
from typing import TYPE_CHECKING

from schemecu.offload import staged
from schemecu.offload.emitter import (
    EXACT,
    FALSE,
    INEXACT,
    TRUE,
    UNTOLD,
    exactness_of,
    first_rounded,
    may_round,
)
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering import numbers
from schemecu.offload.lowering.numbers import ZERO, compare, compute, is_float, negation
from schemecu.values.scalars import BOOL, ELEMENT_TYPES, F64, S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

# These give an exact result for exact arguments.
_RATIONAL = frozenset(
    [
        *("+", "-", "*", "/", "square", "expt", "abs", "magnitude", "real-part", "min", "max", "gcd", "lcm"),
        *("imag-part", "make-rectangular", "conjugate"),
        *("floor", "ceiling", "round", "truncate", "quotient", "remainder", "modulo"),
        *(f"{way}{part}" for way in ("floor", "truncate") for part in ("/", "-quotient", "-remainder")),
    ]
)
_CONVERSIONS = ("inexact", "exact->inexact", *(f"->{each.tag}" for each in ELEMENT_TYPES if each.is_inexact))
_HINT = "compare with =, or make every branch a float or every branch an integer"
_ROUNDING_HINT = "make every branch an integer, or a float"


def of_result(builder: Builder, who: str, arguments: Sequence[Value], result: Value) -> Value:
    """The result of a primitive, with the exactness that it has on the host."""
    if who in _CONVERSIONS:
        return builder.with_exactness(builder.scalar(result), INEXACT)
    if (who not in _RATIONAL and who not in ("sqrt", "make-polar")) or isinstance(result, staged.Fraction):
        return result
    scalars = [builder.scalar(each) for each in arguments]
    parts = [exactness_of(each) for each in scalars]
    if INEXACT in parts or not any(leaf.type.is_inexact for leaf in staged.leaves(result)):
        return result
    least = reduce(lambda one, other: compute(builder, who, "min", one, other), parts)
    if any(map(numbers.is_complex, scalars)):
        if who == "imag-part":
            least = compute(builder, who, "max", least, exactness_of(builder.scalar(result)))
        elif who in ("sqrt", "magnitude"):
            of_fraction = _only_if(builder, _is_whole(builder, scalars[0]), INEXACT, UNTOLD)
            of_root = _only_if(builder, _is_whole(builder, builder.scalar(result)), UNTOLD, of_fraction)
            least = compute(builder, who, "min", least, of_root)
        elif who == "expt" and not scalars[1].type.is_integer:
            least = compute(builder, who, "min", least, UNTOLD)
    elif who in ("+", "-") and builder.lessons.checks_rounding:
        _check_cancellation(builder, who, scalars, builder.scalar(result), least)
    elif who == "sqrt":
        least = compute(builder, who, "min", least, _of_root(builder, builder.scalar(result), scalars[0]))
    elif who == "expt" and is_float(scalars[1]):
        least = compute(builder, who, "min", least, _of_power(builder, *scalars))
    elif who == "make-polar":
        least = _only_if(builder, compare(builder, who, "eq", scalars[1], ZERO), least, INEXACT)
    result = staged.map_leaves(result, lambda leaf: builder.with_exactness(leaf, least))
    for leaf in staged.leaves(result):
        if leaf not in scalars:
            builder.computed_exactly[leaf] = who, scalars
    return result


def _only_if(builder: Builder, test: Value, exactness: Scalar, otherwise: Scalar) -> Scalar:
    return builder.scalar(builder.branch(test, lambda: exactness, lambda: otherwise))


def _is_whole(builder: Builder, number: Scalar) -> Scalar:
    return TRUE if number.type.is_integer else builder.emit("scm::is_whole", BOOL, number)


def _of_root(builder: Builder, root: Scalar, square: Scalar) -> Scalar:
    """Of an exact number. The float of a ratio does not tell whether that is a square."""
    otherwise = _only_if(builder, _is_whole(builder, square), INEXACT, UNTOLD)
    return _only_if(builder, _is_root(builder, root, square), EXACT, otherwise)


def _of_power(builder: Builder, base: Scalar, exponent: Scalar) -> Scalar:
    """Of exact numbers. The host takes no exact root but the square root."""
    root = numbers.c_math(builder, "sqrt", *numbers.floats(builder, "expt", [base]))
    is_half = _is_whole(builder, compute(builder, "expt", "add", exponent, exponent))
    otherwise = _only_if(builder, is_half, _of_root(builder, root, base), INEXACT)
    return _only_if(builder, _is_whole(builder, exponent), EXACT, otherwise)


def _check_cancellation(
    builder: Builder, who: str, terms: Sequence[Scalar], total: Scalar, least: Scalar
) -> None:
    """The other checks take a small number for one that was never rounded."""
    message = f"{who}: an integer was rounded to {{}} where it met a float"
    for term in terms:
        if may_round(term, total.type) or (is_float(term) and not isinstance(term, Const)):
            real = builder.cast(term, total.type)
            builder.check(
                builder.emit("scm::keeps_digits", BOOL, real, total, least),
                message,
                real,
                hint=_ROUNDING_HINT,
            )


def from_another_kernel(builder: Builder, number: Scalar, is_rounded: bool) -> Scalar:
    """A number that may have been an integer there. Unless it `is_rounded`, that was a small one."""
    if not number.type.is_inexact:
        return number
    builder.has_widened = True
    builder.has_rounded |= is_rounded
    if not builder.tracks(number):
        return number
    if numbers.is_complex(number):
        return builder.with_exactness(number, UNTOLD)
    limit = Const(number.type, inf if is_rounded else float(first_rounded(number)))
    is_untold = builder.emit("lt", BOOL, builder.emit("abs", number.type, number), limit)
    return builder.with_exactness(number, _only_if(builder, is_untold, UNTOLD, INEXACT))


def _is_root(builder: Builder, root: Scalar, square: Scalar) -> Value:
    if is_float(square):
        negated = builder.emit("neg", root.type, builder.cast(square, root.type))
        return compare(builder, "sqrt", "eq", numbers.c_math(builder, "fma", root, root, negated), ZERO)

    def is_square() -> Scalar:
        whole = builder.emit("convert", S64, root)
        return compare(builder, "sqrt", "eq", compute(builder, "sqrt", "mul", whole, whole), square)

    return builder.branch(builder.emit("scm::is_whole", BOOL, root), is_square, lambda: False)


def _asked(builder: Builder, number: Scalar) -> Scalar:
    if number.type.is_inexact and not isinstance(number, Const):
        lessons = builder.lessons
        lessons.changed |= not lessons.tracks_exactness
        lessons.tracks_exactness = lessons.needs_exactness = True
    return exactness_of(number)


def is_exact(builder: Builder, who: str, number: Scalar) -> Scalar:
    exactness = _asked(builder, number)
    if exactness not in (EXACT, INEXACT):
        is_told = negation(builder, compare(builder, who, "eq", exactness, UNTOLD))
        message = f"{who}: {{}} may have been an integer or a ratio, which became a float where it met one"
        builder.check(is_told, message, number, hint=_HINT)
    return compare(builder, who, "eq", exactness, EXACT)


def is_exact_integer(builder: Builder, who: str, number: Scalar) -> Scalar:
    """Of a real number. It does not ask about the exactness of a fraction."""
    if _asked(builder, number) == INEXACT:
        return FALSE
    is_whole = _is_whole(builder, number)
    return builder.scalar(builder.branch(is_whole, lambda: is_exact(builder, who, number), lambda: False))


def may_be_exact(builder: Builder, *scalars: Scalar) -> bool:
    """Whether all may be exact, for a use that is an error of exact numbers alone."""
    reals = [each for each in scalars if each.type.is_inexact]
    builder.minds_widening |= not any(isinstance(each, Const) for each in reals)
    return INEXACT not in map(exactness_of, reals)


def check_not_exact_zero(
    builder: Builder, divisor: Scalar, exactness: Scalar, problem: str, value: Value
) -> None:
    is_exact_zero = builder.emit("scm::is_exact_zero", BOOL, divisor, exactness)
    builder.check(negation(builder, is_exact_zero), problem, value, hint="for an infinity, write 0 as 0.0")


def without_false_sign(builder: Builder, who: str, real: Scalar) -> Scalar:
    """For a procedure that tells the two zeros apart. An exact one has no sign, though its float may."""
    if not (is_float(real) and may_be_exact(builder, real)):
        return real
    is_negative_zero = builder.emit("scm::is_same", BOOL, real, Const(real.type, -0.0))
    is_false = builder.branch(is_negative_zero, lambda: is_exact(builder, who, real), lambda: False)
    return builder.scalar(builder.branch(is_false, lambda: Const(real.type, 0.0), lambda: real))


def may_be_rounded(builder: Builder, number: Scalar) -> bool:
    """Whether it may be an integer that lost its last digits where it met a float."""
    if not is_float(number) or isinstance(number, Const):
        return False
    builder.minds_rounding = True
    return builder.lessons.checks_rounding and exactness_of(number) != INEXACT


def check_order_is_kept(builder: Builder, who: str, first: Scalar, second: Scalar) -> None:
    """A rounded integer can be compared only with a number that is not within its rounding."""
    for real, other in ((first, second), (second, first)):
        is_far = isinstance(other, Const) and abs(other.value) <= first_rounded(real) // 2
        if may_be_rounded(builder, real) and not is_far:
            operands = real, exactness_of(real), builder.cast(other, F64)
            message = f"{who}: an integer was rounded to {{}} where it met a float, and is compared with {{}}"
            is_kept = builder.emit("scm::keeps_order", BOOL, *operands)
            builder.check(is_kept, message, real, other, hint=_ROUNDING_HINT)


def check_not_rounded(builder: Builder, who: str, real: Scalar) -> None:
    """For a procedure that looks at an integer's last digits, which a large one loses to a float."""
    if _asked(builder, real) != INEXACT:
        builder.minds_rounding = True
        limit = builder.constant(first_rounded(real))
        is_kept = builder.branch(
            compare(builder, who, "lt", compute(builder, who, "abs", real), limit),
            lambda: True,
            lambda: compare(builder, who, "eq", exactness_of(real), INEXACT),
        )
        message = f"{who}: an integer was rounded to {{}} where it met a float"
        builder.check(is_kept, message, real, hint="make every branch an integer")


def are_same(builder: Builder, who: str, first: Scalar, second: Scalar) -> Value:
    """`eqv?` of two numbers, of which one or both are floats on the device."""
    reals = numbers.floats(builder, who, (first, second))

    def if_alike() -> Value:
        return builder.branch(
            is_exact(builder, who, first),
            lambda: builder.branch(is_exact(builder, who, second), if_exact, lambda: False),
            lambda: builder.branch(is_exact(builder, who, second), lambda: False, lambda: is_same),
        )

    def if_exact() -> Scalar:
        for each in filter(is_float, (first, second)):
            check_not_rounded(builder, who, each)
        return builder.constant(True)

    is_same = builder.emit("scm::is_same", BOOL, *reals)
    both = {_asked(builder, first), _asked(builder, second)}
    if INEXACT in both and both <= {INEXACT, EXACT}:
        return FALSE if EXACT in both else is_same
    # An exact zero has no sign, though the float that holds it may.
    is_zero = [compare(builder, who, "eq", each, ZERO) for each in reals]
    are_alike = builder.branch(is_same, lambda: True, lambda: numbers.all_of(builder, is_zero))
    return builder.branch(are_alike, if_alike, lambda: False)
