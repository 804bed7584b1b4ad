"""What `array-plan` prints."""

from __future__ import annotations

from collections.abc import Callable

from schemecu.device import current
from schemecu.device.trace import KernelCounts
from schemecu.profiling import function_at
from schemecu.scheme.calls import call
from schemecu.values.compounds import materialise_all
from schemecu.values.data import String
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


def plan_of(work: Callable[[], object]) -> str:
    """Does the work, forces the arrays that it gives, and describes the launches."""
    runtime = current.runtime()
    runtime.refuse_while_recording("array-plan")
    with runtime.tracing(trace := KernelCounts()):
        materialise_all(work())
    if not trace.kernels:
        return "no launches"
    lines = [f"{'launches':>8}{'waits':>7}{'bytes read':>17}{'bytes written':>17}  kernel"]
    for function, totals in trace.kernels.items():
        counts = f"{totals.launches:8}{totals.waits:7}{totals.read_bytes:17,}{totals.written_bytes:17,}"
        lines.append(f"{counts}  {function_at(function.name, function.lines)}")
    return "\n".join(lines)


@primitives.define("plan-text")
def plan_text(thunk: object) -> String:
    if not callable(thunk):
        raise wrong_type("array-plan", "a procedure of no arguments", thunk)
    return String(plan_of(lambda: call(thunk)))
