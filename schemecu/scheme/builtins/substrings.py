"""The procedures of SRFI 13 that call no procedure on a character."""

from __future__ import annotations

import operator
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from schemecu.scheme.builtins.chars import COMPARISONS, char_text, folded_char
from schemecu.scheme.builtins.checks import checked, checked_length, checked_range, checked_target, natural
from schemecu.scheme.builtins.strings import changeable_chars, text_between
from schemecu.values.atoms import ABSENT, CHARS, UNSPECIFIED, Symbol, boolean, symbol
from schemecu.values.data import String, from_list, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()

_SPACE, _NOTHING, _INFIX = String(" "), String(""), symbol("infix")


class _Range:
    """Part of a string. Only what is asked for is copied, so that a walk along a long string is linear."""

    def __init__(self, who: str, string: object, start: object, end: object, fold: bool) -> None:
        self.chars = checked(who, String, "a string", string).chars
        self.start, self.end = checked_range(who, start, end, len(self.chars))
        self.length = self.end - self.start
        self.fold = fold

    def edge(self, count: int, from_end: bool = False) -> str:
        """Up to `count` characters, going inwards from one end. Folding keeps each one's index."""
        count = min(count, self.length)
        start = self.end - count if from_end else self.start
        part = self.chars[start : start + count][:: -1 if from_end else 1]
        if self.fold:
            return "".join(map(folded_char, part))
        return part if isinstance(part, str) else "".join(part)


def _define_on_ranges(name: str, ci_name: str, result_of: Callable[[_Range, _Range], object]) -> None:
    def define(who: str, fold: bool) -> None:
        @primitives.define(who)
        def on_ranges(
            first: object,
            second: object,
            start1: object = ABSENT,
            end1: object = ABSENT,
            start2: object = ABSENT,
            end2: object = ABSENT,
        ) -> object:
            return result_of(_Range(who, first, start1, end1, fold), _Range(who, second, start2, end2, fold))

    define(name, fold=False)
    define(ci_name, fold=True)


def _define_comparison(sign: str, in_order: Callable[[Any, Any], Any]) -> None:
    def compare(first: _Range, second: _Range) -> object:
        return boolean(in_order(first.edge(second.length + 1), second.edge(first.length + 1)))

    _define_on_ranges(f"string{sign}", f"string-ci{sign}", compare)


def _define_affix(affix: str, from_end: bool) -> None:
    def shared(first: _Range, second: _Range) -> int:
        left, right = first.edge(second.length, from_end), second.edge(first.length, from_end)
        return sum(takewhile(bool, map(operator.eq, left, right)))

    def is_affix(part: _Range, whole: _Range) -> object:
        return boolean(part.edge(whole.length + 1, from_end) == whole.edge(part.length, from_end))

    _define_on_ranges(f"string-{affix}-length", f"string-{affix}-length-ci", shared)
    _define_on_ranges(f"string-{affix}?", f"string-{affix}-ci?", is_affix)


def _find(whole: _Range, part: _Range) -> int | None:
    wanted = part.edge(part.length)
    if isinstance(whole.chars, str) and not whole.fold:
        found = whole.chars.find(wanted, whole.start, whole.end)
        return found if found >= 0 else None
    # The text must be made first. Doubling it costs no more than twice the way to the match.
    count = 2 * len(wanted) + 64
    while (found := whole.edge(count).find(wanted)) < 0 and count < whole.length:
        count *= 2
    return whole.start + found if found >= 0 else None


for _sign, _in_order in {**COMPARISONS, "<>": operator.ne}.items():
    _define_comparison(_sign, _in_order)
_define_affix("prefix", from_end=False)
_define_affix("suffix", from_end=True)
_define_on_ranges("string-contains", "string-contains-ci", _find)


def _define_cut(name: str, part_of: Callable[[int, int], tuple[int, int]]) -> None:
    @primitives.define(name)
    def cut(string: object, count: object) -> String:
        length, wanted = len(checked(name, String, "a string", string).chars), natural(name, count)
        if wanted > length:
            raise wrong_type(name, f"a string of at least {wanted} characters", string)
        return String(text_between(name, string, *part_of(wanted, length)))


