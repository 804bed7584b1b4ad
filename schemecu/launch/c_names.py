"""How Scheme names are spelled in C."""

from __future__ import annotations

import re
from collections.abc import Sequence

_KEYWORD = re.compile(
    r"""alignas|alignof|and|and_eq|asm|auto|bitand|bitor|bool|break|case|catch|char|char(8|16|32)_t|class
    |co_(await|return|yield)|compl|concept|const|const(eval|expr|init)|(const|dynamic|reinterpret|static)_cast
    |continue|decltype|default|delete|do|double|else|enum|explicit|export|extern|false|float|for|friend|goto
    |if|inline|int|long|mutable|namespace|new|noexcept|not|not_eq|nullptr|operator|or|or_eq|private|protected
    |public|register|requires|return|short|signed|sizeof|static|static_assert|struct|switch|template|this
    |thread_local|throw|true|try|typedef|typeid|typename|typeof|union|unsigned|using|virtual|void|volatile
    |wchar_t|while|xor|xor_eq""",
    re.VERBOSE,
)
_LOWER_CASE_MACROS = ("errno", "linux", "stderr", "stdin", "stdout", "unix")


def c_name(name: str) -> str:
    """Every character that C does not allow becomes an underscore, and a keyword gets one at its end."""
    spelled = re.sub(r"[^A-Za-z0-9_]|^(?=[0-9]|$)", "_", name)
    return f"{spelled}_" if _KEYWORD.fullmatch(spelled) else spelled


def may_be_macro(name: str, context: str) -> bool:
    """Whether the compiler or `context`, which is C text and options, may define this C name."""
    defined = re.search(rf"(define\s+|-D\s*){name}\b", context)
    return name[0].isupper() or name in _LOWER_CASE_MACROS or bool(defined)


def renaming_hint(names: Sequence[str], text: str) -> str | None:
    """For C text that does not compile: the names that it never spells as C does."""
    words = set(re.findall(r"\w+", text))
    renamed = [f"{name} is {c_name(name)}" for name in names if c_name(name) not in (name, *words)]
    return f"in C, parameter {', and '.join(renamed)}" if renamed else None
