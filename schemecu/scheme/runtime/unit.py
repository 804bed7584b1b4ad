"""A piece of compiled code, with what errors and reflection need to know about it."""

from __future__ import annotations

import marshal

from schemecu.scheme.runtime.continuations import run
from schemecu.scheme.runtime.freezing import freeze, thaw
from schemecu.scheme.runtime.global_names import DOOR, GATE
from schemecu.values.atoms import UNSPECIFIED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from schemecu.scheme.runtime.namespace import Namespace

FILE_PREFIX = "<scheme "


def code_by_number(code: CodeType) -> dict[int, CodeType]:
    """That of every function within some code."""
    found = {}
    for inner in code.co_consts:
        if type(inner) is type(code):
            found[inner.co_firstlineno] = inner
            found |= code_by_number(inner)
    return found


class Unit:
    """Running `code` defines functions; `steps` names those that are top-level forms, in order.

    An instruction's column is an index into `sites`, and a function's first line is a key of `procedures`.
    Those tables and the native tier's stay frozen until they are needed.
    """

    __slots__ = ("_gates", "_procedures", "_sites", "_trees", "code", "constants", "fallbacks", "steps")

    def __init__(
        self,
        code: CodeType,
        constants: dict[str, Any],
        steps: list[str],
        fallbacks: dict[str, str],
        sites: Any,
        procedures: Any,
        gates: Any,
        trees: Any,
    ) -> None:
        self.code = code
        self.constants = constants
        self.steps = steps
        self.fallbacks = fallbacks
        self._sites = sites
        self._procedures = procedures
        self._gates = gates
        self._trees = trees

    @property
    def sites(self) -> Any:
        """For each site: its places, innermost first, as (procedure, file, line, column); its operation;
        and the Python names of the variables that a backtrace shows, by their spellings.
        """
        if type(self._sites) is bytes:
            self._sites = marshal.loads(self._sites)
        return self._sites

    @property
    def procedures(self) -> Any:
        """For each procedure: its core code, and for each free `Local` its Python name and boxedness."""
        if type(self._procedures) is bytes:
            self._procedures = thaw(self._procedures)
        return self._procedures

    @property
    def gates(self) -> Any:
        """For each gate: its function's number, whether it is a loop's, and its place if it has one."""
        if type(self._gates) is bytes:
            self._gates = marshal.loads(self._gates)
        return self._gates

    @property
    def trees(self) -> Any:
        """For each function, by its number: what `compiler.packing` makes of it."""
        if type(self._trees) is bytes:
            self._trees = marshal.loads(self._trees)
        return self._trees

    def gate_names(self, file: str) -> list[str]:
        return [f"{index} {file}" for index in range(len(self.gates))]

    def frozen(self) -> tuple[Any, ...]:
        """Something that `marshal` takes. Raises Unfreezable if a constant has no stored form."""
        tables = (
            marshal.dumps(self.sites),
            freeze(self.procedures),
            *map(marshal.dumps, (self.gates, self.trees)),
        )
        return self.code, freeze(self.constants), self.steps, self.fallbacks, *tables

    @staticmethod
    def thawed(frozen: tuple[Any, ...]) -> Unit:
        code, constants, *rest = frozen
        return Unit(code, thaw(constants), *rest)

    def declare(self, namespace: Namespace) -> None:
        namespace.units[self.code.co_filename] = self
        namespace.fallbacks.update(self.fallbacks)
        namespace.variables.update(self.constants)

    def install(self, namespace: Namespace) -> list[Any]:
        """Defines the unit's functions, and gives the thunks of its forms."""
        self.declare(namespace)
        exec(self.code, namespace.variables)
        return [namespace.variables.pop(name) for name in self.steps]

    def install_form(self, namespace: Namespace) -> Any:
        """Gives the thunk of the only form. If it defines no function, the unit goes when its code does."""
        from weakref import finalize

        (thunk,) = self.install(namespace)
        if len(self.code.co_names) == 1:
            finalize(thunk.__code__, self._withdraw, namespace, self.code.co_filename).atexit = False
            del self.code
        return thunk

    def _withdraw(self, namespace: Namespace, file: str) -> None:
        del namespace.units[file]
        for name in self.constants:
            del namespace.variables[name]
        for name in self.gate_names(file):
            namespace.variables.pop(GATE + name, None)
            namespace.variables.pop(DOOR + name, None)

    def run(self, namespace: Namespace) -> Any:
        """Runs the forms, and gives the value of the last. A form's continuation ends with that form."""
        value = UNSPECIFIED
        for thunk in self.install(namespace):
            del value
            value = run((0, (), thunk), is_form=True)
        return value
