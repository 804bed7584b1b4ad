"""Lets any procedure on the device capture an array.

A view of stored arrays, such as a transpose, is captured as it is and read in place. Anything else is stored
first, since the procedure may read its elements any number of times.
"""

from __future__ import annotations

from typing import Any

from schemecu.arrays import fusion
from schemecu.arrays.array import Array, stored_rule
from schemecu.arrays.evaluation import force
from schemecu.arrays.expression import Key, stage
from schemecu.arrays.staging.places import Staged
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Value
from schemecu.values.scalars import S64

_MOST_VIEWS = 4


def _store_all_but_views(array: Array, depth: int) -> None:
    rule = array.rule
    if array.vectors is not None:
        return
    is_view = not (rule.cost or rule.skeleton) and all(kind is S64 for kind in rule.inputs)
    if is_view and depth < _MOST_VIEWS:
        for operand in array.operands:
            _store_all_but_views(operand, depth + 1)
    else:
        force(array)


def _split(array: Array) -> tuple[Key, Any]:
    _store_all_but_views(array, 0)
    if array.vectors is not None:
        return ((stored_rule(array.type, len(array.shape)), ()),), (*array.shape, *array.vectors)
    outline = fusion.Outline(array)
    return outline.key, outline.inputs


def _assemble(key: Key, parts: list[Value]) -> Staged:
    rest = iter(parts)
    return stage(key, lambda _: next(rest))[-1]


register_capture(Array, _split, _assemble)
