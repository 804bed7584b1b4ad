"""Looks at the arguments of the library's procedures. WHO is the procedure's name, for errors."""

from __future__ import annotations

from array import array as packed
from typing import Any

from schemecu.arrays.array import Array, spelled
from schemecu.arrays.contexts import Context, Inside
from schemecu.arrays.elements import tag_name
from schemecu.arrays.ops import broadcasting
from schemecu.arrays.ops.arguments import shape_of
from schemecu.arrays.primitives.checks import checked_array
from schemecu.arrays.primitives.operation import Operation
from schemecu.arrays.primitives.parameters import ANY, ARRAY, NAME, SHAPE
from schemecu.arrays.procedures import is_array
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import FALSE, DeadEnd
from schemecu.offload.ir import Scalar, Value, is_boolean
from schemecu.offload.lowering.numbers import number
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Fraction
from schemecu.offload.types import StructType, Type
from schemecu.scheme.printer import written
from schemecu.values.atoms import TRUE, UNSPECIFIED, boolean, symbol
from schemecu.values.data import String, Vector, text_of, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import REAL_TYPES, Deferred, Ratio
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import BOOL, S64, U64, ScalarType

primitives = Primitives()


@Operation("element?", ANY, table=primitives)
def _is_element(on: Context, value: object) -> object:
    """Unlike `number?`, it may be asked about a number that `array-compile` has left on the device."""
    return on.boolean(broadcasting.is_element(value))


@Operation("element-kind", NAME, ANY, table=primitives)
def _element_kind(on: Context, who: str, array: Any) -> object:
    """One of bool, integer, float, complex and record."""
    on = on.named(who)
    if isinstance(array, NumericVector):
        type_: Type | None = array.element_type
    elif (type_ := on.element_type(source := ARRAY.of(on, array))) is None and len(on.ranks(source)) > 1:
        raise on.error("expected a regular array, got a ragged one")
    kind = (
        "record"
        if isinstance(type_, StructType)
        else type_.kind
        if type_ and not type_.is_integer
        else "integer"
    )
    return Datum(symbol(kind)) if type(on) is Inside else symbol(kind)


def _is_integer(value: object) -> bool:
    return not value.is_float if isinstance(value, Deferred) else type(value) is int


@primitives.define("integer-element?")
def is_integer_element(value: object) -> object:
    """What `element?` is to `number?`, this is to `exact-integer?`."""
    return boolean(_is_integer(value))


@lowering("integer-element?")
def _is_integer_element(builder: Builder, value: Value) -> Value:
    return builder.constant(isinstance(value, Scalar) and value.type.is_integer)


@primitives.define("as-integer")
def as_integer(who: object, value: object) -> object:
    if not _is_integer(value) or (type(value) is int and not S64.low <= value <= U64.high):
        raise wrong_type(tag_name(who), "an exact integer of 64 bits", value)
    return value


@lowering("as-integer")
def _as_integer(builder: Builder, who: Value, value: Value) -> Value:
    return builder.integer(who.describe(), value)


@primitives.define("as-real")
def as_real(who: object, value: object) -> object:
    if not (type(value) in REAL_TYPES or (isinstance(value, Deferred) and not value.is_complex)):
        raise wrong_type(tag_name(who), "a real number", value)
    return value


@lowering("as-real")
def _as_real(builder: Builder, who: Value, value: Value) -> Value:
    return value if isinstance(value, Fraction) else number(builder, who.describe(), value)


def _is_numeric(value: object) -> bool:
    return type(value) is Array and value.type is not BOOL and type(value.type) is ScalarType


@primitives.define("ready-terms?")
def are_ready_terms(first: object, second: object) -> object:
    """Whether they can be mapped as they are. It only spares the host time, so a procedure need not know."""
    if _is_numeric(first):
        return boolean(type(second) in (int, float) or _is_numeric(second))
    return boolean(type(first) in (int, float) and _is_numeric(second))


@lowering("ready-terms?")
def _are_ready_terms(builder: Builder, first: Value, second: Value) -> Value:
    return FALSE


@primitives.define("as-term")
def as_term(element: object) -> object:
    """For arithmetic with an array: a boolean is 0 or 1, and a ratio, which no array holds, a flonum."""
    if element is None or element is TRUE:
        return int(element is TRUE)
    return float(element) if type(element) is Ratio else element


@lowering("as-term")
def _as_term(builder: Builder, element: Value) -> Value:
    if is_boolean(element):
        return builder.cast(element, S64)
    return element.real if isinstance(element, Fraction) else element


@Operation("shape-size", NAME, ANY, table=primitives)
def _shape_size(on: Context, who: str, shape: object) -> object:
    return on.product(SHAPE.of(on.named(who), shape))


@primitives.define("require")
def require(who: object, test: object, message: object, *irritants: object) -> object:
    """An error unless the test holds. Each {} in the message takes a number, or an array's shape."""
    if test is not None:
        return UNSPECIFIED
    name = tag_name(who)
    shown = [written(x) if broadcasting.is_element(x) else spelled(shape_of(name, x)) for x in irritants]
    raise SchemeError(f"{name}: {text_of(name, message).format(*shown)}")


@lowering("require")
def _require(builder: Builder, who: Value, test: Value, message: Value, *irritants: Value) -> Value:
    assert isinstance(message, Datum)
    name = who.describe()
    shapes = [checked_array(builder, name, x).extents if is_array(x) else None for x in irritants]
    blanks = ["{}" if shape is None else spelled(["{}"] * len(shape)) for shape in shapes]
    pairs = zip(irritants, shapes, strict=True)
    numbers = [each for irritant, shape in pairs for each in ((irritant,) if shape is None else shape)]
    builder.check(test, f"{name}: {text_of(name, message.value).format(*blanks)}", *numbers)
    if test == FALSE:
        raise DeadEnd
    return Datum(UNSPECIFIED)


@primitives.define("ranked-strings")
def ranked_strings(who: object, strings: Vector) -> object:
    """A list of two vectors: the distinct strings in order, and the index there of each string."""
    texts = [each.text for each in strings.items if isinstance(each, String)]
    if len(texts) < len(strings.items):
        error = wrong_type(tag_name(who), "an array, a numeric vector or a vector of strings", strings)
        error.hint = "convert it with vector->array"
        raise error
    index_of = {text: index for index, text in enumerate(sorted(set(texts)))}
    indices = make_vector(S64, len(texts))
    indices.writable()[:] = packed(S64.code, map(index_of.__getitem__, texts))
    return to_list([Vector(list(map(String, index_of))), indices])


@lowering("ranked-strings")
def _ranked_strings(builder: Builder, who: Value, strings: Value) -> Value:
    raise builder.wrong_type(who.describe(), "an array or a numeric vector", strings)
