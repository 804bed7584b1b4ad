"""The top-level variables of a unit being lowered: how each is reached, and what is known of its value."""

from __future__ import annotations

from typing import Any

from schemecu.scheme import core
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlinable import is_small
from schemecu.scheme.compiler.inlines import inline
from schemecu.scheme.compiler.survey import Known, Survey
from schemecu.scheme.export_facts import MUTABLE
from schemecu.scheme.runtime.freezing import thaw
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME, variable_name

# The homes of the libraries that never touch a device.
_HOST_HOMES = (
    EVALUATOR_HOME,
    "scheme/",
    "srfi/",
    "gambit/",
    "schemecu/core",
    "schemecu/higher-order",
    "schemecu/extras",
)


def python_name(variable: core.Global) -> str:
    return variable_name(variable.key, variable.home)


def _callee(fact: Any) -> ir.Callee | None:
    if fact is None:
        return None
    return ir.Callee(*fact[1:3]) if fact[0] == "procedure" else ir.Callee()


def _cell(variable: core.Global) -> list[ir.Node]:
    """Another library's dict of variables, and a key of it."""
    return [ir.GlobalRef(variable_name("", variable.home)), ir.Const(python_name(variable))]


class Linker:
    """Without `trusts_imports`, it assumes nothing about an imported name that may yet be redefined."""

    def __init__(self, survey: Survey, prefix: str, trusts_imports: bool) -> None:
        self.survey = survey
        self.setting = survey.setting
        self.prefix = prefix
        self.trusts_imports = trusts_imports
        # The keys whose redefinition would make this code wrong.
        self.assumed: set[str] = set()
        self.fallbacks: dict[str, str] = {}
        self.functions: dict[core.Node, ir.Function] = {}
        self.meets_devices = not self.setting.closed
        # That of the form being lowered.
        self.epoch = 0

    def is_own(self, variable: core.Global) -> bool:
        return variable.home == self.setting.home

    def may_be_unbound(self, variable: core.Global) -> bool:
        known = self.survey.defined, self.setting.changed, self.setting.imports
        return self.is_own(variable) and not any(variable.key in keys for keys in known)

    def function_for(self, node: core.Lambda | core.CaseLambda) -> ir.Function:
        """A call may need it before the procedure has been lowered."""
        if node not in self.functions:
            self.functions[node] = ir.Function(node.name or "lambda", node)
        return self.functions[node]

    def _note_fallback(self, variable: core.Global) -> None:
        """Even if the code does not read the variable, reflection may."""
        if self.is_own(variable) and (imported := self.setting.imports.get(variable.key)):
            self.fallbacks[variable.key] = python_name(imported)

    def _known(self, variable: core.Global) -> Known | None:
        known = self.survey.known.get(variable.key)
        if known and known.epoch > self.epoch and variable.key in self.setting.imports:
            return None
        return known

    def reference(self, variable: core.Global, places: ir.Places) -> ir.Node:
        self._note_fallback(variable)
        if self.setting.closed:
            variable = self.survey.imported(variable) or variable
        if not self.is_own(variable):
            self.meets_devices |= not variable.home.startswith(_HOST_HOMES)
            fact = self.setting.fact_of(variable)
            if fact == MUTABLE:
                return ir.Prim(inline("a[b]", "variable"), _cell(variable), "variable_of", places)
            reference = ir.GlobalRef(python_name(variable), places)
            reference.callee = _callee(fact)
            return reference
        known = self._known(variable)
        reference = ir.GlobalRef(python_name(variable), places, stable=known is not None)
        if known:
            reference.var = known.var
            if isinstance(known.value, (core.Lambda, core.CaseLambda)):
                reference.callee = self.function_for(known.value)
            else:
                reference.callee = _callee(known.record)
        return reference

    def assignment(self, variable: core.Global, value: ir.Node, places: ir.Places) -> ir.Node:
        if not self.is_own(variable):
            return ir.Prim(inline("a[b] = c", "set-variable!"), [*_cell(variable), value])
        assignment = ir.SetGlobal(python_name(variable), value)
        if variable.key in self.survey.defined:
            return assignment
        # Reading it first makes assigning an unbound variable an error.
        return ir.Seq([self.reference(variable, places), assignment])

    def definition(self, variable: core.Global, value: ir.Node) -> ir.Node:
        name, known = python_name(variable), self.survey.known.get(variable.key)
        if isinstance(value, ir.Function) and known is None:
            value.names_itself = (name, f"{self.prefix}self{len(self.functions)}")
        return ir.SetGlobal(name, value, known.var if known else None)

    def called(self, variable: core.Global) -> core.Global:
        """The variable that a call of this one may be compiled for: the import that it stands for, if any."""
        self._note_fallback(variable)
        imported = self.survey.imported(variable)
        if imported and not self.setting.closed:
            if not self.trusts_imports:
                return variable
            self.assumed.add(variable.key)
        return imported or variable

    def _defined(self, variable: core.Global) -> Known | None:
        known = self.survey.known.get(variable.key)
        return known if known and known.epoch <= self.epoch else None

    def record_fact(self, variable: core.Global) -> Any:
        """None unless the variable surely holds a procedure of a record type."""
        if self.is_own(variable):
            return known.record if (known := self._defined(variable)) else None
        fact = self.setting.fact_of(variable)
        return fact if fact and fact[0].startswith("record") else None

    def code_to_copy(self, variable: core.Global, operands: list[ir.Node]) -> core.Node | None:
        """Open code copies nothing, since it must make the same closures if it is compiled again."""
        if self.is_own(variable):
            known = self._defined(variable)
            if known and known.is_small is None:
                known.is_small = is_small(known.value, variable.key)
            return known.value if known and known.is_small else None
        fact = self.setting.fact_of(variable)
        if not self.setting.closed or fact is None or fact[0] != "procedure" or len(fact) < 4:
            return None
        is_small_clause, frozen = fact[3].get(len(operands), (False, None))
        passes_procedure = any(ir.callee_of(each) for each in operands)
        return thaw(frozen) if frozen and (is_small_clause or passes_procedure) else None
