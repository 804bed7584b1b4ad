"""What the array operations mean inside a procedure that runs on the device.

There an array is never stored. It is its extents and the code for an element, and a fold is a loop.
"""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.arrays.handover import Irregular
from schemecu.arrays.inner_vectors import array_over, unchanging
from schemecu.arrays.procedures import as_element
from schemecu.arrays.repetition import watched
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED, stencilled
from schemecu.arrays.staging.places import ZERO, Extents, Place, Staged, calculate, product, stored
from schemecu.offload.builder import Builder
from schemecu.offload.control import Cell
from schemecu.offload.free_variables import free_in
from schemecu.offload.ir import Buffer, Const, Scalar, Value
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Closure, Datum, Primitive, Struct
from schemecu.offload.types import settled
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.scalars import BOOL, BY_SPELLING, S64

_MOST_AXES_SHOWN = 6


def _array(builder: Builder, who: str, value: Value, least_rank: int = 0) -> Staged:
    if isinstance(value, Buffer) and not isinstance(value, PlainBuffer):
        value = array_over(builder, who, value)
    if not isinstance(value, Staged):
        raise builder.wrong_type(who, "an array or a numeric vector", value)
    if len(value.extents) < least_rank:
        raise builder.wrong_type(who, "an array with an axis", value)
    return value


def _integer(builder: Builder, who: str, value: Value) -> Scalar:
    return builder.cast(builder.integer(who, value), S64)


def _at_most(builder: Builder, number: Scalar, limit: Scalar) -> Scalar:
    """Whether a number lies from 0 to the limit, in the form that range analysis can decide."""
    return builder.emit("below", BOOL, number, calculate(builder, "+", limit, 1))


def _equal(builder: Builder, first: Scalar, second: Scalar) -> list[Scalar]:
    return [] if first == second else [_at_most(builder, first, second), _at_most(builder, second, first)]


def _extent(builder: Builder, who: str, value: Value) -> Scalar:
    extent = _integer(builder, who, value)
    is_extent = _at_most(builder, extent, Const(S64, LONGEST_VECTOR))
    builder.check(is_extent, f"{who}: {{}} cannot be an extent", extent)
    return extent


def checked_shape(builder: Builder, who: str, value: Value) -> Extents:
    items = [value] if isinstance(value, Scalar) else builder.items(who, value)
    return tuple(_extent(builder, who, item) for item in items)


def _check_shapes(
    builder: Builder, who: str, tests: Sequence[Scalar], first: Extents, second: Extents
) -> None:
    shown = [extents[:_MOST_AXES_SHOWN] for extents in (first, second)]
    blanks = [" ".join(["{}"] * len(extents)) for extents in shown]
    for test in tests:
        builder.check(
            test, f"{who}: the shapes ({blanks[0]}) and ({blanks[1]}) disagree", *shown[0], *shown[1]
        )


def check_alike(builder: Builder, who: str, first: Staged, second: Staged, skipped: int = 0) -> None:
    if len(first.extents) != len(second.extents):
        raise builder.refusal(f"{who}: the shapes of {first.describe()} and {second.describe()} disagree")
    pairs = list(zip(first.extents, second.extents, strict=True))[skipped:]
    tests = [test for pair in pairs for test in _equal(builder, *pair)]
    _check_shapes(builder, who, tests, first.extents, second.extents)


def _element(builder: Builder, value: Value) -> Value:
    """As it would be after being stored."""
    return builder.convert(value, settled(builder.type_of(as_element(builder, value))), checked=False)


def _computed(builder: Builder, who: str, array: Staged) -> Staged:
    return watched(builder, unchanging(builder, who, array))


def _as_now(procedure: Value) -> Value:
    """An element is emitted where it is read, by when `set!` may have changed what its procedure sees."""
    reached = [procedure] if isinstance(procedure, Closure) else []
    seen = {}
    for closure in reached:
        seen[closure] = {name: closure.environment.get(name) for name in free_in(closure.code)[0]}
        reached += [x for x in seen[closure].values() if isinstance(x, Closure) and x not in reached]
    if not any(isinstance(value, Cell) for values in seen.values() for value in values.values()):
        return procedure
    copies: dict[Value, Closure] = {each: Closure(each.code, {}, each.captured) for each in reached}
    for closure, values in seen.items():
        for name, value in values.items():
            if value is not None:
                now = value.read() if isinstance(value, Cell) else value
                copies[closure].environment[name] = copies[now] if isinstance(value, Closure) else now
    return copies[procedure]


def _unwrapped(builder: Builder, array: Staged) -> Value:
    return array if array.extents else array.at(builder)


@lowering("array?")
def _is_array(builder: Builder, value: Value) -> Value:
    return builder.constant(isinstance(value, Staged))


