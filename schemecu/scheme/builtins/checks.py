"""Checks of arguments, for the other modules here and for the libraries written in Scheme."""

from __future__ import annotations

import os

from schemecu.values.atoms import ABSENT, UNSPECIFIED, Symbol
from schemecu.values.data import String
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable
    from typing import Any, TypeVar

    T = TypeVar("T")

primitives = Primitives()

# Anything smaller is made without asking how much memory the machine has.
_SURELY_FITS = 1 << 27
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def checked(who: str, kind: type[T], wanted: str, value: object) -> T:
    if not isinstance(value, kind):
        raise wrong_type(who, wanted, value)
    return value


def check_types(who: str, kinds: Container[type], wanted: str, values: Iterable[object]) -> None:
    for value in values:
        if type(value) not in kinds:
            raise wrong_type(who, wanted, value) from None


def natural(who: str, value: object) -> int:
    if type(value) is not int or value < 0:
        error = wrong_type(who, "an exact integer that is not negative", value)
        error.kind = "range" if type(value) is int else error.kind
        raise error
    return value


def bad_index(who: str, index: object, length: int) -> SchemeError:
    if type(index) is not int:
        return wrong_type(who, "an exact integer as the index", index)
    valid = f"0 to {length - 1}" if length else "none"
    return SchemeError(
        f"{who}: index out of range for length {length} (valid: {valid}):", index, kind="range"
    )


def checked_index(who: str, index: object, length: int) -> int:
    if type(index) is not int or not 0 <= index < length:
        raise bad_index(who, index, length) from None
    return index


def _checked_bound(who: str, role: str, bound: object, low: int, high: int) -> int:
    if type(bound) is not int:
        raise wrong_type(who, f"an exact integer as the {role}", bound)
    if not low <= bound <= high:
        raise SchemeError(f"{who}: {role} out of range (valid: {low} to {high}):", bound, kind="range")
    return bound


def checked_range(who: str, start: Any, end: Any, length: int) -> tuple[int, int]:
    """The optional `start` and `end` of a procedure, for a sequence of this length."""
    if start is ABSENT:
        return 0, length
    if end is ABSENT:
        end = length
    if type(start) is int and type(end) is int and 0 <= start <= end <= length:
        return start, end
    start = _checked_bound(who, "start", start, 0, length)
    return start, _checked_bound(who, "end", end, start, length)


def checked_target(who: str, at: object, count: int, length: int) -> int:
    """The index from which `count` elements are copied into a sequence of this length."""
    index = _checked_bound(who, "target index", at, 0, length)
    if index + count > length:
        raise SchemeError(
            f"{who}: {count} elements do not fit in a target of length {length} from index", at, kind="range"
        )
    return index


def checked_length(who: str, length: object, bytes_each: int) -> int:
    """The length of something about to be made."""
    count = natural(who, length)
    check_room(who, count * bytes_each)
    return count


def check_room(who: str, nbytes: int) -> None:
    """Linux promises memory that it does not have, and kills the process that uses it. So ask first."""
    if nbytes > _SURELY_FITS and nbytes > (memory := _memory_size()):
        needed = f"{nbytes:,}" if nbytes.bit_length() < 100 else f"about 2^{nbytes.bit_length() - 1}"
        raise SchemeError(
            f"{who}: out of memory: the result needs {needed} bytes, and this machine has {memory:,}",
            kind="memory",
            hint="ask for something smaller",
        )


def _memory_size() -> int:
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        try:
            with open(path, "rb") as file:
                size = min(size, int(file.read()))
        except (OSError, ValueError):
            continue  # No container, or one without a limit.
    return size


@primitives.define("wrong-type")
def raise_wrong_type(who: Symbol, wanted: String, got: object) -> object:
    raise wrong_type(who.name, wanted.text, got)


@primitives.define("check-natural")
def check_natural(who: Symbol, value: object) -> object:
    natural(who.name, value)
    return UNSPECIFIED


@primitives.define("check-procedure")
def check_procedure(who: Symbol, value: object) -> object:
    if not callable(value):
        raise wrong_type(who.name, "a procedure", value)
    return UNSPECIFIED


@primitives.define("check-range")
def check_range(who: Symbol, start: object, end: object, length: int) -> object:
    checked_range(who.name, start, end, length)
    return UNSPECIFIED
