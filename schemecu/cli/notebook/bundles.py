"""A value in the formats that a notebook can show: text always, and a picture if it has the shape of one."""

from __future__ import annotations

import base64
import html
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.arrays.array import Array
from schemecu.cli.repl.display import shown
from schemecu.interop.host_arrays import dtype_of, elements_of
from schemecu.interop.pictures import is_picture, picture_of

# A larger array is not computed and fetched merely because it is a cell's value.
_MOST_FETCHED = 1 << 26
_LONGEST_SIDE = 2048
_SMALL_PICTURE_SIDE = 128
_MOST_NUMBERS = 200


def _stretched(elements: NDArray[Any]) -> NDArray[Any]:
    """Values beyond a picture's range are spread from black to white, where `save-image` would clamp them."""
    finite = elements[np.isfinite(elements)].astype(np.float64)
    if not finite.size:
        return elements
    low, high = float(finite.min()), float(finite.max())
    if low == high or (low >= 0 and high <= (1 if elements.dtype.kind in "fb" else 255)):
        return elements
    # Halved, so that the widest range does not overflow.
    return (elements.astype(np.float64) / 2 - low / 2) / (high / 2 - low / 2)


def _png(array: Array) -> str:
    step = -(-max(array.shape[:2]) // _LONGEST_SIDE)
    file = io.BytesIO()
    picture_of("showing an array", _stretched(elements_of(array)[::step, ::step])).save(file, "png")
    return base64.b64encode(file.getvalue()).decode("ascii")


def bundle_of(value: object, width: int) -> dict[str, str]:
    """By MIME type."""
    bundle = {"text/plain": shown(value, width)}
    if isinstance(value, Array) and value.size <= _MOST_FETCHED and is_picture(value.shape, dtype_of(value)):
        bundle["image/png"] = _png(value)
        if value.size <= _MOST_NUMBERS:
            # A front end shows only its favourite format, and of a small matrix the numbers matter most.
            side = "height" if value.shape[0] > value.shape[1] else "width"
            bundle["text/html"] = (
                f"<pre>{html.escape(bundle['text/plain'])}</pre>"
                f'<img {side}="{_SMALL_PICTURE_SIDE}" style="image-rendering: pixelated" '
                f'src="data:image/png;base64,{bundle["image/png"]}">'
            )
    return bundle
