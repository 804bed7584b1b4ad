"""The record that defines an array operation, for the host and for the device."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from inspect import CO_VARARGS
from typing import Any, NamedTuple, TypeVar

from schemecu.arrays.array import Array, Nested
from schemecu.arrays.contexts import Context, Inside, host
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


class Conversion(NamedTuple):
    """What converts an argument: `on_host(who, value)` and `lowered(builder, who, value)`.

    If it `is_regular`, it is an array, and a ragged one on the host has the operation flattened.
    """

    on_host: Callable[[str, Any], Any] | None = None
    lowered: Callable[[Builder, str, Any], Any] | None = None
    is_regular: bool = False
    has_axis: bool = False

    def of(self, on: Context, value: object) -> Any:
        """For an argument that is converted only in some cases."""
        if type(on) is Inside:
            return self.lowered(on.builder, on.who, value) if self.lowered else value
        return self.on_host(on.who, value) if self.on_host else value


def without_axis(on: Context) -> SchemeError:
    return on.error("expected an array with an axis, got one of shape ()")


class Operation:
    """One or more `names`, with their parameters. It decorates their definition, `rule(on, *arguments)`.

    That is given a context and converted arguments, and its signature says how many there may be. Any beyond
    the parameters are like the last. If it gives `FLATTENED` on the host, it is run again inside a flattened
    procedure. Errors name the operation, or `who` if it serves a procedure of that name written in Scheme.

    An operation whose two sides have no rule in common, as one that takes the host's lists apart, gives
    them as `on_host(who, *arguments)` and then `lowered(builder, who, *arguments)`.
    """

    def __init__(
        self, names: str, *parameters: Conversion, table: Primitives = primitives, who: str = ""
    ) -> None:
        self._names = {name: who or name for name in names.split()}
        self._parameters, self._table = parameters, table
        self._fewest = 0
        self._most: int | None = None

    def __call__(self, rule: F) -> F:
        self.on_host(rule, host)
        self.lowered(lambda builder, who, *arguments: rule(Inside(builder, who), *arguments))
        return rule

    def on_host(self, rule: F, context: Callable[[str], object] = str) -> F:
        code = rule.__code__
        self._fewest = code.co_argcount - 1 - len(rule.__defaults__ or ())
        self._most = None if code.co_flags & CO_VARARGS else code.co_argcount - 1
        for name, who in self._names.items():
            self._table.define(name)(self._primitive(name, who, context(who), rule))
        return rule

    def lowered(self, rule: F) -> F:
        def emit(who: str, builder: Builder, *given: Value) -> Value:
            arguments: list[Any] = []
            for at, value in enumerate(given):
                parameter = self._parameter(at)
                arguments.append(parameter.lowered(builder, who, value) if parameter.lowered else value)
                if parameter.has_axis and not arguments[-1].extents:
                    raise without_axis(Inside(builder, who))
            return builder.value(rule(builder, who, *arguments))

        for name, who in self._names.items():
            LOWERINGS[name] = Lowering(partial(emit, who), self._fewest, self._most)
        return rule

    def _parameter(self, at: int) -> Conversion:
        return self._parameters[min(at, len(self._parameters) - 1)]

    def _conversion(self, at: int, value: str) -> list[str]:
        """The lines that convert an argument in its variable."""
        parameter, convert = self._parameter(at), f"convert{min(at, len(self._parameters) - 1)}"
        lines = [f"{value} = {convert}(who, {value})"] if parameter.on_host else []
        if parameter.is_regular:
            ragged = f"if isinstance({value}, Nested): return flattened(who, table[name], given)"
            lines = [f"if type({value}) is not Array:", *_indented([ragged, *lines])]
        return lines + [f"if not {value}.shape: raise without_axis()"] * parameter.has_axis

    def _primitive(self, name: str, who: str, on: object, rule: Callable[..., Any]) -> Callable[..., Any]:
        """It is generated, since on small arrays each call that the host makes is a tenth of their time."""
        most = max(self._fewest, len(self._parameters) + 2) if self._most is None else self._most
        lines = ["count = len(given)"]
        for count in range(self._fewest, most + 1 + (self._most is None)):
            values = [f"x{at}" for at in range(min(count, most))]
            body = [line for at, value in enumerate(values) for line in self._conversion(at, value)]
            if count > most:
                each = _indented([*self._conversion(most, "x"), "rest[at] = x"])
                values, body = [*values, "*rest"], [*body, "for at, x in enumerate(rest):", *each]
            body = [f"[{', '.join(values)}] = given", *body, f"result = rule({', '.join(['on', *values])})"]
            test = f"count > {most}" if count > most else f"count == {count}"
            lines += [f"{'el' * (count > self._fewest)}if {test}:", *_indented(body)]
        lines += ["else: raise miscounted(count)"]
        lines += ["return flattened(who, table[name], given) if result is FLATTENED else result"]
        names: dict[str, Any] = {f"convert{at}": each.on_host for at, each in enumerate(self._parameters)}
        names |= {"name": name, "who": who, "on": on, "rule": rule, "table": self._table}
        names |= {"Array": Array, "Nested": Nested, "FLATTENED": FLATTENED, "flattened": flattened}
        names["miscounted"] = lambda count: SchemeError(arity_problem(who, count, self._fewest, self._most))
        names["without_axis"] = partial(without_axis, host(who))
        return define(who, ["def stub(*given):", *_indented(lines)], names)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
