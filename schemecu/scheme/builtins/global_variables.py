"""The variables of a top level, reached by symbols as Gambit's `##global-var-ref` reaches them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schemecu.scheme.builtins.checks import checked
from schemecu.values.atoms import UNBOUND, UNSPECIFIED, Symbol
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import Primitives

if TYPE_CHECKING:
    from schemecu.scheme.toplevel import TopLevel

primitives = Primitives()


@primitives.define("global-value")
def global_value(variable: object, top: TopLevel) -> object:
    name = checked("##global-var-ref", Symbol, "a symbol", variable).name
    try:
        return UNBOUND if top.is_syntax(name) else top.get(name)
    except SchemeError as error:
        if error.kind != "unbound":
            raise
        return UNBOUND


@primitives.define("set-global-value!")
def set_global_value(variable: object, value: object, top: TopLevel) -> object:
    top.set(checked("##global-var-set!", Symbol, "a symbol", variable).name, value)
    return UNSPECIFIED
