"""What comes before a run of a loop's fast turns: all that no turn changes, and the guards of its indices.

On a device, range analysis assumes such bounds and the launch tests them. It chooses them by the arguments of
a real launch, which a loop in the middle of a host procedure does not have.
"""

from __future__ import annotations

from dataclasses import replace

from schemecu.native.target.nests import InnerLoop, changing_variables
from schemecu.native.target.steps import (
    CHECKED,
    EVERYTHING,
    Step,
    appended,
    is_costly,
    reading,
    site_of,
    trial,
)
from schemecu.native.target.turns import Turn
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.values.scalars import BOOL, S64, ScalarType

# As in module.h. By a test and its truth in the turns that go on: for a counter on its left, and its right.
_RELATIONS = {
    ("lt", True): ("BELOW", "ABOVE"),
    ("le", True): ("UP_TO", "DOWN_TO"),
    ("lt", False): ("DOWN_TO", "UP_TO"),
    ("le", False): ("ABOVE", "BELOW"),
    ("eq", False): ("UNTIL", "UNTIL"),
}


def _repeated(ends: tuple[Scalar, ...], corners: int) -> tuple[Scalar, ...]:
    """The ends of a value, as a loop within its own sees them."""
    return ends * (corners // len(ends))


class Preheader:
    """`hoisted` has the statements that the fast turns can do without, and `copies` their results.

    If the loop `is_counted`, one of those is a test that is sure to pass in each of the next `count` turns.
    With those of its inner loops, each stands for `weight` turns. `proved` has the operations that cannot
    overflow in any, and `inner_counts` the turns of each inner loop that makes the same number each time.
    """

    def __init__(self, loop: ir.Loop, turn: Turn) -> None:
        self._turn = turn
        repeats = [each for each in turn.statements if isinstance(each, ir.Repeat) and each.loop is loop]
        self.changing = changing_variables(loop, repeats)
        self._varying: set[Scalar | None] = {*self.changing}
        for each in (*turn.statements, *turn.within_detours):
            self._varying.update(ir.set_by(each))
        # The code, in runs. Each but the last ends with a test that must hold.
        self._runs: list[ir.Body] = [[]]
        self._required: list[Var] = []
        # Whether all holds that is guarded at its ends. No other guard depends on that.
        self._holds_at_ends: Scalar = TRUE
        self._results: dict[tuple[str, bool, tuple[Scalar, ...]], Var] = {}
        self.has_guards = self.is_counted = False
        self.hoisted: set[ir.Statement] = set()
        self.proved: set[ir.Statement] = set()
        self.copies: dict[Scalar, Scalar] = {}
        # The values of each integer that moves by equal steps, in the first turn and the last. Each inner
        # loop around it doubles them: those in its own first turn, and then those in its last.
        self._ends: dict[Scalar, tuple[Scalar, ...]] = {}
        self._hoist()
        self.steps: dict[ir.Loop, dict[Var, Scalar]] = {
            each: self._steps_of(list(each.initial), each.repeats) for each in turn.inner_loops
        }
        self.steps[loop] = self._steps_of(self.changing, repeats)
        self.inner_counts = {each: count for each in turn.inner_loops if (count := self._count_inner(each))}
        self.weight = self._weight(loop)
        self.count = self._count_turns(self.steps[loop])
        self._guard_ends()

    def as_block(self, is_skipped: Var) -> ir.Block:
        """Its result says whether the fast turns can be made."""
        holds = Var(BOOL)
        rest: ir.Body = [*self._runs[-1], ir.Exit(None, {holds: self._holds_at_ends})]
        for run, test in zip(self._runs[-2::-1], reversed(self._required), strict=True):
            rest = [*run, ir.If(None, test, rest, [ir.Exit(None, {holds: FALSE})])]
        return ir.Block(None, [holds], [ir.If(None, is_skipped, [ir.Exit(None, {holds: FALSE})], rest)])

    def guards_left(self, loop: ir.Loop) -> int:
        """How many the fast turns still make in a loop."""
        return len([*filter(site_of, self._turn.within(loop) - self.hoisted - self.proved)])

    def require_apart(self, written: Scalar, read: list[Scalar]) -> bool:
        """Guards the fast turns against an overlap of views. Says whether it can: all must be hoisted."""
        if not {written, *read}.issubset(self.copies.values()):
            return False
        for view in read:
            self._require_at_end(self._value("are_apart($0, $1)", BOOL, view, written))
        return True

    def _copy_of(self, scalar: Scalar) -> Scalar:
        return self.copies.get(scalar, scalar)

    def _value(self, template: str, type_: ScalarType, *operands: Scalar) -> Var:
        return appended(reading(template, *operands), type_, self._runs[-1])

    def _compared(self, op: str, operands: tuple[Scalar, ...], truth: bool = True) -> Var:
        outcome = ir.append_let(self._runs[-1], op, BOOL, *operands)
        return outcome if truth else self._value("!$0", BOOL, outcome)

    def _require(self, test: Scalar) -> None:
        assert isinstance(test, Var)
        self._required.append(test)
        self._runs.append([])

    def _require_at_end(self, test: Scalar) -> None:
        self._holds_at_ends = self._value("$0 & $1", BOOL, self._holds_at_ends, test)

    def _tried(self, test: str, *operands: Scalar, is_end: bool = False) -> Var:
        if (key := (test, is_end, operands)) not in self._results:
            both = self._value(*trial(test, S64), *operands)
            (self._require_at_end if is_end else self._require)(self._value("$0.ok", BOOL, both))
            self._results[key] = self._value("$0.value", S64, both)
        return self._results[key]

    def _exact(self, op: str, *operands: Scalar, is_end: bool = False) -> Var:
        return self._tried(f"{CHECKED[op]}($0, $1, &TRIED)", *operands, is_end=is_end)

    # Invariants

    def _hoist(self) -> None:
        turn = self._turn
        written = {each.writes for each in turn.statements if isinstance(each, Step) and each.writes}
        for each in turn.statements:
            if not self._varying.isdisjoint(ir.operands_of(each)):
                continue
            if isinstance(each, ir.Check) and isinstance(each.test, Var):
                self._require(self._copy_of(each.test))
                self.hoisted.add(each)
                self.has_guards = True
            elif isinstance(each, Step) and (
                each.is_new
                or each.is_pinned
                or each.part in (*written, EVERYTHING)
                or (each.is_changeable and each in turn.late)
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

    def _steps_of(self, variables: list[Var], repeats: list[ir.Repeat]) -> dict[Var, Scalar]:
        return {each: step for each in variables if (step := self._step_of(each, repeats))}

    def _step_of(self, counter: Var, repeats: list[ir.Repeat]) -> Scalar | None:
        """The invariant that each turn adds to an integer, if it does."""
        steps: set[tuple[str, Scalar]] = set()
        for repeat in repeats:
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
        return self._copy_of(step) if way == "add" else self._exact(way, Const(S64, 0), self._copy_of(step))

    def _count(
        self, known: ir.Known, steps: dict[Var, Scalar], firsts: dict[Var, Scalar], most: Scalar
    ) -> tuple[Var, Var] | None:
        """A number of turns that all go on, by a test of a counter in `firsts`; and that counter."""
        for variable, truth in known.items():
            test = variable.definition or ir.Let(None, None, "", ())
            for side, relation in enumerate(_RELATIONS.get((test.op, truth), ())):
                counter, limit = test.operands[side], test.operands[1 - side]
                if isinstance(counter, Var) and counter in firsts and limit not in self._varying:
                    self.copies[variable] = Const(BOOL, truth)
                    self.hoisted.add(test)
                    operands = firsts[counter], steps[counter], self._copy_of(limit), most
                    return self._tried(f"count_turns($0, $1, $2, {relation}, $3, &TRIED)", *operands), counter
        return None

    def _last(self, first: Scalar, step: Scalar, count: Scalar) -> Var:
        return self._tried("last_value($0, $1, $2, &TRIED)", first, step, count)

    def _count_turns(self, steps: dict[Var, Scalar]) -> Scalar:
        if self.inner_counts:
            self._require(self._value("$0 <= LONGEST_INNER", BOOL, self.weight))
        # Turns that may allocate must be polled as often as in any loop.
        is_light = self.inner_counts and not is_costly(self._turn.statements)
        bound = "NEST_TURNS / $0" if is_light else "scm_min(turns, NEST_TURNS / $0)"
        most = self._value(bound, S64, self.weight)
        if not (found := self._count(self._turn.known, steps, {each: each for each in steps}, most)):
            return most
        self.is_counted = True
        self._ends |= {each: (each, self._last(each, step, found[0])) for each, step in steps.items()}
        return found[0]

    # Inner loops

    def _count_inner(self, inner: InnerLoop) -> Scalar | None:
        steps = self.steps[inner]
        firsts = {x: self._copy_of(inner.initial[x]) for x in steps if inner.initial[x] not in self._varying}
        most = self._value("LONGEST_INNER", S64)
        if not (found := self._count({inner.test: inner.truth}, steps, firsts, most)):
            return None
        (count, counter), test = found, inner.test.definition
        assert test
        # Those turns must be all: the next value of the counter ends the loop.
        final = self._exact("add", self._last(firsts[counter], steps[counter], count), steps[counter])
        operands = tuple([final if each is counter else self._copy_of(each) for each in test.operands])
        self._require(self._compared(test.op, operands, not inner.truth))
        return count

    def _weight(self, loop: ir.Loop) -> Scalar:
        total: Scalar = Const(S64, 1)
        for inner in [each for each in self.inner_counts if self._turn.inner_loops[each] is loop]:
            total = self._exact(
                "add", total, self._exact("mul", self.inner_counts[inner], self._weight(inner))
            )
        return total

    def _corners(self, loop: ir.Loop) -> int:
        """How many ends its counters have."""
        outer = self._turn.inner_loops.get(loop) if isinstance(loop, InnerLoop) else None
        return 2 * self._corners(outer) if outer else 2

    def _find_inner_ends(self, inner: InnerLoop) -> None:
        for counter, step in self.steps[inner].items():
            if ends := self._ends_of(inner.initial[counter]):
                firsts = _repeated(ends, self._corners(inner) // 2)
                lasts = [self._last(each, step, self.inner_counts[inner]) for each in firsts]
                self._ends[counter] = *firsts, *lasts

    # Guards at the ends

    def _ends_of(self, scalar: Scalar) -> tuple[Scalar, ...] | None:
        return self._ends.get(scalar) if scalar in self._varying else (self._copy_of(scalar),)

    def _guard_ends(self) -> None:
        """An index that only some turns use may well be out of range at an end, unless data choose those."""
        data: set[Scalar | None] = set()
        for each in [each for each in self._turn.statements if each not in self.hoisted]:
            if isinstance(each, ir.Let):
                self._guard_overflow(each)
                uses = set(each.operands)
                if (uses & data and uses.isdisjoint(self._ends)) or (
                    isinstance(each, Step) and each.is_changeable
                ):
                    data.add(each.target)
            elif isinstance(each, InnerLoop) and each in self.inner_counts:
                self._find_inner_ends(each)
            elif data.issuperset(self._turn.conditions[each]):
                if isinstance(each, ir.Check):
                    self._guard_index(each)
                for test, truth in self._turn.assertions.get(each, {}).items():
                    self._guard_assertion(test, truth)

    def _ends_of_operands(self, let: ir.Let) -> list[tuple[Scalar, ...]]:
        """Nothing, unless both have ends."""
        first, second = map(self._ends_of, let.operands)
        if not (first and second):
            return []
        corners = max(len(first), len(second))
        return list(zip(_repeated(first, corners), _repeated(second, corners), strict=True))

    def _guard_overflow(self, let: ir.Let) -> None:
        if not (let.target and let.overflow and let.op in CHECKED):
            return
        is_linear = let.op != "mul" or not self._varying.issuperset(let.operands)
        if is_linear and (pairs := self._ends_of_operands(let)):
            self._ends[let.target] = tuple([self._exact(let.op, *pair, is_end=True) for pair in pairs])
            self.proved.add(let)

    def _guard_assertion(self, test: Var, truth: bool) -> None:
        """Such as a helper makes of its indices."""
        let = test.definition
        is_known = isinstance(self._copy_of(test), Const)
        if is_known or not (let and let.op in ("lt", "le") and let in self._turn.conditions):
            return
        if pairs := self._ends_of_operands(let):
            for pair in dict.fromkeys(pairs):
                self._require_at_end(self._compared(let.op, pair, truth))
            self.copies[test] = Const(BOOL, truth)
            self.hoisted.add(let)
            self.has_guards = True

    def _guard_index(self, check: ir.Check) -> None:
        match check.test:
            case Var(definition=ir.Let(op="below", operands=[index, length])):
                if index in self._ends and length not in self._varying:
                    for end in dict.fromkeys(self._ends[index]):
                        self._require_at_end(self._compared("below", (end, self._copy_of(length))))
                    self.hoisted.add(check)
                    self.has_guards = True
