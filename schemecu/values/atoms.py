"""The constants, symbols and characters: values compared by identity."""

from __future__ import annotations


class Constant:
    """A value of which there is exactly one."""

    __slots__ = ("_global_name", "_spelling")

    def __init__(self, global_name: str, spelling: str) -> None:
        self._global_name = global_name
        self._spelling = spelling

    def __repr__(self) -> str:
        return self._spelling

    def __reduce__(self) -> str:
        return self._global_name


TRUE = Constant("TRUE", "#t")
NIL = Constant("NIL", "()")
EOF = Constant("EOF", "#<eof>")
UNSPECIFIED = Constant("UNSPECIFIED", "#<unspecified>")
# The default of a primitive's optional parameter, since None is #f.
ABSENT = Constant("ABSENT", "#<absent>")
# Gambit's markers in a list of parameters.
OPTIONAL = Constant("OPTIONAL", "#!optional")
KEY = Constant("KEY", "#!key")
REST = Constant("REST", "#!rest")
# What Gambit finds in a variable that has no value.
UNBOUND = Constant("UNBOUND", "#!unbound")


def boolean(test: object) -> Constant | None:
    """The Scheme boolean for a Python truth value."""
    return TRUE if test else None


class Symbol:
    """A symbol. `symbol` gives the interned one; calling the class makes a fresh one.

    If Gambit would read it as a keyword, as it would `size:`, then `keyword` is its name without the colon.
    """

    __slots__ = ("keyword", "name")

    def __init__(self, name: str) -> None:
        self.name = name
        self.keyword = name[:-1] if name[-1:] == ":" != name else None

    def __repr__(self) -> str:
        return self.name


_symbols: dict[str, Symbol] = {}


def symbol(name: str) -> Symbol:
    found = _symbols.get(name)
    if found is None:
        found = _symbols[name] = Symbol(name)
    return found


def is_keyword(value: object) -> bool:
    return type(value) is Symbol and value.keyword is not None


class Char:
    """A character. There is one for each code point: get it from `CHARS`."""

    __slots__ = ("code", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = ord(text)

    def __repr__(self) -> str:
        return f"#\\{self.text}"


class _CharTable(dict[str, Char]):
    def __missing__(self, text: str) -> Char:
        made = self[text] = Char(text)
        return made


CHARS = _CharTable()
