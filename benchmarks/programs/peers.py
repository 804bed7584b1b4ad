"""The programs of programs.scm, over `xp`, which is `numpy`, `cupy` or `jax.numpy`."""

from collections import namedtuple
from importlib import import_module

# The shapes of the inputs, which are random `f32`: for timing, and for a quick check.
Program = namedtuple("Program", "function shapes small_shapes")
PROGRAMS = {}


def program(shapes, small_shapes):
    def register(function):
        PROGRAMS[function.__name__.replace("_", "-")] = Program(function, shapes, small_shapes)
        return function

    return register


def iterate(xp, count, step, state):
    if xp.__name__ == "jax.numpy":
        return import_module("jax.lax").fori_loop(0, count, lambda _, state: step(state), state)
    for _ in range(count):
        state = step(state)
    return state


@program([(16384, 8192), (8192,)], [(70, 40), (40,)])
def normal_equations(xp, a, x):
    return a.T @ (a @ x)


@program([(2048, 2048), (2048,)], [(40, 40), (40,)])
def power_iteration(xp, a, v):
    def step(v):
        w = a @ v
        return w / xp.sqrt(xp.sum(w * w))

    return iterate(xp, 50, step, v)


@program([(100_000, 256)], [(700, 14)])
def covariance(xp, samples):
    centred = samples - samples.mean(0)
    return centred.T @ centred / (len(samples) - 1)


@program([(8192, 24), (4096, 24)], [(30, 5), (20, 5)])
def distances(xp, p, q):
    """By a product, which is how the peers do it fastest."""
    squares = (p * p).sum(1)[:, None] + (q * q).sum(1) - 2 * (p @ q.T)
    return xp.sqrt(xp.maximum(squares, 0))


@program([(16384, 512), (512, 1024), (1024,), (1024, 10)], [(20, 9), (9, 16), (16,), (16, 3)])
def perceptron(xp, x, w1, b1, w2):
    return xp.maximum(x @ w1 - b1, 0) @ w2


@program([(65536, 1000)] * 2, [(30, 50)] * 2)
def cross_entropy(xp, scores, targets):
    top = scores.max(1)
    return top + xp.log(xp.exp(scores - top[:, None]).sum(1)) - (scores * targets).sum(1)


@program([(262_144, 96)], [(30, 50)])
def unit_rows(xp, a):
    return a / xp.sqrt((a * a).sum(1, keepdims=True))


@program([(65536, 512)], [(30, 50)])
def distributions(xp, weights):
    return weights.cumsum(1) / weights.sum(1, keepdims=True)


@program([(1024, 1024)], [(20, 40)])
def wave(xp, now):
    def step(state):
        before, now = state
        pull = sum(xp.roll(now, by, axis) for by in (-1, 1) for axis in (0, 1)) - 4 * now
        return now, 2 * now - before + 0.2 * pull

    return iterate(xp, 100, step, (now, now))[1]


@program([(8192, 8192)], [(20, 40)])
def blur(xp, image):
    weights = {-2: 0.0625, -1: 0.25, 0: 0.375, 1: 0.25, 2: 0.0625}
    for axis in (1, 0):
        image = sum(weight * xp.roll(image, by, axis) for by, weight in weights.items())
    return image


@program([(1 << 20, 16), (1 << 20,)], [(64, 4), (64,)])
def page_rank(xp, links, ranks):
    sources = xp.minimum(len(ranks) - 1, (links * len(ranks)).astype("i"))
    return iterate(xp, 20, lambda ranks: 0.15 + 0.85 / links.shape[1] * ranks[sources].sum(1), ranks)


@program([(32768, 600)], [(30, 50)])
def quartile_range(xp, a):
    ordered, quarter = xp.sort(a, 1), a.shape[1] // 4
    return ordered[:, 3 * quarter] - ordered[:, quarter]


@program([(4096, 4096)] * 3, [(20, 40)] * 3)
def maxwell(xp, *fields):
    def step(state):
        ex, ey, hz = state
        ex, ey = ex + 0.5 * (xp.roll(hz, 1, 1) - hz), ey + 0.5 * (xp.roll(hz, 1, 0) - hz)
        return ex, ey, hz - 0.7 * (xp.roll(ex, -1, 1) - ex + xp.roll(ey, -1, 0) - ey)

    return iterate(xp, 20, step, fields)[2]


@program([(1 << 26,)], [(999,)])
def summary(xp, xs):
    return xp.stack([xs.mean(), xs.var(), xs.min(), xs.max()])


@program([(64, 64, 112, 112)], [(3, 5, 7, 9)])
def batch_norm(xp, images):
    axes = {"axis": (0, 2, 3), "keepdims": True}
    return (images - images.mean(**axes)) / xp.sqrt(images.var(**axes) + 1e-5)
