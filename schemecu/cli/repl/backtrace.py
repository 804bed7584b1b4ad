"""An error's frames, with their variables."""

from __future__ import annotations

from schemecu.scheme.report import error_message, shown_safely
from schemecu.scheme.runtime.backtrace import frames_of
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position


def backtrace_of(error: SchemeError) -> str:
    """Innermost first. A procedure that was inlined has its variables among those of its caller."""
    frames, has_more = frames_of(error)
    lines, count = [f"error: {error_message(error)}"], 0
    for places, variables in frames:
        for name, *place in places:
            lines.append(f"{count:2}  {name} at {Position(*place)}")
            count += 1
        if places:
            lines += [f"      {name} = {shown_safely(value)}" for name, value in variables.items()]
    if not count:
        lines.append(f"No procedure was running{f' at {error.position}' if error.position else ''}.")
    return "\n".join([*lines, *["    ..."] * has_more])
