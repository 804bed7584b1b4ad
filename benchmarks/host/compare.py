"""Times the programs in this folder as whole processes, beside Gambit and C.

    python benchmarks/host/compare.py [--runs N] [--clock wall|cpu] [--without SYSTEM] [NAME ...]

Those in `numeric/` are compared with the same text compiled by `gsc`, and with their twins in C at -O2.
The others are compared with Gambit's interpreter `gsi`. schemecu runs a program unmeasured, which fills
its cache, and then in turn with the others. The best time is shown. It fails if they print different results.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from schemecu.native.requests import PENDING
from schemecu.toolchain import cache

FOLDER = Path(__file__).parent.resolve()
SCHEMECU = [sys.executable, "-m", "schemecu"]
DECLARATIONS = "(declare (standard-bindings) (extended-bindings))"
START_UP_RUNS = 20
# A command that has taken this long is not run again.
LONG_ENOUGH_SECONDS = 1.5
LONGEST_COMPILE_SECONDS = 60


def children_cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def output_of(command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def warm_up(command):
    """Gives the output, once any compilation that the run has left behind is over."""
    started = time.time()
    output = output_of(command)
    while time.time() < started + LONGEST_COMPILE_SECONDS and any(is_pending(started)):
        time.sleep(0.05)
    return output


def is_pending(since):
    for request in Path(cache.folder()).glob(f"{PENDING}*"):
        yield (cache.stamp(str(request)) or (0,))[0] >= (since - 1) * 1e9


def best_times(commands, runs, clock):
    outputs, times = {warm_up(commands["schemecu"])}, defaultdict(list)
    for _ in range(runs):
        for name, command in commands.items():
            if sum(times[name]) < LONG_ENOUGH_SECONDS:
                start = clock()
                outputs.add(output_of(command))
                times[name].append(clock() - start)
    if len(outputs) != 1:
        sys.exit(f"the results of {commands['schemecu'][-1]} differ: {outputs}")
    return {name: min(each) for name, each in times.items()}


def rival(system, program, scratch):
    """Its command, or None if it has no such program."""
    product = f"{scratch}/{program.stem}-{system}"
    if system == "gsi":
        return ["gsi", str(program)]
    if system == "gsc":
        output_of(["gsc", "-prelude", DECLARATIONS, "-o", f"{product}.o1", shutil.copy(program, scratch)])
        return ["gsi", f"{product}.o1"]
    if not (twin := program.with_suffix(".c")).exists():
        return None
    output_of(["cc", "-O2", "-ffp-contract=off", "-o", product, str(twin), "-lm"])
    return [product]


def compare(programs, systems, runs, clock):
    headings = [
        "schemecu s",
        *[f"{word}{name}{unit}" for name in systems for word, unit in (("", " s"), ("over ", ""))],
    ]
    print(f"{'program':16}" + "".join(f"{heading:>12}" for heading in headings))
    ratios = defaultdict(list)
    for program in programs:
        with tempfile.TemporaryDirectory() as scratch:
            commands = {name: command for name in systems if (command := rival(name, program, scratch))}
            times = best_times({"schemecu": [*SCHEMECU, str(program)], **commands}, runs, clock)
        row = f"{program.stem:16}{times['schemecu']:12.3f}"
        for name in commands:
            ratios[name].append(times["schemecu"] / times[name])
            row += f"{times[name]:12.3f}{ratios[name][-1]:12.2f}"
        print(row, flush=True)
    print(
        f"{'geometric mean':28}" + "".join(f"{geometric_mean(each):24.2f}" for each in ratios.values()),
        end="\n\n",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    parser.add_argument("--without", action="append", default=[], choices=["gsi", "gsc", "C"])
    options = parser.parse_args()
    clock = time.perf_counter if options.clock == "wall" else children_cpu_time
    if missing := [name for name in ("gsi", "gsc") if name not in options.without and not shutil.which(name)]:
        sys.exit(f"not installed: {', '.join(missing)} (Debian's gambc); or use --without")

    for folder, systems in ((FOLDER / "numeric", ["gsc", "C"]), (FOLDER, ["gsi"])):
        programs = [
            each for each in sorted(folder.glob("*.scm")) if each.stem in (options.names or [each.stem])
        ]
        if programs:
            compare(programs, [name for name in systems if name not in options.without], options.runs, clock)

    commands = {
        "python": [sys.executable, "-c", "print(1, end='')"],
        "schemecu": [*SCHEMECU, "-e", "(display 1)"],
    }
    times = best_times(commands, START_UP_RUNS, clock)
    ours, python = times["schemecu"], times["python"]
    print(f"start-up: {ours * 1e3:.1f} ms, {ours / python:.2f} times that of Python ({python * 1e3:.1f} ms)")


if __name__ == "__main__":
    main()
