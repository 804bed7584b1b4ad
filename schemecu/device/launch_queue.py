"""Opens the launch queue, which sends bursts of launches to a CUDA driver as graphs.

A device that has one must flush it before it gives the driver any other work, and before other code may.
"""

from __future__ import annotations

import ctypes

from schemecu.device.burst import IN_BURST
from schemecu.device.native import LaunchQueue
from schemecu.toolchain.source import Source

# The kernels of `MemoryKernels`.
MEMORY_SOURCE = Source(
    "fills and copies", '#include "launcher/memory.cu"\n', ("fill_bytes", "copy_bytes", "read_bytes")
)

# In the order of `Driver` in cuda_kernels/launcher/driver.h. Every driver of CUDA 12 or later has them.
ENTRY_POINTS = (
    "cuCtxSetCurrent",
    "cuLaunchKernel",
    "cuStreamQuery",
    "cuEventCreate",
    "cuEventRecord",
    "cuEventQuery",
    "cuGraphCreate",
    "cuGraphAddKernelNode_v2",
    "cuGraphInstantiateWithFlags",
    "cuGraphExecKernelNodeSetParams_v2",
    "cuGraphLaunch",
    "cuGraphExecDestroy",
    "cuGraphDestroy",
)


def open_launch_queue(driver: ctypes.CDLL, context: int, error: type[Exception]) -> LaunchQueue:
    addresses = (ctypes.c_size_t.from_buffer(getattr(driver, name)).value for name in ENTRY_POINTS)
    return LaunchQueue(tuple(addresses), context, error, IN_BURST)
