"""Where the operations that regular arrays hand over come in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

from schemecu.arrays import capturing, inner  # noqa: F401
from schemecu.arrays.array import Array, Shape, spelled
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.nested import branches, columns, fold_code, frames, regular_rows, storage
from schemecu.arrays.nested.columns import Column, Form
from schemecu.arrays.nested.interpreter import Interpreter
from schemecu.arrays.nested.kinds import ArrayKind, innermost
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.ragged import (
    Ragged,
    array_of_lanes,
    column_of,
    failed,
    flat_column,
    items,
    row_shape_in_lane,
    shape_in_lane,
)
from schemecu.arrays.nested.tasks import Lanes, Level, Unreached
from schemecu.arrays.nested.values import Host, Lifted
from schemecu.arrays.ops import make, shapes
from schemecu.arrays.ops.arguments import as_array, as_shape, call_site
from schemecu.arrays.ops.broadcasting import broadcast, is_element, stretched, with_elements_bound
from schemecu.arrays.ops.reading import to_vector
from schemecu.arrays.run import evaluation
from schemecu.device import current
from schemecu.offload.refusals import Refusal
from schemecu.offload.types import settled
from schemecu.scheme import reflect
from schemecu.values.atoms import symbol
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.position import Position
from schemecu.values.scalars import S64


def any_array(who: str, value: object) -> Array | Ragged:
    return value if type(value) is Ragged else as_array(who, value)


def _flattened(procedure: object, arguments: Sequence[Any], count: int, position: Position) -> Column:
    interpreter = Interpreter()
    call = [each if type(each) is Column else interpreter.hosts.of(each) for each in (procedure, *arguments)]
    lanes = Lanes(count, position, Level(0))
    return _as_elements(partial(interpreter.run, call, lanes), lanes)


def _as_elements(work: Callable[[], Lifted], lanes: Lanes) -> Column:
    try:
        result = work()
    except Unreached:
        return columns.empty(S64)
    column = branches.as_column(lanes, result)
    frames.require_element(column, lanes)
    return column


def _position_in(procedure: object) -> tuple[Position, str | None]:
    """Where errors are reported, and in what. All calls of a Scheme procedure share their kernels."""
    code = reflect.core_of(procedure)
    return (code.position, None if code.name else "lambda") if code else (call_site(), None)


def _by_rows(
    procedure: Host, arrays: Sequence[Array], values: Sequence[object] = ()
) -> Array | Ragged | None:
    """`values` are all the operands, if some may be elements."""
    bound = (
        Host(with_elements_bound(WHO, procedure.value, values)) if len(values) > len(arrays) else procedure
    )
    result = regular_rows.mapped(bound, arrays, _position_in(procedure.value)[0])
    return Ragged(result) if result and len(result.shape) > 1 else result


def _host_procedure(who: str, procedure: object) -> Host:
    if not callable(procedure):
        raise wrong_type(who, "a procedure", procedure)
    current.runtime().refuse_while_recording(f"{who} of ragged or recursive work")
    return Host(procedure)


def _mapped(who: str, procedure: Host, arguments: Sequence[Any], shape: Shape) -> Array | Ragged:
    """An element's error waits for a reader, as it does in a regular array."""
    count, runtime = prod(shape), current.runtime()
    position, name = _position_in(procedure.value)
    lanes = Lanes(count, position, Level(0), name)
    call = [procedure, *(each if type(each) is Column else Host(each) for each in arguments)]
    work = fold_code.usable(call, lanes) if count else None
    if work is None:
        # What goes wrong from here on is this operation's own.
        runtime.synchronize()
    try:
        column = (
            _as_elements(work, lanes) if work else _flattened(procedure.value, arguments, count, call_site())
        )
    except SchemeError as error:
        is_ordinary = type(error) is SchemeError and not runtime.lost
        if work and is_ordinary and not evaluation.is_own(error, work):
            raise
        _add_call(error, who, call_site())
        if not is_ordinary:
            raise
        empty = [columns.empty(each.kind) if type(each) is Column else each for each in arguments]
        sample = _flattened(procedure.value, empty, 0, call_site())
        column = failed(sample.kind, count, error.with_traceback(None))
    if column.doubtful and not isinstance(column.kind, ArrayKind):
        return evaluation.postponed(
            WHO, settled(column.kind), shape, _stored, (column, count, who, call_site())
        )
    return array_of_lanes(column, shape)


def _add_call(error: SchemeError, who: str, position: Position) -> None:
    """Ends an error's backtrace with the operation's call. A kernel does not know that, as calls share it."""
    error.backtrace = [*(frame for frame in error.backtrace if frame[0] != WHO), (who, position)]


