"""Compiles a unit's forms, and puts what goes wrong at the user's line."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from schemecu.ffi.forms import CodeForm, Form, Lambda, Link
from schemecu.ffi.generate import UnitText, generated_file
from schemecu.ffi.narrowing import built_with_tests
from schemecu.ffi.pointer_checks import refuse_misread_numbers
from schemecu.ffi.unit_options import INCLUDE_UNIT_HEADERS, LINK_OPTIONS, NAME
from schemecu.toolchain import headers, host
from schemecu.toolchain.diagnostics import CompileError
from schemecu.values.position import Position

_C_OPTIONS = (
    "-O2",
    "-std=gnu17",
    "-fno-strict-aliasing",
    "-fwrapv",
    # Each of these would cut a pointer or a double down to an int.
    "-Werror=implicit-function-declaration",
    "-Werror=int-conversion",
    # Bindings commonly pass a function of `void *` for one of `const void *`.
    "-Wno-error=incompatible-pointer-types",
    INCLUDE_UNIT_HEADERS,
)
# Gambit's compiler lets these functions be called undeclared. They are included only when something is,
# since a program that does without them may use their names for itself.
_USUAL_HEADERS = "".join(f"#include <{name}.h>\n" for name in ("ctype", "stdio", "stdlib", "string"))
_UNDECLARED = re.compile(r"implicit declaration of function|implicitly declaring|call to undeclared")
_DROPS_CONST = re.compile(r"discards ('const' )?qualifier")
_UNKNOWN_MACRO = re.compile(
    r"(?:function|type name|identifier) ['\"](___\w+)['\"]|'(___\w+)' (?:undeclared|was not declared)"
)
_NOTE = re.compile(
    r"^(.+?:\d+):\d+: note: ((?:expected|passing|.*declared here).*)(?:\n *\d+ \|(.*))?", re.MULTILINE
)

# How many units have been loaded from each text.
instances: Counter[str] = Counter()


def build(unit: UnitText, libraries: Sequence[str] = ()) -> str:
    """The path of a shared library that this process has not loaded yet."""
    text = unit.text(instances[unit.text(0)])
    folder = _folder_of(unit.forms[0])
    options = [word for form in unit.forms if isinstance(form, Link) for word in _options_of(form)]
    try:
        if unit.cuda:
            from schemecu.ffi import cuda_building

            return built_with_tests(text, partial(cuda_building.build, [*options, *libraries], folder))
        return built_with_tests(text, partial(_build_c, [*options, *libraries, *LINK_OPTIONS], folder))
    except CompileError as error:
        _explain(error, unit)
        raise


def _build_c(link: Sequence[str], folder: str | None, text: str, review: Callable[[str], None]) -> str:
    def review_all(output: str) -> None:
        refuse_misread_numbers(NAME, output)
        review(output)

    def built(whole: str) -> str:
        return host.build_library(NAME, whole, "c", _C_OPTIONS, link, folder, review_all).path

    try:
        return built(text)
    except CompileError as error:
        if not _UNDECLARED.search(error.output):
            raise
        try:
            return built(_USUAL_HEADERS + text)
        except CompileError as again:
            raise min(again, error, key=lambda each: len(each.errors)) from None


def _folder_of(form: Form) -> str:
    file = form.position.file
    return os.getcwd() if file.startswith("<") else os.path.dirname(os.path.abspath(file))


def _options_of(form: Link) -> list[str]:
    """A library must be found when the unit is loaded, as well as when it is linked."""
    options = headers.anchored(form.options, _folder_of(form))
    folders = [word[2:] for word in options if word.startswith("-L")]
    folders += [os.path.dirname(word) for word in options if os.path.isabs(word) and word.endswith(".so")]
    return options + [word for folder in folders for word in ("-Xlinker", f"-rpath={folder}")]


def culprits(error: CompileError, forms: Sequence[Form]) -> set[Form | None]:
    """The form that each error lies in; None for one that cannot be placed."""

    def holds(index: int, form: Form, place: Position) -> bool:
        code = form.code if isinstance(form, CodeForm) else None
        if code is None or code.origin is None or code.origin.start.file != place.file:
            return place.file == generated_file(index)
        first = code.origin.start.line
        return first <= place.line <= max(code.origin.lines, default=first + code.text.count("\n"))

    def culprit(places: list[Position]) -> Form | None:
        return next(
            (form for at in places for index, form in enumerate(forms) if holds(index, form, at)), None
        )

    return {culprit([each.position, *each.context]) for each in error.errors} or {None}


def _explain(error: CompileError, unit: UnitText) -> None:
    positions = {generated_file(index): form.position for index, form in enumerate(unit.forms)}
    first = error.errors[0] if error.errors else None
    if first and not any(error.position is place for place in (first.position, *first.context)):
        places = (positions.get(place.file) for place in (first.position, *first.context))
        error.position = next(filter(None, places), error.position)
    if first is None and (link := next((form for form in unit.forms if isinstance(form, Link)), None)):
        error.position = link.position
        error.hint = "check the options of c-link"
    unknown = _UNKNOWN_MACRO.search(first.words) if first else None
    if unknown and not re.match(r"___(arg\d|result|stream|return)", name := unknown[1] or unknown[2]):
        error.message += f"\n  {name} is outside the supported subset of Gambit's interface"
        error.args = (error.message,)
        error.hint = "docs/c-interface.md lists the macros and functions that there are"
    elif first and _UNDECLARED.search(first.words):
        error.hint = "include its header with c-declare"
    elif first and _DROPS_CONST.search(first.words):
        error.hint = (
            "if the C writes the vector, declare it without const; if it only reads, cast the pointer"
        )
    elif first and "'return'" in first.words:
        error.hint = "a body ends with ___return(VALUE); or ___return;"
    elif first and "argument" in first.words:
        _show_both_signatures(error, unit)


def _show_both_signatures(error: CompileError, unit: UnitText) -> None:
    """For a call by name whose arguments C refuses. The compiler's next note tells of the real function."""
    for form in unit.forms:
        if isinstance(form, Lambda) and form.calls_by_name and form.position is error.position:
            result, *parameters = form.signature.notations
            error.message += f"\n  the c-lambda declares ({' '.join(parameters)}) {result}"
            if note := _NOTE.search(error.output, error.output.find(error.errors[0].words)):
                error.message += f"\n  in C, at {note[1]}: {note[2]}"
                error.message += f"\n    {note[3].strip()}" if note[3] else ""
            error.args = (error.message,)
            error.hint = f"give it the types of {form.name}, or write a body that converts them"
            return
