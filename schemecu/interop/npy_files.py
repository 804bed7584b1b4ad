"""NumPy's files: one array in a .npy, or several in a .npz."""

from __future__ import annotations

import io
import warnings
import zipfile
import zlib
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays import printing  # noqa: F401
from schemecu.arrays.array import Array, stored
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops.mutable import snapshot
from schemecu.interop.file_access import file_errors, named_entries, write_whole
from schemecu.interop.host_arrays import element_type_of, elements_of, type_of
from schemecu.interop.record_types import RecordTypes
from schemecu.offload.types import StructType, Type, leaf_types
from schemecu.values.atoms import UNSPECIFIED, Constant
from schemecu.values.data import String, cons, path_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BF16, BOOL, U8

primitives = Primitives()

# NumPy's own limit is passed by records of a few hundred fields.
_MOST_HEADER_BYTES = 1 << 22


def elements_to_save(who: str, array: object, keeps_type: bool = True) -> NDArray[Any]:
    """For a format that keeps only their values, bf16 are given as f32."""
    if isinstance(array, MutableArray):
        array = snapshot(array)
    if not isinstance(array, NumericVector | Array):
        raise wrong_type(who, "a numeric vector, or an array that is not ragged", array)
    if type_of(array) is BF16 and not keeps_type:
        return (elements_of(array, np.dtype(np.uint16)).astype(np.uint32) << 16).view(np.float32)
    if BF16 in leaf_types(type_of(array)):
        raise SchemeError(
            f"{who}: the format has no bf16", hint="save (array-cast A 'f32), which loses nothing"
        )
    return elements_of(array)


def _read_npy(stream: IO[bytes]) -> NDArray[Any]:
    if not stream.seekable():
        stream = io.BytesIO(stream.read())
    if stream.read(6) != np.lib.format.MAGIC_PREFIX:
        raise ValueError("it is not a .npy file")
    stream.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy remarks on files from Python 2.
            return np.lib.format.read_array(stream, allow_pickle=False, max_header_size=_MOST_HEADER_BYTES)
    except (TokenError, SyntaxError, TypeError, OverflowError, LookupError) as error:
        raise ValueError("its header is damaged") from error
    except ValueError as error:
        if "Object arrays" not in str(error):
            raise
        raise ValueError("it holds pickled objects, and loading those could run any code") from error


def _take_columns(
    who: str, elements: NDArray[Any], types: RecordTypes, vectors: list[NumericVector], what: str = "elements"
) -> Type:
    """Gives the elements' type, and adds a vector for each number or boolean in it."""
    dtype = elements.dtype
    if dtype.names is not None:
        record_type = types.choose(dtype.names)
        fields = []
        for name in record_type.fields:
            if dtype[name].shape:
                raise SchemeError(
                    f"{who}: its field {name} is an array", kind="file", hint="save a field for each number"
                )
            fields.append(_take_columns(who, elements[name], types, vectors, f"in the field {name}"))
        return StructType(record_type, tuple(fields))
    element_type = U8 if dtype.kind == "b" else element_type_of(dtype)
    if element_type is None:
        raise SchemeError(
            f"{who}: it has {dtype} {what}",
            kind="file",
            hint="save numbers with parts of 64 bits at most, or booleans",
        )
    vectors.append(make_vector(element_type, elements.size))
    np.asarray(vectors[-1].writable()).reshape(elements.shape)[...] = elements
    return BOOL if dtype.kind == "b" else element_type


def array_of(who: str, elements: NDArray[Any], types: RecordTypes | None = None) -> Array:
    """A copy of what a library has read."""
    vectors: list[NumericVector] = []
    type_ = _take_columns(who, elements, types or RecordTypes(who, ()), vectors)
    return stored(type_, elements.shape, tuple(vectors))


@primitives.define("load-npy")
def load_npy(file: Any, *record_types: Any) -> Array:
    path = path_of("load-npy", file)
    who = f"load-npy: {path}"
    types = RecordTypes(who, record_types)
    with file_errors("load-npy", path), open(path, "rb") as stream:
        elements = _read_npy(stream)
    array = array_of(who, elements, types)
    types.check_all_used()
    return array


@primitives.define("save-npy")
def save_npy(file: Any, array: Any) -> Constant:
    path, elements = path_of("save-npy", file), elements_to_save("save-npy", array)
    # NumPy remarks on the later versions of its format, which long or Unicode field names need.
    with file_errors("save-npy", path), warnings.catch_warnings(action="ignore"):
        write_whole(path, lambda stream: np.save(stream, elements))
    return UNSPECIFIED


@primitives.define("load-npz")
def load_npz(file: Any, *record_types: Any) -> object:
    path = path_of("load-npz", file)
    types, entries = RecordTypes(f"load-npz: {path}", record_types), []
    # `zipfile` raises a RuntimeError for what is encrypted, or compressed in a way that it does not know.
    damage = zipfile.BadZipFile, zlib.error, RuntimeError
    with file_errors("load-npz", path, *damage), zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            name = member.removesuffix(".npy")
            with file_errors("load-npz", f"{path}: {name}", *damage), archive.open(member) as stream:
                elements = _read_npy(stream)
            entries.append(cons(String(name), array_of(f"load-npz: {path}: {name}", elements, types)))
    types.check_all_used()
    return to_list(entries)


@primitives.define("save-npz")
def save_npz(file: Any, table: object) -> Constant:
    path, arrays = path_of("save-npz", file), named_entries("save-npz", table)
    for name in arrays:
        if "\0" in name or "/" in name or "\\" in name:
            raise wrong_type("save-npz", "a name that a file could have, with no folder", String(name))

    def write(stream: IO[bytes]) -> None:
        """`numpy.savez` would take the names `file` and `allow_pickle` for its own parameters."""
        with zipfile.ZipFile(stream, "w") as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, elements_to_save("save-npz", array))

    with file_errors("save-npz", path), warnings.catch_warnings(action="ignore"):
        write_whole(path, write)
    return UNSPECIFIED
