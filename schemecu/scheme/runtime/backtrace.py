"""Where an error happened: from Python frames to places in Scheme source.

Most errors are caught and never shown, so raising one records only a trail of raw frames.
"""

from __future__ import annotations

import sys
from itertools import islice

from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.trampoline import parts_of
from schemecu.values.position import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

    from schemecu.values.errors import SchemeError

# How many of the innermost Python frames a trail covers.
TRAIL_FRAMES = 40
_columns: dict[tuple[int, int], tuple[int, CodeType]] = {}
_MOST_REMEMBERED = 1000


def site_at(namespace: Namespace, code: CodeType, offset: int) -> Any:
    """The places and the operation of an instruction."""
    key = id(code), offset
    if key not in _columns:
        if len(_columns) > _MOST_REMEMBERED:
            _columns.clear()
        _columns[key] = next(islice(code.co_positions(), offset // 2, None))[2] or 0, code
    return namespace.units[code.co_filename].sites[_columns[key][0]]


def pending_call(frame: FrameType) -> Any:
    """The tail call that a frame of the runtime is making, if any."""
    if "call" in frame.f_code.co_varnames and frame.f_globals.get("__package__") == __package__:
        variables = frame.f_locals
        call = variables.get("call")
        if type(variables) is dict:
            # Before Python 3.13 this is a copy, which would keep the call's arguments alive.
            variables.clear()
        if type(call) is tuple:
            return call
    return None


def trail_of(frames: list[tuple[FrameType, int]]) -> list[Any]:
    """From frames and their offsets, innermost first. It holds no frame, and so no dead value."""
    trail: list[Any] = []
    for frame, offset in frames:
        if isinstance(frame.f_builtins, Namespace):
            trail.append([frame.f_builtins, frame.f_code, offset])
        elif (call := pending_call(frame)) is not None and (not trail or trail[-1] is not parts_of(call)[0]):
            trail.append(parts_of(call)[0])
    return trail


def locate(error: SchemeError) -> SchemeError:
    """Fills in the backtrace, and the position if there is none, of an error that is leaving Scheme."""
    if not error.backtrace:
        for entry in error.__dict__.get("trail", ()):
            places = site_at(*entry)[0] if type(entry) is list else entry
            error.backtrace += [(name, Position(file, line, column)) for name, file, line, column in places]
    if error.position is None and error.backtrace:
        error.position = error.backtrace[0][1]
    return error


def calling_position() -> Position:
    """Where the user's code called the primitive that is running."""
    frame: FrameType | None = sys._getframe(1)
    for _ in range(TRAIL_FRAMES):
        if frame is None:
            break
        for entry in trail_of([(frame, frame.f_lasti)]):
            for _, file, line, column in site_at(*entry)[0] if type(entry) is list else entry:
                return Position(file, line, column)
        frame = frame.f_back
    return Position("<eval>", 1, 1)
