"""Looks for a driver, a GPU and the Python packages that reach it, and says which is missing."""

from __future__ import annotations

import ctypes
import importlib
import os
from collections.abc import Callable

from schemecu.device.protocol import Device, DeviceUnavailable
from schemecu.toolchain.extras import how_to_install
from schemecu.values.errors import SchemeError

_NO_DEVICE = 100
_OLDEST_DRIVER = 13000
# Open MPI's, MPICH's and Intel MPI's, MVAPICH's, and Slurm's.
_LOCAL_RANK_VARIABLES = (
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "SLURM_LOCALID",
)


def driver_and_gpus() -> tuple[str, list[str]]:
    """The CUDA version that the driver supports, and the name of each GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise DeviceUnavailable(
            "no NVIDIA driver was found", hint="on a machine with an NVIDIA GPU, install driver 580 or later"
        ) from None
    status, count, version = driver.cuInit(0), ctypes.c_int(), ctypes.c_int()
    if status not in (0, _NO_DEVICE):
        raise DeviceUnavailable(
            f"the NVIDIA driver did not start (CUDA error {status})", hint="see what nvidia-smi reports"
        )
    if status or driver.cuDeviceGetCount(ctypes.byref(count)) or not count.value:
        raise DeviceUnavailable(
            "the NVIDIA driver finds no GPU", hint="check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    driver.cuDriverGetVersion(ctypes.byref(version))
    spelled = f"{version.value // 1000}.{version.value % 1000 // 10}"
    if version.value < _OLDEST_DRIVER:
        raise DeviceUnavailable(
            f"the NVIDIA driver supports CUDA {spelled}, not 13", hint="install driver 580 or later"
        )
    names = []
    for ordinal in range(count.value):
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), ordinal)
        names.append(name.value.decode())
    return spelled, names


def require_packages() -> None:
    for package, module in (("PyCUDA", "pycuda.driver"), ("cuda-bindings", "cuda.bindings.driver")):
        try:
            importlib.import_module(module)
        except ImportError as error:
            state = (
                "is not installed" if isinstance(error, ModuleNotFoundError) else f"does not load: {error}"
            )
            raise DeviceUnavailable(
                f"{package} {state}", hint=f"with the CUDA toolkit in place, {how_to_install('gpu')}"
            ) from None


def default_ordinal(gpu_count: int) -> int:
    """Under an MPI launcher, the ranks on a node take its GPUs in turn."""
    ranks = [os.environ.get(name, "") for name in _LOCAL_RANK_VARIABLES]
    return next((int(rank) % gpu_count for rank in ranks if rank.isdecimal()), 0)


def open_gpu(ordinal: int | None, on_fault: Callable[[str], SchemeError]) -> Device:
    _, gpus = driver_and_gpus()
    if ordinal is None:
        ordinal = default_ordinal(len(gpus))
    if ordinal >= len(gpus):
        choices = ", ".join(f"cuda:{index} ({name})" for index, name in enumerate(gpus))
        raise DeviceUnavailable(f"there is no GPU cuda:{ordinal}", hint=f"choose from {choices}")
    require_packages()
    from schemecu.device.cuda.device import CudaDevice
    from schemecu.toolchain import nvrtc

    # Making the context takes longer than starting the compiler, which then costs the first kernel nothing.
    nvrtc.start_early()
    return CudaDevice(ordinal, on_fault)
