"""The sources and sinks that join a functor to a skeleton, as cuda_kernels/skeletons/base.cuh describes."""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.arrays.elements import storage_types
from schemecu.launch.signature import Parameter
from schemecu.offload.render.names import c_type
from schemecu.offload.types import StructType, Type
from schemecu.values.scalars import ScalarType

_EACH = ["#pragma unroll", "for (int k = 0; k < N; k++) {"]


def flag(truth: bool) -> str:
    return "true" if truth else "false"


def members(type_: Type, value: str) -> list[str]:
    """An expression for each leaf of a value."""
    if isinstance(type_, StructType):
        return [f"{value}.f{k}" for k in range(len(storage_types(type_)))]
    return [value]


def indented(lines: Sequence[str]) -> str:
    depth, indented = 0, []
    for line in lines:
        depth -= line.startswith("}")
        indented.append("  " * depth + line)
        depth += line.endswith("{")
    return "\n".join(indented) + "\n"


def declaration(parameter: Parameter) -> str:
    assert parameter.type
    if not parameter.is_vector:
        return f"{parameter.type.c_name} {parameter.name}"
    # Blocks talk to each other through what is "inout", so that must not be taken for unchanging.
    pointer = {"in": "const {} *__restrict__ ", "out": "{} *__restrict__ ", "inout": "{} *"}[parameter.mode]
    return pointer.format(parameter.type.c_name) + parameter.name


def source(
    name: str,
    type_: Type,
    rank: int,
    row_rank: int,
    aligned: bool,
    streams: Sequence[tuple[str, ScalarType]],
    handed: Sequence[Type],
    stays: bool,
    index: str,
    is_hasty: bool,
) -> str:
    load = f"skeleton::load<{flag(aligned)}, N>"
    extras = [f"handed{k}" for k in range(len(handed))]
    parameters = [
        "const Input &input",
        *(f"{c_type(kind)} {each}" for kind, each in zip(handed, extras, strict=True)),
    ]
    arguments = ["input.at.flat", *(f"input.at.axes[{axis}]" for axis in range(rank))]
    arguments += [*(f"input.{stream}" for stream, _ in streams), *extras]
    attempt = [
        "using Hasty = void;",
        "SKELETON Value attempt(bool &holds, const Input &input) const {",
        f"return functor.{name}(holds, {', '.join(arguments)});",
        "}",
    ]
    return indented([
        f"struct {name.title()} {{",
        f"using Value = {c_type(type_)};",
        "struct Input {",
        f"Position<{rank}, {index}> at;",
        *(f"{leaf.c_name} {stream};" for stream, leaf in streams),
        "};",
        "const Functor &functor;",
        f"Grid<{rank}, {row_rank}, {index}> grid;",
        *(f"const {leaf.c_name} *{stream};" for stream, leaf in streams),
        "template <int N> SKELETON void fetch(Index row, Index column, Input (&inputs)[N]) const {",
        "auto at = grid.locate(row, column);",
        *(f"const auto {each}s = {load}({each} + at.flat);" for each, _ in streams),
        *_EACH,
        f"inputs[k] = {{{', '.join(['at', *(f'{stream}s.items[k]' for stream, _ in streams)])}}};",
        f"grid.advance<{flag(stays)}>(at);",
        "}",
        "}",
        f"SKELETON Value operator()({', '.join(parameters)}) const {{",
        f"return functor.{name}({', '.join(arguments)});",
        "}",
        *attempt * is_hasty,
        "};",
    ])  # fmt: skip


def sink(type_: Type, aligned: bool, finish: str | None) -> str:
    leaves = list(enumerate(storage_types(type_)))
    fetching = (
        [f"typename {finish.title()}::Input inputs[N];", f"{finish}.fetch(0, index, inputs);"]
        if finish
        else []
    )
    return indented([
        "struct Sink {",
        *(f"{leaf.c_name} *out{k};" for k, leaf in leaves),
        *([f"{finish.title()} {finish};"] if finish else []),
        "template <int N, class... T> SKELETON void store(Index index, const T (&...values)[N]) const {",
        *fetching,
        *(f"Pack<{leaf.c_name}, N> pack{k};" for k, leaf in leaves),
        *_EACH,
        f"const auto value = {f'{finish}(inputs[k], values[k]...)' if finish else '(values[k], ...)'};",
        *(f"pack{k}.items[k] = {member};" for k, member in enumerate(members(type_, "value"))),
        "}",
        *(f"skeleton::store<{flag(aligned)}>(out{k} + index, pack{k});" for k, _ in leaves),
        "}",
        "};",
    ])  # fmt: skip
