"""Plain Scheme vectors for the length of one launch. The loops are C, in `cuda_kernels/plain_vectors.c`.

Their elements go as numbers of one type, with a tag each. The tags say which elements were written and
with what kind of value, so that the others stay exactly as they were and booleans come back as booleans.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cache
from typing import Protocol, runtime_checkable

from schemecu.device import current
from schemecu.toolchain.python_abi import build_extension
from schemecu.values.atoms import TRUE
from schemecu.values.data import Vector
from schemecu.values.numbers import Ratio, is_beyond_floats
from schemecu.values.numeric_vectors import make_vector
from schemecu.values.scalars import U8, ScalarType

# A tag is a kind of element, plus WRITTEN once it has been.
INTEGER, FLOAT, BOOLEAN, OTHER = _KINDS = range(4)
WRITTEN = 8
# To the C a ratio is among the others.
RATIO = 4


@cache
def _library() -> ctypes.PyDLL:
    library = ctypes.PyDLL(build_extension("the conversion of plain vectors", "plain_vectors.c"))
    objects, memory = [ctypes.py_object] * 2, ctypes.c_void_p
    library.schemecu_kinds.argtypes = objects
    library.schemecu_pack.argtypes = library.schemecu_unpack.argtypes = [
        *objects,
        ctypes.c_int,
        memory,
        memory,
    ]
    library.schemecu_tag_changes.argtypes = [ctypes.c_ssize_t, ctypes.c_int, *[memory] * 3]
    return library


def _pointer(memory: memoryview) -> object:
    return (ctypes.c_char * memory.nbytes).from_buffer(memory)


def written_tag(element: ScalarType) -> int:
    return WRITTEN | (INTEGER if element.is_integer else FLOAT)


def kinds_in(vector: Vector) -> frozenset[int]:
    bits = _library().schemecu_kinds(vector.items, TRUE)
    kinds = [kind for kind in _KINDS if bits >> kind & 1]
    return frozenset([*kinds, RATIO] if OTHER in kinds and Ratio in map(type, vector.items) else kinds)


class Converted:
    """An element that the type cannot hold as it is has the tag OTHER, and the number 0."""

    def __init__(self, vector: Vector, element: ScalarType, who: str = "a launch") -> None:
        current.runtime().refuse_while_recording(f"{who} on a plain vector")
        self.vector, self._items, self.length = vector, vector.items, len(vector.items)
        self.numbers, self.tags = make_vector(element, self.length), make_vector(U8, self.length)
        self._pack()

    @property
    def _type(self) -> int:
        return ord(self.numbers.element_type.code)

    def _pack(self) -> None:
        numbers, tags = _pointer(self.numbers.writable()), _pointer(self.tags.writable())
        _library().schemecu_pack(self._items, TRUE, self._type, numbers, tags)

    def unconverted(self) -> Iterator[int]:
        """The indices of the elements that did not go as numbers."""
        tags, index = self.tags.readable().tobytes().replace(bytes([BOOLEAN]), bytes([OTHER])), -1
        while (index := tags.find(OTHER, index + 1)) >= 0:
            yield index

    def round_ratios(self) -> None:
        """For a vector of floats, and code that reads the tags."""
        numbers, tags = self.numbers.write, self.tags.write
        for index in self.unconverted():
            if type(self._items[index]) is Ratio and not is_beyond_floats(self._items[index]):
                numbers[index], tags[index] = float(self._items[index]), RATIO

    def tag_changes(self, before: bytes) -> None:
        """For a kernel that sets no tags. `before` has the numbers that it was given."""
        numbers, tags = _pointer(self.numbers.readable()), _pointer(self.tags.writable())
        _library().schemecu_tag_changes(self.length, self._type, numbers, before, tags)

    def tag_all(self) -> None:
        self.tags.fill(written_tag(self.numbers.element_type), 0, self.length)

    def copy_back(self) -> None:
        numbers, tags = _pointer(self.numbers.readable()), _pointer(self.tags.readable())
        _library().schemecu_unpack(self._items, TRUE, self._type, numbers, tags)


class ConvertedInPython(Converted):
    """For the complex and half types, which the C does not know. It leaves every element to the caller."""

    def _pack(self) -> None:
        self.tags.fill(OTHER, 0, self.length)

    def tag_changes(self, before: bytes) -> None:
        after, size = self.numbers.readable().tobytes(), self.numbers.element_type.size
        for index in range(self.length):
            place = slice(index * size, (index + 1) * size)
            if after[place] != before[place]:
                self.tags.write[index] = WRITTEN

    def copy_back(self) -> None:
        numbers = self.numbers.readable().tolist()
        for index, tag in enumerate(self.tags.readable()):
            if tag & WRITTEN:
                self._items[index] = numbers[index]


@runtime_checkable
class TaggingBody(Protocol):
    """A kernel's body that tags each element that it writes."""

    def given(self, plain: Mapping[str, Converted]) -> AbstractContextManager[None]:
        """For a launch in which the parameters of these names stand for plain vectors."""
