"""Timing several sides of a comparison, turn by turn."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

_TURN_SECONDS = 0.015
_MOST_RUNS_A_TURN = 60


class Work(NamedTuple):
    launches: int
    uploaded_bytes: int
    downloaded_bytes: int


class Turn(NamedTuple):
    """The seconds of each of some runs in a row, and the work that they did together."""

    seconds: list[float]
    work: Work


# Makes so many runs in a row.
Side: TypeAlias = Callable[[int], Turn]


@dataclass
class Timing:
    """The runs that count, and the least work that a turn averaged for each run."""

    seconds: list[float] = field(default_factory=list)
    work: Work | None = None

    def add(self, turn: Turn) -> None:
        # The first run of a turn pays for the GPU's switch from another process, and for cold caches.
        self.seconds += turn.seconds[1:]
        each = [amount // len(turn.seconds) for amount in turn.work]
        self.work = Work(*map(min, each, self.work or each))

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def spread(self) -> float:
        """The range of the middle half of the runs, as a share of the median."""
        low, _, high = statistics.quantiles(self.seconds, method="inclusive")
        return (high - low) / self.median


def interleave(sides: dict[str, Side], rounds: int) -> dict[str, Timing]:
    """Warms the sides up, then gives each a turn in every round. Each round starts with another side."""
    runs = {}
    for name, side in sides.items():
        warm = side(1).seconds[0]
        if warm < _TURN_SECONDS:
            warm = side(2).seconds[1]
        runs[name] = 1 + min(math.ceil(_TURN_SECONDS / warm), _MOST_RUNS_A_TURN)
    timings = {name: Timing() for name in sides}
    order = list(sides)
    for _ in range(rounds):
        for name in order:
            timings[name].add(sides[name](runs[name]))
        order.append(order.pop(0))
    return timings
