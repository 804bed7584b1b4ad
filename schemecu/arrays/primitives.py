"""`(schemecu array)`: the operations under their Scheme names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from schemecu.arrays import capturing, inner, printing, speculation  # noqa: F401
from schemecu.arrays.array import Array
from schemecu.arrays.axes import require_innermost
from schemecu.arrays.dispatch import flattened, handing_over
from schemecu.arrays.elements import tag_name
from schemecu.arrays.handover import NEEDS_FLATTENING, Irregular, Nested
from schemecu.arrays.mutable import MutableArray, as_mutable
from schemecu.arrays.ops import cast, folds, make, maps, reading, scalars, scatter, select, shapes, stencils
from schemecu.arrays.ops.arguments import (
    as_array,
    as_axes,
    as_extent,
    as_integer,
    as_scalar_type,
    as_shape,
    shape_of,
)
from schemecu.arrays.ops.broadcasting import is_element, with_elements_bound
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED
from schemecu.offload.types import type_of_host
from schemecu.scheme.builtins import arithmetic
from schemecu.values.atoms import ABSENT, Symbol, boolean, symbol
from schemecu.values.data import Vector, from_list, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BOOL, U8

primitives = Primitives()

_PLUS = arithmetic.primitives["+"]


def operation(who: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Defines a primitive that hands over when it meets something irregular."""
    return lambda regular: primitives.define(who)(handing_over(who, regular))


# Making.


@operation("array-generate")
def array_generate(shape: object, procedure: object) -> Array:
    return maps.generate(as_shape("array-generate", shape), procedure)


@operation("array-iota")
def array_iota(count: object) -> Array:
    return make.iota(as_extent("array-iota", count))


@operation("array-fill")
def array_fill(shape: object, value: object, tag: object = ABSENT) -> Array:
    who = "array-fill"
    if isinstance(value, Array | Nested | NumericVector | MutableArray):
        raise Irregular("array-fill: the elements would be arrays", hint="array-replicate repeats an array")
    if tag is ABSENT:
        return make.fill(as_shape(who, shape), value)
    return make.tagged_fill(as_shape(who, shape), value, as_scalar_type(who, tag))


@operation("list->array")
def list_to_array(tag: object, nested: object) -> Array:
    return make.from_lists(tag, nested)


@operation("vector->array")
def vector_to_array(vector: object, shape: object = ABSENT) -> Array:
    who = "vector->array"
    wanted = None if shape is ABSENT else as_shape(who, shape)
    if isinstance(vector, NumericVector):
        return make.from_vector(vector, wanted)
    if not isinstance(vector, Vector):
        raise wrong_type(who, "a numeric vector or a vector", vector)
    flat = (len(vector.items),)
    make.check_same_size(who, flat, flat if wanted is None else wanted)
    return make.from_items(who, None, flat if wanted is None else wanted, vector.items)


# Reading.


@primitives.define("array?")
def is_array(value: object) -> object:
    return boolean(isinstance(value, Array | Nested | MutableArray))


@primitives.define("ragged-array?")
def is_ragged_array(value: object) -> object:
    return boolean(isinstance(value, Nested))


@operation("array-shape")
def array_shape(array: object) -> object:
    return to_list(shape_of("array-shape", array))


@operation("array-rank")
def array_rank(array: object) -> int:
    return len(shape_of("array-rank", array))


@operation("array-size")
def array_size(array: object) -> int:
    return prod(shape_of("array-size", array))


@operation("array-type")
def array_type(array: object) -> Symbol:
    convert = as_mutable if isinstance(array, NumericVector | MutableArray) else as_array
    return symbol(str(convert("array-type", array).type))


def _element(who: str, array: Array, indices: list[int]) -> object:
    if speculation.defers_numbers():
        return scalars.element(array, indices, who)
    return reading.element(array, indices, who)


@operation("array-ref")
def array_ref(array: object, *indices: object) -> object:
    who = "array-ref"
    if type(array) is MutableArray and not speculation.active:
        return array.element(who, indices)
    at = [as_integer(who, index) for index in indices]
    if isinstance(array, NumericVector) and len(at) == 1 and not array.extents:
        shapes.check_index(who, at[0], 0, (array.length,))
        return array.read[at[0]]
    if isinstance(array, NumericVector) and not speculation.active:
        return as_mutable(who, array).element(who, at)
    return _element(who, as_array(who, array), at)


