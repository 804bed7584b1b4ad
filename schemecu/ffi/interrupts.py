"""Gambit's interrupts, which C raises and Scheme handles. Each is one of the real-time signals."""

from __future__ import annotations

import signal

from schemecu.scheme.builtins.checks import check_procedure, checked_index
from schemecu.scheme.calls import call
from schemecu.values.atoms import UNSPECIFIED, symbol
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()
_WHO = "##interrupt-vector-set!"
_COUNT = 8


@primitives.define(_WHO)
def set_handler(code: object, thunk: object) -> object:
    check_procedure(symbol(_WHO), thunk)
    try:
        signal.signal(signal.SIGRTMAX - checked_index(_WHO, code, _COUNT), lambda *_: call(thunk))
    except ValueError:
        raise SchemeError(f"{_WHO}: only the main thread can handle an interrupt") from None
    return UNSPECIFIED
