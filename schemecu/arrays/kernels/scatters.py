"""Scatters. The anchor's operands are the indices and the values."""

from __future__ import annotations

from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import HEAVY, Program
from schemecu.device import current
from schemecu.offload import ir
from schemecu.offload.render.names import c_type
from schemecu.values.scalars import F32, F64, S64, U32, ScalarType

_TABLE_BYTES = 24 << 10
_BLOCKS_A_PROCESSOR = 8
_MOST_LOCKS = 1 << 16
_UNSIGNED = "unsigned long long"
# The device's own function for an operation of the IR on a type, and the C type that it takes.
_ATOMICS = {
    ("add", F32): ("atomicAdd", "float"),
    ("add", F64): ("atomicAdd", "double"),
    ("add", S64): ("atomicAdd", _UNSIGNED),
    ("min", S64): ("atomicMin", "long long"),
    ("max", S64): ("atomicMax", "long long"),
    ("and", S64): ("atomicAnd", _UNSIGNED),
    ("or", S64): ("atomicOr", _UNSIGNED),
    ("xor", S64): ("atomicXor", _UNSIGNED),
}


def _needs_locks(job: Job) -> bool:
    return not isinstance(job.root.type, ScalarType) or job.root.type.size < 4


def _tile(job: Job) -> tuple[int, int]:
    """The neighbours that a thread takes, and the slots of a block's table."""
    slots = power_of_two_within(_TABLE_BYTES // (4 + max(4, size_of(job.root.type))), 1, 1 << 12)
    return 4 if job.expression.cost < HEAVY else 1, slots


def _single_operation(function: ir.Function) -> str | None:
    """The name of the operation that is all that a function does to its two parameters."""
    match function.body:
        case [ir.Let() as let] if function.results == (let.target,):
            return let.op if set(let.operands) == {leaves[0] for leaves in function.parameters} else None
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
    if atomic := _ATOMICS.get((_single_operation(program.unit.functions["op"]) or "", type_)):
        return [f"{atomic[0]}(reinterpret_cast<{atomic[1]} *>(out0 + index), ({atomic[1]})value);"]
    return [f"update_by_swapping<{'unsigned' if type_.size == 4 else _UNSIGNED}>(out0 + index, value, op);"]


def _compile(job: Job) -> Kernel:
    program = Program(job, "size", "copy_bits", "locks")
    scatter, type_ = program.reduction, job.root.type
    indices, values = program.operands
    width, slots = job.once(_tile)
    arguments = [
        program.scalar("size"),
        program.scalar("copy_bits"),
        program.source("targets", scatter.source, indices, S64),
        program.source("values", program.staged[values], values, type_),
        program.function("op", (type_, type_), scatter.combine, type_),
    ]
    return program.compile(
        "scatter",
        f"const auto update = [&](Index index, {c_type(type_)} value) {{",
        *_update(program),
        "};",
        f"scatter<{THREADS}, {width}, {slots}>({', '.join(arguments)}, update);",
    )


def plan(job: Job) -> None:
    """It is run on outputs that hold the base."""
    indices, targets = job.root.operands[0], job.root.size
    width, slots = job.once(_tile)
    copies = power_of_two_within(slots // targets, 1, THREADS)
    # Each block ends by taking its table to memory, which is slow where that needs locks.
    each = 2 if _needs_locks(job) else _BLOCKS_A_PROCESSOR
    blocks = min(pieces(indices.size, 4 * THREADS * width), each * current.runtime().device.limits.processors)
    job.with_zeros(U32, min(targets, _MOST_LOCKS) if _needs_locks(job) else 0)
    job.launch((_compile,), blocks, indices.shape, indices.size, copies.bit_length() - 1)
