"""Finds, among a compiler's warnings, the arguments of a call by name that their parameters may not hold.

C cannot ask for the type of a parameter. So each argument has a typedef of its own, which a warning names,
and a unit that has such a warning is compiled again, with a test of the value before the call.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from schemecu.ffi.c_types import Character, CType, Integer, Real
from schemecu.toolchain import cache

_WARNING = re.compile(r": warning: (.*conversion.*)")
# A type as it was written, and without its typedefs.
_TYPE = re.compile(r"'([^']*)'(?: [{(]aka '([^']*)')?")
_ARGUMENT = re.compile(r"___given_\d+_\d+")
_INTEGER = re.compile(r"((signed|unsigned|char|short|int|long) ?)+")


def checked_call(number: int, name: str, parameters: Sequence[CType]) -> tuple[list[str], str]:
    """The lines that go before a call, and the call. They push the state of the warnings."""
    lines, arguments = ["#pragma GCC diagnostic push", "___WARN_OF_NARROWING"], []
    for place, each in enumerate(parameters, 1):
        argument, type_ = f"___arg{place}", f"___given_{number}_{place}"
        if isinstance(each, Integer | Real) or (isinstance(each, Character) and each.mask > 0xFF):
            lines += [
                f"  typedef {each.spelling} {type_}; {type_} ___passed{place} = {argument};",
                f"#ifdef {type_}_fits",
                f"  if (!{type_}_fits({argument})) {{ ___scheme->___refuse({place}, {argument}); return; }}",
                "#endif",
            ]
            argument = f"___passed{place}"
        arguments.append(argument)
    return lines, f"{name}({', '.join(arguments)})"


def _tests(output: str) -> str:
    """The macros that `checked_call` looks for."""
    targets: dict[str, set[str]] = {}
    for warning in _WARNING.findall(output):
        types = _TYPE.findall(warning)[:2]
        for (source, _), (written, plain) in zip(types, reversed(types), strict=True):
            if _ARGUMENT.fullmatch(source) and _INTEGER.fullmatch(plain or written):
                targets.setdefault(source, set()).add(f"___FITS({plain or written}, x)")
    return "".join(f"#define {x}_fits(x) ({' && '.join(sorted(targets[x]))})\n" for x in sorted(targets))


class _OtherTests(Exception):
    """Stops a build, and keeps it out of the cache. Its argument has the tests that the unit needs."""


def built_with_tests(text: str, build: Callable[[str, Callable[[str], None]], str]) -> str:
    """`build(text, review)` compiles, and shows `review` the warnings unless the cache has the product."""

    def attempt(tests: str) -> str:
        def review(output: str) -> None:
            if (needed := _tests(output)) != tests:
                raise _OtherTests(needed)

        return build(tests + text, review)

    entry = cache.key("narrowing", text)
    try:
        return attempt(cache.load(entry) or "")
    except _OtherTests as other:
        cache.store(entry, other.args[0])
        return attempt(other.args[0])
