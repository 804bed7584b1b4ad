"""ESFA's time for each operation of a batch, on a shallow history and on a deep one.

    python benchmarks/esfa/kernel_time.py [ROUNDS]

Kernel time is from the launch to the end of a wait for it, so it includes one launch's latency for each
batch. The total also has the Scheme that checks the operations and makes their results.
"""

import statistics
import sys
import time
from pathlib import Path

from schemecu.device.current import runtime
from schemecu.scheme.calls import call
from schemecu.scheme.toplevel import TopLevel

TARGET_MICROSECONDS = 3.0
TARGET_SPREAD = 0.10
REPEATS = 5
# A title, the cells, the live versions, the procedure that makes the batch, and whether the targets apply.
TRIALS = [
    ("mixed operations", 8192, 8000, "make-batch", True),
    ("churn, half full", 8192, 4096, "make-churn", True),
    ("churn, 16 cells free", 8192, 8176, "make-churn", True),
    ("churn, 8 cells free", 8192, 8184, "make-churn", True),
    ("mixed, in device memory", 65536, 8000, "make-batch", False),
]


def time_launches(device, seconds):
    """Has each launch of a kernel that is loaded from now on append its time to `seconds`."""
    load = device.load

    def timed(launch):
        def timed_launch(*arguments):
            device.wait(arguments[-1])
            start = time.perf_counter()
            launch(*arguments)
            device.wait(arguments[-1])
            seconds.append(time.perf_counter() - start)

        return timed_launch

    def load_timed(source):
        module = load(source)
        for function in module.functions.values():
            function.launch = timed(function.launch)
        return module

    device.load = load_timed


def measure(trial, seconds, operations):
    """The median kernel time and total time, in microseconds for each operation."""
    kernel, total = [], []
    for _ in range(REPEATS):
        seconds.clear()
        start = time.perf_counter()
        call(trial)
        total.append(time.perf_counter() - start)
        kernel.append(sum(seconds))
    return [1e6 * statistics.median(each) / operations for each in (kernel, total)]


def main(rounds):
    seconds = []
    time_launches(runtime().device, seconds)
    top = TopLevel()
    path = Path(__file__).with_name("histories.scm")
    top.evaluate(path.read_text(), str(path))
    print(f"{runtime().device.name}: microseconds for each of {3 * rounds} operations in a batch")
    print(f"{'':26}{'cells':>7}{'shallow':>9}{'deep':>9}{'spread':>8}{'with host':>11}")
    met = True
    for title, cells, versions, maker, has_targets in TRIALS:
        trials = [f"(trial {cells} {versions} {deep} {maker} {rounds})" for deep in ("#f", "#t")]
        (shallow, _), (deep, total) = (
            measure(top.evaluate(each, title), seconds, 3 * rounds) for each in trials
        )
        spread = abs(deep - shallow) / min(deep, shallow)
        print(f"{title:26}{cells:7}{shallow:9.3f}{deep:9.3f}{spread:8.1%}{total:11.2f}", flush=True)
        met &= not has_targets or (max(shallow, deep) <= TARGET_MICROSECONDS and spread <= TARGET_SPREAD)
    print(f"targets, for 8192 cells on a GPU: {TARGET_MICROSECONDS} microseconds, {TARGET_SPREAD:.0%} apart")
    return int(not met and runtime().device.kind == "cuda")


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5000))
