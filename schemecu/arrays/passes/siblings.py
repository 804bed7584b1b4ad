"""Makes one fold of several whose terms have one shape, so that they share a pass.

It is for those down columns or along very long rows. Other rows share a kernel as `fusion` describes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from schemecu.arrays.array import Array, Rule
from schemecu.arrays.elements import size_of
from schemecu.arrays.operators.combiners import Combiner, InOrder
from schemecu.arrays.passes.fusion import delayed_behind, runs_along_rows
from schemecu.arrays.staging.folds import StagedFold, handed_over
from schemecu.arrays.staging.measures import HEAVY
from schemecu.arrays.staging.places import Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType, Type
from schemecu.traversal import breadth_first

# With a larger total, a thread has fewer loads in flight.
_TOTAL_BYTES = 16


def _fields(value: Value) -> Sequence[Value]:
    assert isinstance(value, Struct)
    return value.fields


@dataclass(frozen=True)
class _Joint(Combiner):
    """Its accumulator has a field for each of its parts'."""

    parts: tuple[Combiner, ...] = ()

    @property
    def accumulator(self) -> Type:
        return StructType(None, tuple(part.accumulator for part in self.parts))

    @property
    def sums(self) -> tuple[bool, ...]:
        return tuple(is_sum for part in self.parts for is_sum in part.sums)

    def result(self, builder: Builder, total: Value) -> Value:
        pairs = zip(self.parts, _fields(total), strict=True)
        return builder.values(*(part.result(builder, own) for part, own in pairs))


@lru_cache(MOST_ENTRIES)
def _joint_rule(rules: tuple[Rule, ...]) -> Rule:
    first, inputs = rules[0], tuple(kind for rule in rules for kind in rule.inputs)

    def stage(*parts: Any) -> Staged:
        given, operands = iter(parts), iter(parts[len(inputs) :])
        folds: list[Any] = [
            rule.stage(*islice(given, len(rule.inputs)), *islice(operands, len(rule.reach))) for rule in rules
        ]

        def combine(builder: Builder, left: Value, right: Value) -> Value:
            triples = zip(folds, _fields(left), _fields(right), strict=True)
            return builder.values(*(fold.combine(builder, x, y) for fold, x, y in triples))

        return StagedFold(
            folds[0].extents,
            handed_over,
            Staged(folds[0].source.extents, lambda b, at: b.values(*(x.source.read(b, at) for x in folds))),
            combine,
            lambda builder: builder.values(*(fold.initial(builder) for fold in folds)),
        )

    combiners = tuple(rule.details.combiner for rule in rules)
    algebra = replace(
        combiners[0].algebra, monoids=tuple(x for each in combiners for x in each.algebra.monoids)
    )
    must_be_finite = any(each.must_be_finite for each in combiners)
    details = first.details._replace(combiner=_Joint(first.who, algebra, None, must_be_finite, combiners))
    type_, reach = StructType(None, tuple(x.type for x in rules)), tuple(r for x in rules for r in x.reach)
    return Rule(first.who, type_, inputs, reach, stage, sum(rule.cost for rule in rules), "fold", details)


def joint(folds: Sequence[Array]) -> Array:
    """Its vectors are those of each fold in turn."""
    values = tuple(value for fold in folds for value in fold.values)
    array = Array(_joint_rule(tuple(fold.rule for fold in folds)), folds[0].shape, values, ())
    # The operands have counted these uses already.
    array.operands = [operand for fold in folds for operand in fold.operands]
    array.weight = sum(fold.weight for fold in folds)
    return array


def _fused(fold: Array) -> list[Array]:
    return breadth_first(
        [fold], lambda each: (x for x in each.operands if x.vectors is None and not x.rule.skeleton)
    )


def _may_have_siblings(array: Array) -> bool:
    rule = array.rule
    if rule.skeleton != "fold" or len(array.shape) > 1 or isinstance(rule.details.combiner, InOrder):
        return False
    fused = _fused(array)
    is_left_over = any(each.rule.turns for each in fused) or not runs_along_rows(array)
    return is_left_over and sum(each.rule.cost for each in fused) < HEAVY // 2


def _kind(fold: Array) -> Hashable:
    return fold.shape, fold.operands[-1].shape, fold.rule.details.lifted


def _has_room(group: Sequence[Array], fold: Array) -> bool:
    total = StructType(None, tuple(each.rule.details.combiner.accumulator for each in (*group, fold)))
    return size_of(total) <= _TOTAL_BYTES and set(group).isdisjoint(delayed_behind(fold))


def saves_a_pass(group: Sequence[Array], fold: Array) -> bool:
    """Whether a delayed array can join some others, the last of which reads something that it does."""
    if not (_may_have_siblings(group[-1]) and _may_have_siblings(fold) and _kind(fold) == _kind(group[-1])):
        return False
    one, other = ({x for each in _fused(array) for x in each.operands} for array in (fold, group[-1]))
    return not one.isdisjoint(other) and _has_room(group, fold)


def siblings_behind(root: Array) -> list[Array]:
    """Some folds that can be made one, if the root needs any such."""
    groups: defaultdict[Hashable, list[Array]] = defaultdict(list)
    for fold in filter(_may_have_siblings, reversed(delayed_behind(root)[1:])):
        if not (group := groups[_kind(fold)]) or _has_room(group, fold):
            group.append(fold)
    return next((group for group in groups.values() if len(group) > 1), [])
