"""Which standard library exports each name. It is read from export lists, so it loads no library."""

from __future__ import annotations

import os
import re
from functools import cache as memoized
from glob import glob
from itertools import takewhile

from schemecu.scheme.libraries.library import cache_key
from schemecu.scheme.reader import load_text
from schemecu.toolchain import cache
from schemecu.toolchain.shipped import STDLIB

_STANDARD = (
    "base case-lambda char complex cxr eval file inexact lazy load process-context read repl time write"
)
_OWN = "cuda ffi parallel array numeric io macros time extras"
_GAMBIT = (
    "fixnum flonum number list string vector table record object syntax control exception port file os thread"
)
# What the REPL sees, as does a program whose leading imports name no (scheme ...) library.
# The first to export a name wins.
DEFAULT_LIBRARIES = (
    "gambit/symbol",
    *[f"scheme/{name}" for name in _STANDARD.split()],
    *("scheme/r5rs", "srfi/4", "srfi/8", "srfi/27", "srfi/151"),
    *[f"schemecu/{name}" for name in _OWN.split()],
    *[f"gambit/{name}" for name in _GAMBIT.split()],
)
# The reader would take a fifth of a cold start over these files. A test holds them to this plain form.
_COMMENT = re.compile(";.*")
_EXPORTS = re.compile(r"\(export\s((?:[^()]+|\(rename [^()]+\))*+)\)")
_RENAMED = re.compile(r"\(rename \S+\s+(\S+)\)")
_INCLUDED = re.compile(r"\(include-library-declarations\s([^()]+)\)")


def exported_names(home: str, inputs: cache.Inputs | None = None) -> list[str]:
    """The files that it reads join the `inputs`."""
    files, names = [os.path.join(STDLIB, f"{home}.sld")], list[str]()
    for file in files:
        if inputs is not None:
            inputs.add(file)
        text = _COMMENT.sub("", load_text(file))
        names += _RENAMED.sub(r"\1", " ".join(_EXPORTS.findall(text))).split()
        included = " ".join(_INCLUDED.findall(text)).split()
        files += [os.path.join(os.path.dirname(files[0]), each.strip('"')) for each in included]
    return names


@memoized
def default_index() -> tuple[dict[str, str], cache.Inputs]:
    """The home of the library for each default name, and the files that this was read from."""
    key, inputs = cache_key("default names"), cache.Inputs()
    stored = cache.load(key)
    if stored is not None:
        homes, inputs.files, inputs.missing = stored
        return homes, inputs
    homes = {}
    for home in reversed(DEFAULT_LIBRARIES):
        path = os.path.join(STDLIB, f"{home}.sld")
        if os.path.isfile(path):
            homes.update(dict.fromkeys(exported_names(home, inputs), home))
        else:
            inputs.add_missing(path)
    cache.store(key, (homes, inputs.files, inputs.missing), inputs)
    return homes, inputs


def _precedence(home: str) -> tuple[bool, bool, bool, int, str]:
    """A portable library is better advice than Gambit's, and one that needs no import better than others."""
    return "gambit" in home, home not in DEFAULT_LIBRARIES, not home.startswith("srfi/"), len(home), home


@memoized
def public_libraries() -> dict[str, str]:
    """The home of each shipped library, and the comment that its file starts with.

    One whose comment starts with "Internal:" is left out, and so are the parts in deeper folders.
    """
    found = {}
    for pattern, prefix in (("*.sld", "./"), ("*/*.sld", "")):
        for file in glob(pattern, root_dir=STDLIB):
            lines = load_text(os.path.join(STDLIB, file)).splitlines()
            comment = " ".join([line.lstrip("; ") for line in takewhile(lambda line: line[:1] == ";", lines)])
            if not comment.startswith("Internal:"):
                found[prefix + file.removesuffix(".sld")] = comment
    return {home: found[home] for home in sorted(found, key=_precedence)}


@memoized
def exporters() -> dict[str, list[str]]:
    """For each name, the homes of the public libraries that export it, the most fitting first."""
    homes: dict[str, list[str]] = {}
    for home in public_libraries():
        for name in exported_names(home):
            homes.setdefault(name, []).append(home)
    return homes


def exporter_of(name: str) -> str | None:
    """The home of the public library that is best imported for a name."""
    default = default_index()[0].get(name)
    return default if default and "gambit" not in default else exporters().get(name, [default])[0]