@operation("array->list")
def array_to_list(array: object) -> object:
    if isinstance(array, NumericVector) and not array.extents:
        return to_list(array.readable().tolist())
    return reading.nested_list(as_array("array->list", array))


@operation("array->vector")
def array_to_vector(array: object) -> NumericVector:
    return reading.to_vector(as_array("array->vector", array))


# This and array-map hand over by themselves: on small arrays, one call more is a tenth of their time.
@primitives.define("array-force")
def array_force(array: object) -> object:
    if type(array) is not Array:
        if isinstance(array, Nested):
            return flattened(array_force, (array,))
        array = as_array("array-force", array)
    force(array)
    return array


# Mapping.


def _map_with_others(procedure: object, operands: Sequence[object]) -> object:
    """Some are not arrays. If all are elements, so is the result."""
    who = "array-map"
    arrays = [as_array(who, each) for each in operands if not is_element(each)]
    bound = with_elements_bound(who, procedure, operands)
    return maps.map_arrays(bound, *arrays) if arrays else _element(who, maps.generate((), bound), [])


@primitives.define("array-map")
def array_map(procedure: object, *arrays: object) -> object:
    if not arrays:
        raise SchemeError("array-map: expected at least 2 arguments, got 1")
    operands: Any = arrays
    try:
        for each in arrays:
            if type(each) is not Array:
                return _map_with_others(procedure, arrays)
        return maps.map_arrays(procedure, *operands)
    except NEEDS_FLATTENING:
        pass
    return flattened(array_map, (procedure, *arrays))


@operation("array-cast")
def array_cast(array: object, tag: object) -> Array:
    return cast.cast(as_array("array-cast", array), as_scalar_type("array-cast", tag))


@operation("array-stencil")
def array_stencil(procedure: object, boundary: object, array: object) -> Array:
    if isinstance(boundary, Symbol) and boundary.name in BOUNDARY_RULES:
        boundary = boundary.name
    elif type_of_host(boundary) is None:
        raise wrong_type("array-stencil", BOUNDARY_WANTED, boundary)
    return stencils.stencil(procedure, boundary, as_array("array-stencil", array))


# Rearranging.


@operation("array-reshape")
def array_reshape(array: object, shape: object) -> Array:
    who = "array-reshape"
    source, wanted = as_array(who, array), as_shape(who, shape, least=-1)
    return shapes.reshape(source, shapes.completed(who, source.shape, wanted) if -1 in wanted else wanted)


@operation("array-transpose")
def array_transpose(array: object, order: object = ABSENT) -> Array:
    who = "array-transpose"
    axes = None if order is ABSENT else tuple(as_integer(who, axis) for axis in from_list(who, order))
    return shapes.transpose(as_array(who, array), axes)


@operation("array-replicate")
def array_replicate(array: object, axis: object, count: object) -> Array:
    who = "array-replicate"
    return shapes.replicate(as_array(who, array), as_integer(who, axis), as_extent(who, count))


@operation("array-expand")
def array_expand(array: object, axis: object) -> Array:
    who = "array-expand"
    return shapes.replicate(as_array(who, array), as_integer(who, axis), 1, who)


@operation("array-row")
def array_row(array: object, index: object) -> object:
    who = "array-row"
    source, at = as_array(who, array), as_integer(who, index)
    return _element(who, source, [at]) if len(source.shape) == 1 else shapes.row(source, at)


@operation("array-slice")
def array_slice(
    array: object, start: object, end: object = ABSENT, step: object = 1, axis: object = ABSENT
) -> Array:
    who = "array-slice"
    source = as_array(who, array)
    count = shapes.require_axis(who, source)
    last = count if end is ABSENT else as_integer(who, end)
    along = 0 if axis is ABSENT else shapes.axis_in(who, as_integer(who, axis), source)
    return shapes.sliced(source, as_integer(who, start), last, as_integer(who, step), along)


@operation("array-append")
def array_append(first: object, *others: object) -> Array:
    return shapes.append([as_array("array-append", each) for each in (first, *others)])


@operation("array-concatenate")
def array_concatenate(axis: object, first: object, *others: object) -> Array:
    who = "array-concatenate"
    arrays = [as_array(who, each) for each in (first, *others)]
    return shapes.append(arrays, shapes.axis_in(who, as_integer(who, axis), arrays[0]), who)


@operation("array-reverse")
def array_reverse(array: object) -> Array:
    return shapes.reverse(as_array("array-reverse", array))


