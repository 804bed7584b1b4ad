"""Finishes tail calls.

A procedure makes a tail call by returning a tuple. A primitive returns `(procedure, argument, ...)`.
Compiled code returns `(count, places, procedure, argument, ...)`, which is quicker to take apart and
says where the call was written.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def bounce(call: Any) -> Any:
    """The value of a procedure's result, which may be a tail call."""
    while type(call) is tuple:
        count = call[0]
        if count == 1:
            call = call[2](call[3])
        elif count == 2:
            call = call[2](call[3], call[4])
        elif count == 0:
            call = call[2]()
        elif count == 3:
            call = call[2](call[3], call[4], call[5])
        else:
            call = step(call)
    return call


def step(call: Any) -> Any:
    """Makes one tail call. On Python 3.11 `f(*arguments)` uses the C stack, so it comes last."""
    if type(call[0]) is int:
        first = 2
        count = call[0]
    else:
        first = 0
        count = len(call) - 1
    procedure = call[first]
    if count == 1:
        return procedure(call[-1])
    if count == 2:
        return procedure(call[-2], call[-1])
    if count == 0:
        return procedure()
    if count == 3:
        return procedure(call[-3], call[-2], call[-1])
    if count == 4:
        return procedure(call[-4], call[-3], call[-2], call[-1])
    return _spreader(count)(procedure, call)


_spreaders: dict[int, Any] = {}
_MOST_SPELLED_OUT = 30


def _spreader(count: int) -> Any:
    """A function that calls a procedure on the last `count` items of a tuple."""
    if count > _MOST_SPELLED_OUT:
        return lambda procedure, call: procedure(*call[-count:])
    if count not in _spreaders:
        arguments = ", ".join([f"call[{index}]" for index in range(-count, 0)])
        _spreaders[count] = eval(f"lambda procedure, call: procedure({arguments})", globals())
    return _spreaders[count]


def parts_of(call: Any) -> tuple[Any, Any, int]:
    """A tail call's places, its procedure and its number of arguments."""
    if type(call[0]) is int:
        return call[1], call[2], call[0]
    return (), call[0], len(call) - 1
