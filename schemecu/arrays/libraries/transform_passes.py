"""Checks a Fourier transform, and divides it into calls of a library, which takes up to three last axes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from schemecu.arrays.array import Shape, spelled
from schemecu.arrays.contexts import host
from schemecu.arrays.libraries.operations import working_type
from schemecu.arrays.ops.axes import order_ending_in
from schemecu.caches import MOST_ENTRIES
from schemecu.device.routines import Layout
from schemecu.offload.types import Type, complex_of
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import ScalarType

_MOST_AXES = 3


class TransformPass(NamedTuple):
    """One call, along `rank` axes. A transposition by `order` makes them the last, and `back` undoes it.

    Both are empty if the axes are last already.
    """

    rank: int
    target: Layout
    order: tuple[int, ...]
    back: tuple[int, ...]


def _pass(type_: ScalarType, shape: Shape, axes: Sequence[int]) -> TransformPass:
    """Of the result's type and shape."""
    every = tuple(range(len(shape)))
    order = (*(axis for axis in every if axis not in axes), *axes)
    target = Layout(type_, tuple(shape[axis] for axis in order))
    return TransformPass(
        len(axes), target, *((), ()) if order == every else (order, tuple(map(order.index, every)))
    )


def _complex_passes(type_: ScalarType, shape: Shape, axes: Sequence[int]) -> list[TransformPass]:
    ends = range(len(axes), 0, -_MOST_AXES)
    return [_pass(type_, shape, sorted(axes)[max(end - _MOST_AXES, 0) : end]) for end in ends]


def _checked_axes(who: str, shape: Shape, axes: Sequence[int]) -> list[int]:
    """Counted from 0, in the order given."""
    order_ending_in(host(who), axes, shape)
    for axis in axes:
        if not shape[axis]:
            raise SchemeError(f"{who}: axis {axis} of the shape {spelled(shape)} is empty")
    return [axis % len(shape) for axis in axes]


def _signal_length(who: str, shape: Shape, axis: int, given: int | None) -> int:
    half = shape[axis]
    length = 2 * half - 2 if given is None else given
    if not length or length // 2 + 1 != half:
        lengths = f"{2 * half - 2} or {2 * half - 1}" if half > 1 else "1"
        raise SchemeError(
            f"{who}: axis {axis} of the shape {spelled(shape)} is no spectrum of length {length}",
            hint=f"after the axes, give the length {lengths}",
        )
    return length


@lru_cache(MOST_ENTRIES)
def passes_for(
    who: str, type_: Type, shape: Shape, given: tuple[int, ...], length: int | None
) -> tuple[ScalarType, list[TransformPass]]:
    """With the type to give the operand first. A real transform halves the last of the `given` axes."""
    working, axes = working_type(who, type_), _checked_axes(who, shape, given)
    real, spectral = working.part, complex_of(working.part)
    if who in ("array-fft", "array-ifft"):
        return spectral, _complex_passes(spectral, shape, axes)
    if not axes:
        raise SchemeError(f"{who}: expected at least one axis, got ()")
    last, others = axes[-1], sorted(axes[:-1])
    own, others = [*others[1 - _MOST_AXES :], last], others[: 1 - _MOST_AXES]
    if who == "array-irfft":
        whole = (*shape[:last], _signal_length(who, shape, last, length), *shape[last + 1 :])
        return spectral, [*_complex_passes(spectral, shape, others), _pass(real, whole, own)]
    if working is spectral:
        raise SchemeError(f"{who}: expected real numbers, got {working}", hint="array-fft takes complex ones")
    half = (*shape[:last], shape[last] // 2 + 1, *shape[last + 1 :])
    return real, [_pass(spectral, half, own), *_complex_passes(spectral, half, others)]
