"""Stencils: the boundary rules, and the procedure `at` that a stencil's procedure is given."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from schemecu.arrays.staging.places import Extents, Staged, calculate
from schemecu.arrays.staging.views import indexed
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.staged import Procedure
from schemecu.offload.types import Type
from schemecu.values.scalars import BOOL, S64

BOUNDARY_RULES = ("clamp", "mirror", "wrap")
BOUNDARY_WANTED = "a boundary: clamp, mirror, wrap or a number"
# The name of a rule, or the value of everything outside.
Boundary: TypeAlias = str | Value
Offsets: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass(eq=False)
class At(Procedure):
    rank: int
    neighbour: Callable[[Builder, Extents], Value]

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        if len(arguments) != self.rank:
            raise builder.refusal(
                f"at: expected an offset for each axis of an array of rank {self.rank}, got {len(arguments)}"
            )
        return self.neighbour(
            builder, tuple(builder.cast(builder.integer("at", each), S64) for each in arguments)
        )


@dataclass(eq=False)
class FixedStencil(Staged):
    """One whose `offsets` are known, so that a skeleton can fetch the neighbours."""

    procedure: Value
    boundary: Boundary
    source: Staged
    offsets: Offsets

    def of_neighbours(self, builder: Builder, *neighbours: Value) -> Value:
        offsets = [tuple(Const(S64, offset) for offset in each) for each in self.offsets]
        known: dict[Extents, Value] = dict(zip(offsets, neighbours, strict=True))
        return builder.call(self.procedure, At(len(self.extents), lambda _, at: known[at]))


def _wrapped(builder: Builder, index: Scalar, period: Scalar) -> Scalar:
    is_inside = builder.emit("below", BOOL, index, period)
    return builder.scalar(
        builder.branch(is_inside, lambda: index, lambda: builder.emit("modulo", S64, index, period))
    )


def landing(builder: Builder, index: Scalar, rule: str, extent: Scalar) -> Scalar:
    """The index within an extent that a boundary rule gives for any other."""
    if rule == "wrap":
        return _wrapped(builder, index, extent)
    last = calculate(builder, "-", extent, 1)
    if rule == "clamp":
        return calculate(builder, "max", 0, calculate(builder, "min", index, last))
    # A mirror stands on the edge element, which is not repeated.
    period = calculate(builder, "max", 1, calculate(builder, "*", 2, last))
    folded = _wrapped(builder, index, period)
    return calculate(builder, "min", folded, calculate(builder, "-", period, folded))


def anywhere(
    builder: Builder, source: Staged, boundary: Boundary, at: Extents, moved: Sequence[bool]
) -> Value:
    """The element at coordinates of which those that have `moved` may lie outside."""
    axes = list(zip(at, source.extents, moved, strict=True))
    if isinstance(boundary, str):
        landed = [
            landing(builder, index, boundary, extent) if stray else index for index, extent, stray in axes
        ]
        return source.at(builder, *landed)
    tests = [builder.emit("below", BOOL, index, extent) for index, extent, stray in axes if stray]

    def guarded(pending: Sequence[Scalar]) -> Value:
        if not pending:
            return source.at(builder, *at)
        return builder.branch(pending[0], lambda: guarded(pending[1:]), lambda: boundary)

    return guarded(tests)


def stencilled(procedure: Value, boundary: Boundary, source: Staged, type_: Type | None = None) -> Staged:
    """A stencil that reads each neighbour from the source, wherever it lies, converted to any `type_`."""

    def element(builder: Builder, centre: Extents) -> Value:
        def neighbour(builder: Builder, offsets: Extents) -> Value:
            at = tuple(calculate(builder, "+", *pair) for pair in zip(centre, offsets, strict=True))
            found = anywhere(builder, source, boundary, at, [each != Const(S64, 0) for each in offsets])
            return builder.convert(found, type_, checked=False) if type_ else found

        return builder.call(procedure, At(len(centre), neighbour))

    return indexed(source.extents, element)
