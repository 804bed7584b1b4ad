"""Identifiers, scopes and keywords, and helpers for taking forms apart.

Hygiene is by renaming: a macro brings in an `Alias` for each of its own identifiers. An alias that a
binding form binds is a new variable; any other means what its base means where the macro was defined.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from schemecu.scheme import core
from schemecu.scheme.reader import SourcePair
from schemecu.values.atoms import NIL, Symbol, is_keyword, symbol
from schemecu.values.data import Pair, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.expander.expander import Expander

# A form and where it stands.
Located: TypeAlias = tuple[Any, Position]
_LONGEST_FORM = 1_000_000


class Alias:
    __slots__ = ("base", "is_bound", "name", "scope")
    base: Identifier
    scope: Scope

    def __init__(self, base: Identifier, scope: Scope) -> None:
        self.base = base
        self.name: str = base.name
        self.scope = scope
        self.is_bound = False

    def __repr__(self) -> str:
        return self.name


Identifier: TypeAlias = Symbol | Alias
IDENTIFIERS = (Symbol, Alias)


class Keyword:
    """`home` and `serial` identify one that was defined at the top level of a library."""

    __slots__ = ("home", "is_infix", "name", "serial")

    def __init__(self, name: str) -> None:
        self.name = name
        self.home: str | None = None
        self.serial: int | str = 0
        self.is_infix = False

    def shapes(self) -> list[str]:
        """The ways to write a use of it, as far as they are known."""
        return []


class Macro(Keyword):
    __slots__ = ()

    def transform(self, expander: Expander, form: Any, scope: Scope, position: Position) -> Any:
        raise NotImplementedError


Binding: TypeAlias = core.Local | core.Global | Keyword


class Scope:
    __slots__ = ("bindings", "is_safe", "parent", "top")

    def __init__(self, parent: Scope) -> None:
        self.bindings: dict[Identifier, Binding] = {}
        self.is_safe: bool = parent.is_safe
        self.parent = parent
        self.top: TopScope = parent.top

    def bind(self, name: Identifier, binding: Binding) -> None:
        self.bindings[name] = binding
        if isinstance(name, Alias):
            name.is_bound = True
        else:
            self.top.local_names[name] = None
            if isinstance(binding, core.Local):
                binding.is_written = True

    def define(self, name: Identifier) -> core.Variable:
        variable = core.Local(name.name)
        self.bind(name, variable)
        return variable


class TopScope(Scope):
    """The top level of a library. A name that is neither defined nor imported is a variable of its own."""

    __slots__ = ("features", "hidden_count", "home", "imports", "keywords", "local_names", "searched")

    def __init__(self, home: str) -> None:
        self.bindings = {}
        self.is_safe = True
        self.parent = self.top = self
        self.home = home
        self.imports: dict[str, Binding] = {}
        self.keywords: list[Keyword] = []
        # What `cond-expand` finds only here. A script, or an import from Gambit's language, adds `gambit`.
        self.features: list[str] = []
        # The symbols that some inner scope binds. The others need not be looked for there.
        self.local_names: dict[Symbol, None] = {}
        self.hidden_count = 0
        # How many inner scopes have been searched in vain: part of the cost of an expansion.
        self.searched = 0

    def own(self, name: str) -> core.Global:
        return core.Global(name, self.home, name)

    def lookup(self, name: Symbol) -> Binding:
        return self.bindings.get(name) or self.imports.get(name.name) or self.own(name.name)

    def is_unbound(self, name: Symbol) -> bool:
        """Whether nothing that is known yet gives it a meaning."""
        return name not in self.bindings and name.name not in self.imports

    def sees_gambit(self) -> bool:
        return "gambit" in self.features

    def spare_standard_names(self) -> None:
        """What including `gambit#.scm` does, where there are namespaces."""

    def meaning(self, binding: Binding) -> Binding | str:
        """What to compare, to see whether two identifiers are the same. An unbound one has its spelling."""
        is_own = isinstance(binding, core.Global) and binding.home == self.home
        return binding.name if is_own and binding.key == binding.name else binding  # type: ignore[union-attr]

    def bind(self, name: Identifier, binding: Binding) -> None:
        self.bindings[name] = binding
        if isinstance(name, Alias):
            name.is_bound = True
        if isinstance(binding, Keyword) and binding.home is None:
            binding.home, binding.serial = self.home, len(self.keywords)
            self.keywords.append(binding)

    def define(self, name: Identifier) -> core.Variable:
        variable = self.bindings.get(name)
        if not isinstance(variable, core.Global):
            variable = self.own(name.name)
            if name is not symbol(name.name):
                self.hidden_count += 1
                variable = core.Global(name.name, self.home, f"{name.name}\t{self.hidden_count}")
            self.bind(name, variable)
        return variable


def resolve(name: Identifier, scope: Scope) -> Binding:
    while True:
        top = scope.top
        if name.is_bound if isinstance(name, Alias) else name in top.local_names:
            while name not in scope.bindings and scope is not top:
                scope = scope.parent
                top.searched += 1
            if name in scope.bindings:
                return scope.bindings[name]
        if not isinstance(name, Alias):
            return top.lookup(name)
        scope, name = name.scope, name.base


def meaning(name: Identifier, scope: Scope) -> Binding | str:
    binding = resolve(name, scope)
    while isinstance(binding, core.Global) and binding.home != scope.top.home and isinstance(name, Alias):
        scope, name = name.scope, name.base
    return scope.top.meaning(binding)


def _top_of(name: Identifier, scope: Scope) -> TopScope:
    """Where it is looked up, if nothing nearer binds it."""
    while isinstance(name, Alias):
        scope, name = name.scope, name.base
    return scope.top


def is_unbound(form: Any, scope: Scope) -> bool:
    if not isinstance(form, IDENTIFIERS):
        return False
    top = _top_of(form, scope)
    return resolve(form, scope) == top.own(form.name) and top.is_unbound(_base_symbol(form))


def is_keyword_here(form: Any, scope: Scope) -> bool:
    """Where Gambit's language is seen, `size:` stands for itself, unless the program has bound it."""
    return is_unbound(form, scope) and is_keyword(_base_symbol(form)) and _top_of(form, scope).sees_gambit()


