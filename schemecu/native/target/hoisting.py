"""What comes before a run of a loop's fast turns: all that no turn changes, and the guards of its indices.

On a device, range analysis assumes such bounds and the launch tests them. It chooses them by the arguments of
a real launch, which a loop in the middle of a host procedure does not have.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from schemecu.native.target.steps import CHECKED, EVERYTHING, Step, appended, trial
from schemecu.native.target.turns import Turn
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Scalar, Var
from schemecu.values.scalars import BOOL, S64

# As in module.h. By a test and its truth in the turns that go on: for a counter on its left, and its right.
_RELATIONS = {
    ("lt", True): ("BELOW", "ABOVE"),
    ("le", True): ("UP_TO", "DOWN_TO"),
    ("lt", False): ("DOWN_TO", "UP_TO"),
    ("le", False): ("ABOVE", "BELOW"),
    ("eq", False): ("UNTIL", "UNTIL"),
}


class Preheader:
    """`hoisted` has the statements that the fast turns can do without, and `copies` their results.

    If the loop `is_counted`, one of those is a test that is sure to pass in each of the next `count` turns.
    """

    def __init__(self, loop: ir.Loop, turn: Turn) -> None:
        self._repeats = [each for each in turn.statements if isinstance(each, ir.Repeat)]
        self.changing = [
            each for each in loop.initial if any(x.values[each] is not each for x in self._repeats)
        ]
        self._varying: set[Scalar | None] = {*self.changing}
        for each in (*turn.statements, *turn.within_detours):
            self._varying.update(ir.set_by(each))
        # The code, in runs. Each but the last ends with a test that must hold.
        self._runs: list[ir.Body] = [[]]
        self._required: list[Var] = []
        # Whether all holds that is guarded at its ends. No other guard depends on that.
        self._holds_at_ends: Scalar = TRUE
        self.has_guards = False
        self.hoisted: set[ir.Statement] = set()
        self.copies: dict[Scalar, Scalar] = {}
        # The first and the last value of each integer that moves by equal steps.
        self._ends: dict[Scalar, tuple[Scalar, Scalar]] = {}
        self._hoist(turn.statements, turn.late)
        self.is_counted = False
        self.count = self._count_turns(turn.known)

    def as_block(self, is_skipped: Var) -> ir.Block:
        """Its result says whether the fast turns can be made."""
        holds = Var(BOOL)
        rest: ir.Body = [*self._runs[-1], ir.Exit(None, {holds: self._holds_at_ends})]
        for run, test in zip(self._runs[-2::-1], reversed(self._required), strict=True):
            rest = [*run, ir.If(None, test, rest, [ir.Exit(None, {holds: FALSE})])]
        return ir.Block(None, [holds], [ir.If(None, is_skipped, [ir.Exit(None, {holds: FALSE})], rest)])

    def _copy_of(self, scalar: Scalar) -> Scalar:
        return self.copies.get(scalar, scalar)

    def _require(self, test: Scalar) -> None:
        assert isinstance(test, Var)
        self._required.append(test)
        self._runs.append([])

    def _require_at_end(self, test: Scalar) -> None:
        both = Step(None, None, "$0 & $1", (self._holds_at_ends, test))
        self._holds_at_ends = appended(both, BOOL, self._runs[-1])

    def _tried(self, test: str, *operands: Scalar, is_end: bool = False) -> Var:
        template, type_ = trial(test, S64)
        both = appended(Step(None, None, template, operands, "reads"), type_, self._runs[-1])
        holds = appended(Step(None, None, "$0.ok", (both,)), BOOL, self._runs[-1])
        (self._require_at_end if is_end else self._require)(holds)
        return appended(Step(None, None, "$0.value", (both,)), S64, self._runs[-1])

    def _exact(self, op: str, *operands: Scalar, is_end: bool = False) -> Var:
        return self._tried(f"{CHECKED[op]}($0, $1, &TRIED)", *operands, is_end=is_end)

    def _hoist(self, turn: ir.Body, late: Container[ir.Statement]) -> None:
        written = {each.writes for each in turn if isinstance(each, Step) and each.writes} | {EVERYTHING}
        for each in turn:
            if not self._varying.isdisjoint(ir.operands_of(each)):
                continue
            if isinstance(each, ir.Check) and isinstance(each.test, Var):
                self._require(self._copy_of(each.test))
                self.hoisted.add(each)
                self.has_guards = True
            elif isinstance(each, Step) and (
                each.is_new or each.is_pinned or each.part in written or (each.is_changeable and each in late)
            ):
                continue
            elif isinstance(each, ir.Let) and each.effect != "acts":
                self._hoist_operation(each)

    def _hoist_operation(self, let: ir.Let) -> None:
        assert let.target
        operands = tuple(map(self._copy_of, let.operands))
        if let.overflow and let.op in CHECKED:
            self.copies[let.target] = self._exact(let.op, *operands)
        else:
            moved = replace(let, operands=operands, overflow=None)
            self.copies[let.target] = appended(moved, let.target.type, self._runs[-1])
        self.hoisted.add(let)
        self._varying.remove(let.target)

    # Counters

    def _step_of(self, counter: Var) -> Scalar | None:
        """The invariant that each turn adds to an integer, if it does."""
        steps: set[tuple[str, Scalar]] = set()
        for repeat in self._repeats:
            match repeat.values[counter]:
                case Var(definition=ir.Let(op="add" | "sub" as op, operands=[own, step])) if own is counter:
                    steps.add((op, step))
                case Var(definition=ir.Let(op="add", operands=[step, own])) if own is counter:
                    steps.add(("add", step))
                case _:
                    return None
        way, step = steps.pop()
        if steps or counter.type is not S64 or step in self._varying:
            return None
        return (
            self._copy_of(step) if way == "add" else self._exact(way, ir.Const(S64, 0), self._copy_of(step))
        )

    def _count_turns(self, known: ir.Known) -> Scalar:
        steps = {each: step for each in self.changing if (step := self._step_of(each))}
        for variable, truth in known.items():
            test = variable.definition or ir.Let(None, None, "", ())
            for side, relation in enumerate(_RELATIONS.get((test.op, truth), ())):
                counter, limit = test.operands[side], test.operands[1 - side]
                if isinstance(counter, Var) and counter in steps and limit not in self._varying:
                    text = f"count_turns($0, $1, $2, {relation}, turns, &TRIED)"
                    count = self._tried(text, counter, steps[counter], self._copy_of(limit))
                    for each, step in steps.items():
                        self._ends[each] = (
                            each,
                            self._tried("last_value($0, $1, $2, &TRIED)", each, step, count),
                        )
                    self.is_counted, self.copies[variable] = True, ir.Const(BOOL, truth)
                    self.hoisted.add(test)
                    return count
        return appended(Step(None, None, "turns", (), "reads"), S64, self._runs[-1])

    def _ends_of(self, scalar: Scalar) -> tuple[Scalar, Scalar] | None:
        return self._ends.get(scalar) if scalar in self._varying else (self._copy_of(scalar),) * 2

    def takes_overflow(self, let: ir.Let) -> bool:
        """If its result moves by equal steps, it is guarded at both ends instead."""
        if not (let.target and let.overflow and let.op in CHECKED):
            return False
        first, second = map(self._ends_of, let.operands)
        if not (first and second) or (let.op == "mul" and self._varying.issuperset(let.operands)):
            return False
        low, high = [self._exact(let.op, *pair, is_end=True) for pair in zip(first, second, strict=True)]
        self._ends[let.target] = low, high
        return True

    def takes_index(self, check: ir.Check) -> bool:
        """The same, for the guard of an index."""
        match check.test:
            case Var(definition=ir.Let(op="below", operands=[index, length])):
                if index in self._ends and length not in self._varying:
                    for end in self._ends[index]:
                        test = ir.Let(None, None, "below", (end, self._copy_of(length)))
                        self._require_at_end(appended(test, BOOL, self._runs[-1]))
                    self.has_guards = True
                    return True
        return False
