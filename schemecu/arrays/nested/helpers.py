"""The primitives of stdlib/schemecu/flattening.sld, to which `lowerings` gives their meaning."""

from __future__ import annotations

from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()


def _define(name: str) -> None:
    @primitives.define(name)
    def on_the_host(*arguments: object) -> object:
        raise SchemeError(f"{name} has a meaning only in flattened code")


for _name in ("last-axis-rows", "same-shapes?", "stack-alike", "neighbour"):
    _define(_name)
