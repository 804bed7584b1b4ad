"""Folds and scans."""

from __future__ import annotations

from cmath import isfinite
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import prod
from typing import Any

from schemecu.arrays.array import Array, Input, Nested, Reach, Rule, Shape
from schemecu.arrays.contexts import call_site, host
from schemecu.arrays.elements import element_type, needs_sign, size_of
from schemecu.arrays.kernels.folds import FoldDetails
from schemecu.arrays.kernels.job import Vectors
from schemecu.arrays.kernels.scans import ScanDetails
from schemecu.arrays.kernels.totals import LARGEST_BYTES, totals_of
from schemecu.arrays.operators import chunks
from schemecu.arrays.operators.algebra import Algebra
from schemecu.arrays.operators.combiners import Combiner, InOrder, Wide, doubled, regrouping
from schemecu.arrays.operators.monoids import SUM
from schemecu.arrays.operators.totals import WideSum
from schemecu.arrays.ops import make, scalars
from schemecu.arrays.ops.cast import cast
from schemecu.arrays.ops.shapes import reshape
from schemecu.arrays.passes.placement import FLATTENED, Flattened, place_operator, regular
from schemecu.arrays.procedures import Trial, take, take_procedure
from schemecu.arrays.run.evaluation import delayed, execute, force, postponed
from schemecu.arrays.staging import views
from schemecu.arrays.staging.folds import reduction
from schemecu.arrays.staging.measures import LOOP
from schemecu.arrays.staging.places import Extents, Staged
from schemecu.caches import MOST_ENTRIES, Cache
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.types import StructType, Type, host_value
from schemecu.scheme.builtins import arithmetic
from schemecu.values.atoms import boolean
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, S64


@dataclass(frozen=True, eq=False)
class _Operator:
    """An operator and an initial value, for elements of one type. There is one object for each."""

    who: str
    inputs: tuple[CaptureShape, CaptureShape]
    algebra: Algebra
    cost: int

    @cached_property
    def in_f64(self) -> _Operator:
        return replace(self, algebra=doubled(self.algebra))


_operators: Cache[Hashable, _Operator | Flattened] = Cache()
# The rules for folds to a number, except those that hold the line of their call.
_total_rules: Cache[Hashable, Rule] = Cache()


def _signed_if_needed(who: str, initial: object, array: Array) -> Array:
    return cast(host(who), array, S64) if needs_sign(initial, array.type) else array


def _examined(
    who: str, operator: object, initial: object, element: Type
) -> tuple[_Operator | Flattened, tuple[Any, ...]]:
    """With the values that the two have captured."""
    captured, values = take_procedure(who, operator)
    start, start_values = take(initial)
    key = (who, captured, start, element)
    found = _operators.get(key)
    if found is None:
        if who.endswith("-left") and isinstance(initial, Array | Nested | NumericVector):
            return FLATTENED, ()
        element_type(who, initial)
        trial = Trial(who, captured, values)
        staged = trial.unit.captured(start, start_values)
        algebra = place_operator(trial, lambda _: staged, element)
        found = algebra if algebra is FLATTENED else _Operator(who, (captured, start), algebra, trial.cost)
        _operators[key] = found
    return found, values + start_values


def _placed(combiner: Combiner) -> Combiner:
    """Calls share their kernels, unless an error would need the line."""
    return type(combiner)(combiner.who, combiner.algebra, call_site()) if combiner.can_fail else combiner


def _combiner(operator: _Operator, initial: object, rows: int, length: int) -> Combiner | None:
    """None if the operator has to be tested."""
    return _combiner_from(operator, initial if type(initial) is int else None, rows, length)


@lru_cache(MOST_ENTRIES)
def _combiner_from(operator: _Operator, initial: int | None, rows: int, length: int) -> Combiner | None:
    who, algebra = operator.who, operator.algebra
    if who.endswith("-left") or chunks.goes_in_order(algebra, rows, length):
        return InOrder(who, algebra)
    return regrouping(algebra, initial, length)(who, algebra) if algebra.is_associative else None


