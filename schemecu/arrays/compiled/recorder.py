"""Writes down the launches of a speculative run, as a path for a schedule.

A path is good for every call with the same sizes and numbers only if the host learnt nothing about the
vectors but the outcomes of the tests. So the host's copies of the inputs are concealed, and every byte that
moves to or from the device must be accounted for.
"""

from __future__ import annotations

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from schemecu.arrays.compiled.schedule import DISCARDED, BasicBlock, File, Schedule, register
from schemecu.device.calls import Call, Copy, Fill, Use, merged
from schemecu.device.runtime import Runtime
from schemecu.device.trace import Trace
from schemecu.values.numeric_vectors import HOST_ONLY, NumericVector, typed
from schemecu.values.scalars import ScalarType

MOST_STEPS = 1 << 17
# A dead vector up to this size is kept for the next one like it, so that a loop allocates nothing.
_LARGEST_KEPT_BYTES = 1 << 24
_MOST_KEPT_BYTES = 1 << 27


def _nothing() -> None:
    return None


def _copy(target: NumericVector, at: int, source: NumericVector, start: int, end: int) -> None:
    target.copy_from(at, source, start, end)


class Recorder(Trace):
    def __init__(self, runtime: Runtime, schedule: Schedule, inputs: Sequence[NumericVector]) -> None:
        self._runtime = runtime
        self._schedule = schedule
        self._inputs = inputs
        self._first = self._block = BasicBlock()
        self._room = MOST_STEPS - schedule.size
        self.is_replayable = True
        # The bytes that have moved, as far as is accounted for.
        self._uploaded = self._downloaded = 0
        # The vectors that the device had not seen before. Any other may hold what an earlier call computed.
        self._new: weakref.WeakSet[NumericVector] = weakref.WeakSet()
        self._count = len(inputs)
        self._slots = {weakref.ref(each): register(number) for number, each in enumerate(inputs)}
        self._dead: list[weakref.ref[NumericVector]] = []
        # What each register holds. A snapshot, which shares its memory, has no entry.
        self._kinds: dict[int, tuple[ScalarType, int]] = {}
        self._spare: defaultdict[tuple[ScalarType, int], list[int]] = defaultdict(list)
        self._empty: list[int] = []
        self._kept_bytes = 0
        self._keep_below = min(_MOST_KEPT_BYTES, runtime.memory.pool.limit // 16)

    @contextmanager
    def following(self) -> Iterator[None]:
        runtime, stats = self._runtime, self._runtime.stats
        with ExitStack() as stack:
            for vector in filter(lambda each: each.length, self._inputs):
                runtime.memory.prepare([(vector, "in")])
                self.is_replayable &= not vector.residency.overlaps
                stack.enter_context(vector.residency.concealed())
            # Making room for one may have brought another back to the host.
            self.is_replayable &= not any(each.length and each.residency.host_valid for each in self._inputs)
            self._uploaded, self._downloaded = stats.uploaded_bytes, stats.downloaded_bytes
            stack.enter_context(runtime.tracing(self))
            yield
        self.is_replayable &= self._uploaded == stats.uploaded_bytes
        self.is_replayable &= self._downloaded == stats.downloaded_bytes

    def finish(self, result: Callable[[File], object] | None) -> None:
        """Adds the path to the schedule, if it can be replayed."""
        self._block.result = result
        self.is_replayable &= result is not None
        if self.is_replayable:
            self._schedule.add(self._first, self._count)

    def note_allocation(self, vector: NumericVector) -> None:
        super().note_allocation(vector)
        if self._make_ready(()):
            self._allocate(vector)

    def note_first_use(self, vector: NumericVector) -> None:
        super().note_first_use(vector)
        self._new.add(vector)

    def note_launch(self, call: Call) -> None:
        super().note_launch(call)
        if self._make_ready(call.uses):
            operands = map(self._operand, (call.grid, call.block, call.shared_bytes, *call.arguments))
            self._add(DISCARDED, self._schedule.launcher(call), *operands)
            self._block.can_fail |= call.can_fail

    def note_transfer(self, step: Fill | Copy) -> None:
        super().note_transfer(step)
        if not self._make_ready(step.uses):
            return
        if isinstance(step, Copy):
            self._add(
                DISCARDED,
                _copy,
                *map(self._operand, (step.target, step.at, step.source, step.start, step.end)),
            )
        else:
            element = typed(step.vector.element_type, memoryview(step.element))[0]
            self._add(
                DISCARDED,
                NumericVector.fill,
                *map(self._operand, (step.vector, element, step.start, step.end)),
            )

    def note_snapshot(self, made: NumericVector, source: NumericVector) -> None:
        super().note_snapshot(made, source)
        if self._make_ready([(source, "in")]):
            self._add(
                self._assign(made, self._unused()), self._runtime.memory.snapshot, self._operand(source)
            )

    def fetch(self, vector: NumericVector) -> bool:
        """Reads the outcome of a test, and starts the block that follows from it."""
        is_known = self._make_ready([(vector, "in")])
        self._downloaded += 0 if vector.residency.host_valid else vector.nbytes
        outcome = bool(vector.read[0])
        if is_known:
            self._block.test = self._operand(vector)
            self._block.successors[outcome] = BasicBlock(can_fail=self._block.can_fail)
            self._block = self._block.successors[outcome]
        return outcome

    def wait(self, runtime: Runtime) -> None:
        """Waits for the checks so far, as each replay will."""
        runtime.wait()
        if self._make_ready(()):
            self._add(DISCARDED, runtime.wait)
            self._block.can_fail = False

    def slot_of_result(self, vector: NumericVector, is_read_only: bool) -> int | None:
        slot = self._slots.get(weakref.ref(vector))
        if slot is not None and slot < 0:
            return slot
        is_constant = slot is not None or vector.residency is HOST_ONLY or not vector.length
        return self._schedule.constant(vector) if is_constant and is_read_only else None

    def _add(self, target: int, function: Callable[..., Any], *slots: int) -> None:
        self._block.steps.append(self._schedule.step(target, function, *slots))
        self._room -= 1
        self.is_replayable &= self._room > 0

    def _operand(self, value: object) -> int:
        if isinstance(value, NumericVector) and value.length:
            return self._slots[weakref.ref(value)]
        return self._schedule.constant(value)

    def _make_ready(self, uses: Sequence[Use]) -> bool:
        """Gives each vector a slot, and says whether the recording goes on."""
        if not self.is_replayable:
            return False
        while self._dead:
            self._release(self._slots.pop(self._dead.pop(0)))
        for vector, mode in merged(uses).items():
            slot = self._slots.get(weakref.ref(vector))
            if not vector.length:
                continue
            if slot is not None:
                self.is_replayable &= mode == "in" or slot < register(len(self._inputs) - 1)
            elif mode == "in" and vector in self._new and vector.residency.host_valid:
                self._slots[weakref.ref(vector)] = self._schedule.constant(vector)
                self._uploaded += vector.nbytes
            else:
                self.is_replayable = False
        return self.is_replayable

    def _allocate(self, vector: NumericVector) -> None:
        kind = vector.element_type, vector.length
        if spare := self._spare[kind]:
            self._assign(vector, spare.pop())
            self._kept_bytes -= vector.nbytes
            return
        slot = self._assign(vector, self._unused())
        self._kinds[slot] = kind
        self._add(slot, self._runtime.memory.unfilled_vector, *map(self._schedule.constant, kind))

    def _unused(self) -> int:
        if self._empty:
            return self._empty.pop()
        self._count += 1
        return register(self._count - 1)

    def _assign(self, vector: NumericVector, slot: int) -> int:
        self._slots[weakref.ref(vector, self._dead.append)] = slot
        return slot

    def _release(self, slot: int) -> None:
        kind = self._kinds.get(slot)
        nbytes = kind[0].size * kind[1] if kind else 0
        if kind and nbytes <= min(_LARGEST_KEPT_BYTES, self._keep_below - self._kept_bytes):
            self._spare[kind].append(slot)
            self._kept_bytes += nbytes
            return
        self._kinds.pop(slot, None)
        self._empty.append(slot)
        self._add(slot, _nothing)
