"""The reader's upper half: builds data on a stack of its own, so that nesting uses no recursion."""

from __future__ import annotations

from schemecu.scheme.numerals import parse_number
from schemecu.scheme.reader.files import normalized
from schemecu.scheme.reader.scanner import Scanner, incomplete, read_error, refuse_pasted_characters
from schemecu.scheme.spelling import WHITESPACE
from schemecu.values.atoms import EOF, KEY, NIL, OPTIONAL, REST, TRUE, UNBOUND, UNSPECIFIED, symbol
from schemecu.values.data import Box, Pair, String, Vector, to_list
from schemecu.values.position import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from schemecu.values.errors import SchemeError

# For source only: data read from a port may nest as deep as memory allows.
NESTING_LIMIT = 20_000

_ABBREVIATIONS = {"'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing", "#'": "syntax"}
_CONSTANTS = {"#t": TRUE, "#true": TRUE, "#f": None, "#false": None, "#!void": UNSPECIFIED, "#!eof": EOF}
_CONSTANTS |= {repr(each): each for each in (OPTIONAL, KEY, REST, UNBOUND)}
_NUMERIC_TAGS = "s8 s16 s32 s64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128"
_NUMERIC_OPENERS = frozenset(f"#{tag}(" for tag in _NUMERIC_TAGS.split())
_NUMBER_STARTS = frozenset("0123456789+-.")
_NOT_ATOM_STARTS = frozenset("()[]\"|'`,#")
# What scanning gives when the text held no datum, but a comment or the start of something.
_NOTHING = object()


class SourcePair(Pair):
    """A pair read from source. The `position` of a list's first pair is that of the opening bracket."""

    __slots__ = ("car_position", "position")
    position: Position
    car_position: Position


class _Unfinished:
    """A bracket that waits for its `closer`, or (with none) a prefix that waits for one datum."""

    __slots__ = ("closer", "dot", "items", "opener", "position", "positions")

    def __init__(self, opener: str, closer: str, position: Position) -> None:
        self.opener = opener
        self.closer = closer
        self.position = position
        self.items: list[Any] = []
        self.positions: list[Position] = []
        # How many items stand before the dot, or 0 if there is none.
        self.dot = 0


