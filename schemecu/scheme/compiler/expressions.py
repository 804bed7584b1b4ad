"""Makes Python expressions from simple nodes, and records the sites at which they may fail."""

from __future__ import annotations

import ast
from typing import Any

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import INLINES, operand_index
from schemecu.scheme.compiler.kinds import kind_of, may_overflow
from schemecu.scheme.runtime import faults
from schemecu.scheme.runtime.global_names import CHARACTER, SYMBOL
from schemecu.values.atoms import EOF, NIL, TRUE, UNSPECIFIED, Char, Symbol, symbol

LOAD, STORE = ast.Load(), ast.Store()
_NAMED_CONSTANTS = {id(TRUE): "TRUE", id(NIL): "NIL", id(UNSPECIFIED): "UNSPECIFIED", id(EOF): "EOF"}
# The kinds for which each of a template's questions is settled, and how to ask it otherwise.
_QUESTIONS = {
    "number": (ir.NUMBER, "+a"),
    "index": (ir.NATURAL, "a if a >= 0 else None"),
    "is_int": (ir.INTEGER, "type(a) is int"),
    "is_float": (ir.FLOAT, "type(a) is float"),
    "is_natural": (ir.NATURAL, "a >= 0"),
    "nonzero": (0, "a"),
    "positive": (0, "a > 0"),
}
_ASKED = {name: ast.parse(text, mode="eval").body for name, (_, text) in _QUESTIONS.items()}


