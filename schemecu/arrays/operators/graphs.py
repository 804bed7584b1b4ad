"""An operator's IR as a graph of pure expressions, with `ite` in place of its branches.

A graph is hashable and names no variable, so what is worked out from it can be cached.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from schemecu.arrays.staging.slicing import is_global_load, steps_of
from schemecu.offload import ir
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.values.scalars import BOOL, ScalarType


class Node(NamedTuple):
    """`op` is the IR's, or one of these, which `detail` tells apart:

    left, right   a leaf of either operand
    constant      a literal
    uniform       anything from outside the operator
    opaque        an unknown function of its arguments, such as a loop
    """

    op: str
    type: ScalarType
    arguments: tuple[int, ...] = ()
    detail: Hashable = None


@dataclass(frozen=True)
class Graph:
    """Arguments come before their nodes. The `observed` ones decide a check or an effect."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]
    observed: frozenset[int]
    # Whether some path calls `error`.
    raises: bool
    # The nodes that the program itself rounds, as with `->f32`.
    rounded: frozenset[int]

    @cached_property
    def sources(self) -> list[frozenset[tuple[str, Hashable]]]:
        """For each node, the operands' leaves that it depends on, such as ("left", 0)."""
        found: list[frozenset[tuple[str, Hashable]]] = []
        for node in self.nodes:
            own = [(node.op, node.detail)] if node.op in ("left", "right") else []
            found.append(frozenset(own).union(*(found[each] for each in node.arguments)))
        return found

    def has_state(self, index: int) -> bool:
        return any(side == "left" for side, _ in self.sources[index])

    @property
    def gives_right(self) -> bool:
        """Whether all that it does is to return its right operand."""
        ends = [(self.nodes[each].op, self.nodes[each].detail) for each in self.results]
        return not (self.observed or self.raises) and ends == [("right", k) for k in range(len(ends))]

    @property
    def rounds_each_step(self) -> bool:
        """Whether it computes with its state and rounds that, as the host then does too."""
        return any(map(self.has_state, self.rounded)) and any(map(self.rounds_state, self.results))

    def unconverted(self, index: int) -> int:
        """The node behind any conversions that change its value by rounding at most."""
        while (node := self.nodes[index]).op == "convert":
            source = self.nodes[node.arguments[0]].type
            # Where two integer types meet, the value is kept or that is an error.
            is_widening = source.is_integer and node.type.is_integer and node.type.size == 8
            if source is BOOL or not (is_widening or node.type.is_inexact) or node.type.is_half:
                break
            index = node.arguments[0]
        return index

    def rounds_state(self, index: int) -> bool:
        """Whether a node may be computed from the left operand, and is not just a choice among its leaves."""
        pending, seen = [index], set()
        while pending:
            node = self.nodes[index := self.unconverted(pending.pop())]
            if index in seen or node.op == "left" or not self.has_state(index):
                continue
            if node.op not in ("ite", "min", "max"):
                return True
            seen.add(index)
            pending += node.arguments[-2:]
        return False


def _has_own_loop(body: ir.Body) -> bool:
    last = body[-1] if body else None
    if isinstance(last, ir.If):
        return _has_own_loop(last.then) or _has_own_loop(last.otherwise)
    return isinstance(last, ir.Loop)


class _Tracer:
    def __init__(self) -> None:
        self.nodes: dict[Node, int] = {}
        self.values: dict[Var, int] = {}
        self.observed: set[int] = set()
        self.raises = False
        self._serials: dict[object, int] = {}
        # All that has been assigned or stored so far, as one value.
        self._memory: tuple[int, ...] = ()

    def node(self, op: str, type_: ScalarType, arguments: Iterable[int] = (), detail: Hashable = None) -> int:
        return self.nodes.setdefault(Node(op, type_, tuple(arguments), detail), len(self.nodes))

    def value(self, scalar: Scalar) -> int:
        if isinstance(scalar, Const):
            return self.node("constant", scalar.type, (), scalar.value)
        assert isinstance(scalar, Var)
        if scalar not in self.values:
            self.values[scalar] = self.node("uniform", scalar.type, (), self._serial(scalar))
        return self.values[scalar]

    def _serial(self, thing: object) -> int:
        return self._serials.setdefault(thing, len(self._serials))

    def body(self, body: ir.Body, tests: tuple[int, ...]) -> dict[Var, int]:
        """What it leaves its block with. `tests` are those of the branches around it."""
        for statement in body:
            match statement:
                case ir.Let(target=Var() as target) if statement.effect == "pure" or (
                    statement.op == "load" and is_global_load(statement)
                ):
                    buffer = statement.buffer and self._serial(statement.buffer)
                    operands = map(self.value, statement.operands)
                    self.values[target] = self.node(statement.op, target.type, operands, buffer)
                case ir.Check(spares_totals=False):
                    self.observed.update(tests, map(self.value, (statement.test, *statement.values)))
                    self.raises |= isinstance(statement.test, Const)
                case ir.Block() if not _has_own_loop(statement.body):
                    self.values.update(self.body(statement.body, tests))
                case ir.If():
                    return self._branches(statement, tests)
                case ir.Exit():
                    return {result: self.value(value) for result, value in statement.values.items()}
                case ir.Let() | ir.Assign() | ir.Block():
                    self._opaque(statement, tests)
        return {}

    def _branches(self, statement: ir.If, tests: tuple[int, ...]) -> dict[Var, int]:
        test = self.value(statement.test)
        then, otherwise = (self.body(arm, (*tests, test)) for arm in (statement.then, statement.otherwise))
        chosen = {
            result: self.node("ite", result.type, (test, value, otherwise[result]))
            for result, value in then.items()
            if otherwise.get(result, value) != value
        }
        return then | otherwise | chosen

    def _opaque(self, statement: ir.Statement, tests: tuple[int, ...]) -> None:
        (step,), _ = steps_of([statement], {})
        arguments, parts = (*map(self.value, step.uses), *self._memory), list(ir.walk([statement]))
        acts = [each for each in parts if isinstance(each, ir.Let) and each.effect == "acts"]
        if step.acts or any(each.buffer is None or each.buffer.space != "local" for each in acts):
            self.observed.update(tests, arguments)
        if acts or any(isinstance(each, ir.Assign) for each in parts):
            self._memory = (self.node("opaque", BOOL, (*tests, *arguments), self._serial(statement)),)
        for result in step.defines:
            self.values[result] = self.node("opaque", result.type, arguments, self._serial(result))


def graph_of(
    body: ir.Body,
    rounded: Collection[Value],
    left: Sequence[Scalar],
    right: Sequence[Scalar],
    results: Sequence[Scalar],
) -> Graph:
    """The statements of one call, with the leaves of its operands and of its result."""
    tracer = _Tracer()
    for side, leaves in (("left", left), ("right", right)):
        for index, leaf in enumerate(leaves):
            if isinstance(leaf, Var):
                tracer.values[leaf] = tracer.node(side, leaf.type, (), index)
    tracer.body(body, ())
    ends = tuple(map(tracer.value, results))
    nodes = frozenset(node for variable, node in tracer.values.items() if variable in rounded)
    return Graph(tuple(tracer.nodes), ends, frozenset(tracer.observed), tracer.raises, nodes)
