"""First-class continuations, and the entry from Python into Scheme.

A continuation starts as an escape: calling it raises `Throw`, which its own `call_cc` frame catches. When
that frame ends, a weak reference tells whether the program still holds the continuation. Only then are the
frames down to the `Base` copied to a linked list, and from there on the base resumes them one at a time.

A Python exception is caught by the nearest `call_cc` or base, which calls the Scheme handler. The frames
lost on the way are not needed, since no handler can return to them.
"""

from __future__ import annotations

import sys
from _weakref import ref

from schemecu.scheme.runtime import stack
from schemecu.scheme.runtime.backtrace import extend_trail, locate, running_frames
from schemecu.scheme.runtime.faults import as_scheme_error
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.trampoline import bounce, step
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    F = TypeVar("F", bound=Callable[..., Any])

# A continuation's frames are on the Python stack, or copied, or gone.
LIVE, COPIED, LOST = range(3)

_resumable_code: set[int] = set()
# By the identity of the code and the offset of the call. The entry keeps the code alive.
_resumptions: dict[tuple[int, int], Any] = {}
# For the code of a resumed frame: the code that it was made from, and how far its instructions moved.
_originals: dict[int, tuple[Any, int]] = {}


def resumable(function: F) -> F:
    """Marks a Python function that keeps the rules in `frames`, so that continuations may include it."""
    _resumable_code.add(id(function.__code__))
    return function


class Raised(SchemeError):
    """Carries an object that is not an error object, from `raise` to its handler."""

    def __init__(self, payload: object) -> None:
        SchemeError.__init__(self, "uncaught exception:", payload, kind="raise", hint="catch it with guard")


class Throw(BaseException):
    """Its arguments are a `Point` and the value for it."""


class Point:
    """What a continuation returns to. `frames` is a linked list of (resume, variables, next)."""

    __slots__ = ("base", "frames", "handlers", "procedure", "state", "winds")
    base: Base
    frames: Any
    handlers: Any
    procedure: Callable[[], Any]
    state: int
    winds: Any


class Base(Point):
    """One entry from Python. A `Throw` to the base itself carries an error that nothing handled.

    The continuations of a top-level form may be called from a later form; those of a callback end with it.
    """

    __slots__ = ("is_form", "outer")
    is_form: bool
    outer: Base | None


def _reify(point: Point) -> Any:
    def continuation(*values: Any) -> Any:
        value = values[0] if len(values) == 1 else MultipleValues(values)
        if point.state != LIVE:
            _check_reachable(point)
        if registers.winds is not point.winds:
            return (2, (), _wind_and_throw, point, value)
        registers.handlers = point.handlers
        raise Throw(point, value)

    point.procedure = ref(continuation)
    return continuation


def _catches(base: Base, point: Point) -> bool:
    origin = point.base
    return origin is base or (base.is_form and origin.is_form and origin.state == LOST)


def _check_reachable(point: Point) -> None:
    base = registers.base if point.state == COPIED else None
    while base is not None:
        if _catches(base, point):
            return
        base = base.outer
    raise SchemeError(
        "cannot re-enter this continuation: the call from C or Python in which it was made has returned",
        hint="use it only to escape, while that call is in progress",
    )


@resumable
def _wind_and_return(point: Point, value: Any) -> Any:
    wind_to(point.winds)
    registers.handlers = point.handlers
    return value


@resumable
def _wind_and_throw(point: Point, value: Any) -> Any:
    if _catches(registers.base, point):
        value = _wind_and_return(point, value)
        raise Throw(point, value)
    # The C or Python code that called back may go on for a while, inside the extents around it.
    wind_to(registers.base.winds)
    raise Throw(point, (2, (), _wind_and_return, point, value))


@resumable
def wind_to(target: Any) -> None:
    """Leaves and enters `dynamic-wind` extents until `target` is the current one."""
    here = registers.winds
    entries: Any = None
    while here is not target:
        if here is not None and (target is None or here.depth >= target.depth):
            registers.winds = here.outer
            registers.handlers = here.handlers
            result = here.after()
            bounce(result)
            here = here.outer
        else:
            entries = (target, entries)
            target = target.outer
    while entries is not None:
        here, entries = entries
        registers.handlers = here.handlers
        result = here.before()
        bounce(result)
        registers.winds = here


@resumable
def signal(error: SchemeError) -> Any:
    """Gives an error, or what it carries, to the current handler, which must not return."""
    handlers = registers.handlers
    if handlers is None and registers.base.outer is None:
        handlers = registers.toplevel and registers.toplevel.last_resort
    if handlers is None or handlers[0] is None:
        extend_trail(error.trail, running_frames())
        return (2, (), _wind_and_throw, registers.base, error)
    payload = error.irritants[0] if type(error) is Raised else error
    registers.handlers = handlers[1]
    result = handlers[0](payload)
    if (
        type(result) is tuple
        and result[0] == 1
        and getattr(result[2], "__code__", None) is _CONTINUATION_CODE
    ):
        # That will not return, and the `call_cc` that it leads to can make it without an exception.
        return result
    bounce(result)
    raise SchemeError(
        "an exception handler returned, which only raise-continuable allows; it was handling",
        payload,
        hint="leave the handler through a continuation, or use guard",
    )


