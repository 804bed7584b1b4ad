"""The structure of the arrays that share a kernel, without their numbers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

from schemecu.arrays.array import Input, Reach, Rule, Turn, VectorOf
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.staging.places import Staged
from schemecu.caches import Cache
from schemecu.offload.ir import Value
from schemecu.offload.shapes import CaptureShape, PlainInput, ScalarInput, VectorInput
from schemecu.offload.unit import LONGEST_VECTOR, Unit
from schemecu.traversal import breadth_first
from schemecu.values.scalars import S64

# Rules, each with the indices of its operands, which come before it. The last is the result.
Key: TypeAlias = tuple[tuple[Rule, tuple[int, ...]], ...]


def stage(key: Key, take: Callable[[Input], Value]) -> list[Staged]:
    """Each node as a staged array. `take` gives what stands for the next input."""
    made: list[Staged] = []
    for rule, operands in key:
        made.append(rule.stage(*map(take, rule.inputs), *(made[index] for index in operands)))
    return made


def declare(unit: Unit, inputs: Sequence[Any], kind: Input) -> Value:
    """Gives a unit its next input."""
    if isinstance(kind, CaptureShape):
        return unit.captured(kind, inputs[len(unit.inputs) :])
    if isinstance(kind, VectorOf):
        return unit.vector("data", kind.element)
    return unit.scalar("n", S64, 0, LONGEST_VECTOR)


def count_of(kind: Input) -> int:
    """How many values an input stands for."""
    if not isinstance(kind, CaptureShape):
        return 1
    return sum(isinstance(node, ScalarInput | VectorInput | PlainInput) for node in kind.nodes)


class FusedExpression:
    """Holds what has been worked out and compiled for one key.

    The `anchor` is the node whose skeleton the kernel runs, if it is not a plain map. The nodes below it are
    fused into the skeleton's source, and those above it into its sink. Stencils may be several `anchors`, of
    which that is the first; below a fold, one is computed as a map is. A kernel that works by rows has
    `row_folds` instead.
    """

    def __init__(self, key: Key) -> None:
        self.key = key
        self.rules = [rule for rule, _ in key]
        self.root = len(key) - 1
        self.cost = sum(rule.cost for rule in self.rules)
        self.memo: dict[Any, Any] = {}
        aligned = self.aligned_with(self.root)
        skeletons = [index for index, rule in enumerate(self.rules) if rule.skeleton]
        passes = [index for index in skeletons if self.rules[index].skeleton != "stencil"]
        self.row_folds = passes if len(passes) > 1 or not set(passes) <= set(aligned) else []
        turns = [x for x in aligned if isinstance(self.rules[x].details, Turn) and self._reads_across(x)]
        self.anchors = [] if self.row_folds else passes or skeletons or turns[:1]
        self.anchor = self.anchors[0] if self.anchors else None
        self.who = self.rules[self.root if self.anchor is None else self.anchor].who

    def _reads_across(self, top: int) -> bool:
        """Whether a node's neighbours may lie far apart in memory. One transpose can undo another."""
        # Nodes, each with the axis, counted from the end, along which those neighbours lie.
        found = [(top, -1)]
        for node, axis in found:
            rule, operands = self.key[node]
            if not rule.cost and rule.axes and (axes := rule.axes[0]) is not None:
                own = axis + len(axes) + (rule.reach[0] is Reach.REPEATED)
                below = [(operands[0], axes.index(own) - len(axes))] if own in axes else []
            elif operands and S64 not in rule.inputs and set(rule.reach) == {Reach.SAME}:
                below = [(operand, axis) for operand in operands]
            elif axis != -1:
                return True
            else:
                below = []
            found += [each for each in below if each not in found]
        return False

    def combiner_of(self, node: int) -> Combiner:
        """Of a fold, a scan or a scatter."""
        combiner: Combiner = self.rules[node].details.combiner
        return combiner

    def aligned_with(self, top: int, without: Collection[int] = ()) -> list[int]:
        """The nodes that a node reads at its own flat index, itself included."""
        key = self.key
        return breadth_first(
            [top], lambda node: () if node in without else key[node][0].in_step(key[node][1])
        )

    def vectors_of(self, node: int) -> list[int]:
        """Where a stored node's vectors are among the inputs; for any other node, nothing."""
        position, found = 0, []
        for index, rule in enumerate(self.rules[: node + 1]):
            for kind in rule.inputs:
                if index == node and isinstance(kind, VectorOf):
                    found.append(position)
                position += count_of(kind)
        return found


_expressions: Cache[Key, FusedExpression] = Cache()


def expression_of(key: Key) -> FusedExpression:
    found = _expressions.get(key)
    if found is None:
        found = _expressions[key] = FusedExpression(key)
    return found
