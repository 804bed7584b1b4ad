"""The arithmetic of the solvers. `xp` is NumPy or CuPy, and the arrays are its own.

A matrix may be a stack of them. Each function gives a sequence of results, or raises `LinAlgError`
or `NotFinite`.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from schemecu.device.cuda import cusolver

_PROBES = 2
# A matrix is singular if rounding its elements could change a product with it by this part of the product.
_MOST_LOST = 1 / 32
_MOST_RESCALINGS = 2


class NotFinite(Exception):
    """The matrix has a NaN or an infinity."""


def _require_finite(xp: Any, matrix: Any) -> None:
    if not xp.isfinite(matrix).all():
        raise NotFinite


@contextmanager
def _checked(xp: Any, matrix: Any) -> Iterator[None]:
    """An iteration may never end on a NaN. CuPy ignores a routine's status unless it is told otherwise."""
    _require_finite(xp, matrix)
    with nullcontext() if xp is np else import_module("cupyx").errstate(linalg="raise"):
        yield


@lru_cache(1)
def _probes(size: int) -> Any:
    return np.random.default_rng(0).uniform(-1, 1, (size, _PROBES))


def _solve_with_probes(xp: Any, matrix: Any, solver: Callable[[Any], Any], right: Any) -> Any:
    """LAPACK reports only a pivot of exactly zero, and rounding seldom leaves a singular matrix with one.

    So this also solves A z = p for a few arbitrary p, with each row of p as large as that of A. If |A| |z| is
    larger than p by 1 / epsilon, then A z has cancelled to nothing, and z is a null vector as far as the type
    can tell. Columns of very different scales can look the same, but not once p is as large as |A| |z|.
    """
    size, count = right.shape[-2:]
    magnitudes = abs(matrix)
    probes = xp.asarray(_probes(size), magnitudes.dtype)
    scales = magnitudes.max(axis=-1, keepdims=True)
    for _ in range(1 + _MOST_RESCALINGS):
        solution = solver(xp.concatenate([right, scales * probes], axis=-1))
        terms = (magnitudes @ abs(solution[..., count:])).max(axis=-1, keepdims=True)
        if (terms * float(np.finfo(matrix.dtype).eps / _MOST_LOST) < scales).all():
            return solution[..., :count]
        scales = xp.maximum(scales, terms)
    _require_finite(xp, matrix)
    raise np.linalg.LinAlgError


def _solver(xp: Any, matrix: Any) -> Callable[[Any], Any]:
    """For one matrix. It reports no pivot of zero."""
    if xp is not np:
        return partial(cusolver.solve, xp, matrix)
    lapack = import_module("scipy.linalg")
    with warnings.catch_warnings(action="ignore"):  # Of a pivot of zero.
        factors = lapack.lu_factor(matrix, check_finite=False)
    return partial(lapack.lu_solve, factors, check_finite=False)


def solve(xp: Any, matrix: Any, right: Any) -> Sequence[Any]:
    columns = right[:, None] if right.ndim == 1 else right
    if stack := np.broadcast_shapes(matrix.shape[:-2], columns.shape[:-2]):
        matrix, columns = (xp.broadcast_to(each, stack + each.shape[-2:]) for each in (matrix, columns))
    solver = partial(xp.linalg.solve, matrix) if stack else _solver(xp, matrix)
    solution = _solve_with_probes(xp, matrix, solver, columns)
    return [solution[..., 0] if right.ndim == 1 else solution]


def least_squares(xp: Any, matrix: Any, right: Any) -> Sequence[Any]:
    """In single precision, the cut-off for singular values would discard much of a tall matrix."""
    double = np.promote_types(matrix.dtype, np.float64)
    with _checked(xp, matrix):
        return [xp.linalg.lstsq(xp.asarray(matrix, double), xp.asarray(right, double))[0]]


def cholesky(xp: Any, matrix: Any) -> Sequence[Any]:
    with _checked(xp, matrix):
        return [xp.linalg.cholesky(matrix)]


def qr(xp: Any, matrix: Any, is_complete: bool) -> Sequence[Any]:
    with _checked(xp, matrix):
        return tuple(xp.linalg.qr(matrix, "complete" if is_complete else "reduced"))


def eigh(xp: Any, matrix: Any) -> Sequence[Any]:
    with _checked(xp, matrix):
        return tuple(xp.linalg.eigh(matrix))


def svd(xp: Any, matrix: Any, is_complete: bool) -> Sequence[Any]:
    with _checked(xp, matrix):
        return tuple(xp.linalg.svd(matrix, full_matrices=is_complete))
