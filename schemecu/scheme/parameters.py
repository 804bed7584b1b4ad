"""Parameter objects. `parameterize` swaps their values as its body is entered and left."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def make_parameter(value: object, converter: object = None) -> Callable[[], Any]:
    """A parameter that starts at `value`. The converter, a procedure, is applied by `parameterize`."""
    cell = [value]

    def parameter() -> Any:
        return cell[0]

    parameter.__dict__.update(parameter_cell=cell, converter=converter)
    return parameter
