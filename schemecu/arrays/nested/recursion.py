"""Recursion, level by level. The calls that one level makes of a procedure become the lanes of one call."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from schemecu.arrays.nested import columns, storage, stretches, windows
from schemecu.arrays.nested.branches import Apply
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import ArrayKind, Kind, array_of, join_kinds
from schemecu.arrays.nested.plans import WHO
from schemecu.arrays.nested.tasks import Lanes, Level, Request, Task, Unreached, when_ready
from schemecu.arrays.nested.values import Leaf, Lifted, Structure, put_together, taken_apart
from schemecu.device import current
from schemecu.device.memory import OutOfDeviceMemory
from schemecu.offload.refusals import Refusal
from schemecu.offload.types import StructType, type_of_host
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.scalars import S64

MOST_LEVELS = 10_000
# A call takes some memory for its arguments, its place in a split and its result, as do those that led to it.
_LEAST_BYTES_A_CALL = 64
_MOST_NESTED_GUESSES = 12
_ENDLESS_HINT = "check that every call comes nearer to a case that does not recur"


class TooDeep(SchemeError):
    """Unlike an element's error, this does not wait for the result to be read."""


def deferred(call: list[Lifted], lanes: Lanes) -> Task:
    """Leaves a call for the next level, and waits for its value."""
    request = Request((yield from when_ready(call)), lanes)
    call.clear()
    boxes, answer = request.parts.boxes, request.answer
    lanes.level.requests.append(request)
    del request
    while answer.value is None:
        yield
    if not answer.value:
        raise Unreached
    for box, value in zip(boxes, answer.value[1:], strict=False):
        box.value = value
    return answer.value[0]


def _family(kind: Kind) -> Hashable:
    """Kinds of one family can share a column without changing what any operation means."""
    if isinstance(kind, ArrayKind):
        return kind.rank, _family(kind.element)
    if isinstance(kind, StructType):
        return kind.record_type, *map(_family, kind.fields)
    return S64 if kind.is_integer and kind.tag != "u64" else kind


def _sort_of(leaf: Leaf) -> Hashable:
    if type(leaf) is Column:
        return _family(leaf.kind)
    assert not isinstance(leaf, Column)
    type_ = type_of_host(leaf.value)
    return (id(leaf.value),) if type_ is None else _family(type_)


def _joined(leaves: Sequence[Leaf], requests: Sequence[Request]) -> Leaf:
    """One argument of several calls, in the lanes of them all."""
    first = leaves[0]
    is_uniform = type(first) is not Column or first.count is None
    if is_uniform and all(leaf is first for leaf in leaves):
        leaves = leaves[:1]
    if len(leaves) == 1:
        return (type(first) is Column and not first.is_stored and windows.as_windows(first)) or first
    if not isinstance(first, Column) and type_of_host(first.value) is None:
        return first
    parts = [stretches.as_column(request.lanes, leaf) for request, leaf in zip(requests, leaves, strict=True)]
    counts = [request.lanes.count for request in requests]
    if not all(part.is_stored and part.count is not None for part in parts) and (
        runs := windows.joined(parts, counts)
    ):
        return runs
    if all(part.shared and part.is_selection and part.operands[0] is parts[0].operands[0] for part in parts):
        indices = columns.concatenate(S64, [part.operands[1] for part in parts], counts)
        return columns.select(parts[0].operands[0], indices, repeats=True)
    kind: Any = parts[0].kind
    for part in parts:
        kind = join_kinds(kind, part.kind)
    return columns.concatenate(kind, parts, counts)


def _is_copies(column: Column) -> bool:
    """Whether storing it would copy a few arrays for many lanes, as where each picks one of two tables."""
    if column.is_stored or column.pending or column.keep or column.is_rows or not column.count:
        return False
    is_view = isinstance(column.kind, ArrayKind) and column.cost <= columns.CHEAP
    return is_view and storage.size_if_repeated(column) is not None


def _settled(leaf: Leaf) -> Leaf:
    """Stores what passes between levels, so that each has the same kernels and keeps nothing of the last."""
    if type(leaf) is not Column:
        return leaf
    if not leaf.shared and _is_copies(leaf):
        leaf = columns.select(leaf, Column(columns.LANE, S64, leaf.count), repeats=True)
    for column in leaf.operands if leaf.shared else (leaf,):
        if not _is_copies(column):
            storage.store(column)
    return leaf


