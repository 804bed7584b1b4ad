"""Fourier transforms under their Scheme names.

The library transforms the last axes, and does not scale. The rest is ordinary delayed operations, which
fuse with the user's: moving the axes there and back, converting, and dividing by the length.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from math import prod

import numpy as np

from schemecu.arrays.array import Array
from schemecu.arrays.contexts import host
from schemecu.arrays.kernels.job import THREADS, pieces
from schemecu.arrays.libraries.operations import library_operation
from schemecu.arrays.libraries.transform_passes import passes_for
from schemecu.arrays.ops import maps, shapes
from schemecu.arrays.ops.arguments import as_array, as_extent, as_integer
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.arrays.run.routines import run_routine
from schemecu.device import current
from schemecu.device.cuda import cufft
from schemecu.device.routines import Frame
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.toolchain.source import Source
from schemecu.values.atoms import ABSENT, NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import S64, ScalarType

primitives = Primitives()


def _on_host(frame: Frame, rank: int, is_inverse: bool) -> None:
    fft, axes = import_module("scipy.fft"), range(-rank, 0)
    lengths = max(each.shape[-rank:] for each in frame.layouts)
    # A length with a large prime factor becomes a longer convolution.
    line = max(length * (2 if fft.next_fast_len(length) == length else 8) for length in lengths)
    tables = line * max(each.type.size for each in frame.layouts)
    with frame.arrays(sum(each.nbytes for each in frame.layouts) + tables) as (_, (source, target)):
        if is_inverse:
            transform = fft.ifftn if np.iscomplexobj(target) else fft.irfftn
        else:
            transform = fft.fftn if np.iscomplexobj(source) else fft.rfftn
        unscaled, cores = "forward" if is_inverse else "backward", frame.runtime.device.limits.processors
        target[...] = transform(source, lengths, axes, unscaled, workers=cores)


def _routine(frame: Frame, rank: int, is_inverse: bool) -> None:
    (cufft.transform if frame.is_on_gpu else _on_host)(frame, rank, is_inverse)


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


def _scaled(builder: Builder, factor: Value, element: Value) -> Value:
    return builder.primitive("*", factor, element)


def _transform(who: str, given: object, axes: object, is_inverse: bool, length: int | None = None) -> Array:
    array = as_array(who, given)
    listed = from_list(who, axes) if axes is NIL or isinstance(axes, Pair) else [axes]
    type_, passes = passes_for(
        who, array.type, array.shape, tuple([as_integer(who, x) for x in listed]), length
    )
    array = cast(host(who), array, type_)
    for rank, target, order, back in passes:
        array = shapes.transpose(array, order) if order else array
        is_to_real = target.type.kind == "float"
        if is_inverse:
            # This also makes a copy for a real transform, which overwrites its operand.
            array = maps.map_arrays(Native(_scaled, 1 / prod(target.shape[-rank:])), array)
        if is_to_real and array.size:
            _make_hermitian(array, rank, target.shape[-1])
        [array] = run_routine(who, _routine, [array], [target], rank, is_inverse, overwrites=is_to_real)
        array = shapes.transpose(array, back) if back else array
    return array


@library_operation(primitives, "array-fft")
def array_fft(array: object, axes: object = -1) -> Array:
    return _transform("array-fft", array, axes, is_inverse=False)


@library_operation(primitives, "array-ifft")
def array_ifft(array: object, axes: object = -1) -> Array:
    return _transform("array-ifft", array, axes, is_inverse=True)


@library_operation(primitives, "array-rfft")
def array_rfft(array: object, axes: object = -1) -> Array:
    return _transform("array-rfft", array, axes, is_inverse=False)


@library_operation(primitives, "array-irfft")
def array_irfft(array: object, axes: object = -1, length: object = ABSENT) -> Array:
    whole = None if length is ABSENT else as_extent("array-irfft", length)
    return _transform("array-irfft", array, axes, is_inverse=True, length=whole)
