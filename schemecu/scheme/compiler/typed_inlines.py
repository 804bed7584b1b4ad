"""The templates of the `fx` and `fl` operations, in the notation of `inlines`.

Each tests its operands' types, unless their kinds are known. The kind of its result always is.
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import FOLDED, INLINES, Inline
from schemecu.values.fixnums import GREATEST, LEAST

# Python compares integers of one digit without a call.
_ONE_DIGIT = (1 << 30) - 1
_INTEGERS = "is_int(a) and is_int(b)"
_FLOATS = "is_float(a) and is_float(b)"
_ORDERS = {"=": "==", "<": "<", ">": ">", "<=": "<=", ">=": ">="}
_SIGNS = {"zero?": "a == 0", "positive?": "a > 0", "negative?": "a < 0"}


def _like(*kinds: int) -> int:
    """The kind of an integer result that is negative only if an operand is."""
    return all(kinds) and (ir.INTEGER if any(kind & ir.NEGATIVE for kind in kinds) else ir.NATURAL)


def _fitting(value: str, test: str, is_signed: bool = False) -> Inline:
    signs = "False" if is_signed else "is_natural(a) and is_natural(b)"
    small = f"(total := {value}) < {_ONE_DIGIT} and ({signs} or total > -{_ONE_DIGIT})"
    template = f"total if {test} and ({small} or {LEAST} <= total <= {GREATEST}) else slow"
    return Inline(template, ir.INTEGER if is_signed else _like)


def _wrapped(value: str) -> Inline:
    template = f"(({value}) + {-LEAST} & {GREATEST - LEAST}) - {-LEAST} if {_INTEGERS} else slow"
    return Inline(template, ir.INTEGER)


def _float(value: str, test: str = "is_float(a)") -> Inline:
    return Inline(f"{value} if {test} else slow", ir.FLOAT)


def _test(value: str, test: str) -> Inline:
    return Inline(f"{value} if {test} else slow is not None", test=True)


_DIVISIBLE = f"{_INTEGERS} and is_natural(a) and positive(b)"
_TYPED: dict[tuple[str, int], Inline] = {
    ("fx+", 2): _fitting("a + b", _INTEGERS),
    ("fx*", 2): _fitting("a * b", _INTEGERS),
    ("fx-", 2): _fitting("a - b", _INTEGERS, is_signed=True),
    ("fx-", 1): _fitting("-a", "is_int(a)", is_signed=True),
    ("fxabs", 1): _fitting("-a if a < 0 else a", "is_int(a)", is_signed=True),
    ("fxsquare", 1): _fitting("a * a", "is_int(a)", is_signed=True),
    **{(f"fxwrap{sign}", 2): _wrapped(f"a {sign} b") for sign in "+-*"},
    ("fxquotient", 2): Inline(f"a // b if {_DIVISIBLE} else slow", _like),
    ("fxremainder", 2): Inline(f"a % b if {_DIVISIBLE} else slow", _like),
    ("fxmodulo", 2): Inline(f"a % b if {_INTEGERS} and positive(b) else slow", lambda _, kind: _like(kind)),
    ("fxmin", 2): Inline(f"(a if a < b else b) if {_INTEGERS} else slow", _like),
    ("fxmax", 2): Inline(f"(a if a > b else b) if {_INTEGERS} else slow", _like),
    # Of all Scheme values, only integers have these operators.
    ("fxand", 2): INLINES["bitwise-and", 2],
    ("fxior", 2): Inline("a | b", _like),
    ("fxxor", 2): Inline("a ^ b", _like),
    ("fxnot", 1): Inline("~a", ir.INTEGER),
    ("fxarithmetic-shift-left", 2): _fitting("a << b", f"{_INTEGERS} and is_natural(b) and b < 64"),
    ("fxarithmetic-shift-right", 2): Inline("a >> b", _like),
    ("fxeven?", 1): Inline("not a & 1", test=True),
    ("fxodd?", 1): Inline("a & 1", test=True),
    ("fixnum?", 1): Inline(f"is_int(a) and {LEAST} <= a <= {GREATEST}", test=True),
    **{(f"fx{name}", 2): _test(f"a {sign} b", _INTEGERS) for name, sign in _ORDERS.items()},
    **{(f"fl{name}", 2): _test(f"a {sign} b", _FLOATS) for name, sign in _ORDERS.items()},
    **{(f"fx{name}", 1): _test(value, "is_int(a)") for name, value in _SIGNS.items()},
    **{(f"fl{name}", 1): _test(f"{value}.0", "is_float(a)") for name, value in _SIGNS.items()},
    **{(f"fl{sign}", 2): _float(f"a {sign} b", _FLOATS) for sign in "+-*"},
    ("fl/", 2): _float("a / b", f"{_FLOATS} and nonzero(b)"),
    ("fl-", 1): _float("-a"),
    ("flabs", 1): _float("abs(a)"),
    ("flsquare", 1): _float("a * a"),
    ("flmin", 2): _float("(a if a < b or a != a else b)", _FLOATS),
    ("flmax", 2): _float("(a if a > b or a != a else b)", _FLOATS),
    ("flsqrt", 1): _float("sqrt(a)", "is_float(a) and a >= 0.0"),
    ("flsin", 1): _float("sin(a)", "is_float(a) and a - a == 0.0"),
    ("flcos", 1): _float("cos(a)", "is_float(a) and a - a == 0.0"),
    ("flexp", 1): _float("exp(a)", "is_float(a) and a < 709.0"),
    ("fllog", 1): _float("log(a)", "is_float(a) and a > 0.0"),
    ("flonum?", 1): Inline("is_float(a) or type(a) is not int and slow is not None", test=True),
    ("fixnum->flonum", 1): _float("a + 0.0", f"is_int(a) and -{_ONE_DIGIT} < a < {_ONE_DIGIT}"),
}
_FOLDED = {f"{prefix}{name.removeprefix('bitwise-')}" for prefix in ("fx", "fl", "fxwrap") for name in FOLDED}


def _step(name: str, amount: ir.Node) -> Inline | None:
    """`(fx+ i 1)` can overflow at one end only, and not from a small number."""
    if type(amount) is not ir.Const or type(amount.value) is not int or not 0 <= amount.value < _ONE_DIGIT:
        return None
    if name == "fx+":
        is_far = f"a < {_ONE_DIGIT} or a <= {GREATEST - amount.value}"
        return Inline(f"a + b if is_int(a) and ({is_far}) else slow", _like)
    is_far = f"is_natural(a) or a >= {LEAST + amount.value}"
    return Inline(f"a - b if is_int(a) and ({is_far}) else slow", ir.INTEGER)


def inline_typed(name: str, real: str, operands: list[ir.Node], places: ir.Places) -> ir.Node | None:
    count = len(operands)
    if count == 2 and name in ("fx+", "fx-") and (step := _step(name, operands[1])):
        return ir.Prim(step, operands, real, places)
    if (name, count) in _TYPED:
        return ir.Prim(_TYPED[name, count], operands, real, places)
    if count > 2 and name in _FOLDED and (name, 2) in _TYPED:
        result = operands[0]
        for operand in operands[1:]:
            result = ir.Prim(_TYPED[name, 2], [result, operand], real, places)
        return result
    return None
