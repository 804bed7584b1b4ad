"""A top-level environment, for a program, a REPL or a Python embedding."""

from __future__ import annotations

import atexit
import gc
import os

from schemecu.scheme.libraries.library import cache_key
from schemecu.scheme.libraries.world import World
from schemecu.scheme.runtime.global_names import (
    EVALUATOR_HOME,
    TOP_HOME,
    VARIABLE,
    variable_name,
    variable_parts,
)
from schemecu.scheme.runtime.namespace import Namespace, python_homes
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.runtime.unit import Unit
from schemecu.settings import settings
from schemecu.toolchain import cache
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from schemecu.scheme.session import Session
    from schemecu.values.position import Position

    T = TypeVar("T")

# The text that has no file, by its name, for error reports.
unfiled_texts: dict[str, str] = {}


class TopLevel:
    """Libraries are looked for in `folder`, then along `settings.library_path`.

    Every method raises an uncaught error as a SchemeError, and `exit` as SystemExit.
    """

    def __init__(self, folder: str = "", world: World | None = None) -> None:
        self.world = world or World([folder, *settings.library_path])
        self.namespace = Namespace(TOP_HOME, self.world)
        self._session: Session | None = None
        # Like `registers.handlers`, for an error that would otherwise leave Scheme.
        self.last_resort: Any = None

    def __repr__(self) -> str:
        return "#<environment>"

    @property
    def session(self) -> Session:
        """The expander and compiler, which a cached program never loads."""
        if self._session is None:
            from schemecu.scheme.session import Session

            self._session = Session(self.namespace)
        return self._session

    def _running(self, work: Callable[[], T]) -> T:
        outer, registers.toplevel = registers.toplevel, self
        registers.entries += 1
        try:
            return deeply(work)
        finally:
            # A procedure that Python calls later still finds an environment.
            registers.toplevel = outer or self

    def evaluate(self, text: str, name: str = "<text>") -> Any:
        """Evaluates one form after another, and gives the value of the last."""
        from schemecu.scheme.reader import Reader

        def work() -> Any:
            reader, value = Reader(text, name), UNSPECIFIED
            while (located := reader.read()) is not None:
                del value
                value = self.session.evaluate(*located)
            return value

        _remember(name, text)
        return self._running(work)

    def evaluate_datum(self, datum: object, position: Position | None = None) -> Any:
        from schemecu.values.position import Position

        return self._running(lambda: self.session.evaluate(datum, position or Position("<eval>", 1, 1)))

    def load(self, path: str) -> Any:
        """Evaluates a file here, as `load` does, and gives its last value."""
        from schemecu.scheme.reader import load_text

        return self._running(lambda: self.session.load(load_text(path), path))

    def run_program(self, source: bytes, name: str) -> None:
        """Runs the process's program, from the cache if it can. Nothing else may be evaluated here."""

        def work() -> None:
            folders = [os.path.abspath(each) for each in self.world.path]
            key = cache_key("program", name, self.world.path, folders, source)
            stored = cache.load(key)
            if stored is not None:
                Unit.thawed(stored).run(self.namespace)
            else:
                from schemecu.scheme.reader import decode_source

                self.session.run_program(decode_source(source, name), name, key)

        if name.startswith("<"):
            _remember(name, source.decode("utf-8-sig", "replace"))
        atexit.register(_skip_last_collections)
        self._running(work)

    def expand(self, text: str, name: str = "<text>") -> Any:
        """The first form of the text with its macros expanded, as a datum."""
        from schemecu.scheme.core_text import as_datum
        from schemecu.scheme.reader import read_source

        def work() -> Any:
            forms = read_source(text, name)
            return as_datum(self.session.preview(*forms[0])) if forms else UNSPECIFIED

        _remember(name, text)
        return self._running(work)

    def names(self) -> list[str]:
        """Every name that is visible here, of a variable or a macro. It loads no library."""
        from schemecu.scheme.libraries.index import default_index

        scope = self.session.expander.scope
        found = {name.name for name in scope.bindings if name is symbol(name.name)} | scope.imports.keys()
        parts = [variable_parts(name) for name in self.namespace.variables if name[0] == VARIABLE]
        found.update([key for key, home in parts if home == TOP_HOME and "\t" not in key])
        return sorted(found | default_index()[0].keys() if scope.has_defaults else found)

    def is_syntax(self, name: str) -> bool:
        from schemecu.scheme.expander.syntax import Keyword

        return self._running(lambda: isinstance(self.session.expander.scope.lookup(symbol(name)), Keyword))

    def get(self, name: str) -> Any:
        """The value of a variable."""
        from schemecu.scheme.core import Global

        def work() -> Any:
            binding = self.session.expander.scope.lookup(symbol(name))
            if not isinstance(binding, Global):
                raise SchemeError(f"{name} is syntax, and has no value", kind="syntax")
            return self.session.variable(binding)

        return self._running(work)

    def set(self, name: str, value: object) -> None:
        """Defines or redefines a variable."""
        self.session.expander.scope.define(symbol(name))
        self.rebind(name, value)

    def rebind(self, name: str, value: object) -> None:
        """Gives a name another value here, as `set!` does."""
        self._running(lambda: self.session.note_changes({name}))
        self.namespace.variables[variable_name(name, TOP_HOME)] = value


def _skip_last_collections() -> None:
    """Python's take a tenth of a short run. The evaluator's own objects need no finalising; others may."""
    if all(home.startswith(EVALUATOR_HOME) for home in python_homes):
        gc.freeze()


def _remember(name: str, text: str) -> None:
    if name.startswith("<"):
        unfiled_texts[name] = text
