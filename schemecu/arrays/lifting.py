"""Decides whether a fold inside a procedure can be lifted out of it, as `staging.folds` describes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from schemecu.arrays.array import Shape
from schemecu.arrays.handover import Irregular
from schemecu.arrays.kernels.contractions import fills_tiles
from schemecu.arrays.operators.chunks import goes_in_order
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.operators.proofs import Law
from schemecu.arrays.procedures import Trial
from schemecu.arrays.staging import factors, measures
from schemecu.arrays.staging.folds import InnerFold, NotLiftable, next_fold, without_prefix
from schemecu.arrays.staging.places import Extents
from schemecu.launch.stubs import define
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering.numbers import DIVISIONS, EXACTLY
from schemecu.offload.types import Type
from schemecu.offload.unit import LONGEST_VECTOR, Unit
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

# Shorter folds are best left to one thread each, unless tiles can share their operands.
_SHORTEST = 32
_SHORTEST_CONTRACTION = 8
# Threads that share a fold of several axes must divide to find their places. That pays only if folds are few.
_SHORTEST_OF_SEVERAL_AXES = 256
_MOST_OF_SEVERAL_AXES = 1 << 14


@dataclass(frozen=True)
class Liftable:
    """`extents(*values)` gives the fold's extents, from what the procedure captured."""

    combiner: Combiner
    cost: int
    extents: Callable[..., Shape]
    # If it is a contraction.
    roles: factors.Roles | None
    # Whether every call folds the very same elements.
    is_invariant: bool

    def extents_if_worthwhile(self, shape: Shape, values: Sequence[Any]) -> Shape | None:
        try:
            folded = self.extents(*values)
        except ArithmeticError:
            return None  # The device will report it, with its line.
        length, rows = prod(folded), 1 if self.is_invariant else prod(shape)
        if min(folded, default=0) < 1 or length > LONGEST_VECTOR:
            return None
        if self.roles and fills_tiles(self.roles, (*shape, *folded)):
            return folded if length >= _SHORTEST_CONTRACTION else None
        algebra = self.combiner.algebra
        if len(folded) > 1:
            pays = length >= _SHORTEST_OF_SEVERAL_AXES and rows <= _MOST_OF_SEVERAL_AXES
            return folded if pays and algebra.is_associative else None
        if length < _SHORTEST:
            return None
        if algebra.is_associative:
            return folded
        if algebra.law is not Law.TWO_TYPES and not goes_in_order(algebra, rows, length):
            raise Irregular(f"{self.combiner.who}: a long fold by an operator that must be tested")
        return folded if self.is_invariant else None


def _spelling(unit: Unit, number: Scalar) -> str:
    """An integer that is the same for a whole launch, as a Python expression over the unit's inputs."""
    if isinstance(number, Const):
        return str(number.value)
    assert isinstance(number, Var)
    if number in unit.spelled:
        return unit.spelled[number]
    let = number.definition
    if let is None or let.op not in ("add", "sub", "mul", "min", "max", *DIVISIONS):
        raise NotLiftable
    return f"exactly[{let.op!r}]({', '.join(_spelling(unit, operand) for operand in let.operands)})"


def evaluator(unit: Unit, numbers: Sequence[Scalar]) -> Callable[..., Shape]:
    """Computes, from the unit's inputs, some integers that are the same for a whole launch."""
    inputs = ", ".join(f"i{index}" for index in range(len(unit.inputs)))
    listed = "".join(f"{_spelling(unit, each)}, " for each in numbers)
    return define("extents", [f"def stub({inputs}): return ({listed})"], {"exactly": EXACTLY})


def _examine(trial: Trial, types: Sequence[Type], count: int, is_indexed: bool) -> Liftable:
    unit = trial.unit
    found: list[tuple[Extents, Combiner | None]] = []

    def reach(builder: Builder, parameters: Sequence[Value]) -> InnerFold:
        return next_fold(builder, trial.procedure, parameters[:count], parameters[count : len(types)])

    def element(builder: Builder, *parameters: Value) -> Value:
        fold = reach(builder, parameters)
        # The code before the fold will run for each of its elements.
        if any(isinstance(each, ir.Loop) for each in ir.walk(builder.scope.body)):
            raise NotLiftable
        found.append((fold.extents, fold.combiner(builder)))
        return fold.element(*[parameters[-1]] * len(fold.extents))

    unit.function("element", (*types, S64), element)
    # A pinned value is a constant for now, and would stay one in `extents`.
    if not found or unit.pinned or not (combiner := found[-1][1]):
        raise NotLiftable
    folded = found[-1][0]
    extents = evaluator(unit, folded)

    def invariant(use: Callable[..., Value]) -> Callable[..., Value]:
        def build(builder: Builder, *parameters: Value) -> Value:
            fold = reach(builder, parameters)
            leaves = [leaf for each in parameters[: len(types)] for leaf in builder.leaves(each)]
            varying = {leaf: "call" for leaf in leaves if isinstance(leaf, Var)}
            return without_prefix(builder, varying, lambda: use(builder, fold, *parameters[len(types) :]))

        return build

    unit.function("initial", types, invariant(lambda _, fold: fold.initial))
    combining = invariant(lambda builder, fold, x, y: builder.call(fold.operator, x, y))
    unit.function("op", (*types, combiner.algebra.state, combiner.algebra.element), combining)

    try:
        unit.function(
            "same", (*types, *[S64] * len(folded)), invariant(lambda _, fold, *at: fold.element(*at))
        )
    except NotLiftable:
        is_invariant = False
    else:
        is_invariant = True

    roles: list[factors.Roles | None] = [None]

    def find_roles(builder: Builder) -> None:
        def term(builder: Builder, *at: Scalar) -> Value:
            return reach(builder, at[:count]).element(*at[count:])

        contraction = factors.find_roles(builder, term, count, len(folded))
        roles.append(contraction[0] if contraction else None)

    if is_indexed and count == len(types) >= 2:
        unit.function("term", (), find_roles)
    cost = measures.cost([*unit.functions["element"].body, *unit.functions["op"].body])
    return Liftable(combiner, cost, extents, roles[-1], is_invariant)


def liftable(trial: Trial, types: Sequence[Type], count: int, is_indexed: bool) -> Liftable | None:
    """The procedure takes the first `count` of `types`. The others are those of the folds already lifted."""
    try:
        return _examine(trial, types, count, is_indexed)
    except (NotLiftable, SchemeError):
        # The whole procedure is known to compile, so a refusal means only that this part does not on its own.
        return None
