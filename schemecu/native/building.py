"""The worker. `python -m schemecu.native.building CACHE` stores a version for each request that it reads."""

from __future__ import annotations

import fcntl
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from schemecu.native import loading
from schemecu.native.requests import FAILED, NO_COMPILER, withdraw
from schemecu.native.sampling import slots_in_order
from schemecu.native.target.program import Program
from schemecu.scheme.runtime.registers import Registers
from schemecu.scheme.runtime.stack import deeply
from schemecu.toolchain import cache, host
from schemecu.toolchain.python_abi import build_extension
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.values.atoms import Char, Symbol
from schemecu.values.data import Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.fixnums import WIDTH
from schemecu.values.numbers import Ratio
from schemecu.values.numeric_vectors import NumericVector

# Floats must round as Python's do, one operation at a time.
_OPTIONS = (
    "-O2",
    "-ftree-vectorize",
    "-std=gnu11",
    "-w",
    "-fno-plt",
    "-ffp-contract=off",
    "-fno-math-errno",
    f"-I{CUDA_KERNELS}",
    # Or `floor` and its kin would be calls. The runtime does not start on a processor that lacks it.
    *["-msse4.1"] * (os.uname().machine == "x86_64"),
)
# The slots that C reads, by the prefix of their offsets' names.
_SLOTS = {
    "PAIR": (Pair, "car cdr"),
    "VECTOR": (Vector, "items"),
    "STRING": (String, "chars"),
    "CHAR": (Char, "code text"),
    "SYMBOL": (Symbol, "keyword"),
    "RATIO": (Ratio, "numerator denominator"),
    "NUMERIC": (NumericVector, "extents length read write"),
    "REGISTERS": (Registers, "copies entries"),
}
# A compiler takes about a second for each of these thousands.
_MOST_LINES = 30_000
# Nobody watches a worker, so it gives up by itself on a compiler that hangs.
_MOST_SECONDS = 120


def _layout_options() -> list[str]:
    numbers = {
        "PYTHON_MINOR": sys.version_info.minor,
        "TUPLE_ITEMS": tuple.__basicsize__,
        "ASCII_START": "".__sizeof__() - 1,
        "FIXNUM_WIDTH": WIDTH,
    }
    for prefix, (kind, slots) in _SLOTS.items():
        order = slots_in_order(kind)
        numbers |= {
            f"{prefix}_{slot}".upper(): object.__basicsize__ + 8 * order.index(slot) for slot in slots.split()
        }
    return [f"-D{name}={number}" for name, number in numbers.items()]


def _version(request: dict[str, Any]) -> dict[str, Any]:
    program = Program(request)
    text, reasons = program.text(), list(program.reasons)
    if not program.repeats() and not request["is_eager"]:
        return {
            "refusal": reasons[program.obstacles[-1]][:2] if program.obstacles else ("it does not repeat", ())
        }
    if text.count("\n") > _MOST_LINES:
        return {"refusal": ("it reaches too much code", ())}
    options = _layout_options()
    runtime = build_extension(
        "the native tier", "native/runtime.c", [*options, "-w", "-ffp-contract=off"], ["-ldl", "-pthread"]
    )
    library = host.build_library("a hot loop", text, "c", [*_OPTIONS, *options], [runtime, "-lm"]).path
    return {
        "paths": (runtime, library),
        "links": list(program.links),
        "exits": list(program.exits),
        "reasons": reasons,
        "lent": program.lent,
    }


def build(request: dict[str, Any]) -> int:
    """Gives a status."""
    if all(each["digest"] != request["digest"] for each in loading.stored_versions(request["key"])):
        try:
            version = _version(request)
        except host.CompilerMissing:
            return NO_COMPILER
        loading.store_version(
            request["key"], version | {name: request[name] for name in ("digest", "missed")}
        )
    return 0


@contextmanager
def _turn(digest: str) -> Iterator[None]:
    """Of the workers that have the same request, one compiles and the others then find its version."""
    with ExitStack() as stack:
        with suppress(OSError):
            locks = stack.enter_context(open(os.path.join(cache.folder(), "native-locks"), "wb"))
            fcntl.lockf(locks, fcntl.LOCK_EX, 1, int(digest[:7], 16))
        yield


def main(folder: str) -> None:
    """See `requests._Worker`."""
    # Whoever waits for the end of the program's output must not wait for this too.
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    cache.use_folder(folder)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    while name := sys.stdin.readline().strip():
        status = 0
        signal.alarm(_MOST_SECONDS)
        try:
            if request := cache.load(name):
                with _turn(request["digest"]):
                    status = deeply(partial(build, request))
        except SchemeError:
            status = FAILED
        finally:
            signal.alarm(0)
            withdraw([name])
        # The program may have ended.
        with suppress(BrokenPipeError):
            os.write(1, bytes([status]))


if __name__ == "__main__":
    main(sys.argv[1])
