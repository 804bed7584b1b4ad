"""Spares the host the checks and planning of a library procedure, when a call is like an earlier one.

Such a procedure gives a few delayed operations on its operands, which depend only on their types and shapes.
A *template* is that graph with the operands left open. `templated` in operands.sld is the way in.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from schemecu.arrays.array import Array, Rule, Shape
from schemecu.arrays.contexts import call_site
from schemecu.arrays.ops.shapes import reshape
from schemecu.arrays.run.evaluation import delayed
from schemecu.caches import Cache
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import FALSE
from schemecu.offload.ir import Value
from schemecu.offload.registry import lowering
from schemecu.values.atoms import NIL, Symbol, symbol
from schemecu.values.data import Pair, String
from schemecu.values.primitives import Primitives

primitives = Primitives()

_NEW = symbol("new")
_LONGEST_KEY = 64


class _Step(NamedTuple):
    """`operands` number the call's arrays, and then the earlier steps. With no rule, it reshapes one."""

    rule: Rule | None
    shape: Shape
    values: tuple[Any, ...]
    operands: tuple[int, ...]


# A call that has no template has no steps.
_templates: Cache[Hashable, Sequence[_Step]] = Cache()


def _key(arguments: Sequence[object], arrays: list[Array]) -> Hashable:
    """None if an argument is of another kind. It adds the distinct arrays to the list.

    The call's place is a part, as a rule that can fail holds it.
    """
    key: list[object] = []
    for each in arguments:
        while type(each) is Pair and type(each.car) is int and len(key) < _LONGEST_KEY:
            key.append((each.car,))
            each = each.cdr
        if type(each) is Array:
            if each not in arrays:
                arrays.append(each)
            key += each.type, each.shape, arrays.index(each)
        elif type(each) is int or type(each) is Symbol or each is NIL:
            key.append(each)
        elif isinstance(each, String):
            key.append(each.text)
        else:
            return None
    return call_site(), *key


def _is_plain(node: Array) -> bool:
    return node.rule.skeleton != "host" and all(isinstance(each, int | float) for each in node.values)


def _steps(result: Array, arrays: Sequence[Array]) -> Sequence[_Step]:
    """There are none if it holds anything that was computed, or that failed."""
    numbers = {array: number for number, array in enumerate(arrays)}
    steps: list[_Step] = []

    def visit(node: Array) -> bool:
        if node in numbers:
            return True
        if node.vectors is not None:
            sources = tuple(numbers[each] for each in arrays if each.vectors is node.vectors)
            if len(sources) != 1:
                return False
            steps.append(_Step(None, node.shape, (), sources))
        elif _is_plain(node) and all(map(visit, node.operands)):
            operands = tuple(map(numbers.__getitem__, node.operands))
            steps.append(_Step(node.rule, node.shape, node.values, operands))
        else:
            return False
        numbers[node] = len(numbers)
        return True

    return steps if visit(result) else ()


@primitives.define("from-template")
def from_template(*arguments: object) -> object:
    """The result of the call; or #f if it has no template; or `new` if it may get one."""
    nodes: list[Array] = []
    if (key := _key(arguments, nodes)) is None:
        return None
    if not (steps := _templates.get(key)):
        return _NEW if steps is None else None
    for rule, shape, values, numbers in steps:
        operands = tuple(map(nodes.__getitem__, numbers))
        nodes.append(delayed(rule, shape, values, operands) if rule else reshape(operands[0], shape))
    return nodes[-1]


@primitives.define("as-template")
def as_template(result: object, *arguments: object) -> object:
    arrays: list[Array] = []
    key = _key(arguments, arrays)
    _templates[key] = _steps(result, arrays) if isinstance(result, Array) else ()
    return result


@lowering("from-template")
@lowering("as-template")
def _no_template(builder: Builder, *arguments: Value) -> Value:
    return FALSE
