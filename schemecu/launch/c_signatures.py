"""Between a kernel's C++ signature and its parameters in Scheme."""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.launch.signature import Parameter
from schemecu.toolchain.source import CParameter
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL, C64, C128, S16, U8, U16, ScalarType

# What may hold the bits of halves.
_BITS = (U16, S16, U8)


def parameters_for(signature: Sequence[CParameter], names: Sequence[str]) -> tuple[Parameter, ...]:
    """A parameter whose name is not known goes by its position."""
    if len(names) != len(signature):
        names = [""] * len(signature)
    return tuple(
        _parameter(name or str(position), real)
        for position, (name, real) in enumerate(zip(names, signature, strict=True), 1)
    )


def _parameter(name: str, real: CParameter) -> Parameter:
    complex_ = tuple(each for each in (C64, C128) if (each.part, 2) == (real.scalar, real.lanes))
    half = (real.scalar,) if real.scalar and real.scalar.is_half else ()
    if real.kind != "value":
        mode = "in" if real.kind == "const pointer" else "inout"
        return Parameter(name, mode, element_type_of(real), nullable=True, also=_BITS if half else complex_)
    if real.scalar and real.lanes == 1 and not half:
        return Parameter(name, "scalar", real.scalar)
    return Parameter(
        name, "struct", None, real.size, real.alignment, also=half if real.lanes == 1 else complex_
    )


def element_type_of(pointer: CParameter) -> ScalarType | None:
    """None if any numeric vector will do, as it does for C's pointer to raw bytes, `char *`."""
    if pointer.plain_char:
        return None
    return U8 if pointer.scalar is BOOL else pointer.scalar


def check_declaration(
    kernel: str, declared: Sequence[Parameter], entry: str, file: str, signature: Sequence[CParameter]
) -> None:
    """Raises an error that shows both, unless the declaration fits the real signature."""
    if len(declared) != len(signature):
        reason = f"it has {len(declared)} parameters, size names included, and {entry} has {len(signature)}"
    else:
        pairs = zip(declared, signature, strict=True)
        reasons = (f"parameter {each.name} {why}" for each, real in pairs if (why := _objection(each, real)))
        if not (reason := next(reasons, "")):
            return
    raise SchemeError(
        f"{kernel}: the declaration disagrees with {entry} in {file}: {reason}\n"
        f"  declared: {entry}({', '.join(each.in_c(each.name) for each in declared)})\n"
        f"  real:     {entry}({', '.join(map(_real_in_c, signature))})",
        hint="the function takes the parameters in order, then each size name as a long long; "
        "or use cuda-load and cuda-function, which need no declaration",
    )


def _objection(declared: Parameter, real: CParameter) -> str | None:
    wanted = _parameter(declared.name, real)
    if wanted.is_vector:
        fits = declared.is_vector and (wanted.type in (None, declared.type) or declared.type in wanted.also)
    else:
        is_byte = real.plain_char and declared.type is U8
        fits = not declared.is_vector and (declared.type in (wanted.type, *wanted.also) or is_byte)
    if not fits:
        return f"is really {_real_in_c(real)}"
    if declared.mode == "in" and wanted.mode != "in":
        return "is `in`, but its pointer is not const, so it must be `inout`"
    if declared.mode == "out" and wanted.mode == "in":
        return "is `out`, but its pointer is const"
    return None


def _real_in_c(real: CParameter) -> str:
    if real.scalar is None:
        name = f"a struct of {real.size} bytes" if real.kind == "value" else "void"
    elif real.lanes > 1:
        stem = real.scalar.cuda_name.replace("unsigned ", "u").replace("signed ", "").replace(" ", "")
        name = f"{stem}{real.lanes}"
    else:
        name = "char" if real.plain_char else real.scalar.cuda_name
    return {"value": name, "pointer": f"{name} *", "const pointer": f"const {name} *"}[real.kind]
