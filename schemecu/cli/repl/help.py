"""What can be told about a name: from the manual, or else from its value."""

from __future__ import annotations

import inspect
import textwrap
from difflib import get_close_matches

from schemecu.cli.repl import manual
from schemecu.cli.repl.display import shown
from schemecu.scheme import core
from schemecu.scheme.expander.syntax import Binding, Keyword
from schemecu.scheme.libraries.importing import syntax_of
from schemecu.scheme.libraries.index import exporters, public_libraries
from schemecu.scheme.libraries.names import spelled
from schemecu.scheme.libraries.world import SHIPPED
from schemecu.scheme.reflect import core_of
from schemecu.scheme.runtime.stack import deeply
from schemecu.scheme.toplevel import TopLevel
from schemecu.toolchain.shipped import DOCS
from schemecu.values.atoms import symbol
from schemecu.values.errors import SchemeError
from schemecu.values.primitives import primitive_name


def _parameters(procedure: object) -> list[list[str]]:
    """The parameters of each way to call a procedure, as far as they are known."""
    if code := core_of(procedure):
        clauses = code.clauses if isinstance(code, core.CaseLambda) else (code,)
        return [
            [each.name for each in clause.parameters] + ([clause.rest.name, "..."] if clause.rest else [])
            for clause in clauses
        ]
    if kernel := getattr(procedure, "kernel", None):
        return [[parameter.name for parameter in kernel.passed]]
    if not (primitive_name(procedure) and inspect.isfunction(procedure)):
        return []
    words = []
    for parameter in inspect.signature(procedure).parameters.values():
        name = parameter.name.strip("_").replace("_", "-")
        if parameter.kind is parameter.VAR_POSITIONAL:
            words += [name, "..."]
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            words.append(name if parameter.default is parameter.empty else f"[{name}]")
    return [words]


def _calls(name: str, procedure: object) -> list[str]:
    return [f"({' '.join([name, *map(str.upper, words)])})" for words in _parameters(procedure)]


def _shapes(top: TopLevel, name: str) -> list[str]:
    binding = top.session.expander.scope.lookup(symbol(name)) if top.is_syntax(name) else None
    return binding.shapes() if isinstance(binding, Keyword) else []


def _is_own(top: TopLevel, name: str) -> bool:
    """Whether the user has defined the name, so that what the manual says of it no longer holds."""
    return symbol(name) in top.session.expander.scope.bindings


def _entries(top: TopLevel, name: str) -> list[manual.Entry]:
    return [] if _is_own(top, name) else manual.entries().get(name, [])


def usage(top: TopLevel, name: str) -> str | None:
    """How to call something, in one line."""
    if entries := _entries(top, name):
        return entries[0].usage if entries[0].usage != name else None
    try:
        return "  ".join(_shapes(top, name)[:1] or _calls(name, top.get(name))) or None
    except SchemeError:
        return None


def _from_value(top: TopLevel, name: str, width: int) -> list[str]:
    if top.is_syntax(name):
        return [*_shapes(top, name), f"{name} is syntax."]
    value = top.get(name)
    lines = _calls(name, value) or [f"{name} is {shown(value, width)}"]
    if _is_own(top, name) and (code := core_of(value)):
        lines.append(f"Defined at {code.position}.")
    return lines


def _origins(top: TopLevel, name: str) -> list[str]:
    """The shipped library that gives a name its meaning here; if it has none, all that have it."""
    homes = [] if _is_own(top, name) else exporters().get(name, [])
    if name not in top.names():
        return homes
    binding = deeply(lambda: top.session.expander.scope.imported(name))
    return [home for home in homes if home in SHIPPED.libraries and _exports(top, home).get(name) == binding][
        :1
    ]


def _exports(top: TopLevel, home: str) -> dict[str, Binding]:
    return deeply(lambda: syntax_of(top.world.library(top.world.replaced.get(home, home)))[1])


def _importing(home: str) -> TopLevel:
    top = TopLevel()
    top.evaluate(f"(import {spelled(home)})", "<help>")
    return top


def _defined_by(home: str) -> str:
    family, _, rest = home.partition("/")
    return {"scheme": ", as R7RS defines it", "srfi": f", as SRFI {rest} defines it"}.get(family, "")


def describe(top: TopLevel, name: str, width: int) -> str:
    names, entries, homes = top.names(), _entries(top, name), _origins(top, name)
    lines = []
    for entry in entries:
        lines += [
            entry.usage,
            textwrap.fill(entry.meaning, width, initial_indent="  ", subsequent_indent="  "),
        ]
    if not entries and (name in names or homes):
        lines = _from_value(top if name in names else _importing(homes[0]), name, width)
    if homes and name not in names:
        lines.append(f"To use {name}, first {' or '.join([f'(import {spelled(home)})' for home in homes])}.")
    elif homes:
        lines.append(f"From {spelled(homes[0])}{_defined_by(homes[0])}.")
    pages = [entry.page for entry in entries] or (manual.pages_naming(homes[0]) if homes else [])
    lines += [f"See {DOCS}/{page}" for page in dict.fromkeys(pages)]
    if not lines:
        close = get_close_matches(name, {*names, *manual.entries(), *exporters()}, 1)
        hint = f"did you mean {close[0]}?" if close else f"try ,apropos {name}"
        raise SchemeError(f"nothing is called {name}", hint=hint)
    return "\n".join(lines)


def describe_library(top: TopLevel, home: str, width: int) -> str:
    """What a library is for, if it is shipped, and its names. Its body does not run."""
    names = " ".join(sorted(_exports(top, home)))
    listed = textwrap.fill(names, width, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
    return f"{textwrap.fill(public_libraries().get(home, spelled(home)), width)}\n{listed}"


def apropos(top: TopLevel, word: str, width: int) -> str:
    """The names that hold a word, and then those whose help does. One that is not visible has its library."""
    word, entries, visible = word.casefold(), manual.entries(), set(top.names())

    def summary(name: str) -> list[str]:
        homes = [] if name in visible else exporters().get(name, [])
        return [*map(spelled, homes), *[entry.meaning for entry in _entries(top, name)[:1]]]

    found = sorted(name for name in {*visible, *entries, *exporters()} if word in name.casefold())
    found += [name for name in sorted(entries.keys() - found) if word in entries[name][0].meaning.casefold()]
    rows = [(name, " ".join(summary(name))) for name in found]
    rows += [
        (spelled(home), purpose) for home, purpose in public_libraries().items() if word in purpose.casefold()
    ]
    column = max([len(name) for name, _ in rows], default=0) + 2
    lines = [(name.ljust(column) + text).rstrip() for name, text in rows]
    fitted = [line if len(line) <= width else line[: width - 3] + "..." for line in lines]
    return "\n".join(fitted) or f"No name or help has {word!r} in it."
