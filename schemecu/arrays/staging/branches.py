"""Takes the loads out of an `if` in a fold's element, so that they can be the factors of a contraction.

The element then reads memory, and makes checks, where the program would not have. It may take the place of
the one that was written only if `lifting.harmless` proves that nothing in it fails.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from schemecu.arrays.staging import slicing
from schemecu.arrays.staging.folds import InnerFold
from schemecu.arrays.staging.places import ONE
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.values.scalars import BOOL, S64

# Gives the statements that take the place of a block, whose `If` has loads.
Unbranching: TypeAlias = Callable[[ir.Block, ir.If], ir.Body]


def _has_load(body: ir.Body) -> bool:
    return any(map(slicing.is_global_load, ir.walk(body)))


def _branch_with_load(statement: ir.Statement) -> ir.If | None:
    first = statement.body[0] if isinstance(statement, ir.Block) else None
    return first if isinstance(first, ir.If) and _has_load([first]) else None


def has_branching_loads(body: ir.Body) -> bool:
    return any(map(_branch_with_load, body))


def obligation(test: Scalar) -> ir.Check:
    """A check that is there to be proved needless, and so has no message."""
    return ir.Check(None, test, ir.Site("", (), None, None, ()), ())


def _checks(test: Scalar, truth: bool) -> ir.Body:
    """They fail unless a test has some truth. A comparison is put as one of an index, which can be proved."""
    body: ir.Body = []
    emit = partial(ir.append_let, body)
    let = test.definition if isinstance(test, Var) else None
    if let and let.op == "not":
        return _checks(let.operands[0], not truth)
    if let and let.op in ("lt", "le") and all(each.type is S64 for each in let.operands):
        low, high = let.operands if truth else reversed(let.operands)
        is_strict = (let.op == "lt") == truth
        test = emit("below", BOOL, low, high if is_strict else emit("add", S64, high, ONE))
    elif not truth:
        test = emit("not", BOOL, test)
    return [*body, obligation(test)]


def assume_taken(block: ir.Block, branch: ir.If) -> ir.Body:
    """Keeps only the way to the loads, and makes checks of the tests on it. Those of an idle `if` hold."""
    truth = _has_load(branch.then)
    *steps, last = branch.then if truth else branch.otherwise
    body = [*_checks(branch.test, truth), *steps]
    if isinstance(last, ir.Exit):
        return body + slicing.handing_on(last.values, last.values.values())
    if isinstance(last, ir.If) and _has_load([last]):
        return body + assume_taken(block, last)
    return [*body, ir.Block(block.position, block.results, [last])]


def hoist_loads(block: ir.Block, branch: ir.If) -> ir.Body:
    """The arithmetic on what is loaded stays in its arm, so a masked NaN or infinity is never used."""
    return [*_hoisted(branch.then), *_hoisted(branch.otherwise), block]


def _hoisted(arm: ir.Body) -> ir.Body:
    """Removes from an arm its loads, their indices and the checks before them."""
    if not _has_load(arm):
        return []
    *statements, last = arm
    if isinstance(last, ir.If):
        statements += [*_hoisted(last.then), *_hoisted(last.otherwise)]
    steps, _ = slicing.steps_of(statements, {})
    loads = [step for step in steps if _has_load([step.statement])]
    checks = [step for step in steps[: steps.index(loads[-1])] if step.acts] if loads else []
    moved = [step.statement for step in slicing.needed(steps, (), [*checks, *loads])]
    # The test may have taken the place of the check of a divisor, or of a domain.
    if any(isinstance(x, ir.Let) and (x.domain or slicing.may_divide_by_zero(x)) for x in ir.walk(moved)):
        moved = []
    arm[:] = [*(each for each in statements if each not in moved), last]
    return moved


def _has_effect(statement: ir.Statement) -> bool:
    acts = isinstance(statement, ir.Let) and statement.effect == "acts"
    return acts or isinstance(statement, ir.Assign | ir.Assume | ir.Loop)


def _sets_all(body: ir.Body, results: list[Var]) -> bool:
    """Whether each path through a block's body gives all its results."""
    match body[-1:]:
        case [ir.If(then=then, otherwise=otherwise)]:
            return _sets_all(then, results) and _sets_all(otherwise, results)
        case [ir.Exit(values=values)]:
            return len(values) == len(results)
    return False


def _uses(body: ir.Body) -> Counter[Scalar | ir.Buffer]:
    return Counter(operand for each in ir.walk(body) for operand in ir.operands_of(each))


def _has_optional_values(body: ir.Body) -> bool:
    """Whether a variable is set on only some paths, as `(and test k)` leaves one. A test then protects it."""
    uses = _uses(body)
    for block in (each for each in ir.walk(body) if isinstance(each, ir.Block)):
        outside = uses - _uses(block.body)
        escapes = any(variable in outside for each in ir.walk(block.body) for variable in ir.set_by(each))
        if escapes or not _sets_all(block.body, block.results):
            return True
    return False


def unbranched(builder: Builder, fold: InnerFold, unbranching: Unbranching) -> InnerFold:
    def rewritten(statement: ir.Statement) -> ir.Body:
        branch = _branch_with_load(statement)
        if branch and isinstance(statement, ir.Block) and not any(map(_has_effect, ir.walk([branch]))):
            return unbranching(statement, branch)
        return [statement]

    def element(*at: Scalar) -> Value:
        # A kernel must have the branches that the proof had, whatever it knows of the coordinates.
        scope, known, copies = builder.scope, builder.scope.known, [Var(each.type) for each in at]
        scope.body += slicing.bindings(copies, at)
        start, scope.known = len(scope.body), {}
        value = fold.element(*copies)
        scope.known = known
        if not _has_optional_values(scope.body):
            scope.body[start:] = [new for old in scope.body[start:] for new in rewritten(old)]
        return value

    return replace(fold, element=element, is_conditional=True)
