"""SRFI 4 vectors, and the protocol by which their contents may live somewhere else.

Compiled code reads an element as `v.f32_read[i]` and writes one as `v.f32_write[i] = x`. Those are
other names for the slots `read` and `write`, which only the vector's own class has, so a wrong type
raises for free. Normally both slots hold the vector's memory. While a device has a copy, `write`, or
both, hold a `Residency` instead, whose first use makes the host's copy current and restores the slot.

That memory is a `memoryview` or, for complex and half elements, a `Packed` array that acts as one.

Code that wants more than one element goes through `readable`, `writable` and the methods after them.
"""

from __future__ import annotations

from schemecu.values.errors import SchemeError
from schemecu.values.numbers import REAL_TYPES, Complex, to_float
from schemecu.values.scalars import ELEMENT_TYPES, ScalarType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# From this size a vector has pages of its own, so that a device can pin them in place.
OWN_PAGES_BYTES = 1 << 13
_HUGE_PAGE_BYTES = 1 << 21


class Residency:
    """The device's side of a vector. This base class stands for having none."""

    __slots__ = ()
    # Which copies are current.
    host_valid = True
    device_valid = False
    # The stream on which a kernel may read, or write, the vector with no preparation.
    readable_on: object = None
    writable_on: object = None
    # How many other libraries hold its device address.
    loans = 0
    # The other vectors over some of the same device memory.
    overlaps: Any = None
    # What makes the error of the launch that last wrote it, if that failed.
    failure: Any = None
    # For a view: the vector that it is a part of, and where in that it starts.
    base: Any = None
    start = 0

    def make_readable(self) -> None:
        """Brings the host's copy up to date, and puts it in the vector's `read` slot."""

    def make_writable(self, discard: bool = False) -> None:
        """Makes the host's copy the only one, in both slots. With `discard`, its contents may be stale."""

    def get_ready(self, reads: bool, writes: bool) -> None:
        """Puts a vector back on the fast path, if only the host has used it since it was there."""

    def peek(self, start: int, end: int) -> memoryview:
        """A copy of some elements. Called only while the host's copy is stale."""
        raise NotImplementedError

    def writable_part(self, start: int, end: int) -> memoryview | None:
        """Elements for the host to write, if the device can be sent those alone."""
        return None

    def fill(self, element: bytes, start: int, end: int) -> bool:
        """Fills a range on the device, if that is where the data is."""
        return False

    def copy_to(self, target: NumericVector, at: int, start: int, end: int) -> bool:
        """Copies a range into `target` on the device, if that is where the data is."""
        return False

    def copy_from(self, at: int, source: NumericVector, start: int, end: int) -> bool:
        """Copies a range of a host vector into this one on the device, if that is where this one is."""
        return False

    def blank(self, length: int) -> NumericVector | None:
        """A new vector of the same type on the device, to be copied into, if that is where the data is."""
        return None


HOST_ONLY = Residency()


class NumericVector:
    """`shared` says that NumPy or C holds its memory too, and may use it at any time.

    `extents` is empty, unless it is a view, or holds a mutable array or another library's of several axes.
    """

    __slots__ = ("__weakref__", "extents", "length", "read", "residency", "shared", "write")
    element_type: ScalarType

    def __init__(self, length: int, memory: Any) -> None:
        self.length = length
        self.read: Any = memory
        self.write: Any = memory
        self.residency: Any = HOST_ONLY
        self.shared = False
        self.extents: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """As the array operations see it."""
        return self.extents or (self.length,)

    @property
    def whole(self) -> NumericVector:
        """The vector that it is a view of, or else itself."""
        return self.residency.base or self

    @property
    def nbytes(self) -> int:
        return self.length * self.element_type.size

    def readable(self) -> memoryview:
        """The current elements, valid until the vector is next given to a kernel."""
        if self.read is self.residency:
            self.residency.make_readable()
        memory: memoryview = self.read
        return memory

    def writable(self, discard: bool = False) -> memoryview:
        """Like `readable`, and counts as a write. `discard` promises that every element will be written."""
        if self.write is self.residency:
            self.residency.make_writable(discard)
        memory: memoryview = self.write
        return memory

    def updatable(self) -> memoryview:
        """Like `writable`, for one who reads the elements too, and must not see a failed launch's."""
        self.refuse_if_failed()
        return self.writable()

    def refuse_if_failed(self) -> None:
        if self.residency.failure:
            raise self.residency.failure()

    def writable_part(self, start: int, end: int, discard: bool = False) -> memoryview:
        """Like `writable`, for a valid range. `discard` promises that all of the range will be written."""
        if not discard:
            self.refuse_if_failed()
        part: memoryview | None = self.residency.writable_part(start, end)
        return self.writable(discard and end - start == self.length)[start:end] if part is None else part

    def share(self) -> memoryview:
        """The memory, for an owner who keeps it. From now on each kernel call copies it in and out."""
        memory = self.updatable()
        self.shared = True
        return memory

    def peek(self, start: int, end: int) -> memoryview:
        """Some current elements, without fetching the others."""
        part: memoryview = (
            self.residency.peek(start, end) if self.read is self.residency else self.read[start:end]
        )
        return part

    def fill(self, element: Any, start: int, end: int) -> None:
        """Sets a range to one valid element, where the data is."""
        if start == end or self.residency.fill(bytes_of(self.element_type, element), start, end):
            return
        part = self.writable_part(start, end, discard=True)
        part[0] = element
        done = 1
        while done < len(part):
            step = min(done, len(part) - done)
            part[done : done + step] = part[:step]
            done += step

    def copy_from(self, at: int, source: NumericVector, start: int, end: int) -> None:
        """Copies a valid range of a vector of the same type, which may be this one, where the data is."""
        if self.residency.base:
            self.whole.copy_from(self.residency.start + at, source, start, end)
            return
        if start == end or source.residency.copy_to(self, at, start, end):
            return
        if not self.residency.copy_from(at, source, start, end):
            part = source.peek(start, end)
            self.writable_part(at, at + end - start, discard=True)[:] = part

    def copy(self, start: int, end: int) -> NumericVector:
        """A new vector of a valid range, made where the data is."""
        made: NumericVector = self.residency.blank(end - start) or make_vector(self.element_type, end - start)
        made.copy_from(0, self, start, end)
        return made


