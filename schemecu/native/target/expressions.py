"""The lowerings of primitives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from schemecu.native.sources import spelled
from schemecu.native.target import operations
from schemecu.native.target.builder import MISSED, HostBuilder, Miss
from schemecu.native.target.hints import binary_name
from schemecu.native.target.operands import (
    VIEW,
    Operand,
    ir_type,
    placeholders,
    type_of,
    unpacked,
    values_of,
)
from schemecu.native.target.operations import OF_PRODUCTS, OPERATIONS, WIDER, Operation
from schemecu.native.target.steps import EVERYTHING, FIXED, NUMBERS, VIEWS, Step, trial
from schemecu.native.target.variables import read_global
from schemecu.native.types import (
    ANYTHING,
    BOOLEAN,
    CHARACTER,
    CLASS,
    EXOTIC,
    FLOAT,
    INTEGER,
    NUMBER,
    OBJECT,
    VALUE,
    Type,
)
from schemecu.offload.control import for_each_option
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.scheme.compiler import ir as tree
from schemecu.scheme.compiler.primitives import INEXACT_QUOTIENT
from schemecu.scheme.runtime.global_names import VARIABLE
from schemecu.values.scalars import BOOL, F64, S64

# What a capital letter of a parameter asks for. N is a flonum that is passed as a `Number`.
_KNOWN_KINDS = {"I": INTEGER, "F": FLOAT, "N": FLOAT, "C": CHARACTER}
# For a letter: the kinds that need no guard, of which the last is what the guard gives; and the guard.
_UNBOXINGS = {
    "i": ((INTEGER,), "unbox_integer"),
    "d": ((INTEGER,), "unbox_integer"),
    "f": ((FLOAT,), "unbox_float"),
    "r": ((FLOAT,), "unbox_real"),
    "n": ((INTEGER, FLOAT, NUMBER), "unbox_number"),
    "c": ((CHARACTER,), "unbox_character"),
}
_MIRRORED = {"gt": "lt", "ge": "le"}
UNFORESEEN = "{} meets a value that it was not compiled for"


@dataclass(eq=False)
class _Unevaluated(Value):
    """A quotient or a product, which the operation that takes it may have a better way to compute."""

    node: tree.Prim
    parts: Sequence[Scalar]


def unevaluated(builder: HostBuilder, node: tree.Prim, *parts: Scalar) -> Value:
    return _Unevaluated(node, parts)


# Choosing a form


def primitive(builder: HostBuilder, node: tree.Prim, name: str, details: list[Any], *given: Value) -> Scalar:
    if isinstance(product := given and given[0], _Unevaluated) and name in OF_PRODUCTS:
        miss = builder.miss(node, UNFORESEEN.format(name), is_curable=True)
        return fast(builder, OF_PRODUCTS[name], [*product.parts, builder.scalar(given[1])], miss)
    meets_float = node.inline.stores_float or any(
        isinstance(each, Scalar) and each.type is F64 for each in given
    )
    operands = [
        _quotient(builder, each, meets_float) if isinstance(each, _Unevaluated) else builder.scalar(each)
        for each in given
    ]
    if name in ("field", "set-field!", "record"):
        operands.append(record_class := read_global(builder, node, details[0]))
        form = operations.of_record(name, type_of(record_class).known_as(CLASS), details[1], len(operands))
        return _apply(builder, node, spelled(node.real) or name, form, operands, None)
    if node.inline.name and (own := operations.internal(name, len(operands), *details)):
        return _apply(builder, node, name, own, operands[: len(own.parameters)], None)
    real = node.real if node.real[:1] == VARIABLE and not node.inline.name else None
    return operate(builder, node, name, _with_guesses(builder, node, operands), real, node.inline.test)


def _quotient(builder: HostBuilder, quotient: _Unevaluated, meets_float: bool) -> Scalar:
    node, parts = quotient.node, quotient.parts
    is_plain = not any(type_of(part).kinds & EXOTIC for part in parts) and not builder.has_missed(node)
    if meets_float and is_plain:
        return operate(builder, node, "inexact-quotient", parts, INEXACT_QUOTIENT)
    return operate(builder, node, "/", parts, node.real)


def may_be_integer(number: Scalar) -> bool:
    kinds = type_of(number).kinds
    return bool(kinds & (INTEGER | OBJECT)) and not kinds & EXOTIC


def _with_guesses(builder: HostBuilder, node: tree.Prim, operands: list[Scalar]) -> list[Scalar]:
    """What makes up an index is taken to be an integer, as is an object that one is compared with."""
    hints, types = builder.frames[-1].code.hints, {each.type for each in operands}
    is_limit = node in hints.limits and S64 in types and ir_type(Type(NUMBER)) not in types
    is_likely = (is_limit or builder.is_integral(node)) and all(map(may_be_integer, operands))
    if not is_likely or types == {S64} or builder.has_missed(node, guess=True):
        return operands
    miss = builder.miss(node, UNFORESEEN.format(binary_name(node)), guess=True)
    return [unboxed(builder, "i", each, miss) for each in operands]


def form_of(name: str, operands: Sequence[Scalar]) -> Operation | None:
    for form in OPERATIONS.get((name, len(operands)), []):
        pairs = zip(form.parameters, operands, strict=True)
        if all(type_of(each).kinds == _KNOWN_KINDS[letter] for letter, each in pairs if letter.isupper()):
            return form
    return operations.constructor(name, len(operands))


def operate(
    builder: HostBuilder,
    node: tree.Node,
    name: str,
    operands: Sequence[Scalar],
    real: str | None,
    is_test: bool = False,
) -> Scalar:
    """`real` is the global of a primitive that does the same, and has no effect if it fails."""
    form = form_of(name, operands)
    if (name, len(operands)) in WIDER and builder.has_missed(node):
        form = WIDER[name, len(operands)]
    if form:
        return _apply(builder, node, name, form, operands, real)
    if real is None:
        builder.give_up(node, "it takes apart or makes values in a way that only Python can")
    return _computed(builder, node, name, real, operands, BOOLEAN if is_test else OBJECT)


def _apply(
    builder: HostBuilder,
    node: tree.Node,
    name: str,
    form: Operation,
    operands: Sequence[Scalar],
    real: str | None,
) -> Scalar:
    pairs = list(zip(form.parameters, operands, strict=True))
    builder.program.escape([each for letter, each in pairs if letter == "v"])
    is_exotic = any(type_of(each).kinds & EXOTIC and letter in "idfnr" for letter, each in pairs)
    may_widen = real is not None and form.may_widen
    if not (real and (form.falls_back or (may_widen and (is_exotic or builder.has_missed(node))))):
        return fast(builder, form, operands, builder.miss(node, UNFORESEEN.format(name), may_widen))
    is_numeric = form.result & NUMBER and form.result != VALUE
    kinds = BOOLEAN if form.result == BOOLEAN else OBJECT | EXOTIC if is_numeric else OBJECT

    def finish(outcome: Value) -> Value:
        return _computed(builder, node, name, real, operands, kinds) if outcome is MISSED else outcome

    outcome = builder.try_first(partial(fast, builder, form, operands))
    return builder.scalar(for_each_option(builder, outcome, finish))


def _computed(
    builder: HostBuilder, node: tree.Node, name: str, real: str, operands: Sequence[Scalar], kinds: int
) -> Scalar:
    program = builder.program
    program.escape(operands)
    arguments = f"{program.link('name', builder.source.key[0], real)}, {values_of(placeholders(operands))}"
    text, both = trial(f"compute(&TRIED, {arguments})", ir_type(ANYTHING))
    made = builder.perform(text, both, operands, EVERYTHING, drops=True)
    builder.require(builder.read("$0.ok", BOOL, [made]), builder.miss(node, f"{name} fails"))
    type_ = Type(OBJECT | kinds & EXOTIC)
    result = builder.read(unpacked("$0.value", type_), ir_type(type_), [made], is_new=True)
    return builder.truth(result) if kinds == BOOLEAN else result


# Emitting a form


def unboxed(builder: HostBuilder, letter: str, operand: Scalar, miss: Miss) -> Scalar:
    """An operand as a letter of `Operation.parameters` wants it."""
    if letter not in _UNBOXINGS or type_of(operand).kinds in _UNBOXINGS[letter][0]:
        return operand
    if letter == "r" and operand.type is S64:
        return builder.cast(operand, F64)
    if letter == "r" and type_of(operand).kinds == NUMBER:
        return builder.read("real_of($0)", F64, [operand])
    (*_, kinds), unbox = _UNBOXINGS[letter]
    test = f"{unbox}({placeholders([operand])[0].value}, &TRIED)"
    return builder.attempt(test, ir_type(Type(kinds)), [operand], FIXED, miss)


def _spelling(letter: str, operand: Operand) -> str:
    if letter in "ov":
        return operand.value if letter == "v" else operand.object
    return operand.widened(Type(NUMBER)) if letter == "n" else operand.text


def _of_ir(builder: HostBuilder, form: Operation, operands: list[Scalar], miss: Miss) -> Scalar:
    if len(operands) == 1:
        operands = [*operands, Const(S64, 0)]
    if form.op in _MIRRORED:
        return builder.emit(_MIRRORED[form.op], BOOL, *operands[::-1])
    if form.result != INTEGER:
        return builder.emit(form.op, ir_type(Type(form.result)), *operands)
    result = builder.exact(form.op, operands, miss)
    if form.guard:
        builder.require(builder.read(form.guard.format(r="$0"), BOOL, [result]), miss)
    return result


def fast(builder: HostBuilder, form: Operation, given: Sequence[Scalar], miss: Miss) -> Scalar:
    """Makes all its guards, and then its one write."""
    for each in given if form.selects else ():
        if type_of(each).kinds & OBJECT:
            builder.require(
                builder.read(f"is_plain({placeholders([each])[0].value})", BOOL, [each], VIEWS), miss
            )
    letters = form.parameters.lower()
    operands = [unboxed(builder, letter, each, miss) for letter, each in zip(letters, given, strict=True)]
    if form.op:
        return _of_ir(builder, form, operands, miss)
    spellings = placeholders(operands)
    texts = list(map(_spelling, letters, spellings))
    fields = {"all": ", ".join(texts), "r": "TRIED"}
    if letters.endswith("d"):
        let = operands[1].definition if isinstance(operands[1], Var) else None
        fields["all"] += f", {(isinstance(let, Step) and let.likely) or texts[1]}"
    if form.view:
        # The vector stays among the operands, so that it outlives the uses of its view.
        fields["object"], texts[0] = spellings[0].object, f"${len(operands)}"
        operands.append(builder.read(form.view.format(fields["object"]), VIEW, operands[:1], VIEWS))
        if "{object}" not in form.guard:
            builder.require_index(operands[-1], operands[1], miss)
    return _guarded(builder, form, operands, form.guard.format(*texts, **fields), (texts, fields), miss)


def _guarded(
    builder: HostBuilder,
    form: Operation,
    operands: list[Scalar],
    guard: str,
    spellings: tuple[list[str], dict[str, str]],
    miss: Miss,
) -> Scalar:
    (texts, fields), part = spellings, form.touches
    type_ = ir_type(Type(form.result or OBJECT))
    if "{r}" in form.guard:
        result = builder.attempt(
            guard, type_, operands, "" if form.is_new else part, miss, is_new=form.is_new
        )
        if not form.value:
            return result
        operands, fields = [*operands, result], fields | {"r": f"${len(operands)}"}
    elif not (form.result or form.value):
        # It is the guard that writes, unless it fails.
        builder.require(builder.perform(guard, BOOL, operands, part, drops=part != NUMBERS), miss)
        return builder.unspecified()
    elif guard:
        builder.require(builder.read(guard, BOOL, operands, part), miss)
    value = form.value.format(*texts, **fields)
    if not form.result:
        return builder.write(value, operands, part, drops=part != NUMBERS, element=form.element)
    if form.is_new:
        return builder.perform(value, type_, operands, is_new=True)
    return builder.read(value, type_, operands, part, element=form.element)
