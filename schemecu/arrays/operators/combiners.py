"""What a kernel computes in the place of an operator.

Each element becomes a `term`, and the initial value a `start`. Those are combined into an accumulator, and
`finish` makes a result of that. All but `InOrder` may be grouped in any way.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from math import isnan

from schemecu.arrays.elements import size_of
from schemecu.arrays.operators.algebra import LEFT_TO_RIGHT, Algebra
from schemecu.arrays.operators.monoids import SUM, Monoid
from schemecu.arrays.operators.proofs import COMPARISONS, Law
from schemecu.arrays.operators.totals import (
    BoundedSum,
    CompensatedSum,
    DoubleSum,
    Total,
    regrouped_total,
    residue,
    wide_total,
)
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import Scope
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.types import StructType, Type, in_double, leaf_types
from schemecu.values.position import Position
from schemecu.values.scalars import F32, S64, ScalarType

# A larger state would take too many registers, and too much of a tile, at twice its size.
_LARGEST_WIDENED = 64
_NAN_HINT = f"let it test for nan? first, or use min or max; {LEFT_TO_RIGHT}"


def _with_leaves(type_: Type, leaves: Iterator[ScalarType]) -> Type:
    if isinstance(type_, StructType):
        return StructType(type_.record_type, tuple(_with_leaves(field, leaves) for field in type_.fields))
    return next(leaves)


def in_f64(type_: Type) -> Type:
    return _with_leaves(type_, (in_double(leaf) if leaf.part is F32 else leaf for leaf in leaf_types(type_)))


def doubled(algebra: Algebra) -> Algebra:
    """With f64 for f32 in its state, as the host has it, if a long run of steps would lose by f32."""
    is_lossy = algebra.drifts or any(algebra.float_sums)
    return replace(algebra, state=in_f64(algebra.state), drifts=False) if is_lossy else algebra


@dataclass(frozen=True)
class Combiner:
    """Calls the operator as it is. Its own errors name `who`, at `position`.

    A result that `must_be_finite` is a speculation's, which ends where the host would fold again in f64.
    """

    who: str
    algebra: Algebra
    position: Position | None = None
    must_be_finite: bool = False

    @property
    def accumulator(self) -> Type:
        return self.algebra.state

    @property
    def term_type(self) -> Type:
        return self.accumulator

    @property
    def sums(self) -> tuple[bool, ...]:
        """For each leaf of the accumulator, whether a long run of terms needs `settle` and `residue`."""
        return self.algebra.float_sums

    @property
    def can_fail(self) -> bool:
        """Whether it may have errors that no line of the operator's is there for."""
        return self.algebra.can_overflow or self.algebra.minds_nan

    def term(self, builder: Builder, operator: Value, element: Value) -> Value:
        return builder.convert(element, self.term_type, checked=False)

    def start(self, builder: Builder, initial: Value) -> Value:
        return builder.convert(initial, self.accumulator, checked=False)

    def combine(self, builder: Builder, operator: Value, left: Value, right: Value) -> Value:
        with builder.at(self.position):
            return builder.call(operator, left, right)

    def finish(self, builder: Builder, total: Value) -> Value:
        return builder.convert(total, self.algebra.state, checked=False)

    def result(self, builder: Builder, total: Value) -> Value:
        """What `finish` gives, once it is checked."""
        finished = self.finish(builder, total)
        for leaf in builder.leaves(finished) if self.must_be_finite else ():
            builder.check(builder.primitive("finite?", leaf), "a total of {} may have overflowed", leaf)
        return finished

    # An accumulator in two parts, as `totals` describes. All but sums of floats stay in the low one.

    def nothing(self, builder: Builder) -> Value:
        """The high part to start with."""
        leaves = [SUM.identity(leaf) for leaf in leaf_types(self.accumulator)]
        return builder.assemble(self.accumulator, leaves)

    def settle(self, builder: Builder, high: Value, low: Value) -> Value:
        return self._on_sums(builder, high, low, lambda x, y: builder.emit("add", x.type, x, y))

    def residue(self, builder: Builder, high: Value, low: Value) -> Value:
        return self._on_sums(builder, high, low, lambda x, y: residue(builder, x, y))

    def _on_sums(
        self, builder: Builder, high: Value, low: Value, emit: Callable[[Scalar, Scalar], Scalar]
    ) -> Value:
        triples = zip(self.sums, builder.leaves(high), builder.leaves(low), strict=True)
        return builder.assemble(self.accumulator, [emit(x, y) if is_sum else y for is_sum, x, y in triples])


