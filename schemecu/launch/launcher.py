"""The last step of every launch: from vectors and numbers to the device's call.

For `(a f32) (x (in f32)) (y (inout f32))` the generated stub is, in outline:

    def stub(grid, block, shared_bytes, a0, a1, a2):
        queue = runtime.fast_queue
        r1 = a1.residency
        r2 = a2.residency
        if r1.readable_on is queue and r2.writable_on is queue:
            stats.launches = function.used = r1.used = r2.used = stats.launches + 1
            function.launch(grid, block, pack(a0, r1.address, r2.address), shared_bytes, queue)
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

    The launcher's attribute `function` is the kernel that it launches.
    """
    runtime = current.runtime()
    pack = struct.Struct(_layout(parameters)).pack
    history = runtime.globals_of.get(function)
    names = {
        "runtime": runtime,
        "stats": runtime.stats,
        "function": function,
        "history": history,
        "pack": pack,
        "general": _general_path(runtime, function, parameters, pack),
        "NO_QUEUE": NO_QUEUE,
    }
    stub = define(function.name, _stub_lines(parameters, history is not None), names)
    stub.__dict__["function"] = function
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


def _stub_lines(parameters: Sequence[Parameter], has_globals: bool) -> list[str]:
    arguments = "".join(f", a{index}" for index in range(len(parameters)))
    vectors = {index: each.mode for index, each in enumerate(parameters) if each.is_vector}
    ready = [f"r{i}.{'readable' if mode == 'in' else 'writable'}_on is queue" for i, mode in vectors.items()]
    if has_globals:
        ready.append("history.writer is runtime.stream")
    if not vectors:
        ready.append("queue is not NO_QUEUE")
    stamps = "".join(f"r{index}.used = " for index in vectors)
    packed = ", ".join(f"r{i}.address" if i in vectors else f"a{i}" for i in range(len(parameters)))
    return [
        f"def stub(grid, block, shared_bytes{arguments}):",
        "    queue = runtime.fast_queue",
        *(f"    r{index} = a{index}.residency" for index in vectors),
        f"    if {' and '.join(ready)}:",
        f"        stats.launches = function.used = {stamps}stats.launches + 1",
        "        launch = function.launch",
        "        try:",
        f"            launch(grid, block, pack({packed}), shared_bytes, queue)",
        "        except Exception as error:",
        "            raise runtime.launch_failure(function, error) from None",
        "    else:",
        f"        general(grid, block, shared_bytes{arguments})",
    ]


def _general_path(
    runtime: Runtime, function: Function, parameters: Sequence[Parameter], pack: Callable[..., bytes]
) -> Launcher:
    places = [index for index, parameter in enumerate(parameters) if parameter.is_vector]
    modes = [parameters[index].mode for index in places]
    names = [parameters[index].name for index in places]
    read = [index for index in places if parameters[index].mode != "out"]

    def general(grid: Dim3, block: Dim3, shared_bytes: int, *arguments: Any) -> None:
        if block[0] * block[1] * block[2] > function.max_threads or shared_bytes > function.max_shared_bytes:
            check_geometry(function.name, (grid, block, shared_bytes), runtime.device.limits, function)
        for place in read:
            arguments[place].residency.resend()

        def pack_with(addresses: Sequence[int]) -> bytes:
            values = list(arguments)
            for place, address in zip(places, addresses, strict=True):
                values[place] = address
            return pack(*values)

        uses = [(arguments[place], mode) for place, mode in zip(places, modes, strict=True)]
        runtime.launch(Call(function, grid, block, shared_bytes, uses, names, pack_with))

    return general
