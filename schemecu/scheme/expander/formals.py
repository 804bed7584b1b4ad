"""Parameter lists, with Gambit's `#!optional`, `#!key` and `#!rest`.

Such parameters are taken from a rest list, which device code takes apart while it is compiled:

    (lambda (a #!optional (b 1)) X)   =>   (lambda (a . more) (let ((b (if (pair? more) (car more) 1))) X))
"""

from __future__ import annotations

from typing import Any

from schemecu.scheme import core
from schemecu.scheme.expander.builtin import Use, call_primitive
from schemecu.scheme.expander.syntax import Located, Scope, split
from schemecu.values.atoms import KEY, NIL, OPTIONAL, REST, TRUE, symbol
from schemecu.values.data import Pair, to_list

_MARKERS = (OPTIONAL, KEY, REST)
_ORDERS = ((OPTIONAL, KEY, REST), (OPTIONAL, REST, KEY))


def declare(use: Use, names: list[Located], scope: Scope) -> tuple[core.Local, ...]:
    variables = []
    for each in names:
        name = use.identifier(each)
        if name in scope.bindings:
            raise use.malformed("a name is bound twice:", each)
        variables.append(core.Local(name.name))
        scope.bind(name, variables[-1])
    return tuple(variables)


def _is_marker(form: Any) -> bool:
    return any(form is marker for marker in _MARKERS)


def _sections(use: Use, formals: Located) -> tuple[list[Located], dict[Any, list[Located]]]:
    """The required parameters, and those that follow each marker."""
    located, tail = split(*formals)
    if tail is not NIL:
        located += [(REST, formals[1]), (tail, formals[1])]
    required: list[Located] = []
    markers, groups = [], [required]
    for each in located:
        if _is_marker(each[0]):
            markers.append(each[0])
            groups.append([])
        else:
            groups[-1].append(each)
    sections = dict(zip(markers, groups[1:], strict=True))
    if all(markers != [marker for marker in order if marker in markers] for order in _ORDERS):
        raise use.malformed("expected #!optional first, and each marker once, in", formals)
    if REST in sections and len(sections[REST]) != 1:
        raise use.malformed("expected one name after #!rest in", formals)
    return required, sections


class Formals:
    """Declares the parameters in a scope. `around` makes a body see those that are not `required`."""

    def __init__(self, use: Use, formals: Located, scope: Scope, who: str = "lambda") -> None:
        self._use, self._scope, self._who = use, scope, symbol(who)
        self._bindings: list[tuple[core.Local, core.Node]] = []
        required, sections = _sections(use, formals)
        self.required = declare(use, required, scope)
        self.rest: core.Local | None = None
        if sections.get(OPTIONAL) or sections.get(KEY):
            self.rest = core.Local("more")
            self._take_apart(self.rest, sections)
        elif REST in sections:
            (self.rest,) = declare(use, sections[REST], scope)

    def around(self, body: core.Node) -> core.Node:
        for binding in reversed(self._bindings):
            body = core.Let(self._use.position, (binding,), body)
        return body

    def _call(self, module: str, name: str, *operands: object) -> core.Node:
        at = self._use.position
        nodes = [
            core.Reference(at, each) if isinstance(each, core.Local) else core.Constant(at, each)
            for each in operands
        ]
        return call_primitive(at, f"builtins.{module}", name, *nodes)

    def _held(self, value: core.Node) -> core.Local:
        self._bindings.append((variable := core.Local("more"), value))
        return variable

    def _first(self, items: core.Local, part: str, otherwise: core.Node) -> core.Node:
        has_one = self._call("lists", "pair?", items)
        return core.If(self._use.position, has_one, self._call("lists", part, items), otherwise)

    def _bind(self, name: Located, value: core.Node) -> None:
        self._bindings.append((declare(self._use, [name], self._scope)[0], value))

    def _with_default(self, parameter: Located) -> list[Located]:
        if isinstance(parameter[0], Pair):
            return self._use.parts(parameter, "(NAME DEFAULT)", 2, 2)
        return [parameter, (None, parameter[1])]

    def _take_apart(self, more: core.Local, sections: dict[Any, list[Located]]) -> None:
        use = self._use
        optional = [self._with_default(each) for each in sections.get(OPTIONAL, ())]
        keyed = [self._with_default(each) for each in sections.get(KEY, ())]
        keywords = [symbol(f"{use.identifier(name).name}:") for name, _ in keyed]
        for name, default in optional:
            self._bind(name, self._first(more, "car", use.expand(default, self._scope)))
            more = self._held(self._first(more, "cdr", core.Constant(use.position, NIL)))
        if REST in sections and (not keyed or list(sections)[-1] is KEY):
            self._bind(sections[REST][0], core.Reference(use.position, more))
            others = None
        else:
            counts = len(self.required), len(self.required) + len(optional)
            operands = self._who, more, to_list(keywords), TRUE if REST in sections else None, *counts
            check = self._call("keywords", "after-keywords", *operands)
            is_given = self._call("lists", "pair?", more)
            others = self._held(core.If(use.position, is_given, check, core.Constant(use.position, NIL)))
        for (name, default), keyword in zip(keyed, keywords, strict=True):
            found = self._held(self._call("keywords", "keyword-argument", more, keyword))
            self._bind(name, self._first(found, "car", use.expand(default, self._scope)))
        if others and REST in sections:
            self._bind(sections[REST][0], core.Reference(use.position, others))
