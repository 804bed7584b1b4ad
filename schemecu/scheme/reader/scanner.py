"""The reader's lower half: keeps the place in the text, and scans what has no data inside it."""

from __future__ import annotations

from schemecu.scheme.spelling import CHAR_NAMES, DELIMITERS, ESCAPES, TYPOGRAPHIC_QUOTES, is_scalar_value
from schemecu.values.atoms import CHARS, Char
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position, TextOrigin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Names from R6RS and older systems, which are read but never written.
_OTHER_CHAR_NAMES = {
    "nul": "\0",
    "linefeed": "\n",
    "page": "\f",
    "vtab": "\v",
    "esc": "\x1b",
    "rubout": "\x7f",
}
# Gambit's escapes beyond the report's: single characters, and those that fix a number of digits.
_OTHER_ESCAPES = {"v": "\v", "f": "\f", "'": "'", "?": "?"}
_WIDTHS = {"u": 4, "U": 8}
_HEX_DIGITS = "0123456789abcdefABCDEF"


class IncompleteInput(SchemeError):
    """The text ends inside a datum: nothing is wrong with it that more text could not mend."""


def read_error(message: str, position: Position, hint: str | None = None) -> SchemeError:
    return SchemeError(message, kind="read", hint=hint, position=position)


def incomplete(message: str, position: Position, hint: str | None = None) -> IncompleteInput:
    return IncompleteInput(message, kind="read", hint=hint, position=position)


def refuse_pasted_characters(token: str, position: Position) -> None:
    """Left in an identifier, these would only show as a puzzling unbound variable."""
    for offset, char in enumerate(token):
        place = Position(position.file, position.line, position.column + offset)
        code = f"U+{ord(char):04X}"
        if char in TYPOGRAPHIC_QUOTES:
            hint = "replace it with a straight " + ('"' if char >= "\u201c" else "'")
            raise read_error(f"typographic quote {char} ({code}), as word processors write", place, hint)
        if char == "\x1b":
            raise read_error(f"a terminal's colour code ({code}) is in the source", place, "remove it")
        if char < " " or char == "\x7f":
            hint = "remove it, or save the file as UTF-8"
            raise read_error(f"control character {code} is in the source", place, hint)


def _char_of_hex(digits: str) -> str | None:
    if not digits or digits.strip(_HEX_DIGITS) or not is_scalar_value(int(digits, 16)):
        return None
    return chr(int(digits, 16))


def _leading(text: str, digits: str) -> str:
    return text[: len(text) - len(text.lstrip(digits))]


