"""Loads cubins, and makes the callable that launches each kernel.

PyCUDA's own launch adds a quarter to the driver's cost, and it keeps a kernel's handle to itself. So
modules are loaded through cuda-bindings, and launched by the builtin in `cuda_kernels/driver/launch.c`.
"""

from __future__ import annotations

import ctypes
import os
from typing import Any

from cuda.bindings import driver

from schemecu.device.cuda.status import DriverError, checked
from schemecu.device.protocol import Function, Launch, Module
from schemecu.toolchain import host
from schemecu.toolchain.cuda import Cubin
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import CParameter

_ATTRIBUTES = driver.CUfunction_attribute


class Loader:
    """Modules are never unloaded, so one that has no variables is loaded only once."""

    def __init__(self, shared_bytes: int) -> None:
        self._shared_bytes = shared_bytes
        self._stateless: dict[bytes, Any] = {}
        with open(os.path.join(CUDA_KERNELS, "driver", "launch.c"), encoding="utf-8") as file:
            built = host.build_library("the GPU launcher", file.read(), "c", ["-O2", "-fno-plt"])
        self._make_launch = ctypes.PyDLL(built.path).schemecu_launch_of
        self._make_launch.restype = ctypes.py_object
        self._driver_launch = ctypes.CDLL("libcuda.so.1").cuLaunchKernel

    def load(self, cubin: Cubin) -> Module:
        module = self._stateless.get(cubin.image)
        if module is None:
            module = checked(driver.cuModuleLoadData(cubin.image))
            if not cubin.variables:
                self._stateless[cubin.image] = module
        functions = {
            entry: self._function(entry, module, symbol, cubin.parameters.get(entry))
            for entry, symbol in cubin.symbols.items()
        }
        variables = {name: _place(module, symbol) for name, symbol in cubin.variables.items()}
        return Module(functions, lambda: variables, cubin.compiled)

    def _function(
        self, name: str, module: Any, symbol: str, parameters: tuple[CParameter, ...] | None
    ) -> Function:
        handle = checked(driver.cuModuleGetFunction(module, symbol.encode()))
        threads = checked(
            driver.cuFuncGetAttribute(_ATTRIBUTES.CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, handle)
        )
        declared = checked(driver.cuFuncGetAttribute(_ATTRIBUTES.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, handle))
        dynamic = self._shared_bytes - declared
        checked(
            driver.cuFuncSetAttribute(
                handle, _ATTRIBUTES.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, dynamic
            )
        )

        def blocks_per_processor(threads: int, shared_bytes: int) -> int:
            return int(
                checked(driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(handle, threads, shared_bytes))
            )

        return Function(
            name, self._launch_of(int(handle)), parameters, threads, dynamic, blocks_per_processor
        )

    def _launch_of(self, handle: int) -> Launch:
        launch: Launch = self._make_launch(
            ctypes.py_object(handle), self._driver_launch, ctypes.py_object(DriverError)
        )
        return launch


def _place(module: Any, symbol: str) -> tuple[int, int]:
    answer = driver.cuModuleGetGlobal(module, symbol.encode())
    size = checked(answer)
    return int(answer[1]), int(size)
