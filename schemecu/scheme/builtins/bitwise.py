"""SRFI 151: exact integers as two's-complement strings of bits."""

from __future__ import annotations

import operator

from schemecu.scheme.builtins.checks import check_room, check_types, checked, checked_length, natural
from schemecu.values.atoms import ABSENT, TRUE, boolean
from schemecu.values.data import Vector, from_list, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

primitives = Primitives()


def _check(who: str, *integers: object) -> None:
    check_types(who, (int,), "an exact integer", integers)


def _int(who: str, value: object) -> int:
    return checked(who, int, "an exact integer", value)


def _define_folded(name: str, operation: Callable[[Any, Any], Any], identity: int) -> None:
    @primitives.define(name)
    def folded(first: Any = identity, second: Any = identity, *others: Any) -> Any:
        try:
            result = operation(first, second)
            for integer in others:
                result = operation(result, integer)
        except TypeError:
            _check(name, first, second, *others)
        return result


_define_folded("bitwise-and", operator.and_, -1)
_define_folded("bitwise-ior", operator.or_, 0)
_define_folded("bitwise-xor", operator.xor, 0)


@primitives.define("bitwise-eqv")
def bitwise_eqv(*integers: object) -> int:
    result = -1
    for integer in integers:
        result = ~(result ^ _int("bitwise-eqv", integer))
    return result


