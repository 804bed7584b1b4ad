"""Making ragged arrays inside a procedure, and taking them apart."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.arrays.handover import Irregular
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Place, Staged, product
from schemecu.arrays.tracing import library
from schemecu.arrays.tracing.kinds import (
    ArrayKind,
    Rows,
    array_argument,
    conformed,
    described,
    join_kinds,
    kind_as_array,
    picked,
    row_kind,
)
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.arrays.tracing.lists import array_of_items, depth_of
from schemecu.arrays.tracing.selection import as_run
from schemecu.arrays.tracing.tables import RowTable, run_of
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Const, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Choice, ListView
from schemecu.values.scalars import S64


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
        (Const(S64, len(rows)),), lambda b, at: conformed(b, picked(b, at[0], options), kind)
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
        rows = array_of_items(builder, value)
        return Staged(rows.extents, lambda b, place: made(b, rows.read(b, place), depth - 1))

    return made(builder, lists, max(2, depth_of(builder, lists)))


@lowering("array-lengths", named=True)
def _lengths(builder: Builder, who: str, value: Value) -> Value:
    kind, source = row_kind(builder, who, value), array_argument(builder, who, value)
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


def require_flattened(builder: Builder, who: str) -> None:
    if not is_flattened(builder):
        hint = "call it outside, or in the procedure of array-map or array-generate"
        raise builder.refusal(
            f"{who} needs memory for its result, so one thread cannot run it", hint, Irregular
        )


def _whole(builder: Builder, who: str, value: Value) -> tuple[Staged, ArrayKind]:
    """It is ragged only in flattened code."""
    source = array_argument(builder, who, value.whole if isinstance(value, _RowsOf) else value)
    kind = kind_as_array(builder, who, source)
    if isinstance(kind.element, ArrayKind):
        require_flattened(builder, who)
    return source, kind


@lowering("array-stack", named=True)
def _stack(builder: Builder, who: str, value: Value) -> Value:
    source, kind = _whole(builder, who, value)
    if not isinstance(kind.element, ArrayKind):
        return source
    is_deep = isinstance(kind.element.element, ArrayKind)
    return library.call(builder, "stack-from-within" if is_deep else "stack-if-alike", source)


@lowering("array-flatten", named=True)
def _flatten(builder: Builder, who: str, value: Value) -> Value:
    source, kind = _whole(builder, who, value)
    size = product(builder, source.extents)
    if not isinstance(kind.element, ArrayKind):
        return views.reshaped(source, (size,))
    run = as_run(builder, source, kind)
    assert isinstance(run.table, RowTable)
    ends = run.start, builder.emit("add", S64, run.start, size)
    start, end = (run.table.segments.start(builder, each, is_safe=False) for each in ends)
    return run_of(run.table.elements, start, (builder.emit("sub", S64, end, start),))


@lowering("array-split", named=True)
def _split(builder: Builder, who: str, values: Value, lengths: Value) -> Value:
    require_flattened(builder, who)
    return library.call(builder, "split-by-scan", values, lengths)
