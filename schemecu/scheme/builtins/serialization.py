"""`object->u8vector` and its inverse, for data, in Gambit's format.

An object starts with a tag byte, whose low four bits may hold a length or a small integer. Most objects
are numbered as they are written, a container before its parts and any other after them, and one that is
met again is written as its number.
"""

from __future__ import annotations

import struct
from typing import Any

from schemecu.scheme.builtins.strings import bytes_between
from schemecu.scheme.spelling import is_scalar_value
from schemecu.values.atoms import (
    CHARS,
    EOF,
    KEY,
    NIL,
    OPTIONAL,
    REST,
    TRUE,
    UNBOUND,
    UNSPECIFIED,
    Char,
    Constant,
    Symbol,
    symbol,
)
from schemecu.values.data import Box, Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import REAL_TYPES, Complex, Ratio, ratio, rectangular
from schemecu.values.numeric_vectors import NumericVector, vector_from_bytes
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BY_SPELLING, U8

primitives = Primitives()

_SYMBOL, _STRING, _VECTOR, _INTEGER, _SHARED = 0x00, 0x10, 0x20, 0x50, 0x80
_CHAR, _FLONUM, _RATIO, _COMPLEX, _PAIR = range(0x60, 0x65)
_BOX, _UNINTERNED_SYMBOL, _KEYWORD, _UNINTERNED_KEYWORD = range(0x66, 0x6A)
_NUMERIC = 0x6E
_CONSTANTS = dict(enumerate((None, TRUE, NIL, EOF, UNSPECIFIED), 0x70))
_CONSTANTS |= {0x76: UNBOUND, 0x78: OPTIONAL, 0x79: KEY, 0x7A: REST}
_CONSTANT_TAGS = {constant: tag for tag, constant in _CONSTANTS.items()}
_ELEMENTS = [BY_SPELLING[tag] for tag in ["s8", "u8", "s16", "u16", "s32", "u32", "f32", "s64", "u64", "f64"]]
# In a tag's low bits, this says that a length follows. Just below it are integers of one to four bytes.
_LONG = 15
_IN_THE_TAG = range(_LONG - 4)
_DOUBLE = struct.Struct("<d")


class _Writer:
    def __init__(self) -> None:
        self.written = bytearray()
        # By `id`. Numbers are counted, but never written as shared.
        self._numbers: dict[int, int] = {}
        self._count = 0

    def _natural(self, number: int) -> None:
        while number >= 0x80:
            self.written.append(0x80 | number & 0x7F)
            number >>= 7
        self.written.append(number)

    def _length(self, tag: int, length: int) -> None:
        self.written.append(tag | min(length, _LONG))
        if length >= _LONG:
            self._natural(length)

    def _text(self, text: str) -> None:
        for char in text:
            self._natural(ord(char))

    def _number(self, value: object) -> None:
        if not isinstance(value, (int, float, Ratio, Complex)):
            self._numbers[id(value)] = self._count
        self._count += 1

    def write(self, value: Any) -> None:
        while type(value) is Pair and id(value) not in self._numbers:
            self._number(value)
            self.written.append(_PAIR)
            self.write(value.car)
            value = value.cdr
        if (number := self._numbers.get(id(value))) is not None:
            self.written.append(_SHARED | number & 0x7F)
            self._natural(number >> 7)
        elif (value is None or type(value) is Constant) and value in _CONSTANT_TAGS:
            self.written.append(_CONSTANT_TAGS[value])
        elif type(value) is Char:
            self.written.append(_CHAR)
            self._natural(value.code)
        elif type(value) is int:
            self._integer(value)
        elif type(value) is Vector:
            self._number(value)
            self._length(_VECTOR, len(value.items))
            for item in value.items:
                self.write(item)
        elif type(value) is Box:
            self._number(value)
            self.written.extend((_BOX, 1))
            self.write(value.contents)
        else:
            self._atom(value)
            self._number(value)

    def _integer(self, value: int) -> None:
        if value in _IN_THE_TAG:
            self.written.append(_INTEGER | value)
            return
        size = max(value, ~value).bit_length() // 8 + 1
        self.written.append(_INTEGER | (_LONG - size if size <= 4 else _LONG))
        if size > 4:
            self._natural(size)
        self.written += value.to_bytes(size, "little", signed=True)
        if size > 1:
            self._number(value)

    def _atom(self, value: Any) -> None:
        if type(value) is String:
            self._length(_STRING, len(value.text))
            self._text(value.text)
        elif type(value) is Symbol:
            self._symbol(value)
        elif type(value) is float:
            self.written.extend((_FLONUM, *_DOUBLE.pack(value)))
        elif type(value) is Ratio:
            self.written.append(_RATIO)
            self.write(value.numerator)
            self.write(value.denominator)
        elif type(value) is Complex:
            self.written.append(_COMPLEX)
            self.write(value.real)
            self.write(value.imag)
        elif isinstance(value, NumericVector) and value.element_type in _ELEMENTS:
            self.written.append(_NUMERIC)
            self._natural(value.length << 4 | _ELEMENTS.index(value.element_type))
            self.written += value.readable().tobytes()
        else:
            hint = "make a list or a vector of a record's fields, and use table->list on a table"
            raise SchemeError("object->u8vector: expected plain data, got", value, kind="type", hint=hint)

    def _symbol(self, value: Symbol) -> None:
        """Gambit adds the hash of an uninterned one, and whether a symbol names a variable: zeros here."""
        is_interned, name = symbol(value.name) is value, value.keyword or value.name
        if is_interned and not value.keyword:
            self._length(_SYMBOL, len(name))
        else:
            fresh = _UNINTERNED_KEYWORD if value.keyword else _UNINTERNED_SYMBOL
            self.written.append(_KEYWORD if is_interned else fresh)
            self._natural(len(name))
        self._text(name)
        self.written += bytes(4 * (not is_interned) + (not value.keyword))


