"""What a kernel takes, and what stands behind it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from schemecu.values.scalars import ScalarType

# launch(grid, block, shared_bytes, *arguments)
Launcher: TypeAlias = Callable[..., None]
# A constant; the name of a scalar parameter or size; "+", "-" or "*" with two or more of these three kinds;
# or a Scheme procedure of all the scalars and sizes.
Expression: TypeAlias = int | str | tuple[Any, ...] | Callable[..., Any]

VECTOR_MODES = ("in", "inout", "out", "result")


@dataclass(frozen=True)
class Parameter:
    """`mode` is "scalar", "struct" or one of `VECTOR_MODES`.

    A vector with no `type` is any numeric vector, and a `nullable` one may be #f. A struct is `size` bytes
    that are aligned to `alignment`.
    """

    name: str
    mode: str
    type: ScalarType | None
    size: int = 0
    alignment: int = 1
    nullable: bool = False

    @property
    def is_vector(self) -> bool:
        return self.mode in VECTOR_MODES


@dataclass(frozen=True)
class Declaration:
    """What a body is told of its kernel. Results come as "inout", and size names last, as s64 scalars."""

    name: str
    parameters: tuple[Parameter, ...]
    prelude: str
    options: tuple[str, ...]
    checked: bool


class Body(Protocol):
    """The code of a kernel."""

    def bind(self, declaration: Declaration) -> Launcher:
        """Called once, at the first call."""

    def source(self) -> str:
        """Its CUDA-C. Called after `bind`."""
