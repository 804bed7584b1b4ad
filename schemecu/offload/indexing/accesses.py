"""A function's uses of the vectors that a launch is given, and the control around each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.ir import Buffer, Scalar, Var
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.unit import Unit


@dataclass(frozen=True)
class Path:
    """The tests on the way to a statement, with their outcomes, and the loops that it lies in.

    `indices` are the checks of indices that were passed on the way.
    """

    tests: tuple[tuple[Var, bool], ...] = ()
    loops: tuple[ir.Loop, ...] = ()
    indices: tuple[ir.Let, ...] = ()


@dataclass(frozen=True, eq=False)
class Access:
    """It stands in `body`. One that `revisits` an element always follows another access to it."""

    let: ir.Let
    buffer: Buffer
    path: Path
    body: ir.Body
    revisits: bool

    @property
    def kind(self) -> Literal["read", "write", "atomic"]:
        return "read" if self.let.op == "load" else "write" if self.let.op == "store" else "atomic"

    @property
    def index(self) -> Scalar:
        return self.let.operands[0]


class Accesses:
    def __init__(self, unit: Unit, function: ir.Function) -> None:
        self.unit = unit
        self.function = function
        self.dependence = Dependence([function])
        # The number of the input that gives each buffer, and the plain vector that has each buffer of tags.
        self.input_of: dict[Buffer, int] = {}
        self._tags: dict[Buffer, Buffer] = {}
        for number, given in enumerate(unit.inputs):
            if isinstance(given.value, Buffer):
                self.input_of[given.value] = number
            if isinstance(given.value, PlainBuffer):
                self.input_of[given.value.tags] = number
                self._tags[given.value.tags] = given.value
        # Reading a vector's earlier contents is still a use of that vector.
        self._sources = {original: source for source, original in unit.originals.items()}
        self.of: dict[Buffer, list[Access]] = defaultdict(list)
        self.path_to: dict[ir.Statement, Path] = {}
        self.loop_of: dict[Var, ir.Loop] = {}
        self._scan(function.body, Path(), frozenset())

    def __iter__(self) -> Iterator[Access]:
        return (access for accesses in self.of.values() for access in accesses)

    def buffer_of(self, let: ir.Let) -> Buffer | None:
        return let.buffer and self._sources.get(let.buffer, let.buffer)

    def has(self, buffer: Buffer, *kinds: str) -> bool:
        return any(each.kind in kinds for each in self.of.get(buffer, ()))

    def name_of(self, buffer: Buffer) -> str:
        return self._tags.get(buffer, buffer).name

    def is_numeric(self, buffer: Buffer) -> bool:
        return not isinstance(self._tags.get(buffer, buffer), PlainBuffer)

    def possible_aliases(self, buffer: Buffer) -> list[Buffer]:
        """The other buffers in use that could be given the same vector. Each plain vector has one buffer."""
        alike = [each for each in self.of if each.element is buffer.element and self.is_numeric(each)]
        return [each for each in alike if each is not buffer] if buffer in alike else []

    def _scan(self, body: ir.Body, path: Path, visited: frozenset[tuple[Buffer, Scalar]]) -> None:
        for statement in body:
            self.path_to[statement] = path
            match statement:
                case ir.Let() if (buffer := self.buffer_of(statement)) in self.input_of:
                    # Tags are read with their elements, and also by atomic operations, which must not race.
                    if statement.op == "store" or buffer not in self._tags:
                        element = buffer, statement.operands[0]
                        self.of[buffer].append(Access(statement, buffer, path, body, element in visited))
                        visited |= {element}
                case ir.Check(test=Var(definition=ir.Let(op="below") as check)):
                    path = replace(path, indices=(*path.indices, check))
                case ir.If():
                    for truth, arm in ((True, statement.then), (False, statement.otherwise)):
                        self._scan(arm, replace(path, tests=(*path.tests, (statement.test, truth))), visited)
                case ir.Block():
                    self._scan(statement.body, path, visited)
                case ir.Loop():
                    self.loop_of.update(dict.fromkeys(statement.initial, statement))
                    self._scan(statement.body, replace(path, loops=(*path.loops, statement)), visited)
