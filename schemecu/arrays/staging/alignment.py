"""Finds when neighbouring coordinates read one aligned run of memory, which one wide access can fetch."""

from __future__ import annotations

from collections.abc import Mapping

from schemecu.offload.dependence import Dependence
from schemecu.offload.ir import Const, Function, Scalar, Var


def _multiple_test(number: Scalar, width: int, spelled: Mapping[Var, str]) -> str:
    if isinstance(number, Const):
        return str(number.value % width == 0)
    assert isinstance(number, Var)
    if number in spelled:
        return f"{spelled[number]} % {width} == 0"
    let = number.definition
    if let is None or let.op not in ("add", "sub", "mul", "convert"):
        return "False"
    if not all(each.type.is_integer for each in let.operands):
        return "False"
    tests = (_multiple_test(each, width, spelled) for each in let.operands)
    return f"({(' or ' if let.op == 'mul' else ' and ').join(tests)})"


def run_test(
    function: Function, index: Scalar, coordinate: Var, width: int, spelled: Mapping[Var, str]
) -> str:
    """A Python test on a unit's inputs: that an index is the coordinate plus a multiple of `width`.

    That multiple does not depend on the coordinate.
    """
    dependence, tests = Dependence([function]), ["True"]
    while index is not coordinate:
        let = index.definition if isinstance(index, Var) else None
        if let is None or let.op not in ("add", "sub", "convert") or index.type is not coordinate.type:
            return "False"
        moving = [each for each in let.operands if coordinate in dependence.reached([each], lambda _: True)]
        if len(moving) != 1 or (let.op == "sub" and moving[0] is not let.operands[0]):
            return "False"
        index = moving[0]
        tests += [_multiple_test(each, width, spelled) for each in let.operands if each is not index]
    return " and ".join(tests)
