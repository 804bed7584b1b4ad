"""Foreign objects, and the C types of pointers and structs that they stand for."""

from __future__ import annotations

import re
from collections import deque
from typing import Any

from schemecu.ffi import safe_points
from schemecu.ffi.c_types import CType, Held, Mismatch, expected, unexpected_null
from schemecu.ffi.native import native
from schemecu.values.atoms import Symbol
from schemecu.values.errors import SchemeError

# None stands for tags that match any.
Tags = tuple[Symbol, ...] | None

# Making foreign objects need not set off a collection, so it releases dropped ones beyond this many.
_MOST_DROPPED = 16
_dropped: deque[tuple[int, int]] = deque()


class Foreign:
    """`address` is 0 once it is released."""

    __slots__ = ("address", "tags")

    def __init__(self, address: int, tags: Tags) -> None:
        self.address = address
        self.tags = tags

    def __repr__(self) -> str:
        place = f"{self.address:#x}" if self.address else "released"
        return f"#<{self.tags[0].name if self.tags else 'foreign'} {place}>"

    def release(self) -> None:
        self.address = 0


class Owner(Foreign):
    """A foreign object with a release function."""

    __slots__ = ("code",)
    code: int

    def release(self) -> None:
        address, self.address = self.address, 0
        if address and (status := native().run(self.code, address)):
            raise SchemeError(
                "foreign-release!: the release function returned the error code",
                status >> 2,
                hint="it should end with return ___FIX(___NO_ERR);",
            )

    def __del__(self) -> None:
        # Not now: as in Gambit, a pointer into the object stays good until the next collection.
        if self.address:
            _dropped.append((self.code, self.address))


def _release_dropped(requested: bool = False) -> bool:
    found = bool(_dropped)
    while _dropped:
        native().run(*_dropped.popleft())
    return found


class ForeignType(CType):
    """`accepted` are the primary tags that it takes, and `release` names a C function."""

    def __init__(self, spelling: str, tags: Tags, accepted: Tags, release: str | None) -> None:
        super().__init__(spelling)
        self.tags = tags
        self.accepted = accepted
        self.release = release

    @property
    def release_code(self) -> str | None:
        """The name of the generated function that calls `release`."""
        return self.release and "___release_with_" + re.sub(r"\W", "_", self.release)

    @property
    def wanted(self) -> str:
        tagged = f" tagged {' or '.join(tag.name for tag in self.tags)}" if self.tags else ""
        return f"a foreign object{tagged}"

    def to_c(self, value: Any, held: Held) -> int:
        if not isinstance(value, Foreign):
            raise expected(self.wanted, value)
        if self.accepted and value.tags and value.tags[0] not in self.accepted:
            raise expected(self.wanted, value)
        if not value.address:
            raise Mismatch("the object has been released:", value)
        return value.address

    def wrap(self, address: int, release: int) -> Foreign:
        if not release:
            return Foreign(address, self.tags)
        owner = Owner(address, self.tags)
        owner.code = release
        safe_points.attend(_release_dropped)
        if len(_dropped) > _MOST_DROPPED:
            _release_dropped()
        return owner


class Pointer(ForeignType):
    nullable = False

    def write(self, slot: str, variable: str) -> str:
        return f"{super().write(slot, variable)} {slot}.___release = {self.release_code or 0};"

    def to_scheme(self, number: int, release: int) -> Foreign | None:
        if not number and not self.nullable:
            raise unexpected_null()
        return self.wrap(number, release) if number else None


class NullablePointer(Pointer):
    nullable = True

    @property
    def wanted(self) -> str:
        return f"{super().wanted}, or #f"

    def to_c(self, value: Any, held: Held) -> int:
        return 0 if value is None else super().to_c(value, held)


class ByValue(ForeignType):
    """A struct, a union or a named type. Its foreign object points to a copy on the C heap."""

    def read(self, slot: str) -> str:
        return f"(*({self.spelling} *){slot}.___address)"

    def write(self, slot: str, variable: str) -> str:
        release = self.release_code or f"___HEAP_RELEASE({variable})"
        return f"{slot}.___address = (void *)___HEAP_COPY({variable}); {slot}.___release = {release};"

    def to_scheme(self, number: int, release: int) -> Foreign:
        if not number:
            raise Mismatch("there is no memory for a copy of it")
        return self.wrap(number, release)
