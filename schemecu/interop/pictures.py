"""Arrays as pictures, through Pillow."""

from __future__ import annotations

import os
import struct
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays.array import Array
from schemecu.interop.file_access import file_errors, write_whole
from schemecu.interop.npy_files import array_of, elements_to_save
from schemecu.toolchain.extras import require
from schemecu.values.atoms import UNSPECIFIED, Constant
from schemecu.values.data import path_of, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()

# Pillow's modes whose levels are an array's as they stand.
_PLAIN_MODES = ("L", "RGB", "RGBA", "I", "I;16", "I;16B", "I;16L", "F")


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
    path, images = path_of("save-image", file), require("save-image", "PIL.Image", "images")
    kind = images.registered_extensions().get(os.path.splitext(path)[1].lower())
    if kind not in images.SAVE:
        raise SchemeError(
            f"save-image: {path}: its ending names no format", kind="file", hint="end it in .png"
        )
    picture = picture_of("save-image", elements_to_save("save-image", array, keeps_type=False))
    with file_errors("save-image", path, struct.error):
        write_whole(path, lambda stream: picture.save(stream, kind))
    return UNSPECIFIED


@primitives.define("load-image")
def load_image(file: Any) -> Array:
    who = "load-image"
    path, images = path_of(who, file), require(who, "PIL.Image", "images")
    images.init()
    # PostScript is a program, which Pillow would have Ghostscript run.
    formats = [each for each in images.ID if each != "EPS"]
    with (
        file_errors(who, path, images.DecompressionBombError, SyntaxError),
        warnings.catch_warnings(action="ignore"),
        images.open(path, formats=formats) as opened,
    ):
        picture = require(who, "PIL.ImageOps", "images").exif_transpose(opened)
        if picture.mode not in _PLAIN_MODES:
            picture = picture.convert(
                "RGBA" if picture.has_transparency_data else "L" if picture.mode == "1" else "RGB"
            )
        return array_of(f"{who}: {path}", np.asarray(picture))
