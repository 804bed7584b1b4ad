"""One launch to be made: an expression with this call's inputs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

from schemecu.arrays.array import Array, Shape
from schemecu.arrays.elements import storage_types
from schemecu.arrays.expression import Expression
from schemecu.device import current
from schemecu.offload.types import Type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.scalars import ScalarType

Vectors: TypeAlias = tuple[NumericVector, ...]
# kernel(blocks, inputs, outputs, shape, source_shape, *own) launches, unless it must be compiled again.
Kernel: TypeAlias = Callable[..., bool]
T = TypeVar("T")

THREADS = 256
WARP = 32
_empty: dict[ScalarType, NumericVector] = {}


def pieces(total: int, size: int) -> int:
    return -(-total // size)


def power_of_two_within(number: int, low: int, high: int) -> int:
    """The largest that is at most `number`, brought within bounds."""
    return max(low, min(high, 1 << max(number, 1).bit_length() - 1))


def allocate(type_: Type, size: int) -> Vectors:
    memory = current.runtime().memory
    return tuple([memory.unfilled_vector(leaf, size) for leaf in storage_types(type_)])


def scratch(element_type: ScalarType, length: int) -> NumericVector:
    """Zeros, through which the blocks of one launch talk to each other."""
    if length:
        return current.runtime().memory.new_vector(element_type, length, zeroed=True)
    if element_type not in _empty:
        _empty[element_type] = make_vector(element_type, 0)
    return _empty[element_type]


class Job:
    """`arrays` has the array behind each node of the expression."""

    __slots__ = ("arrays", "expression", "inputs")

    def __init__(self, expression: Expression, inputs: Sequence[Any], arrays: Sequence[Array]) -> None:
        self.expression = expression
        self.inputs = inputs
        self.arrays = arrays

    @property
    def root(self) -> Array:
        return self.arrays[-1]

    @property
    def anchor(self) -> Array:
        assert self.expression.anchor is not None
        return self.arrays[self.expression.anchor]

    def once(self, work_out: Callable[[Job], T]) -> T:
        """Something that depends on the expression alone."""
        memo = self.expression.memo
        if work_out not in memo:
            memo[work_out] = work_out(self)
        found: T = memo[work_out]
        return found

    def launch(
        self, variant: tuple[Any, ...], blocks: int, outputs: Vectors, source_shape: Shape, *own: Any
    ) -> Kernel:
        """`variant` is a function that compiles a kernel for a job, and its further arguments."""
        memo: dict[Hashable, Kernel] = self.expression.memo
        arguments = (blocks, self.inputs, outputs, self.arrays[-1].shape, source_shape, *own)
        kernel = memo.get(variant)
        while kernel is None or not kernel(*arguments):
            kernel = memo[variant] = variant[0](self, *variant[1:])
        return kernel
