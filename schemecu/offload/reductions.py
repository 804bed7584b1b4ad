"""The variables of a `reduce` clause: their operators, and how a total joins a variable's earlier value."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from schemecu.offload.lowering.typed import GENERIC
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import REAL_TYPES, Complex, to_float
from schemecu.values.primitives import primitive_name
from schemecu.values.scalars import C128, F64, S64, U64, ScalarType


class Operator(NamedTuple):
    """The operations of the IR that apply it to a total and some other value, and its identity by type."""

    operations: tuple[str, ...]
    identities: dict[ScalarType, int | float]
    is_idempotent: bool = False


OPERATORS = {
    "+": Operator(("add", "sub"), {S64: 0, F64: -0.0, C128: -0.0}),
    "*": Operator(("mul", "div", "neg", "shl"), {S64: 1, F64: 1.0, C128: 1.0}),
    "min": Operator(("min",), {S64: S64.high, U64: U64.high, F64: math.inf}, True),
    "max": Operator(("max",), {S64: S64.low, U64: 0, F64: -math.inf}, True),
    "bitwise-and": Operator(("and",), {S64: -1, U64: U64.high}, True),
    "bitwise-ior": Operator(("or",), {S64: 0, U64: 0}, True),
    "bitwise-xor": Operator(("xor",), {S64: 0, U64: 0}),
    "bitwise-eqv": Operator(("xor",), {S64: -1}),
}


class Reduction(NamedTuple):
    operator: str
    type: ScalarType

    @property
    def identity(self) -> int | float | None:
        return OPERATORS[self.operator].identities.get(self.type)

    @property
    def words(self) -> tuple[ScalarType, ...]:
        """A sum of integers has a high word, so that it is exact.

        A product of floats has an exponent, so that no part overflows or vanishes before the whole does.
        A complex number has a word for each part.
        """
        if self.type is C128:
            return (F64, F64, S64) if self.operator == "*" else (F64, F64)
        return (self.type, S64) if self in (("+", S64), ("*", F64)) else (self.type,)


# Making a named tuple would be a tenth of the host's time for a small loop.
_reduction = cache(Reduction)


def reduction_of(variable: object, operator: object, before: object) -> Reduction:
    name = primitive_name(operator)
    name = GENERIC.get(name or "", name)
    if name is None or name not in OPERATORS:
        raise SchemeError(
            f"parallel-for: cannot reduce {variable} with",
            operator,
            hint=f"use one of {', '.join(OPERATORS)}; array-fold takes any associative procedure",
        )
    if type(before) is Complex and C128 in OPERATORS[name].identities:
        return Reduction(name, C128 if type(before.real) is float else S64)
    is_bitwise = F64 not in OPERATORS[name].identities
    if type(before) not in ((int,) if is_bitwise else REAL_TYPES):
        wanted = "an exact integer" if is_bitwise else "a real number"
        raise wrong_type(f"parallel-for: reduce {variable}", wanted, before)
    return _reduction(name, F64 if type(before) is float else S64)


class Updates(NamedTuple):
    """How a body changes a variable: by its operator, by a comparison, or by setting it to a constant.

    A comparison that sets it when false, as in `(if (> top x) top x)`, `replaces_nan`.
    """

    operates: bool = False
    always_operates: bool = False
    compares: bool = False
    replaces_nan: bool = False
    meets_u64: bool = False
    constants: frozenset[int | float] = frozenset()


def joined(
    reduction: Reduction, updates: Updates, operator: Callable[..., Any], before: Any, words: Sequence[Any]
) -> Any:
    """A variable's value after the loop. One that no iteration changed keeps its exactness."""
    total = words[0]
    if reduction.type is C128:
        return _joined_complex(updates, before, *words)
    if len(words) == 2:
        if reduction.type is F64:
            return _scaled_product(before, *words) if updates.always_operates or words != (0.5, 1) else before
        total = total % (1 << 64) + (words[1] << 64)
    if updates.always_operates or not _is_same(total, reduction.identity):
        if updates.constants:
            return next(iter(updates.constants))
        if updates.replaces_nan and before != before:
            return total
        if updates.operates:
            return operator(before, total)
        return total if (total > before if reduction.operator == "max" else total < before) else before
    if reduction == ("max", U64) and before < 0:
        raise SchemeError(
            "parallel-for: the greatest u64 is 0 or there is none, and the reduction starts at",
            before,
            hint="start it at 0, or convert the values with ->s64",
        )
    return before


def _is_same(total: Any, identity: Any) -> bool:
    return bool(total == identity and math.copysign(1, total) == math.copysign(1, identity))


def _joined_complex(
    updates: Updates, before: Any, real: float, imag: float, exponent: int | None = None
) -> Any:
    if exponent is None:
        is_unchanged = repr(real) == repr(imag) == "-0.0" and not updates.always_operates
        return before if is_unchanged else before + Complex(real, imag)
    if (real, imag, exponent) == (0.5, 0, 1) and not updates.always_operates:
        return before
    return _scaled_product(before * Complex(real, imag), 1.0, exponent)


def _scaled_product(before: Any, fraction: float, exponent: int) -> Any:
    if type(before) is Complex:
        return Complex(*(_scaled_product(part, fraction, exponent) for part in (before.real, before.imag)))
    own_fraction, own_exponent = math.frexp(to_float(before))
    try:
        return math.ldexp(own_fraction * fraction, own_exponent + exponent)
    except OverflowError:
        return math.copysign(math.inf, own_fraction * fraction)
