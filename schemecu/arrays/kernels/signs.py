"""Finds the roots and logarithms of a kernel that are real, so that the host need not wait for their checks.

    (sqrt (+ (/ (array-sum (array-map square row)) n) epsilon))

That takes the signs of totals and of loops' variables, and of captured numbers, which are assumed to stay.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from schemecu.offload import domains, ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.domains import ANY, NOT_NEGATIVE, PLUS, Signs, combined_sign
from schemecu.offload.ir import Scalar, Var
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.ranges.polynomials import constant
from schemecu.offload.unit import Unit

_FUNCTIONS = {test: function for function, test in domains.TESTS.items()}


class Origin(NamedTuple):
    """A parameter is given what `op` makes of the values of some `results`, each at least once."""

    op: str
    results: Sequence[Scalar]


class _LaunchSigns(Signs):
    def __init__(self, unit: Unit, origins: Mapping[Var, Origin], sample: dict[str, object]) -> None:
        super().__init__()
        self._unit, self._origins, self._sample = unit, origins, sample
        self._given = Dependence(unit.functions.values()).given
        # Python tests of the captured numbers whose signs it has used.
        self.tests: list[str] = []

    def of_given(self, variable: Var, depth: int) -> int:
        if origin := self._origins.get(variable):
            return combined_sign(origin.op, [self.of(each, depth) for each in origin.results])
        if variable in self._given:
            return self._of_changing(variable, depth)
        spelling = None if variable in self._unit.loaded else self._unit.spelled.get(variable)
        if spelling and (variable.type.is_integer or variable.type.kind == "float"):
            for sign, test in (PLUS, f"{spelling} > 0"), (NOT_NEGATIVE, f"{spelling} >= 0"):
                if eval(test, self._sample):
                    self.tests.append(test)
                    return sign
        return ANY

    def _of_changing(self, variable: Var, depth: int) -> int:
        """By induction: its values may take it to have been no negative number so far."""
        before, self.found = self.found, self.found | {variable: NOT_NEGATIVE}
        sign = min(self.of(each, depth) for each in self._given[variable])
        if sign == ANY:
            self.found = before | {each: ANY for each, known in self.found.items() if known == ANY}
        return sign


def domain_checks(unit: Unit) -> Iterator[tuple[ir.Check, ir.Let]]:
    """Each with its test."""
    for function in unit.functions.values():
        for check in ir.walk(function.body):
            match check:
                case ir.Check(test=Var(definition=ir.Let() as test)) if test.op in _FUNCTIONS:
                    yield check, test


def needless_checks(
    unit: Unit, origins: Mapping[Var, Origin], assumptions: Assumptions, sample: dict[str, object]
) -> Iterator[ir.Check]:
    for check, test in domain_checks(unit):
        signs = _LaunchSigns(unit, origins, sample)
        if signs.is_real(_FUNCTIONS[test.op], test.operands):
            held = [assumptions.given(f"int({each})", 0, 1) for each in signs.tests]
            if assumptions.assume_non_negative(*([each - constant(1)] for each in held)):
                yield check
