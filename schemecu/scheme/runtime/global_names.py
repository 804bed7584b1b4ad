"""How compiled code spells its globals. The first character of a name says what it stands for."""

from __future__ import annotations

from schemecu.values.atoms import symbol
from schemecu.values.errors import SchemeError

VARIABLE, SYMBOL, CHARACTER = "=", "'", "\\"
# Followed by a gate's number, a space and its unit's file: its counter, and what enters native code.
GATE, DOOR = "?", "!"
# A home is "top", a library's name such as "scheme/base", or this followed by a Python module's name.
PYTHON_HOME = "python:"
# How the homes of the evaluator's own modules start.
EVALUATOR_HOME = f"{PYTHON_HOME}schemecu.scheme."
TOP_HOME = "top"


def variable_name(key: str, home: str) -> str:
    """With an empty key, it names the dict of all the home's variables."""
    return f"{VARIABLE}{key} @{home}"


def variable_parts(name: str) -> tuple[str, str]:
    key, _, home = name[1:].rpartition(" @")
    return key, home


def spelling_of(key: str) -> str:
    """A name that a macro brought in is told apart by a suffix."""
    return key.partition("\t")[0]


def unbound(key: str) -> SchemeError:
    return SchemeError("unbound variable:", symbol(spelling_of(key)), kind="unbound")


# The operations on arrays that native code can make, if the array is a mutable one.
ARRAY_ACCESSES = ("array-ref", "array-set!", "array-shape", "array-size")
ARRAYS = "schemecu.arrays."


def is_array_access(name: str) -> bool:
    key, home = variable_parts(name)
    return key in ARRAY_ACCESSES and home.startswith(PYTHON_HOME + ARRAYS)
