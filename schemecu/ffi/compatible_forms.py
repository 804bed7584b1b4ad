"""Finds the forms that compile together when not all of them do.

One mistake at the REPL must not spoil what comes after it. And a file with a `cuda-c-lambda` may have
declarations that only nvcc takes, or only a C compiler.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from schemecu.ffi import building
from schemecu.ffi.forms import Declare, Define, Form, Initialize, Lambda, Link
from schemecu.ffi.generate import UnitText
from schemecu.ffi.loading import Unit
from schemecu.ffi.safe_points import notice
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


def compatible_part(forms: Sequence[Form], cuda: bool) -> tuple[list[Form], dict[Form, CompileError]]:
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


def is_cuda(form: Form) -> bool:
    return isinstance(form, Lambda) and form.cuda


def _note_left_out(forms: Iterable[Form], of_what: str) -> None:
    if places := [str(form.position) for form in forms if isinstance(form, Declare | Initialize)]:
        notice(f"note: left out of {of_what}: the forms at {', '.join(places)}")


def plain_c_part(forms: Sequence[Form], wanted: Form) -> list[Form]:
    """What a C compiler takes of a file that has a `cuda-c-lambda`. That must include `wanted`."""
    kept, failures = compatible_part([form for form in forms if not is_cuda(form)], cuda=False)
    _note_left_out(failures, "the unit of the c-lambdas, as not plain C")
    if wanted in failures:
        raise failures[wanted]
    return kept


def load_as_cpp(forms: Sequence[Form], load: Callable[[Sequence[Form]], Unit]) -> Unit:
    """Loads all the forms or, if some are valid only as C, the others without any plain `c-lambda`."""
    part = list(forms)
    plain: list[Form] = []
    while True:
        try:
            unit = load(part)
        except CompileError as error:
            plain = plain or compatible_part([form for form in forms if not is_cuda(form)], cuda=False)[0]
            at_fault = building.culprits(error, part)
            if not at_fault.issubset(plain):
                raise
            only_c = at_fault.union(form for form in plain if isinstance(form, Lambda))
            part = [form for form in part if form not in only_c]
        else:
            _note_left_out((form for form in forms if form not in part), "the CUDA unit, as not valid C++")
            return unit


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
