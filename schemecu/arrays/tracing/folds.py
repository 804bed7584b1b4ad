"""Decides how a fold or scan of all lanes' arrays runs: in a thread, by segments, or by halving."""

from __future__ import annotations

from schemecu.arrays.elements import needs_sign
from schemecu.arrays.operators.algebra import any_value, is_data
from schemecu.arrays.staging import measures, views
from schemecu.arrays.staging.places import Staged, product
from schemecu.arrays.tracing import collectives, concatenation, elementwise, library
from schemecu.arrays.tracing.collectives import own
from schemecu.arrays.tracing.folding import SCANS, Extremes, Folding, algebra_of
from schemecu.arrays.tracing.kinds import (
    ArrayKind,
    any_of_kind,
    array_argument,
    array_of,
    kind_as_array,
    kind_of,
)
from schemecu.arrays.tracing.lanes import (
    collectives_in,
    trial,
)
from schemecu.arrays.tracing.separation import separated, spares_state
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import FALSE
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Datum
from schemecu.offload.types import Type
from schemecu.values.atoms import symbol
from schemecu.values.scalars import S64, U64

_WHOLE = ("array-fold-all", "array-sum", "array-scatter")


def combined(
    builder: Builder, who: str, operator: Value, initial: Value, source: Staged, extremes: Extremes
) -> Value | None:
    """A fold or scan, along the only axis or of all elements. None for a fold that is left to one thread."""
    element, name = (
        kind_as_array(builder, who, source).element,
        "fold" if who in _WHOLE else who.removeprefix("array-"),
    )
    if isinstance(element, ArrayKind) and not isinstance(kind_of(builder, initial), ArrayKind):
        return library.call(
            builder, "flattened-fold" if who in _WHOLE else f"each-{name}", operator, initial, source
        )
    if len(source.extents) != 1 and who not in _WHOLE:
        return library.call(builder, f"last-axis-{name}", operator, initial, source)
    may_lack_sign = element is U64 and isinstance(initial, Scalar) and initial.type is S64
    if may_lack_sign and needs_sign(builder.unit.pin(builder.scalar(initial), builder.lessons), element):
        source, element = views.cast(who, source, S64, builder.position), S64
    if isinstance(element, ArrayKind) or not is_for_one_thread(builder, operator, initial, element):
        if who.endswith("-left"):
            return library.call(builder, f"halving-{name}", operator, initial, source)
        if not isinstance(element, ArrayKind) and spares_state(builder, operator, initial, element):
            if parts := separated(builder, who, operator, initial, source, element):
                return builder.primitive(
                    who if who in SCANS else "array-fold-all", parts[0], initial, parts[1]
                )
            return library.call(builder, f"wary-{name}", Datum(symbol(who)), operator, initial, source)
        # The name is for the error of a test, which what is known to be associative is spared.
        is_known = concatenation.is_associative(operator) or elementwise.is_associative(
            builder, who, operator, initial, element
        )
        tester = FALSE if is_known else Datum(symbol(who))
        return library.call(builder, f"halving-{name}", tester, operator, initial, source)
    if who not in SCANS and _stays_in_thread(builder, who, operator, initial, source):
        return None
    folding = Folding(
        builder, who, algebra_of(builder, who, operator, initial, element), operator, initial, extremes
    )
    if folding.algebra.has_one_grouping and who not in SCANS:
        return None
    if collectives.sees_local_vector(builder, source):
        table = collectives.stored_rows(builder, source, array_of(element))
        source = array_argument(builder, who, own(builder, table, source.extents))
    flat = views.reshaped(source, (product(builder, source.extents),)) if len(source.extents) != 1 else source
    return folding.value(flat)


def is_for_one_thread(builder: Builder, operator: Value, initial: Value, element: Type) -> bool:
    if not is_data(initial):
        return False
    result = initial
    with trial(builder) as body:
        result = builder.call(
            operator, any_value(builder, builder.type_of(initial)), any_of_kind(builder, element)
        )
    return not collectives_in(body) and not isinstance(kind_of(builder, result), ArrayKind)


def _stays_in_thread(builder: Builder, who: str, operator: Value, initial: Value, source: Staged) -> bool:
    # A loop that makes a collective statement becomes a recursion, to which no local vector can be passed.
    is_in_loop = any(each.name and each.loops < builder.scope.loops for each in builder.vectors)
    return (
        who.endswith("-left")
        or measures.is_short(product(builder, source.extents))
        or is_in_loop
        or collectives.sees_local_vector(builder, operator, source)
    )
