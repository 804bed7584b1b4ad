"""Lists, which take no memory: `Items` if the length is known while compiling, and otherwise a `ListView`.

They are there for the sake of arrays. So unless the unit's rules allow them all, only an `open` list can be
looked into, and one that the code makes from nothing must be taken by `apply` or an array operation.
The array operations that are written in Scheme may use any.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

from schemecu.offload.control import for_each_option
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering.numbers import ONE, ZERO, compare, compute, negation
from schemecu.offload.refusals import explain
from schemecu.offload.registry import lowering
from schemecu.offload.staged import PAIR, Datum, Items, ListView, Struct
from schemecu.scheme.builtins.lists import list_end
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.scalars import BOOL, S64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

List: TypeAlias = Items | ListView

_MOST_SPREAD = 256
# A loop or a recursion over `Items` is copied for each element, so a longer list becomes a view.
LONGEST_UNROLLED = 16
_PATHS = [f"c{''.join(steps)}r" for depth in range(1, 5) for steps in product("ad", repeat=depth)]


def is_list(value: Value) -> bool:
    is_quoted = isinstance(value, Datum) and (value.value is NIL or isinstance(value.value, Pair))
    return is_quoted or isinstance(value, Items | ListView)


def as_list(builder: Builder, who: str, value: Value) -> List:
    if isinstance(value, Items):
        builder.unread_lists.pop(value, None)
    if isinstance(value, Items | ListView):
        return value
    if not (isinstance(value, Datum) and is_list(value)):
        raise builder.wrong_type(who, "a list", value)
    return Items(tuple(map(builder.lift, from_list(who, value.value))), open=False)


def _are_open(builder: Builder, values: Sequence[Value]) -> bool:
    return (
        builder.unit.rules.has_lists
        or any(isinstance(x, Items | ListView) and x.open for x in values)
        or builder.library_procedure().startswith("array")
    )


def opened(builder: Builder, who: str, *values: Value) -> list[List]:
    """The operands of a procedure that looks into lists."""
    if not _are_open(builder, values):
        raise builder.refusal(*explain(who))
    return [as_list(builder, who, value) for value in values]


def made(builder: Builder, who: str, values: Sequence[Value], *sources: Value) -> Items:
    """A new list, from the elements of some others."""
    items = Items(tuple(values), _are_open(builder, sources))
    if not items.open:
        builder.unread_lists[items] = builder.refusal(*explain(who))
    return items


def length_of(builder: Builder, items: List) -> Scalar:
    if isinstance(items, Items):
        return Const(S64, len(items.values))
    return compute(builder, "length", "sub", items.end, items.start)


def item_at(builder: Builder, items: List, index: Scalar) -> Value:
    """The index must be in range."""
    if isinstance(items, ListView):
        return items.item(builder, compute(builder, "list-ref", "add", items.start, index))

    def pick(low: int, high: int) -> Value:
        if high - low == 1:
            return builder.unit.resolve(items.values[low])
        middle = (low + high) // 2
        is_early = compare(builder, "list-ref", "lt", index, Const(S64, middle))
        return builder.branch(is_early, lambda: pick(low, middle), lambda: pick(middle, high))

    if not items.values:
        builder.check(False, "list-ref: the list is empty")
        raise DeadEnd
    return pick(0, len(items.values))


def items_of(builder: Builder, who: str, value: Value) -> list[Value]:
    """The elements, which must be few. The captured values that decide their number join the code's key."""
    items = as_list(builder, who, value)
    if isinstance(items, Items):
        return [builder.unit.resolve(each) for each in items.values]
    count = builder.unit.pin(length_of(builder, items), builder.lessons)
    if count is None or count > _MOST_SPREAD:
        raise builder.refusal(
            f"{who}: expected a list whose length is known when compiling, and at most {_MOST_SPREAD}",
            "go through it with a loop, or keep it as an array",
        )
    return [item_at(builder, items, Const(S64, index)) for index in range(count)]


def view_like(lists: Sequence[List], length: Scalar, item: Callable[[Builder, Scalar], Value]) -> ListView:
    """A new view, of the same class as one among some lists."""
    model = next(each for each in lists if isinstance(each, ListView))
    return replace(model, item=item, start=ZERO, end=length)


def _has_items(builder: Builder, items: List) -> Scalar:
    if isinstance(items, Items):
        return Const(BOOL, bool(items.values))
    return compare(builder, "pair?", "lt", items.start, items.end)


def _halves(builder: Builder, value: Value) -> Sequence[Value] | None:
    """The car and the cdr of a pair that is no list."""
    if isinstance(value, Datum) and isinstance(pair := value.value, Pair) and list_end(pair) is not NIL:
        return builder.lift(pair.car), builder.lift(pair.cdr)
    return value.fields if isinstance(value, Struct) and value.record_type is PAIR else None


