"""From CUDA-C to a shared library, by the host's C++ compiler and the dialect in cuda_kernels/cpu/."""

from __future__ import annotations

import functools
import os
import re
import threading
from dataclasses import dataclass

from schemecu.device.cpu import refusals, text
from schemecu.device.cpu.native import FOLDER, native
from schemecu.device.cpu.options import translate
from schemecu.toolchain import cache, diagnostics, headers, host, probe, process
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, line_directive

_UNIT = "schemecu-unit.cpp"
_COMMON = (
    *("-O2", "-w", "-fPIC", "-fvisibility=hidden", "-U_FORTIFY_SOURCE", "-fno-stack-protector"),
    *("-Ulinux", "-Uunix"),
    # CUDA code puns types and overflows integers freely, and its faults are to be real ones.
    *("-fno-strict-aliasing", "-fwrapv", "-fsigned-char", "-fno-delete-null-pointer-checks"),
    *("-fno-finite-loops", "-fstack-clash-protection"),
    *("-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
    *("-fno-builtin-printf", "-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables"),
)
_GCC = (
    "-fno-extern-tls-init",
    "-fno-gnu-unique",
    "-fno-isolate-erroneous-paths-dereference",
    "-fno-use-linker-plugin",
)
_CLANG = (
    "-fno-crash-diagnostics",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-ffunction-sections",
    "-fdata-sections",
    # A cast of a float that does not fit then saturates, as on a GPU. GCC can only report one, under --check.
    "-fno-strict-float-cast-overflow",
)
_CAREFUL = ("-DSCHEMECU_CAREFUL", "-O1", "-fsanitize=kernel-address,alignment")
_CAREFUL_GCC = (
    *("-fsanitize=bounds,float-cast-overflow", "--param=asan-instrumentation-with-call-threshold=0"),
    *("--param=asan-stack=0", "--param=asan-globals=0"),
)
_CAREFUL_CLANG = (
    *("-fsanitize=array-bounds", "-mllvm", "-asan-instrumentation-with-call-threshold=0"),
    *("-mllvm", "-asan-stack=0", "-mllvm", "-asan-globals=0"),
)
# addr2line confuses the files of a version 5 table.
_LINE_TABLE = ("-gdwarf-4",)
_LINK = ("-shared", "-nostdlib", "-Wl,-z,norelro")
# Naming the math library binds its current functions, not the slower ones that old programs get.
_MATH_LIBRARY = ("-l:libm.so.6",) if "CS_GNU_LIBC_VERSION" in os.confstr_names else ()
# Of several threads that need the precompiled dialect, one builds it.
_dialect_lock = threading.Lock()


@dataclass(frozen=True)
class Build:
    """Everything that decides a library.

    `flags` are shared with the precompiled dialect. With `pruned`, the library holds no function that its
    entries do not reach.
    """

    source: Source
    compiler: host.Compiler
    unit: str
    flags: tuple[str, ...]
    unit_flags: tuple[str, ...]
    pruned: bool


def plan(source: Source, careful: bool) -> Build:
    compiler = host.find_compiler("c++")
    is_clang = "clang" in compiler.version
    options = translate(source)
    flags = [f"-std=gnu{options.standard[1:]}", *_COMMON, *(_CLANG if is_clang else _GCC)]
    if native().has_avx2:
        flags += ["-mavx2", "-mfma"]
    if careful:
        flags += [*_CAREFUL, *(_CAREFUL_CLANG if is_clang else _CAREFUL_GCC)]

    pruned = not text.may_hide_variables(source.text)
    if is_clang:
        unit_flags = ["-Wl,--gc-sections"] if pruned else []
    else:
        # Each kernel is then compiled once, inside its loop, and those that are not wanted never.
        unit_flags = ["-fwhole-program" if pruned else "-fno-toplevel-reorder"]
    # Without includes the folder cannot matter, so a program that moves keeps its kernels.
    beside = [f"-I{os.path.abspath(source.folder)}"] if source.folder and "include" in source.text else []
    unit_flags += [f"-I{FOLDER}/include", *beside, *options.search, f"-I{CUDA_KERNELS}"]
    return Build(source, compiler, _unit(source, options.preamble), tuple(flags), tuple(unit_flags), pruned)


def _unit(source: Source, preamble: list[str]) -> str:
    if any("NDEBUG" in line for line in preamble):
        preamble = [*preamble, "#include <assert.h>"]
    # nvcc includes these unasked. They are slow, so here only a source that may need them gets them.
    if re.search(r"(?<!cuda::)\bstd::\w+\(", source.text):
        preamble = ["#include <cmath>", "#include <cstdlib>", *preamble]
    if re.search(r"\bnew\s*\(", source.text):
        preamble = ["#include <new>", *preamble]
    entries = [f"SCHEMECU_ENTRY({index}, {entry})" for index, entry in enumerate(source.entries)]
    signatures = probe.text(source.entries) if source.probe else ""
    ending = line_directive(probe.ENTRY_FILE, 1) + "\n".join([*entries, "SCHEMECU_MODULE\n"])
    return "\n".join(
        [*preamble, line_directive(_UNIT, 1) + text.mark_variables(source.text), signatures, ending]
    )


@functools.cache
def _dialect_key() -> str:
    """Stands in cache keys for the files that the precompiled header hides from the compiler's list."""
    folder = os.path.join(FOLDER, "dialect")
    parts = (os.path.join(folder, name) for name in sorted(os.listdir(folder)))
    paths = [*(os.path.join(FOLDER, name) for name in ("dialect.h", "abi.h", "../math_macros.h")), *parts]
    return cache.key([headers.read_text(path) for path in paths])


def _dialect_options(build: Build, precompiled: bool) -> list[str]:
    dialect = os.path.join(FOLDER, "dialect.h")
    if not precompiled:
        return ["-include", dialect]
    directive = headers.include_directive(dialect) + "\n"
    options = [*build.flags, "-x", "c++-header"]
    with _dialect_lock:
        path = host.build("the CUDA dialect", directive, "c++", options, suffix=".gch").path
    if "clang" in build.compiler.version:
        return ["-include-pch", path, "-Xclang", "-fno-validate-pch"]
    return ["-include", path.removesuffix(".gch")]


def library(build: Build, with_lines: bool = False) -> tuple[bytes, bool]:
    """A library's image, and whether it had to be compiled.

    `with_lines` adds a line table and leaves the code as it is. That is slower, so it waits for a fault.
    """
    flags = [*build.flags, *build.unit_flags, *_LINK, *(_LINE_TABLE if with_lines else [])]
    entry = cache.key("cpu kernel", build.compiler.identity, _dialect_key(), build.unit, flags)
    if image := cache.load(entry):
        return image, False
    inputs = cache.Inputs()
    with process.scratch_folder() as scratch:
        process.write_text(os.path.join(scratch, _UNIT), build.unit)
        files = ["-MD", "-MF", "unit.d", "-o", "product", _UNIT, *_MATH_LIBRARY]
        for precompiled in (not with_lines, False):
            command = [*build.compiler.command, "-pipe", *_dialect_options(build, precompiled), *flags]
            finished = process.run([*command, *files], scratch, {"TMPDIR": scratch})
            # The compiler may turn the precompiled header down, and then says that it is missing.
            if finished.status == 0 or cache.folder() not in finished.output:
                break
        if finished.status != 0 and "internal compiler error" in finished.output:
            # GCC 12's vectoriser crashes on some remainders of narrow integers.
            finished = process.run([*command, "-O1", *files], scratch, {"TMPDIR": scratch})
        if finished.status != 0:
            error = diagnostics.compile_error(build.source.name, finished.output, build.unit)
            raise refusals.explain(error, build.source)
        listed = headers.read_dependency_file(os.path.join(scratch, "unit.d"))
        host.record_inputs(inputs, build.unit, [path for path in listed if not _is_dialect(path)], flags)
        with open(os.path.join(scratch, "product"), "rb") as file:
            image = file.read()
    cache.store(entry, image, inputs)
    return image, True


def _is_dialect(path: str) -> bool:
    return path.endswith(".gch") or path.startswith(os.path.join(FOLDER, "dialect"))
