"""Makes operands of the arrays that the procedure of `array-generate` reads at its own coordinates.

    (array-generate shape (lambda (i j) (- (array-ref x i j) (array-ref top i))))

A captured array is otherwise stored at once, and fusion never sees it. Here `x` and `top` are captured as
placeholders. Each must be read in step: outside all branches and loops, and only at the first coordinates of
the call, or of a lifted fold's term. If one is not, the procedure is captured again without it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple, TypeVar, cast

from schemecu.arrays.array import Array, Axes, Reach, Shape
from schemecu.arrays.elements import storage_types
from schemecu.arrays.procedures import take
from schemecu.arrays.staging import places, slicing
from schemecu.arrays.staging.places import Extents, Place, Staged
from schemecu.caches import Cache
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import Scope
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.staged import Closure, Items, Struct
from schemecu.offload.types import Type
from schemecu.values.scalars import S64

T = TypeVar("T")


class DeferredOperand(NamedTuple):
    """What a procedure's shape has for the array that is its operand at some position."""

    position: int
    type: Type


class _Read(NamedTuple):
    """`loads` has a variable for each vector of the operand."""

    position: int
    at: Extents
    loads: Sequence[Scalar]


class _Placeholder(Staged):
    """It reads memory that does not exist, and notes where. A kernel gets the operand's code there."""

    def __init__(self, key: DeferredOperand, extents: Extents) -> None:
        super().__init__(extents, self._load)
        self._key = key
        self._buffers = [Buffer("data", leaf, Var(S64), writable=False) for leaf in storage_types(key.type)]
        self.reads: list[_Read] = []

    def _load(self, builder: Builder, place: Place) -> Value:
        index = place.flat(builder, self.extents)
        loads = [builder.scalar(builder.load(buffer, index)) for buffer in self._buffers]
        self.reads.append(_Read(self._key.position, place.coordinates(builder, self.extents), loads))
        return places.from_storage(builder, self._key.type, loads)


def placeholder(key: DeferredOperand, extents: Extents) -> Staged:
    return _Placeholder(key, extents)


def _placeholders(procedure: Value) -> list[_Placeholder]:
    found: dict[int, Value] = {}
    pending = [procedure]
    while pending:
        if id(value := pending.pop()) not in found:
            found[id(value)] = value
            match value:
                case Closure():
                    pending += value.environment.values()
                case Struct(fields=parts) | Items(values=parts):
                    pending += parts
    return [each for each in found.values() if isinstance(each, _Placeholder)]


def _with_reads(procedure: Value, emit: Callable[[], Value]) -> tuple[Value, list[_Read]]:
    """What `emit` gives, and the reads that it makes. The procedure's closures must be complete."""
    found = _placeholders(procedure)
    for each in found:
        each.reads = []
    return emit(), [read for each in found for read in each.reads]


def reading_operands(
    staged: Staged, procedure: Value, operands: Sequence[Staged], reading: Reading
) -> Staged:
    """The same array, whose code comes from a procedure, with the operands in the place of its placeholders.

    They go in last, so that a loop which is taken for a fold has the statements that it had in the trial.
    """

    def element(builder: Builder, place: Place) -> Value:
        in_step = {
            k: each.read(builder, place) for k, each in enumerate(operands) if reading.reach[k] is Reach.SAME
        }
        result, reads = _with_reads(procedure, lambda: staged.element(builder, place))
        read_of = {load: read for read in reads for load in read.loads}
        found: dict[Scalar, Scalar] = {}
        outer = builder.scope

        def code(let: ir.Statement) -> ir.Body:
            if not (isinstance(let, ir.Let) and let.target and (read := read_of.get(let.target))):
                return [let]
            builder.scope = Scope()
            if reading.reach[read.position] is Reach.UNREAD:
                found[let.target] = Const(let.target.type, 0)
            elif let.target not in found:
                value = in_step.get(read.position) or operands[read.position].at(builder, *read.at)
                found.update(zip(read.loads, builder.leaves(value), strict=True))
            return builder.scope.body + slicing.bindings([let.target], [found[let.target]])

        try:
            ir.rewrite(outer.body, code)
        finally:
            builder.scope = outer
        return result

    return Staged(staged.extents, element) if operands else staged


# Capturing.


def _is_work(array: Array) -> bool:
    """Whether a delayed array is more than a view of what is stored in any case."""
    rule = array.rule
    if rule.cost or rule.skeleton:
        return rule.skeleton != "host"
    return any(each.vectors is None and _is_work(each) for each in array.operands)


@dataclass(slots=True)
class Capture:
    """A capture for calls of some shape. Arrays that might be read in step are numbered as they are met."""

    shape: Shape
    refused: Collection[int]
    met: dict[Array, int]
    operands: list[Array]

    def key_of(self, array: Array) -> DeferredOperand | None:
        shape, own = self.shape, array.shape
        if array.vectors is None:
            may_gain = _is_work(array) and own and (own == shape[: len(own)] or own[:-1] == shape)
        else:
            may_gain = len(own) > 1 and shape in (own, own[:-1])
        if not may_gain or self.met.setdefault(array, len(self.met)) in self.refused:
            return None
        if array not in self.operands:
            self.operands.append(array)
        return DeferredOperand(self.operands.index(array), array.type)


