"""The two kernels made from a unit, and the generated function that launches the right one.

The fast one assumes what held for the launch that caused the compilation: that sizes fit in 31 bits, that
indices stay in range, that written vectors are distinct. The general one assumes nothing. Both are
compiled together, so no value of an argument ever needs another compilation.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from schemecu.device import current
from schemecu.device.protocol import Function
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.launch.stubs import define
from schemecu.offload.arguments import Arguments
from schemecu.offload.ir import Buffer, Value, Var
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import SUPPORT, Rendering
from schemecu.offload.render.names import identifier
from schemecu.offload.unit import Unit
from schemecu.toolchain.source import Source

_MOST_VERDICTS = 256


@dataclass(frozen=True)
class Variant:
    entry: str
    rendering: Rendering
    unaliased: Collection[Value]
    is_fast: bool


class Variants:
    """`sample` has the inputs i0, i1 and so on, with `grid` and `block`. Without it nothing is assumed."""

    def __init__(
        self,
        unit: Unit,
        name: str,
        sample: dict[str, Any] | None,
        all_declared: bool,
        with_status: bool = False,
    ) -> None:
        self._name = name
        self._assumptions = Assumptions(sample)
        self._distinct: list[str] = []
        renderings = [Rendering(unit, analyse(unit, Assumptions()))]
        # A careful run is slow anyway, and with one variant it compiles sooner.
        if sample is not None and not unit.careful:
            renderings.append(Rendering(unit, analyse(unit, self._assumptions)))
        self.arguments = Arguments(unit, renderings, all_declared, with_status)
        self.variants = [Variant(f"{identifier(name)}_general", renderings[0], (), False)]
        if sample is not None and len(renderings) > 1:
            unaliased = self._unaliased(renderings[1], sample)
            self.variants.insert(0, Variant(f"{identifier(name)}_fast", renderings[1], unaliased, True))
        self.text = ""

    def _unaliased(self, rendering: Rendering, sample: dict[str, Any]) -> set[Value]:
        """The vectors that may be declared `__restrict__`, provided that the tests in `_distinct` hold."""
        written = self.arguments.written
        vectors = {
            each.value: each.spelling for each in self.arguments.listed if isinstance(each.value, Buffer)
        }
        unaliased: set[Value] = set(vectors)
        # A compiler may move accesses through a restricted pointer across a barrier.
        if any(usage.synchronises for usage in rendering.usages.values()):
            unaliased -= written
        given = {
            each: name for each, name in vectors.items() if name in sample and type(each) is not PlainBuffer
        }
        for (first, one), (second, other) in combinations(given.items(), 2):
            if first.element is second.element and written & {first, second}:
                if sample[one] is sample[other]:
                    unaliased -= {first, second}
                else:
                    self._distinct.append(f"{one} is not {other}")
        return unaliased

    def assume_at_most(self, variable: Var, most: int) -> bool:
        """Adds a condition on an input to those of the fast variant, if the sample meets it."""
        unit = self.variants[0].rendering.unit
        value = self._assumptions.given(unit.spelled[variable], *unit.limits[variable])
        return self._assumptions.assume(f"{value} <= {most}")

    def write(self, prelude: str, kernel: Callable[[Variant], str]) -> str:
        """Sets the text, given that of each variant's kernel."""
        structs = self.variants[0].rendering.struct_definitions()
        self.text = "\n".join([SUPPORT + prelude + structs, *map(kernel, self.variants)])
        return self.text

    def load(self, what: str, options: tuple[str, ...] = (), folder: str | None = None) -> list[Function]:
        entries = tuple(variant.entry for variant in self.variants)
        module = current.runtime().load(Source(what, self.text, entries, options, folder))
        functions = [module.functions[entry] for entry in entries]
        for function in functions:
            function.name = self._name
        return functions

    def launcher(self, functions: Sequence[Function], parameters: Sequence[Parameter]) -> Callable[..., bool]:
        """`launch(grid, block, shared_bytes, *inputs, *others)`, for the parameters after the unit's own.

        It does nothing, and gives False, if a size that the code was compiled for has changed.
        """
        arguments = self.arguments
        others = [f"o{index}" for index in range(len(parameters) - len(arguments.parameters))]
        launchers = [launcher(function, parameters) for function in functions]
        names = arguments.globals() | {"general": launchers[-1]}
        lines = [f"if {arguments.mismatch}: return False"] if arguments.mismatch else []
        lines += [*arguments.before, *self._choice(launchers, names)]
        lines.append(f"launch({', '.join(['grid, block, shared_bytes', *arguments.spellings, *others])})")
        heading = f"def stub({', '.join(['grid, block, shared_bytes', *arguments.inputs, *others])}):"
        return define(
            self._name,
            [heading, *(f"    {line}" for line in (*lines, *arguments.after, "return True"))],
            names,
        )

    def _choice(self, launchers: Sequence[Launcher], names: dict[str, Any]) -> list[str]:
        if len(launchers) == 1:
            return ["launch = general"]
        guard = self._assumptions.guard()
        verdicts: dict[tuple[int, ...], Launcher] = {}

        def decide(key: tuple[int, ...]) -> Launcher:
            if len(verdicts) == _MOST_VERDICTS:
                verdicts.clear()
            verdicts[key] = launchers[0 if guard(*key) else 1]
            return verdicts[key]

        names.update(verdict=verdicts.get, decide=decide)
        return [
            f"key = ({''.join(f'{each}, ' for each in self._assumptions.spellings)})",
            f"launch = (verdict(key) or decide(key)) if {' and '.join(self._distinct) or True} else general",
        ]


def sample_of(inputs: Sequence[Any], **others: Any) -> dict[str, Any]:
    return {f"i{index}": value for index, value in enumerate(inputs)} | others
