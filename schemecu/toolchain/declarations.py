"""Splitting unpreprocessed C++ into its declarations, which is as much parsing as finding host code takes."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_LEXEME = re.compile(
    r"""
      (?P<directive>^(?:[ \t]|/\*[^\n]*?\*/)*\#(?:\\\n|"(?:\\.|[^"\\\n])*"|//[^\n]*|/\*.*?\*/|[^\n])*)
    | (?P<comment>//(?:\\\n|[^\n])*|/\*.*?\*/)
    | (?:u8|[uUL])?R"(?P<tag>[^\s(]*)\(.*?\)(?P=tag)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
    | \d(?:[\w.]|'\w)* | \w+ | :: | -> | [=!<>]= | [^\s\\]
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_CLASS_KEYS = frozenset(["struct", "class", "union", "enum"])
_TYPE_WORD = re.compile(r"char|short|int|long|float|double|bool|const|size_t|__restrict(__)?")
# Words whose parentheses are no parameter list.
_SPECIFIERS = re.compile(
    r"__(attribute|align|launch_bounds|cluster_dims|maxnreg)__|__declspec|alignas|decltype"
)


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokenize(text: str) -> tuple[list[Token], list[Token]]:
    """The tokens of the code, and the preprocessor's directives. What `#if 0` hides is in neither.

    Every other branch is read, so a bracket that each branch opens or closes counts in the first alone.
    """
    tokens: list[Token] = []
    directives: list[Token] = []
    conditionals: list[_Conditional] = []
    for match in _LEXEME.finditer(text):
        token = Token(match[0], match.start(), match.end())
        hidden = any(each.hidden for each in conditionals)
        if match["directive"]:
            _follow_conditional(token.text, conditionals, tokens)
            if not hidden:
                directives.append(token)
        elif not (match["comment"] or hidden):
            is_bracket = token.text in _OPENERS or token.text in _CLOSERS
            if not (is_bracket and any(each.repeats_brackets for each in conditionals)):
                tokens.append(token)
    return tokens, directives


@dataclass
class _Conditional:
    first_token: int
    hidden: bool
    repeats_brackets: bool = False


def _follow_conditional(directive: str, open_ones: list[_Conditional], tokens: list[Token]) -> None:
    if re.match(r"\s*#\s*if", directive):
        open_ones.append(_Conditional(len(tokens), bool(re.match(r"\s*#\s*if\s+0\s*($|/)", directive))))
    elif open_ones and re.match(r"\s*#\s*el", directive):
        branch = tokens[open_ones[-1].first_token :]
        open_ones[-1].hidden = False
        if sum((token.text in _OPENERS) - (token.text in _CLOSERS) for token in branch):
            open_ones[-1].repeats_brackets = True
    elif open_ones and re.match(r"\s*#\s*endif", directive):
        open_ones.pop()


@dataclass(eq=False)
class Declaration:
    """`outline` is its words outside brackets and template parameters, with each bracket's opener."""

    tokens: Sequence[Token]
    namespace: tuple[str, ...]
    outline: list[str] = field(default_factory=list)
    is_function: bool = False
    # The tokens inside the braces of a class.
    members: Sequence[Token] = ()
    # The tokens of a function's parameters, with the closing bracket.
    parameters: Sequence[Token] = ()

    @property
    def words(self) -> set[str]:
        return {token.text for token in self.tokens}

    @property
    def function_name(self) -> str:
        """With its namespaces."""
        return "::".join([*self.namespace, self.outline[self.outline.index("(") - 1]])

    @property
    def parameter_names(self) -> list[str]:
        """Empty for a parameter that has none, or whose name is not its last word."""
        names, index, start, tokens = [], 0, 0, self.parameters
        while index < len(tokens):
            text = tokens[index].text
            if text in (",", ")") and index > start:
                last = tokens[index - 1].text
                is_name = index - start > 1 and last.isidentifier() and not _TYPE_WORD.fullmatch(last)
                names.append(last if is_name else "")
                start = index + 1
            skip = _after_angles if text == "<" else _after_group if text in _OPENERS else None
            index = skip(tokens, index) if skip else index + 1
        return names


def _after_group(tokens: Sequence[Token], index: int) -> int:
    """The index after the bracket that closes the one at `index`."""
    depth = 0
    for position in range(index, len(tokens)):
        depth += (tokens[position].text in _OPENERS) - (tokens[position].text in _CLOSERS)
        if depth == 0:
            return position + 1
    return len(tokens)


def _after_angles(tokens: Sequence[Token], index: int) -> int:
    """The index after the `>` that closes the `<` at `index`, or after the `<` if it is a comparison."""
    depth, position = 0, index
    while position < len(tokens) and (text := tokens[position].text) not in (";", "{", "}"):
        depth += (text == "<") - (text == ">")
        position = _after_group(tokens, position) if text in _OPENERS else position + 1
        if depth == 0:
            return position
    return index + 1


def split(
    tokens: Sequence[Token], whole_macros: Container[str], namespace: tuple[str, ...] = ()
) -> Iterator[Declaration]:
    """The declarations, through namespaces and `extern "C"`. A use of one of `whole_macros` is one too."""
    index = 0
    while index < len(tokens):
        declaration, end = _read(tokens, index, whole_macros, namespace)
        outline = declaration.outline
        if outline[-1:] == ["{"] and _opens_scope(outline):
            brace = next(at for at in range(index, end) if tokens[at].text == "{")
            names = [word for word in outline if word.isidentifier()]
            names = [name for name in names if name not in ("inline", "namespace", "extern")]
            yield from split(tokens[brace + 1 : end - 1], whole_macros, (*namespace, *names))
        else:
            yield declaration
        index = end


def _opens_scope(outline: list[str]) -> bool:
    return "namespace" in outline[:2] or (len(outline) == 3 and outline[1].startswith('"C'))


def _read(
    tokens: Sequence[Token], start: int, whole_macros: Container[str], namespace: tuple[str, ...]
) -> tuple[Declaration, int]:
    declaration = Declaration((), namespace)
    outline = declaration.outline
    index, is_pointer = start, False
    if tokens[start].text in whole_macros:
        has_arguments = start + 1 < len(tokens) and tokens[start + 1].text == "("
        end = _after_group(tokens, start + 1) if has_arguments else start + 1
        return Declaration(tokens[start:end], namespace), end
    while index < len(tokens):
        text, previous = tokens[index].text, tokens[index - 1].text if index > start else ""
        if text == "<" and "=" not in outline and "operator" not in outline[-2:]:
            index = _after_angles(tokens, index)
            continue
        opener = index
        index = _after_group(tokens, index) if text in _OPENERS else index + 1
        if text == "(" and _SPECIFIERS.fullmatch(previous):
            continue
        # As in `int (*table[2])(int)`, which is a variable.
        is_pointer |= text == "(" and index > opener + 1 and tokens[opener + 1].text in ("*", "&")
        if text == "(" and not is_pointer and ("=" not in outline or "operator" in outline):
            declaration.is_function |= not {"typedef", "using", "static_assert"}.intersection(outline)
            declaration.parameters = declaration.parameters or tokens[opener + 1 : index]
        outline.append(text)
        if text == ";" or (text == ":" and previous in ("public", "protected", "private")):
            break
        if text == "{":
            if _is_class_head(outline):
                declaration.is_function = False
                declaration.members = () if "enum" in outline else tokens[opener + 1 : index - 1]
            elif _opens_scope(outline) or (declaration.is_function and not _is_member_initializer(outline)):
                break
    declaration.tokens = tokens[start:index]
    return declaration, index


def _is_class_head(outline: list[str]) -> bool:
    """`struct ALIGNED(16) name {` is one, and `struct name f(int) const {` is not."""
    if "=" in outline or "{" in outline[:-1] or not _CLASS_KEYS.intersection(outline):
        return False
    return "(" not in outline or (outline.index("(") >= 2 and outline[outline.index("(") - 2] in _CLASS_KEYS)


def _is_member_initializer(outline: list[str]) -> bool:
    """Whether the last brace is that of `x{0}` in a constructor's list of initializers."""
    return ":" in outline[outline.index("(") :] and outline[-2].isidentifier()