@lowering("array-shape")
def _array_shape(builder: Builder, array: Value) -> Value:
    return builder.list(_array(builder, "array-shape", array).extents)


@lowering("array-rank")
def _array_rank(builder: Builder, array: Value) -> Value:
    return builder.constant(len(_array(builder, "array-rank", array).extents))


@lowering("array-size")
def _array_size(builder: Builder, array: Value) -> Value:
    return product(builder, _array(builder, "array-size", array).extents)


@lowering("array-type")
def _array_type(builder: Builder, array: Value) -> Value:
    source, outer = _array(builder, "array-type", array), builder.scope
    builder.scope = outer.nested([])
    try:
        return Datum(symbol(str(builder.type_of(source.at(builder, *source.extents)))))
    finally:
        builder.scope = outer


@lowering("array-force", "array->vector", "vector->array", named=True)
def _as_it_is(builder: Builder, who: str, array: Value, shape: Value | None = None) -> Value:
    source = _array(builder, who, array)
    if who == "array->vector":
        return views.reshaped(source, (product(builder, source.extents),))
    return source if shape is None else _reshape(builder, source, shape)


@lowering("array-ref")
def _array_ref(builder: Builder, array: Value, *indices: Value) -> Value:
    source = _array(builder, "array-ref", array)
    if len(indices) != len(source.extents):
        raise builder.refusal(
            f"array-ref: expected an index for each axis of {source.describe()}, got {len(indices)}"
        )
    pairs = zip(indices, source.extents, strict=True)
    return source.at(
        builder, *[views.checked_index(builder, "array-ref", builder.position, *pair) for pair in pairs]
    )


@lowering("array-generate")
def _generate(builder: Builder, shape: Value, procedure: Value) -> Value:
    procedure, extents = _as_now(procedure), checked_shape(builder, "array-generate", shape)
    return _computed(
        builder, "array-generate", views.indexed(extents, lambda b, at: _element(b, b.call(procedure, *at)))
    )


@lowering("array-iota")
def _iota(builder: Builder, count: Value) -> Value:
    return views.iota((_extent(builder, "array-iota", count),))


@lowering("array-fill")
def _fill(builder: Builder, shape: Value, value: Value) -> Value:
    element = _element(builder, value)
    return Staged(checked_shape(builder, "array-fill", shape), lambda *_: element)


@lowering("list->array")
def _from_list(builder: Builder, tag: Value, items: Value) -> Value:
    who = "list->array"
    type_ = (
        BY_SPELLING.get(tag.value.name) if isinstance(tag, Datum) and isinstance(tag.value, Symbol) else None
    )
    if type_ is None:
        raise builder.wrong_type(who, "a type such as 'f32", tag)
    shape: list[int] = []
    level = [items]
    while level and not isinstance(level[0], Scalar | Struct):
        rows = [builder.items(who, each) for each in level]
        if len(set(map(len, rows))) > 1:
            raise builder.refusal(f"{who}: the lists differ in length")
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
    table = builder.local_vector(BY_SPELLING["u8"] if type_ is BOOL else type_, max(len(level), 1))
    for index, item in enumerate(level):
        builder.store(table, index, builder.convert(item, type_, who=who))
    return stored(type_, tuple(Const(S64, extent) for extent in shape), (table,))


@lowering("array-map")
def _map(builder: Builder, procedure: Value, first: Value, *others: Value) -> Value:
    procedure, sources = _as_now(procedure), [_array(builder, "array-map", each) for each in (first, *others)]
    for other in sources[1:]:
        check_alike(builder, "array-map", sources[0], other)

    def element(builder: Builder, place: Place) -> Value:
        return _element(
            builder, builder.call(procedure, *[source.read(builder, place) for source in sources])
        )

    return _computed(builder, "array-map", Staged(sources[0].extents, element))


@lowering("array-stencil")
def _stencil(builder: Builder, procedure: Value, boundary: Value, array: Value) -> Value:
    procedure, source = _as_now(procedure), _array(builder, "array-stencil", array)
    if isinstance(boundary, Scalar | Struct):
        result = stencilled(procedure, boundary, source)
    elif (
        isinstance(boundary, Datum)
        and isinstance(boundary.value, Symbol)
        and boundary.value.name in BOUNDARY_RULES
    ):
        result = stencilled(procedure, boundary.value.name, source)
    else:
        raise builder.wrong_type("array-stencil", BOUNDARY_WANTED, boundary)
    return _computed(
        builder,
        "array-stencil",
        Staged(result.extents, lambda b, place: _element(b, result.element(b, place))),
    )


@lowering("array-reshape")
def _reshape(builder: Builder, array: Value, shape: Value) -> Value:
    who = "array-reshape"
    source, extents = _array(builder, who, array), checked_shape(builder, who, shape)
    tests = _equal(builder, product(builder, source.extents), product(builder, extents))
    _check_shapes(builder, who, tests, source.extents, extents)
    return views.reshaped(source, extents)


