"""The last step of every launch: from vectors and numbers to the device's call."""

from __future__ import annotations

import struct
from collections.abc import Collection, Sequence
from ctypes import c_float, c_uint32
from typing import Any

from schemecu.device import current
from schemecu.device.calls import Call
from schemecu.device.fast_path import FastPath, Place
from schemecu.device.protocol import Dim3, Function
from schemecu.launch.geometry import check_geometry
from schemecu.launch.signature import Launcher, Parameter
from schemecu.values.numeric_vectors import VECTOR_CLASSES
from schemecu.values.scalars import F32

_VECTOR_KINDS = {"in": "r", "inout": "w", "out": "o"}
_SCALAR_KINDS = {"signed": "i", "unsigned": "u", "float": "f", "bool": "b"}


def launcher(function: Function, parameters: Sequence[Parameter]) -> Launcher:
    """Takes bytes for a struct or a packed scalar, a Python number for another, or a `NumericVector`."""
    return fast_path(function, parameters).launch


def fast_path(
    function: Function,
    parameters: Sequence[Parameter],
    fixed: Collection[int] = (),
    implied: Collection[int] = (),
    keys: int = 0,
) -> FastPath:
    """A repeat may not vary the parameters at the `fixed` indices, and is not given the `implied` ones.

    After the arguments come so many `keys`, which the kernel is not given, and which a repeat may not vary.
    """
    runtime = current.runtime()
    layout, places = _lay_out(parameters, fixed, implied)
    places += [Place("k", struct.calcsize(layout), 0, True, False, None)] * keys
    pack = struct.Struct(layout).pack
    indices = [index for index, parameter in enumerate(parameters) if parameter.is_vector]
    modes = [parameters[index].mode for index in indices]
    names = [parameters[index].name for index in indices]
    singles = [index for index, each in enumerate(parameters) if each.type is F32 and not each.is_vector]
    ticketed = [index for index, parameter in enumerate(parameters) if parameter.ticketed]

    def general(grid: Dim3, block: Dim3, shared_bytes: int, *arguments: Any) -> None:
        if block[0] * block[1] * block[2] > function.max_threads or shared_bytes > function.max_shared_bytes:
            check_geometry(function.name, (grid, block, shared_bytes), runtime.device.limits, function)

        def pack_with(ticket: int, addresses: Sequence[int]) -> bytes:
            values = list(arguments[: len(parameters)])
            for index in singles:
                # One that is too large becomes infinite, as in C. Python 3.14's `struct` would refuse it.
                values[index] = c_float(values[index]).value
            for index in ticketed:
                values[index] = values[index][:-4] + bytes(c_uint32(ticket))
            for index, address in zip(indices, addresses, strict=True):
                values[index] = address
            return pack(*values)

        uses = [(arguments[index], mode) for index, mode in zip(indices, modes, strict=True)]
        geometry = grid, block, shared_bytes
        runtime.launch(
            Call(function, *geometry, uses, names, pack_with, bool(ticketed), parameters, arguments)
        )

    return FastPath(runtime, function, places, general)


def _lay_out(
    parameters: Sequence[Parameter], fixed: Collection[int], implied: Collection[int]
) -> tuple[str, list[Place]]:
    """The arguments as in a C struct: its `struct` format, and the place of each."""
    layout, places = "@", []
    for index, parameter in enumerate(parameters):
        vector_class = None
        if parameter.is_vector:
            kind, code = _VECTOR_KINDS[parameter.mode], "Q"
            vector_class = VECTOR_CLASSES.get(parameter.type) if parameter.type else None
        elif parameter.type and not parameter.type.is_packed:
            kind, code = _SCALAR_KINDS[parameter.type.kind], parameter.type.code
        else:
            size = parameter.type.size if parameter.type else parameter.size
            kind, code = "t" if parameter.ticketed else "s", f"{size}s"
            layout += f"{-struct.calcsize(layout) % (size if parameter.type else parameter.alignment)}x"
        layout += code
        size = struct.calcsize(code)
        start = struct.calcsize(layout) - size
        places.append(Place(kind, start, size, index in fixed, index in implied, vector_class))
    return layout, places
