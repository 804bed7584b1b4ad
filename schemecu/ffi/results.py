"""The C by which a `c-lambda` gives its result: `___return`, `___result` and `___AT_END`."""

from __future__ import annotations

import re

from schemecu.ffi.c_types import CType, Route, Void
from schemecu.ffi.foreign import ByValue

_DELIVER = "___scheme->___deliver(___values);"
# It holds every integer of 64 bits, signed or not, so a result can be tested before it is narrowed.
_WIDE = "long double"
_READS_RESULT = re.compile(r"\b___result\b(?!\s*=[^=])")
# A statement that only adds to the result. That wants an integer type, which truncates at each step.
_COUNTING = re.compile(
    r"(?:^|(?<=[;{})])|(?<=\belse))\s*"
    r"(?:___result\s*[-+]=|(?:___result\s*(?:\+\+|--)|(?:\+\+|--)\s*___result)\s*(?=;))",
    re.MULTILINE,
)
_WIDE_COUNTER = "__int128"


def returning(result: CType, call: str) -> list[str]:
    """The lines that return the value of a call."""
    return [f"  {call};"] if isinstance(result, Void) else [_return_macro(result), f"  ___return({call});"]


def around_body(result: CType, body: str) -> tuple[list[str], list[str]]:
    """The lines that go before and after a user's body."""
    # ___AT_END may be defined below a ___return, which must then jump to the end. Without it there is no
    # jump, since C++ forbids one past a declaration.
    jumps = "___AT_END" in body
    before = [_jump_macro(result) if jumps else _return_macro(result)]
    after = []
    # A C++ class may have no value to start with.
    needs_variable = jumps or "___result" in body or not isinstance(result, ByValue)
    if needs_variable and not isinstance(result, Void):
        before += _result_variables(result, body)
        after += _final_delivery(result)
    if jumps:
        after += ["  ___end: ;", "#ifdef ___AT_END", "  ___AT_END", "#endif"]
    return [*before, "  {"], [*after, "  }"]


def _returned(result: CType) -> str:
    """The argument of `___return`. C++ would refuse a pointer that is const, or is void, without a cast."""
    if result.member != "___address" or isinstance(result, ByValue):
        return "(__VA_ARGS__)"
    return f"___POINTER_CAST({result.spelling}, (__VA_ARGS__))"


def _delivery(result: CType, variable: str) -> str:
    if result.result_range:
        low, high = result.result_range
        fits = f"{variable} > {low - 1}.0L && {variable} < {high + 1}.0L"
        narrowed = _stored(result, f"({'long long' if low else 'unsigned long long'}){variable}")
        return f"if ({fits}) {{ {narrowed} }} else ___scheme->___refuse(0, {variable});"
    return _stored(result, variable)


def _stored(result: CType, value: str) -> str:
    stored = result.write("___values[0]", value)
    return f"{stored} {_DELIVER}" if result.route is Route.PYTHON else stored


def _returning_statements(result: CType) -> str:
    type_ = _WIDE if result.result_range else result.variable_type
    return f"{type_} ___returned = {_returned(result)}; {_delivery(result, '___returned')}"


def _return_macro(result: CType) -> str:
    if isinstance(result, Void):
        return "#define ___return return"
    return f"#define ___return(...) do {{ {_returning_statements(result)} return; }} while (0)"


def _jump_macro(result: CType) -> str:
    """It delivers before it jumps, since the jump may leave the block that the result points into."""
    if isinstance(result, Void):
        return "#define ___return goto ___end"
    statements = [f"___result = {_returned(result)};", *map(str.strip, _final_delivery(result))]
    if result.result_range:
        statements = [_returning_statements(result), "___result = ___returned;"]
    return f"#define ___return(...) do {{ {' '.join(statements)} goto ___end; }} while (0)"


def reads_result(body: str) -> bool:
    return bool(_READS_RESULT.search(body))


def _result_type(result: CType, body: str) -> str:
    """A body that looks at `___result` needs it to have its own type. Otherwise it is too wide to wrap."""
    rest, counts = _COUNTING.subn("", body)
    if not result.result_range or _READS_RESULT.search(rest):
        return result.variable_type
    return _WIDE_COUNTER if counts else _WIDE


def _result_variables(result: CType, body: str) -> list[str]:
    if isinstance(result, ByValue):
        return [f"  {result.spelling} ___result = ___ZERO;", "  void *___result_voidstar = 0;"]
    if result.member == "___address":
        return [
            f"  union {{ {result.spelling} ___typed; void *___untyped; }} ___either = {{0}};",
            "#define ___result ___either.___typed",
            "#define ___result_voidstar ___either.___untyped",
        ]
    return [f"  {_result_type(result, body)} ___result = 0;"]


def _final_delivery(result: CType) -> list[str]:
    if not isinstance(result, ByValue):
        return [f"  {_delivery(result, '___result')}"]
    # Older code makes the copy on the heap by itself.
    return [
        "  ___values[0].___address = ___result_voidstar ? ___result_voidstar : ___HEAP_COPY(___result);",
        f"  ___values[0].___release = {result.release_code or '___HEAP_RELEASE(___result)'};",
        f"  {_DELIVER}",
    ]
