"""The C types of strings and of lists of strings."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from schemecu.ffi.c_types import CType, Held, Mismatch, expected, unexpected_null
from schemecu.ffi.native import native
from schemecu.values.data import String, from_list, to_list
from schemecu.values.errors import SchemeError

_POINTER = struct.Struct("Q")


@dataclass(frozen=True)
class Encoding:
    """`unit` is the C type of one unit, of `width` bytes. No character is above `highest`."""

    unit: str
    width: int
    codec: str
    highest: int = 0x10FFFF

    def encode(self, value: object, wanted: str) -> bytes:
        if not isinstance(value, String):
            raise expected(wanted, value)
        text = value.text
        if "\0" in text:
            raise expected("a string with no NUL inside", value, "pass such data in a bytevector")
        if not text.isascii() and ord(max(text)) > self.highest:
            raise expected(
                f"a string with no character above #\\x{self.highest:x}", value, "declare it as UTF-8-string"
            )
        try:
            return text.encode(self.codec) + bytes(self.width)
        except UnicodeError:
            raise expected("a string of Unicode characters", value) from None

    def decode(self, address: int) -> String:
        try:
            return String(native().read_until_zero(address, self.width).decode(self.codec))
        except UnicodeDecodeError as error:
            raise Mismatch(
                f"the string is not valid {self.codec.upper().removesuffix('-LE')} at byte",
                error.start,
                hint="char-string takes any bytes",
            ) from None


ENCODINGS = {
    "char": Encoding("char", 1, "latin-1", 0xFF),
    "ISO-8859-1": Encoding("___ISO_8859_1", 1, "latin-1", 0xFF),
    "UTF-8": Encoding("char", 1, "utf-8"),
    "UTF-16": Encoding("___UTF_16", 2, "utf-16-le"),
    "UCS-2": Encoding("___UCS_2", 2, "utf-16-le", 0xFFFF),
    "UCS-4": Encoding("___UCS_4", 4, "utf-32-le"),
    "wchar_t": Encoding("wchar_t", 4, "utf-32-le"),
}


def _room(nbytes: int, held: Held | None) -> int:
    """Memory that lasts for the call or, without one, until C frees it."""
    if held is None:
        return native().allocate(nbytes)
    memory = bytearray(nbytes)
    held.keep(memory)
    return native().address_of(memory)


class Text(CType):
    def __init__(self, encoding: Encoding, nullable: bool) -> None:
        super().__init__(f"{encoding.unit}*")
        self.encoding = encoding
        self.nullable = nullable

    def to_c(self, value: Any, held: Held | None) -> int:
        if value is None and self.nullable:
            return 0
        data = self.encoding.encode(value, "a string or #f" if self.nullable else "a string")
        address = _room(len(data), held)
        native().write_bytes(address, data)
        return address

    def hand_over(self, value: Any, held: Held) -> int:
        return self.to_c(value, None)

    def to_scheme(self, number: int, release: int) -> String | None:
        if not number and not self.nullable:
            raise unexpected_null()
        return self.encoding.decode(number) if number else None


class TextList(CType):
    """A NULL-ended array of strings. One made here is a single block, with the strings after the array."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(f"{encoding.unit}**")
        self.encoding = encoding

    def to_c(self, value: Any, held: Held | None) -> int:
        try:
            items = from_list("c-lambda", value)
        except SchemeError:
            raise expected("a list of strings", value) from None
        strings = [self.encoding.encode(item, "only strings in the list") for item in items]
        *offsets, size = accumulate(map(len, strings), initial=_POINTER.size * (len(strings) + 1))
        address = _room(size, held)
        pointers = [_POINTER.pack(address + offset) for offset in offsets]
        native().write_bytes(address, b"".join([*pointers, _POINTER.pack(0), *strings]))
        return address

    def hand_over(self, value: Any, held: Held) -> int:
        return self.to_c(value, None)

    def to_scheme(self, number: int, release: int) -> object:
        if not number:
            raise Mismatch("it is NULL")
        pointers = _POINTER.iter_unpack(native().read_until_zero(number, _POINTER.size))
        return to_list([self.encoding.decode(address) for (address,) in pointers])
