"""The device's own procedures, on the host.

Those that make sense without threads work here too, so that one procedure can serve both sides.
"""

from __future__ import annotations

import math
import operator

from schemecu.offload.types import INTEGER_TYPE_WANTED, converted, type_named
from schemecu.scheme.builtins.numbers import parts_of
from schemecu.values.data import Vector
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numbers import NUMBER_TYPES, REAL_TYPES, Complex, to_float
from schemecu.values.numeric_vectors import NumericVector, make_vector
from schemecu.values.precision import declared
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import ELEMENT_TYPES, S64, U64, ScalarType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

primitives = Primitives()

_THREAD_PROCEDURES = (
    *("global-index", "global-size", "thread-index", "block-index", "block-size", "grid-size"),
    *("shared-vector", "sync-threads", "sync-warp", "memory-fence"),
    *("warp-shuffle", "warp-shuffle-down", "warp-shuffle-up", "warp-shuffle-xor", "warp-ballot"),
)
_MASK = (1 << 64) - 1
_GOLDEN = 0x9E3779B97F4A7C15


def _define_for_kernels(name: str) -> None:
    @primitives.define(name)
    def refuse(*arguments: object) -> object:
        raise SchemeError(
            f"{name}: there are no threads on the host", hint="call it from the body of a define-cuda-kernel"
        )


def _rounded(type_: ScalarType, number: Any) -> Any:
    """As a float or complex type, which it then keeps on the device."""
    if type_.kind == "complex":
        return Complex(*(_rounded(type_.part, each) for each in parts_of("", number)))
    return declared(converted(to_float(number), type_), type_)


def _check_number(who: str, type_: ScalarType | None, value: object) -> None:
    is_complex = type_ is not None and type_.kind == "complex"
    if type(value) not in (NUMBER_TYPES if is_complex else REAL_TYPES):
        raise wrong_type(who, "a number" if is_complex else "a real number", value)


def _define_conversion(type_: ScalarType) -> None:
    name = f"->{type_.tag}"

    @primitives.define(name)
    def convert(number: Any) -> Any:
        _check_number(name, type_, number)
        if not type_.is_integer:
            return _rounded(type_, number)
        if type(number) is not float or math.isfinite(number):
            whole: int = math.trunc(number)
            if type_.low <= whole <= type_.high:
                return whole
        raise SchemeError(f"{name}: the number does not fit in {type_.tag}:", number)


@primitives.define("wrap-integer")
def wrap_integer(spelling: object, integer: object) -> int | float:
    type_ = type_named(spelling)
    if type_ is None or not type_.is_integer:
        raise wrong_type("wrap-integer", INTEGER_TYPE_WANTED, spelling)
    if type(integer) is not int:
        raise wrong_type("wrap-integer", "an exact integer", integer)
    return converted(integer, type_)


def _mix(bits: int) -> int:
    """The finaliser of SplitMix64. `scm::random_at` must do the same."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
    return bits ^ bits >> 31


@primitives.define("random-at")
def random_at(seed: Any, index: Any) -> float:
    for number in (seed, index):
        if type(number) is not int or not S64.low <= number <= U64.high:
            raise wrong_type("random-at", "an exact integer of 64 bits", number)
    key = _mix(seed + _GOLDEN & _MASK)
    return (_mix(_mix(key + index * _GOLDEN & _MASK) ^ key) >> 11) * 2.0**-53


@primitives.define("local-vector")
def local_vector(spelling: object, length: Any) -> NumericVector:
    element = type_named(spelling)
    if element is None:
        raise wrong_type("local-vector", "a quoted element type such as 'f32", spelling)
    if type(length) is not int or length < 0:
        raise wrong_type("local-vector", "a non-negative length", length)
    return make_vector(element, length)


def _update(
    who: str, vector: Any, indices: tuple[Any, ...], operands: tuple[Any, ...], combine: Callable[..., Any]
) -> Any:
    """Gives the element's old value."""
    if hasattr(vector, "number_at"):
        vector, index = vector.number_at(who, indices)
    elif len(indices) == 1:
        (index,) = indices
    else:
        raise SchemeError(f"{who}: expected one index for a vector, got {len(indices)}")
    if not isinstance(vector, NumericVector | Vector):
        raise wrong_type(who, "a vector", vector)
    elements: Any = vector.items if isinstance(vector, Vector) else vector.updatable()
    if type(index) is not int or not 0 <= index < len(elements):
        raise wrong_type(who, f"an index below {len(elements)}", index)
    old, type_ = elements[index], vector.element_type if isinstance(vector, NumericVector) else None
    for number in (old, *operands):
        _check_number(who, type_ if who == "atomic-add!" else None, number)
    if type_ and not type_.is_integer:
        new = _rounded(type_, combine(old, *(_rounded(type_, each) for each in operands)))
    else:
        new = combine(old, *operands)
    if type_ and type_.is_integer and (type(new) is not int or not type_.low <= new <= type_.high):
        raise wrong_type(who, type_.wanted, new)
    elements[index] = new
    return old


def _define_atomic(name: str, combine: Callable[[Any, Any], Any]) -> None:
    @primitives.define(name)
    def update(vector: object, first: object, second: object, *others: object) -> Any:
        rest = first, second, *others
        return _update(name, vector, rest[:-1], rest[-1:], combine)


@primitives.define("atomic-compare-and-swap!")
def compare_and_swap(vector: object, first: object, second: object, third: object, *others: object) -> Any:
    def choose(old: Any, wanted: Any, new: Any) -> Any:
        return new if old == wanted else old

    rest = first, second, third, *others
    return _update("atomic-compare-and-swap!", vector, rest[:-2], rest[-2:], choose)


for _name in _THREAD_PROCEDURES:
    _define_for_kernels(_name)
for _type in ELEMENT_TYPES:
    _define_conversion(_type)
_define_atomic("atomic-add!", operator.add)
# A NaN in either operand is the result, as on the device.
_define_atomic("atomic-min!", lambda old, new: min(old, new) if new == new else new)
_define_atomic("atomic-max!", lambda old, new: max(old, new) if new == new else new)
_define_atomic("atomic-exchange!", lambda old, new: new)
