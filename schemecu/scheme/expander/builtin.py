"""The table of keywords that are written in Python. Scheme sees it as the library (schemecu builtin)."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from schemecu.scheme import core
from schemecu.scheme.expander.syntax import (
    IDENTIFIERS,
    Identifier,
    Keyword,
    Located,
    Macro,
    NoExpression,
    Scope,
    meaning,
    split,
    syntax_error,
)
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME
from schemecu.values.atoms import NIL, UNSPECIFIED, symbol
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.expander.expander import Expander

BUILTIN_HOME = "schemecu/builtin"
KEYWORDS: dict[str, Keyword] = {}


class Use:
    """One use of a built-in keyword: the operands, and all that is needed to expand them."""

    __slots__ = ("expander", "form", "keyword", "operands", "position", "scope")

    def __init__(
        self, keyword: Builtin, expander: Expander, form: Any, scope: Scope, position: Position
    ) -> None:
        self.keyword = keyword
        self.expander = expander
        self.form = form
        self.scope = scope
        self.position = position
        self.operands, tail = split(form.cdr, position)
        count = len(self.operands)
        if tail is not NIL and not keyword.usage:
            raise NoExpression(f"{keyword.name}: bad syntax in", position, form)
        if tail is not NIL or count < keyword.least or (keyword.most is not None and count > keyword.most):
            raise self.malformed()

    def malformed(self, problem: str = "bad syntax in", part: Located | None = None) -> SchemeError:
        form, position = part or (self.form, self.position)
        name, usage = self.keyword.name, self.keyword.usage
        return syntax_error(
            f"{name}: {problem}", position, form, hint=f"write ({name} {usage})".replace(" )", ")")
        )

    def expand(self, operand: Located, scope: Scope | None = None) -> core.Node:
        return self.expander.expand(operand[0], scope or self.scope, operand[1])

    def sequence(self, operands: list[Located], scope: Scope | None = None) -> core.Node:
        return sequence([self.expand(each, scope) for each in operands], self.position)

    def body(self, forms: list[Located], scope: Scope) -> core.Node:
        if not forms:
            raise self.malformed("there is no body in")
        return self.expander.body(forms, scope, self.position)

    def parts(self, operand: Located, what: str, least: int = 0, most: int | None = None) -> list[Located]:
        """The elements of an operand that must be a list."""
        found, tail = split(*operand)
        if tail is not NIL or len(found) < least or (most is not None and len(found) > most):
            raise self.malformed(f"expected {what}, got", operand)
        return found

    def identifier(self, operand: Located) -> Identifier:
        if not isinstance(operand[0], IDENTIFIERS):
            raise self.malformed("expected a name, got", operand)
        return operand[0]

    def means(self, form: Any, word: str) -> bool:
        """Whether a form is the auxiliary keyword, such as `else`. Left unbound, the word counts too."""
        found = meaning(form, self.scope) if isinstance(form, IDENTIFIERS) else None
        return found is KEYWORDS[word] or (found == word and symbol(word) not in self.scope.top.bindings)


Handler: TypeAlias = Callable[[Use], Any]
H = TypeVar("H", bound=Handler)


class Builtin(Keyword):
    """Its handler makes core code."""

    def __init__(self, name: str, usage: str, least: int, most: int | None, handler: Handler) -> None:
        super().__init__(name)
        self.home, self.serial = BUILTIN_HOME, name
        self.usage = usage
        self.least = least
        self.most = most
        self.handler = handler

    def shapes(self) -> list[str]:
        return [f"({self.name} {self.usage})"] if self.usage else []


class BuiltinMacro(Builtin, Macro):
    """Its handler makes a form, in which a keyword or a `Global` may stand for itself."""

    def transform(self, expander: Expander, form: Any, scope: Scope, position: Position) -> Any:
        return self.handler(Use(self, expander, form, scope, position))


def special(
    name: str, usage: str, least: int, most: int | None = None, kind: type[Builtin] = Builtin
) -> Callable[[H], H]:
    def enter(handler: H) -> H:
        KEYWORDS[name] = kind(name, usage, least, most, handler)
        return handler

    return enter


def macro(name: str, usage: str, least: int, most: int | None = None) -> Callable[[H], H]:
    return special(name, usage, least, most, BuiltinMacro)


def primitive(module: str, name: str) -> core.Global:
    """A procedure of a module under `schemecu.scheme`."""
    return core.Global(name, EVALUATOR_HOME + module, name)


def call_primitive(position: Position, module: str, name: str, *operands: core.Node) -> core.Node:
    return core.Call(position, core.Reference(position, primitive(module, name)), operands)


def unspecified(position: Position) -> core.Node:
    return core.Constant(position, UNSPECIFIED)


def sequence(nodes: list[core.Node], position: Position) -> core.Node:
    if len(nodes) == 1:
        return nodes[0]
    return core.Sequence(position, tuple(nodes)) if nodes else unspecified(position)


def named(node: core.Node, name: str) -> core.Node:
    """An anonymous procedure takes the name of the variable that it is bound to."""
    if isinstance(node, (core.Lambda, core.CaseLambda)) and node.name is None:
        node.name = name
    return node
