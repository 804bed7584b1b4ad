"""A list whose length differs from lane to lane is kept as an array. These go from one to the other."""

from __future__ import annotations

from schemecu.arrays.inner.lists import array_of, list_of
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.staging.places import Staged
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Value
from schemecu.offload.lowering.lists import as_list


def as_arrays(builder: Builder, value: Value, depth: int) -> Value:
    """Lists that are nested so deep, as arrays of rank 1."""

    def convert(option: Value) -> Value:
        items = array_of(builder, as_list(builder, WHO, option))
        return Staged(items.extents, lambda b, place: as_arrays(b, items.read(b, place), depth - 1))

    return for_each_option(builder, value, convert) if depth else value


def as_lists(builder: Builder, value: Value, depth: int) -> Value:
    if not depth:
        return value
    assert isinstance(value, Staged)
    return list_of(value.extents[0], lambda b, index: as_lists(b, value.at(b, index), depth - 1))
