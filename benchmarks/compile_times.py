"""How long a small kernel takes to be ready: `python benchmarks/compile_times.py`.

"Ready" is compiled for the GPU and loaded on it. Without a GPU, only compiling is timed. The first new
kernel of a process also waits for the compiler to start.
"""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable

from schemecu.device import current
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.host import CompilerMissing
from schemecu.toolchain.source import Source

REPETITIONS = {"nvrtc": 21, "nvcc": 4}


def saxpy(number: int) -> Source:
    text = f"""extern "C" __global__ void saxpy(float a, const float *x, float *y, long long n) {{
        long long i = blockIdx.x * (long long) blockDim.x + threadIdx.x;
        if (i < n) y[i] += a * x[i] + {number};
    }}"""
    return Source("kernel saxpy", text, ("saxpy",))


def milliseconds(ready: Callable[[Source], object], count: int) -> list[float]:
    times = []
    for source in map(saxpy, range(count)):
        start = time.perf_counter()
        ready(source)
        times.append(1000 * (time.perf_counter() - start))
    return times


def main() -> None:
    device = current.runtime().device
    ready = device.load if device.kind == "cuda" else compile_cubin
    print(device.name if device.kind == "cuda" else "No GPU: compiling for sm_90, without loading")
    print(f"{'ms':8}{'first new':>12}{'new, median':>14}{'cached, median':>17}{'cached, worst':>16}")
    for compiler, count in REPETITIONS.items():
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update(SCHEMECU_CACHE_DIR=cache, SCHEMECU_COMPILER=compiler)
            try:
                first, *new = milliseconds(ready, count)
            except CompilerMissing as missing:
                print(f"{compiler:8}{missing.message}")
                continue
            cached = milliseconds(ready, count)
        middle = f"{statistics.median(new):14.1f}{statistics.median(cached):17.2f}"
        print(f"{compiler:8}{first:12.1f}{middle}{max(cached):16.2f}")


if __name__ == "__main__":
    main()
