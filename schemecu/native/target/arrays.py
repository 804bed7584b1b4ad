"""The lowerings of what reads and writes a mutable array, or a numeric vector that is used as one.

An element's place is worked out in the IR's arithmetic, so a loop guards it at its ends as it does any index.
"""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.native.target.builder import HostBuilder
from schemecu.native.target.expressions import UNFORESEEN, fast, unboxed
from schemecu.native.target.operands import ir_type, placeholders, type_of
from schemecu.native.target.operations import OPERATIONS
from schemecu.native.target.steps import RAISES, VIEWS, Departure
from schemecu.native.types import ARRAY, OBJECT, Type
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.scheme.compiler import ir as tree
from schemecu.values.scalars import BOOL, S64

_OBJECT = ir_type(Type(OBJECT))


class _Access:
    def __init__(self, builder: HostBuilder, node: tree.Call, name: str, array: Scalar) -> None:
        self._builder, self._array = builder, array
        self._miss: Departure = builder.miss(node, UNFORESEEN.format(name), is_curable=True)
        slots, likely = builder.program.arrays
        known = type_of(array).known_as(ARRAY)
        if known == "" or not type_of(array).kinds & OBJECT:
            builder.give_up(
                node, f"it calls {name} on other than a mutable array of real numbers or booleans"
            )
        # With no element type, any that is real will do.
        self._element = known or likely
        if builder.has_missed(node) and known != "bool":
            self._element = None
        # The fields of an `Arrays`.
        offsets = [
            8 * slots.index(each)
            for each in ("holds_numbers", "offset", "shape", "strides", "type", "vectors")
        ]
        fields = [builder.program.link("arrays", each, slots) for each in ("class", "speculations", "bool")]
        self._arguments = (
            f"((Arrays){{{', '.join([*fields, *map(str, offsets)])}}}), {placeholders([array])[0].object}"
        )

    def _call(self, function: str, *more: object) -> str:
        return f"{function}({', '.join([self._arguments, *map(str, more)])})"

    def _require(self, function: str, *more: object) -> None:
        self._builder.require(
            self._builder.read(self._call(function, *more), BOOL, [self._array], VIEWS), self._miss
        )

    def _integer(self, function: str, *more: object) -> Scalar:
        text = self._call(function, *more, "&TRIED")
        return self._builder.attempt(text, S64, [self._array], VIEWS, self._miss)

    def size(self) -> Value:
        return self._integer("array_size")

    def shape(self) -> Value:
        self._require("is_mutable")
        return self._builder.perform(self._call("array_shape"), _OBJECT, [self._array], is_new=True)

    def _place(self, indices: Sequence[Scalar]) -> list[Scalar]:
        """The vector, and the index in it."""
        builder, miss = self._builder, self._miss
        self._require("is_array", len(indices), int(self._element == "bool"))
        place = self._integer("array_offset")
        for axis, given in enumerate(indices):
            index = unboxed(builder, "i", given, miss)
            builder.require(builder.emit("below", BOOL, index, self._integer("array_extent", axis)), miss)
            distance = builder.exact("mul", [index, self._integer("array_stride", axis)], miss)
            place = builder.exact("add", [place, distance], miss)
        return [builder.read(self._call("array_vector"), _OBJECT, [self._array], VIEWS), place]

    def _apply(self, name: str, operands: list[Scalar]) -> Scalar:
        return fast(self._builder, OPERATIONS[name, len(operands)][0], operands, self._miss)

    def ref(self, indices: Sequence[Scalar]) -> Value:
        place = self._place(indices)
        if self._element == "bool":
            return self._builder.emit("lt", BOOL, Const(S64, 0), self._apply("u8vector-ref", place))
        return self._apply(f"{self._element}vector-ref" if self._element else "element-at", place)

    def set(self, indices: Sequence[Scalar], element: Scalar) -> Value:
        builder, place = self._builder, self._place(indices)
        if self._element == "bool":
            builder.require(builder.truth(self._apply("boolean?", [element])), self._miss)
            return self._apply("u8vector-set!", [*place, builder.read("$0", S64, [builder.truth(element)])])
        if self._element:
            return self._apply(f"{self._element}vector-set!", [*place, element])
        return self._apply("set-element-at!", [builder.unspecified(), *place, element])


def access(builder: HostBuilder, node: tree.Call, name: str, operands: Sequence[Scalar]) -> Value:
    match name, operands:
        case "array-ref", [array, *indices]:
            return _Access(builder, node, name, array).ref(indices)
        case "array-set!", [array, *indices, element]:
            return _Access(builder, node, name, array).set(indices, element)
        case "array-size", [array]:
            return _Access(builder, node, name, array).size()
        case "array-shape", [array]:
            return _Access(builder, node, name, array).shape()
    return builder.give_up(node, RAISES)
