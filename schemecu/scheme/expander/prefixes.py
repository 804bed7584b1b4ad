"""The prefixes that Gambit's `##namespace` gives to the top-level names of one file."""

from __future__ import annotations

from typing import Any

from schemecu.scheme.expander.syntax import elements, strip, syntax_error
from schemecu.values.atoms import Symbol, is_keyword, symbol
from schemecu.values.data import Pair, String
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


def unsupported(position: Position) -> SchemeError:
    message = "##namespace: Gambit's namespaces are not supported, except as the header of a file"
    hint = 'write (##namespace ("PREFIX#")) (##include "~~lib/gambit#.scm"), or use define-library'
    return syntax_error(message, position, hint=hint)


class Prefixes:
    def __init__(self) -> None:
        self._listed: dict[Symbol, Symbol] = {}
        # The prefix of every name that is not listed, and where it was declared.
        self._general: tuple[str, Position] | None = None
        # Whether a header has taken the standard names out from under that prefix.
        self.spares_standard_names = False

    @property
    def is_empty(self) -> bool:
        return not (self._listed or self._general)

    def declare(self, clauses: Any, around: Position) -> None:
        for clause, position in elements(clauses, around):
            parts = [part for part, _ in elements(strip(clause), position, "(PREFIX NAME ...)")]
            if not (parts and isinstance(parts[0], String) and parts[0].text[-1:] in ("", "#")):
                raise syntax_error('##namespace: expected ("PREFIX#" NAME ...), got', position, clause)
            prefix, names = parts[0].text, parts[1:]
            if not names:
                self._listed, self.spares_standard_names = {}, False
                self._general = (prefix, around) if prefix else None
            for name in names:
                pair = (
                    [each for each, _ in elements(name, position)] if isinstance(name, Pair) else [name] * 2
                )
                if len(pair) != 2 or not all(isinstance(each, Symbol) for each in pair):
                    raise syntax_error("##namespace: expected NAME or (ALIAS NAME), got", position, name)
                self._listed[pair[0]] = symbol(prefix + pair[1].name)

    def listed(self, name: Symbol) -> Symbol | None:
        return self._listed.get(name)

    def private(self, name: Symbol) -> Symbol:
        """The name under the general prefix. One that has a prefix already, or is uninterned, takes none."""
        if not self._general or "#" in name.name or is_keyword(name) or name is not symbol(name.name):
            return name
        prefix, position = self._general
        if not self.spares_standard_names:
            raise unsupported(position)
        return symbol(prefix + name.name)

    def plain(self, spelling: str) -> str:
        return spelling.removeprefix(self._general[0]) if self._general else spelling
