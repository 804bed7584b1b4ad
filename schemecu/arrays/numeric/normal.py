"""The inverse of the normal distribution function, for arguments above 0 and at most 1/2."""

from __future__ import annotations

from statistics import NormalDist

from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.numbers import floats
from schemecu.offload.registry import lowering
from schemecu.values.primitives import Primitives

primitives = Primitives()

_HEADER = '#include "offload/normal.cuh"\n'
_STANDARD = NormalDist()


@primitives.define("normal-quantile")
def normal_quantile(probability: float) -> float:
    return _STANDARD.inv_cdf(probability)


@lowering("normal-quantile", named=True)
def _normal_quantile(builder: Builder, who: str, probability: Value) -> Value:
    [share] = floats(builder, who, (probability,))
    builder.unit.definitions[_HEADER] = None
    return builder.emit("scm::normal_quantile", share.type, share)
