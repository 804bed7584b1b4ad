"""Decides which folds inside a procedure are not left to one thread, so that it is flattened for them.

Those are the folds whose lengths differ from call to call, since one long one would keep all others waiting.
"""

from __future__ import annotations

from collections import Counter
from typing import TypeAlias

from schemecu.arrays.handover import Irregular
from schemecu.arrays.procedures import TrialUnit, is_array
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var

_LONGEST_LOOP = 64
# The coefficients of a sum of products, each of one unknown and any factors that all calls share.
_Terms: TypeAlias = Counter[tuple[Scalar, ...]]


def is_short(length: Scalar) -> bool:
    return isinstance(length, Const) and length.value <= _LONGEST_LOOP


def require_balanced(builder: Builder, length: Scalar) -> None:
    if not isinstance(builder.unit, TrialUnit) or builder.what not in ("array-map", "array-generate"):
        return
    # Flattening a loop takes launches for each of its turns, which only a ragged array's rows are worth.
    if _is_row_length(length) if builder.scope.loops else any(_varying(builder, length).values()):
        raise builder.refusal("a fold of rows of any lengths is not work for one thread", kind=Irregular)


def operand(builder: Builder, element: Value) -> Value:
    """The same element, for a fold's loop. That cannot combine arrays."""
    if isinstance(builder.unit, TrialUnit) and is_array(element):
        raise builder.refusal("a fold of a ragged array is not work for one thread", kind=Irregular)
    return element


def _is_row_length(number: Scalar) -> bool:
    if not isinstance(number, Var):
        return False
    let = number.definition
    return number.is_row_length or bool(
        let and let.effect == "pure" and any(map(_is_row_length, let.operands))
    )


def _is_shared(builder: Builder, number: Scalar) -> bool:
    """Whether it is the same in all calls."""
    if not isinstance(number, Var) or number in builder.unit.spelled:
        return True
    let = number.definition
    if let is None or let.op == "copy" or (let.buffer and let.buffer.space != "global"):
        return False
    return all(_is_shared(builder, each) for each in let.operands)


def _varying(builder: Builder, number: Scalar) -> _Terms:
    """The part of a length that differs between calls by more than a little.

    A window that is cut off at the ends of an array counts as whole, so its start and its end cancel.
    """
    if _is_shared(builder, number):
        return Counter()
    assert isinstance(number, Var)
    op, operands = (number.definition.op, number.definition.operands) if number.definition else ("", ())
    own = [each for each in operands if not _is_shared(builder, each)]
    shared = next((each for each in operands if each not in own), None)
    if op in ("add", "sub"):
        terms, second = (_varying(builder, each) for each in operands)
        (terms.update if op == "add" else terms.subtract)(second)
        return terms
    is_bounded = op == "min" or (op in ("remainder", "modulo", "and") and shared is operands[1])
    if is_bounded and isinstance(shared, Const) and 0 <= shared.value <= _LONGEST_LOOP:
        return Counter()
    if op == "convert" or (op in ("min", "max") and shared):
        return _varying(builder, own[0])
    if op == "mul" and shared:
        return Counter({(*term, shared): times for term, times in _varying(builder, own[0]).items()})
    return Counter([(number,)])
