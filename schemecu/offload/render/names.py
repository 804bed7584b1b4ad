"""Scheme's names and types, spelled in C."""

from __future__ import annotations

import re
import zlib

from schemecu.offload.types import NOTHING, StructType, Type, leaf_types, settled
from schemecu.values.scalars import ELEMENT_TYPES

# Keywords, lower-case macros, and the names that generated code uses for itself.
_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl concept const
    consteval constexpr constinit const_cast continue decltype default delete do double dynamic_cast else
    enum explicit export extern false float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch template
    this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq char8_t char16_t char32_t co_await co_return co_yield assert errno
    linux unix offsetof stdin stdout stderr printf complex math_errhandling i386 scm status sqrt exp log sin
    cos tan asin acos atan atan2 pow floor ceil rint trunc fabs fmod sqrtf expf logf sinf cosf tanf asinf
    acosf atanf atan2f powf floorf ceilf rintf truncf fabsf fmodf sinh cosh tanh asinh acosh atanh erf erfc
    tgamma lgamma log1p expm1 cbrt hypot copysign fma sinhf coshf tanhf asinhf acoshf atanhf erff erfcf
    tgammaf lgammaf log1pf expm1f cbrtf hypotf copysignf fmaf
    """.split()  # noqa: SIM905
)


def identifier(name: str) -> str:
    """In lower case, which keeps it apart from macros and from CUDA's own names."""
    spelled = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
    return spelled if spelled[:1].isalpha() else f"v{spelled}"


class Names:
    """Gives out identifiers that differ from each other."""

    def __init__(self, outer: Names | None = None) -> None:
        self._taken: set[str] = set(outer._taken if outer else _RESERVED)
        self._temporaries = 0

    def fresh(self, name: str = "") -> str:
        if not name:
            self._temporaries += 1
        stem = spelled = identifier(name or f"t{self._temporaries}")
        count = 1
        while spelled in self._taken:
            count += 1
            spelled = f"{stem}_{count}"
        self._taken.add(spelled)
        return spelled


def c_type(type_: Type) -> str:
    """A struct's name depends on its layout alone, so functors that share a type agree on it."""
    if not isinstance(type_, StructType):
        return type_.c_name
    if type_ == NOTHING:
        return "void"
    layout = "_".join(leaf.tag for leaf in leaf_types(settled(type_)))
    if len(layout) > 24:
        layout = f"{zlib.crc32(layout.encode()):08x}"
    return f"{identifier(repr(type_)).capitalize()}_{layout}"


def with_headers(text: str) -> str:
    """Generated code, after the headers of just those types that it names. Each takes time to compile."""
    headers = dict.fromkeys(each.c_header for each in ELEMENT_TYPES if each.c_header and each.c_name in text)
    return "".join(f'#include "{each}"\n' for each in headers) + text


def struct_definition(type_: StructType) -> str:
    name = c_type(type_)
    members = "".join(f" {leaf.c_name} f{index};" for index, leaf in enumerate(leaf_types(type_)))
    return f"#ifndef HAS_{name}\n#define HAS_{name}\nstruct {name} {{{members} }};\n#endif\n"
