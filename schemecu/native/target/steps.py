"""The host's own statements of the IR."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.native.target.operands import tried
from schemecu.offload import ir
from schemecu.offload.ir import Scalar, Var
from schemecu.values.scalars import ScalarType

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

    @property
    def is_changeable(self) -> bool:
        return self.part not in ("", FIXED)

    @property
    def writes(self) -> str:
        return self.part if self.effect == "acts" else ""


@dataclass(eq=False)
class FrameState(Step):
    """Where the guards after it go. Its `op` hands Python the frames as they were at a statement's start.

    It serves until the next write, since Python may make again whatever has no effect.
    """

    writes_before: int = 0


class Poll(Step):
    """At the head of a loop, it counts a turn, and now and then lets Python handle signals."""


@dataclass(frozen=True)
class Departure(ir.Site):
    """With no `reason`, one has been given already. With no `state`, the function returns."""

    reason: int | None = None


RETURN = Departure("return", (), None, None, ())


def appended(let: ir.Let, type_: ScalarType, body: ir.Body) -> Var:
    """Adds an operation to a body, and gives its result."""
    let.target = Var(type_, definition=let)
    body.append(let)
    return let.target


def act(template: str, *operands: Scalar) -> Step:
    return Step(None, None, template, operands, "acts")


def trial(test: str, type_: ScalarType) -> tuple[str, ScalarType]:
    """The template and the type of a step that makes a test, which leaves a result in `TRIED`."""
    return f"TRY({tried(type_).c_name}, {test})", tried(type_)


def site_of(statement: ir.Statement) -> ir.Site | None:
    if isinstance(statement, ir.Check):
        return statement.site
    return statement.overflow if isinstance(statement, ir.Let) else None


def bodies_in(function: ir.Body) -> list[ir.Body]:
    """The lists of statements in which a step may stand."""
    statements = list(ir.walk(function))
    arms = [arm for each in statements if isinstance(each, ir.If) for arm in (each.then, each.otherwise)]
    return [function, *arms, *(each.body for each in statements if isinstance(each, ir.Loop))]


def drop_unused_states(function: ir.Body) -> None:
    used = {site.state for site in map(site_of, ir.walk(function)) if site}
    for body in bodies_in(function):
        body[:] = [each for each in body if each in used or not isinstance(each, FrameState)]
