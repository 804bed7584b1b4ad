"""Runs the early turns of a loop in one thread, where only its last turn has to be flattened.

    (define (from-odd a i) (if (odd? (array-ref a i)) (array-sort (array-slice a i)) (from-odd a (+ i 1))))

would take a level of recursion for each element. So its call is preceded by one of

    (define (skip a i) (if (odd? (array-ref a i)) i (skip a (+ i 1))))

which gives the arguments of the last turn.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from schemecu.arrays.nested import thread_code
from schemecu.arrays.nested.host_values import primitive
from schemecu.arrays.nested.merging import unpacked
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import LaneClosure, LaneEnvironment, Lifted, Literal, Unready, so_far
from schemecu.arrays.nested.variables import uses
from schemecu.scheme import core
from schemecu.scheme.builtins import arithmetic
from schemecu.scheme.runtime import control

# No more are skipped at a time, so that a loop without end still comes to the limit of the levels.
MOST_TURNS = 4096

_SKIP, _TURNS = core.Local("skip"), core.Local("turns")
_VALUES, _IS_ZERO, _MINUS = map(core.Local, ("values", "zero?", "-"))
_PRIMITIVES: LaneEnvironment = {
    _VALUES: primitive(control.primitives["values"]),
    _IS_ZERO: primitive(arithmetic.primitives["zero?"]),
    _MINUS: primitive(arithmetic.primitives["-"]),
}
_ALL_TURNS = Literal(MOST_TURNS)


def _tails(node: core.Node) -> list[core.Node]:
    match node:
        case core.If():
            return [*_tails(node.then), *_tails(node.otherwise)]
        case core.Let() | core.Letrec():
            return _tails(node.body)
        case core.Sequence():
            return _tails(node.nodes[-1])
    return [node]


def _names(node: core.Node, variable: core.Variable) -> bool:
    return isinstance(node, core.Reference) and node.variable == variable


@lru_cache(maxsize=4096)
def _tail_calls(code: core.Lambda) -> dict[core.Variable, list[core.Call]]:
    """Those that could be turns of its own, by the variable that they call."""
    found: dict[core.Variable, list[core.Call]] = {}
    if code.rest or any(each.assigned for each in code.parameters):
        return found
    for tail in _tails(code.body):
        match tail:
            case core.Call(operator=core.Reference(variable=variable), operands=operands):
                if len(operands) == len(code.parameters) and variable in uses(code):
                    found.setdefault(variable, []).append(tail)
    return found


@lru_cache(maxsize=4096)
def _skipping(code: core.Lambda, own: core.Variable) -> tuple[core.Lambda, list[int]]:
    """The code that skips turns, and the places of the arguments that it gives: those that a turn changes."""
    turns, position = _tail_calls(code)[own], code.position
    changing = [
        at
        for at, parameter in enumerate(code.parameters)
        if not all(_names(turn.operands[at], parameter) for turn in turns)
    ]

    def call(*parts: core.Local | core.Node) -> core.Call:
        nodes = [core.Reference(position, x) if isinstance(x, core.Local) else x for x in parts]
        return core.Call(position, nodes[0], tuple(nodes[1:]))

    def rewritten(node: core.Node) -> core.Node:
        if not any(tail in turns for tail in _tails(node)):
            return stop
        match node:
            case core.If():
                return replace(node, then=rewritten(node.then), otherwise=rewritten(node.otherwise))
            case core.Let() | core.Letrec():
                return replace(node, body=rewritten(node.body))
            case core.Sequence():
                return replace(node, nodes=(*node.nodes[:-1], rewritten(node.nodes[-1])))
        assert isinstance(node, core.Call)
        return call(_SKIP, call(_MINUS, _TURNS, core.Constant(position, 1)), *node.operands)

    stop = call(_VALUES, *(code.parameters[at] for at in changing))
    body = core.If(position, call(_IS_ZERO, _TURNS), stop, rewritten(code.body))
    return core.Lambda(position, None, (_TURNS, *code.parameters), None, body), changing


def skip_turns(closure: LaneClosure, code: core.Lambda, call: list[Lifted], lanes: Lanes) -> None:
    """Changes the arguments in a call of a closure's clause, if one thread can get further with them."""
    for variable in _tail_calls(code):
        if so_far(closure.environment[variable]) is call[0]:
            break
    else:
        return
    skipping, changing = _skipping(code, variable)
    skip = LaneClosure(skipping, {**closure.environment, **_PRIMITIVES})
    skip.environment[_SKIP] = skip
    try:
        compiled, leaves = thread_code.compiled_call((skip, _ALL_TURNS, *call[1:]), lanes)
    except Unready:
        return
    finally:
        # A cycle would keep its columns alive.
        skip.environment.clear()
    if changing and not compiled.refusal and not compiled.is_heavy:
        for at, value in zip(changing, unpacked(lanes, compiled.run(leaves, lanes)), strict=True):
            call[1 + at] = value
