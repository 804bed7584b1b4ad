"""Finds the form `combine(left(i, k), right(j, k))` in an element's code, whatever the operators are.

Statements that do not depend on j can run once for each (i, k), and those that do not depend on i once for
each (j, k). If what is left reads no memory, a fold over k is a contraction, and can be tiled. Each of i, j
and k may stand for several axes, as in a convolution.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from schemecu.arrays.operators.monoids import SUM
from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.slicing import SliceStep, Tags
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Value, Var
from schemecu.values.scalars import ScalarType

ROLES = ("batch", "i", "j", "k")
# The role of each axis. Those of k come last, after one of j.
Roles: TypeAlias = tuple[str, ...]
# term(builder, *coordinates)
Term: TypeAlias = Callable[..., Value]


@dataclass
class Factors:
    """A term, just emitted. `left` and `right` are the values that each side passes to the `inner` steps."""

    result: Value
    steps: list[SliceStep]
    tags: dict[Var, Tags]
    inner: list[SliceStep]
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

    @property
    def is_product(self) -> bool:
        """Whether it only multiplies a float from each side, in the type that they have."""
        if not (isinstance(self.result, Var) and len(self.left) == len(self.right) == 1):
            return False
        lets = [step.statement for step in self.inner]
        let = self.result.definition
        while let and let in lets and (operand := _passed_on(let)):
            lets.remove(let)
            let = operand.definition
        types = {(each.type.kind, each.type.size) for each in (self.result, *self.left, *self.right)}
        is_product = (
            let and lets == [let] and let.op == "mul" and {*let.operands} == {*self.left, *self.right}
        )
        return bool(is_product) and types == {("float", self.result.type.size)}

    @property
    def half_type(self) -> ScalarType | None:
        """The half type that both factors of a product have, if there is one."""
        first, second = (before_promotion(each).type for each in (*self.left, *self.right))
        return first if first is second and first.is_half else None


def before_promotion(factor: Var) -> Var:
    """The f16 or bf16 that a float was made from; or else the float."""
    let = factor.definition
    while let and (operand := _passed_on(let)):
        let = operand.definition
    source = let.operands[0] if let and let.op == "convert" else None
    return source if isinstance(source, Var) and source.type.is_half else factor


def _passed_on(let: ir.Let) -> Var | None:
    """The float that an operation gives unchanged."""
    operands = list(let.operands)
    if let.op == "add":
        operands = [x for x in operands if not (isinstance(x, Const) and repr(x.value) == repr(SUM.neutral))]
    match let.op, operands, let.target:
        case "add" | "convert" | "copy", [Var() as only], Var() as target if not target.type.is_half:
            return only if (only.type.kind, only.type.size) == ("float", target.type.size) else None
    return None


def axes_of(roles: Roles, role: str) -> list[int]:
    return [axis for axis, each in enumerate(roles) if each == role]


def result_axes(roles: Roles) -> list[int]:
    """In the order in which a kernel goes through them."""
    return [axis for role in ROLES[:3] for axis in axes_of(roles, role)]


def sizes_of(roles: Roles, shape: Sequence[int]) -> list[int]:
    """Of the batch, i, j and k."""
    return [
        prod(extent for extent, each in zip(shape, roles, strict=False) if each == role) for role in ROLES
    ]


def find_roles(builder: Builder, term: Term, rank: int, folded: int) -> tuple[Roles, Factors] | None:
    """The roles that make a contraction of a fold along `folded` axes, which come after `rank` others.

    No load may depend on both i and j, so the axes that would make one do so are left to the batch.
    """
    axes = [slicing.stand_in(builder, str(axis)) for axis in range(rank + folded)]
    result = term(builder, *axes)
    steps, _ = slicing.steps_of(builder.scope.body, {each: str(axis) for axis, each in enumerate(axes)})
    steps = slicing.needed(steps, builder.leaves(result), [step for step in steps if step.acts])
    loads = [step.tags for step in steps if any(map(slicing.is_global_load, ir.walk([step.statement])))]

    def apart_from(others: set[str]) -> set[str]:
        return set(map(str, range(rank))).difference(others, *(each for each in loads if each & others))

    i = apart_from({str(rank - 1)})
    j = apart_from(i)
    own = ["i" if axis in i else "j" if axis in j else "batch" for axis in map(str, range(rank))]
    roles = (*own, *["k"] * folded)
    factors = _factors(builder, result, dict(zip(axes, roles, strict=True)))
    return (roles, factors) if factors.is_contraction else None


def _factorise(builder: Builder, term: Term, roles: Roles, given: Mapping[int, Value]) -> Factors:
    """Emits the term, with stand-ins for the axes that are not `given`."""
    axes = [given.get(axis) or slicing.stand_in(builder, str(axis)) for axis in range(len(roles))]
    seeds = {variable: role for variable, role in zip(axes, roles, strict=True) if isinstance(variable, Var)}
    return _factors(builder, term(builder, *seeds), seeds)


def _factors(builder: Builder, result: Value, seeds: Mapping[Var, str]) -> Factors:
    steps, tags = slicing.steps_of(builder.scope.body, seeds)
    leaves = builder.leaves(result)
    steps = slicing.needed(steps, leaves, [step for step in steps if step.acts])

    # Arithmetic on the launch's inputs alone is repeated where it is needed, and not passed on.
    fixed: list[SliceStep] = []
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


def axes_of_side(roles: Roles, role: str) -> list[int]:
    return [axis for each in ("batch", role, "k") for axis in axes_of(roles, each)]


def side(term: Term, roles: Roles, role: str) -> Callable[..., Value]:
    """The function of the coordinates of (batch, i, k) for the role "i", or of (batch, j, k) for "j"."""
    other = "j" if role == "i" else "i"

    def build(builder: Builder, *at: Value) -> Value:
        factors = _factorise(builder, term, roles, dict(zip(axes_of_side(roles, role), at, strict=True)))
        passed = factors.left if role == "i" else factors.right
        own = [step for step in factors.steps if other not in step.tags]
        slicing.keep_only(builder, slicing.needed(own, passed, [step for step in own if step.acts]))
        return builder.values(*passed)

    return build


def lone_load(builder: Builder, value: Value) -> ir.Let | None:
    """The load that gives a value, if it is from a numeric vector and is made on every path."""
    load = value.definition if isinstance(value, Var) else None
    while load and (operand := _passed_on(load)):
        load = operand.definition
    is_plain = load and load.op == "load" and type(load.buffer) is ir.Buffer and slicing.is_global_load(load)
    return load if is_plain and load in builder.scope.body else None


def combination(term: Term, roles: Roles) -> Callable[[Builder, Value, Value], Value]:
    """The function of what the two sides give."""

    def build(builder: Builder, left: Value, right: Value) -> Value:
        factors = _factorise(builder, term, roles, {})
        slicing.keep_only(builder, factors.inner)
        parameters = [*builder.leaves(left), *builder.leaves(right)]
        for variable, parameter in zip([*factors.left, *factors.right], parameters, strict=True):
            variable.definition = ir.Let(None, variable, "copy", (parameter,))
            variable.implies = None
            builder.scope.body.insert(0, variable.definition)
        return factors.result

    return build
