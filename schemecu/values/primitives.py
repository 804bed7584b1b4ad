"""How a Python module offers procedures to Scheme.

The module has a table named `primitives`, and a library takes its names with the declaration
`(import-python "the.module")`:

    primitives = Primitives()

    @primitives.define("device-name")
    def device_name() -> String: ...

A primitive is a plain function from Scheme values to a Scheme value. Returning nothing would be
returning #f, so one that works by effect returns UNSPECIFIED.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeAlias, TypeVar

    Procedure: TypeAlias = Callable[..., Any]
    F = TypeVar("F", bound=Procedure)


class Primitives(dict[str, object]):
    """Scheme names and their values."""

    def define(self, name: str, *, tail_calls: bool = False) -> Callable[[F], F]:
        """Enters a function under `name`. Only with `tail_calls` may it return a tuple `(f, a, b)`."""

        def enter(function: F) -> F:
            function.__name__ = function.__qualname__ = name
            function.__dict__.update(primitive_name=name, tail_calls=tail_calls)
            self[name] = function
            return function

        return enter


def primitive_name(procedure: object) -> str | None:
    """The name that a primitive was defined with, whatever it was imported as; else None."""
    return getattr(procedure, "primitive_name", None)
