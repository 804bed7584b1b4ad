"""`scheme-object`: any Scheme value as a C word, in the layout that `gambit.h` describes."""

from __future__ import annotations

import struct
from typing import Any

from schemecu.ffi.c_types import CType, Held, Mismatch, character, signed
from schemecu.ffi.native import native
from schemecu.values.atoms import EOF, NIL, TRUE, UNSPECIFIED, Char
from schemecu.values.errors import SchemeError
from schemecu.values.fixnums import GREATEST, LEAST
from schemecu.values.numeric_vectors import NumericVector

_FIXNUM, _ADDRESS, _SPECIAL = range(3)
_FIXNUMS = range(LEAST, GREATEST + 1)
_ADDRESSES = range(1 << 16, 1 << 56)
# Numbered -1, -2 and so on.
_CONSTANTS = (None, TRUE, NIL, EOF, UNSPECIFIED)
_CONSTANT_WORDS = {id(each): (~index << 2) + _SPECIAL for index, each in enumerate(_CONSTANTS)}


class SchemeObject(CType):
    """Objects never move, so a word is good for as long as Scheme keeps its object alive."""

    member = "___integer"

    def to_c(self, value: Any, held: Held) -> int:
        return word_of(value, held)

    def to_scheme(self, number: int, release: int) -> object:
        return _value_of(signed(number))


def word_of(value: Any, held: Held) -> int:
    if type(value) is int and value in _FIXNUMS:
        return value << 2
    if type(value) is Char:
        return (value.code << 2) + _SPECIAL
    if word := _CONSTANT_WORDS.get(id(value)):
        return word
    held.keep(value)
    return id(value) + _ADDRESS


def _value_of(word: int) -> object:
    tag, payload = word & 3, word >> 2
    if tag == _FIXNUM:
        return payload
    if word & 7 == _ADDRESS and word in _ADDRESSES:
        return native().object_at(word - _ADDRESS)
    if tag == _SPECIAL and payload >= -len(_CONSTANTS):
        return character(payload) if payload >= 0 else _CONSTANTS[~payload]
    raise Mismatch("no Scheme object has the word", word, hint="___FIX(n) is an integer")


def object_of(who: str, word: int) -> Any:
    try:
        return _value_of(word)
    except Mismatch:
        hint = "___FIX(n) is an integer"
        raise SchemeError(
            f"{who}: no Scheme object has the word", word, kind="c-conversion", hint=hint
        ) from None


def body_of(word: int, held: Held) -> tuple[int, int]:
    """The address and size of what `___BODY` points to."""
    value = object_of("___BODY", word)
    if isinstance(value, NumericVector):
        return held.lend(value, writable=True), value.nbytes
    if type(value) is not float:
        raise SchemeError(
            "___BODY: expected a numeric vector or a flonum, got",
            value,
            kind="c-conversion",
            hint="use ___VECTORREF, ___STRINGREF, ___CAR and their kin",
        )
    copy = bytearray(struct.pack("d", value))
    held.keep(copy)
    return native().address_of(copy), len(copy)