_define_cut("string-take", lambda count, length: (0, count))
_define_cut("string-drop", lambda count, length: (count, length))
_define_cut("string-take-right", lambda count, length: (length - count, length))
_define_cut("string-drop-right", lambda count, length: (0, length - count))


def _define_pad(name: str, fit: Callable[[str, int, str], str]) -> None:
    @primitives.define(name)
    def pad(
        string: object,
        length: object,
        fill: object = CHARS[" "],
        start: object = ABSENT,
        end: object = ABSENT,
    ) -> String:
        text = text_between(name, string, start, end)
        return String(fit(text, checked_length(name, length, 4), char_text(name, fill)))


_define_pad("string-pad", lambda text, length, fill: text[max(len(text) - length, 0) :].rjust(length, fill))
_define_pad("string-pad-right", lambda text, length, fill: text[:length].ljust(length, fill))


def _texts(who: str, strings: object) -> list[str]:
    return [text_of(who, each) for each in from_list(who, strings)]


@primitives.define("string-join")
def join(strings: object, delimiter: object = _SPACE, grammar: object = _INFIX) -> String:
    texts, between = _texts("string-join", strings), text_of("string-join", delimiter)
    name = grammar.name if isinstance(grammar, Symbol) else None
    if name not in ("infix", "strict-infix", "prefix", "suffix"):
        raise wrong_type("string-join", "infix, strict-infix, prefix or suffix as the grammar", grammar)
    if name == "strict-infix" and not texts:
        raise wrong_type("string-join", "at least one string for strict-infix", strings)
    return String(between.join([""] * (name == "prefix") + texts + [""] * (name == "suffix")))


@primitives.define("string-concatenate")
def concatenate(strings: object) -> String:
    return String("".join(_texts("string-concatenate", strings)))


@primitives.define("string-concatenate-reverse")
def concatenate_reverse(strings: object, final: object = _NOTHING, end: object = ABSENT) -> String:
    who = "string-concatenate-reverse"
    return String("".join([*reversed(_texts(who, strings)), text_between(who, final, 0, end)]))


@primitives.define("string-reverse")
def reverse(string: object, start: object = ABSENT, end: object = ABSENT) -> String:
    return String(text_between("string-reverse", string, start, end)[::-1])


@primitives.define("string-reverse!")
def reverse_in_place(string: object, start: object = ABSENT, end: object = ABSENT) -> object:
    chars = changeable_chars("string-reverse!", string)
    part = slice(*checked_range("string-reverse!", start, end, len(chars)))
    chars[part] = chars[part][::-1]
    return UNSPECIFIED


@primitives.define("string-replace")
def replace(
    string: object, new: object, start1: object, end1: object, start2: object = ABSENT, end2: object = ABSENT
) -> String:
    text = text_of("string-replace", string)
    start, end = checked_range("string-replace", start1, end1, len(text))
    return String(text[:start] + text_between("string-replace", new, start2, end2) + text[end:])


def _replicated(who: str, text: str, first: object, last: object) -> str:
    start = checked(who, int, "an exact integer as the first index", first)
    end = (
        start + len(text) if last is ABSENT else checked(who, int, "an exact integer as the last index", last)
    )
    if end < start or (end > start and not text):
        raise SchemeError(f"{who}: a string of length {len(text)} has no repetition from and to", start, end)
    count = checked_length(who, end - start, 4)
    return text and (text * (count // len(text) + 2))[start % len(text) :][:count]


@primitives.define("xsubstring")
def xsubstring(
    string: object, first: object, last: object = ABSENT, start: object = ABSENT, end: object = ABSENT
) -> String:
    return String(_replicated("xsubstring", text_between("xsubstring", string, start, end), first, last))


@primitives.define("string-xcopy!")
def xcopy(
    target: object,
    at: object,
    string: object,
    first: object,
    last: object = ABSENT,
    start: object = ABSENT,
    end: object = ABSENT,
) -> object:
    who = "string-xcopy!"
    chars, text = (
        changeable_chars(who, target),
        _replicated(who, text_between(who, string, start, end), first, last),
    )
    index = checked_target(who, at, len(text), len(chars))
    chars[index : index + len(text)] = text
    return UNSPECIFIED
