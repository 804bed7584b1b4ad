"""The help for each name, read from the reference tables of the manual in docs/."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from schemecu.scheme.libraries.index import default_index, exporters
from schemecu.scheme.libraries.names import spelled
from schemecu.toolchain.shipped import DOCS
from schemecu.values.scalars import ELEMENT_TYPES

_ROW = re.compile(r"\|\s*(`.*?)(?<!\\)\|(.*)\|\s*$")
_CODE = re.compile(r"`([^`]+)`")
_LINK = re.compile(r"\[([^]]+)\]\([^)]+\)")


@dataclass(frozen=True)
class Entry:
    """`usage` is how the name is written in a call."""

    usage: str
    meaning: str
    page: str


def _names_in(usage: str) -> list[str]:
    """The name that a usage documents: its operator, which may be infix, or the whole of a bare name."""
    words = usage.strip("()").split()
    if "<<<" in words:
        return ["<<<", ">>>"]
    if not words or usage.startswith("((") or not (usage.startswith("(") or len(words) == 1):
        return []
    if re.fullmatch("[a-z]|[A-Z]+", words[0]):
        return []  # It stands for a name of the reader's own.
    return words[:1]


@cache
def _pages() -> dict[str, str]:
    return {page.name: page.read_text(encoding="utf-8") for page in sorted(Path(DOCS).glob("*.md"))}


def pages_naming(home: str) -> list[str]:
    """Where a library is described. R7RS's own are named in passing too often to tell."""
    naming = [page for page, text in _pages().items() if f"`{spelled(home)}`" in text]
    return [] if home.startswith("scheme/") else naming


def _is_standard(home: str) -> bool:
    """Whether a library is defined by a document other than the manual."""
    return home.startswith(("scheme/", "srfi/"))


@cache
def entries() -> dict[str, list[Entry]]:
    """Every name that stands in the first cell of a row. The last cell is its meaning."""
    found: dict[str, list[Entry]] = {}
    for page, text in _pages().items():
        for line in text.splitlines():
            if row := _ROW.match(line):
                last_cell = re.split(r"(?<!\\)\|", row[2])[-1]
                meaning = _LINK.sub(r"\1", last_cell).replace("`", "").replace("\\|", "|").strip()
                for usage in _CODE.findall(row[1].replace("\\|", "|")):
                    for name in _names_in(usage):
                        found.setdefault(name, []).append(Entry(usage, meaning, page))
    # The manual spells with f32 what there is for every element type.
    for name in [name for name in found if "f32" in name]:
        for tag in (each.tag for each in ELEMENT_TYPES):
            retyped = [
                Entry(each.usage.replace("f32", tag), each.meaning.replace("f32", tag), each.page)
                for each in found[name]
            ]
            found.setdefault(name.replace("f32", tag), retyped)
    # A bare word counts only if a library has such a name: tables of other things have words too.
    exported = {name for name, homes in exporters().items() if any(not _is_standard(home) for home in homes)}
    # A row that starts with a name from the report is an example of something else.
    standard = {name for name, home in default_index()[0].items() if home.startswith("scheme/")}
    found = {name: listed for name, listed in found.items() if name not in standard}
    for name, listed in found.items():
        calls = [entry for entry in listed if entry.usage.startswith("(")]
        listed[:] = calls or (listed if name in exported else [])
    return {name: listed for name, listed in found.items() if listed}
