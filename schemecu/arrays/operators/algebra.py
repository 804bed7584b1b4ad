"""All that is known of an operator, for the types of a given initial value and elements."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from schemecu.arrays.operators.graphs import Graph, graph_of
from schemecu.arrays.operators.monoids import PRODUCT, SUM, Monoid, is_direct, monoid_of
from schemecu.arrays.operators.proofs import Law, law_of
from schemecu.offload.builder import Builder, Operand
from schemecu.offload.delays import aside
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.lowering.numbers import promoted
from schemecu.offload.refusals import Refusal
from schemecu.offload.staged import Struct, alike, map_leaves
from schemecu.offload.types import Type, join, leaf_types, settled
from schemecu.values.scalars import F32, S64, ScalarType

_SAMPLE = "a sample"
LEFT_TO_RIGHT = "array-fold-left and array-scan-left take any operator, and go from left to right"


@dataclass(frozen=True)
class Algebra:
    """`state` is the type of the fold from left to right. `monoids` has that of each of its leaves, if any.

    If all have one, the operator is a map and a fold. It `is_direct` if that map does nothing. One that
    `replaces` just gives the element. One that `drifts` rounds an f32 of the state at each step, other than
    by adding a term to it.
    """

    state: Type
    element: Type
    monoids: tuple[Monoid | None, ...]
    is_direct: bool = False
    replaces: bool = False
    drifts: bool = False
    law: Law = Law.UNKNOWN

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """It is in the key that finds the kernel, at every call."""
        return hash((self.state, self.element, self.monoids, self.law))

    @cached_property
    def can_overflow(self) -> bool:
        """Whether it adds or multiplies integers."""
        pairs = zip(self.monoids, leaf_types(self.state), strict=True)
        return any(monoid in (SUM, PRODUCT) and leaf.is_integer for monoid, leaf in pairs)

    @cached_property
    def minds_nan(self) -> bool:
        return any(monoid and monoid.minds_nan for monoid in self.monoids)

    @cached_property
    def is_separable(self) -> bool:
        return all(self.monoids)

    @property
    def is_associative(self) -> bool:
        """Or as good as that, since it is separable."""
        return self.law in (Law.ASSOCIATIVE, Law.ASSOCIATIVE_IF_ORDERED)

    @property
    def has_one_grouping(self) -> bool:
        """Whether there is no other than left to right, even to be tested."""
        return self.law in (Law.TWO_TYPES, Law.ROUNDS)

    @property
    def float_sums(self) -> tuple[bool, ...]:
        """For each leaf of the state."""
        pairs = zip(self.monoids, leaf_types(self.state), strict=True)
        return tuple(monoid is SUM and leaf.is_inexact for monoid, leaf in pairs)

    @cached_property
    def accumulates_f32(self) -> bool:
        """Whether its state has an f32 that gathers rounding errors, and may overflow on the way."""
        pairs = zip(self.float_sums, leaf_types(self.state), strict=True)
        return self.drifts or any(is_sum and leaf.part is F32 for is_sum, leaf in pairs)

    def is_one(self, monoid: Monoid) -> bool:
        """Whether the state is a single number, with that monoid."""
        return isinstance(self.state, ScalarType) and self.monoids == (monoid,)

    def identity(self, builder: Builder) -> Value:
        """The state that changes nothing, if the operator is separable."""
        pairs = zip(self.monoids, leaf_types(self.state), strict=True)
        return builder.assemble(self.state, [monoid.identity(leaf) for monoid, leaf in pairs if monoid])

    def on_states(self) -> Algebra:
        """With totals in the place of elements."""
        return replace(self, element=self.state)


def labelled_loop(
    builder: Builder,
    label: Hashable,
    start: Operand,
    end: Operand,
    state: Value,
    step: Callable[[Scalar, Value], Value],
) -> Value:
    """A loop that may stand where an earlier pass had another, and so must not inherit that one's types."""
    path = builder.path

    def turn(index: Scalar, current: Value) -> Value:
        builder.path = path
        return step(index, current)

    builder.path = (*path, label)
    try:
        return builder.loop(start, end, state, turn)
    finally:
        builder.path = path


