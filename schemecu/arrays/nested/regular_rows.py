"""A map over the rows of regular arrays, as regular operations, which fuse like any others.

    (lambda (row) (let ((top (array-fold max -inf.0 row))) (array-map (lambda (v) (- v top)) row)))

over the rows of `x` becomes `(array-map - x (array-replicate (array-fold max -inf.0 x) 1 width))`. That takes
a procedure whose folds, and any array that it returns, have one length for all rows. `fission` gives the code
for the elements of each.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from math import prod
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, Input, Reach, Rule
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.nested import generated_rows
from schemecu.arrays.operators.algebra import any_value
from schemecu.arrays.ops.lifting import evaluator
from schemecu.arrays.ops.shapes import replicate, reshape
from schemecu.arrays.procedures import as_element, take
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import fission, measures, views
from schemecu.arrays.staging.balance import RowUnit, UnevenFold
from schemecu.arrays.staging.fission import Route, SharedFold
from schemecu.arrays.staging.folds import NotLiftable, Reduction, call_with_totals, handed_over
from schemecu.arrays.staging.places import Place, Staged, zero_of
from schemecu.arrays.tracing.kinds import ArrayKind, conformed, kind_of
from schemecu.arrays.tracing.lanes import WHO
from schemecu.caches import Cache
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.refusals import Refusal
from schemecu.offload.shapes import Shape as Captured
from schemecu.offload.types import Type, leaf_types, settled
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position
from schemecu.values.scalars import S64

# Stands for reading an element of a row, in a trial.
_READ = "unknown_element"
# A length that no array of the call's has may be one that a check turns down, so it is trusted only this far.
_LONGEST_TRUSTED = 1 << 12


class _Argument(NamedTuple):
    """Its `rank` is that of a row, and 0 for an element."""

    type: Type
    rank: int


@dataclass
class _Stage:
    """The elements of a fold, or of the result.

    It has the numbers of the arguments whose rows it reads at its own index, and of those read elsewhere.
    """

    type: Type
    cost: int
    in_step: list[int]
    elsewhere: set[int]
    # By the arguments of `in_step` whose rows are as long as its own.
    rules: dict[tuple[int, ...], Rule] = field(default_factory=dict)


class _Mapping:
    """A procedure, for given arguments. It has a stage for each fold, and one for the result.

    A stage's operands are the rows that it reads in step, those that it reads elsewhere, the other arguments,
    and the totals so far. Its values are the procedure's, the extents of the rows, and its own shape.
    """

    def __init__(
        self, captured: Captured, values: Sequence[Any], arguments: Sequence[_Argument], position: Position
    ) -> None:
        self._arguments, self._position = arguments, position
        self._axes = sum(each.rank for each in arguments)
        self._inputs: tuple[Input, ...] = (captured, *[S64] * self._axes)
        self._folds: list[SharedFold] = []
        self._stages: list[_Stage] = []
        self._result_extents: Sequence[Scalar] = ()
        unit = RowUnit(WHO)
        staged = unit.captured(captured, values)
        extents = [unit.scalar("n", S64, 0, LONGEST_VECTOR) for _ in range(self._axes)]
        unit.function("trial", (), partial(self._try, staged, extents))
        if not self._stages or unit.pinned or not all(fold.has_uniform_operator for fold in self._folds):
            raise NotLiftable
        passes = len(self._folds) + bool(self._result_extents)
        if passes > 1 and any(stage.cost >= measures.HEAVY for stage in self._stages[:-1]):
            raise NotLiftable
        self._lengths = evaluator(unit, [*(fold.length for fold in self._folds), *self._result_extents])
        self._fold_rules = [self._fold_rule(number) for number in range(len(self._folds))]

    def _call(
        self,
        builder: Builder,
        procedure: Value,
        extents: Sequence[Scalar],
        read: Callable[[Builder, int, Scalar | None], Value],
    ) -> fission.EmitCall:
        """`read(builder, number, index)` gives an argument, or the element at a flat index of its row."""
        rest = iter(extents)

        def argument(number: int, rank: int) -> Value:
            if not rank:
                return read(builder, number, None)
            shape = tuple(islice(rest, rank))
            return Staged(shape, lambda b, place: read(b, number, place.flat(b, shape)))

        given = [argument(number, each.rank) for number, each in enumerate(self._arguments)]

        def call() -> Value:
            with builder.at(self._position):
                return call_with_totals(builder, procedure, given, ())

        return call

    def _unknown(self, builder: Builder, number: int, index: Scalar | None) -> Value:
        type_ = self._arguments[number].type
        if index is None:
            return any_value(builder, type_)
        where = builder.constant(number), index, Var(S64)
        return builder.assemble(
            type_, [builder.emit(_READ, x, *where, effect="reads") for x in leaf_types(type_)]
        )

    def _try(self, procedure: Value, extents: Sequence[Scalar], builder: Builder) -> None:
        self._stages = []
        value, self._folds = fission.survey(builder, self._call(builder, procedure, extents, self._unknown))
        kind, body, index = kind_of(builder, value), builder.scope.body, Var(S64)
        if kind is None:
            raise builder.refusal("the result is not an array's element or row")
        self._result_extents, start = (), 0
        if isinstance(kind, ArrayKind):
            array = conformed(builder, value, kind)
            assert isinstance(array, Staged)
            if not kind.rank or measures.cost(body) > fission.MOST_REPEATED:
                raise builder.refusal("the code before the result is too much to repeat for each element")
            self._result_extents, start = array.extents, len(body)
            value, kind = array.read(builder, Place(None, index)), kind.element
        as_element(builder, value)
        assert not isinstance(kind, ArrayKind)
        self._stages = [
            *(_stage(each.combiner.algebra.element, each.body, each.own, each.index) for each in self._folds),
            _stage(kind, body, body[start:], index),
        ]

    def _rule(self, number: int, in_step: tuple[int, ...], elsewhere: Sequence[int]) -> Rule:
        stage, is_result = self._stages[number], number == len(self._folds)
        rank = 1 if is_result and not self._result_extents else 2
        scalars = [at for at, each in enumerate(self._arguments) if not each.rank]

        def staged(procedure: Value, *parts: Any) -> Staged:
            rest = iter(parts)
            extents, shape = tuple(islice(rest, self._axes)), tuple(islice(rest, rank))
            aligned, anywhere, elements = (
                dict(zip(x, rest, strict=False)) for x in (in_step, elsewhere, scalars)
            )
            folded: list[Staged] = list(rest)

            def element(builder: Builder, place: Place) -> Value:
                row, *column = place.coordinates(builder, shape)
                here: dict[int, Value] = {
                    at: each.read(builder, place) for at, each in (aligned | elements).items()
                }
                totals = [each.read(builder, place) for each in folded]

                def read(builder: Builder, at: int, index: Scalar | None) -> Value:
                    if index is None or (at in here and index == column[0]):
                        return here[at]
                    if at in anywhere:
                        return anywhere[at].at(builder, row, index)  # type: ignore[no-any-return]
                    return self._unknown(builder, at, index)  # For code that is not kept.

                def of(array: Value) -> Value:
                    value = (
                        array.read(builder, Place(None, column[0])) if isinstance(array, Staged) else array
                    )
                    return conformed(builder, value, stage.type)

                call = self._call(builder, procedure, extents, read)
                if is_result:
                    value = fission.with_totals(builder, call, self._folds, totals)
                    kind = ArrayKind(len(self._result_extents), stage.type)
                    return of(conformed(builder, value, kind) if column else value)
                idle, route = (
                    zero_of(builder, stage.type),
                    fission.route_to(builder, call, self._folds, totals),
                )
                return route.guarded(lambda _: of(route.source), idle, True) if route else idle

            return Staged(shape, element)

        reach = [Reach.SAME] * len(in_step) + [Reach.REPEATED] * len(elsewhere)
        reach += [Reach.SAME] * (len(scalars) + number)
        return Rule(WHO, stage.type, (*self._inputs, *[S64] * rank), tuple(reach), staged, stage.cost)

    def _fold_rule(self, number: int) -> Rule:
        combiner = self._folds[number].combiner

        def staged(procedure: Value, *parts: Any) -> Staged:
            *extents, source = parts

            def alone(builder: Builder, use: Callable[[Route], Value]) -> Value:
                totals = [any_value(builder, each.combiner.algebra.state) for each in self._folds[:number]]
                call = self._call(builder, procedure, extents, self._unknown)
                if route := fission.route_to(builder, call, self._folds, totals):
                    return route.speculated(use, zero_of(builder, combiner.accumulator), True)
                raise DeadEnd

            return Reduction(
                source.extents[:-1],
                handed_over,
                views.mapped(
                    source, lambda b, x: alone(b, lambda route: combiner.term(b, route.operator, x))
                ),
                lambda b, x, y: alone(b, lambda route: combiner.combine(b, route.operator, x, y)),
                lambda b: alone(b, lambda route: combiner.start(b, route.initial)),
            )

        state, details = combiner.algebra.state, FoldDetails(combiner)
        return Rule(combiner.who, state, self._inputs, (Reach.SOURCE,), staged, 1, "fold", details)

    def _fits(self, lengths: Sequence[int], values: Sequence[Any], widest: int) -> bool:
        """An idle row costs as much as any other, so a fold under a branch must be no longer than a row."""
        count = len(self._folds)
        longest = max(*lengths[:count], prod(lengths[count:]), 0)
        if min(lengths, default=1) < 1:
            return False
        if longest <= widest:
            return True
        vectors = [each.length for each in values if isinstance(each, NumericVector)]
        guarded = [length for fold, length in zip(self._folds, lengths, strict=False) if fold.is_guarded]
        return max(guarded, default=0) <= widest and longest <= max(_LONGEST_TRUSTED, 2 * widest, *vectors)

    def applied(self, captured: tuple[Any, ...], arrays: Sequence[Array]) -> Array | None:
        values, count = captured, arrays[0].shape[0]
        for array in arrays:
            values += array.shape[1:]
        try:
            lengths = self._lengths(*values)
        except ArithmeticError:
            return None
        widths = [prod(array.shape[1:]) for array in arrays]
        if not self._fits(lengths, captured, max(widths)) or count * prod(lengths[-1:]) > LONGEST_VECTOR:
            return None
        # What has one element for each row, with its replications by length.
        per_row: list[dict[int, Array]] = [{0: array} for array in arrays if len(array.shape) == 1]
        rows = [
            reshape(x, (count, w)) if len(x.shape) > 2 else x for x, w in zip(arrays, widths, strict=True)
        ]

        def elements(number: int, length: int) -> Array:
            stage = self._stages[number]
            in_step = tuple([at for at in stage.in_step if widths[at] == length])
            elsewhere = sorted(stage.elsewhere.union(set(stage.in_step).difference(in_step)))
            if in_step not in stage.rules:
                stage.rules[in_step] = self._rule(number, in_step, elsewhere)
            operands = [rows[at] for at in (*in_step, *elsewhere)]
            for made in per_row:
                if length not in made:
                    made[length] = replicate(made[0], 1, length)
                operands.append(made[length])
            shape = (count, length) if length else (count,)
            return delayed(stage.rules[in_step], shape, values + shape, operands)

        for number, rule in enumerate(self._fold_rules):
            per_row.append({0: delayed(rule, (count,), values, (elements(number, lengths[number]),))})
        extents = lengths[len(self._folds) :]
        return reshape(elements(len(self._folds), prod(extents) if extents else 0), (count, *extents))


def _stage(type_: Type, body: ir.Body, own: ir.Body, index: Var) -> _Stage:
    def reads_in(body: ir.Body) -> list[ir.Let]:
        return [each for each in ir.walk(body) if isinstance(each, ir.Let) and each.op == _READ]

    places = [(int(let.operands[0].value), let.operands[1] is index) for let in reads_in(body)]  # type: ignore[attr-defined]
    in_step = sorted({number for number, is_in_step in places if is_in_step})
    elsewhere = {number for number, is_in_step in places if not is_in_step}
    return _Stage(
        settled(type_), max(measures.cost(own) - measures.cost([*reads_in(own)]), 1), in_step, elsewhere
    )


# Where there can be no mapping, the kind of error that says why.
_mappings: Cache[Hashable, _Mapping | type[Exception]] = Cache()


def mapped(procedure: object, arrays: Sequence[Array], position: Position) -> Array | None:
    """The results for the first axis of some arrays, stacked. None if they cannot be had in this way."""
    if any(0 in array.shape for array in arrays):
        return None
    captured, values = take(procedure)
    arguments = [_Argument(array.type, len(array.shape) - 1) for array in arrays]
    key = (captured, position, *arguments)
    if key not in _mappings:
        try:
            _mappings[key] = _Mapping(captured, values, arguments, position)
        except (Refusal, NotLiftable) as error:
            _mappings[key] = type(error)
    mapping = _mappings[key]
    if mapping is UnevenFold and any(each.rank for each in arguments):
        return generated_rows.mapped(procedure, arrays, position)
    return mapping.applied(values, arrays) if isinstance(mapping, _Mapping) else None
