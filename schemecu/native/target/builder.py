"""What the host's lowerings emit through: steps, guards and the frame states that they leave by."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from schemecu.native.sources import Source
from schemecu.native.target.operands import VIEW, Operand, host_type, ir_type, placeholders, type_of
from schemecu.native.target.steps import (
    CHECKED,
    EVERYTHING,
    FIXED,
    RETURN,
    Departure,
    FrameState,
    Step,
    appended,
    trial,
)
from schemecu.native.types import CLOSURE, OBJECT, Type
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.cells import Cell
from schemecu.offload.control import Join, fork
from schemecu.offload.emitter import FALSE, TRUE, DeadEnd
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.specialise import Specialiser
from schemecu.offload.staged import Datum, Environment
from schemecu.offload.unit import Unit
from schemecu.scheme import core
from schemecu.scheme.compiler import ir as tree
from schemecu.values.scalars import BOOL, S64, ScalarType

if TYPE_CHECKING:
    from schemecu.native.target.instances import Instance
    from schemecu.native.target.lifting import Lifter
    from schemecu.native.target.program import Program

# What a failed guard does: it leaves, or gives `MISSED` to a join, after which comes a slower way.
Miss: TypeAlias = Departure | Join
MISSED = Datum("missed")
_STATE, _ANY_WRITE = "the frame state", "any write"


@dataclass(eq=False)
class Lowering(Value):
    """An operator in lifted code. A call of it is `emit(builder, *given, *arguments)`."""

    emit: Callable[..., Value]
    given: tuple[Any, ...]

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        return self.emit(builder, *self.given, *arguments)


@dataclass
class Frame:
    """What would be a frame of Python's: the function, or one that is inlined. It has reached `statement`."""

    code: Lifter
    statement: tree.Node
    environment: Environment = field(default_factory=dict)
    gives_index: bool = False


@cache
def _memory(part: str) -> Buffer:
    """Scopes count writes by their buffers."""
    return Buffer(part, S64, ir.Const(S64, 0))


def is_lasting(scalar: Scalar) -> bool:
    return isinstance(scalar, Var) and isinstance(scalar.definition, Step) and scalar.definition.is_lasting


class _Specialiser(Specialiser):
    _builder: HostBuilder

    def _tail(self, node: core.Node, environment: Environment, join: Join) -> None:
        self._builder.reach(node, environment)
        super()._tail(node, environment, join)

    def _move_to(self, node: core.Node) -> None:
        """Guards take their places from the tree."""


class _Unit(Unit):
    def __init__(self, instance: Instance) -> None:
        super().__init__(instance.name)
        self._instance = instance

    def note_loop(self, call: Hashable, loop: ir.Loop) -> None:
        if loop.repeats:
            assert isinstance(call, tuple)
            self._instance.repeated_loops.add(call[-1])


