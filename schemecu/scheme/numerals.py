"""Numbers as text, in both directions."""

from __future__ import annotations

import sys
from math import cos, inf, isfinite, nan, sin

from schemecu.values.numbers import Complex, Ratio, ratio, rectangular, to_float

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_RADIX_PREFIXES = {"b": 2, "o": 8, "d": 10, "x": 16}
_RADIX_FORMATS = {2: "b", 8: "o", 16: "x"}
_NOT_FINITE = {"+inf.0": inf, "-inf.0": -inf, "+nan.0": nan, "-nan.0": nan}
_EXPONENT_MARKERS = str.maketrans("sfdl", "eeee")
# An exact decimal with a larger exponent would take minutes to compute.
_LARGEST_EXACT_EXPONENT = 1_000_000


def _at_any_length(convert: Callable[[], T]) -> T:
    """Lifts Python's limit on the digits of an integer, and puts it back for a program that embeds Scheme."""
    limit = sys.get_int_max_str_digits()
    try:
        sys.set_int_max_str_digits(0)
        return convert()
    finally:
        sys.set_int_max_str_digits(limit)


def parse_number(text: str, radix: int = 10) -> Any:
    """The number that `text` spells, or None."""
    if not text.isascii():
        return None
    if radix == 10 and text.isdigit():
        return int(text) if len(text) < 100 else _parse_digits(text, 10)
    if radix == 10 and "." in text and text.removeprefix("-").replace(".", "", 1).isdigit():
        return float(text)
    if text in ("+", "-", "..."):
        return None
    text = text.lower()
    exactness = ""
    has_radix = False
    while text[:1] == "#":
        letter, text = text[1:2], text[2:]
        if letter in _RADIX_PREFIXES and not has_radix:
            radix, has_radix = _RADIX_PREFIXES[letter], True
        elif letter in ("e", "i") and not exactness:
            exactness = letter
        else:
            return None
    real = _parse_real(text, radix, exactness)
    return _parse_complex(text, radix, exactness) if real is None else real


def _parse_complex(text: str, radix: int, exactness: str) -> Any:
    if "@" in text:
        length, angle = (_parse_real(part, radix, exactness) for part in text.split("@", 1))
        if length is None or angle is None:
            return None
        number = polar(length, angle)
        if exactness == "e" and type(number) is Complex:
            if not (isfinite(number.real) and isfinite(number.imag)):
                return None
            return rectangular(ratio(*number.real.as_integer_ratio()), ratio(*number.imag.as_integer_ratio()))
        return number
    if not text.endswith("i"):
        return None
    # The last sign starts the imaginary part, unless it belongs to that part's exponent.
    for split in [index for index, char in enumerate(text) if char in "+-"][-2:]:
        imag_text = text[split:-1]
        real = _parse_real(text[:split] or "0", radix, exactness)
        imag = _parse_real(imag_text if len(imag_text) > 1 else imag_text + "1", radix, exactness)
        if real is not None and imag is not None:
            return rectangular(real, imag)
    return None


def polar(length: Any, angle: Any) -> Any:
    """The number with this magnitude and angle."""
    if type(angle) is int and angle == 0:
        return length
    length, angle = to_float(length), to_float(angle)
    return Complex(length * cos(angle), length * sin(angle)) if isfinite(angle) else Complex(nan, nan)


def _parse_real(text: str, radix: int, exactness: str) -> Any:
    if text in _NOT_FINITE:
        return None if exactness == "e" else _NOT_FINITE[text]
    size = _parse_unsigned(text[1:] if text[:1] in ("+", "-") else text, radix, exactness)
    if size is None:
        return None
    if exactness == "i":
        size = to_float(size)
    return -size if text[0] == "-" else size


def _parse_digits(text: str, radix: int) -> int | None:
    if not text or text.strip(_DIGITS[:radix]):
        return None
    try:
        return int(text, radix)
    except ValueError:
        return _at_any_length(lambda: int(text, radix))


def _parse_unsigned(text: str, radix: int, exactness: str) -> Any:
    integer = _parse_digits(text, radix)
    if integer is not None:
        return integer
    if "/" in text:
        numerator, denominator = (_parse_digits(part, radix) for part in text.split("/", 1))
        return ratio(numerator, denominator) if numerator is not None and denominator else None
    exponent: int | None = 0
    mantissa = text
    if radix == 10:
        text = text.translate(_EXPONENT_MARKERS)
        mantissa, marker, power = text.partition("e")
        if marker:
            exponent = _parse_digits(power[1:] if power[:1] in ("+", "-") else power, 10)
            if exponent and power[0] == "-":
                exponent = -exponent
    whole, _, fraction = mantissa.partition(".")
    digits = _parse_digits(whole + fraction, radix)
    if digits is None or exponent is None:
        return None
    if radix == 10 and exactness != "e":
        return float(text)
    if abs(exponent) > _LARGEST_EXACT_EXPONENT:
        return None
    exponent -= len(fraction)
    exact = digits * radix**exponent if exponent >= 0 else ratio(digits, radix**-exponent)
    return exact if exactness == "e" else to_float(exact)


def format_number(number: Any, radix: int = 10) -> str:
    """The shortest text that reads back as `number`."""
    kind = type(number)
    if kind is int:
        return _format_integer(number, radix)
    if kind is float:
        return format_float(number) if radix == 10 or not isfinite(number) else _format_point(number, radix)
    if kind is Ratio:
        return f"{_format_integer(number.numerator, radix)}/{_format_integer(number.denominator, radix)}"
    real = format_number(number.real, radix)
    imag = format_number(number.imag, radix)
    if imag[0] not in "+-":
        imag = "+" + imag
    return f"{'' if real == '0' else real}{imag[0] if imag in ('+1', '-1') else imag}i"


def format_float(number: float) -> str:
    text = repr(number)
    if "e" not in text:
        return text if isfinite(number) else {"inf": "+inf.0", "-inf": "-inf.0", "nan": "+nan.0"}[text]
    mantissa, _, power = text.partition("e")
    whole, _, fraction = mantissa.partition(".")
    exponent = int(power)
    if 0 < exponent < 21:
        return f"{whole}{fraction.ljust(exponent, '0')}.0"
    return f"{whole}.{fraction or '0'}e{exponent:+}"


def _format_integer(integer: int, radix: int) -> str:
    if radix == 10:
        try:
            return str(integer)
        except ValueError:
            return _at_any_length(lambda: str(integer))
    if radix in _RADIX_FORMATS:
        return format(integer, _RADIX_FORMATS[radix])
    digits = []
    rest = abs(integer)
    while rest:
        rest, digit = divmod(rest, radix)
        digits.append(_DIGITS[digit])
    return "-" * (integer < 0) + ("".join(reversed(digits)) or "0")


def _format_point(number: float, radix: int) -> str:
    """A finite float in another radix, with as many places as it takes to read back."""
    numerator, denominator = abs(number).as_integer_ratio()
    places, scale = 1, radix
    while (scaled := (2 * numerator * scale + denominator) // (2 * denominator)) / scale != abs(number):
        places, scale = places + 1, scale * radix
    digits = _format_integer(scaled, radix).rjust(places + 1, "0")
    return f"{'-' * repr(number).startswith('-')}{digits[:-places]}.{digits[-places:]}"
