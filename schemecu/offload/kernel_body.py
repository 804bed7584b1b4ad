"""A kernel whose body is Scheme."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.device.runtime import Runtime
from schemecu.launch.plain_vectors import Converted
from schemecu.launch.signature import Declaration, Launcher, Parameter
from schemecu.launch.sources import folder_of
from schemecu.launch.stubs import define
from schemecu.offload.builder import Builder
from schemecu.offload.capture import capture, matcher_of
from schemecu.offload.fusing import fused
from schemecu.offload.indexing.accesses import Accesses
from schemecu.offload.indexing.coverage import overwriting
from schemecu.offload.ir import Buffer, Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.staged import Closure
from schemecu.offload.unit import Rules, Unit
from schemecu.offload.variants import GEOMETRY, Launch, Stub, Variants, sample_of
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import U8

primitives = Primitives()

_RULES = Rules(
    assignment_hint="keep {name} in a vector and use atomic-add! or its kin, or bind it inside the kernel",
    read_only_hint="declare the parameter as inout",
    has_threads=True,
)
# After a parameter's name, it names the extra one with the tags of a plain vector.
_TAGS = " tags"
_FAST_MATH = {"--use_fast_math", "-use_fast_math"}


@dataclass(frozen=True)
class _Compiled:
    text: str
    unit: Unit
    stub: Stub
    written: set[Buffer]


@lru_cache(MOST_ENTRIES)
def _compilations(runtime: Runtime, declaration: Declaration, shape: CaptureShape) -> list[_Compiled]:
    """One for each set of sizes of shared and local vectors. A `cuda-lambda` in a loop finds them again."""
    return []


class SchemeBody:
    def __init__(self, procedure: Callable[..., Any]) -> None:
        self._procedure = procedure
        self._declaration: Declaration | None = None
        self._plain: Mapping[str, Converted] = {}
        # The globals of the launcher.
        self._names: dict[str, Any] = {"repeat": None, "procedure": procedure}

    @contextmanager
    def given(self, plain: Mapping[str, Converted]) -> Iterator[None]:
        repeat, self._names["repeat"], self._plain = self._names["repeat"], None, plain
        try:
            yield
        finally:
            self._names["repeat"], self._plain = repeat, {}

    def bind(self, declaration: Declaration) -> Launcher:
        self._declaration = declaration
        # It is generated because starred arguments are slow.
        given = ", ".join([*GEOMETRY, *(f"i{index}" for index in range(len(declaration.parameters)))])
        lines = [f"def stub({given}):", f"    repeat and repeat(procedure, {given}) or launch_anew({given})"]
        self._names["launch_anew"] = partial(self._launch_anew, declaration)
        return define(declaration.name, lines, self._names)

    def _launch_anew(self, declaration: Declaration, *arguments: Any) -> None:
        shape, values = capture(self._procedure)
        tagged = [x.name for x in declaration.parameters if x.name in self._plain and x.mode != "in"]
        if tagged:
            tags = [Parameter(name + _TAGS, "inout", U8) for name in tagged]
            declaration = replace(declaration, parameters=(*declaration.parameters, *tags))
            arguments += tuple(self._plain[name].tags for name in tagged)
        sample = sample_of((*arguments[3:], *values), grid=arguments[0], block=arguments[1])
        known = _compilations(current.runtime(), declaration, shape)
        compiled = _matching(known, sample)
        if compiled is None:
            known.append(compiled := _compile(declaration, shape, values, sample))
        for name, plain in self._plain.items():
            _refuse_second_name(declaration, name, plain.vector, compiled, values, is_written=name in tagged)
        stub = compiled.stub
        matcher = matcher_of(self._procedure, shape)
        self._names["repeat"] = fused(matcher, stub, stub.parameters[: len(arguments)])
        stub.function(*arguments, *values)

    def source(self) -> str:
        """What was compiled for the procedure as it is now. Before any launch, the general variant."""
        declaration = self._declaration
        assert declaration
        shape, values = capture(self._procedure)
        sample = sample_of((*declaration.parameters, *values))
        compiled = _matching(_compilations(current.runtime(), declaration, shape), sample)
        return compiled.text if compiled else _translate(declaration, shape, values, None)[0].text


def _refuse_second_name(
    declaration: Declaration,
    name: str,
    vector: object,
    compiled: _Compiled,
    values: Sequence[Any],
    is_written: bool,
) -> None:
    """A plain vector that is both passed and captured goes to the device twice."""
    for captured, value in zip(compiled.unit.inputs[len(declaration.parameters) :], values, strict=True):
        if value is vector and (is_written or captured.value in compiled.written):
            raise SchemeError(
                f"{declaration.name}: parameter {name}: the body also has this plain vector as "
                f"{captured.value.name}, and writes it",
                hint="use it under one name, or make it a numeric vector",
            )


def _matching(known: Sequence[_Compiled], sample: dict[str, Any]) -> _Compiled | None:
    return next((each for each in known if each.unit.is_good_for(sample)), None)


def _translate(
    declaration: Declaration, shape: CaptureShape, values: Sequence[Any], sample: dict[str, Any] | None
) -> tuple[Variants, Position]:
    """Gives the kernels, and where their source is."""
    unit = Unit(declaration.name, _RULES, declaration.checked)
    # That option asks for a float's range to be given up.
    unit.has_headroom &= _FAST_MATH.isdisjoint(declaration.options)
    declared = {parameter.name: _declare(unit, parameter) for parameter in declaration.parameters}
    for name, vector in list(declared.items()):
        if isinstance(vector, Buffer) and isinstance(tags := declared.pop(name + _TAGS, None), Buffer):
            unit.tags[vector] = tags
    procedure = unit.captured(shape, values)
    assert isinstance(procedure, Closure)

    def build(builder: Builder) -> None:
        builder.position = procedure.code.position
        builder.call(procedure, *declared.values())

    unit.function("kernel", (), build)
    variants = Variants(unit, declaration.name, sample, all_declared=True)
    variants.write(
        declaration.prelude,
        lambda each: each.rendering.kernel(each.entry, variants.arguments, each.unaliased),
    )
    return variants, procedure.code.position


def _declare(unit: Unit, parameter: Parameter) -> Value:
    assert parameter.type
    if parameter.is_vector:
        # An `out` vector keeps what the body leaves unwritten, except that `--check` looks for such elements.
        mode = "inout" if parameter.mode == "out" and not unit.careful else parameter.mode
        return unit.vector(parameter.name, parameter.type, mode)
    return unit.scalar(parameter.name, parameter.type)


def _overwriting(declaration: Declaration, variants: Variants, sample: dict[str, Any]) -> Launch:
    """A launch that passes as `out` those that are declared so, and are wholly written but never read."""
    unit, guards = variants.unit, {}
    for parameter, given in zip(declaration.parameters, unit.inputs, strict=False):
        if (
            parameter.mode == "out"
            and isinstance(given.value, Buffer)
            and given.value not in variants.arguments.read
        ):
            guards[given.value] = overwriting(Accesses(unit, unit.functions["kernel"]), given.value, sample)
    proved = {buffer: guard for buffer, guard in guards.items() if guard}
    return Launch(overwritten=proved, overwrites_if=" and ".join(dict.fromkeys(proved.values())) or "0")


def _compile(
    declaration: Declaration, shape: CaptureShape, values: Sequence[Any], sample: dict[str, Any]
) -> _Compiled:
    variants, position = _translate(declaration, shape, values, sample)
    # Without a prelude nothing of the user's is included, so a program that moves keeps its kernels.
    has_includes = declaration.prelude or declaration.options
    what = f"kernel {declaration.name}"
    folder = folder_of(position) if has_includes else None
    load = variants.loader(what, declaration.name, position, declaration.options, folder, bool(has_includes))
    launch = _overwriting(declaration, variants, sample)
    if needed := max(usage.dynamic_shared_bytes for usage in variants.variants[-1].rendering.usages.values()):
        launch.before.append(f"shared_bytes = max(shared_bytes, {needed})")
    return _Compiled(variants.text, variants.unit, variants.stub(load, launch), variants.arguments.written)


@primitives.define("scheme-kernel-body")
def scheme_kernel_body(procedure: Callable[..., Any]) -> SchemeBody:
    return SchemeBody(procedure)
