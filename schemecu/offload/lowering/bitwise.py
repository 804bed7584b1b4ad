"""The bitwise operations of SRFI 151, on 64 bits."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering import numbers
from schemecu.offload.lowering.numbers import ONE, ZERO, compare, compute, integer, negation
from schemecu.offload.registry import lowering
from schemecu.values.scalars import BOOL, S64, U64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_ALL_BITS = Const(S64, -1)
_COMBINATIONS = {"bitwise-and": ("and", _ALL_BITS), "bitwise-ior": ("or", ZERO), "bitwise-xor": ("xor", ZERO)}
# The operation, and whether its first operand, its second and its result are complemented.
_COMPLEMENTED = {
    "bitwise-nand": ("bitwise-and", False, False, True),
    "bitwise-nor": ("bitwise-ior", False, False, True),
    "bitwise-andc1": ("bitwise-and", True, False, False),
    "bitwise-andc2": ("bitwise-and", False, True, False),
    "bitwise-orc1": ("bitwise-ior", True, False, False),
    "bitwise-orc2": ("bitwise-ior", False, True, False),
}


@lowering(*_COMBINATIONS, named=True)
def _combine(builder: Builder, who: str, *values: Value) -> Scalar:
    op, identity = _COMBINATIONS[who]
    scalars = [numbers.any_integer(builder, who, value) for value in values] or [identity]
    # Bits are bits: a u64 stays one whatever it is combined with.
    if any(each.type is U64 for each in scalars):
        scalars = [builder.cast(each, U64) for each in scalars]
    return reduce(lambda left, right: compute(builder, who, op, left, right), scalars)


def _and(builder: Builder, *values: Value) -> Scalar:
    return _combine(builder, "bitwise-and", *values)


def _xor(builder: Builder, *values: Value) -> Scalar:
    return _combine(builder, "bitwise-xor", *values)


@lowering("bitwise-not")
def _not(builder: Builder, value: Value) -> Scalar:
    return compute(builder, "bitwise-not", "xor", integer(builder, "bitwise-not", value), _ALL_BITS)


@lowering("bitwise-eqv")
def _eqv(builder: Builder, *values: Value) -> Value:
    result: Scalar = _ALL_BITS
    for value in values:
        result = _not(builder, _xor(builder, result, value))
    return result


@lowering(*_COMPLEMENTED, named=True)
def _complemented(builder: Builder, who: str, first: Value, second: Value) -> Value:
    name, flip_first, flip_second, flip_result = _COMPLEMENTED[who]
    first = _not(builder, first) if flip_first else first
    result = _combine(builder, name, first, _not(builder, second) if flip_second else second)
    return _not(builder, result) if flip_result else result


@lowering("bitwise-if")
def _merge(builder: Builder, mask: Value, ones: Value, zeros: Value) -> Scalar:
    return _xor(builder, zeros, _and(builder, mask, _xor(builder, ones, zeros)))


@lowering("arithmetic-shift", named=True)
def _shift(builder: Builder, who: str, value: Value, count: Value) -> Scalar:
    bits, places = numbers.any_integer(builder, who, value), integer(builder, who, count)
    if isinstance(places, Const) and -64 < places.value <= 0:
        return compute(builder, who, "shr", bits, Const(S64, -places.value))
    if isinstance(places, Const) and 0 < places.value < 64:
        return compute(builder, who, "shl", bits, places)
    bits, places = builder.cast(bits, U64 if bits.type is U64 else S64), builder.cast(places, S64)
    if bits.type is S64:
        numbers.check_overflow(builder, who, "shl", (bits, places))
    return builder.emit("scm::shift", bits.type, bits, places)


@lowering("bit-count", "integer-length", "first-set-bit", named=True)
def _count(builder: Builder, who: str, value: Value) -> Value:
    bits = numbers.any_integer(builder, who, value)
    return builder.emit(
        f"scm::{who.replace('-', '_')}", S64, builder.cast(bits, U64 if bits.type is U64 else S64)
    )


def _bit_index(builder: Builder, who: str, value: Value) -> Scalar:
    index = integer(builder, who, value)
    numbers.check_range(builder, index, 0, S64.high, f"{who}: expected a non-negative index, got {{}}")
    return index


def _shift_right(builder: Builder, who: str, value: Value, index: Value) -> Scalar:
    return _shift(builder, who, value, compute(builder, who, "neg", _bit_index(builder, who, index)))


def _mask(builder: Builder, who: str, start: Value, end: Value) -> Scalar:
    """Ones from bit `start` up to bit `end`."""
    above = [_shift(builder, who, _ALL_BITS, _bit_index(builder, who, each)) for each in (start, end)]
    return _and(builder, above[0], _not(builder, above[1]))


def _is_zero(builder: Builder, value: Value) -> Scalar:
    return compare(builder, "=", "eq", value, ZERO)


@lowering("bit-set?", named=True)
def _is_set(builder: Builder, who: str, index: Value, value: Value) -> Scalar:
    return negation(builder, _is_zero(builder, _and(builder, _shift_right(builder, who, value, index), ONE)))


@lowering("copy-bit", named=True)
def _copy_bit(builder: Builder, who: str, index: Value, value: Value, bit: Value) -> Scalar:
    if not isinstance(bit, Scalar) or bit.type is not BOOL:
        raise builder.wrong_type(who, "a boolean", bit)
    mask = _shift(builder, who, ONE, _bit_index(builder, who, index))
    return _merge(builder, mask, compute(builder, who, "neg", builder.cast(bit, S64)), value)


@lowering("bit-swap", named=True)
def _swap(builder: Builder, who: str, first: Value, second: Value, value: Value) -> Value:
    half = _copy_bit(builder, who, first, value, _is_set(builder, who, second, value))
    return _copy_bit(builder, who, second, half, _is_set(builder, who, first, value))


@lowering("any-bit-set?")
def _any_set(builder: Builder, mask: Value, value: Value) -> Value:
    return negation(builder, _is_zero(builder, _and(builder, mask, value)))


@lowering("every-bit-set?")
def _every_set(builder: Builder, mask: Value, value: Value) -> Value:
    return _is_zero(builder, _xor(builder, mask, _and(builder, mask, value)))


@lowering("bit-field", named=True)
def _field(builder: Builder, who: str, value: Value, start: Value, end: Value) -> Scalar:
    return _shift_right(builder, who, _and(builder, value, _mask(builder, who, start, end)), start)


@lowering("bit-field-any?", "bit-field-every?", named=True)
def _field_test(builder: Builder, who: str, value: Value, start: Value, end: Value) -> Value:
    return (_any_set if "any" in who else _every_set)(builder, _mask(builder, who, start, end), value)


@lowering("bit-field-clear", "bit-field-set", named=True)
def _field_fill(builder: Builder, who: str, value: Value, start: Value, end: Value) -> Value:
    return _merge(builder, _mask(builder, who, start, end), ZERO if "clear" in who else _ALL_BITS, value)


@lowering("bit-field-rotate", named=True)
def _field_rotate(builder: Builder, who: str, value: Value, count: Value, start: Value, end: Value) -> Value:
    field, width = _field(builder, who, value, start, end), builder.primitive("-", end, start)
    places = builder.primitive("modulo", count, builder.primitive("max", width, 1))
    wrapped = _shift(builder, who, field, builder.primitive("-", places, width))
    rotated = _xor(builder, _shift(builder, who, field, places), wrapped)
    return _field_replace(builder, who, value, rotated, start, end)


@lowering("bit-field-reverse", named=True)
def _field_reverse(builder: Builder, who: str, value: Value, start: Value, end: Value) -> Value:
    mirrored = builder.emit("__brevll", U64, builder.cast(_field(builder, who, value, start, end), U64))
    field = _shift(builder, who, mirrored, builder.primitive("-", end, start, 64))
    return _field_replace(builder, who, value, builder.cast(field, S64), start, end)


@lowering("bit-field-replace", "bit-field-replace-same", named=True)
def _field_replace(
    builder: Builder, who: str, value: Value, source: Value, start: Value, end: Value
) -> Value:
    moved = source if "same" in who else _shift(builder, who, source, start)
    return _merge(builder, _mask(builder, who, start, end), moved, value)
