"""Strings, and their conversions to and from lists, vectors and UTF-8."""

from __future__ import annotations

from schemecu.scheme.builtins.chars import COMPARISONS, char_text
from schemecu.scheme.builtins.checks import (
    bad_index,
    check_types,
    checked,
    checked_length,
    checked_range,
    checked_target,
)
from schemecu.values.atoms import ABSENT, CHARS, NIL, TRUE, UNSPECIFIED, Char, Symbol
from schemecu.values.data import Pair, String, Vector, from_list, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.numeric_vectors import VECTOR_CLASSES, vector_from_bytes
from schemecu.values.primitives import Primitives
from schemecu.values.scalars import U8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

primitives = Primitives()

# Up to this length, a string is quickest to build a character at a time.
_SHORT_TEXT = range(256)


def text_between(who: str, string: object, start: object, end: object) -> str:
    """The text of a string from an optional `start` to an optional `end`."""
    if type(string) is not String:
        raise wrong_type(who, "a string", string)
    part = string.chars
    if type(start) is int and type(end) is int and 0 <= start <= end <= len(part):
        part = part[start:end]
    elif start is not ABSENT:
        part = part[slice(*checked_range(who, start, end, len(part)))]
    return part if isinstance(part, str) else "".join(part)


def _joined(who: str, chars: Sequence[Any]) -> String:
    check_types(who, (Char,), "a character", chars)
    return String("".join([char.text for char in chars]))


def _string_of_list(who: str, chars: Any) -> String:
    text, rest = "", chars
    for _ in _SHORT_TEXT:
        if rest is NIL:
            return String(text)
        if type(rest) is not Pair or type(rest.car) is not Char:
            break
        text += rest.car.text
        rest = rest.cdr
    return _joined(who, from_list(who, chars))


def changeable_chars(who: str, value: object) -> list[str]:
    string = checked(who, String, "a string", value)
    if string.origin is not None:
        hint = "change a copy of it, made with string-copy"
        raise SchemeError(f"{who}: a string literal cannot be changed:", string, hint=hint)
    if isinstance(string.chars, str):
        string.chars = list(string.chars)
    return string.chars


@primitives.define("string?")
def string_p(value: object) -> object:
    return TRUE if type(value) is String else None


@primitives.define("make-string")
def make_string(length: object, fill: object = CHARS[" "]) -> String:
    return String(char_text("make-string", fill) * checked_length("make-string", length, 4))


@primitives.define("string")
def string_of(*chars: object) -> String:
    if len(chars) == 1 and type(chars[0]) is Char:
        return String(chars[0].text)
    return _joined("string", chars)


@primitives.define("string-length")
def string_length(string: Any) -> int:
    try:
        return len(string.chars)
    except AttributeError:
        raise wrong_type("string-length", "a string", string) from None


@primitives.define("string-ref")
def string_ref(string: Any, index: Any) -> Char:
    try:
        if index >= 0:
            return CHARS[string.chars[index]]
    except (AttributeError, TypeError, IndexError):
        pass
    raise bad_index("string-ref", index, len(text_of("string-ref", string)))


@primitives.define("string-set!")
def string_set(string: Any, index: object, char: object) -> object:
    is_ready = type(string) is String and type(string.chars) is list
    chars = string.chars if is_ready else changeable_chars("string-set!", string)
    if type(index) is not int or not 0 <= index < len(chars):
        raise bad_index("string-set!", index, len(chars))
    if type(char) is not Char:
        raise wrong_type("string-set!", "a character", char)
    chars[index] = char.text
    return UNSPECIFIED


def _define_comparison(name: str, in_order: Callable[[Any, Any], Any], fold: bool) -> None:
    @primitives.define(name)
    def compare(first: Any, second: Any = ABSENT, *others: Any) -> object:
        if type(first) is String and type(second) is String and not (others or fold):
            left, right = first.chars, second.chars
            if type(left) is type(right):
                return TRUE if in_order(left, right) else None
            # A long string that is being changed need not be joined to be compared with a short one.
            enough = min(len(left), len(right)) + 1
            return TRUE if in_order("".join(left[:enough]), "".join(right[:enough])) else None
        strings = (first,) if second is ABSENT else (first, second, *others)
        keys = [text_of(name, string).casefold() if fold else text_of(name, string) for string in strings]
        return TRUE if all(map(in_order, keys, keys[1:])) else None


