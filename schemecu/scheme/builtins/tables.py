"""Gambit's tables: hash tables with a default value, which `equal?` compares by their contents."""

from __future__ import annotations

from time import thread_time
from weakref import WeakSet

from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.hash_tables import HashTable, clear, copy
from schemecu.values import collection
from schemecu.values.atoms import ABSENT, NIL, TRUE, Char, Constant, Symbol
from schemecu.values.data import Aggregate, Pair, cons, from_list
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives
from schemecu.values.reachability import Holder, sole_holders, unreachable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()
_FEWEST_SWEPT = 1024
# A sweep may walk all that the keys reach. The longer it takes, the more entries are added before the next.
_ADDITIONS_FOR_A_SECOND = 50_000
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


class _WeakPart(Holder):
    """An entry's key or value, which is taken out of the entry during a sweep."""

    __slots__ = ("entry", "slot")

    def __init__(self, entry: Pair, slot: str) -> None:
        self.entry, self.slot, self.testator = entry, slot, getattr(entry, slot)
        setattr(entry, slot, None)


class WeakTable(Table):
    """Drops an entry whose weak key or value nothing else reaches: as it grows, and at `collect-garbage`."""

    __slots__ = ("__weakref__", "sweep_at", "weak_slots")

    def __init__(self, same: object, hash_procedure: object, default: object, weak_slots: list[str]) -> None:
        super().__init__(same, hash_procedure, default)
        self.weak_slots = weak_slots
        self.sweep_at = _FEWEST_SWEPT
        _weak_tables.add(self)

    def sweep(self, is_requested: bool) -> None:
        """The dicts hold keys too, so they are emptied and filled again."""
        started = thread_time()
        entries = list(self.entries.values())
        codes = {
            self.entries[self.key_of(key)]: code
            for code, keys in (self.buckets or {}).items()
            for key in from_list("table", keys)
        }
        dead: set[Pair] = set()
        try:
            clear(self)
            dead = _dead_entries(entries, self.weak_slots, is_requested)
        finally:
            for entry in entries:
                if entry not in dead:
                    self.entries[self.key_of(entry.car)] = entry
                    if self.buckets is not None:
                        self.buckets[codes[entry]] = cons(entry.car, self.buckets.get(codes[entry], NIL))
        paid_off = int((thread_time() - started) * _ADDITIONS_FOR_A_SECOND)
        self.sweep_at = len(self.entries) + max(_FEWEST_SWEPT, len(self.entries), paid_off)


def _dead_entries(entries: list[Pair], weak_slots: list[str], is_requested: bool) -> set[Pair]:
    """Unless a collection was requested, cycles are sought only if most entries seem to be alive."""
    parts: list[_WeakPart] = []
    try:
        for entry in entries:
            parts += [
                _WeakPart(entry, slot) for slot in weak_slots if type(getattr(entry, slot)) not in _IMMEDIATE
            ]
        verdicts = sole_holders(parts)
        if is_requested or 2 * sum(verdicts) < len(entries):
            verdicts = unreachable(parts)
        return {part.entry for part, is_dead in zip(parts, verdicts, strict=True) if is_dead}
    finally:
        for part in parts:
            setattr(part.entry, part.slot, part.testator)


def _sweep_all() -> bool:
    for table in list(_weak_tables):
        table.sweep(is_requested=True)
    return False


_weak_tables: WeakSet[WeakTable] = WeakSet()
collection.finalisers.append(_sweep_all)
primitives["no-default"] = ABSENT


@primitives.define("new-gambit-table")
def new_table(same: object, hash_procedure: object, default: object, *weakness: object) -> Table:
    """`weakness` is that of the keys, and of the values."""
    slots = [slot for slot, is_weak in zip(("car", "cdr"), weakness, strict=True) if is_weak is not None]
    return WeakTable(same, hash_procedure, default, slots) if slots else Table(same, hash_procedure, default)


@primitives.define("table-copy")
def table_copy(value: object) -> Table:
    table = copy(checked("table-copy", HashTable, "a table", value))
    settings = table.same, table.hash, getattr(value, "default", ABSENT)
    made = WeakTable(*settings, value.weak_slots) if isinstance(value, WeakTable) else Table(*settings)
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
            table.sweep(is_requested=False)
    if table.buckets is not None:
        return None
    entry = Pair()
    entry.car = key
    table.entries.setdefault(table.key_of(key), entry).cdr = value
    return TRUE
