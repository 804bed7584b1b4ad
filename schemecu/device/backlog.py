"""Launches that wait for their kernels to compile, while the host goes on and finds the kernels that follow.

So a program's kernels compile side by side, up to its first wait. Meanwhile a `Backlog` stands in for the
runtime's device. It keeps fills and the launches of array kernels in order; any other work clears it first.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from schemecu.device.calls import Call
from schemecu.device.pool import Block
from schemecu.device.protocol import Function, Queue
from schemecu.toolchain.background import background
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

_MOST_WAITING = 1024
# These methods of a device depend on no earlier work.
_UNORDERED = frozenset({"allocate", "allocate_mapped", "compilation", "load", "make_queue"})


class Backlog:
    def __init__(self, runtime: Runtime) -> None:
        self.device = runtime.device
        self._runtime = runtime
        self._compiling: list[tuple[Source, Function]] = []
        # Each piece of work, with the blocks that it writes.
        self._waiting: deque[tuple[Callable[[], None], Sequence[Block]]] = deque()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.device, name)
        if callable(found) and name not in _UNORDERED:
            self.clear()
        return found

    def promise(self, source: Source) -> Function:
        """The source's one kernel. If it does not compile, each launch of it gives the error."""

        def load_and_launch(*arguments: Any) -> None:
            self._load(source, kernel)
            kernel.launch(*arguments)

        limits = self.device.limits
        most = limits.threads_per_block, limits.shared_bytes
        kernel: Function = Function("", load_and_launch, None, *most, blocks_per_processor=lambda *_: 1)
        self._compiling.append((source, kernel))
        return kernel

    def _load(self, source: Source, promised: Function) -> None:
        loaded = self._runtime.load(source).functions[source.entries[0]]
        loaded.name, loaded.lines = promised.name, promised.lines
        promised.launch = loaded.launch

    def fill(self, address: int, element: bytes, count: int, queue: Queue) -> None:
        if self._runtime.backlog is self:
            self._waiting.append((partial(self.device.fill, address, element, count, queue), ()))
        else:
            self.device.fill(address, element, count, queue)

    def takes(self, call: Call) -> bool:
        is_needed = any(background().is_at_work(source) for source, _ in self._compiling)
        return is_needed and call.function.may_be_postponed and len(self._waiting) < _MOST_WAITING

    def add(self, call: Call, ticket: int, addresses: Sequence[int], queue: Queue) -> None:
        function = call.function
        arguments = call.grid, call.block, call.pack(ticket, addresses), call.shared_bytes, queue
        written = [vector.residency.block for vector, mode in call.uses if mode != "in" and vector.length]
        self._waiting.append((lambda: function.launch(*arguments), written))

    def clear(self) -> None:
        """Gives the device all the work. After Ctrl-C in the wait for a compiler, the work is still here."""
        runtime = self._runtime
        if runtime.backlog is not self:
            return
        while self._compiling:
            kernel = self._compiling.pop()
            try:
                with suppress(SchemeError):
                    self._load(*kernel)
            except KeyboardInterrupt:
                self._compiling.append(kernel)
                raise
        try:
            runtime.set_backlog(None)
            while self._waiting:
                self._waiting[0][0]()
                self._waiting.popleft()
        except BaseException as cause:
            failure = self.device.failure(cause) if isinstance(cause, Exception) else None
            self._spoil(failure or cause)
            raise failure or cause from None

    def _spoil(self, cause: BaseException) -> None:
        """Reading what the rest of the work was to write is an error."""
        reason = cause.message if isinstance(cause, SchemeError) else "its launch was interrupted"
        failure = partial(SchemeError, f"this array was never computed: {reason}", hint="make it again")
        spoilt = {block for _, written in self._waiting for block in written}
        for vector in self._runtime.memory.vectors():
            if vector.residency.block in spoilt:
                vector.residency.mark_failed(failure)
