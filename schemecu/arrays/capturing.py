"""Lets any procedure on the device capture an array.

A view of stored arrays, such as a transpose, is captured as it is and read in place. Anything else is stored
first, since the procedure may read its elements any number of times. If an element fails, the array cannot be
stored, and is captured as code: then its error is raised only where that element is read. So is one
that the device has no room for, unless its procedure loops. `deferring` has one more exception.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from schemecu.arrays.array import Array
from schemecu.arrays.kernels.expression import Key, count_of, stage
from schemecu.arrays.ops import deferring
from schemecu.arrays.ops.deferring import DeferredOperand
from schemecu.arrays.passes import fusion
from schemecu.arrays.run.evaluation import attempt, has_room
from schemecu.arrays.staging.measures import LOOP
from schemecu.arrays.staging.places import Staged
from schemecu.arrays.tracing.lanes import in_one_thread
from schemecu.offload.capturable import with_units
from schemecu.offload.capture import register_capture
from schemecu.offload.shape_finder import Taken
from schemecu.offload.shapes import CaptureShape
from schemecu.values.scalars import S64

_MOST_VIEWS = 4


def _can_be_code(array: Array) -> bool:
    return not array.rule.skeleton and fusion.can_be_inlined(array)


def _try_storing(array: Array) -> bool:
    if not has_room(array) and array.rule.cost < LOOP and _can_be_code(array):
        return False
    if error := attempt(array):
        array.unlift()
        if not _can_be_code(array):
            array.fail(error)
    return error is None


def _store_all_but_views(array: Array, depth: int, as_code: set[Array]) -> None:
    rule = array.rule
    if array.vectors is not None or array in as_code:
        return
    is_view = not (rule.cost or rule.skeleton) and rule.inputs.count(S64) == len(rule.inputs)
    if not (is_view and depth < _MOST_VIEWS) and not _try_storing(array):
        as_code.add(array)
    for operand in array.operands:
        _store_all_but_views(operand, depth + 1, as_code)


def _store(array: Array) -> set[Array]:
    """It gives those that could not be stored."""
    as_code: set[Array] = set()
    try:
        deferring.captures.append(None)
        _store_all_but_views(array, 0, as_code)
    finally:
        deferring.captures.pop()
    return as_code


def _grouped(key: Key, inputs: Sequence[Any]) -> Iterator[Any]:
    """One part for each input of each rule."""
    rest = iter(inputs)
    for rule, _ in key:
        for kind in rule.inputs:
            yield (
                Taken(kind, tuple(islice(rest, count_of(kind))))
                if isinstance(kind, CaptureShape)
                else next(rest)
            )


def _with_units(array: Array, parts: Sequence[Any]) -> Sequence[Any]:
    return with_units(parts) if 1 in array.shape else parts


def _split(array: Array) -> tuple[Key | DeferredOperand, Any]:
    if (capture := deferring.captures[-1]) and (deferred := capture.key_of(array)):
        return deferred, _with_units(array, array.shape)
    if array.as_captured:
        return array.as_captured
    as_code = array.vectors is None and _store(array)
    key, inputs = fusion.key_and_inputs(array)
    if as_code:
        return key, _with_units(array, list(_grouped(key, inputs)))
    array.as_captured = key, _with_units(array, inputs)
    return array.as_captured


def _assemble(key: Key | DeferredOperand, parts: list[Any]) -> Staged:
    if isinstance(key, DeferredOperand):
        return deferring.placeholder(key, tuple(parts))
    rest = iter(parts)
    staged = stage(key, lambda _: next(rest))[-1]
    return in_one_thread(staged) if any(rule.cost for rule, _ in key) else staged


register_capture(Array, _split, _assemble, is_immutable=True)


class Fused(NamedTuple):
    """An array of which each element is read about once, so that it need not be stored."""

    array: Array


def _store_what_cannot_fuse(array: Array) -> None:
    for operand in array.operands:
        if operand.rule.skeleton or operand.rule.cost >= LOOP or operand.uses > 1:
            _store(operand)
        else:
            _store_what_cannot_fuse(operand)


def _split_fused(fused: Fused) -> tuple[Key | DeferredOperand, Any]:
    array = fused.array
    if array.vectors is not None or array.uses or array.rule.cost >= LOOP or not _can_be_code(array):
        return _split(array)
    _store_what_cannot_fuse(array)
    key, inputs = fusion.key_and_inputs(array)
    return key, list(_grouped(key, inputs))


register_capture(Fused, _split_fused, _assemble, is_immutable=True)
