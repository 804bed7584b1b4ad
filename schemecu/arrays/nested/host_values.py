"""The host's values and procedures, as the interpreter sees them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from schemecu.arrays.nested.values import Host, LaneClosure, Lifted
from schemecu.arrays.nested.variables import Name, uses
from schemecu.caches import Cache
from schemecu.offload import walk
from schemecu.scheme import core, reflect
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import primitive_name

UNBOUND = Host(walk.UNBOUND)

# By a procedure's Python code: its core code, and a reader for each of its free variables.
_readers: Cache[int, tuple[object, Any, list[tuple[Name, Callable[[Any], Any]]]]] = Cache()


@cache
def primitive(procedure: Callable[..., Any]) -> Host:
    """It captures nothing, so one serves for good."""
    return Host(procedure)


def name_of(value: Lifted) -> str:
    """Empty for anything but a primitive."""
    return (type(value) is Host and primitive_name(value.value)) or ""


def _reader(procedure: Any, name: Name) -> Callable[[Any], Any]:
    if isinstance(name, core.Constant):
        return lambda _: name.value
    return reflect.reader_of(procedure, name)


def _code_and_readers(procedure: Any) -> tuple[Any, list[tuple[Name, Callable[[Any], Any]]]]:
    key = id(procedure.__code__)
    if key not in _readers:
        code = reflect.core_of(procedure)
        readers = [(name, _reader(procedure, name)) for name in uses(code)] if code else []
        _readers[key] = procedure.__code__, code, readers
    return _readers[key][1:]


class HostValues:
    """Each object is captured once, and each procedure opened once, however many levels use it."""

    def __init__(self) -> None:
        self._hosts: dict[int, Host] = {}
        self._closures: dict[Host, LaneClosure] = {}

    def of(self, value: Any) -> Host:
        if primitive_name(value):
            return primitive(value)
        host = self._hosts.get(id(value))
        if host is None:
            host = self._hosts[id(value)] = Host(value)
        return host

    def code_of(self, value: Lifted) -> core.Lambda | core.CaseLambda | None:
        """None for anything but a procedure written in Scheme."""
        if type(value) is LaneClosure:
            return value.code
        if type(value) is not Host or primitive_name(value.value) or not hasattr(value.value, "__code__"):
            return None
        code: core.Lambda | core.CaseLambda | None = _code_and_readers(value.value)[0]
        return code

    def opened(self, host: Host) -> LaneClosure:
        closure = self._closures.get(host)
        if closure is None:
            code, readers = _code_and_readers(host.value)
            closure = self._closures[host] = LaneClosure(
                code, {name: self._read(read, host) for name, read in readers}
            )
        return closure

    def _read(self, read: Callable[[Any], Any], host: Host) -> Host:
        try:
            return self.of(read(host.value))
        except (SchemeError, ValueError, KeyError):
            return UNBOUND
