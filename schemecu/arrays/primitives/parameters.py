"""The kinds of argument that array operations take."""

from __future__ import annotations

from functools import partial

from schemecu.arrays.array import Nested
from schemecu.arrays.elements import tag_name
from schemecu.arrays.ops.arguments import (
    as_array,
    as_axes,
    as_extent,
    as_integer,
    as_scalar_type,
    as_shape,
    shape_of,
)
from schemecu.arrays.primitives.checks import (
    checked_array,
    checked_extent,
    checked_procedure,
    checked_shape,
    checked_type,
    integer,
    one_or_listed,
)
from schemecu.arrays.primitives.operation import Conversion
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value


def static_integers(builder: Builder, who: str, value: Value) -> list[int]:
    return [builder.static_integer(who, each) for each in one_or_listed(builder, who, value)]


ANY = Conversion()
PROCEDURE = Conversion(None, checked_procedure)
ARRAY = Conversion(as_array, checked_array, is_regular=True)
# On the host, what has no need to move a vector or to flatten a ragged array takes it as it is.
AS_GIVEN = Conversion(None, checked_array)
ROWS = ARRAY._replace(has_axis=True)
INTEGER = Conversion(as_integer, integer)
EXTENT = Conversion(as_extent, checked_extent)
SHAPE = Conversion(as_shape, checked_shape)
# One of its extents may be -1.
OPEN_SHAPE = Conversion(partial(as_shape, least=-1), partial(checked_shape, least=-1))
TYPE = Conversion(as_scalar_type, checked_type)
# These must be known when a procedure is compiled: an integer, and one or a list of them.
STATIC = Conversion(as_integer, Builder.static_integer)
AXES = Conversion(as_axes, static_integers)
# The name of the library's procedure that calls a primitive, for its errors.
NAME = Conversion(lambda _, name: tag_name(name), lambda builder, _, name: name.describe())
# The shape of an array, which on the host may be a ragged one or a vector, and stays where it is.
SHAPE_OF = Conversion(
    lambda who, array: (array.size,) if isinstance(array, Nested) else shape_of(who, array),
    lambda builder, who, array: checked_array(builder, who, array).shape,
)
