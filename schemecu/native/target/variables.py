"""The lowerings of constants and globals."""

from __future__ import annotations

import math

from schemecu.native.sampling import is_constant
from schemecu.native.sources import spelled
from schemecu.native.target.builder import HostBuilder
from schemecu.native.target.operands import (
    ir_type,
    placeholders,
)
from schemecu.native.types import (
    CHARACTER,
    EXOTIC,
    FLOAT,
    OBJECT,
    Type,
)
from schemecu.offload.emitter import FALSE, TRUE
from schemecu.offload.ir import Const, Scalar
from schemecu.scheme.compiler import ir as tree
from schemecu.scheme.runtime import global_names
from schemecu.values.scalars import F64, S64

_CONSTANTS = {"NIL": "host.nil", "UNSPECIFIED": "host.unspecified"}


def constant(builder: HostBuilder, value: object) -> Scalar:
    if value is None:
        return FALSE
    if type(value) is int and abs(value) < 1 << 63:
        return Const(S64, value)
    if type(value) is float and math.isfinite(value):
        return Const(F64, value)
    if type(value) is float and value == value:
        return builder.lasting(f"{'-' * (value < 0)}__builtin_inf()", Type(FLOAT))
    return builder.lasting(builder.program.link("datum", value), Type(OBJECT | EXOTIC * (type(value) is int)))


def read_global(builder: HostBuilder, node: tree.Node, name: str) -> Scalar:
    if name == "TRUE":
        return TRUE
    if name in _CONSTANTS:
        return builder.lasting(_CONSTANTS[name], Type(OBJECT))
    if name[0] == global_names.CHARACTER:
        return builder.lasting(name[1:], Type(CHARACTER))
    program = builder.program
    found = program.read_global(builder.source.key, name) or builder.give_up(node, f"it uses {spelled(name)}")
    if is_constant(name):
        return builder.lasting(found.text, found.type)
    return builder.read(found.text, ir_type(found.type), [], name, likely=program.likely_value(name))


def write_global(builder: HostBuilder, name: str, value: Scalar) -> Scalar:
    text, drops = builder.program.write_global(name, *placeholders([value]))
    return builder.write(text, [value], name, drops=drops)