@dataclass(frozen=True)
class InOrder(Combiner):
    """For one thread that goes from left to right, as the host would."""

    @property
    def accumulator(self) -> Type:
        return doubled(self.algebra).state

    @property
    def term_type(self) -> Type:
        return self.algebra.element

    @property
    def sums(self) -> tuple[bool, ...]:
        return (False,) * len(self.algebra.monoids)


@dataclass(frozen=True)
class AsWritten(InOrder):
    """For a loop that the user wrote, which computes in the types of its variables."""

    @property
    def accumulator(self) -> Type:
        return self.algebra.state


def _is_number(scalar: Scalar) -> bool:
    """Whether it is a literal other than NaN."""
    return isinstance(scalar, ir.Const) and not isnan(scalar.value)


@dataclass(frozen=True)
class Ordered(Combiner):
    """For an operator that is associative as long as it compares no NaN, which is then an error."""

    @property
    def can_fail(self) -> bool:
        return True

    def combine(self, builder: Builder, operator: Value, left: Value, right: Value) -> Value:
        scope, start = builder.scope, len(builder.scope.body)
        result = super().combine(builder, operator, left, right)
        scope.body[start:] = self._guarded(builder, scope.body[start:], set())
        builder.scope = scope
        return result

    def _guarded(self, builder: Builder, body: ir.Body, ordered: set[Scalar]) -> ir.Body:
        """`ordered` has the numbers that have been checked on the way here."""
        guarded: ir.Body = []
        for each in body:
            if isinstance(each, ir.If):
                each.then, each.otherwise = (
                    self._guarded(builder, arm, set(ordered)) for arm in (each.then, each.otherwise)
                )
            elif isinstance(each, ir.Block):
                each.body = self._guarded(builder, each.body, set(ordered))
            elif (
                isinstance(each, ir.Let) and each.op in COMPARISONS and each.operands[0].type.kind == "float"
            ):
                builder.scope = Scope(guarded)
                if not all(x in ordered or _is_number(x) for x in each.operands):
                    self._require_ordered(builder, *each.operands)
                ordered.update(each.operands)
            guarded.append(each)
        return guarded

    def _require_ordered(self, builder: Builder, left: Scalar, right: Scalar) -> None:
        with builder.at(self.position):
            has_nan = builder.branch(
                builder.primitive("nan?", left), lambda: True, lambda: builder.primitive("nan?", right)
            )
            builder.check(
                builder.primitive("not", has_nan),
                f"{self.who}: the operator is not associative where it compares {{}} with {{}}",
                left,
                right,
                hint=_NAN_HINT,
            )


