"""Complex and half elements in the host's memory, which a `memoryview` cannot index.

A `Packed` array stands in for one. Its items are Scheme's numbers, and other libraries see a plain buffer.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from schemecu.values.numbers import Complex, to_float
from schemecu.values.scalars import BF16, C64, C128, F16, F32, ScalarType, rounded


class Packed(np.ndarray[Any, Any]):
    """It has the parts of a `memoryview` that vectors use."""

    @staticmethod
    def encoded(number: Any) -> Any:
        """A valid element, as NumPy takes it."""
        raise NotImplementedError

    @staticmethod
    def decoded(item: Any) -> Any:
        raise NotImplementedError

    def tolist(self) -> list[Any]:
        return list(map(self.decoded, np.asarray(self).tolist()))

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index) if type(index) is slice else self.decoded(self.item(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value if type(index) is slice else self.encoded(value))

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __eq__(self, other: object) -> Any:
        return isinstance(other, Packed) and self.tolist() == other.tolist()

    def cast(self, code: Any) -> memoryview:
        octets = np.asarray(self).view(np.uint8).data
        return octets if code == "B" else octets.cast(code)

    @property
    def obj(self) -> object:
        """What owns the memory."""
        owner: Any = self
        while isinstance(owner, np.ndarray):
            owner = owner.base
        return owner.obj if isinstance(owner, memoryview) else owner


class _Complex128(Packed):
    @staticmethod
    def encoded(number: Any) -> complex:
        return complex(number) if type(number) is Complex else complex(to_float(number))

    @staticmethod
    def decoded(item: complex) -> Complex:
        return Complex(item.real, item.imag)


class _Complex64(_Complex128):
    @staticmethod
    def encoded(number: Any) -> complex:
        wide = _Complex128.encoded(number)
        # NumPy rounds it too, but warns if it overflows.
        if abs(wide.real) < 1e38 > abs(wide.imag):
            return wide
        return complex(rounded(wide.real, F32), rounded(wide.imag, F32))


class _Half(Packed):
    @staticmethod
    def encoded(number: Any) -> float:
        return rounded(to_float(number), F16)

    @staticmethod
    def decoded(item: float) -> float:
        return item


class _BrainFloat(Packed):
    """The upper half of an f32. NumPy has no such type, so to it an element is two raw bytes."""

    @staticmethod
    def encoded(number: Any) -> bytes:
        return struct.pack("<f", rounded(to_float(number), BF16))[2:]

    @staticmethod
    def decoded(item: bytes) -> Any:
        return struct.unpack("<f", bytes(2) + item)[0]


_CLASSES: dict[ScalarType, type[Packed]] = {C64: _Complex64, C128: _Complex128, F16: _Half, BF16: _BrainFloat}


def packed(element_type: ScalarType, octets: memoryview) -> Any:
    return np.frombuffer(octets, element_type.code).view(_CLASSES[element_type])
