"""`if` on many lanes: split them by the test, run each side on its own lanes, and merge the results."""

from __future__ import annotations

from schemecu.arrays.nested import choices, columns, lane_kernels, storage, thread_code
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.merging import LaneSplit, merged
from schemecu.arrays.nested.tasks import Apply, Lanes, Task, Unreached, reached, together, when_ready
from schemecu.arrays.nested.values import (
    LIFTED,
    UNBOXED,
    Box,
    Bundle,
    Future,
    Host,
    Lifted,
    Literal,
    Makers,
    Parts,
    marked,
    put_together,
    taken_apart,
    unmarked,
)
from schemecu.arrays.staging.places import ZERO
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.refusals import Refusal
from schemecu.values.scalars import BOOL, S64

_PASSES = Form(lambda builder, lane, ranks: builder.emit("le", BOOL, ZERO, ranks(builder, lane)))


def _truth(builder: Builder, value: Value) -> Value:
    return builder.truth(value)


def _either_thunk(builder: Builder, test: Value, then: Value, otherwise: Value) -> Value:
    return builder.branch(test, lambda: builder.call(then), lambda: builder.call(otherwise))


def _split(test: Column, lanes: Lanes) -> tuple[LaneSplit, list[Column]]:
    """The split, and the indices of either side's lanes."""
    if not lanes.count:
        return LaneSplit(columns.empty(S64), (lanes, lanes)), [columns.empty(S64)] * 2
    passed, ranks, *sides = lane_kernels.split(storage.prepared(test), lanes.count)
    counts = passed, lanes.count - passed
    indices = [columns.leaf(S64, size, (side,)) for size, side in zip(counts, sides, strict=True)]
    own = lanes.resized(counts[0]), lanes.resized(counts[1])
    return LaneSplit(columns.leaf(S64, lanes.count, (ranks,)), own), indices


def _may_skip_lanes(column: Column, indices: Column, repeats: bool) -> bool:
    """Whether reading a column at the indices may leave some lane's checks unrun."""
    if column.keep or column.count is None:
        return not indices.lanes
    return repeats or indices.lanes < column.lanes


def selected(
    parts: Parts, indices: Column, lanes: Lanes, repeats: bool = False, makers: Makers = LIFTED
) -> tuple[list[Lifted], list[Box]]:
    """Some values in the lanes at the indices, and the new boxes in them."""
    made: dict[object, Column] = {}
    for leaf in parts.leaves:
        if type(leaf) is Column and leaf not in made:
            made[leaf] = columns.select(leaf, indices, repeats)
            lanes.level.hold(made[leaf])
            if leaf.doubtful and _may_skip_lanes(leaf, indices, repeats):
                storage.check(leaf)
    return put_together(parts.nodes, [made.get(leaf, leaf) for leaf in parts.leaves], makers)


def branch(test: Lifted, thunks: list[list[Lifted]], lanes: Lanes, apply: Apply, recurs: bool) -> Task:
    """Calls the first of two procedures of no arguments where the test holds, and the second elsewhere.

    Unless one of them `recurs`, they wait for the values that they use, and may then need no split.
    """
    if choices.is_choice(test):
        test = thread_code.call(lanes, _truth, test)
    if type(test) is not Column or test.kind is not BOOL:
        way = thunks.pop(type(test) in (Host, Literal) and test.value is None)
        thunks.clear()
        return (yield from apply(way, lanes))
    if not recurs:
        yield from when_ready([*thunks[0], *thunks[1]])
    value = thread_code.call_if_plain(lanes, _either_thunk, test, *thunks[0], *thunks[1])
    if value is not None:
        thunks.clear()
        return value
    task = _both_ways(*_split(test, lanes), thunks, lanes, apply)
    del test
    return (yield from task)


def distribute(call: list[Lifted], choice: Bundle, lanes: Lanes, apply: Apply) -> Task:
    """Makes a call that has a choice in it once for each option, in the lanes that have that option.

    The call need not make sense for an option that no lane has: some test may have ruled that out.
    """
    test, ways = choices.divided(call, choice, lanes)
    call.clear()
    refusals: list[Refusal] = []

    def forgiving(way: list[Lifted], side: Lanes) -> Task:
        try:
            return (yield from apply(way, side))
        except Refusal as refusal:
            if side.count or refusals:
                raise
            refusals.append(refusal.with_traceback(None))
            raise Unreached from None

    return _both_ways(*_split(test, lanes), ways, lanes, forgiving)


def as_column(lanes: Lanes, value: Lifted) -> Column:
    """A value that has to be an element of an array. Options that no lane has do not count."""
    while type(value) is Bundle and (found := taken_apart([value]).choices):
        choice = found[0]
        test, ((last,), (others,)) = choices.divided([value], choice, lanes)
        counts = [side.count for side in _split(test, lanes)[0].sides]
        if all(counts):
            break
        # Without lanes it is a guess. A boolean or a symbol beside something else stands for "none".
        is_likely = type(choice.fields[-1]) is Column and choice.fields[-1].kind is not BOOL
        value = last if counts[0] or (is_likely and not lanes.count) else others
    return thread_code.as_column(lanes, value)


def _both_ways(
    split: LaneSplit, indices: list[Column], ways: list[list[Lifted]], lanes: Lanes, apply: Apply
) -> Task:
    """Each side has copies of the boxes that it reaches."""
    tasks, waiting, copies = list[Task](), list[Task](), list[dict[Box, Box]]()
    for side in split.sides:
        parts = Parts(late=(late := dict[Future, Future]()))
        parts.extend(ways.pop(0))
        waiting += [_select_later(*futures, indices[0], lanes) for futures in late.items()]
        way, own = selected(parts, indices.pop(0), lanes)
        copies.append(dict(zip(parts.boxes, own, strict=True)))
        tasks.append(reached(apply(way, side)))
        del parts, late
    before = {copy: copy.value for own in copies for copy in own.values()}
    results = (yield from together([*waiting, *tasks], lanes.level))[-2:]
    if results[0] is None and results[1] is None:
        raise Unreached
    boxes = list(copies[0] | copies[1])

    def joined(values: list[Lifted]) -> Lifted:
        sides = [
            marked(value, [own.get(box) for box in boxes])
            for value, own, result in zip(values, copies, results, strict=True)
            if result is not None
        ]
        return unmarked(merged(split, sides) if len(sides) == 2 else sides[0], boxes)

    for box in boxes:
        if any(box in own and own[box].value is not before[own[box]] for own in copies):
            box.value = joined(
                [
                    own[box].value if box in own else _side_of(box.value, split, at, lanes)
                    for at, own in enumerate(copies)
                ]
            )
    return joined(results)


def _select_later(future: Future, own: Future, indices: Column, lanes: Lanes) -> Task:
    own.value = selected((yield from when_ready([future])), indices, lanes, makers=UNBOXED)[0][0]
    lanes.level.progress += 1


def _side_of(value: Lifted, split: LaneSplit, side: int, lanes: Lanes) -> Lifted:
    """A value that one way did not use, in that way's lanes."""
    _, indices = _split(Column(_PASSES, BOOL, lanes.count, (), (split.ranks,)), lanes)
    return selected(taken_apart([value]), indices[side], lanes)[0][0]
