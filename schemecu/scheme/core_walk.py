"""Traversal of core code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from schemecu.scheme import core


def children(node: core.Node) -> Sequence[core.Node]:
    if isinstance(node, (core.Reference, core.Constant)):
        return ()
    if isinstance(node, core.Call):
        return (node.operator, *node.operands)
    if isinstance(node, core.If):
        return (node.test, node.then, node.otherwise)
    if isinstance(node, core.Lambda):
        return (node.body,)
    if isinstance(node, (core.Let, core.Letrec)):
        return [*[value for _, value in node.bindings], node.body]
    if isinstance(node, core.Sequence):
        return node.nodes
    if isinstance(node, core.CaseLambda):
        return node.clauses
    assert isinstance(node, (core.Assignment, core.Definition))
    return (node.value,)


def walk(root: core.Node) -> Iterator[core.Node]:
    """Every node, parents first."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += children(node)[::-1]


def variables_used(root: core.Node) -> set[core.Variable]:
    """Those that are read or assigned, whether free or not."""
    return {node.variable for node in walk(root) if isinstance(node, (core.Reference, core.Assignment))}


def top_level_forms(node: core.Node) -> list[core.Node]:
    """Opens up the sequences in which definitions may stand."""
    if not isinstance(node, core.Sequence):
        return [node]
    return [form for each in node.nodes for form in top_level_forms(each)]
