"""The one table of scalar types, shared by numeric vectors, kernels, arrays and the C interface."""

from __future__ import annotations

from math import copysign, frexp, inf, isfinite, ldexp


class ScalarType:
    """A machine type. `code` is its name for NumPy and, unless it `is_packed`, for `struct` and `memoryview`.

    `kind` is "signed", "unsigned", "float", "complex" or "bool". `low` and `high` bound an integer type.
    `part` is the type of its real part. A half type is a float of 16 bits, which is computed with as an f32.

    `c_name` is its name in generated code, and `cuda_name` in a user's CUDA-C. Each may need a header.
    """

    __slots__ = (
        "aliases", "c_header", "c_name", "code", "cuda_header", "cuda_name", "high", "is_half", "is_inexact",
        "is_integer", "is_packed", "kind", "low", "part", "size", "tag",
    )  # fmt: skip

    def __init__(self, tag: str, kind: str, size: int, code: str, c_name: str, aliases: str = "") -> None:
        self.tag = tag
        self.kind = kind
        self.size = size
        self.code = code
        self.c_name = self.cuda_name = c_name
        self.c_header = self.cuda_header = ""
        self.part = self
        self.aliases = tuple(aliases.split())
        self.is_integer = kind in ("signed", "unsigned")
        self.is_inexact = kind in ("float", "complex")
        self.is_half = kind == "float" and size == 2
        self.is_packed = self.is_half or kind == "complex"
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
        if self.kind == "bool":
            return "a boolean"
        return f"a {'real ' * (self.kind == 'float')}number ({self.tag})"

    @property
    def a_vector(self) -> str:
        return f"{'an' if self.tag[0] in 'sf' else 'a'} {self.tag}vector"


def _half(tag: str, code: str, cuda_name: str, cuda_header: str, aliases: str) -> ScalarType:
    made = ScalarType(tag, "float", 2, code, f"scm::{tag.upper()}", aliases)
    made.c_header, made.cuda_name, made.cuda_header = "offload/halves.cuh", cuda_name, cuda_header
    return made


def complex_type(tag: str, part: ScalarType, aliases: str = "") -> ScalarType:
    made = ScalarType(tag, "complex", 2 * part.size, part.code.upper(), f"scm::C{16 * part.size}", aliases)
    made.c_header, made.cuda_name, made.part = "offload/complex.cuh", f"{part.c_name}2", part
    return made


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
F16 = _half("f16", "e", "__half", "cuda_fp16.h", "half float16")
BF16 = _half("bf16", "V2", "__nv_bfloat16", "cuda_bf16.h", "bfloat16")
C64 = complex_type("c64", F32, "complex64")
C128 = complex_type("c128", F64, "complex128")
BOOL = ScalarType("bool", "bool", 1, "?", "bool")

# The types that numeric vectors come in.
ELEMENT_TYPES = (S8, S16, S32, S64, U8, U16, U32, U64, F32, F64, F16, BF16, C64, C128)
BY_SPELLING = {name: each for each in (*ELEMENT_TYPES, BOOL) for name in (each.tag, *each.aliases)}

# The digits of each narrow float, and the exponents, as `frexp` has them, of its least and greatest normals.
_FORMATS = {F32: (24, -125, 128), F16: (11, -13, 16), BF16: (8, -125, 128)}


def rounded(number: float, type_: ScalarType) -> float:
    """The nearest value of a float type, with ties to even. One that is too large is infinite."""
    if type_.size == 8 or not isfinite(number):
        return number
    (digits, least, greatest), exponent = _FORMATS[type_], frexp(number)[1]
    unit = min(max(exponent, least), greatest) - digits
    size = abs(round(ldexp(number, -unit))) * 2.0**unit if exponent <= greatest else inf
    return copysign(size if size < 2.0**greatest else inf, number)