@lru_cache(MOST_ENTRIES)
def _fold_rule(
    operator: _Operator, combiner: Combiner, axes: int, to_host: bool = False, is_finished: bool = True
) -> Rule:
    def stage(procedure: Value, initial: Value, source: Staged) -> Staged:
        return reduction(source.extents[: len(source.extents) - axes], combiner, procedure, initial, source)

    type_ = operator.algebra.state if is_finished else combiner.accumulator
    to_host = to_host and size_of(combiner.accumulator) <= LARGEST_BYTES
    details = FoldDetails(combiner, axes, to_host=to_host)
    return Rule(operator.who, type_, operator.inputs, (Reach.SOURCE,), stage, operator.cost, "fold", details)


@lru_cache(MOST_ENTRIES)
def _scan_rule(operator: _Operator, combiner: Combiner, inclusive: bool) -> Rule:
    def stage(procedure: Value, initial: Value, source: Staged) -> Staged:
        return reduction(source.extents, combiner, procedure, initial, source)

    type_, details = operator.algebra.state, ScanDetails(combiner, inclusive)
    return Rule(operator.who, type_, operator.inputs, (Reach.SOURCE,), stage, operator.cost, "scan", details)


@lru_cache(MOST_ENTRIES)
def _chunk_rule(
    operator: _Operator, site: Position, method: Callable[..., Value], rank: int, is_indexed: bool, count: int
) -> Rule:
    combiner = Combiner(operator.who, operator.algebra, site)

    def stage(procedure: Value, initial: Value, *parts: Any) -> Staged:
        def element(builder: Builder, at: Extents) -> Value:
            row = chunks.Row(builder, combiner, procedure, initial, at[: rank - is_indexed])
            return method(row, *at[rank - is_indexed :], *parts[rank:])

        return views.indexed(parts[:rank], element)

    inputs: tuple[Input, ...] = (*operator.inputs, *[S64] * rank)
    reach = (Reach.REPEATED,) * count
    type_ = chunks.type_given_by(method, operator.algebra)
    return Rule(operator.who, type_, inputs, reach, stage, operator.cost + LOOP)


@dataclass
class _Chunked(chunks.Chunked[Array]):
    operator: _Operator
    values: tuple[Any, ...]
    site: Position

    def computed(
        self, each: chunks.Each, method: Callable[..., Value], source: Array, *others: Array
    ) -> Array:
        *outer, length = source.shape
        shape = (*outer, *{"chunk": [chunks.chunks_in(length)], "element": [length], "row": []}[each])
        rule = _chunk_rule(self.operator, self.site, method, len(shape), each != "row", 1 + len(others))
        return _stored(delayed(rule, shape, (*self.values, *shape), (source, *others)))

    def in_order(self, source: Array) -> Array:
        combiner = InOrder(self.operator.who, self.operator.algebra.on_states(), self.site)
        return _stored(
            delayed(_scan_rule(self.operator, combiner, True), source.shape, self.values, (source,))
        )

    def scanned_totals(self, totals: Array) -> Array:
        return self.in_order(totals) if totals.shape[-1] <= chunks.LONGEST_IN_ORDER else self.scanned(totals)

    def if_near(self, drifts: Array, ends: Array, otherwise: Callable[[], Array]) -> Array:
        sums = regular(fold(arithmetic.primitives["+"], 0.0, drifts))
        return ends if fold_all(arithmetic.primitives["max"], 0.0, sums) <= 1 else otherwise()


def _stored(array: Array) -> Array:
    force(array)
    return array


def _fold_by_chunks(arrays: _Chunked, source: Array) -> Vectors:
    return force(arrays.computed("row", chunks.Row.last, source, arrays.ends(source)))


def _scan_by_chunks(arrays: _Chunked, inclusive: bool, source: Array) -> Vectors:
    return force(arrays.scanned(source, inclusive))


def _folded(
    operator: _Operator | Flattened, values: tuple[Any, ...], initial: object, array: Array, shape: Shape
) -> Array | Flattened:
    """`shape` is the array's, without the axes that are folded."""
    if operator is FLATTENED:
        return operator
    who, state, length = operator.who, operator.algebra.state, prod(array.shape[len(shape) :])
    if 0 in array.shape:
        return make.fill(shape, initial, state) if shape else make.from_items(who, state, (), [initial])
    if combiner := _combiner(operator, initial, prod(shape), length):
        rule = _fold_rule(operator, _placed(combiner), len(array.shape) - len(shape))
        return delayed(rule, shape, values, (array,))
    arrays = _Chunked(operator, values, call_site())
    return postponed(who, state, shape, _fold_by_chunks, (arrays,), reshape(array, (*shape, length)))


