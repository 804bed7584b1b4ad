"""Each case's inputs, and the outputs that NumPy expects of them.

The references share no code with the kernels, and work in double precision.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from schemecu.values.errors import SchemeError

Array: TypeAlias = NDArray[Any]
T = TypeVar("T")

_CHUNK = 1 << 21
_N_BODY_SITES = 251


@dataclass(frozen=True)
class Problem:
    """Flat inputs and outputs. `tolerance` bounds each element's error, as a share of the largest element."""

    inputs: tuple[Array, ...]
    expected: tuple[Array, ...]
    tolerance: float

    def mismatch(self, outputs: list[Array]) -> str | None:
        """How the outputs differ from what is expected, if they do."""
        for number, (got, wanted) in enumerate(zip(outputs, self.expected, strict=True), 1):
            if got.shape != wanted.shape:
                return f"output {number} has {got.size} elements, not {wanted.size}"
            index = _first_difference(got, wanted, self.tolerance)
            if index is not None:
                return f"element {index} of output {number} is {got[index]}, and NumPy has {wanted[index]}"
        return None

    def require_right(self, side: str, outputs: list[Array]) -> None:
        if mismatch := self.mismatch(outputs):
            raise SchemeError(f"wrong result from {side}: {mismatch}")


def _in_chunks(length: int, work: Callable[[slice], T]) -> list[T]:
    """Spreads work over the cores: the largest inputs take a gigabyte."""
    chunks = [slice(start, start + _CHUNK) for start in range(0, length, _CHUNK)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(work, chunks))


def _first_difference(got: Array, wanted: Array, tolerance: float) -> int | None:
    allowed = tolerance * max(_in_chunks(wanted.size, lambda part: float(np.abs(wanted[part]).max())))

    def search(part: slice) -> int | None:
        close = np.abs(got[part].astype(np.float64) - wanted[part]) <= allowed  # never true of a NaN
        return None if close.all() else part.start + int(close.argmin())

    return next((index for index in _in_chunks(wanted.size, search) if index is not None), None)


def _uniform(length: int, seed: int) -> Array:
    """Floats in [0, 1), the same on every run."""
    values = np.empty(length, np.float32)

    def fill(part: slice) -> None:
        np.random.default_rng([seed, part.start]).random(dtype=np.float32, out=values[part])

    _in_chunks(length, fill)
    return values


def vector_add(n: int) -> Problem:
    a, b = _uniform(n, 1), _uniform(n, 2)
    return Problem((a, b), (a + b,), tolerance=0)


def reduction(n: int) -> Problem:
    x = _uniform(n, 3)
    total = sum(_in_chunks(n, lambda part: float(x[part].sum(dtype=np.float64))))
    return Problem((x,), (np.array([total], np.float32),), tolerance=1e-6)


def histogram(n: int) -> Problem:
    samples = _uniform(n, 4)
    counts = _in_chunks(n, lambda part: np.bincount((samples[part] * 256).astype(np.uint8), minlength=256))
    return Problem((samples,), (np.sum(counts, axis=0).astype(np.uint32),), tolerance=0)


def matrix_multiply(n: int) -> Problem:
    a, b = _uniform(n * n, 5) - 0.5, _uniform(n * n, 6) - 0.5
    product = a.reshape(n, n).astype(np.float64) @ b.reshape(n, n).astype(np.float64)
    return Problem((a, b), (product.astype(np.float32).ravel(),), tolerance=2e-5)


def n_body(n: int, steps: int) -> Problem:
    """Bodies of random masses start from a few hundred sites.

    Those of one site move as one, so NumPy follows only the sites, while the kernels work on every pair.
    """
    dt, softening = 0.01, 0.01
    random = np.random.default_rng(7)
    site = random.integers(_N_BODY_SITES, size=n)
    mass = ((0.5 + random.random(n)) / n).astype(np.float32)
    start = random.uniform(-1, 1, (2, _N_BODY_SITES, 3)).astype(np.float32)

    def by_body(place: Array, velocity: Array) -> tuple[Array, Array]:
        bodies = np.column_stack([place[site], mass])
        return bodies.astype(np.float32).ravel(), velocity[site].astype(np.float32).ravel()

    site_mass = np.bincount(site, mass, minlength=_N_BODY_SITES)
    place, velocity = start.astype(np.float64)
    for _ in range(steps):
        towards = place[np.newaxis] - place[:, np.newaxis]
        pull = site_mass * (np.einsum("ijk,ijk->ij", towards, towards) + softening) ** -1.5
        velocity = velocity + dt * np.einsum("ij,ijk->ik", pull, towards)
        place = place + dt * velocity
    return Problem(by_body(start[0], start[1]), by_body(place, velocity), tolerance=1e-4)


def heat(side: int, steps: int) -> Problem:
    """Solved without stepping: each sine wave on the plate shrinks by a factor of its own at every step."""
    rate = 0.2
    plate = _uniform(side * side, 8) - 0.5
    numbers = np.arange(1, side + 1)
    angles = np.pi * numbers / (side + 1)
    waves = np.sqrt(2 / (side + 1)) * np.sin(np.outer(numbers, angles))  # its own inverse
    loss = 2 * rate * (1 - np.cos(angles))
    factors = (1 - loss[:, np.newaxis] - loss[np.newaxis]) ** steps
    final = waves @ (factors * (waves @ plate.reshape(side, side) @ waves)) @ waves
    return Problem((plate,), (final.astype(np.float32).ravel(),), tolerance=2e-5)
