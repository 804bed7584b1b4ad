"""Giving variables their values."""

from __future__ import annotations

from schemecu.arrays.nested import (
    storage,
)
from schemecu.arrays.nested.columns import Column
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.tasks import Lanes, Task
from schemecu.arrays.nested.values import (
    Box,
    Future,
    LaneEnvironment,
    Lifted,
)
from schemecu.arrays.nested.variables import uses
from schemecu.scheme import core


def check(value: Lifted) -> None:
    """Raises any error of a value that nothing will use."""
    if type(value) is Column:
        storage.check(value)


def bound(value: Lifted, times: int, lanes: Lanes) -> Lifted:
    """The same value, which is to be used so many times."""
    if times > 1 and type(value) is Column:
        value.expect_reuse()
    lanes.level.hold(value)
    return value


def as_variable(variable: core.Local, value: Lifted, times: int, lanes: Lanes) -> Lifted:
    return Box(bound(value, 2, lanes)) if variable.assigned else bound(value, times, lanes)


def _fill(variable: core.Local, times: int, future: Future, value: Lifted, lanes: Lanes) -> None:
    if not times:
        check(value)
    future.value = as_variable(variable, value, times, lanes)
    lanes.level.progress += 1


def define(variable: core.Local, times: int, future: Future, task: Task, lanes: Lanes) -> Task:
    _fill(variable, times, future, (yield from task), lanes)


def define_values(code: core.Lambda, futures: LaneEnvironment, task: Task, lanes: Lanes) -> Task:
    values = unpacked(lanes, (yield from task))
    clause_for(code, len(values), lanes)
    for variable, value in zip(code.parameters, values, strict=True):
        _fill(variable, uses(code.body)[variable], futures[variable], value, lanes)


def clause_for(code: core.Lambda | core.CaseLambda, count: int, lanes: Lanes) -> core.Lambda:
    clauses = (code,) if isinstance(code, core.Lambda) else code.clauses
    for clause in clauses:
        if count == len(clause.parameters) or (clause.rest and count > len(clause.parameters)):
            return clause
    wanted = " or ".join(f"{'at least ' * bool(each.rest)}{len(each.parameters)}" for each in clauses)
    raise lanes.refusal(
        f"{code.name or 'the procedure'}: expected {wanted} argument{'s' * (wanted != '1')}, got {count}",
    )