def fold(
    operator: object, initial: object, array: Array, who: str = "array-fold", axes: int = 1
) -> Array | Flattened:
    """Along so many of the last axes."""
    array = _signed_if_needed(who, initial, array)
    return _folded(*_examined(who, operator, initial, array.type), initial, array, array.shape[:-axes])


def _on_host(type_: Type, leaves: Sequence[Any]) -> object:
    """A sum of integers comes in two words, and need not fit one."""
    if isinstance(type_, StructType):
        return host_value(type_, leaves) if type_.record_type else WideSum.on_host(*leaves)
    return boolean(leaves[0]) if type_ is BOOL else leaves[0]


def _total_rule(operator: _Operator, initial: object, shape: Shape) -> Rule | None:
    """None if there is no element, or the operator has to be tested."""
    combiner = _combiner(operator, initial, 1, prod(shape)) if all(shape) else None
    if combiner is None:
        return None
    is_wide_sum = type(combiner) is Wide and operator.algebra.is_one(SUM)
    to_host = type(combiner) is not InOrder and not current.runtime().careful
    return _fold_rule(
        operator, combiner if is_wide_sum else _placed(combiner), len(shape), to_host, not is_wide_sum
    )


def fold_all(
    operator: object, initial: object, array: Array, who: str = "array-fold-all", in_f64: bool = False
) -> Any:
    """The fold of all elements, as a Scheme value, or `FLATTENED`. The device is idle meanwhile.

    If a total in f32 is not finite, the fold is made again `in_f64`, which has the host's range.
    """
    runtime, integer = current.runtime(), initial if type(initial) is int else None
    if runtime.recording:
        runtime.refuse_while_recording(who)
    if integer:
        array = _signed_if_needed(who, integer, array)
    (captured, values), (start, start_values) = take(operator), take(initial)
    key = who, captured, start, integer, array.type, array.shape, in_f64
    values += start_values
    if (rule := _total_rules.get(key)) is not None:
        algebra = rule.details.combiner.algebra
    else:
        found, _ = _examined(who, operator, initial, array.type)
        if found is FLATTENED:
            return found
        found = found.in_f64 if in_f64 else found
        algebra, rule = found.algebra, _total_rule(found, initial, array.shape)
        if rule and rule.details.combiner.position is None:
            _total_rules[key] = rule
    total = Array(rule, (), values, (array,)) if rule else regular(_folded(found, values, initial, array, ()))
    if rule and rule.details.to_host:
        leaves = execute(total, totals_of(runtime).run)
    else:
        leaves = [vector.read[0] for vector in force(total)]
    if algebra.accumulates_f32 and not all(map(isfinite, leaves)):
        return fold_all(operator, initial, array, who, in_f64=True)
    return _on_host(total.type, leaves)


def deferred_total(operator: object, initial: object, array: Array, who: str) -> object:
    """What `fold_all` gives, with its numbers left on the device."""
    array = _signed_if_needed(who, initial, array)
    found, values = _examined(who, operator, initial, array.type)
    if found is FLATTENED:
        return found
    if not array.size:
        return scalars.deferred(regular(_folded(found, values, initial, array, ())))
    if not (combiner := _combiner(found, initial, 1, array.size)):
        return fold_all(operator, initial, array, who)  # The operator's test is waited for anyway.
    combiner = replace(_placed(combiner), must_be_finite=found.algebra.accumulates_f32)
    return scalars.deferred(delayed(_fold_rule(found, combiner, len(array.shape)), (), values, (array,)))


def scan(operator: object, initial: object, array: Array, who: str = "array-scan") -> Array | Flattened:
    array = _signed_if_needed(who, initial, array)
    found, values = _examined(who, operator, initial, array.type)
    if found is FLATTENED:
        return found
    shape, inclusive = array.shape, who != "array-prescan"
    if combiner := _combiner(found, initial, prod(shape[:-1]), shape[-1] if array.size else 0):
        return delayed(_scan_rule(found, _placed(combiner), inclusive), shape, values, (array,))
    arrays = _Chunked(found, values, call_site())
    return postponed(who, found.algebra.state, shape, _scan_by_chunks, (arrays, inclusive), array)
