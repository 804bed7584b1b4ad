"""Finds what may be assumed about top-level variables, before any code is made."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from types import MappingProxyType
from typing import Any, NamedTuple

from schemecu.scheme import core
from schemecu.scheme.compiler.ir import Var
from schemecu.scheme.core_walk import top_level_forms, walk
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME, variable_name
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list

_RECORDS_HOME = f"{EVALUATOR_HOME}runtime.records"


class Setting(NamedTuple):
    """Where some forms are compiled.

    If `closed`, no other code defines or assigns the home's variables. `imports` has the imported variable
    that each of those stands for until it is defined, and `changed` the keys that earlier code defined.
    """

    home: str
    closed: bool
    fact_of: Callable[[core.Global], Any]
    imports: Mapping[str, core.Global] = MappingProxyType({})
    changed: Set[str] = frozenset()
    # Whether other libraries may inline its procedures, and whether its last call is a tail call.
    is_shipped: bool = False
    is_tail: bool = False
    # The exceptions to `closed`: the keys that an exported macro may assign.
    exposed: Set[str] = frozenset()
    keeps_variables: bool = False


class Known:
    """A variable that is defined once and never assigned. `epoch` counts the forms that ran before."""

    def __init__(self, value: core.Node, epoch: int, record: Any) -> None:
        self.value = value
        self.epoch = epoch
        self.record = record
        self.is_small: bool | None = None
        self.var = Var()


def _slot_names(node: core.Node) -> Any:
    assert isinstance(node, core.Constant)
    value: Any = node.value
    if value is NIL or isinstance(value, Pair):
        return tuple([each.name for each in from_list("define-record-type", value)])
    return value.name


def _record_operation(node: core.Node) -> str | None:
    if isinstance(node, core.Call) and isinstance(node.operator, core.Reference):
        variable = node.operator.variable
        if isinstance(variable, core.Global) and variable.home == _RECORDS_HOME:
            return variable.key
    return None


def _record_fact(node: core.Node) -> Any:
    role = _record_operation(node)
    if role in (None, "make-record-class", "record-class-type"):
        return None
    assert isinstance(node, core.Call)
    record_class, _, *slots = node.operands
    assert isinstance(record_class, core.Reference) and isinstance(record_class.variable, core.Global)
    name = variable_name(record_class.variable.key, record_class.variable.home)
    return (role, name, *[_slot_names(each) for each in slots])


def is_inert(form: core.Node) -> bool:
    """Whether a top-level form runs none of the program's code."""
    if isinstance(form, core.Sequence):
        return all([is_inert(each) for each in form.nodes])  # noqa: C419 (a generator recurses in C)
    value = form.value if isinstance(form, core.Definition) else form
    return isinstance(value, (core.Lambda, core.CaseLambda, core.Constant)) or bool(_record_operation(value))


class Survey:
    def __init__(self, forms: list[core.Node], setting: Setting) -> None:
        self.setting = setting
        self.epochs: dict[core.Node, int] = {}
        self.known: dict[str, Known] = {}
        self.defined: set[str] = set()
        self.assigned = set(setting.exposed)
        epoch = 0
        for form in [each for whole in forms for each in top_level_forms(whole)]:
            self.epochs[form] = epoch
            epoch += not is_inert(form)
            if isinstance(form, core.Definition):
                key = form.variable.key
                (self.assigned if key in self.defined else self.defined).add(key)
                self.known[key] = Known(form.value, epoch, _record_fact(form.value))
            for target in [node.variable for node in walk(form) if type(node) is core.Assignment]:
                if isinstance(target, core.Global) and target.home == setting.home:
                    self.assigned.add(target.key)
        self.changed = self.defined | self.assigned
        self.known = {key: each for key, each in self.known.items() if key not in self.assigned}
        if not setting.closed:
            self.known = {}

    def imported(self, variable: core.Global) -> core.Global | None:
        """The imported variable that one of the home's own still stands for."""
        key = variable.key
        if variable.home != self.setting.home or key in self.changed or key in self.setting.changed:
            return None
        return self.setting.imports.get(key)
