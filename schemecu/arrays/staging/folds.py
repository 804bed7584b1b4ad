"""Folds inside a procedure: a loop in one thread, unless the fold is lifted out.

In `(lambda (i) (sqrt (array-fold + 0.0 (array-row a i))))`, every call makes the same fold, of the same
length. So all those folds can be one fold along the last axes of an array with more axes, which the
tuned skeletons run, and the procedure can be given the total. Nothing rewrites the procedure for that. It is
compiled again for each part that is wanted of it, under a `Watch` that steps in when the fold is reached.

A fold under an `if` can be made for all calls too, if it cannot fail; and a loop may be a fold.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from weakref import WeakKeyDictionary

from schemecu.arrays.operators.algebra import Algebra, any_value, examine, with_law
from schemecu.arrays.operators.combiners import AsWritten, Combiner, InOrder, regrouping
from schemecu.arrays.operators.proofs import Law
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.procedures import emit_unplaced, fold_operand, is_unplaced
from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.loop_retries import Untested, unless_retried
from schemecu.arrays.staging.loops import Leafwise, first_loop
from schemecu.arrays.staging.places import Extents, Place, Staged, product
from schemecu.arrays.staging.views import indexed, mapped
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import Scope
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Primitive
from schemecu.offload.types import Type, leaf_types, settled
from schemecu.values.position import Position
from schemecu.values.scalars import F64, S64

_IDENTITIES: dict[Value, float] = {Primitive("+"): 0, Primitive("min"): inf, Primitive("max"): -inf}


@dataclass
class InnerFold:
    """Of `element(*coordinates)` within `extents`, in row-major order."""

    who: str
    position: Position | None
    operator: Value
    initial: Value
    extents: Extents
    element: Callable[..., Value]
    is_conditional: bool = False
    # If the user wrote it as a loop: the types of its state and its elements.
    written: tuple[Type, Type] | None = None

    def loop(self, builder: Builder) -> Value:
        length = product(builder, self.extents)
        if is_unplaced(builder):
            emit_unplaced(builder, "fold", length)
        return self._serial(builder).accurately(builder)

    def combiner(self, builder: Builder) -> Combiner | None:
        """For a kernel that makes the fold in the thread's place, if one can."""
        if self.written:
            state, element = map(settled, self.written)
            if not isinstance(self.operator, Leafwise):
                monoids = (None,) * len(leaf_types(state))
                return AsWritten(self.who, Algebra(state, element, monoids, law=Law.TWO_TYPES))
            initial, term = any_value(builder, state), any_value(builder, element)
            algebra = examine(builder, self.who, self.operator, initial, lambda: term)
        else:
            algebra = self._serial(builder).examined(builder)
        if algebra is None:
            return None
        algebra = with_law(builder, self.who, self.operator, algebra)
        return (regrouping(algebra) if algebra.is_associative else InOrder)(self.who, algebra, self.position)

    def _serial(self, builder: Builder) -> SerialFold:
        return SerialFold(
            self.who,
            self.operator,
            self.initial,
            self.extents,
            lambda at: fold_operand(builder, self.element(*at)),
        )


@dataclass(eq=False)
class StagedFold(Staged):
    """A fold or scan that a skeleton runs. Its elements are known only where the skeleton hands them over.

    `source` has the terms of its `Combiner`, and the others give accumulators.
    """

    source: Staged
    combine: Callable[[Builder, Value, Value], Value]
    initial: Callable[[Builder], Value]


def reduction(
    extents: Extents, combiner: Combiner, operator: Value, initial: Value, source: Staged
) -> StagedFold:
    return StagedFold(
        extents,
        handed_over,
        mapped(source, lambda builder, element: combiner.term(builder, operator, element)),
        lambda builder, x, y: combiner.combine(builder, operator, x, y),
        lambda builder: combiner.start(builder, initial),
    )


def handed_over(builder: Builder, place: Place) -> Value:
    raise AssertionError("a skeleton's result was fused at a place other than its own")


class FoldReached(Exception):
    def __init__(self, fold: InnerFold) -> None:
        self.fold = fold


class NotLiftable(Exception):
    """The procedure makes no such fold, or its operator or initial value differs from call to call."""


@dataclass
class Watch:
    """Folds made in `scope`, outside all loops, get the `totals`. The next one may stop it.

    Those in its branches count too, and so do loops, after all folds.
    """

    scope: Scope
    totals: list[Value]
    stops: bool

    def way_to(self, body: ir.Body) -> list[ir.Body] | None:
        """The unfinished lists of statements from its own to another, if folds count there."""
        way = [self.scope.body]
        while way[-1] is not body:
            if not (way[-1] and isinstance(last := way[-1][-1], ir.If)):
                return None
            way.append(last.otherwise if last.otherwise or last.otherwise is body else last.then)
        return way


