"""Lists whose lengths differ from lane to lane are kept as arrays. These procedures go through one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import ZERO, Staged
from schemecu.arrays.tracing import library, mapping
from schemecu.arrays.tracing.lanes import WHO, collectives_in, trial
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.delays import aside
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.lowering.lists import List, as_list, is_list, item_at, length_of
from schemecu.offload.refusals import Refusal
from schemecu.offload.registry import LOWERINGS
from schemecu.offload.staged import Choice, Items, ListView, Primitive
from schemecu.values.scalars import S64

_APPLIERS = {
    "append": "apply-append",
    "array-append": "apply-by-halves",
    "ragged-array": "apply-ragged-array",
}


@dataclass(eq=False)
class _Elements(ListView):
    def total(self, builder: Builder, operator: Value, initial: Value) -> Value:
        """As a fold of an array, which threads may share."""
        return builder.primitive("array-fold", operator, initial, array_of_items(builder, self))


def list_of(length: Scalar, item: Callable[[Builder, Scalar], Value]) -> ListView:
    return _Elements(item, ZERO, length)


def array_of_items(builder: Builder, items: List) -> Staged:
    """The array of rank 1 that has a list's elements, as they are."""
    return views.indexed((length_of(builder, items),), lambda b, at: item_at(b, items, at[0]))


@library.primitive("array-of-items")
def _array_of_items(builder: Builder, who: str, items: Value) -> Value:
    return array_of_items(builder, as_list(builder, "apply", items))


def depth_of(builder: Builder, value: Value) -> int:
    """How deeply lists are nested in it."""
    if isinstance(value, Choice):
        return max(depth_of(builder, option) for _, option in value.options)
    if not is_list(value):
        return 0
    items = as_list(builder, WHO, value)
    if isinstance(items, Items):
        return 1 + max((depth_of(builder, each) for each in builder.items(WHO, items)), default=0)
    with aside(builder), suppress(DeadEnd):
        return 1 + depth_of(builder, items.item(builder, Var(S64)))
    return 1


def as_arrays(builder: Builder, value: Value, depth: int) -> Value:
    """Lists that are nested so deep, as arrays of rank 1."""

    def convert(option: Value) -> Value:
        items = array_of_items(builder, as_list(builder, WHO, option))
        return views.mapped(items, lambda b, item: as_arrays(b, item, depth - 1))

    return for_each_option(builder, value, convert) if depth else value


def as_lists(builder: Builder, value: Value, depth: int) -> Value:
    def convert(option: Value) -> Value:
        assert isinstance(option, Staged)
        return list_of(option.extents[0], lambda b, index: as_lists(b, option.at(b, index), depth - 1))

    return for_each_option(builder, value, convert) if depth else value


# Each rule gives None to leave a call to the lowering for one thread.


def _map(builder: Builder, who: str, arguments: Sequence[Value]) -> Value:
    items = LOWERINGS[who].emit(builder, *arguments)
    if not isinstance(items, ListView):
        return items
    with trial(builder) as body:
        items.item(builder, Var(S64))
    if not collectives_in(body):
        return items
    depth = 1
    with trial(builder):
        depth = depth_of(builder, items)
    arrays = as_arrays(builder, items, depth)
    assert isinstance(arrays, Staged)
    return as_lists(builder, mapping.computed(builder, arrays), depth)


def _walk(builder: Builder, who: str, arguments: Sequence[Value]) -> Value | None:
    """One thread's loop makes no collective statement, and its state is made of numbers."""
    if not any(isinstance(each, ListView) for each in arguments):
        return None
    earlier, builder.refused = builder.refused, []
    try:
        with trial(builder, loops=0) as body:
            LOWERINGS[who].emit(builder, *arguments)
        loops = [each for each in ir.walk(body) if isinstance(each, ir.Loop)]
        if not builder.refused and not any(collectives_in(list(ir.before_repeat(x))) for x in loops):
            return None
    except Refusal:
        pass
    finally:
        builder.refused = earlier
    return library.call(builder, f"recursive-{who}", *arguments)


def _apply(builder: Builder, who: str, arguments: Sequence[Value]) -> Value | None:
    match arguments:
        case [Primitive(name=name) as procedure, *leading, ListView() as last] if name in _APPLIERS:
            return library.call(builder, _APPLIERS[name], procedure, builder.list(leading), last)
    return None


RULES: dict[str, Callable[[Builder, str, Sequence[Value]], Value | None]] = {
    **dict.fromkeys(("map", "list-tabulate"), _map),
    **dict.fromkeys(("for-each", "fold", "fold-right", "reduce", "count"), _walk),
    "apply": _apply,
}