for _sign, _in_order in COMPARISONS.items():
    _define_comparison(f"string{_sign}?", _in_order, fold=False)
    _define_comparison(f"string-ci{_sign}?", _in_order, fold=True)


@primitives.define("string-upcase")
def string_upcase(string: object) -> String:
    return String(text_of("string-upcase", string).upper())


@primitives.define("string-downcase")
def string_downcase(string: object) -> String:
    return String(text_of("string-downcase", string).lower())


@primitives.define("string-foldcase")
def string_foldcase(string: object) -> String:
    return String(text_of("string-foldcase", string).casefold())


@primitives.define("substring")
def substring(string: object, start: object, end: object = ABSENT) -> String:
    if type(string) is String and type(start) is int and type(end) is int:
        chars = string.chars
        if type(chars) is str and 0 <= start <= end <= len(chars):
            return String(chars[start:end])
    return String(text_between("substring", string, start, end))


@primitives.define("string-copy")
def string_copy(string: object, start: object = ABSENT, end: object = ABSENT) -> String:
    return String(text_between("string-copy", string, start, end))


@primitives.define("string-append")
def string_append(*strings: Any) -> String:
    try:
        return String("".join([string.chars for string in strings]))
    except (AttributeError, TypeError):
        return String("".join([text_of("string-append", string) for string in strings]))


@primitives.define("string-copy!")
def string_copy_into(
    target: object, at: object, source: object, start: object = ABSENT, end: object = ABSENT
) -> object:
    chars = changeable_chars("string-copy!", target)
    text = text_between("string-copy!", source, start, end)
    first = checked_target("string-copy!", at, len(text), len(chars))
    chars[first : first + len(text)] = text
    return UNSPECIFIED


@primitives.define("string-fill!")
def string_fill(string: object, fill: object, start: object = ABSENT, end: object = ABSENT) -> object:
    chars = changeable_chars("string-fill!", string)
    first, last = checked_range("string-fill!", start, end, len(chars))
    chars[first:last] = char_text("string-fill!", fill) * (last - first)
    return UNSPECIFIED


@primitives.define("string->list")
def string_to_list(string: object, start: object = ABSENT, end: object = ABSENT) -> object:
    result: object = NIL
    for char in reversed(text_between("string->list", string, start, end)):
        pair = Pair()
        pair.car = CHARS[char]
        pair.cdr = result
        result = pair
    return result


@primitives.define("list->string")
def list_to_string(chars: object) -> String:
    return _string_of_list("list->string", chars)


@primitives.define("string->vector")
def string_to_vector(string: object, start: object = ABSENT, end: object = ABSENT) -> Vector:
    return Vector([CHARS[char] for char in text_between("string->vector", string, start, end)])


@primitives.define("vector->string")
def vector_to_string(vector: object, start: object = ABSENT, end: object = ABSENT) -> String:
    items = checked("vector->string", Vector, "a vector", vector).items
    return _joined("vector->string", items[slice(*checked_range("vector->string", start, end, len(items)))])


@primitives.define("string->utf8")
def string_to_utf8(string: object, start: object = ABSENT, end: object = ABSENT) -> object:
    text = text_between("string->utf8", string, start, end)
    # Arguments and environment variables that were not UTF-8 get their bytes back.
    return vector_from_bytes(U8, text.encode("utf-8", "surrogateescape"))


def bytes_between(who: str, value: object, start: object = ABSENT, end: object = ABSENT) -> bytes:
    """The contents of a bytevector from an optional `start` to an optional `end`."""
    bytevector = checked(who, VECTOR_CLASSES[U8], "a bytevector", value)
    first, last = checked_range(who, start, end, bytevector.length)
    return bytevector.readable()[first:last].tobytes()


@primitives.define("utf8->string")
def utf8_to_string(bytevector: object, start: Any = ABSENT, end: object = ABSENT) -> String:
    try:
        return String(bytes_between("utf8->string", bytevector, start, end).decode("utf-8"))
    except UnicodeDecodeError as error:
        index = error.start + (0 if start is ABSENT else start)
        raise SchemeError("utf8->string: the bytes are not UTF-8 at index", index) from None


@primitives.define("chars->string")
def chars_to_string(who: Symbol, chars: object) -> String:
    """`list->string` on behalf of another procedure."""
    return _string_of_list(who.name, chars)


@primitives.define("length-of-string")
def length_of_string(who: Symbol, string: object) -> int:
    return len(checked(who.name, String, "a string", string).chars)
