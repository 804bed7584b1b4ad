"""Array operations beside hand-written CUDA, CUB, cuBLAS, jax.jit and CuPy, in one run.

    python benchmarks/arrays/run.py [--without-jax] [WORD ...]

Needs a GPU with 40 GB, nvcc, CuPy and JAX. With words, only the rows whose titles hold one are run. Every
result is checked first. A time is the host's, for about 10 ms of calls and a wait, and the median of several
rounds in which the contenders take turns. Where Scheme brings a number to the host, so does the reference.
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from importlib import import_module
from itertools import product
from pathlib import Path

from schemecu.device.current import runtime
from schemecu.scheme.calls import call
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings

HERE = Path(__file__).parent
SIZE = 1 << 28
SIDE = 1 << 14
ROW = 2048
PRODUCT_SIDE = 2048
HUGE = (1 << 32) + (1 << 20) + 5
SMALL_CALLS = 2000
ROUNDS = 5
TURN_SECONDS = 0.01


@cache
def reference_library():
    """references.cu as a library. Nothing is timed while it compiles."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "references.so"
        options = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-o", library]
        if subprocess.run(["nvcc", *options, HERE / "references.cu"], check=False).returncode:
            raise SystemExit("references.cu did not compile")
        return ctypes.CDLL(str(library))


class Bench:
    def __init__(self, words):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        settings.device = "cuda"
        self.cupy, self.runtime = import_module("cupy"), runtime()
        self.jax = None if "--without-jax" in words else import_module("jax")
        self.words, self.missed = [word for word in words if word != "--without-jax"], []
        self._top = TopLevel()
        self._top.evaluate((HERE / "work.scm").read_text(), "work.scm")
        print(f"{self.runtime.device.name}\n{'':38}{'ms':>8}  {'reference':24}{'ms':>8}{'ratio':>7}  target")

    def value(self, text):
        return self._top.evaluate(text, "<benchmark>")

    def ours(self, name, *arguments):
        procedure = self.value(name)
        return lambda: call(procedure, *arguments)

    def view(self, array):
        """A CuPy array over the same memory."""
        cupy, vector = self.cupy, array.as_vector()
        [address] = self.runtime.memory.prepare([(vector, "in")])
        self.runtime.synchronize()
        memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(address, vector.nbytes, vector), 0)
        return cupy.ndarray(array.shape, vector.element_type.code, memory)

    def compiled(self, name, a, b, out):
        """A function of references.cu."""
        function = reference_library()[name]
        function.restype = ctypes.c_double
        space = self.cupy.empty(1 << 26, "u1")
        pointers = [ctypes.c_void_p(each.data.ptr) for each in (a, b, out, space)]
        return lambda: function(*pointers[:3], a.size, pointers[3], ctypes.c_size_t(space.size))

    def jitted(self, function, *arrays):
        if not self.jax:
            return None
        compiled = self.jax.jit(function)
        arguments = [self.jax.numpy.from_dlpack(each.copy()) for each in arrays]
        self.cupy.cuda.Device().synchronize()
        return lambda: compiled(*arguments)

    def wanted(self, title):
        return not self.words or any(word in title for word in self.words)

    def _seconds(self, work):
        # The first calls pay for what the previous contender left behind, and show how many fill a turn.
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < TURN_SECONDS:
            self._finish(work())
            calls += 1
        start = time.perf_counter()
        for _ in range(calls):
            result = work()
        self._finish(result)
        return (time.perf_counter() - start) / calls

    def _finish(self, result):
        if hasattr(result, "block_until_ready"):
            result.block_until_ready()
        # The driver's own wait knows nothing of launches that are still in the queue.
        self.runtime.synchronize()
        self.cupy.cuda.Device().synchronize()

    def row(self, title, ours, expected, references, tolerance=1e-5, steps=1):
        """`references` are (name, work, most allowed ratio or None). `expected()` is the right result."""
        if not self.wanted(title):
            return
        references = [each for each in references if each[1]]
        result = ours()
        found = self.view(result) if hasattr(result, "as_vector") else self.cupy.asarray(result)
        right = self.cupy.asarray(expected())
        if found.shape != right.shape or not self.cupy.allclose(found, right, tolerance, tolerance):
            print(f"{title}: WRONG RESULT", flush=True)
            self.missed.append(f"{title}: WRONG RESULT")
        del result, found, right
        contenders = [ours, *(work for _, work, _ in references)]
        rounds = [[self._seconds(work) for work in contenders] for _ in range(ROUNDS)]
        mine, *others = (1000 * statistics.median(each) / steps for each in zip(*rounds, strict=True))
        for number, ((name, _, most), theirs) in enumerate(zip(references, others, strict=True)):
            ratio = mine / theirs
            verdict = "" if most is None else f"{most:.2f} {'met' if ratio <= most else 'MISSED'}"
            start = "" if number else f"{title:38}{mine:8.4f}"
            print(f"{start:46}  {name:24}{theirs:8.4f}{ratio:7.2f}  {verdict}", flush=True)
            if most is not None and ratio > most:
                self.missed.append(f"{title} against {name}")


