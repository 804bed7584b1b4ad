"""The record types that the levels of a NumPy structured type stand for. Fields are matched by name."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from schemecu.arrays.elements import is_named
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.records import RecordType, record_types

_STAND_IN = "record"


@cache
def _stand_in(fields: tuple[str, ...]) -> RecordType:
    """For records that the program has no type for."""
    return RecordType(_STAND_IN, fields, tuple(f"field{index}" for index in range(len(fields))))


def _defined() -> list[RecordType]:
    """The latest definition of each name and fields, oldest first."""
    types = record_types()
    return list({(each.name, each.fields): each for each in types if each.name != _STAND_IN}.values())


def _spelled(fields: Sequence[str]) -> str:
    return f"({' '.join(fields)})"


def _has_fields(record_type: RecordType, fields: Sequence[str]) -> bool:
    return sorted(record_type.fields) == sorted(fields)


class RecordTypes:
    """Chooses a type for each record of a file, outermost first: a given one, or else the program's only one.

    Given types with the same fields are taken in turn, and the last serves for all that remain.
    """

    def __init__(self, who: str, given: Sequence[object]) -> None:
        self._who = who
        self._unused = list(map(self._record_type, given))
        self._used: list[RecordType] = []

    def _record_type(self, tag: object) -> RecordType:
        if isinstance(tag, RecordType):
            return tag
        found = next((each for each in reversed(_defined()) if is_named(each, tag)), None)
        if found is None:
            raise wrong_type(self._who, "a record type or its name", tag)
        return found

    def choose(self, fields: tuple[str, ...]) -> RecordType:
        if self._unused and not self._used and not _has_fields(outermost := self._unused[0], fields):
            raise SchemeError(
                f"{self._who}: its records have the fields {_spelled(fields)}, "
                f"and {outermost.name} has {_spelled(outermost.fields)}",
                kind="file",
                hint="give a record type with the file's fields, in any order",
            )
        for each in self._unused:
            if _has_fields(each, fields):
                self._unused.remove(each)
                self._used.append(each)
                return each
        used = [each for each in self._used if _has_fields(each, fields)]
        candidates = used[-1:] or [each for each in _defined() if _has_fields(each, fields)]
        if len(candidates) > 1:
            raise SchemeError(
                f"{self._who}: the fields {_spelled(fields)} are those of "
                f"{' and of '.join(each.name for each in candidates)}",
                kind="file",
                hint="give the types of the file's records after its name, outermost first",
            )
        return candidates[0] if candidates else _stand_in(fields)

    def check_all_used(self) -> None:
        for each in self._unused:
            if each not in self._used:
                raise SchemeError(
                    f"{self._who}: it has no records with the fields of {each.name}, {_spelled(each.fields)}",
                    kind="file",
                    hint="leave that type out",
                )
