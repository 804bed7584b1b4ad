"""What every kernel of array code is put together from: a unit's functions, parameters and statements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from schemecu.arrays.kernels.job import THREADS, Kernel
from schemecu.arrays.kernels.linking import Own, Text, link
from schemecu.arrays.kernels.signs import Origin
from schemecu.launch.signature import Parameter
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.render.functions import may_be_hasty
from schemecu.offload.types import Type
from schemecu.offload.unit import LONGEST_VECTOR, Unit
from schemecu.values.scalars import BOOL, S64, ScalarType


def _promise_bounds(builder: Builder, indices: Sequence[Value], extents: Sequence[Scalar | None]) -> None:
    """Starts a finished function by saying that some parameters lie within extents."""
    scope = builder.scope
    finished, scope.body[:], scope.computed = scope.body[:], [], {}
    for index, extent in zip(indices, extents, strict=False):
        builder.assume(
            builder.emit("below", BOOL, builder.scalar(index), extent or Const(S64, LONGEST_VECTOR))
        )
    scope.body += finished


class KernelWriter:
    """The stub that launches the kernel takes `names` after the arguments that all stubs take.

    Without those, it takes the kernel's own parameters, in the order in which they are added.
    """

    # Whether it takes indices that earlier kernels have checked.
    trusts_inputs = False
    # For the compiler.
    options: tuple[str, ...] = ()

    def __init__(self, who: str, inputs: Sequence[Any], names: Sequence[str] | None = None) -> None:
        self.unit = Unit(who)
        self._inputs = inputs
        self._names = names
        self._own: dict[str, Own] = {}
        self._structs: list[str] = []
        self._lines: list[str] = []
        self._hasty: list[str] = []

    def scalar(self, name: str, spelling: str | None = None) -> str:
        self._own[name] = Own(Parameter(name, "scalar", S64), spelling or name)
        return name

    def vector(self, name: str, element: ScalarType, mode: str, spelling: str | None = None) -> str:
        self._own[name] = Own(Parameter(name, mode, element), spelling or name)
        return name

    def bind(self, name: str, expression: str) -> str:
        """Adds a constant to the kernel's statements."""
        self._lines.append(f"const auto {name} = {expression};")
        return name

    def define(
        self,
        name: str,
        types: Sequence[Type],
        build: Callable[..., Value],
        result: Type | None,
        extents: Sequence[Scalar | None] = (),
    ) -> None:
        """Adds a function to the unit. Its first parameters are indices, below any known `extents`."""

        def finished(builder: Builder, *parameters: Value) -> Value:
            value = build(builder, *parameters)
            value = value if result is None else builder.convert(value, result, checked=False)
            _promise_bounds(builder, parameters, extents)
            return value

        self.unit.function(name, types, finished, result)

    def hastens(self, name: str) -> bool:
        """If a function has retries in f64 that can wait, gives it a second method without them."""
        if may_be_hasty(self.unit, name):
            self._hasty.append(name)
        return name in self._hasty

    def _origins(self) -> dict[Var, Origin]:
        """Of the parameters that the skeleton gives what other functions have made."""
        return {}

    def compile(
        self,
        header: str,
        *statements: str,
        threads: int = THREADS,
        resident: int = 1,
        shared_bytes: int = 0,
        waits: str = "True",
    ) -> Kernel:
        """`resident` blocks must fit on a processor at once, which caps the registers.

        The statements find the `functor`. `waits` is as for a `Text`.
        """
        lines, own = [*self._lines, *statements], list(self._own.values())
        names = list(self._own) if self._names is None else self._names
        text = Text(
            header,
            self._structs,
            lines,
            threads,
            resident,
            own,
            names,
            waits,
            shared_bytes,
            self.options,
            self._hasty,
        )
        return link(self.unit, self._inputs, text, self.trusts_inputs, self._origins())
