"""The launch row's kernel, launched as users of PyCUDA and of CuPy launch it."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib.util import find_spec
from time import perf_counter

import numpy as np

from schemecu.cli.bench.problems import Problem
from schemecu.cli.bench.timing import Side, Turn, Work
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.headers import read_text
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source

_ENTRY = "vector_add"
_GRID, _BLOCK = (1, 1, 1), (256, 1, 1)


def _kernel_text() -> str:
    return read_text(os.path.join(CUDA_KERNELS, "cases", "vector_add.cu"))


def _side(launch_all: Callable[[], None], launches: int) -> Side:
    def run() -> float:
        start = perf_counter()
        launch_all()
        return perf_counter() - start

    return lambda runs: Turn([run() for _ in range(runs)], Work(runs * launches, 0, 0))


def _pycuda(problem: Problem, launches: int, architecture: str) -> dict[str, Side]:
    """Works in the context that the device has opened."""
    from pycuda import driver

    cubin = compile_cubin(Source("the launch row", _kernel_text(), (_ENTRY,)), architecture)
    kernel = driver.module_from_buffer(cubin.image).get_function(_ENTRY)
    stream = driver.Stream(flags=1)  # non-blocking, as the twin's is
    a, b = map(driver.to_device, problem.inputs)
    result = np.empty_like(problem.expected[0])
    c, length, n = driver.mem_alloc(result.nbytes), result.size, np.int64(result.size)
    kernel.prepare("PPPq")

    def plain() -> None:
        for _ in range(launches):
            kernel(a, b, c, n, grid=_GRID, block=_BLOCK, stream=stream)
        stream.synchronize()

    def prepared() -> None:
        for _ in range(launches):
            kernel.prepared_async_call(_GRID, _BLOCK, stream, a, b, c, length)
        stream.synchronize()

    for name, launch_all in (("plain", plain), ("prepared", prepared)):
        driver.memset_d8(c, 0xFF, result.nbytes)
        driver.Context.synchronize()
        launch_all()
        driver.memcpy_dtoh(result, c)
        problem.require_right(f"PyCUDA's {name} call", [result])
    return {"pycuda": _side(plain, launches), "pycuda_prepared": _side(prepared, launches)}


def _cupy(problem: Problem, launches: int, ordinal: int) -> dict[str, Side]:
    import cupy

    cupy.cuda.Device(ordinal).use()
    kernel = cupy.RawKernel(_kernel_text(), _ENTRY)
    stream = cupy.cuda.Stream(non_blocking=True)
    with stream:
        a, b = map(cupy.asarray, problem.inputs)
        c, n = cupy.empty_like(a), np.int64(a.size)

    def plain() -> None:
        with stream:
            for _ in range(launches):
                kernel(_GRID, _BLOCK, (a, b, c, n))
        stream.synchronize()

    plain()
    problem.require_right("CuPy", [c.get()])
    return {"cupy": _side(plain, launches)}


def rival_sides(problem: Problem, launches: int, ordinal: int, architecture: str) -> dict[str, Side]:
    """Sides whose run is so many launches and one wait."""
    sides = _pycuda(problem, launches, architecture)
    if find_spec("cupy"):
        sides |= _cupy(problem, launches, ordinal)
    return sides
