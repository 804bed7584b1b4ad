"""A kernel as Scheme sees it: a declaration, a body, and the procedures that call it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

from schemecu.device import current
from schemecu.device.fast_path import FastPath
from schemecu.device.protocol import Dim3, Function
from schemecu.launch.geometry import Geometry, check_geometry, choose_block, count, covering, extents
from schemecu.launch.launcher import fast_path, launcher
from schemecu.launch.signature import Body, Declaration, Launcher, Parameter, SizeExpression
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import S64

# How to launch, and the grid, block and shared bytes to launch with.
Prepared: TypeAlias = tuple[Launcher, Dim3, Dim3, int]

_MOST_PLANS = 4096


@dataclass(eq=False)
class Kernel:
    """`lengths` has the LEN of each vector that declares one, by its index among the parameters.

    `clauses` has the expressions of "threads", "grid", "block" and "shared-bytes". `plans` remembers the
    geometry for the values that they took, and `placements` each one that was given at a call.
    """

    name: str
    parameters: tuple[Parameter, ...]
    body: Body
    lengths: dict[int, SizeExpression] = field(default_factory=dict)
    clauses: dict[str, tuple[SizeExpression, ...]] = field(default_factory=dict)
    prelude: str = ""
    options: tuple[str, ...] = ()
    checked: bool = True
    plans: dict[object, Prepared] = field(default_factory=dict)
    placements: dict[object, Prepared] = field(default_factory=dict)
    # The stub that takes a geometry first. Made at the first call that gives one.
    placed: Callable[..., Any] | None = None
    # For calls like the last one with the kernel's own geometry, and with a given one. See `FastPath`.
    repeat: Callable[..., bool] | None = None
    repeat_at: Callable[..., bool] | None = None

    @cached_property
    def passed(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.parameters if parameter.mode != "result")

    @cached_property
    def scalars(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters if parameter.mode == "scalar")

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each size name, with the index of the vector that gives it its value."""
        sizes: dict[str, int] = {}
        for index, length in self.lengths.items():
            is_passed = self.parameters[index].mode != "result"
            if is_passed and isinstance(length, str) and length not in self.scalars:
                sizes.setdefault(length, index)
        return sizes

    @cached_property
    def declaration(self) -> Declaration:
        declared = [
            replace(each, mode="inout") if each.mode == "result" else each for each in self.parameters
        ]
        sizes = [Parameter(name, "scalar", S64) for name in self.sizes]
        return Declaration(self.name, (*declared, *sizes), self.prelude, self.options, self.checked)

    @cached_property
    def _code(self) -> Function | Launcher:
        """The first use compiles the body."""
        return self.body.bind(self.declaration)

    @property
    def _function(self) -> Function | None:
        """None for a Scheme body, which is not compiled until it has its arguments."""
        return self._code if isinstance(self._code, Function) else None

    @cached_property
    def _launch(self) -> Launcher:
        code = self._code
        return launcher(code, self.declaration.parameters) if isinstance(code, Function) else code

    @cached_property
    def _planned_path(self) -> FastPath | None:
        return self._repeatable([*self.lengths.values(), *chain(*self.clauses.values())])

    @cached_property
    def _placed_path(self) -> FastPath | None:
        return None if "shared-bytes" in self.clauses else self._repeatable(self.lengths.values())

    def _repeatable(self, expressions: Iterable[SizeExpression]) -> FastPath | None:
        """A path of its own for calls that evaluate these, if their arguments settle the whole launch."""
        leaves = set(_leaves(expressions))
        if not self._function or self.passed != self.parameters or any(map(callable, leaves)):
            return None
        fixed = {i for i, each in enumerate(self.parameters) if i in self.lengths or each.name in leaves}
        declared = self.declaration.parameters
        return fast_path(self._function, declared, fixed, range(len(self.parameters), len(declared)))

    def source(self) -> str:
        """Its CUDA-C, which a body has once it is bound."""
        _ = self._code
        return self.body.source()

    def plan(self, key: object, values: tuple[Any, ...]) -> Prepared:
        """The geometry for the values of all the clauses' expressions, in order; remembered as `key`."""
        given, rest = {}, list(values)
        for clause, expressions in self.clauses.items():
            given[clause], rest = rest[: len(expressions)], rest[len(expressions) :]
        if "threads" not in given and "grid" not in given:
            raise SchemeError(
                f"{self.name}: the kernel does not say how many threads to run",
                hint=f"call it as ({self.name} <<< (BLOCKS) (THREADS) >>> ...), or give it a threads clause",
            )
        shared_bytes = count(self.name, "shared-bytes", given.get("shared-bytes", [0])[0])
        block = extents(self.name, "block", given["block"]) if "block" in given else None
        if "threads" in given:
            threads = extents(self.name, "threads", given["threads"])
            block = block or choose_block(threads, current.runtime().device.limits, self._function)
            grid = covering(threads, block)
        else:
            grid = extents(self.name, "grid", given["grid"])
        assert block
        if path := self._planned_path:
            self.repeat = path.repeat
        return self._accept(path, (grid, block, shared_bytes), key, self.plans)

    def place(self, grid: Sequence[Any], block: Sequence[Any], shared_bytes: Any) -> Prepared:
        """The geometry that a call gives."""
        geometry = (
            extents(self.name, "grid", grid),
            extents(self.name, "block", block),
            count(self.name, "shared-bytes", shared_bytes),
        )
        key = (*geometry[0], *geometry[1], geometry[2])
        if path := self._placed_path:
            self.repeat_at = path.repeat_at
        return self._accept(path, geometry, key, self.placements)

    def _accept(
        self, path: FastPath | None, geometry: Geometry, key: object, known: dict[object, Prepared]
    ) -> Prepared:
        limits = current.runtime().device.limits
        check_geometry(self.name, geometry, limits, self._function)
        if len(known) == _MOST_PLANS:
            known.clear()
        launch = path.launch if path else self._launch
        plan = known[key] = (_launch_nothing if 0 in geometry[0] else launch, *geometry)
        return plan


def _leaves(expressions: Iterable[SizeExpression]) -> Iterator[SizeExpression]:
    for each in expressions:
        yield from _leaves(each[1:]) if isinstance(each, tuple) else [each]


def _launch_nothing(*arguments: object) -> None:
    """The launcher for a grid with no threads."""
