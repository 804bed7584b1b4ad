"""Brings arrays to one shape, by NumPy's rule.

An index that may have to stay at 0 hides the strides from the planners. So an extent that is not known to be
1 stretches only if it belongs to an array of several axes whose shape differs from thread to thread. Any
other must be equal to its partners, and that is checked.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import compress
from typing import Any, NamedTuple, cast

from schemecu.arrays.array import Array, Axes
from schemecu.arrays.contexts import A, Context, Sizes, is_known
from schemecu.arrays.ops.shapes import spread
from schemecu.arrays.procedures import Native, require_procedure
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Extent, Staged
from schemecu.caches import MOST_ENTRIES
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Fraction, Struct
from schemecu.values.atoms import TRUE
from schemecu.values.numbers import NUMBER_TYPES, Deferred
from schemecu.values.records import Record

_SHAPES_HINT = "their last axes are matched, and each extent must be the other's or 1"
_UNKNOWN_HINT = f"{_SHAPES_HINT}; a 1 that a procedure computes, such as a row's length, does not stretch"
_RANKS_HINT = "if the result is meant to be larger than each, give them one rank with array-expand"


class Stretching(NamedTuple):
    """How an array is read in a shape: along `axes`, of which the `clamped` ones may turn out to be 1."""

    axes: Axes
    clamped: tuple[int, ...]
    is_needed: bool

    def applied(self, array: A, shape: Sizes) -> A:
        if self.clamped and isinstance(array, Staged):
            array = cast(A, views.clamped(array, self.clamped))
        return spread(array, shape, self.axes) if self.is_needed else array


def _may_be_one(on: Context, shape: Sizes, axis: int) -> bool:
    return len(shape) > 1 and on.varies(shape[axis])


def stretch(
    on: Context, own: Sizes, shape: Sizes, along: Iterable[int] | None = None, is_loose: bool = False
) -> Stretching:
    """The array's axes run `along` those of the shape, or its last. If `is_loose`, any extent may be 1."""
    pairs = list(enumerate(range(len(shape) - len(own), len(shape)) if along is None else along))
    axes = tuple(None if own[old] == 1 != shape[new] else new for old, new in pairs)
    unlike = [old for old, new in pairs if own[old] not in (1, shape[new])]
    clamped = tuple(axis for axis in unlike if is_loose or _may_be_one(on, own, axis))
    return Stretching(axes, clamped, bool(clamped) or axes != tuple(range(len(shape))))


def _unless_one(on: Context, extent: Extent, other: Extent) -> Extent:
    return on.choose(on.calculate("=", extent, 1), lambda: other, lambda: extent)


def common_extent(on: Context, axes: Sequence[tuple[Sizes, int]]) -> Extent:
    """Of an axis of each of some shapes."""
    (first, axis), *others = [(shape, axis) for shape, axis in axes if shape[axis] != 1] or [((1,), 0)]
    common, is_open = first[axis], _may_be_one(on, first, axis)
    for other, axis in others:
        if (extent := other[axis]) == common:
            continue
        if is_open:
            common = _unless_one(on, common, extent)
        if _may_be_one(on, other, axis):
            extent = _unless_one(on, extent, common)
        else:
            is_open = False
        hint = _SHAPES_HINT if is_known((common, extent)) else _UNKNOWN_HINT
        on.check_shapes(on.equal(common, extent), first, other, hint)
    return common


def _layout(on: Context, *shapes: Sizes) -> tuple[Sizes, list[Stretching]]:
    backs = range(-max(map(len, shapes)), 0)
    common = tuple(common_extent(on, [(x, back) for x in shapes if len(x) >= -back]) for back in backs)
    stretches = [stretch(on, shape, common) for shape in shapes]
    # A result that is larger than each operand is a likely slip, if their ranks differ.
    if len({len(shape) for shape in shapes if shape}) > 1 and all(each.is_needed for each in stretches):
        first = next(filter(None, shapes))
        other = next(shape for shape in shapes if len(shape) not in (0, len(first)))
        for test in on.at_most(on.calculate("max", *map(on.product, shapes)), on.product(common)):
            on.check(test, "the shapes {} and {} disagree in rank", first, other, hint=_RANKS_HINT)
    on.check_size(common)
    return common, stretches


_known_layout = lru_cache(MOST_ENTRIES)(_layout)


def broadcast(on: Context, arrays: Sequence[A]) -> tuple[Any, list[A]]:
    """Their common shape, and a view of each that has it."""
    layout = _known_layout if type(arrays[0]) is Array else _layout
    shape, stretches = layout(on, *[array.shape for array in arrays])
    return shape, [
        how.applied(x, shape) if how.is_needed else x for x, how in zip(arrays, stretches, strict=True)
    ]


def broadcast_to(on: Context, array: A, shape: Sizes) -> A:
    """Here any extent may turn out to be 1."""
    if len(own := array.shape) > len(shape):
        raise on.error(f"an array of rank {len(own)} cannot fill one of rank {len(shape)}")
    for old, new in zip(reversed(own), reversed(shape), strict=False):
        on.check_shapes(on.equal(new, new if old == new else _unless_one(on, old, new)), shape, own)
    return stretch(on, own, shape, is_loose=True).applied(array, shape)


_ELEMENTS = Record, Deferred, Scalar, Struct, Fraction


def is_element(value: object) -> bool:
    """Of the host, or of a procedure."""
    return type(value) in NUMBER_TYPES or value is None or value is TRUE or isinstance(value, _ELEMENTS)


@cache
def _caller(is_bound: tuple[bool, ...]) -> Callable[..., Value]:
    def emit(builder: Builder, procedure: Value, *given: Value) -> Value:
        bound, free = iter(given), iter(given[sum(is_bound) :])
        return builder.call(procedure, *[next(bound if each else free) for each in is_bound])

    return emit


def with_elements_bound(who: str, procedure: object, operands: Sequence[object]) -> object:
    """A procedure of the operands that are arrays. It captures the others, so a flonum stays a flonum."""
    is_bound = tuple(map(is_element, operands))
    if not any(is_bound):
        return procedure
    require_procedure(who, procedure)
    return Native(_caller(is_bound), procedure, *compress(operands, is_bound))
