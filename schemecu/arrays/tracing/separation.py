"""Finds an operator that one thread cannot run only because of what it does with the element.

In `(lambda (s x) (+ s (fib x)))` the state never reaches the recursion. Halving would give it totals in the
place of elements, so the fold becomes one by `+`, of a map of `(lambda (x) (+ 0 (fib x)))`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from schemecu.arrays.operators.algebra import Algebra, any_value, examine, is_data
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged
from schemecu.arrays.tracing import mapping
from schemecu.arrays.tracing.lanes import collectives_in, is_local, require_settled_types, trial
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import Dependence, free_in_body
from schemecu.offload.ir import Value, Var
from schemecu.offload.staged import Procedure
from schemecu.offload.types import NOTHING, Type


@dataclass(eq=False)
class _Monoids(Procedure):
    """Combines each leaf of two states by its monoid."""

    algebra: Algebra

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        triples = zip(self.algebra.monoids, *map(builder.leaves, arguments), strict=True)
        return builder.assemble(
            self.algebra.state, [each.combine(builder, x, y) for each, x, y in triples if each]
        )


def spares_state(builder: Builder, operator: Value, initial: Value, element: Type) -> bool:
    """Whether the state is made of numbers, of which no collective statement of the operator takes any."""
    if not is_data(initial):
        return False
    state, result = any_value(builder, builder.type_of(initial)), None
    with trial(builder) as body:
        result = builder.call(operator, state, any_value(builder, element))
    taken = free_in_body(list(collectives_in(body)))
    if not (result and is_data(result)) or any(map(is_local, taken)):
        return False
    dependence = Dependence([ir.Function("", (), (), body, NOTHING, ())])
    sources = dependence.reached([each for each in taken if isinstance(each, Var)], lambda _: True)
    return sources.isdisjoint(builder.leaves(state))


def separated(
    builder: Builder, who: str, operator: Value, initial: Value, source: Staged, element: Type
) -> tuple[Value, Staged] | None:
    """For an operator that `spares_state`: one that a thread can run, and the terms that it combines."""
    algebra = None
    with trial(builder):
        algebra = examine(builder, who, operator, initial, lambda: any_value(builder, element))
    require_settled_types(builder)
    if not (algebra and algebra.is_separable) or algebra.minds_nan:
        return None
    identity = algebra.identity(builder)
    return _Monoids(algebra), mapping.computed(
        builder, views.mapped(source, lambda b, x: b.call(operator, identity, x))
    )
