"""A device that times what another does, for `--profile` and `--timeline`.

Each launch and copy lies between two stamps on its queue, which are read later. So nothing waits, and streams
overlap as they would; but launches go one by one, and never as graphs.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

from schemecu.device.protocol import Device, DeviceLost, Dim3, Function, Module, Queue
from schemecu.profiling import HOST, Activity, Line, Profile, function_at
from schemecu.toolchain.source import Source

T = TypeVar("T")

_MOST_UNREAD = 4096
_CALLING = Activity(HOST, "giving the device work")
_WAITING = Activity(HOST, "waiting for the device")


class _Span(NamedTuple):
    activity: Activity
    queue: Queue
    nbytes: int
    stamps: tuple[object, object]


@cache
def _kernel(name: str, lines: frozenset[Line]) -> Activity:
    return Activity("kernel", function_at(name, lines))


class ProfiledDevice:
    def __init__(self, device: Device, profile: Profile) -> None:
        self._device = device
        self._profile = profile
        self._unread: list[_Span] = []
        # By queue, how many of those there were when it was last seen empty.
        self._done: dict[object, int] = {}
        self._tracks = {device.default_queue: device.name}
        # The CPU device does the work before the call returns.
        self._calling = _WAITING if device.kind == "cpu" else _CALLING
        profile.device_name, profile.collect = device.name, self._collect

    def __getattr__(self, name: str) -> Any:
        return getattr(self._device, name)

    def load(self, source: Source) -> Module:
        with self._profile.host(Activity("compilation", source.name)):
            module = self._device.load(source)
            if not module.compiled:
                self._profile.rename(f"{source.name} (cached)")
        for function in module.functions.values():
            self.time_launches(function)
        return module

    def compilation(self, source: Source) -> Callable[[], bool]:
        """It is left to `load`, which times it."""
        return lambda: False

    def wait(self, queue_or_mark: object) -> None:
        with self._profile.host(_WAITING):
            self._device.wait(queue_or_mark)
        self._done[queue_or_mark] = len(self._unread)

    def upload(self, address: int, memory: memoryview, queue: Queue) -> None:
        self._transfer("upload", memory.nbytes, self._device.upload, address, memory, queue)

    def download(self, memory: memoryview, address: int, queue: Queue) -> None:
        self._transfer("download", memory.nbytes, self._device.download, memory, address, queue)

    def read(self, address: int, nbytes: int, queue: Queue) -> bytearray:
        self.wait(queue)
        return self._transfer("download", nbytes, self._device.read, address, nbytes, queue)

    def copy(self, target: int, source: int, nbytes: int, queue: Queue) -> None:
        self._transfer("copy on the device", nbytes, self._device.copy, target, source, nbytes, queue)

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        self._transfer("fill", count * len(element), self._device.fill, address, element, count, queue)

    def make_graph(self, steps: Sequence[Callable[[Queue], None]]) -> Callable[[Queue], None]:
        def run_each(queue: Queue) -> None:
            for step in steps:
                step(queue)

        return run_each

    def time_launches(self, function: Function) -> None:
        """A kernel with none of the user's code in it goes by the line that launched it."""
        launch = function.launch

        def timed_launch(grid: Dim3, block: Dim3, arguments: bytes, shared_bytes: int, queue: Queue) -> None:
            activity = _kernel(function.name, function.lines or frozenset([self._profile.calling_line()]))
            self._timed(activity, 0, launch, grid, block, arguments, shared_bytes, queue)

        function.launch = timed_launch

    def _transfer(self, name: str, nbytes: int, work: Callable[..., T], *arguments: Any) -> T:
        return self._timed(Activity("transfer", name), nbytes, work, *arguments)

    def _timed(self, activity: Activity, nbytes: int, work: Callable[..., T], *arguments: Any) -> T:
        """The last argument is the queue."""
        queue, stamp = arguments[-1], self._device.stamp
        if len(self._unread) >= _MOST_UNREAD:
            with self._profile.host(_WAITING):
                self._collect()
        with self._profile.host(self._calling):
            start = stamp(queue)
            result = work(*arguments)
            self._unread.append(_Span(activity, queue, nbytes, (start, stamp(queue))))
        return result

    def _collect(self, waits: bool = True) -> None:
        """A fault takes the unread stamps with it. The next use of the device reports it."""
        spans, self._unread = self._unread, []
        if not waits:
            spans = [span for at, span in enumerate(spans) if at < self._done.get(span.queue, 0)]
        self._done.clear()
        with suppress(DeviceLost):
            times = self._device.read_stamps([stamp for span in spans for stamp in span.stamps])
            for span, start, end in zip(spans, times[::2], times[1::2], strict=True):
                track = self._tracks.setdefault(span.queue, f"stream {len(self._tracks)}")
                self._profile.add(span.activity, track, start, end, span.nbytes)
