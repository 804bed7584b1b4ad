"""Saying by name what only a GPU can run, where the C++ compiler merely fails on it."""

from __future__ import annotations

import re

from schemecu.device.cpu.text import code_only, position_at
from schemecu.device.protocol import BeyondDevice
from schemecu.toolchain import probe
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

# The dialect marks declarations with these words.
_MARKED = re.compile(r"needs a GPU: ([^\n\"]+)")
_ASSEMBLY_TROUBLE = re.compile(
    r"Assembler messages|<inline asm>|error in backend"
    r"|error: [^\n]*(\basm\b|constraint|mnemonic|operand number|%-letter)"
)
_MISSING_HEADER = re.compile(r"([\w./]+)(?:: No such file|' file not found)")
_GPU_HEADER = re.compile(
    r"cub/|thrust/|cuda/|cooperative_groups/|cuda_\w+\.h|mma\.h|cu(rand|blas|fft|sparse)"
)
_UNKNOWN_NAME = re.compile(
    r"'(\w+)' (?:was not declared|does not name|has not been)|(?:identifier|named?) '(\w+)'"
)
_NAMES = (
    (r"texture|surface|cuda(Texture|Resource|Channel)\w+", "textures"),
    (r"nvcuda|wmma", "tensor cores"),
    (r"cuda[A-Z]\w+", "calls of the CUDA runtime"),
    (r"__(cluster|cvta|pipeline|mbarrier)\w+|this_cluster", "clusters and asynchronous copies"),
    (r"__vi(add|b)?(min|max)\w+|__is(Global|Shared|Constant|Local)|cyl_bessel_i[01]f?", "this intrinsic"),
)


def refusal(name: str, what: str, position: Position | None) -> BeyondDevice:
    return BeyondDevice(
        f"cannot compile {name}: the CPU device cannot run {what}",
        kind="compile",
        hint="run it on a GPU, or give it another way under #ifdef SCHEMECU_CPU",
        position=position,
    )


def explain(error: CompileError, source: Source) -> SchemeError:
    """A refusal if that is why the compilation failed, and otherwise the best error that there is."""
    first = error.errors[0].words if error.errors else ""
    code = code_only(source.text)
    if marked := _MARKED.search(error.output):
        return refusal(source.name, marked[1], error.position)
    if _ASSEMBLY_TROUBLE.search(error.output):
        return refusal(source.name, "inline PTX (asm)", error.position or _find(r"\b_*asm_*\b", code, source))
    if (header := _MISSING_HEADER.search(first)) and _GPU_HEADER.match(header[1]):
        return refusal(source.name, f"<{header[1]}>", error.position)
    if unknown := _UNKNOWN_NAME.search(first):
        name = unknown[1] or unknown[2]
        for pattern, what in _NAMES:
            if re.fullmatch(pattern, name):
                return refusal(source.name, f"{what} ({name})", error.position)
    launch = _find(r"(?<!operator)<<<", code, source)
    if launch and error.position and (launch.file, launch.line) == (error.position.file, error.position.line):
        return refusal(source.name, "launches from CUDA code (<<< >>>)", launch)
    return probe.explain(error, source.name, source.entries)


def _find(pattern: str, code: str, source: Source) -> Position | None:
    match = re.search(pattern, code)
    return position_at(source.text, match.start()) if match else None
