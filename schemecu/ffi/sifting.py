"""Finds the forms that still compile together, so that one mistake at the REPL does not spoil the rest."""

from __future__ import annotations

import re
from collections.abc import Sequence

from schemecu.ffi import building
from schemecu.ffi.forms import Declare, Define, Form, Initialize, Lambda, Link
from schemecu.ffi.generate import UnitText
from schemecu.toolchain.diagnostics import CompileError

_CLASH = re.compile(r"redefinition|conflicting|redeclar|already been")


def without_repeats(forms: Sequence[Form], wanted: Form) -> list[Form]:
    """A declaration entered twice counts once, and a `c-define` replaces the last of its name in place."""
    distinct: dict[object, Form] = {}
    for form in forms:
        if isinstance(form, Declare):
            distinct.setdefault(("c-declare", form.code.text), form)
        elif not isinstance(form, Define):
            distinct[form] = form
        elif distinct.get(form.c_name) is not wanted:
            distinct[form.c_name] = form
    return list(distinct.values())


def sift(forms: Sequence[Form], cuda: bool) -> tuple[list[Form], dict[Form, CompileError]]:
    """The forms to keep, and the errors of those at fault. One that is redefined later is in neither."""
    kept: list[Form] = []
    failures: dict[Form, CompileError] = {}

    def admit(group: Sequence[Form]) -> None:
        error = _failure([*kept, *group], cuda)
        if error is None:
            kept.extend(group)
        elif len(group) > 1:
            admit(group[: len(group) // 2])
            admit(group[len(group) // 2 :])
        elif not (_CLASH.search(error.message) and _replace_earlier(kept, group[0], cuda)):
            failures[group[0]] = error

    # Each kind can depend only on those before it.
    for kinds in (Link,), (Declare, Define), (Initialize, Lambda):
        if group := [form for form in forms if isinstance(form, kinds)]:
            admit(group)
    return kept, failures


def _replace_earlier(kept: list[Form], form: Form, cuda: bool) -> bool:
    for index in reversed(range(len(kept))):
        if not isinstance(form, Declare) or not isinstance(kept[index], Declare):
            continue
        if _failure([*kept[:index], form, *kept[index + 1 :]], cuda) is None:
            kept[index] = form
            return True
    return False


def _failure(forms: Sequence[Form], cuda: bool) -> CompileError | None:
    try:
        building.build(UnitText(forms, cuda))
    except CompileError as error:
        return error
    return None
