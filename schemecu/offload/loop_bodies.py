"""A parallel loop's body as IR: a function for one iteration, and two more for its reductions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.lowering import numbers
from schemecu.offload.reduction_exactness import Exactness, could_stay_exact, is_given_exact, track
from schemecu.offload.reduction_updates import Variable, verify
from schemecu.offload.reduction_words import combined, take_last_update, wide_words, words_of
from schemecu.offload.reductions import OPERATORS, Reduction, Updates, joined
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.staged import Closure, Struct
from schemecu.offload.types import NOTHING, StructType, in_double
from schemecu.offload.unit import Rules, Unit
from schemecu.scheme import core
from schemecu.values.scalars import BOOL, C128, F64, S64, U64, ScalarType

_RULES = Rules(
    assignment_hint="name it in a clause such as (reduce (+ {name})), or bind it inside the loop",
    read_only_hint="write to another vector",
)
_LONGEST_LIGHT_BODY = 120
_EXTREMES = ("min", "max")


class Clauses(NamedTuple):
    """What a loop says besides its body. `stepped` tells which of its variables have a step.

    A loop `is_long` if it has reductions, and too many iterations for their terms to be wide.
    """

    stepped: tuple[bool, ...]
    reductions: tuple[Reduction, ...]
    checked: bool
    is_long: bool


class Axis(NamedTuple):
    """A variable of the loop. It has a `step` only if one was written."""

    extent: Var
    start: Var
    step: Var | None


def _type_after(variable: Variable) -> ScalarType:
    """Only `_retyped` makes a variable a u64, so that types cannot go round in a circle."""
    if variable.last.type.is_inexact:
        return in_double(variable.last.type)
    return U64 if variable.last.type is variable.reduction.type is U64 else S64


def _retyped(declared: Reduction, found: Reduction, updates: Updates) -> Reduction:
    """A variable's type, once its updates are known."""
    if declared.type is F64 and found.type is not C128 and updates.operates:
        return declared
    is_unsigned = found.type is S64 and updates.meets_u64 and U64 in OPERATORS[found.operator].identities
    return found._replace(type=U64) if is_unsigned else found


