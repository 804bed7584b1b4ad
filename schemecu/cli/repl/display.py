"""How a value is shown to the person who asked for it."""

from __future__ import annotations

import re
import textwrap

from schemecu.scheme.pretty import pretty
from schemecu.scheme.printer import abbreviated
from schemecu.values.atoms import UNSPECIFIED
from schemecu.values.data import MultipleValues, Pair, Vector
from schemecu.values.numeric_vectors import NumericVector

_MOST_ELEMENTS = 100
# Of a numeric vector too long to show, a few elements say as much as many.
_SAMPLE_ELEMENTS = 10
_MAY_HOLD_SPACES = re.compile('["|]')


def values_of(result: object) -> tuple[object, ...]:
    """The values that are worth showing."""
    values = result.values if isinstance(result, MultipleValues) else (result,)
    return tuple(value for value in values if value is not UNSPECIFIED)


def shown(value: object, width: int) -> str:
    """As `write` prints it, but laid out to fit, or abbreviated. Only what is shown leaves the device."""
    is_long_vector = isinstance(value, NumericVector) and value.length > _MOST_ELEMENTS
    text = abbreviated(value, _SAMPLE_ELEMENTS if is_long_vector else _MOST_ELEMENTS)
    if len(text) <= width or "\n" in text:
        return text
    if isinstance(value, (Pair, Vector)) and "..." not in text:
        return pretty(value, width)
    if _MAY_HOLD_SPACES.search(text):
        return text
    return textwrap.fill(text, width, subsequent_indent=" ", break_long_words=False, break_on_hyphens=False)
