"""Remembers that a kernel's checks passed, so that the host need not wait for them to pass again.

Whether the indices of a sparse matrix are in range depends on the matrix, which never changes, and on the
length of the vector, but not on the vector's elements. So only the first of many products is waited for.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
from weakref import ref

from schemecu.arrays import speculation
from schemecu.device import current
from schemecu.offload import ir
from schemecu.offload.render.usage import Usage
from schemecu.offload.unit import Unit


def _deciding(function: ir.Function, usage: Usage) -> set[ir.Var]:
    """The variables that decide whether a function's checks are made, and whether they pass."""
    dependence, roots = usage.dependence, list[ir.Scalar]()
    assignments = [each for each in ir.walk(function.body) if isinstance(each, ir.Assign)]
    for statement in (*usage.checks, *assignments) if usage.checks else ():
        if not isinstance(statement, ir.Assign):
            roots += statement.operands if isinstance(statement, ir.Let) else [statement.test]
        inner: ir.Statement | None = statement
        while inner:
            inner = dependence.around[inner]
            roots += dependence.tests[inner]
    return dependence.reached(roots, lambda _: True)


def _case_finder(
    unit: Unit, usages: Mapping[str, Usage], indices: Collection[ir.Var]
) -> Callable[..., tuple[Any, ...]] | None:
    vectors = {each.value: at for at, each in enumerate(unit.inputs) if type(each.value) is ir.Buffer}
    spellings: set[str] = set()
    for name, usage in usages.items():
        function = unit.functions[name]
        deciding = _deciding(function, usage)
        if any(leaf in deciding and leaf not in indices for each in function.parameters for leaf in each):
            return None
        for variable in deciding:
            let = variable.definition
            if variable in unit.spelled:
                # 0.0 and -0.0 are equal, but only one has a real logarithm.
                spellings.add(f"{'repr' * (variable.type.kind == 'float')}({unit.spelled[variable]})")
            elif let and let.buffer in vectors:
                spellings.add(f"ref(i{vectors[let.buffer]})")
            elif let and let.effect != "pure" and let.op != "copy":
                return None
    return unit.of_inputs(f"({''.join(f'{each}, ' for each in sorted(spellings))})", ref=ref)


class PassedChecks:
    """Of a unit whose vectors never change. `indices` are the parameters that a launch's geometry decides."""

    def __init__(self, unit: Unit, usages: Mapping[str, Usage], indices: Collection[ir.Var]) -> None:
        self._find_case = None if unit.pinned else _case_finder(unit, usages, indices)
        self._has_checks = any(usage.checks for usage in usages.values())
        self.last: object = None

    def note(self, case: object) -> None:
        """Follows a launch that was waited for. A speculation skips that wait, so it is made here."""
        if self._has_checks and case == self.last:
            speculation.note_recall()
        elif self._has_checks and self._find_case:
            speculation.require_checked(current.runtime())
        self.last = case

    def case_of(self, inputs: Sequence[Any], geometry: object) -> object:
        """A launch cannot fail if this equals that of the `last` which did not. It keeps no vector alive."""
        return (geometry, self._find_case(*inputs)) if self._find_case else object()
