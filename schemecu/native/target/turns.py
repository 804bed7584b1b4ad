"""Which paths through a loop's body its fast copy has.

A path is *fast* if it comes to the next turn without running Python or another loop. Where a slow one
branches off, a turn that has written nothing *retreats*: the first copy makes it again. After a write it is
too late for that, so the slow path is copied too, as a *detour*, and the turn is the last of the fast ones.
"""

from __future__ import annotations

from collections.abc import Iterator

from schemecu.native.target.steps import EVERYTHING, Step
from schemecu.offload import ir


def last_statements(body: ir.Body) -> Iterator[ir.Statement]:
    if isinstance(last := body[-1], ir.If):
        yield from (*last_statements(last.then), *last_statements(last.otherwise))
    else:
        yield last


class Turn:
    """`statements` are those that another fast turn may follow. An arm is a branch with a truth."""

    def __init__(self, loop: ir.Loop, body: ir.Body) -> None:
        self._loop = loop
        self.statements: ir.Body = []
        # The statements that every turn makes, and the tests that it passes.
        self.sure: set[ir.Statement] = set()
        self.known: ir.Known = {}
        self.retreats: set[tuple[ir.If, bool]] = set()
        self.detours: set[tuple[ir.If, bool]] = set()
        # What the detours in blocks hold, and the statements that may follow one.
        self.within_detours: ir.Body = []
        self.late: set[ir.Statement] = set()
        if self._is_fast(body, False):
            self._follow(body, False, True, False)

    def _is_fast(self, body: ir.Body, in_block: bool) -> bool:
        """Whether some fast path goes through it, to the end of the turn or of the block that it is in."""
        for each in body:
            if isinstance(each, Step) and each.writes == EVERYTHING:
                return False
            if isinstance(each, ir.Block) and not self._is_fast(each.body, True):
                return False
        if isinstance(last := body[-1], ir.If):
            return self._is_fast(last.then, in_block) or self._is_fast(last.otherwise, in_block)
        return (
            isinstance(last, ir.Exit) if in_block else isinstance(last, ir.Repeat) and last.loop is self._loop
        )

    def _follow(self, body: ir.Body, in_block: bool, is_sure: bool, has_written: bool) -> bool:
        """Says whether there may have been a write by its end."""
        for each in body:
            self.statements.append(each)
            self.sure.update([each] * is_sure)
            self.late.update([each] * bool(self.within_detours))
            if isinstance(each, ir.Block):
                has_written = self._follow(each.body, True, is_sure, has_written)
            elif isinstance(each, ir.If):
                has_written = self._branch(each, in_block, is_sure, has_written)
            has_written |= isinstance(each, ir.Assign) or (isinstance(each, Step) and bool(each.writes))
        return has_written

    def _branch(self, branch: ir.If, in_block: bool, is_sure: bool, has_written: bool) -> bool:
        arms = {True: branch.then, False: branch.otherwise}
        fast = [truth for truth, arm in arms.items() if self._is_fast(arm, in_block)]
        is_sure &= len(fast) == 1
        writes = [self._follow(arms[truth], in_block, is_sure, has_written) for truth in fast]
        if len(fast) == 1:
            slow = not fast[0]
            (self.detours if has_written else self.retreats).add((branch, slow))
            if has_written and in_block and any(isinstance(x, ir.Exit) for x in last_statements(arms[slow])):
                self.within_detours += ir.walk(arms[slow])
            if is_sure and not in_block:
                self.known = ir.consequences(branch.test, fast[0]) | self.known
        return any(writes)