def _vector_class(element_type: ScalarType) -> type[NumericVector]:
    members = {
        "__slots__": (),
        "element_type": element_type,
        "vector_read": NumericVector.__dict__["read"],
        "vector_write": NumericVector.__dict__["write"],
        f"{element_type.tag}_read": NumericVector.__dict__["read"],
        f"{element_type.tag}_write": NumericVector.__dict__["write"],
    }
    return type(f"{element_type.tag}vector", (NumericVector,), members)


# A bytevector is a u8vector.
VECTOR_CLASSES = {element_type: _vector_class(element_type) for element_type in ELEMENT_TYPES}


def host_bytes(nbytes: int) -> memoryview:
    """Zeroed memory."""
    if nbytes < OWN_PAGES_BYTES:
        return memoryview(bytearray(nbytes))
    import mmap

    try:
        pages = mmap.mmap(-1, nbytes, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except (OSError, OverflowError):
        if nbytes < _HUGE_PAGE_BYTES:
            # A process may have only so many mappings.
            return memoryview(bytearray(nbytes))
        raise SchemeError(
            f"out of memory: the host has no room for a vector of {nbytes} bytes", hint="use a shorter vector"
        ) from None
    if nbytes >= _HUGE_PAGE_BYTES and hasattr(mmap, "MADV_HUGEPAGE"):
        try:  # noqa: SIM105 (contextlib is slow to import)
            pages.madvise(mmap.MADV_HUGEPAGE)
        except OSError:
            pass  # A kernel without huge pages only pins and copies more slowly.
    return memoryview(pages)


def typed(element_type: ScalarType, memory: memoryview) -> memoryview:
    """Contiguous memory, seen as elements of a type."""
    if not memory.nbytes:
        return typed(element_type, memoryview(bytearray(element_type.size)))[:0]
    if element_type.is_packed:
        from schemecu.values.packed import packed  # NumPy is slow to import.

        return packed(element_type, memory.cast("B"))  # type: ignore[no-any-return]
    return memory.cast("B").cast(element_type.code)  # type: ignore[call-overload, no-any-return]


def bytes_of(element_type: ScalarType, element: Any) -> bytes:
    """Of one valid element."""
    one = typed(element_type, memoryview(bytearray(element_type.size)))
    one[0] = element
    return one.tobytes()


def as_element(element_type: ScalarType, value: Any) -> Any:
    """A Scheme value as a vector's memory takes it; None if it is not of the type."""
    if element_type.is_integer:
        return value if type(value) is int and element_type.low <= value <= element_type.high else None
    if type(value) in REAL_TYPES:
        return to_float(value)
    return value if type(value) is Complex and element_type.kind == "complex" else None


def vector_over(element_type: ScalarType, memory: memoryview) -> NumericVector:
    """A vector whose elements are `memory` itself."""
    elements = typed(element_type, memory)
    return VECTOR_CLASSES[element_type](len(elements), elements)


def make_vector(element_type: ScalarType, length: int) -> NumericVector:
    """A vector of zeros."""
    return vector_over(element_type, host_bytes(length * element_type.size))


def vector_from_bytes(element_type: ScalarType, contents: bytes | bytearray | memoryview) -> NumericVector:
    """A vector with a copy of `contents`."""
    elements = typed(element_type, memoryview(contents))
    vector = make_vector(element_type, len(elements))
    vector.write[:] = elements
    return vector
