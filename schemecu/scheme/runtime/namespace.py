"""The Python globals of a library or program, and the lazy linking of names in them.

The first character of a global's name says what it is, so no table of links is needed. A name that is
not among the globals falls through to `__builtins__`, which is the `Namespace`. That finds the value and
stores it, so each name is looked for once, and a library or module loads only when it is really used.
"""

from __future__ import annotations

import builtins
import sys
from itertools import repeat

from schemecu.scheme.runtime.global_names import (
    CHARACTER,
    DOOR,
    GATE,
    PYTHON_HOME,
    SYMBOL,
    VARIABLE,
    unbound,
    variable_parts,
)
from schemecu.settings import settings
from schemecu.values.atoms import CHARS, symbol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.scheme.libraries.world import World
    from schemecu.scheme.runtime.unit import Unit

# It is a layer above, and loads when a gate first counts down.
_NATIVE_TIER = "schemecu.native.doors"
_TURNS_BEFORE_DOOR = {"auto": 2000, "eager": 0, "off": None}

# The Python modules whose primitives have been asked for.
python_homes: set[str] = set()


def python_primitives(home: str) -> dict[str, Any]:
    python_homes.add(home)
    module = home.removeprefix(PYTHON_HOME)
    __import__(module)
    table: dict[str, Any] = sys.modules[module].primitives
    return table


class Namespace(dict[str, "Any"]):
    """`fallbacks` gives the imported variable that stands in for one of its own until that is defined."""

    __slots__ = ("fallbacks", "home", "units", "variables", "world")

    def __init__(self, home: str, world: World) -> None:
        self.home = home
        self.world = world
        self.variables: dict[str, Any] = {"__builtins__": self, "__name__": home}
        self.fallbacks: dict[str, str] = {}
        self.units: dict[str, Unit] = {}

    def lookup(self, name: str) -> Any:
        variables = self.variables
        return variables[name] if name in variables else self[name]

    def holder(self, home: str) -> Namespace:
        """Where a home's variables are looked up. Those of a Python module are the same from anywhere."""
        return self if home == self.home or home.startswith(PYTHON_HOME) else self.world.namespace(home)

    def __missing__(self, name: str) -> Any:
        value = self.variables[name] = self._find(name)
        return value

    def _find(self, name: str) -> Any:
        kind = name[0]
        if kind == SYMBOL:
            return symbol(name[1:])
        if kind == CHARACTER:
            return CHARS[chr(int(name[1:]))]
        if kind == GATE:
            turns = _TURNS_BEFORE_DOOR[settings.native]
            return None if turns is None else repeat(None, turns)
        if kind == DOOR:
            __import__(_NATIVE_TIER)
            return sys.modules[_NATIVE_TIER].door(self, name[1:])
        if kind != VARIABLE:
            from schemecu.scheme.runtime import support

            return vars(support)[name] if name in vars(support) else vars(builtins)[name]
        key, home = variable_parts(name)
        if home.startswith(PYTHON_HOME):
            return python_primitives(home)[key]
        if home != self.home:
            other = self.world.namespace(home)
            return other.lookup(name) if key else other.variables
        if key in self.fallbacks:
            return self.lookup(self.fallbacks[key])
        raise unbound(key)
