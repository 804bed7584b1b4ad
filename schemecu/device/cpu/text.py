"""The little that is read from a source's text, because a C++ compiler has no notion of it."""

from __future__ import annotations

import re

from schemecu.values.position import Position

_COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)
_ATTRIBUTE = r"(?:__align__|alignas|__attribute__|decltype)\s*\((?:[^()]|\([^()]*\))*\)"
# Only a variable gets to `;`, `=`, `[` or `{` without a parameter list. A function pointer has `(*`.
_DEVICE_VARIABLE = re.compile(
    rf"\b__device__\b(?!\s*\{{)(?=(?:{_ATTRIBUTE}|(?!\boperator\b|\b__shared__\b|\[\[)[^;=\[{{(#])*"
    r"(?:[;{]|(?<![<>!=])=(?!=)|\[(?!\[)|\(\s*[*\d]))"
)
_DEVICE_ALIAS = re.compile(r"^[ \t]*#[ \t]*define\b.*\b__device__\b[\w \t]*$", re.MULTILINE)
_LINE_DIRECTIVE = re.compile(r'#line (\d+) "(.*)"')
_LAUNCH_BOUNDS = re.compile(r"\b__launch_bounds__\s*\(\s*(\w+)\s*[,)][^(){};]*\)?[^(){};]*?\b(\w+)\s*\(")


def code_only(text: str) -> str:
    """The text with comments and literals blanked, and everything else in its place."""
    return _COMMENT_OR_LITERAL.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), text)


def mark_variables(text: str) -> str:
    """Respells `__device__` on variables, which must be kept, and not on functions, which need not be."""
    code = _DEVICE_ALIAS.sub(lambda match: " " * len(match[0]), code_only(text))
    pieces, done = [], 0
    for match in _DEVICE_VARIABLE.finditer(code):
        pieces += [text[done : match.start()], "__devvar__"]
        done = match.end()
    return "".join(pieces) + text[done:]


def may_hide_variables(text: str) -> bool:
    """Whether a macro stands for `__device__` alone, so that `mark_variables` cannot see its uses."""
    aliases = _DEVICE_ALIAS.findall(code_only(text))
    return any(not re.search("__host__|inline", alias) for alias in aliases)


def launch_bound(text: str, entry: str) -> int | None:
    """A kernel's `__launch_bounds__`, where that is a number or a macro with one definition as a number."""
    if "__launch_bounds__" not in text:
        return None
    code = code_only(text)
    bounds = {bound for bound, name in _LAUNCH_BOUNDS.findall(code) if name == base_name(entry)}
    if len(bounds) == 1 and not (bound := next(iter(bounds))).isdecimal():
        bounds = set(re.findall(rf"#[ \t]*define[ \t]+{bound}[ \t]+(.*?)[ \t]*$", code, re.MULTILINE))
    return int(bound) if len(bounds) == 1 and (bound := bounds.pop()).isdecimal() else None


def base_name(function: str) -> str:
    """`f` for `void ns::f<int, 3>(int*)`."""
    return re.split(r"[<(]", function.replace("(anonymous namespace)", ""))[0].split()[-1].split(":")[-1]


def position_at(text: str, offset: int) -> Position | None:
    """Where `#line` directives put a character."""
    lines = text[:offset].split("\n")
    for distance, line in enumerate(reversed(lines[:-1])):
        if match := _LINE_DIRECTIVE.match(line):
            return Position(re.sub(r"\\(.)", r"\1", match[2]), int(match[1]) + distance, len(lines[-1]) + 1)
    return None
