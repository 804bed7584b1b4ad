"""`if` on many lanes: split them by the test, run each side on its own lanes, and merge the results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from schemecu.arrays.nested import columns, kernels, storage, stretches
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.kinds import join_kinds
from schemecu.arrays.nested.tasks import Lanes, Task, Unreached, together, when_ready
from schemecu.arrays.nested.values import (
    EITHER,
    VALUES,
    Box,
    Bundle,
    Host,
    Lifted,
    Literal,
    Makers,
    Parts,
    put_together,
    taken_apart,
)
from schemecu.arrays.staging.places import ZERO
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Struct
from schemecu.offload.types import StructType
from schemecu.values.scalars import BOOL, S64

# Calls the first value of a list on the others. It empties the list, so that the callee can let go of them.
Apply: TypeAlias = Callable[[list[Lifted], Lanes], Task]


@dataclass
class Split:
    """A lane's rank is its place among those that pass, or the complement of that among those that fail."""

    ranks: Column
    counts: tuple[int, int]


def _truth(builder: Builder, value: Value) -> Value:
    return builder.truth(value)


def _either_thunk(builder: Builder, test: Value, then: Value, otherwise: Value) -> Value:
    return builder.branch(test, lambda: builder.call(then), lambda: builder.call(otherwise))


def _split(test: Column, count: int) -> tuple[Split, list[Column]]:
    if not count:
        return Split(columns.empty(S64), (0, 0)), [columns.empty(S64)] * 2
    passed, ranks, *sides = kernels.split(storage.prepared(test), count)
    counts = passed, count - passed
    indices = [columns.leaf(S64, size, (side,)) for size, side in zip(counts, sides, strict=True)]
    return Split(columns.leaf(S64, count, (ranks,)), counts), indices


def selected(
    parts: Parts, indices: Column, lanes: Lanes, repeats: bool = False, keeps_boxes: bool = True
) -> tuple[list[Lifted], list[Box]]:
    """Some values in the lanes at the indices, and the new boxes in them."""
    made: dict[object, Column] = {}
    for leaf in parts.leaves:
        if type(leaf) is Column and leaf not in made:
            made[leaf] = columns.select(leaf, indices, repeats)
            lanes.level.hold(made[leaf])
    return put_together(
        parts.nodes, [made.get(leaf, leaf) for leaf in parts.leaves], Makers(keeps_boxes=keeps_boxes)
    )


def _reached(task: Task) -> Task:
    try:
        return (yield from task)
    except Unreached:
        return None


def branch(test: Lifted, ways: list[list[Lifted]], lanes: Lanes, apply: Apply) -> Task:
    """Each of the two ways is a procedure and its arguments."""
    if type(test) is Bundle and test.tag == EITHER:
        test = stretches.call(lanes, _truth, test)
    if type(test) is not Column or test.kind is not BOOL:
        is_false = type(test) in (Host, Literal) and test.value is None
        way = ways.pop(is_false)
        ways.clear()
        return (yield from apply(way, lanes))
    yield from when_ready([*ways[0], *ways[1]])
    if len(ways[0]) == len(ways[1]) == 1:
        stretch, leaves = stretches.stretch_of((_either_thunk, test, *ways[0], *ways[1]), lanes.position)
        if not stretch.refusal and stretch.is_plain:
            ways.clear()
            return stretches.run(stretch, leaves, lanes)
        del leaves
    split, indices = _split(test, lanes.count)
    del test
    tasks, boxes = [], []
    for count in split.counts:
        parts = yield from when_ready(ways.pop(0))
        way, own = selected(parts, indices.pop(0), lanes)
        boxes.append(dict(zip(parts.boxes, own, strict=True)))
        tasks.append(_reached(apply(way, lanes.resized(count))))
        del parts
    results = yield from together(tasks, lanes.level)
    reached = [result is not None for result in results]
    if not any(reached):
        raise Unreached
    for box in boxes[0] | boxes[1]:
        sides = [
            own[box].value if box in own else _side_of(box.value, split, at, lanes)
            for at, own in enumerate(boxes)
        ]
        box.value = merged(split, sides, lanes) if all(reached) else sides[reached[1]]
    return merged(split, results, lanes) if all(reached) else results[reached[1]]


def _side_of(value: Lifted, split: Split, side: int, lanes: Lanes) -> Lifted:
    """A value that one way did not use, in that way's lanes."""
    _, indices = _split(Column(_PASSES, BOOL, lanes.count, (), (split.ranks,)), lanes.count)
    return selected(taken_apart([value]), indices[side], lanes)[0][0]


def _field(builder: Builder, values: Struct, index: int) -> Value:
    return values.fields[index]


def unpacked(lanes: Lanes, value: Lifted) -> Sequence[Lifted]:
    """Multiple values, or one, in a list."""
    if type(value) is Column and isinstance(value.kind, StructType) and value.kind.record_type is None:
        value.expect_reuse()
        return [stretches.call(lanes, _field, value, index) for index in range(len(value.kind.fields))]
    return value.fields if type(value) is Bundle and value.tag == VALUES else [value]


def _passes(builder: Builder, lane: Scalar, ranks: columns.Reader) -> Value:
    return builder.emit("le", BOOL, ZERO, ranks(builder, lane))


_PASSES = Form(_passes)
# A lane's place on either side; for a lane of the other side, a valid place all the same.
_PLACES = (
    Form(lambda b, lane, ranks: b.emit("max", S64, ZERO, ranks(b, lane))),
    Form(lambda b, lane, ranks: b.emit("max", S64, ZERO, b.emit("sub", S64, b.constant(-1), ranks(b, lane)))),
)


def merged(split: Split, sides: Sequence[Lifted], lanes: Lanes) -> Lifted:
    first, second = sides
    if type(first) in (Host, Literal) and type(second) is type(first) and first.value is second.value:
        return first
    own = [lanes.resized(count) for count in split.counts]
    if Bundle in (type(first), type(second)):
        tags = {side.tag for side in sides if type(side) is Bundle}
        fields = [
            side.fields if type(side) is Bundle else unpacked(at, side)
            for side, at in zip(sides, own, strict=True)
        ]
        is_alike = tags == {VALUES} or (type(first) is type(second) and len(tags) == 1 and EITHER not in tags)
        if is_alike and len(fields[0]) == len(fields[1]):
            return Bundle(tags.pop(), [merged(split, pair, lanes) for pair in zip(*fields, strict=True)])
    passing, failing = map(stretches.column_if_data, own, sides)
    if passing and failing and (kind := join_kinds(passing.kind, failing.kind)):
        return columns.merge(kind, split.ranks, passing, failing)
    if not all(split.counts):
        return sides[not split.counts[0]]
    options = []
    for side, form in zip(sides, _PLACES, strict=True):
        options += selected(
            taken_apart([side]), Column(form, S64, lanes.count, (), (split.ranks,)), lanes, repeats=True
        )[0]
    return Bundle(EITHER, [Column(_PASSES, BOOL, lanes.count, (), (split.ranks,)), *options])
