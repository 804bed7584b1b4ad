"""Range analysis claims nothing false. Random programs are translated and their IR is interpreted, which
holds every claim to every value that comes about, and needs no compiler.
"""

import operator
import random
from contextlib import suppress
from math import prod
from types import SimpleNamespace

import pytest

from schemecu.offload import ir
from schemecu.offload.capture import capture
from schemecu.offload.loop_bodies import Clauses, LoopBody
from schemecu.offload.lowering.numbers import EXACTLY
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.variants import sample_of
from schemecu.scheme.toplevel import TopLevel
from tests.seeds import seeds

SEEDS = seeds(4)
EDGES = [sign * (2**bits + offset) for bits in (30, 31, 32, 62) for offset in (-1, 0, 1) for sign in (1, -1)]
EDGES += [2**63 - 1, 2**63 - 2, -(2**63), 1 - 2**63]

# X is an integer, T a test, V a variable and K a constant. Y and U may use the new P and Q too, and Z only P.
LOOPS = [
    *("(do ((P 0 (+ P K)) (Q V Q)) ((= P V) Y) (vector-ref v P) Y)",) * 2,
    "(do ((P V (- P K)) (Q V Q)) ((= P V) Y) (vector-ref v P) Y)",
    *("(do ((P X (+ P K)) (Q X Y)) ((= P X) Y) Y)", "(do ((P X (- P K)) (Q X Y)) ((= P X) Y) Y)"),
    *("(do ((P 0 (+ P K)) (Q X Y)) ((>= P X) Y) Y)", "(do ((P X (+ P X)) (Q X (+ Q K))) (U Y) Y)"),
    *(
        "(do ((P K (* P 2)) (Q K (- Q K))) ((> P X) Y) Y)",
        "(do ((P X (quotient P K)) (Q X Q)) ((= P 0) Y) Y)",
    ),
    "(let P* ((P K) (Q X)) (cond ((= P Y) Y) (U (P* (+ P K) Y)) (U (P* P Y)) (else (P* (+ P K) Q))))",
    "(let P* ((P X)) (let Q* ((Q Z)) (cond (U Y) (U (P* (+ P K))) (U (P* Y)) (else (Q* (+ Q K))))))",
    "(let P* ((P 0) (Q X)) (if (< P Q) (let ((h (quotient (+ P Q) 2))) (if U (P* (+ h 1) Q) (P* P h))) Y))",
]
INTEGERS = [
    *(f"({name} X X)" for name in ("+", "+", "-", "*", "min", "max", "quotient", "modulo", "remainder")),
    *(f"({name} X X)" for name in ("floor-quotient", "bitwise-and", "bitwise-ior", "bitwise-xor")),
    *(f"({name} X K)" for name in ("+", "-", "*", "quotient", "modulo", "arithmetic-shift")),
    *("(- X)", "(abs X)", "(arithmetic-shift X -K)", "(->s32 X)", "(->u8 X)", "(->u64 X)", "(if T X X)"),
    *("(vector-ref v X)", "(vector-ref v X)", "(vector-ref bytes X)", "(vector-ref words X)"),
    *("(let ((P X) (Q X)) (if U Y Y))", "(let ((P X) (Q X)) (when U (set! P Y)) Y)", "(or (and T X) X)"),
    *("(let ((P X) (Q X)) (unless U (error 'no)) Y)", *LOOPS),
]
TESTS = [
    *("(< X X)", "(<= X X)", "(= X X)", "(< -1 X X)", "(< (+ X K) X)", "(zero? X)"),
    *("(and T T)", "(or T T)", "(not T)", "(if T T T)"),
]


def expression(source, forms, names, depth):
    if forms is INTEGERS and (depth <= 0 or source.random() < 0.25):
        return source.choice(
            [*names, *names[-2:] * 3, "0", "1", "(vector-length v)", str(source.choice(EDGES))]
        )
    p, q = f"p{depth}", f"q{depth}"
    makers = {
        "X": lambda: expression(source, INTEGERS, names, depth - source.choice([1, 3])),
        "Y": lambda: expression(source, INTEGERS, [*names, p, q], depth - 1),
        "Z": lambda: expression(source, INTEGERS, [*names, p], depth - 2),
        "T": lambda: expression(source, TESTS, names, depth - 1),
        "U": lambda: expression(source, TESTS, [*names, p, q], depth - 2),
        "V": lambda: source.choice(names),
        "K": lambda: str(source.choice([1, 1, 1, 2, 3, 4])),
        "P": lambda: p,
        "Q": lambda: q,
    }
    form = source.choice(forms if depth > 0 else forms[:6])
    return "".join(makers[each]() if each in makers else each for each in form)


OPERATIONS = EXACTLY | {
    "lt": operator.lt,
    "le": operator.le,
    "eq": operator.eq,
    "not": operator.not_,
    "copy": int,
    "convert": int,
    "below": lambda index, length: 0 <= index < length,
    "within": lambda value, low, high: low <= value <= high,
}


class Stop(Exception):
    """A check has failed, or the program has run for long enough."""


