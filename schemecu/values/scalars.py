"""The one table of scalar types, shared by numeric vectors, kernels, arrays and the C interface."""

from __future__ import annotations


class ScalarType:
    """A machine type. `code` is its letter for `struct`, `memoryview` and NumPy.

    `kind` is "signed", "unsigned", "float" or "bool". `low` and `high` bound an integer type.
    """

    __slots__ = ("aliases", "c_name", "code", "high", "is_integer", "kind", "low", "size", "tag")

    def __init__(self, tag: str, kind: str, size: int, code: str, c_name: str, aliases: str = "") -> None:
        self.tag = tag
        self.kind = kind
        self.size = size
        self.code = code
        self.c_name = c_name
        self.aliases = tuple(aliases.split())
        self.is_integer = kind in ("signed", "unsigned")
        self.low = -(1 << (8 * size - 1)) if kind == "signed" else 0
        self.high = self.low + (1 << (8 * size)) - 1

    def __repr__(self) -> str:
        return self.tag

    def __reduce__(self) -> str:
        return self.tag.upper()

    @property
    def wanted(self) -> str:
        """What a value of this type must be, for error messages."""
        if self.is_integer:
            return f"an exact integer from {self.low} to {self.high} ({self.tag})"
        return "a boolean" if self.kind == "bool" else f"a real number ({self.tag})"


S8 = ScalarType("s8", "signed", 1, "b", "signed char", "int8")
S16 = ScalarType("s16", "signed", 2, "h", "short", "int16 short")
S32 = ScalarType("s32", "signed", 4, "i", "int", "int int32")
S64 = ScalarType("s64", "signed", 8, "q", "long long", "long long-long int64")
U8 = ScalarType("u8", "unsigned", 1, "B", "unsigned char", "unsigned-int8")
U16 = ScalarType("u16", "unsigned", 2, "H", "unsigned short", "unsigned-int16 unsigned-short")
U32 = ScalarType("u32", "unsigned", 4, "I", "unsigned int", "unsigned-int unsigned-int32")
U64 = ScalarType(
    "u64", "unsigned", 8, "Q", "unsigned long long", "unsigned-long unsigned-long-long unsigned-int64 size_t"
)
F32 = ScalarType("f32", "float", 4, "f", "float", "float float32")
F64 = ScalarType("f64", "float", 8, "d", "double", "double float64")
BOOL = ScalarType("bool", "bool", 1, "?", "bool")

# The types that numeric vectors come in.
ELEMENT_TYPES = (S8, S16, S32, S64, U8, U16, U32, U64, F32, F64)
BY_SPELLING = {name: each for each in (*ELEMENT_TYPES, BOOL) for name in (each.tag, *each.aliases)}
