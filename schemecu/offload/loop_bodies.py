"""A parallel loop's body as IR: a function for one iteration, and two more for its reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.shapes import Shape
from schemecu.offload.staged import Closure, Struct
from schemecu.offload.types import FLONUM, NOTHING, StructType, leaf_types
from schemecu.offload.unit import Rules, Unit
from schemecu.scheme import core
from schemecu.values.scalars import BOOL, F64, S64

# For each operator, its identity among the integers and among the floats.
IDENTITIES: dict[str, tuple[int, float | None]] = {
    "+": (0, 0.0),
    "*": (1, 1.0),
    "min": (S64.high, math.inf),
    "max": (S64.low, -math.inf),
    "bitwise-and": (-1, None),
    "bitwise-ior": (0, None),
    "bitwise-xor": (0, None),
    "bitwise-eqv": (-1, None),
}
_RULES = Rules(
    assignment_hint="name it in a clause such as (reduce (+ {name})), or bind it inside the loop",
    read_only_hint="write to another vector",
)
_LONGEST_LIGHT_BODY = 120


class Reduction(NamedTuple):
    operator: str
    is_float: bool


class Axis(NamedTuple):
    """A variable of the loop. It has a `step` only if one was written."""

    extent: Var
    start: Var
    step: Var | None


class LoopBody:
    """The unit's inputs are each variable's number of values, start and step, and then the captured values.

    Its function `iteration` takes a count from zero for each variable, and gives `totals`.
    """

    def __init__(
        self, shape: Shape, values: Sequence[Any], stepped: Sequence[bool], reductions: Sequence[Reduction]
    ) -> None:
        self.unit = Unit("parallel-for", _RULES)
        self.axes = [self._axis(has_step) for has_step in stepped]
        procedure = self.unit.captured(shape, values)
        assert isinstance(procedure, Closure)
        self._procedure = procedure
        self.position = procedure.code.position
        self._reductions = list(reductions)
        self._indices: list[Scalar] = []
        self.totals = self._specialise()

    def _axis(self, has_step: bool) -> Axis:
        extent = self.unit.scalar("extent", S64, low=1)
        start, step = self.unit.scalar("start", S64), self.unit.scalar("step", S64)
        return Axis(extent, start, step if has_step else None)

    @property
    def is_light(self) -> bool:
        """Whether it is short and has no loop, so that a thread had better run several iterations."""
        statements = list(ir.walk(self.unit.functions["iteration"].body))
        has_loop = any(isinstance(each, ir.Loop) for each in statements)
        return len(statements) <= _LONGEST_LIGHT_BODY and not has_loop

    def stored_at_own_index(self) -> set[Buffer]:
        """The vectors in which every iteration of a plain one-variable loop stores at that variable."""
        if len(self.axes) > 1 or self.axes[0].step:
            return set()
        return {
            let.buffer
            for let in self.unit.functions["iteration"].body
            if isinstance(let, ir.Let) and let.buffer and let.op == "store"
            if let.operands[0] is self._indices[0]
        }

    def _specialise(self) -> StructType:
        unit, counters = self.unit, [S64] * len(self.axes)
        found = unit.function("iteration", counters, self._iteration)
        if not self._reductions:
            return NOTHING
        # A variable that turns out to be a float needs the identity among floats. A body that always fails
        # has no result, and so tells nothing.
        while isinstance(found, StructType) and self._widen(found):
            found = unit.function("iteration", counters, self._iteration)
        # Floats are totalled in f64, so that a long sum of f32 loses nothing.
        totals = StructType(None, tuple(F64 if each.is_float else S64 for each in self._reductions))
        unit.function("iteration", counters, self._iteration, totals)
        unit.function("identity", (), lambda builder: Struct(None, self._identities(builder)), totals)
        unit.function("combine", (totals, totals), self._combine, totals)
        return totals

    def _widen(self, found: StructType) -> bool:
        before = self._reductions
        self._reductions = [
            Reduction(each.operator, each.is_float or type_.kind == "float")
            for each, type_ in zip(before, leaf_types(found), strict=True)
        ]
        return self._reductions != before

    def _identities(self, builder: Builder) -> tuple[Scalar, ...]:
        identities = []
        for operator, is_float in self._reductions:
            identity = IDENTITIES[operator][is_float]
            if identity is None:
                raise builder.refusal(f"the {operator} reduction is given a float", "convert it with ->s64")
            identities.append(Const(FLONUM if is_float else S64, identity))
        return tuple(identities)

    def _iteration(self, builder: Builder, *counters: Var) -> Value | None:
        builder.position = self.position
        self._indices = []
        flat: Scalar = Const(S64, 0)
        for counter, (extent, start, step) in zip(counters, self.axes, strict=True):
            counter.name = "k"
            builder.assume(builder.emit("below", BOOL, counter, extent))
            offset = builder.emit("mul", S64, counter, step) if step else counter
            self._indices.append(builder.emit("add", S64, start, offset))
            if self.unit.careful:
                flat = builder.emit("add", S64, builder.emit("mul", S64, flat, extent), counter)
                self.unit.iteration = flat
        result = builder.call(self._procedure, *self._indices, *self._identities(builder))
        return self._contributions(builder, result) if self._reductions else None

    def _contributions(self, builder: Builder, result: Value) -> Struct:
        parts = result.fields if isinstance(result, Struct) and not result.record_type else (result,)
        code = self._procedure.code
        assert isinstance(code, core.Lambda)
        for variable, part in zip(code.parameters[len(self.axes) :], parts, strict=True):
            if not isinstance(part, Scalar) or part.type is BOOL:
                raise builder.wrong_type(f"reduce {variable.name}", "a number", part)
        return Struct(None, parts)

    def _combine(self, builder: Builder, left: Struct, right: Struct) -> Value:
        builder.position = self.position
        triples = zip(self._reductions, left.fields, right.fields, strict=True)
        return Struct(None, tuple(builder.primitive(each.operator, *pair) for each, *pair in triples))