class Recursion:
    """`enter` is an `Apply` that does not defer the call."""

    def __init__(self, enter: Apply) -> None:
        self._enter = enter
        # What calls with no lanes give, as far as it is known.
        self._samples: dict[Hashable, Sequence[Lifted]] = {}
        self._guessing = 0

    def finish(self, task: Task, lanes: Lanes) -> Lifted:
        """Runs a task of a level, and the levels below it."""
        level, progress = lanes.level, -1
        while True:
            try:
                next(task)
            except StopIteration as finished:
                return finished.value
            if level.requests:
                self._serve(level)
            elif level.progress == progress:
                message = f"{WHO}: a variable is used before its definition"
                raise Refusal(message, hint="define it earlier", position=lanes.position)
            else:
                progress = level.progress

    def _serve(self, level: Level) -> None:
        groups: dict[Hashable, list[Request]] = {}
        while level.requests:
            request = level.requests.pop(0)
            groups.setdefault((*request.parts.nodes, *map(_sort_of, request.parts.leaves)), []).append(
                request
            )
        depth, position = level.depth + 1, request.lanes.position
        try:
            calls = {key: self._gathered(requests, depth) for key, requests in groups.items()}
            # From the newest, since storing a column frees the older ones that it was made from.
            while level.held:
                if column := level.held.pop()():
                    storage.release(column)
            column = None
            for key, requests in groups.items():
                self._answer(key, requests, calls.pop(key), depth)
        except OutOfDeviceMemory as error:
            message = f"{WHO}: at depth {depth} of a recursion: {error.message}"
            raise TooDeep(message, hint=f"{_ENDLESS_HINT}; or {error.hint}", position=position) from None

    def _gathered(self, requests: Sequence[Request], depth: int) -> list[Leaf]:
        count, position = sum(request.lanes.count for request in requests), requests[0].lanes.position
        if count and depth > MOST_LEVELS:
            message = f"{WHO}: the recursion goes past the limit of depth {MOST_LEVELS}"
            raise TooDeep(message, hint=_ENDLESS_HINT, position=position)
        if count * _LEAST_BYTES_A_CALL > current.runtime().memory.pool.limit:
            message = (
                f"{WHO}: at depth {depth} the recursion makes {count} calls, too many for the device's memory"
            )
            raise TooDeep(message, hint=_ENDLESS_HINT, position=position)
        arguments = zip(*[request.parts.leaves for request in requests], strict=True)
        leaves = [_joined(each, requests) for each in arguments]
        for request in requests:
            request.parts.leaves.clear()
        return list(map(_settled, leaves))

    def _answer(self, key: Hashable, requests: Sequence[Request], leaves: list[Leaf], depth: int) -> None:
        structure, position = tuple(requests[0].parts.nodes), requests[0].lanes.position
        count = sum(request.lanes.count for request in requests)
        if count:
            answer = self._level(structure, leaves, Lanes(count, position, Level(depth)))
        else:
            answer = self._sample(key, structure, leaves, position)
        parts, start = taken_apart(answer), 0
        parts.leaves[:] = map(_settled, parts.leaves)
        for request in requests:
            size = request.lanes.count
            own = [
                columns.window(leaf, start, size) if type(leaf) is Column and len(requests) > 1 else leaf
                for leaf in parts.leaves
            ]
            request.answer.value = put_together(parts.nodes, own)[0]
            start += size

    def _level(self, structure: Structure, leaves: list[Leaf], lanes: Lanes) -> Sequence[Lifted]:
        call, boxes = put_together(structure, leaves)
        leaves.clear()
        lanes.level.is_ordered = bool(boxes)
        return [self.finish(self._enter(call, lanes), lanes), *(box.value for box in boxes)]

    def _sample(
        self, key: Hashable, structure: Structure, leaves: list[Leaf], position: Position
    ) -> Sequence[Lifted]:
        """A call with no lanes ends the recursion, but its result still needs a kind. Nothing is launched.

        The procedure is run on the assumption that its own calls never return, or failing that, that they
        return something likely; and then once more, on the assumption that they return what it did.
        """
        if key in self._samples or self._guessing == _MOST_NESTED_GUESSES:
            return self._samples.get(key, ())
        kinds = [leaf.kind for leaf in leaves if type(leaf) is Column]
        guesses = [[columns.empty(kind)] for kind in (S64, *kinds, array_of(S64))]
        self._guessing += 1
        try:
            for guess in ((), *guesses):
                self._samples[key] = guess
                try:
                    for _ in range(2):
                        self._samples[key] = self._level(
                            structure, list(leaves), Lanes(0, position, Level(0))
                        )
                    return self._samples[key]
                except Unreached:
                    continue
                except Refusal:
                    if not guess:
                        raise
            self._samples[key] = ()
            return ()
        finally:
            self._guessing -= 1
