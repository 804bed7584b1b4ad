"""What the analysis takes for granted, and the Python code that tests it before a launch."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from schemecu.launch.stubs import define
from schemecu.offload.ranges.polynomials import Polynomial, Unknown, constant, variable
from schemecu.values.scalars import S32


class Assumptions:
    """Only what holds for `sample`, the arguments of one launch, is assumed; with none, nothing is."""

    def __init__(self, sample: dict[str, Any] | None = None) -> None:
        self._sample = sample
        self._values: dict[str, Any] = {}
        self._given: dict[str, Unknown] = {}
        self._derived: dict[str, Unknown] = {}
        self._tests: dict[str, None] = {}

    def given(self, spelling: str, low: int, high: int) -> Polynomial:
        """A value that the host has. If it is small in the sample, it is assumed to stay so."""
        if spelling not in self._given:
            name = f"g{len(self._given)}"
            if self._sample is not None:
                value = self._values[name] = eval(spelling, self._sample)
                ranges = ((0, S32.high), (-S32.high, -1), (0, 1 << 47))
                usual = next((each for each in ranges if each[0] <= value <= each[1]), (low, high))
                if usual[0] > low or usual[1] < high:
                    low, high = max(low, usual[0]), min(high, usual[1])
                    self._tests[f"{low} <= {name} <= {high}"] = None
            self._given[spelling] = Unknown(name, spelling, low, high)
        return variable(self._given[spelling])

    def floor_quotient(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial:
        """For a divisor that is positive wherever the result matters."""
        least, (low, high) = max(divisor.extremes[0], 1), dividend.extremes
        if dividend.is_constant and divisor.is_constant:
            return constant(low // least)
        return self._derive(f"({dividend}) // max({divisor}, 1)", min(low // least, 0), max(high // least, 0))

    def greater(self, first: Polynomial, second: Polynomial) -> Polynomial:
        low, high = map(max, first.extremes, second.extremes)
        return self._derive(f"max({first}, {second})", low, high)

    def _derive(self, spelling: str, low: int, high: int) -> Polynomial:
        if spelling not in self._derived:
            unknown = self._derived[spelling] = Unknown(f"d{len(self._derived)}", spelling, low, high)
            if self._sample is not None:
                self._values[unknown.name] = eval(spelling, self._values)
        return variable(self._derived[spelling])

    def holds_now(self, test: str) -> bool:
        return self._sample is not None and bool(eval(test, self._values))

    def assume(self, test: str) -> bool:
        """Assumes a Python test on polynomials, if it holds for the sample."""
        if holds := self.holds_now(test):
            self._tests[test] = None
        return holds

    def assume_non_negative(self, *goals: Iterable[Polynomial]) -> bool:
        """Proves, or else assumes, that in each goal some polynomial is not negative. All or none."""
        tests = []
        for goal in map(tuple, goals):
            if any(each.extremes[0] >= 0 for each in goal):
                continue
            ways = [f"{each} >= 0" for each in goal if not each.is_constant]
            ways = [way for way in ways if self.holds_now(way)]
            if not ways:
                return False
            tests.append(" or ".join(ways))
        self._tests.update(dict.fromkeys(tests))
        return True

    @property
    def spellings(self) -> Sequence[str]:
        """The values that the guard takes."""
        return tuple(self._given)

    def guard(self) -> Callable[..., bool]:
        lines = [
            f"def stub({', '.join(each.name for each in self._given.values())}):",
            *(f"    {each.name} = {each.spelling}" for each in self._derived.values()),
            *(f"    if not ({test}): return False" for test in self._tests),
            "    return True",
        ]
        return define("guard", lines, {})
