"""Typed C expressions, and the conversions among their representations."""

from __future__ import annotations

from dataclasses import dataclass

from schemecu.native.types import BOOLEAN, CHARACTER, FLOAT, INTEGER, NUMBER, OBJECT, Type

_UNBOXED = {INTEGER: "long", FLOAT: "double", NUMBER: "Number", BOOLEAN: "bool", CHARACTER: "long"}
_AS_VALUE = {
    INTEGER: "integer_value({})",
    FLOAT: "float_value({})",
    NUMBER: "number_value({})",
    BOOLEAN: "object_value(boolean({}))",
    CHARACTER: "object_value(character_of({}))",
}


def c_type(type_: Type) -> str:
    return _UNBOXED.get(type_.kinds) or ("Value" if type_.kinds & NUMBER else "Object *")


def by_representation(type_: Type, template: str) -> str | None:
    """The name of a function of values.h that counts references, unless the type has none."""
    return {"Value": f"{template}_value", "Object *": template}.get(c_type(type_))


@dataclass(frozen=True)
class Operand:
    """Its text has no effect, and cannot fail. Unless it `is_new`, it borrows any object.

    It has a `name` if it is a variable, and is `likely` to be that integer if it is a global. In a loop's
    fast copy it may be invariant, or move by equal steps between two `ends`.
    """

    text: str
    type: Type
    is_new: bool = False
    name: str | None = None
    likely: int | None = None
    is_invariant: bool = False
    ends: tuple[str, str] | None = None

    @property
    def value(self) -> str:
        if self.type.kinds in _AS_VALUE:
            return _AS_VALUE[self.type.kinds].format(self.text)
        return self.text if self.type.kinds & NUMBER else f"object_value({self.text})"

    @property
    def object(self) -> str:
        """Good for a test of type or identity, since it does not box a number."""
        return self.text if c_type(self.type) == "Object *" else f"object_in({self.value})"

    @property
    def truth(self) -> str:
        if self.type.kinds == BOOLEAN:
            return self.text
        return f"{self.object} != Py_None" if self.type.kinds & OBJECT and not self.type.known else "true"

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
        is_borrowed = retain and not self.is_new and self.type.kinds & ~NUMBER
        return f"{retain}({self.widened(type_)})" if is_borrowed else self.widened(type_)

    def packed(self, type_: Type) -> str:
        """As a function with that type of result returns it."""
        if type_.kinds in (BOOLEAN, CHARACTER):
            return f"integer_value({self.text})"
        return Operand(self.owned(type_), type_).value


def unpacked(value: str, type_: Type) -> str:
    """The inverse of `Operand.packed`."""
    wanted = c_type(type_)
    if wanted in ("double", "Number"):
        return f"{'real' if wanted == 'double' else 'number'}_in({value})"
    return value if wanted == "Value" else f"(({wanted}){value}.bits)"
