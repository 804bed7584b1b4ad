"""Checks that a function's result is real, as that of `(sqrt -1.0)` is not.

On the host, a complex root that is never used does no harm:

    (let ((root (sqrt discriminant)))
      (if (< discriminant 0) +inf.0 (- b root)))

So a check goes where the result, or a number computed from it, is first stored, tested or passed on.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import copysign

from schemecu.offload import ir
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.values.scalars import BOOL

# For each function of C's library that has one, the test that its operands give a real result.
TESTS = {
    "sqrt": "scm::is_not_negative",
    "log": "scm::has_no_minus",
    "asin": "scm::is_sine",
    "acos": "scm::is_sine",
    "acosh": "scm::is_at_least_one",
    "atanh": "scm::is_sine",
    "pow": "scm::has_real_power",
}
_DEEPEST = 16
# What is known of a sign. -0.0 is not negative, and has a real root, but its logarithm is complex.
_ANY, _NOT_NEGATIVE, _PLUS = range(3)


def is_surely_real(function: str, operands: Sequence[Scalar]) -> bool:
    first, last = operands[0], operands[-1]
    if function == "acosh":
        return isinstance(first, Const) and first.value >= 1
    if function in ("asin", "acos", "atanh"):
        return isinstance(first, Const) and abs(first.value) <= 1
    is_whole_power = function == "pow" and isinstance(last, Const) and last.value % 1 == 0
    return is_whole_power or _sign(first, _DEEPEST, {}) >= (_PLUS if function == "log" else _NOT_NEGATIVE)


def _sign(number: Scalar, depth: int, found: dict[Scalar, int]) -> int:
    """It may be a NaN, whatever is known."""
    if isinstance(number, Const):
        return _ANY if number.value < 0 else _NOT_NEGATIVE if copysign(1, number.value) < 0 else _PLUS
    assert isinstance(number, Var)
    let = number.definition
    if number.type.kind == "unsigned" or let is None or not depth:
        return _PLUS if number.type.kind == "unsigned" else _ANY
    if number not in found:
        signs = (_sign(each, depth - 1, found) for each in let.operands)
        match let.op.removesuffix("f"):
            case _ if number.type.is_integer and not let.overflow:
                sign = _ANY
            case "mul" if let.operands[0] is let.operands[1]:
                sign = _PLUS
            case "mul" | "min" | "convert" | "copy":
                sign = min(signs)
            case "add":
                least, most = sorted(signs)
                sign = _ANY if least == _ANY else most
            case "max":
                least, most = sorted(signs)
                is_positive = any(isinstance(each, Const) and each.value > 0 for each in let.operands)
                sign = _PLUS if is_positive or least == _PLUS else min(most, _NOT_NEGATIVE)
            case "sqrt":
                sign = max(_NOT_NEGATIVE, *signs)
            case op:
                sign = _PLUS if op in ("abs", "exp", "cosh", "hypot", "scm::random_at") else _ANY
        found[number] = _PLUS if number.type.is_integer and sign != _ANY else sign
    return found[number]


def place_checks(function: ir.Function) -> None:
    if any(isinstance(each, ir.Let) and each.domain for each in ir.walk(function.body)):
        placer, checked = _Placer(), set[ir.Let]()
        placer.place(function.body, checked)
        function.body += placer.checks(function.results, checked)


class _Placer:
    def __init__(self) -> None:
        # The unchecked calls that each variable is computed from.
        self._sources: dict[Scalar, list[ir.Let]] = {}

    def place(self, body: ir.Body, checked: set[ir.Let]) -> None:
        placed: ir.Body = []
        for statement in body:
            placed += self.checks(_consumed(statement), checked)
            placed.append(statement)
            match statement:
                case ir.Let(target=Var() as target):
                    own = [statement] if statement.domain else []
                    self._sources[target] = self._unchecked(statement.operands, checked) + own
                case ir.If():
                    self.place(statement.then, set(checked))
                    self.place(statement.otherwise, set(checked))
                case ir.Block() | ir.Loop():
                    self.place(statement.body, set(checked))
        body[:] = placed

    def checks(self, numbers: Iterable[Scalar], checked: set[ir.Let]) -> ir.Body:
        statements: ir.Body = []
        for call in self._unchecked(numbers, checked):
            assert call.domain
            checked.add(call)
            test = Var(BOOL)
            test.definition = ir.Let(call.position, test, TESTS[call.op.removesuffix("f")], call.operands)
            statements += test.definition, ir.Check(call.position, test, call.domain, call.operands)
        return statements

    def _unchecked(self, numbers: Iterable[Scalar], checked: set[ir.Let]) -> list[ir.Let]:
        calls = (call for each in numbers for call in self._sources.get(each, ()))
        return [call for call in dict.fromkeys(calls) if call not in checked]


def _consumed(statement: ir.Statement) -> Iterable[Scalar]:
    """The values that a statement does more with than compute another."""
    match statement:
        case ir.Let():
            return statement.operands if statement.buffer or statement.effect == "acts" else ()
        case ir.Assign():
            return [statement.value]
        case ir.Check() | ir.If():
            return [statement.test]
        case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
            return values.values()
        case ir.Block(body=[first, *_]):
            return _consumed(first)
    return ()
