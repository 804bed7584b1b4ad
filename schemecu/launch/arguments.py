"""Checks and converts the arguments that a kernel's stub does not take as they are."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from schemecu.launch.plain_vectors import FLOAT, OTHER, Converted, ConvertedInPython, TaggingBody
from schemecu.launch.signature import Body, Parameter
from schemecu.values.atoms import ABSENT, TRUE
from schemecu.values.data import Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector, as_element, bytes_of, make_vector
from schemecu.values.scalars import U8, ScalarType


def mismatch(kernel: str, parameter: Parameter, wanted: str, got: object) -> SchemeError:
    """A vector is described rather than shown, since it may be large and on the device."""
    start = f"{kernel}: parameter {parameter.name}: expected {wanted}, got"
    if isinstance(got, NumericVector):
        return SchemeError(f"{start} {_a_vector(got.element_type)} of length {got.length}")
    if isinstance(got, Vector):
        return SchemeError(f"{start} a vector of length {len(got.items)}")
    return SchemeError(start, got)


def wrong_count(kernel: str, parameters: Sequence[Parameter], given: int) -> SchemeError | None:
    if given == len(parameters):
        return None
    names = " ".join(parameter.name for parameter in parameters)
    missing = f": {parameters[given].name} is missing" if given < len(parameters) else ""
    plural = "" if len(parameters) == 1 else "s"
    return SchemeError(
        f"{kernel}: expected {len(parameters)} argument{plural} ({names}), got {given}{missing}"
    )


def scalar(kernel: str, parameter: Parameter, value: Any) -> Any:
    """The value to pack for a scalar or a struct."""
    wanted = parameter.type
    if parameter.mode == "struct" and parameter.also and not isinstance(value, NumericVector):
        (wanted,) = parameter.also
    elif parameter.mode == "struct":
        if not isinstance(value, NumericVector) or value.nbytes != parameter.size:
            raise mismatch(kernel, parameter, f"a numeric vector of exactly {parameter.size} bytes", value)
        return value.readable().tobytes()
    assert wanted
    if wanted.kind == "bool" and (value is None or value is TRUE):
        return value is TRUE
    if wanted.kind != "bool" and (number := as_element(wanted, value)) is not None:
        return bytes_of(wanted, number) if wanted.is_packed else number
    raise mismatch(kernel, parameter, wanted.wanted, value)


def call_converted(
    kernel: str,
    parameters: Sequence[Parameter],
    body: Body,
    arguments: Sequence[Any],
    call: Callable[..., Any],
) -> Any:
    """Calls with a numeric vector for every vector argument, and copies back into the plain ones."""
    if error := wrong_count(kernel, parameters, sum(argument is not ABSENT for argument in arguments)):
        raise error
    converted = list(arguments)
    plain: dict[Vector, Converted] = {}
    by_name: dict[str, Converted] = {}
    # For each plain vector that is written, whether it is only written.
    written: dict[Converted, bool] = {}
    for index, (parameter, value) in enumerate(zip(parameters, arguments, strict=True)):
        if not parameter.is_vector:
            continue
        if not isinstance(value, Vector):
            converted[index] = _numeric(kernel, parameter, value)
            continue
        if value not in plain:
            modes = {each.mode for each, given in zip(parameters, arguments, strict=True) if given is value}
            plain[value] = _from_plain(kernel, parameter, value, is_read=modes != {"out"})
            if modes != {"in"}:
                written[plain[value]] = modes == {"out"}
        by_name[parameter.name] = plain[value]
        numbers = converted[index] = plain[value].numbers
        if numbers.element_type is not parameter.type:
            raise SchemeError(
                f"{kernel}: parameter {parameter.name}: the same plain vector is also passed as "
                f"{numbers.element_type}, and one buffer has one type",
                hint="pass a copy",
            )
    if plain and isinstance(body, TaggingBody):
        with body.given(by_name):
            answer = call(*converted)
    else:
        answer = _call_and_tag(partial(call, *converted), written)
    for each in written:
        each.copy_back()
    return answer


def _call_and_tag(call: Callable[[], Any], written: dict[Converted, bool]) -> Any:
    """For CUDA-C, which promises to write all of an `out` vector."""
    before = {each: each.numbers.readable().tobytes() for each, is_out in written.items() if not is_out}
    answer = call()
    for each in written:
        if each in before:
            each.tag_changes(before[each])
        elif not each.numbers.residency.host_valid:  # With no threads nothing was launched.
            each.tag_all()
    return answer


def _a_vector(element_type: ScalarType | None) -> str:
    return element_type.a_vector if element_type else "a numeric vector"


def _numeric(kernel: str, parameter: Parameter, value: Any) -> NumericVector:
    if value is None and parameter.nullable:
        # An empty vector's address is null.
        return make_vector(parameter.type or U8, 0)
    if hasattr(value, "shared_vector"):
        array, value = value, value.shared_vector()
        if value is None:
            problem = "gaps" if array.holds_numbers else f"{array.type} elements"
            raise SchemeError(
                f"{kernel}: parameter {parameter.name}: a mutable array with {problem} is no numeric vector",
                hint="let a Scheme body refer to it as a variable, or pass a copy of its numbers",
            )
    if hasattr(value, "as_vector"):
        if parameter.mode != "in":
            raise SchemeError(
                f"{kernel}: parameter {parameter.name}: arrays are immutable, so cannot be {parameter.mode}",
                hint="pass (array->vector A)",
            )
        value = value.as_vector()
    if isinstance(value, NumericVector) and (
        parameter.type in (None, value.element_type) or value.element_type in parameter.also
    ):
        return value
    wanted = [parameter.type, *(each for each in parameter.also if each.is_inexact)]
    raise mismatch(kernel, parameter, " or ".join(map(_a_vector, wanted)), value)


def _from_plain(kernel: str, parameter: Parameter, vector: Vector, is_read: bool) -> Converted:
    wanted = parameter.type
    if wanted is None:
        raise mismatch(kernel, parameter, "a numeric vector", vector)
    converted = (ConvertedInPython if wanted.is_packed else Converted)(
        vector, wanted, f"a launch of {kernel}"
    )
    numbers: Any = converted.numbers.writable()
    tags = converted.tags.writable()
    for index in converted.unconverted():
        item, tags[index] = vector.items[index], OTHER
        if (number := as_element(wanted, item)) is not None:
            numbers[index], tags[index] = number, FLOAT
        elif is_read:
            raise SchemeError(
                f"{kernel}: parameter {parameter.name}: element {index}: expected {wanted.wanted}, got", item
            )
    return converted
