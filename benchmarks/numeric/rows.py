"""The rows. Each takes a `Bench`, and gives our work and the peers', warmed up and checked."""

from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

# By name: the most that our time may be over the fastest peer's, and what prepares the row.
ROWS = {}


def row(name, limit, **fixed):
    def enter(prepare):
        ROWS[name] = limit, partial(prepare, **fixed)
        return prepare

    return enter


@row(
    "histogram", 1.0, text="(array-histogram a 256 -4 4)", peer=lambda xp, a: xp.histogram(a, 256, (-4, 4))[0]
)
@row("argmax", 1.0, text="(array-argmax a)", peer=lambda xp, a: a.argmax())
@row("variance", 1.0, text="(array-variance a)", peer=lambda xp, a: a.var())
def statistic(bench, text, peer):
    a = bench.normal("a", [bench.size(1 << 28, 1000)], "f32")
    return bench.contest(bench.ours(text), {"jax.jit": bench.jax(peer, a), "CuPy": bench.cupy(peer, a)}, 1e-3)


@row("normal-f64", 1.0, tag="f64", dtype="f8")
@row("normal-f32", 1.0, tag="f32", dtype="f4")
def normal(bench, tag, dtype):
    count = bench.size(1 << 28, 100_000)
    ours = bench.ours(f"(array-random-normal 1 {count} '{tag})")
    bench.require_close(float(bench.taken(ours()).var()), 1.0, 0.02)
    if bench.is_check:
        return ours, {}
    random, generator = import_module("jax").random, bench.xp.random.default_rng(1)
    peers = {
        "jax.jit": bench.jax(
            lambda _, seed: random.normal(random.key(seed.astype("i4")[0]), (count,), dtype),
            bench.xp.ones(1, dtype),
        ),
        "CuPy": bench.cupy(lambda xp: xp.random.standard_normal(count, dtype)),
        "CuPy's Generator": bench.cupy(lambda _: generator.standard_normal(count, dtype)),
    }
    return bench.contest(ours, peers, None)


@row("matmul-batched", 1.25, tag="f32", shape=(64, 1024, 1024))
@row("matmul-f64", 1.25, tag="f64", shape=(4096, 4096))
@row("matmul-f32", 1.25, tag="f32", shape=(4096, 4096))
def matmul(bench, tag, shape):
    a, b = (bench.normal(name, bench.size(shape, [32] * len(shape)), tag) for name in "ab")
    return bench.contest(bench.ours("(array-matmul a b)"), {"cuBLAS": bench.cupy(lambda _: a @ b)})


@row("matmul-bf16", 1.25)
def half_matmul(bench):
    n = bench.size(4096, 32)
    for name in "ab":
        bench.scheme.eval(f"(define {name} (array-force (array-random-normal {ord(name)} '({n} {n}) 'bf16)))")
    a, b = (bench.define("wide", f"(array-cast {name} 'f32)") for name in "ab")
    product = "(array-cast (array-matmul a b) 'bf16)"
    bench.require_close(bench.ours(f"(array-cast {product} 'f32)")(), a @ b, 1e-2)
    if bench.is_check:
        return None, {}
    torch = import_module("torch")
    a, b = (torch.from_dlpack(each).bfloat16() for each in (a, b))
    return bench.contest(bench.ours(product), {"cuBLAS": bench.cupy(lambda _: a @ b)}, None)


@row(
    "eigh",
    1.1,
    tag="f64",
    text="(let-values (((w v) (array-eigh a))) w)",
    peer=lambda xp, a: xp.linalg.eigh(a)[0],
)
@row(
    "solve",
    1.1,
    tag="f64",
    text="(array-solve a (array-row a 0))",
    peer=lambda xp, a: xp.linalg.solve(a, a[0]),
)
@row("fft", 1.1, tag="c64", text="(array-fft a '(0 1))", peer=lambda xp, a: xp.fft.fft2(a))
def library_call(bench, tag, text, peer):
    a = bench.normal("a", [bench.size(4096, 32)] * 2, tag)
    return bench.contest(bench.ours(text), {"CuPy": bench.cupy(peer, a)})


@row("spectral-flow", 1.0)
def spectral_flow(bench):
    twin, n, steps = bench.example("spectral-flow"), bench.size(1024, 32), 50
    start = bench.normal("start", (n, n), "f32")

    def evolve(xp, start):
        twin.np = xp
        return xp.fft.irfft2(bench.repeat(xp, steps, twin.stepper(n, 0.001, 0.0001), xp.fft.rfft2(start)))

    bench.scheme.eval("(define compiled (array-compile evolve))")
    ours = bench.ours(f"(compiled start {steps} 0.001 0.0001)")
    return bench.contest(ours, {"jax.jit": bench.jax(evolve, start)}, 1e-3)


@row("network-small", 1.0, rows=1024, features=16, width=64, steps=100)
@row("network", 1.0, rows=8192, features=256, width=512, steps=20)
def network(bench, rows, features, width, steps):
    twin, rows, classes = bench.example("network"), bench.size(rows, 40), 10
    labels = f"(array-expand (array-random-integers 1 {rows} {classes}) 1)"
    inputs = (
        bench.normal("x", (rows, features), "f32"),
        bench.define(
            "wanted", f"(array-cast (array-map = {labels} (array-expand (array-iota {classes}) 0)) 'f32)"
        ),
        bench.normal("w1", (features, width), "f32", features**-0.5),
        bench.normal("b1", [width], "f32", 0),
        bench.normal("w2", (width, classes), "f32", width**-0.5),
        bench.normal("b2", [classes], "f32", 0),
    )

    def train(xp, x, wanted, *weights):
        twin.np = xp
        return twin.scores(
            x, *bench.repeat(xp, steps, lambda now: twin.step(x, wanted, *now), list(weights))
        )[1]

    bench.scheme.eval("(define compiled (array-compile train))")
    ours = bench.ours(f"(compiled x wanted {steps} w1 b1 w2 b2)")
    return bench.contest(ours, {"jax.jit": bench.jax(train, *inputs)}, 1e-3)


@row("load-csv", 1.5)
def load_csv(bench):
    count = bench.size(1_000_000, 100)
    bench.scheme.eval(f"""
      (save-csv "sales.csv"
                `(("id" . ,(array-iota {count}))
                  ("city" . ,(map (lambda (k) (vector-ref #("Oslo" "Lima" "Rome") k))
                                  (array->list (array-random-integers 1 {count} 3))))
                  ("x" . ,(array-random-normal 2 {count}))
                  ("amount" . ,(array/ (array-random-integers 3 {count} 100000) 100))
                  ("items" . ,(array-random-integers 4 {count} 100))))""")
    ours = bench.ours('(cdr (assoc "amount" (load-csv "sales.csv")))')
    if bench.is_check:
        return bench.contest(
            ours, {"NumPy": partial(np.loadtxt, "sales.csv", delimiter=",", skiprows=1, usecols=3)}
        )
    read = import_module("pandas").read_csv
    return bench.contest(ours, {"pandas": lambda: read("sales.csv")["amount"].to_numpy()})


@row("lattice-by-case", 1.15, step="step-by-case!")
@row("lattice-by-table", 1.15, step="step-by-table!")
def lattice_boltzmann(bench, step):
    bench.scheme.load(str(Path(__file__).with_name("lattice.scm")))
    n = bench.size(4096, 20)
    ours, theirs = (bench.scheme.eval(f"(simulation {each} {n})") for each in (step, "step-in-c!"))
    bench.require_close(ours(), bench.taken(theirs()), 1e-6)
    return bench.contest(ours, {"CUDA-C": theirs}, None)
