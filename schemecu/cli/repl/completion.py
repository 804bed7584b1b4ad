"""What the text before the cursor could go on to be."""

from __future__ import annotations

import glob
import os
import re

from schemecu.cli.repl import manual
from schemecu.cli.repl.commands import COMMANDS, command_in
from schemecu.cli.repl.tokens import shape_of
from schemecu.scheme.libraries.index import exporters
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError


def _paths(typed: str) -> list[str]:
    expanded = os.path.expanduser(typed)
    found = sorted(glob.glob(glob.escape(expanded) + "*")) if "\0" not in typed else []
    return [typed + path[len(expanded) :] + "/" * os.path.isdir(path) for path in found]


def _matching(typed: str, names: set[str]) -> list[str]:
    """The names that start so; or else that it abbreviates, as `c-w-v` does; or else that contain it."""
    by_words = "[^-]*-".join(map(re.escape, typed.split("-")))
    for pattern in (re.escape(typed), by_words, ".*" + re.escape(typed)):
        if found := sorted(filter(re.compile(pattern).match, names)):
            return found
    return []


def complete(top: TopLevel, text: str) -> tuple[str, list[str]]:
    """The end of the text that is to be replaced, and the candidates for it."""
    if re.fullmatch(r"\s*,\w*", text):
        typed = text.lstrip()
        return typed, [f",{each.name}" for each in COMMANDS if each.name.startswith(typed[1:])]
    try:
        command, argument = command_in(text) or (None, None)
    except SchemeError:
        return "", []
    if command and argument and command.parameter == "FILE":
        typed = text[argument.start :].removeprefix('"')
        return typed, _paths(typed)

    tokens = shape_of(text).tokens
    last = tokens[-1] if tokens and tokens[-1].end == len(text) else None
    if last and last.kind == "string" and not last.finished and not last.holds_c:
        return last.text[1:], _paths(last.text[1:])
    if last is None or last.kind != "atom":
        return "", []
    # Names typed already supply the local ones. The manual adds clause words, and the libraries the rest.
    asks_for_help = command is not None and command.name == "help"
    names = {
        *top.names(),
        *(token.text for token in tokens[:-1] if token.kind == "atom" and not asks_for_help),
    }
    return last.text, _matching(last.text, names) or _matching(last.text, {*manual.entries(), *exporters()})
