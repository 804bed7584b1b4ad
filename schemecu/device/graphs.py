"""Recording launches, fills and copies, and replaying them in one call.

A replay must do to the vectors all that the recorded code did. So whatever cannot be recorded is refused: the
host's writes, and reads whose value a replay would change. So is a replay, if such a value has changed.

A recording keeps vectors, not addresses. The device's own graph is made from it at the first replay,
and again whenever a vector has moved.
"""

from __future__ import annotations

import gc
from collections.abc import Callable
from functools import partial

from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.calls import Call, Copy, Fill, merged
from schemecu.device.protocol import Queue
from schemecu.device.residency import DeviceCopy
from schemecu.device.runtime import Runtime
from schemecu.device.watched_vectors import Watch
from schemecu.values.data import Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.numeric_vectors import VECTOR_CLASSES, NumericVector

Step = Call | Fill | Copy
# The ranges of older vectors that the host read, and what they held.
Seen = dict[tuple[NumericVector, int, int], bytes]
# A step's ticket serves every replay, so no wait clears it for good. Kernels see only its low bits.
_NEVER_CLEARED = 1 << 62


def _refusal(what: str, instead: str = "do that before the cuda-graph form") -> SchemeError:
    return SchemeError(f"cuda-graph: {what}", hint=instead)


def _out_of_date(what: str) -> SchemeError:
    return _refusal(
        f"the body read {what} on the host, which has changed since",
        "pass a numeric vector, and read it in a kernel; or read it before the form, to fix the value",
    )


def _is_same_number(first: object, second: object) -> bool:
    return type(first) in NUMBER_TYPES and type(first) is type(second) and repr(first) == repr(second)


def _read_by(step: Step) -> list[NumericVector]:
    """A fill or a copy counts as writing its target, whatever part it leaves."""
    kinds = ("in", "inout") if isinstance(step, Call) else ("in",)
    return [vector for vector, mode in step.uses if mode in kinds and vector.length]


def _updated_by(step: Step) -> list[NumericVector]:
    given = zip(step.parameters, step.arguments, strict=False) if isinstance(step, Call) else ()
    return [vector.whole for parameter, vector in given if parameter.is_updated]


class Recording:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.steps: list[Step] = []
        # What a whole replay needs of each vector. One that is overwritten before it is read is "out".
        self.modes: dict[NumericVector, str] = {}
        # The host's writes reach memory with no call between, so every vector has to be found and hidden.
        found = gc.get_referrers(Vector, *VECTOR_CLASSES.values())
        self.plain = Watch([each for each in found if type(each) is Vector])
        self._older = {
            runtime.memory.copy_of(each.whole) for each in found if isinstance(each, NumericVector)
        }
        self._written: set[DeviceCopy] = set(runtime.recording._written) if runtime.recording else set()
        self._read_by_host: set[DeviceCopy] = set()
        self.seen: Seen = {}
        for copy in self._older:
            copy.hide()

    def add(self, step: Step) -> None:
        modes = {vector: mode for vector, mode in merged(step.uses).items() if vector.length}
        copy_of = self._runtime.memory.copy_of
        read = self._read_by_host & self._older
        for vector, mode in modes.items():
            copy = copy_of(vector)
            if vector.shared:
                self._runtime.refuse_while_recording("work on a vector that is shared with NumPy or C")
            if mode != "in" and copy in read:
                raise _refusal("the host has read a vector that recorded work writes, and no replay would")
            if mode != "out" and read and copy not in self._older and copy not in self._written:
                raise _refusal(
                    "the host may have made one vector from another, and no replay would",
                    "make it with a kernel or parallel-for; or before the form, if it is to stay the same",
                )
        for vector, mode in modes.items():
            copy, first = copy_of(vector), self.modes.get(vector, mode)
            if mode != "in" and first != "out" and copy not in self._older and copy not in self._written:
                self._renew(vector)
                first = "out"
            self.modes[vector] = "inout" if first == "in" and mode != "in" else first
            copy.hide()
            if mode != "in":
                self._written.add(copy)
        self.steps.append(step)

    def _renew(self, vector: NumericVector) -> None:
        """Has every replay start from the contents that the recorded code gave a vector of its own."""
        with self._runtime.not_recording():
            original = vector.copy(0, vector.length)
        self.steps.insert(0, Copy(vector, 0, original, 0, vector.length))
        self.modes[original] = "in"

    def note_host_read(self, copy: DeviceCopy) -> None:
        if copy in self._written:
            self._runtime.refuse_while_recording("using a vector that recorded work writes")
        self._read_by_host.add(copy)

    def note_seen(self, copy: DeviceCopy, start: int, end: int) -> None:
        if copy in self._older and copy.host is not None:
            self.seen[copy.vector(), start, end] = copy.host[start:end].tobytes()

    def take_in(self, seen: Seen) -> None:
        """For the replay of an earlier recording."""
        for vector, _, _ in seen:
            self.note_host_read(vector.residency)
        self.seen.update(seen)

    def refuse_host_write(self, copy: DeviceCopy) -> None:
        self.note_host_read(copy)
        if copy in self._older or copy.vector() in self.modes:
            raise _refusal(
                "a replay cannot repeat the host's write to a vector",
                "write it with -fill!, -copy! or a kernel, which are recorded, or before the cuda-graph form",
            )

    def refuse_snapshot(self, copy: DeviceCopy | None = None) -> None:
        """A plain vector has no `copy`, so nothing says that it cannot change."""
        if copy is None or copy in self._older or copy in self._written:
            raise _refusal(
                "a replay cannot make an array from a vector, or a vector from an array",
                "make it before the cuda-graph form if it is to stay the same, or use parallel-for",
            )


