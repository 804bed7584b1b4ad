"""`schemecu doctor`: what this machine has of the things that schemecu uses, and how to get the rest."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable
from importlib import metadata

from schemecu.device import current
from schemecu.device.cuda.finding import driver_and_gpus, require_packages
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.toolchain import cache, toolkit
from schemecu.toolchain.extras import how_to_install
from schemecu.toolchain.toolkit import Finding
from schemecu.values.errors import SchemeError

_NEEDED_FOR = {
    "GPU": "running kernels at full speed",
    "GPU packages": "reaching a GPU",
    "C compiler": "launching kernels and c-lambda",
    "C++ compiler": "the CPU device, and nvcc",
    "NVRTC": "compiling GPU kernels quickly",
    "CUDA headers": "kernels that include them",
    "nvcc": "cuda-c-lambda, kernels with host headers, and the twins of schemecu bench",
    "matplotlib": "schemecu bench --plot",
}
_TRIAL = """
((cuda-lambda ((x (in s32 n)) (squares (result s32 n)))
   (threads n)
   "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) squares[i] = x[i] * x[i];")
 (s32vector 1 2 3))
"""


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _gpu() -> str:
    version, names = driver_and_gpus()
    gpus = ", ".join(f"cuda:{ordinal} is {name}" for ordinal, name in enumerate(names))
    return f"{gpus}; the driver supports CUDA {version}"


def _gpu_packages() -> str:
    require_packages()
    return f"PyCUDA {_version('pycuda')}, cuda-bindings {_version('cuda-bindings')}"


def _matplotlib() -> str:
    if version := _version("matplotlib"):
        return version
    raise SchemeError("not installed", hint=how_to_install("plot"))


def _cache() -> str:
    if os.path.dirname(cache.folder()) != settings.cache_dir or not os.access(cache.folder(), os.W_OK):
        raise SchemeError(
            f"{settings.cache_dir} cannot be used, so every run compiles afresh",
            hint="set SCHEMECU_CACHE_DIR to a folder that only you can write to",
        )
    return settings.cache_dir


def _device() -> str:
    """Compiles and runs a kernel, since having all the parts does not show that they work together."""
    squares = written(TopLevel().evaluate(_TRIAL, "<doctor>"))
    if squares != "#s32(1 4 9)":
        raise SchemeError(f"a trial kernel gave {squares}, not #s32(1 4 9)")
    device = current.runtime().device
    return f"{device.kind}, {device.name}: a trial kernel ran correctly"


def _examine(name: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, describe())
    except SchemeError as error:
        return Finding(name, False, error.message, error.hint)


def _show(finding: Finding) -> bool:
    lines = finding.detail.splitlines()
    if not finding.found:
        lines += [f"needed for: {_NEEDED_FOR[finding.name]}"] if finding.name in _NEEDED_FOR else []
        lines += [f"to get it: {finding.hint}"] if finding.hint else []
    label = f"{'ok' if finding.found else 'missing':9}{finding.name:14}"
    print(label + f"\n{' ' * len(label)}".join(lines), flush=True)
    return finding.found


def main() -> int:
    """Exits with 0 if kernels run on the chosen device, whatever else is missing, and with 1 if not."""
    print(
        f"schemecu {_version('schemecu') or '(not installed)'} on Python {platform.python_version()}", end=""
    )
    print(f" ({sys.executable})\n")
    has_gpu = [_show(_examine("GPU", _gpu)), _show(_examine("GPU packages", _gpu_packages))]
    for finding in (*toolkit.survey(), _examine("matplotlib", _matplotlib), _examine("cache", _cache)):
        _show(finding)
    if settings.device == "auto" and not all(has_gpu):
        settings.device = "cpu"  # The lines above have said why.
    works = _show(_examine("device", _device))
    print("\nschemecu is ready to use." if works else "\nKernels cannot run yet; other Scheme code can.")
    return 0 if works else 1
