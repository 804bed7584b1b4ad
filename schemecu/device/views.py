"""Views: numeric vectors that are a part of another, their base.

A view has no copies of its own. Work on the device is work on its base, at an offset. On the host its slots
hold slices of the base's while those hold memory, and the base's `DeviceCopy` hides both together.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from schemecu.device.calls import Call, Use
from schemecu.values.numeric_vectors import NumericVector, Residency

if TYPE_CHECKING:
    from schemecu.device.memory import Memory


def _of_base(name: str) -> Any:
    return property(
        lambda part: getattr(part.base.residency, name),
        lambda part, value: setattr(part.base.residency, name, value),
    )


class Part(Residency):
    """A view's residency, and the stand-in for its memory. It refers to the view weakly."""

    __slots__ = ("_indices", "_view", "base", "start")
    base: NumericVector
    host_valid, device_valid = _of_base("host_valid"), _of_base("device_valid")
    loans, failure, ticket = _of_base("loans"), _of_base("failure"), _of_base("ticket")

    def __init__(self, view: NumericVector, base: NumericVector, start: int) -> None:
        self.base, self.start = base, start
        self._indices = range(start, start + view.length)
        self._view: Any = weakref.ref(view)

    @property
    def address(self) -> int:
        address: int = self.base.residency.address
        return address + self.start * self.base.element_type.size

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> Any:
        element = self.base.read[self._indices[index]]
        self._show()
        return element

    def __setitem__(self, index: int, value: Any) -> None:
        self.base.write[self._indices[index]] = value
        self._show()

    def _show(self) -> None:
        view, base, part = self._view(), self.base, slice(self.start, self._indices.stop)
        if view is not None and base.read is not base.residency:
            view.read = base.read[part]
            if base.write is not base.residency:
                view.write = view.read

    def make_readable(self) -> None:
        self.base.readable()
        self._show()

    def make_writable(self, discard: bool = False) -> None:
        self.base.writable(discard and len(self) == self.base.length)
        self._show()

    def peek(self, start: int, end: int) -> memoryview:
        return self.base.peek(self.start + start, self.start + end)

    def writable_part(self, start: int, end: int) -> memoryview | None:
        part: memoryview | None = self.base.residency.writable_part(self.start + start, self.start + end)
        return part

    def fill(self, element: bytes, start: int, end: int) -> bool:
        return bool(self.base.residency.fill(element, self.start + start, self.start + end))

    def copy_to(self, target: NumericVector, at: int, start: int, end: int) -> bool:
        target.copy_from(at, self.base, self.start + start, self.start + end)
        return True

    def blank(self, length: int) -> NumericVector | None:
        made: NumericVector | None = self.base.residency.blank(length)
        return made


def view_of(memory: Memory, vector: NumericVector, start: int, end: int) -> NumericVector:
    """A valid range of a vector, which may be a view itself."""
    base, view = vector.whole, type(vector)(end - start, None)
    view.read = view.write = view.residency = Part(view, base, vector.residency.start + start)
    # Code that is matched against a captured vector tests this anyway, and so never takes a view for one.
    view.extents = (view.length,)
    copy = memory.copy_of(base)
    if copy.views is None:
        copy.views = weakref.WeakSet()
    copy.views.add(view)
    return view


def of_bases(uses: Sequence[Use]) -> list[Use]:
    """To write a part of a vector is to keep the rest."""
    return [
        (vector.whole, "inout" if mode == "out" and vector.length < vector.whole.length else mode)
        for vector, mode in uses
    ]


def on_bases(call: Call) -> Call:
    """The same launch, with no view among its uses."""
    offsets = [vector.residency.start * vector.element_type.size for vector, _ in call.uses]

    def pack(ticket: int, addresses: Sequence[int]) -> bytes:
        return call.pack(
            ticket, [address + offset for address, offset in zip(addresses, offsets, strict=True)]
        )

    return replace(call, uses=of_bases(call.uses), pack=pack)
