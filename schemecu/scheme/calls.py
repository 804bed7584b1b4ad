"""Calling Scheme procedures from Python."""

from __future__ import annotations

from schemecu.scheme.runtime import stack
from schemecu.scheme.runtime.continuations import run
from schemecu.scheme.runtime.trampoline import bounce

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["bounce", "call", "call_isolated"]


def call(procedure: Any, *arguments: Any) -> Any:
    """The value of a call. An error that no handler inside it takes is raised as a SchemeError.

    A continuation may escape from the call, but cannot re-enter it once it has returned.
    """
    tail_call = (len(arguments), (), procedure, *arguments)
    return run(tail_call) if stack.state.is_deep else stack.deeply(lambda: run(tail_call))


def call_isolated(procedure: Any, *arguments: Any) -> Any:
    """Like `call`, but not even `raise-continuable` sees the handlers of the code that it interrupts."""
    return stack.deeply(lambda: run((len(arguments), (), procedure, *arguments), isolated=True))
