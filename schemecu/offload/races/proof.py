"""Proves that no two iterations race: a dependence test on symbolic coefficients.

For each pair of accesses it supposes that two iterations have the same index, and solves that equation until
it is contradictory or the two iterations are one. The main step is delinearisation: `w*(y - y') + (x - x') =
0` with `|x - x'| < w` gives `y = y'` and `x = x'`. A periodic `(modulo (+ x (vector-ref shifts q)) w)` is
solved too, once `q = q'` has shown the two shifts to be equal.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any

from schemecu.offload.indexing.accesses import Access, Accesses
from schemecu.offload.indexing.affine import Atom, Bounds, TooHard, atoms_in, divided, split, substituted
from schemecu.offload.indexing.forms import Atoms, Forms
from schemecu.offload.indexing.guards import ONE, Guard
from schemecu.offload.ir import Buffer, Var
from schemecu.offload.ranges.polynomials import Polynomial, constant
from schemecu.traversal import breadth_first

_MOST_PAIRS = 5000
_MOST_ROUNDS = 50


@dataclass(frozen=True)
class Proof:
    """Wherever the Python test `guard` holds, iterations can race on the `doubtful` buffers alone."""

    guard: str
    doubtful: frozenset[Buffer]


def prove(accesses: Accesses, extents: Sequence[Var], sample: dict[str, Any]) -> Proof:
    """The function's parameters count from zero up to `extents`."""
    prover = _Prover(accesses, extents, Guard(sample))
    doubtful: set[Buffer] = set()
    for first, second in combinations_with_replacement(accesses.of, 2):
        if not {first, second} <= doubtful and not prover.keeps_apart(first, second):
            doubtful |= {first, second}
    return Proof(str(prover.guard), frozenset(doubtful))


class _Prover:
    def __init__(self, accesses: Accesses, extents: Sequence[Var], guard: Guard) -> None:
        self.guard = guard
        self._accesses = accesses
        self._atoms = Atoms(accesses, guard)
        counts = [Forms(self._atoms, {}).of(extent) for extent in extents]
        parameters = [counter for (counter,) in accesses.function.parameters]
        one, other = ([self._atoms.counter(count) for count in counts] for _ in range(2))
        self._runs = [Forms(self._atoms, dict(zip(parameters, each, strict=True))) for each in (one, other)]
        self._distances = [mine - theirs for mine, theirs in zip(one, other, strict=True)]
        # Pairs of indices that two iterations cannot share, whatever tests stand around them.
        self._disjoint: set[tuple[Polynomial, ...]] = set()
        self._pairs = 0

    def keeps_apart(self, first: Buffer, second: Buffer) -> bool:
        accesses = self._accesses
        if not accesses.has(first, "write") and not accesses.has(second, "write"):
            return True
        pairs: Iterable[Sequence[Access]] = combinations_with_replacement(accesses.of[first], 2)
        if first is not second:
            if second not in accesses.possible_aliases(first):
                return True
            if self.guard.assume_distinct(accesses.input_of[first], accesses.input_of[second]):
                return True
            pairs = product(accesses.of[first], accesses.of[second])
        try:
            return all(self._cannot_race(pair) for pair in pairs if "write" in (pair[0].kind, pair[1].kind))
        except TooHard:
            return False

    def _cannot_race(self, pair: Sequence[Access]) -> bool:
        sides = list(zip(self._runs, pair, strict=True))
        indices = tuple(run.of(access.index) for run, access in sides)
        if indices in self._disjoint:
            return True
        self._pairs += 1
        if self._pairs > _MOST_PAIRS:
            raise TooHard
        # Without the tests it is quicker, and the guard is wider.
        if _Meeting(self._atoms, indices, []).implies(self._distances):
            self._disjoint.add(indices)
            return True
        facts = [fact for run, access in sides for fact in run.facts(access.path)]
        if facts and _Meeting(self._atoms, indices, facts).implies(self._distances):
            return True
        checked = [fact for run, each in sides for fact in run.index_facts(each.path, run.of(each.index))]
        if checked and _Meeting(self._atoms, indices, facts + checked).implies(self._distances):
            return True
        if any(access.kind != "write" for access in pair):
            return False
        one, other = (run.of(access.let.operands[1]) for run, access in sides)
        return _Meeting(self._atoms, indices, facts, [one, other]).implies([one - other])


class _Impossible(Exception):
    """The two accesses never meet."""


