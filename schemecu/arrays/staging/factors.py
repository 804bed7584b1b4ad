"""Finds the form `combine(left(i, k), right(j, k))` in an element's code, whatever the operators are.

Statements that do not depend on j can run once for each (i, k), and those that do not depend on i once for
each (j, k). If what is left reads no memory, a fold over k is a contraction, and can be tiled.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.slicing import Step, Tags
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var

AXES = ("batch", "i", "j", "k")
# term(builder, batch, i, j, k)
Term = Callable[[Builder, Scalar, Scalar, Scalar, Scalar], Value]


@dataclass
class Factors:
    """A term, just emitted. `left` and `right` are the values that each side passes to the `inner` steps."""

    result: Value
    steps: list[Step]
    tags: dict[Var, Tags]
    inner: list[Step]
    left: list[Var]
    right: list[Var]

    @property
    def is_contraction(self) -> bool:
        parts = list(ir.walk([step.statement for step in self.inner]))
        # A check of a divisor would move to one side, where it could no longer protect the division.
        return (
            any(self.tags.get(each, frozenset()) >= {"i", "k"} for each in self.left)
            and any(self.tags[each] >= {"j", "k"} for each in self.right)
            and not any(map(slicing.is_global_load, parts))
            and not any(isinstance(each, ir.Let) and slicing.may_divide_by_zero(each) for each in parts)
        )


def factorise(builder: Builder, term: Term, given: Mapping[str, Value]) -> Factors:
    """Emits the term, with stand-ins for the axes that are not `given`."""
    axes = {axis: given.get(axis) or slicing.stand_in(builder, axis) for axis in AXES}
    seeds = {variable: axis for axis, variable in axes.items() if isinstance(variable, Var)}
    result = term(builder, *seeds)
    steps, tags = slicing.steps_of(builder.scope.body, seeds)
    leaves = builder.leaves(result)
    steps = slicing.needed(steps, leaves, [step for step in steps if step.acts])

    # Arithmetic on the launch's inputs alone is repeated where it is needed, and not passed on.
    fixed: list[Step] = []
    computed: set[Var] = set(seeds)
    for step in steps:
        if step.is_harmless and not step.tags and computed.isdisjoint(step.uses):
            fixed.append(step)
        elif not step.tags >= {"i", "j"}:
            computed.update(step.defines)
    mixed = [step for step in steps if step.tags >= {"i", "j"}]
    wanted = [*(variable for step in mixed for variable in step.uses), *leaves]
    passed = [each for each in dict.fromkeys(wanted) if isinstance(each, Var) and each in computed]
    inner = slicing.needed([step for step in steps if step in {*fixed, *mixed}], leaves, mixed)
    left = [each for each in passed if "j" not in tags.get(each, ())]
    return Factors(result, steps, tags, inner, left, [each for each in passed if each not in left])


def side(term: Term, axis: str) -> Callable[[Builder, Value, Value, Value], Value]:
    """The function of (batch, i, k) for axis "i", or of (batch, j, k) for axis "j"."""
    other = "j" if axis == "i" else "i"

    def build(builder: Builder, batch: Value, index: Value, k: Value) -> Value:
        factors = factorise(builder, term, {"batch": batch, axis: index, "k": k})
        passed = factors.left if axis == "i" else factors.right
        own = [step for step in factors.steps if other not in step.tags]
        slicing.keep_only(builder, slicing.needed(own, passed, [step for step in own if step.acts]))
        return builder.values(*passed)

    return build


def combination(term: Term) -> Callable[[Builder, Value, Value], Value]:
    """The function of what the two sides give."""

    def build(builder: Builder, left: Value, right: Value) -> Value:
        factors = factorise(builder, term, {})
        slicing.keep_only(builder, factors.inner)
        parameters = [*builder.leaves(left), *builder.leaves(right)]
        for variable, parameter in zip([*factors.left, *factors.right], parameters, strict=True):
            variable.definition = ir.Let(None, variable, "copy", (parameter,))
            variable.implies = None
            builder.scope.body.insert(0, variable.definition)
        return factors.result

    return build
