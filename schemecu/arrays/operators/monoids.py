"""Finds the fields of a state that an operator only combines, by a built-in monoid, with an element's term.

    (lambda (s x) (if (odd? x) (- s (* x x)) s))      is      (+ s (if (odd? x) (- (* x x)) 0))
    (lambda (s x) (if (< s (abs x)) (abs x) s))       is      (max s (if (nan? x) -inf.0 (abs x)))

The term needs no code of its own: it is what the operator gives for the monoid's identity.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf

from schemecu.arrays.operators.graphs import Graph
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.types import converted
from schemecu.values.scalars import BOOL, ScalarType


@dataclass(frozen=True, eq=False)
class Monoid:
    """A commutative one. `name` is the primitive's, and `neutral` its identity among all real numbers.

    One that `minds_nan` stands for the operator only as long as no operand is a NaN.
    """

    name: str
    neutral: float
    minds_nan: bool = False

    def identity(self, type_: ScalarType) -> Const:
        if type_.is_integer and self.neutral in (inf, -inf):
            return Const(type_, type_.high if self.neutral > 0 else type_.low)
        return Const(type_, converted(self.neutral, type_))

    def combine(self, builder: Builder, left: Scalar, right: Scalar) -> Value:
        if left.type is not BOOL:
            return builder.primitive(self.name, left, right)
        then, otherwise = (right, left) if self.neutral else (left, right)
        return builder.branch(left, lambda: then, lambda: otherwise)


SUM, PRODUCT = Monoid("+", -0.0), Monoid("*", 1)
_ANY, _EVERY = Monoid("or", False), Monoid("and", True)
# By the operation of the IR.
_MONOIDS = {
    "add": SUM,
    "sub": SUM,
    "mul": PRODUCT,
    "min": Monoid("min", inf),
    "max": Monoid("max", -inf),
    "and": Monoid("bitwise-and", -1),
    "or": Monoid("bitwise-ior", 0),
    "xor": Monoid("bitwise-xor", 0),
}
# For a choice such as `(if (> s x) s x)`, which takes a NaN and then drops it again.
_ORDERED = {name: replace(_MONOIDS[name], minds_nan=True) for name in ("min", "max")}
_ALL = frozenset([*_MONOIDS.values(), *_ORDERED.values(), _ANY, _EVERY])
_NONE: frozenset[Monoid] = frozenset()


def _absorbed(graph: Graph, index: int) -> frozenset[Monoid]:
    """The monoid that gives a constant truth whatever the state is."""
    node = graph.nodes[index]
    if (node.op, node.type) != ("constant", BOOL):
        return _NONE
    return frozenset([_ANY if node.detail else _EVERY])


def _choice(graph: Graph, test: int, then: int, otherwise: int) -> tuple[int, Monoid] | None:
    """For a choice of the greater or the lesser of a state and a term: the state's node, and the monoid."""
    op, _, operands, _ = graph.nodes[test]
    if op == "not":
        return _choice(graph, operands[0], otherwise, then)
    if op == "ite" and not graph.has_state(operands[0]):
        # Of an `and` or an `or`, whose other tests may only keep the state.
        for constant, inner in (operands[1:], operands[:0:-1]):
            node = graph.nodes[constant]
            if node.op == "constant" and graph.has_state(then if node.detail else otherwise):
                return _choice(graph, inner, then, otherwise)
    if op not in ("lt", "le"):
        return None
    for side, node in enumerate(graph.nodes[each] for each in operands):
        if node.op == "scm::excess":
            # An integer is compared with a float by the sign of their difference.
            operands = node.arguments[:: -1 if side else 1]
    low, high, taken, left = map(graph.unconverted, (*operands, then, otherwise))
    if {low, high} != {taken, left} or graph.has_state(low) == graph.has_state(high):
        return None
    state, name = taken if graph.has_state(taken) else left, "max" if taken == high else "min"
    takes_nan = state == taken and graph.nodes[then].type.kind == "float"
    return state, (_ORDERED if takes_nan else _MONOIDS)[name]


def _chooses_an_operand(graph: Graph) -> bool:
    """Whether it gives one of two floats. A proof serves that better: it keeps the sign of a zero."""
    node = graph.nodes[graph.results[0]]
    if (len(graph.results), node.op, node.type.kind) != (1, "ite", "float"):
        return False
    test, *arms = (graph.nodes[graph.unconverted(each)].op for each in node.arguments)
    leaves = [each for each in graph.nodes if each.op == "right"]
    is_plain = test != "ite" and graph.has_state(node.arguments[0])
    return is_plain and set(arms) == {"left", "right"} and len(leaves) == 1


def _candidates(graph: Graph, leaf: int) -> frozenset[Monoid]:
    """The monoids by which a result combines its own leaf of the state with something free of all state."""
    found: list[frozenset[Monoid]] = []
    for index, (op, _, arguments, detail) in enumerate(graph.nodes):
        stateful = [each for each in arguments if graph.has_state(each)]
        if (op, detail) == ("left", leaf):
            own = _ALL
        elif graph.unconverted(index) != index:
            own = found[arguments[0]]
        elif op in _MONOIDS and len(stateful) == 1 and (op != "sub" or stateful[0] == arguments[0]):
            own = found[stateful[0]] & {_MONOIDS[op]}
        elif op == "ite" and arguments[0] not in stateful:
            own = found[arguments[1]] & found[arguments[2]]
        elif op == "ite" and (choice := _choice(graph, *arguments)):
            own = found[choice[0]] & {choice[1]}
        elif op == "ite" and len(stateful) == 1:
            test, then, otherwise = (found[each] for each in arguments)
            own = test & ((then & {_ANY}) | (otherwise & {_EVERY}))
        else:
            own = _absorbed(graph, index)
        found.append(own)
    return found[graph.results[leaf]]


def monoid_of(graph: Graph, leaf: int) -> Monoid | None:
    """None unless the operator does nothing else with that leaf of the state."""
    others = [*graph.results[:leaf], *graph.results[leaf + 1 :], *graph.observed]
    if any(("left", leaf) in graph.sources[each] for each in others):
        return None
    found = _NONE if _chooses_an_operand(graph) else _candidates(graph, leaf)
    return next(iter(found)) if len(found) == 1 else None


def is_direct(graph: Graph, leaf: int) -> bool:
    """Whether the term, for a leaf that has a monoid, is just the same leaf of the element."""
    node = graph.nodes[graph.unconverted(graph.results[leaf])]
    operands = [graph.nodes[graph.unconverted(each)] for each in node.arguments]
    sides = {(each.op, each.detail) for each in operands}
    return node.op in _MONOIDS and node.op != "sub" and sides == {("left", leaf), ("right", leaf)}
