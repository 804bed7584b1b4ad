"""How an array is shown. Of a large one, only the elements that are shown are fetched.

#<array f32 (2 3)
  ((1.0 2.0 3.0)
   (4.0 5.0 6.0))>
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import prod
from operator import mul
from typing import Any

from schemecu.arrays.array import Array, Shape, representation, spelled
from schemecu.arrays.mutable import MutableArray
from schemecu.arrays.ops import reading, shapes
from schemecu.arrays.ops.mutable import snapshot
from schemecu.arrays.run.evaluation import force
from schemecu.offload.types import host_value
from schemecu.scheme.printer import written
from schemecu.values.numbers import Complex
from schemecu.values.scalars import F64, ScalarType, rounded

_MOST_SHOWN = 200
_AT_EACH_END = 3


def _shown_shape(array: Array) -> Shape:
    if array.size <= _MOST_SHOWN and max(array.shape, default=0) <= _MOST_SHOWN:
        return array.shape
    kept = 2 * (_AT_EACH_END if len(array.shape) <= 3 else 1)
    return tuple(min(extent, kept) for extent in array.shape)


def _shown_items(array: Array, shown: Shape) -> list[Any]:
    if shown == array.shape or not array.size:
        return reading.items(array)
    if not reading.is_worth_storing(array):
        return reading.items(reading.glimpse(shapes.corners(array, shown)))
    ends = [
        [index if 2 * index < kept else extent - kept + index for index in range(kept)]
        for kept, extent in zip(shown, array.shape, strict=True)
    ]
    strides = [prod(array.shape[axis + 1 :]) for axis in range(len(shown))]
    flats = [sum(map(mul, at, strides)) for at in product(*ends)]
    return [host_value(array.type, [each.peek(flat, flat + 1)[0] for each in force(array)]) for flat in flats]


def _nested(words: Iterator[str], shown: Shape, whole: Shape, indent: int) -> str:
    if not shown:
        return next(words)
    parts = [_nested(words, shown[1:], whole[1:], indent + 1) for _ in range(shown[0])]
    if shown[0] < whole[0]:
        parts.insert(shown[0] // 2, "...")
    return "(" + (" " if len(shown) == 1 else "\n" + " " * (indent + 1)).join(parts) + ")"


def _shortened(number: Any, type_: ScalarType) -> Any:
    """With the fewest digits that tell it from others of its type, where a double would show seventeen."""
    if type(number) is Complex:
        return Complex(_shortened(number.real, type_), _shortened(number.imag, type_))
    if type_.is_half and number.is_integer() and abs(number) < 1 << 24:
        return number
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((each for each in candidates if rounded(each, type_) == number), number)


def printed(array: Array, kind: str = "array") -> str:
    shown = _shown_shape(array)
    items = _shown_items(array, shown)
    if isinstance(array.type, ScalarType) and array.type.is_inexact and array.type.part is not F64:
        items = [_shortened(item, array.type.part) for item in items]
    words = [written(item) for item in items]
    if len(shown) > 1:
        widest = max(map(len, words), default=0)
        words = [word.rjust(widest) for word in words]
    gap = "\n  " if len(shown) > 1 else " "
    return f"#<{kind} {array.type} {spelled(array.shape)}{gap}{_nested(iter(words), shown, array.shape, 2)}>"


representation.register(Array, printed)
representation.register(MutableArray, lambda array: printed(snapshot(array), "mutable-array"))
