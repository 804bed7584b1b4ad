"""Taking the host code out of an existing CUDA file, for NVRTC and the CPU device, which cannot compile it.

What is marked `__global__`, `__device__`, `__constant__` and so on stays, with the types and constants
that it names. The rest becomes blanks, so that lines and columns stay where they were. The user's
headers get the same treatment, in copies that are kept in the cache.
"""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from schemecu.toolchain import cache, declarations, headers, probe
from schemecu.toolchain.declarations import Declaration, Token
from schemecu.toolchain.diagnostics import CompileError
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.toolchain.source import Source, line_directive

_MARKS = frozenset(["__global__", "__device__", "__constant__", "__shared__", "__managed__"])
_CONSTANT = frozenset(["const", "constexpr", "consteval"])
_TYPE_WORDS = frozenset(["struct", "class", "union", "enum", "typedef", "using", "namespace", "concept"])
_TYPE_OR_CONSTEXPR = r"\b(struct|class|union|enum|constexpr)\b"
_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"\n]+)"|<(?P<angled>[^>\n]+)>)')
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)(.*)", re.DOTALL)
_WORD = re.compile(r"\w+")
_HOST_HEADER = re.compile(
    r"[a-z_]+$|(sys|bits|GL|nvtx3|experimental)/|(omp|mpi|nccl|nvml|nvrtc|nvToolsExt|cudnn|npp|stdarg)\.h$"
    r"|cu(rand|da_runtime_api|da_profiler_api|da_gl_interop)\.h$|cu(blas|fft|sparse|solver)"
)
# Standard headers that take long to compile, each with the words that show that device code uses it.
_COSTLY_HEADERS = {
    "algorithm": r"min|max|clamp",
    "array": r"array",
    "complex": r"complex",
    "functional": r"plus|minus|multiplies|less|greater|equal_to|invoke",
    "limits": r"numeric_limits",
    "tuple": r"\w*tuple\w*|tie",
    "type_traits": r"(is|remove|make)_\w+|(enable_if|conditional|decay|\w+_type)(_t)?|\w+_constant",
    "utility": r"(make_)?pair|move|forward|swap|exchange|declval|\w+_sequence",
}


@dataclass(frozen=True)
class Stripped:
    """`lost_names` were declared by the code that went; `lost_headers` says whether any header went."""

    text: str
    lost_names: frozenset[str]
    lost_headers: bool

    def explains(self, error: CompileError) -> bool:
        """Whether the error could be due to what was taken out. If it plainly is, its hint now says so."""
        if not error.errors:
            return False
        first = error.errors[0]
        if re.search("undefined|undeclared|not declared|no member", first.words):
            for name in re.findall(r"""["'](\w+)["']""", first.words):
                if name in self.lost_names:
                    error.hint = f"{name} is host code; a kernel can use it if it is marked __device__"
                    return True
        return self.lost_headers and "std::" in first.echoed


@dataclass(eq=False)
class _File:
    path: str | None
    text: str
    tokens: list[Token]
    directives: list[Token]
    # The user's own headers, and the names of other ones, by the directive that includes them.
    includes: dict[Token, _File | str] = field(default_factory=dict)
    declarations: list[Declaration] = field(default_factory=list)


class _Unit:
    """A source with the user's headers, split into declarations."""

    def __init__(self, source: Source, inputs: cache.Inputs) -> None:
        self.inputs = inputs
        options = headers.anchored(source.options, source.folder)
        self.search = [*headers.include_folders(options), *filter(None, [source.folder])]
        self.files: dict[str | None, _File] = {}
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

    def _read(self, path: str | None, text: str, folder: str | None) -> _File:
        self.files[path] = file = _File(path, text, *declarations.tokenize(text))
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
                for name in _declared_names(declaration):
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


def _declared_names(declaration: Declaration) -> set[str]:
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
        if following in followers and word.isidentifier()
    }


