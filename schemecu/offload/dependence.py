"""What code depends on: the variables that it takes from outside, and those that each value comes from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Scalar, Var
from schemecu.traversal import reachable


def free_in_body(body: ir.Body, results: Iterable[Scalar] = ()) -> list[Var | Buffer]:
    """What some code takes from outside itself, with all that its regions do."""
    used: dict[Scalar | Buffer, None] = dict.fromkeys(results)
    defined: set[object] = set()
    for statement in ir.walk(body):
        used.update(dict.fromkeys(ir.operands_of(statement)))
        defined.update(ir.results_of(statement))
        match statement:
            case ir.Let(target=None, buffer=Buffer(space="local") as buffer):
                defined.add(buffer)
            case ir.Block():
                defined.update(statement.results)
            case ir.Collective():
                for each in statement.regions.values():
                    used.update(dict.fromkeys(free_in_region(each)))
    return [each for each in used if isinstance(each, Var | Buffer) and each not in defined]


def free_in_region(code: ir.Region) -> list[Var | Buffer]:
    return [each for each in free_in_body(code.body, code.results or ()) if each not in code.parameters]


class Dependence:
    def __init__(self, functions: Iterable[ir.Function]) -> None:
        # For results of blocks, variables of loops and cells: the values that they are given.
        self.given: dict[Var, list[Scalar]] = defaultdict(list)
        # The statements that give them those values, and the stores into each buffer.
        self._givers: dict[Var | Buffer, list[ir.Statement]] = defaultdict(list)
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
                    self._givers[statement.cell].append(statement)
                case ir.Let(buffer=Buffer() as buffer, effect="acts"):
                    self._givers[buffer].append(statement)
                case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
                    for variable, value in values.items():
                        self.given[variable].append(value)
                        self._givers[variable].append(statement)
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

        def sources(variable: Var) -> list[Var]:
            found = [*self.given.get(variable, ())]
            if variable.definition and follows(variable.definition):
                found += variable.definition.operands
            if through_tests and variable in self.block_of:
                found += self.tests[self.block_of[variable]]
            return _variables(found)

        return reachable(_variables(roots), sources)

    def derived_from(self, source: Var) -> set[Var]:
        """The source and all that is computed from it. What a test on it chooses is not counted."""
        users: dict[Scalar, list[Var]] = defaultdict(list)
        lets = (
            (each.target, each.operands) for each in self.around if isinstance(each, ir.Let) and each.target
        )
        for variable, operands in (*self.given.items(), *lets):
            for operand in operands:
                users[operand].append(variable)
        return reachable([source], users.__getitem__)

    def steering(self, accesses: Iterable[ir.Let]) -> set[Var]:
        """All that decides whether some accesses are made, and at which indices."""

        def control(statement: ir.Statement) -> list[object]:
            return [*self.tests[self.around[statement]], self.around[statement]]

        def sources(thing: object) -> Iterable[object]:
            match thing:
                case ir.Let():
                    return (*control(thing), *thing.operands)
                case ir.Statement():
                    return control(thing)
                case Var(definition=ir.Let(buffer=Buffer(space="local") as buffer) as let):
                    return (*let.operands, *self._givers[buffer])
                case Var(definition=ir.Let() as let):
                    return let.operands
                case Var():
                    return (*self.given.get(thing, ()), *self._givers[thing])
            return ()

        roots = [each for access in accesses for each in (access.operands[0], *control(access))]
        return set(_variables(reachable(roots, sources)))


def _variables(things: Iterable[object]) -> list[Var]:
    return [each for each in things if isinstance(each, Var)]
