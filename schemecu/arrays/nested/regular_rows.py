"""A map over the rows of regular arrays, as regular operations, which fuse like any others.

    (lambda (row) (let ((top (array-fold max -inf.0 row))) (array-map (lambda (v) (- v top)) row)))

over the rows of `x` becomes `(array-map - x (array-replicate (array-fold max -inf.0 x) 1 width))`. That takes
a procedure whose only collective statements are folds, with one length and one operator for all rows. The
code for each array's elements is a slice of its IR, as it is in `flatten`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import compress, islice
from math import prod
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, Input, Reach, Rule
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.nested import generated_rows
from schemecu.arrays.nested.dependence import LaneGraph
from schemecu.arrays.nested.replay import Replay, parts_of
from schemecu.arrays.nested.slices import Slice, Slicer, cost_of, statements_in
from schemecu.arrays.ops.shapes import replicate, reshape
from schemecu.arrays.procedures import take
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.folds import StagedFold, handed_over
from schemecu.arrays.staging.places import ZERO, Place, Staged, product, zero_of
from schemecu.arrays.tracing import collectives
from schemecu.arrays.tracing.functions import Tracer
from schemecu.arrays.tracing.kinds import ArrayKind, array_argument, as_data, conformed
from schemecu.arrays.tracing.lanes import WHO, collectives_in
from schemecu.arrays.tracing.statements import Fold, LaneFunction, Map, Measure
from schemecu.arrays.tracing.tables import ElementTable, Lane, new_elements
from schemecu.caches import Cache
from schemecu.offload import ir, shapes
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.refusals import Refusal
from schemecu.offload.types import Type, settled
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position
from schemecu.values.scalars import S64

# A length that no array of the call's has may be one that a check turns down, so it is trusted only this far.
_LONGEST_TRUSTED = 1 << 12


class _Argument(NamedTuple):
    """Its `rank` is that of a row, and 0 for an element."""

    type: Type
    rank: int


class _RowTracer(Tracer):
    """It makes no functions, and leaves it to fusion what to store."""

    stores_what_is_reused = False

    def outline(self, call: Hashable) -> None:
        pass


@dataclass
class _Stage:
    """The elements of a fold, or of the result: a slice, and the region that follows it.

    It has the numbers of the arguments whose rows it reads at its own index, and of those read elsewhere.
    """

    type: Type
    piece: Slice
    region: ir.Region
    cost: int
    in_step: list[int]
    elsewhere: set[int]
    # By the arguments of `in_step` whose rows are as long as its own.
    rules: dict[tuple[int, ...], Rule] = field(default_factory=dict)


def _is_in_step(load: ir.Let) -> bool:
    match load.operands[0]:
        case Var(definition=ir.Let(operands=(_, Var(definition=ir.Let(op="sub", operands=(Lane(), _)))))):
            return True
    return False


class _Mapping:
    """A procedure, for given arguments. If it `is_regular`, it has a stage for each fold and the result.

    A stage's operands are the rows that it reads in step, those that it reads elsewhere, the other arguments,
    and the totals so far. Its values are the procedure's, the extents of the rows, and its own shape.
    """

    def __init__(
        self,
        captured: shapes.CaptureShape,
        values: Sequence[Any],
        arguments: Sequence[_Argument],
        position: Position,
    ) -> None:
        self._tracer, self._main, self._arguments = _RowTracer(), LaneFunction("rows"), arguments
        # A row is read from a table of its own, at the lane plus an index within it.
        self._tables = [new_elements(each.type) for each in arguments]
        self._result: tuple[Type, Sequence[Scalar], ir.Region] | None = None
        self.is_regular = self.has_inner_folds = False
        procedure, nodes = self._tracer.captured(captured, values), self._tracer.nodes
        self._extents = [
            self._tracer.scalar("n", S64, 0, LONGEST_VECTOR) for x in arguments for _ in range(x.rank)
        ]
        flat = shapes.CaptureShape((shapes.Fields(None, tuple(range(1, len(nodes) + 1))), *nodes.values()))
        self._inputs: tuple[Input, ...] = (flat, *[S64] * len(self._extents))
        try:
            self._tracer.traced(self._main, partial(self._trace, procedure, position))
        except Refusal:
            return  # Flattening will report it, unless it is about a recursion.
        if self._result and not (self._tracer.pinned or self._tracer.prints):
            self._examine(*self._result)

    def _trace(self, procedure: Value, position: Position, builder: Builder) -> None:
        rest, lane, self._result = iter(self._extents), self._main.frame.lane, None

        def argument(table: ElementTable, rank: int) -> Value:
            shape = tuple(islice(rest, rank))
            row = Staged(
                shape, lambda b, place: table.read(b, b.emit("add", S64, lane, place.flat(b, shape)))
            )
            return row if rank else table.read(builder, lane, is_safe=True)

        builder.position = position
        given = [
            argument(table, each.rank) for table, each in zip(self._tables, self._arguments, strict=True)
        ]
        value, kind = as_data(builder, builder.call(procedure, *given))
        if not isinstance(kind, ArrayKind):
            results = builder.leaves(conformed(builder, value, settled(kind)))
            self._result = settled(kind), (), ir.Region((), [], tuple(results))
        elif kind.rank and not isinstance(kind.element, ArrayKind):
            array = array_argument(builder, WHO, conformed(builder, value, kind))
            segments = collectives.measured(builder, product(builder, array.extents))
            self._result = (
                kind.element,
                array.extents,
                collectives.element_region(builder, array, segments, lambda x: x),
            )

    def _examine(self, type_: Type, extents: Sequence[Scalar], result: ir.Region) -> None:
        tracer, body = self._tracer, self._main.frame.body
        body.append(end := ir.Collective(None, regions={"element": result}))
        slicer, found = Slicer(graph := LaneGraph(self._main.frame)), collectives_in(body[:-1])
        self._folds = [each for each in found if isinstance(each, Fold)]
        self.has_inner_folds = any(isinstance(each, Map) or each in graph.loop_of for each in found)
        spellings = list(map(tracer.spelling, (*(fold.length for fold in self._folds), *extents)))
        if self.has_inner_folds or None in spellings or not all(isinstance(x, Fold | Measure) for x in found):
            return
        slicer.made.update(graph.makers)
        self._stages: list[_Stage] = []
        self._fold_rules: list[Rule] = []
        for fold in self._folds:
            names = [f"{name} {len(fold.combiners) - 1}" for name in ("element", "combine", "initial")]
            # Here even an idle row has elements.
            fold.segments.home = None
            terms, *operator = [slicer.of_region(fold, name) for name in names]
            if any(
                x.guards or any(isinstance(y, Buffer) and y not in tracer.nodes for y in x.kept)
                for x in operator
            ):
                return
            self._stages.append(self._stage(fold.combiners[-1].accumulator, terms, fold.regions[names[0]]))
            self._fold_rules.append(
                self._fold_rule(fold, *zip(operator, map(fold.regions.get, names[1:]), strict=True))
            )
        ending = slicer.slice(graph.way_to(end), [], [*graph.used_by(end, "element"), *graph.checks])
        self._stages.append(self._stage(type_, ending, result))
        repeated = [each.piece for each in (self._stages if extents else self._stages[:-1])]
        is_costly = len(repeated) > 1 and any(each.cost >= measures.HEAVY for each in self._stages[:-1])
        self.is_regular = not is_costly and all(
            cost_of(x.kept) <= generated_rows.MOST_REPEATED for x in repeated
        )
        self._lengths = tracer.of_inputs(f"({''.join(f'{each}, ' for each in spellings)})")
        self._are_guarded = [bool(stage.piece.guards) for stage in self._stages[:-1]]
        self._has_rows = bool(extents)

    def _stage(self, type_: Type, piece: Slice, region: ir.Region) -> _Stage:
        rows = {
            x: at for at, table in enumerate(self._tables) if self._arguments[at].rank for x in table.buffers
        }
        own = [each for each in ir.walk(region.body) if isinstance(each, ir.Let)]
        loads = [x for x in (*statements_in(piece.kept), *own) if isinstance(x, ir.Let) and x.buffer in rows]
        places = [(rows[load.buffer], _is_in_step(load)) for load in loads if load.buffer]
        cost = measures.cost(region.body) - measures.cost([each for each in own if each in loads])
        in_step, elsewhere = ({at for at, is_in_step in places if is_in_step is way} for way in (True, False))
        return _Stage(
            type_,
            piece,
            region,
            max(cost + cost_of(piece.kept) * (not region.body), 1),
            sorted(in_step),
            elsewhere,
        )

    def _replay(self, builder: Builder, piece: Slice, inputs: Sequence[Any]) -> Replay:
        """There is one lane, whose elements start at 0."""
        builder.unit.definitions |= self._tracer.definitions
        pairs = zip((*self._tracer.nodes, *self._extents), (*inputs[0].values, *inputs[1:]), strict=True)
        given = {key: value for pair in pairs for key, value in zip(*map(parts_of, pair), strict=True)}
        replay = Replay(builder, lambda thing: given.get(thing, ZERO), piece, self._main.frame, ZERO)
        found = [each for each in collectives_in(self._main.frame.body) if isinstance(each, Measure)]
        replay.held = {x: lambda *_: ZERO for each in found for x in each.results if isinstance(x, Buffer)}
        return replay

    def _rule(self, number: int, in_step: tuple[int, ...], elsewhere: Sequence[int]) -> Rule:
        stage, count = self._stages[number], len(self._inputs)
        rank = 1 if number == len(self._folds) and not self._has_rows else 2
        scalars = [at for at, each in enumerate(self._arguments) if not each.rank]

        def staged(*parts: Any) -> Staged:
            shape, rest = parts[count : count + rank], iter(parts[count + rank :])
            aligned, anywhere, elements = (
                dict(zip(x, rest, strict=False)) for x in (in_step, elsewhere, scalars)
            )
            tables = [(self._tables[at], each) for at, each in (aligned | elements).items()]
            tables += zip((fold.table for fold in self._folds), rest, strict=False)

            def element(builder: Builder, place: Place) -> Value:
                row, *column = place.coordinates(builder, shape)
                here = {table: each.read(builder, place) for table, each in tables}

                def fetch(table: ElementTable, nth: int, load: ir.Let, index: Scalar) -> Scalar:
                    at = self._tables.index(table) if table in self._tables else -1
                    is_here = table in here and (at not in anywhere or _is_in_step(load))
                    value = here[table] if is_here else anywhere[at].at(builder, row, index)
                    return builder.cast(builder.leaves(value)[nth], table.buffers[nth].element)

                replay = self._replay(builder, stage.piece, parts[:count])
                for table in (*here, *(self._tables[at] for at in anywhere)):
                    replay.held |= {x: partial(fetch, table, nth) for nth, x in enumerate(table.buffers)}
                return replay.follow(
                    lambda: replay.value(stage.region, column, stage.type), zero_of(builder, stage.type)
                )

            return Staged(shape, element)

        reach = [Reach.SAME] * len(in_step) + [Reach.REPEATED] * len(elsewhere)
        reach += [Reach.SAME] * (len(scalars) + number)
        return Rule(WHO, stage.type, (*self._inputs, *[S64] * rank), tuple(reach), staged, stage.cost)

    def _fold_rule(self, fold: Fold, combine: tuple[Slice, Any], initial: tuple[Slice, Any]) -> Rule:
        combiner = fold.combiners[-1]

        def staged(*parts: Any) -> Staged:
            def emit(code: tuple[Slice, ir.Region], builder: Builder, *given: Value) -> Value:
                replay, leaves = (
                    self._replay(builder, code[0], parts[:-1]),
                    [x for y in given for x in builder.leaves(y)],
                )
                return replay.follow(lambda: replay.value(code[1], leaves, combiner.accumulator))

            return StagedFold(
                parts[-1].extents[:-1], handed_over, parts[-1], partial(emit, combine), partial(emit, initial)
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
        guarded = list(compress(lengths, self._are_guarded))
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


_mappings: Cache[Hashable, _Mapping] = Cache()


def mapped(procedure: object, arrays: Sequence[Array], position: Position) -> Array | None:
    """The results for the first axis of some arrays, stacked. None if they cannot be had in this way."""
    if any(0 in array.shape for array in arrays):
        return None
    captured, values = take(procedure)
    arguments = [_Argument(array.type, len(array.shape) - 1) for array in arrays]
    key = (captured, position, *arguments)
    if key not in _mappings:
        _mappings[key] = _Mapping(captured, values, arguments, position)
    mapping = _mappings[key]
    if mapping.has_inner_folds and any(each.rank for each in arguments):
        return generated_rows.mapped(procedure, arrays, position)
    return mapping.applied(values, arrays) if mapping.is_regular else None
