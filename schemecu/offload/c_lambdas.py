"""Calls of a `c-lambda` over numbers, whose C is compiled for the device too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.ffi.device_code import DeviceCode, device_code
from schemecu.ffi.units import c_lambdas
from schemecu.offload import shapes
from schemecu.offload.builder import Builder
from schemecu.offload.failures import MOST_VALUES
from schemecu.offload.ir import Value
from schemecu.offload.lowering import numbers
from schemecu.offload.registry import arity_problem
from schemecu.offload.staged import Procedure
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BOOL

_HEADER = '#include "offload/c_lambdas.cuh"\n'


@dataclass(frozen=True)
class CFunction(Procedure):
    """It is taken for a function of its arguments alone."""

    code: DeviceCode

    def call(self, builder: Builder, arguments: Sequence[Value]) -> Value:
        code, count = self.code, len(self.code.parameters)
        if len(arguments) != count:
            raise builder.refusal(arity_problem(code.name, len(arguments), count, count))
        operands = [
            builder.truth(value) if type_ is BOOL else numbers.fit(builder, code.name, value, type_, True)
            for value, type_ in zip(arguments, code.parameters, strict=True)
        ]
        builder.unit.definitions |= {_HEADER: None, code.text: None}
        if code.may_narrow:
            takes = builder.emit(f"{code.function}_takes", BOOL, *operands)
            problem = f"{code.name}: the C function's own parameters cannot hold all of"
            builder.check(
                takes, problem, *operands[:MOST_VALUES], hint="to convert them, write a body that calls it"
            )
        if code.result.is_integer:
            fits = builder.emit(f"{code.function}_fits", BOOL, *operands)
            problem = f"{code.name}: the result does not fit in {code.result}{', given' * bool(operands)}"
            builder.check(fits, problem, *operands[:MOST_VALUES], hint="declare a wider type")
        return builder.emit(code.function, code.result, *operands)


def captured(procedure: Any) -> shapes.Fixed | shapes.Refused | None:
    """None if the procedure is no `c-lambda`."""
    if procedure not in c_lambdas:
        return None
    form, all_forms = c_lambdas[procedure]
    try:
        return shapes.Fixed(CFunction(device_code(form, all_forms())))
    except SchemeError as error:
        return shapes.Refused(error.message, error.hint or "")