class Scanner:
    """`more`, if given, supplies further whole lines when the text runs out, and "" at the very end."""

    def __init__(self, text: str, file: str, more: Callable[[], str] | None = None) -> None:
        self.text = text
        self.file = file
        self.more = more
        self.index = 0
        self.line = 1
        self.line_start = 0
        self.fold_case = False
        # Where the first string of several lines starts, in the datum being read.
        self.long_string: Position | None = None

    def here(self) -> Position:
        return Position(self.file, self.line, self.index - self.line_start + 1)

    def advance_to(self, index: int) -> None:
        last_newline = self.text.rfind("\n", self.index, index)
        if last_newline >= 0:
            self.line += self.text.count("\n", self.index, index)
            self.line_start = last_newline + 1
        self.index = index

    def extend(self) -> bool:
        added = self.more() if self.more else ""
        self.text += added
        return bool(added)

    def find(self, wanted: str, start: int) -> int:
        """Like `str.find`, taking in more text as needed."""
        while (found := self.text.find(wanted, start)) < 0:
            start = max(start, len(self.text))
            if not self.extend():
                break
        return found

    def token_end(self, index: int) -> int:
        text = self.text
        size = len(text)
        while index < size and text[index] not in DELIMITERS:
            index += 1
        return index

    def line_end(self, index: int) -> int:
        """The index of a line's last character, which is LF unless a CR stands alone."""
        end = self.text.find("\n", index)
        lone_return = self.text.find("\r", index, len(self.text) if end < 0 else max(end - 1, 0))
        return lone_return if lone_return >= 0 else len(self.text) if end < 0 else end

    def skip_block_comment(self) -> None:
        index = self.index + 2
        depth = 1
        while depth:
            closing = self.find("|#", index)
            if closing < 0:
                raise incomplete("this block comment is never closed", self.here(), "end it with |#")
            opening = self.text.find("#|", index, closing + 1)
            depth += -1 if opening < 0 else 1
            index = (closing if opening < 0 else opening) + 2
        self.advance_to(index)

    def scan_char(self) -> Char:
        start = self.index + 2
        if start >= len(self.text):
            raise incomplete("#\\ has no character after it", self.here())
        end = start + 1 if self.text[start] in DELIMITERS else self.token_end(start + 1)
        name = self.text[start:end]
        char: str | None = name
        if len(name) > 1:
            key = name.casefold() if self.fold_case else name
            is_number = key[0] in "xX" or _WIDTHS.get(key[0]) == len(key) - 1
            char = _char_of_hex(key[1:]) if is_number else (CHAR_NAMES | _OTHER_CHAR_NAMES).get(key.lower())
        if char is None:
            names = ", ".join(CHAR_NAMES)
            hint = f"write one character, a Unicode number as in #\\x3bb, or one of the names {names}"
            raise read_error(f"unknown character #\\{name}", self.here(), hint)
        self.advance_to(end)
        return CHARS[char]

    def scan_quoted(self) -> tuple[str, TextOrigin]:
        """The contents of a "string" or a |symbol|."""
        opened = self.here()
        quote = self.text[self.index]
        self.index += 1
        start = self.here()
        parts = []
        lines = [self.line]
        end = -1
        while True:
            if end < self.index:
                end = self.find(quote, self.index)
            if end < 0:
                what = "string" if quote == '"' else "|symbol|"
                hint = f"end it with {quote}"
                if quote == '"' and self.long_string:
                    hint += (
                        f", unless the one that lacks its end is the string on line {self.long_string.line}"
                    )
                raise incomplete(f"this {what} is never closed", opened, hint)
            backslash = self.text.find("\\", self.index, end)
            stop = end if backslash < 0 else backslash
            parts.append(self.text[self.index : stop])
            line = self.line
            self.advance_to(stop)
            lines.extend(range(line + 1, self.line + 1))
            if backslash < 0:
                break
            parts.append(self._scan_escape())
            if parts[-1] == "\n":
                lines.append(self.line)
        self.index += 1
        if self.line > opened.line:
            self.long_string = self.long_string or opened
        in_step = lines == list(range(start.line, start.line + len(lines)))
        return "".join(parts), TextOrigin(start, () if in_step else tuple(lines))

    def _scan_escape(self) -> str:
        text = self.text
        after = self.index + 1
        letter = text[after]
        if char := ESCAPES.get(letter) or _OTHER_ESCAPES.get(letter):
            self.index += 2
            return char
        if letter in "xXuU":
            return self._scan_hex_escape(letter, text[after + 1 : after + 16])
        if digits := _leading(text[after : after + (3 if letter < "4" else 2)], "01234567"):
            self.index = after + len(digits)
            return chr(int(digits, 8))
        end = self.line_end(after)
        if text[after:end].strip(" \t\r"):
            raise read_error(f"unknown escape \\{letter}", self.here(), "write \\\\ for a backslash")
        end += 1
        while text[end] in " \t":
            end += 1
        self.advance_to(end)
        return ""

    def _scan_hex_escape(self, letter: str, following: str) -> str:
        """Gambit lets `\\x1b` do without its semicolon. With more digits, that is more likely a slip."""
        digits = _leading(following[: _WIDTHS.get(letter)], _HEX_DIGITS)
        is_ended = letter in "xX" and following.startswith(";", len(digits))
        char = _char_of_hex(digits) if is_ended or len(digits) == _WIDTHS.get(letter, 2) else None
        if char is None:
            hint = "write a Unicode number in hexadecimal and a semicolon, as in \\x3bb;"
            raise read_error(f"bad \\{letter} escape", self.here(), hint)
        self.index += 2 + len(digits) + is_ended
        return char

    def scan_here_string(self) -> tuple[str, TextOrigin]:
        """The lines between `#<<TAG` and the line `TAG`, without the last one's newline."""
        end = self.line_end(self.index)
        tag = self.text[self.index + 3 : end].rstrip()
        if not tag:
            raise read_error("#<< has no tag after it", self.here(), "write #<<END, the text, and a line END")
        first = end + 1
        while end + 1 < len(self.text) or self.extend():
            start, end = end + 1, self.line_end(end + 1)
            if self.text[start:end].rstrip() == tag:
                origin = TextOrigin(Position(self.file, self.line + 1, 1))
                self.advance_to(end)
                return self.text[first : start - 1], origin
        hint = f"end it with a line that holds {tag} and nothing else, not even indentation"
        raise incomplete("this here-string is never closed", self.here(), hint)
