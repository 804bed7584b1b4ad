"""`(schemecu io)`: NumPy's files, and pictures. The Scheme side turns vectors and shapes into arrays."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from schemecu.interop.extras import require
from schemecu.interop.imported import element_type_of
from schemecu.values.atoms import UNSPECIFIED, Constant, boolean
from schemecu.values.data import MultipleValues, from_list, text_of, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import F32, U8

primitives = Primitives()


@contextmanager
def _file_errors(who: str, path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or error
        raise SchemeError(f"{who}: {path}: {cause}", kind="file") from error


def _write_whole(path: str, write: Callable[[IO[bytes]], None]) -> None:
    """A write that fails leaves an earlier file as it was."""
    path = os.path.realpath(path)
    partial = f"{path}.{os.getpid()}.part"
    try:
        with open(partial, "wb") as file:
            write(file)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def as_numpy(vector: NumericVector, shape: Any, is_boolean: Any) -> NDArray[Any]:
    elements = np.asarray(vector.readable()).reshape(from_list("shape", shape))
    return elements if is_boolean is None else elements.astype(bool)


@primitives.define("read-npy")
def read_npy(file: Any) -> MultipleValues:
    """The elements in C order, the shape, and whether they stand for booleans."""
    path = text_of("load-npy", file)
    with _file_errors("load-npy", path), open(path, "rb") as stream:
        if stream.read(6) != np.lib.format.MAGIC_PREFIX:
            raise ValueError("it is not a .npy file")
        stream.seek(0)
        try:
            stored = np.lib.format.read_array(stream, allow_pickle=False)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise ValueError("it holds pickled objects, and loading those could run any code") from error
    element_type = {"b1": U8, "f2": F32}.get(stored.dtype.str[1:]) or element_type_of(stored.dtype)
    if element_type is None:
        raise SchemeError(
            f"load-npy: {path}: it has {stored.dtype} elements",
            kind="file",
            hint="save integers, floats or booleans",
        )
    vector = make_vector(element_type, stored.size)
    np.asarray(vector.writable()).reshape(stored.shape)[...] = stored
    return MultipleValues((vector, to_list(stored.shape or (1,)), boolean(stored.dtype == bool)))


@primitives.define("write-npy")
def write_npy(file: Any, vector: NumericVector, shape: Any, is_boolean: Any) -> Constant:
    path, elements = text_of("save-npy", file), as_numpy(vector, shape, is_boolean)
    with _file_errors("save-npy", path):
        _write_whole(path, lambda stream: np.save(stream, elements))
    return UNSPECIFIED


def picture_of(who: str, elements: NDArray[Any]) -> Any:
    """A Pillow image. Floats run from 0 to 1, integers from 0 to 255, and the rest is clamped."""
    if not elements.size or not (elements.ndim == 2 or (elements.ndim == 3 and elements.shape[2] in (3, 4))):
        raise SchemeError(
            f"{who}: expected the shape (HEIGHT WIDTH), (HEIGHT WIDTH 3) or (HEIGHT WIDTH 4), "
            "with no extent 0, got",
            to_list(elements.shape),
        )
    levels = np.nan_to_num(elements.astype(np.float64))
    levels = levels.clip(0, 1) * 255 if elements.dtype.kind in "fb" else levels.clip(0, 255)
    return require(who, "PIL.Image", "images").fromarray(levels.round().astype(np.uint8))


@primitives.define("write-image")
def write_image(file: Any, vector: NumericVector, shape: Any, is_boolean: Any) -> Constant:
    path = text_of("save-image", file)
    picture = picture_of("save-image", as_numpy(vector, shape, is_boolean))
    images = require("save-image", "PIL.Image", "images")
    kind = images.registered_extensions().get(os.path.splitext(path)[1].lower())
    if kind not in images.SAVE:
        raise SchemeError(
            f"save-image: {path}: its ending names no format", kind="file", hint="end it in .png"
        )
    with _file_errors("save-image", path):
        _write_whole(path, lambda stream: picture.save(stream, kind))
    return UNSPECIFIED
