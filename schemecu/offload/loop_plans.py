"""How a parallel loop runs: as it is where races are ruled out, and otherwise with a search for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from schemecu.device import current
from schemecu.offload.failures import failures_of
from schemecu.offload.loop_bodies import Clauses, LoopBody
from schemecu.offload.loop_kernels import LoopKernel
from schemecu.offload.matchers import Matcher
from schemecu.offload.races import search
from schemecu.offload.races.race_cache import RaceCache
from schemecu.offload.shapes import CaptureShape
from schemecu.offload.variants import sample_of


class LoopPlan:
    """Each of its two kernels is compiled when it is first needed."""

    def __init__(self, shape: CaptureShape, values: Sequence[Any], clauses: Clauses) -> None:
        self._shape = shape
        self._clauses = clauses
        self.body = LoopBody(shape, values, clauses)
        self.races = RaceCache(self.body)
        self._plain: LoopKernel | None = None
        self._searching: tuple[search.Search, LoopKernel] | None = None

    def run(self, *inputs: Any) -> Any:
        """Takes the inputs of the body's unit, and gives the totals of its reductions.

        It gives False, and does nothing, if a local vector's size has changed.
        """
        unit, races = self.body.unit, self.races
        if unit.pinned and not unit.is_good_for(sample_of(inputs)):
            return False
        if doubtful := races.doubtful(inputs):
            key = races.key(doubtful, inputs)
            is_settled = races.searched.get(key)
            if not is_settled:
                return self._search(doubtful, inputs, key if is_settled is None else None)
        if self._plain is None:
            self._plain = LoopKernel(self.body, inputs)
        return self._plain.run(*inputs)

    def repeater(self, matcher: Matcher) -> Callable[..., Any] | None:
        """A quick `run`, of the body's procedure and the limits, for calls that are known to need no search.

        For any other call it does nothing, and gives a false value.
        """
        if self._plain is None or not (guard := self.races.guard):
            return None
        return self._plain.repeater(matcher, guard, **self.races.names)

    def _search(self, doubtful: frozenset[int], inputs: Sequence[Any], key: object) -> Any:
        """With a key, it waits for the verdict and remembers it."""
        limits = 3 * len(self.body.axes)
        iterations = prod(inputs[:limits:3])
        if self._searching is None:
            body = LoopBody(self._shape, inputs[limits:], self._clauses)
            finder = search.Search(body)
            sample = (*inputs, *finder.inputs_for((), inputs, iterations))
            self._searching = finder, LoopKernel(body, sample, search.HEADER, ", searching for races")
        finder, kernel = self._searching
        shadow, *fields = finder.inputs_for(doubtful, inputs, iterations)
        totals = kernel.run(*inputs, shadow, *fields)
        runtime = current.runtime()
        if key is not None and not runtime.recording:
            values_matter = search.met_equal_writes(shadow)
            # An iteration that fails any check leaves the rest of its accesses unseen.
            if not failures_of(runtime).has_news:
                self.races.remember(key, not values_matter)
        return totals