def products(bench):
    cupy = bench.cupy
    a, b = (bench.value(f"(random-array '({PRODUCT_SIDE} {PRODUCT_SIDE}) {seed})") for seed in (3, 4))
    x, y = bench.view(a), bench.view(b)
    plus_times = bench.jitted(lambda x, y: (x[:, None, :] * y.T[None]).sum(2), x, y)
    min_plus = bench.jitted(lambda x, y: (x[:, None, :] + y.T[None]).min(2), x, y)

    def exact():
        return x.astype("d") @ y.astype("d")

    def shortest():
        return cupy.concatenate([(part[:, :, None] + y[None]).min(1) for part in cupy.split(x, 32)])

    stats = bench.runtime.stats
    stats.peak_bytes = stats.live_bytes
    for way, title in (("flat", "replicate and fold"), ("nested", "fold inside generate")):
        references = [("cuBLAS, fp32", lambda: x @ y, 2.0), ("jax.jit", plus_times, None)]
        bench.row(f"product, {title}", bench.ours(f"{way}-product", a, b), exact, references)
        bench.row(
            f"min-plus, {title}", bench.ours(f"{way}-min-plus", a, b), shortest, [("jax.jit", min_plus, 0.33)]
        )
    if bench.wanted("product, ") or bench.wanted("min-plus"):
        print(f"the products' peak memory: {stats.peak_bytes / x.nbytes:.1f} matrices, operands included")


def small(bench):
    a, b = bench.value("(random-array 1024 5)"), bench.value("(random-array 1024 6)")
    x, y = bench.view(a).copy(), bench.view(b).copy()

    def loop():
        for _ in range(SMALL_CALLS):
            x + y

    ours = bench.ours("small-maps", a, b, SMALL_CALLS)
    references = [("CuPy", loop, 1.0)]
    bench.row("forced map of 1,024, in a loop", ours, lambda: x + y, references, steps=SMALL_CALLS)


def grids(bench):
    cupy = bench.cupy
    a = bench.value(f"(random-array '({SIDE} {SIDE}) 7)")
    x, out = bench.view(a), cupy.empty((SIDE, SIDE), "f")

    def laplacian():
        p = cupy.pad(x, 1, "edge")
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * x

    def copy():
        out.data.copy_from_device_async(x.data, x.nbytes)

    bench.row("transpose", bench.ours("transposed", a), lambda: x.T, [("device copy", copy, 1.4)])
    bench.row("5-point stencil", bench.ours("laplacian", a), laplacian, [("device copy", copy, 1.4)])
    for title, name, axis in (("sums of rows", "row-sums", 1), ("sums of columns", "column-sums", 0)):
        references = [("CuPy", lambda axis=axis: x.sum(axis), None)]
        bench.row(title, bench.ours(name, a), lambda axis=axis: x.sum(axis, "d"), references)
    v = bench.value(f"(random-array {SIDE} 8)")
    w = bench.view(v)
    references = [("cuBLAS", lambda: x @ w, None)]
    bench.row("matrix times vector, nested", bench.ours("times-vector", a, v), lambda: x @ w, references)


def rows(bench):
    cupy = bench.cupy
    a = bench.value(f"(random-array '({SIZE // ROW} {ROW}) 10)")
    x, out = bench.view(a), cupy.empty(SIZE, "f")
    references = [("device copy", lambda: out.data.copy_from_device_async(x.data, x.nbytes), 1.25)]
    results = {
        "softmax": lambda: cupy.exp(x) / cupy.exp(x).sum(1, keepdims=True),
        "layer-norm": lambda: (x - x.mean(1, keepdims=True)) / cupy.sqrt(x.var(1, keepdims=True) + 1e-5),
    }
    for (name, expected), way in product(results.items(), ("by-axes", "by-rows", "by-loops")):
        ours = bench.ours(f"(lambda (a) (array-force ({name}-{way} a)))", a)
        bench.row(f"{name}, {way.replace('-', ' ')}", ours, expected, references, 1e-4)


