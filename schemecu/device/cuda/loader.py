"""Loads cubins, and makes the callable that launches each kernel.

PyCUDA's own launch adds a quarter to the driver's cost, and it keeps a kernel's handle to itself. So
modules are loaded through cuda-bindings, and launched by the builtin in `cuda_kernels/launcher/driver.h`.
"""

from __future__ import annotations

import ctypes
from typing import Any

from cuda.bindings import driver

from schemecu.device import fast_path
from schemecu.device.cuda.status import DriverError, checked
from schemecu.device.protocol import Function, Module
from schemecu.toolchain.cuda import Cubin
from schemecu.toolchain.source import CParameter

_ATTRIBUTES = driver.CUfunction_attribute


class Loader:
    """Modules are never unloaded, so one that has no variables is loaded only once."""

    def __init__(self, shared_bytes: int) -> None:
        self._shared_bytes = shared_bytes
        self._stateless: dict[bytes, Any] = {}
        fast_path.use_driver(ctypes.CDLL("libcuda.so.1").cuLaunchKernel, DriverError)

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

        launch = fast_path.driver_launch(int(handle))
        return Function(name, launch, parameters, threads, dynamic, blocks_per_processor)


def _place(module: Any, symbol: str) -> tuple[int, int]:
    answer = driver.cuModuleGetGlobal(module, symbol.encode())
    size = checked(answer)
    return int(answer[1]), int(size)
