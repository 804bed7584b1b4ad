"""The libraries that a program can see. A cached program loads nothing that builds them."""

from __future__ import annotations

import os

from schemecu.scheme.export_facts import MUTABLE, facts_of_module, python_facts
from schemecu.scheme.libraries.library import Library, cache_key
from schemecu.scheme.libraries.names import name_of, spelled
from schemecu.scheme.runtime.global_names import PYTHON_HOME
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.unit import Unit
from schemecu.toolchain import cache
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.scheme.core import Global


class World:
    """`path` has the folders of the user's libraries. Those of `stdlib/` are shared by all worlds.

    With `keeps_variables`, the user's code is compiled so that a backtrace can show its variables.
    """

    def __init__(self, path: list[str], keeps_variables: bool = False) -> None:
        self.path = path
        self.keeps_variables = keeps_variables
        self.libraries: dict[str, Library] = {}
        # The home that an import of a name now means. Code that imported it earlier keeps the old one.
        self.replaced: dict[str, str] = {}
        self._homes_made = 0
        self._loading: list[str] = []

    @property
    def is_shipped(self) -> bool:
        return self is SHIPPED

    def new_home(self, name: str) -> str:
        self._homes_made += 1
        return f"{name}#{self._homes_made}"

    def find(self, home: str, inputs: cache.Inputs) -> str | None:
        """(a b) is in `a/b.sld` or, as Gambit lays libraries out, in `a/b/b.sld`."""
        stems = [os.path.join(folder, home) for folder in (STDLIB, *self.path)]
        for stem in (*stems, *[os.path.join(each, os.path.basename(home)) for each in stems[1:]]):
            path = os.path.normpath(stem + ".sld")
            if os.path.isfile(path):
                return path
            inputs.add_missing(os.path.abspath(path))
        return None

    def has_library(self, home: str, inputs: cache.Inputs) -> bool:
        path = self.find(home, inputs)
        if path is not None:
            inputs.add(os.path.abspath(path))
        return path is not None or home in self.libraries or home in self.replaced

    def library(self, home: str) -> Library:
        if home not in self.libraries:
            if home in self._loading:
                cycle = " imports ".join(map(spelled, [*self._loading[self._loading.index(home) :], home]))
                raise SchemeError(f"a library imports itself: {cycle}", kind="syntax")
            self._loading.append(home)
            try:
                self.libraries[home] = self._load(home)
            finally:
                self._loading.pop()
        return self.libraries[home]

    def _load(self, home: str) -> Library:
        inputs = cache.Inputs()
        path = self.find(name_of(home), inputs)
        if path is None:
            from schemecu.scheme.advice import advice_for_missing_library

            hint = advice_for_missing_library(name_of(home), self.path)
            raise SchemeError(f"library not found: {spelled(home)}", kind="syntax", hint=hint)
        if not self.is_shipped and path.startswith(STDLIB + os.sep):
            return SHIPPED.library(home)
        folders = [os.path.abspath(each) for each in self.path]
        key = cache_key("library", path, os.path.abspath(path), folders, self.keeps_variables)
        # Cached code would go on naming the home that a replaced file's library had.
        inputs.known &= not any(self.find(name, cache.Inputs()) for name in self.replaced)
        stored = cache.load(key) if inputs.known else None
        if stored is None:
            from schemecu.scheme.libraries.building import build_file

            return build_file(self, home, path, inputs, key)
        unit, syntax, facts, modules, inputs.files, inputs.missing = stored
        python_facts.update(modules)
        return Library(self, home, unit, syntax, facts, inputs)

    def namespace(self, home: str) -> Namespace:
        """Runs the library's body, the first time."""
        library = self.library(home)
        if library.namespace is None:
            if not isinstance(library.unit, Unit):
                library.unit = Unit.thawed(library.unit)
            library.namespace = Namespace(library.home, library.world)
            try:
                library.unit.run(library.namespace)
            except BaseException:
                library.namespace = None
                raise
        return library.namespace

    def fact_of(self, variable: Global) -> Any:
        if variable.home.startswith(PYTHON_HOME):
            return facts_of_module(variable.home).get(variable.key)
        return self.library(variable.home).facts.get(variable.key)

    def is_mutable(self, variable: Global) -> bool:
        return bool(self.fact_of(variable) == MUTABLE)


SHIPPED = World([])
