"""Which standard library exports each name. It is read from export lists, so it loads no library."""

from __future__ import annotations

import os
from functools import cache as memoized

from schemecu.scheme.expander.syntax import Located, elements, strip
from schemecu.scheme.libraries.declarations import export_parts, head_name
from schemecu.scheme.libraries.library import cache_key
from schemecu.scheme.reader import load_text, read_source
from schemecu.toolchain import cache
from schemecu.toolchain.shipped import STDLIB

_STANDARD = (
    "base case-lambda char complex cxr eval file inexact lazy load process-context read repl time write"
)
_OWN = "cuda ffi parallel array numeric io macros time extras"
_GAMBIT = "fixnum flonum number list vector table record symbol control exception port os"
# What the REPL sees, as does a program whose leading imports name no (scheme ...) library.
# The first to export a name wins.
DEFAULT_LIBRARIES = (
    *[f"scheme/{name}" for name in _STANDARD.split()],
    *("scheme/r5rs", "srfi/4", "srfi/8", "srfi/27", "srfi/151"),
    *[f"schemecu/{name}" for name in _OWN.split()],
    *[f"gambit/{name}" for name in _GAMBIT.split()],
)


def exported_names(home: str, inputs: cache.Inputs | None = None) -> list[str]:
    """The files that it reads join the `inputs`."""
    path, names = os.path.join(STDLIB, f"{home}.sld"), list[str]()

    def read(file: str) -> list[Located]:
        if inputs is not None:
            inputs.add(file)
        return read_source(load_text(file), file)

    declarations = [each for library in read(path) for each in elements(*library)]
    for declaration, position in declarations:
        if head_name(declaration) == "export":
            names += [export_parts(strip(spec), at)[1] for spec, at in elements(declaration.cdr, position)]
        elif head_name(declaration) == "include-library-declarations":
            for file, _ in elements(declaration.cdr, position):
                declarations += read(os.path.join(os.path.dirname(path), file.text))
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


def exporter_of(name: str) -> str | None:
    """The home of some public standard library that exports a name."""
    default = default_index()[0].get(name)
    # A portable library is better advice than Gambit's.
    if default and not default.startswith("gambit/"):
        return default
    for folder in ("srfi", "schemecu"):
        for file in sorted(os.listdir(os.path.join(STDLIB, folder)), key=lambda file: (len(file), file)):
            home = f"{folder}/{file.removesuffix('.sld')}"
            if file.endswith(".sld") and home != "schemecu/core" and name in exported_names(home):
                return home
    return default
