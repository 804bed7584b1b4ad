"""What one thread can do with ragged arrays: all that only says where an element comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from schemecu.arrays.elements import tag_name
from schemecu.arrays.handover import Irregular
from schemecu.arrays.inner.lists import array_of, depth_of
from schemecu.arrays.nested.kinds import (
    ArrayKind,
    Kind,
    Rows,
    as_staged,
    conformed,
    described,
    innermost,
    join_kinds,
    kind_of,
    row_shape_of,
)
from schemecu.arrays.operators import comparison
from schemecu.arrays.operators.combiners import in_f64
from schemecu.arrays.procedures import as_element
from schemecu.arrays.staging import views
from schemecu.arrays.staging.neighbours import anywhere
from schemecu.arrays.staging.places import ZERO, Place, Staged, calculate, product
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering.lists import as_list
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Choice, Datum, ListView, Struct
from schemecu.offload.types import leaf_types
from schemecu.values.atoms import Symbol
from schemecu.values.scalars import BOOL, F64, S64


def kind_as_array(builder: Builder, who: str, value: Value) -> ArrayKind:
    kind = kind_of(builder, value)
    if not isinstance(kind, ArrayKind):
        raise builder.wrong_type(who, "an array or a numeric vector", value)
    return kind


def array_argument(builder: Builder, who: str, value: Value) -> Staged:
    array = as_staged(value) or conformed(builder, value, kind_as_array(builder, who, value))
    assert isinstance(array, Staged)
    return array


def _row_kind(builder: Builder, who: str, value: Value) -> ArrayKind:
    row = kind_as_array(builder, who, value).element
    if not isinstance(row, ArrayKind):
        raise builder.refusal(f"{who}: expected a ragged array, got an array of {described(row)}")
    return row


def _picked(builder: Builder, index: Scalar, rows: Sequence[Value], first: int = 0) -> Value:
    if len(rows) == 1:
        return rows[0]
    half = len(rows) // 2
    return builder.branch(
        calculate(builder, "<", index, first + half),
        lambda: _picked(builder, index, rows[:half], first),
        lambda: _picked(builder, index, rows[half:], first + half),
    )


@lowering("ragged-array")
def _ragged(builder: Builder, *rows: Value) -> Value:
    who = "ragged-array"
    first, *others = [kind_as_array(builder, who, row) for row in rows] or [ArrayKind(1, S64)]
    kind = first
    for other in others:
        joined = join_kinds(kind, other)
        if not isinstance(joined, ArrayKind):
            raise builder.refusal(f"{who}: {described(first)} and {described(other)} have no common type")
        kind = joined
    options = rows or [views.iota((ZERO,))]
    return views.indexed(
        (Const(S64, len(rows)),), lambda b, at: conformed(b, _picked(b, at[0], options), kind)
    )


@lowering("list->ragged-array", named=True)
def _from_lists(builder: Builder, who: str, tag: Value, lists: Value) -> Value:
    def made(builder: Builder, value: Value, depth: int) -> Value:
        if depth == 1:
            return builder.primitive("list->array", tag, value)
        if isinstance(value, Choice):
            return for_each_option(builder, value, lambda each: made(builder, each, depth))
        if not isinstance(value, ListView):
            return _ragged(builder, *(made(builder, each, depth - 1) for each in builder.items(who, value)))
        rows = array_of(builder, value)
        return Staged(rows.extents, lambda b, place: made(b, rows.read(b, place), depth - 1))

    return made(builder, lists, max(2, depth_of(builder, lists)))


@lowering("array-lengths", named=True)
def _lengths(builder: Builder, who: str, value: Value) -> Value:
    kind, source = _row_kind(builder, who, value), array_argument(builder, who, value)
    return Staged(source.extents, lambda b, place: product(b, _row(b, source, place, kind).extents))


def _row(builder: Builder, source: Staged, place: Place, kind: ArrayKind) -> Staged:
    return array_argument(builder, "array-ref", conformed(builder, source.read(builder, place), kind))


@dataclass(eq=False)
class _RowsOf(Rows):
    """It remembers the whole, so that one thread can stack it again."""

    whole: Staged


@lowering("array-rows", named=True)
def _rows(builder: Builder, who: str, value: Value) -> Value:
    source = array_argument(builder, who, value)
    return source if len(source.extents) < 2 else rows_of(source)


def rows_of(source: Staged) -> Staged:
    rows = views.indexed(source.extents[:1], lambda _, at: views.row(source, at[0]))
    return _RowsOf(rows.extents, rows.element, source.extents[1:], source)


def _irregular(builder: Builder, who: str) -> Refusal:
    hint = "call it outside, or in the procedure of array-map or array-generate"
    return builder.refusal(f"{who} is not work for one thread", hint, Irregular)


def _regular(builder: Builder, who: str, value: Value) -> Staged:
    source = array_argument(builder, who, value.whole if isinstance(value, _RowsOf) else value)
    if isinstance(kind_as_array(builder, who, source).element, ArrayKind):
        raise _irregular(builder, who)
    return source


@lowering("array-stack", named=True)
def _stack(builder: Builder, who: str, value: Value) -> Value:
    return _regular(builder, who, value)


@lowering("array-flatten", named=True)
def _flatten(builder: Builder, who: str, value: Value) -> Value:
    source = _regular(builder, who, value)
    return views.reshaped(source, (product(builder, source.extents),))


@lowering("array-split", named=True)
def _split(builder: Builder, who: str, values: Value, lengths: Value) -> Value:
    raise _irregular(builder, who)


# What stdlib/schemecu/flattening.sld is written with.


@lowering("last-axis-rows", named=True)
def _last_axis_rows(builder: Builder, who: str, value: Value) -> Value:
    source = array_argument(builder, who, value)
    *outer, last = source.extents
    return views.indexed(
        tuple(outer), lambda _, at: views.indexed((last,), lambda b, k: source.at(b, *at, *k))
    )


@lowering("array-of-items")
def _array_of_items(builder: Builder, items: Value) -> Value:
    return array_of(builder, as_list(builder, "apply", items))


@lowering("same-shapes?", named=True)
def _same_shapes(builder: Builder, who: str, first: Value, second: Value) -> Value:
    pairs = zip(*(array_argument(builder, who, each).extents for each in (first, second)), strict=True)
    differing = [
        builder.cast(builder.emit("not", BOOL, calculate(builder, "=", *pair)), S64) for pair in pairs
    ]
    return builder.primitive("zero?", calculate(builder, "+", *differing))


@lowering("stack-alike", named=True)
def _stack_alike(builder: Builder, who: str, value: Value) -> Value:
    kind, source = _row_kind(builder, who, value), array_argument(builder, who, value)
    rank = len(source.extents)
    extents = builder.branch(
        builder.primitive("zero?", product(builder, source.extents)),
        lambda: Struct(None, row_shape_of(source, kind.rank)),
        lambda: Struct(None, _row(builder, source, Place(None, ZERO), kind).extents),
    )
    return views.indexed(
        (*source.extents, *builder.leaves(extents)),
        lambda b, at: _row(b, source, Place(at[:rank]), kind).at(b, *at[rank:]),
    )


@lowering("neighbour")
def _neighbour(builder: Builder, value: Value, boundary: Value, centre: Value, offsets: Value) -> Value:
    who = "array-stencil"
    source, steps = array_argument(builder, who, value), builder.items(who, offsets)
    if len(steps) != len(source.extents):
        raise builder.refusal(
            f"at: expected an offset for each axis of {source.describe()}, got {len(steps)}"
        )
    pairs = zip(builder.items(who, centre), steps, strict=True)
    at = tuple(calculate(builder, "+", index, builder.integer("at", step)) for index, step in pairs)
    edge = (
        boundary.value.name
        if isinstance(boundary, Datum) and isinstance(boundary.value, Symbol)
        else boundary
    )
    return anywhere(builder, source, edge, at, [True] * len(at))


@lowering("fold-scattered")
def _fold_scattered(builder: Builder, operator: Value, initial: Value, values: Value) -> Value:
    """`array-fold`, whose errors name the scatter that it is a part of."""
    raise _irregular(builder, "array-scatter")


def _in_f64(kind: Kind) -> Kind:
    return replace(kind, element=_in_f64(kind.element)) if isinstance(kind, ArrayKind) else in_f64(kind)


def _kind(builder: Builder, value: Value) -> Kind:
    return kind_of(builder, value) or builder.type_of(value)


@lowering("widened")
def _widened(builder: Builder, value: Value) -> Value:
    kind = _kind(builder, value)
    return value if _in_f64(kind) == kind else conformed(builder, value, _in_f64(kind))


@lowering("bulk", named=True)
def _bulk(builder: Builder, who: str, value: Value) -> Value:
    is_array = isinstance(_kind(builder, value), ArrayKind)
    return product(builder, array_argument(builder, who, value).extents if is_array else ())


@lowering("drift")
def _drift(builder: Builder, first: Value, second: Value, rounding: Value) -> Value:
    drifts = []
    for x, y in zip(*(builder.leaves(as_element(builder, each)) for each in (first, second)), strict=True):
        size = comparison.largest(builder, [comparison.size_of(builder, each) for each in (x, y)])
        drifts.append(comparison.drift(builder, x, y, size, builder.scalar(rounding)))
    return comparison.largest(builder, drifts)


@lowering("rounding-slack")
def _slack(builder: Builder, value: Value) -> Value:
    """How far rounding may take a result that is made from this value."""
    if not any(leaf.is_inexact for leaf in leaf_types(innermost(_kind(builder, value)))):
        return Const(F64, 0.0)
    sizes = [comparison.size_of(builder, leaf) for leaf in builder.leaves(as_element(builder, value))]
    return calculate(builder, "*", comparison.largest(builder, sizes), comparison.ROUNDING)


@lowering("allowed-drift")
def _allowed_drift(builder: Builder, result: Value, steps: Value) -> Value:
    most = comparison.most_drift(leaf_types(innermost(_kind(builder, result))))
    return calculate(builder, "+", most, calculate(builder, "*", steps, comparison.ROUNDING))


@lowering("require-associative")
def _require_associative(builder: Builder, who: Value, test: Value) -> Value:
    assert isinstance(who, Datum)
    comparison.require_same(builder, tag_name(who.value), test)
    return test
