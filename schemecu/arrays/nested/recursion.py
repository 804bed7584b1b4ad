"""Recursion, level by level. The calls that one level makes of a procedure become the lanes of one call."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from schemecu.arrays.nested import columns, lists, passing, storage
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.kinds import array_of
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.tasks import (
    Apply,
    Lanes,
    Level,
    Request,
    Task,
    Unreached,
    reached,
    together,
    when_ready,
)
from schemecu.arrays.nested.values import (
    VALUES,
    Bundle,
    Leaf,
    Lifted,
    Structure,
    marked,
    put_together,
    unmarked,
)
from schemecu.arrays.nested.variables import assigned_in
from schemecu.device import current
from schemecu.device.memory import OutOfDeviceMemory
from schemecu.offload.refusals import Refusal
from schemecu.scheme import core
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

MOST_LEVELS = 10_000
# A call takes some memory for its arguments, its place in a split and its result, as do those that led to it.
_LEAST_BYTES_A_CALL = 64
_MOST_NESTED_GUESSES = 12
_ENDLESS_HINT = "check that every call comes nearer to a case that does not recur"


class TooDeep(SchemeError):
    """Unlike an element's error, this does not wait for the result to be read."""


def deferred(code: Hashable, call: list[Lifted], lanes: Lanes) -> Task:
    """Leaves a call for the next level, and waits for its value."""
    yield from when_ready(call)
    for at, length in lists.lengths_of(call).items():
        # A list that grows would otherwise give each level kernels of its own.
        if length > lanes.active[code].get(at, 0):
            call[at] = lists.as_listed(lanes, call[at]) or call[at]
    parts = passing.taken(call, lanes)
    request = Request(code, tuple(parts.nodes), parts.leaves, lanes)
    call.clear()
    boxes, answer = parts.boxes, request.answer
    lanes.level.requests.append(request)
    del request, parts
    while answer.value is None:
        yield
    if not answer.value:
        raise Unreached
    for box, value in zip(boxes, answer.value[1:], strict=False):
        box.value = unmarked(value, boxes)
    return unmarked(answer.value[0], boxes)


def _assigns(structure: Sequence[Hashable]) -> bool:
    """Whether some values hold a procedure that may assign an outer variable."""
    return any(isinstance(node, core.Node) and assigned_in(node) for node in structure)


class Recursion:
    """`enter` is an `Apply` that does not defer the call."""

    def __init__(self, enter: Apply) -> None:
        self._enter = enter
        # What calls with no lanes give, as far as it is known.
        self._samples: dict[Hashable, Sequence[Lifted]] = {}
        self._guessing = 0
        # For each procedure's code, the code that has been seen to run within its calls.
        self._callees: defaultdict[Hashable, set[Hashable]] = defaultdict(set)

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
                raise lanes.refusal("a variable is used before its definition", "define it earlier")
            else:
                progress = level.progress

    def _reach(self, code: Hashable) -> set[Hashable]:
        found, pending = {code}, [code]
        while pending:
            pending += (new := self._callees[pending.pop()] - found)
            found |= new
        return found

    def _due(self, level: Level) -> dict[Hashable, list[Request]]:
        """Takes the requests to serve now, in groups that can be one call each.

        A helper's recursion goes before that of its callers, which may have more calls to make after it.
        """
        for request in level.requests:
            for caller, callee in pairwise((*request.lanes.active, request.code)):
                self._callees[caller].add(callee)
        reach = {request.code: self._reach(request.code) for request in level.requests}
        requests, level.requests = level.requests, []
        groups: dict[Hashable, list[Request]] = {}
        for request in requests:
            if all(request.code in reach[callee] for callee in reach.keys() & reach[request.code]):
                key = *request.structure, *map(passing.sort_of, request.leaves)
                groups.setdefault(key, []).append(request)
            else:
                level.requests.append(request)
        return groups

    def _serve(self, level: Level) -> None:
        """All groups run as tasks of one level, so that their own calls are gathered in turn."""
        groups, depth = self._due(level), level.depth + 1
        outer = next(iter(groups.values()))[0].lanes
        try:
            calls = {key: self._gathered(requests, depth) for key, requests in groups.items()}
            # From the newest, since storing a column frees the older ones that it was made from.
            while level.held:
                if column := level.held.pop()():
                    storage.release(column)
            column = None
            below = Lanes(0, outer.position, Level(depth), outer.name)
            tasks = [self._answered(key, each, calls.pop(key), below.level) for key, each in groups.items()]
            answers = self.finish(together(tasks, below.level), below)
            for requests in groups.values():
                _hand_back(requests, answers.pop(0))
        except OutOfDeviceMemory as error:
            message = f"{WHO}: at depth {depth} of a recursion: {error.message}"
            raise TooDeep(
                message, hint=f"{_ENDLESS_HINT}; or {error.hint}", position=outer.position
            ) from None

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
        arguments = zip(*[request.leaves for request in requests], strict=True)
        leaves = [passing.joined(each, requests) for each in arguments]
        for request in requests:
            request.leaves.clear()
        return list(map(passing.settled, leaves))

    def _answered(self, key: Hashable, requests: Sequence[Request], leaves: list[Leaf], level: Level) -> Task:
        """The result of a group's call and then each box's contents, as multiple values."""
        structure, outer = requests[0].structure, requests[0].lanes
        lanes = Lanes(sum(request.lanes.count for request in requests), outer.position, level, outer.name)
        if not lanes.count:
            return Bundle(VALUES, self._sample(key, structure, leaves, lanes))
        return Bundle(VALUES, (yield from reached(self._called(structure, leaves, lanes))) or ())

    def _called(self, structure: Structure, leaves: list[Leaf], lanes: Lanes) -> Task:
        call, boxes = put_together(structure, leaves)
        leaves.clear()
        lanes.level.is_ordered |= _assigns(structure)
        result = yield from self._enter(call, lanes)
        return [marked(value, boxes) for value in (result, *(box.value for box in boxes))]

    def _sample(
        self, key: Hashable, structure: Structure, leaves: list[Leaf], outer: Lanes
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
                        lanes = outer._replace(level=Level(0))
                        self._samples[key] = self.finish(self._called(structure, list(leaves), lanes), lanes)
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


def _hand_back(requests: Sequence[Request], answer: Bundle) -> None:
    """Gives each request its own lanes of the answer."""
    parts, start = passing.taken(answer.fields, requests[0].lanes), 0
    parts.leaves[:] = map(passing.settled, parts.leaves)
    for request in requests:
        size = request.lanes.count
        own = [
            columns.window(leaf, start, size) if type(leaf) is Column and len(requests) > 1 else leaf
            for leaf in parts.leaves
        ]
        request.answer.value = put_together(parts.nodes, own)[0]
        request.lanes.level.is_ordered |= _assigns(parts.nodes)
        start += size
