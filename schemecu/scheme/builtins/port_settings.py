"""Gambit's lists of settings, such as `(path: "log" append: #t)`, which may stand for a file's name."""

from __future__ import annotations

import os

from schemecu.values.atoms import is_keyword, symbol
from schemecu.values.data import Pair, from_list
from schemecu.values.errors import SchemeError, wrong_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

# These change only speed, or the way that a terminal is used.
_ADVISORY = ("buffering:", "input-buffering:", "output-buffering:", "output-width:", "direction:")
_OF_FILES = ("path:", "append:", "create:", "truncate:", "permissions:", "char-encoding:", "eol-encoding:")
_ENCODINGS = {
    **{name: name for name in ("ASCII", "ISO-8859-1", "UTF-8", "UTF-16", "UTF-16LE", "UTF-16BE")},
    **{f"UCS-4{order}": f"UTF-32{order}" for order in ("", "LE", "BE")},
}
_LINE_ENDS = {"lf": "", "cr": "\r", "cr-lf": "\r\n"}


def settings_of(who: str, value: object, known: Collection[str], main: str = "path:") -> dict[str, Any]:
    """By keyword. What is no list is the `main` setting."""
    if not isinstance(value, Pair):
        return {main: value}
    items = from_list(who, value)
    if len(items) % 2 or not all(map(is_keyword, items[::2])):
        raise wrong_type(who, "a list of keywords and values", value)
    for keyword in items[::2]:
        if keyword.name not in known and keyword.name not in _ADVISORY:
            hint = f"it takes {' '.join(known)}"
            raise SchemeError(f"{who}: this setting is not supported:", keyword, hint=hint)
    found = {keyword.name: setting for keyword, setting in zip(items[::2], items[1::2], strict=True)}
    if main == "path:" and main not in found:
        raise wrong_type(who, "settings with a path:", value)
    return found


def _chosen(who: str, choices: dict[str, str], value: object) -> str:
    if repr(value) not in choices:
        raise wrong_type(who, f"one of {', '.join(choices)}", value)
    return choices[repr(value)]


def file_options(who: str, value: object, mode: str) -> tuple[object, dict[str, Any]]:
    """The path, and the options of Python's `open` that the other settings ask for."""
    settings = settings_of(who, value, _OF_FILES)
    options: dict[str, Any] = {}
    if "char-encoding:" in settings:
        options["encoding"] = _chosen(who, _ENCODINGS, settings["char-encoding:"])
    if "eol-encoding:" in settings and (ending := _chosen(who, _LINE_ENDS, settings["eol-encoding:"])):
        options["newline"] = ending if "w" in mode else None
    if "w" in mode:
        appends, create = settings.get("append:"), settings.get("create:", symbol("maybe"))
        flags = os.O_WRONLY | (os.O_APPEND if appends else 0)
        flags |= os.O_TRUNC if settings.get("truncate:", not appends) else 0
        flags |= os.O_CREAT if create is symbol("maybe") else os.O_CREAT | os.O_EXCL if create else 0
        permissions = settings.get("permissions:", 0o666)
        if type(permissions) is not int or not 0 <= permissions <= 0o7777:
            raise wrong_type(who, "permissions such as #o644", permissions)
        options["opener"] = lambda path, _: os.open(path, flags, permissions)
    return settings["path:"], options
