"""Gambit's keywords, which here are the symbols that end in a colon; and finding them among arguments."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import checked
from schemecu.values.atoms import NIL, Symbol, boolean, is_keyword, symbol
from schemecu.values.data import String, from_list, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


@primitives.define("keyword?")
def keyword_p(value: object) -> object:
    return boolean(is_keyword(value))


@primitives.define("plain-symbol?")
def plain_symbol_p(value: object) -> object:
    return boolean(type(value) is Symbol and value.keyword is None)


# Programs know it by the name that it is exported under.
plain_symbol_p.__name__ = plain_symbol_p.__qualname__ = "symbol?"


@primitives.define("keyword->string")
def keyword_to_string(keyword: Any) -> String:
    if not is_keyword(keyword):
        raise wrong_type("keyword->string", "a keyword", keyword)
    return String(keyword.keyword)


@primitives.define("string->keyword")
def string_to_keyword(string: object) -> Symbol:
    return symbol(text_of("string->keyword", string) + ":")


@primitives.define("string->uninterned-keyword")
def string_to_uninterned_keyword(string: object, _hash: object = None) -> Symbol:
    return Symbol(text_of("string->uninterned-keyword", string) + ":")


@primitives.define("string->uninterned-symbol")
def string_to_uninterned_symbol(string: object, _hash: object = None) -> Symbol:
    return Symbol(text_of("string->uninterned-symbol", string))


@primitives.define("uninterned-symbol?")
def uninterned_symbol_p(value: object) -> object:
    return boolean(type(value) is Symbol and symbol(value.name) is not value)


@primitives.define("uninterned-keyword?")
def uninterned_keyword_p(value: object) -> object:
    return keyword_p(value) and uninterned_symbol_p(value)


@primitives.define("##symbol-append")
def symbol_append(*symbols: object) -> Symbol:
    return symbol("".join([checked("##symbol-append", Symbol, "a symbol", each).name for each in symbols]))


# The rest is what `#!optional` and `#!key` expand into.


@primitives.define("keyword-argument")
def keyword_argument(arguments: Any, keyword: Symbol) -> Any:
    """The arguments that follow the keyword, or ()."""
    while arguments is not NIL and arguments.cdr is not NIL and is_keyword(arguments.car):
        if arguments.car is keyword:
            return arguments.cdr
        arguments = arguments.cdr.cdr
    return NIL


@primitives.define("after-keywords")
def after_keywords(
    who: Symbol, arguments: Any, keywords: Any, has_rest: object, least: int, most: int
) -> Any:
    """What is left for a rest parameter, of the arguments that follow the first `most`."""
    known = from_list(who.name, keywords)
    if not known:
        count = most + len(from_list(who.name, arguments))
        raise SchemeError(f"{who.name}: expected {least} to {most} arguments, got {count}", kind="arity")
    while arguments is not NIL and arguments.cdr is not NIL and arguments.car in known:
        arguments = arguments.cdr.cdr
    if arguments is NIL or (has_rest and not (arguments.cdr is not NIL and is_keyword(arguments.car))):
        return arguments
    if arguments.cdr is NIL:
        problem, kind = "expected a keyword and a value, got only", "arity"
    elif is_keyword(arguments.car):
        problem, kind = "unknown keyword", "unknown keyword"
    else:
        problem, kind = "expected a keyword, got", "keyword expected"
    hint = f"it takes {' '.join([each.name for each in known])}"
    raise SchemeError(f"{who.name}: {problem}", arguments.car, kind=kind, hint=hint)