class HostBuilder(Builder):
    """One pass over one instance of a function."""

    def __init__(self, program: Program, instance: Instance) -> None:
        super().__init__(_Unit(instance), instance.lessons)
        self.specialiser = _Specialiser(self)
        self.join_types = lambda one, other: ir_type(program.merged(host_type(one), host_type(other)))
        self.program, self.instance = program, instance
        self.frames = [Frame(instance.code, instance.code.source.function)]
        # How many nodes it has inlined.
        self.inlined = 0
        # The closures that it has made, with what they hold.
        self.closures: dict[Scalar, Sequence[Scalar]] = {}
        # Whether guards are branches, to a slower way.
        self.is_trying = False

    @property
    def source(self) -> Source:
        return self.frames[-1].code.source

    def has_missed(self, node: tree.Node, guess: bool = False) -> bool:
        return self.frames[-1].code.has_missed(node, guess)

    def is_integral(self, node: tree.Node) -> bool:
        """Whether it helps to make an index or a counter's limit, here or for a caller."""
        frame = self.frames[-1]
        return node in frame.code.hints.integral or (frame.gives_index and node in frame.code.hints.result)

    # Values

    def lift(self, host: object) -> Value:
        assert isinstance(host, Value)
        return host

    def truth(self, value: Value) -> Scalar:
        scalar = self.scalar(value)
        if scalar.type is BOOL:
            return scalar
        (operand,) = placeholders([scalar])
        can_be_false = operand.type.kinds & OBJECT and not operand.type.known_as(CLOSURE)
        return self.read(f"{operand.object} != Py_None", BOOL, [scalar]) if can_be_false else TRUE

    def widen(self, value: Scalar, type_: ScalarType) -> Scalar:
        if value.type is type_:
            return value
        text = Operand("$0", type_of(value)).widened(host_type(type_))
        return self.read(
            text, type_, [value], is_lasting=is_lasting(value) or not type_of(value).kinds & OBJECT
        )

    def lasting(self, text: str, type_: Type) -> Scalar:
        """A constant."""
        return self.read(text, ir_type(type_), [], is_lasting=True)

    def unspecified(self) -> Scalar:
        return self.lasting("host.unspecified", Type(OBJECT))

    # Steps

    def read(
        self, text: str, type_: ScalarType, operands: Sequence[Scalar], part: str = "", **traits: Any
    ) -> Var:
        """A step with no effect. It is used again until its part of the heap is written."""
        parts = () if part in ("", FIXED) else (_ANY_WRITE,) if part == EVERYTHING else (part, EVERYTHING)
        given = [each if isinstance(each, Var) else repr(each) for each in operands]
        key = (
            text,
            type_,
            part,
            self.is_trying,
            *given,
            *[self.scope.written[_memory(each)] for each in parts],
        )
        if key not in self.scope.computed:
            step = Step(None, None, text, tuple(operands), "reads" if part else "pure", part=part, **traits)
            step.is_pinned = self.is_trying
            self.scope.computed[key] = appended(step, type_, self.scope.body)
        return self.scope.computed[key]

    def perform(
        self, text: str, type_: ScalarType, operands: Sequence[Scalar], part: str = "", **traits: Any
    ) -> Var:
        """A step with an effect. With no `part`, that is only on new objects."""
        step = Step(None, None, text, tuple(operands), "acts", part=part, **traits)
        if part:
            self.note_change(part)
        return appended(step, type_, self.scope.body)

    def write(self, text: str, operands: Sequence[Scalar], part: str = "", **traits: Any) -> Scalar:
        self.perform(text, BOOL, operands, part, **traits)
        return self.unspecified()

    def note_change(self, part: str) -> None:
        self.note_write(_memory(part))
        self.note_write(_memory(_ANY_WRITE))
        if part == EVERYTHING and self.instance.is_quiet:
            self.instance.is_quiet, self.lessons.changed = False, True

    # Guards

    def miss(self, node: tree.Node, reason: str, is_curable: bool = False, guess: bool = False) -> Departure:
        """The reason `is_curable` if a later version could do without it, as one can without a `guess`."""
        places = getattr(node, "places", ()) or getattr(self.frames[-1].statement, "places", ())
        cure = self.frames[-1].code.cure(node, guess) if is_curable or guess else None
        return self.departure(reason, self.program.reason(reason, places, cure))

    def departure(self, text: str, reason: int | None = None, state: Var | None = None) -> Departure:
        state = state or self.scope.computed[_STATE]
        return Departure(text, (), None, None, (), state=state.definition, reason=reason)

    def require(self, test: Scalar, miss: Miss) -> None:
        if (test := self.decided(test)) == TRUE:
            return
        if isinstance(miss, Join):
            if test == FALSE:
                miss.leave(MISSED)
                raise DeadEnd
            fork(self, self.emit("not", BOOL, test), lambda: miss.leave(MISSED), lambda: None)
        elif test == FALSE:
            self.end(miss)
        else:
            self.scope.body.append(ir.Check(None, test, miss, ()))
            self.learn(test, True)

    def attempt(
        self, test: str, type_: ScalarType, operands: Sequence[Scalar], part: str, miss: Miss, **traits: Any
    ) -> Var:
        """What a test, which is required to hold, leaves in `TRIED`."""
        text, both = trial(test, type_)
        made = (
            self.perform(text, both, operands, part)
            if traits.get("is_new")
            else self.read(text, both, operands, part)
        )
        self.require(self.read("$0.ok", BOOL, [made]), miss)
        return self.read("$0.value", type_, [made], **traits)

    def exact(self, op: str, operands: Sequence[Scalar], miss: Miss) -> Scalar:
        """One of the IR's operations on integers, with a guard unless range analysis finds it needless."""
        if isinstance(miss, Join) and op in CHECKED:
            return self.attempt(f"{CHECKED[op]}($0, $1, &TRIED)", S64, operands, "", miss)
        result = self.emit(op, S64, *operands)
        assert result.definition
        if isinstance(miss, Departure):
            result.definition.overflow = result.definition.overflow or miss
        return result

    def try_first(self, way: Callable[[Miss], Scalar]) -> Value:
        """What it gives, or else `MISSED`."""
        self.is_trying = True
        try:
            return Join(self).run(lambda join: join.leave(way(join)))
        finally:
            self.is_trying = False

    def require_index(self, view: Scalar, index: Scalar, miss: Miss) -> None:
        assert view.type is VIEW
        self.require(self.emit("below", BOOL, index, self.read("$0.length", S64, [view])), miss)

    def end(self, departure: Departure = RETURN) -> NoReturn:
        self.scope.body.append(ir.Check(None, FALSE, departure, ()))
        raise DeadEnd

    def give_up(self, node: tree.Node, reason: str) -> NoReturn:
        self.program.obstacles.append(self.program.reason(reason, getattr(node, "places", ()), None))
        self.end(self.miss(node, reason))

    # Frame states

    def reach(self, node: core.Node, environment: Environment) -> None:
        frame = self.frames[-1]
        if statement := frame.code.statements.get(node):
            frame.statement, frame.environment = statement, environment
            self.renew_state()

    def renew_state(self) -> None:
        """At the start of a statement: the last state will do, unless there has been a write since."""
        last, writes = self.scope.computed.get(_STATE), self.scope.written[_memory(_ANY_WRITE)]
        if not (last and isinstance(last.definition, FrameState) and last.definition.writes_before == writes):
            self.scope.computed[_STATE] = self.frame_state()

    def frame_state(self, is_calling: bool = False, has_bounced: bool = False) -> Var:
        """If the statement `is_calling`, Python is to go on after its call. So are the frames around it.

        A frame is gone once it has deferred a call, which is made for it unless that `has_bounced`.
        """
        calls: list[str] = []
        operands: list[Scalar] = []
        for frame in reversed(self.frames):
            node, source = frame.statement, frame.code.source
            if not (is_calling and isinstance(node, tree.Call) and node.deferred):
                values = [frame.environment[frame.code.local(var)] for var in source.needed(node, is_calling)]
                first = len(operands)
                operands += [self.scalar(each.read() if isinstance(each, Cell) else each) for each in values]
                texts = [each.value for each in placeholders(operands)[first:]]
                exit_ = self.program.exit(source, source.indices[node], is_calling)
                calls.append(f"leave({', '.join([str(exit_), str(len(texts)), *texts])})")
            elif not has_bounced:
                calls.append(f"leave_tail_call({self.program.link('datum', node.places)})")
            is_calling, has_bounced = True, False
        state = FrameState(None, None, ", ".join(calls), tuple(operands), "acts")
        state.writes_before = self.scope.written[_memory(_ANY_WRITE)]
        return appended(state, BOOL, self.scope.body)