@lowering("array-transpose")
def _transpose(builder: Builder, array: Value, order: Value | None = None) -> Value:
    who = "array-transpose"
    source = _array(builder, who, array)
    axes = list(range(len(source.extents)))
    chosen = (
        axes[::-1] if order is None else [builder.static_integer(who, x) for x in builder.items(who, order)]
    )
    if sorted(chosen) != axes:
        raise builder.refusal(f"{who}: the order must name each axis of {source.describe()} once")
    return views.permuted(source, chosen)


@lowering("array-replicate")
def _replicate(builder: Builder, array: Value, axis: Value, count: Value) -> Value:
    who = "array-replicate"
    source, position = _array(builder, who, array), builder.static_integer(who, axis)
    if not 0 <= position <= len(source.extents):
        raise builder.refusal(f"{who}: there is no place for an axis {position} in {source.describe()}")
    return views.replicated(source, position, _extent(builder, who, count))


@lowering("array-row")
def _row(builder: Builder, array: Value, index: Value) -> Value:
    source = _array(builder, "array-row", array, 1)
    checked = views.checked_index(builder, "array-row", builder.position, index, source.extents[0])
    return _unwrapped(builder, views.row(source, checked))


@lowering("array-slice")
def _slice(builder: Builder, array: Value, start: Value, end: Value | None = None) -> Value:
    who = "array-slice"
    source = _array(builder, who, array, 1)
    count = source.extents[0]
    first, last = _integer(builder, who, start), count if end is None else _integer(builder, who, end)
    length = _difference(builder, last, first)
    for number in (first, last, length):
        message = f"{who}: {{}} to {{}} is out of range for length {{}}"
        builder.check(_at_most(builder, number, count), message, first, last, count)
    return views.sliced(source, first, length)


def _difference(builder: Builder, end: Scalar, start: Scalar) -> Scalar:
    """A window from `i` to `(+ i n)` is `n` long for every `i`, which lets a fold over it be lifted."""
    let = getattr(end, "definition", None)
    if let and let.op == "add" and start in let.operands:
        return builder.cast(let.operands[1 - let.operands.index(start)], S64)
    return calculate(builder, "-", end, start)


@lowering("array-append")
def _append(builder: Builder, first: Value, *others: Value) -> Value:
    sources = [_array(builder, "array-append", each, 1) for each in (first, *others)]
    for other in sources[1:]:
        check_alike(builder, "array-append", sources[0], other, skipped=1)
    return views.appended(sources, calculate(builder, "+", *(source.extents[0] for source in sources)))


@lowering("array-reverse")
def _reverse(builder: Builder, array: Value) -> Value:
    return views.reversed_rows(_array(builder, "array-reverse", array, 1))


@lowering("array-gather")
def _gather(builder: Builder, array: Value, indices: Value) -> Value:
    who = "array-gather"
    return views.gathered(_array(builder, who, array, 1), _array(builder, who, indices), builder.position)


@lowering("array-fold")
def _fold(builder: Builder, operator: Value, initial: Value, array: Value) -> Value:
    operator, source = _as_now(operator), _array(builder, "array-fold", array, 1)

    def total(builder: Builder, at: Extents) -> Value:
        fold = InnerFold(operator, initial, source.extents[-1], lambda k: source.at(builder, *at, k))
        return fold_inside(builder, fold)

    if len(source.extents) == 1:
        return total(builder, ())
    return _computed(
        builder, "array-fold", views.indexed(source.extents[:-1], lambda b, at: _element(b, total(b, at)))
    )


@lowering("array-fold-all")
def _fold_all(builder: Builder, operator: Value, initial: Value, array: Value) -> Value:
    source = _array(builder, "array-fold-all", array)
    if len(source.extents) == 1:
        return _fold(builder, operator, initial, source)

    def nest(at: Extents, total: Value) -> Value:
        if len(at) == len(source.extents):
            return builder.call(operator, total, source.at(builder, *at))
        return builder.loop(0, source.extents[len(at)], total, lambda k, state: nest((*at, k), state))

    return nest((), initial)


@lowering("array-sum")
def _sum(builder: Builder, array: Value) -> Value:
    return _fold_all(builder, Primitive("+"), ZERO, _array(builder, "array-sum", array))


@lowering(
    "array-scan",
    "array-prescan",
    "array-filter",
    "array-scatter",
    "array-sort",
    "array-sort-indices",
    named=True,
)
def _irregular(builder: Builder, who: str, *arguments: Value) -> Value:
    raise builder.refusal(
        f"{who} needs memory for its result, so one thread cannot run it",
        "call it outside, or in the procedure of array-map or array-generate",
        Irregular,
    )
