"""Reading kernels' signatures out of a binary, the same way for NVRTC, nvcc and the host's compiler.

    binary = compile(source.text + probe.text(source.entries))
    parameters = probe.read(binary, source.entries)

`cuda_kernels/probe.cuh` lays out the constants that are read here.
"""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Sequence
from typing import Literal

from schemecu.toolchain.diagnostics import CompileError, Diagnostic, is_users
from schemecu.toolchain.headers import include_directive
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import CParameter, line_directive
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BF16, BOOL, ELEMENT_TYPES

ENTRY_FILE = "schemecu-entry"
_HEADER = os.path.join(CUDA_KERNELS, "probe.cuh")
_ONLY_KERNELS = "only __global__ functions can be launched"
_MARK = struct.pack("<4I", 0x65686373, 0x7563656D, 0x9E3779B9, 0x62726F70)
_HEAD = struct.Struct("<2I")
_PARAMETER = struct.Struct("<7I")
_KINDS: tuple[Literal["value", "pointer", "const pointer"], ...] = ("value", "pointer", "const pointer")
_FAMILIES = (None, "signed", "unsigned", "float", "bool", "char", "bfloat")
_SCALARS = {("bfloat" if each is BF16 else each.kind, each.size): each for each in (*ELEMENT_TYPES, BOOL)}


def text(entries: Sequence[str]) -> str:
    """C++ to append to a source. An error about entry N is reported at line N + 1 of ENTRY_FILE."""
    lines = [f"SCHEMECU_PROBE({index}, {entry})\n" for index, entry in enumerate(entries)]
    include = line_directive("schemecu-probe", 1) + include_directive(_HEADER)
    return f"\n{include}\n{line_directive(ENTRY_FILE, 1)}{''.join(lines)}"


def read(binary: bytes, entries: Sequence[str]) -> dict[str, tuple[CParameter, ...]]:
    found = {}
    for mark in re.finditer(re.escape(_MARK), binary):
        index, count = _HEAD.unpack_from(binary, mark.end())
        start = mark.end() + _HEAD.size
        records = _PARAMETER.iter_unpack(binary[start : start + count * _PARAMETER.size])
        found[entries[index]] = tuple(_parameter(*record) for record in records)
    for entry in entries:
        if entry not in found:
            raise SchemeError(
                f"the compiler left out the signature of {entry}",
                kind="compile",
                hint="remove any option that changes what kind of file it writes",
            )
    return found


def _parameter(
    kind: int, family: int, scalar_size: int, lanes: int, size: int, alignment: int, target_alignment: int
) -> CParameter:
    is_char = _FAMILIES[family] == "char"
    scalar = _SCALARS.get(("signed" if is_char else _FAMILIES[family] or "", scalar_size))
    return CParameter(_KINDS[kind], scalar, lanes, size, alignment, target_alignment, is_char)


class EntryError(SchemeError):
    """The source is sound, but an entry does not name one of its kernels."""


def not_a_kernel(entry: str, name: str) -> SchemeError:
    return EntryError(f"{entry} in {name} is not a __global__ function", kind="compile", hint=_ONLY_KERNELS)


def _entry_line(error: Diagnostic) -> int | None:
    """The line of ENTRY_FILE that an error is about. GCC places it inside the macro that is used there."""
    places = [error.position, *error.context]
    if any(map(is_users, places)):
        return None
    return next((place.line for place in places if place.file == ENTRY_FILE), None)


def _is_after_the_end(error: Diagnostic) -> bool:
    if _entry_line(error):
        symptoms = r"expected ((a )?.\}|unqualified-id before string constant)|an automatic .__device__"
        return bool(re.match(symptoms, error.words))
    return error.position.file == _HEADER


def explain(error: CompileError, name: str, entries: Sequence[str]) -> SchemeError:
    """A plainer error if the source is sound but an entry does not name one kernel; else `error` itself."""
    if _is_after_the_end(error.errors[0]) if error.errors else "At end of source" in error.output:
        return CompileError(
            f"cannot compile {name}: the text ends inside a definition",
            kind="compile",
            hint="a closing brace or a semicolon is missing",
        )
    if refused := re.search(r'non-__global__\S* function. Input name expression was: " ?(.*)"', error.output):
        return not_a_kernel(refused[1], name)
    first = error.errors[0] if error.errors else None
    line = first and _entry_line(first)
    if not (entries and first and line):
        return error
    entry = entries[min(line, len(entries)) - 1]
    words = " ".join(each.words for each in error.errors if _entry_line(each) == line)
    if re.search(
        "undefined|undeclared|not declared|not been declared|no member|not a member|must be a", words
    ):
        return EntryError(
            f"{name} has no kernel named {entry}",
            kind="compile",
            hint='spell it as C++ does, with its namespace, as in "physics::step"',
        )
    if re.search("overload|no instance|no match", words):
        return EntryError(
            f"{entry} does not name one kernel of {name}: it is overloaded, "
            "a template without the right arguments, or not a __global__ function",
            kind="compile",
            hint='give a template its arguments, as in "reduce<float, 256>", and overloads different names',
        )
    return EntryError(f"{entry} is not a kernel of {name}: {first.words}", kind="compile", hint=_ONLY_KERNELS)
