"""Polynomials with integer coefficients, in integers that the host knows at launch."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias


@dataclass(frozen=True, eq=False)
class Unknown:
    """`spelling` is a Python expression for it, and `name` what polynomials call it."""

    name: str
    spelling: str
    low: int
    high: int


Monomial: TypeAlias = tuple[Unknown, ...]


class Polynomial:
    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = {monomial: factor for monomial, factor in terms.items() if factor}
        self.is_constant = not any(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = dict(self.terms)
        for monomial, factor in other.terms.items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return Polynomial(terms)

    def __neg__(self) -> Polynomial:
        return Polynomial({monomial: -factor for monomial, factor in self.terms.items()})

    def __sub__(self, other: Polynomial) -> Polynomial:
        terms = dict(self.terms)
        for monomial, factor in other.terms.items():
            terms[monomial] = terms.get(monomial, 0) - factor
        return Polynomial(terms)

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: Counter[Monomial] = Counter()
        for left, left_factor in self.terms.items():
            for right, right_factor in other.terms.items():
                terms[tuple(sorted(left + right, key=lambda each: each.name))] += left_factor * right_factor
        return Polynomial(terms)

    def __str__(self) -> str:
        products = (
            "*".join([str(factor)] * (factor != 1 or not monomial) + [each.name for each in monomial])
            for monomial, factor in self.terms.items()
        )
        return " + ".join(products) or "0"

    @property
    def size(self) -> int:
        return sum(1 + len(monomial) for monomial in self.terms)

    @cached_property
    def extremes(self) -> tuple[int, int]:
        """Bounds on its value, from those of its unknowns."""
        total_low = total_high = 0
        for monomial, factor in self.terms.items():
            low = high = factor
            for each in monomial:
                corners = (low * each.low, low * each.high, high * each.low, high * each.high)
                low, high = min(corners), max(corners)
            total_low, total_high = total_low + low, total_high + high
        return total_low, total_high

    def is_at_most(self, other: Polynomial) -> bool:
        """True only if it is so for every value of the unknowns."""
        return (other - self).extremes[0] >= 0


def constant(number: int) -> Polynomial:
    return Polynomial({(): number})


def variable(unknown: Unknown) -> Polynomial:
    return Polynomial({(unknown,): 1})
