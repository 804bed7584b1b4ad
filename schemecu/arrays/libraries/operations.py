"""Defining an operation that a library does, and giving it operands of a type that the library takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from schemecu.arrays import capturing, printing  # noqa: F401
from schemecu.arrays.elements import describe
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.offload.types import Type, complex_of
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import F32, F64, ScalarType

F = TypeVar("F", bound=Callable[..., Any])


def _refuse(builder: Builder, who: str, *arguments: Value) -> NoReturn:
    raise builder.refusal(
        f"{who} cannot run inside a kernel or an element's procedure",
        "call it outside, where leading axes make a batch",
    )


def library_operation(primitives: Primitives, who: str) -> Callable[[F], F]:
    """Its lowering only refuses, but tells `array-compile` that the operation has no effects."""
    lowering(who, named=True)(_refuse)
    return primitives.define(who)


def working_type(who: str, *types: Type) -> ScalarType:
    """Single or double precision. Integers and booleans count as f64, and half types as f32."""
    is_complex = is_double = False
    for type_ in types:
        if not isinstance(type_, ScalarType):
            raise SchemeError(
                f"{who}: expected numbers, got {describe(type_)}", hint="take one field with array-map"
            )
        is_complex |= type_.kind == "complex"
        is_double |= type_.part is F64 or not type_.is_inexact
    part = F64 if is_double else F32
    return complex_of(part) if is_complex else part
