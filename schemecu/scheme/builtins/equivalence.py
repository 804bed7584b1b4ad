"""The equivalence predicates, and booleans."""

from __future__ import annotations

from math import copysign

from schemecu.values.atoms import TRUE, Symbol
from schemecu.values.data import Aggregate, Pair, String, Vector
from schemecu.values.errors import wrong_type
from schemecu.values.numbers import NUMBER_TYPES, Complex
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()

# `equal?` compares this many pairs and vectors before it starts to watch for cycles, which is slower.
_UNWATCHED_STEPS = 20_000


def is_eqv(first: Any, second: Any) -> bool:
    if first is second:
        return True
    kind = type(first)
    if kind not in NUMBER_TYPES or kind is not type(second):
        return False
    if kind is float:
        if first == second:
            return bool(first) or copysign(1, first) == copysign(1, second)
        return bool(first != first and second != second)
    if kind is Complex:
        return is_eqv(first.real, second.real) and is_eqv(first.imag, second.imag)
    return bool(first == second)


def _equal_leaves(first: Any, second: Any) -> bool:
    """`equal?`, when `first` has no parts that may be compound."""
    kind = type(first)
    if kind is not type(second):
        return False
    if kind is int:
        return bool(first == second)
    if kind is String:
        if len(first.chars) != len(second.chars):
            return False
        is_same: bool = first.chars == second.chars
        return is_same or (type(first.chars) is not type(second.chars) and first.text == second.text)
    if isinstance(first, NumericVector):
        if first.length != second.length:
            return False
        left, right = first.readable(), second.readable()
        # Floats with different bits are still `eqv?` if both are NaNs.
        return left.tobytes() == right.tobytes() or (
            not first.element_type.is_integer and all(map(is_eqv, left, right))
        )
    return is_eqv(first, second)


def _merged_before(classes: dict[object, object], first: object, second: object) -> bool:
    """Union-find: puts two values in one class, and tells whether they already were."""
    roots = []
    for value in (first, second):
        while (parent := classes.get(value)) is not None:
            classes[value] = value = classes.get(parent, parent)
        roots.append(value)
    if roots[0] is roots[1]:
        return True
    classes[roots[0]] = roots[1]
    return False


def is_equal(first: Any, second: Any) -> bool:
    """Ends on cycles, by taking two values that are already being compared to be equal."""
    # Most lists that differ do so at an early symbol or integer, before any bookkeeping is needed.
    steps = _UNWATCHED_STEPS
    while type(first) is Pair is type(second) and steps:
        left, right = first.car, second.car
        if left is not right:
            if type(left) is Symbol or (type(left) is int and (type(right) is not int or left != right)):
                return False
            if type(left) is not int:
                break
        first, second = first.cdr, second.cdr
        steps -= 1
    pending: list[tuple[Any, Any]] = []
    classes: dict[object, object] = {}
    while True:
        if first is second:
            pass
        elif isinstance(first, Pair):
            if not isinstance(second, Pair):
                return False
            steps -= 1
            if steps > 0 or not _merged_before(classes, first, second):
                if first.car is second.car:
                    first, second = first.cdr, second.cdr
                else:
                    pending.append((first.cdr, second.cdr))
                    first, second = first.car, second.car
                continue
        elif type(first) is Vector:
            if type(second) is not Vector or len(first.items) != len(second.items):
                return False
            steps -= len(first.items)
            if steps > 0 or not _merged_before(classes, first, second):
                pending.extend(zip(first.items, second.items, strict=True))
        elif isinstance(first, Aggregate) and type(first) is type(second):
            if not _merged_before(classes, first, second):
                pending += first.paired_parts(second)
        elif not _equal_leaves(first, second):
            return False
        if not pending:
            return True
        first, second = pending.pop()


@primitives.define("eq?")
def eq_p(first: object, second: object) -> object:
    """Numbers have no identity, since native code keeps them unboxed."""
    return eqv_p(first, second)


@primitives.define("eqv?")
def eqv_p(first: object, second: object) -> object:
    if type(first) is int:
        return TRUE if type(second) is int and first == second else None
    return TRUE if first is second or (type(first) in NUMBER_TYPES and is_eqv(first, second)) else None


@primitives.define("equal?")
def equal_p(first: object, second: object) -> object:
    if first is second:
        return TRUE
    if type(first) is int:
        return TRUE if type(second) is int and first == second else None
    if type(first) is Symbol:
        return None
    if isinstance(first, (Pair, Vector, Aggregate)):
        return TRUE if is_equal(first, second) else None
    return TRUE if _equal_leaves(first, second) else None


@primitives.define("not")
def negation(value: object) -> object:
    return TRUE if value is None else None


@primitives.define("boolean?")
def boolean_p(value: object) -> object:
    return TRUE if value is None or value is TRUE else None


@primitives.define("boolean=?")
def boolean_equal_p(first: object, second: object, *others: object) -> object:
    booleans = (first, second, *others)
    for value in booleans:
        if not boolean_p(value):
            raise wrong_type("boolean=?", "a boolean", value)
    return TRUE if len(set(booleans)) == 1 else None
