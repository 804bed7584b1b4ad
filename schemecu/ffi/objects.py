"""What `objects.h` asks of Scheme, to make objects and look inside them.

Each service takes what the call holds, a name, and three C words, and gives a word.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from schemecu.ffi.c_types import ALL_BITS, Held, Mismatch, Real
from schemecu.ffi.native import native
from schemecu.ffi.notation import NAMED_TYPES
from schemecu.ffi.still_objects import is_counted, release, retain
from schemecu.ffi.words import object_of, word_of
from schemecu.scheme.builtins import chars, equivalence, flonums, keywords, lists, subvectors
from schemecu.scheme.builtins.checks import bad_index
from schemecu.scheme.builtins.vectors import items_of
from schemecu.scheme.runtime import control
from schemecu.values.errors import SchemeError

_PROCEDURES: dict[str, Any] = subvectors.STANDARD.copy()
for _module in (chars, control, equivalence, flonums, keywords, lists, subvectors):
    _PROCEDURES.update(_module.primitives)

# By Gambit's number for the subtype: the kind of object, and the size of an element.
_SUBTYPES = {
    0: ("vector", 8),
    19: ("string", 4),
    **{
        number: (f"{tag}vector", int(tag[1:]) // 8)
        for number, tag in enumerate(("s8", "u8", "s16", "u16", "s32", "u32", "f32", "s64", "u64", "f64"), 20)
    },
}
_NO_ERROR, _UNKNOWN_ERROR = 0, -4
_WORD, _DOUBLE = struct.Struct("q"), struct.Struct("d")


def _applying(count: int) -> Callable[..., int]:
    def apply(held: Held, name: str, *words: int) -> int:
        return word_of(_PROCEDURES[name](*[object_of(name, word) for word in words[:count]]), held)

    return apply


def _element(held: Held, name: str, *words: int) -> int:
    """`vector-ref` or `vector-set!`, of an element that `___FIELD` may have reached too."""
    if settle := held.fields.get((words[0], words[1])):
        settle()
    result = _applying(2 if name == "vector-ref" else 3)(held, name, *words)
    if settle:
        settle()
    return result


def _field(held: Held, who: str, word: int, place: int, _: int) -> int:
    """The address of a word that stands for an element of a plain vector, and that C may assign to."""
    vector, index = object_of(who, word), object_of(who, place)
    if not 0 <= index < len(items_of(who, vector)):
        raise bad_index(who, index, len(vector.items))
    if (word, place) not in held.fields:
        known = word_of(vector.items[index], held)
        copy = memoryview(bytearray(_WORD.pack(known))).cast("q")

        def settle() -> int:
            nonlocal known
            if index < len(vector.items):
                if copy[0] != known:
                    vector.items[index] = object_of(who, copy[0])
                known = copy[0] = word_of(vector.items[index], held)
            return native().address_of(copy)

        held.fields[word, place] = settle
    held.fresh_fields.pop((word, place), None)
    held.fresh_fields[word, place] = held.fields[word, place]
    return held.fields[word, place]()


def _count(held: Held, name: str, word: int, step: int, _: int = 0) -> int:
    """A released object lasts until the call ends, which lets it be the result."""
    if word & 1 and (step > 0 or is_counted(word & ~1)):
        value = object_of("___still_obj_refcount_inc", word)
        held.keep(value)
        (retain if step > 0 else release)(value)
    return word


def _new(held: Held, value: object) -> int:
    return _count(held, "", word_of(value, held), 1)


def _make(held: Held, name: str, first: int, second: int, _: int) -> int:
    return _new(held, _PROCEDURES[name](object_of(name, first), object_of(name, second)))


def _allocate(held: Held, who: str, subtype: int, nbytes: int, _: int) -> int:
    if subtype not in _SUBTYPES:
        raise SchemeError(f"{who}: expected the subtype of a string or of some vector, got", subtype)
    kind, size = _SUBTYPES[subtype]
    if nbytes % size:
        raise SchemeError(f"{who}: expected a number of bytes that {size} divides, got", nbytes)
    return _new(held, _PROCEDURES[f"make-{kind}"](nbytes // size))


def _shrink(held: Held, name: str, word: int, length: int, _: int) -> int:
    _PROCEDURES[name](sequence := object_of(name, word), object_of(name, length))
    if (sequence, True) in held.loans:
        held.lend(sequence, writable=True)
    return _NO_ERROR


def _to_scheme(held: Held, notation: str, bits: int, target: int, _: int) -> int:
    type_ = NAMED_TYPES[notation]
    number = _DOUBLE.unpack(_WORD.pack(bits))[0] if isinstance(type_, Real) else bits & ALL_BITS
    try:
        value, status = type_.to_scheme(number, 0), _NO_ERROR
    except Mismatch:
        value, status = None, _UNKNOWN_ERROR
    native().write_bytes(target, _WORD.pack(_new(held, value)))
    return status


def _to_c(held: Held, notation: str, word: int, target: int, _: int) -> int:
    try:
        number = NAMED_TYPES[notation].hand_over(object_of(notation, word), held)
    except Mismatch:
        return _UNKNOWN_ERROR
    bits = _DOUBLE.pack(number) if isinstance(number, float) else (number & ALL_BITS).to_bytes(8, "little")
    native().write_bytes(target, bits)
    return _NO_ERROR


def _box(held: Held, notation: str, bits: int, *_: int) -> int:
    return word_of(NAMED_TYPES[notation].to_scheme(bits & ALL_BITS, 0), held)


def _unbox(held: Held, notation: str, word: int, *_: int) -> int:
    value = object_of(who := f"___{notation.upper()}UNBOX", word)
    try:
        return int(NAMED_TYPES[notation].to_c(value, held))
    except Mismatch:
        raise SchemeError(f"{who}: expected an integer that fits, got", value, kind="c-conversion") from None


def _refuse_index(held: Held, name: str, index: int, length: int, _: int) -> int:
    who = "a numeric vector's macro"
    raise bad_index(who, object_of(who, index), length)


SERVICES: dict[str, Callable[..., int]] = {
    **{f"apply{count}": _applying(count) for count in (1, 2, 3)},
    "count": _count,
    "make": _make,
    "allocate": _allocate,
    "shrink": _shrink,
    "element": _element,
    "field": _field,
    "to_scheme": _to_scheme,
    "to_c": _to_c,
    "box": _box,
    "unbox": _unbox,
    "refuse_index": _refuse_index,
}
