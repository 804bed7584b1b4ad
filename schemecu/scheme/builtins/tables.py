"""Gambit's tables: hash tables with a default value, which `equal?` compares by their contents."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.hash_tables import HashTable, copy
from schemecu.values.atoms import ABSENT, TRUE, Symbol
from schemecu.values.data import Aggregate, Pair
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


class Table(HashTable, Aggregate):
    __slots__ = ("default",)

    def __init__(self, same: object, hash_procedure: object, default: object) -> None:
        super().__init__(same, hash_procedure)
        self.default = default

    def __repr__(self) -> str:
        return f"#<table of {len(self.entries)}>"

    def parts(self) -> list[Any]:
        return [self.same, len(self.entries)]

    def paired_parts(self, other: Any) -> list[tuple[Any, Any]]:
        entries = [(entry, other.entries.get(key)) for key, entry in self.entries.items()]
        return [*entries, *super().paired_parts(other)]


primitives["no-default"] = ABSENT


@primitives.define("new-gambit-table")
def new_table(same: object, hash_procedure: object, default: object) -> Table:
    return Table(same, hash_procedure, default)


@primitives.define("table-copy")
def table_copy(value: object) -> Table:
    table = copy(checked("table-copy", HashTable, "a table", value))
    made = Table(table.same, table.hash, getattr(value, "default", ABSENT))
    made.entries, made.buckets = table.entries, table.buckets
    return made


@primitives.define("table-length")
def table_length(table: object) -> int:
    return len(checked("table-length", HashTable, "a table", table).entries)


@primitives.define("checked-table")
def checked_table(who: Symbol, table: object) -> object:
    return checked(who.name, HashTable, "a table", table)


@primitives.define("table-default")
def table_default(table: object, key: object) -> object:
    default = getattr(table, "default", ABSENT)
    if default is ABSENT:
        hint = "give table-ref a default, or make-table an init:"
        raise SchemeError("table-ref: the table has no key", key, kind="key", hint=hint)
    return default


@primitives.define("table-entry")
def table_entry(table: Any, key: object) -> object:
    """A pair of the key and its value, or #f; but #t if only Scheme can apply the table's test."""
    if type(table) is not Table:
        checked("table-ref", HashTable, "a table", table)
    return table.entries.get(table.key_of(key)) if table.buckets is None else TRUE


@primitives.define("table-store!")
def table_store(table: Any, key: object, value: object) -> object:
    """False if only Scheme can apply the table's test."""
    if type(table) is not Table:
        checked("table-set!", HashTable, "a table", table)
    if table.buckets is not None:
        return None
    entry = Pair()
    entry.car = key
    table.entries.setdefault(table.key_of(key), entry).cdr = value
    return TRUE
