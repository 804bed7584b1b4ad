"""Defining macros, and running those that are procedures."""

from __future__ import annotations

import copy
from collections import Counter
from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.calls import call
from schemecu.scheme.compiler.pipeline import compile_forms
from schemecu.scheme.compiler.survey import Setting
from schemecu.scheme.core_walk import variables_used
from schemecu.scheme.expander import procedures
from schemecu.scheme.expander.builtin import KEYWORDS, Use, primitive, special
from schemecu.scheme.expander.syntax import (
    IDENTIFIERS,
    Alias,
    Identifier,
    Keyword,
    Located,
    Macro,
    Scope,
    copy_datum,
    elements,
    meaning,
    resolve,
    syntax_error,
)
from schemecu.scheme.expander.syntax_rules import Rules
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.atoms import Symbol, boolean, symbol
from schemecu.values.data import Pair, Vector, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.expander.expander import Expander, Item

_IMPURE_MODULES = ("ports", "input", "output", "system", "environments", "randomness", "clock")
_PURE_LIBRARIES = (
    "schemecu/core",
    "schemecu/higher-order",
    "schemecu/syntax",
    *[f"gambit/{name}" for name in ("control", "list", "string", "symbol", "syntax", "table", "vector")],
    "srfi/1",
    "srfi/28",
    "srfi/132",
)


def _is_pure(variable: core.Global) -> bool:
    """Whether a transformer that uses it expands alike on every run, so that its output may be cached."""
    home = variable.home
    return home in _PURE_LIBRARIES or (home.startswith(EVALUATOR_HOME) and not home.endswith(_IMPURE_MODULES))


class Procedural(Macro):
    """`needs` has the keys of the variables of its own top level that its transformer mentions."""

    __slots__ = ("is_pure", "is_shipped", "needs", "renames", "scope", "unit")

    def __init__(self, name: str, use: Use) -> None:
        super().__init__(name)
        workshop = use.expander.workshop
        node = use.expand(use.operands[0])
        self.scope = use.scope
        self.renames = use.keyword.name == "er-macro-transformer"
        self.is_shipped = use.position.file.startswith(STDLIB)
        self.needs, self.is_pure = workshop.uses(node)
        self.unit = compile_forms([node], workshop.setting()).unit

    def transform(self, expander: Expander, form: Any, scope: Scope, position: Position) -> Any:
        procedure = expander.workshop.transformer(self)
        # The transformer sees plain pairs. Those that it passes on get their positions back.
        copies: dict[Any, Any] = {}
        plain = copy_datum(form, copies)
        if not self.renames:
            copies = _symbols_for_aliases(list(copies.values()))
            plain = copy_datum(form, copies)
        originals = {made: original for original, made in copies.items()}
        expander.spend(4 * len(copies) + 400, self, position)
        procedures.uses.append((originals, position))
        try:
            if self.renames:
                result = call(procedure, plain, *self._tools(scope))
            else:
                result = call(procedure, *[operand for operand, _ in elements(plain.cdr, position)])
        except SchemeError as error:
            error.position = error.position or position
            error.backtrace.append((f"the expansion of {self.name}", position))
            raise
        finally:
            procedures.uses.pop()
        return copy_datum(result, originals)

    def _tools(self, scope: Scope) -> tuple[Any, Any]:
        aliases: dict[Identifier, Alias] = {}

        def rename(name: Any) -> Alias:
            if not isinstance(name, IDENTIFIERS):
                raise wrong_type("rename", "a symbol", name)
            return aliases.get(name) or aliases.setdefault(name, Alias(name, self.scope))

        def compare(first: Any, second: Any) -> Any:
            if isinstance(first, IDENTIFIERS) and isinstance(second, IDENTIFIERS):
                return boolean(meaning(first, scope) == meaning(second, scope))
            return boolean(first is second)

        return rename, compare


def _symbols_for_aliases(compounds: list[Pair | Vector]) -> dict[Any, Any]:
    """An unhygienic transformer compares names with `eq?`, so each alias is shown as its plain symbol.

    Only where two identifiers have one spelling does an alias get a fresh symbol, to keep them apart.
    """
    parts = [
        part
        for each in compounds
        for part in (each.items if isinstance(each, Vector) else (each.car, each.cdr))
    ]
    identifiers = {part for part in parts if isinstance(part, IDENTIFIERS)}
    spellings = Counter([each.name for each in identifiers])
    aliases = [each for each in identifiers if isinstance(each, Alias)]
    return {each: symbol(each.name) if spellings[each.name] == 1 else Symbol(each.name) for each in aliases}


