"""Finds an operator on arrays that only combines their elements, place by place, as `(array-map + a b)` does.

It is associative, so its folds need no test.
"""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.arrays.operators.algebra import examine
from schemecu.arrays.operators.monoids import PRODUCT
from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, any_of_kind, join_kinds, kind_of
from schemecu.arrays.tracing.lanes import collectives_in, trial
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value, Var
from schemecu.values.scalars import S64


class _OnElements(Value):
    """The operator, as a procedure of the two elements at the place of its result. Others are unknown."""

    def __init__(self, builder: Builder, operator: Value, kind: ArrayKind) -> None:
        self._kind, self._place = kind, Place()
        self._elements: Sequence[Value] = ()
        self.operands = [self._operand(side) for side in range(2)]
        self.result = builder.call(operator, *self.operands)

    def _operand(self, side: int) -> Staged:
        def element(builder: Builder, place: Place) -> Value:
            return self._elements[side] if place is self._place else any_of_kind(builder, self._kind.element)

        return Staged(tuple(Var(S64) for _ in range(self._kind.rank)), element)

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        assert isinstance(self.result, Staged)
        self._elements, self._place = arguments, Place(tuple(Var(S64) for _ in self.result.extents))
        return self.result.read(builder, self._place)


def is_associative(builder: Builder, who: str, operator: Value, initial: Value, element: Kind) -> bool:
    kind = join_kinds(kind_of(builder, initial), element)
    if not isinstance(kind, ArrayKind) or isinstance(kind.element, ArrayKind):
        return False
    with trial(builder) as body:
        scalar = _OnElements(builder, operator, kind)
        is_alike = isinstance(scalar.result, Staged) and scalar.result.extents == scalar.operands[0].extents
        if is_alike and not collectives_in(body):
            state = any_of_kind(builder, kind.element)
            algebra = examine(builder, who, scalar, state, lambda: state)
            # A product may overflow in one grouping alone.
            return bool(
                algebra and algebra.is_separable and algebra.is_direct and PRODUCT not in algebra.monoids
            )
    return False
