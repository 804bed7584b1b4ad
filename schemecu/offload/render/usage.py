"""Which statements of a function are needed, and where each variable is used."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.offload.ranges.analysis import Facts

_MOST_DECLARED_BYTES = 48 << 10


def padded_bytes(buffer: Buffer) -> int:
    assert isinstance(buffer.length, Const)
    return -(-max(int(buffer.length.value), 1) * buffer.element.size // 16) * 16


class Usage:
    def __init__(self, function: ir.Function, facts: Facts) -> None:
        self._facts = facts
        self.dependence = Dependence([function])
        self.live: set[ir.Statement | Var] = set()
        self.counts: Counter[Var] = Counter()
        # Variables used in a list of statements other than their own, and those used outside it altogether.
        self.used_below: set[Var] = set()
        self.escaping: dict[Var, None] = {}
        self.buffers: dict[Buffer, None] = {}
        self.written: set[Buffer] = set()
        self.read: set[Buffer] = set()
        self.checks: list[ir.Check | ir.Let] = []
        # Whether threads may see each other's writes, by a barrier, a fence or a warp operation.
        self.synchronises = False
        self._homes: dict[Var, ir.Body] = {}
        self._mark(function, facts.needless)
        self._count(function.body, [])
        self._use(function.results, [function.body])

    def _mark(self, function: ir.Function, needless: set[ir.Check]) -> None:
        dependence = self.dependence
        defining: dict[Var, list[ir.Statement]] = defaultdict(list)
        pending: list[ir.Statement | Scalar | None] = [*function.results, *dependence.tests[None]]
        for statement in ir.walk(function.body):
            if isinstance(statement, ir.Assign):
                defining[statement.cell].append(statement)
            elif (isinstance(statement, ir.Loop | ir.Check) and statement not in needless) or (
                isinstance(statement, ir.Let) and statement.effect == "acts"
            ):
                pending.append(statement)
        while pending:
            thing = pending.pop()
            if not isinstance(thing, ir.Statement | Var) or thing in self.live:
                continue
            self.live.add(thing)
            if isinstance(thing, Var):
                pending += [thing.definition, dependence.block_of.get(thing), *defining[thing]]
                pending += dependence.given.get(thing, ())
                continue
            pending.append(dependence.around[thing])
            if isinstance(thing, ir.Block):
                pending += dependence.tests[thing]
            elif isinstance(thing, ir.Let):
                pending += thing.operands
            elif isinstance(thing, ir.Check):
                pending += [thing.test, *thing.values]

    @property
    def dynamic_shared_bytes(self) -> int:
        """What the launch must provide for the shared vectors: nothing, if they are few enough to declare."""
        total = sum(padded_bytes(each) for each in self.buffers if each.space == "shared")
        return total if total > _MOST_DECLARED_BYTES else 0

    def needed(self, body: ir.Body) -> ir.Body:
        """The statements to render, of a body that is needed itself."""
        return [each for each in body if each in self.live or isinstance(each, ir.If | ir.Exit | ir.Repeat)]

    def moves(self, values: dict[Var, Scalar]) -> dict[Var, Scalar]:
        return {each: value for each, value in values.items() if each in self.live and value is not each}

    def keep_named(self, scalars: Iterable[Scalar]) -> None:
        """They have further uses, so none may go into the expression that uses it."""
        self.used_below.update(each for each in scalars if isinstance(each, Var))

    def _use(self, scalars: Iterable[Scalar], path: list[ir.Body]) -> None:
        for variable in scalars:
            if isinstance(variable, Var):
                self.counts[variable] += 1
                home = self._homes.get(variable, path[0])
                if home is not path[-1]:
                    self.used_below.add(variable)
                if not any(home is each for each in path):
                    self.escaping[variable] = None

    def _count(self, body: ir.Body, outer: list[ir.Body]) -> None:
        self._count_in(body, [*outer, body])

    def _count_in(self, body: ir.Body, path: list[ir.Body]) -> None:
        for statement in self.needed(body):
            match statement:
                case ir.Let():
                    self._let(statement, path)
                case ir.Assign():
                    self._homes.setdefault(statement.cell, path[-1])
                    self._use([statement.value, statement.cell], path)
                case ir.Check():
                    self.checks.append(statement)
                    self._use([statement.test, *statement.values], path)
                case ir.If():
                    self._use([statement.test], path)
                    self._count(statement.then, path)
                    self._count(statement.otherwise, path)
                case ir.Block():
                    self._homes.update(dict.fromkeys(statement.results, path[-1]))
                    self._count_in(statement.body, path)
                case ir.Loop():
                    self._use(self.moves(statement.initial).values(), path)
                    self._homes.update(dict.fromkeys(statement.initial, path[-1]))
                    self._count(statement.body, path)
                case ir.Exit() | ir.Repeat():
                    self._use(self.moves(statement.values).values(), path)

    def _let(self, let: ir.Let, path: list[ir.Body]) -> None:
        self._use(let.operands, path)
        if self._facts.is_checked(let):
            self.checks.append(let)
            self._use(let.operands, path)
        if let.target:
            self._homes[let.target] = path[-1]
        if let.buffer:
            self.buffers[let.buffer] = None
            if let.op != "load":
                self.written.add(let.buffer)
            if let.op != "store":
                self.read.add(let.buffer)
        elif let.effect == "acts":
            self.synchronises = True

    def waits_on_others(self, loop: ir.Loop) -> bool:
        """Whether the loop's end depends on what other threads do, so that one's failure could prevent it."""
        tests = [each.test for each in ir.walk(loop.body) if isinstance(each, ir.If)]
        block = self.dependence.around[loop]
        tests = [test for test in tests if test in self.dependence.tests[block]]
        for variable in self.dependence.reached(tests, lambda let: True):
            let = variable.definition
            if let and (let.effect == "acts" or (let.buffer in self.written and let.buffer.space != "local")):
                return True
        return False
