"""The state of a trace: the frames that are open, and what earlier tries have learnt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing.statements import Frame
from schemecu.arrays.tracing.tables import Lane
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Buffer, Value, Var
from schemecu.offload.unit import ARRAY_RULES, Unit
from schemecu.values.scalars import S64

WHO = "array-map"


class Retrace(Exception):
    """Something was learnt that changes the code of a function: the one given, or else the innermost."""


class LaneUnit(Unit):
    """Its functions may have collective statements."""

    stores_what_is_reused = True

    def __init__(self) -> None:
        super().__init__(WHO, replace(ARRAY_RULES, assigns_anything=True))
        self.frames: list[Frame] = []
        # The numbers that collective statements give.
        self.uniform: set[Var] = set()
        # What `captured` has made.
        self.constants: set[Value] = set()
        # The places in the source whose arrays are stored, and how often each array has been read of late.
        self.stored_at: set[Hashable] = set()
        self.reads: Counter[Staged] = Counter()
        # The costly arrays that may as well be stored, each with its place and its reads so far.
        self.costly: dict[Staged, tuple[Hashable, int]] = {}
        self.trials = 0
        self.is_in_one_thread = False
        self.library: dict[str, Value] = {}

    def store_from_now_on(self, place: Hashable) -> Retrace:
        self.stored_at.add(place)
        return Retrace()


def is_flattened(builder: Builder) -> bool:
    return isinstance(builder.unit, LaneUnit) and not builder.unit.is_in_one_thread


def in_one_thread(array: Staged) -> Staged:
    """A regular array whose code, though it is fused into a flattened procedure, is not flattened with it."""

    def element(builder: Builder, place: Place) -> Value:
        if not is_flattened(builder):
            return array.element(builder, place)
        unit_of(builder).is_in_one_thread = True
        try:
            return array.element(builder, place)
        finally:
            unit_of(builder).is_in_one_thread = False

    return replace(array, element=element)


def unit_of(builder: Builder) -> LaneUnit:
    assert isinstance(builder.unit, LaneUnit)
    return builder.unit


def frame_of(builder: Builder) -> Frame:
    return unit_of(builder).frames[-1]


def is_unguarded(builder: Builder) -> bool:
    """Whether all lanes of the frame come here."""
    return builder.scope.body is frame_of(builder).body


@contextmanager
def new_frame(builder: Builder, is_single: bool = False) -> Iterator[Frame]:
    """Of the body that is being written."""
    unit = unit_of(builder)
    frame = Frame(Lane(S64, "lane"), Var(S64, "lanes"), builder.scope.body, builder.scope.loops, is_single)
    unit.uniform.update((frame.count, frame.end))
    unit.frames.append(frame)
    try:
        yield frame
    finally:
        unit.frames.pop()


def emit(builder: Builder, statement: ir.Collective) -> None:
    unit_of(builder).uniform.update(each for each in statement.results if isinstance(each, Var))
    builder.scope.body.append(statement)


def require_settled_types(builder: Builder) -> None:
    """Ends a pass in which a type has changed, since what follows would fix a type that is too wide."""
    if builder.lessons.changed:
        raise DeadEnd


def collectives_in(body: ir.Body) -> list[ir.Collective]:
    return [each for each in ir.walk(body) if isinstance(each, ir.Collective)]


@contextmanager
def inner_body(builder: Builder, loops: int = 1) -> Iterator[ir.Body]:
    """For code that runs many times over. If it always fails, the rest of the `with` is skipped."""
    unit, outer, position = unit_of(builder), builder.scope, builder.position
    reads, unit.reads = unit.reads, Counter()
    builder.scope = outer.nested([])
    builder.scope.loops += loops
    try:
        with suppress(DeadEnd):
            yield builder.scope.body
        for array in reversed(unit.costly) if unit.stores_what_is_reused and not unit.trials else ():
            place, earlier = unit.costly[array]
            unit.costly[array] = place, earlier + unit.reads[array]
            if earlier + unit.reads[array] > 1:
                raise unit.store_from_now_on(place)
    finally:
        builder.scope, builder.position, unit.reads = outer, position, reads


@contextmanager
def trial(builder: Builder, loops: int = 1) -> Iterator[ir.Body]:
    """The same, for code that is thrown away."""
    unit, allocated, vectors = unit_of(builder), builder.allocated.copy(), builder.vectors[:]
    unit.trials += 1
    try:
        with inner_body(builder, loops) as body:
            yield body
    finally:
        unit.trials -= 1
        builder.allocated, builder.vectors = allocated, vectors


def region(builder: Builder, parameters: Sequence[Var], build: Callable[[], Value | None]) -> ir.Region:
    """Code for one thread."""
    results = None
    with inner_body(builder) as body:
        value = build()
        results = tuple(builder.leaves(value)) if value else ()
    if collectives_in(body):
        raise builder.refusal("an operation on whole arrays stands where it cannot be flattened")
    return ir.Region(tuple(parameters), body, results)


def is_local(value: Value) -> bool:
    return isinstance(value, Buffer) and value.space == "local"
