"""What the compiler may assume about a variable of another library, or of a Python module.

A fact is None, or a tuple that `marshal` takes:

    ("procedure", bounces, effect), and for the standard library the clauses that may be inlined
    ("mutable",)
    ("record-accessor", class name, slot), and its kin
"""

from __future__ import annotations

from schemecu.scheme.runtime.global_names import EVALUATOR_HOME
from schemecu.scheme.runtime.namespace import python_primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MUTABLE = ("mutable",)
# What a call may do: nothing that concerns its caller's frame; use a device or memory that the caller's
# dead variables would hold; capture the continuation.
QUIET, OPAQUE, CAPTURES = range(3)
# All of the evaluator's own modules are quiet, but for these.
_NOT_QUIET = ("numeric_vectors", "subvectors", "serialization", "system", "environments", "global_variables")
# By home and key. Cached libraries bring those of the modules that they import, which then need not load.
python_facts: dict[str, dict[str, Any]] = {}


def _fact(name: str, value: object, effect: int) -> Any:
    tail_calls = getattr(value, "tail_calls", None)
    # call/cc must be called like an unknown procedure, to see its own use in tail position.
    if tail_calls is None or name == "call-with-current-continuation":
        return None
    return "procedure", tail_calls, CAPTURES if tail_calls else effect


def facts_of_module(home: str) -> dict[str, Any]:
    if home not in python_facts:
        effect = QUIET if home.startswith(EVALUATOR_HOME) and not home.endswith(_NOT_QUIET) else OPAQUE
        table = python_primitives(home)
        python_facts[home] = {name: _fact(name, value, effect) for name, value in table.items()}
    return python_facts[home]
