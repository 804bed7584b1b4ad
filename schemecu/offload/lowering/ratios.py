"""Ratios, which are exact until they meet a float, and are then the nearest flonum.

No variable holds one. It starts as a literal, a captured value or a quotient of such integers, and arithmetic
with integers makes others: `(* dx i)` is a numerator and a denominator, whose overflow is an error.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

from schemecu.offload.emitter import EXACT, FALSE, INEXACT, TRUE, exactness_of
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering.numbers import ONE, ZERO, any_integer, compare, compute, negation
from schemecu.offload.staged import Fraction
from schemecu.offload.types import FLONUM, flonum_type, type_of_host
from schemecu.scheme.builtins.special import UNARY
from schemecu.values.numbers import Ratio, ratio
from schemecu.values.scalars import ELEMENT_TYPES, S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

    # A numerator, and a positive denominator.
    Parts = tuple[Scalar, Scalar]

_TWO = Const(S64, 2)
_ORDERS = ("=", "<", ">", "<=", ">=")
# These make a float of a ratio: the first always, and the second if another operand is one.
_INEXACT = {
    *("sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "inexact", "exact->inexact"),
    *("hypot", "copysign", "fma", "make-rectangular", "make-polar", *UNARY),
    *(f"->{each.tag}" for each in ELEMENT_TYPES if not each.is_integer),
}
_CONTAGIOUS = {"+", "-", "*", "/", "min", "max", "expt", *_ORDERS}
_TRUTHS = {
    **dict.fromkeys(("number?", "complex?", "real?", "rational?", "exact?", "finite?"), TRUE),
    **dict.fromkeys(("inexact?", "nan?", "infinite?"), FALSE),
}


def literal(number: Ratio) -> Fraction:
    real = float(number)
    parts = [Const(S64, each) if type_of_host(each) is S64 else None for each in number.as_integer_ratio()]
    return Fraction(Const(flonum_type(real), real), *parts)


def split(number: Ratio) -> tuple[None, tuple[float | int, ...]]:
    """For capturing one."""
    parts = number.as_integer_ratio()
    return None, (float(number), *(parts if all(type_of_host(each) is S64 for each in parts) else ()))


def applied(builder: Builder, who: str, arguments: Sequence[Value], emit: Callable[..., Value]) -> Value:
    """A primitive, whose usual lowering is `emit`, on arguments among which is a ratio."""
    is_inexact = any(isinstance(each, Scalar) and not each.type.is_integer for each in arguments)
    is_root = who == "expt" and isinstance(arguments[1], Fraction)
    if who in _INEXACT or is_root or (is_inexact and who in _CONTAGIOUS):
        result = builder.primitive(who, *_as_floats(builder, who, arguments))
        return _as_root(builder, arguments[0], builder.scalar(result)) if who == "sqrt" else result
    if who in ("real-part", "conjugate", "imag-part"):
        return ZERO if who == "imag-part" else arguments[0]
    if who in _TRUTHS:
        return _TRUTHS[who]
    if who in ("eq?", "eqv?", "equal?"):
        if not all(isinstance(each, Fraction) or _is_number(each) for each in arguments):
            return FALSE
        who = "="
    if who not in _EXACT:
        return emit(builder, *arguments)
    return _EXACT[who](builder, who, *(_parts(builder, who, each) for each in arguments))


def _as_floats(builder: Builder, who: str, arguments: Sequence[Value]) -> list[Value]:
    """Unless another operand is surely inexact, the ratios stay exact as widened integers do."""
    for divisor in arguments[1:] if who == "/" else ():
        # One that is literal or captured is never zero.
        if isinstance(divisor, Fraction) and isinstance(divisor.real, Var) and divisor.real.definition:
            is_zero = compare(builder, who, "eq", divisor.real, ZERO)
            builder.check(negation(builder, is_zero), "/: division by zero")
    if any(isinstance(each, Scalar) and exactness_of(each) == INEXACT for each in arguments):
        return [each.real if isinstance(each, Fraction) else each for each in arguments]
    builder.has_widened |= who in ("sqrt", "expt", "make-rectangular", "make-polar")
    return [builder.with_exactness(x.real, EXACT) if isinstance(x, Fraction) else x for x in arguments]


def _as_root(builder: Builder, square: Value, root: Scalar) -> Scalar:
    """It is exact if both parts of the ratio, in its lowest terms, are squares."""
    if not (
        builder.tracks(root) and isinstance(square, Fraction) and square.numerator and square.denominator
    ):
        return root
    parts = builder.primitive("abs", square.numerator), square.denominator
    divisor = builder.primitive("gcd", *parts)
    roots = [builder.primitive("sqrt", builder.primitive("quotient", each, divisor)) for each in parts]
    least = compute(builder, "sqrt", "min", *(exactness_of(builder.scalar(each)) for each in roots))
    return builder.with_exactness(root, least)


def _is_number(value: Value) -> bool:
    return isinstance(value, Scalar) and value.type.kind != "bool"


def _parts(builder: Builder, who: str, value: Value) -> Parts:
    if not isinstance(value, Fraction):
        return any_integer(builder, who, value), ONE
    if value.numerator is None or value.denominator is None:
        message = f"{who}: a ratio from a plain vector, or with a part beyond 64 bits, can only meet floats"
        raise builder.refusal(message, "make it a float with inexact")
    return value.numerator, value.denominator


def _fraction(builder: Builder, top: Scalar, bottom: Scalar) -> Value:
    if isinstance(top, Const) and isinstance(bottom, Const):
        return builder.lift(ratio(int(top.value), int(bottom.value)))
    real = builder.emit("div", FLONUM, builder.cast(top, FLONUM), builder.cast(bottom, FLONUM))
    return Fraction(real, top, bottom)


def _over_one_denominator(builder: Builder, who: str, *operands: Parts) -> tuple[list[Scalar], Scalar]:
    """The numerators, and the denominator."""
    bottoms = list(dict.fromkeys(bottom for _, bottom in operands))
    product = partial(reduce, partial(compute, builder, who, "mul"))
    tops = [product([each for each in bottoms if each != bottom], top) for top, bottom in operands]
    return tops, product(bottoms)


def _linear(builder: Builder, who: str, *operands: Parts) -> Value:
    tops, bottom = _over_one_denominator(builder, who, *operands)
    return _fraction(builder, builder.scalar(builder.primitive(who, *tops)), bottom)


def _of_numerators(builder: Builder, who: str, *operands: Parts) -> Value:
    return builder.primitive(who, *_over_one_denominator(builder, who, *operands)[0])


def _termwise(builder: Builder, who: str, *operands: Parts) -> Value:
    top, bottom = (builder.scalar(builder.primitive(who, *column)) for column in zip(*operands, strict=True))
    return _fraction(builder, top, bottom)


def _reciprocal(builder: Builder, who: str, top: Scalar, bottom: Scalar) -> Parts:
    builder.check(negation(builder, compare(builder, who, "eq", top, ZERO)), f"{who}: division by zero")
    is_negative = compare(builder, who, "lt", top, ZERO)
    signed = builder.branch(is_negative, lambda: compute(builder, who, "neg", bottom), lambda: bottom)
    return builder.scalar(signed), ONE if top == ZERO else compute(builder, who, "abs", top)


def _divided(builder: Builder, who: str, *operands: Parts) -> Value:
    first, *others = operands if len(operands) > 1 else ((ONE, ONE), *operands)
    return _termwise(builder, "*", first, *(_reciprocal(builder, who, *each) for each in others))


def quotient(builder: Builder, *integers: Scalar) -> Value:
    return _divided(builder, "/", *((each, ONE) for each in integers))


def _power(builder: Builder, who: str, base: Parts, exponent: Parts) -> Value:
    count = exponent[0]
    if isinstance(count, Const) and count.value < 0:
        base, count = _reciprocal(builder, who, *base), compute(builder, who, "neg", count)
    return _termwise(builder, who, base, (count, count))


def _rounded(builder: Builder, who: str, operand: Parts) -> Value:
    top, bottom = operand
    operate = partial(compute, builder, who)
    if who == "ceiling":
        return operate("neg", operate("floor_quotient", operate("neg", top), bottom))
    if who == "floor":
        return operate("floor_quotient", top, bottom)
    if who == "round":
        # Twice the fractional part, with a tie made to go up if the floor is odd.
        floor = operate("floor_quotient", top, bottom)
        excess = operate(
            "add", operate("mul", _TWO, operate("modulo", top, bottom)), operate("and", floor, ONE)
        )
        goes_up = compare(builder, who, "lt", bottom, excess)
        return builder.branch(goes_up, lambda: operate("add", floor, ONE), lambda: floor)
    whole = operate("quotient", top, bottom)
    return whole if who == "truncate" else builder.primitive(who, whole)


def _is_whole(builder: Builder, who: str, operand: Parts) -> Value:
    return compare(builder, who, "eq", compute(builder, who, "remainder", *operand), ZERO)


_EXACT: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("+", "-", "min", "max", "abs", "magnitude", "exact", "inexact->exact"), _linear),
    **dict.fromkeys((*_ORDERS, "zero?", "positive?", "negative?"), _of_numerators),
    **dict.fromkeys(("*", "square"), _termwise),
    **dict.fromkeys(("floor", "ceiling", "round", "truncate"), _rounded),
    **{f"->{each.tag}": _rounded for each in ELEMENT_TYPES if each.is_integer},
    **dict.fromkeys(("integer?", "exact-integer?"), _is_whole),
    "/": _divided,
    "expt": _power,
}
