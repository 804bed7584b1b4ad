"""The procedures that watch and steer the device: moves, counters, timing, streams and graphs."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.graphs import Graph, Recording
from schemecu.device.residency import DeviceCopy
from schemecu.device.streams import Stream
from schemecu.values.atoms import UNSPECIFIED, Constant, Symbol, boolean, symbol
from schemecu.values.compounds import materialise_all
from schemecu.values.data import String
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives

primitives = Primitives()


@primitives.define("to-device!")
def to_device(vector: Any) -> NumericVector:
    if not isinstance(vector, NumericVector):
        raise wrong_type("to-device!", "a numeric vector", vector)
    memory, uses = current.runtime().memory, [(vector, "in")]
    try:
        memory.prepare(uses)
    except OutOfDeviceMemory as error:
        raise error.of("to-device!") from None
    memory.release_shared(uses)
    return vector


@primitives.define("to-host!")
def to_host(vector: Any) -> NumericVector:
    """Queues the copy. The host's next use of the vector waits for it."""
    if not isinstance(vector, NumericVector):
        raise wrong_type("to-host!", "a numeric vector", vector)
    copy = vector.whole.residency
    if isinstance(copy, DeviceCopy):
        if copy.runtime.recording:
            copy.runtime.recording.note_host_read(copy)
        if not copy.host_valid:
            copy.runtime.refuse_while_recording("to-host!")
            copy.download()
    return vector


@primitives.define("device-name")
def device_name() -> String:
    return String(current.runtime().device.name)


@primitives.define("device-kind")
def device_kind() -> Symbol:
    return symbol(current.runtime().device.kind)


@primitives.define("device-synchronize")
def device_synchronize() -> Constant:
    current.runtime().synchronize()
    return UNSPECIFIED


@primitives.define("device-stat")
def device_stat(key: Any) -> int:
    runtime = current.runtime()
    runtime.clear_backlog()
    runtime.memory.sweep()
    counters = runtime.stats.by_name()
    if not isinstance(key, Symbol) or key.name not in counters:
        raise SchemeError("device-stat: there is no counter", key, hint=f"use one of {', '.join(counters)}")
    return counters[key.name]


@primitives.define("idle-seconds")
def idle_seconds() -> float:
    """Waits for the device, and reads a clock."""
    current.runtime().synchronize()
    return time.perf_counter()


@primitives.define("force-arrays")
def force_arrays(*values: object) -> Constant:
    for value in values:
        materialise_all(value)
    return UNSPECIFIED


@primitives.define("make-cuda-stream")
def make_cuda_stream() -> Stream:
    return current.runtime().make_stream()


@primitives.define("cuda-stream?")
def is_cuda_stream(value: Any) -> Constant | None:
    return boolean(isinstance(value, Stream))


@primitives.define("swap-stream!")
def swap_stream(stream: Any) -> Stream:
    if not isinstance(stream, Stream):
        raise wrong_type("with-cuda-stream", "a stream from make-cuda-stream", stream)
    return current.runtime().switch_to(stream)


@primitives.define("make-recording")
def make_recording() -> Recording:
    runtime = current.runtime()
    runtime.refuse_if_lost()
    return Recording(runtime)


@primitives.define("swap-recording!")
def swap_recording(recording: Recording | None) -> Recording | None:
    runtime = current.runtime()
    previous = runtime.recording
    runtime.set_recording(recording)
    return previous


@primitives.define("watch-plain-vectors!")
def watch_plain_vectors(recording: Recording) -> Constant:
    recording.plain.start()
    return UNSPECIFIED


@primitives.define("release-plain-vectors!")
def release_plain_vectors(recording: Recording) -> Constant:
    recording.plain.stop()
    return UNSPECIFIED


@primitives.define("recording->thunk")
def recording_to_thunk(recording: Recording) -> Callable[[], Constant]:
    graph = Graph(current.runtime(), recording)

    def replay() -> Constant:
        graph.replay()
        return UNSPECIFIED

    replay.__name__ = replay.__qualname__ = "cuda-graph"
    return replay
