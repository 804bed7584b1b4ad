"""Builds the shipped C that calls CPython through `cuda_kernels/python_abi.h`."""

from __future__ import annotations

import struct
import sys
from collections.abc import Sequence

from schemecu.toolchain import host
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.values.errors import SchemeError

_OPTIONS = ("-xc", "-O2", "-std=gnu11", "-fno-plt", "-fno-strict-aliasing", f"-I{CUDA_KERNELS}")


def build_extension(name: str, file: str, options: Sequence[str] = (), link: Sequence[str] = ()) -> str:
    """The path of the library built from a file of `cuda_kernels/`. `name` is for errors."""
    if "t" in sys.abiflags or struct.calcsize("P") != 8 or sys.byteorder != "little":
        raise SchemeError(
            f"{name} cannot run on this build of Python",
            hint="use an ordinary 64-bit CPython, not a free-threaded one",
        )
    return host.build_library(name, f'#include "{file}"\n', "c", [*_OPTIONS, *options], link).path
