"""Records: one slotted class for each record type."""

from __future__ import annotations

from schemecu.values.data import Aggregate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Record:
    __slots__ = ()
    record_type: RecordType


class Structure(Record, Aggregate):
    """A record of Gambit's."""

    __slots__ = ()

    def parts(self) -> list[Any]:
        compared = self.record_type.compared
        return [id(self)] if compared is None else [getattr(self, slot) for slot in compared]


class RecordType:
    """`slots[i]` is the attribute of an instance of `instance_class` that holds `fields[i]`.

    If `base` is the class of another record type, its fields come first.
    """

    __slots__ = ("compared", "fields", "instance_class", "name", "slots", "unprinted")

    def __init__(
        self, name: str, fields: tuple[str, ...], slots: tuple[str, ...], base: type = Record
    ) -> None:
        self.name = name
        self.fields = fields
        self.slots = slots
        # The slots that `equal?` compares, or None to go by identity; and those that are not printed.
        self.compared: tuple[str, ...] | None = None
        self.unprinted: tuple[str, ...] = ()
        inherited = base.record_type.slots if hasattr(base, "record_type") else ()
        members = {"__slots__": tuple([slot for slot in slots if slot not in inherited]), "record_type": self}
        self.instance_class: type[Record] = type(name, (base,), members)

    def __repr__(self) -> str:
        return f"#<record-type {self.name}>"

    def includes(self, other: RecordType | None) -> bool:
        return other is not None and issubclass(other.instance_class, self.instance_class)

    def make(self, *values: object) -> Record:
        """An instance, from a value for each field."""
        record = self.instance_class()
        for slot, value in zip(self.slots, values, strict=True):
            setattr(record, slot, value)
        return record

    def values_of(self, record: Record) -> list[object]:
        return [getattr(record, slot) for slot in self.slots]


def record_types(base: type[Record] = Record) -> list[RecordType]:
    """All that are alive. Of those with one base, the oldest is first."""
    found = [base.record_type] if hasattr(base, "record_type") else []
    return found + [each for derived in base.__subclasses__() for each in record_types(derived)]


class RecordRole:
    """What a procedure made by `define-record-type` does, kept in its attribute `record_role`.

    `kind` is "constructor", "predicate", "accessor" or "modifier". `fields` has the index of the field
    that it reads or sets, or of the field that each of a constructor's arguments fills.
    """

    __slots__ = ("fields", "kind", "record_type")

    def __init__(self, record_type: RecordType, kind: str, fields: tuple[int, ...]) -> None:
        self.record_type = record_type
        self.kind = kind
        self.fields = fields


def record_role(procedure: object) -> RecordRole | None:
    return getattr(procedure, "record_role", None)
