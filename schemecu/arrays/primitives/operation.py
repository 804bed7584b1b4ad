"""The record that defines an array operation, for the host and for the device."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import CO_VARARGS
from typing import Any, NamedTuple, TypeVar

from schemecu.arrays.array import Nested
from schemecu.arrays.dispatch import flattened
from schemecu.arrays.passes.placement import FLATTENED
from schemecu.launch.stubs import define
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.registry import LOWERINGS, Lowering, arity_problem
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

F = TypeVar("F", bound=Callable[..., Any])

primitives = Primitives()


class Parameter(NamedTuple):
    """What checks an argument and converts it: `on_host(who, value)` and `lowered(builder, who, value)`.

    If the host's rule needs an array that `is_regular`, a ragged one has the operation flattened.
    """

    on_host: Callable[[str, Any], Any] | None = None
    lowered: Callable[[Builder, str, Any], Any] | None = None
    is_regular: bool = False


class Operation:
    """One or more `names`, with their parameters and two rules, each of which is given checked arguments:

        on_host(who, *arguments)            gives a delayed array, or a Scheme value
        lowered(builder, who, *arguments)   emits it in a procedure, whether that is flattened or not

    The host's rule comes first, and its signature says how many arguments there may be. Any number beyond the
    parameters are like the last. If it gives `FLATTENED`, the other is run, and flattened. Errors
    name the operation, or `who` if it serves a procedure of that name that is written in Scheme.
    """

    def __init__(
        self, names: str, *parameters: Parameter, table: Primitives = primitives, who: str = ""
    ) -> None:
        self._names = {name: who or name for name in names.split()}
        self._parameters, self._table = parameters, table
        self._fewest = 0
        self._most: int | None = None

    def on_host(self, rule: F) -> F:
        code = rule.__code__
        self._fewest = code.co_argcount - 1 - len(rule.__defaults__ or ())
        self._most = None if code.co_flags & CO_VARARGS else code.co_argcount - 1
        for name, who in self._names.items():
            self._table.define(name)(self._primitive(name, who, rule))
        return rule

    def lowered(self, rule: F) -> F:
        def emit(who: str, builder: Builder, *given: Value) -> Value:
            checks = (self._parameter(at).lowered for at in range(len(given)))
            arguments = [
                check(builder, who, x) if check else x for check, x in zip(checks, given, strict=True)
            ]
            return builder.value(rule(builder, who, *arguments))

        for name, who in self._names.items():
            LOWERINGS[name] = Lowering(partial(emit, who), self._fewest, self._most)
        return rule

    def _parameter(self, at: int) -> Parameter:
        return self._parameters[min(at, len(self._parameters) - 1)]

    def _primitive(self, name: str, who: str, rule: Callable[..., Any]) -> Callable[..., Any]:
        """It is generated, since on small arrays each call that the host makes is a tenth of their time."""
        names: dict[str, Any] = {f"check{at}": each.on_host for at, each in enumerate(self._parameters)}
        last, flatten = len(self._parameters) - 1, "flattened(who, table[name], given)"

        def call(count: int, rest: str = "") -> list[str]:
            lines = [f"[{', '.join([*(f'x{at}' for at in range(count)), *filter(None, [rest])])}] = given"]
            for at in range(count):
                check = f"x{at} = check{min(at, last)}(who, x{at})"
                if self._parameter(at).is_regular:
                    lines += [f"if isinstance(x{at}, Nested): return {flatten}"]
                lines += [check] if self._parameter(at).on_host else []
            if rest and self._parameters[last].is_regular:
                lines.append(f"if any(isinstance(x, Nested) for x in rest): return {flatten}")
            if rest and self._parameters[last].on_host:
                lines.append(f"rest = [check{last}(who, x) for x in rest]")
            lines.append(f"result = rule(who, {''.join(f'x{at}, ' for at in range(count))}{rest})")
            return [f"        {line}" for line in lines]

        def miscounted(count: int) -> SchemeError:
            return SchemeError(arity_problem(who, count, self._fewest, self._most))

        lines = ["def stub(*given):", "    count = len(given)"]
        most = max(self._fewest, last + 3) if self._most is None else self._most
        for count in range(self._fewest, most + 1):
            lines += [f"    {'el' * (count > self._fewest)}if count == {count}:", *call(count)]
        if self._most is None:
            lines += [f"    elif count > {most}:", *call(most, "*rest")]
        lines += [
            "    else: raise miscounted(count)",
            f"    return {flatten} if result is FLATTENED else result",
        ]
        names |= {"name": name, "who": who, "rule": rule, "table": self._table, "miscounted": miscounted}
        return define(who, lines, names | {"flattened": flattened, "FLATTENED": FLATTENED, "Nested": Nested})
