"""The axes of inner arrays, which must be known when the code is compiled."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from schemecu.arrays import axes
from schemecu.arrays.inner.arguments import checked_array, sample_of
from schemecu.arrays.procedures import is_array
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Staged, product
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import options_of
from schemecu.values.errors import SchemeError


@contextmanager
def refusing(builder: Builder) -> Iterator[None]:
    """For a rule that the host shares. Its errors become refusals."""
    try:
        yield
    except SchemeError as error:
        raise builder.refusal(error.message, error.hint) from None


def checked_axis(builder: Builder, who: str, source: Staged, axis: Value | None) -> int:
    """The first, if none is given."""
    given = 0 if axis is None else builder.static_integer(who, axis)
    with refusing(builder):
        return axes.axis_of(who, given, len(source.extents), source.describe())


def any_row(builder: Builder, source: Staged) -> Staged | None:
    """If the array is ragged. Its code is thrown away."""
    sample = sample_of(builder, source)
    rows = [option for _, option in options_of(sample) if is_array(option)] if sample else []
    return checked_array(builder, "array-ref", rows[0]) if rows else None


def _nested_rank(builder: Builder, source: Staged | None) -> int:
    return len(source.extents) + _nested_rank(builder, any_row(builder, source)) if source else 0


def moved_last(builder: Builder, who: str, source: Staged, chosen: Value) -> tuple[Staged, int]:
    """With one axis or a list of them behind the others, and how many those are."""
    listed = [chosen] if isinstance(chosen, Scalar) else builder.items(who, chosen)
    given, rank = [builder.static_integer(who, axis) for axis in listed], _nested_rank(builder, source)
    with refusing(builder):
        if rank > len(source.extents):
            axes.require_innermost(who, given, rank)
        order = axes.order_ending_in(who, given, rank, source.describe())
    return source if order == tuple(range(rank)) else views.permuted(source, order), len(given)


def merged_last(builder: Builder, who: str, array: Value, chosen: Value) -> Staged:
    """With those axes as one, the last."""
    source, count = moved_last(builder, who, checked_array(builder, who, array), chosen)
    kept = source.extents[: len(source.extents) - count]
    length = product(builder, source.extents[len(kept) :])
    return source if count == 1 else views.reshaped(source, (*kept, length))


@lowering("axes-last")
def _axes_last(builder: Builder, who: Value, array: Value, chosen: Value) -> Value:
    return merged_last(builder, who.describe(), array, chosen)


@lowering("last-axis-to", named=True)
def _last_axis_to(builder: Builder, who: str, array: Value, axis: Value) -> Value:
    source = checked_array(builder, who, array)
    if any_row(builder, source):
        return source
    order = axes.order_with_last_at(checked_axis(builder, who, source, axis), len(source.extents))
    return views.permuted(source, order)


@lowering("ragged-array?", named=True)
def _is_ragged(builder: Builder, who: str, value: Value) -> Value:
    return builder.constant(is_array(value) and bool(any_row(builder, checked_array(builder, who, value))))