class LoopBody:
    """The unit's inputs are each variable's number of values, start and step, and then the captured values.

    Its function `iteration` takes a count from zero for each variable, and gives `totals`.
    """

    def __init__(self, shape: CaptureShape, values: Sequence[Any], clauses: Clauses) -> None:
        self.unit = Unit("parallel-for", _RULES, clauses.checked)
        self.axes = [self._axis(has_step) for has_step in clauses.stepped]
        procedure = self.unit.captured(shape, values)
        assert isinstance(procedure, Closure)
        self._procedure = procedure
        self.position = procedure.code.position
        assert isinstance(procedure.code, core.Lambda)
        # The loop's variables, and their values in `iteration`.
        names = [each.name for each in procedure.code.parameters]
        self.names = names[: len(self.axes)]
        self.indices: list[Scalar] = []
        self._reduced = names[len(self.axes) :]
        self._is_long = clauses.is_long
        self._reductions: list[Reduction] = []
        self._variables: list[Variable] = []
        self._updates: list[Updates] = []
        # By their places in the clause: the floats whose exactness is tracked, and those that report it.
        self._tracked: list[int] = []
        self._exactness: dict[int, Exactness] = {}
        self.totals = self._specialise(clauses.reductions)
        self.iteration = self.unit.functions["iteration"]
        self._slices = self._slices_of_words()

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
            if let.operands[0] is self.indices[0]
        }

    def values_after(
        self, operators: Sequence[Any], before: Sequence[Any], words: tuple[Any, ...]
    ) -> list[Any]:
        """The variables of the `reduce` clause, given the words of `totals`."""
        slices, values = self._slices, []
        for nth, reduction in enumerate(self._reductions):
            values.append(
                joined(reduction, self._updates[nth], operators[nth], before[nth], words[slices[nth]])
            )
        for at, (nth, exactness) in enumerate(self._exactness.items(), len(values)):
            values[nth] = exactness.joined(operators[nth], before[nth], words[slices[nth]], words[slices[at]])
        return values

    def _specialise(self, declared: Sequence[Reduction]) -> StructType:
        unit, counters = self.unit, [S64] * len(self.axes)
        if not declared:
            unit.function("iteration", counters, self._iteration)
            return NOTHING
        # A comparison picks one of its operands, so integers stay exact though the variable starts as -inf.0.
        self._settle([each._replace(type=S64) if each.operator in _EXTREMES else each for each in declared])
        wanted = list(map(_retyped, declared, self._reductions, self._updates))
        if wanted != self._reductions:
            self._settle(wanted)
        self._add_exactness(declared)
        words = [word for each in self._reductions for word in each.words]
        totals = StructType(
            None, (*words, *(x.type for each in self._exactness.values() for x in each.identities))
        )
        unit.functions["iteration"].result_type = totals
        unit.function("identity", (), self._identity, totals)
        unit.function("combine", (totals, totals), self._combine, totals)
        return totals

    def _add_exactness(self, declared: Sequence[Reduction]) -> None:
        """For the floats that a trial finds to be given exact numbers."""
        kinds = map(could_stay_exact, declared, self._reductions, self._updates)
        self._tracked = [nth for nth, could in enumerate(kinds) if could]
        if self._tracked:
            trial = self.unit.specialised("iteration", [S64] * len(self.axes), self._iteration)
            self._tracked = [nth for nth in self._tracked if is_given_exact(trial, self._variables[nth])]
            for nth in self._tracked:
                self._exactness[nth] = Exactness(
                    self._reduced[nth], self._reductions[nth], self._updates[nth]
                )
            self._settle(self._reductions)

    def _settle(self, reductions: Sequence[Reduction]) -> None:
        """Makes `iteration` again until each variable ends it with the type that it starts with."""
        self._reductions = []
        while reductions != self._reductions:
            self._reductions, self._variables = list(reductions), []
            self.unit.function("iteration", [S64] * len(self.axes), self._iteration)
            found = [each.reduction._replace(type=_type_after(each)) for each in self._variables]
            reductions = found or reductions
        function = self.unit.functions["iteration"]
        self._updates = verify(function, self._variables, self.position)
        if not self._variables:
            # The body always fails, so any totals will do.
            self._updates = [Updates()] * len(reductions)
            function.results = tuple(Const(word, 0) for each in reductions for word in each.words)

    def _identities(self, builder: Builder) -> list[Scalar]:
        identities: list[Scalar] = []
        for each in self._reductions:
            if each.identity is None:
                raise builder.refusal(
                    f"the {each.operator} reduction is given a float", "convert it with ->s64"
                )
            identities.append(Const(each.type, each.identity))
        return identities

    def _iteration(self, builder: Builder, *counters: Var) -> Value | None:
        builder.position = self.position
        self.indices = []
        for counter, (extent, start, step) in zip(counters, self.axes, strict=True):
            counter.name = "k"
            builder.assume(builder.emit("below", BOOL, counter, extent))
            offset = builder.emit("mul", S64, counter, step) if step else counter
            self.indices.append(builder.emit("add", S64, start, offset))
        builder.iteration = partial(self._number, builder, counters)
        # As copies, the identities are not folded into what the body does with them.
        firsts = [builder.emit("copy", each.type, each, effect="reads") for each in self._identities(builder)]
        for nth in self._tracked:
            track(builder, firsts[nth], self._updates[nth])
        result = builder.call(self._procedure, *self.indices, *firsts)
        if not self._reductions:
            return None
        parts = result.fields if isinstance(result, Struct) and not result.record_type else (result,)
        self._variables = []
        words: list[Value] = []
        for name, reduction, first, part in zip(self._reduced, self._reductions, firsts, parts, strict=True):
            check = numbers.any_number if C128 in OPERATORS[reduction.operator].identities else numbers.number
            last = check(builder, f"reduce {name}", part)
            may_be_wide = reduction == ("+", S64) and not self._is_long
            term = take_last_update(builder.scope.body, last) if may_be_wide else None
            words += wide_words(builder, name, term) if term else words_of(builder, reduction, last)
            self._variables.append(Variable(name, reduction, first, term or last))
        for nth, exactness in self._exactness.items():
            words += exactness.words(builder, self._variables[nth].last)
        return Struct(None, tuple(words))

    def _number(self, builder: Builder, counters: Sequence[Var]) -> Scalar:
        number = counters[0]
        for counter, axis in zip(counters[1:], self.axes[1:], strict=True):
            number = builder.emit("add", S64, builder.emit("mul", S64, number, axis.extent), counter)
        return number

    def _identity(self, builder: Builder) -> Struct:
        pairs = zip(self._reductions, self._identities(builder), strict=True)
        words = [word for pair in pairs for word in words_of(builder, *pair)]
        return Struct(
            None, (*words, *(word for each in self._exactness.values() for word in each.identities))
        )

    def _combine(self, builder: Builder, *totals: Struct) -> Struct:
        builder.position = self.position
        sides = (
            [tuple(map(builder.scalar, x.fields[own])) for x in totals] for own in self._slices_of_words()
        )
        words = [word for each in self._reductions for word in combined(builder, each, *next(sides))]
        words += [word for each in self._exactness.values() for word in each.combined(builder, *next(sides))]
        return Struct(None, tuple(words))

    def _slices_of_words(self) -> list[slice]:
        """Those of each reduction, and then those of each `Exactness`."""
        counts = [len(each.words) for each in self._reductions]
        counts += [len(each.identities) for each in self._exactness.values()]
        return [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
