"""What every C type does, and the types of numbers, characters and numeric vectors.

A value crosses as one number: an integer, a float or an address. A type writes the C that casts that
number, and converts between it and the Scheme value.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from schemecu.device.overlaps import refuse_overlapping_writes
from schemecu.ffi.native import native
from schemecu.values.atoms import CHARS, UNSPECIFIED, Char, boolean
from schemecu.values.numbers import Ratio, to_float
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector
from schemecu.values.scalars import U16, ScalarType

ALL_BITS = (1 << 64) - 1


class Route(IntEnum):
    """The conversions that the extension makes by itself. It leaves the last to Python."""

    SIGNED = 0
    UNSIGNED = 1
    REAL = 2
    TRUTH = 3
    NOTHING = 4
    PYTHON = 5


class Mismatch(Exception):
    """A value cannot cross. The caller knows where it was going, and makes the Scheme error."""

    def __init__(self, problem: str, *irritants: object, hint: str | None = None) -> None:
        self.problem = problem
        self.irritants = irritants
        self.hint = hint


def expected(wanted: str, got: object, hint: str | None = None) -> Mismatch:
    return Mismatch(f"expected {wanted}, got", got, hint=hint)


def unexpected_null() -> Mismatch:
    return Mismatch("it is NULL", hint="a type without nonnull- gives #f for NULL")


class Held:
    """What C may point to until the running call ends. A loan is a vector, and whether C may write it."""

    __slots__ = ("fields", "fresh_fields", "loans", "objects")

    def __init__(self) -> None:
        self.objects: dict[int, object] = {}
        self.loans: dict[tuple[NumericVector, bool], memoryview] = {}
        # For each element of a plain vector that C has the address of, what settles its copy and gives that.
        self.fields: dict[tuple[int, int], Callable[[], int]] = {}
        self.fresh_fields: dict[tuple[int, int], Callable[[], int]] = {}

    def keep(self, value: object) -> None:
        self.objects[id(value)] = value

    def lend(self, vector: NumericVector, writable: bool) -> int:
        if views := vector.residency.overlaps:
            # Views of device memory each have host memory of their own.
            lent = [*(loan for loan in self.loans if loan[0] in views), (vector, writable)]
            refuse_overlapping_writes((each, "inout" if is_written else "in") for each, is_written in lent)
        memory = self.loans[vector, writable] = vector.writable() if writable else vector.readable()
        return native().address_of(memory)

    def settle_fields(self) -> None:
        """The extension calls it as the call ends."""
        for settle in self.fields.values():
            settle()

    def settle_fresh_fields(self) -> None:
        """Around a callback. The last stays fresh, since it may be waiting for the callback's result."""
        for settle in self.fresh_fields.values():
            settle()
        self.fresh_fields = dict([self.fresh_fields.popitem()])

    def renew_loans(self) -> None:
        """A callback may have given a lent vector to a kernel, and C goes on using the host's copy."""
        for (vector, writable), lent in self.loans.items():
            memory = vector.writable() if writable else vector.readable()
            if memory is not lent:
                lent[:] = memory


class CType:
    """`spelling` is the type in C, such that a variable's name can follow it."""

    route = Route.PYTHON
    low = high = 0
    member = "___address"
    # The least and the greatest integer that C may give as a result, if it gives an integer.
    result_range: tuple[int, int] | None = None

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    @property
    def variable_type(self) -> str:
        """The type of `___result`."""
        return self.spelling

    def read(self, slot: str) -> str:
        """The C expression for what is in a `___value`."""
        return f"({self.spelling}){slot}.{self.member}"

    def write(self, slot: str, variable: str) -> str:
        """The C statement that puts a variable in a `___value`."""
        cast = "(void *)" if self.member == "___address" else ""
        return f"{slot}.{self.member} = {cast}{variable};"

    def to_c(self, value: Any, held: Held) -> int | float:
        """The number for an argument of a C function."""
        raise NotImplementedError

    def hand_over(self, value: Any, held: Held) -> int | float:
        """The number for the result of a callback."""
        return self.to_c(value, held)

    def to_scheme(self, number: Any, release: int) -> object:
        """The value for a float, or for 64 bits. `release` is the code that would release it, or 0."""
        raise NotImplementedError


class Void(CType):
    route = Route.NOTHING

    def to_c(self, value: Any, held: Held) -> int:
        return 0

    def to_scheme(self, number: int, release: int) -> object:
        return UNSPECIFIED


class Bool(CType):
    route = Route.TRUTH
    member = "___integer"
    variable_type = "___truth"

    def to_c(self, value: Any, held: Held) -> int:
        return int(value is not None)

    def to_scheme(self, number: int, release: int) -> object:
        return boolean(number)


class Integer(CType):
    member = "___integer"

    def __init__(self, spelling: str, scalar: ScalarType) -> None:
        super().__init__(spelling)
        self.scalar = scalar
        self.route = Route.SIGNED if scalar.low else Route.UNSIGNED
        self.low, self.high = scalar.low, min(scalar.high, ALL_BITS >> 1)
        self.result_range = scalar.low, scalar.high

    def to_c(self, value: Any, held: Held) -> int:
        low, high = self.scalar.low, self.scalar.high
        if type(value) is not int or not low <= value <= high:
            raise expected(f"an exact integer from {low} to {high}", value)
        return value

    def to_scheme(self, number: int, release: int) -> int:
        return signed(number) if self.low else number


def signed(bits: int) -> int:
    return bits - (bits >> 63 << 64)


class Real(CType):
    route = Route.REAL
    member = "___real"

    def to_c(self, value: Any, held: Held) -> float:
        if type(value) not in (float, int, Ratio):
            raise expected("a real number", value)
        return to_float(value)

    def to_scheme(self, number: float, release: int) -> float:
        return number


class Character(CType):
    member = "___integer"

    def __init__(self, spelling: str, size: int) -> None:
        super().__init__(spelling)
        self.mask = (1 << 8 * size) - 1
        # C's characters may be signed.
        self.result_range = -(1 << 8 * size - 1), self.mask

    def to_c(self, value: Any, held: Held) -> int:
        if type(value) is not Char or value.code > self.mask:
            bound = f" up to #\\x{self.mask:x}" if self.mask < 0x10FFFF else ""
            raise expected(f"a character{bound}", value)
        return value.code

    def to_scheme(self, number: int, release: int) -> Char:
        return character(number & self.mask)


def character(code: int) -> Char:
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise Mismatch("no character has the code", code)
    return CHARS[chr(code)]


class LentVector(CType):
    """A pointer to the elements of a numeric vector, on the host."""

    def __init__(self, element: ScalarType, writable: bool) -> None:
        # C sees the parts of complex numbers, and the bits of halves.
        seen = U16 if element.is_half else element.part
        super().__init__(f"{'' if writable else 'const '}___{seen.tag.upper()}*")
        self.element = element
        self.writable = writable

    def checked(self, value: object) -> NumericVector:
        if not isinstance(value, VECTOR_CLASSES[self.element]):
            raise expected(self.element.a_vector, value)
        return value

    def to_c(self, value: Any, held: Held) -> int:
        return held.lend(self.checked(value), self.writable)


class DeviceVector(LentVector):
    """A pointer to them on the device. `cuda_host` puts the address in the vector's place."""

    def to_c(self, value: Any, held: Held) -> int:
        address: int = value
        return address
