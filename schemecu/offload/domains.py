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
_DEEPEST = 32
# What is known of a sign. -0.0 is not negative, and has a real root, but its logarithm is complex.
ANY, NOT_NEGATIVE, PLUS = range(3)


def is_surely_real(function: str, operands: Sequence[Scalar]) -> bool:
    return Signs().is_real(function, operands)


def combined_sign(op: str, signs: Sequence[int]) -> int:
    """Of a sum, a product, the least or the greatest of some numbers."""
    least, most = min(signs), max(signs)
    if op == "add":
        return ANY if least == ANY else most
    return least if op != "max" or least == PLUS else min(most, NOT_NEGATIVE)


class Signs:
    """A number may be a NaN, whatever is known."""

    def __init__(self) -> None:
        self.found: dict[Scalar, int] = {}

    def is_real(self, function: str, operands: Sequence[Scalar]) -> bool:
        first, last = operands[0], operands[-1]
        if function == "acosh":
            return isinstance(first, Const) and first.value >= 1
        if function in ("asin", "acos", "atanh"):
            return isinstance(first, Const) and abs(first.value) <= 1
        is_whole_power = function == "pow" and isinstance(last, Const) and last.value % 1 == 0
        return is_whole_power or self.of(first, _DEEPEST) >= (PLUS if function == "log" else NOT_NEGATIVE)

    def of(self, number: Scalar, depth: int) -> int:
        if isinstance(number, Const):
            return ANY if number.value < 0 else NOT_NEGATIVE if copysign(1, number.value) < 0 else PLUS
        assert isinstance(number, Var)
        if number.type.kind == "unsigned" or not depth:
            return PLUS if number.type.kind == "unsigned" else ANY
        if number not in self.found:
            let = number.definition
            sign = self._of_result(number, let, depth - 1) if let else self.of_given(number, depth - 1)
            self.found[number] = PLUS if number.type.is_integer and sign != ANY else sign
        return self.found[number]

    def of_given(self, variable: Var, depth: int) -> int:
        """Of one that no operation defines."""
        return ANY

    def _of_result(self, number: Var, let: ir.Let, depth: int) -> int:
        signs = (self.of(each, depth) for each in let.operands)
        match op := let.op.removesuffix("f"):
            case _ if number.type.is_integer and not let.overflow:
                return ANY
            case "mul" if let.operands[0] is let.operands[1]:
                return PLUS
            case "max" if any(isinstance(each, Const) and each.value > 0 for each in let.operands):
                return PLUS
            case "add" | "mul" | "min" | "max":
                return combined_sign(op, list(signs))
            case "convert" | "copy" | "extend" | "restore" | "doubt":
                return min(signs)
            case "div":
                dividend, divisor = signs
                return dividend if divisor == PLUS else ANY
            case "sqrt":
                return max(NOT_NEGATIVE, *signs)
        return PLUS if op in ("abs", "exp", "cosh", "hypot", "scm::random_at") else ANY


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
