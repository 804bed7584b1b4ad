"""What compiled code calls when a gate has counted down. `Namespace` loads this module by name."""

from __future__ import annotations

from schemecu.native.gates import Gate
from schemecu.scheme.runtime.registers import registers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from schemecu.scheme.runtime.namespace import Namespace


class _ShippedGate:
    """All programs share the standard library. Each keeps its own `Gate` for it, which goes when it does."""

    enter = Gate.enter

    def __init__(self, namespace: Namespace, name: str) -> None:
        self._namespace, self._name = namespace, name

    def _gate(self) -> Gate:
        gates = (registers.toplevel.namespace if registers.toplevel else self._namespace).variables
        if (gate := gates.get(key := f"__gate {self._name}")) is None:
            gate = gates[key] = Gate(self._namespace, self._name)
        return gate

    def attempt(self, state: list[Any]) -> Any:
        return self._gate().attempt(state)

    def remainder(self) -> Any:
        return self._gate().remainder()


def door(namespace: Namespace, name: str) -> Callable[[list[Any]], Any]:
    gate: Any = (_ShippedGate if namespace.world.is_shipped else Gate)(namespace, name)
    return gate.enter  # type: ignore[no-any-return]
