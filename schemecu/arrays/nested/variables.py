"""What a piece of core code takes from outside itself."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from schemecu.scheme import core
from schemecu.scheme.core_walk import children
from schemecu.values.data import Vector
from schemecu.values.numeric_vectors import NumericVector

# A literal vector has to be sent to the device, so it counts as a variable.
Name: TypeAlias = core.Variable | core.Constant

_REMEMBERED = 1 << 16


def _together(nodes: Iterable[core.Node], bound: Iterable[core.Local | None] = ()) -> Counter[Name]:
    total: Counter[Name] = Counter()
    for node in nodes:
        total.update(uses(node))
    for variable in bound:
        if variable is not None:
            del total[variable]
    return total


@lru_cache(maxsize=_REMEMBERED)
def uses(node: core.Node) -> Counter[Name]:
    """The free variables in order of appearance, with their uses. One in a procedure counts twice."""
    match node:
        case core.Reference():
            return Counter([node.variable])
        case core.Constant():
            return Counter([node] if isinstance(node.value, NumericVector | Vector) else [])
        case core.Assignment() | core.Definition():
            return uses(node.value) + Counter([node.variable])
        case core.Call():
            return _together((node.operator, *node.operands))
        case core.If():
            return uses(node.test) + (uses(node.then) | uses(node.otherwise))
        case core.Let() | core.Letrec():
            return _together((*(value for _, value in node.bindings), node.body), dict(node.bindings))
        case core.Sequence():
            return _together(node.nodes)
        case core.Lambda():
            return _together((node.body, node.body), (*node.parameters, node.rest))
    assert isinstance(node, core.CaseLambda)
    return _together(node.clauses)


@lru_cache(maxsize=_REMEMBERED)
def assigned_in(node: core.Node) -> frozenset[Name]:
    """The free variables that it may assign."""
    own = [node.variable] if isinstance(node, core.Assignment) else []
    return frozenset(own).union(*map(assigned_in, children(node))).intersection(uses(node))


@lru_cache(maxsize=_REMEMBERED)
def thunk_of(node: core.Node) -> core.Lambda:
    """An expression as a procedure of no arguments."""
    return core.Lambda(node.position, None, (), None, node)


@lru_cache(maxsize=_REMEMBERED)
def scope_of(node: core.Let | core.Letrec) -> core.Sequence:
    """All the code that sees a `let`'s variables."""
    return core.Sequence(node.position, (*(value for _, value in node.bindings), node.body))
