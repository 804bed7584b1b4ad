"""Predicates, equivalence, lists of known length, and `error`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.lowering import numbers
from schemecu.offload.lowering.numbers import is_float, negation
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.refusals import explain
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Items, Procedure, Struct
from schemecu.values.atoms import NIL, Char, Symbol
from schemecu.values.data import Pair, String
from schemecu.values.scalars import BOOL, ELEMENT_TYPES, U8

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


def _is_number(value: Value) -> bool:
    return isinstance(value, Scalar) and value.type is not BOOL


def _is_datum(kind: type) -> Callable[[Value], bool]:
    return lambda value: isinstance(value, Datum) and isinstance(value.value, kind)


def _is_null(value: Value) -> bool:
    return not value.values if isinstance(value, Items) else value == Datum(NIL)


def _is_vector_of(tag: str) -> Callable[[Value], bool]:
    return lambda value: type(value) is Buffer and value.element.tag == tag


_PREDICATES: dict[str, Callable[[Value], bool]] = {
    "number?": _is_number,
    "complex?": _is_number,
    "real?": _is_number,
    "exact-integer?": lambda value: isinstance(value, Scalar) and value.type.is_integer,
    "boolean?": lambda value: isinstance(value, Scalar) and value.type is BOOL,
    "procedure?": lambda value: isinstance(value, Procedure),
    "symbol?": _is_datum(Symbol),
    "string?": _is_datum(String),
    "char?": _is_datum(Char),
    "null?": _is_null,
    "pair?": lambda value: bool(value.values) if isinstance(value, Items) else _is_datum(Pair)(value),
    "vector?": lambda value: isinstance(value, PlainBuffer),
    "bytevector?": _is_vector_of(U8.tag),
    **{f"{each.tag}vector?": _is_vector_of(each.tag) for each in ELEMENT_TYPES},
}


@lowering(*_PREDICATES, named=True)
def _has_type(builder: Builder, who: str, value: Value) -> Value:
    return Const(BOOL, _PREDICATES[who](value))


@lowering("exact?", "inexact?", named=True)
def _exactness(builder: Builder, who: str, value: Value) -> Value:
    return Const(BOOL, is_float(numbers.number(builder, who, value)) == (who == "inexact?"))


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


def _is_list(value: Value) -> bool:
    is_quoted = isinstance(value, Datum) and (value.value is NIL or isinstance(value.value, Pair))
    return is_quoted or isinstance(value, Items)


@lowering("eq?", "eqv?", "equal?", named=True)
def _same(builder: Builder, who: str, first: Value, second: Value) -> Scalar:
    if isinstance(first, Scalar) and isinstance(second, Scalar):
        if first.type is BOOL and second.type is BOOL:
            return builder.emit("eq", BOOL, first, second)
        if first.type.is_integer and second.type.is_integer:
            return numbers.compare(builder, who, "eq", first, second)
        if is_float(first) and is_float(second):
            return builder.emit("scm::is_same", BOOL, *numbers.floats(builder, who, (first, second)))
    if Items in (type(first), type(second)) and _is_list(first) and _is_list(second):
        lefts, rights = builder.items(who, first), builder.items(who, second)
        if len(lefts) != len(rights) or not lefts:
            return Const(BOOL, len(lefts) == len(rights))
        if who == "equal?":
            pairs = zip(lefts, rights, strict=True)
            return numbers.all_of(builder, [builder.scalar(builder.primitive(who, *pair)) for pair in pairs])
    if isinstance(first, Struct | Buffer | Items) and type(first) is type(second):
        raise builder.refusal(
            f"{who} of {first.describe()} cannot run on the device, where it has no identity",
            "compare the numbers in it",
        )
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
    """As `case` uses it: the tail that is found counts as true, and is good for little else."""

    def search(rest: Sequence[Value]) -> Value:
        if not rest:
            return Const(BOOL, False)
        found = _same(builder, "equal?" if who == "member" else who, value, rest[0])
        return builder.branch(found, lambda: True, lambda: search(rest[1:]))

    return search(builder.items(who, candidates))


@lowering("list")
def _list(builder: Builder, *values: Value) -> Value:
    made = Items(values, open=False)
    builder.unread_lists[made] = builder.refusal(*explain("list"))
    return made


def _open_items(builder: Builder, who: str, value: Value) -> Sequence[Value]:
    if not isinstance(value, Items) or not value.open:
        raise builder.refusal(*explain(who))
    return builder.items(who, value)


@lowering("car", "cdr", "cadr", "cddr", "caddr", "cdddr", "cadddr", named=True)
def _part(builder: Builder, who: str, value: Value) -> Value:
    items, skipped = _open_items(builder, who, value), who.count("d")
    if len(items) < skipped + who.count("a"):
        raise builder.refusal(f"{who}: the list has only {len(items)} elements")
    return items[skipped] if "a" in who else builder.list(items[skipped:])


@lowering("length")
def _length(builder: Builder, value: Value) -> Value:
    return builder.constant(len(_open_items(builder, "length", value)))


@lowering("list-ref", named=True)
def _list_ref(builder: Builder, who: str, value: Value, index: Value) -> Value:
    items, position = _open_items(builder, who, value), builder.static_integer(who, index)
    if not 0 <= position < len(items):
        raise builder.refusal(f"{who}: index {position} is out of range for length {len(items)}")
    return items[position]


@lowering("hold-values")
def _hold(builder: Builder, *values: Value) -> Value:
    """With `take-value!`, what `define-values` expands into."""
    return Items(values)


@lowering("take-value!", named=True)
def _take(builder: Builder, who: str, held: Value, index: Value) -> Value:
    return builder.items(who, held)[builder.static_integer(who, index)]


@lowering("error")
def _error(builder: Builder, message: Value, *irritants: Value) -> Value:
    if not isinstance(message, Datum):
        raise builder.wrong_type("error", "a string", message)
    text = message.value.text if isinstance(message.value, String) else message.describe()
    raise builder.fail(text, irritants)
