"""Which paths through a loop's body its fast copy has.

A path is *fast* if it comes to the next turn without running Python or a loop that polls. Where a slow one
branches off, a turn that has written nothing *retreats*: the first copy makes it again. After a write it is
too late for that, so the slow path is copied too, as a *detour*, and the turn is the last of the fast ones.
"""

from __future__ import annotations

from schemecu.native.target.nests import InnerLoop
from schemecu.native.target.steps import EVERYTHING, RAISES, Step, last_statements
from schemecu.offload import ir

_Tests = tuple[ir.Var, ...]


def _writes(statement: ir.Statement) -> bool:
    return isinstance(statement, ir.Assign) or (isinstance(statement, Step) and bool(statement.writes))


def _raises(body: ir.Body) -> bool:
    return all(isinstance(each, ir.Check) and each.site.message == RAISES for each in last_statements(body))


class Turn:
    """`statements` are those that another fast turn may follow. An arm is a branch with a truth."""

    def __init__(self, loop: ir.Loop, body: ir.Body) -> None:
        self._loop = loop
        self.statements: ir.Body = []
        # Each with the loop that it is in.
        self.inner_loops: dict[InnerLoop, ir.Loop] = {}
        # For each statement, the tests that say whether a fast turn of its own loop makes it.
        self.conditions: dict[ir.Statement, _Tests] = {}
        # The tests that every turn passes.
        self.known: ir.Known = {}
        # By branch: the tests that a turn passes unless it raises an error there.
        self.assertions: dict[ir.Statement, ir.Known] = {}
        self.retreats: set[tuple[ir.If, bool]] = set()
        self.detours: set[tuple[ir.If, bool]] = set()
        # What the detours in blocks hold, and the statements that may follow one.
        self.within_detours: ir.Body = []
        self.late: set[ir.Statement] = set()
        if self._is_fast(body, False):
            self._follow(body, False, (), False)

    def within(self, loop: ir.Loop) -> set[ir.Statement]:
        """Those of its `statements` that are in a loop."""
        return set(self.statements).intersection(ir.walk(loop.body))

    def _is_fast(self, body: ir.Body, in_block: bool) -> bool:
        """Whether some fast path goes through it, to the end of the turn or of the block that it is in."""
        for each in body:
            if isinstance(each, Step) and each.writes == EVERYTHING:
                return False
            if isinstance(each, ir.Block) and not self._is_fast(each.body, True):
                return False
        if isinstance(last := body[-1], ir.If):
            return self._is_fast(last.then, in_block) or self._is_fast(last.otherwise, in_block)
        if isinstance(last, ir.Repeat):
            return last.loop is self._loop or isinstance(last.loop, InnerLoop)
        if isinstance(last, InnerLoop):
            return self._is_fast(last.body, True)
        return in_block and isinstance(last, ir.Exit)

    def _follow(self, body: ir.Body, in_block: bool, tests: _Tests, has_written: bool) -> bool:
        """Says whether there may have been a write by its end."""
        for each in body:
            self.statements.append(each)
            self.conditions[each] = tests
            self.late.update([each] * bool(self.within_detours))
            if isinstance(each, ir.Block):
                has_written = self._follow(each.body, True, tests, has_written)
            elif isinstance(each, ir.If):
                has_written = self._branch(each, in_block, tests, has_written)
            elif isinstance(each, InnerLoop):
                around = [loop for loop in self.inner_loops if each in ir.walk(loop.body)]
                self.inner_loops[each] = around[-1] if around else self._loop
                # Its earlier turns may have made any of its writes.
                has_written |= any(map(_writes, ir.walk(each.body)))
                self._follow(each.body, True, (), has_written)
            has_written |= _writes(each)
        return has_written

    def _branch(self, branch: ir.If, in_block: bool, tests: _Tests, has_written: bool) -> bool:
        arms = {True: branch.then, False: branch.otherwise}
        fast = [truth for truth, arm in arms.items() if self._is_fast(arm, in_block)]
        tests += (branch.test,) * (len(fast) > 1)
        writes = [self._follow(arms[truth], in_block, tests, has_written) for truth in fast]
        if len(fast) == 1:
            slow = not fast[0]
            (self.detours if has_written else self.retreats).add((branch, slow))
            if has_written and in_block and any(isinstance(x, ir.Exit) for x in last_statements(arms[slow])):
                self.within_detours += ir.walk(arms[slow])
            if _raises(arms[slow]):
                self.assertions[branch] = ir.consequences(branch.test, fast[0])
            if not (tests or in_block):
                self.known = ir.consequences(branch.test, fast[0]) | self.known
        return any(writes)