class Graph:
    def __init__(self, runtime: Runtime, recording: Recording) -> None:
        recording.plain.refuse_if_written()
        self._runtime = runtime
        self._steps = recording.steps
        self._uses = list(recording.modes.items())
        self._seen, self._seen_items = recording.seen, recording.plain.seen
        calls = [step for step in self._steps if isinstance(step, Call)]
        self._launches = len(calls)
        self._functions = list({call.function: None for call in calls})
        self._can_fail = any(call.can_fail for call in calls)
        self._first_ticket = runtime.tickets + 1 + _NEVER_CLEARED
        runtime.tickets += len(self._steps)
        # Each written vector's ticket after a replay, and who reads what the replay finds and what it makes.
        self._tickets: dict[NumericVector, int] = {}
        self._readers: dict[NumericVector, list[int]] = {}
        self._inner_reads: list[tuple[int, int, int]] = []
        # Those that it both reads as it finds them and writes, which must not end their failures.
        self._updated: set[NumericVector] = set()
        for ticket, step in enumerate(self._steps, self._first_ticket):
            self._updated.update(each for each in _updated_by(step) if each not in self._tickets)
            for vector in _read_by(step):
                if vector in self._tickets:
                    self._inner_reads.append((ticket, self._tickets[vector], 0))
                else:
                    self._readers.setdefault(vector, []).append(ticket)
            self._tickets.update(
                (vector, ticket) for vector, mode in step.uses if mode != "in" and vector.length
            )
        self._made_for: object = None
        self._run: Callable[[Queue], None] | None = None

    def replay(self) -> None:
        runtime = self._runtime
        for (vector, index), item in self._seen_items.items():
            if (now := vector.items[index]) is not item and not _is_same_number(now, item):
                raise _out_of_date("a plain vector")
        if runtime.recording:
            runtime.recording.take_in(self._seen)
        elif self._seen or self._updated:
            self._check_inputs()
        if runtime.recording or runtime.careful or runtime.trace or not self._steps:
            self._replay_in_steps()
            return
        runtime.clear_backlog()
        runtime.bound_doubts()
        try:
            addresses = runtime.memory.prepare(self._uses)
        except OutOfDeviceMemory:
            self._replay_in_steps()
            return
        # A function gets a new `launch` when its module is rebuilt.
        state = (addresses, [function.launch for function in self._functions])
        if self._run is None or state != self._made_for:
            steps = enumerate(self._steps, self._first_ticket)
            self._run = runtime.device.make_graph([self._bound(step, ticket) for ticket, step in steps])
            self._made_for = state
        runtime.stats.launches += self._launches
        for function in self._functions:
            runtime.use_globals(function)
        runtime.in_flight.update(self._functions)
        self._give_tickets()
        self._run(runtime.stream.queue)
        runtime.memory.release_shared(self._uses)

    def _check_inputs(self) -> None:
        for (vector, start, end), contents in self._seen.items():
            if vector.peek(start, end).tobytes() != contents:
                raise _out_of_date(vector.element_type.a_vector)
        for vector in self._updated:
            vector.refuse_if_failed()

    def _give_tickets(self) -> None:
        """Does what `Runtime.give_ticket` would do for each step."""
        runtime = self._runtime
        doubts = [
            (reader, copy.ticket, copy.address)
            for vector, readers in self._readers.items()
            if (copy := vector.residency).ticket > runtime.last_cleared
            for reader in readers
        ]
        if is_doubtful := self._can_fail or bool(doubts):
            for read in doubts + self._inner_reads:
                runtime.note_doubtful_read(*read)
        for vector, ticket in self._tickets.items():
            vector.residency.ticket = ticket if is_doubtful else 0

    def _bound(self, step: Step, ticket: int) -> Callable[[Queue], None]:
        addresses = [vector.residency.address if vector.length else 0 for vector, _ in step.uses]
        if isinstance(step, Call):
            return partial(step.queue, ticket, addresses)
        return partial(step.queue, self._runtime.device, addresses)

    def _replay_in_steps(self) -> None:
        for step in self._steps:
            if isinstance(step, Call):
                self._runtime.launch(step)
            else:
                self._runtime.memory.run(step)
