"""Writes IR statements, and keeps track of where in the user's code they come from."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, TypeAlias

from schemecu.offload import ir, staged
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.refusals import FRACTION_HINT, Refusal
from schemecu.offload.staged import Fraction
from schemecu.offload.types import converted, join_scalars
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, F32, S64, U64, ScalarType

TRUE = Const(BOOL, True)
FALSE = Const(BOOL, False)
# The values of a number's exactness. It is untold if the code cannot know, as of what another kernel made.
INEXACT, UNTOLD, EXACT = (Const(S64, each) for each in range(3))


def exactness_of(number: Scalar) -> Scalar:
    if number.type.is_integer:
        return EXACT
    return (isinstance(number, Var) and number.exactness) or INEXACT


def always_fits(value: Scalar, type_: ScalarType) -> bool:
    """Whether an integer is one of a type, going by its own type or its constant value."""
    low, high = (value.value, value.value) if isinstance(value, Const) else (value.type.low, value.type.high)
    return type_.low <= low and high <= type_.high


def may_round(value: Scalar, type_: ScalarType) -> bool:
    """Whether it is an integer that a float type may not hold."""
    if isinstance(value, Const):
        return value.type.is_integer and converted(value.value, type_) != value.value
    return value.type.is_integer and value.type.size >= type_.part.size


def first_rounded(real: Scalar) -> int:
    """From here on, a float of its type may stand for several integers."""
    return 1 << (24 if real.type.part is F32 else 53)


# For each float that may be exact, and is the result of a primitive: that primitive's name and operands.
Computed: TypeAlias = dict[Scalar, tuple[str, list[Scalar]]]


class DeadEnd(Exception):
    """Control cannot get past this point, so nothing more is emitted on this path."""


@dataclass
class Lessons:
    """What earlier passes over a function learnt. Passes repeat until one learns nothing.

    While `lenient`, arithmetic on flonums gives a flonum. That lets a variable that starts as 0.0 meet an
    f32 before its own arithmetic makes it f64; `guessed` says that a strict pass must then follow.
    """

    loops: set[Hashable] = field(default_factory=set)
    flags: set[Hashable] = field(default_factory=set)
    loop_types: dict[Hashable, list[ScalarType]] = field(default_factory=dict)
    signed: dict[Hashable, set[int]] = field(default_factory=dict)
    widened: set[Hashable] = field(default_factory=set)
    loop_writes: dict[Hashable, set[Buffer]] = field(default_factory=dict)
    cells: dict[Hashable, list[Value]] = field(default_factory=dict)
    buffers: dict[Hashable, Buffer] = field(default_factory=dict)
    changed: bool = False
    lenient: bool = True
    guessed: bool = False
    tracks_exactness: bool = False
    # It may be tracked for a pass or two alone, to learn whether it is needed.
    needs_exactness: bool = False
    has_tried_exactness: bool = False
    checks_rounding: bool = False
    has_grown: bool = False
    # Whether a complex number may stand for a real one.
    hides_reals: bool = False


@dataclass
class Scope:
    """A list of statements being written, with what has been computed and tested on the way to it."""

    body: ir.Body = field(default_factory=list)
    computed: dict[Hashable, Var] = field(default_factory=dict)
    known: ir.Known = field(default_factory=dict)
    # How many loops it lies in.
    loops: int = 0
    # The number of the last write of each vector that may have been made on the way to it.
    written: Counter[Buffer] = field(default_factory=Counter)
    # For each variable that `set!` names, the values that it may have been given last.
    latest: dict[Value, tuple[Value, ...]] = field(default_factory=dict)

    def nested(self, body: ir.Body) -> Scope:
        written, latest = self.written.copy(), dict(self.latest)
        return Scope(body, dict(self.computed), dict(self.known), self.loops, written, latest)


@dataclass
class CallRecord:
    """An inlined call. `name` is None for a procedure that the user would not think of as one."""

    name: str | None
    position: Position | None
    is_shipped: bool


class Emitter:
    """One pass over one function. `what` names the whole, as in "kernel saxpy!"."""

    def __init__(self, what: str, lessons: Lessons) -> None:
        self.what = what
        self.lessons = lessons
        self.join_types: staged.TypeJoin = join_scalars
        self.scope = Scope()
        self.position: Position | None = None
        self.calls: list[CallRecord] = []
        # The nodes of the calls being inlined, which tell one copy of some code from another.
        self.path: tuple[Hashable, ...] = ()
        # A refusal may be due to a type that this pass goes on to widen, so it waits for the pass's end.
        self.refused: list[Refusal] = []
        # The alternatives taken, of the choices being gone through.
        self.alternatives: list[Value] = []
        self.has_flonum_variable = False
        # Whether an integer has met a float in a variable, and whether it may have been rounded since.
        self.has_widened, self.has_rounded = False, lessons.has_grown
        self.computed_exactly: Computed = {}
        # The numbers that the program has rounded to a float type, even if they had that type already.
        self.rounded: set[Value] = set()
        # Whether a float is put to a use in which either would change the outcome.
        self.minds_widening = self.minds_rounding = False
        # The shared and local vectors so far, and the bytes of each kind.
        self.vectors: list[Buffer] = []
        self.allocated: Counter[str] = Counter()
        # How many writes of each vector have been emitted.
        self.writes: Counter[ir.Buffer] = Counter()
        self.has_delayed_code = False
        # Whether this code has run before, and printed then.
        self.is_silent = False
        self._visits: Counter[Hashable] = Counter()
        # For each call or fold around this code, which one it is of those on its path.
        self._ordinals: tuple[int, ...] = ()

    @contextmanager
    def at(self, position: Position | None) -> Iterator[None]:
        """Errors in what is emitted within point to this place, if there is one."""
        outer, self.position = self.position, position or self.position
        try:
            yield
        finally:
            self.position = outer

    def place(self, thing: Hashable) -> tuple[Hashable, int]:
        """A key for this occurrence of a loop or variable, which is the same in the next pass."""
        key = (self.path, self._ordinals, thing)
        self._visits[key] += 1
        return key, self._visits[key]

    @contextmanager
    def occurrence(self, thing: Hashable) -> Iterator[Hashable]:
        """Gives the place of a call or a fold, and counts the places within it apart.

        It may have more loops in one pass than in another. The next on its path would then take their types.
        """
        outer, place = self._ordinals, self.place(thing)
        self._ordinals = (*outer, place[1])
        try:
            yield place
        finally:
            self._ordinals = outer

    def emit(
        self,
        op: str,
        type_: ScalarType,
        *operands: Scalar,
        effect: Literal["pure", "reads", "acts"] = "pure",
        buffer: Buffer | None = None,
    ) -> Var:
        """An operation with a result. A pure one that was already computed is used again."""
        # 0.0 and -0.0 are equal, but not the same operand.
        key = (op, type_, *(each if isinstance(each, Var) else repr(each) for each in operands))
        if effect == "pure" and key in self.scope.computed:
            return self.scope.computed[key]
        target = Var(type_)
        target.definition = ir.Let(self.position, target, op, operands, effect, buffer)
        self.scope.body.append(target.definition)
        if effect == "pure":
            self.scope.computed[key] = target
        return target

    def exactly(self, op: str, type_: ScalarType, operands: Sequence[Scalar], problem: str, hint: str) -> Var:
        """An integer operation of Scheme's. Each `{}` in its error, `problem`, takes an operand."""
        target = self.emit(op, type_, *operands)
        assert target.definition
        if target.definition.overflow is None:
            types = tuple(each.type for each in operands)
            target.definition.overflow = ir.Site(problem, types, hint, self.position, self.backtrace())
        return target

    def act(self, op: str, *operands: Scalar, buffer: Buffer | None = None) -> None:
        self.scope.body.append(ir.Let(self.position, None, op, operands, "acts", buffer))

    def note_write(self, buffer: Buffer) -> None:
        self.writes[buffer] += 1
        self.scope.written[buffer] = self.writes[buffer]

    def cast(self, value: Scalar, type_: ScalarType) -> Scalar:
        """A conversion with no check."""
        if value.type is type_:
            return value
        if isinstance(value, Const) and (type_.kind == "float" or value.type.kind != "float"):
            return Const(type_, converted(value.value, type_))
        return self.emit("convert", type_, value)

    def alike(self, first: Value, second: Value) -> bool:
        return staged.alike(first, second, self.join_types)

    def widened(self, types: Sequence[ScalarType], value: Value, signed: set[int]) -> list[ScalarType]:
        return staged.widened(types, value, signed, self.join_types)

    def widen(self, value: Scalar, type_: ScalarType) -> Scalar:
        """The conversion to the type in which a value meets others."""
        if value.type.is_integer and type_.is_inexact:
            self.has_widened = True
            self.has_rounded |= may_round(value, type_)
        if type_.kind == "complex" and value.type.kind != "complex":
            self.note_hidden_real()
        if type_ not in (S64, U64) or not value.type.is_integer or always_fits(value, type_):
            return self.cast(value, type_)
        problem = f"integer overflow: {{}} meets other integers in the type {type_}, and does not fit"
        hint = "no type holds both a negative integer and one of 2^63 or more; choose with ->s64 or ->u64"
        return self.exactly("convert", type_, [value], problem, hint)

    def note_hidden_real(self) -> None:
        self.lessons.changed |= not self.lessons.hides_reals
        self.lessons.hides_reals = True

    def tracks(self, number: Scalar) -> bool:
        """Whether its exactness is to be known."""
        return self.lessons.tracks_exactness and number.type.is_inexact

    def start_tracking(self) -> bool:
        """Once types have settled: whether exactness turns out to matter, so that another pass is due."""
        lessons = self.lessons
        before = lessons.tracks_exactness, lessons.checks_rounding
        lessons.checks_rounding |= self.has_rounded and self.minds_rounding
        lessons.needs_exactness |= lessons.checks_rounding or (self.has_widened and self.minds_widening)
        # Only a pass that tracks it can see arithmetic on widened integers, which may round them.
        is_trial = self.has_widened and self.minds_rounding and not lessons.has_tried_exactness
        lessons.has_tried_exactness |= is_trial
        lessons.tracks_exactness = lessons.needs_exactness or is_trial
        if not lessons.tracks_exactness:
            lessons.widened.clear()
        return before != (lessons.tracks_exactness, lessons.checks_rounding)

    def note_exactness(self, place: Hashable, variable: Scalar, given: Scalar) -> None:
        """A float variable that is ever given an exact number is `widened` in the passes to come."""
        if self.tracks(variable) and exactness_of(given) != INEXACT and place not in self.lessons.widened:
            self.lessons.widened.add(place)
            self.lessons.changed = True

    def with_exactness(self, number: Scalar, exactness: Scalar) -> Scalar:
        if not self.tracks(number) or exactness_of(number) == exactness:
            return number
        copy = self.emit("copy", number.type, number, effect="reads")
        copy.exactness = exactness
        return copy

    def decided(self, test: Scalar) -> Scalar:
        """A boolean, as a constant if its truth is known here."""
        if isinstance(test, Var) and test in self.scope.known:
            return Const(BOOL, self.scope.known[test])
        return test

    def learn(self, test: Scalar, truth: bool) -> None:
        if isinstance(test, Var):
            self.scope.known |= ir.consequences(test, truth)

    def backtrace(self) -> tuple[tuple[str, Position], ...]:
        """The user's procedures being inlined, innermost first, each with the place reached in it."""
        trace, position = [], self.position
        for call in reversed(self.calls[1:]):
            if call.name and position and not call.is_shipped:
                trace.append((call.name, position))
                position = call.position
        if position:
            trace.append(((self.calls and self.calls[0].name) or self.what, position))
        return tuple(trace)

    def library_procedure(self) -> str:
        """The name of the one that the user's code called, while that is being inlined."""
        shipped = list(takewhile(lambda call: call.is_shipped, reversed(self.calls)))
        return (shipped[-1].name or "") if shipped else ""

    def refusal(self, message: str, hint: str | None = None, kind: type[Refusal] = Refusal) -> Refusal:
        """The error to raise for code that cannot run."""
        for name in filter(None, (self.library_procedure(), self.what)):
            message = f"{name}: {message.removeprefix(f'{name}: ')}"
        error = kind(message, hint=hint, position=self.position)
        error.backtrace = list(self.backtrace())
        return error

    def wrong_type(self, who: str, wanted: str, got: Value, hint: str | None = None) -> Refusal:
        """Code like `(if found (+ found 1) 0)` is right although `+` never takes #f. So a boolean that is
        one alternative of a choice, or that was tested on the way here, ends its path with a check, and is an
        error only if it comes about."""
        message = f"{who}: expected {wanted}, got {got.describe()}"
        if ir.is_boolean(got) and any(got is each for each in (*self.alternatives, *self.scope.known)):
            site = ir.Site(message, (), hint, self.position, self.backtrace(), is_template=False)
            self.scope.body.append(ir.Check(self.position, FALSE, site, ()))
            raise DeadEnd
        return self.refusal(message, hint or (FRACTION_HINT if isinstance(got, Fraction) else None))
