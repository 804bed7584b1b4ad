"""Hints for names that are not bound."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from difflib import get_close_matches

from schemecu.scheme.libraries.index import default_index, exporter_of
from schemecu.scheme.libraries.names import spelled
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.atoms import is_keyword, symbol

_COMMENT_OR_STRING = re.compile(r';.*|"(?:\\.|[^"\\])*"')
_NAME = re.compile(r"[^\s()\[\]'`,\"#;\d][^\s()\[\]'`,\";]*")
_PREFIX = re.compile(r"^[^#]+#")

# What other Schemes have: a pattern for the names, and what to do here.
_UNSUPPORTED = (
    (
        r"(##)?((make-|current-|define-type-of-)?(thread|mutex|condition-variable)([-?].*)?|future)",
        "Gambit's threads are not supported; for parallel work, use parallel-for or arrays",
    ),
    (r"(##)?namespace", "Gambit's namespaces are not supported in a body or a library; use define-library"),
    (
        r"open-(file|string|u8vector|directory|.*pipe)|.*put-((to|from)-)?vector|.*-port-timeout-set!"
        r"|(.*-)?readtable.*|(user|group)-info.*|(in|out)put-port-(line|column|width)"
        r"|create-fifo|file-attributes|random-source-make-.*vectors"
        r"|compile-file|display-continuation-.*|.*-exception-(procedure|arguments|arg-num)",
        "this part of Gambit is not supported; the manual's from-gambit.md lists what is",
    ),
    (r"(un)?trace", "at the REPL, use ,trace"),
    (r"(##)?(open-(tcp|udp).*|(tcp|udp|tty)-.*)", "Gambit's network and terminal ports are not supported"),
    (r"fluid-let", "no library has this macro; use make-parameter and parameterize"),
    (r"(with-|quasi)?syntax(-case)?", "syntax-case is not supported; use er-macro-transformer"),
    (r"##.*", "of Gambit's internal names, only those that are also standard are supported"),
)


def _nearest(name: str, candidates: Iterable[str]) -> str | None:
    others = set(candidates) - {name}
    close = [each for each in others if sorted(each) == sorted(name)] or get_close_matches(
        name, others, 1, 0.72
    )
    return f"did you mean {min(close)}?" if close else None


def advice_for_missing_export(name: str, exported: Iterable[str]) -> str | None:
    home = exporter_of(name)
    return f"{spelled(home)} exports it" if home else _nearest(name, exported)


def advice_for_missing_library(home: str, path: list[str]) -> str:
    folders = ", ".join([folder or "." for folder in path])
    advice = f"{home.removeprefix('./')}.sld is not in {folders}; add its folder with -I or SCHEMECU_PATH"
    family, _, name = home.partition("/")
    if family not in ("scheme", "schemecu", "srfi"):
        return advice
    shipped = [file[:-4] for file in os.listdir(os.path.join(STDLIB, family)) if file.endswith(".sld")]
    if family == "srfi":
        return f"schemecu has SRFI {', '.join(sorted(shipped, key=int))}; {advice}"
    close = get_close_matches(name, shipped, 1, 0.72)
    return f"did you mean ({family} {close[0]})?" if close else advice


def advice_for_unbound(name: str, visible: Iterable[str], source: str) -> str:
    """The names in the source count too, since the nearest may be a local variable."""
    code = _COMMENT_OR_STRING.sub(" ", source)
    if re.search(rf"\(define\s+\(?{re.escape(name)}[\s)]", code):
        return "its definition has not run yet, or is not in scope here"
    if re.search(rf"\(define-(syntax|macro)\s+\(?{re.escape(name)}[\s)]", code):
        return "a macro must be defined above its first use, and in a scope around it"
    plain = _PREFIX.sub("", name)
    if home := exporter_of(plain):
        return f"{spelled(home)} exports it: add (import {spelled(home)})"
    if is_keyword(symbol(name)) or name.removeprefix("##") in default_index()[0]:
        return "Gambit's keywords and ## names need (import (gambit))"
    for pattern, advice in _UNSUPPORTED:
        if re.fullmatch(pattern, plain):
            return advice
    nearest = _nearest(name, [*visible, *default_index()[0], *_NAME.findall(code)])
    return nearest or "define it, or import the library that has it"
