"""Turns the delayed columns behind a launch into a key and inputs, and the key into a kernel, once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar

from schemecu.arrays.array import Input
from schemecu.arrays.elements import storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.expression import declare
from schemecu.arrays.kernels.job import Kernel, scratch
from schemecu.arrays.kernels.scans import chain_cells
from schemecu.arrays.kernels.writer import KernelWriter
from schemecu.arrays.nested.columns import Column, Form, Reader
from schemecu.arrays.staging.places import ZERO
from schemecu.caches import Cache
from schemecu.device import current
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.render.names import c_type
from schemecu.offload.types import Type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import S64, U64

# Forms, each with whether it is the same for all lanes and the indices of its operands, which come before it.
ColumnGraph: TypeAlias = tuple[tuple[Form, bool, tuple[int, ...]], ...]

T = TypeVar("T")

WHO = "array-map"
_kernels: Cache[Hashable, Any] = Cache()

# What a thread takes of a tile. An odd number keeps the threads' runs in different banks of shared memory.
ITEMS = 7
# There is no need to wait for a kernel whose result the host is about to read.
READ_NEXT = "False"


def chain_state(tiles: int, value_bytes: int) -> NumericVector:
    return scratch(U64, chain_cells(1, tiles, value_bytes))


def index_vector(count: int) -> NumericVector:
    return current.runtime().memory.unfilled_vector(S64, count)


def has_checks(function: ir.Function) -> bool:
    return any(isinstance(each, ir.Check) for each in ir.walk(function.body))


class ColumnJob:
    """Some columns as one kernel reads them. Those behind them that are to be kept must have been stored."""

    __slots__ = ("graph", "inputs", "roots")

    def __init__(self, roots: Sequence[Column]) -> None:
        nodes: list[tuple[Form, bool, tuple[int, ...]]] = []
        self.inputs: list[Any] = []
        indices: dict[Column, int] = {}
        self.roots = tuple([self._visit(root, nodes, indices) for root in roots])
        self.graph: ColumnGraph = tuple(nodes)

    def _visit(self, column: Column, nodes: list[Any], indices: dict[Column, int]) -> int:
        index = indices.get(column)
        if index is None:
            source = column.pending(False) if column.pending else column
            if source is not column and source.is_stored:
                column.become(source)
            operands = tuple([self._visit(operand, nodes, indices) for operand in source.operands])
            index = indices[column] = len(nodes)
            nodes.append((source.form, column.count is None, operands))
            self.inputs += source.inputs
        return index

    def once(self, work_out: Callable[..., T], *arguments: Hashable) -> T:
        """`work_out(job, *arguments)`, for something that depends on the graph and not on its inputs."""
        key = (self.graph, self.roots, work_out, arguments)
        found: T | None = _kernels.get(key)
        if found is None:
            found = _kernels[key] = work_out(self, *arguments)
        return found

    def launch(self, variant: tuple[Any, ...], blocks: int, *own: Any) -> None:
        """`variant` is a function that compiles a kernel for a job, and its further arguments."""
        key = (self.graph, self.roots, variant[0], variant[1:])
        kernel: Kernel | None = _kernels.get(key)
        while kernel is None or not kernel(blocks, self.inputs, (), (), (), *own):
            kernel = _kernels[key] = variant[0](self, *variant[1:])


def readers(graph: ColumnGraph, take: Callable[[Input], Value]) -> list[Reader]:
    """A reader for each node. `take` gives what stands for the next input."""
    made: list[Reader] = []
    for form, is_uniform, operands in graph:
        parts = [*map(take, form.inputs), *(made[index] for index in operands)]
        made.append(_reader(form, is_uniform, parts))
    return made


def _reader(form: Form, is_uniform: bool, parts: Sequence[Any]) -> Reader:
    def read(builder: Builder, lane: Scalar) -> Value:
        lane = ZERO if is_uniform else lane
        # A scope's table lasts exactly as long as the variables of what was emitted in it.
        known: dict[Hashable, Any] = builder.scope.computed
        if (read, lane) not in known:
            known[read, lane] = form.emit(builder, lane, *parts)
        value: Value = known[read, lane]
        return value

    return read


class ColumnProgram(KernelWriter):
    trusts_inputs = True

    def __init__(self, job: ColumnJob) -> None:
        super().__init__(WHO, job.inputs)
        made = readers(job.graph, partial(declare, self.unit, job.inputs))
        self.roots = [made[index] for index in job.roots]

    def segments(self) -> str:
        members = [*map(self.scalar, ("rows", "total", "width"))]
        members += [self.vector(name, S64, "in") for name in ("starts", "tile_rows")]
        return f"skeleton::Segments{{{', '.join(members)}}}"

    def sink(self, type_: Type, skipped: int = 0, mode: str = "out", is_bounded: bool = False) -> str:
        """Stores each leaf of a value in a vector of its own, but for the first few.

        One that `is_bounded` takes the vectors' length before them, and drops what lies beyond it.
        """
        guard = [f"if (at >= {self.scalar('room')}) return;"] if is_bounded else []
        leaves = list(zip(storage_types(type_), glue.members(type_, "value"), strict=True))[skipped:]
        stores = [
            f"{self.vector(f'out{k}', leaf, mode)}[at] = {member};" for k, (leaf, member) in enumerate(leaves)
        ]
        heading = f"const auto sink = [&](skeleton::Index at, const {c_type(type_)} &value)"
        self._lines.append(f"{heading} {{ {' '.join([*guard, *stores])} }};")
        return "sink"

    def compile_as(self, name: str, header: str, statement: str, waits: str = "True") -> Kernel:
        """Profiles show it by that name."""
        self.unit.what = name
        return self.compile(header, statement, waits=waits)
