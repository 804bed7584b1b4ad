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
from schemecu.values.data import MultipleValues, path_of
from schemecu.values.primitives import Primitives

primitives = Primitives()

_INDEX = rb"\d++"
_REAL = rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan)"
_FIELDS = {"pattern": [], "integer": [rb"[-+]?\d++"], "unsigned-integer": [_INDEX], "complex": [_REAL, _REAL]}
_PREAMBLE = re.compile(rb"(?>[ \t]*+(?:%.*+)?\n)*+.*+")
_FILLED_LINE = re.compile(rb"\n(?=[ \t]*+\S)")


def _check_entries(contents: bytes) -> None:
    """SciPy reads as much of a number as it can and drops the rest of the line, so 1,5 would be 1.

    Nor does it count the entries of a dense triangle.
    """
    height, width, _, layout, field, symmetry = mminfo(io.BytesIO(contents))
    if symmetry != "general" and height != width:
        raise ValueError(f"it is {symmetry}, and has {height} rows and {width} columns")
    parts = [_INDEX, _INDEX] * (layout == "coordinate") + _FIELDS.get(field, [_REAL])
    wrong = re.compile(rb"(?im)\n(?![ \t]*+(?:%s)?[ \t]*+$)(.*)" % rb"[ \t]++".join(parts))
    preamble = _PREAMBLE.match(contents)
    assert preamble
    if found := wrong.search(contents, preamble.end()):
        line, text = contents.count(b"\n", 0, found.end()) + 1, found[1][:60].decode(errors="replace").strip()
        raise ValueError(f'line {line}: "{text}" is no {field} entry in the {layout} format')
    if layout == "array":
        triangle = height * (height + (-1 if symmetry == "skew-symmetric" else 1)) // 2
        wanted = height * width if symmetry == "general" else triangle
        if (count := len(_FILLED_LINE.findall(contents, preamble.end()))) != wanted:
            raise ValueError(f"it has {count} entries, and a {symmetry} array of its size has {wanted}")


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
    height, width, count, layout, _, symmetry = mminfo(io.BytesIO(contents))
    if layout == "array" and not height:
        # SciPy's reader would end the process, by dividing by it.
        return csr_array((height, width))
    # SciPy takes no plus before a number, and an exponent needs none.
    entries = mmread(io.BytesIO(contents.replace(b"+", b"")), spmatrix=False)
    if layout == "coordinate" and symmetry != "general":
        _refuse_both_triangles(symmetry, entries.row[:count], entries.col[:count], width)
    matrix = csr_array(entries)
    matrix.sum_duplicates()
    if matrix.dtype.kind in "iu" and matrix.nnz < count:
        in_floats = csr_array(entries.astype(np.float64))
        if (abs(in_floats - matrix).data > 2.0**62).any():
            raise ValueError("a sum of repeated entries does not fit 64 bits: write real in its first line")
    return matrix


@primitives.define("load-matrix-market")
def load_matrix_market(file: Any) -> MultipleValues:
    who = "load-matrix-market"
    path = path_of(who, file)
    with file_errors(who, path, zlib.error):
        with gzip.open(path) if path.lower().endswith(".gz") else open(path, "rb") as stream:
            contents = read_lines(stream)
        _check_entries(contents)
        matrix = _read(contents)
    lengths = array_of(who, np.diff(matrix.indptr).astype(np.int64))
    parts = matrix.indices.astype(np.int64), matrix.data
    return MultipleValues(tuple(split_rows(who, array_of(who, each), lengths) for each in parts))
