"""What the value of thread code becomes: columns, constants, and bundles of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from schemecu.arrays.array import Input
from schemecu.arrays.inner.lists import depth_of
from schemecu.arrays.nested.columns import Form, Widening
from schemecu.arrays.nested.kinds import ArrayKind, Kind, as_staged, blank, conformed, join_kinds, kind_of
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.list_views import as_arrays
from schemecu.arrays.nested.values import EITHER, LIST, VALUES, Bundle, Listed, Literal, truth
from schemecu.arrays.staging import measures
from schemecu.arrays.staging.slicing import is_global_load
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.control import for_each_option
from schemecu.offload.emitter import INEXACT, exactness_of
from schemecu.offload.ir import Const, Value
from schemecu.offload.lowering.lists import is_list
from schemecu.offload.refusals import Refusal
from schemecu.offload.staged import Choice, Datum, Items, ListView, Struct
from schemecu.values.scalars import BOOL

# emit(builder, lane, *inputs, *readers), as in a `Form`.
Emit: TypeAlias = Callable[..., Value]
# An `Output`, a `Literal`, the number of one of the call's leaves, or a `Bundle` of those.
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
        self._leaves = leaves
        # Whether there is an array, with much to do for a lane before the work for its elements.
        self.is_heavy = False
        # Whether the code has checks that no column will run.
        self.is_unchecked = self._can_fail

    def of(self, value: Value, emit: Emit) -> Result:
        builder = self._builder
        if self._leaves is not None:
            for index, leaf in enumerate(self._leaves):
                if leaf is value and not self._can_fail:
                    return index
            # A test that the kinds decide must not run its other side, which may make no sense for them.
            if isinstance(value, Const) and value.type is BOOL and not builder.unit.pinned:
                return truth(bool(value.value))
        elements: ir.Body = []
        if kind := kind_of(builder, value, elements):
            return self._column(value, kind, elements, emit)
        if isinstance(value, Datum):
            return Literal(value.value)
        if layout := _layout(value):
            return Bundle(layout[0], [self._part(value, emit, _field, at) for at in range(layout[1])])
        if isinstance(value, ListView) or _are_lists(value):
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
            widening=Widening.NONE if is_array else _widening(self._builder, value),
        )
        if array := as_staged(value):
            sizes = [int(extent.value) for extent in array.extents if isinstance(extent, Const)]
            if len(sizes) == len(array.extents) and min(sizes, default=0) >= 0:
                form.width = prod(sizes)
            shapes = [getattr(each, "extents", None) for each in self._operands]
            form.like = shapes.index(array.extents) if array.extents in shapes else None
        return Output(form, kind)


def _widening(builder: Builder, value: Value) -> Widening:
    floats = [each for each in builder.leaves(value) if each.type.kind == "float"]
    builder.minds_widening |= bool(floats)
    if all(exactness_of(each) == INEXACT for each in floats):
        return Widening.NONE
    return Widening.ANY_INTEGER if builder.has_rounded else Widening.SMALL_INTEGER


def _element_cost(body: ir.Body) -> int:
    """Without its loads, which reading a stored copy would take too."""
    return measures.cost(body) - measures.cost([each for each in ir.walk(body) if is_global_load(each)])


def _layout(value: Value) -> tuple[object, int] | None:
    """A bundle's tag and its number of fields, if the value is such a one in every lane."""
    if isinstance(value, Choice):
        first, *others = [_layout(option) for _, option in value.options]
        return first if all(each == first for each in others) else None
    if isinstance(value, Struct):
        return value.record_type or VALUES, len(value.fields)
    return (LIST, len(value.values)) if isinstance(value, Items) else None


def _are_lists(value: Value) -> bool:
    return isinstance(value, Choice) and all(is_list(option) for _, option in value.options)


def _field(builder: Builder, value: Value, index: int) -> Value:
    return for_each_option(
        builder,
        value,
        lambda each: (each.fields if isinstance(each, Struct) else builder.items(WHO, each))[index],
    )


# A choice may have fewer alternatives in a kernel than in the trial, so they are told apart by their sorts.


_Sort: TypeAlias = Kind | Datum | str


def _sort_of(builder: Builder, value: Value) -> _Sort | None:
    return LIST if is_list(value) else value if isinstance(value, Datum) else kind_of(builder, value)


def _is_of(builder: Builder, value: Value, sort: _Sort) -> bool:
    own = _sort_of(builder, value)
    return (
        own == sort
        if isinstance(own, Datum | str) or isinstance(sort, Datum | str)
        else bool(join_kinds(own, sort))
    )


def _sorts(builder: Builder, choice: Choice) -> list[_Sort] | None:
    """None unless each alternative is a list or a constant, or has a kind of its own."""
    sorts: list[_Sort] = []
    for _, option in choice.options:
        sort = _sort_of(builder, option)
        if sort is None or (sort != LIST and any(_is_of(builder, option, earlier) for earlier in sorts)):
            return None
        if sort not in sorts:
            sorts.append(sort)
    return sorts


def _which(builder: Builder, value: Value, sorts: Sequence[_Sort]) -> Value:
    def number(option: Value) -> Value:
        return builder.constant(next(at for at, sort in enumerate(sorts) if _is_of(builder, option, sort)))

    return for_each_option(builder, value, number)


def _option(builder: Builder, value: Value, sort: Kind | str) -> Value:
    def own(option: Value) -> Value:
        if _is_of(builder, option, sort):
            return option
        return builder.list([]) if isinstance(sort, str) else blank(builder, sort)

    return for_each_option(builder, value, own)


def not_data(builder: Builder, value: Value) -> Refusal:
    options = [option for _, option in value.options] if isinstance(value, Choice) else [value]
    if all(map(as_staged, options)):
        hint = "give them one depth and rank, and make all numbers, all booleans or all records of one type"
        return builder.refusal("the elements of an array have no common type", hint)
    return builder.refusal(
        f"expected a number, a boolean, a record of them or an array, got {value.describe()}",
        "give every branch a value, and all of them the same kind of value",
    )
