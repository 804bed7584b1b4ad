"""`load-matrix-market`: a sparse matrix as two ragged arrays."""

from __future__ import annotations

import gzip
import io
import re
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import mminfo, mmread
from scipy.sparse import csr_array

from schemecu.arrays.primitives.ragged import split_rows
from schemecu.interop.file_access import file_errors, read_lines
from schemecu.interop.npy_files import array_of
from schemecu.values.data import MultipleValues, text_of
from schemecu.values.primitives import Primitives

primitives = Primitives()

_INDEX = rb"\d++"
_REAL = rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan)"
_FIELDS = {"pattern": [], "integer": [rb"[-+]?\d++"], "unsigned-integer": [_INDEX], "complex": [_REAL, _REAL]}
_PREAMBLE = re.compile(rb"(?:[ \t]*+(?:%.*+)?\n)*+.*+")


def _check_entries(contents: bytes) -> None:
    """SciPy reads as much of a number as it can and drops the rest of the line, so 1,5 would be 1."""
    *_, layout, field, _ = mminfo(io.BytesIO(contents))
    parts = [_INDEX, _INDEX] * (layout == "coordinate") + _FIELDS.get(field, [_REAL])
    wrong = re.compile(rb"(?im)\n(?![ \t]*+(?:%s)?[ \t]*+$)(.*)" % rb"[ \t]++".join(parts))
    preamble = _PREAMBLE.match(contents)
    assert preamble
    if found := wrong.search(contents, preamble.end()):
        line, text = contents.count(b"\n", 0, found.end()) + 1, found[1][:60].decode(errors="replace").strip()
        raise ValueError(f'line {line}: "{text}" is no {field} entry in the {layout} format')


def _refuse_both_triangles(symmetry: str, rows: NDArray[Any], columns: NDArray[Any], size: int) -> None:
    """Each of such a pair would be added to the other's mirror image."""
    is_lower, is_upper = rows > columns, rows < columns
    if is_lower.any() and is_upper.any():
        places = np.maximum(rows, columns).astype(np.int64) * size + np.minimum(rows, columns)
        for place in np.intersect1d(places[is_lower], places[is_upper])[:1]:
            row, column = place // size + 1, place % size + 1
            raise ValueError(
                f"it is {symmetry}, and has both the entries {row} {column} and {column} {row}: "
                "keep one triangle, or write general in its first line"
            )


def _read(contents: bytes) -> csr_array:
    *_, count, layout, _, symmetry = mminfo(io.BytesIO(contents))
    # SciPy takes no plus before a number, and an exponent needs none.
    entries = mmread(io.BytesIO(contents.replace(b"+", b"")), spmatrix=False)
    if layout == "coordinate" and symmetry != "general":
        _refuse_both_triangles(symmetry, entries.row[:count], entries.col[:count], entries.shape[1])
    matrix = csr_array(entries)
    matrix.sum_duplicates()
    return matrix


@primitives.define("load-matrix-market")
def load_matrix_market(file: Any) -> MultipleValues:
    who = "load-matrix-market"
    path = text_of(who, file)
    with file_errors(who, path, zlib.error, OverflowError):
        with gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb") as stream:
            contents = read_lines(stream)
        _check_entries(contents)
        matrix = _read(contents)
    lengths = array_of(who, np.diff(matrix.indptr).astype(np.int64))
    parts = matrix.indices.astype(np.int64), matrix.data
    return MultipleValues(tuple(split_rows(who, array_of(who, each), lengths) for each in parts))
