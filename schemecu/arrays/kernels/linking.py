"""Compiles a kernel's text, and generates the function that launches it.

Most checks in array code compare a coordinate with an extent. If range analysis can drop some by assuming
what held for this launch, there are two kernels: one that assumes so, and one that does not. The stub tests
the assumptions on the host, and a kernel with no checks left need not even be waited for. The other takes
far longer to compile, so that is left until a launch needs it. The usual one compiles in the background.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.job import Kernel
from schemecu.arrays.staging.measures import loops_on_data
from schemecu.device import current
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Parameter
from schemecu.launch.stubs import define
from schemecu.offload import domains, ir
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


def _checks(rendering: Rendering) -> int:
    return sum(len(usage.checks) for usage in rendering.usages.values())


def _lines(unit: Unit) -> frozenset[tuple[str, int]]:
    places = {each.position for function in unit.functions.values() for each in ir.walk(function.body)}
    return frozenset((at.file, at.line) for at in places if at and not at.file.startswith(STDLIB))


def _variant(name: str, rendering: Rendering, arguments: Arguments, text: Text) -> str:
    declarations = arguments.declarations(arguments.spelled, _PREFIX, as_launched=True)
    declarations += [glue.declaration(each.parameter) for each in text.own]
    bounds = f"{text.threads}, {text.resident}" if text.resident > 1 else f"{text.threads}"
    entry = f"{name}_kernel({', '.join(declarations)})"
    kernel = [
        f'extern "C" __global__ void __launch_bounds__({bounds}) {entry} {{',
        f"using namespace {name};",
        f"const Functor functor = {{{', '.join(arguments.values(_PREFIX))}}};",
        *text.statements,
        "}",
    ]
    structs = [rendering.struct("Functor", arguments), *text.structs]
    return "\n".join(
        [f"namespace {name} {{", "using namespace skeleton;", *structs, "}", glue.indented(kernel)]
    )


def _go_on_with_nans(unit: Unit) -> None:
    """After a root that is not real, if a NaN can do no harm. Neighbours can then share their work."""
    statements = [each for function in unit.functions.values() for each in ir.walk(function.body)]
    if not any(isinstance(each, ir.Let) and each.effect == "acts" for each in statements):
        for check in (each for each in statements if isinstance(each, ir.Check)):
            test = check.test.definition if isinstance(check.test, ir.Var) else None
            check.leaves = not (test and test.op in domains.TESTS.values())


def link(unit: Unit, inputs: Sequence[Any], text: Text, trusts_inputs: bool) -> Kernel:
    may_go_astray = trusts_inputs or loops_on_data(unit)
    if not may_go_astray:
        _go_on_with_nans(unit)
    general = Rendering(unit, analyse(unit, Assumptions()))
    renderings, assumptions = {"general": general}, Assumptions(sample_of(inputs))
    if _checks(general) and not unit.careful:
        assuming = Rendering(unit, analyse(unit, assumptions))
        if _checks(assuming) < _checks(general):
            renderings["assuming"] = assuming
    arguments = Arguments(unit, list(renderings.values()))
    variants = {name: _variant(name, each, arguments, text) for name, each in renderings.items()}
    includes = f'#include "skeletons/{text.header}.cuh"\n{SUPPORT}'
    runtime, what, user_lines = current.runtime(), unit.what, _lines(unit)
    head = "\n".join([includes, general.struct_definitions()])
    parameters = (*arguments.parameters, *(own.parameter for own in text.own))

    names: dict[str, Any] = arguments.globals() | {"wait": partial(speculation.wait_for_checks, runtime)}
    spellings = "".join(f", {each}" for each in (*arguments.spellings, *(own.spelling for own in text.own)))

    def load_and_launch(name: str, source: Source, *given: object) -> None:
        function = runtime.load_postponable(source)
        function.name, function.lines = what, user_lines
        names[name] = launcher(function, parameters)
        names[name](*given)

    def launching(name: str) -> list[str]:
        source = Source(what, with_headers(f"{head}\n{variants[name]}"), (f"{name}_kernel",), text.options)
        if name == "assuming" or len(renderings) == 1:
            runtime.preload(source)
        names[name] = partial(load_and_launch, name, source)
        # No array may count as stored before it is known that none of its elements failed.
        waiting = [f"if {text.waits}: wait()"] if _checks(renderings[name]) else []
        return [f"{name}((blocks, 1, 1), ({text.threads}, 1, 1), {text.shared_bytes}{spellings})", *waiting]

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
    return define(what, [heading, *(f"    {line}" for line in (*lines, "return True"))], names)
