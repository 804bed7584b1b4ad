"""Checks inside a procedure: while compiling if that can be done, and otherwise on the device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from schemecu.arrays.elements import SCALAR_TYPE_WANTED, common_type, tag_name
from schemecu.arrays.ops.arguments import EXTENT_WANTED
from schemecu.arrays.procedures import beyond_thread, is_array
from schemecu.arrays.staging.places import Extents, Staged, calculate, stored
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.delays import aside, unchanging
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Buffer, Check, Const, Scalar, Value, Var, walk
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.staged import Datum, Fraction, Struct, options_of
from schemecu.offload.types import Type, settled
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL, BY_SPELLING, S64, ScalarType

_MOST_AXES_SHOWN = 6


class InnerVector(Staged):
    """What `array->vector` gives."""

    def describe(self) -> str:
        return "a result of array->vector, which on the device has no memory to write"


def checked_array(builder: Builder, who: str, value: Value, least_rank: int = 0) -> Staged:
    if isinstance(value, Buffer) and not isinstance(value, PlainBuffer):
        array = stored(value.element, value.extents or (value.length,), (value,))
        return Staged(array.extents, unchanging(builder, who, array.element))
    if isinstance(value, Strided):
        value = Staged(value.extents, unchanging(builder, who, value.element))
    if isinstance(value, InnerVector):
        return Staged(value.extents, value.element)
    if not isinstance(value, Staged):
        raise builder.wrong_type(who, "an array or a numeric vector", value)
    if len(value.extents) < least_rank:
        raise builder.wrong_type(who, "an array with an axis", value)
    return value


def checked_type(builder: Builder, who: str, tag: Value) -> ScalarType:
    type_ = BY_SPELLING.get(tag_name(tag.value)) if isinstance(tag, Datum) else None
    if type_ is None:
        raise builder.wrong_type(who, SCALAR_TYPE_WANTED, tag)
    return type_


def checked_element(builder: Builder, who: str, value: Value, type_: ScalarType) -> Value:
    """As a vector of the type would take it."""
    if isinstance(value, Fraction) and type_.is_inexact:
        value = value.real
    if not isinstance(value, Scalar) or (type_ is BOOL) != (value.type is BOOL):
        raise builder.wrong_type(who, type_.wanted, value)
    return builder.convert(value, type_, who=who)


def integer(builder: Builder, who: str, value: Value) -> Scalar:
    return builder.cast(builder.integer(who, value), S64)


def is_at_most(builder: Builder, number: Scalar, limit: Scalar) -> Scalar:
    """Whether a number lies from 0 to the limit, in the form that range analysis can decide."""
    return builder.emit("below", BOOL, number, calculate(builder, "+", limit, 1))


def equality(builder: Builder, first: Scalar, second: Scalar) -> list[Scalar]:
    return [] if first == second else [is_at_most(builder, first, second), is_at_most(builder, second, first)]


def checked_extent(builder: Builder, who: str, value: Value) -> Scalar:
    extent = integer(builder, who, value)
    is_extent = is_at_most(builder, extent, Const(S64, LONGEST_VECTOR))
    builder.check(is_extent, f"{who}: expected {EXTENT_WANTED}, got", extent)
    return extent


def one_or_listed(builder: Builder, who: str, value: Value) -> list[Value]:
    """The items of a list, for which a single number may stand."""
    return [value] if isinstance(value, Scalar) else list(builder.items(who, value))


def checked_shape(builder: Builder, who: str, value: Value) -> Extents:
    return tuple(checked_extent(builder, who, item) for item in one_or_listed(builder, who, value))


def check_shapes(
    builder: Builder,
    who: str,
    tests: Sequence[Scalar],
    first: Extents,
    second: Extents,
    hint: str | None = None,
) -> None:
    shown = [extents[:_MOST_AXES_SHOWN] for extents in (first, second)]
    blanks = [" ".join(["{}"] * len(extents)) for extents in shown]
    message = f"{who}: the shapes ({blanks[0]}) and ({blanks[1]}) disagree"
    for test in tests:
        builder.check(test, message, *shown[0], *shown[1], hint=hint)


def check_alike(builder: Builder, who: str, first: Staged, second: Staged, but: int | None = None) -> None:
    """They may differ in the axis `but`."""
    if len(first.extents) != len(second.extents):
        raise builder.refusal(f"{who}: the shapes of {first.describe()} and {second.describe()} disagree")
    pairs = enumerate(zip(first.extents, second.extents, strict=True))
    tests = [test for axis, pair in pairs if axis != but for test in equality(builder, *pair)]
    check_shapes(builder, who, tests, first.extents, second.extents)


def sample_of(builder: Builder, array: Staged) -> Value | None:
    """An element whose code is thrown away, so that only its type is of use. None if all elements fail."""
    with aside(builder), suppress(DeadEnd):
        return array.at(builder, *(Var(S64) for _ in array.extents))
    return None


def any_row(builder: Builder, source: Staged) -> Staged | None:
    """If the array is ragged. Its code is thrown away."""
    sample = sample_of(builder, source)
    rows = [option for _, option in options_of(sample) if is_array(option)] if sample else []
    return checked_array(builder, "array-ref", rows[0]) if rows else None


def can_fail(builder: Builder, array: Staged) -> bool:
    with aside(builder):
        body = builder.scope.body
        with suppress(DeadEnd):
            array.at(builder, *(Var(S64) for _ in array.extents))
    return any(isinstance(each, Check) for each in walk(body))


def element_type_of(builder: Builder, array: Staged) -> Type | None:
    """None if its elements are arrays, or all fail."""
    element = sample_of(builder, array)
    return builder.type_of(element) if isinstance(element, Scalar | Struct) else None


@contextmanager
def refusing(builder: Builder) -> Iterator[None]:
    """For a rule that the host shares. Its errors become refusals."""
    try:
        yield
    except SchemeError as error:
        raise builder.refusal(error.message, error.hint) from None


def joined_type(builder: Builder, who: str, types: Sequence[Type]) -> Type:
    with refusing(builder):
        return settled(common_type(who, types))


def require_flattened(builder: Builder, who: str) -> None:
    if not is_flattened(builder):
        hint = "call it outside, or in the procedure of array-map or array-generate"
        raise beyond_thread(
            builder, "store", f"{who} needs memory for its result, so one thread cannot run it", hint
        )