# The innermost is the one that is going on, or None while that has other arrays computed.
captures: list[Capture | None] = [None]
# By a procedure's code and the shape of its calls. Its next closures most likely read in the same way.
_refused: Cache[Hashable, Collection[int]] = Cache()


class OutOfStep(NamedTuple):
    """Some operands are not read in step, so they must be captured as any other array is."""

    positions: Sequence[int]


def with_operands(
    procedure: object,
    shape: Shape,
    make: Callable[[CaptureShape, tuple[Any, ...], Sequence[Array]], T | OutOfStep],
) -> T:
    """Calls `make` with what `take` gives, and with the operands, until it finds none out of step."""
    if type(procedure) is not FunctionType:
        return cast(T, make(*take(procedure), ()))
    key = id(procedure.__code__), shape
    while True:
        capture = Capture(shape, _refused.get(key, ()), {}, [])
        try:
            captures.append(capture)
            captured, values = take(procedure)
        finally:
            captures.pop()
        uses = [each.uses for each in capture.operands] if capture.operands else ()
        made = make(captured, values, capture.operands)
        if not isinstance(made, OutOfStep):
            return made
        _refused[key] = {*capture.refused, *(capture.met[capture.operands[at]] for at in made.positions)}
        for array, count in zip(capture.operands, uses, strict=True):
            array.uses = count


# Finding out how they are read.


class Reading(NamedTuple):
    """How some code reads each operand. It has no `axes` for one that it reads out of step, or not at all."""

    reach: tuple[Reach, ...] = ()
    axes: tuple[Axes | None, ...] = ()

    def out_of_step(self, operands: Sequence[Array], shape: Shape) -> OutOfStep | None:
        """The code runs for each index of the shape."""
        for position, (reach, axes) in enumerate(zip(*self, strict=True)):
            if reach is not Reach.UNREAD and not (axes and operands[position].shape == shape[: len(axes)]):
                return OutOfStep([position])
        return None


def unread(readings: Sequence[Reading]) -> OutOfStep | None:
    """By all the parts of a procedure. An operand may be computed, and fail, whether it is read or not."""
    for position, reaches in enumerate(zip(*(each.reach for each in readings), strict=True)):
        if set(reaches) == {Reach.UNREAD}:
            return OutOfStep([position])
    return None


def _undisguised(scalar: Scalar) -> Scalar:
    while isinstance(scalar, Var) and (let := scalar.definition) and let.op in ("convert", "copy"):
        if let.operands[0].type is not scalar.type:
            break
        scalar = let.operands[0]
    return scalar


def _that_matter(builder: Builder, reads: Sequence[_Read], result: Value) -> list[_Read]:
    """The others only feed arithmetic whose result is not used, so any value would do for them."""
    seeds = {x: str(nth) for nth, read in enumerate(reads) for x in read.loads if isinstance(x, Var)}
    steps, tags = slicing.steps_of(builder.scope.body, seeds)
    used = {tag for leaf in builder.leaves(result) if isinstance(leaf, Var) for tag in tags.get(leaf, ())}
    for step in steps:
        if not isinstance(step.statement, ir.Let):
            used |= step.tags
        elif not step.is_harmless:
            used.update(*(tags.get(each, ()) for each in step.uses))
    return [read for nth, read in enumerate(reads) if str(nth) in used]


def reading_of(
    builder: Builder, procedure: Value, count: int, at: Extents, emit: Callable[[], Value], is_term: bool
) -> Reading:
    """Of the code that `emit` makes of a procedure with `count` operands, for the coordinates `at`.

    The code for a fold's term starts with all that leads up to the fold, most of which does not matter to it.
    """
    result, reads = _with_reads(procedure, emit)
    # A loop that was taken for a fold is gone, or its statements have moved out of it.
    sure = {each.target for each in builder.scope.body if isinstance(each, ir.Let)}
    left = {each.target for each in ir.walk(builder.scope.body) if isinstance(each, ir.Let)}
    reads = _that_matter(builder, reads, result) if is_term else [x for x in reads if left & {*x.loads}]
    reach: list[Reach] = []
    axes: list[Axes | None] = []
    for position in range(count):
        own = [read for read in reads if read.position == position]
        where = {tuple(map(_undisguised, read.at)) for read in own}
        is_in_step = any(sure & {*x.loads} for x in own) and all(x == at[: len(x)] for x in where)
        is_whole = is_in_step and where == {at}
        axes.append(tuple(range(len(own[0].at))) if is_in_step else None)
        if is_whole and (len(own) == 1 or not is_term):
            reach.append(Reach.MOVED if is_term else Reach.SAME)
        else:
            reach.append(Reach.REPEATED if own else Reach.UNREAD)
    return Reading(tuple(reach), tuple(axes))