class Reader(Scanner):
    """Reads one datum after another. Unless the text is `source`, it makes plain pairs and strings."""

    def __init__(
        self, text: str, file: str, source: bool = True, more: Callable[[], str] | None = None
    ) -> None:
        super().__init__(normalized(text) if source else text, file, more)
        self._source = source
        self._stack: list[_Unfinished] = []
        self._labels: dict[int, Any] = {}
        self._has_cycles = False
        # What a box holds is never code, and so is made of plain pairs.
        self._open_boxes = 0

    def read(self) -> tuple[Any, Position] | None:
        """The next datum and its position, or None at the end of the text."""
        stack = self._stack = []
        self._labels = {}
        self._has_cycles = False
        self._open_boxes = 0
        self.long_string = None
        while char := self._skip_blanks():
            position = Position(self.file, self.line, self.index - self.line_start + 1)
            if char not in _NOT_ATOM_STARTS:
                datum = self._scan_atom(position)
            elif char in ")]":
                datum, position = self._close(char, position)
            else:
                datum = self._scan_marked(char, position)
            while datum is not _NOTHING:
                if not stack:
                    return (_tie_cycles(datum) if self._has_cycles else datum), position
                top = stack[-1]
                if top.closer:
                    top.items.append(datum)
                    top.positions.append(position)
                    break
                datum, position = self._apply_prefix(stack.pop(), datum, position), top.position
        if stack:
            raise self._unclosed()
        return None

    def _skip_blanks(self) -> str:
        """Moves to the next character that matters, and gives it; "" at the end."""
        text, index = self.text, self.index
        while True:
            try:
                char = text[index]
            except IndexError:
                self.index = index
                if not self.extend():
                    return ""
                text = self.text
                continue
            if char in WHITESPACE:
                index += 1
                if char == "\n":
                    self.line += 1
                    self.line_start = index
            elif char == ";":
                index = self.line_end(index)
            else:
                self.index = index
                return char

    def _scan_atom(self, position: Position) -> Any:
        end = self.token_end(self.index)
        token = self.text[self.index : end]
        self.index = end
        if token[0] in _NUMBER_STARTS:
            if token == ".":
                return self._dot(position)
            number = parse_number(token)
            if number is not None:
                return number
        if self._source and not (token.isascii() and token.isprintable()):
            refuse_pasted_characters(token, position)
        return symbol(token.casefold() if self.fold_case else token)

    def _scan_marked(self, char: str, position: Position) -> Any:
        if char in "([":
            return self._open(char, ")" if char == "(" else "]", position)
        if char == '"':
            text, origin = self.scan_quoted()
            return String(text, origin if self._source else None)
        if char == "|":
            return symbol(self.scan_quoted()[0])
        if char == "#":
            return self._scan_hash(position)
        return self._open(",@" if self.text.startswith(",@", self.index) else char, "", position)

    def _scan_hash(self, position: Position) -> Any:
        text, start = self.text, self.index
        second = text[start + 1 : start + 2]
        if second == "\\":
            return self.scan_char()
        if second == "(":
            return self._open("#(", ")", position)
        if second in (";", "&", "'"):
            self._open_boxes += second == "&"
            return self._open("#" + second, "", position)
        if second == "|":
            self.skip_block_comment()
            return _NOTHING
        if second == "#":
            return self._scan_atom(position)
        if text.startswith("#<<", start):
            contents, origin = self.scan_here_string()
            return String(contents, origin if self._source else None)
        end = self.token_end(start + 1)
        token = text[start:end].lower()
        if text[start : end + 1].lower() in _NUMERIC_OPENERS:
            return self._open(token + "(", ")", position)
        if second.isdigit():
            return self._scan_label(token, position)
        self.index = end
        if token in _CONSTANTS:
            return _CONSTANTS[token]
        if token in ("#!fold-case", "#!no-fold-case"):
            self.fold_case = token == "#!fold-case"
            return _NOTHING
        if second == "!" and (position.line, position.column) == (1, 1):
            self.index = self.line_end(start)
            return _NOTHING
        number = parse_number(token)
        if number is None:
            what = "bad number" if second and second in "bodxei" else "unknown syntax"
            raise read_error(f"{what} {text[start:end]}", position)
        return number

    def _scan_label(self, token: str, position: Position) -> Any:
        rest = token[1:].lstrip("0123456789")
        label = token[: len(token) - len(rest)]
        if len(label) > 1 and rest[:1] == "=":
            self._open(label + "=", "", position)
            # Until the datum is finished, references to it get this stand-in.
            self._labels[parse_number(label[1:])] = self._stack[-1]
            return _NOTHING
        self.index += len(token)
        if len(label) == 1 or rest != "#":
            raise read_error(f"unknown syntax {token}", position)
        datum = self._labels.get(parse_number(label[1:]), _NOTHING)
        if datum is _NOTHING:
            raise read_error(
                f"{token} refers to no label", position, f"put {label}= before the datum it means"
            )
        self._has_cycles |= isinstance(datum, _Unfinished)
        return datum

    def _open(self, opener: str, closer: str, position: Position) -> object:
        self.index += len(opener)
        if len(self._stack) >= NESTING_LIMIT and self._source:
            message = f"nesting is too deep: the limit is {NESTING_LIMIT:,} levels"
            raise read_error(message, position, "split the expression into several definitions")
        self._stack.append(_Unfinished(opener, closer, position))
        return _NOTHING

    def _dot(self, position: Position) -> object:
        top = self._stack[-1] if self._stack else None
        if top is None or top.opener not in ("(", "[") or top.dot or not top.items:
            raise read_error(
                "misplaced dot", position, "a dot stands before a list's last datum, as in (a . b)"
            )
        top.dot = len(top.items)
        return _NOTHING

    def _close(self, closer: str, position: Position) -> tuple[Any, Position]:
        self.index += 1
        if not self._stack:
            raise read_error(f"unexpected {closer}: no bracket is open", position, "remove it")
        top = self._stack.pop()
        if not top.closer:
            raise read_error(f"{top.opener} has no datum after it", top.position)
        if top.closer != closer:
            opened = f"line {top.position.line}, column {top.position.column}"
            message = f"mismatched bracket: {closer} closes the {top.opener} opened at {opened}"
            raise read_error(message, position, f"write {top.closer} here")
        if top.opener == "#(":
            return Vector(top.items), top.position
        if top.opener[0] == "#":
            return _numeric_vector(top), top.position
        tail: Any = NIL
        if top.dot:
            if len(top.items) != top.dot + 1:
                raise read_error("a dot must have exactly one datum after it", position)
            tail = top.items.pop()
            top.positions.pop()
        return self._list(top.items, top.positions, tail, top.position), top.position

    def _list(self, items: list[Any], positions: list[Position], tail: Any, opened: Position) -> Any:
        if not (self._source and items) or self._open_boxes:
            return to_list(items, tail)
        for item in reversed(items):
            pair = SourcePair()
            pair.car = item
            pair.cdr = tail
            pair.position = pair.car_position = positions.pop()
            tail = pair
        tail.position = opened
        return tail

    def _apply_prefix(self, prefix: _Unfinished, datum: Any, position: Position) -> Any:
        if prefix.opener == "#;":
            return _NOTHING
        if prefix.opener == "#&":
            self._open_boxes -= 1
            return Box(datum)
        if prefix.opener in _ABBREVIATIONS:
            keyword = symbol(_ABBREVIATIONS[prefix.opener])
            return self._list([keyword, datum], [prefix.position, position], NIL, prefix.position)
        if datum is prefix:
            raise read_error(f"{prefix.opener} labels nothing but itself", prefix.position)
        prefix.items.append(datum)
        self._labels[parse_number(prefix.opener[1:-1])] = datum
        return datum

    def _unclosed(self) -> SchemeError:
        brackets = [each for each in self._stack if each.closer]
        if not brackets:
            return incomplete(f"{self._stack[-1].opener} has no datum after it", self._stack[-1].position)
        innermost = brackets[-1]
        hint = f"add the missing {''.join(each.closer for each in reversed(brackets[-20:]))}"
        # What starts in the first column was probably meant to stand at top level.
        for each in brackets:
            stray = next((place for place in each.positions if place.column == 1), None)
            if stray and each.position.column == 1:
                hint += f", probably before line {stray.line}"
                break
        return incomplete(
            f"unclosed bracket: this {innermost.opener} is never closed", innermost.position, hint
        )


