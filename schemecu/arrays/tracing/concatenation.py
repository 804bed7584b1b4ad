"""Finds an operator on arrays that only appends its two operands, in either order, and may sort the result.

It is associative, so its folds need no test. That would take quadratic time, as their states grow.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from schemecu.offload.ir import Value
from schemecu.offload.staged import Closure, Primitive
from schemecu.scheme import core

# An array, as the names of the operands in it, with brackets around what is sorted.
_ASSOCIATIVE = ("ab", "ba", "[ab]", "[ba]")
_DEEPEST = 8

_Term = Value | str | None


def is_associative(operator: Value) -> bool:
    return _applied(operator, ["a", "b"], _DEEPEST) in _ASSOCIATIVE


def _applied(procedure: _Term, operands: Sequence[_Term], depth: int) -> _Term:
    words = [each for each in operands if isinstance(each, str)]
    if len(words) < len(operands) or not depth:
        return None
    if procedure == Primitive("array-append"):
        return "".join(words)
    if procedure == Primitive("array-sort") and len(words) == 1:
        return f"[{words[0]}]"
    if not (isinstance(procedure, Closure) and isinstance(code := procedure.code, core.Lambda)):
        return None
    if code.rest or len(code.parameters) != len(words):
        return None
    environment: dict[core.Variable, _Term] = dict(procedure.environment)
    environment.update(zip(code.parameters, words, strict=True))
    return _evaluated(code.body, environment, depth - 1)


def _evaluated(node: core.Node, environment: Mapping[core.Variable, _Term], depth: int) -> _Term:
    if isinstance(node, core.Reference):
        return environment.get(node.variable)
    if not isinstance(node, core.Call):
        return None
    procedure, *operands = (_evaluated(each, environment, depth) for each in (node.operator, *node.operands))
    return _applied(procedure, operands, depth)
