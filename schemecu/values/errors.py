"""The error object, which is also the Python exception that every layer raises."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.position import Position


class SchemeError(Exception):
    """A Scheme error object. Raised from Python, it reaches the current Scheme handler.

    The message says what went wrong, and the irritants, Scheme values, are written after it. The hint
    says what to do. Without a position, the evaluator fills in that of the call that failed. The kind
    is what predicates such as `file-error?` test: "error", "read", "file", "type", "range" and so on.
    """

    def __init__(
        self,
        message: str,
        *irritants: object,
        kind: str = "error",
        hint: str | None = None,
        position: Position | None = None,
    ) -> None:
        self.args = (message,)
        self.message = message
        self.irritants = irritants
        self.kind = kind
        self.hint = hint
        self.position = position
        # The calls that led here, innermost first, as (procedure name, position).
        self.backtrace: list[tuple[str, Position]] = []
        # The evaluator's raw notes, from which it makes the backtrace if nothing handles the error.
        self.trail: list[Any] = []

    def __reduce__(self) -> tuple[object, ...]:
        """Its words can go to another process, as from a pool's worker. Its Scheme values cannot."""
        return SchemeError, self.args, {"message": self.message, "kind": self.kind, "hint": self.hint}


def wrong_type(who: str, wanted: str, got: object) -> SchemeError:
    """For example `car: expected a pair, got 5`."""
    return SchemeError(f"{who}: expected {wanted}, got", got, kind="type")
