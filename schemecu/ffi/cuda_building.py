"""Compiles a unit with nvcc, and finds the NVIDIA libraries that it links."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from schemecu.device.current import runtime
from schemecu.ffi.unit_options import INCLUDE_UNIT_HEADERS, LINK_OPTIONS, NAME
from schemecu.toolchain import nvcc, toolkit

_OPTIONS = ("-std=c++17", "--extended-lambda", "--expt-relaxed-constexpr", INCLUDE_UNIT_HEADERS)
_FOR_THE_LINKER = ("-l", "-L", "-Wl,", "-Xlinker", "-rpath", "/")
_FOR_THE_HOST_COMPILER_TOO = ("-pthread", "-fopenmp")
_NVIDIA_LIBRARIES = ("-lcu", "-lnv", "-lnpp", "-lnccl")


def architecture() -> str:
    found: str = runtime().device.architecture  # type: ignore[attr-defined]
    return found


def build(words: Sequence[str], folder: str | None, text: str, review: Callable[[str], None]) -> str:
    """`words` are the user's options, for the compiler and the linker alike."""
    options, link = list(_OPTIONS), list(LINK_OPTIONS)
    for word in words:
        if packaged := _packaged_library(word):
            library, includes = packaged
            options += [f"-I{each}" for each in includes]
            link += [library, "-Xlinker", f"-rpath={os.path.dirname(library)}"]
        elif word in _FOR_THE_HOST_COMPILER_TOO:
            options.append(f"-Xcompiler={word}")
            link.append(word)
        else:
            (link if word.startswith(_FOR_THE_LINKER) else options).append(word)
    return nvcc.build_library(NAME, text, architecture(), options, link, folder, review).path


def _packaged_library(word: str) -> tuple[str, list[str]] | None:
    """The file and header folders for an option such as -lcublas, if the toolkit lacks that library.

    NVIDIA's Python packages have only versioned files, which a linker does not find by name.
    """
    name, own = word[2:], toolkit.runtime_folder()
    if not word.startswith(_NVIDIA_LIBRARIES) or (own and os.path.exists(f"{own}/lib{name}.so")):
        return None
    try:
        from cuda import pathfinder

        library = pathfinder.load_nvidia_dynamic_lib(name).abs_path
        headers = pathfinder.find_nvidia_header_directory(name)
    except (ImportError, RuntimeError, OSError, ValueError):
        # The compiler or the linker will say what is missing.
        return None
    # A package's folder also has the runtime's headers, which must be those that go with nvcc.
    includes = [own and os.path.join(os.path.dirname(own), "include"), headers]
    return library and (library, [each for each in includes if each])