class _Reader:
    def __init__(self, contents: bytes) -> None:
        self._contents = contents
        self._index = 0
        self._numbered: list[object] = []

    def _require(self, holds: bool) -> None:
        if not holds:
            message = "u8vector->object: the bytes are damaged, or not from object->u8vector, near index"
            raise SchemeError(message, self._index, kind="read")

    def _take(self, count: int) -> bytes:
        self._require(self._index + count <= len(self._contents))
        self._index += count
        return self._contents[self._index - count : self._index]

    def _natural(self) -> int:
        number = shift = 0
        while (byte := self._take(1)[0]) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
            self._require(shift < 64)
        return number | byte << shift

    def _length(self, tag: int) -> int:
        return self._natural() if tag & _LONG == _LONG else tag & _LONG

    def _text(self, length: int) -> str:
        codes = [self._natural() for _ in range(length)]
        self._require(all(map(is_scalar_value, codes)))
        return "".join(map(chr, codes))

    def _number(self, value: Any) -> Any:
        self._numbered.append(value)
        return value

    def read_whole(self) -> object:
        value = self._read()
        self._require(self._index == len(self._contents))
        return value

    def _read(self) -> Any:
        last = start = Pair()
        while (tag := self._take(1)[0]) == _PAIR:
            last.cdr = last = self._number(Pair())
            last.car = self._read()
        last.cdr = self._tagged(tag)
        return start.cdr

    def _tagged(self, tag: int) -> object:
        if tag >= _SHARED:
            number = self._natural() << 7 | tag & 0x7F
            self._require(number < len(self._numbered))
            return self._numbered[number]
        if tag in _CONSTANTS:
            return _CONSTANTS[tag]
        if tag == _CHAR:
            return CHARS[self._text(1)]
        if tag & ~_LONG == _INTEGER:
            return self._integer(tag & _LONG)
        if tag & ~_LONG == _VECTOR:
            vector = self._number(Vector([]))
            vector.items = [self._read() for _ in range(self._length(tag))]
            return vector
        if tag == _BOX and self._natural() == 1:
            box = self._number(Box(None))
            box.contents = self._read()
            return box
        return self._number(self._atom(tag))

    def _integer(self, bits: int) -> object:
        if bits in _IN_THE_TAG:
            return bits
        size = self._natural() if bits == _LONG else _LONG - bits
        value = int.from_bytes(self._take(size), "little", signed=True)
        return self._number(value) if size > 1 else value

    def _atom(self, tag: int) -> object:
        if tag & ~_LONG == _STRING:
            return String(self._text(self._length(tag)))
        if tag & ~_LONG == _SYMBOL or tag in (_KEYWORD, _UNINTERNED_SYMBOL, _UNINTERNED_KEYWORD):
            return self._symbol(tag)
        if tag == _FLONUM:
            return _DOUBLE.unpack(self._take(8))[0]
        if tag == _RATIO:
            numerator, denominator = self._read(), self._read()
            self._require(type(numerator) is type(denominator) is int and denominator > 0)
            return ratio(numerator, denominator)
        if tag == _COMPLEX:
            real, imag = self._read(), self._read()
            self._require(type(real) in REAL_TYPES and type(imag) in REAL_TYPES)
            return rectangular(real, imag)
        if tag == _NUMERIC:
            length, kind = divmod(self._natural(), 16)
            self._require(kind < len(_ELEMENTS))
            return vector_from_bytes(_ELEMENTS[kind], self._take(length * _ELEMENTS[kind].size))
        hint = "records, tables, procedures and continuations are not supported"
        message = "u8vector->object: expected plain data, got the tag"
        raise SchemeError(message, tag, kind="read", hint=hint)

    def _symbol(self, tag: int) -> Symbol:
        is_keyword = tag in (_KEYWORD, _UNINTERNED_KEYWORD)
        is_interned = tag not in (_UNINTERNED_SYMBOL, _UNINTERNED_KEYWORD)
        name = self._text(self._length(tag) if tag <= _LONG else self._natural()) + ":" * is_keyword
        self._take(4 * (not is_interned) + (not is_keyword))
        return symbol(name) if is_interned else Symbol(name)


@primitives.define("object->u8vector")
def object_to_u8vector(value: object) -> NumericVector:
    writer = _Writer()
    writer.write(value)
    return vector_from_bytes(U8, writer.written)


@primitives.define("u8vector->object")
def u8vector_to_object(contents: object) -> object:
    return _Reader(bytes_between("u8vector->object", contents)).read_whole()
