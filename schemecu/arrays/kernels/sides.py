"""The two operands of a contraction: how its kernel reads them, and how they lie in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from schemecu.arrays.array import Shape
from schemecu.arrays.kernels.fitting import Fit, fit_of, term_of
from schemecu.arrays.kernels.half_products import layout
from schemecu.arrays.kernels.job import Job
from schemecu.arrays.kernels.program import ACCESS_BYTES, Program
from schemecu.arrays.staging import factors, measures
from schemecu.arrays.staging.alignment import run_test
from schemecu.arrays.staging.places import ONE, reciprocal_of
from schemecu.arrays.staging.strides import strides_of
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value, Var
from schemecu.offload.unit import Unit
from schemecu.values.scalars import S64

SIDES = {"left": "i", "right": "j"}


def coordinates(program: Program, flat: str, axes: list[int]) -> list[str]:
    """C++ for the coordinates along some axes, from an index into them all."""
    if len(axes) < 2:
        return [flat] * len(axes)
    divisors = []
    for axis in axes[1:]:
        extent = f"source_shape[{axis}]"
        fields = dict(zip(("extent", "reciprocal", "shift"), (extent, *reciprocal_of(extent)), strict=True))
        divisors.append(f"Divisor{{{', '.join(program.scalar(f'{x}{axis}', y) for x, y in fields.items())}}}")
    return [f"coordinates({flat}, {', '.join(divisors)}).items[{nth}]" for nth in range(len(axes))]


class _Side(NamedTuple):
    """It runs through memory along an `axis`. If it is only a `load`, its function gives the index."""

    axis: int
    load: ir.Let | None
    coordinate: Var


def _define_side(program: Program, fit: Fit, name: str) -> _Side:
    roles, extents, role = fit.roles, program.reduction.source.extents, SIDES[name]
    axes, side = factors.axes_of_side(roles, role), factors.side(term_of(program), roles, role)
    loads: list[ir.Let | None] = []

    def value_or_place(builder: Builder, *at: Value) -> Value:
        value = side(builder, *at)
        if fit.half and isinstance(value, Var):
            value = factors.before_promotion(value)
        loads.append(load := factors.lone_load(builder, value) if fit.on_tensor_cores else None)
        return builder.emit("add", S64, builder.cast(load.operands[0], S64), ONE) if load else value

    program.define(name, [S64] * len(axes), value_or_place, None, [extents[axis] for axis in axes])
    function, own = program.unit.functions[name], -1 - roles.count("k")
    across, along = measures.unit_strides(function, function.parameters[own][0], function.parameters[-1][0])
    nth = -1 if along > across or not across else own
    return _Side(axes[nth], loads[-1], function.parameters[nth][0])


def _input_of(unit: Unit, load: ir.Let) -> str:
    return next(f"i{nth}" for nth, each in enumerate(unit.inputs) if each.value is load.buffer)


def runs(job: Job) -> list[tuple[int, Callable[..., bool]]]:
    """For each operand, an axis, and a test of the inputs: whether it lies in aligned runs along that."""
    program, fit, found = Program(job), job.once(fit_of), []
    assert fit
    unit = program.unit
    for name in SIDES:
        axis, load, coordinate = _define_side(program, fit, name)
        test, width = "False", ACCESS_BYTES // fit.size
        if load and not unit.pinned:
            test = run_test(unit.functions[name], load.operands[0], coordinate, width, unit.spelled)
        found.append((axis, unit.of_inputs(test)))
    return found


def layouts(job: Job) -> Callable[[Shape, Sequence[Any]], list[tuple[int, int, int]] | None]:
    """From the terms' shape and the inputs, the `Strides` of both operands, if both have them."""
    program, fit, sides = Program(job), job.once(fit_of), []
    assert fit
    unit, roles = program.unit, fit.roles
    for name, role in SIDES.items():
        axis, load, _ = _define_side(program, fit, name)
        at = [each for (each,) in unit.functions[name].parameters]
        if not load or unit.pinned or not (strides := strides_of(load.operands[0], at, unit.spelled)):
            return lambda shape, inputs: None
        given = unit.of_inputs(f"{_input_of(unit, load)}.length, {', '.join(strides)}")
        sides.append((role, roles[axis] == "k", given))

    def of_both(shape: Shape, inputs: Sequence[Any]) -> list[tuple[int, int, int]] | None:
        left, right = (layout(roles, role, along, shape, *given(*inputs)) for role, along, given in sides)
        return [left, right] if left and right else None

    return of_both


def operand(program: Program, fit: Fit, name: str, width: int) -> bool:
    """Defines an operand under its name, and says whether it runs through memory along k."""
    side, roles = _define_side(program, fit, name), fit.roles
    groups = {"batch": "batch", "place": SIDES[name], "k": "k"}
    at = [
        x for flat, each in groups.items() for x in coordinates(program, flat, factors.axes_of(roles, each))
    ]
    read = f"[&](Index batch, Index place, Index k) {{ return functor.{name}({', '.join(at)}); }}"
    if side.load and (buffer := side.load.buffer):
        vector = program.vector(f"{name}_vector", buffer.element, "in", _input_of(program.unit, side.load))
        read = f"stored<{width}>({vector}, {read})"
    program.bind(name, read)
    return roles[side.axis] == "k"
