"""Which variables each variable's value comes from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from schemecu.offload import ir
from schemecu.offload.ir import Scalar, Var


class Dependence:
    def __init__(self, functions: Iterable[ir.Function]) -> None:
        # For results of blocks, variables of loops and cells: the values that they are given.
        self.given: dict[Var, list[Scalar]] = defaultdict(list)
        # The block of each result, and the tests that choose a path through each block.
        self.block_of: dict[Var, ir.Block] = {}
        self.tests: dict[ir.Block | None, list[Var]] = defaultdict(list)
        # The nearest block around each statement.
        self.around: dict[ir.Statement, ir.Block | None] = {}
        for function in functions:
            self._scan(function.body, None)

    def _scan(self, body: ir.Body, block: ir.Block | None) -> None:
        for statement in body:
            self.around[statement] = block
            match statement:
                case ir.Assign():
                    self.given[statement.cell].append(statement.value)
                case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
                    for variable, value in values.items():
                        self.given[variable].append(value)
                    if isinstance(statement, ir.Loop):
                        self._scan(statement.body, block)
                case ir.If():
                    self.tests[block].append(statement.test)
                    self._scan(statement.then, block)
                    self._scan(statement.otherwise, block)
                case ir.Block():
                    self.block_of.update(dict.fromkeys(statement.results, statement))
                    self._scan(statement.body, statement)

    def reached(
        self, roots: Iterable[Scalar], follows: Callable[[ir.Let], bool], through_tests: bool = True
    ) -> set[Var]:
        """The roots and what they come from, going through the operations that `follows` accepts."""
        found: set[Var] = set()
        pending = list(roots)
        while pending:
            variable = pending.pop()
            if not isinstance(variable, Var) or variable in found:
                continue
            found.add(variable)
            pending += self.given.get(variable, ())
            if variable.definition and follows(variable.definition):
                pending += variable.definition.operands
            if through_tests and variable in self.block_of:
                pending += self.tests[self.block_of[variable]]
        return found
