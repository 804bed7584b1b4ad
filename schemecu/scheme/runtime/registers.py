"""The dynamic state of the running program. Python exceptions unwind the stack and leave it as it is."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Wind:
    """One entered `dynamic-wind`, with the handlers that its thunks run under."""

    __slots__ = ("after", "before", "depth", "handlers", "outer")

    def __init__(self, before: Any, after: Any, handlers: Any, outer: Wind | None) -> None:
        self.before = before
        self.after = after
        self.handlers = handlers
        self.outer = outer
        self.depth: int = outer.depth + 1 if outer else 1


class Registers:
    __slots__ = ("base", "command_line", "copies", "entries", "final_status", "handlers", "toplevel", "winds")

    def __init__(self) -> None:
        self.winds: Any = None
        # A linked list of (handler, outer). A handler of None marks a call from Python.
        self.handlers: Any = None
        # The innermost entry from Python into Scheme.
        self.base: Any = None
        # How many times the stack has been copied for a continuation.
        self.copies = 0
        # How many times Python has entered Scheme, or changed its variables.
        self.entries = 0
        self.toplevel: Any = None
        self.command_line = ["schemecu"]
        # The exit status of a program that runs to its end.
        self.final_status = 0


registers = Registers()
