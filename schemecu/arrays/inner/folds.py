"""Folds of inner arrays, and the operations that one thread cannot do."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from schemecu.arrays.handover import Irregular
from schemecu.arrays.inner.arguments import checked_array
from schemecu.arrays.inner.axes import merged_last
from schemecu.arrays.inner.maps import computed
from schemecu.arrays.operators.serial import SerialFold
from schemecu.arrays.staging import balance, fission, views
from schemecu.arrays.staging.folds import InnerFold
from schemecu.arrays.staging.places import ZERO, Extents, Staged
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Primitive

_PLUS = Primitive("+")


def _along_last_axis(
    builder: Builder, who: str, source: Staged, total: Callable[[Builder, Extents], Value]
) -> Value:
    if len(source.extents) == 1:
        return total(builder, ())
    return computed(builder, who, views.indexed(source.extents[:-1], total))


def _rows(builder: Builder, who: str, array: Value, axes: Value | None) -> Staged:
    return checked_array(builder, who, array, 1) if axes is None else merged_last(builder, who, array, axes)


@lowering("array-fold", named=True)
def _fold(
    builder: Builder, who: str, operator: Value, initial: Value, array: Value, axes: Value | None = None
) -> Value:
    operator, source, position = as_now(operator), _rows(builder, who, array, axes), builder.position

    def total(builder: Builder, at: Extents) -> Value:
        folded = source.extents[-1:]
        fold = InnerFold(who, position, operator, initial, folded, lambda k: source.at(builder, *at, k))
        row = views.indexed(folded, lambda b, last: source.at(b, *at, *last)) if at else source
        return fission.total_of(builder, fold, row)

    return _along_last_axis(builder, who, source, total)


@lowering("array-fold-left", named=True)
def fold_left(
    builder: Builder, who: str, operator: Value, initial: Value, array: Value, axes: Value | None = None
) -> Value:
    operator, source = as_now(operator), _rows(builder, who, array, axes)
    initial = balance.operand(builder, initial)

    def total(builder: Builder, at: Extents) -> Value:
        def element(last: Extents) -> Value:
            return balance.operand(builder, source.at(builder, *at, *last))

        return SerialFold(who, operator, initial, source.extents[-1:], element).in_order(builder)

    return _along_last_axis(builder, who, source, total)


@lowering("array-fold-all", named=True)
def _fold_all(builder: Builder, who: str, operator: Value, initial: Value, array: Value) -> Value:
    source = checked_array(builder, who, array)
    element = partial(source.at, builder)
    fold = InnerFold(who, builder.position, as_now(operator), initial, source.extents, element)
    return fission.total_of(builder, fold, source)


@lowering("array-sum", named=True)
def _sum(builder: Builder, who: str, array: Value, axes: Value | None = None) -> Value:
    terms = views.counted(checked_array(builder, who, array))
    return (
        _fold_all(builder, who, _PLUS, ZERO, terms)
        if axes is None
        else _fold(builder, who, _PLUS, ZERO, terms, axes)
    )


@lowering(
    "array-scan",
    "array-prescan",
    "array-scan-left",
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