class _Meeting:
    """What follows if two iterations have equal `indices` and the `facts` hold. `others` are asked about."""

    def __init__(
        self,
        atoms: Atoms,
        indices: Sequence[Polynomial],
        facts: Sequence[Polynomial],
        others: Sequence[Polynomial] = (),
    ) -> None:
        self._guard = atoms.guard
        self._facts = facts
        self._values: dict[Atom, Polynomial] = {}
        self._bounds = Bounds(self._guard, facts, self._values)
        self._atoms = _reached(*indices, *facts, *others)
        self._equations = [indices[0] - indices[1]]
        divisions = [atoms.divisions[atom] for atom in self._atoms if atom in atoms.divisions]
        for first, second in combinations_with_replacement(dict.fromkeys(divisions), 2):
            if first is not second and first.divisor == second.divisor:
                self._equations.append(first.equation - second.equation)

    def implies(self, zeros: Sequence[Polynomial]) -> bool:
        """Whether these forms are then all zero, as they are if the meeting is impossible."""
        try:
            for _ in range(_MOST_ROUNDS):
                if not any(self._simplified(each).terms for each in zeros):
                    return True
                if not (self._solve_one() or self._equate_congruent()):
                    break
        except _Impossible:
            return True
        bounds = self._bounds
        if any(map(bounds.assume_negative, self._facts)):
            return True
        return all(self._guard.assume(bounds.lower(each), -bounds.upper(each)) for each in zeros)

    def _simplified(self, form: Polynomial) -> Polynomial:
        return substituted(form, self._values)

    def _solve_one(self) -> bool:
        for place, equation in enumerate(self._equations):
            simpler = self._solved(self._simplified(equation))
            if simpler is not None:
                self._equations[place : place + 1] = simpler
                return True
        return False

    def _solved(self, equation: Polynomial) -> list[Polynomial] | None:
        """Simpler equations to take its place, if there are any."""
        if self._bounds.assume_negative(equation) or self._bounds.assume_negative(-equation):
            raise _Impossible
        atoms = atoms_in(equation)
        if not atoms:
            return []
        coefficient, rest = split(equation, atoms[-1])
        strides = self._strides(equation)
        if len(atoms) <= 2 and not strides and coefficient in (ONE, -ONE):
            self._values[atoms[-1]] = -coefficient * rest
            return []
        return next(filter(None, (self._delinearised(equation, stride) for stride in strides)), None)

    def _strides(self, equation: Polynomial) -> list[Polynomial]:
        """The sizes of its coefficients, the largest first."""
        value_of = self._guard.value_of
        coefficients = (split(equation, atom)[0] for atom in atoms_in(equation))
        sizes = dict.fromkeys(each if value_of(each) > 0 else -each for each in coefficients)
        usable = [each for each in sizes if each != ONE and value_of(each)]
        return sorted(usable, key=lambda each: (value_of(each), each.size), reverse=True)

    def _delinearised(self, equation: Polynomial, stride: Polynomial) -> list[Polynomial] | None:
        """In `stride * high + low = 0`, `low` is a multiple of the stride. Its range may hold just one."""
        guard = self._guard
        high, low = divided(equation, stride)
        least, most = self._bounds.lower(low), self._bounds.upper(low)
        size = guard.value_of(stride)
        times = guard.value_of(most) // size
        if guard.value_of(least) <= size * (times - 1):
            return None
        guard.assume(stride - ONE)
        multiple = constant(times) if abs(times) <= 1 else guard.floor_quotient(most, stride)
        base = stride * multiple
        guard.assume(base + stride - ONE - most)
        if guard.assume(least - base - ONE):
            raise _Impossible
        guard.assume(least - base + stride - ONE)
        return [high + multiple, low - base]

    def _equate_congruent(self) -> bool:
        """Atoms that are the same function of equal operands are equal."""
        seen: dict[object, Atom] = {}
        count = len(self._values)
        for atom in self._atoms:
            if atom.operation is not None:
                first = seen.setdefault((atom.operation, *map(self._simplified, atom.operands)), atom)
                if first is not atom and atom not in self._values:
                    self._values[atom] = Polynomial({(first,): 1})
        return len(self._values) > count


def _reached(*forms: Polynomial) -> list[Atom]:
    """The atoms of some forms and of their operands, in order of rank."""
    found = breadth_first(atoms_in(*forms), lambda atom: atoms_in(*atom.operands))
    return sorted(found, key=lambda atom: atom.rank)
