"""What a procedure's core code takes from outside itself."""

from __future__ import annotations

from functools import lru_cache

from schemecu.scheme import core, core_walk
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.data import Vector
from schemecu.values.numeric_vectors import NumericVector


def is_shipped(node: core.Node) -> bool:
    """Whether the code is part of a standard library, and not the user's."""
    return node.position.file.startswith(STDLIB)


@lru_cache(maxsize=4096)
def free_in(
    code: core.Lambda | core.CaseLambda,
) -> tuple[tuple[core.Variable, ...], tuple[core.Constant, ...]]:
    """The free variables that it reads, in order of appearance, and its literal vectors."""
    read: dict[core.Variable, None] = {}
    bound: set[core.Variable] = set()
    vectors = []
    for node in core_walk.walk(code):
        if isinstance(node, core.Reference):
            read[node.variable] = None
        elif isinstance(node, core.Constant) and isinstance(node.value, NumericVector | Vector):
            vectors.append(node)
        elif isinstance(node, core.Lambda):
            bound.update(node.parameters, [node.rest] if node.rest else [])
        elif isinstance(node, core.Let | core.Letrec):
            bound.update(variable for variable, _ in node.bindings)
    return tuple(variable for variable in read if variable not in bound), tuple(vectors)
