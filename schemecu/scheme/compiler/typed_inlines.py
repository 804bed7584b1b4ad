"""The templates of the `fx` and `fl` operations, in the notation of `inlines`, and their tests of types.

    (if (fx< n 2) n (fx- n 1))      the first tests that n is an integer, and so the second need not

In code that is not safe, each is the generic operation, which tests nothing that Python does not.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlines import FOLDED, INLINES, Inline
from schemecu.scheme.compiler.kinds import kind_of
from schemecu.values.fixnums import GREATEST, LEAST

# Python compares integers of one digit without a call.
_SMALL = (1 << 30) - 1
_ORDERS = {"=": "==", "<": "<", ">": ">", "<=": "<=", ">=": ">="}
_SIGNS = {"zero?": "a == 0", "positive?": "a > 0", "negative?": "a < 0"}
_QUESTIONS = {ir.INTEGER: "is_int", ir.FLOAT: "is_float"}


class _Typed(Inline):
    """Gives `value` if its `tested` operands are of the kind `wanted`, and `condition` holds."""

    def __init__(
        self, wanted: int, value: str, condition: str, kind: int | Callable[..., int] | None, tested: str
    ) -> None:
        tests = [f"{_QUESTIONS[wanted]}({operand})" for operand in tested] + [condition] * bool(condition)
        otherwise = "slow is not None" if kind is None else "slow"
        template = f"{value} if {' and '.join(tests)} else {otherwise}" if tests else value
        super().__init__(template, kind or ir.OTHER, test=kind is None)
        self.wanted = wanted
        self.parts = wanted, value, condition, kind


@cache
def _typed(
    wanted: int,
    value: str,
    condition: str = "",
    kind: int | Callable[..., int] | None = None,
    tested: str = "",
) -> _Typed:
    """Without a kind, it is a test. Until `add_type_tests` has run, it tests no operand."""
    return _Typed(wanted, value, condition, kind, tested)


def _like(*kinds: int) -> int:
    """The kind of an integer result that is negative only if an operand is."""
    return all(kinds) and (ir.INTEGER if any(kind & ir.NEGATIVE for kind in kinds) else ir.NATURAL)


def _fitting(value: str, is_signed: bool = False) -> Inline:
    above = f"total > -{_SMALL}" if is_signed else f"(is_natural(a) and is_natural(b) or total > -{_SMALL})"
    fits = f"((total := {value}) < {_SMALL} and {above} or {LEAST} <= total <= {GREATEST})"
    return _typed(ir.INTEGER, "total", fits, ir.INTEGER if is_signed else _like)


def _wrapping(value: str) -> Inline:
    is_small = f"(total := {value}) < {_SMALL} and total > -{_SMALL}"
    wrapped = f"(total + {-LEAST} & {GREATEST - LEAST}) - {-LEAST}"
    return _typed(ir.INTEGER, f"(total if {is_small} else {wrapped})", "", ir.INTEGER)


def _float(value: str, condition: str = "") -> Inline:
    return _typed(ir.FLOAT, value, condition, ir.FLOAT)


_DIVISIBLE = "is_natural(a) and positive(b)"
_FITS_DIVIDED = f"{_DIVISIBLE} and (a < {_SMALL} or a <= {GREATEST})"
_TYPED: dict[tuple[str, int], Inline] = {
    ("fx+", 2): _fitting("a + b"),
    ("fx*", 2): _fitting("a * b"),
    ("fx-", 2): _fitting("a - b", is_signed=True),
    ("fx-", 1): _fitting("-a", is_signed=True),
    ("fxabs", 1): _fitting("-a if a < 0 else a", is_signed=True),
    ("fxsquare", 1): _fitting("a * a", is_signed=True),
    ("fxarithmetic-shift-left", 2): _fitting("a << b if 0 <= b < 64 else slow"),
    **{(f"fxwrap{sign}", 2): _wrapping(f"a {sign} b") for sign in "+-*"},
    **{(f"{fx}quotient", 2): _typed(ir.INTEGER, "a // b", _FITS_DIVIDED, _like) for fx in ("fx", "fxwrap")},
    ("fxremainder", 2): _typed(ir.INTEGER, "a % b", _DIVISIBLE, _like),
    ("fxmodulo", 2): _typed(ir.INTEGER, "a % b", "positive(b)", lambda _, divisor: _like(divisor)),
    ("fxmin", 2): _typed(ir.INTEGER, "(a if a < b else b)", "", _like),
    ("fxmax", 2): _typed(ir.INTEGER, "(a if a > b else b)", "", _like),
    # Of all Scheme values, only integers have these operators.
    ("fxand", 2): INLINES["bitwise-and", 2],
    ("fxior", 2): Inline("a | b", _like),
    ("fxxor", 2): Inline("a ^ b", _like),
    ("fxnot", 1): Inline("~a", ir.INTEGER),
    ("fxarithmetic-shift-right", 2): Inline("a >> b", _like),
    ("fxeven?", 1): Inline("not a & 1", test=True),
    ("fxodd?", 1): Inline("a & 1", test=True),
    ("fixnum?", 1): Inline(f"is_int(a) and {LEAST} <= a <= {GREATEST}", test=True),
    **{(f"fx{name}", 2): _typed(ir.INTEGER, f"a {sign} b") for name, sign in _ORDERS.items()},
    **{(f"fl{name}", 2): _typed(ir.FLOAT, f"a {sign} b") for name, sign in _ORDERS.items()},
    **{(f"fx{name}", 1): _typed(ir.INTEGER, value) for name, value in _SIGNS.items()},
    **{(f"fl{name}", 1): _typed(ir.FLOAT, f"{value}.0") for name, value in _SIGNS.items()},
    **{(f"fl{sign}", 2): _float(f"a {sign} b") for sign in "+-*"},
    ("fl/", 2): _float("a / b", "nonzero(b)"),
    ("fl-", 1): _float("-a"),
    ("flabs", 1): _float("abs(a)"),
    ("flsquare", 1): _float("a * a"),
    ("flmin", 2): _float("(a if a < b or a != a else b)"),
    ("flmax", 2): _float("(a if a > b or a != a else b)"),
    ("flsqrt", 1): _float("sqrt(a)", "a >= 0.0"),
    ("flsin", 1): _float("sin(a)", "a - a == 0.0"),
    ("flcos", 1): _float("cos(a)", "a - a == 0.0"),
    ("flexp", 1): _float("exp(a)", "a < 709.0"),
    ("fllog", 1): _float("log(a)", "a > 0.0"),
    ("flonum?", 1): Inline("is_float(a) or type(a) is not int and slow is not None", test=True),
    ("fixnum->flonum", 1): _typed(ir.INTEGER, "a + 0.0", f"-{_SMALL} < a < {_SMALL}", ir.FLOAT),
}
_FOLDED = {f"{prefix}{name.removeprefix('bitwise-')}" for prefix in ("fx", "fl", "fxwrap") for name in FOLDED}
_UNSAFE = {
    (prefix + name, count): INLINES[name, count]
    for prefix in ("fx", "fl")
    for name, count in INLINES
    if name in ("+", "-", "*", "square", *_ORDERS, *_SIGNS)
}


def _step(name: str, amount: ir.Node) -> Inline | None:
    """`(fx+ i 1)` can overflow at one end only, and not from a small number."""
    if type(amount) is not ir.Const or type(amount.value) is not int or not 0 <= amount.value < _SMALL:
        return None
    if name in ("fx+", "fxwrap+"):
        is_far = f"(a < {_SMALL} or a <= {GREATEST - amount.value})"
        return _typed(ir.INTEGER, "a + b", is_far, _like if name == "fx+" else ir.INTEGER)
    is_far = f"(is_natural(a) or a >= {LEAST + amount.value})"
    return _typed(ir.INTEGER, "a - b", is_far, ir.INTEGER) if name in ("fx-", "fxwrap-") else None


def _template(name: str, operands: list[ir.Node], is_safe: bool) -> Inline | None:
    key = name, len(operands)
    if not is_safe and key in _UNSAFE:
        return _UNSAFE[key]
    return (len(operands) == 2 and _step(name, operands[1])) or _TYPED.get(key)


def inline_typed(
    name: str, real: str, operands: list[ir.Node], places: ir.Places, is_safe: bool
) -> ir.Node | None:
    if template := _template(name, operands, is_safe):
        return ir.Prim(template, operands, real, places)
    if len(operands) > 2 and name in _FOLDED and (name, 2) in _TYPED:
        first = inline_typed(name, real, operands[:-1], places, is_safe)
        return first and inline_typed(name, real, [first, operands[-1]], places, is_safe)
    return None


def _add_tests(node: ir.Node, proven: dict[ir.Var, int]) -> None:
    """`proven` has the kinds of the variables that have passed a test, and gains those that will have."""
    is_in_order = isinstance(node, (ir.Prim, ir.Call, ir.Let, ir.Seq, ir.Jump))
    for index, kid in enumerate(node.kids):
        if kid.kids:
            _add_tests(kid, proven if is_in_order or (type(node) is ir.If and not index) else proven.copy())
    if type(node) is ir.Prim and isinstance(typed := node.inline, _Typed):
        tested = ""
        for letter, operand in zip("ab", node.kids, strict=False):
            var = operand.var if type(operand) is ir.Ref and not operand.var.assigned else None
            if kind_of(operand) & ~typed.wanted and not (var and proven.get(var) == typed.wanted):
                tested += letter
                proven.update({var: typed.wanted} if var else {})
        node.inline = _typed(*typed.parts, tested)


def add_type_tests(program: ir.Program) -> None:
    """Gives each operation a test of those operands whose kinds are not known there."""
    for step in program.steps:
        _add_tests(step, {})
