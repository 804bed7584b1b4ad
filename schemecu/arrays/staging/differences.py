"""The length between two indices, in a form that shows whether it is the same for all calls."""

from __future__ import annotations

import operator
from collections.abc import Callable

from schemecu.arrays.staging.places import ZERO, calculate
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.ranges.polynomials import Polynomial, Unknown
from schemecu.values.scalars import S64

_RING: dict[str, Callable[..., Polynomial]] = {
    name: getattr(operator, name) for name in ("add", "sub", "mul", "neg")
}


# How far an index is multiplied out.
_DEEPEST, _LARGEST = 6, 32


def _polynomial(number: Scalar, unknowns: dict[Scalar, Unknown], depth: int = _DEEPEST) -> Polynomial:
    """An integer modulo 2^64, in terms of those that are not sums or products."""
    if isinstance(number, Const):
        return Polynomial({(): int(number.value)})
    let = number.definition if isinstance(number, Var) and number.type is S64 and depth else None
    if let and let.op in _RING:
        whole = _RING[let.op](*(_polynomial(each, unknowns, depth - 1) for each in let.operands))
        if whole.size <= _LARGEST:
            return whole
    return Polynomial({(unknowns.setdefault(number, Unknown(str(len(unknowns)), "", 0, 0)),): 1})


def difference(builder: Builder, end: Scalar, start: Scalar) -> Scalar:
    """Without what the two have in common. However they are spelled, a window from `(* i w)` to
    `(* (+ i 1) w)` is `w` long for every `i`, which lets a fold over it be lifted."""
    unknowns: dict[Scalar, Unknown] = {}
    terms = (_polynomial(end, unknowns) - (first := _polynomial(start, unknowns))).terms
    if all(term in terms for term in first.terms if term) or any(abs(x) > S64.high for x in terms.values()):
        return calculate(builder, "-", end, start)
    numbers = {unknown: builder.cast(number, S64) for number, unknown in unknowns.items()}
    total: Scalar = ZERO
    for term, factor in terms.items():
        total = calculate(
            builder, "+", total, calculate(builder, "*", factor, *map(numbers.__getitem__, term))
        )
    return total
