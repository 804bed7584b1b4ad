"""Splits `letrec*` into plain bindings, groups of functions and, only where it must, assignments.

    (letrec* ((a 1) (f (lambda () (g))) (g (lambda () (f a)))) BODY)
    => (let ((a 1)) (fix ((f ...) (g ...)) BODY))

The method is that of Ghuloum and Dybvig's "Fixing Letrec (reloaded)".
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.graphs import components
from schemecu.values.atoms import UNSPECIFIED


def fix_letrec(
    variables: list[ir.Var], values: list[ir.Node], uses: list[set[int]], body: ir.Node
) -> ir.Node:
    """`uses[i]` has the indices of the variables that `values[i]` mentions."""
    is_function = [
        isinstance(value, ir.Function) and not var.assigned
        for var, value in zip(variables, values, strict=True)
    ]
    edges = {index: sorted(used) for index, used in enumerate(uses)}
    previous = None
    for index in edges:
        if not is_function[index]:
            if previous is not None:
                edges[index].insert(0, previous)
            previous = index

    for group in reversed(components(edges)):
        group.sort()
        functions = [index for index in group if is_function[index]]
        others = [index for index in group if not is_function[index]]
        if len(group) == 1 and others and others[0] not in uses[others[0]]:
            body = ir.Let(variables[others[0]], values[others[0]], body)
            continue
        if others:
            body = ir.Seq([*[ir.Set(variables[index], values[index]) for index in others], body])
        if functions:
            for index in functions:
                variables[index].function = values[index]  # type: ignore[assignment]
            body = ir.Fix(
                [variables[index] for index in functions], [values[index] for index in functions], body
            )
        for index in others:
            variables[index].assigned = variables[index].checked = True
            body = ir.Let(variables[index], ir.Const(UNSPECIFIED), body)
    return body
