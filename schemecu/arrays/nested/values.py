"""The interpreter's values. Each is a tree, with columns and values of the host as its leaves."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.variables import Name, uses
from schemecu.arrays.procedures import take
from schemecu.offload.shapes import Shape
from schemecu.scheme import core
from schemecu.values import atoms


class Host:
    """Something of the host's, which is the same in every lane."""

    __slots__ = ("_taken", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self._taken: tuple[Shape, tuple[Any, ...]] | None = None

    def taken(self) -> tuple[Shape, tuple[Any, ...]]:
        """Its shape, and all that it reaches."""
        if self._taken is None:
            self._taken = take(self.value)
        return self._taken


@dataclass(frozen=True, slots=True, eq=False)
class Literal:
    """A constant of the code, which is compiled in. It is part of kernels' keys, so each is made once."""

    value: Any


UNSPECIFIED = Literal(atoms.UNSPECIFIED)


@cache
def truth(holds: bool) -> Literal:
    return Literal(atoms.boolean(holds))


@dataclass(slots=True, eq=False)
class LaneClosure:
    """The environment has the code's free variables and no others, so that it keeps no dead column alive."""

    code: core.Lambda | core.CaseLambda
    environment: LaneEnvironment


@dataclass(frozen=True, slots=True)
class Listed:
    """Tags lists whose lengths differ from lane to lane, nested so deep. The one field has them as arrays."""

    depth: int


@dataclass(slots=True, eq=False)
class Bundle:
    """A record that holds arrays or procedures, or else what its tag says."""

    tag: Any
    fields: Sequence[Lifted]


# Multiple values; a list of one length in all lanes; a pair that is no list.
VALUES, LIST, PAIR = "values", "list", "pair"
# A choice. Its fields are a column of numbers, and the options that they pick, which no one column holds.
EITHER = "either"


@dataclass(slots=True, eq=False)
class Box:
    """A variable that `set!` names."""

    value: Lifted


@dataclass(slots=True, eq=False)
class Future:
    """A value that may still be waiting for a deeper level of recursion."""

    value: Lifted = None


Leaf: TypeAlias = Column | Host | Literal
# One of the classes above. Anything else is hashable, and is handed as it is to Python code that emits.
Lifted: TypeAlias = Any
LaneEnvironment: TypeAlias = dict[Name, Lifted]
Structure: TypeAlias = tuple[Hashable, ...]


def so_far(value: Lifted) -> Lifted:
    """A future's value, which may be None; or anything else, as it is."""
    return value.value if type(value) is Future else value


class Unready(Exception):
    """A tree holds a future that has no value yet."""


class TreeNode(NamedTuple):
    """In a structure, which lists a tree's nodes from the top down. A leaf is None."""

    kind: type
    detail: Any = None
    children: int = 0


_BOX = TreeNode(Box, None, 1)


@dataclass(slots=True)
class Parts:
    """Some values, taken apart. A box in `opaque` is not: what that gives for it stands in its place.

    If there is a table `late`, it gets the futures with no value, each with a new one that takes its place.
    """

    opaque: Mapping[Any, Hashable] | None = None
    late: dict[Future, Future] | None = None
    nodes: list[Hashable] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    choices: list[Bundle] = field(default_factory=list)
    _seen: dict[LaneClosure | Box, int] = field(default_factory=dict)

    def add(self, value: Lifted) -> None:
        while (kind := type(value)) is Future:
            if value.value is None:
                if self.late is None:
                    raise Unready
                self.nodes.append(TreeNode(object, self.late.setdefault(value, Future())))
                return
            value = value.value
        if kind is Host or kind is Column or kind is Literal:
            self.nodes.append(None)
            self.leaves.append(value)
        elif kind is Bundle:
            self.nodes.append(TreeNode(Bundle, value.tag, len(value.fields)))
            if value.tag == EITHER:
                self.choices.append(value)
            for part in value.fields:
                self.add(part)
        elif kind is not LaneClosure and kind is not Box:
            self.nodes.append(TreeNode(object, value))
        elif self.opaque and value in self.opaque:
            self.nodes.append(TreeNode(object, self.opaque[value]))
        elif value in self._seen:
            self.nodes.append(TreeNode(int, self._seen[value]))
        elif kind is LaneClosure:
            self._seen[value] = len(self._seen)
            self.nodes.append(value.code)
            for name in uses(value.code):
                self.add(value.environment[name])
        else:
            self._seen[value] = len(self._seen)
            self.nodes.append(_BOX)
            self.boxes.append(value)
            self.add(value.value)

    def extend(self, values: Sequence[Lifted]) -> None:
        for value in values:
            self.add(value)


def taken_apart(values: Sequence[Lifted], opaque: Mapping[Any, Hashable] | None = None) -> Parts:
    parts = Parts(opaque)
    parts.extend(values)
    return parts


@dataclass(frozen=True)
class Makers:
    """How to make each kind of node. A closure is made empty, and filled afterwards.

    With `unbox`, what that makes of a box's contents stands in the place of the box.
    """

    closure: Callable[[Any, dict[Any, Any]], Any] = LaneClosure
    bundle: Callable[[Any, list[Any]], Any] = Bundle
    unbox: Callable[[Any], Any] | None = None


LIFTED, UNBOXED = Makers(), Makers(unbox=lambda value: value)


def put_together(
    structure: Sequence[Hashable], leaves: Sequence[Any], makers: Makers = LIFTED
) -> tuple[list[Any], list[Box]]:
    """The values, and the new boxes in them."""
    nodes, rest = iter(structure), iter(leaves)
    seen: list[Any] = []
    boxes: list[Box] = []
    return [_made(node, nodes, rest, makers, seen, boxes) for node in nodes], boxes


def _made(
    node: Any, nodes: Iterator[Any], leaves: Iterator[Any], makers: Makers, seen: list[Any], boxes: list[Box]
) -> Any:
    if node is None:
        return next(leaves)
    state = nodes, leaves, makers, seen, boxes
    if type(node) is not TreeNode:
        environment: dict[Any, Any] = {}
        seen.append(closure := makers.closure(node, environment))
        for name in uses(node):
            environment[name] = _made(next(nodes), *state)
        return closure
    if node.kind is Bundle:
        return makers.bundle(node.detail, [_made(next(nodes), *state) for _ in range(node.children)])
    if node.kind is not Box:
        return seen[node.detail] if node.kind is int else node.detail
    place, box = len(seen), Box(None)
    seen.append(box)
    boxes.append(box)
    box.value = _made(next(nodes), *state)
    if makers.unbox:
        seen[place] = box.value = makers.unbox(box.value)
    return seen[place]


# Code in other lanes has copies of the boxes that it reaches. What it returns must not keep those.


@dataclass(frozen=True, slots=True)
class _Mark:
    index: int


def marked(value: Lifted, copies: Sequence[Box | None]) -> Lifted:
    """The value, with its index in the place of each of these boxes."""
    if not copies:
        return value
    parts = taken_apart([value], {box: _Mark(index) for index, box in enumerate(copies)})
    return put_together(parts.nodes, parts.leaves)[0][0]


def unmarked(value: Lifted, originals: Sequence[Box]) -> Lifted:
    if not originals:
        return value
    parts = taken_apart([value])
    nodes = [
        TreeNode(object, originals[node.detail.index])
        if type(node) is TreeNode and type(node.detail) is _Mark
        else node
        for node in parts.nodes
    ]
    return put_together(nodes, parts.leaves)[0][0]
