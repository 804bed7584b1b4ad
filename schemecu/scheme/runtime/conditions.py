"""Raising and handling exceptions, and error objects."""

from __future__ import annotations

from types import MethodType

from schemecu.scheme.runtime.continuations import Raised, resumable, wind_to
from schemecu.scheme.runtime.control import check_procedure
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.trampoline import bounce
from schemecu.values.atoms import Symbol, boolean
from schemecu.values.data import String, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


@primitives.define("raise")
def raise_object(payload: object) -> Any:
    raise payload if isinstance(payload, SchemeError) else Raised(payload)


@primitives.define("raise-continuable", tail_calls=True)
@resumable
def raise_continuable(payload: object) -> Any:
    handlers = found = registers.handlers
    while found is not None and found[0] is None:
        found = found[1]
    if found is None:
        raise_object(payload)
    registers.handlers = found[1]
    result = found[0](payload)
    result = bounce(result)
    registers.handlers = handlers
    return result


@primitives.define("with-exception-handler", tail_calls=True)
@resumable
def with_exception_handler(handler: Any, thunk: Any) -> Any:
    check_procedure("with-exception-handler", handler)
    check_procedure("with-exception-handler", thunk)
    outer = registers.handlers
    registers.handlers = (handler, outer)
    result = thunk()
    if type(result) is tuple:
        result = bounce(result)
    registers.handlers = outer
    return result


@resumable
def _try_clauses(guard: tuple[Any, Any, Any], payload: object) -> Any:
    """The handler of a `guard`. It unwinds for the tests but keeps the stack, in case none of them holds."""
    choose, escape, winds = guard
    inner_winds, handlers = registers.winds, registers.handlers
    if winds is not inner_winds:
        wind_to(winds)
        registers.handlers = handlers
    clause = choose(payload)
    if type(clause) is tuple:
        clause = bounce(clause)
    if clause is not None:
        return (1, (), escape, (0, (), clause))
    wind_to(inner_winds)
    registers.handlers = handlers
    return (1, (), raise_continuable, payload)


@resumable
def _run_guarded(parts: tuple[Any, Any], escape: Any) -> Any:
    body, choose = parts
    outer = registers.handlers
    registers.handlers = (MethodType(_try_clauses, (choose, escape, registers.winds)), outer)
    result = body()
    if type(result) is tuple:
        result = bounce(result)
    registers.handlers = outer
    return result


@primitives.define("call-guarded")
def call_guarded(body: Any, choose: Any) -> Any:
    """What a `guard` gives to `call/cc`. `choose` gives the thunk of the clause that takes an object, or #f.

    The escape then carries a tail call of that thunk, for the caller of `call/cc` to make.
    """
    return MethodType(_run_guarded, (body, choose))


@primitives.define("error")
def error(message: object, *irritants: object) -> Any:
    if isinstance(message, String):
        raise SchemeError(message.text, *irritants)
    # Many programs name the procedure first, as R6RS has it.
    if isinstance(message, Symbol) and irritants and isinstance(irritants[0], String):
        raise SchemeError(f"{message.name}: {irritants[0].text}", *irritants[1:])
    from schemecu.scheme.printer import written

    raise SchemeError(written(message), *irritants)


def _error_object(who: str, value: object) -> SchemeError:
    if not isinstance(value, SchemeError):
        raise wrong_type(who, "an error object", value)
    return value


@primitives.define("error-object?")
def is_error_object(value: object) -> Any:
    return boolean(isinstance(value, SchemeError))


@primitives.define("error-object-message")
def error_object_message(value: object) -> String:
    return String(_error_object("error-object-message", value).message)


@primitives.define("error-object-irritants")
def error_object_irritants(value: object) -> Any:
    return to_list(_error_object("error-object-irritants", value).irritants)


@primitives.define("read-error?")
def is_read_error(value: object) -> Any:
    return boolean(isinstance(value, SchemeError) and value.kind == "read")


@primitives.define("file-error?")
def is_file_error(value: object) -> Any:
    return boolean(isinstance(value, SchemeError) and value.kind == "file")
