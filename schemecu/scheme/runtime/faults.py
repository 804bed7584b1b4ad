"""Turns a Python exception into the Scheme error that it stands for.

Compiled code checks nothing that Python checks for it: `(car x)` is `x.car`. When that fails, the site's
record gives the primitive and its operands. They are evaluated again from the frame, and the real
primitive, which does check, is called on them for its error.
"""

from __future__ import annotations

from schemecu.scheme.runtime.backtrace import extend_trail, frames_left, pending_call, site_at
from schemecu.scheme.runtime.namespace import Namespace
from schemecu.scheme.runtime.support import arity, counted
from schemecu.scheme.runtime.trampoline import parts_of
from schemecu.values.errors import SchemeError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# An operation is one of these followed by its parts.
LOCAL, GLOBAL, LITERAL, CHOICE, PRIMITIVE, CALL = range(6)


def as_scheme_error(exception: Exception) -> SchemeError:
    """Raises the exception again if it must end the program."""
    if isinstance(exception, BrokenPipeError):
        raise exception
    frames = frames_left(exception.__traceback__)
    exception.__traceback__ = None
    error = exception if isinstance(exception, SchemeError) else _explain(exception, frames)
    error.__traceback__ = error.__context__ = None
    extend_trail(error.trail, frames)
    return error


def _explain(exception: Exception, frames: list[tuple[FrameType, int]]) -> SchemeError:
    if isinstance(exception, RecursionError):
        return SchemeError(
            "stack overflow: the recursion is too deep",
            kind="stack",
            hint="check that it reaches its base case, or make it a loop with an accumulator",
        )
    if isinstance(exception, MemoryError):
        return SchemeError("out of memory", kind="memory", hint="use less data at a time")
    culprit = "error"
    for depth, (frame, offset) in enumerate(frames):
        if isinstance(frame.f_builtins, Namespace):
            operation = site_at(frame.f_builtins, frame.f_code, offset)[1]
            found = operation and _explain_operation(exception, frame, operation, depth == 0)
            if found:
                return found
            break
        if (call := pending_call(frame)) is not None:
            if depth == 0 and isinstance(exception, TypeError) and (found := _bad_call(*parts_of(call)[1:])):
                return found
            break
        culprit = frame.f_code.co_name
    return _describe(exception, culprit)


def _describe(exception: Exception, culprit: str) -> SchemeError:
    name, _, complaint = str(exception).partition("() ")
    if isinstance(exception, TypeError) and "positional argument" in complaint:
        amount = "few" if complaint.startswith("missing") else "many"
        return SchemeError(f"{name.rpartition('.')[2]}: called with too {amount} arguments", kind="arity")
    if isinstance(exception, TypeError) and name.endswith("is not callable"):
        return SchemeError("attempt to call something that is not a procedure", kind="operator")
    error = SchemeError(f"{culprit}: {type(exception).__name__}: {exception}", kind="python")
    error.__cause__ = exception
    return error


def _evaluate(operation: Any, frame: Any) -> Any:
    kind = operation[0]
    if kind == LOCAL:
        return frame.f_locals[operation[1]]
    if kind == GLOBAL:
        return frame.f_builtins.lookup(operation[1])
    if kind == LITERAL:
        return operation[1]
    if kind == CHOICE:
        return _evaluate(operation[3 if _evaluate(operation[1], frame) is None else 2], frame)
    return frame.f_builtins.lookup(operation[1])(*[_evaluate(each, frame) for each in operation[2:]])


def _explain_operation(
    exception: Exception, frame: FrameType, operation: Any, is_innermost: bool
) -> SchemeError | None:
    try:
        if operation[0] == CALL:
            is_bad_call = is_innermost and isinstance(exception, TypeError)
            return _bad_call(_evaluate(operation[1], frame), operation[2]) if is_bad_call else None
        _evaluate(operation, frame)
    except SchemeError as error:
        return error
    except Exception:
        # It has failed again. Letting that out would pass over the handlers of the first failure.
        return None
    return None


def _bad_call(procedure: Any, count: int) -> SchemeError | None:
    if not callable(procedure):
        return SchemeError(
            "attempt to call something that is not a procedure:",
            procedure,
            kind="operator",
            hint="look for an extra pair of brackets, or a list that needs a quote",
        )
    if explain := getattr(procedure, "wrong_count", None):
        # A procedure may know its parameters' names.
        error: SchemeError | None = explain(count)
        return error
    if not hasattr(procedure, "__code__"):
        return None
    least, most = arity(procedure)
    if most is None:
        if count >= least:
            return None
        wanted = f"at least {counted(least, 'argument')}"
    elif least <= count <= most:
        return None
    else:
        wanted = counted(most, "argument") if least == most else f"{least} to {most} arguments"
    return SchemeError(f"{procedure.__name__}: expected {wanted}, got {count}", kind="arity")
