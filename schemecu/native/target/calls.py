"""The lowerings of calls, and of making closures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from schemecu.native.sampling import is_callable, primitive_named
from schemecu.native.sources import spelled
from schemecu.native.target.arrays import access
from schemecu.native.target.builder import Frame, HostBuilder, is_lasting
from schemecu.native.target.control import is_in_tail
from schemecu.native.target.expressions import fast, form_of, operate
from schemecu.native.target.operands import (
    OUTCOME,
    given_up,
    ir_type,
    placeholders,
    type_of,
    unpacked,
    values_of,
)
from schemecu.native.target.operations import of_role
from schemecu.native.target.steps import EVERYTHING, FIXED, RAISES
from schemecu.native.types import ANYTHING, CLOSURE, FOREIGN, OBJECT, PRIMITIVE, RECORD, Type
from schemecu.offload.control import fork
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.staged import Closure
from schemecu.scheme.compiler import ir as tree
from schemecu.scheme.runtime.global_names import is_array_access
from schemecu.values.scalars import BOOL

if TYPE_CHECKING:
    from schemecu.native.target.lifting import Lifter

# As in runtime.h.
MOST_ARGUMENTS = 16
_RAISING = ("error", "raise", "wrong-type")
# In nodes: a function that is inlined in a loop, one that is elsewhere, and all of those in one function.
_LARGEST_IN_LOOP, _LARGEST_INLINED, _MOST_INLINED = 300, 40, 2000


def _takes(function: tree.Function, count: int) -> bool:
    return count == len(function.parameters) or (
        function.rest is not None and count > len(function.parameters)
    )


def call(builder: HostBuilder, node: tree.Call, operator: Scalar, *operands: Scalar) -> Value:
    program, known = builder.program, type_of(operator)
    if foreign := known.known_as(FOREIGN):
        builder.give_up(node, f"it calls {foreign}")
    primitive, record = known.known_as(PRIMITIVE), known.known_as(RECORD)
    if primitive and spelled(primitive) in _RAISING:
        builder.give_up(node, RAISES)
    if record and not builder.has_missed(node) and (form := of_role(record[2], len(operands))):
        record_class = builder.lasting(program.link("class", *record), Type(OBJECT))
        program.escape(operands)
        miss = builder.miss(node, f"{spelled(record[1])} meets a record of another type", is_curable=True)
        return fast(builder, form, [*operands, record_class], miss)
    if primitive and is_array_access(primitive):
        return access(builder, node, spelled(primitive), operands)
    if primitive and form_of(spelled(primitive), operands):
        return operate(builder, node, spelled(primitive), operands, primitive)
    if (key := known.known_as(CLOSURE)) and (code := program.code(key)):
        function = code.source.function
        if not (node.deferred and function.bounces) and _takes(function, len(operands)):
            way = _inline if _is_worth_inlining(builder, code) else _call_native
            return way(builder, node, code, operator, _with_rest(builder, function, operands))
    if primitive and not node.deferred and is_callable(primitive_named(primitive), len(operands)):
        program.escape(operands)
        callee, *arguments = placeholders([operator, *operands])
        outcome = _calling(builder, f"perform({callee.text}, {values_of(arguments)})", [operator, *operands])
        return _result(builder, outcome, Type(OBJECT))
    if (node.callee and not node.callee.bounces) or len(operands) > MOST_ARGUMENTS:
        builder.give_up(node, "it calls a procedure that has no native code")
    return _call_unknown(builder, node, [operator, *operands])


def spread(builder: HostBuilder, node: tree.Call, *operands: Scalar) -> Value:
    """`apply` of a primitive that has no effect."""
    return operate(builder, node, "apply", operands, "spread")


def _with_rest(builder: HostBuilder, function: tree.Function, operands: Sequence[Scalar]) -> Sequence[Scalar]:
    if not function.rest:
        return operands
    fixed, extra = operands[: len(function.parameters)], operands[len(function.parameters) :]
    builder.program.escape(extra)
    text = f"tuple_of({values_of(placeholders(extra))})"
    return [*fixed, builder.perform(text, ir_type(Type(OBJECT)), extra, is_new=True)]


def _is_worth_inlining(builder: HostBuilder, code: Lifter) -> bool:
    """In a loop, that lets its guards be made before the loop."""
    source, in_loop = code.source, builder.scope.loops > 0
    size = len(source.indices)
    fits = not source.has_loops or (in_loop and code.hints.fits_in_loop)
    if not fits or any(frame.code is code for frame in builder.frames):
        return False
    is_small = size <= _LARGEST_INLINED or (in_loop and size <= _LARGEST_IN_LOOP)
    return is_small and (in_loop or not source.function.gate) and builder.inlined + size <= _MOST_INLINED


def _inline(
    builder: HostBuilder, node: tree.Call, code: Lifter, operator: Scalar, operands: Sequence[Scalar]
) -> Value:
    builder.inlined += len(code.source.indices)
    builder.frames.append(Frame(code, code.source.function, gives_index=builder.is_integral(node)))
    try:
        return builder.call(Closure(code.whole, {}), operator, *operands)
    finally:
        builder.frames.pop()


def _calling(
    builder: HostBuilder, text: str, operands: Sequence[Scalar], takes_from: int | None = None
) -> Scalar:
    return builder.perform(
        text, OUTCOME, operands, EVERYTHING, drops=True, is_call=True, takes_from=takes_from
    )


def _result(builder: HostBuilder, outcome: Scalar, type_: Type, has_bounced: bool = False) -> Value:
    """What a call gives, unless its callee has left."""
    left = builder.departure("its callee leaves", state=builder.frame_state(True, has_bounced))
    if not type_.kinds:
        builder.end(left)
    builder.require(builder.read("$0.tag != LEFT", BOOL, [outcome]), left)
    return builder.read(unpacked("$0", type_), ir_type(type_), [outcome], is_new=True)


def _defer(builder: HostBuilder) -> None:
    """Returns the call that is in `host.call`."""
    instance = builder.instance
    builder.lessons.changed |= not instance.defers
    instance.defers, instance.result = True, builder.program.joined(instance.result, ANYTHING)
    builder.write("result = (Value){TAIL_CALL}", [])
    builder.end()


def _call_native(
    builder: HostBuilder, node: tree.Call, code: Lifter, operator: Scalar, operands: Sequence[Scalar]
) -> Value:
    callee = builder.program.instance(code, list(map(type_of, operands)))
    builder.instance.callees.add(callee)
    # The callee borrows its closure, and takes the references to its arguments.
    closure = [operator] if code.source.captured else []
    arguments = placeholders([*closure, *operands])[len(closure) :]
    texts = [given_up(each).owned(type_) for each, type_ in zip(arguments, callee.parameters, strict=True)]
    text = f"{callee.name}({', '.join(['$0' if closure else 'NULL', *texts])})"
    passes_on = callee.defers and node.tail and is_in_tail(builder)
    text = f"finished({text})" if callee.defers and not passes_on else text
    outcome = _calling(builder, text, [*closure, *operands], len(closure))
    if passes_on:
        fork(
            builder,
            builder.read("$0.tag == TAIL_CALL", BOOL, [outcome]),
            lambda: _defer(builder),
            lambda: None,
        )
    return _result(builder, outcome, callee.result)


def _call_unknown(builder: HostBuilder, node: tree.Call, operands: list[Scalar]) -> Value:
    program = builder.program
    program.escape(operands)
    program.dispatches()
    callee, *arguments = [given_up(each).owned(ANYTHING) for each in placeholders(operands)]
    fields = {"callee": f"box({callee})", "count": str(len(arguments))}
    fields["places"] = program.link("datum", node.places) if node.deferred else "NULL"
    fields |= {f"arguments[{index}]": text for index, text in enumerate(arguments)}
    text = ", ".join([f"host.call.{name} = {value}" for name, value in fields.items()])
    if node.tail and is_in_tail(builder):
        builder.write(text, operands, EVERYTHING, takes_from=0)
        _defer(builder)
    return _result(
        builder, _calling(builder, f"{text}, finish_call()", operands, 0), ANYTHING, has_bounced=True
    )


# Closures


def closure(builder: HostBuilder, function: tree.Function) -> Value:
    """With empty cells."""
    program, key = builder.program, (*builder.source.key[:2], function.number)
    code, variables = program.link("code", *key), program.link("variables", key[0])
    text = f"new_closure({code}, {variables}, {len(function.free)})"
    return builder.perform(text, ir_type(Type(OBJECT, (CLOSURE, key))), [], is_new=True)


def fill_cells(builder: HostBuilder, function: tree.Function, made: Scalar, *values: Scalar) -> Value:
    key = (*builder.source.key[:2], function.number)
    for index, (var, value) in enumerate(zip(function.captured, values, strict=True)):
        builder.program.capture(key, var.name, type_of(value))
        boxed = f"box(retain_value({placeholders([made, value])[1].value}))"
        builder.write(f"CAPTURED($0, {index}) = {boxed}", [made, value], fills=True)
    builder.closures[made] = values
    return made


def cell(builder: HostBuilder, index: int, owner: Scalar) -> Value:
    if owner in builder.closures:
        return builder.closures[owner][index]
    text = f"CAPTURED($0, {index})"
    return builder.read(text, ir_type(Type(OBJECT)), [owner], FIXED, is_lasting=is_lasting(owner))


def admit(builder: HostBuilder, var: tree.Var, owner: Scalar, held: Scalar) -> Value:
    """What a cell holds, in the type that it is expected to have."""
    if owner in builder.closures:
        return held
    program, key = builder.program, builder.source.key
    type_ = program.captured(key, var.name)
    if type_.kinds & OBJECT and not type_.known:
        return builder.widen(held, ir_type(type_))
    kinds, link = program.guard(type_)
    text = "a captured variable has another type"
    miss = builder.departure(text, program.reason(text, (), (key, 0)))
    test = f"admit($0, {kinds}, {'NULL' if link < 0 else f'links[{link}]'}, &TRIED)"
    value = builder.attempt(test, ir_type(ANYTHING), [held], FIXED, miss)
    return builder.read(unpacked("$0", type_), ir_type(type_), [value], is_lasting=is_lasting(held))