_watches: WeakKeyDictionary[Builder, Watch | None] = WeakKeyDictionary()


def fold_inside(builder: Builder, fold: InnerFold) -> Value:
    watch = _watches.get(builder)
    if watch and (way := watch.way_to(builder.scope.body)):
        if watch.totals:
            return watch.totals.pop(0)
        if watch.stops:
            raise FoldReached(_out_of_branches(builder, way, fold) if len(way) > 1 else fold)
    return fold.loop(builder)


def _out_of_branches(builder: Builder, way: list[ir.Body], fold: InnerFold) -> InnerFold:
    """Drops the tests on the way to a fold, and the arms that do not lead to it."""
    moved = [*(each for body in way[1:-1] for each in body[:-1]), *way[-1]]
    # A test may have taken the place of a divisor's check, or said which variables have been set.
    if builder.alternatives or any(
        isinstance(x, ir.Let) and slicing.may_divide_by_zero(x) for x in ir.walk(moved)
    ):
        raise NotLiftable
    way[0][-1:] = moved
    return replace(fold, is_conditional=True)


def _disguised(builder: Builder, argument: Value) -> Value:
    """The same value, in variables that nothing is known of."""
    leaves = builder.leaves(argument)
    copies = [Var(leaf.type) for leaf in leaves]
    builder.scope.body += slicing.bindings(copies, leaves)
    return builder.assemble(builder.type_of(argument), copies)


def _watched(builder: Builder, watch: Watch | None, procedure: Value, arguments: Sequence[Value]) -> Value:
    outer, scope, known = _watches.get(builder), builder.scope, builder.scope.known
    _watches[builder] = watch
    if watch:
        # Folds are told apart by their order, so every call must have the same branches.
        scope.known, arguments = {}, [_disguised(builder, each) for each in arguments]
    try:
        return builder.call(procedure, *arguments)
    finally:
        _watches[builder] = outer
        known |= scope.known
        scope.known = known


def call_with_totals(
    builder: Builder, procedure: Value, arguments: Sequence[Value], totals: Sequence[Value]
) -> Value:
    watch, start = Watch(builder.scope, list(totals), False), len(builder.scope.body)
    result = _watched(builder, watch if totals else None, procedure, arguments)
    _skip_loops(builder, start, watch.totals)
    return result


def _skip_loops(builder: Builder, start: int, totals: list[Value]) -> None:
    """Loops take the totals that the folds have left."""
    while totals and (loop := first_loop(builder.scope.body, start)):
        if isinstance(total := totals.pop(0), Untested):
            loop.skip(builder, *unless_retried(builder, loop, total))
        else:
            loop.skip(builder, total)


def next_fold(
    builder: Builder, procedure: Value, arguments: Sequence[Value], totals: Sequence[Value]
) -> InnerFold:
    """Emits the procedure as far as the first fold that has no total yet."""
    scope, start, computed = builder.scope, len(builder.scope.body), dict(builder.scope.computed)
    watch, known = Watch(scope, list(totals), True), dict(scope.known)
    try:
        _watched(builder, watch, procedure, arguments)
    except FoldReached as reached:
        return reached.fold
    _skip_loops(builder, start, watch.totals)
    if watch.totals or not (loop := first_loop(scope.body, start)):
        raise NotLiftable
    scope.body[loop.at :], scope.computed, scope.known = loop.preamble, computed, known
    operator = loop.regrouped(builder) or loop
    types = builder.type_of(builder.values(*loop.state)), builder.type_of(builder.values(*loop.passed))
    element = partial(loop.element, builder)
    return InnerFold(
        builder.what, None, operator, loop.initial(builder), (loop.limit,), element, written=types
    )


def _element_watched(
    builder: Builder, fold: InnerFold, at: Extents, totals: list[Value]
) -> Value | InnerFold:
    """An element of a fold, or else the first fold within it that has no total."""
    outer, _watches[builder] = _watches.get(builder), Watch(builder.scope, totals, True)
    try:
        return fold.element(*at)
    except FoldReached as reached:
        return reached.fold
    finally:
        _watches[builder] = outer


