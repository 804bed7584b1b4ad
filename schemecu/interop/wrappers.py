"""The Scheme values that stand for things of Python's."""

from __future__ import annotations

from types import ModuleType


class PythonObject:
    """A Python object that Scheme has no form for. `note` says why, where that is not plain."""

    __slots__ = ("__weakref__", "note", "value")

    def __init__(self, value: object, note: str = "") -> None:
        self.value = value
        self.note = note

    def __repr__(self) -> str:
        name = f" {self.value.__name__}" if isinstance(self.value, ModuleType) else ""
        return f"#<python {type(self.value).__name__}{name}{self.note}>"


class Keyword:
    """An argument passed by name."""

    __slots__ = ("name", "value")

    def __init__(self, name: str, value: object) -> None:
        self.name = name
        self.value = value

    def __repr__(self) -> str:
        return f"#<py-keyword {self.name}>"
