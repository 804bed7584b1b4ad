"""Evaluates the simplest forms given to `eval` directly, since compiling one costs far more than running it.

A formula is a constant, a variable, or a call whose operands use only `if` and built-in procedures. Those
call no Scheme code and assign no variable, so no continuation or redefinition can tell the difference.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.runtime.support import arity
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import primitive_name

_BUILT_IN = "schemecu.scheme.builtins."


class _NotAFormula(Exception):
    pass


def _is_built_in(procedure: Any, count: int) -> bool:
    """With a wrong count it is left to compiled code, which explains that."""
    if (
        primitive_name(procedure) is None
        or procedure.tail_calls
        or not (procedure.__module__ or "").startswith(_BUILT_IN)
    ):
        return False
    least, most = arity(procedure)
    return least <= count and (most is None or count <= most)


def _thunk(node: core.Node, value_of: Callable[[core.Global], Any], is_tail: bool) -> Callable[[], Any]:
    if isinstance(node, core.Constant):
        return lambda: node.value
    if isinstance(node, core.Reference) and isinstance(node.variable, core.Global):
        value = value_of(node.variable)
        return lambda: value
    if isinstance(node, core.If):
        test = _thunk(node.test, value_of, False)
        then, otherwise = _thunk(node.then, value_of, is_tail), _thunk(node.otherwise, value_of, is_tail)
        return lambda: otherwise() if test() is None else then()
    if isinstance(node, core.Call) and isinstance(node.operator, (core.Reference, core.Constant)):
        procedure = _thunk(node.operator, value_of, False)()
        operands = [_thunk(each, value_of, False) for each in node.operands]
        if is_tail:
            places = (("top level", node.position.file, node.position.line, node.position.column),)
            return lambda: (len(operands), places, procedure, *[each() for each in operands])
        if _is_built_in(procedure, len(operands)):
            return lambda: procedure(*[each() for each in operands])
    raise _NotAFormula


def as_formula(node: core.Node, value_of: Callable[[core.Global], Any]) -> Callable[[], Any] | None:
    """A thunk for the form's value, or for the tail call that gives it. None if it must be compiled."""
    try:
        return _thunk(node, value_of, True)
    except (_NotAFormula, SchemeError):
        # An unbound variable is an error only if it is reached.
        return None
