"""Splits a procedure into its shape and its captured values, quickly enough to do at every launch.

The first time, `shape_finder` goes through all that the procedure reaches. After that, a matcher is enough.
"""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, cast
from weakref import WeakValueDictionary

from schemecu.caches import make_room
from schemecu.device import current
from schemecu.offload import shapes
from schemecu.offload.capturable import EXTENSIONS, Split, UnitExtent
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.lowering import ratios
from schemecu.offload.lowering.numbers import ONE
from schemecu.offload.matchers import Matcher
from schemecu.offload.shape_finder import ShapeFinder
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.staged import Fraction
from schemecu.values.data import Vector
from schemecu.values.numbers import Ratio
from schemecu.values.records import record_role

_MOST_SHAPES_A_ROOT = 32

# A procedure's matchers read its program's variables, so they are kept among those, and go with them. They
# are found by the identity of its Python code, which they keep alive. Other values' are found by their type.
_MATCHERS = "__matchers__"
_matchers: dict[object, list[tuple[CaptureShape, Matcher]]] = {}
_shapes: WeakValueDictionary[tuple[shapes.Node, ...], CaptureShape] = WeakValueDictionary()


def register_capture(
    kind: type, split: Split, assemble: Callable[[Any, list[Value]], Value], is_immutable: bool = False
) -> None:
    """Lets procedures capture objects of exactly this class.

    `split(object)` gives a key, which joins the shape, and parts, which are captured in turn. While
    compiling, `assemble(key, parts)` gives what stands for the object. If it `is_immutable`, nobody writes
    the vectors among its parts.
    """
    EXTENSIONS[kind] = split, assemble, is_immutable


register_capture(UnitExtent, lambda _: (None, ()), lambda *_: ONE)
register_capture(Ratio, ratios.split, lambda _, parts: Fraction(*cast("list[Scalar]", parts)))


def capture(value: Any) -> tuple[CaptureShape, tuple[Any, ...]]:
    """The shape of any Scheme value, and the numbers, bools and vectors in it as they are now."""
    kind = type(value)
    try:
        known = value.__globals__[_MATCHERS][id(value.__code__)] if kind is FunctionType else _matchers[kind]
    except KeyError:
        known = ()
    for shape, match in known:
        values = match(value)
        if values is not None:
            return shape, values
    finder = ShapeFinder()
    finder.visit("v0", value, value.__name__ if record_role(value) else "value")
    nodes = tuple(finder.nodes)
    shape = _shapes.setdefault(nodes, CaptureShape(nodes))
    table = value.__globals__.setdefault(_MATCHERS, {}) if kind is FunctionType else _matchers
    make_room(table)
    matchers = [(shape, finder.matcher.finish()), *known][:_MOST_SHAPES_A_ROOT]
    table[id(value.__code__) if kind is FunctionType else kind] = matchers
    return shape, tuple(finder.matcher.values)


def matcher_of(procedure: Any, shape: CaptureShape) -> Matcher:
    """For a Scheme procedure just captured: a faster way to its values, while the shape lasts."""
    known: list[tuple[CaptureShape, Matcher]] = procedure.__globals__[_MATCHERS][id(procedure.__code__)]
    return next(match for each, match in known if each is shape)


def freeze(shape: CaptureShape, values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Captured values that no later write can change."""
    frozen = list(values)
    for position in shape.mutable:
        value = values[position]
        is_plain = type(value) is Vector
        frozen[position] = Vector(items_now(value)) if is_plain else current.runtime().memory.snapshot(value)
    return tuple(frozen)


def items_now(vector: Vector) -> list[Any]:
    """For an array that is made from a plain vector."""
    if current.opened and current.opened.recording:
        current.opened.recording.refuse_snapshot()
    return list(vector.items)
