"""Finds when an index is a sum of coordinates times strides that are fixed for a launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from schemecu.offload.ir import Const, Scalar, Var

# For each coordinate that an integer depends on, and None for the rest: a Python expression for its factor.
_Linear = dict[Var | None, str]


def _linear(number: Scalar, coordinates: Sequence[Var], spelled: Mapping[Var, str]) -> _Linear | None:
    if isinstance(number, Const):
        return {None: f"({number.value})"}
    assert isinstance(number, Var)
    if number in coordinates or number in spelled:
        return {number: "1"} if number in coordinates else {None: f"({spelled[number]})"}
    let = number.definition
    if let is None or let.op not in ("add", "sub", "mul", "convert") or number.type.size < 8:
        return None
    found = [_linear(each, coordinates, spelled) if each.type.is_integer else None for each in let.operands]
    first, last = found[0], found[-1]
    if first is None or last is None:
        return None
    if let.op == "convert":
        return first
    if let.op == "mul":
        fixed, other = (first, last) if set(first) == {None} else (last, first)
        return {key: f"{fixed[None]} * {x}" for key, x in other.items()} if set(fixed) == {None} else None
    sign = "+" if let.op == "add" else "-"
    return {key: f"({first.get(key, 0)} {sign} {last.get(key, 0)})" for key in first | last}


def strides_of(index: Scalar, coordinates: Sequence[Var], spelled: Mapping[Var, str]) -> list[str] | None:
    """Python expressions over a unit's inputs: the index at the origin, and each coordinate's stride."""
    found = _linear(index, coordinates, spelled)
    return None if found is None else [found.get(each, "0") for each in (None, *coordinates)]


def merged_stride(strides: Sequence[int], extents: Sequence[int]) -> int | None:
    """That of some axes taken as one, if they can be. It is 0 if they have a single place."""
    steps = [(stride, extent) for stride, extent in zip(strides, extents, strict=True) if extent > 1]
    if any(outer != inner * extent for (outer, _), (inner, extent) in pairwise(steps)):
        return None
    return steps[-1][0] if steps else 0
