"""Compiles a `define-library` form, and stores the result."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from schemecu.scheme import core
from schemecu.scheme.compiler.pipeline import compile_forms
from schemecu.scheme.compiler.survey import Setting
from schemecu.scheme.expander.expander import Expander, Item
from schemecu.scheme.expander.sources import chosen_clause, included
from schemecu.scheme.expander.syntax import Binding, Keyword, Located, TopScope, elements, strip, syntax_error
from schemecu.scheme.expander.transformers import Procedural
from schemecu.scheme.export_facts import MUTABLE, facts_of_module, python_facts
from schemecu.scheme.libraries.declarations import export_parts, head_name
from schemecu.scheme.libraries.importing import import_set
from schemecu.scheme.libraries.library import Library
from schemecu.scheme.libraries.names import home_of, name_of, spelled
from schemecu.scheme.reader import load_text, read_source
from schemecu.scheme.runtime.freezing import Unfreezable, freeze
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME, PYTHON_HOME
from schemecu.scheme.runtime.namespace import python_primitives
from schemecu.toolchain import cache
from schemecu.values.atoms import symbol
from schemecu.values.data import Pair, String
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

if TYPE_CHECKING:
    from schemecu.scheme.libraries.world import World


def _assignment_targets(forms: list[Any]) -> set[str]:
    """The names that follow `set!` anywhere in some forms, the templates of their macros included."""
    names, seen = set(), set()
    while forms:
        form = forms.pop()
        if isinstance(form, Pair) and form not in seen:
            seen.add(form)
            forms += (form.car, form.cdr)
            if head_name(form) == "set!" and (name := head_name(form.cdr)):
                names.add(name)
    return names


class _Builder:
    def __init__(self, world: World, home: str, inputs: cache.Inputs) -> None:
        self.top = TopScope(home)
        self.expander = Expander(self.top, world)
        self.expander.inputs = inputs
        self.exports: list[Located] = []
        self.passed_on: dict[str, Binding] = {}
        self.body: list[Located] = []
        self.code: list[core.Node] = []
        self.modules: list[str] = []

    def declare(self, declarations: list[Located]) -> None:
        for form, position in declarations:
            keyword = head_name(form)
            operands = elements(form.cdr, position) if keyword else []
            if keyword == "export":
                self.exports += operands
            elif keyword == "import":
                for each, at in operands:
                    self.top.imports.update(import_set(self.expander, each, at, self.code))
            elif keyword == "re-export":
                for each, at in operands:
                    self.passed_on.update(import_set(self.expander, each, at, self.code))
            elif keyword == "import-python":
                for each in operands:
                    self._import_python(*each)
            elif keyword == "begin":
                self.body += operands
            elif keyword in ("include", "include-ci"):
                self.body += included(self.expander, operands, keyword == "include-ci")
            elif keyword == "include-library-declarations":
                self.declare(included(self.expander, operands, False))
            elif keyword == "cond-expand":
                self.declare(chosen_clause(self.expander, operands))
            else:
                hint = (
                    "a library holds export, import, begin, include and cond-expand; code goes in (begin ...)"
                )
                raise syntax_error("define-library: unknown declaration", position, form, hint=hint)

    def _import_python(self, name: Any, position: Position) -> None:
        if not isinstance(name, String):
            raise syntax_error("import-python: expected a module's name as a string, got", position, name)
        home = PYTHON_HOME + name.text
        try:
            table = python_primitives(home)
        except (ImportError, AttributeError) as error:
            raise syntax_error(
                f"import-python: cannot take primitives from {name.text}: {error}", position
            ) from None
        self.modules.append(home)
        self.top.imports.update({key: core.Global(key, home, key) for key in facts_of_module(home)})
        # The evaluator's own modules are part of every cache key.
        if not home.startswith(EVALUATOR_HOME):
            files = {value.__code__.co_filename for value in table.values() if hasattr(value, "__code__")}
            for path in files | {sys.modules[name.text].__file__ or ""}:
                if os.path.isfile(path):
                    self.expander.inputs.add(path)

    def _exported(self) -> dict[str, Binding]:
        exports = dict(self.passed_on)
        for spec, position in self.exports:
            inner, outer = export_parts(strip(spec), position)
            binding = self.top.bindings.get(symbol(inner)) or self.top.imports.get(inner)
            if binding is None:
                raise syntax_error(f"export: {inner} is neither defined nor imported", position)
            exports[outer] = binding
        return exports

    def build(self) -> Library:
        expander, top = self.expander, self.top
        items: list[Item] = []
        for form in self.body:
            expander.start_form()
            expander.scan([form], top, items)
        for item in items:
            expander.start_form()
            self.code.append(item.at_top_level)
        exports = self._exported()
        for keyword in top.keywords:
            if isinstance(keyword, Procedural):
                keys, keyword.is_pure = expander.workshop.needed(keyword)
                keyword.is_pure &= expander.assigned.isdisjoint(keys)
        for collection in expander.collections.values():
            collection.complete = True

        # An exported macro may assign a variable that the library itself never does.
        exposed: set[str] = set()
        targets: set[str] = set()
        if top.keywords and not expander.world.is_shipped:
            definitions = expander.workshop.definitions.items()
            exposed = {
                key
                for key, item in definitions
                if not isinstance(item.expanded(), (core.Lambda, core.CaseLambda))
            }
            targets = _assignment_targets([form for form, _ in self.body]) & {key for key, _ in definitions}
        is_shipped = expander.world.is_shipped
        setting = Setting(top.home, True, expander.world.fact_of, is_shipped=is_shipped, exposed=targets)
        compiled = compile_forms(self.code, setting._replace(keeps_variables=expander.world.keeps_variables))
        facts = dict.fromkeys(exposed, MUTABLE) | compiled.facts
        return Library(expander.world, top.home, compiled.unit, (top, exports), facts, expander.inputs)

    def store(self, key: str, library: Library) -> None:
        def external(value: Any) -> Any:
            if isinstance(value, (TopScope, Keyword)) and value.home not in (None, library.home):
                return value.home, value.serial if isinstance(value, Keyword) else None
            return None

        inputs = library.inputs
        try:
            frozen = library.unit.frozen(), freeze(library.syntax, external)
        except Unfreezable:
            inputs.known = False
            return
        modules = {home: python_facts[home] for home in self.modules}
        cache.store(key, (*frozen, library.facts, modules, inputs.files, inputs.missing), inputs)


def _declarations(form: Any, position: Position) -> tuple[str, list[Located]]:
    parts = elements(form.cdr, position)
    if not parts:
        raise syntax_error("define-library: the name is missing in", position, form)
    return home_of(strip(parts[0][0]), parts[0][1]), parts[1:]


def build_file(world: World, home: str, path: str, inputs: cache.Inputs, key: str) -> Library:
    forms = read_source(load_text(path), path)
    inputs.add(os.path.abspath(path))
    defined = dict([_declarations(*each) for each in forms if head_name(each[0]) == "define-library"])
    if name_of(home) not in defined:
        found = f"it defines {', '.join(map(spelled, defined))}" if defined else "it has no define-library"
        message = f"{path} does not define the library {spelled(home)}: {found}"
        raise SchemeError(message, kind="syntax", hint="a library's name must match its path")
    builder = _Builder(world, home, inputs)
    builder.declare(defined[name_of(home)])
    library = builder.build()
    builder.store(key, library)
    return library


def build_inline(world: World, form: Any, position: Position) -> None:
    """A library defined in a program or at the REPL. Earlier importers keep the one that it replaces."""
    name, declarations = _declarations(form, position)
    inputs = cache.Inputs()
    inputs.known = False
    builder = _Builder(world, world.new_home(name), inputs)
    builder.declare(declarations)
    library = builder.build()
    world.libraries[library.home] = library
    world.replaced[name] = library.home
