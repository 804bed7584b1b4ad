"""Procedures that go through a list: unrolled if its length is known while compiling, and otherwise a loop.

Those of SRFI 1 that make no list, such as `any` and `find`, need nothing here. Their Scheme is compiled.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from schemecu.offload.delays import as_now, aside, printing_now, unchanging
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering import lists
from schemecu.offload.lowering.lists import List, as_list, item_at, length_of, opened
from schemecu.offload.lowering.numbers import ONE, ZERO, compare
from schemecu.offload.registry import LOWERINGS, lowering
from schemecu.offload.staged import UNSPECIFIED, Closure, Datum, Items, ListView, Primitive, RecordProcedure
from schemecu.scheme import core
from schemecu.values.data import String
from schemecu.values.scalars import S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

# These take any number of operands, in any grouping. `min` and `max` have no value for none.
_ASSOCIATIVE = ("+", "*", "min", "max", "gcd", "lcm", "bitwise-and", "bitwise-ior", "bitwise-xor")
_COMPARISONS = ("=", "<", ">", "<=", ">=")


def _shortest(builder: Builder, sources: Sequence[List]) -> Scalar:
    return builder.scalar(builder.primitive("min", *(length_of(builder, each) for each in sources)))


def _rows(builder: Builder, who: str, sources: Sequence[List]) -> list[tuple[Value, ...]] | None:
    """The elements at each index, if the lengths are known."""
    if any(isinstance(each, ListView) for each in sources):
        return None
    return list(zip(*(builder.items(who, each) for each in sources), strict=False))


def walk(
    builder: Builder, who: str, sources: Sequence[List], state: Value, step: Callable[..., Value]
) -> Value:
    """The last state, after `state = step(*elements, state)` for each index of the shortest list."""
    rows = _rows(builder, who, sources)
    if rows is None:
        count = _shortest(builder, sources)
        return builder.loop(
            0, count, state, lambda k, now: step(*(item_at(builder, x, k) for x in sources), now)
        )
    for row in rows:
        state = step(*row, state)
    return state


@lowering("map", named=True)
def _map(builder: Builder, who: str, procedure: Value, first: Value, *others: Value) -> Value:
    sources = [as_list(builder, who, each) for each in (first, *others)]
    rows = _rows(builder, who, sources)
    if rows is not None:
        return lists.made(builder, who, [builder.call(procedure, *row) for row in rows], *sources)
    procedure = as_now(procedure)

    def item(builder: Builder, index: Scalar) -> Value:
        return builder.call(procedure, *(item_at(builder, each, index) for each in sources))

    length = _shortest(builder, sources)
    guarded = unchanging(builder, who, printing_now(builder, item, lambda: length, lambda index: index))
    # A map that is there for its writes is refused, even if its result is never read.
    with aside(builder), suppress(DeadEnd):
        guarded(builder, Var(S64))
    return lists.view_like(sources, length, guarded)


@lowering("for-each", named=True)
def _for_each(builder: Builder, who: str, procedure: Value, first: Value, *others: Value) -> Value:
    def step(*given: Value) -> Value:
        builder.call(procedure, *given[:-1])
        return UNSPECIFIED

    return walk(builder, who, opened(builder, who, first, *others), UNSPECIFIED, step)


@lowering("fold", "fold-right", named=True)
def _fold(
    builder: Builder, who: str, procedure: Value, initial: Value, first: Value, *others: Value
) -> Value:
    sources = opened(builder, who, first, *others)
    if procedure == Primitive("+") and not others and isinstance(sources[0], ListView):
        return sources[0].total(builder, procedure, initial)
    if who == "fold-right":
        count = _shortest(builder, sources)
        sources = [lists.reverse(builder, who, lists.head_of(builder, each, count)) for each in sources]
    return walk(builder, who, sources, initial, lambda *given: builder.call(procedure, *given))


@lowering("reduce", named=True)
def _reduce(builder: Builder, who: str, procedure: Value, if_empty: Value, value: Value) -> Value:
    (items,) = opened(builder, who, value)

    def total() -> Value:
        first, rest = item_at(builder, items, ZERO), lists.tail_of(builder, items, ONE)
        return _fold(builder, who, procedure, first, rest)

    return builder.branch(builder.primitive("pair?", items), total, lambda: if_empty)


@lowering("count", named=True)
def _count(builder: Builder, who: str, test: Value, first: Value, *others: Value) -> Value:
    def step(*given: Value) -> Value:
        return builder.primitive(
            "+", given[-1], builder.cast(builder.truth(builder.call(test, *given[:-1])), S64)
        )

    return walk(builder, who, opened(builder, who, first, *others), ZERO, step)


def _tabulated(builder: Builder, who: str, given: Value, item: Callable[[Builder, Scalar], Value]) -> List:
    count = builder.cast(builder.integer(who, given), S64)
    builder.check(compare(builder, who, "le", ZERO, count), f"{who}: {{}} cannot be a length", count)
    if isinstance(count, Const) and count.value <= lists.LONGEST_UNROLLED:
        return lists.made(builder, who, [item(builder, Const(S64, k)) for k in range(int(count.value))])
    opened(builder, who)
    return ListView(item, ZERO, count)


@lowering("iota", named=True)
def _iota(builder: Builder, who: str, count: Value, start: Value = ZERO, step: Value = ONE) -> Value:
    return _tabulated(builder, who, count, lambda b, k: b.primitive("+", start, b.primitive("*", k, step)))


@lowering("make-list", named=True)
def _make_list(builder: Builder, who: str, count: Value, fill: Value = UNSPECIFIED) -> Value:
    return _tabulated(builder, who, count, lambda *_: fill)


@lowering("list-tabulate", named=True)
def _list_tabulate(builder: Builder, who: str, count: Value, procedure: Value) -> Value:
    return _map(builder, who, procedure, _iota(builder, who, count))


@lowering("wrong-type")
def _wrong_type(builder: Builder, who: Value, wanted: Value, got: Value) -> Value:
    """How the standard libraries complain."""
    assert isinstance(wanted, Datum) and isinstance(wanted.value, String)
    raise builder.fail(f"{who.describe()}: expected {wanted.value.text}, got", [got])


def _arity(procedure: Value) -> int | None:
    """The number of arguments that it takes, if there is only one such number."""
    if isinstance(procedure, Closure) and isinstance(procedure.code, core.Lambda):
        return None if procedure.code.rest else len(procedure.code.parameters)
    if isinstance(procedure, RecordProcedure):
        return len(procedure.role.fields) if procedure.role.kind == "constructor" else 1
    found = LOWERINGS.get(procedure.name) if isinstance(procedure, Primitive) else None
    return found.most if found and found.most == found.fewest else None


def spread(builder: Builder, procedure: Value, *arguments: Value) -> tuple[Value, Sequence[Value]]:
    """What `apply` calls, and with what."""
    who, (*leading, last) = "apply", arguments
    name = procedure.name if isinstance(procedure, Primitive) else None
    if isinstance(last, ListView) and name in _ASSOCIATIVE:
        if not leading and name in ("min", "max"):
            builder.check(builder.primitive("pair?", last), f"{name}: expected at least 1 argument, got 0")
            leading = [item_at(builder, last, ZERO)]
        return Primitive("values"), [last.total(builder, procedure, builder.call(procedure, *leading))]
    if isinstance(last, ListView) and name in _COMPARISONS:
        items = as_list(builder, who, builder.primitive("append", builder.list(leading), last))
        builder.check(builder.primitive("pair?", items), f"{name}: expected at least 1 argument, got 0")
        holding = _count(builder, who, procedure, items, lists.tail_of(builder, items, ONE))
        return Primitive("="), [builder.primitive("+", holding, 1), length_of(builder, items)]
    if isinstance(last, ListView) and (wanted := _arity(procedure)) is not None:
        given = builder.primitive("+", len(leading), length_of(builder, last))
        message = f"apply: the procedure takes {wanted} argument{'s' * (wanted != 1)}, and is given {{}}"
        builder.check(builder.primitive("=", given, wanted), message, given)
        last = Items(tuple(item_at(builder, last, Const(S64, k)) for k in range(wanted - len(leading))))
    return procedure, [*leading, *builder.items(who, last)]
