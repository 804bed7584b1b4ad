"""Gambit's current handler, and its predicates on exceptions, which test the kind of an error object."""

from __future__ import annotations

import errno
import os

from schemecu.scheme.runtime.conditions import raise_object
from schemecu.scheme.runtime.control import check_procedure
from schemecu.scheme.runtime.registers import registers
from schemecu.values.atoms import ABSENT, UNSPECIFIED, boolean
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

primitives = Primitives()

_KINDS = {
    "error": "error",
    "type": "type",
    "range": "range",
    "divide-by-zero": "division",
    "fixnum-overflow": "overflow",
    "wrong-number-of-arguments": "arity",
    "nonprocedure-operator": "operator",
    "unknown-keyword-argument": "unknown keyword",
    "keyword-expected": "keyword expected",
    "unbound-global": "unbound",
    "unbound-table-key": "key",
    "unbound-os-environment-variable": "environment",
    "stack-overflow": "stack",
    "heap-overflow": "memory",
    "expression-parsing": "syntax",
    "os": "file",
}
_FILE_ERRORS = {
    "no-such-file-or-directory": errno.ENOENT,
    "file-exists": errno.EEXIST,
    "permission-denied": errno.EACCES,
}


@primitives.define("current-exception-handler")
def current_exception_handler(handler: object = ABSENT) -> object:
    """Given a handler, it replaces the innermost one, or takes whatever the program leaves uncaught."""
    innermost, outer = registers.handlers or (None, None)
    if handler is ABSENT:
        return innermost or (registers.toplevel.last_resort or (raise_object,))[0]
    check_procedure("current-exception-handler", handler)
    if innermost:
        registers.handlers = handler, outer
    else:
        registers.toplevel.last_resort = handler, (None, None)
    return UNSPECIFIED


def _define_predicate(name: str, kind: str, words: str = "") -> None:
    @primitives.define(f"{name}-exception?")
    def has_kind(value: object) -> object:
        return boolean(isinstance(value, SchemeError) and value.kind == kind and words in value.message)


for _name, _kind in _KINDS.items():
    _define_predicate(_name, _kind)
for _name, _code in _FILE_ERRORS.items():
    _define_predicate(_name, "file", os.strerror(_code))
