"""Arrays inside a procedure whose elements are computed.

One thread cannot store such an array, so each read repeats the code for an element. Along a chain of them the
repeats multiply, and then the procedure is flattened, which stores what is read too often.
"""

from __future__ import annotations

from functools import partial
from itertools import count
from typing import Any

from schemecu.arrays.array import Array
from schemecu.arrays.contexts import Context, any_row
from schemecu.arrays.operators.algebra import is_sampling
from schemecu.arrays.procedures import as_element, beyond_thread, is_unplaced
from schemecu.arrays.staging.places import Place, Staged, product
from schemecu.arrays.tracing import mapping
from schemecu.arrays.tracing.lanes import is_flattened
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.delays import printing_now, unchanging
from schemecu.offload.ir import Value
from schemecu.offload.staged import Fraction
from schemecu.offload.types import settled
from schemecu.values.numbers import Ratio
from schemecu.values.scalars import ScalarType

_MOST_COPIES = 64


def as_stored(builder: Builder, value: Value) -> Value:
    """As it would be after being stored."""
    if is_flattened(builder):
        return mapping.as_stored(builder, value)
    return builder.convert(value, settled(builder.type_of(as_element(builder, value))), checked=False)


def computed(builder: Builder, who: str, array: Staged) -> Staged:
    """An array whose elements a procedure gives."""
    emit = printing_now(
        builder, array.element, partial(product, builder, array.extents), partial(Place, None)
    )
    if is_flattened(builder):
        return mapping.computed(builder, Staged(array.extents, unchanging(builder, who, emit)))

    def element(builder: Builder, place: Place) -> Value:
        return as_stored(builder, emit(builder, place))

    return _watched(builder, Staged(array.extents, unchanging(builder, who, element)))


def _watched(builder: Builder, array: Staged) -> Staged:
    """The same array. It is to be stored if its code is copied too often, or its loop would run again."""
    if not is_unplaced(builder):
        return array
    copies = count(1)
    # A loop for each axis reads each element once.
    most_loops = builder.scope.loops + len(array.extents)

    def element(builder: Builder, place: Place) -> Value:
        scope, start = builder.scope, len(builder.scope.body)
        if is_sampling(builder) or next(copies) <= _MOST_COPIES:
            value = array.element(builder, place)
            emitted = ir.walk(scope.body[start:])
            if scope.loops <= most_loops or not any(isinstance(each, ir.Loop) for each in emitted):
                return value
        raise beyond_thread(builder, "store", "an array is read so often that it must be stored")

    return Staged(array.extents, element)


def meeting(on: Context, value: Any, array: Array | Staged) -> Any:
    """A ratio is a flonum where it meets inexact elements, which are the innermost of a ragged array."""
    if type(value) not in (Ratio, Fraction):
        return value
    while isinstance(array, Staged) and (row := any_row(on.builder, array)):
        array = row
    if not (isinstance(type_ := on.element_type(array), ScalarType) and type_.is_inexact):
        return value
    return float(value) if type(value) is Ratio else value.real
