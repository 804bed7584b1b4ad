"""The kinds of argument that array operations take."""

from __future__ import annotations

from functools import partial

from schemecu.arrays.array import Array
from schemecu.arrays.ops import shapes
from schemecu.arrays.ops.arguments import as_array, as_axes, as_extent, as_integer, as_scalar_type, as_shape
from schemecu.arrays.primitives.checks import (
    checked_array,
    checked_extent,
    checked_shape,
    checked_type,
    integer,
    one_or_listed,
)
from schemecu.arrays.primitives.operation import Parameter
from schemecu.offload.builder import Builder
from schemecu.offload.delays import as_now
from schemecu.offload.ir import Value


def _with_axis(who: str, value: object) -> Array:
    shapes.require_axis(who, array := as_array(who, value))
    return array


def static_integers(builder: Builder, who: str, value: Value) -> list[int]:
    return [builder.static_integer(who, each) for each in one_or_listed(builder, who, value)]


ANY = Parameter()
# It sees the variables that `set!` names as they are at the call.
PROCEDURE = Parameter(None, lambda builder, who, value: as_now(value))
ARRAY = Parameter(as_array, checked_array, is_regular=True)
# On the host, what has no need to move a vector or to flatten a ragged array takes it as it is.
AS_GIVEN = Parameter(None, checked_array)
ROWS = Parameter(_with_axis, partial(checked_array, least_rank=1), is_regular=True)
INTEGER = Parameter(as_integer, integer)
EXTENT = Parameter(as_extent, checked_extent)
SHAPE = Parameter(as_shape, checked_shape)
TYPE = Parameter(as_scalar_type, checked_type)
# These must be known when a procedure is compiled: an integer, and one or a list of them.
STATIC = Parameter(as_integer, Builder.static_integer)
AXES = Parameter(as_axes, static_integers)
