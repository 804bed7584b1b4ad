"""Branches and loops: the places where types meet.

Code in tail position does not return a value. It ends its path by handing one to a `Join`, or by
repeating a `Cycle`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from schemecu.offload import ir, staged
from schemecu.offload.emitter import EXACT, FALSE, TRUE, DeadEnd, Emitter, Scope, exactness_of
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.refusals import NonTailRecursion, Refusal
from schemecu.offload.staged import Choice, leaves, options_of
from schemecu.offload.types import FLONUM
from schemecu.values.scalars import BOOL, S64


def possible(emitter: Emitter, choice: Choice) -> Sequence[tuple[Scalar, Value]]:
    """The alternatives that the tests made so far leave open."""
    options = [option for option in choice.options if emitter.decided(option[0]) != FALSE]
    return [option for option in options if emitter.decided(option[0]) == TRUE] or options or choice.options


@dataclass
class _Arrival:
    scope: Scope
    value: Value
    exit: ir.Exit


class Join:
    """Where the paths through an expression come together."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter
        self._arrivals: list[_Arrival] = []
        self._results: list[Var] = []
        self._known_before = emitter.scope.known

    def leave(self, value: Value) -> None:
        emitter = self._emitter
        if isinstance(value, Choice) and len(options := possible(emitter, value)) < len(value.options):
            value = Choice(tuple(options)) if len(options) > 1 else options[0][1]
        if isinstance(value, Scalar):
            value = emitter.decided(value)
        self._arrivals.append(_Arrival(emitter.scope, value, ir.Exit(emitter.position, {})))

    def run(self, paths: Callable[[Join], None]) -> Value:
        """Emits the paths, and gives the value that they arrive with."""
        emitter = self._emitter
        start, position = emitter.scope, emitter.position
        try:
            paths(self)
        finally:
            emitter.scope, emitter.position = start, position
        if not self._arrivals:
            raise DeadEnd
        if self._arrivals[0].scope is start:
            return self._arrivals[0].value
        value = self._merge()
        emitter.scope = start
        for arrival in self._arrivals:
            arrival.scope.body.append(arrival.exit)
            start.written |= arrival.scope.written
        for cell in start.latest:
            given = (value for arrival in self._arrivals for value in arrival.scope.latest[cell])
            start.latest[cell] = tuple({id(value): value for value in given}.values())
        branching = start.body.pop()
        start.body.append(ir.Block(branching.position, self._results, [branching]))
        start.known = _common([arrival.scope.known for arrival in self._arrivals])
        return value

    def _merge(self) -> Value:
        if all(arrival.value is self._arrivals[0].value for arrival in self._arrivals):
            return self._arrivals[0].value
        self._round_ratios()
        groups: list[dict[int, tuple[Scalar, Value]]] = []
        for index, arrival in enumerate(self._arrivals):
            for option in options_of(arrival.value):
                group = next(
                    (each for each in groups if self._emitter.alike(next(iter(each.values()))[1], option[1])),
                    None,
                )
                if group is None:
                    groups.append({index: option})
                else:
                    group[index] = option
        merged = [self._merge_alike({index: value for index, (_, value) in each.items()}) for each in groups]
        if len(groups) == 1:
            return merged[0]
        everyone = range(len(self._arrivals))
        flags = [self._result({i: each[i][0] if i in each else FALSE for i in everyone}) for each in groups]
        return Choice(tuple(zip(flags, merged, strict=True)))

    def _round_ratios(self) -> None:
        """Where a ratio meets a float it becomes one, as an integer does."""
        emitter, values = self._emitter, [arrival.value for arrival in self._arrivals]
        if any(isinstance(each, Scalar) and each.type.is_inexact for each in values):
            for arrival in self._arrivals:
                if isinstance(arrival.value, staged.Fraction):
                    emitter.scope, emitter.has_widened = arrival.scope, True
                    arrival.value = emitter.with_exactness(arrival.value.real, EXACT)

    def _merge_alike(self, values: dict[int, Value]) -> Value:
        columns = zip(*map(leaves, values.values()), strict=True)
        results = [self._result(dict(zip(values, column, strict=True))) for column in columns]
        return staged.with_leaves(next(iter(values.values())), results)

    def _result(self, given: dict[int, Scalar], name: str = "") -> Scalar:
        """The variable that takes a scalar from each of some arrivals."""
        first, *others = given.values()
        if all(other is first or other == first == FALSE for other in others):
            return first
        types, signed = [first.type], set[int]()
        for scalar in given.values():
            types = self._emitter.widened(types, scalar, signed)
        result = Var(types[0], name)
        self._results.append(result)
        for index, scalar in given.items():
            arrival = self._arrivals[index]
            self._emitter.scope = arrival.scope
            with self._emitter.at(arrival.exit.position):
                arrival.exit.values[result] = self._emitter.widen(scalar, result.type)
        if self._emitter.tracks(result):
            result.exactness = self._result(
                {index: exactness_of(each) for index, each in given.items()}, ir.EXACTNESS
            )
        if result.type is BOOL:
            result.implies = {truth: self._implied(given, truth) for truth in (True, False)}
        return result

    def _implied(self, given: dict[int, Scalar], truth: bool) -> ir.Known:
        ways = []
        for index, scalar in given.items():
            known = self._arrivals[index].scope.known
            if isinstance(scalar, Var):
                ways.append(known | ir.consequences(scalar, truth))
            elif scalar == Const(BOOL, truth):
                ways.append(known)
        common = _common(ways) if ways else {}
        return {test: holds for test, holds in common.items() if test not in self._known_before}


