"""Predicates, equivalence, and `error`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Buffer, Const, Scalar, Value, is_boolean
from schemecu.offload.lowering import exactness, numbers
from schemecu.offload.lowering.list_walks import walk
from schemecu.offload.lowering.lists import List, as_list, is_list, item_at, length_of, tail_of
from schemecu.offload.lowering.memory import InMemory
from schemecu.offload.lowering.numbers import is_float, negation
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Closure, Datum, Items, Procedure, Struct
from schemecu.values.atoms import Char, Symbol
from schemecu.values.data import String
from schemecu.values.scalars import BOOL, ELEMENT_TYPES, S64, U8

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


def _is_number(value: Value) -> bool:
    return isinstance(value, Scalar) and value.type is not BOOL


def _is_datum(kind: type) -> Callable[[Value], bool]:
    return lambda value: isinstance(value, Datum) and isinstance(value.value, kind)


def _is_vector_of(tag: str) -> Callable[[Value], bool]:
    return lambda value: (
        isinstance(value, Buffer) and not isinstance(value, PlainBuffer) and value.element.tag == tag
    )


_PREDICATES: dict[str, Callable[[Value], bool]] = {
    "number?": _is_number,
    "complex?": _is_number,
    "real?": _is_number,
    "boolean?": is_boolean,
    "procedure?": lambda value: isinstance(value, Procedure),
    "symbol?": _is_datum(Symbol),
    "string?": _is_datum(String),
    "char?": _is_datum(Char),
    "vector?": lambda value: isinstance(value, PlainBuffer),
    "bytevector?": _is_vector_of(U8.tag),
    **{f"{each.tag}vector?": _is_vector_of(each.tag) for each in ELEMENT_TYPES},
}


@lowering(*_PREDICATES, named=True)
def _has_type(builder: Builder, who: str, value: Value) -> Value:
    return Const(BOOL, _PREDICATES[who](value))


@lowering("exact?", "inexact?", named=True)
def _exactness(builder: Builder, who: str, value: Value) -> Value:
    is_exact = exactness.is_exact(builder, who, numbers.number(builder, who, value))
    return is_exact if who == "exact?" else negation(builder, is_exact)


@lowering("exact-integer?", named=True)
def _is_exact_integer(builder: Builder, who: str, value: Value) -> Value:
    if not _is_number(value):
        return FALSE
    return exactness.is_exact_integer(builder, who, builder.scalar(value))


@lowering("finite?", "infinite?", "nan?", named=True)
def _finiteness(builder: Builder, who: str, value: Value) -> Value:
    scalar = numbers.number(builder, who, value)
    return (
        builder.emit(f"scm::is_{who[:-1]}", BOOL, scalar)
        if is_float(scalar)
        else Const(BOOL, who == "finite?")
    )


@lowering("integer?", "rational?", named=True)
def _has_value_kind(builder: Builder, who: str, value: Value) -> Value:
    if isinstance(value, Scalar) and is_float(value):
        return builder.emit("scm::is_whole" if who == "integer?" else "scm::is_finite", BOOL, value)
    return Const(BOOL, _is_number(value))


@lowering("not")
def _not(builder: Builder, value: Value) -> Value:
    return negation(builder, builder.truth(value))


def _same_lists(builder: Builder, who: str, first: List, second: List) -> Scalar:
    def step(left: Value, right: Value, so_far: Value) -> Value:
        return builder.branch(so_far, lambda: builder.primitive(who, left, right), lambda: False)

    def same_items() -> Value:
        if who != "equal?":
            raise _no_identity(builder, who, first)
        return walk(builder, who, (first, second), TRUE, step)

    lengths = [length_of(builder, each) for each in (first, second)]
    is_as_long = numbers.compare(builder, who, "eq", *lengths)
    return (
        is_as_long
        if numbers.ZERO in lengths
        else builder.scalar(builder.branch(is_as_long, same_items, lambda: False))
    )


def _compared_fields(first: Value, second: Value) -> list[tuple[Value, Value]] | None:
    """None unless they are Gambit's records, of one type that is not opaque."""
    if not (isinstance(first, Struct) and isinstance(second, Struct)):
        return None
    kind = first.record_type
    if kind is None or kind is not second.record_type or kind.compared is None:
        return None
    return [(first.fields[index], second.fields[index]) for index in map(kind.slots.index, kind.compared)]


