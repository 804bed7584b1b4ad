"""Core code as a datum, for people to read."""

from __future__ import annotations

from typing import Any

from schemecu.scheme import core
from schemecu.scheme.core_walk import children
from schemecu.values.atoms import NIL, UNSPECIFIED, Symbol, symbol
from schemecu.values.data import Pair, to_list


class _Writer:
    def __init__(self) -> None:
        self.names: dict[core.Variable, Symbol] = {}
        self.counts: dict[str, int] = {}

    def name(self, variable: core.Variable) -> Symbol:
        """Different variables with one spelling are told apart by a number."""
        if variable not in self.names:
            count = self.counts[variable.name] = self.counts.get(variable.name, 0) + 1
            is_plain = count == 1 or isinstance(variable, core.Global)
            self.names[variable] = symbol(variable.name if is_plain else f"{variable.name}.{count}")
        return self.names[variable]

    def body(self, node: core.Node) -> list[Any]:
        return [self.datum(each) for each in (node.nodes if isinstance(node, core.Sequence) else [node])]

    def clause(self, node: core.Lambda) -> list[Any]:
        names = [self.name(each) for each in node.parameters]
        return [to_list(names, self.name(node.rest) if node.rest else NIL), *self.body(node.body)]

    def datum(self, node: core.Node) -> Any:
        if isinstance(node, core.Reference):
            return self.name(node.variable)
        if isinstance(node, core.Constant):
            needs_quote = node.value is NIL or isinstance(node.value, (Pair, Symbol))
            return _form("quote", node.value) if needs_quote else node.value
        if isinstance(node, (core.Assignment, core.Definition)):
            keyword = "set!" if isinstance(node, core.Assignment) else "define"
            return _form(keyword, self.name(node.variable), self.datum(node.value))
        if isinstance(node, core.Lambda):
            return _form("lambda", *self.clause(node))
        if isinstance(node, core.CaseLambda):
            return _form("case-lambda", *[to_list(self.clause(each)) for each in node.clauses])
        if isinstance(node, (core.Let, core.Letrec)):
            bindings = to_list(
                [to_list([self.name(name), self.datum(value)]) for name, value in node.bindings]
            )
            return _form("let" if isinstance(node, core.Let) else "letrec*", bindings, *self.body(node.body))
        parts = [self.datum(each) for each in children(node)]
        if isinstance(node, core.If):
            return _form("if", *(parts[:2] if parts[2] is UNSPECIFIED else parts))
        return to_list(parts) if isinstance(node, core.Call) else _form("begin", *parts)


def _form(keyword: str, *operands: Any) -> Any:
    return to_list([symbol(keyword), *operands])


def as_datum(node: core.Node) -> Any:
    return _Writer().datum(node)
