"""The primitives that compile to Python operators, as templates.

In a template `a`, `b`, ... or `_0`, `_1`, ... are the operands, `r` is a result made by statements, and
`slow` calls the real primitive on the operands. A template need not check what Python checks.
These are decided at compile time where the operand's kind is known:

    number(a)   a, failing unless it is a number       is_int(a), is_float(a), is_natural(a)
    index(a)    a, failing if it is negative           nonzero(a), positive(a)
    code(a)     a character's code point
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from itertools import product
from typing import Any

from schemecu.scheme.compiler.ir import ANYTHING, FLOAT, INTEGER, NATURAL, NUMBER, OTHER
from schemecu.values.scalars import ELEMENT_TYPES

_LETTERS = "abcd"
_REAL = INTEGER | FLOAT


def operand_index(name: str) -> int | None:
    if name in _LETTERS and len(name) == 1:
        return _LETTERS.index(name)
    return int(name[1:]) if name[0] == "_" else None


class Inline:
    """`kind` is that of the result, or a function of the operands' kinds. A `test` gives a Python bool.

    One that `mixes` makes floats of its two operands if either is one; one that `stores_float`, of its last.
    One that is not simply a primitive has a `name`, with any details, by which the native tier knows it.
    """

    def __init__(
        self,
        template: str,
        kind: int | Callable[..., int] = ANYTHING,
        test: bool = False,
        mixes: bool = False,
        stores_float: bool = False,
        name: tuple[Any, ...] = (),
    ) -> None:
        self.name = name
        self.template = template
        self.kind = OTHER if test else kind
        self.test = test
        self.mixes = mixes
        self.stores_float = stores_float
        self.takes_numbers = callable(kind) or template.startswith(("number(", "a <", "a >"))

    @cached_property
    def code(self) -> list[ast.stmt]:
        return ast.parse(self.template).body

    @cached_property
    def is_expression(self) -> bool:
        return isinstance(self.code[-1], ast.Expr)

    @cached_property
    def repeated(self) -> Callable[[int], bool]:
        """Whether an operand may be evaluated twice or not at all, and so must be an atom."""
        names = [node.id for line in self.code for node in ast.walk(line) if isinstance(node, ast.Name)]
        if "slow" in names:
            return lambda index: True
        uses = Counter(map(operand_index, names))
        return lambda index: uses[index] != 1 or f"index({_LETTERS[index % 4]})" in self.template


def _test(template: str) -> Inline:
    return Inline(template, test=True)


def _closed(*kinds: int) -> int:
    """The kind of a sum or product."""
    if not all(kinds):
        return 0
    union = kinds[0] | kinds[-1]
    if union in (NATURAL, FLOAT):
        return union
    if not union & ~INTEGER:
        return INTEGER
    return FLOAT if FLOAT in kinds and not union & ~(INTEGER | FLOAT) else NUMBER


def _float_if_float(*kinds: int) -> int:
    kind = _closed(*kinds)
    return kind and (FLOAT if kind == FLOAT else NUMBER)


def _signed(*kinds: int) -> int:
    kind = _closed(*kinds)
    return INTEGER if kind == NATURAL else kind


def _masked(left: int, right: int) -> int:
    return left and right and (NATURAL if NATURAL in (left, right) else INTEGER)


def _like_divisor(left: int, right: int) -> int:
    return NATURAL if right == NATURAL and not left & ~INTEGER else _signed(left, right)


_INTEGERS = "is_int(a) and is_int(b)"
_DIVISIBLE = f"{_INTEGERS} and is_natural(a) and positive(b)"
_EXACT_AS_FLOAT = 2**53
# A string that has been mutated holds a list instead.
_TEXTS = "type(a.chars) is str is type(b.chars)"
_ORDERS = {"=": "==", "<": "<", ">": ">", "<=": "<=", ">=": ">="}

# By name and number of operands.
INLINES: dict[tuple[str, int], Inline] = {
    ("+", 2): Inline("a + b", _closed, mixes=True),
    ("*", 2): Inline("a * b", _closed, mixes=True),
    ("-", 2): Inline("a - b", _signed, mixes=True),
    ("-", 1): Inline("-a", _signed),
    ("/", 2): Inline(
        f"a / b if is_float(a) and (is_float(b) and nonzero(b) or is_int(b) and 0 < b < {_EXACT_AS_FLOAT})"
        f" else a // b if {_INTEGERS} and positive(b) and not a % b else slow",
        _float_if_float,
    ),
    ("inexact-quotient", 2): Inline(
        f"a / b if {_INTEGERS} and positive(b) and 0 <= a < {_EXACT_AS_FLOAT} else slow", NUMBER
    ),
    ("square", 1): Inline("a * a", _closed),
    ("abs", 1): Inline("-a if a < 0 else a + 0", _closed),
    ("=", 2): _test("number(a) == number(b)"),
    **{(operator, 2): _test(f"a {operator} b") for operator in ("<", ">", "<=", ">=")},
    # Both comparisons are made, so that every operand is checked.
    **{(operator, 3): _test(f"(a {operator} b) & (b {operator} c)") for operator in ("<", ">", "<=", ">=")},
    ("zero?", 1): _test("number(a) == 0"),
    ("positive?", 1): _test("a > 0"),
    ("negative?", 1): _test("a < 0"),
    ("even?", 1): _test("not a & 1 if is_int(a) else slow is not None"),
    ("odd?", 1): _test("a & 1 if is_int(a) else slow is not None"),
    ("min", 2): Inline(f"(a if a < b else b) if {_INTEGERS} else slow", _closed),
    ("max", 2): Inline(f"(a if a > b else b) if {_INTEGERS} else slow", _closed),
    ("quotient", 2): Inline(f"a // b if {_DIVISIBLE} else slow", _closed),
    ("remainder", 2): Inline(f"a % b if {_DIVISIBLE} else slow", _closed),
    ("modulo", 2): Inline(f"a % b if {_INTEGERS} else slow", _like_divisor),
    ("inexact", 1): Inline(
        f"a if is_float(a) else a + 0.0 if is_int(a) and 0 <= a < {_EXACT_AS_FLOAT} else slow",
        lambda kind: kind and (NUMBER if kind & ~_REAL else FLOAT),
    ),
    # Python raises an error where the result is a NaN or infinite.
    ("sin", 1): Inline("sin(a) if is_float(a) and a - a == 0.0 else slow", _float_if_float),
    ("cos", 1): Inline("cos(a) if is_float(a) and a - a == 0.0 else slow", _float_if_float),
    ("exp", 1): Inline("exp(a) if is_float(a) and a < 709.0 else slow", _float_if_float),
    ("log", 1): Inline("log(a) if is_float(a) and a > 0.0 else slow", NUMBER),
    ("sqrt", 1): Inline("sqrt(a) if is_float(a) and a >= 0.0 else slow", NUMBER),
    ("bitwise-and", 2): Inline("a & b", _masked),
    ("bitwise-ior", 2): Inline("a | b", INTEGER),
    ("bitwise-xor", 2): Inline("a ^ b", INTEGER),
    ("number?", 1): _test("type(a) in NUMBER_TYPES"),
    ("integer?", 1): _test("is_int(a) or slow is not None"),
    ("exact-integer?", 1): _test("type(a) is int"),
    **{
        (name, 2): _test(
            f"a is b or type(a) in NUMBER_TYPES and (a == b if {_INTEGERS} else slow is not None)"
        )
        for name in ("eq?", "eqv?")
    },
    ("equal?", 2): _test(
        f"a is b or (a == b if {_INTEGERS} else type(a) is not Symbol and slow is not None)"
    ),
    ("null?", 1): _test("a is NIL"),
    ("pair?", 1): _test("type(a) is Pair"),
    ("symbol?", 1): _test("type(a) is Symbol"),
    ("plain-symbol?", 1): _test("type(a) is Symbol and a.keyword is None"),
    ("string?", 1): _test("type(a) is String"),
    ("char?", 1): _test("type(a) is Char"),
    ("vector?", 1): _test("type(a) is Vector"),
    ("eof-object?", 1): _test("a is EOF"),
    ("boolean?", 1): _test("a is None or a is TRUE"),
    ("procedure?", 1): _test("callable(a)"),
    ("cons", 2): Inline("r = Pair(); r.car = a; r.cdr = b", OTHER),
    # The read refuses procedures and error objects, which would take any attribute.
    ("set-car!", 2): Inline("a.car; a.car = b", OTHER),
    ("set-cdr!", 2): Inline("a.cdr; a.cdr = b", OTHER),
    ("vector-length", 1): Inline("len(a.vector_read)", NATURAL),
    ("vector-ref", 2): Inline("a.vector_read[index(b)]"),
    ("vector-set!", 3): Inline("a.vector_write[index(b)] = c", OTHER),
    ("string-length", 1): Inline("len(a.chars)", NATURAL),
    ("string-ref", 2): Inline("CHARS[a.chars[index(b)]]", OTHER),
    ("string-append", 2): Inline(f"String(a.chars + b.chars) if {_TEXTS} else slow", OTHER),
    ("string-append", 3): Inline(
        f"String(a.chars + b.chars + c.chars) if {_TEXTS} is type(c.chars) else slow", OTHER
    ),
    **{
        (f"string{name}?", 2): _test(f"a.chars {operator} b.chars if {_TEXTS} else slow is not None")
        for name, operator in _ORDERS.items()
    },
    ("char->integer", 1): Inline("code(a)", NATURAL),
    ("char-alphabetic?", 1): _test(
        "a.text.isalpha() if type(a) is Char and a.code < 128 else slow is not None"
    ),
    ("char-numeric?", 1): _test("a.text.isdecimal() if type(a) is Char else slow"),
    ("char-whitespace?", 1): _test("a.code == 32 or (not 32 < a.code < 128 and slow is not None)"),
    ("char-upcase", 1): Inline("CHARS[a.text.upper()] if a.code < 128 else slow", OTHER),
    ("char-downcase", 1): Inline("CHARS[a.text.lower()] if a.code < 128 else slow", OTHER),
    ("integer->char", 1): Inline("CHARS[chr(a)] if is_int(a) and 0 <= a < 0xD800 else slow", OTHER),
    **{(f"char{name}?", 2): _test(f"code(a) {operator} code(b)") for name, operator in _ORDERS.items()},
    ("stack-copies", 0): Inline("registers.copies", NATURAL),
}

for _length in range(1, 5):
    for _path in product("ad", repeat=_length):
        _steps = "".join(f".c{letter}r" for letter in reversed(_path))
        INLINES[f"c{''.join(_path)}r", 1] = Inline(f"a{_steps}")

for _type in (each for each in ELEMENT_TYPES if not each.is_packed):
    _element = {"float": FLOAT, "signed": INTEGER, "unsigned": NATURAL}[_type.kind]
    INLINES[f"{_type.tag}vector-ref", 2] = Inline(f"a.{_type.tag}_read[index(b)]", _element)
    INLINES[f"{_type.tag}vector-set!", 3] = Inline(
        f"a.{_type.tag}_write[index(b)] = c", OTHER, stores_float=_element == FLOAT
    )
INLINES["bytevector-u8-ref", 2] = INLINES["u8vector-ref", 2]
INLINES["bytevector-u8-set!", 3] = INLINES["u8vector-set!", 3]

# With more operands, these associate to the left.
FOLDED = frozenset(("+", "*", "-", "/", "min", "max", "bitwise-and", "bitwise-ior", "bitwise-xor"))

IDENTICAL = Inline("a is b", test=True, name=("identical?",))
SAME_INTEGER = _test("is_int(a) and a == b")


@cache
def inline(template: str, *name: Any, test: bool = False) -> Inline:
    """An operation that the compiler itself needs."""
    return Inline(template, test=test, name=name)


def operand_list(count: int) -> str:
    return "".join(f"_{index}, " for index in range(count))