def with_inner_folds(builder: Builder, fold: InnerFold) -> InnerFold:
    """One fold along more axes, for a fold whose elements are just folds by its own operator."""
    if fold.written or fold.operator not in _IDENTITIES:
        raise NotLiftable
    scope, rank, total = builder.scope, len(fold.extents), Var(F64)
    before, whole = scope.nested([]), scope.nested([])
    at = tuple(Var(S64) for _ in fold.extents)
    try:
        builder.scope = before
        inner = _element_watched(builder, fold, at, [])
        builder.scope = whole
        result = _element_watched(builder, fold, at, [total])
    finally:
        builder.scope = scope
    if not (isinstance(inner, InnerFold) and result is total and len(before.body) == len(whole.body)):
        raise NotLiftable
    is_neutral = isinstance(inner.initial, ir.Const) and inner.initial.value == _IDENTITIES[fold.operator]
    is_fixed = all(isinstance(each, ir.Const) or each in builder.unit.spelled for each in inner.extents)
    has_loop = any(isinstance(each, ir.Loop) for each in ir.walk(before.body))
    if inner.operator != fold.operator or inner.is_conditional or has_loop or not (is_neutral and is_fixed):
        raise NotLiftable

    def element(*at: Scalar) -> Value:
        inner = _element_watched(builder, fold, at[:rank], [])
        assert isinstance(inner, InnerFold)
        return inner.element(*at[rank:])

    return replace(fold, extents=(*fold.extents, *inner.extents), element=element)


def lifted(
    extents: Extents,
    folded: Extents,
    combiner: Combiner,
    reach: Callable[[Builder, Extents], InnerFold],
    elements: Staged | None = None,
) -> StagedFold:
    """The folds of all calls. `reach(builder, coordinates)` emits one call as far as its fold.

    They may be given their `elements`, in the place of the code for those.
    """

    def element(builder: Builder, place: Place) -> Value:
        at = place.coordinates(builder, (*extents, *folded))
        fold = reach(builder, at[: len(extents)])
        value = elements.read(builder, place) if elements else fold.element(*at[len(extents) :])
        return combiner.term(builder, fold.operator, value)

    def same_for_all(builder: Builder, use: Callable[[InnerFold], Value]) -> Value:
        with _own_statements(builder):
            anywhere = slicing.stand_in(builder, "call")
            fold = reach(builder, (anywhere,) * len(extents))
            return without_prefix(builder, {anywhere: "call"}, lambda: use(fold))

    return StagedFold(
        extents,
        handed_over,
        Staged((*extents, *folded), element),
        lambda builder, x, y: same_for_all(
            builder, lambda fold: combiner.combine(builder, fold.operator, x, y)
        ),
        lambda builder: same_for_all(builder, lambda fold: combiner.start(builder, fold.initial)),
    )


def hoisted(
    folded: Extents,
    types: Sequence[Type],
    combiner: Combiner,
    reach: Callable[[Builder, Sequence[Value]], InnerFold],
) -> StagedFold:
    """The one fold that all calls make. `reach(builder, arguments)` emits a call as far as the fold."""

    def part(builder: Builder, use: Callable[[InnerFold], Value]) -> Value:
        with _own_statements(builder):
            unknown = {x: slicing.stand_in(builder, "call", x) for each in types for x in leaf_types(each)}
            arguments = [builder.assemble(each, [unknown[x] for x in leaf_types(each)]) for each in types]
            fold = reach(builder, arguments)
            return without_prefix(builder, dict.fromkeys(unknown.values(), "call"), lambda: use(fold))

    return StagedFold(
        (),
        handed_over,
        indexed(
            folded, lambda b, at: part(b, lambda fold: combiner.term(b, fold.operator, fold.element(*at)))
        ),
        lambda builder, x, y: part(builder, lambda fold: combiner.combine(builder, fold.operator, x, y)),
        lambda builder: part(builder, lambda fold: combiner.start(builder, fold.initial)),
    )


@contextmanager
def _own_statements(builder: Builder) -> Iterator[None]:
    """Keeps the code so far, which may be a sibling fold's, from being dropped with a prefix."""
    outer = builder.scope
    builder.scope = own = outer.nested([])
    try:
        yield
    finally:
        builder.scope = outer
    outer.body += own.body


def without_prefix(builder: Builder, varying: dict[Var, str], emit: Callable[[], Value]) -> Value:
    """What `emit` gives, with only what it needs of the code so far, none of which may be `varying`."""
    prefix = len(builder.scope.body)
    result = emit()
    steps, tags = slicing.steps_of(builder.scope.body, varying)
    leaves = builder.leaves(result)
    own_checks = [step for step in steps[prefix:] if step.acts]
    kept = slicing.needed(steps, leaves, own_checks)
    if any(step.tags for step in kept) or any(leaf in tags for leaf in leaves):
        raise NotLiftable
    if not all(step.is_harmless for step in kept):
        guards = [step for step in steps[:prefix] if step.acts and not step.tags]
        kept = slicing.needed(steps, leaves, [*guards, *own_checks])
    slicing.keep_only(builder, kept)
    return result
