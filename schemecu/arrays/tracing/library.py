"""The way to stdlib/schemecu/flattening.sld, and the primitives that it is written with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from schemecu.arrays.elements import tag_name
from schemecu.arrays.operators import comparison
from schemecu.arrays.operators.combiners import in_f64
from schemecu.arrays.procedures import as_element, take
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Place, Staged, calculate, product
from schemecu.arrays.tracing.collectives import materialised
from schemecu.arrays.tracing.kinds import (
    ArrayKind,
    Kind,
    array_argument,
    conformed,
    innermost,
    kind_of,
    row_kind,
    row_shape_of,
)
from schemecu.arrays.tracing.lanes import frame_of, trial, unit_of
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import FALSE, CallRecord, DeadEnd
from schemecu.offload.ir import Const, Value, Var
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Struct
from schemecu.offload.types import leaf_types
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.data import text_of
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BOOL, F64, S64

primitives = Primitives()

# An operator's result whose element has more branches than this is stored before the operator takes it again.
_MOST_BRANCHES = 4


@cache
def _top_level() -> TopLevel:
    top = TopLevel()
    top.evaluate("(import (schemecu flattening))", "<flattening>")
    return top


@cache
def _captured(name: str) -> Any:
    return take(_top_level().evaluate(name, "<flattening>"))


def call(builder: Builder, name: str, *arguments: Value) -> Value:
    unit = unit_of(builder)
    if name not in unit.library:
        unit.library[name] = unit.captured(*_captured(name))
    # A call without a name goes first, so that no error names the library's own procedures.
    builder.calls.append(CallRecord(None, builder.position, True))
    try:
        return builder.call(unit.library[name], *arguments)
    finally:
        builder.calls.pop()


def primitive(name: str) -> Callable[[Callable[..., Value]], Callable[..., Value]]:
    @primitives.define(name)
    def on_the_host(*arguments: object) -> object:
        raise SchemeError(f"{name} has a meaning only in flattened code")

    return lowering(name, named=True)


@primitive("check-that")
def _check(builder: Builder, _: str, test: Value, message: Value, *irritants: Value) -> Value:
    """Each `{}` in the message takes an irritant."""
    assert isinstance(message, Datum)
    builder.check(test, text_of("check-that", message.value), *irritants)
    if test == FALSE:
        raise DeadEnd
    return test


@primitive("last-axis-rows")
def _last_axis_rows(builder: Builder, who: str, value: Value) -> Value:
    source = array_argument(builder, who, value)
    *outer, last = source.extents
    return views.indexed(
        tuple(outer), lambda _, at: views.indexed((last,), lambda b, k: source.at(b, *at, *k))
    )


@primitive("same-shapes?")
def _same_shapes(builder: Builder, who: str, first: Value, second: Value) -> Value:
    pairs = zip(*(array_argument(builder, who, each).extents for each in (first, second)), strict=True)
    differing = [
        builder.cast(builder.emit("not", BOOL, calculate(builder, "=", *pair)), S64) for pair in pairs
    ]
    return builder.primitive("zero?", calculate(builder, "+", *differing))


@primitive("stack-alike")
def _stack_alike(builder: Builder, who: str, value: Value) -> Value:
    kind, source = row_kind(builder, who, value), array_argument(builder, who, value)
    rank = len(source.extents)

    def row(builder: Builder, place: Place) -> Staged:
        return array_argument(builder, who, conformed(builder, source.read(builder, place), kind))

    extents = builder.branch(
        builder.primitive("zero?", product(builder, source.extents)),
        lambda: Struct(None, row_shape_of(source, kind.rank)),
        lambda: Struct(None, row(builder, Place(None, ZERO)).extents),
    )
    return views.indexed(
        (*source.extents, *builder.leaves(extents)), lambda b, at: row(b, Place(at[:rank])).at(b, *at[rank:])
    )


# The test of an operator on arrays.


def _in_f64(kind: Kind) -> Kind:
    return replace(kind, element=_in_f64(kind.element)) if isinstance(kind, ArrayKind) else in_f64(kind)


def _kind(builder: Builder, value: Value) -> Kind:
    return kind_of(builder, value) or builder.type_of(value)


@primitive("widened")
def _widened(builder: Builder, who: str, value: Value) -> Value:
    kind = _kind(builder, value)
    return value if _in_f64(kind) == kind else conformed(builder, value, _in_f64(kind))


@primitive("stored-if-branching")
def _stored_if_branching(builder: Builder, who: str, thunk: Value) -> Value:
    """It takes a thunk, since a primitive is emitted once for each alternative of an argument."""
    value = builder.call(thunk)
    if not isinstance(kind := kind_of(builder, value), ArrayKind):
        return value
    with trial(builder) as body:
        array_argument(builder, who, value).read(builder, Place(None, Var(S64)))
    if sum(isinstance(each, ir.If) for each in ir.walk(body)) <= _MOST_BRANCHES:
        return value
    return materialised(builder, array_argument(builder, who, value), kind)


@primitive("bulk")
def _bulk(builder: Builder, who: str, value: Value) -> Value:
    is_array = isinstance(_kind(builder, value), ArrayKind)
    return product(builder, array_argument(builder, who, value).extents if is_array else ())


@primitive("lane-count")
def _lane_count(builder: Builder, who: str) -> Value:
    return frame_of(builder).count


@primitive("drift")
def _drift(builder: Builder, who: str, first: Value, second: Value, rounding: Value) -> Value:
    if isinstance(_kind(builder, first), ArrayKind):
        return call(builder, "drift-of-arrays", first, second, rounding)
    drifts = []
    for x, y in zip(*(builder.leaves(as_element(builder, each)) for each in (first, second)), strict=True):
        size = comparison.largest(builder, [comparison.size_of(builder, each) for each in (x, y)])
        drifts.append(comparison.drift(builder, x, y, size, builder.scalar(rounding)))
    return comparison.largest(builder, drifts)


@primitive("rounding-slack")
def _slack(builder: Builder, who: str, value: Value) -> Value:
    """How far rounding may take a result that is made from this value."""
    kind = _kind(builder, value)
    if not any(leaf.is_inexact for leaf in leaf_types(innermost(kind))):
        return Const(F64, 0.0)
    if isinstance(kind, ArrayKind):
        return call(builder, "rounding-slack-of-arrays", value)
    sizes = [comparison.size_of(builder, leaf) for leaf in builder.leaves(as_element(builder, value))]
    return calculate(builder, "*", comparison.largest(builder, sizes), comparison.ROUNDING)


@primitive("allowed-drift")
def _allowed_drift(builder: Builder, who: str, result: Value, steps: Value) -> Value:
    most = comparison.most_drift(leaf_types(innermost(_kind(builder, result))))
    return calculate(builder, "+", most, calculate(builder, "*", steps, comparison.ROUNDING))


@primitive("require-associative")
def _require_associative(builder: Builder, _: str, who: Value, test: Value) -> Value:
    assert isinstance(who, Datum)
    comparison.require_same(builder, tag_name(who.value), test)
    return test


@primitive("require-testable")
def _require_testable(builder: Builder, _: str, who: Value, test: Value, length: Value) -> Value:
    assert isinstance(who, Datum)
    problem = "the operator is not known to be associative, and its {} states are too large to test"
    hint = "write array-fold-left to go in order, or a recursion on the halves of the row to regroup it"
    builder.check(test, f"{tag_name(who.value)}: {problem}", length, hint=hint)
    return test
