"""Turns graphs of Scheme data, core code and macros into bytes for the cache, and back.

Unlike `pickle`, it costs nothing to import, keeps symbols interned, and takes data of any depth.
The stored form is a table of entries that refer to each other by index.
"""

from __future__ import annotations

import marshal
import sys

from schemecu.values.atoms import CHARS, Char, Symbol, symbol
from schemecu.values.data import Pair
from schemecu.values.position import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PLAIN, _SYMBOL, _CHAR, _POSITION, _TUPLE, _GLOBAL, _NUMERIC, _EXTERNAL = range(8)
# These are made empty and filled in later, so they may be part of a cycle.
_PAIR, _LIST, _DICT, _OBJECT = range(8, 12)
_PLAIN_TYPES = frozenset((int, float, str, bytes, bool, type(None), type((lambda: None).__code__)))


class Unfreezable(Exception):
    """The graph holds something that lives only in this process, such as a procedure or a port."""


class _Freezer:
    def __init__(self, external: Callable[[Any], Any] | None) -> None:
        self.external = external
        self.entries: list[Any] = []
        self.indices: dict[int, int] = {}
        # Every object seen, so that no identity is reused.
        self.seen: list[Any] = []
        self.unfilled: list[tuple[Any, int]] = []
        self.layouts: dict[type, Any] = {}

    def index(self, value: Any) -> int:
        found = self.indices.get(id(value))
        if found is None:
            entry = self._leaf(value)
            found = self.indices[id(value)] = len(self.entries)
            self.entries.append(entry)
            self.seen.append(value)
            if entry is None:
                self.unfilled.append((value, found))
        return found

    def _leaf(self, value: Any) -> Any:
        """The entry of something that is made in one go, after its parts; else None."""
        kind = type(value)
        if kind in _PLAIN_TYPES:
            return _PLAIN, value
        if kind is Position:
            return _POSITION, value.file, value.line, value.column
        if kind is Symbol and symbol(value.name) is value:
            return _SYMBOL, value.name
        if kind is Char:
            return _CHAR, value.text
        if kind is tuple:
            return _TUPLE, [self.index(item) for item in value]
        if kind is Pair:
            return None
        if self.external is not None and (name := self.external(value)) is not None:
            return _EXTERNAL, name
        if kind in self.layouts or kind is list:
            return None
        if hasattr(kind, "element_type"):
            return _NUMERIC, value.element_type.tag, value.readable().tobytes()
        if kind.__module__.startswith("schemecu.") and "__reduce__" in vars(kind):
            return _GLOBAL, kind.__module__, value.__reduce__()
        return None

    def _layout(self, kind: type) -> tuple[str, str, tuple[str, ...]]:
        module = kind.__module__
        is_data = module.startswith(("schemecu.values.", "schemecu.scheme.")) and not kind.__dictoffset__
        if (
            not is_data
            or ".builtins." in module
            or getattr(sys.modules[module], kind.__name__, 0) is not kind
        ):
            raise Unfreezable(kind.__name__)
        slots = [slot for base in kind.__mro__ for slot in vars(base).get("__slots__", ())]
        return module, kind.__name__, tuple(slots)

    def fill(self) -> None:
        index, layouts = self.index, self.layouts
        while self.unfilled:
            value, at = self.unfilled.pop()
            kind = type(value)
            entry: tuple[Any, ...]
            if kind is Pair:
                entry = _PAIR, index(value.car), index(value.cdr)
            elif kind is list:
                entry = _LIST, [index(item) for item in value]
            elif kind is dict:
                entry = _DICT, [(index(key), index(item)) for key, item in value.items()]
            else:
                layout = layouts.get(kind) or layouts.setdefault(kind, self._layout(kind))
                entry = _OBJECT, layout, [index(getattr(value, slot)) for slot in layout[2]]
            self.entries[at] = entry


def freeze(root: object, external: Callable[[Any], Any] | None = None) -> bytes:
    """`external` may give a name for an object that belongs elsewhere; `thaw` gets the name back."""
    freezer = _Freezer(external)
    first = freezer.index(root)
    freezer.fill()
    return marshal.dumps((first, freezer.entries))


def _member(module: str, name: str) -> Any:
    if module not in sys.modules:
        __import__(module)
    return getattr(sys.modules[module], name)


def _make(entry: Any, made: list[Any], external: Any) -> Any:
    tag = entry[0]
    if tag == _OBJECT:
        return object.__new__(_member(entry[1][0], entry[1][1]))
    if tag == _PAIR:
        return Pair()
    if tag == _PLAIN:
        return entry[1]
    if tag == _POSITION:
        return Position(entry[1], entry[2], entry[3])
    if tag == _SYMBOL:
        return symbol(entry[1])
    if tag == _TUPLE:
        return tuple([made[index] for index in entry[1]])
    if tag == _CHAR:
        return CHARS[entry[1]]
    if tag == _GLOBAL:
        return _member(entry[1], entry[2])
    if tag == _EXTERNAL:
        return external(entry[1])
    if tag == _NUMERIC:
        from schemecu.values.numeric_vectors import vector_from_bytes
        from schemecu.values.scalars import BY_SPELLING

        return vector_from_bytes(BY_SPELLING[entry[1]], entry[2])
    return [] if tag == _LIST else {}


def thaw(frozen: bytes, external: Callable[[Any], Any] | None = None) -> Any:
    first, entries = marshal.loads(frozen)
    made: list[Any] = []
    for entry in entries:
        made.append(_make(entry, made, external))
    tables = []
    set_slot = object.__setattr__
    for value, entry in zip(made, entries, strict=True):
        tag = entry[0]
        if tag == _PAIR:
            value.car = made[entry[1]]
            value.cdr = made[entry[2]]
        elif tag == _OBJECT:
            for slot, index in zip(entry[1][2], entry[2], strict=True):
                set_slot(value, slot, made[index])
        elif tag == _LIST:
            value += [made[index] for index in entry[1]]
        elif tag == _DICT:
            tables.append((value, entry[1]))
    # Last, since a key may be hashed by its contents.
    for table, pairs in tables:
        table.update([(made[key], made[item]) for key, item in pairs])
    return made[first]
