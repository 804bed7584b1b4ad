"""The kinds of collective statement. Each lane that comes to one takes part in it, and the others are *idle*.

A region called "element" takes the index of an element among those of all lanes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.tracing.tables import ElementTable, Lane, Segments, Table
from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Scalar, Var
from schemecu.values.scalars import S64


@dataclass(eq=False)
class Frame:
    """A body that has lanes of its own, of which there are `count`. `loops` lie around it."""

    lane: Lane
    count: Var
    body: ir.Body
    loops: int
    # Whether there is one lane at most.
    is_single: bool = False
    # A statement that uses this runs after all the frame's checks.
    end: Var = field(default_factory=lambda: Var(S64, "end"))


@dataclass(eq=False)
class LaneFunction:
    """Its caller fills the `parameters`, with a value for each lane, and then the `sources` of its arrays."""

    name: str
    frame: Frame = field(init=False)
    parameters: ElementTable | None = None
    sources: Sequence[Table] = ()
    results: Sequence[Table] = ()


@dataclass(eq=False, kw_only=True)
class Measure(ir.Collective):
    """Makes segments as long as its operand. A length that the host can work out has a `spelling` instead."""

    segments: Segments
    spelling: str | None


@dataclass(eq=False, kw_only=True)
class Write(ir.Collective):
    """Each lane runs its region, which stores into the results. Those are `size` long."""

    size: Scalar
    is_zeroed: bool = False


@dataclass(eq=False, kw_only=True)
class Save(Write):
    """Stores each of the `values` at the lane's index."""

    values: tuple[Scalar, ...]


@dataclass(eq=False, kw_only=True)
class OverElements(ir.Collective):
    """Its work is shared out by the elements of all lanes, and fills a table. Each has `length` elements."""

    segments: Segments
    length: Scalar
    table: ElementTable
    # Whether it is left out unless its table is read.
    is_optional: bool = False


@dataclass(eq=False, kw_only=True)
class Generate(OverElements):
    """Stores each element."""


@dataclass(eq=False, kw_only=True)
class Filter(OverElements):
    """Its element is a test and a value. The values that pass are cut into the segments `kept`."""

    kept: Segments


@dataclass(eq=False, kw_only=True)
class Combine(OverElements):
    """For the nth of its `combiners`, it has the regions "element n", "combine n" and "initial n".

    The first serves if there are few enough elements, which depends on the `initial` value, or else the last.
    """

    combiners: Sequence[Combiner]
    initial: object


@dataclass(eq=False, kw_only=True)
class Fold(Combine):
    pass


@dataclass(eq=False, kw_only=True)
class Scan(Combine):
    """Inclusive. Unless it goes `to_end`, the last place of each row is left unset."""

    to_end: bool


@dataclass(eq=False, kw_only=True)
class Map(ir.Collective):
    """Its region "body" is a frame. The region "parent" gives the outer lane of a lane of that."""

    frame: Frame
    count: Var


@dataclass(eq=False, kw_only=True)
class HostCall(ir.Collective):
    """The host calls `work` with the values of its `arguments`, and `outputs` are given what that returns.

    A table's value is an array, whose size is given beside it. A boolean that it gives lets the host skip
    the statements of a branch.
    """

    work: Callable[..., Sequence[Any]]
    arguments: Sequence[Var | Buffer | Segments | tuple[ElementTable, Var]]
    outputs: Sequence[Var | ElementTable]


@dataclass(eq=False, kw_only=True)
class Call(ir.Collective):
    """The calls that are made at one depth of a recursion are the lanes of one call of the `function`.

    Its region stores the lane's arguments in `parameters`, from the index `first` on. The arrays among them
    lie in `sources`, which are given to the function from the indices `bases` on. Its results come back in
    `tables`: from `first` on too, or from 0 if all lanes make the call and so it has no `ranks`.
    """

    function: LaneFunction
    ranks: Segments | None
    first: Var
    parameters: ElementTable
    sources: Sequence[Table]
    bases: Sequence[Var]
    tables: Sequence[Table]
