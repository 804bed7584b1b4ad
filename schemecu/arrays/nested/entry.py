"""Where an operation comes in if an argument is ragged, or its procedure is placed here."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import prod
from typing import Any, NoReturn

from schemecu.arrays.array import Array, Shape, spelled
from schemecu.arrays.contexts import call_site, host
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.nested import ragged, regular_rows
from schemecu.arrays.nested.ragged import Column, DelayedRows, MappedRows, Ragged
from schemecu.arrays.nested.recursion import LaneProgram
from schemecu.arrays.ops import make
from schemecu.arrays.ops.arguments import as_array, as_shape
from schemecu.arrays.ops.broadcasting import broadcast, broadcast_to, is_element, with_elements_bound
from schemecu.arrays.procedures import Native, take
from schemecu.arrays.run import evaluation
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing import collectives, mapping
from schemecu.arrays.tracing.functions import Tracer
from schemecu.arrays.tracing.kinds import ArrayKind, Kind, array_argument, as_data
from schemecu.arrays.tracing.lanes import WHO, collectives_in, frame_of, trial
from schemecu.arrays.tracing.statements import LaneFunction
from schemecu.arrays.tracing.tables import Run
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import CallRecord
from schemecu.offload.ir import Scalar, Value, Var
from schemecu.offload.refusals import Refusal
from schemecu.offload.shape_finder import Taken
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import settled
from schemecu.offload.variants import sample_of
from schemecu.scheme import reflect
from schemecu.values.data import to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.position import Position
from schemecu.values.scalars import S64

# A longer chain of delayed maps is cut.
_MOST_FUSED = 8
# Code that makes an array runs again for each element that a later map reads, so it must cost no more.
_MOST_REPEATED = 40
_MOST_PINNED = 8


def any_array(who: str, value: object) -> Array | Ragged:
    return value if type(value) is Ragged else as_array(who, value)


@dataclass
class _Traced:
    """A procedure of a lane's index. If it is `thread_code`, that is the cost of an element of its result."""

    program: LaneProgram
    kind: Kind = S64
    thread_code: int | None = None


_compiled: Cache[Hashable, list[_Traced]] = Cache()


def _traced(captured: CaptureShape, values: Sequence[Any], is_single: bool) -> _Traced:
    tracer, main = Tracer(), LaneFunction("main")
    procedure, compiled = tracer.captured(captured, values), _Traced(LaneProgram(tracer, main))

    def build(builder: Builder) -> None:
        main.results, compiled.kind, compiled.thread_code = (), S64, None
        value, kind = as_data(builder, builder.call(procedure, main.frame.lane))
        compiled.kind, body = kind if isinstance(kind, ArrayKind) else settled(kind), builder.scope.body
        if not (collectives_in(body) or builder.vectors):
            compiled.thread_code = _cost(builder, value, kind)
        main.results = [collectives.stored(builder, value, compiled.kind)]

    tracer.traced(main, build, is_single)
    return compiled


def _cost(builder: Builder, value: Value, kind: Kind) -> int | None:
    if not isinstance(kind, ArrayKind):
        return 0
    with trial(builder) as element:
        array_argument(builder, WHO, value).read(builder, Place(None, Var(S64)))
    return mapping.element_cost(element) if measures.cost(builder.scope.body) <= _MOST_REPEATED else None


def _program_for(captured: CaptureShape, values: Sequence[Any], is_single: bool = False) -> _Traced:
    known = _compiled.get((captured, is_single), [])
    for each in known:
        if not each.program.tracer.pinned or each.program.tracer.is_good_for(sample_of(values)):
            return each
    _compiled[captured, is_single] = [made := _traced(captured, values, is_single), *known][:_MOST_PINNED]
    return made


# How a lane gets an argument from an operand.


def _as_it_is(builder: Builder, operand: Value, lane: Scalar) -> Sequence[Value]:
    return [operand]


def _its_element(builder: Builder, operand: Any, lane: Scalar) -> Sequence[Value]:
    is_rows = isinstance(operand, Run) and lane is frame_of(builder).lane
    return [collectives.own(builder, operand.table) if is_rows else operand.read(builder, Place(None, lane))]


def _its_value(builder: Builder, operand: Value, lane: Scalar) -> Sequence[Value]:
    return [builder.call(operand, lane)]


def _its_coordinates(builder: Builder, shape: Value, lane: Scalar) -> Sequence[Value]:
    return Place(None, lane).coordinates(builder, tuple(map(builder.scalar, builder.items(WHO, shape))))


