"""Parameter objects. `parameterize` swaps their values as its body is entered and left."""

from __future__ import annotations

from schemecu.scheme.runtime.trampoline import bounce
from schemecu.values.atoms import ABSENT, UNSPECIFIED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def make_parameter(value: object, converter: Any = None, cell: Any = None) -> Callable[..., Any]:
    """A parameter that starts at `value`. The converter, a procedure, is applied to each later value.

    Given an argument, it sets its innermost binding. A `cell` keeps the value elsewhere, as its item 0.
    """
    cell = [value] if cell is None else cell

    def parameter(value: object = ABSENT) -> Any:
        if value is ABSENT:
            return cell[0]
        cell[0] = value if converter is None else bounce(converter(value))
        return UNSPECIFIED

    parameter.__dict__.update(parameter_cell=cell, converter=converter)
    return parameter
