"""The shape of text that is still being typed. Unlike the reader, this takes anything."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

# The forms whose strings are C or CUDA-C.
_C_FORMS = {
    *("define-cuda-kernel", "cuda-lambda", "prelude", "cuda-module"),
    *("c-declare", "c-initialize", "c-lambda", "cuda-c-lambda"),
}

_ATOM = r"""[^\s()\[\]";'`,|]"""
_TOKEN = re.compile(
    rf"""
      (?P<comment> ;[^\n]* | \#; )
    | (?P<block_comment> \#\| )
    | (?P<here_string> \#<<(?P<tag>[^\n]*?)[ \t]*(?=\n|\Z) (?s:.*?)
                       (?P<last_line> \n(?P=tag)[ \t]*(?=\n|\Z) | \Z ) )
    | (?P<string> " (?s: [^"\\] | \\.? )*+ (?P<last_quote> "? ) )
    | (?P<character> \#\\ (?s: {_ATOM}+ | .? ) )
    | (?P<open> (?: \#(?:[suf]\d+)? )? \( | \[ )
    | (?P<close> [)\]] )
    | (?P<quote> ['`] | ,@? )
    | (?P<atom> \| (?s: [^|\\] | \\.? )*+ \|? | {_ATOM}+ )
    """,
    re.VERBOSE,
)
_BLOCK_COMMENT_MARK = re.compile(r"#\||\|#")


@dataclass(eq=False)
class Token:
    """`kind` is the name of a group of `_TOKEN`. An opening bracket has the `items` of its list.

    `finished` is false of a string or block comment with no end.
    """

    kind: str
    start: int
    text: str
    parent: Token | None
    finished: bool = True
    partner: Token | None = None
    items: list[Token] = field(default_factory=list)

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def head(self) -> str | None:
        """The name with which this bracket's list starts."""
        is_form = self.text in ("(", "[") and self.items and self.items[0].kind == "atom"
        return self.items[0].text if is_form else None

    @property
    def holds_c(self) -> bool:
        return self.kind in ("string", "here_string") and bool(self.parent and self.parent.head in _C_FORMS)


@dataclass(frozen=True)
class Shape:
    """`innermost` is the last bracket that is still open at the end."""

    tokens: list[Token]
    innermost: Token | None

    @property
    def unfinished(self) -> Token | None:
        """The string or block comment in which the text ends."""
        return self.tokens[-1] if self.tokens and not self.tokens[-1].finished else None


def _block_comment_end(text: str, start: int) -> int | None:
    depth = 0
    for mark in _BLOCK_COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "#|" else -1
        if depth == 0:
            return mark.end()
    return None


@lru_cache(maxsize=4)
def shape_of(text: str) -> Shape:
    tokens: list[Token] = []
    parent: Token | None = None
    index = 0
    while match := _TOKEN.search(text, index):
        token = Token(match.lastgroup or "atom", match.start(), match[0], parent)
        if token.kind == "block_comment":
            end = _block_comment_end(text, token.start)
            token.text, token.finished = text[token.start : end], end is not None
        elif token.kind in ("string", "here_string"):
            token.finished = bool(match["last_quote"] or match["last_line"])
        if token.kind == "close" and parent:
            token.partner, parent.partner = parent, token
            parent = parent.parent
        elif parent and "comment" not in token.kind and not (tokens[-1].kind == "quote" and parent.items):
            parent.items.append(token)  # A quote mark stands for the datum after it.
        if token.kind == "open":
            parent = token
        tokens.append(token)
        index = token.end
    return Shape(tokens, parent)


def bracket_at(text: str, cursor: int) -> Token | None:
    """The bracket that has just been closed, or else the one under the cursor."""
    for token in shape_of(text).tokens:
        if token.kind == "close" and cursor in (token.start, token.end):
            return token
        if token.kind == "open" and token.start <= cursor < token.end:
            return token
    return None