@lowering("pair?", "null?", "list?", named=True)
def _has_form(builder: Builder, who: str, value: Value) -> Value:
    if not is_list(value):
        return Const(BOOL, who == "pair?" and _halves(builder, value) is not None)
    if who == "list?":
        return Const(BOOL, not isinstance(value, Datum) or list_end(value.value) is NIL)
    is_pair = (
        _has_items(builder, value)
        if isinstance(value, Items | ListView)
        else Const(BOOL, value != Datum(NIL))
    )
    return is_pair if who == "pair?" else negation(builder, is_pair)


@lowering("length", named=True)
def _length(builder: Builder, who: str, value: Value) -> Value:
    return length_of(builder, *opened(builder, who, value))


def head_of(builder: Builder, items: List, count: Scalar) -> List:
    """The first elements of a list that has so many."""
    if isinstance(items, ListView):
        return replace(items, end=compute(builder, "take", "add", items.start, count))
    if isinstance(count, Const):
        return Items(items.values[: int(count.value)])
    return ListView(lambda b, k: item_at(b, items, k), ZERO, count)


def tail_of(builder: Builder, items: List, count: Scalar) -> List:
    """What is left of it without them."""
    if isinstance(items, ListView):
        return replace(items, start=compute(builder, "cdr", "add", items.start, count))
    if isinstance(count, Const) and len(items.values) <= LONGEST_UNROLLED:
        return Items(items.values[int(count.value) :])
    return ListView(lambda b, k: item_at(b, items, k), count, length_of(builder, items))


@lowering(*_PATHS, named=True)
def _part(builder: Builder, who: str, value: Value) -> Value:
    def half(step: str, value: Value) -> Value:
        if halves := _halves(builder, value):
            return builder.unit.resolve(halves[step == "d"])
        items = as_list(builder, who, value)
        if isinstance(items, Items) and not items.values:
            raise builder.refusal(f"{who}: the list has too few elements")
        builder.check(_has_items(builder, items), f"{who}: the list has too few elements")
        return item_at(builder, items, ZERO) if step == "a" else tail_of(builder, items, ONE)

    if not _are_open(builder, [value]):
        raise builder.refusal(*explain(who))
    for step in reversed(who[1:-1]):
        value = for_each_option(builder, value, partial(half, step))
    return value


@lowering("list-ref", named=True)
def _list_ref(builder: Builder, who: str, value: Value, index: Value) -> Value:
    (items,) = opened(builder, who, value)
    builder.check_index(who, index, length_of(builder, items))
    return item_at(builder, items, builder.cast(builder.integer(who, index), S64))


@lowering("list-tail", "drop", "take", named=True)
def _split(builder: Builder, who: str, value: Value, given: Value) -> Value:
    (items,) = opened(builder, who, value)
    count, length = builder.cast(builder.integer(who, given), S64), length_of(builder, items)
    fits = builder.emit("below", BOOL, count, compute(builder, who, "add", length, ONE))
    builder.check(fits, f"{who}: a list of length {{}} has no {{}} elements", length, count)
    return (head_of if who == "take" else tail_of)(builder, items, count)


@lowering("list")
def _list(builder: Builder, *values: Value) -> Value:
    return made(builder, "list", values)


@lowering("cons", named=True)
def _cons(builder: Builder, who: str, first: Value, rest: Value) -> Value:
    if not is_list(rest):
        opened(builder, who)
        return Struct(PAIR, (first, rest))
    return _append(builder, who, Items((first,), open=False), rest)


@lowering("append", "list-copy", named=True)
def _append(builder: Builder, who: str, *values: Value) -> Value:
    lists = [as_list(builder, who, value) for value in values]
    if not any(isinstance(each, ListView) for each in lists):
        return made(builder, who, [item for each in lists for item in items_of(builder, who, each)], *lists)
    parts = [each for each in lists if isinstance(each, ListView) or each.values]

    def pick(builder: Builder, index: Scalar, first: int = 0) -> Value:
        part = parts[first]
        if first == len(parts) - 1:
            return item_at(builder, part, index)
        length = length_of(builder, part)
        return builder.branch(
            compare(builder, who, "lt", index, length),
            lambda: item_at(builder, part, index),
            lambda: pick(builder, compute(builder, who, "sub", index, length), first + 1),
        )

    total = builder.primitive("+", *(length_of(builder, part) for part in parts))
    return view_like(parts, builder.scalar(total), pick)


@lowering("reverse", named=True)
def reverse(builder: Builder, who: str, value: Value) -> List:
    items = as_list(builder, who, value)
    if isinstance(items, Items):
        return made(builder, who, items.values[::-1], items)
    last = compute(builder, who, "sub", items.end, ONE)
    return view_like(
        [items], length_of(builder, items), lambda b, k: items.item(b, compute(b, who, "sub", last, k))
    )


@lowering("hold-values")
def _hold(builder: Builder, *values: Value) -> Value:
    """With `take-value!`, what `define-values` expands into."""
    return Items(values)


@lowering("take-value!", named=True)
def _take(builder: Builder, who: str, held: Value, index: Value) -> Value:
    return items_of(builder, who, held)[builder.static_integer(who, index)]
