"""Compiles a kernel's text, and generates the function that launches it.

Most checks in array code compare a coordinate with an extent. If range analysis can drop some by assuming
what held for this launch, there are two kernels: one that assumes so, and one that does not. The stub tests
the assumptions on the host, and a kernel with no checks left need not even be waited for. The other takes
far longer to compile, so that is left until a launch needs it. The usual one compiles in the background.
It also has indices of 32 bits, so a kernel that works hard on its indices has both even without checks.

A loop over a few coordinates or weights is much faster unrolled. So the first large launches of a kernel
that has loops get versions of their own, in which the small numbers that bound those loops are constants.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeAlias

from schemecu.arrays import speculation
from schemecu.arrays.kernels import glue, signs
from schemecu.arrays.kernels.job import Kernel
from schemecu.arrays.staging.measures import HEAVY, indexing_work, loop_bounds, loops_on_data
from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Parameter
from schemecu.launch.stubs import define
from schemecu.offload import ir
from schemecu.offload.arguments import Arguments
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.functions import SUPPORT, Rendering
from schemecu.offload.render.names import with_headers
from schemecu.offload.unit import Unit
from schemecu.offload.variants import sample_of
from schemecu.toolchain.shipped import STDLIB
from schemecu.toolchain.source import Source

_PREFIX = "functor_"
_MOST_UNROLLED_TURNS = 32
_MOST_UNROLLED_VERSIONS = 2
_THREADS_WORTH_UNROLLING = 1 << 16
# For each bound of a kernel's loops, its value or None.
_Turns: TypeAlias = tuple[int | None, ...]


@dataclass(frozen=True)
class Own:
    """A kernel parameter beside the unit's, with the Python expression for its argument."""

    parameter: Parameter
    spelling: str


@dataclass(frozen=True)
class Text:
    """What stands around the functor. The stub takes `names` after the arguments that all stubs take."""

    header: str
    structs: Sequence[str]
    statements: Sequence[str]
    threads: int
    resident: int
    own: Sequence[Own]
    names: Sequence[str]
    # A Python test for whether a launch that can fail is waited for. If it is not, the caller must wait.
    waits: str = "True"
    # Of dynamic shared memory.
    shared_bytes: int = 0
    options: tuple[str, ...] = ()
    # The functions that are also called without their retries in f64.
    hasty: Sequence[str] = ()


def _checks(rendering: Rendering) -> int:
    return sum(len(usage.checks) for usage in rendering.usages.values())


def _lines(unit: Unit) -> frozenset[tuple[str, int]]:
    places = {each.position for function in unit.functions.values() for each in ir.walk(function.body)}
    return frozenset((at.file, at.line) for at in places if at and not at.file.startswith(STDLIB))


class _Variant:
    """Launches one rendering of a unit, which it loads when that is first needed."""

    def __init__(self, name: str, unit: Unit, rendering: Rendering, arguments: Arguments, text: Text) -> None:
        self._name, self._unit, self._arguments, self._text = name, unit, arguments, text
        includes = f'#include "skeletons/{text.header}.cuh"\n{SUPPORT}'
        namespace = [f"namespace {name} {{", "using namespace skeleton;"]
        namespace += [rendering.struct("Functor", arguments, hasty=text.hasty), *text.structs, "}"]
        self._head = "\n".join([includes, rendering.struct_definitions(), *namespace])
        self.bounds = [each for each in loop_bounds(unit) if each in arguments.spelled]
        self._launchers: dict[_Turns, Callable[..., object]] = {}

    def source(self, turns: _Turns = ()) -> Source:
        name, arguments, text = self._name, self._arguments, self._text
        declarations = arguments.declarations(arguments.spelled, _PREFIX, as_launched=True)
        declarations += [glue.declaration(each.parameter) for each in text.own]
        limits = f"{text.threads}, {text.resident}" if text.resident > 1 else f"{text.threads}"
        entry = f"{name}_kernel({', '.join(declarations)})"
        known = [
            (bound, count) for bound, count in zip(self.bounds, turns, strict=False) if count is not None
        ]
        kernel = [
            f'extern "C" __global__ void __launch_bounds__({limits}) {entry} {{',
            f"using namespace {name};",
            *(f"{_PREFIX}{arguments.spelled[bound].text} = {count};" for bound, count in known),
            f"const Functor functor = {{{', '.join(arguments.values(_PREFIX))}}};",
            *text.statements,
            "}",
        ]
        whole = with_headers(f"{self._head}\n{glue.indented(kernel)}")
        return Source(self._unit.what, whole, (f"{name}_kernel",), text.options)

    def launcher(self, *bounds: int) -> Callable[..., object]:
        """If it is given the values of the `bounds`, it may be good for those alone."""
        turns = tuple(each if 0 <= each <= _MOST_UNROLLED_TURNS else None for each in bounds)
        if turns not in self._launchers:
            is_spare = len(self._launchers.keys() - {()}) < _MOST_UNROLLED_VERSIONS
            if turns and not (is_spare and any(turns)):
                return self.launcher()
            runtime, source = current.runtime(), self.source(turns)
            runtime.preload(source)
            function = runtime.load_postponable(source)
            function.name, function.lines = self._unit.what, _lines(self._unit)
            parameters = (*self._arguments.parameters, *(own.parameter for own in self._text.own))
            self._launchers[turns] = launcher(function, parameters)
        return self._launchers[turns]


