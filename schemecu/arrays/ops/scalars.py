"""Numbers that stay on the device during a speculation: the results of folds, and arithmetic on them.

Each is an array of no axes, and an operation on them is a map. A procedure that captures one has its kernel
load it. Only a comparison is waited for. Whatever else is done with one is an error, which ends the
speculation.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import product
from math import ulp
from sys import float_info
from typing import Any

from schemecu.arrays import speculation
from schemecu.arrays.array import Array, stored
from schemecu.arrays.ops import maps, reading, shapes
from schemecu.arrays.passes import siblings
from schemecu.arrays.procedures import Native
from schemecu.arrays.run.evaluation import force
from schemecu.device import current
from schemecu.offload.builder import Builder
from schemecu.offload.capture import register_capture
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.shapes import DeviceScalar
from schemecu.offload.types import F32_OVERFLOW, F32_UNDERFLOW, host_value, in_double, leaf_types
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex, Deferred, Ratio, is_beyond_floats
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.precision import DECLARED
from schemecu.values.scalars import BOOL, F64, U64, ScalarType

# On integers the others may give a ratio, or an exact root.
_CLOSED = ("+", "-", "*", "abs", "min", "max", "inexact")
_COMPARISONS = ("=", "<", "<=", ">", ">=")
_BEYOND_F32 = ((ulp(0.0), F32_UNDERFLOW), (F32_OVERFLOW, float_info.max))
# One download is quicker than a launch for each of many elements.
_MOST_ELEMENTS = 16


@cache
def _emitter(name: str, on_device: tuple[bool, ...]) -> Callable[..., Value]:
    """It takes the operands from the host first. Floats are doubles, as they are there."""

    def emit(builder: Builder, *given: Scalar) -> Value:
        from_host, from_device = iter(given), iter(given[on_device.count(False) :])
        operands = [next(from_device if is_there else from_host) for is_there in on_device]
        return builder.primitive(
            name, *(x if x.type.is_integer else builder.cast(x, in_double(x.type)) for x in operands)
        )

    return emit


def _as_flonum(builder: Builder, number: Scalar) -> Value:
    """A flonum beyond the range of f32 has another type, and so may all that is made from it."""
    parts = ("real-part", "imag-part") if number.type.kind == "complex" else ("real-part",)
    for part, (low, high) in product(parts, _BEYOND_F32):
        is_beyond = builder.primitive(
            "<=", low, builder.primitive("abs", builder.primitive(part, number)), high
        )
        builder.check(builder.primitive("not", is_beyond), "{} is beyond the range of f32", number)
    return number


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    def operate(number: DeviceNumber, *others: object) -> Any:
        return number.apply(name, *others, number) if is_reflected else number.apply(name, number, *others)

    return operate


class DeviceNumber(Deferred):
    __slots__ = ("_array", "_is_capturable", "is_complex", "is_float")

    def __init__(self, array: Array) -> None:
        assert isinstance(array.type, ScalarType)
        self._array = array
        self.is_float, self.is_complex = array.type.kind == "float", array.type.kind == "complex"
        self._is_capturable = array.type.part is not F64

    def apply(self, name: str, *operands: Any) -> Any:
        has_float = any(map(_is_inexact, operands))
        is_test = name in _COMPARISONS
        if not (has_float or is_test or (name in _CLOSED and Complex not in map(type, operands))):
            raise SchemeError(f"{name}: the integer is needed on the host")
        arrays = [each._array for each in operands if type(each) is DeviceNumber]
        others = [
            _operand(name, each, has_float and not is_test)
            for each in operands
            if type(each) is not DeviceNumber
        ]
        emit = _emitter(name, tuple(type(each) is DeviceNumber for each in operands))
        result = maps.map_arrays(Native(emit, *others), *arrays)
        if is_test:
            return _tested(_vector_of(result))
        divisor = operands[-1]
        if name == "/" and not (_is_inexact(divisor) or (type(divisor) is not DeviceNumber and divisor)):
            # An exact zero is an error even if nothing uses the quotient.
            force(result)
        return DeviceNumber(result)

    def captured(self) -> DeviceScalar:
        if not self._is_capturable:
            self._array, self._is_capturable = maps.map_arrays(Native(_as_flonum), self._array), True
        return DeviceScalar(self.vector())

    def vector(self) -> NumericVector:
        return _vector_of(self._array)

    def __pos__(self) -> DeviceNumber:
        return self

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __neg__, __abs__ = _operator("-"), _operator("abs")
    __eq__, __lt__, __le__, __gt__, __ge__ = map(_operator, _COMPARISONS)
    __hash__ = object.__hash__


def _is_inexact(number: Any) -> bool:
    if type(number) is DeviceNumber:
        return number.is_float or number.is_complex
    return type(number.real if type(number) is Complex else number) is float


def _operand(name: str, value: object, may_round: bool) -> object:
    if type(value) is Ratio and may_round and not is_beyond_floats(value):
        return float(value)
    # A float that was given a type keeps it if it is chosen.
    if type(value) not in (int, float, Complex) or (name in ("min", "max") and id(value) in DECLARED):
        raise SchemeError(f"{name}: the number is needed on the host")
    return value


def _tested(vector: NumericVector) -> bool:
    return speculation.active[0].fetch(vector)


def _leaf(type_: ScalarType, vector: NumericVector) -> object:
    if type_ is BOOL:
        return _tested(vector)
    if type_ is U64:
        return vector.read[0]  # Its value decides its type.
    speculation.active[0].has_deferred = True
    return DeviceNumber(stored(type_, (), (vector,)))


def launch_waiting(run: speculation.Speculation) -> None:
    waiting, run.waiting = [each for each in run.waiting if each.vectors is None], []
    if len(waiting) == 1:
        force(waiting[0])
    elif waiting:
        for array, vector in zip(waiting, force(siblings.joint(waiting)), strict=True):
            array.store((vector,))


def _vector_of(number: Array) -> NumericVector:
    if speculation.active and len(speculation.active[0].waiting) > 1:
        launch_waiting(speculation.active[0])
    return force(number)[0]


def deferred(array: Array) -> object:
    """The element of an array of no axes. Its errors are due even if it is unused.

    A number waits until the next one is made, so that the arithmetic on it can join its kernel. Folds that
    can share a pass wait together.
    """
    run = speculation.active[0]
    is_number = isinstance(array.type, ScalarType) and array.type not in (BOOL, U64)
    run.waiting = [each for each in run.waiting if each.vectors is None]
    if run.waiting and not (is_number and siblings.saves_a_pass(run.waiting, array)):
        launch_waiting(run)
    if is_number:
        run.has_deferred = True
        run.waiting.append(array)
        array.uses += 1
        return DeviceNumber(array)
    return host_value(array.type, list(map(_leaf, leaf_types(array.type), force(array))))


def element(array: Array, flat: int) -> object:
    taken = speculation.active[0].taken
    taken[array] = taken.get(array, 0) + 1
    if taken[array] > _MOST_ELEMENTS or not reading.is_worth_storing(array):
        return reading.element(array, flat)
    return deferred(shapes.row(stored(array.type, (array.size,), force(array)), flat))


def uploaded(number: float) -> DeviceNumber:
    """A flonum within the range of f32."""
    vector = current.runtime().memory.unfilled_vector(F64, 1)
    vector.fill(number, 0, 1)
    made = DeviceNumber(stored(F64, (), (vector,)))
    made._is_capturable = True
    return made


register_capture(DeviceNumber, lambda number: (None, [number.captured()]), lambda _, parts: parts[0])
