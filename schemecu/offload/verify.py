"""Checks the rules of `ir`. With SCHEMECU_VERIFY_IR=1, as in the tests, that follows each pass."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from schemecu.offload import ir
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.printing import printed
from schemecu.offload.types import leaf_types
from schemecu.settings import settings
from schemecu.values.scalars import BOOL


class MalformedIR(AssertionError):
    """A fault of the compiler, never of the program."""


def is_inspected() -> bool:
    return settings.verifies_ir or settings.prints_ir


def after_pass(name: str, function: ir.Function, inputs: Iterable[Var] = ()) -> None:
    """Prints what a pass has left, with SCHEMECU_PRINT_IR=1, and verifies it."""
    if settings.prints_ir:
        print(f";; after {name}\n{printed(function)}\n", file=sys.stderr)
    if settings.verifies_ir:
        verify(function, inputs)


def verify(function: ir.Function, inputs: Iterable[Var]) -> None:
    """`inputs` are the variables that a launch gives."""
    given = {*inputs, *(leaf for leaves in function.parameters for leaf in leaves)}
    verifier = _Verifier(function, given)
    if (available := verifier.follow(function.body, given)) is not None:
        verifier.statement = None
        verifier.use(function.results, available)
    types = tuple(each.type for each in function.results)
    verifier.require(types == tuple(leaf_types(function.result_type)), "the results have other types")


@dataclass
class _OpenBlock:
    """`exits` has the variables that are available at each of its exits."""

    block: ir.Block
    exits: list[set[Var]] = field(default_factory=list)


class _Verifier:
    """A variable is available where some path has set it, which may be beyond the block that does so.

    No more can be asked, since only a flag tells which alternative of a `Choice` has had its variables set.
    """

    def __init__(self, function: ir.Function, given: set[Var]) -> None:
        self._function = function
        self._defined = set(given)
        # The memory that array statements have yet to make.
        self._unmade = {
            x for each in ir.walk(function.body) if isinstance(each, ir.Collective) for x in each.results
        }
        self._blocks: list[_OpenBlock] = []
        self._loops: list[ir.Loop] = []
        self.statement: ir.Statement | None = None

    def require(self, holds: object, complaint: str) -> None:
        if not holds:
            raise MalformedIR(f"{complaint}\n{printed(self._function, self.statement)}")

    def use(self, scalars: Iterable[Scalar], available: set[Var]) -> None:
        is_set = all(isinstance(each, Const) or each in available for each in scalars)
        self.require(is_set, "a variable is used where no path has set it")

    def follow(self, body: ir.Body, available: set[Var]) -> set[Var] | None:
        """Adds to `available` what the statements set, and gives it; or None if no path gets past them."""
        after: set[Var] | None = available
        for statement in body:
            self.statement = statement
            self.require(after is not None, "no path reaches a statement")
            assert after is not None
            after = self._step(statement, after)
        ends_in_failure = body and isinstance(body[-1], ir.Check) and body[-1].test == Const(BOOL, False)
        return None if ends_in_failure else after

    def _step(self, statement: ir.Statement, available: set[Var]) -> set[Var] | None:
        match statement:
            case ir.Let():
                self.use(statement.operands, available)
                self._define([statement.target] if statement.target else [], available)
            case ir.Assign():
                self._bind({statement.cell: statement.value}, available)
                self.require(statement.cell not in self._defined, "a variable that is no cell is assigned")
                available.add(statement.cell)
            case ir.Check():
                self._test(statement.test, available)
                self.use(statement.values, available)
            case ir.Assume():
                self._test(statement.test, available)
            case ir.Block():
                return self._block(statement, available)
            case ir.Collective():
                self._collective(statement, available)
            case _:
                self._end_path(statement, available)
                return None
        return available

    def _collective(self, statement: ir.Collective, available: set[Var]) -> None:
        """The numbers that it gives are among the function's inputs."""
        self.use([each for each in statement.operands if isinstance(each, Scalar)], available)
        self.require(self._unmade.isdisjoint(statement.operands), "an array is used before it is made")
        self._unmade.difference_update(statement.results)
        outer, self._blocks, self._loops = (self._blocks, self._loops), [], []
        for region in statement.regions.values():
            self._define(region.parameters, inner := set(available))
            after, self.statement = self.follow(region.body, inner), statement
            self.require((after is None) == (region.results is None), "a region's end and results disagree")
            self.use(region.results or (), after or set())
        self._blocks, self._loops = outer

    def _block(self, block: ir.Block, available: set[Var]) -> set[Var] | None:
        is_one = len(block.body) == 1 and isinstance(block.body[0], ir.If | ir.Loop)
        self.require(is_one, "a block holds other than one branch or loop")
        self._blocks.append(_OpenBlock(block))
        self.follow(block.body, available)
        exits, self.statement = self._blocks.pop().exits, block
        if not exits:
            return None
        after = exits[0].union(*exits[1:])
        self._define(block.results, after)
        return after

    def _end_path(self, statement: ir.Statement, available: set[Var]) -> None:
        match statement:
            case ir.If():
                self._test(statement.test, available)
                self._follow_to_end(statement, statement.then, set(available))
                self._follow_to_end(statement, statement.otherwise, available)
            case ir.Loop():
                self._bind(statement.initial, available)
                self._define(statement.initial, available)
                self._loops.append(statement)
                self._follow_to_end(statement, statement.body, available)
                self._loops.pop()
            case ir.Repeat():
                self.require(statement.loop in self._loops, "a loop is repeated from outside it")
                self.require(statement.values.keys() == statement.loop.initial.keys(), "not its variables")
                self._bind(statement.values, available)
            case ir.Exit():
                self.require(self._blocks, "an exit is in no block")
                innermost = self._blocks[-1]
                self.require(
                    statement.values.keys() <= set(innermost.block.results), "not its block's results"
                )
                self._bind(statement.values, available)
                innermost.exits.append(available)

    def _follow_to_end(self, owner: ir.Statement, body: ir.Body, available: set[Var]) -> None:
        falls_through, self.statement = self.follow(body, available) is not None, owner
        self.require(not falls_through, "a path ends with no exit, repeat or failure")

    def _define(self, variables: Iterable[Var], available: set[Var]) -> None:
        for variable in variables:
            self.require(variable not in self._defined, "a variable is defined twice")
            self._defined.add(variable)
            available.add(variable)

    def _bind(self, values: Mapping[Var, Scalar], available: set[Var]) -> None:
        self.use(values.values(), available)
        agree = all(variable.type is value.type for variable, value in values.items())
        self.require(agree, "a variable is given a value of another type")

    def _test(self, test: Scalar, available: set[Var]) -> None:
        self.use([test], available)
        self.require(test.type is BOOL, "a test is not a boolean")
