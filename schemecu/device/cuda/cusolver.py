"""cuSOLVER's LU factorisation. CuPy's own `lu_factor` and `lu_solve` each wait for a status."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_PREFIXES = {"f": "s", "d": "d", "F": "c", "D": "z"}
_NOT_TRANSPOSED = 0


def factorise(cupy: Any, matrix: Any) -> Callable[[Any], Any]:
    """Gives what solves with the factors. A pivot of zero gives infinities or NaNs."""
    library, handle = cupy.cuda.cusolver, cupy.cuda.device.get_cusolver_handle()
    size_of_work, getrf, getrs = (
        getattr(library, _PREFIXES[matrix.dtype.char] + name)
        for name in ("getrf_bufferSize", "getrf", "getrs")
    )
    n, factors = len(matrix), matrix.astype(matrix.dtype, order="F")
    swaps, status = cupy.empty(n, "i4"), cupy.empty(1, "i4")
    work = cupy.empty(size_of_work(handle, n, n, factors.data.ptr, n), matrix.dtype)
    getrf(handle, n, n, factors.data.ptr, n, work.data.ptr, swaps.data.ptr, status.data.ptr)

    def solve(right: Any) -> Any:
        made = right.astype(matrix.dtype, order="F")
        factored = factors.data.ptr, n, swaps.data.ptr
        getrs(handle, _NOT_TRANSPOSED, n, made.shape[1], *factored, made.data.ptr, n, status.data.ptr)
        return made

    return solve
