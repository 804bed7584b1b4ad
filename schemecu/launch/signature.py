"""What a kernel takes, and what stands behind it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from schemecu.device.protocol import Function
from schemecu.values.scalars import ScalarType

# launch(grid, block, shared_bytes, *arguments)
Launcher: TypeAlias = Callable[..., None]
# A constant; the name of a scalar parameter or size; "+", "-" or "*" with two or more of these three kinds;
# or a Scheme procedure of all the scalars and sizes.
SizeExpression: TypeAlias = int | str | tuple[Any, ...] | Callable[..., Any]

VECTOR_MODES = ("in", "inout", "out", "result")


@dataclass(frozen=True)
class Parameter:
    """`mode` is "scalar", "struct" or one of `VECTOR_MODES`.

    A vector with no `type` is any numeric vector, and a `nullable` one may be #f. A struct is `size` bytes
    that are aligned to `alignment`. The last four bytes of a `ticketed` one are set to each launch's ticket.
    It `also` takes vectors of some other types that have the same layout or, if a struct, such a number.
    An "inout" vector that `is_updated` is known to be read.
    """

    name: str
    mode: str
    type: ScalarType | None
    size: int = 0
    alignment: int = 1
    nullable: bool = False
    ticketed: bool = False
    also: tuple[ScalarType, ...] = ()
    is_updated: bool = False

    @property
    def is_vector(self) -> bool:
        return self.mode in VECTOR_MODES

    def in_c(self, name: str) -> str:
        """Its declaration. No pointer is `__restrict__`, since one vector may be passed twice."""
        assert self.type
        const = "const " if self.mode == "in" else ""
        return f"{const}{self.type.cuda_name} {'*' if self.is_vector else ''}{name}"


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

    def bind(self, declaration: Declaration) -> Function | Launcher:
        """Called once, at the first call. Gives the loaded kernel, or what loads and launches kernels."""

    def source(self) -> str:
        """Its CUDA-C. Called after `bind`."""
