"""Launches under `--check`: guard zones around each buffer, and a search for unwritten `out` elements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from schemecu.device.calls import GUARD_BYTES, Call, merged
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

_GUARD = bytes((0xA5 + 37 * index) % 256 for index in range(GUARD_BYTES))
# An element that holds the first before a launch and after it may have been given that very value, so
# the launch is then repeated with the second.
_POISONS = (bytes.fromhex("d7e3a9ff9bc5f7ff" * 2), bytes.fromhex("4c71b97f2e6df37f" * 2))


@dataclass
class _Buffer:
    name: str
    vector: NumericVector
    mode: str
    address: int


def launch_sanitized(runtime: Runtime, call: Call, addresses: Sequence[int]) -> None:
    modes = merged(call.uses)
    by_vector = {
        vector: _Buffer(name, vector, modes[vector], address)
        for (vector, _), name, address in zip(call.uses, call.names, addresses, strict=True)
        if vector.length
    }
    buffers = list(by_vector.values())
    outputs = [buffer for buffer in buffers if buffer.mode == "out"]
    updated = [buffer for buffer in buffers if outputs and buffer.mode == "inout"]
    before = [memoryview(runtime.read(buffer.address, buffer.vector.nbytes)) for buffer in updated]

    unwritten = _run(runtime, call, addresses, buffers, outputs, _POISONS[0])
    if not any(each.any() for each in unwritten):
        return
    for buffer, contents in zip(updated, before, strict=True):
        runtime.device.upload(buffer.address, contents, runtime.stream.queue)
    # The repeat is the check's launch, not the program's.
    runtime.stats.launches -= 1
    again = _run(runtime, call, addresses, buffers, outputs, _POISONS[1])
    for buffer, first, second in zip(outputs, unwritten, again, strict=True):
        if (missed := np.flatnonzero(first & second)).size:
            raise SchemeError(
                f"{call.function.name}: left {missed.size} of the {buffer.vector.length} elements of "
                f"{buffer.name} unwritten, the first at index {missed[0]}",
                hint=f"write every element of an out vector, or declare {buffer.name} as inout",
            )


def _run(
    runtime: Runtime,
    call: Call,
    addresses: Sequence[int],
    buffers: list[_Buffer],
    outputs: list[_Buffer],
    poison: bytes,
) -> list[NDArray[np.bool_]]:
    """Launches and waits. Gives, for each output, which elements still hold the poison."""
    device, queue = runtime.device, runtime.stream.queue
    # Another library's memory has no room for guard zones.
    buffers = [buffer for buffer in buffers if buffer.vector.residency.block.owner is None]
    for buffer in buffers:
        device.upload(buffer.address - GUARD_BYTES, memoryview(_GUARD), queue)
        device.upload(buffer.address + buffer.vector.nbytes, memoryview(_GUARD), queue)
        device.guard(buffer.address, buffer.vector.nbytes)
    for buffer in outputs:
        device.fill(buffer.address, poison[: buffer.vector.element_type.size], buffer.vector.length, queue)
    runtime.queue(call, addresses)
    runtime.synchronize()
    for buffer in buffers:
        _check_guards(runtime, call, buffer)
    return [_poisoned(runtime, buffer, poison) for buffer in outputs]


def _check_guards(runtime: Runtime, call: Call, buffer: _Buffer) -> None:
    vector = buffer.vector
    for offset, side in ((vector.nbytes, "past the end"), (-GUARD_BYTES, "before the start")):
        zone = runtime.read(buffer.address + offset, GUARD_BYTES)
        if zone != _GUARD:
            first = next(index for index in range(GUARD_BYTES) if zone[index] != _GUARD[index])
            raise SchemeError(
                f"{call.function.name}: wrote {side} of {buffer.name}, at index "
                f"{(offset + first) // vector.element_type.size} of {vector.length} elements",
                hint="compare the index with the length before each write",
            )


def _poisoned(runtime: Runtime, buffer: _Buffer, poison: bytes) -> NDArray[np.bool_]:
    size = buffer.vector.element_type.size
    word = min(size, 8)
    words = np.frombuffer(runtime.read(buffer.address, buffer.vector.nbytes), f"<u{word}")
    return np.asarray((words == int.from_bytes(poison[:word], "little")).reshape(-1, size // word).any(1))
