"""Procedures, assignment and the `let` family."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.expander.builtin import (
    KEYWORDS,
    Use,
    call_primitive,
    macro,
    named,
    primitive,
    sequence,
    special,
)
from schemecu.scheme.expander.formals import Formals, declare
from schemecu.scheme.expander.syntax import Identifier, Keyword, Located, NoExpression, Scope, resolve, split
from schemecu.values.atoms import NIL, Symbol
from schemecu.values.data import Pair, cons, to_list

_BINDINGS = "((NAME VALUE) ...) BODY ..."


def _procedure(use: Use, formals: Located, body: list[Located], who: str = "lambda") -> core.Lambda:
    scope = Scope(use.scope)
    use.expander.procedure_depth += 1
    parameters = Formals(use, formals, scope, who)
    inner = parameters.around(use.body(body, scope))
    use.expander.procedure_depth -= 1
    return core.Lambda(use.position, None, parameters.required, parameters.rest, inner)


@special("lambda", "(PARAMETER ...) BODY ...", 1)
def _lambda(use: Use) -> core.Node:
    return _procedure(use, use.operands[0], use.operands[1:])


@special("case-lambda", "((PARAMETER ...) BODY ...) ...", 0)
def _case_lambda(use: Use) -> core.Node:
    clauses = [use.parts(each, "a clause", 2) for each in use.operands]
    return core.CaseLambda(
        use.position, None, tuple([_procedure(use, each[0], each[1:]) for each in clauses])
    )


def definition_parts(use: Use) -> tuple[Identifier, Callable[[], core.Node]]:
    """The name that a `define` binds, and a function that expands its value."""
    (target, position), *body = use.operands
    if not isinstance(target, Pair):
        if len(body) > 1:
            raise use.malformed("more than one value in")
        return use.identifier((target, position)), lambda: use.sequence(body)
    while isinstance(target.car, Pair):
        inner = cons(KEYWORDS["lambda"], cons(target.cdr, to_list([form for form, _ in body])))
        target, body = target.car, [(inner, position)]
    name = use.identifier((target.car, position))
    return name, lambda: _procedure(use, (target.cdr, position), body, name.name)


@special("define", "NAME VALUE) or (define (NAME PARAMETER ...) BODY ...", 1)
def _misplaced_definition(use: Use) -> core.Node:
    message = f"{use.keyword.name}: a definition cannot stand where a value is needed:"
    hint = "move it to the start of the body, or wrap it in (let () ...)"
    raise NoExpression(message, use.position, use.form, hint=hint)


@special("begin", "EXPRESSION ...", 0)
def _begin(use: Use) -> core.Node:
    return use.sequence(use.operands)


@special("set!", "NAME VALUE", 2, 2)
def _set(use: Use) -> core.Node:
    variable = resolve(use.identifier(use.operands[0]), use.scope)
    if isinstance(variable, Keyword):
        raise use.malformed("cannot assign to syntax:", use.operands[0])
    expander = use.expander
    if isinstance(variable, core.Local):
        variable.assigned = True
    elif variable.home == expander.top.home:
        expander.assigned.add(variable.key)
    elif not expander.world.is_mutable(variable):
        error = use.malformed("cannot assign to an imported variable:", use.operands[0])
        error.hint = "define a variable of your own, or have its library export a procedure that sets it"
        raise error
    return core.Assignment(use.position, variable, use.expand(use.operands[1]))


def _bindings(use: Use, operand: Located) -> list[list[Located]]:
    return [use.parts(each, "(NAME VALUE)", 2, 2) for each in use.parts(operand, "a list of bindings")]


def _paired(variables: tuple[core.Local, ...], values: list[core.Node]) -> Any:
    return tuple([(each, named(value, each.name)) for each, value in zip(variables, values, strict=True)])


def _loop(use: Use, variable: core.Local, procedure: core.Lambda, values: list[core.Node]) -> core.Node:
    start = core.Call(use.position, core.Reference(use.position, variable), tuple(values))
    return core.Letrec(use.position, ((variable, procedure),), start)


@special("let", _BINDINGS, 1)
def _let(use: Use) -> core.Node:
    is_named = not isinstance(use.operands[0][0], Pair) and use.operands[0][0] is not NIL
    if is_named and len(use.operands) < 2:
        raise use.malformed()
    bindings = _bindings(use, use.operands[is_named])
    values = [use.expand(value) for _, value in bindings]
    outer = Scope(use.scope) if is_named else use.scope
    loop = declare(use, use.operands[:is_named], outer)
    scope = Scope(outer)
    variables = declare(use, [name for name, _ in bindings], scope)
    body = use.body(use.operands[is_named + 1 :], scope)
    if is_named:
        return _loop(use, loop[0], core.Lambda(use.position, loop[0].name, variables, None, body), values)
    return core.Let(use.position, _paired(variables, values), body) if variables else body


@special("let*", _BINDINGS, 1)
def _let_star(use: Use) -> core.Node:
    scope, levels = use.scope, []
    for name, value in _bindings(use, use.operands[0]):
        node = use.expand(value, scope)
        scope = Scope(scope)
        levels.append(_paired(declare(use, [name], scope), [node]))
    body = use.body(use.operands[1:], scope)
    for level in reversed(levels):
        body = core.Let(use.position, level, body)
    return body


@special("letrec", _BINDINGS, 1)
@special("letrec*", _BINDINGS, 1)
def _letrec(use: Use) -> core.Node:
    bindings, scope = _bindings(use, use.operands[0]), Scope(use.scope)
    variables = declare(use, [name for name, _ in bindings], scope)
    values = [use.expand(value, scope) for _, value in bindings]
    return core.Letrec(use.position, _paired(variables, values), use.body(use.operands[1:], scope))


@special("do", "((NAME START STEP) ...) (TEST RESULT ...) BODY ...", 2)
def _do(use: Use) -> core.Node:
    position, scope = use.position, Scope(use.scope)
    specs = [use.parts(each, "(NAME START STEP)", 2, 3) for each in use.parts(use.operands[0], "a list")]
    values = [use.expand(spec[1]) for spec in specs]
    variables = declare(use, [spec[0] for spec in specs], scope)
    test, *results = use.parts(use.operands[1], "(TEST RESULT ...)", 1)
    loop = core.Local("do")
    is_done, result = use.expand(test, scope), use.sequence(results, scope)
    body = [use.expand(each, scope) for each in use.operands[2:]]
    steps = [use.expand(spec[2] if len(spec) == 3 else spec[0], scope) for spec in specs]
    again = sequence([*body, core.Call(position, core.Reference(position, loop), tuple(steps))], position)
    procedure = core.Lambda(position, None, variables, None, core.If(position, is_done, result, again))
    return _loop(use, loop, procedure, values)


@special("let-values", "(((NAME ...) VALUES) ...) BODY ...", 1)
@special("let*-values", "(((NAME ...) VALUES) ...) BODY ...", 1)
def _let_values(use: Use) -> core.Node:
    is_sequential = use.keyword.name == "let*-values"
    scope, levels = Scope(use.scope), []
    for formals, value in _bindings(use, use.operands[0]):
        producer = core.Lambda(value[1], None, (), None, use.expand(value, scope if is_sequential else None))
        scope = Scope(scope) if is_sequential else scope
        levels.append((producer, Formals(use, formals, scope)))
    body = use.body(use.operands[1:], scope)
    for producer, parameters in reversed(levels):
        consumer = core.Lambda(
            use.position, None, parameters.required, parameters.rest, parameters.around(body)
        )
        body = call_primitive(use.position, "runtime.control", "call-with-values", producer, consumer)
    return body


@macro("define-values", "(NAME ...) VALUES", 2, 2)
def _define_values(use: Use) -> Any:
    """The values wait in a vector, which each definition takes its own out of."""
    define, formals = KEYWORDS["define"], use.operands[0]
    located, tail = split(*formals)
    names = [use.identifier(each) for each in located] + (
        [] if tail is NIL else [use.identifier((tail, formals[1]))]
    )
    held = Symbol("values")
    gathered = to_list([primitive("runtime.control", "hold-values"), *names])
    receive = to_list(
        [KEYWORDS["let-values"], to_list([to_list([formals[0], use.operands[1][0]])]), gathered]
    )
    forms = [to_list([define, held, receive])]
    for index, name in enumerate(names):
        forms.append(
            to_list([define, name, to_list([primitive("runtime.control", "take-value!"), held, index])])
        )
    return to_list([KEYWORDS["begin"], *forms])
