"""`array-cast`: elements converted to a named type."""

from __future__ import annotations

from functools import lru_cache

from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.contexts import A, Context
from schemecu.arrays.elements import describe
from schemecu.arrays.ops.shapes import view
from schemecu.arrays.staging import views
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.types import StructType, Type
from schemecu.values.position import Position
from schemecu.values.scalars import ScalarType


@lru_cache(MOST_ENTRIES)
def _casting(_: Type, static: tuple[str, ScalarType, Position | None]) -> Rule:
    who, type_, site = static
    return Rule(who, type_, (), (Reach.SAME,), lambda source: views.cast(who, source, type_, site), cost=1)


def cast(on: Context, array: A, type_: ScalarType) -> A:
    if isinstance(own := on.element_type(array), StructType):
        hint = "convert the fields of records with array-map"
        raise on.error(f"expected numbers or booleans, got {describe(own)}", hint)
    if own is type_ and type(array) is Array:
        return array
    # Calls that cannot fail share their kernels, and spare the host the search for their line.
    is_safe = type(array) is Array and own is not None and own.kind != "complex" and type_.is_inexact
    return view(_casting, (on.who, type_, None if is_safe else on.site()), array.shape, (), (array,))
