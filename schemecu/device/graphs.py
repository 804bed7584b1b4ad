"""Recording launches, and replaying them in one call.

A recording keeps vectors, not addresses. The device's own graph is made from it at the first replay,
and again whenever a vector has moved.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from schemecu.device.calls import Call
from schemecu.device.memory import OutOfDeviceMemory, merged
from schemecu.device.protocol import Queue
from schemecu.device.residency import DeviceCopy
from schemecu.device.runtime import Runtime
from schemecu.values.numeric_vectors import NumericVector

# A launch, or a result vector to zero.
Step = Call | NumericVector


class Recording:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.steps: list[Step] = []
        self.written: set[DeviceCopy] = set()
        # What a whole replay needs of each vector. One that is overwritten before it is read is "out".
        self.modes: dict[NumericVector, str] = {}

    def add(self, call: Call) -> None:
        if any(vector.shared for vector, _ in call.uses):
            self._runtime.refuse_while_recording("a launch on a vector that is shared with NumPy or C")
        self.steps.append(call)
        for vector, mode in merged(call.uses).items():
            self._note(vector, mode)

    def add_zeroing(self, vector: NumericVector) -> None:
        self.steps.append(vector)
        self._note(vector, "out")

    def _note(self, vector: NumericVector, mode: str) -> None:
        first = self.modes.get(vector, mode)
        self.modes[vector] = "inout" if first == "in" and mode != "in" else first
        if mode != "in" and vector.length:
            copy = self._runtime.memory.copy_of(vector)
            copy.hide()
            self.written.add(copy)


class Graph:
    def __init__(self, runtime: Runtime, recording: Recording) -> None:
        self._runtime = runtime
        self._steps = recording.steps
        self._uses = list(recording.modes.items())
        calls = [step for step in self._steps if isinstance(step, Call)]
        self._launches = len(calls)
        self._functions = list({call.function: None for call in calls})
        self._made_for: object = None
        self._run: Callable[[Queue], None] | None = None

    def replay(self) -> None:
        runtime = self._runtime
        if runtime.recording or runtime.careful or not self._steps:
            self._replay_in_steps()
            return
        try:
            addresses = runtime.memory.prepare(self._uses)
        except OutOfDeviceMemory:
            self._replay_in_steps()
            return
        # A function gets a new `launch` when its module is rebuilt.
        state = (addresses, [function.launch for function in self._functions])
        if self._run is None or state != self._made_for:
            self._run = runtime.device.make_graph([self._bound(step) for step in self._steps])
            self._made_for = state
        runtime.stats.launches += self._launches
        for function in self._functions:
            runtime.use_globals(function)
            function.used = runtime.stats.launches
        self._run(runtime.stream.queue)
        runtime.memory.release_shared(self._uses)

    def _bound(self, step: Step) -> Callable[[Queue], None]:
        if isinstance(step, Call):
            return partial(step.queue, [vector.residency.address for vector, _ in step.uses])
        return partial(self._runtime.device.fill, step.residency.address, b"\0", step.nbytes)

    def _replay_in_steps(self) -> None:
        runtime = self._runtime
        for step in self._steps:
            if isinstance(step, Call):
                runtime.launch(step)
            elif runtime.recording:
                runtime.recording.add_zeroing(step)
            else:
                runtime.memory.fill(step, bytes(step.element_type.size), 0, step.length)
