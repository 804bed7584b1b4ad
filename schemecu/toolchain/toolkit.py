"""Finding NVIDIA's compilers and headers, in Python packages or in an installed toolkit."""

from __future__ import annotations

import functools
import os
import shutil
import sys

from schemecu.toolchain.extras import how_to_install
from schemecu.toolchain.host import Compiler, CompilerMissing

_NVRTC = "libnvrtc.so.13"


def _roots() -> list[str]:
    """Folders that may hold `lib/` and `include/`, with the Python packages' first."""
    packages = [os.path.join(folder, "nvidia", "cu13") for folder in sys.path]
    named = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH")]
    nvcc = shutil.which("nvcc")
    around_nvcc = nvcc and os.path.dirname(os.path.dirname(os.path.realpath(nvcc)))
    roots = filter(None, [*packages, *named, around_nvcc, "/usr/local/cuda", "/opt/cuda"])
    return [os.path.abspath(root) for root in roots if os.path.isdir(root)]


def _first_file(*names: str) -> str | None:
    paths = (os.path.join(root, name) for root in _roots() for name in names)
    return next(filter(os.path.isfile, paths), None)


@functools.cache
def find_nvrtc() -> str:
    """The path of the library. The usual places come first, as importing pathfinder takes 50 ms."""
    if path := _first_file(f"lib/{_NVRTC}", f"lib64/{_NVRTC}"):
        return path
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        return str(load_nvidia_dynamic_lib("nvrtc").abs_path)
    except (ImportError, RuntimeError, OSError):
        raise CompilerMissing(
            "NVRTC, the run-time CUDA compiler, is not installed",
            hint=how_to_install("nvrtc"),
        ) from None


@functools.cache
def include_folders() -> tuple[str, ...]:
    """Where NVRTC finds CUDA's headers. The packages may lack some parts that a toolkit has."""
    folders = []
    for marker in ("cuda_fp16.h", "crt/host_defines.h", "cccl/cuda/std/limits", "curand_kernel.h"):
        if path := _first_file(f"include/{marker}"):
            folder = path.removesuffix(f"/{marker}")
            folders.append(f"{folder}/cccl" if marker.startswith("cccl/") else folder)
    return tuple(dict.fromkeys(folders))


def find_nvcc() -> Compiler:
    if path := shutil.which("nvcc") or _first_file("bin/nvcc"):
        return Compiler((os.path.abspath(path),))
    raise CompilerMissing(
        "nvcc, the CUDA toolkit's compiler, is not installed",
        hint="install NVIDIA's CUDA toolkit, then put its bin folder on the PATH or set CUDA_HOME",
    )


def runtime_folder() -> str | None:
    """The folder of the CUDA runtime library, the toolkit's rather than a Python package's."""
    roots = sorted(_roots(), key=lambda root: root.endswith("/nvidia/cu13"))
    folders = (os.path.join(root, name) for root in roots for name in ("lib64", "lib"))
    return next((each for each in folders if os.path.isfile(f"{each}/libcudart_static.a")), None)


def nvcc_identity() -> tuple[object, ...]:
    """For cache keys. The nvcc on the PATH may be a script that stays while the toolkit changes."""
    real = _first_file("bin/nvcc")
    flags = [os.environ.get(f"NVCC_{name}") for name in ("PREPEND_FLAGS", "APPEND_FLAGS", "CCBIN")]
    return find_nvcc().identity, real and Compiler((real,)).identity, flags
