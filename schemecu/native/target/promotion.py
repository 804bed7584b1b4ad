"""Scalar promotion: an element that an inner loop adds to is kept in a variable, and stored at its end.

    (inner-loop () (f64vector-set! c j (+ (f64vector-ref c j) TERM)))
    =>  (f64vector-set! c j (inner-loop ((s (f64vector-ref c j))) (repeat (+ s TERM))))

Nothing may see the stores that are left out. So the loop must have no guards left, and its other reads must
be of other memory, which is tested before the nest.
"""

from __future__ import annotations

from dataclasses import replace

from schemecu.native.target.hoisting import Preheader
from schemecu.native.target.steps import (
    EVERYTHING,
    NUMBERS,
    FastLoop,
    Step,
    appended,
    set_in,
    site_of,
    steps_in,
    views_of,
)
from schemecu.offload import ir
from schemecu.offload.ir import Var
from schemecu.values.scalars import F64


def _invariants(inner: FastLoop) -> ir.Body:
    """The arithmetic that no turn of it changes."""
    varying = set_in([inner.loop])
    found: ir.Body = []
    for each in inner.turn:
        if type(each) is ir.Let and each.effect == "pure" and varying.isdisjoint(each.operands):
            varying -= {each.target}
            found.append(each)
    return found


def promote(inner: FastLoop, before: Preheader) -> ir.Body:
    """Changes the loop, if it can. Gives what must come before that."""
    if any(site_of(each) or isinstance(each, ir.Loop) for each in ir.walk(inner.turn)):
        return []
    steps = steps_in(inner.turn)
    match [each for each in steps if each.effect == "acts"]:
        case [Step(element="f32" | "f64", operands=[vector, index, value, written]) as store]:
            pass
        case _:
            return []
    if store not in inner.turn or len(inner.loop.repeats) != 1:
        return []
    earlier, first = inner.turn[: inner.turn.index(store)], _invariants(inner)
    loads = [each for each in steps if each in earlier and each.is_same_element(store)]
    others = [each for each in steps if each.part in (NUMBERS, EVERYTHING) and each not in (store, *loads)]
    is_fixed = index not in set_in([inner.loop]) or (isinstance(index, Var) and index.definition in first)
    if not (loads and is_fixed and all(each.element and each.operands[0] is not vector for each in others)):
        return []
    if not before.require_apart(written, views_of(others)):
        return []

    inner.turn[:] = [each for each in inner.turn if each not in first]
    held = Var(F64)
    inner.carried[held] = inner.loop.initial[held] = appended(replace(loads[0]), F64, first)
    for load in loads:
        load.op, load.operands, load.effect, load.part, load.element = "$0", (held,), "pure", "", ""
    rounding = Step(None, None, f"({store.element})$0", (value,))
    inner.loop.repeats[0].values[held] = rounding.target = Var(F64, definition=rounding)
    inner.turn[inner.turn.index(store)] = rounding
    store.operands = vector, index, held, written
    inner.end.insert(0, store)
    return first
