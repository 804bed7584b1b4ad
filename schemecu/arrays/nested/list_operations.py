"""The procedures on lists that take a procedure or many lists, where one thread cannot run them."""

from __future__ import annotations

from collections.abc import Callable

from schemecu.arrays.nested import columns, frames, lists, thread_code
from schemecu.arrays.nested.host_values import name_of
from schemecu.arrays.nested.operation_calls import Calls, ElementCalls, Instead
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import LIST, Bundle, Lifted
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.list_walks import spread

_BY_FOLDING = ("+", "*", "gcd", "lcm", "bitwise-and", "bitwise-ior", "bitwise-xor")
_APPLIERS = {
    **dict.fromkeys(_BY_FOLDING, "apply-by-folding"),
    **dict.fromkeys(("min", "max"), "apply-extreme"),
    "append": "apply-append",
    "array-append": "apply-by-halves",
    "ragged-array": "apply-ragged-array",
}


def _map(lanes: Lanes, who: str, procedure: Lifted, first: Lifted, *others: Lifted) -> Lifted:
    found = [lists.items_of(each) for each in (first, *others)]
    known = [each for each in found if each is not None]
    if len(known) < len(found):
        return Instead("map-by-index", procedure, first, *others)
    return Calls([[procedure, *row] for row in zip(*known, strict=False)], is_list=True)


def _tabulate(lanes: Lanes, who: str, count: Lifted, procedure: Lifted) -> Lifted:
    frame = columns.spread(thread_code.call(lanes, frames.frame_of_shape, count), lanes.count)
    return ElementCalls(frame, procedure, [frame], is_list=True)


def _arguments(builder: Builder, *call: Value) -> Value:
    return builder.list(spread(builder, *call)[1])


def _apply(lanes: Lanes, who: str, procedure: Lifted, first: Lifted, *others: Lifted) -> Lifted:
    *leading, last = first, *others
    name = name_of(procedure)
    if name in _APPLIERS:
        return Instead(_APPLIERS[name], procedure, Bundle(LIST, leading), last)
    return Calls([[procedure, *thread_code.call(lanes, _arguments, procedure, first, *others).fields]])


def _select(lanes: Lanes, who: str, test: Lifted, items: Lifted) -> Lifted:
    return Instead(f"{who}-by-index", test, items)


def _gather(lanes: Lanes, who: str, procedure: Lifted, first: Lifted, *others: Lifted) -> Lifted:
    return Instead(f"{who}-by-appending", procedure, first, *others)


def _fold_right(
    lanes: Lanes, who: str, procedure: Lifted, initial: Lifted, first: Lifted, *others: Lifted
) -> Lifted:
    return Instead("fold-right-by-recursion", procedure, initial, first, *others)


def is_sum(who: str, call: list[Lifted]) -> bool:
    """Whether a call adds up one list. Its own loop would drift, and leave the whole list to one thread."""
    return who in ("fold", "fold-right", "reduce") and len(call) == 4 and name_of(call[1]) == "+"


def total(lanes: Lanes, who: str, plus: Lifted, initial: Lifted, items: Lifted) -> Lifted:
    if who == "reduce":
        return Instead("reduce-by-folding", plus, initial, items)
    return Instead("apply-by-folding", plus, Bundle(LIST, [initial]), items)


OPERATIONS: dict[str, Callable[..., Lifted]] = {
    "map": _map,
    "list-tabulate": _tabulate,
    "apply": _apply,
    "filter": _select,
    "remove": _select,
    "append-map": _gather,
    "filter-map": _gather,
    "fold-right": _fold_right,
}
