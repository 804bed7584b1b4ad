"""Reads the Scheme notation for C types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

from schemecu.ffi.c_types import Bool, Character, CType, DeviceVector, Integer, LentVector, Real, Void
from schemecu.ffi.callbacks import FunctionPointer
from schemecu.ffi.foreign import ByValue, ForeignType, NullablePointer, Pointer, Tags
from schemecu.ffi.signatures import Signature
from schemecu.ffi.strings import ENCODINGS, Text, TextList
from schemecu.ffi.words import SchemeObject
from schemecu.scheme.printer import written
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.data import String, from_list
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import BY_SPELLING, ELEMENT_TYPES, S64, U8

# Gambit's spellings, which show in the default tags of pointers. The other numbers go by their tags.
_SPELLINGS = {
    **{name: name for name in ("short", "int", "long", "float", "double")},
    **{f"unsigned-{name}": f"unsigned {name}" for name in ("short", "int", "long")},
    "long-long": "___LONGLONG",
    "unsigned-long-long": "___ULONGLONG",
    "size_t": "___SIZE_T",
}
_C_NAME = re.compile(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*", re.ASCII)


def _named_types() -> Iterator[tuple[str, CType]]:
    yield "void", Void("void")
    yield "bool", Bool("___BOOL")
    yield "scheme-object", SchemeObject("___SCMOBJ")
    for name, scalar in BY_SPELLING.items():
        spelling = _SPELLINGS.get(name, f"___{scalar.tag.upper()}")
        if scalar.kind != "bool" and not scalar.is_packed:
            yield name, Integer(spelling, scalar) if scalar.is_integer else Real(spelling)
    for name in ("ssize_t", "ptrdiff_t"):
        yield name, Integer(f"___{name.upper()}", S64)
    for name, spelling in ("char", "char"), ("signed-char", "___SCHAR"), ("unsigned-char", "unsigned char"):
        yield name, Character(spelling, 1)
    for name in ("ISO-8859-1", "UCS-2", "UCS-4", "wchar_t"):
        yield name, Character(ENCODINGS[name].unit, ENCODINGS[name].width)
    for name, encoding in ENCODINGS.items():
        yield f"{name}-string", Text(encoding, nullable=True)
        yield f"nonnull-{name}-string", Text(encoding, nullable=False)
        yield f"nonnull-{name}-string-list", TextList(encoding)
    for element in ELEMENT_TYPES:
        yield f"{element.tag}vector", LentVector(element, writable=True)
    yield "bytevector", LentVector(U8, writable=True)


NAMED_TYPES = dict(_named_types())


def is_c_name(text: str) -> bool:
    return bool(_C_NAME.fullmatch(text))


def malformed(message: str, *irritants: object, hint: str | None = None) -> SchemeError:
    return SchemeError(message, *irritants, kind="syntax", hint=hint)


def items_of(datum: object) -> list[Any] | None:
    """The elements of a proper list; None for anything else."""
    try:
        return from_list("", datum)
    except SchemeError:
        return None


class TypeNames:
    """The types of one file, with those that its `c-define-type` forms have named."""

    def __init__(self) -> None:
        self._aliases: dict[str, CType] = {}
        # Types named by a bare string. Gambit lets one of these and a pointer to it stand for each other.
        self._loose: set[CType] = set()
        # Equal function types are one object, so that a procedure has one address under them.
        self._functions: dict[str, FunctionPointer] = {}

    def define(self, name: Symbol, notation: object) -> None:
        if name.name in NAMED_TYPES:
            raise malformed("c-define-type: there is already a built-in type named", name)
        defined = self.parse(notation)
        if name.name in self._aliases:
            self._functions.clear()
        self._aliases[name.name] = defined

    def signature(self, parameters: object, result: object) -> Signature:
        notations = items_of(parameters)
        if notations is None:
            raise malformed("expected a list of C types, got", parameters, hint="write them as (int double)")
        types = tuple(map(self.parse, notations))
        if any(isinstance(each, Void) for each in types):
            raise malformed("only a result can be void:", parameters, hint="write () for no parameters")
        return Signature(types, self.parse(result), tuple(map(written, (result, *notations))))

    def parse(self, notation: object) -> CType:
        if isinstance(notation, Symbol):
            return (
                NAMED_TYPES.get(notation.name) or self._aliases.get(notation.name) or self._unknown(notation)
            )
        if isinstance(notation, String):
            tags = (symbol(notation.text),)
            loose = ByValue(notation.text, tags, (*tags, symbol(f"{notation.text}*")), None)
            self._loose.add(loose)
            return loose
        head, *rest = items_of(notation) or [None]
        if not isinstance(head, Symbol) or head.name not in _COMPOUND:
            raise malformed("this is no C type:", notation, hint=f"a list starts with {', '.join(_COMPOUND)}")
        parser, shape = _COMPOUND[head.name]
        if parsed := parser(self, head.name, rest):
            return parsed
        raise malformed("this C type is malformed:", notation, hint=f"write it as ({head.name} {shape})")

    def _unknown(self, name: Symbol) -> CType:
        from difflib import get_close_matches

        near = get_close_matches(name.name, [*NAMED_TYPES, *self._aliases], 1, 0.75)
        hint = f"did you mean {near[0]}?" if near else f'name it with c-define-type, or write "{name.name}"'
        raise malformed("unknown C type:", name, hint=hint)

    def by_value(self, head: str, rest: list[Any]) -> CType | None:
        if not rest or not isinstance(rest[0], String):
            return None
        return _foreign(ByValue, rest[0].text if head == "type" else f"{head} {rest[0].text}", rest[1:])

    def pointer(self, head: str, rest: list[Any]) -> CType | None:
        if not rest:
            return None
        target = self.parse(rest[0])
        made = _foreign(NullablePointer if head == "pointer" else Pointer, f"{target.spelling}*", rest[1:])
        if made and made.tags and len(rest) == 1 and target in self._loose:
            made.accepted = (*made.tags, symbol(target.spelling))
        return made

    def function(self, head: str, rest: list[Any]) -> CType | None:
        if len(rest) != 2:
            return None
        signature = self.signature(*rest)
        made = FunctionPointer(signature, nullable=head == "function")
        return self._functions.setdefault(f"{head} {signature.notations}", made)

    def vector(self, head: str, rest: list[Any]) -> CType | None:
        inner = self.parse(rest[0]) if len(rest) == 1 else None
        if not isinstance(inner, LentVector):
            return None
        kind = DeviceVector if head == "device" else type(inner)
        return kind(inner.element, inner.writable and head != "const")


_COMPOUND: dict[str, tuple[Callable[[TypeNames, str, list[Any]], CType | None], str]] = {
    **dict.fromkeys(("pointer", "nonnull-pointer"), (TypeNames.pointer, 'TYPE [(TAG ...) ["release"]]')),
    **dict.fromkeys(("struct", "union", "type"), (TypeNames.by_value, '"name" [(TAG ...) ["release"]]')),
    **dict.fromkeys(("function", "nonnull-function"), (TypeNames.function, "(TYPE ...) RESULT")),
    **dict.fromkeys(("const", "device"), (TypeNames.vector, "f32vector")),
}


def _foreign(kind: type[ForeignType], spelling: str, options: list[Any]) -> ForeignType | None:
    """`options` are the tags and the release function, as far as they are given."""
    given = options[0] if options else symbol(spelling)
    tags: Tags = None
    if given is not None:
        tags = tuple(items_of(given) or [given])
        if not all(isinstance(tag, Symbol) for tag in tags):
            return None
    match options[1:]:
        case [] | [None]:
            return kind(spelling, tags, tags, None)
        case [String() as release] if is_c_name(release.text):
            return kind(spelling, tags, tags, release.text)
    return None
