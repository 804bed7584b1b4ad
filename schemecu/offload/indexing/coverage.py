"""Proves that a kernel writes every element of a vector, so that its contents need no upload.

A store's index is a form in counters: the indices of threads and blocks, and the turns of loops. Two counters
that are used only as `a + r*b`, where `a` reaches `r`, are one counter; a test such as `(< row n)` cuts one
short. The store covers the vector if that leaves one counter, which goes through all of its indices.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import permutations
from typing import Any, TypeAlias

from schemecu.offload import ir
from schemecu.offload.indexing.accesses import Access, Accesses
from schemecu.offload.indexing.affine import UNBOUNDED, Atom, TooHard, atoms_in, divided, split
from schemecu.offload.indexing.forms import Atoms, Forms
from schemecu.offload.indexing.guards import ONE, Guard
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.offload.ranges.polynomials import Polynomial, constant
from schemecu.values.scalars import S32

_MOST_STORES = 8
# For each of CUDA's variables: which part of the geometry it is, or counts up to.
_SIZES = {"blockDim": "block", "gridDim": "grid"}
_COUNTERS = {"threadIdx": "block", "blockIdx": "grid"}

_Test: TypeAlias = tuple[Var, bool]


def overwriting(accesses: Accesses, buffer: Buffer, sample: dict[str, Any]) -> str | None:
    """A Python test of a launch's geometry and inputs, under which it writes all of the vector, or fails."""
    for store in [each for each in accesses.of.get(buffer, ()) if each.kind == "write"][:_MOST_STORES]:
        guard = Guard(sample)
        with suppress(TooHard):
            if _Store(accesses, store, guard).covers():
                return str(guard)
    return None


def _other_arms(body: ir.Body, target: ir.Let) -> list[ir.Body] | None:
    """The arm that is not taken, of each `If` on the way to a statement. None if that is not in the body."""
    for statement in body:
        if statement is target:
            return []
        if isinstance(statement, ir.If):
            for arm, other in permutations((statement.then, statement.otherwise)):
                if (arms := _other_arms(arm, target)) is not None:
                    return [other, *arms]
        elif (
            isinstance(statement, ir.Block | ir.Loop)
            and (arms := _other_arms(statement.body, target)) is not None
        ):
            return arms
    return None


