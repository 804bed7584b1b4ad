"""Which declarations of a CUDA file, and of the user's headers, its device code needs."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from schemecu.toolchain import cache, declarations, headers
from schemecu.toolchain.declarations import Declaration, Token
from schemecu.toolchain.source import Source

_MARKS = frozenset(["__global__", "__device__", "__constant__", "__shared__", "__managed__"])
_CONSTANT = frozenset(["const", "constexpr", "consteval"])
_TYPE_WORDS = frozenset(["struct", "class", "union", "enum", "typedef", "using", "namespace", "concept"])
_TYPE_OR_CONSTEXPR = r"\b(struct|class|union|enum|constexpr)\b"
_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>)')
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)", re.DOTALL)
_WORD = re.compile(r"\w+")


@dataclass(eq=False)
class File:
    path: str | None
    text: str
    tokens: list[Token]
    directives: list[Token]
    # The user's own headers, and the names of other ones, by the directive that includes them.
    includes: dict[Token, File | str] = field(default_factory=dict)
    declarations: list[Declaration] = field(default_factory=list)


class Unit:
    """A source with the user's headers, split into declarations."""

    def __init__(self, source: Source, inputs: cache.Inputs) -> None:
        self.inputs = inputs
        options = headers.anchored(source.options, source.folder)
        self.search = [*headers.include_folders(options), *filter(None, [source.folder])]
        self.files: dict[str | None, File] = {}
        self.top = self._read(None, source.text, source.folder)
        self.macros: dict[str, str] = {}
        lines = [each.text for file in self.files.values() for each in file.directives]
        lines += [f"#define {word[2:].replace('=', ' ', 1)}" for word in options if word.startswith("-D")]
        for match in filter(None, map(_DEFINE.match, lines)):
            self.macros[match[1]] = f"{self.macros.get(match[1], '')} {match[2]}"
        self.marks = self._with_macros_for(_MARKS)
        self.kernel_marks = self._with_macros_for(["__global__"])
        self.constant = self._with_macros_for(_CONSTANT)
        self.whole_macros = self._with_macros_for(
            name for name, body in self.macros.items() if body.rstrip().endswith((";", "}", "{"))
        )
        for file in self.files.values():
            file.declarations = list(declarations.split(file.tokens, self.whole_macros))

    def _read(self, path: str | None, text: str, folder: str | None) -> File:
        self.files[path] = file = File(path, text, *declarations.tokenize(text))
        for directive in file.directives:
            if match := _INCLUDE.match(directive.text):
                name = match["quoted"] or match["angled"]
                folders = [folder, *self.search] if folder and match["quoted"] else self.search
                found = headers.resolve(name, folders, self.inputs)
                if found is None or headers.is_system(found) or not os.access(found, os.R_OK):
                    file.includes[directive] = name
                    continue
                if found not in self.files:
                    self.inputs.add(found)
                    self._read(found, headers.read_text(found), os.path.dirname(found))
                file.includes[directive] = self.files[found]
        return file

    def _with_macros_for(self, words: Iterable[str]) -> set[str]:
        """The words, and the macros that expand to text with one of them."""
        found = set(words)
        bodies = {name: set(_WORD.findall(body)) for name, body in self.macros.items()}
        while more := {name for name, body in bodies.items() if name not in found and body & found}:
            found |= more
        return found

    def all_declarations(self) -> Iterator[Declaration]:
        for file in self.files.values():
            yield from file.declarations

    def is_host_function(self, declaration: Declaration) -> bool:
        outline = declaration.outline
        if not declaration.is_function or self.marks.intersection(outline):
            return False
        # `const float x(1)` reads like a function, and `constexpr` ones can be called on the device.
        before_name = outline[: outline.index("(")]
        return not self.constant.intersection(before_name) or ("{" in outline and self._only_const(outline))

    def _makes_function(self, macro: str) -> bool:
        body = self.macros[macro]
        return bool(re.search(r"\w\s*\(.*\)[\s\\]*\{", body, re.DOTALL)) and not re.search(
            _TYPE_OR_CONSTEXPR, body
        )

    def _only_const(self, outline: list[str]) -> bool:
        return self.constant.intersection(outline) == {"const"}

    def host_members(self, declaration: Declaration) -> Iterator[Declaration]:
        for member in declarations.split(declaration.members, self.whole_macros):
            shapes_class = {"virtual", "override", "default", "delete"}.intersection(member.outline)
            if self.is_host_function(member) and not shapes_class:
                yield member
            else:
                yield from self.host_members(member)

    def device_words(self, declaration: Declaration) -> set[str]:
        dropped = {token for member in self.host_members(declaration) for token in member.tokens}
        return {token.text for token in declaration.tokens if token not in dropped}

    def needed(self, entries: Iterable[str]) -> tuple[set[Declaration], set[str]]:
        """The declarations that device code reaches, and the words in them."""
        pending = {word for entry in entries for word in _WORD.findall(entry)}
        kept: set[Declaration] = set()
        by_name: dict[str, list[Declaration]] = {}
        for declaration in self.all_declarations():
            outline = declaration.outline
            is_macro = not outline and not self._makes_function(declaration.tokens[0].text)
            is_marked = bool(self.marks & declaration.words) and not self.is_host_function(declaration)
            # A functor for Thrust is marked, yet usually serves only the host's calls.
            is_functor = "thrust" in declaration.words and not self.kernel_marks.intersection(outline)
            if (is_marked and not is_functor) or is_macro or outline == [";"] or _is_device_using(outline):
                kept.add(declaration)
                pending |= self.device_words(declaration)
            elif not self.is_host_function(declaration) and (
                is_marked or _TYPE_WORDS.intersection(outline) or self.constant.intersection(outline)
            ):
                for name in declared_names(declaration):
                    by_name.setdefault(name, []).append(declaration)
        words: set[str] = set()
        while pending:
            words.add(word := pending.pop())
            found = set(_WORD.findall(self.macros.get(word, "")))
            for declaration in by_name.pop(word, ()):
                kept.add(declaration)
                found |= self.device_words(declaration)
            pending |= found - words
        return kept, words


def _is_device_using(outline: list[str]) -> bool:
    is_directive = outline[:2] == ["using", "namespace"]
    return is_directive and outline[2:4] != ["std", "::"] and outline[2:3] != ["thrust"]


def declared_names(declaration: Declaration) -> set[str]:
    """The names that a declaration of types or constants may introduce."""
    outline = declaration.outline
    if outline[:2] == ["using", "namespace"]:
        return set()
    if "enum" in outline or ("typedef" in outline and "(" in outline):
        words = [token.text for token in declaration.tokens]
        followers = {",", "=", "}", ";", "{", ":", ")"}
    else:
        words, followers = outline, {",", "=", ";", "{", ":", "[", "(", "final"}
    return {
        word
        for word, following in itertools.pairwise(words)
        if following in followers and word.isidentifier() and word not in _TYPE_WORDS
    }
