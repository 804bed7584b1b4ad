"""From the runtime's report of a failed launch to an error at the user's line."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable

from schemecu.device.cpu import compiler
from schemecu.device.cpu.library import Library
from schemecu.device.cpu.native import FOLDER, Ending, Report
from schemecu.device.protocol import KernelFault
from schemecu.toolchain import headers, process
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_NEAR_NULL = 1 << 16
_FIND_IT = "run with --check to find the first access that is out of range"
_TEST_IT = "test the index against the length: a grid often has more threads than there are elements"
_MEET = "every thread that is waited for must reach the same call, or have returned"
_WORDS: dict[Ending, tuple[str, str | None]] = {
    Ending.BAD_ADDRESS: ("illegal memory access at address {address:#x}", _FIND_IT),
    Ending.MISALIGNED: (
        "misaligned or illegal address",
        "an address must be a multiple of its type's alignment, which is 16 for float4",
    ),
    Ending.STACK_OVERFLOW: (
        "stack overflow",
        "a thread has 512 KiB: recurse less deeply, or use smaller local arrays",
    ),
    Ending.DIVISION: ("integer division by zero, or of the least integer by -1", "test the divisor first"),
    Ending.TRAP: ("trap", None),
    Ending.ABORTED: ("abort, or an exception", "device code has neither: use assert"),
    Ending.BAD_FREE: ("free of memory that malloc did not give, or that is free already", None),
    Ending.ASSERTION: ("assertion `{text}` failed", None),
    Ending.BARRIER_DEADLOCK: ("deadlock at a barrier", _MEET),
    Ending.WARP_DEADLOCK: ("deadlock in a warp operation with mask {address:#010x}", _MEET),
    Ending.OUTSIDE_MASK: (
        "a warp operation's mask {address:#010x} leaves out the calling lane",
        "make the call only in the lanes of the mask",
    ),
    Ending.BAD_READ: ("out-of-range read of {size} bytes{where}", _TEST_IT),
    Ending.BAD_WRITE: ("out-of-range write of {size} bytes{where}", _TEST_IT),
    Ending.SHARED_READ: (
        "out-of-range read at byte {address} of dynamic shared memory",
        "give the launch more shared bytes",
    ),
    Ending.SHARED_WRITE: (
        "out-of-range write at byte {address} of dynamic shared memory",
        "give the launch more shared bytes",
    ),
    Ending.BAD_INDEX: ("index {address} is out of range for an array of type {text}", None),
    Ending.BAD_CAST: (
        "a float does not fit in {text}, where a GPU would saturate and g++ does not",
        "clamp it first or use __float2int_rz and its kin; or set CXX=clang++, whose casts saturate",
    ),
    Ending.NO_MEMORY: (
        "no memory for a thread's stack",
        "use smaller blocks, or lower SCHEMECU_NUM_THREADS",
    ),
}


def fault(
    name: str, report: Report, build: compiler.Build, library: Library, buffers: dict[int, int]
) -> KernelFault:
    """`buffers` has the address and size of each buffer of a careful launch."""
    ending = Ending(report.ending)
    if ending == Ending.INTERRUPTED:
        # Python's own handler has raised KeyboardInterrupt by now, unless this is not its main thread.
        return KernelFault(f"{name}: stopped by an interrupt")
    words, hint = _WORDS[ending]
    if ending == Ending.BAD_ADDRESS and 0 <= report.address < _NEAR_NULL:
        words, hint = words + ", through a null pointer", "pass a vector, or test the pointer in the kernel"
    what = words.format(
        address=report.address,
        size=report.size,
        text=(report.text or b"").decode(errors="replace"),
        where=_beside(report.address, buffers),
    )
    if ending == Ending.ASSERTION:
        position: Position | None = Position(os.fsdecode(report.file), report.line, 1)
    else:
        offset = report.instruction - library.base
        position = _position(build, offset) if 0 <= offset < library.size else None
    # The error's own position stays that of the call.
    line = f" at {position.file}:{position.line}" if position and _is_users(position.file) else ""
    who = f"block {_triple(report.block)}, thread {_triple(report.thread)}"
    return KernelFault(f"{name}: {what}{line}, in {who}", hint=hint)


def _triple(index: Iterable[int]) -> str:
    return "({}, {}, {})".format(*index)


def _beside(address: int, buffers: dict[int, int]) -> str:
    """Where an address is, as seen from the nearest buffer."""
    if not buffers:
        return ""
    start = min(buffers, key=lambda start: max(start - address, address - start - buffers[start]))
    side = "before the start" if address < start else "past the end"
    return f" {side} of a vector (byte {address - start} of {buffers[start]})"


def _is_users(file: str) -> bool:
    is_generated = os.path.basename(file).startswith("schemecu-")
    return not (is_generated or file.startswith((FOLDER, "??")) or headers.is_system(file))


def _position(build: compiler.Build, offset: int) -> Position | None:
    """The innermost line of the user's that an instruction comes from, if it can be told."""
    program = shutil.which("addr2line") or shutil.which("llvm-addr2line")
    if program is None:
        return None
    try:
        image, _ = compiler.library(build, with_lines=True)
        with process.scratch_folder() as scratch:
            with open(os.path.join(scratch, "library"), "wb") as file:
                file.write(image)
            frames = process.run([program, "-i", "-e", "library", hex(offset)], scratch).output
    except SchemeError:
        return None
    for path, line in re.findall(r"^(.+):([1-9]\d*)(?: \(discriminator \d+\))?$", frames, re.MULTILINE):
        # A relative name comes back joined to the folder in which the compiler ran.
        name = re.sub(r"^.*/schemecu-\w{8}/", "", path)
        if _is_users(name):
            return Position(name, int(line), 1)
    return None
