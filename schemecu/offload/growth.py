"""Whether arithmetic on integers that have met floats may take them beyond the digits of those floats.

It does not in `(* x x)`, say, where x starts as 0 and is inexact from the second turn of its loop on.
"""

from __future__ import annotations

from math import inf, isfinite, prod

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.emitter import INEXACT, Computed, exactness_of, first_rounded
from schemecu.offload.ir import Const, Scalar, Var

_GROWING = frozenset(["+", "-", "*", "/", "square", "expt", "lcm"])


def may_round(function: ir.Function, computed: Computed) -> bool:
    if not computed:
        return False
    given, sizes = Dependence([function]).given, dict[Scalar, float]()

    def size(number: Scalar) -> float:
        """A bound on its magnitude whenever it is exact."""
        if isinstance(number, Const):
            return abs(number.value) if isfinite(number.value) else 0
        if number.type.is_integer:
            return float(number.type.high + 1)
        if number not in sizes:
            assert isinstance(number, Var)
            # What depends on itself has no bound.
            sizes[number] = inf
            sizes[number] = size_anew(number)
        return sizes[number]

    def size_anew(number: Var) -> float:
        if number in computed:
            return _bound(*computed[number], [size(each) for each in computed[number][1]])
        let = number.definition
        if let and let.op == "convert":
            return size(let.operands[0])
        if exactness_of(number) == INEXACT:
            return 0
        variable = let.operands[0] if let else number
        return max(map(size, given.get(variable, ())), default=inf) if isinstance(variable, Var) else inf

    return any(size(each) >= first_rounded(each) for each, (who, _) in computed.items() if who in _GROWING)


def _bound(who: str, operands: list[Scalar], sizes: list[float]) -> float:
    if who in ("*", "square", "lcm"):
        return prod(max(each, 1.0) for each in sizes * (2 if who == "square" else 1))
    if who == "/":
        return sizes[0] if len(operands) > 1 and all(each.type.is_integer for each in operands[1:]) else inf
    return inf if who == "expt" else sum(sizes)
