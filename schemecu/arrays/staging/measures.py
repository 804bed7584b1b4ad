"""Estimates from a function's IR: how much work it is, and which way it runs through memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from schemecu.arrays.staging.slicing import is_global_load
from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.ir import Scalar, Var
from schemecu.offload.unit import Unit
from schemecu.values.scalars import S64

# In cheap instructions. What costs no more than TRIVIAL is computed again in preference to being stored.
TRIVIAL = 4
LOOP = 1000
# From this cost, memory no longer sets the pace, and unrolling would only slow the compiler down.
HEAVY = LOOP // 5
# What a GPU does in the time that it takes to move a byte.
WORK_A_BYTE = 8
# A fold or an array of so few elements is left to one thread.
SHORT = 64

_LOAD = 3
_COSTLY = 8
_CHEAP = {"add", "sub", "mul", "neg", "abs", "min", "max", "and", "or", "xor", "not", "shl", "shr"}
_CHEAP |= {"lt", "le", "eq", "below", "within", "convert", "extend", "restore", "doubt", "is_retry", "copy"}


def is_short(length: Scalar) -> bool:
    return isinstance(length, ir.Const) and length.value <= SHORT


def cost(body: ir.Body) -> int:
    total = 0
    for statement in ir.walk_first_try(body):
        if isinstance(statement, ir.Loop):
            total += LOOP
        elif isinstance(statement, ir.Let):
            total += _LOAD if statement.buffer else 1 if statement.op in _CHEAP else _COSTLY
    return total


def indexing_work(unit: Unit) -> int:
    """The most that any of its functions spends on loops, integers and loads, if it reads memory itself."""
    bodies = (list(ir.walk_first_try(function.body)) for function in unit.functions.values())
    return max(
        (sum(map(_indexing_cost, body)) for body in bodies if any(map(is_global_load, body))), default=0
    )


def _indexing_cost(statement: ir.Statement) -> int:
    if isinstance(statement, ir.Let):
        return cost([statement]) * any(each.type.is_integer for each in statement.operands)
    return LOOP * isinstance(statement, ir.Loop)


def _summands(index: Scalar) -> Iterator[Scalar]:
    let = index.definition if isinstance(index, Var) else None
    if let and let.op in ("add", "sub", "convert", "copy"):
        for operand in let.operands:
            yield from _summands(operand)
    else:
        yield index


def unit_strides(function: ir.Function, first: Var, second: Var) -> tuple[int, int]:
    """Of the loads whose address depends on both variables, how many are contiguous along each."""
    dependence = Dependence([function])
    along_first = along_second = 0
    for load in ir.walk_first_try(function.body):
        if isinstance(load, ir.Let) and is_global_load(load):
            summands = set(_summands(load.operands[0]))
            if dependence.reached(load.operands, lambda let: True) >= {first, second}:
                along_first += first in summands
                along_second += second in summands
    return along_first, along_second


def turns(function: ir.Function, outer: Iterable[int], inner: int) -> bool:
    """Whether its loads are contiguous along one of the `outer` parameters, and not the `inner` one."""
    strides = (
        unit_strides(function, function.parameters[k][0], function.parameters[inner][0]) for k in outer
    )
    return any(across > along for across, along in strides)


def _repeats(body: ir.Body) -> bool:
    return any(isinstance(each, ir.Repeat) for each in ir.walk(body))


def _ways_out(loop: ir.Loop) -> list[Var]:
    """The tests that end it."""
    branches = (each for each in loop.body if isinstance(each, ir.If))
    return [each.test for each in branches if not (_repeats(each.then) and _repeats(each.otherwise))]


def _loops(unit: Unit) -> list[ir.Loop]:
    statements = (each for function in unit.functions.values() for each in ir.walk_first_try(function.body))
    return [each for each in statements if isinstance(each, ir.Loop)]


def loop_bounds(unit: Unit) -> list[Var]:
    """The integers that the host gives it, and that have a say in when some loop ends."""
    if not (tests := [test for loop in _loops(unit) for test in _ways_out(loop)]):
        return []
    found = Dependence(unit.functions.values()).reached(tests, lambda let: let.effect == "pure")
    return [each for each in unit.spelled if each in found and each.type is S64 and each not in unit.loaded]


def loops_on_data(unit: Unit) -> bool:
    """Whether some loop has no way out but those that the elements of vectors decide."""
    functions = unit.functions.values()
    dependence = Dependence(functions)
    given = {leaf for function in functions for each in function.parameters for leaf in each} | {*unit.loaded}

    def is_bound(test: Var) -> bool:
        sources = dependence.reached([test], lambda let: True)
        return not any(each in given or (each.definition and each.definition.buffer) for each in sources)

    return not all(any(map(is_bound, _ways_out(loop))) for loop in _loops(unit))
