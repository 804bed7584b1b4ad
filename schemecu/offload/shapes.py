"""The shape of a value: all that compiling needs to know of it, and none of its numbers.

A shape is a graph, since procedures may call each other. Its nodes refer to each other by index, and the
first is the value itself. Each `Input` node stands for one captured value, in order.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeAlias

from schemecu.offload.ir import Value
from schemecu.offload.registry import OUTPUT_PRIMITIVES
from schemecu.offload.staged import Primitive
from schemecu.scheme import core
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.records import RecordType
from schemecu.values.scalars import ScalarType


@dataclass(frozen=True)
class ScalarInput:
    """With a `storage`, its value is a `DeviceScalar` of that element type."""

    name: str
    type: ScalarType
    storage: ScalarType | None = None


@dataclass(frozen=True, slots=True)
class DeviceScalar:
    """A captured number that is the one element of a vector. A kernel loads it as it starts."""

    vector: NumericVector

    @property
    def value(self) -> int | float:
        """Fetches it."""
        number: int | float = self.vector.read[0]
        return number


@dataclass(frozen=True)
class VectorInput:
    """If it `is_single`, its length of 1 is compiled in as its shape, so that it can stretch."""

    name: str
    element: ScalarType
    is_single: bool = False


@dataclass(frozen=True)
class PlainInput:
    """A plain vector, with the kinds of element in it."""

    name: str
    kinds: frozenset[int]


@dataclass(frozen=True)
class Fixed:
    """A value that is the same whenever the shape is."""

    value: Value


@dataclass(frozen=True)
class Refused:
    description: str
    hint: str
    exponent: int | None = None


@dataclass(frozen=True)
class Code:
    code: core.Lambda | core.CaseLambda
    variables: tuple[tuple[core.Variable, int], ...]
    literals: tuple[tuple[core.Constant, int], ...]


@dataclass(frozen=True)
class Fields:
    """A record or, without a `record_type`, a short list."""

    record_type: RecordType | None
    parts: tuple[int, ...]


@dataclass(frozen=True)
class Extension:
    assemble: Callable[..., Value]
    key: Hashable
    parts: tuple[int, ...]
    is_immutable: bool = False


Node: TypeAlias = ScalarInput | VectorInput | PlainInput | Fixed | Refused | Code | Fields | Extension


class CaptureShape:
    """There is one object for each distinct shape, so it makes a cheap key.

    `mutable` has the positions, among its values, of the vectors that may be written later. It `prints` if
    its code mentions a procedure of output.
    """

    __slots__ = ("__weakref__", "mutable", "nodes", "prints")

    def __init__(self, nodes: tuple[Node, ...]) -> None:
        self.nodes = nodes
        self.prints = any(
            isinstance(node, Fixed)
            and isinstance(node.value, Primitive)
            and node.value.name in OUTPUT_PRIMITIVES
            for node in nodes
        )
        fixed = {
            part for node in nodes if isinstance(node, Extension) and node.is_immutable for part in node.parts
        }
        inputs = [
            at for at, node in enumerate(nodes) if isinstance(node, ScalarInput | VectorInput | PlainInput)
        ]
        self.mutable = tuple(
            position
            for position, at in enumerate(inputs)
            if at not in fixed and not isinstance(nodes[at], ScalarInput)
        )
