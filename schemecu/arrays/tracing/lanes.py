"""The state of a trace: the frames that are open, and what earlier tries have learnt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing.statements import Frame
from schemecu.arrays.tracing.tables import Lane
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import Dependence
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.free_variables import free_in
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.staged import Choice, Closure, Items, ListView, Struct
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


def free_in_body(body: ir.Body, results: Iterable[Scalar] = ()) -> list[Var | Buffer]:
    """What some code takes from outside itself, with all that its regions do."""
    used: dict[Scalar | Buffer, None] = dict.fromkeys(results)
    defined: set[object] = set()
    for statement in ir.walk(body):
        used.update(dict.fromkeys(ir.operands_of(statement)))
        defined.update(ir.results_of(statement))
        match statement:
            case ir.Let(target=None, buffer=Buffer(space="local") as buffer):
                defined.add(buffer)
            case ir.Block():
                defined.update(statement.results)
            case ir.Collective():
                for each in statement.regions.values():
                    used.update(dict.fromkeys(free_in_region(each)))
    return [each for each in used if isinstance(each, Var | Buffer) and each not in defined]


def free_in_region(code: ir.Region) -> list[Var | Buffer]:
    return [each for each in free_in_body(code.body, code.results or ()) if each not in code.parameters]


def inputs_of(builder: Builder, values: Iterable[Value]) -> list[Value]:
    """The variables, vectors and unknown things that some values may use."""
    found: list[Value] = []
    pending, seen = list(values), set[int]()
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        match value:
            case Closure(code=code, environment=environment):
                names, literals = free_in(code)
                pending += [environment[name] for name in names if name in environment]
                pending += [builder.unit.literals[each] for each in literals if each in builder.unit.literals]
            case Struct(fields=parts) | Items(values=parts):
                pending += parts
            case Choice():
                pending += [part for option in value.options for part in option]
            case Staged():
                found += [*(x for x in value.extents if isinstance(x, Var)), *_element_inputs(builder, value)]
            case ListView():
                array = Staged((value.start, value.end), lambda b, at, v=value: v.item(b, at.flat(b, ())))  # type: ignore[misc]
                found += inputs_of(builder, [array])
            case _ if type(value).__eq__ is object.__eq__:
                found.append(value)
    return found


def _element_inputs(builder: Builder, array: Staged) -> list[Value]:
    index, inner = Var(S64), list[Value]()
    with trial(builder) as body:
        inner = inputs_of(builder, [array.read(builder, Place(None, index))])
    scalars = [each for each in inner if isinstance(each, Scalar)]
    free = [each for each in free_in_body(body, scalars) if each is not index]
    return [*free, *(each for each in inner if not isinstance(each, Scalar))]


def is_local(value: Value) -> bool:
    return isinstance(value, Buffer) and value.space == "local"


def are_uniform(builder: Builder, values: Iterable[Value]) -> bool:
    """Whether they are plainly the same in all lanes."""
    unit, inputs = unit_of(builder), inputs_of(builder, values)
    if any(
        is_local(each) or not (isinstance(each, Var | Buffer) or each in unit.constants) for each in inputs
    ):
        return False
    bodies = [ir.Function("", (), (), frame.body, S64, ()) for frame in unit.frames]
    dependence = Dependence(bodies)
    for variable in dependence.reached([each for each in inputs if isinstance(each, Var)], lambda _: True):
        if let := variable.definition:
            if let.op == "copy" or (let.buffer and is_local(let.buffer)):
                return False
        elif not (variable in unit.spelled or variable in unit.uniform or variable in dependence.block_of):
            return False
    return True
