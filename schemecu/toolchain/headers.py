"""Which files a compilation depends on: the headers that it read, and those that would shadow them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from schemecu.toolchain.cache import Inputs
from schemecu.toolchain.shipped import CUDA_KERNELS
from schemecu.values.errors import SchemeError

# These options name a file or folder, either in the same word or in the next.
_PATH_OPTIONS = (
    "-isystem",
    "-iquote",
    "-idirafter",
    "-include",
    "--include-path=",
    "--pre-include=",
    "-I",
    "-L",
)
_SYNONYMS = {"--include-path=": "-I", "--pre-include=": "-include"}
_MACRO_OPTION = re.compile(
    r"(?:-(?P<short>[DU])|--(?P<long>define|undefine)-macro=)(?P<name>[^=]+)(?:=(?P<value>.*))?"
)
# The compilers' built-in headers may ask about these.
_EARLY_MACRO = re.compile(r"-[DU](NDEBUG|_\w+|CUDA\w+)(=\w*)?", re.ASCII)
_FOLDER_OPTIONS = ("-isystem", "-iquote", "-idirafter", "-I")
_GAP = r"(?:[ \t]|\\\n|/\*.*?\*/)*"
_MENTIONED = re.compile(rf'(?:#{_GAP}include|__has_include\s*\(){_GAP}(["<])((?<=")[^"\n]+|[^>\n]+)')
_COMPUTED = re.compile(rf"^{_GAP}#{_GAP}include{_GAP}\w", re.MULTILINE)
_SYSTEM_FOLDER = re.compile(
    r"/usr/(local/)?(include/|lib/gcc|lib/llvm|cuda)|/opt/cuda"
    # NVIDIA's Python packages, wherever they are installed.
    r"|.*/nvidia/cu(\d+|da_(runtime|cccl|nvcc|nvrtc)|blas|fft|rand|sparse|solver|dnn)/"
)
_ASKED_FOR = re.compile(r'__has_include\s*\(\s*["<]([^">\n]+)')


def anchored(options: Sequence[str], folder: str | None) -> list[str]:
    """The options, each path joined to its option and made absolute. Relative paths start at `folder`.

    A forced include that is not there keeps its name, for the compiler to seek as it does any header.
    """
    if any("\0" in option for option in options):
        raise SchemeError("a compiler option contains a null character", kind="compile")
    base = os.path.abspath(folder or ".")
    result = []
    words = iter(options)
    for word in words:
        if f"{word}=" in _PATH_OPTIONS:
            word += "="
        if word in ("-D", "-U"):
            word += next(words, "")
        option = next((each for each in _PATH_OPTIONS if word.startswith(each)), None)
        if option is None:
            is_input = word.endswith((".a", ".o", ".so", ".c", ".cc", ".cpp")) and not word.startswith("-")
            result.append(os.path.join(base, word) if is_input else word)
            continue
        path = word[len(option) :] or next(words, "")
        option = _SYNONYMS.get(option, option)
        absolute = os.path.normpath(os.path.join(base, path))
        result.append(option + (path if option == "-include" and not os.path.isfile(absolute) else absolute))
        shipped = os.path.join(CUDA_KERNELS, path)
        if option == "-I" and not os.path.isabs(path) and os.path.isdir(shipped):
            result.append(option + shipped)
    return result


def include_folders(options: Sequence[str]) -> list[str]:
    """The folders that anchored options add to the search for headers."""
    return [word[len(option) :] for word in options for option in _FOLDER_OPTIONS if word.startswith(option)]


def forced_includes(options: Sequence[str]) -> list[str]:
    return [word.removeprefix("-include") for word in options if word.startswith("-include")]


def as_directives(options: Sequence[str]) -> tuple[str, list[str]]:
    """Text that does what the anchored macro and include options ask, and the other options.

    As text, a macro may have any value, and a short name such as T cannot break the built-in headers.
    """
    lines, others = [], []
    for option in options:
        macro = _MACRO_OPTION.fullmatch(option.replace("\n", " "))
        if not macro or _EARLY_MACRO.fullmatch(option):
            others.append(option)
        elif macro["short"] == "D" or macro["long"] == "define":
            lines.append(f"#define {macro['name']} {'1' if macro['value'] is None else macro['value']}")
        else:
            lines.append(f"#undef {macro['name']}")
    lines += map(include_directive, forced_includes(others))
    return "".join(f"{line}\n" for line in lines), [each for each in others if not forced_includes([each])]


def resolve(name: str, folders: Iterable[str], inputs: Inputs) -> str | None:
    """The file that an include finds. The places where it was not are noted."""
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return os.path.realpath(path) if ".." in name else path
        inputs.add_missing(path)
    return None


def scan(inputs: Inputs, text: str, folder: str | None, search: Sequence[str]) -> None:
    """Notes every header that text may include, whatever its `#if`s say, for compilers that do not tell.

    The toolkit's own headers change together, so those that are included directly stand for the rest.
    """
    if _COMPUTED.search(text):
        inputs.known = False
    for bracket, name in _MENTIONED.findall(text):
        path = resolve(name, [folder, *search] if folder and bracket == '"' else search, inputs)
        if path and path not in inputs.files:
            inputs.add(path)
            # A library installed by hand may change in any of its files.
            if inputs.known and (not is_system(path) or path.startswith("/usr/local/include/")):
                scan(inputs, read_text(path), os.path.dirname(path), search)


def include_directive(path: str) -> str:
    return f"#include <{path}>" if '"' in path else f'#include "{path}"'


def is_system(path: str) -> bool:
    """Whether a header belongs to the operating system or the CUDA toolkit."""
    return bool(_SYSTEM_FOLDER.match(path))


def read_text(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        return file.read()


def read_dependency_file(path: str) -> list[str]:
    """The prerequisites in a makefile that `-MD` wrote; none if it wrote nothing."""
    if not os.path.exists(path):
        return []
    rule = read_text(path).replace("\\\n", " ").partition(":")[2]
    words = re.findall(r"(?:\\[ #]|[^ \t\n])+", rule)
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def record(inputs: Inputs, text: str, included: Iterable[str], folders: Sequence[str]) -> None:
    """Notes the files that were read, and each place where a new file could be found in their stead.

    A compiler tells which files it read but not how they were spelled, so every tail of a path counts.
    """
    watched = set(folders)
    tails = {tuple(name.split("/")) for name in _ASKED_FOR.findall(text)}
    for path in dict.fromkeys(included):
        inputs.add(path)
        parts = path.split("/")
        tails.update(tuple(parts[start:]) for start in range(1, len(parts)))
        if inputs.known and not is_system(path):
            watched.add(os.path.dirname(path))
            tails.update(tuple(name.split("/")) for name in _ASKED_FOR.findall(read_text(path)))
    for folder in watched:
        _record_missing(inputs, folder, tails)


def _record_missing(inputs: Inputs, folder: str, tails: set[tuple[str, ...]]) -> None:
    try:
        present = {*os.listdir(folder), ".", ".."}
    except OSError:
        inputs.add_missing(folder.rstrip("/"))
        return
    deeper: dict[str, set[tuple[str, ...]]] = {}
    for first, *rest in tails:
        if first and first not in present:
            inputs.missing.setdefault(folder, set()).add(first)
        elif first and rest:
            deeper.setdefault(first, set()).add(tuple(rest))
    for name, rests in deeper.items():
        if os.path.isdir(path := os.path.join(folder, name)):
            _record_missing(inputs, path, rests)
