"""`(schemecu io)`: NumPy's files, and pictures."""

from __future__ import annotations

import errno
import io
import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays import printing  # noqa: F401
from schemecu.arrays.array import Array, stored
from schemecu.interop.host_arrays import element_type_of, elements_of, type_of
from schemecu.interop.record_types import RecordTypes
from schemecu.offload.types import StructType, Type, leaf_types
from schemecu.toolchain.extras import require
from schemecu.values.atoms import UNSPECIFIED, Constant
from schemecu.values.data import text_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BF16, BOOL, U8

primitives = Primitives()

# NumPy's own limit is passed by records of a few hundred fields.
_MOST_HEADER_BYTES = 1 << 22


@contextmanager
def _file_errors(who: str, path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, MemoryError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SchemeError(f"{who}: {path}: {cause}", kind="file") from error


def _write_whole(path: str, write: Callable[[IO[bytes]], None]) -> None:
    """A write that fails leaves an earlier file as it was."""
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        # A pipe or a device must be written, not replaced, and the writers want to seek.
        write(contents := io.BytesIO())
        with open(path, "wb") as file:
            file.write(contents.getbuffer())
        return
    if exists and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    path = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(path), f".schemecu-{os.urandom(6).hex()}.part")
    try:
        with open(partial, "wb") as file:
            write(file)
        if exists:
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def _elements(who: str, array: object) -> NDArray[Any]:
    if not isinstance(array, NumericVector | Array):
        raise wrong_type(who, "a numeric vector, or an array that is not ragged", array)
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


@primitives.define("load-npy")
def load_npy(file: Any, *record_types: Any) -> Array:
    path = text_of("load-npy", file)
    who = f"load-npy: {path}"
    types = RecordTypes(who, record_types)
    with _file_errors("load-npy", path), open(path, "rb") as stream:
        elements = _read_npy(stream)
    vectors: list[NumericVector] = []
    type_ = _take_columns(who, elements, types, vectors)
    types.check_all_used()
    return stored(type_, elements.shape, tuple(vectors))


@primitives.define("save-npy")
def save_npy(file: Any, array: Any) -> Constant:
    path, elements = text_of("save-npy", file), _elements("save-npy", array)
    # NumPy remarks on the later versions of its format, which long or Unicode field names need.
    with _file_errors("save-npy", path), warnings.catch_warnings(action="ignore"):
        _write_whole(path, lambda stream: np.save(stream, elements))
    return UNSPECIFIED


def is_picture(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and all(shape) and len(shape) >= 2 and shape[2:] in ((), (3,), (4,))


def picture_of(who: str, elements: NDArray[Any]) -> Any:
    """A Pillow image. Floats run from 0 to 1, integers from 0 to 255, and the rest is clamped."""
    if elements.dtype.names is not None:
        raise SchemeError(
            f"{who}: expected numbers or booleans, got records", hint="take one field with array-map"
        )
    if elements.dtype.kind == "c":
        raise SchemeError(f"{who}: expected real numbers, got complex ones", hint="map magnitude over them")
    if not is_picture(elements.shape, elements.dtype):
        raise SchemeError(
            f"{who}: expected the shape (HEIGHT WIDTH), (HEIGHT WIDTH 3) or (HEIGHT WIDTH 4), "
            "with no extent 0, got",
            to_list(elements.shape),
            hint="array-reshape gives it another",
        )
    levels = np.nan_to_num(elements.astype(np.float64))
    levels = levels.clip(0, 1) * 255 if elements.dtype.kind in "fb" else levels.clip(0, 255)
    return require(who, "PIL.Image", "images").fromarray(levels.round().astype(np.uint8))


@primitives.define("save-image")
def save_image(file: Any, array: Any) -> Constant:
    path, images = text_of("save-image", file), require("save-image", "PIL.Image", "images")
    kind = images.registered_extensions().get(os.path.splitext(path)[1].lower())
    if kind not in images.SAVE:
        raise SchemeError(
            f"save-image: {path}: its ending names no format", kind="file", hint="end it in .png"
        )
    picture = picture_of("save-image", _elements("save-image", array))
    with _file_errors("save-image", path):
        _write_whole(path, lambda stream: picture.save(stream, kind))
    return UNSPECIFIED
