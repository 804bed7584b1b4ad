"""The libraries that a program can see. Running a cached program needs only this module of the package."""

from __future__ import annotations

import os

from schemecu.scheme.facts import MUTABLE, facts_of_module, python_facts
from schemecu.scheme.libraries.names import spelled
from schemecu.scheme.runtime.namespace import PYTHON_HOME, Namespace
from schemecu.scheme.runtime.unit import Unit
from schemecu.toolchain import cache
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.scheme.core import Global

_PACKAGE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_fingerprint: list[str] = []


def _stamps(folder: str, found: list[Any]) -> None:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            status = entry.stat()
            found.append((entry.name, status.st_mtime_ns, status.st_size))
        elif "." not in entry.name and entry.name != "__pycache__" and entry.is_dir():
            _stamps(entry.path, found)


def cache_key(*parts: object) -> str:
    """A key that also changes whenever the evaluator does."""
    if not _fingerprint:
        found: list[Any] = []
        _stamps(os.path.join(_PACKAGE, "scheme"), found)
        _stamps(os.path.join(_PACKAGE, "values"), found)
        _fingerprint.append(cache.key(_PACKAGE, sorted(found)))
    return cache.key(_fingerprint[0], *parts)


class Library:
    """`unit` and `syntax` stay frozen until they are needed. `inputs` covers its imports too."""

    def __init__(
        self, home: str, unit: Any, syntax: Any, facts: dict[str, Any], inputs: cache.Inputs
    ) -> None:
        self.home = home
        self.unit = unit
        self.syntax = syntax
        self.facts = facts
        self.inputs = inputs
        self.namespace: Namespace | None = None
        self.world: World = SHIPPED


class World:
    """`path` has the folders of the user's libraries. Those of `stdlib/` are shared by all worlds."""

    def __init__(self, path: list[str]) -> None:
        self.path = path
        self.libraries: dict[str, Library] = {}
        self._loading: list[str] = []

    def find(self, home: str, inputs: cache.Inputs) -> str | None:
        for folder in (STDLIB, *self.path):
            path = os.path.normpath(os.path.join(folder, home + ".sld"))
            if os.path.isfile(path):
                return path
            inputs.add_missing(os.path.abspath(path))
        return None

    def has_library(self, home: str, inputs: cache.Inputs) -> bool:
        path = self.find(home, inputs)
        if path is not None:
            inputs.add(os.path.abspath(path))
        return path is not None or home in self.libraries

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
        path = self.find(home, inputs)
        if path is None:
            from schemecu.scheme.advice import advice_for_missing_library

            hint = advice_for_missing_library(home, self.path)
            raise SchemeError(f"library not found: {spelled(home)}", kind="syntax", hint=hint)
        if self is not SHIPPED and path.startswith(STDLIB + os.sep):
            return SHIPPED.library(home)
        key = cache_key("library", path, os.path.abspath(path), [os.path.abspath(each) for each in self.path])
        stored = cache.load(key)
        if stored is None:
            from schemecu.scheme.libraries.building import build_file

            library = build_file(self, home, path, inputs, key)
        else:
            unit, syntax, facts, modules, inputs.files, inputs.missing = stored
            python_facts.update(modules)
            library = Library(home, unit, syntax, facts, inputs)
        library.world = self
        return library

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
