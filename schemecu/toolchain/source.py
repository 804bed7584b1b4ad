"""What a compiler is given, and what it tells about the kernels that it made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from schemecu.values.position import TextOrigin
from schemecu.values.scalars import ScalarType


@dataclass(frozen=True)
class Source:
    """A unit of CUDA-C. Every device compiles the same text.

    `name` says in messages what is being compiled, as in "kernel saxpy!". `entries` are the kernels
    wanted from it, as C++ spells them: `ns::reduce<float, 256>`. With `probe`, their signatures are read
    too. Includes, and relative `-I` options, are looked up in `folder` and then in `cuda_kernels/`.
    """

    name: str
    text: str
    entries: tuple[str, ...]
    options: tuple[str, ...] = ()
    folder: str | None = None
    probe: bool = False


@dataclass(frozen=True)
class CParameter:
    """A parameter of a `__global__` function, as the compiler sees it.

    `scalar` is the type of a value, or of what a pointer points to; of `float4` and its kin it is the
    component's, and there are `lanes` of them. It is None for structs and `void`. `size` and `alignment`
    are the parameter's own, so 8 for any pointer; `target_alignment` is what a pointer's target needs.
    `plain_char` marks C's `char`, which is given as s8 but serves for u8 too.
    """

    kind: Literal["value", "pointer", "const pointer"]
    scalar: ScalarType | None
    lanes: int
    size: int
    alignment: int
    target_alignment: int = 1
    plain_char: bool = False


def line_directive(file: str, line: int) -> str:
    quoted = file.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'#line {line} "{quoted}"\n'


def located(text: str, origin: TextOrigin | None, name: str) -> str:
    """C text with `#line` directives that put it at its origin or, with none, at the top of `name`."""
    if origin is None:
        return f"{line_directive(name, 1)}{text}\n"
    start = origin.start
    parts = [line_directive(start.file, start.line), " " * (start.column - 1)]
    expected, continued = start.line, False
    for index, line in enumerate(text.split("\n")):
        if index < len(origin.lines) and origin.lines[index] != expected and not continued:
            expected = origin.lines[index]
            parts.append(line_directive(start.file, expected))
        parts.append(line + "\n")
        expected, continued = expected + 1, line.endswith("\\")
    return "".join(parts)
