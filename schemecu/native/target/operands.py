"""The host's types in the IR and in C, and the conversions among their representations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from schemecu.native.types import BOOLEAN, CHARACTER, FLOAT, INTEGER, NOTHING, NUMBER, OBJECT, Type
from schemecu.offload.ir import Scalar
from schemecu.values.scalars import BOOL, F64, S64, ScalarType

_UNBOXED = {INTEGER: "long", FLOAT: "double", NUMBER: "Number", BOOLEAN: "bool", CHARACTER: "long"}
_AS_VALUE = {
    INTEGER: "integer_value({})",
    FLOAT: "float_value({})",
    NUMBER: "number_value({})",
    BOOLEAN: "object_value(boolean({}))",
    CHARACTER: "object_value(character_of({}))",
}
_OWN_TYPES = {Type(INTEGER): S64, Type(FLOAT): F64, Type(BOOLEAN): BOOL}
_HOST_TYPES = {own: host for host, own in _OWN_TYPES.items()}


class Opaque(ScalarType):
    """A type that the IR knows nothing of. Unless it has a `host` type, it is no Scheme value."""

    __slots__ = ("host",)

    def __init__(self, c_name: str, host: Type = NOTHING) -> None:
        super().__init__(c_name.strip(" *").lower(), "opaque", 8, "", c_name)
        self.host = host


# The elements of a vector; and what a function returns, which may say that it has left.
VIEW, OUTCOME = Opaque("View"), Opaque("Value")


@cache
def ir_type(type_: Type) -> ScalarType:
    return _OWN_TYPES.get(type_) or Opaque(c_type(type_), type_)


def host_type(type_: ScalarType) -> Type:
    return type_.host if isinstance(type_, Opaque) else _HOST_TYPES[type_]


def type_of(scalar: Scalar) -> Type:
    return host_type(scalar.type)


@cache
def tried(type_: ScalarType) -> ScalarType:
    """The type of `TRY` in module.h: whether an operation has succeeded, and its result."""
    return Opaque(f"Tried_{c_type(host_type(type_)).strip(' *')}")


@cache
def queue_of(type_: ScalarType) -> ScalarType:
    """As in module.h, for a type that is unboxed."""
    return Opaque(f"Queue_{c_type(host_type(type_))}")


def c_type(type_: Type) -> str:
    return _UNBOXED.get(type_.kinds) or ("Value" if type_.kinds & NUMBER else "Object *")


def by_representation(type_: Type, template: str) -> str | None:
    """The name of a function of values.h that counts references, unless the type has none."""
    return {"Value": f"{template}_value", "Object *": template}.get(c_type(type_))


@dataclass(frozen=True)
class Operand:
    """C that has no effect, and cannot fail. Unless it `is_owned`, it borrows any object."""

    text: str
    type: Type
    is_owned: bool = False

    @property
    def value(self) -> str:
        if self.type.kinds in _AS_VALUE:
            return _AS_VALUE[self.type.kinds].format(self.text)
        return self.text if self.type.kinds & NUMBER else f"object_value({self.text})"

    @property
    def object(self) -> str:
        """Good for a test of type or identity, since it does not box a number."""
        return self.text if c_type(self.type) == "Object *" else f"object_in({self.value})"

    def widened(self, type_: Type) -> str:
        """In the representation of a type that includes its own."""
        wanted = c_type(type_)
        if type_.kinds == self.type.kinds or wanted == c_type(self.type) != "long":
            return self.text
        if wanted == "Number":
            return f"{'float' if self.type.kinds == FLOAT else 'integer'}_number({self.text})"
        return self.value if wanted == "Value" else self.object

    def owned(self, type_: Type) -> str:
        """The same, with a reference of its own."""
        retain = by_representation(type_, "retain")
        is_borrowed = retain and not self.is_owned and self.type.kinds & ~NUMBER
        return f"{retain}({self.widened(type_)})" if is_borrowed else self.widened(type_)

    def packed(self, type_: Type) -> str:
        """As a function with that type of result returns it."""
        if type_.kinds in (BOOLEAN, CHARACTER):
            return f"integer_value({self.text})"
        return Operand(self.owned(type_), type_).value


def placeholders(scalars: Iterable[Scalar]) -> list[Operand]:
    """What stands for the operands of a step, in its template."""
    return [Operand(f"${index}", type_of(each)) for index, each in enumerate(scalars)]


def given_up(operand: Operand) -> Operand:
    """An operand whose reference a step takes."""
    return Operand(operand.text, operand.type, is_owned=bool(operand.type.kinds & OBJECT))


def values_of(operands: list[Operand]) -> str:
    return f"{len(operands)}, VALUES({', '.join([operand.value for operand in operands])})"


def unpacked(value: str, type_: Type) -> str:
    """The inverse of `Operand.packed`."""
    wanted = c_type(type_)
    if wanted in ("double", "Number"):
        return f"{'real' if wanted == 'double' else 'number'}_in({value})"
    return value if wanted == "Value" else f"(({wanted}){value}.bits)"
