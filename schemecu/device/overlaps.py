"""Distinct vectors over one memory, such as two slices of a NumPy array or of a tensor.

Each has copies of its own, and compiled code takes distinct vectors for distinct memory. So a call may read
such vectors together, but not write one of them.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from itertools import combinations

from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector


def _host_address(vector: NumericVector) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(vector.readable()))


def overlap(first: NumericVector, second: NumericVector) -> bool:
    """Whether two vectors have a byte in common: as parts of one, or in another library's memory."""
    if not (first.length and second.length):
        return False
    if first.whole is second.whole:
        distance = (second.residency.start - first.residency.start) * first.element_type.size
    elif first.whole.shared and second.whole.shared:
        distance = _host_address(second) - _host_address(first)
    elif first.residency.loans and second.residency.loans:
        distance = second.residency.address - first.residency.address
    else:
        return False
    return bool(-second.nbytes < distance < first.nbytes)


def refuse_overlapping_writes(uses: Iterable[tuple[NumericVector, str]]) -> None:
    for (first, one), (second, other) in combinations(uses, 2):
        if first is not second and (one != "in" or other != "in") and overlap(first, second):
            raise SchemeError(
                "two vectors of one call are views that overlap in memory, and the call writes one of them",
                hint="pass the whole array once and index it with offsets, or pass a copy of one view",
            )