@primitives.define("arithmetic-shift")
def arithmetic_shift(integer: Any, count: Any) -> Any:
    if type(integer) is not int or type(count) is not int:
        _check("arithmetic-shift", integer, count)
    if count < 0:
        return integer >> -count
    if count > 1024 and integer:
        check_room("arithmetic-shift", count // 8)
    return integer << count


def _define_on_one(name: str, operation: Callable[[int], object]) -> None:
    primitives.define(name)(lambda integer: operation(_int(name, integer)))


def _define_on_two(name: str, operation: Callable[[int, int], object]) -> None:
    primitives.define(name)(lambda first, second: operation(_int(name, first), _int(name, second)))


_define_on_one("bitwise-not", lambda i: ~i)
_define_on_one("bit-count", lambda i: max(i, ~i).bit_count())
_define_on_one("integer-length", lambda i: max(i, ~i).bit_length())
_define_on_one("first-set-bit", lambda i: (i & -i).bit_length() - 1)
_define_on_two("bitwise-nand", lambda i, j: ~(i & j))
_define_on_two("bitwise-nor", lambda i, j: ~(i | j))
_define_on_two("bitwise-andc1", lambda i, j: ~i & j)
_define_on_two("bitwise-andc2", lambda i, j: i & ~j)
_define_on_two("bitwise-orc1", lambda i, j: ~i | j)
_define_on_two("bitwise-orc2", lambda i, j: i | ~j)
_define_on_two("any-bit-set?", lambda bits, i: boolean(bits & i))
_define_on_two("every-bit-set?", lambda bits, i: boolean(bits & i == bits))


@primitives.define("bitwise-if")
def bitwise_if(mask: int, ones: int, zeros: int) -> int:
    _check("bitwise-if", mask, ones, zeros)
    return mask & ones | ~mask & zeros


def _bit_index(who: str, index: object) -> int:
    """An index that will be shifted by, so that a mistaken one could ask for any amount of memory."""
    bit = natural(who, index)
    check_room(who, bit // 8)
    return bit


def _bit_of(who: str, value: object) -> int:
    if value is not TRUE and value is not None:
        raise wrong_type(who, "a boolean", value)
    return 1 if value is TRUE else 0


@primitives.define("bit-set?")
def bit_set_p(index: object, integer: object) -> object:
    return boolean(_int("bit-set?", integer) >> natural("bit-set?", index) & 1)


@primitives.define("copy-bit")
def copy_bit(index: object, integer: object, value: object) -> int:
    mask = 1 << _bit_index("copy-bit", index)
    return bitwise_if(mask, -_bit_of("copy-bit", value), _int("copy-bit", integer))


@primitives.define("bit-swap")
def bit_swap(first: object, second: object, integer: object) -> int:
    mask = 1 << _bit_index("bit-swap", first) | 1 << _bit_index("bit-swap", second)
    bits = _int("bit-swap", integer)
    return bits if bits & mask in (0, mask) else bits ^ mask


def _field_mask(who: str, start: int, end: int, *integers: object) -> int:
    _check(who, *integers)
    if _bit_index(who, start) > _bit_index(who, end):
        raise SchemeError(f"{who}: the field's start is past its end:", start, end)
    return (1 << end) - (1 << start)


@primitives.define("bit-field")
def bit_field(integer: int, start: int, end: int) -> int:
    return (_field_mask("bit-field", start, end, integer) & integer) >> start


@primitives.define("bit-field-any?")
def bit_field_any_p(integer: int, start: int, end: int) -> object:
    return boolean(_field_mask("bit-field-any?", start, end, integer) & integer)


@primitives.define("bit-field-every?")
def bit_field_every_p(integer: int, start: int, end: int) -> object:
    return boolean(not _field_mask("bit-field-every?", start, end, integer) & ~integer)


@primitives.define("bit-field-clear")
def bit_field_clear(integer: int, start: int, end: int) -> int:
    return ~_field_mask("bit-field-clear", start, end, integer) & integer


@primitives.define("bit-field-set")
def bit_field_set(integer: int, start: int, end: int) -> int:
    return _field_mask("bit-field-set", start, end, integer) | integer


@primitives.define("bit-field-replace")
def bit_field_replace(target: int, source: int, start: int, end: int) -> int:
    return bitwise_if(_field_mask("bit-field-replace", start, end, target, source), source << start, target)


@primitives.define("bit-field-replace-same")
def bit_field_replace_same(target: int, source: int, start: int, end: int) -> int:
    return bitwise_if(_field_mask("bit-field-replace-same", start, end, target, source), source, target)


@primitives.define("bit-field-rotate")
def bit_field_rotate(integer: int, count: int, start: int, end: int) -> int:
    mask = _field_mask("bit-field-rotate", start, end, integer, count)
    if not mask:
        return integer
    field, count = integer & mask, count % (end - start)
    return bitwise_if(mask, field << count | field >> end - start - count, integer)


@primitives.define("bit-field-reverse")
def bit_field_reverse(integer: int, start: int, end: int) -> int:
    mask = _field_mask("bit-field-reverse", start, end, integer)
    digits = format((integer & mask) >> start, f"0{end - start}b")
    return bitwise_if(mask, int(digits[::-1], 2) << start, integer)


def _booleans(who: str, integer: object, length: object) -> list[object]:
    bits = natural(who, integer)
    count = bits.bit_length() if length is ABSENT else checked_length(who, length, 8)
    return [boolean(bits >> index & 1) for index in range(count)]


def _from_booleans(who: str, booleans: Sequence[object]) -> int:
    return sum(_bit_of(who, value) << index for index, value in enumerate(booleans))


@primitives.define("bits->list")
def bits_to_list(integer: object, length: object = ABSENT) -> object:
    return to_list(_booleans("bits->list", integer, length))


@primitives.define("bits->vector")
def bits_to_vector(integer: object, length: object = ABSENT) -> Vector:
    return Vector(_booleans("bits->vector", integer, length))


@primitives.define("list->bits")
def list_to_bits(booleans: object) -> int:
    return _from_booleans("list->bits", from_list("list->bits", booleans))


@primitives.define("vector->bits")
def vector_to_bits(booleans: object) -> int:
    return _from_booleans("vector->bits", checked("vector->bits", Vector, "a vector", booleans).items)


@primitives.define("bits")
def bits(*booleans: object) -> int:
    return _from_booleans("bits", booleans)