# For the libraries that are written in Scheme.


@operation("axes-last")
def axes_last(who: object, array: object, axes: object) -> Array | Nested:
    """With one axis or a list of them moved behind the others, and made one."""
    name = tag_name(who)
    chosen = as_axes(name, axes)
    if isinstance(array, Nested):
        require_innermost(name, chosen, array.nested_rank())
        return array
    return shapes.merged_last(name, as_array(name, array), chosen)


@operation("last-axis-to")
def last_axis_to(array: object, axis: object) -> Array:
    who = "last-axis-to"
    return shapes.last_axis_to(who, as_array(who, array), as_integer(who, axis))


# Combining.


def _fold_all(who: str, operator: object, initial: object, array: Array) -> object:
    if speculation.defers_numbers():
        return scalars.deferred(folds.total(operator, initial, array, who))
    return folds.fold_all(operator, initial, array, who)


def _fold(who: str, operator: object, initial: object, array: Array, axes: object) -> object:
    count = 1
    if axes is not ABSENT:
        chosen = as_axes(who, axes)
        array = shapes.moved_last(who, array, chosen) if chosen else shapes.reshape(array, (*array.shape, 1))
        count = len(chosen) or 1
    if len(array.shape) == count:
        return _fold_all(who, operator, initial, array)
    return folds.fold(operator, initial, array, who, count)


def _along(who: str, operate: Callable[[Array], Array], array: object, axis: object) -> Array:
    """`operate` works along the last axis, and keeps the shape."""
    if axis is ABSENT:
        return operate(as_array(who, array))
    chosen = as_integer(who, axis)
    return shapes.last_axis_to(who, operate(shapes.moved_last(who, as_array(who, array), [chosen])), chosen)


def _scan(who: str, operator: object, initial: object, array: object, axis: object) -> Array:
    return _along(who, lambda source: folds.scan(operator, initial, source, who), array, axis)


@operation("array-fold")
def array_fold(operator: object, initial: object, array: object, axes: object = ABSENT) -> object:
    return _fold("array-fold", operator, initial, as_array("array-fold", array), axes)


@operation("array-fold-left")
def array_fold_left(operator: object, initial: object, array: object, axes: object = ABSENT) -> object:
    return _fold("array-fold-left", operator, initial, as_array("array-fold-left", array), axes)


@operation("array-fold-all")
def array_fold_all(operator: object, initial: object, array: object) -> object:
    return _fold_all("array-fold-all", operator, initial, as_array("array-fold-all", array))


@operation("array-sum")
def array_sum(array: object, axes: object = ABSENT) -> object:
    who = "array-sum"
    while axes is ABSENT and isinstance(array, Nested):
        array = array.flattened()
    terms = as_array(who, array)
    if terms.type is BOOL:
        terms = cast.cast(terms, U8, who)
    return _fold_all(who, _PLUS, 0, terms) if axes is ABSENT else _fold(who, _PLUS, 0, terms, axes)


@operation("array-scan")
def array_scan(operator: object, initial: object, array: object, axis: object = ABSENT) -> Array:
    return _scan("array-scan", operator, initial, array, axis)


@operation("array-prescan")
def array_prescan(operator: object, initial: object, array: object, axis: object = ABSENT) -> Array:
    return _scan("array-prescan", operator, initial, array, axis)


@operation("array-scan-left")
def array_scan_left(operator: object, initial: object, array: object, axis: object = ABSENT) -> Array:
    return _scan("array-scan-left", operator, initial, array, axis)


# Selecting.


@operation("array-filter")
def array_filter(test: object, array: object) -> Array:
    return select.filter_array(test, as_array("array-filter", array))


@operation("array-gather")
def array_gather(array: object, indices: object) -> Array:
    return select.gather(as_array("array-gather", array), as_array("array-gather", indices))


@operation("array-scatter")
def array_scatter(operator: object, base: object, indices: object, values: object) -> Array:
    return scatter.scatter(operator, *[as_array("array-scatter", each) for each in (base, indices, values)])


@operation("array-sort")
def array_sort(array: object, axis: object = ABSENT) -> Array:
    return _along("array-sort", select.sort, array, axis)


@operation("array-sort-indices")
def array_sort_indices(array: object, axis: object = ABSENT) -> Array:
    return _along("array-sort-indices", select.sort_indices, array, axis)
