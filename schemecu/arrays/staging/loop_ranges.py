"""Gives a loop in f32 the range of f64 when it is lifted, as `headroom` does while it stays in its thread.

A fold rounds its terms and its total. So the loop is `widened`: its terms are computed as before, and are
combined in f64. Only a variable that would lose nothing by the rounding stays as it is.

Tiles have no room for that. There the total is made in f32, and the procedure takes it as `Untested`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from schemecu.arrays.operators.algebra import Algebra
from schemecu.arrays.operators.combiners import in_f64
from schemecu.arrays.staging.folds import InnerFold
from schemecu.arrays.staging.loops import CountedLoop, Leafwise
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.domains import is_surely_real
from schemecu.offload.headroom.estimates import is_single
from schemecu.offload.headroom.gains import gains_in
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.staged import Procedure, leaves
from schemecu.offload.types import Type, in_double, leaf_types
from schemecu.values.scalars import F32


class Widening(NamedTuple):
    """For each number of the state, and of a term: the operation that makes it an f64, if one does."""

    state: tuple[str | None, ...]
    terms: tuple[str | None, ...]


def has_f32(algebra: Algebra) -> bool:
    return any(leaf.part is F32 for each in (algebra.state, algebra.element) for leaf in leaf_types(each))


def _is_rounded(number: Scalar) -> bool:
    while isinstance(number, Var) and number.definition and number.definition.op in ("abs", "neg"):
        number = number.definition.operands[0]
    if not isinstance(number, Var):
        return True
    return number.definition is not None and number.definition.op in ("load", "convert")


def _is_not_negative(number: Scalar) -> bool:
    return number.type.kind == "float" and is_surely_real("sqrt", [number])


class Needs:
    """Of a loop, given the function for its `element`, and the `rest`, whose last parameter is its total."""

    def __init__(self, loop: InnerFold, element: ir.Function, rest: ir.Function) -> None:
        gains, self._totals = gains_in(list(ir.walk(rest.body))), rest.parameters[-1]
        # None for a variable that is only stored.
        self._gains = [gains.get(each) for each in self._totals]
        self._operator, self._initial, self._terms = loop.operator, leaves(loop.initial), element.results

    def widening(self) -> Widening | None:
        if not isinstance(self._operator, Leafwise):
            return Widening(("convert",) * len(self._totals), ("convert",) * len(self._terms))
        ops = tuple(
            map(self._op, self._operator.primitives, self._totals, self._gains, self._initial, self._terms)
        )
        return Widening(ops, ops) if any(ops) else None

    @staticmethod
    def _op(primitive: str, total: Var, gain: int | None, initial: Scalar, term: Scalar) -> str | None:
        if primitive in ("min", "max"):
            is_kept = gain is None or (_is_rounded(initial) and _is_rounded(term))
        else:
            is_kept = (
                gain is None and primitive == "+" and _is_not_negative(initial) and _is_not_negative(term)
            )
        return None if is_kept or not is_single(total) else "convert" if gain else "extend"

    def doubts(self) -> tuple[str, ...] | None:
        """The `ops` of an `Untested`, or () for a total that is only stored. None if no test would do."""
        if isinstance(self._operator, Leafwise):
            primitives = self._operator.primitives
        elif isinstance(self._operator, CountedLoop) and self._operator.only_adds:
            primitives = ["+"] * len(self._totals)
        else:
            return None
        if not all(map(is_single, self._totals)) and not isinstance(self._operator, Leafwise):
            return None
        ops = tuple(
            "copy" if gain is None else "restore" if primitive in ("min", "max") else "doubt"
            for primitive, gain in zip(primitives, self._gains, strict=True)
        )
        return ops if {*ops} != {"copy"} else ()


def _as_doubles(builder: Builder, value: Value, ops: Sequence[str | None]) -> Value:
    def double(number: Scalar, op: str | None) -> Scalar:
        if not (op and is_single(number)):
            return number
        type_ = in_double(number.type)
        return builder.emit(op, type_, number) if isinstance(number, Var) else builder.cast(number, type_)

    return builder.values(*map(double, builder.leaves(value), ops))


@dataclass(eq=False)
class _WithWideState(Procedure):
    """A loop's turn, which takes f64 for f32 as it is."""

    turn: Value
    ops: Sequence[str | None]

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        return _as_doubles(builder, self.turn.call(builder, arguments), self.ops)


def widened(builder: Builder, loop: InnerFold, widening: Widening) -> InnerFold:
    def wide(type_: Type, ops: Sequence[str | None]) -> Type:
        pairs = zip(leaf_types(type_), leaf_types(in_f64(type_)), ops, strict=False)
        return builder.type_of(builder.values(*(Var(double if op else own) for own, double, op in pairs)))

    assert loop.written
    state, element = loop.written
    return replace(
        loop,
        operator=loop.operator
        if isinstance(loop.operator, Leafwise)
        else _WithWideState(loop.operator, widening.state),
        initial=_as_doubles(builder, loop.initial, widening.state),
        element=lambda *at: _as_doubles(builder, loop.element(*at), widening.terms),
        written=(wide(state, widening.state), wide(element, widening.terms)),
    )
