"""The last step of every launch: from vectors and numbers to the device's call.

For `(a f32) (x (in f32)) (y (inout f32))` the generated stub is, in outline:

    def stub(grid, block, shared_bytes, a0, a1, a2):
        queue = runtime.fast_queue
        ra1 = a1.residency
        ra2 = a2.residency
        if ra1.readable_on is queue and ra2.writable_on is queue:
            stats.launches = function.used = ra1.used = ra2.used = stats.launches + 1
            function.launch(grid, block, pack(a0, ra1.address, ra2.address), shared_bytes, queue)
        else:
            general(grid, block, shared_bytes, a0, a1, a2)
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any

from schemecu.device import current
from schemecu.device.calls import Call
from schemecu.device.protocol import Dim3, Function
from schemecu.device.runtime import NO_QUEUE, Runtime
from schemecu.launch.geometry import check_geometry
from schemecu.launch.signature import Launcher, Parameter
from schemecu.launch.stubs import define


def launcher(function: Function, parameters: Sequence[Parameter]) -> Launcher:
    """Takes a Python number for each scalar, bytes for a struct, and otherwise a `NumericVector`.

    The launcher's attribute `function` is the kernel that it launches. With its `inline_names`, if
    those are not None, other generated code can run `launch_lines` itself and save the call.
    """
    runtime = current.runtime()
    pack = struct.Struct(_layout(parameters)).pack
    history = runtime.globals_of.get(function)
    again: list[Launcher] = []
    names = {
        "runtime": runtime,
        "stats": runtime.stats,
        "function": function,
        "history": history,
        "pack": pack,
        "general": _general_path(runtime, function, parameters, pack, again),
        "NO_QUEUE": NO_QUEUE,
    }
    values = [f"a{index}" for index in range(len(parameters))]
    lines = launch_lines(parameters, values, ["history.writer is runtime.stream"] if history else [])
    head = f"def stub({', '.join(['grid, block, shared_bytes', *values])}):"
    stub = define(function.name, [head, *(f"    {line}" for line in lines)], dict(names))
    again.append(stub)
    stub.__dict__.update(function=function, inline_names=None if history else names)
    return stub


def _layout(parameters: Sequence[Parameter]) -> str:
    """The `struct` format of the arguments, laid out as in a C struct."""
    layout = "@"
    for parameter in parameters:
        if parameter.mode == "struct":
            layout += f"{-struct.calcsize(layout) % parameter.alignment}x{parameter.size}s"
        else:
            layout += parameter.type.code if parameter.type and not parameter.is_vector else "Q"
    return layout


def launch_lines(
    parameters: Sequence[Parameter], values: Sequence[str], conditions: Sequence[str] = ()
) -> list[str]:
    """The body of a launcher, over variables that hold its arguments. It needs a launcher's globals."""
    vectors = {value: each.mode for value, each in zip(values, parameters, strict=True) if each.is_vector}
    ready = [f"r{v}.{'readable' if mode == 'in' else 'writable'}_on is queue" for v, mode in vectors.items()]
    ready = [*(ready or ["queue is not NO_QUEUE"]), *conditions]
    stamps = "".join(f"r{vector}.used = " for vector in vectors)
    packed = ", ".join(f"r{value}.address" if value in vectors else value for value in values)
    return [
        "queue = runtime.fast_queue",
        *(f"r{vector} = {vector}.residency" for vector in vectors),
        f"if {' and '.join(ready)}:",
        f"    stats.launches = function.used = {stamps}stats.launches + 1",
        "    start = function.launch",
        "    try:",
        f"        start(grid, block, pack({packed}), shared_bytes, queue)",
        "    except Exception as error:",
        "        raise runtime.launch_failure(function, error) from None",
        "else:",
        f"    general({', '.join(['grid, block, shared_bytes', *values])})",
    ]


def _general_path(
    runtime: Runtime,
    function: Function,
    parameters: Sequence[Parameter],
    pack: Callable[..., bytes],
    again: list[Launcher],
) -> Launcher:
    """`again` will hold the stub, for a call that needed no more than uploads."""
    places = [index for index, parameter in enumerate(parameters) if parameter.is_vector]
    modes = [parameters[index].mode for index in places]
    names = [parameters[index].name for index in places]
    steps = [(i, mode, mode == "inout" and i == places[-1]) for i, mode in zip(places, modes, strict=True)]
    has_globals = function in runtime.globals_of

    def general(grid: Dim3, block: Dim3, shared_bytes: int, *arguments: Any) -> None:
        if block[0] * block[1] * block[2] > function.max_threads or shared_bytes > function.max_shared_bytes:
            check_geometry(function.name, (grid, block, shared_bytes), runtime.device.limits, function)
        queue, is_ready = runtime.fast_queue, not has_globals
        for place, mode, is_last_inout in steps:
            copy = arguments[place].residency
            if mode != "out":
                # Only a call that is sure to run may make the host's copy stale.
                copy.resend(is_last_inout and is_ready)
            is_ready = is_ready and (copy.readable_on if mode == "in" else copy.writable_on) is queue
        if is_ready and places:
            again[0](grid, block, shared_bytes, *arguments)
        else:
            prepared(grid, block, shared_bytes, arguments)

    def prepared(grid: Dim3, block: Dim3, shared_bytes: int, arguments: tuple[Any, ...]) -> None:
        def pack_with(addresses: Sequence[int]) -> bytes:
            values = list(arguments)
            for place, address in zip(places, addresses, strict=True):
                values[place] = address
            return pack(*values)

        uses = [(arguments[place], mode) for place, mode in zip(places, modes, strict=True)]
        runtime.launch(Call(function, grid, block, shared_bytes, uses, names, pack_with))

    return general
