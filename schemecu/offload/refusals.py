"""What cannot run on the device, why not, and what to write instead."""

from __future__ import annotations

import re

from schemecu.values.errors import SchemeError


class Refusal(SchemeError):
    """Code is outside the subset that runs on the device."""


class NonTailRecursion(Refusal):
    """A procedure calls itself, and has work left to do afterwards."""


class ChangingArray(Refusal):
    """A variable that `set!` names would have to hold arrays, lists or procedures."""


RATIO_HINT = "use quotient for an integer result, or make an operand a float with inexact or ->f32"
FRACTION_HINT = "make it an integer with floor or round, or a float with inexact"

# The forms that users write, by the procedures that they expand into.
_FORMS = {
    "call-guarded": "guard",
    "evaluate-c-form": "c-lambda",
    "make-record-class": "define-record-type",
    "run-parallel-for": "parallel-for",
    "run-parallel-reduction": "parallel-for",
    "stack-copies": "map",
}

# Each row: a pattern for names, why they cannot run, and what to do. The first that matches is taken.
_REASONS = (
    (
        r"call/cc|call-with-(current|escape)-continuation|dynamic-wind",
        "the device has no continuations",
        "to leave a loop early, write it as a named let and stop calling it",
    ),
    (
        r"raise(-continuable)?|with-exception-handler|.*guard.*|error-object.*",
        "the device has no exception handlers",
        "signal with (error MESSAGE IRRITANT ...), and put the guard around the launch",
    ),
    (
        r"(read|write|peek|open|close|flush|load|print|pretty)(-.*)?|.*-(port|file)\??|file-.*",
        "the device has no input, ports or files",
        "print with display, write and newline, or store the values in a numeric vector",
    ),
    (
        r".*(string|symbol|char).*",
        "the device has no strings or characters, and makes no symbols",
        "work with numbers there, and turn them into text on the host",
    ),
    (r"numerator|denominator|rationalize", "the device has no ratios", RATIO_HINT),
    (
        r"(make-|.*->)?(byte|([sufc]|bf)\d+)?vector(-(copy|append|map))?",
        "it allocates, and the device has no heap",
        "make the vector on the host, or use (local-vector 'TYPE N) for scratch space",
    ),
    (
        r"cons\*?|c[ad]+r|set-c[ad]r!|.*list.*|append|reverse|length|map|for-each|iota|filter|fold.*|reduce"
        r"|sort|ass(q|v|oc)|.*hash-table.*|.*promise.*|force|stack-copies",
        "lists and other linked data need allocation, and the device has no heap",
        "use multiple values, a record of numbers, a numeric vector or an array operation",
    ),
    (
        r"random-(integer|real|source.*)",
        "it keeps its state on the host",
        "use (random-at SEED INDEX), with a different index for each number",
    ),
    (r"evaluate-c-form", "the device makes no procedures of C", "define it outside, and call it by name"),
    (r"make-record-class", "the device makes no types", "define the type outside the device's code"),
    (r"make-parameter|.*parameteriz.*", "the device has no parameters", "pass the value as an argument"),
    (
        r"run-parallel-.*|cuda-launch|make-kernel",
        "code on the device cannot launch more",
        "give one parallel-for up to three variables, or write the inner loop with do",
    ),
)


def reason_for(name: str) -> tuple[str, str] | None:
    """Why the standard procedure of this name cannot run, and a hint."""
    return next(((why, hint) for pattern, why, hint in _REASONS if re.fullmatch(pattern, name)), None)


def explain(name: str) -> tuple[str, str]:
    """The message and the hint for calling a procedure that has no meaning on the device."""
    why, hint = reason_for(name) or (
        "it exists only on the host",
        "call it beforehand, and let the device's code use the result",
    )
    return f"{_FORMS.get(name, name)} cannot run on the device: {why}", hint
