"""Whole array programs, as written and under `array-compile`, beside jax.jit and CuPy, on resident data.

    python benchmarks/programs/run.py [--check] [NAME ...]

Needs a GPU, CuPy and JAX. A time is the host's, from a call until its result is on an idle device: the median
of several rounds in which the contenders take turns. JAX multiplies in full `f32`. With --check, any device
will do, and the programs are only compared with NumPy at small sizes.
"""

import argparse
import os
import statistics
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from peers import PROGRAMS

import schemecu

ROUNDS = 9
TOLERANCE = 1e-3
WAYS = "{}", "(array-compile {})"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def prepared(scheme, name, shapes):
    """The inputs, and for each way a function that runs the program on copies of them, and waits."""
    random = np.random.default_rng(1)
    inputs = [random.random(shape, np.float32) for shape in shapes]
    names = [f"input-{number}" for number in range(len(inputs))]
    for variable, values in zip(names, inputs, strict=True):
        scheme[variable] = values
        scheme.eval(f"(set! {variable} (array-force (array-map values {variable})))")
    body = f"(let ((result (array-force (program {' '.join(names)})))) (device-synchronize) result)"
    return inputs, [scheme.eval(f"(let ((program {way.format(name)})) (lambda () {body}))") for way in WAYS]


def require_close(name, found, expected):
    error = np.linalg.norm(np.asarray(found, "d") - expected) / np.linalg.norm(np.asarray(expected, "d"))
    if not error < TOLERANCE:
        raise SystemExit(f"{name}: the result is wrong by {error:.1e} of its norm")


def check(scheme, name):
    inputs, ours = prepared(scheme, name, PROGRAMS[name].small_shapes)
    for work in 3 * ours:
        require_close(name, work(), PROGRAMS[name].function(np, *inputs))
    print(f"{name} agrees with NumPy")


def race(scheme, name):
    """Gives Scheme's time over the faster peer's, for each way."""
    cupy, jax, function = import_module("cupy"), import_module("jax"), PROGRAMS[name].function
    jax.config.update("jax_default_matmul_precision", "highest")
    inputs, ours = prepared(scheme, name, PROGRAMS[name].shapes)
    jitted = partial(jax.jit(partial(function, jax.numpy)), *map(jax.numpy.asarray, inputs))
    on_cupy = partial(function, cupy, *map(cupy.asarray, inputs))
    first = max(map(seconds, ours))
    for work in 2 * ours:
        require_close(name, work(), np.asarray(jitted()))
    works = *ours, lambda: jitted().block_until_ready(), lambda: (on_cupy(), cupy.cuda.Device().synchronize())
    rounds = [[seconds(work) for work in works] for _ in range(ROUNDS)]
    times = [1000 * statistics.median(each) for each in zip(*rounds, strict=True)]
    cupy.get_default_memory_pool().free_all_blocks()
    ratios = [mine / min(times[len(ours) :]) for mine in times[: len(ours)]]
    print(f"{name:18}{''.join(f'{each:10.3f}' for each in (*times, *ratios, first))}", flush=True)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PROGRAMS))
    parser.add_argument("--check", action="store_true")
    options = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    scheme = schemecu.Scheme() if options.check else schemecu.Scheme(device="cuda")
    scheme.load(str(Path(__file__).with_name("programs.scm")))
    if options.check:
        for name in options.names or PROGRAMS:
            check(scheme, name)
        return
    print(scheme.eval("(device-name)"))
    headings = "plain, ms", "compiled", "jax.jit", "CuPy", "plain", "compiled", "first, s"
    print(f"{'':18}{''.join(f'{each:>10}' for each in headings)}")
    rows = [race(scheme, name) for name in options.names or PROGRAMS]
    for way, ratios in zip(("plain", "compiled"), zip(*rows, strict=True), strict=True):
        print(f"{way}: geometric mean {statistics.geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
