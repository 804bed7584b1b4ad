"""Walks a unit's functions, and gathers what the renderer may rely on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.lowering.numbers import DIVISIONS, TRUNCATIONS
from schemecu.offload.ranges import intervals, loops, reals
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.ranges.demand import Demands
from schemecu.offload.ranges.intervals import Range, exactly
from schemecu.offload.ranges.knowledge import Knowledge, Point, gaps, shifted

if TYPE_CHECKING:
    from schemecu.offload.unit import Unit

# The operations whose operands are about as large as their result, or smaller.
_PROPORTIONAL = ("add", "sub", "mul", "neg", "shl", "convert")
_LONGEST_SUM = 4
_OFFSETS = Range(-128, 127)


@dataclass
class Facts:
    """`ranges` has each integer variable's, and `operands` those of each operation's at that place.

    `overflowing` has the operations whose result may be lost, with the range of the exact one. Those that
    are not `wrapping` are checked. A `near` modulo is of a number within one period of its result.
    """

    ranges: dict[Var, Range] = field(default_factory=dict)
    operands: dict[ir.Let, list[Range | None]] = field(default_factory=dict)
    overflowing: dict[ir.Let, Range] = field(default_factory=dict)
    wrapping: set[ir.Let] = field(default_factory=set)
    needless: set[ir.Check] = field(default_factory=set)
    near: set[ir.Let] = field(default_factory=set)

    def is_checked(self, let: ir.Let) -> bool:
        return let in self.overflowing and let not in self.wrapping


def analyse(unit: Unit, assumptions: Assumptions) -> Facts:
    indices: list[Scalar] = []
    tested: list[Scalar] = []
    for function in unit.functions.values():
        for let in ir.walk(function.body):
            if isinstance(let, ir.Let) and (let.buffer or let.op == "below"):
                indices += let.operands[: 1 if let.buffer else 2]
            elif isinstance(let, ir.Let) and let.op in ("lt", "le", "eq", *DIVISIONS):
                tested += [each for each in let.operands if each.type.is_integer]
    dependence = Dependence(unit.functions.values())
    sizes = dependence.reached(indices + tested, lambda let: let.effect == "pure")
    indexing = dependence.reached(indices, lambda let: let.op in _PROPORTIONAL, through_tests=False)
    # A sum of sizes, such as the dividend in (modulo (+ i 1) n), is as likely to stay small as an index.
    indexing |= {each for each in sizes if _is_sum_of_sizes(each)}
    demands = Demands(list(unit.functions.values()), dependence)
    walk = _Walk(Knowledge(unit, assumptions, demands, sizes, indexing))
    for function in unit.functions.values():
        walk.function(function)
    return walk.facts


def _is_sum_of_sizes(scalar: Scalar, depth: int = 0) -> bool:
    let = scalar.definition if isinstance(scalar, Var) else None
    if let is None or not let.operands:
        return True
    is_sum = let.op in ("add", "sub") and depth < _LONGEST_SUM
    return is_sum and all(_is_sum_of_sizes(each, depth + 1) for each in let.operands)


class _Walk:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self.facts = Facts(knowledge.defined, overflowing=knowledge.overflowing, wrapping=knowledge.wrapping)
        self._exits: list[list[tuple[ir.Exit, Point]]] = []

    def function(self, function: ir.Function) -> None:
        knowledge, point = self._knowledge, Point()
        for promise in function.body:
            if isinstance(promise, ir.Assume) and isinstance(promise.test, Var):
                point = knowledge.passing(point, ir.consequences(promise.test, True))
        # What is promised of a parameter holds from the start.
        for parameter in (leaf for leaves in function.parameters for leaf in leaves if leaf.type.is_integer):
            knowledge.defined[parameter] = knowledge.range_of(parameter, point)
        self._body(function.body, Point())

    def _body(self, body: ir.Body, point: Point) -> None:
        knowledge = self._knowledge
        for statement in body:
            match statement:
                case ir.Let():
                    self._let(statement, point)
                case ir.Check() if self._cannot_fail(statement.test, point):
                    self.facts.needless.add(statement)
                    point = self._with_positive_divisor(statement.test, point)
                case ir.Check(test=Var() as test) | ir.Assume(test=Var() as test):
                    point = knowledge.passing(point, ir.consequences(test, True))
                case ir.If():
                    for truth, arm in ((True, statement.then), (False, statement.otherwise)):
                        self._body(arm, knowledge.passing(point, ir.consequences(statement.test, truth)))
                case ir.Block():
                    point = self._block(statement, point)
                case ir.Loop():
                    loops.define_variables(knowledge, statement, point)
                    self._body(statement.body, point.afresh())
                case ir.Exit():
                    self._exits[-1].append((statement, point))

    def _let(self, let: ir.Let, point: Point) -> None:
        knowledge = self._knowledge
        self.facts.operands[let] = [
            knowledge.range_of(each, point) if each.type.is_integer else None for each in let.operands
        ]
        if let.target and let.target.type.is_integer:
            knowledge.define(let, point)
            if let.op == "modulo" and self._is_near(let):
                self.facts.near.add(let)

    def _is_near(self, modulo: ir.Let) -> bool:
        """For a neighbour on a periodic grid: an index and a small offset, over a size."""
        (number, period), index = self.facts.operands[modulo], modulo.operands[0]
        let = index.definition if isinstance(index, Var) else None
        if not (let and let.op in ("add", "sub") and number and period and 0 < period.low < period.high):
            return False
        if not any(each and each.is_within(_OFFSETS) for each in self.facts.operands.get(let, ())):
            return False
        ends = gaps(intervals.negate(period), number), gaps(shifted(number, 1), intervals.add(period, period))
        return self._knowledge.assumptions.assume_non_negative(*ends)

    def _block(self, block: ir.Block, point: Point) -> Point:
        knowledge = self._knowledge
        self._exits.append([])
        self._body(block.body, point)
        exits = self._exits.pop()
        for result in (each for each in block.results if each.type.is_integer):
            ranges = [knowledge.range_of(way.values[result], at) for way, at in exits if result in way.values]
            knowledge.defined[result] = self._join(ranges)
        return exits[0][1] if len(exits) == 1 else point

    def _join(self, ranges: Iterable[Range]) -> Range:
        return reduce(lambda one, other: intervals.join(one, other, self._knowledge.assumptions), ranges)

    def _cannot_fail(self, test: Scalar, point: Point) -> bool:
        assume = self._knowledge.assumptions.assume_non_negative
        if divisor := _tested_divisor(test):
            found = self._knowledge.range_of(divisor, point)
            return found.high < 0 or assume(gaps(exactly(1), found))
        let = test.definition if isinstance(test, Var) else None
        if let and let.op in TRUNCATIONS:
            whole = reals.truncated(let.operands[0], point.bounds)
            return whole is not None and whole.fits(TRUNCATIONS[let.op])
        if let is None or let.op not in ("below", "within"):
            return False
        value, *limits = (self._knowledge.range_of(each, point) for each in let.operands)
        if let.op == "within":
            return limits[0].low <= value.low and value.high <= limits[1].high
        return assume(gaps(exactly(0), value), gaps(shifted(value, 1), limits[0]))

    def _with_positive_divisor(self, test: Scalar, point: Point) -> Point:
        """After a check that cannot fail. If it was of a divisor, that is on one side of zero."""
        divisor = _tested_divisor(test)
        if divisor and (most := self._knowledge.range_of(divisor, point).high) >= 0:
            return point.narrowing(divisor, Range(1, most))
        return point


def _tested_divisor(test: Scalar) -> Var | None:
    """The integer that a test finds to be other than zero."""
    match test:
        case Var(definition=ir.Let(op="not", operands=[Var(definition=ir.Let(op="eq") as equality)])):
            divisor, zero = equality.operands
            if isinstance(divisor, Var) and divisor.type.is_integer and isinstance(zero, Const):
                return None if zero.value else divisor
    return None
