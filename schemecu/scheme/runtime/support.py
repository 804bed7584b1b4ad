"""The names that compiled code may use besides Scheme variables: this module's, and Python's builtins."""

from __future__ import annotations

from math import cos, exp, log, sin, sqrt

from schemecu.scheme.runtime.global_names import unbound, variable_parts
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.runtime.trampoline import bounce, step
from schemecu.values.atoms import CHARS, EOF, NIL, TRUE, UNSPECIFIED, Char, Constant, Symbol
from schemecu.values.data import MultipleValues, Pair, String, Vector, from_list, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import NUMBER_TYPES
from schemecu.values.numeric_vectors import NumericVector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = [
    "CHARS",
    "EOF",
    "NIL",
    "NUMBER_TYPES",
    "TRUE",
    "UNSPECIFIED",
    "Char",
    "MultipleValues",
    "Pair",
    "String",
    "Symbol",
    "Vector",
    "bounce",
    "cos",
    "exp",
    "log",
    "registers",
    "sin",
    "sqrt",
    "to_list",
]

# How Python refuses an integer that is too large for a float: in arithmetic, and in a vector's memory.
OVERFLOWS = (OverflowError, ValueError)
# The commonest types that `released` would give back. A list is a box.
PLAIN_TYPES = NUMBER_TYPES | {Pair, Symbol, String, Char, Vector, Constant, list, type(None), type(bounce)}
_SHORT_VECTOR = 1000
_VARIADIC = 0x04


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def arity(function: Any) -> tuple[int, int | None]:
    """The least and the most arguments that a Python function takes; None if there is no most."""
    code = function.__code__
    least = code.co_argcount - len(function.__defaults__ or ())
    return least, None if code.co_flags & _VARIADIC else code.co_argcount


def unpack(result: Any, count: int, has_rest: object = None) -> tuple[Any, ...]:
    """The values that a `let-values` clause receives."""
    values = result.values if type(result) is MultipleValues else (result,)
    if len(values) < count or (len(values) > count and not has_rest):
        wanted = f"{'at least ' if has_rest else ''}{counted(count, 'value')}"
        raise SchemeError(f"expected {wanted}, got {len(values)}{':' if values else ''}", *values)
    return values


def rest_list(arguments: tuple[Any, ...]) -> Any:
    """For the few arguments that are usual, counting down is quicker than the iterator in `to_list`."""
    result: Any = NIL
    index = len(arguments)
    while index:
        index -= 1
        pair = Pair()
        pair.car = arguments[index]
        pair.cdr = result
        result = pair
    return result


def spread(primitive: Any, items: Any) -> Any:
    """`apply`, for a primitive that takes any positive number of arguments and makes no tail call."""
    if type(items) is Pair and type(rest := items.cdr) is Pair:
        if rest.cdr is NIL:
            return primitive(items.car, rest.car)
        if type(last := rest.cdr) is Pair and last.cdr is NIL:
            return primitive(items.car, rest.car, last.car)
    arguments = from_list("apply", items)
    # If it needs an argument, `step` is where the error is explained.
    return primitive(*arguments) if arguments else step((primitive,))


def no_clause(name: Symbol, counts: String, arguments: tuple[Any, ...]) -> Any:
    raise SchemeError(f"{name.name}: expected {counts.text} arguments, got {len(arguments)}", kind="arity")


def released(value: Any) -> Any:
    """What a dead variable keeps for a backtrace: its value, unless that may hold much device memory."""
    if isinstance(value, NumericVector):
        words = f"{value.element_type.tag}vector of {value.length}"
        return value if value.length <= _SHORT_VECTOR else Constant("", f"#<{words}, released>")
    is_plain = type(value).__module__.startswith(("schemecu.scheme.", "schemecu.values."))
    return value if is_plain else Constant("", f"#<{type(value).__name__.lower()}, released>")


def unbox(box: list[Any], name: Any = None) -> Any:
    if not box:
        raise SchemeError("variable used before its definition:", name, hint="define it earlier")
    return box[0]


def variable_of(variables: dict[str, Any], name: str) -> Any:
    if name not in variables:
        raise unbound(variable_parts(name)[0])
    return variables[name]


def is_instance(value: object, record_class: type) -> Any:
    return TRUE if type(value) is record_class else None
