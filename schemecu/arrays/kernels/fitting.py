"""Whether a fold is a contraction, and which tiles and cores could do it."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.arrays.elements import size_of
from schemecu.arrays.kernels import half_products
from schemecu.arrays.kernels.job import Job
from schemecu.arrays.kernels.program import Program
from schemecu.arrays.kernels.tiling import Tile
from schemecu.arrays.operators.combiners import Separated
from schemecu.arrays.operators.monoids import SUM
from schemecu.arrays.staging import factors, measures
from schemecu.arrays.staging.factors import Roles
from schemecu.arrays.staging.measures import HEAVY
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import StructType, Type
from schemecu.values.scalars import F32, F64, ScalarType

_LARGEST_OPERAND = 32

_PLAIN_TILES = [
    Tile(128, 128, 8, 4, 2, 2, 0.68),
    Tile(64, 64, 16, 4, 2, 3, 0.54),
    Tile(32, 32, 16, 4, 2, 4, 0.28),
    Tile(16, 16, 16, 4, 2, 4, 0.1),
]
_UPRIGHT_TILES = [
    Tile(128, 128, 16, 2, 4, 1, 0.98, stages=4),
    Tile(128, 64, 16, 2, 2, 2, 0.97, stages=3),
    Tile(64, 64, 16, 2, 2, 3, 0.94, stages=3),
    Tile(64, 32, 16, 2, 2, 4, 0.85, stages=4),
    Tile(32, 32, 32, 2, 2, 4, 0.78, stages=3),
    Tile(64, 16, 32, 2, 2, 4, 0.55, stages=3),
    Tile(32, 16, 32, 2, 2, 4, 0.45, stages=4),
    Tile(16, 16, 16, 1, 1, 16, 0.4, stages=3),
]
_TENSOR_TILES = list(dict.fromkeys([*_UPRIGHT_TILES, *map(Tile.turned, _UPRIGHT_TILES)]))
# By compute capability, the sums of products that are faster on tensor cores. On sm_90 those multiply f64 as
# fast as the other cores multiply f32, and need far fewer instructions.
_TENSOR_TYPES: dict[int, tuple[Type, ...]] = {80: (F64,), 90: (F32, F64)}


@dataclass(frozen=True)
class Fit:
    """It may have any of `tiles`. An operand or a total has up to `size` bytes, and a term takes `work`.

    Tensor cores take factors of a `half` type as they are, and `size` is then theirs.
    """

    roles: Roles
    tiles: list[Tile]
    size: int
    work: float
    on_tensor_cores: bool = False
    half: ScalarType | None = None


def term_of(program: Program) -> factors.Term:
    def term(builder: Builder, *at: Scalar) -> Value:
        element = program.reduction.source.at(builder, *at)
        return builder.convert(element, program.job.combiner.term_type, checked=False)

    return term


def _fit_to_tensor_cores(job: Job, roles: Roles, parts: factors.Factors) -> Fit | None:
    combiner, limits = job.combiner, current.runtime().device.limits
    if not (isinstance(combiner, Separated) and combiner.algebra.is_one(SUM) and parts.is_product):
        return None
    half = parts.half_type if combiner.accumulator is F32 else None
    if half and limits.capability >= half_products.FIRST_CAPABILITY:
        return Fit(roles, half_products.tiles_within(limits), half.size, half_products.WORK, True, half)
    if limits.has_fast_f64 and combiner.accumulator in _TENSOR_TYPES.get(limits.capability, ()):
        return Fit(roles, _TENSOR_TILES, size_of(combiner.accumulator), 1, on_tensor_cores=True)
    return None


def fit_of(job: Job) -> Fit | None:
    program, rank, accumulator = Program(job), len(job.anchor.shape), job.combiner.accumulator
    folded = len(program.reduction.source.extents) - rank
    found: list[tuple[Roles, factors.Factors] | None] = [None]
    program.unit.function(
        "probe", (), lambda b: found.append(factors.find_roles(b, term_of(program), rank, folded))
    )
    if found[-1] is None:
        return None
    roles, parts = found[-1]
    if fit := _fit_to_tensor_cores(job, roles, parts):
        return fit
    sides = [StructType(None, tuple(each.type for each in side)) for side in (parts.left, parts.right)]
    widest = max(*map(size_of, sides), size_of(accumulator))
    if widest > _LARGEST_OPERAND:
        return None
    program.operator()
    operator = program.unit.functions[f"op{job.expression.anchor}"]
    work = measures.cost([*(step.statement for step in parts.inner), *operator.body])
    if work >= HEAVY or widest > 16:
        return Fit(roles, _PLAIN_TILES[3:], widest, work)
    is_narrow = widest <= 4 or (widest <= 8 and accumulator is F64)
    largest = 0 if is_narrow and work <= 8 else 1 if widest <= 8 else 2
    return Fit(roles, _PLAIN_TILES[largest:3], widest, work)
