"""A matcher reads the variables of a procedure that was captured before, and gives their values if the
shape is still the same:

    def stub(v0):
        if v0.__code__ is not k0: return None
        v1 = k1(v0)                                   # the variable `scale`
        if type(v1) is not float: return None
        v2 = k2(v0)                                   # the variable `x`
        if type(v2) is not k3: return None
        return (v1, v2)
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from schemecu.launch.stubs import define
from schemecu.values.atoms import TRUE
from schemecu.values.errors import SchemeError

Matcher: TypeAlias = Callable[[Any], tuple[Any, ...] | None]


@dataclass(frozen=True)
class MatcherSource:
    """A matcher's `source`: its tests, and an expression for each captured value."""

    tests: Sequence[str]
    results: Sequence[str]

    def followed_by(self, statements: Sequence[str]) -> list[str]:
        return [
            "try:",
            *(f"    {line}" for line in (*self.tests, *statements)),
            "except (AttributeError, KeyError, ValueError, SchemeError):",
            "    return None",
        ]


class MatcherWriter:
    """Its argument is `v0`. `values` are what it would give now."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._results: list[str] = []
        self._lines: list[str] = []
        self._names: dict[str, Any] = {"TRUE": TRUE, "SchemeError": SchemeError}
        self._distinct: list[str] = []

    def constant(self, value: object) -> str:
        name = f"k{len(self._names)}"
        self._names[name] = value
        return name

    def hold(self, expression: str) -> str:
        held = f"v{len(self._lines) + 1}"
        self._lines.append(f"{held} = {expression}")
        return held

    def require(self, test: str) -> None:
        self._lines.append(f"if not ({test}): return None")

    def require_same(self, expression: str, value: object) -> None:
        self.require(f"{expression} is {self.constant(value)}")

    def require_outcome(self, function: Callable[[Any], object], held: str, outcome: object) -> None:
        self.require(f"{self.constant(function)}({held}) == {self.constant(outcome)}")

    def require_distinct(self, held: str) -> None:
        """From all the others that are named here."""
        self._distinct.append(held)

    def give(self, expression: str, value: object) -> None:
        self._results.append(expression)
        self.values.append(value)

    def finish(self) -> Matcher:
        count = len(self._distinct)
        distinct = f"if len(set(map(id, [{', '.join(self._distinct)}]))) < {count}: return None"
        source = MatcherSource([*self._lines, *[distinct] * (count > 1)], self._results)
        lines = source.followed_by([f"return ({''.join(f'{result}, ' for result in self._results)})"])
        match = define("match", ["def stub(v0):", *(f"    {line}" for line in lines)], self._names)
        match.__dict__["source"] = source
        return match
