"""From a compiler's output to an error at the user's own line.

Two dialects are read. GCC and Clang write `file:3:7: error: words`. NVRTC and nvcc write
`file(3): error: words`, then the line, then a caret under the column.
"""

from __future__ import annotations

import itertools
import os
import re
from dataclasses import dataclass, field

from schemecu.toolchain.headers import is_system, read_text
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
    """One error. `context` has the places that led to it: includes, macros and instantiations.

    `echoed` is the line as the compiler showed it, if it did.
    """

    position: Position
    words: str
    context: list[Position] = field(default_factory=list)
    echoed: str = ""


class CompileError(SchemeError):
    """A compiler refused its input. `output` is all that it said, and `errors` what was made of it."""

    output = ""
    errors: tuple[Diagnostic, ...] = ()


def parse(output: str) -> list[Diagnostic]:
    errors: list[Diagnostic] = []
    current: Diagnostic | None = None
    leading: list[Position] = []
    for echoed, line in itertools.pairwise(["", *output.splitlines()]):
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
        elif line.strip() == "^" and not current.echoed:
            current.echoed = echoed[2:]
            if current.position.column == 1:
                current.position.column = max(1, line.index("^") - 1)
        elif match := _INSTANTIATED.search(line):
            current.context.append(Position(match[2] or current.position.file, int(match[1]), 1))
        elif line.lstrip().startswith("argument types are:"):
            current.words = f"{current.words.rstrip(':')}; {line.strip()}"
    return errors


def is_users(position: Position) -> bool:
    file = position.file
    return not (is_system(file) or file.startswith(CUDA_KERNELS) or _is_generated(position))


def _is_generated(position: Position) -> bool:
    return bool(re.match(r"schemecu-[\w-]+(\.(c|cpp|cu|h))?$|__nv_", os.path.basename(position.file)))


def _written_line(position: Position, text: str) -> str:
    """The line at a position, from `text` if its `#line` directives lead there, else from the file."""
    file, number = "", 0
    for line in text.split("\n"):
        if directive := re.match(r'#line (\d+) "(.*)"$', line):
            file, number = re.sub(r"\\(.)", r"\1", directive[2]), int(directive[1])
            continue
        if (file, number) == (position.file, position.line):
            return line
        number += 1
    lines = read_text(position.file).split("\n") if os.path.isfile(position.file) else []
    return "".join(lines[position.line - 1 : position.line])


def _realign(error: Diagnostic, text: str) -> None:
    """nvcc's caret is under a line with its macros expanded, so the same word is sought in the real one."""
    column = error.position.column - 1
    written = _written_line(error.position, text)
    if word := re.match(r"\w+|\S", error.echoed[column:]):
        pattern = re.compile(rf"\b{word[0]}\b" if word[0].isidentifier() else re.escape(word[0]))
        earlier = len(pattern.findall(error.echoed[:column]))
        starts = [match.start() for match in pattern.finditer(written)]
        indent = len(written) - len(written.lstrip())
        error.position.column = 1 + (starts[min(earlier, len(starts) - 1)] if starts else indent)


def compile_error(name: str, output: str, text: str = "") -> CompileError:
    """The error for a failed compilation of `text`, which messages call `name`."""
    errors = parse(output)
    for error in errors[:_MOST_ERRORS]:
        if error.echoed:
            _realign(error, text)
    places = (place for error in errors for place in (error.position, *error.context))
    position = next(filter(is_users, places), None)
    lines = [
        error.words if error.position is position else f"{_shown(error.position)}{error.words}"
        for error in errors
        # Later errors outside the user's text only follow from the first.
        if error is errors[0] or is_users(error.position)
    ]
    lines = list(dict.fromkeys(lines))
    if len(lines) > _MOST_ERRORS:
        lines[_MOST_ERRORS:] = [f"and {len(lines) - _MOST_ERRORS} more"]
    if not errors:
        lines = [line.strip() for line in output.splitlines() if line.strip() and not _NOISE.match(line)]
        lines = lines[-_MOST_LINES:] or ["the compiler stopped without a word"]
    failure = CompileError(f"cannot compile {name}: " + "\n  ".join(lines), kind="compile", position=position)
    failure.output, failure.errors = output, tuple(errors)
    return failure


def _shown(position: Position) -> str:
    """A prefix for a message; none for generated text, which the user cannot open."""
    return "" if _is_generated(position) else f"{position}: "
