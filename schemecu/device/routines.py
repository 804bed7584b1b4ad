"""A routine of a library, such as cuFFT or LAPACK, in the guise of a kernel.

It becomes a `Function` whose arguments are the addresses of its vectors. So it is launched, ordered, checked,
traced and replayed as any kernel is, and no other part of the runtime knows the difference.
"""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any, NamedTuple

import numpy as np

from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.cuda import cupy_binding
from schemecu.device.profile import ProfiledDevice
from schemecu.device.protocol import Dim3, Function, Queue
from schemecu.device.runtime import Runtime
from schemecu.device.workspace import Workspace
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import ScalarType


class Layout(NamedTuple):
    """A vector, seen as an array in row-major order."""

    type: ScalarType
    shape: tuple[int, ...]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type.code)

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.type.size


def _numpy_view(address: int, layout: Layout) -> Any:
    if not address:
        return np.empty(layout.shape, layout.dtype)
    memory = (ctypes.c_char * layout.nbytes).from_address(address)
    return np.ndarray(layout.shape, layout.dtype, memoryview(memory))


class Frame(NamedTuple):
    """What one run of a routine is given. It has a layout and an address for each vector."""

    who: str
    runtime: Runtime
    queue: Queue
    layouts: Sequence[Layout]
    addresses: Sequence[int]
    workspace: Workspace

    @property
    def is_on_gpu(self) -> bool:
        return self.runtime.device.kind == "cuda"

    @contextmanager
    def arrays(self, host_bytes: int) -> Iterator[tuple[Any, list[Any]]]:
        """NumPy or CuPy, whichever works on this device's memory, and its view of each vector.

        CuPy takes its memory from the workspace. The host's libraries cannot, so the most that they take,
        `host_bytes`, is set aside there. It is never touched, and so costs the process nothing.
        """
        vectors = list(zip(self.addresses, self.layouts, strict=True))
        if self.is_on_gpu:
            with cupy_binding.session(self.who, self.queue, self.workspace) as cupy:
                yield cupy, [cupy_binding.view(cupy, at, each.shape, each.dtype) for at, each in vectors]
        else:
            _lease = self.workspace.take(host_bytes)
            with np.errstate(all="ignore"):
                yield np, [_numpy_view(at, each) for at, each in vectors]


def routine_function(
    runtime: Runtime, who: str, routine: Callable[[Frame], None], layouts: Sequence[Layout]
) -> Function:
    """It ignores the geometry of its launches."""
    runtime.clear_backlog()  # Its stand-in would hide a device that is being profiled.
    unpack, device = struct.Struct(f"{len(layouts)}Q").unpack, runtime.device

    def launch(grid: Dim3, block: Dim3, arguments: bytes, shared_bytes: int, queue: Queue) -> None:
        addresses = unpack(arguments)
        workspace = Workspace(runtime, addresses)
        device.flush()
        try:
            routine(Frame(who, runtime, queue, layouts, addresses, workspace))
        except OutOfDeviceMemory as error:
            raise error.of(who) from None
        except (RuntimeError, MemoryError) as error:
            # To a library, a fault of the device looks like any other failure. The wait reports it better.
            device.wait(queue)
            raise SchemeError(f"{who}: the library failed: {error or 'it is out of memory'}") from None
        finally:
            workspace.release()

    function = Function(who, launch, None, 1, 0, lambda threads, shared_bytes: 1)
    if isinstance(device, ProfiledDevice):
        device.time_launches(function)
    return function
