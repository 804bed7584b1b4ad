"""Looks for a driver, a GPU, and the packages and compiler that reach it, and says which is missing."""

from __future__ import annotations

import ctypes
import importlib
import os
import warnings
from collections.abc import Callable
from typing import NamedTuple

from schemecu.device.protocol import Device, DeviceUnavailable
from schemecu.toolchain.extras import command_line
from schemecu.values.errors import SchemeError

_NO_DEVICE = 100
_CAPABILITY_ATTRIBUTES = (75, 76)
_OLDEST_DRIVER = "install driver 525 or later"
# Open MPI's, MPICH's and Intel MPI's, MVAPICH's, Cray PALS's, Flux's and Slurm's. A launcher that runs
# inside another inherits the outer one's variable, so the outer ones come last.
_LOCAL_RANK_VARIABLES = (
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
)


class Gpu(NamedTuple):
    """`capability` is 90 for sm_90. `driver` is the newest CUDA that its driver supports, such as (13, 0)."""

    ordinal: int
    name: str
    capability: int
    driver: tuple[int, int]

    def __str__(self) -> str:
        return f"cuda:{self.ordinal} ({self.name}, sm_{self.capability})"

    def cuda_majors(self) -> list[int]:
        """The major versions of CUDA whose code runs on it, newest first. There is at least one."""
        from schemecu.toolchain.toolkit import OLDEST_CAPABILITY

        majors = [major for major, oldest in OLDEST_CAPABILITY.items() if oldest <= self.capability]
        if not majors:
            raise DeviceUnavailable(
                f"GPU {self} is too old", hint="use a V100 or a later GPU, of compute capability 7.0 or more"
            )
        if self.driver[0] < min(majors):
            raise DeviceUnavailable(
                "the NVIDIA driver supports only CUDA {}.{}".format(*self.driver), hint=_OLDEST_DRIVER
            )
        return [major for major in majors if major <= self.driver[0]]


def list_gpus() -> list[Gpu]:
    """There is at least one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise DeviceUnavailable(
            "no NVIDIA driver was found", hint=f"on a machine with an NVIDIA GPU, {_OLDEST_DRIVER}"
        ) from None

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        driver[function](ctypes.byref(answer), *arguments)
        return answer.value

    status = driver.cuInit(0)
    if status not in (0, _NO_DEVICE):
        raise DeviceUnavailable(
            f"the NVIDIA driver did not start (CUDA error {status})", hint="see what nvidia-smi reports"
        )
    if status or not (count := ask("cuDeviceGetCount")):
        raise DeviceUnavailable(
            "the NVIDIA driver finds no GPU", hint="check nvidia-smi and CUDA_VISIBLE_DEVICES"
        )
    version = divmod(ask("cuDriverGetVersion") // 10, 100)
    gpus = []
    for ordinal in range(count):
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), ordinal)
        major, minor = (ask("cuDeviceGetAttribute", code, ordinal) for code in _CAPABILITY_ATTRIBUTES)
        gpus.append(Gpu(ordinal, name.value.decode(), 10 * major + minor, version))
    return gpus


def default_ordinal(gpu_count: int) -> int:
    """Under an MPI launcher, the ranks on a node take its GPUs in turn."""
    ranks = [os.environ.get(name, "") for name in _LOCAL_RANK_VARIABLES]
    return next((int(rank) % gpu_count for rank in ranks if rank.isdecimal()), 0)


def choose_gpu(ordinal: int | None) -> Gpu:
    """Also keeps the toolchain to the versions of CUDA that suit it."""
    gpus = list_gpus()
    if ordinal is None:
        ordinal = default_ordinal(len(gpus))
    if ordinal >= len(gpus):
        choices = ", ".join(map(str, gpus))
        raise DeviceUnavailable(f"there is no GPU cuda:{ordinal}", hint=f"choose from {choices}")
    from schemecu.toolchain import toolkit

    toolkit.restrict_to(gpus[ordinal].cuda_majors())
    return gpus[ordinal]


def require_packages(gpu: Gpu | None) -> None:
    hint = f"run {command_line('setup-gpu')}"
    for package, module in (("PyCUDA", "pycuda.driver"), ("cuda-bindings", "cuda.bindings.driver")):
        try:
            # PyCUDA warns of a failure as well as raising it.
            with warnings.catch_warnings(action="ignore"):
                importlib.import_module(module)
        except ImportError as error:
            state = (
                "is not installed" if isinstance(error, ModuleNotFoundError) else f"does not load: {error}"
            )
            raise DeviceUnavailable(f"{package} {state}", hint=hint) from None
    major = importlib.import_module("cuda.bindings.driver").CUDA_VERSION // 1000
    if gpu and major > gpu.driver[0]:
        raise DeviceUnavailable(
            f"cuda-bindings is for CUDA {major}, but the driver supports only CUDA {gpu.driver[0]}", hint=hint
        )


def require_compiler(gpu: Gpu) -> str:
    """The name and version of the compiler that kernels will go to."""
    from schemecu.toolchain import cuda
    from schemecu.toolchain.host import CompilerMissing

    try:
        compiler, capabilities = cuda.targets()
    except CompilerMissing as missing:
        raise DeviceUnavailable(f"GPU {gpu} cannot be used: {missing.message}", hint=missing.hint) from None
    if gpu.capability not in capabilities:
        newest = gpu.cuda_majors()[0]
        raise DeviceUnavailable(
            f"{compiler} cannot compile for GPU {gpu}",
            hint=f"get the newest NVRTC with {command_line('setup-gpu', '--cuda', str(newest))}"
            + (", and leave SCHEMECU_COMPILER unset" if compiler.startswith("nvcc") else ""),
        )
    return compiler


def _start_memory_kernels(gpu: Gpu) -> None:
    """Nearly every program needs them, and they compile while the context is made."""
    from schemecu.device.launch_queue import MEMORY_SOURCE
    from schemecu.toolchain.background import background
    from schemecu.toolchain.cuda import compile_cubin

    background().start(MEMORY_SOURCE, lambda: compile_cubin(MEMORY_SOURCE, f"sm_{gpu.capability}").compiled)


def open_gpu(ordinal: int | None, on_fault: Callable[[str], SchemeError]) -> Device:
    gpu = choose_gpu(ordinal)
    from schemecu.toolchain import nvrtc

    # Loading the packages takes longer than starting the compiler, which then costs the first kernel nothing.
    nvrtc.start_early()
    require_packages(gpu)
    require_compiler(gpu)
    _start_memory_kernels(gpu)
    from schemecu.device.cuda.device import CudaDevice

    return CudaDevice(gpu.ordinal, on_fault)
