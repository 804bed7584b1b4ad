"""Times the programs in this folder as whole processes, beside Gambit's interpreter and Guile.

    python benchmarks/host/compare.py [--runs N] [--clock wall|cpu] [NAME ...]

Each system runs a program once unmeasured, which fills its cache, and then in turn with the others.
The best time is shown. It fails if the systems print different results.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

FOLDER = Path(__file__).parent
SYSTEMS = {
    "schemecu": [sys.executable, "-m", "schemecu"],
    "gsi": ["gsi"],
    "guile": ["guile", "--r7rs", "-c", "(import (scheme base) (scheme char)) (load (cadr (command-line)))"],
}
START_UP_RUNS = 20


def children_cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_times(commands, runs, clock):
    """Gives each command's best time and its output."""
    times, outputs = {name: [] for name in commands}, {}
    for _ in range(runs + 1):
        for name, command in commands.items():
            start = clock()
            outputs[name] = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            times[name].append(clock() - start)
    return {name: min(each[1:]) for name, each in times.items()}, outputs


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--without", action="append", default=[], choices=["gsi", "guile"])
    options = parser.parse_args()
    clock = time.perf_counter if options.clock == "wall" else children_cpu_time
    systems = {name: each for name, each in SYSTEMS.items() if name not in options.without}
    if missing := [name for name, command in systems.items() if not shutil.which(command[0])]:
        sys.exit(f"not installed: {', '.join(missing)} (Debian's gambc and guile-3.0); or use --without")

    others = list(systems)[1:]
    headings = [*[f"{name} s" for name in systems], *[f"over {name}" for name in others]]
    print(f"{'program':16}" + "".join(f"{heading:>12}" for heading in headings))
    ratios = {name: [] for name in others}
    for program in [FOLDER / f"{name}.scm" for name in options.names] or sorted(FOLDER.glob("*.scm")):
        commands = {name: [*command, str(program.resolve())] for name, command in systems.items()}
        times, outputs = best_times(commands, options.runs, clock)
        if len(set(outputs.values())) != 1:
            sys.exit(f"{program.stem}: the results differ: {outputs}")
        for name in others:
            ratios[name].append(times["schemecu"] / times[name])
        cells = [*times.values(), *[each[-1] for each in ratios.values()]]
        print(f"{program.stem:16}" + "".join(f"{cell:12.3f}" for cell in cells), flush=True)
    means = "".join(f"{geometric_mean(each):12.3f}" for each in ratios.values())
    print(f"{'geometric mean':16}{'':{12 * len(systems)}}{means}")

    commands = {
        "python": [sys.executable, "-c", "pass"],
        "schemecu": [*SYSTEMS["schemecu"], "-e", "(display 1)"],
    }
    times, _ = best_times(commands, START_UP_RUNS, clock)
    ours, python = times["schemecu"], times["python"]
    print(f"start-up: {ours * 1e3:.1f} ms, {ours / python:.2f} times python -c pass ({python * 1e3:.1f} ms)")


if __name__ == "__main__":
    main()
