"""The inverse of the normal distribution function, for arguments between 0 and 1."""

from __future__ import annotations

from statistics import NormalDist

from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.numbers import c_math, floats
from schemecu.offload.registry import lowering
from schemecu.values.primitives import Primitives

primitives = Primitives()

_STANDARD = NormalDist()


@primitives.define("normal-quantile")
def normal_quantile(probability: float) -> float:
    return _STANDARD.inv_cdf(probability)


@lowering("normal-quantile", named=True)
def _normal_quantile(builder: Builder, who: str, probability: Value) -> Value:
    return c_math(builder, "normcdfinv", *floats(builder, who, (probability,)))
