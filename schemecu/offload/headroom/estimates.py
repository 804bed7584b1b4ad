"""What is known of a number in f32, and the tests that tell more."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from math import isnan
from typing import Literal, NamedTuple, TypeAlias

from schemecu.offload.ir import Scalar, Var
from schemecu.offload.types import F32_OVERFLOW
from schemecu.values.scalars import F32

LARGEST, LEAST_NORMAL, LEAST = 2.0**128 - 2.0**104, 2.0**-126, 2.0**-149
# An error is mere rounding in a number that is so many times as large.
DIGITS = 2.0**24


class Overflow(IntEnum):
    """What it says of the host's number, if the device's is not finite."""

    # That is the same.
    NONE = 0
    # That rounds to the same, as it would in a store.
    ROUNDED = 1
    # Nothing.
    LOST = 2


class Estimate(NamedTuple):
    """The bounds are those of finite values, and of each part of a complex one.

    Unless the number is zero, its magnitude is at least `grain`. Beyond rounding, underflow may have left an
    `error` in it, which is never more than the least normal number.
    """

    low: float = -LARGEST
    high: float = LARGEST
    grain: float = LEAST
    overflow: Overflow = Overflow.NONE
    error: float = 0.0

    @property
    def least(self) -> float:
        return max(self.low, -self.high, 0.0)

    @property
    def most(self) -> float:
        return max(self.high, -self.low)

    def negated(self) -> Estimate:
        return self._replace(low=-self.high, high=-self.low)


ANY = Estimate()


def estimate(
    ends: Iterable[float], grain: float = LEAST, overflow: Overflow = Overflow.NONE, error: float = 0.0
) -> Estimate:
    """Of an operation's result, whose exact value lies among the ends."""
    low, *_, high = sorted(ends)
    most, least = max(high, -low), max(low, -high, 0.0)
    if most >= F32_OVERFLOW:
        overflow = max(overflow, Overflow.ROUNDED)
    elif most < LARGEST and overflow is Overflow.ROUNDED:
        overflow = Overflow.NONE
    low, high = (min(max(each, -LARGEST), LARGEST) for each in (low, high))
    grain = min(max(grain, least, LEAST), LARGEST)
    return Estimate(low, high, grain, overflow, error if least < error * DIGITS else 0.0)


def of_constant(number: float) -> Estimate:
    size = min(abs(number), LARGEST)
    signed = -size if number < 0 else size
    return ANY if isnan(number) else Estimate(signed, signed, size or LARGEST)


def join(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(
        min(first.low, second.low),
        max(first.high, second.high),
        min(first.grain, second.grain),
        max(first.overflow, second.overflow),
        max(first.error, second.error),
    )


def widened(old: Estimate, new: Estimate) -> Estimate:
    """Their join, with what has moved taken so far that a loop's estimates soon settle."""
    both = join(old, new)
    return Estimate(
        old.low if both.low == old.low else 0.0 if both.low >= 0 else -LARGEST,
        old.high if both.high == old.high else 0.0 if both.high <= 0 else LARGEST,
        old.grain if both.grain == old.grain else LEAST,
        both.overflow,
        both.error,
    )


def is_single(scalar: Scalar) -> bool:
    """Whether it is an f32, or is made of two."""
    return scalar.type.part is F32


@dataclass(frozen=True)
class Limit:
    """A test of a number's magnitude, which a NaN fails."""

    number: Var
    relation: Literal["<=", ">="]
    limit: float


@dataclass(frozen=True)
class Junction:
    symbol: Literal["&", "|"]
    parts: tuple[Test, ...]


Test: TypeAlias = Limit | Junction


def either(*tests: Test | None) -> Test | None:
    """None stands for a test that never holds."""
    parts = tuple(dict.fromkeys(filter(None, tests)))
    return Junction("|", parts) if len(parts) > 1 else next(iter(parts), None)


def limits_in(test: Test) -> Iterator[Limit]:
    if isinstance(test, Limit):
        yield test
    else:
        for part in test.parts:
            yield from limits_in(part)
