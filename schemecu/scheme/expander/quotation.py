"""`quote`, `quasiquote`, and the keywords that mean something only inside another form."""

from __future__ import annotations

from itertools import groupby
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.expander.builtin import Use, call_primitive, special
from schemecu.scheme.expander.syntax import NoExpression, position_of, strip, syntax_error
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, Vector, to_list
from schemecu.values.position import Position

_AUXILIARY = {
    "else": "cond, case and guard",
    "=>": "cond, case and guard",
    "_": "a pattern of syntax-rules",
    "...": "syntax-rules",
    "unquote": "quasiquote",
    "unquote-splicing": "a list or vector in quasiquote",
}
_NESTING = {"quasiquote": 1, "unquote": -1, "unquote-splicing": -1}
_LONGEST_TEMPLATE = 1_000_000
# A longer run of constant elements is copied from a literal, since code for each would be slow to compile.
_MOST_CONSES = 16


def _misplaced(use: Use) -> core.Node:
    name = use.keyword.name
    raise NoExpression(f"{name} has a meaning only in {_AUXILIARY[name]}:", use.position, use.form)


for _name in _AUXILIARY:
    special(_name, "", 0)(_misplaced)


@special("quote", "DATUM", 1, 1)
def _quote(use: Use) -> core.Node:
    return core.Constant(use.position, strip(use.operands[0][0]))


def _marker(use: Use, form: Any) -> str | None:
    """The keyword of a form such as `(unquote x)`."""
    if isinstance(form, Pair) and isinstance(form.cdr, Pair) and form.cdr.cdr is NIL:
        name = getattr(form.car, "name", None)
        if name in _NESTING and use.means(form.car, name):
            return str(name)
    return None


def _built(use: Use, form: Any, depth: int, position: Position) -> core.Node | None:
    """The code that builds a template; None if it is constant."""
    position = position_of(form, position)
    if isinstance(form, Vector):
        items = _built_list(use, to_list(form.items), depth, position, is_vector=True)
        return items and call_primitive(position, "builtins.vectors", "list->vector", items)
    marker = _marker(use, form)
    if marker is None:
        return _built_list(use, form, depth, position) if isinstance(form, Pair) else None
    if depth + _NESTING[marker] == 0:
        return use.expand((form.cdr.car if marker == "unquote" else form, position))
    rest = _built_list(use, form.cdr, depth + _NESTING[marker], position)
    head = core.Constant(position, strip(form.car))
    return rest and call_primitive(position, "builtins.lists", "cons", head, rest)


def _built_list(
    use: Use, form: Any, depth: int, position: Position, is_vector: bool = False
) -> core.Node | None:
    parts: list[tuple[Any, str, core.Node | None]] = []
    while isinstance(form, Pair) and (is_vector or not parts or _marker(use, form) is None):
        if depth == 1 and _marker(use, form.car) == "unquote-splicing":
            parts.append((form, "append", use.expand((form.car.cdr.car, position_of(form.car, position)))))
        else:
            parts.append((form, "cons", _built(use, form.car, depth, position)))
        form = form.cdr
        if len(parts) > _LONGEST_TEMPLATE:
            raise syntax_error("this template is circular, or too long", position)
    result = _built(use, form, depth, position)
    for is_constant, group in groupby(reversed(parts), lambda each: each[2] is None):
        run = list(group)
        if is_constant and result and len(run) > _MOST_CONSES:
            front = core.Constant(position, strip(to_list([pair.car for pair, _, _ in reversed(run)])))
            result = call_primitive(position, "builtins.lists", "append", front, result)
            continue
        for pair, operation, part in run:
            if part and not result and operation == "append" and pair.cdr is NIL:
                result = part
            elif part or result:
                first = part or core.Constant(position, strip(pair.car))
                rest = result or core.Constant(position, strip(pair.cdr))
                result = call_primitive(position, "builtins.lists", operation, first, rest)
    return result


@special("quasiquote", "TEMPLATE", 1, 1)
def _quasiquote(use: Use) -> core.Node:
    template, position = use.operands[0]
    return _built(use, template, 1, position) or core.Constant(use.position, strip(template))
