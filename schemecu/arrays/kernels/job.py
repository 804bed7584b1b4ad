"""Jobs, which work out how to compute an expression of some shapes, and the plans that they leave."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, Shape
from schemecu.arrays.elements import size_of, storage_types
from schemecu.arrays.kernels.expression import FusedExpression
from schemecu.arrays.operators.combiners import Combiner
from schemecu.device import current
from schemecu.launch.stubs import define
from schemecu.offload.types import Type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.scalars import S32, U32, ScalarType

Vectors: TypeAlias = tuple[NumericVector, ...]
# kernel(blocks, inputs, outputs, shape, source_shape, *own) launches, unless it must be compiled again.
Kernel: TypeAlias = Callable[..., bool]
T = TypeVar("T")

THREADS = 256
WARP = 32
# With a thread for each row, small blocks spread a few rows over many processors.
IN_ORDER_THREADS = 64
_empty: dict[ScalarType, NumericVector] = {}


def pieces(total: int, size: int) -> int:
    return -(-total // size)


def power_of_two_within(number: int, low: int, high: int) -> int:
    """The largest that is at most `number`, brought within bounds."""
    return max(low, min(high, 1 << max(number, 1).bit_length() - 1))


def words_of(type_: Type) -> int:
    """The size of a `skeleton::Words` of it, in `u32`."""
    return pieces(size_of(type_), U32.size)


def allocate(type_: Type, size: int) -> Vectors:
    memory = current.runtime().memory
    return tuple([memory.unfilled_vector(leaf, size) for leaf in storage_types(type_)])


def scratch(element_type: ScalarType, length: int, zeroed: bool = True) -> NumericVector:
    """Memory through which the blocks of a plan's launches talk to each other."""
    if length and not zeroed:
        return current.runtime().memory.unfilled_vector(element_type, length)
    if length:
        return current.runtime().memory.new_vector(element_type, length, zeroed=True)
    if element_type not in _empty:
        _empty[element_type] = make_vector(element_type, 0)
    return _empty[element_type]


class Scratch(NamedTuple):
    """What a plan asks of `scratch`. If it `is_reusable`, the launches leave it as good as zeroed."""

    element_type: ScalarType
    length: int
    is_zeroed: bool
    is_reusable: bool = False


class PlannedLaunch(NamedTuple):
    """`own` has the kernel's arguments from `source_shape` on."""

    kernel: Kernel
    blocks: int
    own: tuple[Any, ...]


class LaunchPlan:
    """The launches that compute an array. They depend on its structure and shapes, not on its values.

    `launch(inputs, outputs, state)` makes them, with the `state` last if it is not None. It does nothing, and
    gives False, if a captured size that the code was compiled for has changed.
    """

    __slots__ = ("launch", "launches", "leaves", "scratch", "shape", "size")
    launch: Callable[[Sequence[Any], Sequence[Any], object], bool]

    def __init__(self, root: Array) -> None:
        self.leaves = storage_types(root.type)
        self.shape = root.shape
        self.size = root.size
        self.scratch: Scratch | None = None
        self.set_launches(())

    def set_launches(self, launches: Sequence[PlannedLaunch]) -> None:
        """`launch` is generated, since a call with starred arguments costs as much as the launch itself."""
        self.launches = launches
        names: dict[str, Any] = {"shape": self.shape}
        calls = []
        for k, (kernel, blocks, own) in enumerate(launches):
            given = {f"own{k}_{at}": value for at, value in enumerate(own)}
            names |= {f"kernel{k}": kernel, f"blocks{k}": blocks} | given
            calls.append(f"kernel{k}(blocks{k}, inputs, outputs, shape, {', '.join(given)}")
        without, with_state = (
            " and ".join([*(call + end for call in calls), "True"]) for end in (")", ", state)")
        )
        lines = [
            "def stub(inputs, outputs, state):",
            f"    return {without} if state is None else {with_state}",
        ]
        self.launch = define("plan", lines, names)

    def run(self, inputs: Sequence[Any], outputs: Vectors | None = None) -> Vectors | None:
        if outputs is None:
            memory, outputs = current.runtime().memory, ()
            for leaf in self.leaves:
                outputs += (memory.unfilled_vector(leaf, self.size),)
        launch = self.launch
        return (
            outputs if launch(inputs, outputs, self.scratch and self._scratch_vector(self.scratch)) else None
        )

    def _scratch_vector(self, wanted: Scratch) -> NumericVector:
        if not (wanted.is_reusable and speculation.active):
            return scratch(*wanted[:3])
        # A launch that fails or is interrupted would spoil it, but would end the speculation too.
        kept = speculation.active[0].scratch
        if self not in kept:
            kept[self] = scratch(*wanted[:3])
        return kept[self]


class Job:
    """Makes a plan. `arrays` has the array behind each node of the expression."""

    def __init__(self, expression: FusedExpression, inputs: Sequence[Any], arrays: Sequence[Array]) -> None:
        self.expression = expression
        self.inputs = inputs
        self.arrays = arrays
        self.plan = LaunchPlan(self.root)
        self.is_small = all(each.size <= S32.high for each in arrays)
        self._variants: list[tuple[Any, ...]] = []

    @property
    def root(self) -> Array:
        return self.arrays[-1]

    @property
    def anchor(self) -> Array:
        assert self.expression.anchor is not None
        return self.arrays[self.expression.anchor]

    @property
    def combiner(self) -> Combiner:
        assert self.expression.anchor is not None
        return self.expression.combiner_of(self.expression.anchor)

    def once(self, work_out: Callable[[Job], T]) -> T:
        """Something that depends on the expression alone."""
        memo = self.expression.memo
        if work_out not in memo:
            memo[work_out] = work_out(self)
        found: T = memo[work_out]
        return found

    def launch(self, variant: tuple[Any, ...], blocks: int, source_shape: Shape, *own: Any) -> None:
        """Adds a launch to the plan. `variant` is a function that compiles it, and its further arguments."""
        memo = self.expression.memo
        if (variant, self.is_small) not in memo:
            memo[variant, self.is_small] = variant[0](self, *variant[1:])
        self._variants.append(variant)
        self.plan.set_launches(
            [*self.plan.launches, PlannedLaunch(memo[variant, self.is_small], blocks, (source_shape, *own))]
        )

    def with_zeros(self, element_type: ScalarType, length: int, is_reusable: bool = False) -> None:
        """Gives each launch a last argument: a vector that is zeroed before the first."""
        self.plan.scratch = Scratch(element_type, length, True, is_reusable)

    def with_scratch(self, element_type: ScalarType, length: int) -> None:
        """The same, for launches that read only what they have written."""
        self.plan.scratch = Scratch(element_type, length, False)

    def run(self, way: Callable[[LaunchPlan, Sequence[Any]], T | None]) -> T:
        """Runs the plan in some way, compiling its kernels again if they turn the inputs down."""
        while (result := way(self.plan, self.inputs)) is None:
            memo = self.expression.memo
            memo.update(
                {(variant, self.is_small): variant[0](self, *variant[1:]) for variant in self._variants}
            )
            both = zip(self.plan.launches, self._variants, strict=True)
            self.plan.set_launches(
                [launch._replace(kernel=memo[variant, self.is_small]) for launch, variant in both]
            )
        return result
