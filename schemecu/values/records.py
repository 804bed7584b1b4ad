"""Records: one slotted class for each record type."""

from __future__ import annotations


class Record:
    __slots__ = ()
    record_type: RecordType


class RecordType:
    """`slots[i]` is the attribute of an instance of `instance_class` that holds `fields[i]`."""

    __slots__ = ("fields", "instance_class", "name", "slots")

    def __init__(self, name: str, fields: tuple[str, ...], slots: tuple[str, ...]) -> None:
        self.name = name
        self.fields = fields
        self.slots = slots
        self.instance_class: type[Record] = type(name, (Record,), {"__slots__": slots, "record_type": self})

    def __repr__(self) -> str:
        return f"#<record-type {self.name}>"

    def make(self, *values: object) -> Record:
        """An instance, from a value for each field."""
        record = self.instance_class()
        for slot, value in zip(self.slots, values, strict=True):
            setattr(record, slot, value)
        return record

    def values_of(self, record: Record) -> list[object]:
        return [getattr(record, slot) for slot in self.slots]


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
