"""What the extension needs of Scheme."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NoReturn

from schemecu.device import current
from schemecu.device.burst import IN_BURST
from schemecu.ffi import c_types, callbacks, words
from schemecu.ffi.native import native
from schemecu.scheme.builtins.port_types import UNFLUSHED_OUTPUT
from schemecu.scheme.builtins.ports import flush_standard_output
from schemecu.values.atoms import TRUE, UNSPECIFIED
from schemecu.values.errors import SchemeError


@cache
def offer_services() -> None:
    module = native()
    services = c_types.Held, callbacks.call_back, words.body_of, _request
    flags = map(module.address_of, (UNFLUSHED_OUTPUT, IN_BURST))
    module.start(TRUE, UNSPECIFIED, *services, flush_standard_output, _flush_launches, _refuse, *flags)


@cache
def _object_services() -> dict[str, Callable[..., int]]:
    from schemecu.ffi.objects import SERVICES

    return SERVICES


def _request(service: str, *operands: object) -> int:
    return _object_services()[service](*operands)


def _flush_launches() -> None:
    if current.opened and not current.opened.lost:
        current.opened.device.flush()
    else:
        # Host code goes on after a fault, and in a forked child, which has no submitter.
        IN_BURST[0] = 0


def _refuse(reason: str, detail: int | bytes) -> NoReturn:
    """Raises an error that the extension has found."""
    if isinstance(detail, bytes):
        raise SchemeError(f"cuda-c-lambda: the code failed: {detail.decode(errors='replace')}")
    if reason == "depth":
        raise SchemeError(
            f"Scheme and C have called each other {detail} deep",
            hint="look for a callback that calls C without end",
        )
    if reason == "thread":
        raise SchemeError(
            "C code called Scheme from another thread or a signal handler, and was given zero",
            hint="call back only from the thread that the c-lambda runs on",
        )
    raise SchemeError("c-lambda: the code ended without a result", hint="end it with ___return(VALUE);")
