"""From nvcc's options to the host compiler's."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from schemecu.toolchain import headers
from schemecu.toolchain.source import Source
from schemecu.values.errors import SchemeError

# These tune or describe the GPU's code. Math is always exact here, which every one of them allows.
_IGNORED_FLAGS = frozenset(
    [
        *("use_fast_math", "lineinfo", "generate-line-info", "G", "device-debug", "g", "debug"),
        *("w", "disable-warnings", "restrict", "extra-device-vectorization", "dw", "device-w"),
        *("dc", "device-c", "default-device", "device-as-default-execution-space", "device-int128"),
        *("expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda", "m64", "minimal"),
        *("res-usage", "resource-usage", "Wno-deprecated-gpu-targets", "Wno-deprecated-declarations"),
        *("display-error-number", "no-display-error-number", "err-no", "no-err-no", "no-cache", "pch"),
        *("ewp", "extensible-whole-program", "Wreorder", "src-in-ptx", "source-in-ptx"),
    ]
)
_IGNORED_WITH_VALUE = frozenset(
    [
        *("arch", "gpu-architecture", "code", "gpu-code", "gencode", "generate-code", "maxrregcount"),
        *("ftz", "prec-div", "prec-sqrt", "fmad", "dopt", "optimize", "O", "Ofc", "Ofast-compile"),
        *("Xptxas", "ptxas-options", "Xcompiler", "compiler-options", "Xcudafe", "ccbin", "compiler-bindir"),
        *("rdc", "relocatable-device-code", "diag-suppress", "diag-warn", "diag-error", "Werror"),
        *("split-compile", "threads", "t", "machine", "m", "opt-info", "optimization-info"),
        *("builtin-move-forward", "builtin-initializer-list", "default-stream"),
    ]
)
_LONG_FORMS = {"define-macro": "D", "undefine-macro": "U"}
_STANDARDS = {"03": "17", "11": "17", "14": "17", "17": "17", "20": "20"}


@dataclass
class Options:
    """`preamble` has macros and forced includes as lines of C++.

    They come after the dialect, so that they neither change it nor make its precompiled form unfit.
    """

    standard: str = "c++17"
    search: list[str] = field(default_factory=list)
    preamble: list[str] = field(default_factory=list)


def translate(source: Source) -> Options:
    options = Options()
    words = iter(headers.anchored(source.options, source.folder))
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            raise _unknown(source, word)
        if word.startswith("-include"):
            options.preamble.append(headers.include_directive(word.removeprefix("-include")))
        elif headers.include_folders([word]):
            options.search.append(word)
        elif name in _LONG_FORMS:
            options.preamble.append(_macro(_LONG_FORMS[name], value if equals else next(words, "")))
        elif word.startswith(("-D", "-U")):
            options.preamble.append(_macro(word[1], word[2:]))
        elif name == "std":
            year = (value if equals else next(words, "")).removeprefix("c++")
            if year not in _STANDARDS:
                raise _unknown(source, word)
            options.standard = "c++" + _STANDARDS[year]
        elif name in _IGNORED_WITH_VALUE:
            if not equals and next(words, None) is None:
                raise _unknown(source, word)
        elif name not in _IGNORED_FLAGS and not re.fullmatch(r"O[0-3]", name):
            raise _unknown(source, word)
    return options


def _macro(letter: str, text: str) -> str:
    name, equals, value = text.partition("=")
    undefine = f"#undef {name.partition('(')[0]}"
    return undefine if letter == "U" else f"{undefine}\n#define {name} {value if equals else 1}"


def _unknown(source: Source, word: str) -> SchemeError:
    return SchemeError(
        f"cannot compile {source.name}: the CPU device does not know the option {word}",
        kind="compile",
        hint='give one nvcc option in each string, such as "-DTILE=16", "-Iinclude" or "--use_fast_math"',
    )
