"""Taking the host code out of an existing CUDA file, for NVRTC and the CPU device, which cannot compile it.

What is marked `__global__`, `__device__`, `__constant__` and so on stays, with the types and constants
that it names. The rest becomes blanks, so that lines and columns stay where they were. The user's
headers get the same treatment, in copies that are kept in the cache.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from schemecu.toolchain import cache, headers, probe
from schemecu.toolchain.declarations import Token
from schemecu.toolchain.device_code import File, Unit, declared_names
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, line_directive

_HOST_HEADER = re.compile(
    r"[a-z_]+$|(sys|bits|GL|nvtx3|experimental)/|(omp|mpi|nccl|nvml|nvrtc|nvToolsExt|cudnn|npp|stdarg)\.h$"
    r"|cu(rand|da_runtime_api|da_profiler_api|da_gl_interop)\.h$|cu(blas|fft|sparse|solver)"
)
# Standard headers that take long to compile, each with the words that show that device code uses it.
_COSTLY_HEADERS = {
    "algorithm": r"min|max|clamp",
    "array": r"array",
    "complex": r"complex",
    "functional": r"plus|minus|multiplies|less|greater|equal_to|invoke",
    "limits": r"numeric_limits",
    "tuple": r"\w*tuple\w*|tie",
    "type_traits": r"(is|remove|make)_\w+|(enable_if|conditional|decay|\w+_type)(_t)?|\w+_constant",
    "utility": r"(make_)?pair|move|forward|swap|exchange|declval|\w+_sequence",
}

# The headers of host libraries bring in types that device code may use. Each row has those headers, the words
# that show such a use, and what to include for it.
_BROUGHT_TYPES = (
    (r"cu(blas|sparse|solver)|nccl", r"\w*half\w*", "<cuda_fp16.h>"),
    (r"cu(blas|sparse|solver)|nccl", r"\w*bfloat16\w*", "<cuda_bf16.h>"),
    (r"cu(blas|sparse|solver|fft)", r"(make_)?cu(Float|Double)?Complex\w*|cuC[a-z]+", "<cuComplex.h>"),
    (r"cufft", r"cufft(Double)?(Real|Complex)", f'"{CUDA_KERNELS}/cufft_types.h"'),
)


@dataclass(frozen=True)
class Stripped:
    """`lost_names` were declared by the code that went; `lost_headers` says whether any header went."""

    text: str
    lost_names: frozenset[str]
    lost_headers: bool

    def explains(self, error: CompileError) -> bool:
        """Whether the error could be due to what was taken out. If it plainly is, its hint now says so."""
        if not error.errors:
            return False
        first = error.errors[0]
        if re.search("undefined|undeclared|not declared|no member", first.words):
            for name in re.findall(r"""["'](\w+)["']""", first.words):
                if name in self.lost_names:
                    error.hint = f"{name} is host code; a kernel can use it if it is marked __device__"
                    return True
        return self.lost_headers and "std::" in first.echoed


def _is_unneeded_header(name: str, words: set[str]) -> bool:
    library = name.partition("/")[0]
    if library in ("thrust", "cub"):
        return library not in words
    if name in _COSTLY_HEADERS:
        return "std" not in words or not any(re.fullmatch(_COSTLY_HEADERS[name], word) for word in words)
    if os.path.isfile(os.path.join(CUDA_KERNELS, "nvrtc", name)):
        return False
    is_c_header = not name.startswith(("cu", "coop")) and os.path.isfile(os.path.join("/usr/include", name))
    return bool(_HOST_HEADER.match(name)) or is_c_header


class _Writer:
    def __init__(self, unit: Unit, entries: Iterable[str]) -> None:
        self.unit = unit
        self.kept, self.words = unit.needed(entries)
        self.copies: dict[File, str] = {}
        self.lost_names: set[str] = set()
        self.lost_headers = False

    def text_of(self, file: File) -> str:
        edits: list[tuple[Token, str]] = []
        for declaration in file.declarations:
            for lost in self.unit.host_members(declaration) if declaration in self.kept else [declaration]:
                self.lost_names.update(declared_names(lost) if lost.outline else lost.words)
                edits += [(token, re.sub(r"[^\n]", " ", token.text)) for token in lost.tokens]
        for directive, included in file.includes.items():
            lines = "\n" * directive.text.count("\n")
            if not isinstance(included, str):
                edits.append((directive, self._directive_for(included) + lines))
            elif _is_unneeded_header(included, self.words):
                self.lost_headers = True
                edits.append((directive, self._types_from(included) + lines))
        pieces, done = [], 0
        for token, replacement in sorted(edits, key=lambda edit: edit[0].start):
            pieces += [file.text[done : token.start], replacement]
            done = token.end
        return "".join(pieces) + file.text[done:]

    def _directive_for(self, file: File) -> str:
        if file not in self.copies:
            # A header that leads back to itself has a guard, which would make that include empty.
            self.copies[file] = ""
            self.copies[file] = self._including(
                line_directive(file.path or "", 1) + self.text_of(file) + "\n"
            )
        return self.copies[file]

    def _types_from(self, header: str) -> str:
        """What stands in for a header that goes."""
        text = "".join(
            f"#include {brought}\n"
            for library, used, brought in _BROUGHT_TYPES
            if re.match(library, header) and any(re.fullmatch(used, word) for word in self.words)
        )
        return text and self._including(text)

    def _including(self, text: str) -> str:
        """One line that brings in a text of any length."""
        path = cache.keep(text.encode(errors="surrogateescape"), ".h")
        self.unit.inputs.add_product(path)
        return headers.include_directive(path)


def strip_host_code(source: Source, inputs: cache.Inputs) -> Stripped:
    unit = Unit(source, inputs)
    functions = [each for each in unit.all_declarations() if each.is_function]
    for entry in source.entries:
        named = [each for each in functions if each.function_name == entry.partition("<")[0].strip()]
        # To the host's compiler, a kernel is a function like any other.
        if named and not any(unit.kernel_marks.intersection(each.outline) for each in named):
            raise probe.not_a_kernel(entry, source.name)
    writer = _Writer(unit, source.entries)
    text = writer.text_of(unit.top)
    return Stripped(text, frozenset(writer.lost_names), writer.lost_headers)


def _cache_key(what: str, source: Source) -> str:
    return cache.key(
        what, cache.toolchain_stamp(), source.text, source.entries, source.options, source.folder
    )


def device_only(source: Source) -> Source:
    """The source without its host code."""
    entry = _cache_key("device code", source)
    text = cache.load(entry)
    if text is None:
        inputs = cache.Inputs()
        text = strip_host_code(source, inputs).text
        cache.store(entry, text, inputs)
    return replace(source, text=text)


def declared_kernels(source: Source) -> dict[str, tuple[bool, list[str]]]:
    """The kernels that seem to be there, by qualified name.

    With each comes whether that name is enough, as it is not for a template or an overload, and the names
    of its parameters.
    """
    entry = _cache_key("kernels", source)
    kernels: dict[str, tuple[bool, list[str]]] | None = cache.load(entry)
    if kernels is None:
        kernels, inputs = {}, cache.Inputs()
        unit = Unit(source, inputs)
        for each in unit.all_declarations():
            if each.is_function and "{" in each.outline and unit.kernel_marks.intersection(each.outline):
                name = each.function_name
                kernels[name] = ("template" not in each.outline and name not in kernels, each.parameter_names)
        cache.store(entry, kernels, inputs)
    return kernels
