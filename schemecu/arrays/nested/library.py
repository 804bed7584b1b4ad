"""The way to stdlib/schemecu/flattening.sld, and its primitives, to which `lowerings` gives their meaning."""

from __future__ import annotations

from functools import cache
from typing import Any

from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()


def _define(name: str) -> None:
    @primitives.define(name)
    def on_the_host(*arguments: object) -> object:
        raise SchemeError(f"{name} has a meaning only in flattened code")


for _name in (
    *("last-axis-rows", "same-shapes?", "stack-alike", "neighbour", "array-of-items"),
    *("widened", "bulk", "drift", "rounding-slack", "allowed-drift", "require-associative", "fold-scattered"),
):
    _define(_name)


@cache
def _top_level() -> TopLevel:
    top = TopLevel()
    top.evaluate("(import (schemecu flattening))", "<flattening>")
    return top


@cache
def procedure(name: str) -> Any:
    return _top_level().evaluate(name, "<flattening>")