def _go_on_with_nans(unit: Unit) -> None:
    """After a root that is not real, if a NaN can do no harm. Neighbours can then share their work."""
    statements = [each for function in unit.functions.values() for each in ir.walk(function.body)]
    if not any(isinstance(each, ir.Let) and each.effect == "acts" for each in statements):
        for check, _ in signs.domain_checks(unit):
            check.leaves = False


def link(
    unit: Unit, inputs: Sequence[Any], text: Text, trusts_inputs: bool, origins: Mapping[ir.Var, signs.Origin]
) -> Kernel:
    may_go_astray = trusts_inputs or loops_on_data(unit)
    if not may_go_astray:
        _go_on_with_nans(unit)
    general = Rendering(unit, analyse(unit, Assumptions()))
    renderings, assumptions = {"general": general}, Assumptions(sample := sample_of(inputs))
    is_bound_by_indices = indexing_work(unit) >= HEAVY // 8
    if (_checks(general) or is_bound_by_indices) and not unit.careful:
        facts = analyse(unit, assumptions)
        facts.needless.update(signs.needless_checks(unit, origins, assumptions, sample))
        assuming = Rendering(unit, facts)
        if is_bound_by_indices or _checks(assuming) < _checks(general):
            renderings["assuming"] = assuming
    arguments = Arguments(unit, list(renderings.values()))
    variants = {name: _Variant(name, unit, each, arguments, text) for name, each in renderings.items()}
    runtime = current.runtime()
    names: dict[str, Any] = arguments.globals() | {"wait": partial(speculation.wait_for_checks, runtime)}
    spellings = "".join(f", {each}" for each in (*arguments.spellings, *(own.spelling for own in text.own)))

    def load_and_launch(name: str, variant: _Variant, *given: object) -> None:
        names[name] = variant.launcher()
        names[name](*given)

    def launching(name: str) -> list[str]:
        variant, launch = variants[name], name
        names[name], names[f"{name}_for"] = partial(load_and_launch, name, variant), variant.launcher
        if bounds := ", ".join(unit.spelled[each] for each in variant.bounds):
            launch = (
                f"({name}_for({bounds}) if blocks >= {_THREADS_WORTH_UNROLLING // text.threads} else {name})"
            )
        elif name == "assuming" or len(renderings) == 1:
            runtime.preload(variant.source())
        # No array may count as stored before it is known that none of its elements failed.
        waiting = [f"if {text.waits}: wait()"] if _checks(renderings[name]) else []
        return [f"{launch}((blocks, 1, 1), ({text.threads}, 1, 1), {text.shared_bytes}{spellings})", *waiting]

    lines = [f"[{', '.join(arguments.inputs)}] = inputs"]
    lines += [f"if {arguments.mismatch}: return False"] if arguments.mismatch else []
    if may_go_astray:
        names["require_checked"] = partial(speculation.require_checked, runtime)
        lines.append("require_checked()")
    lines += arguments.before
    if "assuming" in renderings:
        names["holds"] = lru_cache(maxsize=64)(assumptions.guard())
        lines += [
            f"if holds({', '.join(assumptions.spellings)}):",
            *(f"    {x}" for x in launching("assuming")),
        ]
        lines += ["else:", *(f"    {x}" for x in launching("general"))]
    else:
        lines += launching("general")
    heading = f"def stub({', '.join(['blocks, inputs, outputs, shape, source_shape', *text.names])}):"
    return define(unit.what, [heading, *(f"    {line}" for line in (*lines, "return True"))], names)
