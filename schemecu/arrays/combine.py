"""Folds and scans."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from schemecu.arrays import make
from schemecu.arrays.array import Array, Reach, Rule
from schemecu.arrays.elements import element_type, size_of
from schemecu.arrays.evaluation import delayed, execute
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.kernels.job import Plan
from schemecu.arrays.kernels.totals import LARGEST_BYTES, Totals, totals_of
from schemecu.arrays.procedures import Trial, take, take_procedure
from schemecu.arrays.reading import only_element
from schemecu.arrays.shapes import require_axis
from schemecu.arrays.staging.folds import Reduction, handed_over
from schemecu.arrays.staging.places import Staged
from schemecu.device import current
from schemecu.offload.ir import Value
from schemecu.offload.types import host_value
from schemecu.values.scalars import ELEMENT_TYPES, U64

_MOST_TOTALS = 256


class _Total(NamedTuple):
    """How a stored array was folded to a number with a built-in operator.

    The device is idle while the host works that out, so the next such fold goes straight to the plan.
    """

    initial: object
    plan: Plan
    totals: Totals


_rules: dict[Hashable, Rule] = {}
_last_totals: dict[Hashable, _Total] = {}


def _rule(
    who: str, operator: object, initial: object, array: Array, details: Any
) -> tuple[Rule, tuple[Any, ...]]:
    """`details` are a fold's, or say whether a scan includes each element."""
    captured, values = take_procedure(who, operator)
    start, start_values = take(initial)
    # A u64 that met an s64 would wrap, which would be wrong for min and max.
    is_unsigned = array.type is U64 and type(initial) is int and initial >= 0
    key = (who, captured, start, array.type, details, is_unsigned)
    rule = _rules.get(key)
    if rule is None:
        initial_type = U64 if is_unsigned else element_type(who, initial)
        is_fold = isinstance(details, FoldDetails)

        def stage(operator: Value, initial: Value, source: Staged) -> Staged:
            extents = source.extents[: len(source.extents) - details.axes] if is_fold else source.extents
            return Reduction(
                extents, handed_over, source, lambda b, x, y: b.call(operator, x, y), lambda _: initial
            )

        trial = Trial(who, captured, values)
        type_ = trial.closed_type(initial_type, array.type)
        skeleton = "fold" if is_fold else "scan"
        rule = _rules[key] = Rule(
            who, type_, (captured, start), (Reach.SOURCE,), stage, trial.cost, skeleton, details
        )
    return rule, values + start_values


def fold(operator: object, initial: object, array: Array, axes: int = 1, who: str = "array-fold") -> Array:
    """Along the last `axes` axes. Folding all of them gives rank 0."""
    if axes:
        require_axis(who, array)
    rule, values = _rule(who, operator, initial, array, FoldDetails(axes))
    shape = array.shape[: len(array.shape) - axes]
    if 0 not in array.shape:
        return delayed(rule, shape, values, (array,))
    return make.fill(shape, initial, rule.type) if shape else make.from_items(who, rule.type, (), [initial])


def fold_all(operator: object, initial: object, array: Array, who: str = "array-fold-all") -> Any:
    """The fold of all elements, as a Scheme value."""
    runtime, key = current.runtime(), None
    if array.vectors and type(initial) in (int, float) and hasattr(operator, "primitive_name"):
        key = (who, operator, array.type, array.shape)
        last = _last_totals.get(key)
        if last and last.initial is initial and not runtime.recording:
            leaves = last.totals.run(last.plan, (*array.shape, *array.vectors, initial))
            assert leaves, "a built-in operator captures no size that could change"
            return leaves[0]
    runtime.refuse_while_recording(who)
    axes = len(array.shape)
    rule, values = _rule(who, operator, initial, array, FoldDetails(axes, False, True))
    if 0 in array.shape or runtime.careful or size_of(rule.type) > LARGEST_BYTES:
        return only_element(fold(operator, initial, array, axes, who))
    totals = totals_of(runtime)

    def run(plan: Plan, inputs: Sequence[Any]) -> list[Any] | None:
        if key and values == (initial,) and rule.type in ELEMENT_TYPES:
            if len(_last_totals) == _MOST_TOTALS:
                _last_totals.clear()
            _last_totals[key] = _Total(initial, plan, totals)
        return totals.run(plan, inputs)

    return host_value(rule.type, execute(Array(rule, (), values, (array,)), run))


def scan(operator: object, initial: object, array: Array, inclusive: bool = True) -> Array:
    who = "array-scan" if inclusive else "array-prescan"
    require_axis(who, array)
    rule, values = _rule(who, operator, initial, array, inclusive)
    return delayed(rule, array.shape, values, (array,))
