"""A unit as a C++ struct that a skeleton can call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from schemecu.launch.stubs import define
from schemecu.offload.arguments import Arguments
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import SUPPORT, Rendering
from schemecu.offload.render.names import c_type
from schemecu.offload.unit import Unit


class Functor:
    """A kernel takes `declarations`, and makes the struct from them with the expression `construction`.

    Its launcher takes `parameters`, whose values `arguments` picks from the unit's inputs. A vector that
    is written must not be given twice. A failed check makes its method return zeros.
    """

    c_type = staticmethod(c_type)

    def __init__(self, unit: Unit, name: str) -> None:
        rendering = Rendering(unit, analyse(unit, Assumptions()))
        listed = self._listed = Arguments(unit, [rendering])
        prefix = f"{name.lower()}_"
        self.definition = SUPPORT + rendering.struct_definitions() + rendering.struct(name, listed)
        self.declarations = listed.declarations(listed.spelled, prefix)
        self.construction = f"{name}{{{', '.join(listed.identifiers(prefix))}}}"
        self.parameters = listed.parameters
        self._mismatch = unit.mismatch
        self.can_fail = listed.can_fail

    @cached_property
    def arguments(self) -> Callable[[Sequence[Any]], tuple[Any, ...] | None]:
        """From the inputs to the arguments; None if the size of a local vector has changed."""
        listed = self._listed
        lines = [
            "def stub(inputs):",
            f"    [{', '.join(listed.inputs)}] = inputs",
            *([f"    if {self._mismatch}: return None"] if self._mismatch else []),
            *(f"    {line}" for line in listed.before),
            f"    return ({''.join(f'{each}, ' for each in listed.spellings)})",
        ]
        return define("arguments", lines, listed.globals())
