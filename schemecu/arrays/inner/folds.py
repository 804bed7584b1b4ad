"""Folds of inner arrays, and the operations that one thread cannot do."""

from __future__ import annotations

from schemecu.arrays.elements import holds
from schemecu.arrays.handover import Irregular
from schemecu.arrays.inner.arguments import checked_array, element_type_of
from schemecu.arrays.inner.maps import computed
from schemecu.arrays.staging import balance, views
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.places import ZERO, Extents, Staged, product
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now
from schemecu.offload.ir import Const, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Primitive
from schemecu.offload.types import Type
from schemecu.values.scalars import S64, U64

_PLUS = Primitive("+")


def starting(builder: Builder, initial: Value, element: Type | None) -> Value:
    """A u64 that met an s64 would wrap, which would be wrong for min and max."""
    is_unsigned = element is U64 and isinstance(initial, Const) and holds(U64, initial.value)
    return builder.convert(initial, U64, checked=False) if is_unsigned else initial


def _initial(builder: Builder, operator: Value, initial: Value, source: Staged) -> Value:
    if operator == _PLUS or not (isinstance(initial, Const) and initial.type is S64):
        return initial
    return starting(builder, initial, element_type_of(builder, source))


@lowering("array-fold")
def _fold(builder: Builder, operator: Value, initial: Value, array: Value) -> Value:
    operator, source = as_now(operator), checked_array(builder, "array-fold", array, 1)
    initial = _initial(builder, operator, initial, source)

    def total(builder: Builder, at: Extents) -> Value:
        fold = InnerFold(operator, initial, source.extents[-1], lambda k: source.at(builder, *at, k))
        return fold_inside(builder, fold)

    if len(source.extents) == 1:
        return total(builder, ())
    return computed(builder, "array-fold", views.indexed(source.extents[:-1], total))


@lowering("array-fold-all")
def _fold_all(builder: Builder, operator: Value, initial: Value, array: Value) -> Value:
    source = checked_array(builder, "array-fold-all", array)
    if len(source.extents) == 1:
        return _fold(builder, operator, initial, source)
    balance.require_balanced(builder, product(builder, source.extents))

    def nest(at: Extents, total: Value) -> Value:
        if len(at) == len(source.extents):
            return builder.call(operator, total, balance.operand(builder, source.at(builder, *at)))
        return builder.loop(0, source.extents[len(at)], total, lambda k, state: nest((*at, k), state))

    return nest((), _initial(builder, operator, initial, source))


@lowering("array-sum")
def _sum(builder: Builder, array: Value) -> Value:
    return _fold_all(builder, _PLUS, ZERO, checked_array(builder, "array-sum", array))


@lowering(
    "array-scan",
    "array-prescan",
    "array-filter",
    "array-scatter",
    "array-sort",
    "array-sort-indices",
    named=True,
)
def _irregular(builder: Builder, who: str, *arguments: Value) -> Value:
    raise builder.refusal(
        f"{who} needs memory for its result, so one thread cannot run it",
        "call it outside, or in the procedure of array-map or array-generate",
        Irregular,
    )
