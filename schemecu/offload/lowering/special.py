"""The special functions, which are those of C's library."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

from schemecu.offload import domains
from schemecu.offload.ir import Value
from schemecu.offload.lowering import exactness
from schemecu.offload.lowering.numbers import c_math, floats, number
from schemecu.offload.registry import lowering
from schemecu.scheme.builtins.special import UNARY

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


@lowering(*[name for name in UNARY if name not in domains.TESTS], named=True)
def _unary(builder: Builder, who: str, value: Value) -> Value:
    [real] = floats(builder, who, (value,))
    return (
        builder.emit("scm::cube_root", real.type, real)
        if who == "cbrt"
        else c_math(builder, UNARY[who], real)
    )


@lowering("hypot", named=True)
def _hypot(builder: Builder, who: str, first: Value, second: Value, *others: Value) -> Value:
    sides = floats(builder, who, (first, second, *others))
    return reduce(lambda length, side: c_math(builder, who, length, side), sides)


@lowering("copysign", named=True)
def _copysign(builder: Builder, who: str, size: Value, sign: Value) -> Value:
    sign = exactness.without_false_sign(builder, who, number(builder, who, sign))
    return c_math(builder, who, *floats(builder, who, (size, sign)))


@lowering("fma", named=True)
def _fma(builder: Builder, who: str, first: Value, second: Value, term: Value) -> Value:
    return c_math(builder, who, *floats(builder, who, (first, second, term)))
