"""`(schemecu array)`: checks Scheme arguments, and calls the operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import CO_VARARGS
from typing import Any

from schemecu.arrays import capturing, combine, inner, make, maps, reading, select, shapes  # noqa: F401
from schemecu.arrays.array import Array, Shape
from schemecu.arrays.elements import TYPE_WANTED, blank_records, is_named, tag_name
from schemecu.arrays.evaluation import force
from schemecu.arrays.handover import NEEDS_FLATTENING, Irregular, Nested, flattened
from schemecu.arrays.staging.neighbours import BOUNDARY_RULES, BOUNDARY_WANTED
from schemecu.offload.types import type_of_host
from schemecu.scheme.builtins import arithmetic
from schemecu.values.atoms import ABSENT, NIL, Symbol, boolean, symbol
from schemecu.values.data import Pair, Vector, from_list, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives
from schemecu.values.records import Record
from schemecu.values.scalars import BY_SPELLING

primitives = Primitives()

_MOST_AXES = 64
_PLUS = arithmetic.primitives["+"]


def operation(who: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Defines a primitive that hands over when it meets something irregular."""

    def enter(regular: Callable[..., Any]) -> Callable[..., Any]:
        code = regular.__code__
        fewest = code.co_argcount - len(regular.__defaults__ or ())
        most = None if code.co_flags & CO_VARARGS else code.co_argcount

        @wraps(regular)
        def either(*arguments: object) -> Any:
            if len(arguments) < fewest or (most is not None and len(arguments) > most):
                wanted = (
                    f"at least {fewest}" if most is None else " or ".join(map(str, range(fewest, most + 1)))
                )
                plural = "s" * ((most or fewest) > 1)
                raise SchemeError(f"{who}: expected {wanted} argument{plural}, got {len(arguments)}")
            try:
                return regular(*arguments)
            except NEEDS_FLATTENING:
                pass  # Holding the refusal would tie this frame, and its arrays, into a cycle.
            return flattened(who, arguments)

        return primitives.define(who)(either)

    return enter


def _not_regular(who: str) -> Irregular:
    return Irregular(f"{who}: expected a regular array, got a ragged one")


def as_array(who: str, value: object) -> Array:
    if type(value) is Array:
        return value
    if isinstance(value, NumericVector):
        return make.from_vector(value)
    if isinstance(value, Nested):
        raise _not_regular(who)
    error = wrong_type(who, "an array or a numeric vector", value)
    if isinstance(value, Vector | Pair):
        error.hint = f"convert it with {'vector' if isinstance(value, Vector) else 'list'}->array"
    raise error


def _shape_of(who: str, value: object) -> Shape:
    return (value.length,) if isinstance(value, NumericVector) else as_array(who, value).shape


def _integer(who: str, value: object) -> int:
    if type(value) is not int:
        raise wrong_type(who, "an exact integer", value)
    return value


def _extent(who: str, value: object) -> int:
    if type(value) is not int or value < 0:
        raise wrong_type(who, "an extent: an exact integer that is not negative", value)
    return value


def as_shape(who: str, value: object) -> Shape:
    items: list[Any] = from_list(who, value) if value is NIL or isinstance(value, Pair) else [value]
    if not all(type(item) is int and item >= 0 for item in items):
        raise wrong_type(who, "a shape: an exact integer that is not negative, or a list of them", value)
    return tuple(items)


# Making.


@operation("array-generate")
def array_generate(shape: object, procedure: object) -> Array:
    return maps.generate(as_shape("array-generate", shape), procedure)


@operation("array-iota")
def array_iota(count: object) -> Array:
    return make.iota(_extent("array-iota", count))


@operation("array-fill")
def array_fill(shape: object, value: object) -> Array:
    if isinstance(value, Array | Nested | NumericVector):
        raise Irregular("array-fill: the elements would be arrays", hint="array-replicate repeats an array")
    return make.fill(as_shape("array-fill", shape), value)


@operation("list->array")
def list_to_array(tag: object, nested: object) -> Array:
    who = "list->array"
    shape: list[int] = []
    level = [nested]
    while level and (not shape or level[0] is NIL or isinstance(level[0], Pair)):
        rows = [from_list(who, each) for each in level]
        other = next((row for row in rows if len(row) != len(rows[0])), None)
        if other is not None:
            raise SchemeError(
                f"{who}: the shapes ({len(rows[0])}) and ({len(other)}) of two lists disagree",
                hint="list->ragged-array takes lists of different lengths",
            )
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
        if len(shape) > _MOST_AXES:
            raise SchemeError(f"{who}: the lists are nested more than {_MOST_AXES} deep")
    return from_list_items(who, tag, tuple(shape), level)


def from_list_items(who: str, tag: object, shape: Shape, level: list[Any]) -> Array:
    if level and isinstance(level[0], Record) and is_named(level[0].record_type, tag):
        return make.from_items(who, None, shape, level)
    type_ = BY_SPELLING.get(tag_name(tag)) or (None if level else blank_records(tag))
    if type_ is None:
        raise wrong_type(who, TYPE_WANTED, tag)
    return make.from_items(who, type_, shape, level)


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
    return boolean(isinstance(value, Array | Nested))


@operation("array-shape")
def array_shape(array: object) -> object:
    return to_list(_shape_of("array-shape", array))


@operation("array-rank")
def array_rank(array: object) -> int:
    return len(_shape_of("array-rank", array))