_Getter = Callable[[Builder, Any, Scalar], Sequence[Value]]


@contextmanager
def _reporting_at(builder: Builder, position: Position | None, calls: list[CallRecord]) -> Iterator[None]:
    outer, builder.calls = builder.calls, calls
    try:
        with builder.at(position):
            yield
    finally:
        builder.calls = outer


@lru_cache(MOST_ENTRIES)
def _emitter(getters: tuple[_Getter, ...], position: Position, name: str | None) -> Callable[..., Value]:
    def emit(builder: Builder, procedure: Value, *given: Any) -> Value:
        with _reporting_at(builder, position, [CallRecord(name, position, False)] if name else []):
            pairs = zip(getters, given, strict=False)
            arguments = [x for get, each in pairs for x in get(builder, each, given[-1])]
            value, kind = as_data(builder, builder.call(procedure, *arguments))
            if isinstance(kind, ArrayKind):
                return _placed(builder, array_argument(builder, WHO, value))
            return value

    return emit


def _placed(builder: Builder, array: Staged) -> Value:
    """An array whose elements, when they are emitted later, report errors at the place that made it."""
    if isinstance(array, Run):
        return array
    position, calls, element = builder.position, builder.calls[:], array.element

    def placed(builder: Builder, place: Place) -> Value:
        with _reporting_at(builder, position, calls[:]):
            return element(builder, place)

    if isinstance(array, Strided):
        return Staged(array.extents, placed)
    return replace(array, element=placed)


def _position_in(procedure: object) -> tuple[Position, str | None]:
    """Where errors are reported, and in what. All calls of a Scheme procedure share their kernels."""
    code = reflect.core_of(procedure)
    return (code.position, None if code.name else "lambda") if code else (call_site(), None)


def _taken(
    procedure: object, operands: Sequence[tuple[_Getter, object]]
) -> tuple[CaptureShape, tuple[Any, ...]]:
    emit = _emitter(tuple([get for get, _ in operands]), *_position_in(procedure))
    return take(Native(emit, procedure, *[operand for _, operand in operands]))


def _operand(array: Array | Ragged) -> tuple[_Getter, object]:
    """What is used again is not computed each time, unless that is cheap."""
    if isinstance(array, Array):
        return _its_element, array
    array.uses += 1
    delayed = array.delayed
    if (
        delayed
        and delayed.procedure
        and delayed.depth < _MOST_FUSED
        and (delayed.is_cheap or array.uses == 1)
    ):
        return _its_value, delayed.procedure
    return _its_element, MappedRows(array, array.uses == 1)


def _by_rows(
    procedure: object, arrays: Sequence[Array], values: Sequence[object] = ()
) -> Array | Ragged | None:
    """`values` are all the operands, if some may be elements."""
    bound = with_elements_bound(WHO, procedure, values)
    result = regular_rows.mapped(bound, arrays, _position_in(procedure)[0])
    return Ragged(result) if result and len(result.shape) > 1 else result


def _require_procedure(who: str, procedure: object) -> None:
    if not callable(procedure):
        raise wrong_type(who, "a procedure", procedure)
    current.runtime().refuse_while_recording(f"{who} of ragged or recursive work")


def mapped(
    who: str, procedure: object, operands: Sequence[tuple[_Getter, object]], shape: Shape, depth: int = 0
) -> Array | Ragged:
    """An element's error waits for a reader, as it does in a regular array."""
    count, runtime, site = prod(shape), current.runtime(), call_site()
    captured, values = _taken(procedure, operands)
    try:
        compiled = _program_for(captured, values)
    except SchemeError as error:
        _add_call(error, who, site)
        raise
    work: Callable[[], Column] = partial(_results, compiled.program, values, count, who, site)
    kind, cost = compiled.kind, compiled.thread_code
    if captured.prints:
        return ragged.shaped(work(), shape)
    if cost is None or not count:
        if len(compiled.program.steps_of(compiled.program.main)) > 1:
            # What goes wrong from here on is this operation's own.
            runtime.synchronize()
        try:
            return ragged.shaped(work(), shape)
        except SchemeError as error:
            if type(error) is not SchemeError or runtime.lost or not _is_own(compiled.program, error, work):
                raise
            work = partial(_fail, error.with_traceback(None))
    if not isinstance(kind, ArrayKind):
        return evaluation.postponed(WHO, kind, shape, _vectors, (work,))
    code = None if cost is None else Taken(captured, values)
    return ragged.shaped(
        Ragged(DelayedRows(count, kind, work, code, (cost or 0) <= mapping.CHEAP, depth)), shape
    )