def _stored(column: Column, count: int, who: str, position: Position) -> Vectors:
    try:
        return storage.vectors_of(columns.spread(column, count))
    except SchemeError as error:
        _add_call(error, who, position)
        raise


def _of_one_shape(who: str, arrays: Sequence[Array | Ragged]) -> tuple[Shape, list[Array | Ragged]]:
    """Only the regular ones are broadcast."""
    if len(regular := [array for array in arrays if isinstance(array, Array)]) == len(arrays):
        regular = broadcast(who, regular)
        return regular[0].shape, list(regular)
    found = [(array.size,) if isinstance(array, Ragged) else array.shape for array in arrays]
    shape = next(own for own, array in zip(found, arrays, strict=True) if isinstance(array, Ragged))
    for other, array in zip(found, arrays, strict=True):
        if other != shape and (isinstance(array, Ragged) or other not in ((), (1,))):
            raise SchemeError(
                f"{who}: the shapes {spelled(shape)} and {spelled(other)} disagree",
                hint="a ragged array's shape is its number of rows",
            )
    return shape, [stretched(array, shape) if isinstance(array, Array) else array for array in arrays]


def _map(who: str, procedure: object, *values: object) -> object:
    given = [any_array(who, value) for value in values if not is_element(value)]
    host = _host_procedure(who, procedure)
    if not given:
        return in_one_lane(host.value, values)
    shape, arrays = _of_one_shape(who, given)
    regular = [each for array in arrays if (each := array.regular if isinstance(array, Ragged) else array)]
    if len(shape) == 1 and len(regular) == len(arrays) and (result := _by_rows(host, regular, values)):
        return result
    rest = map(column_of, arrays)
    return _mapped(who, host, [value if is_element(value) else next(rest) for value in values], shape)


_COORDINATE = Form(
    lambda b, lane, stride, extent: b.emit("remainder", S64, b.emit("quotient", S64, lane, stride), extent),
    (S64, S64),
    cost=4,
)


def _generate(who: str, given: object, procedure: object) -> Array | Ragged:
    shape = as_shape(who, given)
    evaluation.check_size(who, shape)
    host = _host_procedure(who, procedure)
    if len(shape) == 1 and (result := _by_rows(host, [make.iota(*shape)])):
        return result
    form, count = columns.LANE if len(shape) == 1 else _COORDINATE, prod(shape)
    steps = [(prod(shape[axis + 1 :]), extent)[: len(form.inputs)] for axis, extent in enumerate(shape)]
    return _mapped(who, host, [Column(form, S64, count, inputs) for inputs in steps], shape)


def in_one_lane(procedure: Callable[..., Any], arguments: Sequence[object]) -> object:
    """An operation on whole arrays, as if it stood in a procedure that is called once."""
    current.runtime().refuse_while_recording(procedure.__name__)
    try:
        column = columns.spread(_flattened(procedure, arguments, 1, call_site()), 1)
    except Refusal as refusal:
        who = f"{procedure.__name__}: "
        refusal.message = who + refusal.message.removeprefix(f"{WHO}: ").removeprefix(who)
        raise
    if not isinstance(column.kind, ArrayKind):
        return items(storage.store(column))[0]
    return array_of_lanes(flat_column(column), shape_in_lane(column, 0), row_shape_in_lane(column, 0))


def _row(who: str, array: Ragged, *indices: object) -> object:
    if len(indices) != 1:
        raise SchemeError(
            f"{who}: expected one index for a ragged array, got {len(indices)}",
            hint="take the row, and index that",
        )
    (index,) = indices
    if type(index) is not int:
        raise wrong_type(who, "an exact integer", index)
    shapes.check_index(who, index, 0, (array.size,))
    return array.row(index)


def _to_vector(who: str, array: Ragged) -> object:
    flat: Array | Ragged = array
    while isinstance(flat, Ragged):
        flat = flat.flattened()
    return to_vector(flat)


# For a ragged array as the first argument.
_READERS: dict[str, Callable[..., object]] = {
    "array-shape": lambda _, array: to_list([array.size]),
    "array-rank": lambda _, array: 1,
    "array-size": lambda _, array: array.size,
    "array-type": lambda _, array: symbol(str(innermost(array.kind))),
    "array-force": lambda _, array: array.stored() and array,
    "array->list": lambda _, array: to_list(items(array.stored())),
    "array->vector": _to_vector,
    "array-ref": _row,
    "array-row": _row,
}


def flattened(primitive: Callable[..., Any], arguments: Sequence[Any]) -> object:
    who = primitive.__name__
    if who == "array-map":
        return _map(who, *arguments)
    if who == "array-generate":
        return _generate(who, *arguments)
    if who in _READERS and type(arguments[0]) is Ragged:
        return _READERS[who](who, *arguments)
    return in_one_lane(primitive, arguments)
