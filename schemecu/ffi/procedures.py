"""The procedures of `(schemecu ffi)`, but for wills."""

from __future__ import annotations

from typing import Any

from schemecu.ffi.foreign import Foreign
from schemecu.ffi.units import c_file_of
from schemecu.values.atoms import UNSPECIFIED, boolean
from schemecu.values.data import Pair, to_list
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()


@primitives.define("evaluate-c-form")
def evaluate_c_form(place: Pair, procedure: Any = None) -> object:
    return c_file_of(place.car).evaluate(place.cdr, procedure)


def _foreign(who: str, value: object) -> Foreign:
    if not isinstance(value, Foreign):
        raise wrong_type(who, "a foreign object", value)
    return value


@primitives.define("foreign?")
def is_foreign(value: object) -> object:
    return boolean(isinstance(value, Foreign))


@primitives.define("foreign-tags")
def foreign_tags(value: object) -> object:
    tags = _foreign("foreign-tags", value).tags
    return tags and to_list(tags)


@primitives.define("foreign-address")
def foreign_address(value: object) -> int:
    return _foreign("foreign-address", value).address


@primitives.define("foreign-released?")
def is_released(value: object) -> object:
    return boolean(not _foreign("foreign-released?", value).address)


@primitives.define("foreign-release!")
def foreign_release(value: object) -> object:
    _foreign("foreign-release!", value).release()
    return UNSPECIFIED


@primitives.define("cfun-conversion-exception?")
def is_conversion_error(value: object) -> object:
    return boolean(isinstance(value, SchemeError) and value.kind in ("c-conversion", "scheme-conversion"))


@primitives.define("sfun-conversion-exception?")
def is_callback_conversion_error(value: object) -> object:
    return boolean(isinstance(value, SchemeError) and value.kind == "scheme-conversion")
