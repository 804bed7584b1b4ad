"""Symbols."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import check_types
from schemecu.values.atoms import TRUE, Symbol, symbol
from schemecu.values.data import String, text_of
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


@primitives.define("symbol?")
def symbol_p(value: object) -> object:
    return TRUE if isinstance(value, Symbol) else None


@primitives.define("symbol=?")
def symbol_equal_p(first: object, second: object, *others: object) -> object:
    symbols = (first, second, *others)
    check_types("symbol=?", (Symbol,), "a symbol", symbols)
    return TRUE if len(set(symbols)) == 1 else None


@primitives.define("symbol->string")
def symbol_to_string(value: object) -> String:
    if not isinstance(value, Symbol):
        raise wrong_type("symbol->string", "a symbol", value)
    return String(value.name)


@primitives.define("string->symbol")
def string_to_symbol(string: object) -> Symbol:
    return symbol(text_of("string->symbol", string))
