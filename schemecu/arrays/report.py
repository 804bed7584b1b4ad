"""What `array-plan` prints."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from itertools import groupby

from schemecu.arrays.array import Array
from schemecu.arrays.handover import Nested
from schemecu.arrays.primitives import array_force
from schemecu.device import current
from schemecu.device.trace import KernelCounts
from schemecu.scheme.calls import call
from schemecu.values.data import MultipleValues, String
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


def plan_of(work: Callable[[], object]) -> str:
    """Does the work, forces the arrays that it gives, and describes the launches."""
    runtime = current.runtime()
    runtime.refuse_while_recording("array-plan")
    with runtime.tracing(trace := KernelCounts()):
        result = work()
        for value in result.values if isinstance(result, MultipleValues) else [result]:
            if isinstance(value, Array | Nested):
                array_force(value)
    if not trace.kernels:
        return "no launches"
    lines = [f"{'launches':>8}{'waits':>7}{'bytes read':>17}{'bytes written':>17}  kernel"]
    for function, totals in trace.kernels.items():
        counts = f"{totals.launches:8}{totals.waits:7}{totals.read_bytes:17,}{totals.written_bytes:17,}"
        lines.append(f"{counts}  {function.name}{_places(function.lines)}")
    return "\n".join(lines)


def _places(lines: Iterable[tuple[str, int]]) -> str:
    return "".join(
        f" {os.path.basename(file)}:{','.join(str(line) for _, line in same_file)}"
        for file, same_file in groupby(sorted(lines), key=lambda place: place[0])
    )


@primitives.define("plan-text")
def plan_text(thunk: object) -> String:
    if not callable(thunk):
        raise wrong_type("array-plan", "a procedure of no arguments", thunk)
    return String(plan_of(lambda: call(thunk)))
