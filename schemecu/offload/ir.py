"""The typed IR: scalars, buffers and structured control.

Procedures and records are gone by this point. A variable is set once, by the statement that defines it;
only a cell, which stands for a variable that `set!` names, is assigned.

Control has the shape of Scheme's tail calls. A `Block` holds one `If` or `Loop`, and every path through it
ends with an `Exit` from that block, a `Repeat` of a loop inside it, or a `Check` that always fails.

An array program also has `Collective` statements, which no kernel may have.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeGuard

from schemecu.offload.types import Type
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


class Value:
    """What an expression stands for while it is being compiled.

    A subclass from another package lives at compile time only. It may be bound, passed, returned and
    chosen by `if`, and is given meaning by the lowerings that take it.
    """

    # Whether each use of it emits code, as reading a delayed array does.
    is_code = False

    def describe(self) -> str:
        """What it is, for messages: "an array"."""
        raise NotImplementedError

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        """Emits what calling it does."""
        raise builder.wrong_type("call", "a procedure", self)


class Scalar(Value):
    type: ScalarType

    def describe(self) -> str:
        if self.type is BOOL:
            return "a boolean"
        if self.type.kind == "complex":
            return "a complex number"
        return "an integer" if self.type.is_integer else "a float"


def is_boolean(value: object) -> TypeGuard[Scalar]:
    return isinstance(value, Scalar) and value.type is BOOL


@dataclass(frozen=True)
class Const(Scalar):
    """The imaginary part of a complex one is zero, which is negative only in the -0.0 that starts a sum."""

    type: ScalarType
    value: int | float


# The name of a variable that holds another's `exactness`.
EXACTNESS = "the exactness"

# Boolean variables, with the value that each is known to have.
Known: TypeAlias = "dict[Var, bool]"


@dataclass(eq=False)
class Var(Scalar):
    """`implies[truth]` is what else is known when a boolean that a `Block` gives has that truth.

    A float with an `exactness` may stand for an exact number: see `lowering.exactness`.
    """

    type: ScalarType
    name: str = ""
    definition: Let | None = field(default=None, repr=False)
    implies: dict[bool, Known] | None = field(default=None, repr=False)
    exactness: Scalar | None = field(default=None, repr=False)
    # Whether it is the length of a row of a ragged array.
    is_row_length: bool = field(default=False, repr=False)


@dataclass(eq=False)
class Buffer(Value):
    """A numeric vector: an argument of the launch, or memory of a block or thread."""

    name: str
    element: ScalarType
    length: Scalar
    space: Literal["global", "shared", "local"] = "global"
    writable: bool = True
    # How many loops lie around the code that makes it. Each of their turns gets the same memory.
    loops: int = 0
    # The shape of a captured vector that has several axes.
    extents: tuple[Scalar, ...] = ()

    def describe(self) -> str:
        return f"the {self.element.tag}vector {self.name}".rstrip()


@dataclass(frozen=True)
class Site:
    """What to say when a check fails. Each `{}` in the message takes an irritant; the rest follow it.

    An irritant is a host value, or the `Type` of a value that the device reports.

    On the host a check is a guard, and to fail is no error: Python goes on from the frame `state`. That is an
    earlier statement, whose operands are the variables that Python needs.
    """

    message: str
    irritants: tuple[object, ...]
    hint: str | None
    position: Position | None
    calls: tuple[tuple[str, Position], ...]
    is_template: bool = True
    state: Let | None = field(default=None, repr=False)


@dataclass(eq=False)
class Statement:
    position: Position | None


Body: TypeAlias = list[Statement]


@dataclass(eq=False)
class Let(Statement):
    """An operation. A "pure" one depends on its operands alone; one that "acts" stays even if unused.

    `op` is one that `render.operations` knows, or the name of a C function.

    An operation on integers wraps, unless it has an `overflow` site. It is then Scheme's: its result is exact
    as far as its uses can tell, or else that error is raised. `ranges.demand` says how. One with a `domain`
    site may give a NaN where the host's result is complex: see `domains`.
    """

    target: Var | None
    op: str
    operands: tuple[Scalar, ...]
    effect: Literal["pure", "reads", "acts"] = "pure"
    buffer: Buffer | None = None
    overflow: Site | None = field(default=None, repr=False)
    domain: Site | None = field(default=None, repr=False)


@dataclass(eq=False)
class Assign(Statement):
    cell: Var
    value: Scalar


@dataclass(eq=False)
class Check(Statement):
    """Unless `test` holds, reports `values` to the host. If it `leaves`, the function then returns.

    One that `spares_totals` only bounds a sum, and a fold may give its exact total instead.
    """

    test: Scalar
    site: Site
    values: tuple[Scalar, ...]
    leaves: bool = True
    spares_totals: bool = False


@dataclass(eq=False)
class Assume(Statement):
    """A promise by whoever calls the function, for range analysis."""

    test: Scalar


@dataclass(eq=False)
class If(Statement):
    test: Var
    then: Body
    otherwise: Body


@dataclass(eq=False)
class Exit(Statement):
    """Gives the nearest block some of its results."""

    values: dict[Var, Scalar]


@dataclass(eq=False)
class Block(Statement):
    results: list[Var]
    body: Body


@dataclass(eq=False)
class Loop(Statement):
    initial: dict[Var, Scalar]
    body: Body
    repeats: list[Repeat] = field(default_factory=list, repr=False)


@dataclass(eq=False)
class Repeat(Statement):
    loop: Loop = field(repr=False)
    values: dict[Var, Scalar]
    known: Known


@dataclass(eq=False)
class Region:
    """Code within a statement, which may use the variables around it. Without `results` it always fails."""

    parameters: tuple[Var, ...]
    body: Body
    results: tuple[Scalar, ...] | None


@dataclass(eq=False, kw_only=True)
class Collective(Statement):
    """An array statement: a node of the host's graph, or what all calls of a procedure do together.

    Its `results` are memory, and numbers that are the same for all the calls.
    """

    operands: tuple[Scalar | Buffer, ...] = ()
    results: tuple[Var | Buffer, ...] = ()
    regions: dict[str, Region] = field(default_factory=dict)
    # What it does, unless its class says so.
    op: str = ""


@dataclass(eq=False)
class Function:
    """`parameters` and `results` are the leaves of values of the given types."""

    name: str
    parameter_types: tuple[Type, ...]
    parameters: tuple[tuple[Var, ...], ...]
    body: Body
    result_type: Type
    results: tuple[Scalar, ...]


def append_let(body: Body, op: str, type_: ScalarType, *operands: Scalar) -> Var:
    """Adds a pure operation as it is, for a pass that has no builder."""
    target = Var(type_)
    target.definition = Let(None, target, op, operands)
    body.append(target.definition)
    return target


def walk(body: Body) -> Iterator[Statement]:
    """Every statement, in the order written."""
    for statement in body:
        yield statement
        if isinstance(statement, If):
            yield from walk(statement.then)
            yield from walk(statement.otherwise)
        elif isinstance(statement, Block | Loop):
            yield from walk(statement.body)


def is_for_retries(branch: If) -> bool:
    """Whether its first arm is taken only when code in f32 is run again in f64: see `headroom`."""
    return branch.test.definition is not None and branch.test.definition.op == "is_retry"


def walk_first_try(body: Body) -> Iterator[Statement]:
    """Like `walk`, without the arms that are for retries."""
    for statement in body:
        yield statement
        if isinstance(statement, If):
            yield from walk_first_try([] if is_for_retries(statement) else statement.then)
            yield from walk_first_try(statement.otherwise)
        elif isinstance(statement, Block | Loop):
            yield from walk_first_try(statement.body)


def operands_of(statement: Statement) -> Sequence[Scalar | Buffer]:
    """What it uses itself, apart from the statements within it."""
    match statement:
        case Let():
            return (*statement.operands, statement.buffer) if statement.buffer else statement.operands
        case Assign():
            return (statement.value,)
        case Check():
            return (statement.test, *statement.values)
        case If() | Assume():
            return (statement.test,)
        case Exit(values=values) | Repeat(values=values) | Loop(initial=values):
            return tuple(values.values())
        case Collective():
            return statement.operands
    return ()


def set_by(statement: Statement) -> Sequence[Var]:
    """The variables that it defines or assigns itself."""
    match statement:
        case Let(target=Var() as target) | Assign(cell=target):
            return (target,)
        case Block():
            return statement.results
        case Loop():
            return tuple(statement.initial)
    return ()


def results_of(statement: Statement) -> Sequence[Var | Buffer]:
    """What it gives a value to. The results of a block, and the variables of a loop, get several."""
    match statement:
        case Let(target=Var() as own) | Assign(cell=own):
            return (own,)
        case Exit(values=values) | Repeat(values=values) | Loop(initial=values):
            return tuple(values)
        case Collective():
            return statement.results
    return ()


def rewrite(body: Body, change: Callable[[Statement], Body]) -> None:
    """Puts what `change` gives in the place of each statement, those within others first."""
    for statement in body:
        if isinstance(statement, If):
            rewrite(statement.then, change)
            rewrite(statement.otherwise, change)
        elif isinstance(statement, Block | Loop):
            rewrite(statement.body, change)
    body[:] = [new for old in body for new in change(old)]


def before_repeat(loop: Loop, body: Body | None = None) -> Iterator[Statement]:
    """The statements of a loop that another turn may follow."""
    body = loop.body if body is None else body
    if any(isinstance(each, Repeat) and each.loop is loop for each in walk(body[-1:])):
        yield from walk(body[:-1])
        match body[-1]:
            case If(then=then, otherwise=otherwise):
                yield from (*before_repeat(loop, then), *before_repeat(loop, otherwise))
            case Loop() as inner:
                yield from (*before_repeat(inner), *before_repeat(loop, inner.body))


def consequences(test: Var, truth: bool) -> Known:
    """All that is known once a boolean has a truth."""
    known = {test: truth}
    definition = test.definition
    if test.implies is not None:
        known |= test.implies[truth]
    elif definition and definition.op == "not" and isinstance(definition.operands[0], Var):
        known |= consequences(definition.operands[0], not truth)
    return known
