"""Gambit's tables: hash tables with a default value, which `equal?` compares by their contents."""

from __future__ import annotations

from sys import getrefcount
from weakref import WeakSet

from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.hash_tables import HashTable, copy
from schemecu.values import collection
from schemecu.values.atoms import ABSENT, TRUE, Char, Constant, Symbol
from schemecu.values.data import Aggregate, Pair, cons
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()
_FEWEST_SWEPT = 1024
_IMMEDIATE = (int, Char, Symbol, Constant, type(None))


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


class WeakTable(Table):
    """Drops an entry whose weak key or value nothing else holds: as it doubles, and at `collect-garbage`.

    Pairs and strings have no weak references, so it goes by their reference counts.
    """

    __slots__ = ("__weakref__", "sweep_at", "weak_parts")

    def __init__(self, same: object, hash_procedure: object, default: object, weak_parts: list[str]) -> None:
        super().__init__(same, hash_procedure, default)
        self.weak_parts = weak_parts
        self.sweep_at = _FEWEST_SWEPT
        _weak_tables.add(self)

    def sweep(self) -> None:
        """An entry that is made here tells the counts of what only the table holds."""
        entries = list(self.entries.values())
        self.entries.clear()
        entries.append(cons(Pair(), Pair()))
        for part in self.weak_parts:
            counts = [getrefcount(getattr(entry, part)) - (entry.car is entry.cdr) for entry in entries]
            entries = [
                entry
                for entry, count in zip(entries, counts, strict=True)
                if count > counts[-1] or type(getattr(entry, part)) in _IMMEDIATE or entry is entries[-1]
            ]
        self.entries.update([(self.key_of(entry.car), entry) for entry in entries[:-1]])
        self.sweep_at = max(_FEWEST_SWEPT, 2 * len(self.entries))


def _sweep_all() -> bool:
    for table in list(_weak_tables):
        table.sweep()
    return False


_weak_tables: WeakSet[WeakTable] = WeakSet()
collection.finalisers.append(_sweep_all)
primitives["no-default"] = ABSENT


@primitives.define("new-gambit-table")
def new_table(same: object, hash_procedure: object, default: object, *weakness: object) -> Table:
    """`weakness` is that of the keys, and of the values."""
    table = Table(same, hash_procedure, default)
    parts = [part for part, is_weak in zip(("car", "cdr"), weakness, strict=True) if is_weak is not None]
    return WeakTable(same, hash_procedure, default, parts) if parts and table.buckets is None else table


@primitives.define("table-copy")
def table_copy(value: object) -> Table:
    table = copy(checked("table-copy", HashTable, "a table", value))
    settings = table.same, table.hash, getattr(value, "default", ABSENT)
    made = WeakTable(*settings, value.weak_parts) if isinstance(value, WeakTable) else Table(*settings)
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
        if type(table) is WeakTable and len(table.entries) >= table.sweep_at:
            table.sweep()
    if table.buckets is not None:
        return None
    entry = Pair()
    entry.car = key
    table.entries.setdefault(table.key_of(key), entry).cdr = value
    return TRUE
