"""The top level of a program or a REPL, where any name may be redefined and imports may come at any time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.compiler.survey import Setting
from schemecu.scheme.expander.expander import Expander, Item, expand_now
from schemecu.scheme.expander.prefixes import Prefixes, unsupported
from schemecu.scheme.expander.syntax import Binding, Identifier, Keyword, TopScope, elements
from schemecu.scheme.expander.transformers import Procedural, Workshop
from schemecu.scheme.libraries.building import build_inline
from schemecu.scheme.libraries.declarations import head_name
from schemecu.scheme.libraries.importing import depend_on, import_set, syntax_of
from schemecu.scheme.libraries.index import default_index
from schemecu.scheme.libraries.world import SHIPPED, World
from schemecu.scheme.runtime.global_names import TOP_HOME
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.position import Position

_DECLARATIONS = ("import", "define-library", "##namespace", "namespace")


class ProgramScope(TopScope):
    """A symbol that names an imported variable means the program's own variable of that name.

    The imported one stands in for it until it is defined, so a redefinition reaches earlier code too.
    """

    def __init__(self, world: World) -> None:
        super().__init__(TOP_HOME)
        self.world = world
        self.has_defaults = True
        self.stand_ins: dict[str, core.Global] = {}
        self.mentioned: set[str] = set()
        # The imported macros and assigned variables that procedures use. No later import reaches those uses.
        self.fixed: set[str] = set()
        # The names that the file being read defines, and whether each is a procedure. Inside procedures,
        # such a name means the file's variable even before its definition, and not a default macro.
        self.shadowed_later: dict[str, bool] = {}
        # Those of the file being expanded. The REPL and `eval` have none.
        self.prefixes: Prefixes | None = None
        self.expander: Expander
        self._has_used_index = False

    def imported(self, name: str) -> Binding | None:
        if name not in self.imports and self.has_defaults:
            homes, inputs = default_index()
            if not self._has_used_index:
                depend_on(self.expander.inputs, inputs)
                self._has_used_index = True
            exported = name if name in homes else name.removeprefix("##")
            if exported in homes:
                library = SHIPPED.library(homes[exported])
                depend_on(self.expander.inputs, library.inputs)
                self.imports[name] = syntax_of(library)[1][exported]
        return self.imports.get(name)

    def _qualified(self, name: Symbol) -> Symbol:
        """Under a file's prefix, an imported name stays what it is, unless the file defines it."""
        if self.prefixes is None or self.prefixes.is_empty:
            return name
        if listed := self.prefixes.listed(name):
            return listed
        private = self.prefixes.private(name)
        is_own = private in self.bindings or name.name in self.shadowed_later
        return private if is_own or not self.imported(name.name) else name

    def _to_be_bound(self, name: Identifier) -> Identifier:
        if self.prefixes is None or not isinstance(name, Symbol):
            return name
        return self.prefixes.listed(name) or self.prefixes.private(name)

    def bind(self, name: Identifier, binding: Binding) -> None:
        super().bind(self._to_be_bound(name), binding)

    def define(self, name: Identifier) -> core.Variable:
        return super().define(self._to_be_bound(name))

    def spare_standard_names(self) -> None:
        if self.prefixes:
            self.prefixes.spares_standard_names = True

    def lookup(self, name: Symbol) -> Binding:
        name = self._qualified(name)
        key = name.name
        binding = self.bindings.get(name)
        if binding is not None:
            # The value of a definition may use what it replaces.
            if (
                key not in self.mentioned
                and isinstance(binding, core.Global)
                and not self.expander.procedure_depth
            ):
                self._stand_in(key)
            return binding
        imported = self._stand_in(key)
        if imported and self.expander.procedure_depth:
            self.fixed.add(key)
        return imported or self.own(key)

    def _stand_in(self, key: str) -> Binding | None:
        """Gives the imported binding, if no variable of the program's own can stand for it."""
        imported = self.imported(key)
        if isinstance(imported, Keyword):
            is_shadowed = self.shadowed_later.get(key) or (key in self.shadowed_later and self._yields(key))
            return None if is_shadowed and self.expander.procedure_depth else imported
        if isinstance(imported, core.Global) and key not in self.stand_ins:
            if self.world.is_mutable(imported):
                return imported
            self.stand_ins[key] = imported
        self.mentioned.add(key)
        return None

    def _yields(self, name: str) -> bool:
        """Whether it is one of Gambit's macros, whose names other programs take for variables."""
        return self.has_defaults and default_index()[0].get(name, "").startswith(("gambit/", "srfi/8"))

    def is_unbound(self, name: Symbol) -> bool:
        return super().is_unbound(name) and name.name not in self.shadowed_later

    def sees_gambit(self) -> bool:
        return self.has_defaults or super().sees_gambit()

    def meaning(self, binding: Binding) -> Binding | str:
        found = super().meaning(binding)
        if isinstance(found, str) and symbol(found) not in self.bindings:
            # To a macro, a word that the file has not bound is the same under a prefix.
            word = self.prefixes.plain(found) if self.prefixes else found
            return self.stand_ins.get(word, word)
        return found


