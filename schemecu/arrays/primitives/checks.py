"""Checks inside a procedure: while compiling if that can be done, and otherwise on the device."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from schemecu.arrays.array import spelled
from schemecu.arrays.contexts import A, Context, Inside, Sizes, is_known
from schemecu.arrays.elements import SCALAR_TYPE_WANTED, common_type, describe, tag_name
from schemecu.arrays.ops.arguments import EXTENT_WANTED
from schemecu.arrays.procedures import beyond_thread
from schemecu.arrays.staging.places import Extent, Staged, as_extent, stored
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now, aside, unchanging
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Buffer, Check, Const, Scalar, Value, Var, walk
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.staged import Datum, Fraction, Procedure
from schemecu.offload.types import Type, settled
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL, BY_SPELLING, S64, ScalarType


class InnerVector(Staged):
    """What `array->vector` gives."""

    def describe(self) -> str:
        return "a result of array->vector, which on the device has no memory to write"


def checked_array(builder: Builder, who: str, value: Value) -> Staged:
    if isinstance(value, Buffer) and not isinstance(value, PlainBuffer):
        array = stored(value.element, value.extents or (value.length,), (value,))
        return Staged(array.extents, unchanging(builder, who, array.element))
    if isinstance(value, Strided):
        value = Staged(value.extents, unchanging(builder, who, value.element))
    if isinstance(value, InnerVector):
        return Staged(value.extents, value.element)
    if not isinstance(value, Staged):
        raise builder.wrong_type(who, "an array or a numeric vector", value)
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


def integer(builder: Builder, who: str, value: Value) -> Extent:
    return as_extent(builder.cast(builder.integer(who, value), S64))


def checked_extent(builder: Builder, who: str, value: Value) -> Extent:
    if not (isinstance(value, Scalar) and value.type.is_integer):
        raise builder.wrong_type(who, EXTENT_WANTED, value, "convert a float with (exact (floor X))")
    on, extent = Inside(builder, who), integer(builder, who, value)
    for test in on.at_most(LONGEST_VECTOR, extent):
        on.check(test, f"expected {EXTENT_WANTED}, got {{}}", extent)
    return extent


def one_or_listed(builder: Builder, who: str, value: Value) -> list[Value]:
    """The items of a list, for which a single number may stand."""
    return [value] if isinstance(value, Scalar) else list(builder.items(who, value))


def checked_shape(builder: Builder, who: str, value: Value, least: int = 0) -> Sizes:
    items = one_or_listed(builder, who, value)
    return tuple(least if x == Const(S64, least) else checked_extent(builder, who, x) for x in items)


def checked_procedure(builder: Builder, who: str, value: Value) -> Value:
    """It sees the variables that `set!` names as they are at the call."""
    if type(value).call is Value.call and not isinstance(value, Procedure):
        raise builder.wrong_type(who, "a procedure", value)
    return as_now(value)


def check_alike(
    on: Context,
    first: Sizes,
    second: Sizes,
    but: int | None = None,
    hint: str | None = None,
    pair: str = "{} and {}",
) -> None:
    """They may differ in the axis `but`. The message has them as a `pair`."""
    if first == second:
        return
    if len(first) != len(second):
        shown = [spelled(each) if is_known(each) else f"of rank {len(each)}" for each in (first, second)]
        raise on.error(f"the shapes {pair.format(*shown)} disagree", hint)
    for test in [x for axis in range(len(first)) if axis != but for x in on.equal(first[axis], second[axis])]:
        on.check(test, f"the shapes {pair} disagree", first, second, hint=hint)


def check_indices(on: Context, indices: A) -> None:
    type_ = on.element_type(indices)
    if type_ and not (isinstance(type_, ScalarType) and type_.is_integer):
        raise on.error(f"expected integers as indices, got {describe(type_)}", "convert them with array-cast")


def can_fail(builder: Builder, array: Staged) -> bool:
    with aside(builder):
        body = builder.scope.body
        with suppress(DeadEnd):
            array.at(builder, *(Var(S64) for _ in array.extents))
    return any(isinstance(each, Check) for each in walk(body))


def element_type_of(builder: Builder, array: Staged) -> Type | None:
    return Inside(builder, builder.what).element_type(array)


@contextmanager
def refusing(builder: Builder) -> Iterator[None]:
    """For a rule that the host shares. Its errors become refusals."""
    try:
        yield
    except SchemeError as error:
        raise builder.refusal(error.message, error.hint) from None


def joined_type(on: Context, types: Sequence[Type]) -> Type:
    if type(on) is not Inside:
        return settled(common_type(on.who, types))
    with refusing(on.builder):
        return settled(common_type(on.who, types))


def require_flattened(builder: Builder, who: str) -> None:
    if not is_flattened(builder):
        hint = "call it outside, or in the procedure of array-map or array-generate"
        raise beyond_thread(
            builder, "store", f"{who} needs memory for its result, so one thread cannot run it", hint
        )
