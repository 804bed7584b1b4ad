"""Scheme procedures that call C."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, NoReturn

from schemecu.ffi.c_types import Held, Integer, Mismatch
from schemecu.ffi.native import native
from schemecu.ffi.signatures import Signature
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.scalars import U64

_ADDRESS = Integer("void*", U64)


class Site:
    """The Python side of such a procedure. The extension calls these methods, `find_code` only once."""

    def __init__(
        self, name: str, signature: Signature, find_code: Callable[[], int], position: Position | None = None
    ) -> None:
        self.name = name
        self.signature = signature
        self._position = position
        self.find_code = find_code
        self._converters = [each.to_c for each in (*signature.parameters, _ADDRESS)]

    def procedure(self, *, hidden_address: bool = False, abandonable: bool = True) -> Callable[..., Any]:
        """The builtin. With `hidden_address` it takes an address last, of which the user knows nothing."""
        types = [self.signature.result, *self.signature.parameters, *[_ADDRESS] * hidden_address]
        passing = b"".join(struct.pack("3q", each.route, each.low, each.high) for each in types)
        label = f"{self._position or 'schemecu'}: error: {self.name}".encode(errors="replace").decode()
        return native().make_procedure(self.name, label, self, passing, abandonable)

    def argument(self, index: int, value: object, held: Held) -> int | float:
        try:
            return self._converters[index](value, held)
        except Mismatch as mismatch:
            raise self.signature.failure(self.name, index + 1, mismatch) from None

    def result(self, number: int, release: int) -> object:
        try:
            return self.signature.result.to_scheme(number, release)
        except Mismatch as mismatch:
            raise self.signature.failure(self.name, 0, mismatch) from None

    def refuse_number(self, place: int, digits: str) -> NoReturn:
        number = int(digits) if digits.lstrip("-").isdecimal() else float(digits.replace(",", "."))
        if place:
            problem = "the C function's parameter cannot hold"
            hint = "to convert it on purpose, write a body that casts it"
        else:
            problem, hint = "it cannot hold", "declare a wider type; to wrap on purpose, cast the value in C"
        raise self.signature.failure(self.name, place, Mismatch(problem, number, hint=hint))

    def check_count(self, count: int) -> None:
        if count != len(self.signature.parameters):
            self.refuse_count(count)

    def refuse_count(self, count: int) -> NoReturn:
        wanted = self.signature.notations[1:]
        raise SchemeError(
            f"{self.name}: expected {len(wanted)} argument{'' if len(wanted) == 1 else 's'}, got {count}",
            hint=f"its C types are ({' '.join(wanted)})",
        )
