"""Takes a value apart into a layout and its slots, and makes it again from those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

from schemecu.arrays.staging.places import as_staged
from schemecu.arrays.staging.strided import Strided
from schemecu.arrays.tracing.collectives import LOCAL_HINT, LOCAL_PROBLEM
from schemecu.arrays.tracing.kinds import blank, is_empty, kind_as_array, picked
from schemecu.arrays.tracing.lanes import WHO, is_local, unit_of
from schemecu.arrays.tracing.layouts import (
    Arrays,
    Compound,
    Constant,
    Earlier,
    Either,
    Layout,
    Number,
    joined,
    joined_alike,
    numbered_in,
    parts_of,
    slots_of,
)
from schemecu.arrays.tracing.lists import as_arrays, as_lists, depth_of
from schemecu.offload.builder import Builder
from schemecu.offload.cells import Cell
from schemecu.offload.control import for_each_option, possible
from schemecu.offload.emitter import INEXACT, exactness_of
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering.exactness import from_another_kernel
from schemecu.offload.lowering.lists import as_list, is_list
from schemecu.offload.refusals import Refusal
from schemecu.offload.staged import Choice, Closure, Datum, Fraction, Items, ListView, Struct
from schemecu.scheme import core, core_walk
from schemecu.scheme.builtins.lists import list_end
from schemecu.values.atoms import NIL
from schemecu.values.scalars import BOOL, S64


@lru_cache(maxsize=4096)
def _variables(code: core.Lambda | core.CaseLambda) -> dict[core.Variable, bool]:
    """Those that it names, each with whether it assigns it."""
    found: dict[core.Variable, bool] = {}
    for node in core_walk.walk(code):
        if isinstance(node, core.Reference | core.Assignment):
            found[node.variable] = found.get(node.variable) or isinstance(node, core.Assignment)
    return found


def _closed_over(layout: Layout) -> Iterator[core.Variable]:
    if isinstance(layout, Compound) and layout.tag[0] is Closure:
        yield from layout.tag[2]
    for part in parts_of(layout):
        yield from _closed_over(part)


class Passing:
    """A value that is about to pass, with the `cells` that it may assign, and the contents of the others."""

    def __init__(self, builder: Builder, value: Value, earlier: Sequence[Cell] = ()) -> None:
        self._builder, self.value, self._earlier = builder, value, earlier
        self._contents: dict[Cell, Value] = {}
        self._assigned = set(earlier)
        self.cells: list[Cell] = []
        self._named = [
            (name, cell, assigns)
            for each in self._reached()
            if isinstance(each, Closure)
            for name, assigns in _variables(each.code).items()
            if isinstance(cell := each.environment.get(name), Cell)
        ]
        self._assigned.update(cell for _, cell, assigns in self._named if assigns)

    def keep_cells_of(self, result: Layout) -> bool:
        """A procedure that a call returns must see later assignments. Says whether more cells now pass."""
        names, count = set(_closed_over(result)), len(self._assigned)
        self._assigned.update(cell for name, cell, _ in self._named if name in names)
        return len(self._assigned) > count

    def _reached(self) -> Iterator[Value]:
        pending, seen = [self.value], {id(each) for each in self._earlier}
        while pending:
            if id(value := pending.pop()) not in seen:
                seen.add(id(value))
                yield value
                if isinstance(value, Choice):
                    pending += [option for _, option in possible(self._builder, value)]
                else:
                    pending += self._parts(value)[1]

    def open_choice(self) -> Choice | None:
        """One that the tests made so far have not decided."""
        choices = (each for each in self._reached() if isinstance(each, Choice))
        return next((each for each in choices if len(possible(self._builder, each)) > 1), None)

    def _parts(self, value: Value) -> tuple[tuple[Any, ...], Sequence[Value]]:
        match value:
            case Struct():
                return (Struct, value.record_type), value.fields
            case Items():
                return (Items,), value.values
            case Fraction():
                return (Fraction,), [
                    each for each in (value.real, value.numerator, value.denominator) if each
                ]
            case Closure(captured=False, environment=environment):
                names = tuple(name for name in _variables(value.code) if name in environment)
                return (Closure, value.code, names), [environment[name] for name in names]
            case Cell():
                if value not in self._contents:
                    self._contents[value] = value.read()
                return (Cell, value.name), [self._contents[value]]
        return (), ()

    def _resolved(self, value: Value) -> Value:
        if isinstance(value, Cell) and value not in self._assigned:
            return self._resolved(self._parts(value)[1][0])
        if isinstance(value, Choice) and len(options := possible(self._builder, value)) == 1:
            return self._resolved(options[0][1])
        return self._builder.unit.resolve(value)

    def layout(self, is_result: bool) -> Layout:
        seen: list[Value] = list(self._earlier)
        layout = self._layout(self.value, seen, is_result)
        self.cells = [each for each in seen if isinstance(each, Cell)]
        return layout

    def _layout(self, value: Value, seen: list[Value], is_result: bool) -> Layout:
        builder, value = self._builder, self._resolved(value)
        if isinstance(value, Choice):
            options = [self._layout(option, seen[:], True) for _, option in possible(builder, value)]
            layout = reduce(lambda so_far, option: joined(so_far, option, True) or so_far, options)
            seen += [value] * numbered_in(layout)
            return layout
        if isinstance(value, Closure | Cell) and value in seen:
            return Earlier(seen.index(value))
        tag, parts = self._parts(value)
        if tag:
            seen += [value] if isinstance(value, Closure | Cell) else []
            return Compound(tag, tuple(self._layout(part, seen, is_result) for part in parts))
        if any(map(is_local, value.buffers if isinstance(value, Strided) else [value])) and not is_result:
            raise builder.refusal(f"{LOCAL_PROBLEM}; but a recursion or a loop is flattened here", LOCAL_HINT)
        general = self._varying(value)
        if isinstance(value, Const):
            return (
                general
                if general and is_result and value.type is not BOOL
                else Constant(repr(value), value, general)
            )
        is_fixed = value in unit_of(builder).constants if type(value).__eq__ is object.__eq__ else True
        if is_fixed or (isinstance(value, Closure) and value.captured):
            return Constant(value, value, general)
        if general is None:
            raise builder.refusal(f"{value.describe()} cannot pass into a recursion, or out of one")
        return general

    def _varying(self, value: Value) -> Layout | None:
        builder = self._builder
        if isinstance(value, Scalar):
            builder.minds_widening |= value.type.is_inexact and not isinstance(value, Const)
            is_widened = value.type.is_inexact and exactness_of(value) != INEXACT
            return Number(value.type, is_widened * (1 + builder.has_rounded))
        if isinstance(value, Datum) and is_list(value) and list_end(value.value) is NIL:
            return self._layout(as_list(builder, WHO, value), [], False)
        if not (isinstance(value, ListView) or as_staged(value)):
            return None
        depth = depth_of(builder, value)
        return Arrays(kind_as_array(builder, WHO, as_arrays(builder, value, depth)), depth, is_empty(value))

    def slots(self, layout: Layout) -> list[Value]:
        """Of a layout that holds its own."""
        return self._slots(layout, self.value, list(self._earlier))

    def _slots(self, layout: Layout, value: Value, seen: list[Value]) -> list[Value]:
        builder, value, count = self._builder, self._resolved(value), len(slots_of(layout))
        if isinstance(value, Choice):
            each = for_each_option(
                builder, value, lambda x: Struct(None, tuple(self._slots(layout, x, seen[:])))
            )
            seen += [value] * numbered_in(layout)
            return [for_each_option(builder, each, lambda x, at=at: x.fields[at]) for at in range(count)]  # type: ignore[misc]
        match layout:
            case Number():
                return [builder.widen(builder.scalar(value), layout.type)]
            case Arrays():
                return [as_arrays(builder, value, layout.depth)]
            case Compound():
                seen += [value] if isinstance(value, Closure | Cell) else []
                parts = self._parts(as_list(builder, WHO, value) if isinstance(value, Datum) else value)[1]
                return [x for pair in zip(layout.parts, parts, strict=True) for x in self._slots(*pair, seen)]
            case Earlier(number=number) if seen[number : number + 1] != [value]:
                raise self._unlike_sharing()
            case Either(options=options):
                own = self._layout(value, seen[:], True)
                fitting = [
                    at for at, option in enumerate(options) if joined_alike(option, own, True) == option
                ]
                if not fitting:
                    raise self._unlike_sharing()
                which = fitting[0]
                slots: list[Value] = [Const(S64, which)]
                for at, option in enumerate(options):
                    is_own = at == which
                    slots += (
                        self._slots(option, value, seen[:])
                        if is_own
                        else [blank(builder, x) for x in slots_of(option)]
                    )
                return slots
        return []

    def _unlike_sharing(self) -> Refusal:
        """Where layouts were joined into alternatives, those that follow are numbered in another way."""
        return self._builder.refusal(
            "a recursion or a loop returns a value that holds one procedure twice in only some calls",
            "return numbers that tell which procedures are meant, and choose those after the call",
        )


def rebuilt(builder: Builder, layout: Layout, slots: Iterator[Value], seen: list[Value]) -> Value:
    """`seen` gets the procedures and variables that are made."""
    match layout:
        case Constant():
            return layout.value
        case Number():
            number = builder.scalar(next(slots))
            return from_another_kernel(builder, number, layout.widening > 1) if layout.widening else number
        case Arrays():
            return as_lists(builder, next(slots), layout.depth)
        case Earlier():
            return seen[layout.number]
        case Either():
            which = builder.scalar(next(slots))
            return picked(builder, which, [rebuilt(builder, each, slots, seen[:]) for each in layout.options])
    kind, *details = layout.tag
    if kind is Closure:
        seen.append(closure := Closure(details[0], {}))
        for name, part in zip(details[1], layout.parts, strict=True):
            closure.environment[name] = rebuilt(builder, part, slots, seen)
        return closure
    if kind is Cell:
        # What it holds may refer to it.
        seen.append(cell := Cell.__new__(Cell))
        Cell.__init__(
            cell, builder, details[0], rebuilt(builder, layout.parts[0], slots, seen), builder.place(Cell)
        )
        return cell
    parts = tuple(rebuilt(builder, part, slots, seen) for part in layout.parts)
    made: Value = Fraction(*map(builder.scalar, parts)) if kind is Fraction else kind(*details, parts)
    return made
