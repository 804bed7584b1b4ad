"""What is known of a value. Requests carry types as plain tuples."""

from __future__ import annotations

from collections import namedtuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeAlias

    # A function's home, the file of its unit, and its number.
    FunctionKey: TypeAlias = tuple[str, str, int]

# How a value may be held, as a set of bits. An OBJECT is any Scheme value, even a number. One that is
# EXOTIC is expected to be a number that cannot be unboxed.
INTEGER, FLOAT, OBJECT, EXOTIC, BOOLEAN, CHARACTER = 1, 2, 4, 8, 16, 32
NUMBER = INTEGER | FLOAT
VALUE = NUMBER | OBJECT

# What an object may be `known` to be, with: a function's key; a primitive's global name; what to call a
# procedure that only Python can call; the slots of a record class, in order; the home, global and role of a
# record type's procedure. An array has the tag of its elements, or none if native code cannot read them.
# That, and a procedure's being foreign, is only likely.
CLOSURE, PRIMITIVE, FOREIGN, CLASS, RECORD = "closure", "primitive", "foreign", "class", "record"
ARRAY = "array"


class Type(namedtuple("Type", "kinds known", defaults=[None])):
    """With no `kinds`, no value has been seen yet."""

    __slots__ = ()
    kinds: int
    known: Any

    def known_as(self, role: str) -> Any:
        return self.known[1] if self.known and self.known[0] == role else None

    def join(self, other: Type) -> Type:
        if self == other or not other.kinds:
            return self
        if not self.kinds:
            return other
        kinds = self.kinds | other.kinds
        return Type(kinds & (VALUE | EXOTIC) | OBJECT if kinds & (BOOLEAN | CHARACTER) else kinds)


NOTHING, ANYTHING = Type(0), Type(VALUE)