def _no_identity(builder: Builder, who: str, value: Value) -> Refusal:
    return builder.refusal(
        f"{who} of {value.describe()} cannot run on the device, where it has no identity",
        "compare the numbers in it",
    )


def _may_be_one(first: Value, second: Value) -> bool:
    """Whether only the identity of an object, which the device does not keep, could tell two values apart."""
    if isinstance(first, Closure) and isinstance(second, Closure):
        return first is not second and first.code is second.code and not (first.captured or second.captured)
    if first.is_code and second.is_code and not (is_list(first) or is_list(second)):
        return first is not second
    return any(isinstance(first, kind) and isinstance(second, kind) for kind in (Struct, Buffer, InMemory))


@lowering("eq?", "eqv?", "equal?", named=True)
def _same(builder: Builder, who: str, first: Value, second: Value) -> Scalar:
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        if first.type is BOOL and second.type is BOOL:
            return builder.emit("eq", BOOL, first, second)
        if first.type.is_integer and second.type.is_integer:
            return numbers.compare(builder, who, "eq", first, second)
        if _is_number(first) and _is_number(second):
            return builder.scalar(exactness.are_same(builder, who, first, second))
    if is_list(first) and is_list(second) and not (isinstance(first, Datum) and isinstance(second, Datum)):
        return _same_lists(builder, who, as_list(builder, who, first), as_list(builder, who, second))
    if who == "equal?" and (pairs := _compared_fields(first, second)) is not None:
        return numbers.all_of(builder, [builder.scalar(builder.primitive(who, *pair)) for pair in pairs])
    if _may_be_one(first, second):
        raise _no_identity(builder, who, first)
    if who == "equal?" and isinstance(first, Datum) and isinstance(second, Datum):
        return Const(BOOL, first.describe() == second.describe())
    return Const(BOOL, first == second)


@lowering("boolean=?", "symbol=?", named=True)
def _all_same(builder: Builder, who: str, first: Value, second: Value, *others: Value) -> Value:
    values = (first, second, *others)
    for value in values:
        if not _PREDICATES[who.replace("=", "")](value):
            raise builder.wrong_type(who, f"a {who[:-2]}", value)
    return numbers.all_of(builder, [_same(builder, who, *pair) for pair in pairwise(values)])


@lowering("memq", "memv", "member", named=True)
def _member(builder: Builder, who: str, value: Value, candidates: Value) -> Value:
    items, same = as_list(builder, who, candidates), "equal?" if who == "member" else "eqv?"
    length = length_of(builder, items)

    def is_at(index: Scalar) -> Value:
        return builder.primitive(same, value, item_at(builder, items, index))

    def search(index: int) -> Value:
        at = Const(S64, index)
        return at if at == length else builder.branch(is_at(at), lambda: at, lambda: search(index + 1))

    def earliest(index: Scalar, found: Value) -> Value:
        return builder.branch(is_at(index), lambda: builder.primitive("min", found, index), lambda: found)

    found = builder.scalar(
        search(0) if isinstance(items, Items) else builder.loop(0, length, length, earliest)
    )
    return builder.branch(
        builder.primitive("<", found, length), lambda: tail_of(builder, items, found), lambda: FALSE
    )


@lowering("error")
def _error(builder: Builder, message: Value, *irritants: Value) -> Value:
    if not isinstance(message, Datum):
        raise builder.wrong_type("error", "a string", message)
    text = message.value.text if isinstance(message.value, String) else message.describe()
    raise builder.fail(text, irritants)
