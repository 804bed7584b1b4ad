"""The placement pass: a procedure's IR, with its array statements -> where its calls run.

    (lambda (i) (array-sum (array-slice a (array-ref starts i) (array-ref starts (+ i 1)))))

    %length: s64 = sub %end, %start
    fold %length                         ->   flattened, since the length differs from call to call
    block %total: s64:
      loop ...

A thread runs each call, unless a statement is beyond one, or is a fold whose length varies: one long fold
would keep all other threads waiting. Whether a fold of one length is lifted out depends on sizes too, so
`ops.lifted_folds` decides that for each call.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from enum import Enum, auto
from typing import Final, Literal, TypeAlias

from schemecu.arrays.array import Array
from schemecu.arrays.operators.algebra import Algebra, examine, with_law
from schemecu.arrays.procedures import Trial, Unplaced
from schemecu.arrays.staging.measures import SHORT
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.types import Type
from schemecu.offload.unit import Unit
from schemecu.offload.verify import after_pass

# The coefficients of a sum of products, each of one unknown and any factors that all calls share.
_Terms: TypeAlias = Counter[tuple[Scalar, ...]]


class Placement(Enum):
    THREAD = auto()
    FLATTENED = auto()


# An operation on regular arrays gives this in the place of its result.
FLATTENED: Final = Placement.FLATTENED
Flattened: TypeAlias = Literal[Placement.FLATTENED]


def regular(result: Array | Flattened) -> Array:
    """Of an operation whose procedure is known to stay in its thread."""
    assert result is not FLATTENED
    return result


def place(trial: Trial) -> Placement:
    """Of a trial that has been run. If its place is a thread, this raises any error in it."""
    if not trial.refusal:
        after_pass("specialising", trial.function, trial.unit.spelled)
    statements = [each for each in ir.walk(trial.body) if isinstance(each, Unplaced)]
    if any(each.op != "fold" or _is_unbalanced(trial, each) for each in statements):
        return FLATTENED
    if trial.refusal:
        raise trial.refusal
    return Placement.THREAD


def place_operator(
    trial: Trial, initial: Callable[[Builder], Value], element: Type, commutes: bool = False
) -> Algebra | Flattened:
    """What is known of a procedure as the operator of a fold of such elements, if a thread runs it."""
    found: list[Algebra] = []

    def probe(builder: Builder, sample: Value) -> None:
        if algebra := examine(builder, trial.who, trial.procedure, initial(builder), lambda: sample):
            found.append(with_law(builder, trial.who, trial.procedure, algebra, commutes))

    if place(trial.run((element,), probe)) is FLATTENED:
        return FLATTENED
    return FLATTENED if place(trial.run((found[-1].state, element))) is FLATTENED else found[-1]


def _is_unbalanced(trial: Trial, fold: Unplaced) -> bool:
    (length,) = fold.operands
    assert isinstance(length, Scalar)
    if trial.who not in ("array-map", "array-generate"):
        return False
    # Flattening a loop takes launches for each of its turns, which only a ragged array's rows are worth.
    if fold.loops:
        return _is_row_length(length)
    # Along a triangle's side, there are many calls for each length, and neighbours have nearly the same.
    coordinates = trial.function.parameters if trial.who == "array-generate" and not trial.refusal else ()
    sides = coordinates if len(coordinates) > 1 else ()
    return any(times and term not in sides for term, times in _varying(trial.unit, length).items())


def _is_row_length(number: Scalar) -> bool:
    if not isinstance(number, Var):
        return False
    let = number.definition
    return number.is_row_length or bool(
        let and let.effect == "pure" and any(map(_is_row_length, let.operands))
    )


def _is_shared(unit: Unit, number: Scalar) -> bool:
    """Whether it is the same in all calls."""
    if not isinstance(number, Var) or number in unit.spelled:
        return True
    let = number.definition
    if let is None or let.op == "copy" or (let.buffer and let.buffer.space != "global"):
        return False
    return all(_is_shared(unit, each) for each in let.operands)


def _varying(unit: Unit, number: Scalar) -> _Terms:
    """The part of a length that differs between calls by more than a little.

    A window that is cut off at the ends of an array counts as whole, so its start and its end cancel.
    """
    if _is_shared(unit, number):
        return Counter()
    assert isinstance(number, Var)
    op, operands = (number.definition.op, number.definition.operands) if number.definition else ("", ())
    own = [each for each in operands if not _is_shared(unit, each)]
    shared = next((each for each in operands if each not in own), None)
    if op in ("add", "sub"):
        terms, second = (_varying(unit, each) for each in operands)
        (terms.update if op == "add" else terms.subtract)(second)
        return terms
    is_bounded = op == "min" or (op in ("remainder", "modulo", "and") and shared is operands[1])
    if is_bounded and isinstance(shared, Const) and 0 <= shared.value <= SHORT:
        return Counter()
    if op == "convert" or (op in ("min", "max") and shared):
        return _varying(unit, own[0])
    if op == "mul" and shared:
        return Counter({(*term, shared): times for term, times in _varying(unit, own[0]).items()})
    return Counter([(number,)])