def _common(ways: Sequence[ir.Known]) -> ir.Known:
    return {test: truth for test, truth in ways[0].items() if all(way.get(test) is truth for way in ways)}


def fork(emitter: Emitter, test: Scalar, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
    """Ends the current path with a branch into two, which the callables must end in turn."""
    test = emitter.decided(test)
    if not isinstance(test, Var):
        (then if test == TRUE else otherwise)()
        return
    statement = ir.If(emitter.position, test, [], [])
    start = emitter.scope
    start.body.append(statement)
    for truth, body, path in ((True, statement.then, then), (False, statement.otherwise, otherwise)):
        emitter.scope, emitter.position = start.nested(body), statement.position
        emitter.learn(test, truth)
        try:
            path()
        except DeadEnd:
            pass
        except NonTailRecursion:
            raise  # No change of type can mend it, and the other paths may recur without end too.
        except Refusal as refusal:
            emitter.refused.append(refusal)


def distribute(emitter: Emitter, choice: Choice, path: Callable[[Value], None]) -> None:
    """Ends the current path with one path for each alternative."""

    def take(flag: Scalar, value: Value) -> None:
        emitter.learn(flag, True)
        emitter.alternatives.append(value)
        try:
            path(value)
        finally:
            emitter.alternatives.pop()

    def choose(options: Sequence[tuple[Scalar, Value]]) -> None:
        if len(options) == 1:
            take(*options[0])
        else:
            fork(emitter, options[0][0], lambda: take(*options[0]), lambda: choose(options[1:]))

    choose(possible(emitter, choice))


def for_each_option(emitter: Emitter, value: Value, use: Callable[[Value], Value]) -> Value:
    """What `use` gives for a value or, if that is a choice, for the alternative that holds."""
    if not isinstance(value, Choice):
        return use(value)
    return Join(emitter).run(lambda join: distribute(emitter, value, lambda chosen: join.leave(use(chosen))))


class Cycle:
    """A loop, which ends the current path. `state` is what its body sees in place of the initial value."""

    def __init__(self, emitter: Emitter, place: Hashable, initial: Value, names: Sequence[str]) -> None:
        self._emitter = emitter
        self._key = place, tuple(leaf.type is BOOL for leaf in leaves(initial))
        own_types = [leaf.type for leaf in leaves(initial)]
        self._signed = emitter.lessons.signed.setdefault(self._key, set())
        self._types = emitter.widened(
            emitter.lessons.loop_types.get(self._key, own_types), initial, self._signed
        )
        self._variables = [Var(type_, name) for type_, name in zip(self._types, names, strict=True)]
        emitter.has_flonum_variable |= FLONUM in self._types
        for index, variable in enumerate(self._variables):
            if (self._key, index) in emitter.lessons.widened:
                variable.exactness = Var(S64, ir.EXACTNESS)
        # A #f that stands for "none yet" stays a constant, so code that takes it for a number is dead.
        self._constants = {
            index: leaf
            for index, leaf in enumerate(leaves(initial))
            if leaf == FALSE and (self._key, index) not in emitter.lessons.flags
        }
        seen = [self._constants.get(index, variable) for index, variable in enumerate(self._variables)]
        self.state = staged.with_leaves(initial, seen)
        self.loop = ir.Loop(emitter.position, self._assignments(initial), [])
        emitter.scope.body.append(self.loop)
        emitter.scope = emitter.scope.nested(self.loop.body)
        emitter.scope.loops += 1
        # What one turn writes before it repeats has been written when the next begins.
        self._writes = emitter.lessons.loop_writes.setdefault(self._key, set())
        for buffer in self._writes:
            emitter.note_write(buffer)
        self._written_at_start = emitter.scope.written.copy()

    def repeat(self, state: Value) -> None:
        emitter = self._emitter
        types = emitter.widened(self._types, state, self._signed)
        if types != self._types:
            self._types = emitter.lessons.loop_types[self._key] = types
            emitter.lessons.changed = True
        for index, leaf in enumerate(leaves(state)):
            if self._constants.get(index, leaf) != leaf:
                emitter.lessons.flags.add((self._key, index))
                emitter.lessons.changed = True
        written = (emitter.scope.written - self._written_at_start).keys()
        if emitter.has_delayed_code and not written <= self._writes:
            self._writes.update(written)
            emitter.lessons.changed = True
        repeat = ir.Repeat(emitter.position, self.loop, self._assignments(state), dict(emitter.scope.known))
        self.loop.repeats.append(repeat)
        emitter.scope.body.append(repeat)

    def _assignments(self, state: Value) -> dict[Var, Scalar]:
        values = {}
        for index, (variable, leaf) in enumerate(zip(self._variables, leaves(state), strict=True)):
            values[variable] = self._emitter.widen(leaf, variable.type)
            self._emitter.note_exactness((self._key, index), variable, leaf)
            if isinstance(variable.exactness, Var):
                values[variable.exactness] = exactness_of(leaf)
        return values
