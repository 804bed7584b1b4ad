"""How a value is shown to the person who asked for it."""

from __future__ import annotations

from schemecu.scheme.pretty import pretty
from schemecu.scheme.printer import abbreviated
from schemecu.values.atoms import UNSPECIFIED
from schemecu.values.data import MultipleValues
from schemecu.values.numeric_vectors import NumericVector

_MOST_ELEMENTS = 100
# Of a numeric vector too long to show, a few elements say as much as many.
_SAMPLE_ELEMENTS = 10


def values_of(result: object) -> tuple[object, ...]:
    """The values that are worth showing."""
    values = result.values if isinstance(result, MultipleValues) else (result,)
    return tuple(value for value in values if value is not UNSPECIFIED)


def shown(value: object, width: int) -> str:
    """As `write` prints it, but laid out to fit, or abbreviated. Only what is shown leaves the device."""
    if isinstance(value, NumericVector):
        return abbreviated(value, _SAMPLE_ELEMENTS if value.length > _MOST_ELEMENTS else _MOST_ELEMENTS)
    text = abbreviated(value, _MOST_ELEMENTS)
    return text if len(text) <= width or "..." in text else pretty(value, width)