def _signalling(exception: Exception) -> Any:
    """The tail call that hands a Python exception to Scheme."""
    if type(exception) is Raised and registers.handlers is not None and registers.handlers[0] is not None:
        # It lasts no longer than its handler, so it can keep its traceback in place of a trail.
        return (1, (), signal, exception)
    return (1, (), signal, as_scheme_error(exception))


def _resumption_of(frame: Any) -> Any:
    """None for a frame of ordinary Python, which cannot be copied."""
    code, shift = _originals.get(id(frame.f_code)) or (frame.f_code, 0)
    found = _resumptions.get((id(code), frame.f_lasti - shift))
    if found is None and frame.f_globals is bounce.__globals__:
        found = None, (), code
    elif found is None:
        if not isinstance(frame.f_builtins, Namespace) and id(code) not in _resumable_code:
            return None
        from schemecu.scheme.runtime.frames import resumption

        resume, names = resumption(code, frame.f_lasti - shift, frame.f_globals)
        found = _resumptions[id(code), frame.f_lasti - shift] = resume, names, code
        if resume is not None:
            _originals[id(resume.__code__)] = code, len(resume.__code__.co_code) - len(code.co_code)
    _resumptions[id(frame.f_code), frame.f_lasti] = found
    return found


def _copy_frames(point: Point) -> bool:
    """Copies the stack under the `call_cc` that calls this, for it and for each `call_cc` further out."""
    copies: list[Any] = [point]
    frame: Any = sys._getframe(2)
    while (code := frame.f_code) is not _RUN_CODE:
        if code is _CALL_CC_CODE:
            copies.append(frame.f_locals["point"])
        else:
            found = _resumptions.get((id(code), frame.f_lasti)) or _resumption_of(frame)
            if found is None:
                return False
            if found[0] is not None:
                copies.append((found[0], tuple(map(frame.f_locals.get, found[1]))))
        frame = frame.f_back
    registers.copies += 1
    frames = point.base.frames
    for copy in reversed(copies):
        if type(copy) is tuple:
            frames = (copy[0], copy[1], frames)
        else:
            copy.frames = frames
            copy.state = COPIED
    return True


def call_cc(procedure: Any) -> Any:
    point = Point()
    point.base = registers.base
    point.winds = registers.winds
    point.handlers = registers.handlers
    point.state = LIVE
    call: Any = (1, (), procedure, _reify(point))
    del procedure
    target = point
    try:
        while type(call) is tuple:
            try:
                if call[0] != 1:
                    call = step(call)
                elif call[2] is call_cc:
                    # In tail position the continuation is the same one, so the stack need not grow.
                    call = (1, (), call[3], point.procedure() or _reify(point))
                elif call[2] is point.procedure() is not None and registers.winds is point.winds:
                    registers.handlers = point.handlers
                    call = call[3]
                    break
                else:
                    call = call[2](call[3])
            except RecursionError as overflow:
                sys.setrecursionlimit(sys.getrecursionlimit() + stack.HEADROOM)
                stack.state.has_headroom = True
                call = _signalling(overflow)
            except Exception as exception:
                call = _signalling(exception)
    except Throw as throw:
        if point.state == COPIED:
            raise
        target, call = throw.args
    except BaseException:
        point.state = LOST
        raise
    if stack.state.has_headroom:
        stack.take_back_headroom()
    if point.procedure() is None or not _copy_frames(point):
        point.state = LOST
        if target is point:
            return call
    raise Throw(target, call)


def run(call: Any, is_form: bool = False, isolated: bool = False, leaving: Base | None = None) -> Any:
    """Makes a tail call from Python. An error that no handler inside it takes is raised.

    With `leaving`, the call is that base's way out, and a failure goes on outwards instead of back in.
    """
    base = Base()
    base.base = base
    base.is_form = is_form
    base.state = LIVE
    base.frames = None
    base.winds = leaving.winds if leaving else registers.winds
    base.handlers = handlers = registers.handlers
    base.outer = registers.base
    registers.base = base
    registers.entries += 1
    registers.handlers = None if isolated or handlers is None else (None, handlers)
    try:
        while True:
            try:
                call = bounce(call)
                if base.frames is None:
                    return call
                while base.frames is not None and type(call) is not tuple:
                    resume, variables, base.frames = base.frames
                    call = resume((*variables, call))
                    del variables
            except Throw as throw:
                target, call = throw.args
                if target is base:
                    break
                if target.state != COPIED or not _catches(base, target):
                    raise
                base.frames = target.frames
                if stack.state.has_headroom:
                    stack.take_back_headroom()
            except Exception as exception:
                call = _signalling(exception)
    except Throw:
        handlers = registers.handlers
        raise
    except BaseException as cause:
        # An exit or Ctrl-C passes every handler, but still leaves each dynamic-wind properly.
        if registers.winds is not base.winds:
            from schemecu.scheme.runtime.interrupts import cut_short_after

            with cut_short_after(cause):
                run((wind_to, base.winds), isolated=True, leaving=base)
        raise
    finally:
        base.state = LOST
        base.frames = None
        registers.base = base.outer
        registers.handlers = handlers
    raise locate(call)


_CALL_CC_CODE = call_cc.__code__
_CONTINUATION_CODE = _reify(Point()).__code__
_RUN_CODE = run.__code__