@dataclass(frozen=True)
class Separated(Combiner):
    """For an operator that is a map and a fold by monoids."""

    @cached_property
    def totals(self) -> list[Total]:
        pairs = zip(self.algebra.monoids, leaf_types(self.algebra.state), strict=True)
        return [self._total(monoid, leaf) for monoid, leaf in pairs if monoid]

    def _total(self, monoid: Monoid, type_: ScalarType) -> Total:
        return regrouped_total(monoid, type_)

    @cached_property
    def accumulator(self) -> Type:
        parts = tuple(part for total in self.totals for part in total.parts)
        is_alike = len(parts) == len(self.totals)
        return _with_leaves(self.algebra.state, iter(parts)) if is_alike else StructType(None, parts)

    @property
    def sums(self) -> tuple[bool, ...]:
        pairs = zip(self.totals, self.algebra.float_sums, strict=True)
        return tuple(is_sum for total, is_sum in pairs for _ in total.parts)

    def term(self, builder: Builder, operator: Value, element: Value) -> Value:
        if self.algebra.is_direct:
            return self.start(builder, element)
        return self.start(
            builder, super().combine(builder, operator, self.algebra.identity(builder), element)
        )

    def start(self, builder: Builder, initial: Value) -> Value:
        with builder.at(self.position):
            pairs = list(zip(self.totals, builder.leaves(initial), strict=True))
            for leaf in (leaf for total, leaf in pairs if total.monoid.minds_nan):
                message = f"{self.who}: the operator is not associative where it compares {{}}"
                is_ordered = builder.primitive("not", builder.primitive("nan?", leaf))
                builder.check(is_ordered, message, leaf, hint=_NAN_HINT)
            return builder.assemble(
                self.accumulator, [x for total, leaf in pairs for x in total.of(builder, leaf)]
            )

    def combine(self, builder: Builder, operator: Value, left: Value, right: Value) -> Value:
        with builder.at(self.position):
            triples = zip(self.totals, self._parts(builder, left), self._parts(builder, right), strict=True)
            leaves = [leaf for total, x, y in triples for leaf in total.combine(builder, x, y)]
            return builder.assemble(self.accumulator, leaves)

    def finish(self, builder: Builder, total: Value) -> Value:
        with builder.at(self.position):
            pairs = zip(self.totals, self._parts(builder, total), strict=True)
            return builder.assemble(
                self.algebra.state, [x.finish(builder, self.who, own) for x, own in pairs]
            )

    def _parts(self, builder: Builder, accumulator: Value) -> list[Sequence[Scalar]]:
        leaves = iter(builder.leaves(accumulator))
        return [list(islice(leaves, len(total.parts))) for total in self.totals]


@dataclass(frozen=True)
class Wide(Separated):
    """Its sums and products of integers cannot overflow before they are finished."""

    def _total(self, monoid: Monoid, type_: ScalarType) -> Total:
        return wide_total(monoid, type_) or regrouped_total(monoid, type_)


@dataclass(frozen=True)
class Bounded(Separated):
    """For a sum of integers that cannot overflow at all."""

    @property
    def can_fail(self) -> bool:
        return False

    def _total(self, monoid: Monoid, type_: ScalarType) -> Total:
        return BoundedSum(monoid, type_)


@dataclass(frozen=True)
class Scattered(Separated):
    """Its sums of floats stay accurate without spills, which threads that share a total cannot make."""

    def _total(self, monoid: Monoid, type_: ScalarType) -> Total:
        if monoid is not SUM or not type_.is_inexact:
            return regrouped_total(monoid, type_)
        return (DoubleSum if type_.part is F32 else CompensatedSum)(monoid, type_)


def scattering(algebra: Algebra) -> type[Combiner] | None:
    """The kind of combiner for updates in any order, if there is one. The law must include commuting."""
    if algebra.is_separable:
        return Scattered
    return regrouping(algebra) if algebra.is_associative and not any(algebra.float_sums) else None


def regrouping(algebra: Algebra, initial: object = None, length: int = 0) -> type[Combiner]:
    """The combiner for an associative operator. The host may know the initial value and the length."""
    if not algebra.is_separable:
        return Ordered if algebra.law is Law.ASSOCIATIVE_IF_ORDERED else Combiner
    element = algebra.element
    if type(initial) is int and algebra.is_direct and (algebra.state, *algebra.monoids) == (S64, SUM):
        assert isinstance(element, ScalarType)
        if abs(initial) + length * max(element.high, -element.low) <= S64.high:
            return Bounded
    return Wide if size_of(algebra.state) <= _LARGEST_WIDENED else Separated
