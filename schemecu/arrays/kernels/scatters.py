"""Scatters. The anchor's operands are the indices and the values."""

from __future__ import annotations

from typing import NamedTuple

from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import HEAVY, Program
from schemecu.device import current
from schemecu.offload import ir
from schemecu.offload.render.names import c_type
from schemecu.values.scalars import F32, F64, S64, U32, ScalarType

_TABLE_BYTES = 24 << 10
_BLOCKS_A_PROCESSOR = 6
_MOST_LOCKS = 1 << 16
_DENSE_BYTES = 32 << 10
_UNSIGNED = "unsigned long long"


class _Atomic(NamedTuple):
    """One of the device's own functions, the C type that it takes, and its identity."""

    function: str
    c_name: str
    identity: str

    def call(self, cell: str) -> str:
        return f"{self.function}(reinterpret_cast<{self.c_name} *>({cell}), ({self.c_name})value);"


# By the operation of the IR, and its type.
_ATOMICS = {
    ("add", F32): _Atomic("atomicAdd", "float", "-0.0f"),
    ("add", F64): _Atomic("atomicAdd", "double", "-0.0"),
    ("add", S64): _Atomic("atomicAdd", _UNSIGNED, "0"),
    ("min", S64): _Atomic("atomicMin", "long long", f"{S64.high}ll"),
    ("max", S64): _Atomic("atomicMax", "long long", f"-{S64.high}ll - 1"),
    ("and", S64): _Atomic("atomicAnd", _UNSIGNED, "-1"),
    ("or", S64): _Atomic("atomicOr", _UNSIGNED, "0"),
    ("xor", S64): _Atomic("atomicXor", _UNSIGNED, "0"),
}


def _needs_locks(job: Job) -> bool:
    return not isinstance(job.root.type, ScalarType) or job.root.type.size < 4


def _width(job: Job) -> int:
    return 4 if job.expression.cost < HEAVY else 1


def _slots(job: Job, is_dense: bool) -> int:
    size = size_of(job.root.type)
    return power_of_two_within(
        _DENSE_BYTES // size if is_dense else _TABLE_BYTES // (4 + max(4, size)), 1, 1 << 13
    )


def _atomic(job: Job) -> _Atomic | None:
    """The device's function for the operator, if all that it does is one such operation on its arguments."""
    program, type_ = Program(job), job.root.type
    program.unit.function("op", (type_, type_), program.reduction.combine)
    op = program.unit.functions["op"]
    match op.body:
        case [ir.Let() as let] if op.results == (let.target,) and isinstance(type_, ScalarType):
            if set(let.operands) == {leaves[0] for leaves in op.parameters}:
                return _ATOMICS.get((let.op, type_))
    return None


def _update(program: Program) -> list[str]:
    """Statements that combine `value` into the element at `index`."""
    type_, outputs = program.job.root.type, program.outputs("inout")
    if _needs_locks(program.job):
        cells = [
            f"static_cast<volatile {leaf.c_name} *>({output})[index]"
            for output, leaf in zip(outputs, storage_types(type_), strict=True)
        ]
        return [
            f"update_under_lock({program.vector('locks', U32, 'inout')} + index % {_MOST_LOCKS}, [&] {{",
            f"{c_type(type_)} old;",
            *(f"{member} = {cell};" for member, cell in zip(glue.members(type_, "old"), cells, strict=True)),
            "const auto both = op(old, value);",
            *(f"{cell} = {member};" for member, cell in zip(glue.members(type_, "both"), cells, strict=True)),
            "});",
        ]
    assert isinstance(type_, ScalarType)
    if atomic := program.job.once(_atomic):
        return [atomic.call("out0 + index")]
    return [f"update_by_swapping<{'unsigned' if type_.size == 4 else _UNSIGNED}>(out0 + index, value, op);"]


def _compile(job: Job, is_dense: bool) -> Kernel:
    program = Program(job, "size", "copy_bits", "locks")
    scatter, type_ = program.reduction, job.root.type
    indices, values = program.operands
    arguments = [
        program.scalar("size"),
        program.scalar("copy_bits"),
        program.source("targets", scatter.source, indices, S64),
        program.source("values", program.staged[values], values, type_),
        program.function("op", (type_, type_), scatter.combine, type_),
    ]
    value = f"{c_type(type_)} value"
    lines = [f"const auto update = [&](Index index, {value}) {{", *_update(program), "};"]
    if is_dense and (atomic := job.once(_atomic)):
        gathering = "shared_add(cell, value);" if atomic is _ATOMICS["add", S64] else atomic.call("cell")
        lines.append(f"const auto gather = []({c_type(type_)} *cell, {value}) {{ {gathering} }};")
        arguments += [atomic.identity, "gather"]
    skeleton = (
        f"{'scatter_dense' if is_dense else 'scatter'}<{THREADS}, {_width(job)}, {_slots(job, is_dense)}>"
    )
    return program.compile("scatter", *lines, f"{skeleton}({', '.join(arguments)}, update);")


def plan(job: Job) -> None:
    """It is run on outputs that hold the base."""
    indices, targets = job.root.operands[0], job.root.size
    is_dense = job.once(_atomic) is not None and targets <= _slots(job, True)
    copies = power_of_two_within(_slots(job, is_dense) // targets, 1, THREADS)
    # Each block ends by taking its table to memory, which is slow where that needs locks.
    each = 2 if _needs_locks(job) else _BLOCKS_A_PROCESSOR
    most = each * current.runtime().device.limits.processors
    blocks = min(pieces(indices.size, 4 * THREADS * _width(job)), most)
    job.with_zeros(U32, min(targets, _MOST_LOCKS) if _needs_locks(job) else 0)
    job.launch((_compile, is_dense), blocks, indices.shape, indices.size, copies.bit_length() - 1)
