"""Where an error happened: from Python frames to places in Scheme source.

Most errors are caught and never shown, so raising one records only a trail of the frames that it
has left. Those still running are added if nothing handles it.
"""

from __future__ import annotations

import sys
from itertools import islice

from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.trampoline import parts_of
from schemecu.values.position import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType
    from typing import Any

    from schemecu.values.errors import SchemeError

# How many of the innermost Python frames a trail covers.
_TRAIL_FRAMES = 40
_columns: dict[tuple[int, int], tuple[int, CodeType]] = {}
_MOST_REMEMBERED = 1000


def site_at(namespace: Namespace, code: CodeType, offset: int) -> Any:
    """The entry of `Unit.sites` for an instruction."""
    key = id(code), offset
    if key not in _columns:
        if len(_columns) > _MOST_REMEMBERED:
            _columns.clear()
        _columns[key] = next(islice(code.co_positions(), offset // 2, None))[2] or 0, code
    return namespace.units[code.co_filename].sites[_columns[key][0]]


def _runtime_variable(frame: FrameType, name: str) -> Any:
    """None unless the frame is one of the runtime's own."""
    if frame.f_globals.get("__package__") != __package__:
        return None
    variables = frame.f_locals
    value = variables.get(name)
    if type(variables) is dict:
        # Before Python 3.13 this is a copy, which would keep the frame's values alive.
        variables.clear()
    return value


def pending_call(frame: FrameType) -> Any:
    """The tail call that a frame of the runtime is making, if any."""
    call = _runtime_variable(frame, "call") if "call" in frame.f_code.co_varnames else None
    return call if type(call) is tuple else None


def frames_left(traceback: TracebackType | None) -> list[tuple[FrameType, int]]:
    """The innermost frames that an exception has left, innermost first, with their offsets."""
    frames = []
    while traceback is not None:
        frames.append((traceback.tb_frame, traceback.tb_lasti))
        if len(frames) > 2 * _TRAIL_FRAMES:
            del frames[:_TRAIL_FRAMES]
        traceback = traceback.tb_next
    return frames[: -_TRAIL_FRAMES - 1 : -1]


def running_frames() -> list[tuple[FrameType, int]]:
    """Like `frames_left`, from the frame that called this function's caller."""
    frames: list[tuple[FrameType, int]] = []
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and len(frames) < _TRAIL_FRAMES:
        frames.append((frame, frame.f_lasti))
        frame = frame.f_back
    return frames


def extend_trail(trail: list[Any], frames: list[tuple[FrameType, int]]) -> None:
    """An entry is a tail call's places, or a list of what `site_at` takes and the frame's variables.

    None holds a frame, and only in a world that `keeps_variables` does one hold any value.
    """
    if len(trail) >= _TRAIL_FRAMES:
        return
    for frame, offset in frames:
        code = frame.f_code
        if type(namespace := frame.f_builtins) is Namespace:
            trail.append([namespace, code, offset, namespace.world.keeps_variables and dict(frame.f_locals)])
        elif "call" in code.co_varnames:
            places = (call := pending_call(frame)) and parts_of(call)[0]
            if places and (not trail or trail[-1] is not places):
                trail.append(places)
        elif code.co_name == "signal" and (handled := _runtime_variable(frame, "error")):
            # A handler runs as if on top of the frames that its error has left.
            trail += handled.trail if handled.trail is not trail else ()
            extend_trail(trail, frames_left(handled.__traceback__))


def _places(entry: Any) -> Any:
    return site_at(*entry[:3])[0] if type(entry) is list else entry


def _variables(entry: Any) -> dict[str, Any]:
    if type(entry) is not list or not entry[3] or not (names := site_at(*entry[:3])[2]):
        return {}
    values = {spelling: entry[3].get(name, []) for spelling, name in names.items()}
    # A Python list is a box, which is empty until its variable is defined.
    boxes = {spelling: value if type(value) is list else [value] for spelling, value in values.items()}
    return {spelling: box[0] for spelling, box in boxes.items() if box}


def frames_of(error: SchemeError) -> tuple[list[tuple[Any, dict[str, Any]]], bool]:
    """The places and the variables of each frame in an error's trail, and whether there were more frames."""
    return [(_places(entry), _variables(entry)) for entry in error.trail], len(error.trail) >= _TRAIL_FRAMES


def locate(error: SchemeError) -> SchemeError:
    """Fills in the backtrace, and the position if there is none, of an error that is leaving Scheme."""
    if not error.backtrace:
        for entry in error.trail:
            error.backtrace += [(name, Position(*place)) for name, *place in _places(entry)]
    if error.position is None and error.backtrace:
        error.position = error.backtrace[0][1]
    return error


def calling_position() -> Position:
    """Where the user's code called the primitive that is running."""
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_TRAIL_FRAMES):
        if frame is None:
            break
        if type(frame.f_builtins) is Namespace:
            places = site_at(frame.f_builtins, frame.f_code, frame.f_lasti)[0]
        else:
            places = (call := pending_call(frame)) and parts_of(call)[0]
        if places:
            return Position(*places[0][1:])
        frame = frame.f_back
    return Position("<eval>", 1, 1)
