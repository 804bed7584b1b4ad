"""What a value may use, and whether that is the same in all lanes."""

from __future__ import annotations

from collections.abc import Iterable

from schemecu.arrays.staging.places import Place, Staged
from schemecu.arrays.tracing.lanes import is_local, trial, unit_of
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import Dependence, free_in_body
from schemecu.offload.free_variables import free_in
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.staged import Choice, Closure, Items, ListView, Struct
from schemecu.values.scalars import S64


def inputs_of(builder: Builder, values: Iterable[Value]) -> list[Value]:
    """The variables, vectors and unknown things that some values may use."""
    found: list[Value] = []
    pending, seen = list(values), set[int]()
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        match value:
            case Closure(code=code, environment=environment):
                names, literals = free_in(code)
                pending += [environment[name] for name in names if name in environment]
                pending += [builder.unit.literals[each] for each in literals if each in builder.unit.literals]
            case Struct(fields=parts) | Items(values=parts):
                pending += parts
            case Choice():
                pending += [part for option in value.options for part in option]
            case Staged():
                found += [*(x for x in value.extents if isinstance(x, Var)), *_element_inputs(builder, value)]
            case ListView():
                array = Staged((value.start, value.end), lambda b, at, v=value: v.item(b, at.flat(b, ())))  # type: ignore[misc]
                found += inputs_of(builder, [array])
            case _ if type(value).__eq__ is object.__eq__:
                found.append(value)
    return found


def _element_inputs(builder: Builder, array: Staged) -> list[Value]:
    index, inner = Var(S64), list[Value]()
    with trial(builder) as body:
        inner = inputs_of(builder, [array.read(builder, Place(None, index))])
    scalars = [each for each in inner if isinstance(each, Scalar)]
    free = [each for each in free_in_body(body, scalars) if each is not index]
    return [*free, *(each for each in inner if not isinstance(each, Scalar))]


def are_uniform(builder: Builder, values: Iterable[Value]) -> bool:
    """Whether they are plainly the same in all lanes."""
    unit, inputs = unit_of(builder), inputs_of(builder, values)
    if any(
        is_local(each) or not (isinstance(each, Var | Buffer) or each in unit.constants) for each in inputs
    ):
        return False
    bodies = [ir.Function("", (), (), frame.body, S64, ()) for frame in unit.frames]
    dependence = Dependence(bodies)
    for variable in dependence.reached([each for each in inputs if isinstance(each, Var)], lambda _: True):
        if let := variable.definition:
            if let.op == "copy" or (let.buffer and is_local(let.buffer)):
                return False
        elif not (variable in unit.spelled or variable in unit.uniform or variable in dependence.block_of):
            return False
    return True
