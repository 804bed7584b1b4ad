"""The gain of a number: how many operations in a row may magnify its error, before that no longer matters.

A number has none if all that is done with it is to move it and round it to f32.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from schemecu.offload import ir
from schemecu.offload.headroom import rules
from schemecu.offload.headroom.estimates import DIGITS, LEAST_NORMAL, is_single
from schemecu.offload.headroom.operations import COARSE, COMPARISONS, FUNCTIONS, MOVES
from schemecu.offload.ir import Const, Scalar, Var

# That of a number whose error a loop may magnify at every turn.
UNBOUNDED = 16


def moves_of(statement: ir.Statement) -> dict[Var, Scalar]:
    """The variables that it sets, each to the value of another."""
    match statement:
        case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
            return values
        case ir.Assign():
            return {statement.cell: statement.value}
        case ir.Let(op="copy", target=Var() as target):
            return {target: statement.operands[0]}
    return {}


def gains_in(statements: Sequence[ir.Statement]) -> dict[Scalar, int]:
    gains: dict[Scalar, int] = {}
    has_changed = True
    while has_changed:
        has_changed = False
        for statement in reversed(statements):
            for number, gain in _passed_back(statement, gains):
                if isinstance(number, Var) and is_single(number) and gain > gains.get(number, -1):
                    gains[number], has_changed = gain, True
    return gains


def _passed_back(statement: ir.Statement, gains: dict[Scalar, int]) -> Iterator[tuple[Scalar, int]]:
    if moves := moves_of(statement):
        yield from ((value, gains[variable]) for variable, value in moves.items() if variable in gains)
    elif isinstance(statement, ir.Let) and statement.target and not rules.is_rounding(statement):
        gain = _gain_of_operands(statement, gains.get(statement.target, 0))
        yield from ((operand, min(gain, UNBOUNDED)) for operand in statement.operands)


def _is_whole(number: Scalar) -> bool:
    let = number.definition if isinstance(number, Var) else None
    return let is not None and let.op == "convert" and let.operands[0].type.is_integer


def _gain_of_operands(let: ir.Let, gain: int) -> int:
    op, last = let.op, let.operands[-1]
    constant = next((abs(each.value) for each in let.operands if isinstance(each, Const)), None)
    if op in ("add", "sub", *COMPARISONS) and constant and constant >= LEAST_NORMAL * DIGITS:
        return 0
    if op == "mul":
        return gain if rules.is_square(let) or (constant is not None and constant <= 1) else gain + 1
    if op == "div":
        is_mild = abs(last.value) >= 1 if isinstance(last, Const) else _is_whole(last)
        return gain if is_mild else gain + 1
    if op in FUNCTIONS:
        return 0 if FUNCTIONS[op].flat else gain
    if op in ("add", "sub", "min", "max") or op in MOVES:
        return gain
    is_truncation = op == "convert" and let.target is not None and let.target.type.is_integer
    return 0 if op == "expf" or op in COARSE or is_truncation else 1
