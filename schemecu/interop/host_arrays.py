"""The elements of numeric vectors and arrays, in NumPy's terms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays.array import Array
from schemecu.arrays.run.evaluation import force
from schemecu.offload.types import StructType, Type
from schemecu.toolchain.extras import require
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BF16, ELEMENT_TYPES, ScalarType

_BY_DTYPE = {np.dtype(each.code).str[1:]: each for each in ELEMENT_TYPES if each is not BF16}
# NumPy itself has no bf16. This marks memory that came through DLPack as such.
RAW_BF16 = np.dtype(BF16.code, metadata={"name": "bfloat16"})


def element_type_of(dtype: np.dtype[Any]) -> ScalarType | None:
    """Whatever the byte order."""
    is_bf16 = dtype.name == "bfloat16" or dtype.metadata == RAW_BF16.metadata
    return BF16 if is_bf16 else _BY_DTYPE.get(dtype.str[1:])


def type_of(value: NumericVector | Array) -> Type:
    return value.element_type if isinstance(value, NumericVector) else value.type


def dtype_of(value: NumericVector | Array) -> np.dtype[Any]:
    """Records have a structured type, with the names of their fields."""
    return _dtype(type_of(value))


def _dtype(type_: Type) -> np.dtype[Any]:
    if type_ is BF16:
        require("NumPy has no bf16, so giving it one", "ml_dtypes", "bfloat16")
        return np.dtype("bfloat16")
    if not isinstance(type_, StructType):
        return np.dtype(type_.code)
    assert type_.record_type
    return np.dtype(list(zip(type_.record_type.fields, map(_dtype, type_.fields), strict=True)))


def _columns(elements: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if elements.dtype.names is None:
        yield elements
    for name in elements.dtype.names or ():
        yield from _columns(elements[name])


def elements_of(value: NumericVector | Array, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """The current elements, not to be written, and good until Scheme code next runs.

    With a `dtype`, their bits are seen as that.
    """
    shape, dtype = value.shape, dtype_of(value) if dtype is None else dtype
    vectors = (value,) if isinstance(value, NumericVector) else force(value)
    if dtype.names is None:
        return np.asarray(vectors[0].readable()).view(dtype).reshape(shape)
    records = np.empty(shape, dtype)
    for column, vector in zip(_columns(records), vectors, strict=False):
        column[...] = np.asarray(vector.readable()).view(column.dtype).reshape(shape)
    return records
