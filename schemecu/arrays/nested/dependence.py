"""The dependence graph of a function of lanes, from which slices are cut."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple, TypeAlias

from schemecu.arrays.staging.slicing import may_divide_by_zero
from schemecu.arrays.tracing.lanes import is_local
from schemecu.arrays.tracing.statements import Frame, Map
from schemecu.arrays.tracing.tables import is_safe_load
from schemecu.offload import ir
from schemecu.offload.dependence import free_in_region
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.traversal import reachable

Dependency: TypeAlias = ir.Statement | Var | Buffer


class Leg(NamedTuple):
    """A part of the way to a statement: a body, the statement in it to go into, and the body to go on in."""

    body: ir.Body
    statement: ir.Statement
    inner: ir.Body | None

    @property
    def test(self) -> Var:
        assert isinstance(self.statement, ir.If)
        return self.statement.test

    @property
    def truth(self) -> bool:
        """Of the test, on this way."""
        return isinstance(self.statement, ir.If) and self.inner is self.statement.then

    @property
    def before(self) -> ir.Body:
        return self.body[: self.body.index(self.statement)]


def relies_on_checks(statement: ir.Statement) -> bool:
    """Whether it could go astray, or never end, in a lane that has failed an earlier check."""
    if isinstance(statement, ir.Let):
        is_access = statement.buffer is not None and not is_safe_load(statement)
        return is_access or statement.effect == "acts" or may_divide_by_zero(statement)
    return isinstance(statement, ir.Loop)


def is_effect(node: Dependency) -> bool:
    """Whether it prints, or the like. As a check is, it is run even if nothing uses it."""
    return isinstance(node, ir.Let) and node.effect == "acts" and not node.buffer


class LaneGraph:
    """Its leaves are the lanes, the inputs, and the results of collective statements."""

    def __init__(self, root: Frame) -> None:
        self.sources: dict[Dependency, list[Dependency]] = defaultdict(list)
        # Statements in the order written, and frames where they end.
        self.order: dict[ir.Statement | Frame, int] = {}
        self.frame_of: dict[Dependency, Frame] = {}
        # The outermost loop around a node.
        self.loop_of: dict[Dependency, ir.Loop] = {}
        self.makers: dict[Dependency, ir.Collective | Frame] = {}
        self.maps: dict[Frame, Map] = {}
        self.checks: list[ir.Statement] = []
        self._around: dict[ir.Statement, tuple[ir.Body, ir.Statement | None]] = {}
        self._writers: dict[Dependency, list[ir.Statement]] = defaultdict(list)
        self._repeated: set[ir.Statement] = set()
        self._needs: dict[ir.Statement, set[Dependency]] = {}
        self._scan_frame(root, None)
        for statement in self._around:
            self.sources[statement] += self.uses(statement, self._operands(statement))

    def _scan_frame(self, frame: Frame, owner: Map | None) -> None:
        self._scan(frame.body, owner, owner, frame, None)
        self.order[frame], self.makers[frame.end] = len(self.order), frame

    def _scan(
        self,
        body: ir.Body,
        owner: ir.Statement | None,
        control: ir.Statement | None,
        frame: Frame,
        loop: ir.Loop | None,
    ) -> None:
        for statement in body:
            self.order[statement], self._around[statement] = len(self.order), (body, owner)
            self.sources[statement] += [control] if control else []
            self.checks += [statement] * (is_effect(statement) or isinstance(statement, ir.Check))
            defined: Iterable[Var] = ()
            match statement:
                case ir.Let(target=Var() as target):
                    defined = [target]
                    self.sources[target].append(statement)
                case ir.Let(buffer=Buffer() as place) | ir.Assign(cell=place):
                    self._writers[place].append(statement)
                case ir.Exit(values=values) | ir.Repeat(values=values):
                    self._given(statement, values)
                case ir.If():
                    self._scan(statement.then, statement, statement, frame, loop)
                    self._scan(statement.otherwise, statement, statement, frame, loop)
                case ir.Block():
                    defined = statement.results
                    self._scan(statement.body, statement, control, frame, loop)
                case ir.Loop():
                    self._given(statement, statement.initial)
                    self.sources[statement] += statement.repeats
                    self._repeated.update(ir.before_repeat(statement))
                    self.loop_of.update(dict.fromkeys(statement.initial, loop or statement))
                    self._scan(statement.body, statement, statement, frame, loop or statement)
                    defined = statement.initial
                case ir.Collective():
                    self.makers.update(dict.fromkeys(statement.results, statement))
                    if isinstance(statement, Map):
                        self.maps[statement.frame] = statement
                        self._scan_frame(statement.frame, statement)
            self.frame_of.update(dict.fromkeys((statement, *defined), frame))
            if loop:
                self.loop_of.update(dict.fromkeys((statement, *defined), loop))

    def _given(self, statement: ir.Statement, values: dict[Var, Scalar]) -> None:
        for variable, value in values.items():
            self.sources[variable] += [statement, value] if isinstance(value, Var) else [statement]

    def _operands(self, statement: ir.Statement) -> Iterable[Scalar | Buffer]:
        if isinstance(statement, ir.Exit | ir.Repeat | ir.Loop):
            return ()
        if not isinstance(statement, ir.Collective) or isinstance(statement, Map):
            return ir.operands_of(statement)
        free = [each for code in statement.regions.values() for each in free_in_region(code)]
        return [each for each in (*statement.operands, *free) if each not in statement.results]

    def uses(self, statement: ir.Statement, operands: Iterable[Scalar | Buffer]) -> list[Dependency]:
        """For a cell or a local vector, those are the statements that may have written it."""
        found: list[Dependency] = []
        for operand in operands:
            if isinstance(operand, Var | Buffer) and (operand in self._writers or is_local(operand)):
                found += [each for each in self._writers[operand] if self._may_precede(each, statement)]
            elif not isinstance(operand, Const):
                assert isinstance(operand, Var | Buffer)
                found.append(operand)
        return found

    def used_by(self, statement: ir.Collective, region: str) -> list[Dependency]:
        return self.uses(statement, free_in_region(statement.regions[region]))

    def _may_precede(self, first: ir.Statement, second: ir.Statement) -> bool:
        if first in self._repeated and self.loop_of[first] is self.loop_of.get(second):
            return True
        legs = zip(self.way_to(first), self.way_to(second), strict=False)
        are_apart = any(
            one.statement is other.statement and one.inner is not other.inner for one, other in legs
        )
        return self.order[first] < self.order[second] and not are_apart

    def way_to(self, statement: ir.Statement | None) -> list[Leg]:
        """From the start of the function."""
        way: list[Leg] = []
        inner = statement.frame.body if isinstance(statement, Map) else None
        while statement:
            body, owner = self._around[statement]
            way.append(Leg(body, statement, inner))
            statement, inner = owner, body
        return way[::-1]

    def reached(self, roots: Iterable[Dependency], stops: Container[Dependency] = ()) -> set[Dependency]:
        """The roots and all that they need. What only the `stops` need is left out."""
        return reachable(roots, lambda node: () if node in stops else self.sources.get(node, ()))

    def needs(self, statement: ir.Statement) -> set[Dependency]:
        if statement not in self._needs:
            self._needs[statement] = self.reached([statement])
        return self._needs[statement]
