"""A linear system by cuSOLVER's LU factorisation, with no wait for its status."""

from __future__ import annotations

from importlib import import_module
from typing import Any

_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}


def solve(cupy: Any, matrix: Any, right: Any) -> Any:
    """A pivot of zero gives infinities or NaNs.

    A substitution hardly fills a GPU, and costs a tenth of the factorisation for a few columns. With
    `right` beside the matrix, the factorisation does the forward one on its way.
    """
    library, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    size_of_work, getrf = (
        getattr(library, _PREFIXES[matrix.dtype.char] + name) for name in ("getrf_bufferSize", "getrf")
    )
    n, width = len(matrix), len(matrix) + right.shape[1]
    joined = cupy.empty((n, width), matrix.dtype, order="F")
    factors, sides = joined[:, :n], joined[:, n:]
    import_module("cupy.cublas").geam("N", "N", 1, matrix, 0, matrix, out=factors)  # A transpose by tiles.
    sides[...] = right
    swaps, status = cupy.empty(n, "i4"), cupy.empty(1, "i4")
    work = cupy.empty(size_of_work(handle, n, width, joined.data.ptr, n), matrix.dtype)
    getrf(handle, n, width, joined.data.ptr, n, work.data.ptr, swaps.data.ptr, status.data.ptr)
    return import_module("cupyx.scipy.linalg").solve_triangular(factors, sides, overwrite_b=True)