@contextmanager
def _sampling(builder: Builder) -> Iterator[None]:
    path, allocated = builder.path, builder.allocated.copy()
    builder.path = (*path, _SAMPLE)
    try:
        with aside(builder), suppress(DeadEnd):
            yield
    finally:
        builder.path, builder.allocated = path, allocated


def is_sampling(builder: Builder) -> bool:
    """Whether what is being emitted is only there to be examined."""
    return _SAMPLE in builder.path


def is_data(value: Value) -> bool:
    """Whether it is a number or a boolean, or is made of them."""
    return all(map(is_data, value.fields)) if isinstance(value, Struct) else isinstance(value, Scalar)


def any_value(builder: Builder, type_: Type) -> Value:
    return builder.assemble(type_, [Var(leaf) for leaf in leaf_types(type_)])


def _traced(builder: Builder, who: str, operator: Value, left: Value, right: Value) -> tuple[Value, Graph]:
    body, start = builder.scope.body, len(builder.scope.body)
    result = builder.call(operator, left, right)
    if is_data(result) and not alike(left, result):
        raise builder.refusal(
            f"{who}: the operator is given {left.describe()} as its state, and returns {result.describe()}",
            "it must return the same kind of value as the initial one",
        )
    return result, graph_of(body[start:], builder.rounded, *map(builder.leaves, (left, right, result)))


def examine(
    builder: Builder, who: str, operator: Value, initial: Value, element: Callable[[], Value]
) -> Algebra | None:
    """It emits nothing, and tries no proof. None unless state and elements are numbers, or made of them."""
    found: list[Algebra] = []

    def step(_: Scalar, state: Value) -> Value:
        sample = element()
        if not is_data(sample):
            return state
        types = builder.type_of(state), builder.type_of(sample)
        found.append(Algebra(*types, (None,) * len(builder.leaves(state))))
        result, graph = _traced(builder, who, operator, *(any_value(builder, each) for each in types))
        # If the state's type has yet to settle, there will be another pass.
        if is_data(result) and join(types[0], builder.type_of(result)) == types[0]:
            leaves = range(len(graph.results))
            direct = join(*types) and not graph.observed and all(is_direct(graph, k) for k in leaves)
            law = Law.ROUNDS if graph.rounds_each_step else Law.UNKNOWN
            monoids = tuple(None if law is Law.ROUNDS else monoid_of(graph, k) for k in leaves)
            replaces = bool(join(*types)) and graph.gives_right
            drifts = any(
                leaf.part is F32 and monoid is not SUM and graph.rounds_state(node)
                for leaf, monoid, node in zip(leaf_types(types[0]), monoids, graph.results, strict=True)
            )
            found.append(Algebra(*types, monoids, bool(direct), replaces, drifts, law))
        return result

    if is_data(initial):
        with _sampling(builder):
            builder.loop(
                0, Var(S64), map_leaves(initial, lambda x: builder.scalar(promoted(builder, x))), step
            )
    return found[-1] if found else None


def _on_states(builder: Builder, who: str, operator: Value, state: Type) -> Graph | None:
    """None unless it takes two states, and makes a third of them."""
    earlier, builder.refused = builder.refused, []
    try:
        with _sampling(builder), suppress(Refusal):
            result, graph = _traced(
                builder, who, operator, any_value(builder, state), any_value(builder, state)
            )
            if is_data(result) and join(state, builder.type_of(result)) == state and not builder.refused:
                return graph
        return None
    finally:
        builder.refused = earlier


def with_law(
    builder: Builder, who: str, operator: Value, algebra: Algebra, commutes: bool = False
) -> Algebra:
    """For a fold that threads may share, whose state is stored. A scatter's operator must commute too."""
    state = settled(algebra.state)
    if algebra.law is Law.ROUNDS:
        return replace(algebra, state=state)
    if algebra.is_separable:
        law = Law.ASSOCIATIVE_IF_ORDERED if algebra.minds_nan else Law.ASSOCIATIVE
        return replace(algebra, state=state, law=law)
    graph = _on_states(builder, who, operator, state) if join(state, algebra.element) == state else None
    return replace(algebra, state=state, law=law_of(graph, commutes) if graph else Law.TWO_TYPES)