def _needs_stripping(datum: Any) -> bool:
    pending, seen = [datum], set()
    while pending:
        kind = type(part := pending.pop())
        if kind is Alias or kind is SourcePair:
            return True
        if (kind is Pair or kind is Vector) and part not in seen:
            seen.add(part)
            pending += (part.cdr, part.car) if kind is Pair else part.items
    return False


def copy_datum(datum: Any, copies: dict[Any, Any], strips: bool = False) -> Any:
    """Made of plain pairs, with the same sharing and cycles. If it `strips`, aliases become their symbols.

    `copies` has what replaces some pairs, vectors and identifiers, and gains each pair and vector copied.
    """
    unfilled = []

    def copy(part: Any) -> Any:
        if isinstance(part, IDENTIFIERS):
            return _base_symbol(part) if strips else copies.get(part, part)
        if not isinstance(part, (Pair, Vector)):
            return part
        if part not in copies:
            copies[part] = Pair() if isinstance(part, Pair) else Vector([])
            unfilled.append(part)
        return copies[part]

    result = copy(datum)
    while unfilled:
        made = copies[part := unfilled.pop()]
        if isinstance(part, Pair):
            made.car, made.cdr = copy(part.car), copy(part.cdr)
        else:
            made.items = [copy(item) for item in part.items]
    return result


def _base_symbol(name: Identifier) -> Symbol:
    while isinstance(name, Alias):
        name = name.base
    return name


def strip(datum: Any) -> Any:
    """The datum that a form stands for, without renamings or positions."""
    return copy_datum(datum, {}, strips=True) if _needs_stripping(datum) else datum


def position_of(form: Any, around: Position) -> Position:
    return form.position if type(form) is SourcePair else around


def syntax_error(message: str, position: Position, *forms: Any, hint: str | None = None) -> SchemeError:
    return SchemeError(message, *map(strip, forms), kind="syntax", hint=hint, position=position)


class NoExpression(SchemeError):
    """A form stands where an expression must, though only a macro could give it a meaning."""

    def __init__(
        self, message: str, position: Position, *forms: Any, hint: str | None = None, kind: str = "syntax"
    ) -> None:
        super().__init__(message, *map(strip, forms), kind=kind, hint=hint, position=position)


def split(form: Any, position: Position) -> tuple[list[Located], Any]:
    """The elements of a list that may be dotted, and its tail."""
    found: list[Located] = []
    while isinstance(form, Pair):
        found.append((form.car, form.car_position if type(form) is SourcePair else position))
        form = form.cdr
        if len(found) > _LONGEST_FORM:
            raise syntax_error("this form is circular, or too long", position)
    return found, form


def elements(form: Any, position: Position, what: str = "a proper list") -> list[Located]:
    found, tail = split(form, position)
    if tail is not NIL:
        raise syntax_error(f"expected {what}, got", position, form)
    return found
