"""`array-cast`: elements converted to a named type."""

from __future__ import annotations

from functools import lru_cache

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.elements import describe
from schemecu.arrays.ops.arguments import call_site
from schemecu.arrays.run.evaluation import delayed
from schemecu.arrays.staging import views
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.types import StructType
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position
from schemecu.values.scalars import ScalarType


@lru_cache(MOST_ENTRIES)
def _rule(who: str, type_: ScalarType, site: Position) -> Rule:
    return Rule(who, type_, (), (Reach.SAME,), lambda source: views.cast(who, source, type_, site), cost=1)


def cast(array: Array, type_: ScalarType, who: str = "array-cast") -> Array:
    if isinstance(array.type, StructType):
        raise SchemeError(
            f"{who}: expected numbers or booleans, got {describe(array.type)}", hint=views.CAST_RECORDS_HINT
        )
    return (
        array if array.type is type_ else delayed(_rule(who, type_, call_site()), array.shape, (), (array,))
    )
