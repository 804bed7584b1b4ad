"""From a compiler's output to an error at the user's own line.

Two dialects are read. GCC and Clang write `file:3:7: error: words`. NVRTC and nvcc write
`file(3): error: words`, then the line, then a caret under the column.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from schemecu.toolchain.headers import is_system
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

_MOST_ERRORS = 5
_MOST_LINES = 12
_PLACE = r"(?P<file>\S.*?)(?::(?P<line>\d+)(?::(?P<column>\d+))?|\((?P<edg_line>\d+)\))"
_HEADLINE = re.compile(
    _PLACE + r": (?:fatal |catastrophic )?(?P<severity>error|warning|note|remark)(?: #[\w-]+)?: (?P<words>.*)"
)
_LEADS_HERE = re.compile(r"(?:In file included| +) from (.+?):(\d+)|(\S.*?):(\d+):\d+: +required from")
_INSTANTIATED = re.compile(r" at line (\d+)(?: of (.+))?$")
_NOISE = re.compile(
    r"\d+ (catastrophic )?errors? (detected|generated)|compilation terminated|collect2:", re.I
)


@dataclass
class Diagnostic:
    """One error. `context` has the places that led to it: includes, macros and instantiations."""

    position: Position
    words: str
    context: list[Position] = field(default_factory=list)


class CompileError(SchemeError):
    """A compiler refused its input. `output` is all that it said, and `errors` what was made of it."""

    output = ""
    errors: tuple[Diagnostic, ...] = ()


def parse(output: str) -> list[Diagnostic]:
    errors: list[Diagnostic] = []
    current: Diagnostic | None = None
    leading: list[Position] = []
    for line in output.splitlines():
        if match := _HEADLINE.match(line):
            number = int(match["line"] or match["edg_line"])
            position = Position(match["file"], number, int(match["column"] or 1))
            if match["severity"] == "error":
                current = Diagnostic(position, match["words"].strip(), leading)
                errors.append(current)
            elif match["severity"] != "note":
                current = None
            elif current and re.match("in (expansion|instantiation) of", match["words"]):
                current.context.append(position)
            leading = []
        elif match := _LEADS_HERE.match(line):
            leading.append(Position(match[1] or match[3], int(match[2] or match[4]), 1))
        elif current is None:
            continue
        elif line.strip() == "^" and current.position.column == 1:
            current.position.column = max(1, line.index("^") - 1)
        elif match := _INSTANTIATED.search(line):
            current.context.append(Position(match[2] or current.position.file, int(match[1]), 1))
        elif line.lstrip().startswith("argument types are:"):
            current.words += "; " + line.strip()
    return errors


def _is_users(position: Position) -> bool:
    file = position.file
    return not (is_system(file) or file.startswith(CUDA_KERNELS) or "schemecu-" in file.rpartition("/")[2])


def compile_error(name: str, output: str, text: str = "") -> CompileError:
    """The error for a failed compilation of `text`, which messages call `name`."""
    errors = parse(output)
    places = (place for error in errors for place in (error.position, *error.context))
    position = next(filter(_is_users, places), None)
    lines = [
        error.words if error.position is position else f"{_shown(error.position)}{error.words}"
        for error in errors[:_MOST_ERRORS]
    ]
    if len(errors) > _MOST_ERRORS:
        lines.append(f"and {len(errors) - _MOST_ERRORS} more")
    if not errors:
        lines = [line.strip() for line in output.splitlines() if line.strip() and not _NOISE.match(line)]
        lines = lines[-_MOST_LINES:] or ["the compiler stopped without a word"]
    failure = CompileError(f"cannot compile {name}: " + "\n  ".join(lines), kind="compile", position=position)
    failure.output, failure.errors = output, tuple(errors)
    return failure


def _shown(position: Position) -> str:
    """A prefix for a message; none for generated text, which the user cannot open."""
    return "" if position.file.startswith("schemecu-") else f"{position}: "
