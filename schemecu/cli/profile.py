"""Starts and ends the profile of a run."""

from __future__ import annotations

import sys

from schemecu import profiling
from schemecu.native.report import hot_code
from schemecu.profiling import Line, Profile, Timeline
from schemecu.scheme.runtime.backtrace import calling_position
from schemecu.settings import settings
from schemecu.values.errors import SchemeError

_PROGRAM_ENDINGS = (".scm", ".sld", ".sls", ".sps", ".ss")


def _calling_line() -> Line:
    position = calling_position()
    return position.file, position.line


def _open_timeline(path: str) -> Timeline:
    if path.endswith(_PROGRAM_ENDINGS):
        raise SchemeError(
            f"--timeline would write over {path}, which is named as a program",
            kind="usage",
            hint=f"give the trace's name first, as in --timeline trace.json {path}",
        )
    try:
        return Timeline(open(path, "w", encoding="utf-8"))
    except OSError as error:
        raise SchemeError(f"--timeline: cannot write {path}: {error.strerror}", kind="usage") from None


def start() -> None:
    timeline = None if settings.timeline is None else _open_timeline(settings.timeline)
    profiling.active = Profile(timeline, _calling_line)


def finish(waits: bool) -> None:
    profile, profiling.active = profiling.active, None
    if profile:
        table = profile.finish(waits)
        if settings.profile:
            print(table, *hot_code(), sep="\n", file=sys.stderr)