class Run:
    """`values` has those of the IR's variables, and `unknowns` those of the guard's, by name."""

    def __init__(self, source, facts, unknowns, values):
        self.source, self.facts, self.unknowns, self.values = source, facts, unknowns, values
        self.turns = 0

    def unknown(self, unknown):
        return self.unknowns[unknown.name]

    def polynomial(self, polynomial):
        return sum(
            factor * prod(map(self.unknown, monomial)) for monomial, factor in polynomial.terms.items()
        )

    def hold(self, value, range_):
        if range_ and value is not None:
            assert max([range_.low, *map(self.polynomial, range_.floors)]) <= value, range_
            assert value <= min([range_.high, *map(self.polynomial, range_.ceilings)]), range_

    def get(self, scalar):
        """None for an alternative that was not taken, which may be moved but is never used."""
        return scalar.value if isinstance(scalar, ir.Const) else self.values.get(scalar)

    def assign(self, given):
        for variable, value in [(variable, self.get(scalar)) for variable, scalar in given.items()]:
            self.values[variable] = value

    def let(self, let):
        operands, type_ = list(map(self.get, let.operands)), let.target.type
        for value, range_ in zip(operands, self.facts.operands[let], strict=True):
            self.hold(value, range_)
        if let.op == "load":
            assert 0 <= operands[0] < self.get(let.buffer.length)
            value = self.source.choice([type_.low, type_.high, 0, 1, 2, 3, 5])
        else:
            value = OPERATIONS[let.op](*operands)
        self.hold(value, self.facts.overflowing.get(let))
        if let in self.facts.overflowing and not type_.low <= value <= type_.high:
            if self.facts.is_checked(let):
                raise Stop
            value = (value - type_.low) % 2 ** (8 * type_.size) + type_.low
        self.hold(value, self.facts.ranges.get(let.target))
        self.values[let.target] = value

    def body(self, body):
        """Gives the `Exit` or `Repeat` that ends it."""
        for statement in body:
            match statement:
                case ir.Let():
                    self.let(statement)
                case ir.Assign():
                    self.assign({statement.cell: statement.value})
                case ir.Check() if not self.get(statement.test):
                    assert statement not in self.facts.needless, statement.site.message
                    raise Stop
                case ir.If():
                    return self.body(statement.then if self.get(statement.test) else statement.otherwise)
                case ir.Block():
                    self.assign(self.body(statement.body).values)
                case ir.Loop():
                    return self.loop(statement)
                case ir.Exit() | ir.Repeat():
                    return statement
        return None

    def loop(self, loop):
        ending = ir.Repeat(None, loop, loop.initial, {})
        while isinstance(ending, ir.Repeat) and ending.loop is loop:
            self.turns += 1
            if self.turns > 80:
                raise Stop
            self.assign(ending.values)
            for variable in loop.initial:
                self.hold(self.values[variable], self.facts.ranges.get(variable))
            ending = self.body(loop.body)
        return ending


def inputs_like(source, captured, wild):
    def number(low):
        return max(source.choice(EDGES) if source.random() < wild else source.randrange(-2, 13), low)

    start = number(-(2**63))
    lengths = [0, 1, 5, 12, 200, 2**31, 2**33] if wild else [5000]
    values = [
        number(-(2**63)) if type(each) is int else SimpleNamespace(length=source.choice(lengths))
        for each in captured
    ]
    return sample_of([min(number(1), 2**63 - start, 2**62), start, 1, *values])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_claim_holds_whenever_the_guard_does(seed):
    source, top = random.Random(seed), TopLevel()
    top.evaluate("(define n 1) (define m 1) (define v (s32vector))", "<test>")
    top.evaluate("(define bytes (u8vector)) (define words (u64vector))", "<test>")
    for _ in range(12):
        index = expression(source, INTEGERS, ["n", "m", "i"], source.randint(2, 4))
        print(index)
        shape, captured = capture(top.evaluate(f"(lambda (i) (vector-ref v {index}))", "<test>"))
        unit = LoopBody(shape, captured, Clauses((False,), (), checked=True, is_long=False)).unit
        function, first = unit.functions["iteration"], inputs_like(source, captured, 0)
        for assumptions in (Assumptions(), Assumptions(first)):
            facts, guard = analyse(unit, assumptions), assumptions.guard()
            for sample in [
                first,
                *(inputs_like(source, captured, source.choice([0.01, 0.4])) for _ in range(40)),
            ]:
                given = [eval(each, sample) for each in assumptions.spellings]
                if not guard(*given):
                    assert sample is not first
                    continue
                known = {f"g{index}": value for index, value in enumerate(given)}
                for derived in assumptions._derived.values():
                    known[derived.name] = eval(derived.spelling, known)
                values = {variable: eval(spelling, sample) for variable, spelling in unit.spelled.items()}
                values[function.parameters[0][0]] = source.choice([0, sample["i0"] - 1, sample["i0"] // 2])
                with suppress(Stop):
                    Run(source, facts, known, values).body(function.body)