class _Store:
    def __init__(self, accesses: Accesses, store: Access, guard: Guard) -> None:
        self._accesses, self._store, self._guard = accesses, store, guard
        self._atoms = Atoms(accesses, guard)
        # How many values each counter takes, from zero up.
        self._counts: dict[Atom, Polynomial] = {}
        self._forms = Forms(self._atoms, self._geometry())
        self._index = self._forms.of(store.index)
        # The store is made wherever none of these is negative.
        self._facts: list[Polynomial] = []

    def _geometry(self) -> dict[Var, Polynomial]:
        forms: dict[str, Polynomial] = {}
        lets = [each for each in self._accesses.path_to if isinstance(each, ir.Let)]
        for op in dict.fromkeys(each.op for each in lets):
            name, _, axis = op.partition(".")
            if part := _SIZES.get(name) or _COUNTERS.get(name):
                forms[op] = size = self._guard.unknown(f"{part}[{'xyz'.index(axis)}]", 1, S32.high)
                if name in _COUNTERS:
                    forms[op] = self._atoms.counter(size)
                    self._counts[atoms_in(forms[op])[0]] = size
        return {each.target: forms[each.op] for each in lets if each.target and each.op in forms}

    def covers(self) -> bool:
        path = self._store.path
        arms = _other_arms(self._accesses.function.body, self._store.let) or ()
        tests = [test for test, other in zip(path.tests, arms, strict=True) if not self._makes_up(other)]
        if not all(self._require(*test) for test in tests):
            return False
        used = atoms_in(self._index, *self._facts)
        for loop, turn in self._forms.turns.items():
            if (
                (atom := atoms_in(turn)[0]) in used
                and loop in path.loops
                and self._goes_on(loop, atom, tests)
            ):
                self._counts[atom] = constant(UNBOUNDED)
        return all(atom in self._counts for atom in used) and self._reaches_all()

    # Control.

    def _makes_up(self, body: ir.Body) -> bool:
        """Whether no path gets out of it without a store at the same index."""
        for statement in body:
            match statement:
                case ir.Let(op="store", operands=[index, *_]) if statement.buffer is self._store.buffer:
                    found = self._forms.of(index) == self._index
                case ir.If():
                    found = self._makes_up(statement.then) and self._makes_up(statement.otherwise)
                case ir.Block() | ir.Loop():
                    found = self._makes_up(statement.body)
                case ir.Check():
                    found = isinstance(statement.test, Const)
                case _:
                    found = isinstance(statement, ir.Repeat)
            if found:
                return True
        return False

    def _require(self, test: Scalar, truth: bool) -> bool:
        """Adds facts under which a test has an outcome, if it can find any."""
        if not isinstance(test, Var):
            return test == Const(test.type, truth)
        if test.definition and test.definition.op == "not":
            return self._require(test.definition.operands[0], not truth)
        if block := self._accesses.dependence.block_of.get(test):
            return any(self._require_exit(block, each, test, truth) for each in ir.walk(block.body))
        facts = self._forms.comparison(test, truth, self._facts)
        self._facts += facts or ()
        return facts is not None

    def _require_exit(self, block: ir.Block, exit_: ir.Statement, result: Var, truth: bool) -> bool:
        outer, path, known = self._accesses.path_to[block], self._accesses.path_to[exit_], len(self._facts)
        if not (isinstance(exit_, ir.Exit) and result in exit_.values and path.loops == outer.loops):
            return False
        if all(
            self._require(*each) for each in (*path.tests[len(outer.tests) :], (exit_.values[result], truth))
        ):
            return True
        del self._facts[known:]
        return False

    def _goes_on(self, loop: ir.Loop, turn: Atom, tests: Sequence[_Test]) -> bool:
        """Whether it comes to each turn at which the tests would hold."""
        if len(loop.repeats) != 1:
            return False
        path = self._accesses.path_to[loop.repeats[0]]
        own = path.tests[len(self._accesses.path_to[loop].tests) :]
        held_before = all(self._guard.assume(-split(fact, turn)[0]) for fact in self._facts)
        return path.loops[-1] is loop and set(own) <= set(tests) and held_before

    # Counters.

    def _reaches_all(self) -> bool:
        for atom in set(self._counts) - set(atoms_in(self._index)):
            self._fix(atom)
        self._cut()
        while self._merge():
            self._cut()
        first, count = self._index, ONE
        for atom in atoms_in(self._index)[:1]:
            (step, first), count = split(self._index, atom), self._counts[atom]
            if step not in (ONE, -ONE):
                return False
            first = first if step == ONE else first - count + ONE
        excess = first + count - self._forms.of(self._store.buffer.length)
        needs = [*self._facts, -first, excess]
        return not atoms_in(*needs) and self._guard.assume(*needs)

    def _fix(self, atom: Atom) -> None:
        """From now on, only the stores at which a counter is zero."""
        self._index, *self._facts = (split(form, atom)[1] for form in (self._index, *self._facts))

    def _cut(self) -> None:
        """Takes the facts that are limits on one counter into its count."""
        for fact in [each for each in self._facts if len(atoms_in(each)) == 1]:
            (atom,) = atoms_in(fact)
            step, most = split(fact, atom)
            if self._guard.assume(-step - ONE):
                self._facts.remove(fact)
                counts = self._guard.floor_quotient(most, -step) + ONE, self._counts[atom]
                least, greatest = sorted(counts, key=self._guard.value_of)
                self._guard.assume(greatest - least)
                self._counts[atom] = least

    def _merge(self) -> bool:
        """Makes one counter of the two whose steps are closest, if there are two that can be."""
        forms, found = (self._index, *self._facts), []
        for low, high in permutations(atoms_in(self._index), 2):
            radix, _ = divided(split(self._index, high)[0], split(self._index, low)[0])
            is_alike = all(split(form, high)[0] == radix * split(form, low)[0] for form in forms)
            if is_alike and self._guard.value_of(radix) > 0:
                found.append((radix, low, high))
        for radix, low, high in sorted(found, key=lambda each: self._guard.value_of(each[0])):
            if self._guard.assume(radix - ONE, self._counts[low] - radix):
                self._counts[low] = radix * self._counts[high]
                self._fix(high)
                return True
        return False
