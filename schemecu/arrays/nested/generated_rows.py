"""A map over the rows of regular arrays, as an `array-generate` over their indices and those of its results.

    (array-map (lambda (row) (array-map (lambda (other) (dot row other)) (array-rows b))) (array-rows a))

becomes `(array-generate (list n m) (lambda (i j) (dot (array-row a i) (array-row b j))))`. That suits folds
inside loops and inside other arrays, which `regular_rows` cannot take out.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod
from typing import Any

from schemecu.arrays.array import Array, Shape
from schemecu.arrays.ops import maps
from schemecu.arrays.ops.lifting import evaluator
from schemecu.arrays.passes.placement import FLATTENED, place
from schemecu.arrays.procedures import Native, Trial, take
from schemecu.arrays.staging import views
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.arrays.tracing.kinds import ArrayKind, conformed, kind_of
from schemecu.arrays.tracing.lanes import WHO
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.unit import LONGEST_VECTOR
from schemecu.values.position import Position
from schemecu.values.scalars import S64

# A fold may be left to one thread if there are this many, or if rows are no longer than this.
_ENOUGH_THREADS = 1 << 14
_SHORT_ROW = 256
# What a call does before its result may be repeated for each element. This much hides behind reading one.
MOST_REPEATED = 100

# What gives the extents of a row's result, from the captured values.
_extents: Cache[CaptureShape, Callable[..., Shape] | None] = Cache()


@lru_cache(MOST_ENTRIES)
def _emitter(count: int, position: Position) -> Callable[..., Value]:
    def emit(builder: Builder, procedure: Value, *rest: Any) -> Value:
        """Takes so many arrays and the index of a row, and then any coordinates in the row's result."""
        arrays, (row, *at) = rest[:count], rest[count:]
        with builder.at(position):
            rows = [views.row(each, row) if each.extents[1:] else each.at(builder, row) for each in arrays]
            value = builder.call(procedure, *rows)
            kind = kind_of(builder, value)
            value = conformed(builder, value, kind) if isinstance(kind, ArrayKind) else value
            return value.at(builder, *at) if at and isinstance(value, Staged) else value

    return emit


def _extents_of_result(trial: Trial) -> Callable[..., Shape] | None:
    found: list[Extents | None] = [None]

    def try_row(builder: Builder, row: Value) -> Value | None:
        value = builder.call(trial.procedure, row)
        if not isinstance(value, Staged):
            found.append(())
            return value
        found.append(value.extents if value.extents and trial.cost <= MOST_REPEATED else None)
        return None

    unit = trial.run((S64,), try_row).unit
    if trial.refusal or place(trial) is FLATTENED or unit.pinned or (extents := found[-1]) is None:
        return None
    return evaluator(unit, extents) if all(map(unit.spelling, extents)) else None


def mapped(procedure: object, arrays: Sequence[Array], position: Position) -> Array | None:
    """The results for the first axis of some arrays, stacked. None if they are better had in another way."""
    native = Native(_emitter(len(arrays), position), procedure, *arrays)
    captured, values = take(native)
    if captured not in _extents:
        _extents[captured] = _extents_of_result(Trial(WHO, captured, values))
    with suppress(ArithmeticError):
        if evaluate := _extents[captured]:
            shape = (arrays[0].shape[0], *evaluate(*values))
            is_short = all(prod(each.shape[1:]) <= _SHORT_ROW for each in arrays)
            if min(shape) > 0 and (1 if is_short else _ENOUGH_THREADS) <= prod(shape) <= LONGEST_VECTOR:
                return None if (made := maps.try_generate(shape, native)) is FLATTENED else made
    return None