def vectors(bench):
    cupy = bench.cupy
    a, b = bench.value(f"(random-array {SIZE} 1)"), bench.value(f"(random-array {SIZE} 2)")
    x, y, out = bench.view(a), bench.view(b), cupy.empty(SIZE, "f")

    def row(title, name, arguments, expected, first, *others, **options):
        if bench.wanted(title):
            reference = (first[0], bench.compiled(name.replace("-", "_"), x, y, out), first[1])
            bench.row(title, bench.ours(name, *arguments), expected, [reference, *others], **options)

    bench.row("sort", bench.ours("sorted", a), lambda: cupy.sort(x), [("CuPy", lambda: cupy.sort(x), 1.5)], 0)
    jitted = ("jax.jit", bench.jitted(lambda x, y: bench.jax.numpy.sqrt(x * x + y * y), x, y), 1.0)
    row(
        "sqrt(a*a + b*b), four maps",
        "hypotenuse",
        (a, b),
        lambda: cupy.hypot(x, y),
        ("hand-fused", 1.1),
        jitted,
    )
    inner = bench.jitted(lambda x, y: (x * y).sum(), x, y)
    jitted = ("jax.jit", inner and (lambda: float(inner())), 1.0)
    row("dot product", "dot", (a, b), lambda: (x * y).sum(dtype="d"), ("hand-fused", 1.1), jitted)
    row("sum", "sum", (a,), lambda: x.sum(dtype="d"), ("CUB", 1.1), ("CuPy", lambda: float(x.sum()), None))
    row("prefix sum", "prefix-sum", (a,), lambda: x.cumsum(dtype="d"), ("CUB", 1.3), ("CuPy", x.cumsum, 1.0))

    def half():
        return x[x < 0.5]

    row("filter keeping half", "lower-half", (a,), half, ("CUB", 1.3), ("CuPy", half, 1.0), tolerance=0)


def scatters(bench):
    cupy, a = bench.cupy, bench.value(f"(random-array {SIZE} 9)")
    x = bench.view(a)
    for bins in (4, 256, 1 << 20):

        def counts(bins=bins):
            return cupy.bincount(cupy.minimum((x * cupy.float32(bins)).astype("i"), bins - 1), minlength=bins)

        title = f"scatter into {bins:,} counts"
        has_twin = bins == 256 and bench.wanted(title)
        twin = has_twin and bench.compiled("histogram", x, x, cupy.empty(bins, "i"))
        bench.row(
            title, bench.ours("histogram", a, bins), counts, [("CUB", twin, None), ("CuPy", counts, None)], 0
        )


def huge(bench):
    if not bench.wanted("more than 2^32 elements"):
        return

    def total(count):
        cycles, rest = divmod(count, 251)
        return cycles * sum(range(251)) + sum(range(rest))

    bench.cupy.get_default_memory_pool().free_all_blocks()
    a = bench.value(f"(residues {HUGE})")
    sums = bench.view(bench.ours("running-sums", a)())
    places = [*range(0, HUGE, HUGE // 500), *range((1 << 32) - 3, (1 << 32) + 3), HUGE - 1]
    is_right = bench.ours("sum", a)() == total(HUGE)
    is_right &= all(int(sums[place]) == total(place + 1) % (1 << 32) for place in places)
    print(f"sum and scan of {HUGE:,} elements: {'right' if is_right else 'WRONG'}")
    if not is_right:
        bench.missed.append("more than 2^32 elements: WRONG RESULT")


def main():
    bench = Bench(sys.argv[1:])
    for part in (small, products, huge, vectors, grids, rows, scatters):
        # As in a running Scheme program: entering Scheme from Python afresh would be timed with each call.
        deeply(partial(part, bench))
    print(
        "missed: " + "; ".join(bench.missed)
        if bench.missed
        else "every result is right, and every target met"
    )
    return int(bool(bench.missed))


if __name__ == "__main__":
    sys.exit(main())
