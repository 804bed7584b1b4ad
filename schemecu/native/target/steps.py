"""The host's own statements of the IR, and what its passes share to make and find them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from schemecu.native.target.operands import VIEW, tried
from schemecu.offload import ir
from schemecu.offload.emitter import FALSE
from schemecu.offload.ir import Scalar, Var
from schemecu.values.scalars import BOOL, S64, ScalarType

# Parts of the heap. The others are named after what they hold: "pairs", a record's slot, a global.
# Only Python changes where a vector's elements are, and nothing changes what is fixed, such as a class.
EVERYTHING, VIEWS, FIXED, NUMBERS = "everything", "views", "fixed", "numbers"
# For the IR's arithmetic: the functions of numbers.h that say whether it overflows.
CHECKED = {"add": "add_integers", "sub": "subtract_integers", "mul": "multiply_integers"}


@dataclass(eq=False)
class Step(ir.Let):
    """Its `op` is a C expression, in which `$0` is the first operand. It may read or write a `part`.

    An object that it gives is borrowed, unless it `is_new`. One that `is_lasting` outlives the frame.
    """

    part: str = ""
    is_new: bool = False
    is_lasting: bool = False
    # Whether it only fills a cell of the new closure that is its first operand.
    fills: bool = False
    # Whether it may drop a reference, and so free what has been borrowed.
    drops: bool = False
    # The operands from this one on give it their references.
    takes_from: int | None = None
    # Whether the frame must first let go of what it no longer needs.
    is_call: bool = False
    # Whether its guard is a branch, so that it cannot be moved with that.
    is_pinned: bool = False
    # The value that a global integer had when it was sampled.
    likely: int | None = None
    # The tag of an element that it reads or writes. Its first operands are then the vector and the index.
    element: str = ""

    def is_same_element(self, other: Step) -> bool:
        return self.element == other.element != "" and self.operands[:2] == other.operands[:2]

    @property
    def is_changeable(self) -> bool:
        return self.part not in ("", FIXED)

    @property
    def makes_object(self) -> bool:
        """Whether that is all its effect."""
        return self.effect == "acts" and not self.part and (self.is_new or self.fills)

    @property
    def writes(self) -> str:
        return self.part if self.effect == "acts" else ""


@dataclass(eq=False)
class FrameState(Step):
    """Where the guards after it go. Its `op` hands Python the frames as they were at a statement's start.

    It serves until the next write, since Python may make again whatever has no effect.
    """

    writes_before: int = 0


class Restart(FrameState):
    """The guards that go here do not leave: after its `op`, the code that follows it runs again."""


class Poll(Step):
    """At the head of a loop, it counts a turn, and now and then lets Python handle signals."""


@dataclass(frozen=True)
class Departure(ir.Site):
    """With no `reason`, one has been given already. With no `state`, the function returns."""

    reason: int | None = None


RETURN = Departure("return", (), None, None, ())
RAISES = "it raises an error"


def appended(let: ir.Let, type_: ScalarType, body: ir.Body) -> Var:
    """Adds an operation to a body, and gives its result."""
    let.target = Var(type_, definition=let)
    body.append(let)
    return let.target


def act(template: str, *operands: Scalar) -> Step:
    return Step(None, None, template, operands, "acts")


def reading(template: str, *operands: Scalar) -> Step:
    """A step with no effect, whose result may depend on where it stands."""
    return Step(None, None, template, operands, "reads")


def trial(test: str, type_: ScalarType) -> tuple[str, ScalarType]:
    """The template and the type of a step that makes a test, which leaves a result in `TRIED`."""
    return f"TRY({tried(type_).c_name}, {test})", tried(type_)


def site_of(statement: ir.Statement) -> ir.Site | None:
    if isinstance(statement, ir.Check):
        return statement.site
    return statement.overflow if isinstance(statement, ir.Let) else None


class FastLoop:
    """A `loop` with no poll, which makes its `turn` until none of their `count` are `left`."""

    def __init__(self, initial: dict[Var, Scalar], count: Scalar) -> None:
        self.carried, self.count, self.left = initial, count, Var(S64, "left")
        self.loop = ir.Loop(None, {self.left: count} | initial, [])
        self.turn: ir.Body = []
        self.end: ir.Body = []

    def repeat(self, values: Mapping[Scalar, Scalar], out: ir.Body) -> None:
        fewer = ir.append_let(out, "sub", S64, self.left, ir.Const(S64, 1))
        own: dict[Var, Scalar] = {each: values[each] for each in self.carried}
        out.append(repeat := ir.Repeat(None, self.loop, own | {self.left: fewer}, {}))
        self.loop.repeats.append(repeat)

    def close(self, end: ir.Body, unless: Scalar = FALSE) -> None:
        """Gives it what to do after its last turn."""
        self.end = end
        test = appended(reading("$0 > 0 && !$1", self.left, unless), BOOL, self.loop.body)
        self.loop.body.append(ir.If(None, test, self.turn, end))


def split_at_poll(loop: ir.Loop) -> tuple[ir.Body, ir.Body, ir.Body]:
    """What comes before a loop's poll, that with its guard, and the rest."""
    index = next((index for index, each in enumerate(loop.body) if isinstance(each, Poll)), None)
    if index is None:
        return [], [], loop.body[:]
    return loop.body[:index], loop.body[index : index + 2], loop.body[index + 2 :]


def without_poll(loop: ir.Loop) -> ir.Body:
    head, _, rest = split_at_poll(loop)
    return head + rest


def last_statements(body: ir.Body) -> list[ir.Statement]:
    """Those that end its paths."""
    if isinstance(last := body[-1], ir.If):
        return last_statements(last.then) + last_statements(last.otherwise)
    return last_statements(last.body) if isinstance(last, ir.Loop) else [last]


def steps_in(body: ir.Body) -> list[Step]:
    """Without the frame states."""
    return [each for each in ir.walk(body) if isinstance(each, Step) and not isinstance(each, FrameState)]


def is_costly(statements: Iterable[ir.Statement]) -> bool:
    """Whether any may allocate, as the store of a number in an object does, or walk a list."""
    steps = [each for each in statements if isinstance(each, Step)]
    return any(each.is_new or each.drops or each.part == EVERYTHING for each in steps)


def set_in(body: ir.Body) -> set[Var]:
    return {variable for each in ir.walk(body) for variable in ir.set_by(each)}


def views_of(steps: list[Step]) -> list[Scalar]:
    return list(dict.fromkeys([each for step in steps for each in step.operands if each.type is VIEW]))


def bodies_in(function: ir.Body) -> list[ir.Body]:
    """The lists of statements in which a step may stand."""
    statements = list(ir.walk(function))
    arms = [arm for each in statements if isinstance(each, ir.If) for arm in (each.then, each.otherwise)]
    return [function, *arms, *(each.body for each in statements if isinstance(each, ir.Loop))]


def drop_unused_states(function: ir.Body) -> None:
    used = {site.state for site in map(site_of, ir.walk(function)) if site}
    for body in bodies_in(function):
        body[:] = [each for each in body if each in used or not isinstance(each, FrameState)]


def drop_unused_objects(function: ir.Body) -> None:
    """Such as a closure whose calls have all been inlined, once no frame state needs it."""
    used: set[Scalar | ir.Buffer | None] = set()
    for each in ir.walk(function):
        used.update(each.operands[1:] if isinstance(each, Step) and each.fills else ir.operands_of(each))
    makers = [each for each in steps_in(function) if each.makes_object]
    unused = {each for each in makers if (each.operands[0] if each.fills else each.target) not in used}
    for body in bodies_in(function):
        body[:] = [each for each in body if each not in unused]