class Workshop:
    """Runs transformers while the top level that defines them is still being expanded.

    The definitions that a transformer needs are run ahead of time, in a scratch namespace.
    """

    def __init__(self, expander: Expander) -> None:
        self.expander = expander
        self.scratch = Namespace(expander.top.home, expander.world)
        # The latest definition of each variable, until it has really run.
        self.definitions: dict[str, Item] = {}
        self._in_scratch: set[Item] = set()
        # By the macro, and whether it runs in the scratch namespace.
        self._transformers: dict[tuple[Procedural, bool], Any] = {}

    def setting(self) -> Setting:
        return Setting(self.expander.top.home, False, self.expander.world.fact_of)

    def uses(self, node: core.Node) -> tuple[list[str], bool]:
        """The keys of the top level's own variables in some code, and whether the imported ones are pure."""
        setting, keys, is_pure = self.setting(), [], True
        for variable in variables_used(node):
            if isinstance(variable, core.Global):
                if variable.home != setting.home:
                    is_pure &= _is_pure(variable)
                else:
                    keys.append(variable.key)
                    is_pure &= variable.key not in setting.imports or _is_pure(setting.imports[variable.key])
        return sorted(keys), is_pure

    def needed(self, macro: Procedural) -> tuple[list[str], bool]:
        """Like `uses`, through all the definitions that a transformer reaches."""
        keys, is_pure = list(macro.needs), macro.is_pure
        for key in keys:
            if key in self.definitions:
                more, is_also_pure = self.uses(self.definitions[key].expanded())
                keys += [each for each in more if each not in keys]
                is_pure &= is_also_pure
        return keys, is_pure

    def own_namespace(self, macro: Procedural) -> Namespace:
        keys, is_pure = self.needed(macro)
        self.expander.inputs.known &= is_pure or macro.is_shipped
        wanted = set(keys)
        items = [
            item for key, item in self.definitions.items() if key in wanted and item not in self._in_scratch
        ]
        if items:
            self._in_scratch.update(items)
            compile_forms([item.at_top_level for item in items], self.setting()).unit.run(self.scratch)
        return self.scratch

    def transformer(self, macro: Procedural) -> Any:
        home, world = macro.scope.top.home, self.expander.world
        own = self.own_namespace(macro) if home == self.expander.top.home else None
        if own is None:
            self.expander.inputs.known &= macro.is_pure or macro.is_shipped
        key = macro, own is self.scratch
        if key not in self._transformers:
            if own is None:
                own = world.namespace(home) if macro.needs else Namespace(home, world)
            self._transformers[key] = macro.unit.run(own)
        return self._transformers[key]


@special("syntax-rules", "(LITERAL ...) (PATTERN TEMPLATE) ...", 1)
@special("er-macro-transformer", "(lambda (FORM RENAME COMPARE) BODY ...)", 1, 1)
@special("unhygienic-transformer", "PROCEDURE", 1, 1)
def _misplaced_transformer(use: Use) -> core.Node:
    raise syntax_error(f"{use.keyword.name} has no value", use.position, hint="use it in define-syntax")


def _of_whole_form(name: Identifier, procedure: Any) -> Any:
    """Gambit's transformer of source objects, which here are plain data."""
    operands = Symbol("operands")
    whole = to_list([primitive("builtins.lists", "cons"), to_list([KEYWORDS["quote"], name]), operands])
    wrapper = to_list([KEYWORDS["lambda"], operands, to_list([procedure, whole])])
    return to_list([KEYWORDS["unhygienic-transformer"], wrapper])


def _keyword_of(use: Use, name: Identifier, operand: Located, scope: Scope) -> Keyword:
    keyword, form, position = use.expander.expand_head(operand[0], scope, operand[1])
    if isinstance(form, IDENTIFIERS) and isinstance(other := resolve(form, scope), Keyword):
        return other
    if keyword is KEYWORDS["lambda"] and scope.top.sees_gambit():
        keyword, form, position = use.expander.expand_head(_of_whole_form(name, form), scope, position)
    if keyword is None or keyword.handler is not _misplaced_transformer:
        raise use.malformed("expected syntax-rules or er-macro-transformer, got", operand)
    kind = Rules if keyword is KEYWORDS["syntax-rules"] else Procedural
    return kind(name.name, Use(keyword, use.expander, form, scope, position))


def define_syntax(use: Use) -> None:
    name = use.identifier(use.operands[0])
    keyword = _keyword_of(use, name, use.operands[1], use.scope)
    if use.keyword.name == "define-infix-syntax":
        keyword = copy.copy(keyword)
        keyword.is_infix, keyword.home = True, None
    use.scope.bind(name, keyword)


for _name in ("define-syntax", "define-infix-syntax"):
    special(_name, "NAME TRANSFORMER", 2, 2)(lambda use: KEYWORDS["define"].handler(use))  # type: ignore[attr-defined]


@special("let-syntax", "((NAME TRANSFORMER) ...) BODY ...", 1)
@special("letrec-syntax", "((NAME TRANSFORMER) ...) BODY ...", 1)
def _let_syntax(use: Use) -> core.Node:
    scope = Scope(use.scope)
    for each in use.parts(use.operands[0], "a list of bindings"):
        target, transformer = use.parts(each, "(NAME TRANSFORMER)", 2, 2)
        name = use.identifier(target)
        scope.bind(
            name,
            _keyword_of(use, name, transformer, use.scope if use.keyword.name == "let-syntax" else scope),
        )
    return use.body(use.operands[1:], scope)
