"""CuPy, which binds CUDA's libraries, made to work on our streams and in our memory.

It shares the primary context with us, so addresses and streams mean the same to both.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any

import numpy as np

from schemecu.device.protocol import Queue
from schemecu.device.workspace import Workspace
from schemecu.toolchain.extras import how_to_install, version_of
from schemecu.values.errors import SchemeError

_OLDEST = 14


def _missing(who: str, cause: object) -> SchemeError:
    extra = "cupy12" if (version_of("cuda-bindings") or "").startswith("12.") else "cupy13"
    return SchemeError(
        f"{who} needs CuPy {_OLDEST} or later, with CUDA's libraries, to run on a GPU: {cause}",
        hint=how_to_install(extra),
    )


class _Stream(int):
    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, int(self)


@cache
def _stream_of(cupy: Any, handle: int) -> Any:
    return cupy.cuda.Stream.from_external(_Stream(handle))


def _pointer(cupy: Any, address: int, nbytes: int, owner: object) -> Any:
    memory = cupy.cuda.UnownedMemory(address, nbytes, owner, cupy.cuda.runtime.getDevice())
    return cupy.cuda.MemoryPointer(memory, 0)


def view(cupy: Any, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    return cupy.ndarray(shape, dtype, _pointer(cupy, address, prod(shape) * dtype.itemsize, None))


@contextmanager
def session(who: str, queue: Queue, workspace: Workspace) -> Iterator[Any]:
    """Gives the module. Its arrays must not outlive the workspace."""

    def allocate(nbytes: int) -> Any:
        lease = workspace.take(nbytes) if nbytes else None
        return _pointer(cupy, lease.address if lease else 0, nbytes, lease)

    try:
        cupy = importlib.import_module("cupy")
        if int(cupy.__version__.partition(".")[0]) < _OLDEST:
            raise _missing(who, f"this is {cupy.__version__}")
        with _stream_of(cupy, int(queue)), cupy.cuda.using_allocator(allocate):
            yield cupy
    except ImportError as error:
        # Each of CUDA's libraries is loaded when it is first called.
        raise _missing(who, str(error).strip()) from error
