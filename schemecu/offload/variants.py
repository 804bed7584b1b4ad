"""The two kernels made from a unit, and the generated function that launches the right one.

The fast one assumes what held for the launch that caused the compilation: that sizes fit in 31 bits, that
indices stay in range, that written vectors are distinct. The general one assumes nothing. Few
programs need it, so it is compiled when a launch first does.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import combinations
from typing import Any

from schemecu.device import current
from schemecu.device.protocol import Function
from schemecu.launch.launcher import fast_path
from schemecu.launch.signature import Parameter
from schemecu.launch.stubs import define
from schemecu.offload.arguments import Arguments
from schemecu.offload.ir import Value, Var
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import SUPPORT, Rendering
from schemecu.offload.render.names import identifier, with_headers
from schemecu.offload.unit import Unit
from schemecu.toolchain.source import Source
from schemecu.values.atoms import TRUE
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL

GEOMETRY = ("grid", "block", "shared_bytes")
_MOST_VERDICTS = 256


@dataclass(frozen=True)
class Variant:
    entry: str
    rendering: Rendering
    unaliased: Collection[Value]
    is_fast: bool


@dataclass
class Launch:
    """What a kind of kernel adds to the function that launches it. The strings are Python, over `names`.

    `others` follow the unit's own parameters. The `overwritten` vectors are passed as `out` whenever
    `overwrites_if` holds. Launches with the same `keys` have the same geometry and `settled` values, and if
    their vectors' lengths are the same too, they agree on `overwrites_if`.
    """

    before: list[str] = field(default_factory=list)
    others: list[tuple[Parameter, str]] = field(default_factory=list)
    overwritten: Collection[Value] = ()
    overwrites_if: str = "0"
    result: str = "True"
    keys: Sequence[str] = GEOMETRY
    settled: Collection[str] = tuple(f"{each}[{axis}]" for each in GEOMETRY[:2] for axis in range(3))
    names: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Stub:
    """The text of a function that launches. Its parameters are a geometry and then the unit's inputs.

    It does nothing, and gives False, if a size that the code was compiled for has changed. Otherwise it sets
    the variable `repeat`. After that the test `again`, unless it is empty, does all that the lines would for
    a like call, or else is false and does nothing.
    """

    name: str
    parameters: list[str]
    lines: list[str]
    again: str
    names: dict[str, Any]

    @cached_property
    def function(self) -> Callable[..., Any]:
        heading = f"def stub({', '.join(self.parameters)}):"
        return define(self.name, [heading, *(f"    {line}" for line in self.lines)], dict(self.names))


class Variants:
    """`sample` has the inputs i0, i1 and so on, with `grid` and `block`. Without it nothing is assumed."""

    def __init__(self, unit: Unit, name: str, sample: dict[str, Any] | None, all_declared: bool) -> None:
        self.unit = unit
        self._assumptions = Assumptions(sample)
        self._distinct: list[str] = []
        # Tests that a kernel's arguments are no views of one memory. A launch on a view is never repeated.
        self._apart: list[str] = []
        renderings = [Rendering(unit, analyse(unit, Assumptions()))]
        # A careful run is slow anyway, and with one variant it compiles sooner.
        if sample is not None and not unit.careful:
            renderings.append(Rendering(unit, analyse(unit, self._assumptions)))
        self.arguments = Arguments(unit, renderings, all_declared)
        self.variants = [Variant(f"{identifier(name)}_general", renderings[0], (), False)]
        if sample is not None and len(renderings) > 1:
            unaliased = self._unaliased(renderings[1], sample)
            self.variants.insert(0, Variant(f"{identifier(name)}_fast", renderings[1], unaliased, True))
        self._head, self._kernels = "", dict[str, str]()

    def _unaliased(self, rendering: Rendering, sample: dict[str, Any]) -> set[Value]:
        """The vectors that may be declared `__restrict__`, provided that the tests in `_distinct` hold."""
        written = self.arguments.written
        unaliased: set[Value] = {each.value for each in self.arguments.listed}
        # A compiler may move accesses through a restricted pointer across a barrier.
        if any(usage.synchronises for usage in rendering.usages.values()):
            unaliased -= written
        given = {each.value: each.spelling for each in self.arguments.listed if each.is_given}
        for (first, one), (second, other) in combinations(given.items(), 2):
            if type(sample[one]) is type(sample[other]) and written & {first, second}:
                if sample[one] is sample[other]:
                    unaliased -= {first, second}
                else:
                    self._distinct.append(f"{one} is not {other}")
                    if any(each.mode and each.value in (first, second) for each in self.unit.inputs):
                        is_view = f"{one}.residency.base or {other}.residency.base"
                        self._apart.append(f"not (({is_view}) and overlap({one}, {other}))")
        return unaliased

    def assume_at_most(self, variable: Var, most: int) -> bool:
        """Adds a condition on an input to those of the fast variant, if the sample meets it."""
        value = self._assumptions.given(self.unit.spelled[variable], *self.unit.limits[variable])
        return self._assumptions.assume(f"{value} <= {most}")

    def write(self, prelude: str, kernel: Callable[[Variant], str]) -> None:
        """Sets the text, given that of each variant's kernel."""
        self._head = SUPPORT + prelude + self.variants[0].rendering.struct_definitions()
        self._kernels = {each.entry: kernel(each) for each in self.variants}

    @property
    def text(self) -> str:
        return self._text_of(self._kernels)

    def _text_of(self, entries: Collection[str]) -> str:
        return with_headers("\n".join([self._head, *(self._kernels[each] for each in entries)]))

    def loader(
        self,
        what: str,
        name: str,
        position: Position,
        options: tuple[str, ...] = (),
        folder: str | None = None,
        together: bool = False,
    ) -> Callable[[str], Function]:
        """Gives a kernel by its entry. `what` is for the compiler's messages, and `name` for a launch's.

        Variants that may share variables of C must be loaded `together`.
        """
        runtime, loaded = current.runtime(), dict[str, Function]()
        groups = {each: tuple(self._kernels) if together else (each,) for each in self._kernels}
        sources = {each: Source(what, self._text_of(x), x, options, folder) for each, x in groups.items()}

        def load(entry: str) -> Function:
            if entry not in loaded:
                module = runtime.load(sources[entry])
                for each in groups[entry]:
                    function = loaded[each] = module.functions[each]
                    function.name, function.lines = name, frozenset([(position.file, position.line)])
            return loaded[entry]

        return load

    def stub(self, load: Callable[[str], Function], launch: Launch) -> Stub:
        arguments = self.arguments
        parameters = [*arguments.parameters, *(parameter for parameter, _ in launch.others)]
        outputs = {place for place, each in enumerate(arguments.listed) if each.value in launch.overwritten}
        overwriting = [
            replace(each, mode="out") if i in outputs else each for i, each in enumerate(parameters)
        ]
        signatures = [parameters, overwriting] if outputs else [parameters]
        spellings = [*arguments.spellings, *(spelling for _, spelling in launch.others)]
        vectors = {place: each.spelling for place, each in enumerate(arguments.listed) if each.is_given}
        settled = {"status", *launch.settled, *(f"{each}.length" for each in vectors.values())}
        implied = {place for place, each in enumerate(spellings) if each in settled}
        before = [f"if {arguments.mismatch}: return False"] if arguments.mismatch else []
        before += [*launch.before, *arguments.before]
        can_repeat = self._can_repeat(before, launch)
        keys = self._keys(launch, settled) if can_repeat else []

        def launchers(entry: str) -> tuple[object, ...]:
            paths = (fast_path(load(entry), each, vectors, implied, len(keys)) for each in signatures)
            return tuple((path.launch, path.repeat) for path in paths)

        first, *others = entries = list(self._kernels)
        usual, general = launchers(first), cache(partial(launchers, entries[-1]))
        names = arguments.globals() | launch.names | {"usual": usual, "general": general, "TRUE": TRUE}
        lines = [
            *before,
            *(self._choice(usual, general, names) if others else ["launchers = usual"]),
            f"launch, repeat = launchers[{launch.overwrites_if}]",
            f"launch({', '.join([*GEOMETRY, *spellings, *keys])})",
            *arguments.after,
            f"return {launch.result}",
        ]
        repeated = [
            f"TRUE if {spelling} else None"
            if parameter.type is BOOL and not parameter.is_vector
            else spelling
            for parameter, spelling in zip(parameters, spellings, strict=True)
            if spelling not in settled
        ]
        tests = [f"not ({line.removeprefix('if ').partition(':')[0]})" for line in before]
        again = " and ".join([*tests, f"repeat({', '.join([*repeated, *keys])})"]) if can_repeat else ""
        return Stub(load(first).name, [*GEOMETRY, *arguments.inputs], lines, again, names)

    @property
    def _are_distinct(self) -> str:
        return " and ".join(self._distinct) or "True"

    def _can_repeat(self, before: Sequence[str], launch: Launch) -> bool:
        """A repeat can stand for a launch if the statements around that are all tests, and none holds."""
        arguments = self.arguments
        is_made = any(each.parameter.is_vector and not each.is_given for each in arguments.listed)
        are_tests = all(line.startswith("if ") for line in before)
        return are_tests and not is_made and not arguments.after and launch.result == "True"

    def _keys(self, launch: Launch, settled: Collection[str]) -> list[str]:
        """With the vectors' lengths, these decide which launcher is chosen."""
        assumed = [each for each in self._assumptions.spellings if each not in settled]
        return [*launch.keys, *assumed, *[self._are_distinct] * bool(self._distinct)]

    def _choice(self, fast: object, general: Callable[[], object], names: dict[str, Any]) -> list[str]:
        guard = self._assumptions.guard()
        verdicts: dict[tuple[int, ...], object] = {}

        def decide(key: tuple[int, ...]) -> object:
            if len(verdicts) == _MOST_VERDICTS:
                verdicts.clear()
            verdicts[key] = fast if guard(*key) else general()
            return verdicts[key]

        names.update(verdict=verdicts.get, decide=decide)
        are_apart = " and ".join([self._are_distinct, *self._apart])
        return [
            f"key = ({''.join(f'{each}, ' for each in self._assumptions.spellings)})",
            f"launchers = (verdict(key) or decide(key)) if {are_apart} else general()",
        ]


def sample_of(inputs: Sequence[Any], **others: Any) -> dict[str, Any]:
    return {f"i{index}": value for index, value in enumerate(inputs)} | others
