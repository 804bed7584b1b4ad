"""Scatters. The anchor's operands are the indices and the values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels import glue
from schemecu.arrays.kernels.job import THREADS, Job, Kernel, pieces, power_of_two_within
from schemecu.arrays.kernels.program import Program
from schemecu.arrays.operators.algebra import Algebra
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.operators.monoids import Monoid
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.places import Staged
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.render.names import c_type
from schemecu.offload.types import leaf_types
from schemecu.values.scalars import C128, F64, S64, U32, U64, ScalarType

_TABLE_BYTES = 24 << 10
_BLOCKS_A_PROCESSOR = 6
# Their threads need more registers.
_BLOCKS_WITH_ROWS = 4
_FEWEST_FOR_EACH_SLOT = 16
_MOST_LOCKS = 1 << 16
_DENSE_BYTES = 32 << 10
# A block with a larger table has its processor to itself.
_LARGE_TABLE_THREADS = 1024
# As in scatter.cuh.
_SHORTEST_ROW = 8
_UNSIGNED = "unsigned long long"


class ScatterDetails(NamedTuple):
    combiner: Combiner


@dataclass(eq=False)
class Scatter(Staged):
    """`targets` has one more than the flat index for each of the `terms`, which `combine` takes."""

    targets: Staged
    terms: Staged
    combine: Callable[[Builder, Value, Value], Value]


# By monoid and accumulator: the struct of atomics.cuh that updates it with the device's atomic functions.
_ATOMICS = {
    ("+", F64): "AddDouble",
    ("+", F64, F64): "AddCompensated",
    ("+", C128): "AddDouble",
    ("+", C128, C128): "AddCompensated",
    ("+", S64): "AddInteger",
    ("+", U64): "AddInteger",
    ("min", S64): "Least",
    ("max", S64): "Greatest",
    ("bitwise-and", S64): "BitwiseAnd",
    ("bitwise-ior", S64): "BitwiseOr",
    ("bitwise-xor", S64): "BitwiseXor",
}


def _atomic(job: Job) -> str | None:
    match job.combiner.algebra:
        case Algebra(state=ScalarType(), monoids=[Monoid(name=name)]):
            return _ATOMICS.get((name, *leaf_types(job.root.type)))
    return None


def _needs_locks(job: Job) -> bool:
    return not _atomic(job) and (
        not isinstance(job.root.type, ScalarType) or job.root.type.size not in (4, 8)
    )


def _width(job: Job) -> int:
    return 4 if job.expression.cost < HEAVY else 1


def _dense_slots(job: Job) -> int | None:
    """Those of a table that has one for each place, if there is room for it and it has work enough."""
    targets, size = job.root.size, size_of(job.root.type)
    slots = max(power_of_two_within(_DENSE_BYTES // size, 1, 1 << 13), 1 << (targets - 1).bit_length())
    limits = current.runtime().device.limits
    is_worth_it = slots * size <= _DENSE_BYTES or job.root.operands[0].size >= _FEWEST_FOR_EACH_SLOT * slots
    return slots if _atomic(job) and is_worth_it and slots * size <= limits.shared_bytes else None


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
    if atomic := _atomic(program.job):
        parts = [*(f"{output} + index" for output in outputs), *glue.members(type_, "value")]
        return [f"{atomic}::update({', '.join(parts)}, op);"]
    assert isinstance(type_, ScalarType)
    return [f"update_by_swapping<{'unsigned' if type_.size == 4 else _UNSIGNED}>(out0 + index, value, op);"]


def _identity(combiner: Combiner, builder: Builder) -> Value:
    return combiner.start(builder, combiner.algebra.identity(builder))


def _compile(job: Job, threads: int, slots: int, has_rows: bool, is_dense: bool) -> Kernel:
    program = Program(job, "size", "copy_bits", "locks")
    scatter, type_ = program.anchored, job.root.type
    assert isinstance(scatter, Scatter)
    indices, values = program.operands
    arguments = [
        program.scalar("size"),
        program.scalar("copy_bits"),
        program.source("targets", scatter.targets, indices, S64),
        program.source("values", scatter.terms, values, type_),
        program.function("op", (type_, type_), scatter.combine, type_),
    ]
    lines = [f"const auto update = [&](Index index, {c_type(type_)} value) {{", *_update(program), "};"]
    layout = f"{threads}, {_width(job)}, {slots}, {glue.flag(has_rows)}"
    if is_dense:
        arguments.append(program.function("identity", (), partial(_identity, job.combiner), type_) + "()")
    skeleton = f"scatter_dense<{layout}, {_atomic(job)}>" if is_dense else f"scatter<{layout}>"
    call, shared_bytes = f"{skeleton}({', '.join(arguments)}, update);", is_dense * slots * size_of(type_)
    return program.compile("scatter", *lines, call, threads=threads, shared_bytes=shared_bytes)


def plan(job: Job) -> None:
    """It is run on outputs that hold the base."""
    indices, targets, size = job.root.operands[0], job.root.size, size_of(job.root.type)
    dense = _dense_slots(job)
    slots = dense or power_of_two_within(_TABLE_BYTES // (4 + max(4, size)), 1, 1 << 13)
    copies = power_of_two_within(slots // targets, 1, THREADS)
    is_large = slots * size > _DENSE_BYTES
    threads = _LARGE_TABLE_THREADS if is_large else THREADS
    # Each block ends by taking its table to memory, which is slow where that needs locks.
    has_rows = targets >= _SHORTEST_ROW * job.root.shape[0]
    each = (
        1 if is_large else 2 if _needs_locks(job) else _BLOCKS_WITH_ROWS if has_rows else _BLOCKS_A_PROCESSOR
    )
    most = each * current.runtime().device.limits.processors
    blocks = min(pieces(indices.size, 4 * threads * _width(job)), most)
    variant = _compile, threads, slots, has_rows, dense is not None
    job.with_zeros(U32, min(targets, _MOST_LOCKS) if _needs_locks(job) else 0)
    job.launch(variant, blocks, indices.shape, indices.size, copies.bit_length() - 1)
