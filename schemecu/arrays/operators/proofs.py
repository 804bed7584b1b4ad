"""Proves an operator associative, by running both groupings on symbols down every path.

Values are polynomials, so floats count as real numbers, but for NaN. That covers choosing by keys, composing
affine maps or matrices, arithmetic modulo a number, and sums that restart at a flag.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, lru_cache, partial, reduce
from typing import TypeAlias

from schemecu.arrays.operators.graphs import Graph, Node
from schemecu.arrays.operators.inequalities import are_possible
from schemecu.arrays.operators.monoids import is_direct, monoid_of
from schemecu.offload.ranges.polynomials import Polynomial, Unknown, constant, variable
from schemecu.values.scalars import BOOL, ScalarType

# Past these, the operator is left to be tested.
_MOST_NODES = 300
_MOST_RUNS = 2000
_LARGEST_POLYNOMIAL = 2000

_ARITHMETIC: dict[str, Callable[..., Polynomial]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
}
# The signs of the difference for which each holds.
COMPARISONS = {"lt": (-1,), "le": (-1, 0), "eq": (0,)}
_TRUTHS = constant(0), constant(1)


class Law(Enum):
    """What is known of an operator."""

    ASSOCIATIVE = auto()
    # Associative as long as it compares no NaN.
    ASSOCIATIVE_IF_ORDERED = auto()
    UNKNOWN = auto()
    # The two groupings are different polynomials, however little their values may differ.
    REFUTED = auto()
    # Its state cannot stand for an element, so there is no second grouping.
    TWO_TYPES = auto()
    # The program rounds its state at each step, so the order decides the result.
    ROUNDS = auto()


# An operand or a result. Each leaf is worked out when it is asked for, so that only its own tests branch.
_Operand: TypeAlias = Callable[[int], Polynomial]
# The answers that define a path: to "is it true?", "is it NaN?" and "what is its sign?".
_Path: TypeAlias = dict[tuple[str, Hashable], int]


class _Fork(Exception):
    """The path so far does not decide a question. Its argument has the paths that do."""


class _TooLarge(Exception):
    pass


class _Prover:
    def __init__(self, graph: Graph, is_ordered: bool) -> None:
        self._graph, self._is_ordered = graph, is_ordered
        self._atoms: dict[Hashable, Polynomial] = {}
        self._floats: set[Unknown] = set()
        # For each atom that is a residue: of what, and modulo what.
        self._residues: dict[Unknown, tuple[Polynomial, Polynomial]] = {}
        self._path: _Path = {}
        self._runs = 0
        self._arithmetic = cache(lambda op, *operands: _ARITHMETIC[op](*operands))
        self._are_possible = cache(are_possible)
        # Whether the values so far are just polynomials in the operands.
        self.is_polynomial = True

    def operand(self, name: str) -> _Operand:
        results = self._graph.results
        return lambda leaf: self._atom((name, leaf), self._graph.nodes[results[leaf]].type)

    def apply(self, left: _Operand, right: _Operand) -> _Operand:
        @cache
        def value(index: int) -> Polynomial:
            node = self._graph.nodes[index := self._graph.unconverted(index)]
            if node.op in ("left", "right"):
                assert isinstance(node.detail, int)
                return (left if node.op == "left" else right)(node.detail)
            if node.op == "ite":
                test, then, otherwise = node.arguments
                self.is_polynomial = False
                return value(then if self._truth(value(test)) else otherwise)
            return self._operation(index, node, [value(each) for each in node.arguments])

        return lambda leaf: value(self._graph.results[leaf])

    def are_equal(self, leaf: int, sides: Callable[[], tuple[_Operand, _Operand]]) -> bool:
        """Whether a leaf of two results is the same on all paths."""
        paths: list[_Path] = [{}]
        while paths:
            self._path, self._runs = paths.pop(), self._runs + 1
            if self._runs > _MOST_RUNS:
                raise _TooLarge
            try:
                first, second = sides()
                if not self._is_same(first(leaf), second(leaf), leaf):
                    return False
            except _Fork as fork:
                paths += fork.args[0]
        return True

    def _is_same(self, first: Polynomial, second: Polynomial, leaf: int) -> bool:
        if first == second:
            return True
        if self._graph.nodes[self._graph.results[leaf]].type is BOOL:
            return self._truth(first) == self._truth(second)
        if self._is_nan(first) or self._is_nan(second):
            return self._is_nan(first) and self._is_nan(second)
        return self._sign(first, second) == 0

    def _operation(self, index: int, node: Node, operands: Sequence[Polynomial]) -> Polynomial:
        op, types = node.op, [self._graph.nodes[each].type for each in node.arguments]
        if op == "constant" and isinstance(node.detail, int | float) and node.detail % 1 == 0:
            return constant(int(node.detail))
        if op in _ARITHMETIC:
            result: Polynomial = self._arithmetic(op, *operands)
            if result.size > _LARGEST_POLYNOMIAL:
                raise _TooLarge
            return result
        if not self._graph.sources[index]:
            return self._atom(index, node.type)
        if op == "div" and not self._graph.sources[node.arguments[1]]:
            return operands[0] * self._atom(("reciprocal", operands[1]), node.type)
        self.is_polynomial = False
        if types and types[0] is BOOL and op in ("not", "eq", "convert"):
            first, last = self._truth(operands[0]), self._truth(operands[-1])
            return _TRUTHS[not first if op == "not" else first == last and (op == "eq" or first)]
        if op == "scm::is_nan":
            return _TRUTHS[self._is_nan(operands[0])]
        if op in COMPARISONS:
            return _TRUTHS[self._compare(op, *operands)]
        if op in ("min", "max"):
            nan = next(filter(self._is_nan, operands), None)
            return nan or operands[(self._sign(*operands) < 0) == (op == "max")]
        if modulus := _modulus(node, operands):
            return self._residue(op, operands[0], modulus, node.type)
        return self._atom((op, node.type, node.detail, *operands), node.type)

    def _atom(self, key: Hashable, type_: ScalarType) -> Polynomial:
        if key not in self._atoms:
            unknown = Unknown(f"x{len(self._atoms)}", "", 0, 0)
            self._atoms[key] = variable(unknown)
            self._floats.update([unknown] * type_.is_inexact)
        return self._atoms[key]

    def _residue(self, op: str, dividend: Polynomial, modulus: Polynomial, type_: ScalarType) -> Polynomial:
        """Residues within the dividend, by the same modulus, make no difference."""

        def congruent(atom: Unknown) -> Polynomial:
            inner, own = self._residues.get(atom, (dividend, None))
            return inner if own == modulus else variable(atom)

        terms = dividend.terms.items()
        products = (reduce(operator.mul, map(congruent, atoms), constant(times)) for atoms, times in terms)
        plain = reduce(operator.add, products, constant(0))
        residue = self._atom((op, type_, plain, modulus), type_)
        self._residues[next(_atoms_of(residue))] = plain, modulus
        return residue

    def _answer(self, question: tuple[str, Hashable], answers: Callable[[], Sequence[int]]) -> int:
        if question not in self._path:
            possible = answers()
            if len(possible) != 1:
                raise _Fork([self._path | {question: each} for each in possible])
            self._path[question] = possible[0]
        return self._path[question]

    def _truth(self, value: Polynomial) -> bool:
        return bool(value.terms if value.is_constant else self._answer(("true", value), lambda: (0, 1)))

    def _is_nan(self, value: Polynomial) -> bool:
        floats = (each for each in _atoms_of(value) if each in self._floats)
        return any(self._answer(("nan", each), lambda: (0, 1)) for each in floats)

    def _compare(self, op: str, left: Polynomial, right: Polynomial) -> bool:
        if not (self._is_nan(left) or self._is_nan(right)):
            return self._sign(left, right) in COMPARISONS[op]
        if self._is_ordered:
            raise _Fork([])
        return False

    def _sign(self, left: Polynomial, right: Polynomial) -> int:
        difference = self._arithmetic("sub", left, right)

        def possible() -> list[int]:
            known = [(value, sign) for (kind, value), sign in self._path.items() if kind == "sign"]
            return [
                each for each in (-1, 0, 1) if self._are_possible(frozenset([*known, (difference, each)]))
            ]

        return self._answer(("sign", difference), possible)


def _atoms_of(value: Polynomial) -> Iterator[Unknown]:
    return (atom for monomial in value.terms for atom in monomial)


def _modulus(node: Node, operands: Sequence[Polynomial]) -> Polynomial | None:
    """Of an operation whose result depends on nothing but the class of its first operand."""
    if node.op == "wrap":
        return constant(1 << 8 * node.type.size)
    if node.op == "modulo" and node.type.is_integer:
        return operands[1]
    if node.op == "and" and operands[1].is_constant:
        mask = operands[1].terms.get((), 0)
        return constant(mask + 1) if mask > 0 and not mask & (mask + 1) else None
    return None


def _obeys(prover: _Prover, leaves: Sequence[int], commutes: bool) -> bool:
    apply, (a, b, c) = prover.apply, map(prover.operand, "abc")
    laws = [lambda: (apply(apply(a, b), c), apply(a, apply(b, c))), lambda: (apply(a, b), apply(b, a))]
    return all(prover.are_equal(leaf, law) for law in laws[: 1 + commutes] for leaf in leaves)


@lru_cache(maxsize=1024)
def law_of(graph: Graph, commutes: bool) -> Law:
    """Of an operator on two values of one type. With `commutes`, it is no use unless it does that too."""
    if graph.raises or len(graph.nodes) > _MOST_NODES:
        return Law.UNKNOWN
    leaves = [k for k in range(len(graph.results)) if not (monoid_of(graph, k) and is_direct(graph, k))]
    obeys = partial(_obeys, leaves=leaves, commutes=commutes)
    try:
        if obeys(prover := _Prover(graph, is_ordered=False)):
            return Law.ASSOCIATIVE
        if prover.is_polynomial:
            return Law.REFUTED
        return Law.ASSOCIATIVE_IF_ORDERED if obeys(_Prover(graph, is_ordered=True)) else Law.UNKNOWN
    except _TooLarge:
        return Law.UNKNOWN
