"""An operation gives a value, or says what is left to do. That takes calls, which are made here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from inspect import CO_VARARGS

from schemecu.arrays.nested import branches, columns, frames, library, lists, storage
from schemecu.arrays.nested.columns import Column, Segments
from schemecu.arrays.nested.host_values import HostValues
from schemecu.arrays.nested.kinds import ArrayKind
from schemecu.arrays.nested.tasks import Apply, Lanes, Task, Unreached, together
from schemecu.arrays.nested.values import LIST, UNBOXED, Bundle, Lifted, Listed, taken_apart
from schemecu.values.scalars import S64


class Instead:
    """A call of a procedure of the library."""

    def __init__(self, name: str, *arguments: Lifted) -> None:
        self.name, self.arguments = name, arguments


@dataclass
class Calls:
    """One call, or else any number whose values make a list."""

    calls: list[list[Lifted]]
    is_list: bool = False


@dataclass
class ElementCalls:
    """A call for each element of a frame, which is a column of arrays that are there for their shapes.

    An operand that is no column of arrays is the same for all elements of a lane.
    """

    frame: Column
    procedure: Lifted
    operands: list[Lifted]
    is_list: bool = False


def is_arrays(value: Lifted) -> bool:
    return type(value) is Column and isinstance(value.kind, ArrayKind)


def run(
    operation: Callable[..., Lifted],
    who: str,
    call: list[Lifted],
    lanes: Lanes,
    apply: Apply,
    hosts: HostValues,
) -> Task:
    """Gives the value of `operation(lanes, who, *arguments)`. It empties the call."""
    code = operation.__code__
    given, wanted, takes_more = len(call) - 1, code.co_argcount - 2, bool(code.co_flags & CO_VARARGS)
    if given < wanted or (given > wanted and not takes_more):
        raise lanes.refusal(
            f"{who}: expected {'at least ' * takes_more}{wanted} argument{'s' * (wanted > 1)}, got {given}"
        )
    outcome = operation(lanes, who, *call[1:])
    call.clear()
    if type(outcome) is Instead:
        task = apply([hosts.of(library.procedure(outcome.name)), *outcome.arguments], lanes)
    elif type(outcome) is Calls:
        task = _listed(outcome.calls, lanes, apply) if outcome.is_list else apply(outcome.calls[0], lanes)
    elif type(outcome) is ElementCalls:
        task = _each(outcome, lanes, apply)
    else:
        return outcome
    del outcome
    return (yield from task)


def _listed(calls: list[list[Lifted]], lanes: Lanes, apply: Apply) -> Task:
    def made(call: list[Lifted]) -> Task:
        return (yield from apply(call, lanes))

    return Bundle(LIST, (yield from together(list(map(made, calls)), lanes.level, assigning=())))


def _each(each: ElementCalls, lanes: Lanes, apply: Apply) -> Task:
    segments, shapes, is_list = storage.segments_of(each.frame), storage.shapes_of(each.frame), each.is_list
    lanes.level.hold(shapes)
    call, inner, depth = _for_elements(each, segments, lanes), lanes.resized(segments.total), 0
    del each
    try:
        result = yield from apply(call, inner)
        if is_list and lists.is_list(result) and (listed := lists.as_listed(inner, result)):
            result, depth = listed.fields[0], listed.tag.depth
        result = branches.as_column(inner, result)
    except Unreached:
        if not lanes.count:
            raise
        result = columns.empty(S64)
    frames.require_element(result, lanes)
    rows = columns.rows(segments, result, shapes)
    return Bundle(Listed(depth + 1), [rows]) if is_list else rows


def _for_elements(each: ElementCalls, segments: Segments, lanes: Lanes) -> list[Lifted]:
    """What the procedure captured is read through each element's row. It cannot assign any of it."""
    call = [each.procedure, *each.operands]
    parts = taken_apart([value for value in call if not is_arrays(value)])
    shared = iter(
        branches.selected(parts, storage.owners_of(segments), lanes, repeats=True, makers=UNBOXED)[0]
    )
    return [storage.elements_of(value, segments) if is_arrays(value) else next(shared) for value in call]
