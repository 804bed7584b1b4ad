"""Showing the calls of top-level procedures, and their results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from schemecu.scheme.printer import abbreviated
from schemecu.scheme.runtime.continuations import resumable
from schemecu.scheme.runtime.control import dynamic_wind
from schemecu.scheme.runtime.trampoline import parts_of, step
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.data import MultipleValues
from schemecu.values.errors import SchemeError, wrong_type

_MOST_ELEMENTS = 10
_MOST_BARS = 12


class _Traced:
    """Stands for a procedure. Its attributes are the procedure's, so device code can use it too."""

    __slots__ = ("name", "procedure", "tracer")

    def __init__(self, tracer: Tracer, name: str, procedure: Any) -> None:
        self.tracer = tracer
        self.name = name
        self.procedure = procedure

    def __getattr__(self, name: str) -> Any:
        return getattr(self.procedure, name)

    def __repr__(self) -> str:
        return f"#<procedure {self.name}, traced>"

    def __call__(self, *arguments: Any) -> Any:
        tracer = self.tracer
        if self.name not in tracer.names:
            return (self.procedure, *arguments)
        return (dynamic_wind, tracer.enter, lambda: (_follow, tracer, (self, *arguments)), tracer.leave)


@resumable
def _follow(tracer: Tracer, call: Any) -> Any:
    """Makes tail calls until there is a value. A traced one is shown at this depth, and takes no space."""
    while type(call) is tuple:
        places, callee, count = parts_of(call)
        if type(callee) is _Traced and callee.name in tracer.names:
            arguments = call[len(call) - count :]
            tracer.show(f"({' '.join([callee.name, *_shown(arguments)])})")
            call = (count, places, callee.procedure, *arguments)
        call = step(call)
    tracer.show(" ".join(["=>", *_shown(call.values if type(call) is MultipleValues else (call,))]))
    return call


def _shown(values: Iterable[object]) -> list[str]:
    return [abbreviated(value, _MOST_ELEMENTS) for value in values]


class Tracer:
    """`names` are those being traced."""

    def __init__(self, top: TopLevel, say: Callable[[str], None]) -> None:
        self.names: dict[str, None] = {}
        self._top = top
        self._say = say
        self._depth = -1

    def enter(self) -> object:
        self._depth += 1
        return UNSPECIFIED

    def leave(self) -> object:
        self._depth -= 1
        return UNSPECIFIED

    def show(self, text: str) -> None:
        depth = self._depth
        self._say("| " * min(depth, _MOST_BARS) + (f"[{depth}] " if depth > _MOST_BARS else "") + text)

    def _value_of(self, name: str) -> Any:
        """None unless it is a variable that has a value."""
        with suppress(SchemeError):
            return self._top.get(name)

    def renew(self) -> None:
        """A name stays traced when it is defined again."""
        for name in self.names:
            value = self._value_of(name)
            if callable(value) and not (type(value) is _Traced and value.name == name):
                self._top.rebind(name, _Traced(self, name, value))

    def start(self, names: list[str]) -> None:
        for name in names:
            if not callable(value := self._top.get(name)):
                raise wrong_type(",trace", f"a procedure as the value of {name}", value)
        self.names.update(dict.fromkeys(names))
        self.renew()

    def stop(self, names: list[str]) -> None:
        for name in names:
            if name not in self.names:
                raise SchemeError(f",untrace: {name} is not being traced", hint=",trace lists those that are")
            del self.names[name]
            if type(value := self._value_of(name)) is _Traced and value.name == name:
                self._top.rebind(name, value.procedure)

    @contextmanager
    def tracing_all(self) -> Iterator[None]:
        """Traces every procedure that was defined at this top level."""
        own = [each.name for each in self._top.session.expander.scope.bindings if each is symbol(each.name)]
        added = [name for name in own if name not in self.names and callable(self._value_of(name))]
        self.start(added)
        try:
            yield
        finally:
            self.stop(added)
