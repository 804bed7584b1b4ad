"""Demanded bits: a backward pass that finds how much of each integer its uses need.

    (bitwise-and (* h 31) #xffff)     the product's low 16 bits: it wraps, with no check
    (modulo (* h 31) m)               its EXACT value: it is held in as many words as its range takes
    (loop (* h 31))                   a value FITTING its type: it is checked, unless its range fits

This concerns Scheme's operations, which are those with an `overflow` site. Any other wraps.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.failures import MOST_VALUES
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.lowering.numbers import DIVISIONS
from schemecu.values.scalars import U64

# A demand is a number of low bits, or one of these.
WORD = 64
EXACT = WORD + 1
FITTING = WORD + 2
# The size, with its sign, that an exact shift by a variable count may reach.
SHIFTED_BITS = 128

_MOST_BITS = 256
_MOST_REPORTED = MOST_VALUES // (_MOST_BITS // WORD)
# Each bit of the result depends on no higher bit of an operand.
MODULAR = ("add", "sub", "mul", "neg", "shl", "and", "or", "xor", "convert")
_GROWING = ("add", "sub", "mul", "neg", "shl")
_TESTS = ("lt", "le", "eq", "below", "within")


class Demands:
    def __init__(self, functions: Sequence[ir.Function], dependence: Dependence) -> None:
        self._given = dependence.given
        # What passes to a variable of a loop, a block or `set!` goes in that variable's type.
        self._carried = {value for values in self._given.values() for value in values}
        self._demands: dict[Var, int] = {}
        # For each of Scheme's operations: a bound on the bits of its exact result, and whether a u64 has a
        # part in it. The operands of one that is `_cut` must fit their types, to keep that bound.
        self._bits: dict[Scalar, int] = {}
        self._mixed: set[Scalar] = set()
        self._cut: set[ir.Let] = set()
        pending = [pair for function in functions for pair in self._roots(function)]
        while pending:
            pending += self._raise(*pending.pop())

    def of(self, variable: Var) -> int:
        return self._demands.get(variable, 0)

    def _roots(self, function: ir.Function) -> Iterator[tuple[Scalar, int]]:
        yield from _all(function.results, FITTING)
        for statement in ir.walk(function.body):
            match statement:
                case ir.Let(effect="acts"):
                    yield from self._operands(statement, FITTING)
                case ir.Let(target=Var() as target) if statement.overflow:
                    self._measure(statement, target)
                case ir.Check():
                    # A failure's record has room for only a few wide values.
                    demand = EXACT if len(statement.values) <= _MOST_REPORTED else FITTING
                    yield from _all((statement.test, *statement.values), demand)
                case ir.If() | ir.Assume():
                    yield statement.test, EXACT

    def _measure(self, let: ir.Let, target: Var) -> None:
        if any(each.type is U64 or each in self._mixed for each in let.operands):
            self._mixed.add(target)
        bits = _result_bits(let, [self._bits.get(each) or _own_bits(each) for each in let.operands])
        if bits > _MOST_BITS:
            self._cut.add(let)
            bits = _result_bits(let, list(map(_own_bits, let.operands)))
        self._bits[target] = bits

    def _raise(self, variable: Scalar, demand: int) -> Iterable[tuple[Scalar, int]]:
        """Notes a demand, and gives those that follow from it."""
        if not isinstance(variable, Var):
            return ()
        let = variable.definition
        can_be_wide = let and let.overflow and let.op != "scm::power" and variable not in self._carried
        # A guard is cheaper than wide arithmetic, and the host has bignums behind it.
        is_guarded = let and let.overflow and let.overflow.state
        if not variable.type.is_integer or (demand == EXACT and (is_guarded or not can_be_wide)):
            demand = FITTING
        if demand <= self.of(variable):
            return ()
        self._demands[variable] = demand
        return self._operands(let, demand) if let else _all(self._given.get(variable, ()), demand)

    def _operands(self, let: ir.Let, demand: int) -> Iterable[tuple[Scalar, int]]:
        op, operands = let.op, let.operands
        if let.buffer:
            # An index is in range, whether by a check or by a promise.
            return [(operands[0], WORD), *_all(operands[1:], FITTING)]
        if op == "copy":
            return _all(operands, demand)
        if op == "wrap":
            assert let.target
            return _all(operands, min(demand, 8 * let.target.type.size))
        if let.overflow:
            return self._of_arithmetic(let, demand)
        is_test = op in _TESTS and all(each.type.is_integer for each in operands)
        is_to_float = op == "convert" and let.target and let.target.type.is_inexact
        return _all(operands, EXACT if is_test or is_to_float else FITTING)

    def _of_arithmetic(self, let: ir.Let, demand: int) -> Iterable[tuple[Scalar, int]]:
        op, first, last = let.op, let.operands[0], let.operands[-1]
        amount = int(last.value) if isinstance(last, Const) else 0
        if op == "and":
            for mask, other in ((last, first), (first, last)):
                if (bits := self._mask_bits(mask)) is not None:
                    return [(mask, min(demand, WORD)), (other, min(demand, bits))]
        if demand <= WORD and op in MODULAR:
            return _all(let.operands, demand)
        if op == "shr" and demand + amount <= WORD:
            return [(first, demand + amount)]
        # One check for each operation costs less than wide arithmetic with one check at its end.
        is_checked_alone = demand == FITTING and op in _GROWING and let.target not in self._mixed
        if is_checked_alone or let in self._cut or op == "scm::power":
            return _all(let.operands, FITTING)
        if op in DIVISIONS or op == "scm::shift":
            return [(first, EXACT), (last, FITTING)]
        return _all(let.operands, EXACT)

    def _mask_bits(self, mask: Scalar) -> int | None:
        """How many low bits an `and` with this operand keeps, if it is sure to clear all the others."""
        if isinstance(mask, Const):
            return max(int(mask.value).bit_length(), 1) if mask.value >= 0 else None
        assert isinstance(mask, Var)
        # Only an input or an element: a u64 that was computed may have wrapped.
        is_computed = mask in self._given or (mask.definition and not mask.definition.buffer)
        return 8 * mask.type.size if mask.type.kind == "unsigned" and not is_computed else None


def _all(scalars: Iterable[Scalar], demand: int) -> list[tuple[Scalar, int]]:
    return [(each, demand) for each in scalars]


def _own_bits(scalar: Scalar) -> int:
    """With the sign."""
    if isinstance(scalar, Const):
        return int(scalar.value).bit_length() + 1
    return 8 * scalar.type.size + (scalar.type.kind == "unsigned")


def _result_bits(let: ir.Let, operands: Sequence[int]) -> int:
    match let.op, let.operands[-1]:
        case "mul", _:
            return sum(operands)
        case "shl", Const(value=count):
            return operands[0] + int(count)
        case "scm::shift", _:
            return SHIFTED_BITS
        case "modulo" | "remainder" | "scm::power", _:
            return WORD + 1
        case "add" | "sub" | "neg" | "abs" | "quotient" | "floor_quotient", _:
            return max(operands) + 1
    return max(operands)