def _is_unneeded_header(name: str, words: set[str]) -> bool:
    library = name.partition("/")[0]
    if library in ("thrust", "cub"):
        return library not in words
    if name in _COSTLY_HEADERS:
        return "std" not in words or not any(re.fullmatch(_COSTLY_HEADERS[name], word) for word in words)
    if os.path.isfile(os.path.join(CUDA_KERNELS, "nvrtc", name)):
        return False
    is_c_header = not name.startswith(("cu", "coop")) and os.path.isfile(os.path.join("/usr/include", name))
    return bool(_HOST_HEADER.match(name)) or is_c_header


class _Writer:
    def __init__(self, unit: _Unit, entries: Iterable[str]) -> None:
        self.unit = unit
        self.kept, self.words = unit.needed(entries)
        self.copies: dict[_File, str] = {}
        self.lost_names: set[str] = set()
        self.lost_headers = False

    def text_of(self, file: _File) -> str:
        edits: list[tuple[Token, str]] = []
        for declaration in file.declarations:
            for lost in self.unit.host_members(declaration) if declaration in self.kept else [declaration]:
                self.lost_names.update(_declared_names(lost) if lost.outline else lost.words)
                edits += [(token, re.sub(r"[^\n]", " ", token.text)) for token in lost.tokens]
        for directive, included in file.includes.items():
            lines = "\n" * directive.text.count("\n")
            if not isinstance(included, str):
                edits.append((directive, self._directive_for(included) + lines))
            elif _is_unneeded_header(included, self.words):
                self.lost_headers = True
                edits.append((directive, lines))
        pieces, done = [], 0
        for token, replacement in sorted(edits, key=lambda edit: edit[0].start):
            pieces += [file.text[done : token.start], replacement]
            done = token.end
        return "".join(pieces) + file.text[done:]

    def _directive_for(self, file: _File) -> str:
        if file not in self.copies:
            # A header that leads back to itself has a guard, which would make that include empty.
            self.copies[file] = ""
            text = line_directive(file.path or "", 1) + self.text_of(file) + "\n"
            path = cache.keep(text.encode(errors="surrogateescape"), ".h")
            self.unit.inputs.add_product(path)
            self.copies[file] = headers.include_directive(path)
        return self.copies[file]


def strip_host_code(source: Source, inputs: cache.Inputs) -> Stripped:
    unit = _Unit(source, inputs)
    functions = [each for each in unit.all_declarations() if each.is_function]
    for entry in source.entries:
        named = [each for each in functions if each.function_name == entry.partition("<")[0].strip()]
        # To the host's compiler, a kernel is a function like any other.
        if named and not any(unit.kernel_marks.intersection(each.outline) for each in named):
            raise probe.not_a_kernel(entry, source.name)
    writer = _Writer(unit, source.entries)
    text = writer.text_of(unit.top)
    return Stripped(text, frozenset(writer.lost_names), writer.lost_headers)


def _cache_key(what: str, source: Source) -> str:
    return cache.key(
        what, cache.toolchain_stamp(), source.text, source.entries, source.options, source.folder
    )


def device_only(source: Source) -> Source:
    """The source without its host code."""
    entry = _cache_key("device code", source)
    text = cache.load(entry)
    if text is None:
        inputs = cache.Inputs()
        text = strip_host_code(source, inputs).text
        cache.store(entry, text, inputs)
    return replace(source, text=text)


def declared_kernels(source: Source) -> dict[str, tuple[bool, list[str]]]:
    """The kernels that seem to be there, by qualified name.

    With each comes whether that name is enough, as it is not for a template or an overload, and the names
    of its parameters.
    """
    entry = _cache_key("kernels", source)
    kernels: dict[str, tuple[bool, list[str]]] | None = cache.load(entry)
    if kernels is None:
        kernels, inputs = {}, cache.Inputs()
        unit = _Unit(source, inputs)
        for each in unit.all_declarations():
            if each.is_function and "{" in each.outline and unit.kernel_marks.intersection(each.outline):
                name = each.function_name
                kernels[name] = ("template" not in each.outline and name not in kernels, each.parameter_names)
        cache.store(entry, kernels, inputs)
    return kernels