def _numeric_vector(literal: _Unfinished) -> Any:
    from schemecu.values.numeric_vectors import as_element, make_vector
    from schemecu.values.scalars import BY_SPELLING

    element_type = BY_SPELLING[literal.opener[1:-1]]
    vector = make_vector(element_type, len(literal.items))
    for index, item in enumerate(literal.items):
        if (element := as_element(element_type, item)) is None:
            message = f"an element of {literal.opener}...) must be {element_type.wanted}"
            raise read_error(message, literal.positions[index])
        vector.write[index] = element
    return vector


def _tie_cycles(root: Any) -> Any:
    """Replaces each stand-in for a labelled datum with that datum."""
    pending = [root]
    seen = set()

    def resolved(part: Any) -> Any:
        while isinstance(part, _Unfinished):
            part = part.items[0]
        if isinstance(part, (Pair, Vector, Box)) and part not in seen:
            seen.add(part)
            pending.append(part)
        return part

    while pending:
        datum = pending.pop()
        if isinstance(datum, Pair):
            datum.car, datum.cdr = resolved(datum.car), resolved(datum.cdr)
        elif isinstance(datum, Vector):
            datum.items = [resolved(item) for item in datum.items]
        elif isinstance(datum, Box):
            datum.contents = resolved(datum.contents)
    return root
