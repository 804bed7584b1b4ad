"""`if` and the forms that reduce to it."""

from __future__ import annotations

from collections.abc import Callable

from schemecu.scheme import core
from schemecu.scheme.expander.builtin import Use, call_primitive, special, unspecified
from schemecu.scheme.expander.syntax import Located, strip
from schemecu.values.atoms import TRUE
from schemecu.values.position import Position

# Makes a clause's code, given the code for when it does not apply.
_Clause = Callable[[core.Node], core.Node]


@special("if", "TEST THEN ELSE", 2, 3)
def _if(use: Use) -> core.Node:
    test, then = use.expand(use.operands[0]), use.expand(use.operands[1])
    return core.If(use.position, test, then, use.sequence(use.operands[2:]))


@special("when", "TEST BODY ...", 1)
def _when(use: Use) -> core.Node:
    return core.If(
        use.position, use.expand(use.operands[0]), _branch(use, use.operands[1:]), use.sequence([])
    )


@special("unless", "TEST BODY ...", 1)
def _unless(use: Use) -> core.Node:
    return core.If(
        use.position, use.expand(use.operands[0]), use.sequence([]), _branch(use, use.operands[1:])
    )


def _branch(use: Use, forms: list[Located]) -> core.Node:
    """It may start with definitions, as most implementations allow."""
    return use.body(forms, use.scope) if len(forms) > 1 else use.sequence(forms)


@special("and", "TEST ...", 0)
def _and(use: Use) -> core.Node:
    *tests, result = [use.expand(each) for each in use.operands] or [core.Constant(use.position, TRUE)]
    for test in reversed(tests):
        result = core.If(use.position, test, result, core.Constant(use.position, None))
    return result


def _if_value(
    position: Position, test: core.Node, receiver: core.Node | None, otherwise: core.Node
) -> core.Node:
    """The test's value, or what the receiver makes of it, unless it is #f."""
    variable = core.Local("test")
    value: core.Node = core.Reference(position, variable)
    then = core.Call(position, receiver, (value,)) if receiver else value
    choice = core.If(position, core.Reference(position, variable), then, otherwise)
    return core.Let(position, ((variable, test),), choice)


@special("or", "TEST ...", 0)
def _or(use: Use) -> core.Node:
    *tests, result = [use.expand(each) for each in use.operands] or [core.Constant(use.position, None)]
    for test in reversed(tests):
        result = _if_value(use.position, test, None, result)
    return result


def _is_else(use: Use, test: Located, clause: Located) -> bool:
    is_else = use.means(test[0], "else")
    if is_else and clause is not use.operands[-1]:
        raise use.malformed("else must be the last clause:", clause)
    return is_else


def _receiver(use: Use, body: list[Located], clause: Located) -> core.Node | None:
    if not body or not use.means(body[0][0], "=>"):
        return None
    if len(body) != 2:
        raise use.malformed("=> takes one procedure in", clause)
    return use.expand(body[1])


def _chain(clauses: list[_Clause], position: Position) -> core.Node:
    result = unspecified(position)
    for clause in reversed(clauses):
        result = clause(result)
    return result


def _cond_clause(use: Use, clause: Located) -> _Clause:
    first, *body = use.parts(clause, "a clause", 1)
    if _is_else(use, first, clause):
        result = _branch(use, body)
        return lambda otherwise: result
    test, receiver = use.expand(first), _receiver(use, body, clause)
    if receiver or not body:
        return lambda otherwise: _if_value(clause[1], test, receiver, otherwise)
    then = _branch(use, body)
    return lambda otherwise: core.If(clause[1], test, then, otherwise)


@special("cond", "(TEST EXPRESSION ...) ... (else EXPRESSION ...)", 0)
def _cond(use: Use) -> core.Node:
    return _chain([_cond_clause(use, each) for each in use.operands], use.position)


def _case_clause(use: Use, key: core.Local, clause: Located) -> _Clause:
    position = clause[1]
    first, *body = use.parts(clause, "a clause", 1)
    receiver = _receiver(use, body, clause)
    then = core.Call(position, receiver, (core.Reference(position, key),)) if receiver else _branch(use, body)
    if _is_else(use, first, clause):
        return lambda otherwise: then
    test: core.Node | None = None
    for datum, at in reversed(use.parts(first, "a list of data")):
        operands = core.Reference(at, key), core.Constant(at, strip(datum))
        same = call_primitive(at, "builtins.equivalence", "eqv?", *operands)
        test = core.If(at, same, core.Constant(at, TRUE), test) if test else same
    return lambda otherwise: core.If(position, test or core.Constant(position, None), then, otherwise)


@special("case", "KEY ((DATUM ...) EXPRESSION ...) ... (else EXPRESSION ...)", 1)
def _case(use: Use) -> core.Node:
    key, value = core.Local("key"), use.expand(use.operands[0])
    clauses = [_case_clause(use, key, each) for each in use.operands[1:]]
    return core.Let(use.position, ((key, value),), _chain(clauses, use.position))