@operation("array-size")
def array_size(array: object) -> int:
    return array.length if isinstance(array, NumericVector) else as_array("array-size", array).size


@operation("array-type")
def array_type(array: object) -> Symbol:
    return symbol(
        str(array.element_type if isinstance(array, NumericVector) else as_array("array-type", array).type)
    )


@operation("array-ref")
def array_ref(array: object, *indices: object) -> object:
    who = "array-ref"
    at = [_integer(who, index) for index in indices]
    if isinstance(array, NumericVector) and len(at) == 1:
        shapes.check_index(who, at[0], 0, (array.length,))
        return array.read[at[0]]
    return reading.element(as_array(who, array), at)


@operation("array->list")
def array_to_list(array: object) -> object:
    if isinstance(array, NumericVector):
        return to_list(array.readable().tolist())
    return reading.nested_list(as_array("array->list", array))


@operation("array->vector")
def array_to_vector(array: object) -> NumericVector:
    return reading.to_vector(as_array("array->vector", array))


@primitives.define("array-force")
def array_force(array: object) -> object:
    if type(array) is not Array:
        if isinstance(array, Nested):
            return flattened("array-force", (array,))
        array = as_array("array-force", array)
    force(array)
    return array


# Mapping.


# This and array-force hand over by themselves: on small arrays, one call more is a tenth of their time.
@primitives.define("array-map")
def array_map(procedure: object, *arrays: Any) -> object:
    if not arrays:
        raise SchemeError("array-map: expected at least 2 arguments, got 1")
    operands = arrays
    try:
        for each in arrays:
            if type(each) is not Array:
                operands = tuple([as_array("array-map", array) for array in arrays])
                break
        return maps.apply("array-map", procedure, operands[0].shape, None, operands)
    except NEEDS_FLATTENING:
        pass
    return flattened("array-map", (procedure, *arrays))


@operation("array-stencil")
def array_stencil(procedure: object, boundary: object, array: object) -> Array:
    if isinstance(boundary, Symbol) and boundary.name in BOUNDARY_RULES:
        boundary = boundary.name
    elif type_of_host(boundary) is None:
        raise wrong_type("array-stencil", BOUNDARY_WANTED, boundary)
    return maps.stencil(procedure, boundary, as_array("array-stencil", array))


# Rearranging.


@operation("array-reshape")
def array_reshape(array: object, shape: object) -> Array:
    return shapes.reshape(as_array("array-reshape", array), as_shape("array-reshape", shape))


@operation("array-transpose")
def array_transpose(array: object, order: object = ABSENT) -> Array:
    who = "array-transpose"
    axes = None if order is ABSENT else tuple(_integer(who, axis) for axis in from_list(who, order))
    return shapes.transpose(as_array(who, array), axes)


@operation("array-replicate")
def array_replicate(array: object, axis: object, count: object) -> Array:
    who = "array-replicate"
    return shapes.replicate(as_array(who, array), _integer(who, axis), _extent(who, count))


@operation("array-row")
def array_row(array: object, index: object) -> object:
    who = "array-row"
    source, at = as_array(who, array), _integer(who, index)
    return reading.element(source, [at], who) if len(source.shape) == 1 else shapes.row(source, at)


@operation("array-slice")
def array_slice(array: object, start: object, end: object = ABSENT) -> Array:
    who = "array-slice"
    source = as_array(who, array)
    last = shapes.require_axis(who, source) if end is ABSENT else _integer(who, end)
    return shapes.slice_rows(source, _integer(who, start), last)


@operation("array-append")
def array_append(first: object, *others: object) -> Array:
    return shapes.append([as_array("array-append", each) for each in (first, *others)])


@operation("array-reverse")
def array_reverse(array: object) -> Array:
    return shapes.reverse(as_array("array-reverse", array))


# Combining.


@operation("array-fold")
def array_fold(operator: object, initial: object, array: object) -> object:
    source = as_array("array-fold", array)
    if len(source.shape) == 1:
        return combine.fold_all(operator, initial, source, "array-fold")
    return combine.fold(operator, initial, source)


@operation("array-fold-all")
def array_fold_all(operator: object, initial: object, array: object) -> object:
    return combine.fold_all(operator, initial, as_array("array-fold-all", array))


@operation("array-sum")
def array_sum(array: object) -> object:
    return combine.fold_all(_PLUS, 0, as_array("array-sum", array), "array-sum")


@operation("array-scan")
def array_scan(operator: object, initial: object, array: object) -> Array:
    return combine.scan(operator, initial, as_array("array-scan", array))


@operation("array-prescan")
def array_prescan(operator: object, initial: object, array: object) -> Array:
    return combine.scan(operator, initial, as_array("array-prescan", array), inclusive=False)


# Selecting.


@operation("array-filter")
def array_filter(test: object, array: object) -> Array:
    return select.filter_array(test, as_array("array-filter", array))


@operation("array-gather")
def array_gather(array: object, indices: object) -> Array:
    return select.gather(as_array("array-gather", array), as_array("array-gather", indices))


@operation("array-scatter")
def array_scatter(operator: object, base: object, indices: object, values: object) -> Array:
    return select.scatter(operator, *[as_array("array-scatter", each) for each in (base, indices, values)])


@operation("array-sort")
def array_sort(array: object) -> Array:
    return select.sort(as_array("array-sort", array))


@operation("array-sort-indices")
def array_sort_indices(array: object) -> Array:
    return select.sort_indices(as_array("array-sort-indices", array))
