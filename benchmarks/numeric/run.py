"""The numerical library beside its peers, on resident data.

    python benchmarks/numeric/run.py [--check] [NAME ...]

A NAME picks the rows that start with it. Needs a GPU, CuPy, JAX, pandas and, for bf16, PyTorch. A time is the
host's, from a call until its result is on an idle device: the median of several rounds in which the
contenders take turns, each after a call to warm up. No product uses TF32. With --check, any device will do,
and the rows are only compared with NumPy at small sizes.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import time

from bench import Bench
from rows import ROWS

import schemecu

ROUNDS = 9
# A row that takes longer than this has fewer.
SECONDS_A_ROW = 1.0


def seconds(work):
    """Of the second of two calls, so that no contender pays for the caches that another has cleared."""
    work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(name, bench):
    """Gives whether the row keeps to its limit."""
    limit, prepare = ROWS[name]
    ours, peers = prepare(bench)
    if bench.is_check:
        print(f"{name} agrees with NumPy", flush=True)
        return True
    works = [ours, *peers.values()]
    rounds, end = [], time.perf_counter() + SECONDS_A_ROW
    while len(rounds) < 3 or (len(rounds) < ROUNDS and time.perf_counter() < end):
        rounds.append([seconds(work) for work in works])
    mine, *theirs = (1000 * statistics.median(each) for each in zip(*rounds, strict=True))
    ratio = mine / min(theirs)
    others = ", ".join(f"{peer} {each:.3f}" for peer, each in zip(peers, theirs, strict=True))
    print(f"{name:18}{mine:10.3f}{ratio:8.2f}{limit:8.2f}{' over' * (ratio > limit):7}{others}", flush=True)
    return ratio <= limit


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(ROWS))
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    names = [name for prefix in options.names or [""] for name in ROWS if name.startswith(prefix)]
    if not names:
        parser.error(f"no row starts with {' or '.join(options.names)}")
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    scheme = schemecu.Scheme() if options.check else schemecu.Scheme(device="cuda")
    if not options.check:
        print(f"{scheme.eval('(device-name)')}\n{'':18}{'ms':>10}{'ratio':>8}{'limit':>8}{'':7}peers, ms")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        kept = [race(name, Bench(options.check)) for name in names]
    print(f"{sum(kept)} of {len(kept)} rows {'agree' if options.check else 'are within their limits'}")


if __name__ == "__main__":
    main()
