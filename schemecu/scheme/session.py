"""Expands, compiles and runs the forms of one top level."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from types import FunctionType
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.compiler.pipeline import Compiled, compile_forms
from schemecu.scheme.compiler.survey import Setting, is_inert
from schemecu.scheme.core_walk import walk
from schemecu.scheme.expander.builtin import primitive, sequence
from schemecu.scheme.expander.prefixes import Prefixes
from schemecu.scheme.expander.program import ProgramExpander
from schemecu.scheme.formulas import as_formula
from schemecu.scheme.libraries.declarations import head_name
from schemecu.scheme.libraries.importing import imports_from_scheme
from schemecu.scheme.reader import Reader
from schemecu.scheme.runtime.continuations import run
from schemecu.scheme.runtime.freezing import Unfreezable
from schemecu.scheme.runtime.gathering import Collection
from schemecu.scheme.runtime.global_names import DOOR, EVALUATOR_HOME, GATE, TOP_HOME, variable_name
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.unit import Unit, code_by_number
from schemecu.toolchain import cache
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_ENVIRONMENTS = f"{EVALUATOR_HOME}environments"
_COMMAND_LINE = primitive("environments", "command-line")
_GAMBIT_SCRIPT = re.compile(r"#!.*\bgs[ic](-script)?(?!\S)")
_DEFINITION = re.compile(r"(?:^|(?<=\)) )\(define\s+(\(?)([^\s()]+)(\s+\(lambda\s)?", re.MULTILINE)


class Session:
    """Code here is open: later forms may redefine anything. Only `run_program` may assume otherwise."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self.expander = ProgramExpander(namespace.world, self._catch_up)
        # Expanded forms that have not run yet.
        self._pending: list[core.Node] = []
        self._is_whole = False
        # Code that inlines imported procedures, with its source.
        self._optimistic: list[tuple[Compiled, list[core.Node]]] = []
        self._value: Any = UNSPECIFIED

    def _setting(self, closed: bool) -> Setting:
        expander = self.expander
        world, imports = expander.world, expander.scope.stand_ins
        keeps = world.keeps_variables
        return Setting(TOP_HOME, closed, world.fact_of, imports, expander.changed, keeps_variables=keeps)

    def expand(self, form: Any, position: Position) -> core.Node:
        return sequence(self.expander.top_level(form, position), position)

    def preview(self, form: Any, position: Position) -> core.Node:
        """Expands a form, and forgets what it defines."""
        with self._forgetting():
            return self.expand(form, position)

    @contextmanager
    def _forgetting(self) -> Iterator[None]:
        expander = self.expander
        saved = dict(expander.top.bindings), dict(expander.workshop.definitions), expander.collections
        expander.collections = {}
        try:
            yield
        finally:
            expander.top.bindings, expander.workshop.definitions, expander.collections = saved

    def _look_ahead(self, reader: Reader, collections: dict[str, Collection]) -> None:
        """Completes a file's collections from the forms not yet read, whose errors wait for their turn."""
        with self._forgetting():
            reader = copy(reader)
            with suppress(SchemeError):
                while (located := reader.read()) is not None:
                    if head_name(located[0]) not in ("import", "define-library"):
                        with suppress(SchemeError):
                            self.expand(*located)
            for key, collection in collections.items():
                collection.foresee(self.expander.collections.get(key, Collection()).entries)

    def compile(self, forms: list[core.Node], is_tail: bool = False) -> Unit:
        compiled = compile_forms(forms, self._setting(closed=False)._replace(is_tail=is_tail))
        self.note_changes(compiled.changed)
        for key in compiled.changed:
            self.expander.workshop.definitions.pop(key, None)
        if compiled.assumed and compiled.unit.procedures:
            self._optimistic.append((compiled, forms))
        return compiled.unit

    def note_changes(self, keys: set[str]) -> None:
        """Makes the procedures that inline an imported name follow its redefinition."""
        first_changes = (keys & self.expander.scope.stand_ins.keys()) - self.expander.changed
        self.expander.changed.update(keys)
        stale = (
            [each for each in self._optimistic if each[0].assumed & first_changes] if first_changes else []
        )
        if not stale:
            return
        self._optimistic = [each for each in self._optimistic if not each[0].assumed & first_changes]
        replacements = {}
        for compiled, forms in stale:
            unit = compile_forms(forms, self._setting(closed=False), replacing=compiled).unit
            unit.declare(self.namespace)
            # Frames of the old code may still be running, and must not take it into the native tier.
            for name in compiled.unit.gate_names(compiled.unit.code.co_filename):
                self.namespace.variables[GATE + name] = self.namespace.variables[DOOR + name] = None
            replacements[compiled.unit.code.co_filename] = code_by_number(unit.code)
        for each in gc.get_objects():
            if type(each) is FunctionType and (codes := replacements.get(each.__code__.co_filename)):
                each.__code__ = codes[each.__code__.co_firstlineno]

    def _catch_up(self) -> Namespace:
        """Runs the pending forms. What follows can no longer be compiled with them as one whole."""
        self._is_whole = False
        forms, self._pending = self._pending, []
        if forms:
            self._value = UNSPECIFIED
            with self._under(None):
                self._value = self.compile(forms).run(self.namespace)
        return self.namespace

    @contextmanager
    def _under(self, prefixes: Prefixes | None) -> Iterator[None]:
        scope = self.expander.scope
        outer, scope.prefixes = scope.prefixes, prefixes
        try:
            yield
        finally:
            scope.prefixes = outer

    def _take_value(self) -> Any:
        value, self._value = self._value, UNSPECIFIED
        return value

    def tail_call(self, form: Any, position: Position, is_tail: bool = True) -> Any:
        """The value of a form, or the tail call that gives it."""
        node = self.expand(form, position)
        if isinstance(node, core.Constant):
            return node.value
        if is_tail and (formula := as_formula(node, self.variable)):
            return formula()
        return (0, (), self.compile([node], is_tail).install_form(self.namespace))

    def evaluate(self, form: Any, position: Position) -> Any:
        return run(self.tail_call(form, position, is_tail=False), is_form=True)

    def _reaches_top_level(self, form: core.Node) -> bool:
        """Whether a form may evaluate code in this top level, and so define or use anything."""
        stand_ins = self.expander.scope.stand_ins
        with_environment = set()
        for node in walk(form):
            if isinstance(node, core.Call) and len(node.operands) == 2:
                with_environment.add(node.operator)
            elif isinstance(node, core.Reference) and isinstance(variable := node.variable, core.Global):
                variable = stand_ins.get(variable.key, variable) if variable.home == TOP_HOME else variable
                if variable.home == _ENVIRONMENTS and (
                    variable.key == "interaction-environment"
                    or (variable.key in ("eval", "load") and node not in with_environment)
                ):
                    return True
        return False

    def _expand_file(self, text: str, name: str, is_program: bool) -> None:
        """Forms wait in `_pending`, unless one may define macros for those after it."""
        scope = self.expander.scope
        outer = scope.shadowed_later
        scope.shadowed_later = {name: bool(head or tail) for head, name, tail in _DEFINITION.findall(text)}
        reader, runs_at_once, collections = Reader(text, name), False, self.expander.collections
        is_leading = is_program
        try:
            while (located := reader.read()) is not None:
                is_leading = is_leading and head_name(located[0]) == "import"
                if is_leading and imports_from_scheme(*located):
                    scope.has_defaults = False
                node = self.expand(*located)
                self._pending.append(node)
                runs_at_once = runs_at_once or self._reaches_top_level(node)
                if runs_at_once:
                    self._is_whole = False
                    for collection in collections.values():
                        if not collection.complete:
                            collection.look_ahead = partial(self._look_ahead, reader, collections)
                    if not is_inert(node):
                        self._catch_up()
        except SchemeError:
            self._catch_up()
            raise
        finally:
            scope.shadowed_later = outer
        for collection in collections.values():
            collection.foresee([])

    def load(self, text: str, name: str) -> Any:
        expander = self.expander
        outer = expander.collections, self._pending, expander.top.is_safe
        expander.collections, self._pending = {}, []
        try:
            with self._under(Prefixes()):
                self._expand_file(text, name, is_program=False)
            self._catch_up()
        finally:
            expander.collections, self._pending, expander.top.is_safe = outer
        return self._take_value()

    def _call_of_main(self, position: Position) -> core.Node:
        arguments = to_list([primitive("builtins.lists", "cdr"), to_list([_COMMAND_LINE])])
        return self.expand(
            to_list([primitive("runtime.control", "apply"), symbol("main"), arguments]), position
        )

    def run_program(self, text: str, name: str, key: str) -> None:
        """Compiles a program as one whole, and caches it, unless part of it had to run in the meantime."""
        self._is_whole = True
        is_script = bool(_GAMBIT_SCRIPT.match(text))
        if is_script:
            self.expander.scope.features.append("gambit")
        with self._under(Prefixes()):
            self._expand_file(text, name, is_program=True)
        if is_script and symbol("main") in self.expander.top.bindings:
            self._pending.append(self._call_of_main(Position(name, 1, 1)))
        if not self._is_whole:
            self._catch_up()
            return
        forms, self._pending = self._pending, []
        unit = compile_forms(forms, self._setting(closed=True)).unit
        try:
            if self.expander.inputs.known:
                cache.store(key, unit.frozen(), self.expander.inputs)
        except Unfreezable:
            pass
        del forms
        unit.run(self.namespace)

    def variable(self, binding: core.Global) -> Any:
        if binding.home == TOP_HOME and variable_name(binding.key, TOP_HOME) not in self.namespace.variables:
            binding = self.expander.scope.stand_ins.get(binding.key, binding)
        return self.namespace.holder(binding.home).lookup(variable_name(binding.key, binding.home))
