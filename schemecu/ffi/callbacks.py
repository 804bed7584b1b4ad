"""Calls from C to Scheme, and the C type of function pointers."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

from schemecu.ffi.c_types import CType, Held, Mismatch, Route, expected, unexpected_null
from schemecu.ffi.foreign import ByValue
from schemecu.ffi.native import native
from schemecu.ffi.signatures import Signature
from schemecu.ffi.sites import Site
from schemecu.scheme.calls import call
from schemecu.values.errors import SchemeError

Procedure = Callable[..., Any]


class Callback:
    """A procedure as C calls it. That of a `c-define` is None until the form has been evaluated."""

    __slots__ = ("layout", "name", "procedure", "signature")

    def __init__(self, name: str, signature: Signature, procedure: Procedure | None = None) -> None:
        self.name = name
        self.signature = signature
        self.procedure = procedure
        self.layout = "".join("dQ" if each.route is Route.REAL else "QQ" for each in signature.parameters)


# C knows a callback by its place here. It may keep a function pointer for ever, so none is removed.
_callbacks: list[Callback] = []
# The procedures that have a C function of their own, with its signature and a way to its address.
c_functions: dict[Procedure, tuple[Signature, Callable[[], int]]] = {}
_procedures_by_address: dict[int, Procedure] = {}


def register(callbacks: list[Callback]) -> int:
    """Gives consecutive keys to some callbacks, and returns the first."""
    _callbacks.extend(callbacks)
    return len(_callbacks) - len(callbacks)


def call_back(key: int, raw: bytes, held: Held) -> int | float:
    """Called by the extension, which keeps any exception until C returns."""
    callback = _callbacks[key]
    signature = callback.signature
    if callback.procedure is None:
        raise SchemeError(
            f"C called {callback.name} before its c-define was evaluated",
            hint="move the c-define above the first call",
        )
    numbers = iter(struct.unpack(callback.layout, raw))
    arguments: list[object] = []
    try:
        for each in signature.parameters:
            arguments.append(each.to_scheme(next(numbers), next(numbers)))
    except Mismatch as mismatch:
        raise signature.failure(callback.name, len(arguments) + 1, mismatch, "scheme-conversion") from None
    if held.fields:
        held.settle_fresh_fields()
    try:
        result = call(callback.procedure, *arguments)
    finally:
        if held.fields:
            held.settle_fresh_fields()
        if held.loans:
            held.renew_loans()
    try:
        return signature.result.hand_over(result, held)
    except Mismatch as mismatch:
        raise signature.failure(callback.name, 0, mismatch, "scheme-conversion") from None


def _passing(signature: Signature) -> list[str]:
    """What must agree for one function to be called as another. Integers and pointers pass alike."""
    return [
        each.spelling if isinstance(each, ByValue) or each.route is Route.REAL else ""
        for each in (signature.result, *signature.parameters)
    ]


class FunctionPointer(CType):
    """Its unit sets the addresses of the C that calls Scheme, and that Scheme calls, through this type."""

    callback_code = caller_code = 0

    def __init__(self, signature: Signature, nullable: bool) -> None:
        parameters = ", ".join(each.spelling for each in signature.parameters) or "void"
        super().__init__(f"__typeof__({signature.result.spelling} (*)({parameters}))")
        self.signature = signature
        self.nullable = nullable
        self._addresses: dict[Procedure, int] = {}
        self._site = Site("C function", signature, lambda: self.caller_code)
        self._caller: Procedure | None = None

    def to_c(self, value: Any, held: Held) -> int:
        if value is None and self.nullable:
            return 0
        if not callable(value):
            raise expected("a procedure or #f" if self.nullable else "a procedure", value)
        address = self._addresses.get(value)
        if address is None:
            address = self._addresses[value] = self._address_for(value)
            _procedures_by_address[address] = value
        return address

    def _address_for(self, procedure: Procedure) -> int:
        if procedure in c_functions:
            signature, find_address = c_functions[procedure]
            if _passing(signature) == _passing(self.signature):
                return find_address()
        key = register([Callback("callback", self.signature, procedure)])
        try:
            return native().make_thunk(self.callback_code, key)
        except OSError as error:
            raise Mismatch(
                f"the system gives no memory for a function pointer ({error.strerror})",
                hint="a procedure made by c-define needs none",
            ) from None

    def to_scheme(self, number: int, release: int) -> Procedure | None:
        if not number and not self.nullable:
            raise unexpected_null()
        if number and number not in _procedures_by_address:
            procedure = _procedures_by_address[number] = self._calling(number)
            c_functions[procedure] = self.signature, lambda: number
        return _procedures_by_address.get(number)

    def _calling(self, address: int) -> Procedure:
        site = self._site
        caller = self._caller = self._caller or site.procedure(hidden_address=True)

        def c_function(*arguments: object) -> object:
            site.check_count(len(arguments))
            return caller(*arguments, address)

        return c_function
