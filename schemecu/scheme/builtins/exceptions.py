"""Gambit's predicates on exceptions, which here test the kind of an error object."""

from __future__ import annotations

import errno
import os

from schemecu.values.atoms import boolean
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


def _define_predicate(name: str, kind: str, words: str = "") -> None:
    @primitives.define(f"{name}-exception?")
    def has_kind(value: object) -> object:
        return boolean(isinstance(value, SchemeError) and value.kind == kind and words in value.message)


for _name, _kind in _KINDS.items():
    _define_predicate(_name, _kind)
_define_predicate("no-such-file-or-directory", "file", os.strerror(errno.ENOENT))
