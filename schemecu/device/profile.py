"""`--profile`: a device that times what another does.

It waits after each launch and copy, so nothing overlaps, and each time includes one wait's latency.
"""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.device.protocol import Device, Dim3, Function, Module, Queue
from schemecu.toolchain.source import Source


@dataclass
class _Row:
    calls: int = 0
    seconds: float = 0.0
    nbytes: int = 0


class ProfiledDevice:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._rows: defaultdict[tuple[str, str], _Row] = defaultdict(_Row)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)

    def load(self, source: Source) -> Module:
        start = time.perf_counter()
        module = self._device.load(source)
        self._add("compilation", source.name + ("" if module.compiled else " (cached)"), start, 0)
        for function in module.functions.values():
            self._time_launches(function)
        return module

    def compilation(self, source: Source) -> Callable[[], bool]:
        """It is left to `load`, which times it."""
        return lambda: False

    def upload(self, address: int, memory: memoryview, queue: Queue) -> None:
        self._timed("transfer", "upload", memory.nbytes, self._device.upload, address, memory, queue)

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        self._timed("transfer", "download", memory.nbytes, self._device.download, memory, address, queue)

    def read(self, address: int, nbytes: int, queue: Queue) -> bytearray:
        start = time.perf_counter()
        contents = self._device.read(address, nbytes, queue)
        self._add("transfer", "download", start, nbytes)
        return contents

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        self._timed(
            "transfer", "copy on the device", nbytes, self._device.copy, target, source, nbytes, queue
        )

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        nbytes = count * len(element)
        self._timed("transfer", "fill", nbytes, self._device.fill, address, element, count, queue)

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        def run_each(queue: Queue) -> None:
            for step in steps:
                step(queue)

        return run_each

    def report(self) -> None:
        lines = [f"profile of {self._device.name}", f"{'':12}{'ms':>11}{'calls':>9}{'bytes':>15}"]
        for group in ("kernel", "transfer", "compilation"):
            rows = [(name, row) for (kind, name), row in self._rows.items() if kind == group]
            for name, row in sorted(rows, key=lambda each: -each[1].seconds):
                lines.append(
                    f"{group:12}{1e3 * row.seconds:11.3f}{row.calls:9}{row.nbytes or '':>15}  {name}"
                )
        print("\n".join(lines), file=sys.stderr)

    def _time_launches(self, function: Function) -> None:
        launch = function.launch

        def timed_launch(grid: Dim3, block: Dim3, arguments: bytes, shared_bytes: int, queue: Queue) -> None:
            self._timed("kernel", function.name, 0, launch, grid, block, arguments, shared_bytes, queue)

        function.launch = timed_launch

    def _timed(self, group: str, name: str, nbytes: int, work: Callable[..., None], *arguments: Any) -> None:
        """The last argument is the queue."""
        start = time.perf_counter()
        work(*arguments)
        self._device.wait(arguments[-1])
        self._add(group, name, start, nbytes)

    def _add(self, group: str, name: str, start: float, nbytes: int) -> None:
        row = self._rows[group, name]
        row.calls += 1
        row.seconds += time.perf_counter() - start
        row.nbytes += nbytes
