"""A fold as loops in one thread. It goes from left to right, so any operator will do."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf, prod

from schemecu.arrays.operators.algebra import Algebra, examine, labelled_loop
from schemecu.arrays.operators.combiners import Combiner, doubled
from schemecu.arrays.operators.totals import wide_total
from schemecu.arrays.staging.places import ZERO, Extents, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.staged import Struct
from schemecu.offload.types import leaf_types, settled
from schemecu.values.scalars import BOOL, S64

# How many terms a sum of floats takes between two spills. In f32 that keeps its error below 1e-5.
_STRETCH = 128


@dataclass
class SerialFold:
    """Of the elements at all coordinates within `extents`, in row-major order."""

    who: str
    operator: Value
    initial: Value
    extents: Extents
    element: Callable[[Extents], Value]

    def examined(self, builder: Builder) -> Algebra | None:
        anywhere = tuple(Var(S64) for _ in self.extents)
        return examine(builder, self.who, self.operator, self.initial, lambda: self.element(anywhere))

    def in_order(self, builder: Builder) -> Value:
        """Each step is rounded as on the host."""
        algebra = self._settled(builder)
        if algebra is None or (wide := doubled(algebra).state) == algebra.state:
            return self._plain(builder, None, self.initial)
        start = builder.convert(self.initial, wide, checked=False)
        return builder.convert(self._plain(builder, algebra, start), algebra.state, checked=False)

    def accurately(self, builder: Builder) -> Value:
        """With the long sums and products of `totals`. Other arithmetic on f32 is in f64 if it is long."""
        algebra = self._settled(builder)
        if algebra is None:
            return self._plain(builder, None, self.initial)
        if not algebra.drifts or _size(self.extents) <= _STRETCH:
            return self._with_totals(builder, algebra)
        wider = doubled(algebra)

        def in_f64() -> Value:
            fold = replace(self, initial=builder.convert(self.initial, wider.state, checked=False))
            return builder.convert(fold._with_totals(builder, wider), algebra.state, checked=False)

        is_short = builder.emit("le", BOOL, product(builder, self.extents), Const(S64, _STRETCH))
        return builder.branch(is_short, lambda: self._with_totals(builder, algebra), in_f64)

    def _with_totals(self, builder: Builder, algebra: Algebra) -> Value:
        totals = _Totals(builder, self, algebra)
        return totals.fold() if totals.are_needed else self._plain(builder, algebra, self.initial)

    def _settled(self, builder: Builder) -> Algebra | None:
        algebra = self.examined(builder)
        return algebra if algebra and algebra.state == settled(algebra.state) else None

    def _plain(self, builder: Builder, label: Algebra | None, state: Value, at: Extents = ()) -> Value:
        if len(at) == len(self.extents):
            return builder.call(self.operator, state, self.element(at))
        return labelled_loop(
            builder,
            label,
            0,
            self.extents[len(at)],
            state,
            lambda k, x: self._plain(builder, label, x, (*at, k)),
        )


def _size(extents: Sequence[Scalar]) -> float:
    """Infinite unless it is known."""
    sizes = [each.value for each in extents if isinstance(each, Const)]
    return prod(sizes) if len(sizes) == len(extents) else inf


class _Totals:
    """The loops carry three values: the high and low parts of the state, and its wide totals."""

    def __init__(self, builder: Builder, fold: SerialFold, algebra: Algebra) -> None:
        self._builder, self._fold, self._algebra = builder, fold, algebra
        self._combiner = Combiner(fold.who, algebra)
        found = enumerate(map(wide_total, algebra.monoids, leaf_types(algebra.state)))
        self._wide = {leaf: total for leaf, total in found if total}
        self._spills = any(algebra.float_sums) and _size(fold.extents) > _STRETCH
        self.are_needed = self._spills or bool(self._wide)

    def fold(self) -> Value:
        builder, combiner = self._builder, self._combiner
        low, position = combiner.start(builder, self._fold.initial), builder.position
        wide: list[Value] = [
            Struct(None, tuple(x.of(builder, builder.leaves(low)[k]))) for k, x in self._wide.items()
        ]
        start = Struct(None, (combiner.nothing(builder), low, *wide))
        high, low, *wide = _fields(self._axis((), start))
        builder.position = position
        leaves = list(builder.leaves(combiner.settle(builder, high, low) if self._spills else low))
        for (leaf, total), parts in zip(self._wide.items(), wide, strict=True):
            leaves[leaf] = total.finish(builder, self._fold.who, builder.leaves(parts))
        return builder.assemble(self._algebra.state, leaves)

    def _step(self, at: Extents, carried: Value) -> Value:
        builder, (high, low, *wide) = self._builder, _fields(carried)
        leaves = list(builder.leaves(low))
        for leaf, total in self._wide.items():
            leaves[leaf] = total.monoid.identity(total.type)
        state = builder.assemble(self._algebra.state, leaves)
        result = builder.call(self._fold.operator, state, self._fold.element(at))
        following = list(builder.leaves(result))
        for index, (leaf, total) in enumerate(self._wide.items()):
            parts = total.combine(builder, builder.leaves(wide[index]), total.of(builder, following[leaf]))
            wide[index], following[leaf] = Struct(None, tuple(parts)), leaves[leaf]
        return Struct(None, (high, builder.assemble(self._algebra.state, following), *wide))

    def _axis(self, at: Extents, carried: Value) -> Value:
        builder, extents = self._builder, self._fold.extents[len(at) :]
        if not extents:
            return self._step(at, carried)

        def run(start: Scalar, end: Scalar, carried: Value) -> Value:
            return labelled_loop(
                builder, self._algebra, start, end, carried, lambda k, x: self._axis((*at, k), x)
            )

        # An inner axis that is long spills for itself.
        if not self._spills or not _size(extents[1:]) <= _STRETCH < _size(extents):
            return run(ZERO, extents[0], carried)
        turns = Const(S64, _STRETCH // max(int(_size(extents[1:])), 1))

        def stretch(index: Scalar, carried: Value) -> Value:
            # It is still one pass over the elements.
            builder.scope.loops -= 1
            start = builder.emit("mul", S64, index, turns)
            end = builder.emit("min", S64, builder.emit("add", S64, start, turns), extents[0])
            high, low, *wide = _fields(run(start, end, carried))
            spilled = self._combiner.settle(builder, high, low), self._combiner.residue(builder, high, low)
            return Struct(None, (*spilled, *wide))

        rounded_up = builder.emit("add", S64, extents[0], Const(S64, turns.value - 1))
        count = builder.emit("quotient", S64, rounded_up, turns)
        return labelled_loop(builder, (self._algebra, "stretches"), 0, count, carried, stretch)


def _fields(carried: Value) -> Sequence[Value]:
    assert isinstance(carried, Struct)
    return carried.fields
