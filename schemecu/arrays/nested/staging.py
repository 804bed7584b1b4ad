"""The interpreter's values as `offload` takes them, in the code for one lane."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from schemecu.arrays.handover import Irregular
from schemecu.arrays.nested.list_views import as_lists
from schemecu.arrays.nested.values import (
    EITHER,
    LIST,
    PAIR,
    VALUES,
    Box,
    Listed,
    Makers,
    Structure,
    put_together,
)
from schemecu.arrays.staging.places import calculate
from schemecu.offload.builder import Builder
from schemecu.offload.cells import Cell
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Choice, Closure, Datum, Struct
from schemecu.scheme import core


def _picked(builder: Builder, which: Value, options: Sequence[Value]) -> Value:
    *others, last = options
    if not others:
        return last
    is_last = calculate(builder, "=", which, len(others))
    return builder.branch(is_last, lambda: last, lambda: _picked(builder, which, others))


def _bundle(builder: Builder, tag: Any, fields: list[Value]) -> Value:
    if tag == EITHER:
        return _picked(builder, fields[0], fields[1:])
    if tag == PAIR:
        raise builder.refusal("a pair that is no list is good only for car and cdr", kind=Irregular)
    if type(tag) is Listed:
        return as_lists(builder, fields[0], tag.depth)
    return builder.list(fields) if tag == LIST else Struct(None if tag == VALUES else tag, tuple(fields))


def _fits_a_cell(value: Value) -> bool:
    if isinstance(value, Choice):
        return all(_fits_a_cell(option) for _, option in value.options)
    return (
        all(map(_fits_a_cell, value.fields))
        if isinstance(value, Struct)
        else isinstance(value, Scalar | Datum)
    )


def staged_values(
    builder: Builder, structure: Structure, leaves: Sequence[Value], has_cells: bool
) -> tuple[list[Any], list[Value]]:
    """The values, and what stands for each box in them: its contents, or else a variable that holds them."""
    environments: list[dict[Any, Any]] = []

    def closure(code: Any, environment: dict[Any, Any]) -> Value:
        environments.append(environment)
        return Closure(code, environment)

    def unbox(value: Value) -> Value:
        is_cell = has_cells and _fits_a_cell(value)
        return Cell(builder, builder.place(Box), "variable", value) if is_cell else value

    makers = Makers(closure, lambda tag, fields: _bundle(builder, tag, fields), unbox)
    values, boxes = put_together(structure, leaves, makers)
    for environment in environments:
        for name, value in environment.items():
            if type(name) is core.Constant:
                builder.unit.literals[name] = value
            elif type(value) is Box:
                # A procedure in a box was made before the box, which it reaches, was filled.
                environment[name] = value.value
    return values, [box.value for box in boxes]