def _is_own(program: LaneProgram, error: SchemeError, work: Callable[[], object]) -> bool:
    return len(program.steps_of(program.main)) > 1 or evaluation.is_own(error, work)


def _results(program: LaneProgram, values: Sequence[Any], count: int, who: str, site: Position) -> Column:
    try:
        return program.run(values, count)
    except SchemeError as error:
        _add_call(error, who, site)
        raise


def _fail(error: SchemeError) -> NoReturn:
    raise error


def _vectors(work: Callable[[], Array]) -> Vectors:
    return evaluation.force(work())


def _add_call(error: SchemeError, who: str, position: Position) -> None:
    """Ends an error's backtrace with the operation's call. A kernel does not know that, as calls share it."""
    if isinstance(error, Refusal):
        error.message = f"{who}: " + error.message.removeprefix(f"{WHO}: ").removeprefix(f"{who}: ")
    error.backtrace = [*(frame for frame in error.backtrace if frame[0] != WHO), (who, position)]


def map_over(who: str, procedure: object, values: Sequence[object], shape: Shape) -> Array | Ragged:
    """The values are elements, and arrays of the shape."""
    depth = max((x.delayed.depth + 1 for x in values if isinstance(x, Ragged) and x.delayed), default=0)
    operands = [_operand(x) if isinstance(x, Array | Ragged) else (_as_it_is, x) for x in values]
    return mapped(who, procedure, operands, shape, depth % (_MOST_FUSED + 1))


def _of_one_shape(who: str, arrays: Sequence[Array | Ragged]) -> tuple[Shape, list[Array | Ragged]]:
    """Only the regular ones are broadcast."""
    if len(regular := [array for array in arrays if isinstance(array, Array)]) == len(arrays):
        common, regular = broadcast(host(who), regular)
        return common, list(regular)
    found = [(array.size,) if isinstance(array, Ragged) else array.shape for array in arrays]
    shape = next(own for own, array in zip(found, arrays, strict=True) if isinstance(array, Ragged))
    for other, array in zip(found, arrays, strict=True):
        if other != shape and (isinstance(array, Ragged) or other not in ((), (1,))):
            raise SchemeError(
                f"{who}: the shapes {spelled(shape)} and {spelled(other)} disagree",
                hint="a ragged array's shape is its number of rows",
            )
    return shape, [
        broadcast_to(host(who), array, shape) if isinstance(array, Array) else array for array in arrays
    ]


def _map(who: str, procedure: object, *values: object) -> object:
    given = [any_array(who, value) for value in values if not is_element(value)]
    _require_procedure(who, procedure)
    if not given:
        return in_one_lane(who, procedure, values)
    shape, arrays = _of_one_shape(who, given)
    regular = [each for array in arrays if (each := array.regular if isinstance(array, Ragged) else array)]
    if len(shape) == 1 and len(regular) == len(arrays) and (result := _by_rows(procedure, regular, values)):
        return result
    rest = iter(arrays)
    return map_over(who, procedure, [value if is_element(value) else next(rest) for value in values], shape)


def _generate(who: str, given: object, procedure: object) -> Array | Ragged:
    shape = as_shape(who, given)
    host(who).check_size(shape)
    _require_procedure(who, procedure)
    if len(shape) == 1 and (result := _by_rows(procedure, [make.iota(*shape)])):
        return result
    return mapped(who, procedure, [(_its_coordinates, to_list(shape))], shape)


def in_one_lane(who: str, procedure: object, arguments: Sequence[object]) -> object:
    """An operation on whole arrays, as if it stood in a procedure that is called once."""
    current.runtime().refuse_while_recording(who)
    captured, values = _taken(procedure, [(_as_it_is, each) for each in arguments])
    try:
        column = _program_for(captured, values, is_single=True).program.run(values, 1)
    except SchemeError as error:
        if error.backtrace or isinstance(error, Refusal):
            _add_call(error, who, call_site())
        raise
    return column.row(0) if isinstance(column, Ragged) else ragged.items(column)[0]


def flattened(who: str, primitive: Callable[..., Any], arguments: Sequence[Any]) -> object:
    if who == "array-map":
        return _map(who, *arguments)
    if who == "array-generate":
        return _generate(who, *arguments)
    return in_one_lane(who, primitive, arguments)
