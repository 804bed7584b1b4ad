"""The estimates at one place in a span, and the tests that improve them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from schemecu.offload import ir
from schemecu.offload.headroom.estimates import (
    ANY,
    DIGITS,
    LARGEST,
    Estimate,
    Junction,
    Limit,
    Overflow,
    Test,
    either,
    is_single,
    limits_in,
    of_constant,
)
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.values.scalars import F32

# A test of zero is left out if it would look at more numbers than this, or further back.
_MOST_ZEROS = 4
# How many of its first operands make an operation's result infinite or NaN, if they are.
_STICKY = {"add": 2, "sub": 2, "mul": 2, "div": 1, "neg": 1, "abs": 1, "sqrtf": 1, "logf": 1}


@dataclass
class Estimates:
    """`defined` has what holds wherever a variable is seen, and `learnt` what tests on the way here add.

    The operands of the `escaping` variables may be out of scope. New tests join `tests`.
    """

    defined: dict[Var, Estimate]
    escaping: Collection[Var]
    learnt: dict[Var, Estimate] = field(default_factory=dict)
    # For a component of a vector, a sum of squares that has its own among them.
    norms: dict[Scalar, Var] = field(default_factory=dict)
    tests: list[Test] = field(default_factory=list)

    def nested(self) -> Estimates:
        return replace(self, learnt=dict(self.learnt), norms=dict(self.norms), tests=[])

    def __getitem__(self, number: Scalar) -> Estimate:
        if isinstance(number, Const):
            return of_constant(number.value)
        assert isinstance(number, Var)
        return self.learnt.get(number) or self.defined.get(number) or _of_given(number)

    def require(self, *alternatives: Test | None) -> None:
        test = either(*alternatives)
        assert test
        if test not in self.tests:
            self.tests.append(test)

    def finite(self, number: Scalar, allowed: Overflow = Overflow.NONE) -> Estimate:
        """Tests that it has not overflowed, unless that would do no more harm than is `allowed`."""
        if isinstance(number, Var) and self[number].overflow > allowed:
            self.require(Limit(number, "<=", LARGEST))
            self._learn_finite(number)
        return self[number]

    def _learn_finite(self, number: Scalar) -> None:
        """So is all that would have passed an infinity on to it."""
        pending = [number]
        while pending:
            if isinstance(each := pending.pop(), Var) and is_single(each) and self[each].overflow:
                self.learnt[each] = self[each]._replace(overflow=Overflow.NONE)
                if (let := each.definition) and each.type is F32:
                    pending += [
                        x for x in let.operands[: _STICKY.get(let.op, 0)] if not self._may_hide(let, x)
                    ]

    def _may_hide(self, let: ir.Let, operand: Scalar) -> bool:
        """A GPU may fuse a product into a sum, whose other term can then bring it back into range."""
        is_product = isinstance(operand, Var) and operand.definition and operand.definition.op == "mul"
        may_cancel = let.op == "sub" or (let.op == "add" and any(self[x].low < 0 for x in let.operands))
        return bool(is_product) and may_cancel

    def accurate(self, number: Scalar, may_be_zero: bool = True) -> Estimate:
        """Tests that it has not underflowed. A true zero passes only if it `may_be_zero`."""
        if isinstance(number, Var) and self[number].error:
            self.require(self.is_large(number), self.is_zero(number) if may_be_zero else None)
            self.learnt[number] = self[number]._replace(error=0.0)
        return self[number]

    def is_large(self, number: Scalar, error: float | None = None) -> Test | None:
        """Whether it is so large that its error, or another, is mere rounding in it."""
        least = (error or self[number].error) * DIGITS
        return Limit(number, ">=", least) if isinstance(number, Var) else None

    def is_within(self, number: Scalar, most: float) -> Test | None:
        """One test of a norm serves all the components."""
        if not isinstance(number, Var) or self[number].least > most:
            return None
        return Limit(self.norms[number], "<=", most**2) if number in self.norms else Limit(number, "<=", most)

    def is_zero(self, number: Scalar) -> Test | None:
        """Whether it is zero on the host too. Data is full of zeros, and they should not cost a retry."""
        test = self._is_zero(number, _MOST_ZEROS)
        return test if test and len(list(limits_in(test))) <= _MOST_ZEROS else None

    def _is_zero(self, number: Scalar, depth: int) -> Test | None:
        if not isinstance(number, Var) or self[number].least:
            return None
        if not self[number].error:
            return Limit(number, "<=", 0.0)
        let = number.definition
        if not let or not depth or number in self.escaping or not all(map(is_single, let.operands)):
            return None
        first, *others = (self._is_zero(each, depth - 1) for each in let.operands)
        if let.op == "mul":
            return either(first, *others)
        if let.op in ("add", "sub") and first and others[0]:
            return Junction("&", (first, others[0]))
        return first if let.op in ("div", "neg", "abs") else None

    def note_sum(self, let: ir.Let) -> None:
        """Of two numbers that are not negative."""
        assert let.target
        for term in (each for each in let.operands if isinstance(each, Var) and each not in self.escaping):
            if (square := term.definition) and square.op == "mul" and len({*square.operands}) == 1:
                self.norms[square.operands[0]] = let.target
            self.norms.update({part: let.target for part, norm in self.norms.items() if norm is term})


def of_converted(source: Scalar) -> Estimate:
    """For a number of another type, made an f32."""
    type_ = source.type
    return Estimate(float(type_.low), float(type_.high), 1.0) if type_.is_integer else ANY


def _of_given(number: Var) -> Estimate:
    """For a variable that is set before the span."""
    let = number.definition
    return of_converted(let.operands[0]) if let and let.op == "convert" else ANY
