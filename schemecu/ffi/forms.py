"""The C forms of a file, checked and with their types read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from schemecu.ffi.c_types import CType, DeviceVector, LentVector
from schemecu.ffi.callbacks import Callback, FunctionPointer
from schemecu.ffi.notation import TypeNames, is_c_name, items_of, malformed
from schemecu.ffi.signatures import Signature
from schemecu.values.atoms import Symbol
from schemecu.values.data import String
from schemecu.values.position import Position

_SHAPES = {
    "c-declare": '"C code"',
    "c-initialize": '"C statements"',
    "c-link": '"option" ...',
    "c-lambda": '(TYPE ...) RESULT "name or body"',
    "cuda-c-lambda": '(TYPE ...) RESULT "name or body"',
    "c-define": '(NAME FORMAL ...) (TYPE ...) RESULT "c_name" "scope" BODY ...',
    "c-define-type": "NAME TYPE",
}


@dataclass(eq=False)
class Form:
    """A plain `Form` adds nothing to the C."""

    position: Position


@dataclass(eq=False)
class CodeForm(Form):
    code: String


class Declare(CodeForm):
    pass


class Initialize(CodeForm):
    pass


@dataclass(eq=False)
class Link(Form):
    options: tuple[str, ...]


@dataclass(eq=False)
class Lambda(CodeForm):
    signature: Signature
    cuda: bool

    @property
    def calls_by_name(self) -> bool:
        return is_c_name(self.code.text.strip())

    @property
    def name(self) -> str:
        """What errors call it."""
        if self.calls_by_name:
            return self.code.text.strip()
        return "cuda-c-lambda" if self.cuda else "c-lambda"


@dataclass(eq=False)
class Define(Form):
    signature: Signature
    c_name: str
    scope: str
    callback: Callback


def parse_form(datum: Any, position: Position, types: TypeNames) -> Form:
    keyword = datum.car.name
    match keyword, items_of(datum.cdr):
        case "c-declare", [String() as code]:
            return Declare(position, code)
        case "c-initialize", [String() as code]:
            return Initialize(position, code)
        case "c-link", [*options] if all(isinstance(each, String) for each in options):
            return Link(position, tuple(word for each in options for word in _words(each.text)))
        case "c-lambda" | "cuda-c-lambda", [parameters, result, String() as code]:
            return _checked(
                Lambda(position, code, types.signature(parameters, result), keyword != "c-lambda")
            )
        case "c-define", [parameters, result, String() as name, String() as scope] if is_c_name(name.text):
            signature = types.signature(parameters, result)
            return _checked(
                Define(position, signature, name.text, scope.text, Callback(name.text, signature))
            )
        case "c-define-type", [Symbol() as alias, notation]:
            types.define(alias, notation)
            return Form(position)
        case "c-define-type", [Symbol(), String(), String(), String(), *_]:
            raise malformed(
                "c-define-type: conversion macros build Scheme objects from C, which is outside the "
                "supported subset of Gambit's interface",
                hint="pass a pointer, a struct or a numeric vector, and convert it in Scheme",
            )
    raise malformed(f"malformed {keyword}", hint=f"write it as ({keyword} {_SHAPES[keyword]})")


def _words(option: str) -> list[str]:
    """Takes "-lz -lm" as two options, but leaves a path with a space in one piece."""
    words = option.split()
    return words if all(word.startswith("-") for word in words) else [option]


def crossings(form: Form) -> Iterator[tuple[CType, bool]]:
    """Each type whose values the form converts, and whether they go to C."""
    if isinstance(form, Lambda | Define):
        yield from _crossings(form.signature, calls_c=isinstance(form, Lambda))


def _crossings(signature: Signature, calls_c: bool) -> Iterator[tuple[CType, bool]]:
    for each, to_c in [*((each, calls_c) for each in signature.parameters), (signature.result, not calls_c)]:
        yield each, to_c
        if isinstance(each, FunctionPointer):
            yield from _crossings(each.signature, calls_c=not to_c)


def _checked(form: Lambda | Define) -> Form:
    lent = form.signature.parameters if isinstance(form, Lambda) else ()
    vectors = [each for each, _ in crossings(form) if isinstance(each, LentVector)]
    if len(vectors) > sum(isinstance(each, LentVector) for each in lent):
        raise malformed(
            "a numeric-vector type can only be a parameter of a c-lambda, since C gives no length with it",
            hint="make the vector in Scheme and let C fill it, or use a pointer type",
        )
    if any(isinstance(each, DeviceVector) for each in vectors) and not (
        isinstance(form, Lambda) and form.cuda
    ):
        raise malformed("c-lambda: plain C cannot use a device pointer", hint="write cuda-c-lambda")
    return form
