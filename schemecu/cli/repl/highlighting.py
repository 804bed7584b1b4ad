"""Colours: of Scheme, of the C in its strings, and of matching brackets."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache

from prompt_toolkit.application import get_app
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments
from prompt_toolkit.lexers import Lexer
from prompt_toolkit.styles import Style, pygments_token_to_classname
from pygments.lexer import Lexer as PygmentsLexer
from pygments.lexers import get_lexer_by_name

from schemecu.cli.repl.tokens import Token, bracket_at, shape_of

# The terminal's own sixteen colours suit its background, be that dark or light.
STYLE = Style.from_dict(
    {
        "prompt": "ansigreen bold",
        "syntax": "ansimagenta bold",
        "command": "ansiblue bold",
        "constant": "ansicyan",
        "string": "ansigreen",
        "comment": "ansibrightblack italic",
        "hint": "ansibrightblack",
        "auto-suggestion": "ansibrightblack",
        "partner": "bold underline ansiyellow",
        "stray": "ansiwhite bg:ansired",
        "pygments.keyword": "ansiblue",
        "pygments.keyword.type": "ansiyellow",
        "pygments.name.builtin": "ansimagenta",
        "pygments.literal.number": "ansicyan",
        "pygments.literal.string": "ansigreen",
        "pygments.comment": "ansibrightblack italic",
        "pygments.comment.preproc": "ansiblue noitalic",
    }
)
_CONSTANT = re.compile(r"#|[+-]?\.?\d[\d./e+i-]*$|[+-](inf|nan)\.0$")
_CLASSES = {"block_comment": "comment", "here_string": "string", "character": "constant"}


@cache
def _cuda_lexer() -> PygmentsLexer:
    return get_lexer_by_name("cuda")


def _c_fragments(string: Token) -> Iterator[tuple[str, str]]:
    text = string.text
    if string.kind == "string":
        start, end = 1, len(text) - string.finished
    else:
        start = len(text.partition("\n")[0])
        end = text.rindex("\n") if string.finished else len(text)
    yield "class:string", text[:start]
    for _, kind, piece in _cuda_lexer().get_tokens_unprocessed(text[start:end]):
        yield f"class:{pygments_token_to_classname(kind)}", piece
    yield "class:string", text[end:]


class SchemeLexer(Lexer):
    """`is_syntax` tells which names are macros at the moment."""

    def __init__(self, is_syntax: Callable[[str], bool]) -> None:
        self._is_syntax = is_syntax

    def _class_of(self, token: Token, text: str) -> str:
        if token.kind == "close":
            return "" if token.partner else "stray"
        if token.kind != "atom":
            return _CLASSES.get(token.kind, token.kind)
        if text[: token.start].lstrip() == ",":
            return "command"
        if _CONSTANT.match(token.text):
            return "constant"
        is_head = token.parent is not None and token.parent.items[0] is token
        return "syntax" if token.text in ("<<<", ">>>") or (is_head and self._is_syntax(token.text)) else ""

    def fragments(self, text: str) -> StyleAndTextTuples:
        fragments: StyleAndTextTuples = []
        done = 0
        for token in shape_of(text).tokens:
            fragments.append(("", text[done : token.start]))
            if token.holds_c:
                fragments += _c_fragments(token)
            else:
                name = self._class_of(token, text)
                fragments.append((name and f"class:{name}", token.text))
            done = token.end
        return [*fragments, ("", text[done:])]

    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        lines = list(split_lines(self.fragments(document.text)))
        return lambda number: lines[number] if number < len(lines) else []


class MatchingBrackets(Processor):
    """Unlike prompt_toolkit's own, is not misled by brackets in strings, comments and characters."""

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        document, fragments = transformation_input.document, transformation_input.fragments
        bracket = None if get_app().is_done else bracket_at(document.text, document.cursor_position)
        if bracket and bracket.partner:
            for each in (bracket, bracket.partner):
                line, column = document.translate_index_to_position(each.end - 1)
                if line == transformation_input.lineno:
                    fragments = explode_text_fragments(fragments)
                    column = transformation_input.source_to_display(column)
                    fragments[column] = ("class:partner", fragments[column][1])
        return Transformation(fragments)