class ProgramWorkshop(Workshop):
    """A transformer that needs the program's state, or has effects, makes the forms before it run first."""

    def __init__(self, expander: ProgramExpander, catch_up: Callable[[], Namespace]) -> None:
        super().__init__(expander)
        self.scope = expander.scope
        self.changed = expander.changed
        self.catch_up = catch_up

    def setting(self) -> Setting:
        changed = self.changed | self.definitions.keys()
        return Setting(TOP_HOME, False, self.expander.world.fact_of, self.scope.stand_ins, changed)

    def own_namespace(self, macro: Procedural) -> Namespace:
        keys, is_pure = self.needed(macro)
        values = [self.definitions[key].expanded() for key in keys if key in self.definitions]
        is_stateless = all(isinstance(value, (core.Lambda, core.CaseLambda)) for value in values)
        if is_pure and is_stateless and (self.changed | self.expander.assigned).isdisjoint(keys):
            return super().own_namespace(macro)
        return self.catch_up()


class ProgramExpander(Expander):
    def __init__(self, world: World, catch_up: Callable[[], Namespace]) -> None:
        self.scope = ProgramScope(world)
        super().__init__(self.scope, world)
        self.scope.expander = self
        # The keys that code compiled so far defines or assigns.
        self.changed: set[str] = set()
        self.import_sets: list[tuple[Any, Position]] = []
        self.workshop = ProgramWorkshop(self, catch_up)

    def top_level(self, form: Any, position: Position) -> list[core.Node]:
        self.start_form()
        items: list[Item] = []
        self.scan([(form, position)], self.top, items)
        return [item.at_top_level for item in items]

    def is_taken(self, name: Any) -> bool:
        if not isinstance(name, Symbol):
            return False
        return name in self.top.bindings or default_index()[0].get(name.name, "").startswith("scheme/")

    def variable_instead(self, name: Any) -> core.Global | None:
        is_defined_later = isinstance(name, Symbol) and name.name in self.scope.shadowed_later
        return self.scope.own(name.name) if is_defined_later and self.procedure_depth else None

    def declaration(self, form: Any, position: Position, items: list[Item]) -> bool:
        name = head_name(form)
        if name not in _DECLARATIONS or symbol(name) in self.top.bindings:
            return False
        code: list[core.Node] = []
        if name.endswith("namespace"):
            if not self.scope.sees_gambit() or self.scope.imported(name):
                return False
            if self.scope.prefixes is None:
                raise unsupported(position)
            expand_now(items)
            self.scope.prefixes.declare(form.cdr, position)
        elif name == "define-library":
            self.inputs.known = False
            build_inline(self.world, form, position)
        else:
            for each, at in elements(form.cdr, position):
                self.add_imports(import_set(self, each, at, code), at, code)
                self.import_sets.append((each, at))
        items += [Item(None, lambda node=node: node, position) for node in code]  # type: ignore[misc]
        return True

    def add_imports(self, bindings: dict[str, Binding], position: Position, code: list[core.Node]) -> None:
        """An import replaces what a name meant before, in earlier code too."""
        scope = self.scope
        for name, binding in bindings.items():
            was_defined = scope.bindings.pop(symbol(name), None) is not None
            is_new = was_defined or (name in scope.mentioned and scope.stand_ins.get(name) != binding)
            scope.imports[name] = binding
            if is_new and isinstance(binding, core.Global):
                code.append(core.Definition(position, scope.own(name), core.Reference(position, binding)))
