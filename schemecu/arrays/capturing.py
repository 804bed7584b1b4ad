"""Lets any procedure on the device capture an array.

A view of stored arrays, such as a transpose, is captured as it is and read in place. Anything else is stored
first, since the procedure may read its elements any number of times. If an element fails, the array cannot be
stored, and is captured as code: then its error is raised only where that element is read.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from schemecu.arrays import fusion
from schemecu.arrays.array import Array, stored_rule
from schemecu.arrays.evaluation import attempt, force
from schemecu.arrays.expression import Key, count_of, stage
from schemecu.arrays.staging.places import Staged
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Value
from schemecu.offload.shapes import Shape as Captured
from schemecu.offload.walk import Taken
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

_MOST_VIEWS = 4


def _failure(array: Array) -> SchemeError | None:
    """Like `attempt`, but waits for earlier launches only once something has failed."""
    try:
        force(array)
    except SchemeError as first:
        own = attempt(array)
        if own is None or (own.position, own.backtrace) != (first.position, first.backtrace):
            raise
        return own
    return None


def _store_all_but_views(array: Array, depth: int, failing: set[Array]) -> None:
    rule = array.rule
    if array.vectors is not None or array in failing:
        return
    is_view = not (rule.cost or rule.skeleton) and all(kind is S64 for kind in rule.inputs)
    if not (is_view and depth < _MOST_VIEWS) and (error := _failure(array)):
        failing.add(array)
        if rule.skeleton:
            array.fail(error)
    for operand in array.operands:
        _store_all_but_views(operand, depth + 1, failing)


def _grouped(key: Key, inputs: Sequence[Any]) -> Iterator[Any]:
    """One part for each input of each rule."""
    rest = iter(inputs)
    for rule, _ in key:
        for kind in rule.inputs:
            yield (
                Taken(kind, tuple(islice(rest, count_of(kind)))) if isinstance(kind, Captured) else next(rest)
            )


def _split(array: Array) -> tuple[Key, Any]:
    failing: set[Array] = set()
    _store_all_but_views(array, 0, failing)
    if array.vectors is not None:
        return ((stored_rule(array.type, len(array.shape)), ()),), (*array.shape, *array.vectors)
    outline = fusion.Outline(array)
    key = outline.key
    return key, list(_grouped(key, outline.inputs)) if failing else outline.inputs


def _assemble(key: Key, parts: list[Value]) -> Staged:
    rest = iter(parts)
    return stage(key, lambda _: next(rest))[-1]


register_capture(Array, _split, _assemble)
