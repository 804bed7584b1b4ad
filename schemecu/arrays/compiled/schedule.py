"""The launches of a procedure, for one set of sizes and numbers.

A call runs them on a *file*: a list of constants, followed by registers that hold its vectors. A constant's
slot counts from the start, and a register's from the end, so either part can grow.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from schemecu.device.calls import Call
from schemecu.device.protocol import Function
from schemecu.device.runtime import Runtime
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher
from schemecu.values.numeric_vectors import NumericVector

File: TypeAlias = list[Any]

# The slot for the results that nothing uses.
DISCARDED = 0


class Instruction(NamedTuple):
    """`file[target] = function(*operands(file))`."""

    target: int
    function: Callable[..., Any]
    operands: Callable[[File], Sequence[Any]]


@dataclass
class BasicBlock:
    """Steps that end with the `result`, or else with a test of the vector in the slot `test`."""

    steps: list[Instruction] = field(default_factory=list)
    test: int = DISCARDED
    successors: dict[bool, BasicBlock] = field(default_factory=dict)
    result: Callable[[File], object] | None = None
    # Whether a launch on the way to its end can fail.
    can_fail: bool = False


class Untrodden(Exception):
    """A test went a way that no recorded call has gone."""


def register(number: int) -> int:
    return -1 - number


class Schedule:
    """A tree of blocks, which has a path for each call that was recorded."""

    def __init__(self) -> None:
        self.root: BasicBlock | None = None
        self.size = 0
        self._constants: File = [None]
        self._registers = 0
        self._slots: dict[Hashable, int] = {}
        self._steps: dict[Hashable, Instruction] = {}
        self._launchers: dict[Function, Launcher] = {}

    def constant(self, value: Any) -> int:
        """Its slot. Each recording makes its vectors anew, so those are told by their contents."""
        key: Any = type(value), value.hex() if type(value) is float else value
        if isinstance(value, NumericVector):
            key = type(value), value.readable().tobytes()
        if key not in self._slots:
            self._slots[key] = len(self._constants)
            self._constants.append(value)
        return self._slots[key]

    def launcher(self, call: Call) -> Launcher:
        if call.function not in self._launchers:
            self._launchers[call.function] = launcher(call.function, call.parameters)
        return self._launchers[call.function]

    def step(self, target: int, function: Callable[..., Any], *slots: int) -> Instruction:
        """There is one object for each, so the turns of a loop share theirs, and blocks can be compared."""
        key = target, function, slots
        if key not in self._steps:
            operands = itemgetter(*slots) if len(slots) > 1 else lambda file: [file[slot] for slot in slots]
            self._steps[key] = Instruction(target, function, operands)
        return self._steps[key]

    def add(self, path: BasicBlock, registers: int) -> None:
        """Takes a chain of blocks. If it leaves the tree other than at a test, it replaces the tree."""
        self._registers = max(self._registers, registers)
        old, new = self.root, path
        while old and not new.result and (old.steps, old.test) == (new.steps, new.test):
            ((outcome, new),) = new.successors.items()
            if outcome not in old.successors:
                old.successors[outcome] = new
                self.size += _size(new)
                return
            old = old.successors[outcome]
        self.root, self.size = path, _size(path)

    def run(self, runtime: Runtime, inputs: Sequence[NumericVector]) -> object:
        """The inputs are the first registers."""
        file: File = [*self._constants, *[None] * (self._registers - len(inputs)), *reversed(inputs)]
        block = self.root
        while block:
            for target, function, operands in block.steps:
                file[target] = function(*operands(file))
            if block.result:
                if block.can_fail:
                    runtime.wait()
                return block.result(file)
            block = block.successors.get(bool(file[block.test].read[0]))
        raise Untrodden


def _size(chain: BasicBlock | None) -> int:
    size = 0
    while chain:
        size += 1 + len(chain.steps)
        chain = next(iter(chain.successors.values()), None)
    return size
