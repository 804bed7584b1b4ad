"""Which procedures are worth copying into their callers."""

from __future__ import annotations

from itertools import islice

from schemecu.scheme import core
from schemecu.scheme.core_walk import walk
from schemecu.scheme.runtime.freezing import freeze

# In nodes of core code.
_LARGEST = 32
_LARGEST_HIGHER_ORDER = 120


def _nodes(procedure: core.Lambda, name: str, most: int) -> list[core.Node] | None:
    """Those of its body, unless they are too many or it calls itself."""
    nodes = list(islice(walk(procedure.body), most + 1))
    used = [node.variable for node in nodes if isinstance(node, core.Reference)]
    is_recursive = any(isinstance(variable, core.Global) and variable.key == name for variable in used)
    return None if len(nodes) > most or is_recursive or procedure.rest else nodes


def is_small(value: core.Node, name: str) -> bool:
    """It must make no procedure, since each `Lambda` has one piece of code."""
    nodes = _nodes(value, name, _LARGEST) if isinstance(value, core.Lambda) else None
    return nodes is not None and not any(isinstance(node, (core.Lambda, core.CaseLambda)) for node in nodes)


def _is_small_loop(procedure: core.Lambda, name: str) -> bool:
    """The only procedures that it makes are loops, which it calls and never passes on."""
    nodes = _nodes(procedure, name, _LARGEST_HIGHER_ORDER)
    if nodes is None:
        return False
    bindings = [binding for node in nodes if isinstance(node, core.Letrec) for binding in node.bindings]
    loops, names = {value for _, value in bindings}, {name for name, _ in bindings}
    operators = {node.operator for node in nodes if isinstance(node, core.Call)}
    return all(node in loops for node in nodes if isinstance(node, (core.Lambda, core.CaseLambda))) and all(
        node in operators for node in nodes if isinstance(node, core.Reference) and node.variable in names
    )


def exported_clauses(value: core.Node, name: str) -> dict[int, tuple[bool, bytes]]:
    """For other libraries to copy, by number of arguments: whether each is small, and its frozen code.

    One that is not small is copied only into a call that passes it a known procedure.
    """
    found: dict[int, tuple[bool, bytes]] = {}
    counts = set()
    for clause in value.clauses if isinstance(value, core.CaseLambda) else (value,):
        if not isinstance(clause, core.Lambda) or clause.rest:
            break
        count = len(clause.parameters)
        if count not in counts and _is_small_loop(clause, name):
            found[count] = is_small(clause, name), freeze(clause)
        counts.add(count)
    return found


def locals_of(procedure: core.Lambda) -> list[core.Local]:
    binders = [node for node in walk(procedure) if isinstance(node, (core.Let, core.Letrec))]
    return [*procedure.parameters, *[local for node in binders for local, _ in node.bindings]]
