"""A `reduce` variable that the device holds as a float, though a run may leave it exact.

    (set! sum (+ sum (if (rare? i) 0.5 i)))

Its total has further words, which tell the host whether it is. A variable that is only given floats has none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import Dependence
from schemecu.offload.emitter import EXACT, INEXACT, exactness_of
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.reduction_updates import Variable
from schemecu.offload.reductions import Reduction, Updates, joined
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import rectangular
from schemecu.values.scalars import BOOL, F32, F64, S64

# The size of an exact number that its float does not tell, as in `scm::exact_size`.
_UNTOLD = 2.0**53


def could_stay_exact(declared: Reduction, found: Reduction, updates: Updates) -> bool:
    """Going by its first value and the kind of its updates."""
    return found.type.is_inexact and (updates.compares or (updates.operates and declared.type is S64))


def track(builder: Builder, first: Var, updates: Updates) -> None:
    """An identity that is only compared stays the infinity that it is."""
    lessons = builder.lessons
    lessons.changed |= not lessons.tracks_exactness
    lessons.tracks_exactness = lessons.needs_exactness = builder.minds_rounding = True
    first.exactness = builder.emit("copy", S64, EXACT if updates.operates else INEXACT, effect="reads")


def is_given_exact(function: ir.Function, variable: Variable) -> bool:
    """Whether a tracked variable may be exact after an update."""
    dependence, last = Dependence([function]), exactness_of(variable.last)

    def is_move(let: ir.Let) -> bool:
        return let.op == "copy" and let.target is not variable.first.exactness

    moved = dependence.reached([last], is_move, through_tests=False)
    sources = {last, *moved, *(value for each in moved for value in dependence.given.get(each, ()))}
    sources -= {each for each in moved if not each.definition or is_move(each.definition)}
    return not sources <= {INEXACT, variable.first.exactness}


class Exactness(NamedTuple):
    """Its word is the size of the exact shares of the iterations, which is infinite if one was inexact.

    Where comparisons pick the value, two more have the best share that may be exact, and that may not.
    """

    name: str
    reduction: Reduction
    updates: Updates

    @property
    def identities(self) -> list[Scalar]:
        return [Const(F64, 0.0), *[self._none] * (2 * self.updates.compares)]

    @property
    def _none(self) -> Scalar:
        assert self.reduction.identity is not None
        return Const(F64, self.reduction.identity)

    def words(self, builder: Builder, last: Scalar) -> list[Scalar]:
        defined = (each for statement in ir.walk(builder.scope.body) for each in ir.set_by(statement))
        was_f32 = any(each.type.part is F32 and each.exactness for each in defined)
        limit = Const(F64, 2.0**24 if was_f32 else _UNTOLD)
        size = builder.emit("scm::exact_size", F64, last, exactness_of(last), limit)
        if not self.updates.compares:
            return [size]
        tests = builder.emit("lt", BOOL, size, Const(F64, inf)), builder.emit("le", BOOL, limit, size)
        return [
            size,
            *(builder.emit("scm::either", F64, x, builder.cast(last, F64), self._none) for x in tests),
        ]

    def combined(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> list[Scalar]:
        operator = self.reduction.operator
        ops = "add" if operator == "+" else "max", operator, operator
        return [builder.emit(op, F64, x, y) for op, x, y in zip(ops, left, right, strict=False)]

    def joined(
        self, operator: Callable[..., Any], before: Any, words: Sequence[Any], own: Sequence[float]
    ) -> Any:
        """As `reductions.joined` does, given its `own` words too."""
        reduction, updates, (size, *best) = self.reduction, self.updates, own
        after = joined(reduction, updates, operator, before, words)
        if after is before or (size == inf and not (best and best[0] == words[0])):
            return after
        is_extreme = reduction.operator in ("min", "max")
        total = (
            words[0]
            if is_extreme
            else joined(reduction, updates, operator, int(reduction.operator == "*"), words)
        )
        is_told = best[1] != total if best and not updates.operates else size < _UNTOLD
        if not (is_told and abs(total.real) + abs(total.imag) < _UNTOLD):
            raise SchemeError(
                f"parallel-for: reduce {self.name}: the body mixes exact numbers with floats, "
                "and the float does not tell the exact result:",
                after,
                hint="make every number that it is given a float, with inexact, or else an integer",
            )
        exact = rectangular(int(total.real), int(total.imag))
        return operator(before, exact) if updates.operates else exact
