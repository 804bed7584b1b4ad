"""The nested examples at full size, each figure beside its target.

    python benchmarks/nested/run.py [product] [quicksort] [quickhull]

Needs a GPU, CuPy and SciPy. The procedures are those of examples/, and every result is checked first. A
time is the host's, from a call until its result is on the device and the device is idle; it is the median
of several rounds in which the contenders take turns.
"""

import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cupy
import cupyx.scipy.sparse
import numpy as np
from scipy.spatial import ConvexHull

from schemecu.arrays.ops import make
from schemecu.arrays.run.evaluation import force
from schemecu.device.current import runtime
from schemecu.scheme.calls import call
from schemecu.scheme.reader import read_source
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.values.data import Pair
from schemecu.values.numeric_vectors import vector_from_bytes
from schemecu.values.scalars import BY_SPELLING

EXAMPLES = Path(__file__).parents[2] / "examples"
ROWS = 1 << 21
SIZE = 1 << 24
# The example's product, spelled with more care.
TESTING_FOR_EMPTY_ROWS = """
(lambda (matrix x)
  (array-map (lambda (row)
               (if (zero? (array-size row))
                   0.0
                   (array-sum (array-map (lambda (t) (* (term-value t) (array-ref x (term-column t)))) row))))
             matrix))"""
missed = []


def procedures_of(example):
    """A top level with an example's procedures and record types, and none of its data."""
    top, path = TopLevel(), EXAMPLES / example
    for form, position in read_source(path.read_text(), str(path)):
        if form.car.name == "define-record-type" or (
            form.car.name == "define" and isinstance(form.cdr.car, Pair)
        ):
            top.evaluate_datum(form, position)
    return lambda text: top.evaluate(text, "<benchmark>")


def array_of(numbers):
    tag = f"{numbers.dtype.kind.replace('i', 's')}{8 * numbers.itemsize}"
    return make.from_vector(vector_from_bytes(BY_SPELLING[tag], memoryview(numbers).cast("B")))


def numbers_of(array):
    return [np.asarray(vector.readable()) for vector in force(array)]


def seconds(*contenders, rounds):
    times = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, taken in zip(contenders, times, strict=True):
            start = time.perf_counter()
            contender()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def finished(procedure, *arguments):
    def work():
        result = call(procedure, *arguments)
        force(result)
        runtime().synchronize()
        return result

    return work


def report(title, figure, target=None, is_met=None):
    verdict = "" if target is None else f"target at most {target}: {'met' if is_met else 'MISSED'}"
    print(f"{title:50}{figure:52}{verdict}", flush=True)
    if target is not None and not is_met:
        missed.append(title)


def product():
    value, random = procedures_of("sparse-product.scm"), np.random.default_rng(1)
    plain, testing = value("multiply"), value(TESTING_FOR_EMPTY_ROWS)
    zipf = np.minimum(random.zipf(1.8, ROWS), 1 << 20)
    build = value("(lambda (c v n) (array-force (array-split (array-map make-term c v) n)))")
    for title, lengths in (("32 entries a row", np.full(ROWS, 32)), ("Zipf rows", zipf)):
        starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
        count = int(lengths.sum())
        columns = random.integers(0, ROWS, count, dtype=np.int32)
        entries, x = random.random(count, dtype=np.float32), random.random(ROWS, dtype=np.float32)
        theirs = cupyx.scipy.sparse.csr_matrix(
            tuple(map(cupy.asarray, (entries, columns, starts))), shape=(ROWS, ROWS)
        )
        # Otherwise CuPy would sort each row and merge its duplicates, and so multiply another matrix.
        theirs.has_canonical_format = True
        matrix = call(build, array_of(columns), array_of(entries), array_of(lengths))
        vector, x = array_of(x), cupy.asarray(x)
        for multiply in (plain, testing):
            found = numbers_of(call(multiply, matrix, vector))[0]
            np.testing.assert_allclose(found, (theirs @ x).get(), rtol=1e-3)

        def multiply_both(multiply, calls, matrix=matrix, theirs=theirs, vector=vector, x=x):
            def ours():
                for _ in range(calls):
                    force(call(multiply, matrix, vector))
                runtime().synchronize()

            def reference():
                for _ in range(calls):
                    theirs @ x
                cupy.cuda.runtime.deviceSynchronize()

            return [taken / calls for taken in seconds(ours, reference, rounds=21)]

        ways = (plain, 10, "ten in a row"), (plain, 1, "one alone"), (testing, 10, "testing rows")
        for multiply, calls, how in ways:
            mine, vendor = multiply_both(multiply, calls)
            figure = f"{mine * 1e3:.3f} ms, cuSPARSE {vendor * 1e3:.3f} ms, ratio {mine / vendor:.2f}"
            report(f"product, {title}, {count / 1e6:.0f} M, {how}", figure, 1.25, mine <= 1.25 * vendor)


def quicksort():
    procedure, stats = procedures_of("quicksort.scm")("quicksort"), runtime().stats
    keys = np.random.default_rng(2).random(SIZE, dtype=np.float32)
    for size in (SIZE >> 12, SIZE >> 6, SIZE):
        runtime().memory.sweep()
        stats.peak_bytes = others = stats.live_bytes
        ours, before = finished(procedure, array_of(keys[:size])), stats.launches
        np.testing.assert_array_equal(numbers_of(ours())[0], np.sort(keys[:size]))
        report(f"quicksort, 2^{size.bit_length() - 1} f32, launches", f"{stats.launches - before}")
    times = (stats.peak_bytes - others) / keys.nbytes
    report("quicksort, 2^24 f32, memory", f"{times:.1f} times the input", 20, times <= 20)
    [mine] = seconds(ours, rounds=5)
    report("quicksort, 2^24 f32, time", f"{mine:.3f} s", "0.25 s", mine <= 0.25)


def hull_points():
    return np.random.default_rng(3).standard_normal((2, SIZE))


def scipy_hull():
    points = np.ascontiguousarray(hull_points().T)
    start = time.perf_counter()
    return ConvexHull(points).vertices, time.perf_counter() - start


def quickhull(reference):
    value, points = procedures_of("quickhull.scm"), hull_points()
    array = call(value("(lambda (x y) (array-force (array-map make-point x y)))"), *map(array_of, points))
    ours, (corners, theirs) = finished(value("quickhull"), array), reference.result()
    assert sorted(zip(*numbers_of(ours()), strict=True)) == sorted(zip(*points[:, corners], strict=True))
    [mine] = seconds(ours, rounds=5)
    report(f"quickhull, 2^24 normal points, {len(corners)} corners", f"{mine:.4f} s, SciPy {theirs:.2f} s")


def main():
    settings.device, chosen = "cuda", sys.argv[1:] or ["product", "quicksort", "quickhull"]
    # SciPy takes seconds, so it has a process of its own in the meantime.
    with ProcessPoolExecutor(1) as pool:
        reference = pool.submit(scipy_hull) if "quickhull" in chosen else None
        print(runtime().device.name)
        for name in chosen:
            {"product": product, "quicksort": quicksort, "quickhull": lambda: quickhull(reference)}[name]()
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(deeply(main))
