"""What the value of a stretch becomes: columns, constants, and bundles of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from schemecu.arrays.array import Input
from schemecu.arrays.inner.lists import depth_of
from schemecu.arrays.nested.columns import Form
from schemecu.arrays.nested.kinds import ArrayKind, Kind, as_staged, blank, conformed, join_kinds, kind_of
from schemecu.arrays.nested.list_views import as_arrays
from schemecu.arrays.nested.plans import WHO
from schemecu.arrays.nested.values import EITHER, LIST, VALUES, Bundle, Listed, Literal, truth
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.slicing import is_global_load
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Const, Value
from schemecu.offload.refusals import Refusal
from schemecu.offload.staged import Choice, Datum, Items, ListView, Struct
from schemecu.values.scalars import BOOL

# emit(builder, lane, *inputs, *readers), as in a `Form`.
Emit: TypeAlias = Callable[..., Value]
# An `Output`, a `Literal`, the number of one of the stretch's leaves, or a `Bundle` of those.
Result: TypeAlias = Any

# Code that makes an array runs again for each element, so it must not cost more than this.
_MOST_REPEATED = 40


@dataclass(frozen=True)
class Output:
    form: Form
    kind: Kind


class Outputs:
    """Looks into what a trial of some code gave, just after the trial.

    `operands` stood for the columns. Any of the `leaves` that the code returns is handed on as it is, as is
    a boolean that the kinds decide, unless that is None. `finish` is applied to each output, and heavy
    arrays may be stored `by_lane`.
    """

    def __init__(
        self,
        builder: Builder,
        inputs: tuple[Input, ...],
        operands: Sequence[Value],
        leaves: Sequence[Value] | None,
        finish: Callable[[Value], Value],
        by_lane: bool,
    ) -> None:
        self._builder, self._inputs, self._operands, self._finish = builder, inputs, operands, finish
        self._by_lane = by_lane
        self._cost = measures.cost(builder.scope.body)
        self._can_fail = any(isinstance(each, ir.Check) for each in ir.walk(builder.scope.body))
        self._leaves = None if self._can_fail else leaves
        # Whether there is an array, with much to do for a lane before the work for its elements.
        self.is_heavy = False
        # Whether the code has checks that no column will run.
        self.is_unchecked = self._can_fail

    def of(self, value: Value, emit: Emit) -> Result:
        builder = self._builder
        if self._leaves is not None:
            if (
                same := next((at for at, leaf in enumerate(self._leaves) if leaf is value), None)
            ) is not None:
                return same
            # A test that the kinds decide must not run its other side, which may make no sense for them.
            if isinstance(value, Const) and value.type is BOOL and not builder.unit.pinned:
                return truth(bool(value.value))
        elements: ir.Body = []
        if kind := kind_of(builder, value, elements):
            return self._column(value, kind, elements, emit)
        if isinstance(value, Datum):
            return Literal(value.value)
        if isinstance(value, Items | Struct):
            tag = LIST if isinstance(value, Items) else value.record_type or VALUES
            count = len(_fields(builder, value))
            return Bundle(tag, [self._part(value, emit, _field, at) for at in range(count)])
        if isinstance(value, ListView):
            depth = depth_of(builder, value)
            return Bundle(Listed(depth), [self._part(value, emit, as_arrays, depth)])
        if isinstance(value, Choice) and (sorts := _sorts(builder, value)):
            options = [
                Literal(sort.value) if isinstance(sort, Datum) else self._part(value, emit, _option, sort)
                for sort in sorts
            ]
            return Bundle(EITHER, [self._part(value, emit, _which, sorts), *options])
        raise not_data(builder, value)

    def _part(
        self, value: Value, emit: Emit, take: Callable[[Builder, Value, Any], Value], how: Any
    ) -> Result:
        return self.of(take(self._builder, value, how), lambda b, *given: take(b, emit(b, *given), how))

    def _column(self, value: Value, kind: Kind, elements: ir.Body, emit: Emit) -> Output:
        finish, is_array = self._finish, isinstance(kind, ArrayKind)
        self.is_unchecked = False
        is_heavy = is_array and self._cost > _MOST_REPEATED
        self.is_heavy |= is_heavy and not self._by_lane
        form = Form(
            lambda builder, *given: conformed(builder, finish(emit(builder, *given)), kind),
            self._inputs,
            _element_cost(elements) if is_array else self._cost,
            self._can_fail,
            by_lane=is_heavy and self._by_lane,
        )
        if array := as_staged(value):
            sizes = [int(extent.value) for extent in array.extents if isinstance(extent, Const)]
            if len(sizes) == len(array.extents) and min(sizes, default=0) >= 0:
                form.width = prod(sizes)
            shapes = [getattr(each, "extents", None) for each in self._operands]
            form.like = shapes.index(array.extents) if array.extents in shapes else None
        return Output(form, kind)


def _element_cost(body: ir.Body) -> int:
    """Without its loads, which reading a stored copy would take too."""
    return measures.cost(body) - measures.cost([each for each in ir.walk(body) if is_global_load(each)])


def _fields(builder: Builder, value: Value) -> Sequence[Value]:
    return value.fields if isinstance(value, Struct) else builder.items(WHO, value)


def _field(builder: Builder, value: Value, index: int) -> Value:
    return _fields(builder, value)[index]


# A choice may have fewer alternatives in a kernel than in the trial, so they are told apart by their sorts.


def _is_of(builder: Builder, value: Value, sort: Kind | Datum) -> bool:
    return value == sort if isinstance(sort, Datum) else bool(join_kinds(kind_of(builder, value), sort))


def _sorts(builder: Builder, choice: Choice) -> list[Kind | Datum] | None:
    """None unless each alternative is a constant or has a kind of its own."""
    sorts: list[Kind | Datum] = []
    for _, option in choice.options:
        sort = option if isinstance(option, Datum) else kind_of(builder, option)
        if sort is None or any(_is_of(builder, option, earlier) for earlier in sorts):
            return None
        sorts.append(sort)
    return sorts


def _which(builder: Builder, value: Value, sorts: Sequence[Kind | Datum]) -> Value:
    def number(option: Value) -> Value:
        return builder.constant(next(at for at, sort in enumerate(sorts) if _is_of(builder, option, sort)))

    return for_each_option(builder, value, number)


def _option(builder: Builder, value: Value, kind: Kind) -> Value:
    return for_each_option(
        builder, value, lambda option: option if _is_of(builder, option, kind) else blank(builder, kind)
    )


def not_data(builder: Builder, value: Value) -> Refusal:
    if as_staged(value):
        hint = "give them one depth and rank, and make all numbers, all booleans or all records of one type"
        return builder.refusal("the elements of an array have no common type", hint)
    return builder.refusal(
        f"expected a number, a boolean, a record of them or an array, got {value.describe()}",
        "give every branch a value, and all of them the same kind of value",
    )