class Expressions:
    """Every Python node has the function's number for its line, and a site's number for its column."""

    def __init__(self, prefix: str, constants: dict[str, Any], scopes: ir.Scopes) -> None:
        self.prefix = prefix
        self.constants = dict(constants)
        self._constant_names = {id(value): name for name, value in constants.items()}
        self.sites: list[Any] = [((), None, None)]
        self.scopes = scopes
        self.line = 1
        # Whether an operation that may overflow has been made, and whether such are to call the primitive.
        self.met_overflow = False
        self.avoids_overflow = False

    def make(self, kind: Any, *fields: Any, site: int = 0) -> Any:
        return kind(*fields, lineno=self.line, col_offset=site)

    def name(self, name: str, site: int = 0) -> ast.expr:
        return ast.Name(name, LOAD, lineno=self.line, col_offset=site)

    def call(self, function: ast.expr, arguments: list[ast.expr], site: int = 0) -> ast.expr:
        return ast.Call(function, arguments, [], lineno=self.line, col_offset=site)

    def literal(self, value: Any) -> ast.expr:
        return ast.Constant(value, lineno=self.line, col_offset=0)

    def site(self, places: ir.Places, operation: Any = None) -> int:
        scope = self.scopes.get(places) if self.scopes else None
        shown = scope and {var.spelling: var.name for var in scope if not var.function}
        self.sites.append((places, operation, shown))
        return len(self.sites) - 1

    def constant_name(self, value: Any) -> str | None:
        """None for a value that Python can spell."""
        if value is None or type(value) in (int, float, str):
            return None
        if type(value) is Symbol and symbol(value.name) is value and value.name.isprintable():
            return SYMBOL + value.name
        if type(value) is Char:
            return f"{CHARACTER}{value.code}"
        name = _NAMED_CONSTANTS.get(id(value)) or self._constant_names.get(id(value))
        if name is None:
            name = self._constant_names[id(value)] = f"{self.prefix}constant{len(self.constants)}"
            self.constants[name] = value
        return name

    def describe(self, node: ir.Node) -> Any:
        """The operation by which `faults` evaluates a simple node again."""
        if type(node) is ir.Ref:
            return faults.GLOBAL if node.var.hoisted else faults.LOCAL, node.var.name
        if type(node) is ir.GlobalRef:
            return faults.GLOBAL, node.name
        if type(node) is ir.Const:
            name = self.constant_name(node.value)
            return (faults.LITERAL, node.value) if name is None else (faults.GLOBAL, name)
        if node.description is None:
            head = (faults.PRIMITIVE, node.real) if type(node) is ir.Prim else (faults.CHOICE,)
            node.description = (*head, *[self.describe(kid) for kid in node.kids])
        return node.description

    def value(self, node: ir.Node) -> ast.expr:
        if type(node) is ir.Ref:
            return self.name(node.var.name)
        if type(node) is ir.Const:
            name = self.constant_name(node.value)
            return self.literal(node.value) if name is None else self.name(name)
        if type(node) is ir.GlobalRef:
            return self.name(node.name, self.site(node.places) if node.places else 0)
        if type(node) is ir.If:
            test, then, otherwise = node.kids
            return self.make(ast.IfExp, self.test(test), self.value(then), self.value(otherwise))  # type: ignore[no-any-return]
        assert type(node) is ir.Prim
        result: ast.expr = self.instantiate(node)[0].value
        if node.inline.test:
            result = self.make(ast.IfExp, result, self.name("TRUE"), self.literal(None))
        return result

    def test(self, node: ir.Node) -> Any:
        """A Python expression that is true unless the node's value is #f."""
        if type(node) is ir.Const:
            return self.literal(node.value is not None)
        if type(node) is ir.Prim and node.inline.test:
            return self.instantiate(node)[0].value
        if type(node) is not ir.If:
            return self.make(ast.Compare, self.value(node), [ast.IsNot()], [self.literal(None)])
        test, then, otherwise = [self.test(kid) for kid in node.kids]
        if isinstance(then, ast.Constant) and isinstance(otherwise, ast.Constant):
            if then.value != otherwise.value:
                return test if then.value else self._negated(test)
        elif isinstance(otherwise, ast.Constant):
            return self._either(self._negated(test) if otherwise.value else test, then, otherwise.value)
        elif isinstance(then, ast.Constant):
            return self._either(test if then.value else self._negated(test), otherwise, then.value)
        return self.make(ast.IfExp, test, then, otherwise)

    def _negated(self, test: ast.expr) -> Any:
        return self.make(ast.UnaryOp, ast.Not(), test)

    def _either(self, first: ast.expr, second: ast.expr, is_or: object) -> Any:
        return self.make(ast.BoolOp, ast.Or() if is_or else ast.And(), [first, second])

    def instantiate(self, node: ir.Prim, result: str = "") -> list[Any]:
        """The statements of a primitive's template."""
        site = self.site(node.places, self.describe(node) if node.real else None)
        if may_overflow(node):
            self.met_overflow = True
            if self.avoids_overflow:
                return [self.make(ast.Expr, self._slow(node, site))]
        return [self._fill(line, node, node.kids, site, result) for line in node.inline.code]

    def _slow(self, node: ir.Prim, site: int) -> ast.expr:
        return self.call(self.name(node.real), [self.value(kid) for kid in node.kids], site)

    def _fill(self, template: Any, node: ir.Prim, operands: list[ir.Node], site: int, result: str) -> Any:
        kind = type(template)
        if kind is ast.Name:
            name = template.id
            if (index := operand_index(name)) is not None:
                return self.value(operands[index])
            if name == "slow":
                return self._slow(node, site)
            return self.make(ast.Name, result if name == "r" else name, template.ctx, site=site)
        if kind is ast.Call and (question := getattr(template.func, "id", "")) in _QUESTIONS:
            operand = operands[operand_index(template.args[0].id) or 0]
            if not _is_settled(question, operand):
                return self._fill(_ASKED[question], node, [operand], site, result)
            return self.value(operand) if question in ("number", "index") else self.literal(True)
        if kind is ast.Call and question == "code":
            return self._code_point(operands[operand_index(template.args[0].id) or 0], site)
        if kind is list:
            return [self._fill(each, node, operands, site, result) for each in template]
        if not isinstance(template, (ast.expr, ast.stmt)):
            return template
        if kind is ast.IfExp:
            return self._choice(template, node, operands, site, result)
        fields = [self._fill(getattr(template, name), node, operands, site, result) for name in kind._fields]
        if isinstance(template, ast.BoolOp) and isinstance(template.op, ast.Or) and _is_true(fields[1][0]):
            return fields[1][0]
        if isinstance(template, ast.BoolOp) and isinstance(template.op, ast.And):
            fields[1] = [each for each in fields[1] if not _is_true(each)] or fields[1][:1]
            if len(fields[1]) == 1:
                return fields[1][0]
        return self.make(kind, *fields, site=site)

    def _code_point(self, char: ir.Node, site: int) -> Any:
        if type(char) is ir.Const and type(char.value) is Char:
            return self.literal(char.value.code)
        value = self.value(char)
        if type(char) is ir.Prim and char.inline is INLINES["string-ref", 2]:
            assert isinstance(value, ast.Subscript)
            return self.call(self.name("ord"), [value.slice], site)
        return self.make(ast.Attribute, value, "code", LOAD, site=site)

    def _choice(self, template: Any, node: ir.Prim, operands: list[ir.Node], site: int, result: str) -> Any:
        test = self._fill(template.test, node, operands, site, result)
        then = self._fill(template.body, node, operands, site, result)
        if _is_true(test):
            return then
        return self.make(
            ast.IfExp, test, then, self._fill(template.orelse, node, operands, site, result), site=site
        )


def _is_true(expression: ast.expr) -> bool:
    return isinstance(expression, ast.Constant) and expression.value is True


def _is_settled(question: str, operand: ir.Node) -> bool:
    if question in ("nonzero", "positive"):
        return type(operand) is ir.Const and type(operand.value) in (int, float) and operand.value > 0
    return not kind_of(operand) & ~_QUESTIONS[question][0]
