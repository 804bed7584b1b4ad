"""Fourier transforms under their Scheme names.

A library transforms up to three last axes, and does not scale. The rest is ordinary delayed operations, which
fuse with the user's: moving the axes there and back, converting, and dividing by the length.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import prod

import numpy as np

from schemecu.arrays.array import Array, spelled
from schemecu.arrays.axes import order_ending_in
from schemecu.arrays.kernels.job import THREADS, pieces
from schemecu.arrays.libraries.operations import library_operation, working_type
from schemecu.arrays.ops import maps, shapes
from schemecu.arrays.ops.arguments import as_array, as_extent, as_integer
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.run.routines import layout_of, run_routine
from schemecu.device import current
from schemecu.device.cuda import cufft
from schemecu.device.routines import Frame, Layout
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.types import complex_of
from schemecu.toolchain.source import Source
from schemecu.values.atoms import ABSENT, NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import S64, ScalarType

primitives = Primitives()

_MOST_AXES = 3


def _routine(frame: Frame, rank: int, is_inverse: bool) -> None:
    if frame.is_on_gpu:
        cufft.transform(frame, rank, is_inverse)
        return
    with frame.arrays() as (_, (source, target)):
        axes = range(-rank, 0)
        if is_inverse:
            inverse = np.fft.ifftn if np.iscomplexobj(target) else np.fft.irfftn
            inverse(source, target.shape[-rank:], axes, "forward", target)
        else:
            (np.fft.fftn if np.iscomplexobj(source) else np.fft.rfftn)(source, None, axes, None, target)


@cache
def _symmetriser(type_: ScalarType) -> Launcher:
    entry = f"skeleton::make_hermitian<{THREADS}, {type_.part.c_name}>"
    source = Source("array-irfft", '#include "skeletons/hermitian.cuh"\n', (entry,))
    function = current.runtime().load(source).functions[entry]
    function.name = "array-irfft, edges"
    sizes = [Parameter(name, "scalar", S64) for name in ("lines", "depth", "height", "length")]
    return launcher(function, (*sizes, Parameter("spectrum", "inout", type_)))


def _make_hermitian(spectrum: Array, rank: int, length: int) -> None:
    """In place. NumPy ignores what no real signal has in its spectrum, and cuFFT is undefined on it."""
    runtime, lines = current.runtime(), prod(spectrum.shape[:-1])
    depth, height = (1, 1, *spectrum.shape[-rank:-1])[-2:]
    [vector] = force(spectrum)
    with runtime.not_recording():
        grid = (pieces(2 * lines, THREADS), 1, 1)
        _symmetriser(vector.element_type)(grid, (THREADS, 1, 1), 0, lines, depth, height, length, vector)


def _transform(
    who: str,
    array: Array,
    axes: Sequence[int],
    type_: ScalarType,
    is_inverse: bool,
    length: int | None = None,
) -> Array:
    """By one call of the library. The result has that type, and `length` along the last of `axes`."""
    order = (*(axis for axis in range(len(array.shape)) if axis not in axes), *axes)
    source = shapes.transpose(array, order)
    shape = source.shape if length is None else (*source.shape[:-1], length)
    is_to_real = type_.kind == "float"
    if is_inverse:
        # This also makes a copy for a real transform, which overwrites its operand.
        source = maps.map_arrays(Native(_scaled, 1 / prod(shape[-len(axes) :])), source)
    if is_to_real and source.size:
        _make_hermitian(source, len(axes), shape[-1])
    target = Layout(type_, shape)
    [result] = run_routine(who, _routine, [source], [target], len(axes), is_inverse, overwrites=is_to_real)
    return shapes.transpose(result, tuple(map(order.index, range(len(order)))))


def _scaled(builder: Builder, factor: Value, element: Value) -> Value:
    return builder.primitive("*", factor, element)


def _complex_transform(who: str, array: Array, axes: Sequence[int], is_inverse: bool) -> Array:
    axes = sorted(axes)
    for end in range(len(axes), 0, -_MOST_AXES):
        array = _transform(
            who, array, axes[max(end - _MOST_AXES, 0) : end], layout_of(array).type, is_inverse
        )
    return array


def _axes(who: str, array: Array, given: object) -> list[int]:
    """Counted from 0, in the order given."""
    listed = from_list(who, given) if given is NIL or isinstance(given, Pair) else [given]
    axes, rank, what = (
        [as_integer(who, each) for each in listed],
        len(array.shape),
        f"the shape {spelled(array.shape)}",
    )
    order_ending_in(who, axes, rank, what)
    for axis in axes:
        if not array.shape[axis]:
            raise SchemeError(f"{who}: axis {axis} of {what} is empty")
    return [axis % rank for axis in axes]


def _as_complex(who: str, given: object) -> Array:
    array = as_array(who, given)
    return cast(array, complex_of(working_type(who, array).part), who)


def _split(who: str, axes: list[int]) -> tuple[list[int], list[int]]:
    """The axes for complex transforms of their own, and those for the real one, which halves the last."""
    if not axes:
        raise SchemeError(f"{who}: expected at least one axis, got ()")
    others = sorted(axes[:-1])
    return others[: 1 - _MOST_AXES], [*others[1 - _MOST_AXES :], axes[-1]]


@library_operation(primitives, "array-fft")
def array_fft(array: object, axes: object = -1) -> Array:
    signal = _as_complex("array-fft", array)
    return _complex_transform("array-fft", signal, _axes("array-fft", signal, axes), False)


@library_operation(primitives, "array-ifft")
def array_ifft(array: object, axes: object = -1) -> Array:
    spectrum = _as_complex("array-ifft", array)
    return _complex_transform("array-ifft", spectrum, _axes("array-ifft", spectrum, axes), True)


@library_operation(primitives, "array-rfft")
def array_rfft(array: object, axes: object = -1) -> Array:
    who = "array-rfft"
    signal = as_array(who, array)
    type_ = working_type(who, signal)
    if type_.kind == "complex":
        raise SchemeError(f"{who}: expected real numbers, got {type_}", hint="array-fft takes complex ones")
    others, own = _split(who, _axes(who, signal, axes))
    half = signal.shape[own[-1]] // 2 + 1
    spectrum = _transform(who, cast(signal, type_, who), own, complex_of(type_), False, half)
    return _complex_transform(who, spectrum, others, False)


@library_operation(primitives, "array-irfft")
def array_irfft(array: object, axes: object = -1, length: object = ABSENT) -> Array:
    who = "array-irfft"
    spectrum = _as_complex(who, array)
    others, own = _split(who, _axes(who, spectrum, axes))
    half = spectrum.shape[own[-1]]
    whole = 2 * half - 2 if length is ABSENT else as_extent(who, length)
    if not whole or whole // 2 + 1 != half:
        lengths = f"{2 * half - 2} or {2 * half - 1}" if half > 1 else "1"
        raise SchemeError(
            f"{who}: axis {own[-1]} of the shape {spelled(spectrum.shape)} is no spectrum of length {whole}",
            hint=f"after the axes, give the length {lengths}",
        )
    real = layout_of(spectrum).type.part
    return _transform(who, _complex_transform(who, spectrum, others, True), own, real, True, whole)
