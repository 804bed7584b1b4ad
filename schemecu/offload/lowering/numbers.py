"""Numbers meeting and changing type, and the operations on them that other lowerings are made of."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from schemecu.offload.emitter import always_fits, exactness_of, may_round
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.staged import Fraction
from schemecu.offload.types import FLONUM, in_double
from schemecu.values.scalars import BOOL, ELEMENT_TYPES, F32, F64, S64, U64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

ZERO = Const(S64, 0)
ONE = Const(S64, 1)
MINUS_ONE = Const(S64, -1)


def truncated_quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


# What each integer operation of the IR computes, before any wrapping.
EXACTLY: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "quotient": truncated_quotient,
    "remainder": lambda dividend, divisor: dividend - divisor * truncated_quotient(dividend, divisor),
    "floor_quotient": operator.floordiv,
    "modulo": operator.mod,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
}
DIVISIONS = ("quotient", "remainder", "floor_quotient", "modulo")
# The tests of whether a float, without its fraction, is of a type.
TRUNCATIONS = {f"scm::truncates_to<{each.c_name}>": each for each in ELEMENT_TYPES if each.is_integer}
_OVERFLOW_HINT = (
    "integers on the device have 64 bits; to wrap on purpose write (wrap-integer 'u64 X), "
    "or else reduce with modulo, or use floats"
)
_DIFFERENCE_HINT = f"a difference is signed: for one of 2^63 or more write (->u64 (- A B))\n{_OVERFLOW_HINT}"
_MOST_FOLDED = 128
_COMPARISONS = {"lt": operator.lt, "le": operator.le, "eq": operator.eq}


def is_float(value: Scalar) -> bool:
    return value.type.kind == "float"


def is_complex(value: Value) -> bool:
    return isinstance(value, Scalar) and value.type.kind == "complex"


def promoted(builder: Builder, value: Value) -> Value:
    """A half type is only for storing: whatever computes with one gets an f32."""
    return builder.cast(value, F32) if isinstance(value, Scalar) and value.type.is_half else value


def any_number(builder: Builder, who: str, value: Value) -> Scalar:
    if not isinstance(value, Scalar) or value.type is BOOL:
        raise builder.wrong_type(who, "a number", value)
    return builder.scalar(promoted(builder, value))


def number(builder: Builder, who: str, value: Value) -> Scalar:
    """A real one."""
    if is_complex(value):
        raise builder.wrong_type(who, "a real number", value, "take its real-part or its magnitude")
    return any_number(builder, who, value)


def any_integer(builder: Builder, who: str, value: Value) -> Scalar:
    if not isinstance(value, Scalar) or not value.type.is_integer:
        is_inexact = isinstance(value, Scalar) and is_float(value)
        hint = "convert it with (exact (floor X)) or (->s64 X)" if is_inexact else None
        raise builder.wrong_type(who, "an exact integer", value, hint)
    return value


def integer(builder: Builder, who: str, value: Value) -> Scalar:
    """An index, a count or the like, in s64 or a part of it."""
    scalar = any_integer(builder, who, value)
    return narrowed(builder, who, scalar, S64) if scalar.type is U64 else scalar


def narrowed(builder: Builder, who: str, value: Scalar, type_: ScalarType) -> Scalar:
    """An integer in another type. If it does not fit, that is an overflow."""
    if always_fits(value, type_):
        return builder.cast(value, type_)
    return builder.exactly("convert", type_, [value], f"{who}: {{}} does not fit in {type_}", _OVERFLOW_HINT)


def is_unsigned(value: Scalar) -> bool:
    return value.value >= 0 if isinstance(value, Const) else value.type.kind == "unsigned"


def float_type(builder: Builder, scalars: Sequence[Scalar]) -> ScalarType:
    """The type in which some numbers, taken as floats, are computed with."""
    types = {each.type for each in scalars}
    if F64 in types or F32 in types:
        return F64 if F64 in types else F32
    # In a loop, an integer may be a variable that starts as 0 and is yet to meet an f32.
    if FLONUM in types and builder.lessons.lenient and (builder.has_flonum_variable or builder.scope.loops):
        builder.lessons.guessed = True
        return FLONUM
    return F64


def floats(builder: Builder, who: str, values: Sequence[Value]) -> list[Scalar]:
    scalars = [number(builder, who, value) for value in values]
    type_ = float_type(builder, scalars)
    return [builder.cast(each, type_) for each in scalars]


def any_float(builder: Builder, who: str, values: Sequence[Value]) -> bool:
    return any([is_float(number(builder, who, value)) for value in values])  # noqa: C419 (checks them all)


def fit(builder: Builder, who: str, value: Value, type_: ScalarType, checked: bool) -> Scalar:
    """A number as an element of a type, as a store into a numeric vector takes it."""
    if type_.is_half and isinstance(value, Scalar) and value.type is type_:
        return value
    if not type_.is_integer:
        check = any_number if type_.kind == "complex" else number
        return builder.cast(value.real if isinstance(value, Fraction) else check(builder, who, value), type_)
    scalar = any_integer(builder, who, value)
    if not checked:
        return builder.widen(scalar, type_)
    if not always_fits(scalar, type_):
        check_fits(builder, who, scalar, type_)
    return narrowed(builder, who, scalar, type_)


def check_fits(builder: Builder, who: str, value: Scalar, type_: ScalarType) -> None:
    fits = is_within(builder, value, type_.low, type_.high)
    hint = f"use a type that holds it, or to keep its low bits write (wrap-integer '{type_} X)"
    builder.check(fits, f"{who}: {{}} does not fit in {type_}", value, hint=hint)


def rounded(builder: Builder, value: Scalar) -> Scalar:
    """A number as it would be if stored. Until then an f32 may be beyond its range: see `headroom`."""
    if not isinstance(value, Var) or value.type.part is not F32:
        return value
    if value.definition and value.definition.op in ("convert", "load"):
        return value
    return builder.emit("convert", value.type, value)


def in_passing(type_: ScalarType) -> ScalarType:
    """The type that takes a number from one kernel to another with all its range. `restored` undoes that."""
    return in_double(type_) if type_.part is F32 else type_


def passed(builder: Builder, value: Scalar) -> Scalar:
    let = value.definition if isinstance(value, Var) else None
    return let.operands[0] if let and let.op == "restore" else builder.cast(value, in_passing(value.type))


def restored(builder: Builder, value: Scalar, type_: ScalarType) -> Scalar:
    if in_passing(type_) is type_:
        return builder.cast(value, type_)
    return builder.with_exactness(builder.emit("restore", type_, value), exactness_of(value))


def is_within(builder: Builder, value: Scalar, low: int, high: int) -> Scalar:
    if isinstance(value, Const):
        return Const(BOOL, low <= value.value <= high)
    return builder.emit("within", BOOL, value, *map(builder.constant, (low, high)))


def check_range(builder: Builder, value: Scalar, low: int, high: int, message: str) -> None:
    builder.check(is_within(builder, value, low, high), message, value)


def result_type(op: str, operands: Sequence[Scalar]) -> ScalarType:
    """u64 if an operand is, and the result is not likely to be negative; otherwise s64."""
    if all(each.type is not U64 for each in operands) or op in ("sub", "neg"):
        return S64
    if op in ("and", "max", "abs", "shl", "shr") or (op == "modulo" and operands[1].type is U64):
        return U64
    if op in ("scm::shift", "scm::power"):
        return U64 if operands[0].type is U64 else S64
    # Bits are mixed into a hash from variables of any type.
    telling = [each for each in operands if isinstance(each, Const) or op not in ("or", "xor")]
    return U64 if all(map(is_unsigned, telling)) else S64


def constant_of(value: Scalar, depth: int = 4) -> int | None:
    """The value of an integer made of constants, which may be beyond 64 bits, as (expt 2 64) is."""
    if isinstance(value, Const):
        return int(value.value)
    let = value.definition if isinstance(value, Var) else None
    return _folded(let.op, let.operands, depth - 1) if let and let.overflow and depth else None


def _folded(op: str, operands: Sequence[Scalar], depth: int = 4) -> int | None:
    constants = [each for operand in operands if (each := constant_of(operand, depth)) is not None]
    if len(constants) < len(operands) or (op in DIVISIONS and constants[1] == 0):
        return None
    if op == "scm::shift":
        op = "shl"
    elif op == "scm::power":
        return constants[0] ** constants[1] if 0 <= constants[1] <= _MOST_FOLDED else None
    if op not in EXACTLY or (op == "shl" and not 0 <= constants[1] <= _MOST_FOLDED):
        return None
    return EXACTLY[op](*constants)


def compute(builder: Builder, who: str, op: str, *operands: Scalar) -> Scalar:
    """An operation on floats of one type, or on integers."""
    if is_float(operands[0]):
        return builder.emit(op, operands[0].type, *operands)
    type_ = result_type(op, operands)
    if (exact := _folded(op, operands)) is not None:
        for each in (type_, S64, U64):
            if each.low <= exact <= each.high:
                return Const(each, exact)
    first, last = operands[0], operands[-1]
    identity = {"add": ZERO, "sub": ZERO, "mul": ONE, "quotient": ONE, "shl": ZERO, "shr": ZERO}.get(op)
    if last == identity or (first == identity and op in ("add", "mul")):
        kept = first if last == identity else last
        return kept if kept.type is U64 else builder.cast(kept, type_)
    if (op, first) in (("sub", ZERO), ("mul", MINUS_ONE)):
        op, operands = "neg", (last,)
    elif op in ("mul", "quotient", "floor_quotient") and last == MINUS_ONE:
        op, operands = "neg", (first,)
    problem = f"{who}: integer overflow, with {' and '.join(['{}'] * len(operands))}"
    hint = _DIFFERENCE_HINT if op == "sub" and first.type is U64 else _OVERFLOW_HINT
    return builder.exactly(op, type_, operands, problem, hint)


def compare(builder: Builder, who: str, op: str, left: Value, right: Value) -> Scalar:
    """`op` is "lt", "le" or "eq"."""
    first, second = number(builder, who, left), number(builder, who, right)
    if isinstance(first, Const) and isinstance(second, Const) and {first.type, second.type} != {F32, FLONUM}:
        return Const(BOOL, _COMPARISONS[op](first.value, second.value))
    if not is_float(first) and not is_float(second):
        return builder.emit(op, BOOL, first, second)
    type_ = float_type(builder, (first, second))
    for whole, real in ((first, second), (second, first)):
        if may_round(whole, type_):
            excess = builder.emit("scm::excess", type_, whole, builder.cast(real, type_))
            pair = excess, Const(type_, 0.0)
            return builder.emit(op, BOOL, *pair[:: 1 if whole is first else -1])
    return builder.emit(op, BOOL, builder.cast(first, type_), builder.cast(second, type_))


def negation(builder: Builder, test: Scalar) -> Scalar:
    test = builder.decided(test)
    return Const(BOOL, not test.value) if isinstance(test, Const) else builder.emit("not", BOOL, test)


def all_of(builder: Builder, tests: Sequence[Scalar]) -> Scalar:
    if len(tests) < 2:
        return tests[0] if tests else Const(BOOL, True)
    return builder.scalar(builder.branch(tests[0], lambda: all_of(builder, tests[1:]), lambda: False))


def c_math(builder: Builder, name: str, *operands: Scalar) -> Scalar:
    """A function of C's math library, in the precision of its operands."""
    type_ = operands[0].type
    return builder.emit(f"{name}f" if type_ is F32 else name, type_, *operands)
