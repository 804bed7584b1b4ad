"""What is known of a loop's races: its proofs, and the searches that need no repeating."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from schemecu.device import current
from schemecu.launch.stubs import define
from schemecu.offload.indexing.accesses import Accesses
from schemecu.offload.ir import Var
from schemecu.offload.loop_bodies import LoopBody
from schemecu.offload.races.proof import prove
from schemecu.offload.variants import sample_of
from schemecu.values.atoms import TRUE
from schemecu.values.data import Vector
from schemecu.values.numbers import REAL_TYPES

# After this many attempts at a proof, more are made only at calls that are ever further apart.
_EAGER_ATTEMPTS = 12
_MOST_PROOFS = 8
_MOST_SEARCHED = 4096
# A vector this short, such as a lattice's directions, counts among a loop's scalars.
_LONGEST_TABLE = 64


class _Known(NamedTuple):
    """A proof's guard, as text and as a function, and the vectors that it leaves in doubt."""

    guard: str
    holds: Callable[..., bool]
    left: frozenset[int]


class RaceCache:
    """Vectors are known by their numbers among the inputs."""

    def __init__(self, body: LoopBody) -> None:
        self._unit = body.unit
        self._extents = [axis.extent for axis in body.axes]
        self._accesses = accesses = Accesses(body.unit, body.iteration)
        self._used = frozenset(accesses.input_of[each] for each in accesses.of)
        self._writes = any(access.kind == "write" for access in accesses)
        # A Python test of the inputs, under which there is no race. It needs the `names`.
        self.guard = "" if self._writes and body.unit.checked else "True"
        # Those that leave least in doubt come first.
        self._proofs: list[_Known] = []
        self._attempted: set[Hashable] = set()
        self._unproved_calls = 0
        # For each key that has been searched, whether that settled it.
        self.searched: dict[Hashable, bool] = {}
        self.names = {"settled": self.searched.get, "contents": _contents}
        self._spelled_key = cache(self._spell_key)
        self._function = lru_cache(maxsize=4 * _MOST_PROOFS)(self._define)

    def doubtful(self, inputs: Sequence[Any]) -> frozenset[int]:
        """The vectors on which no proof rules out a race. `--check` takes no proof's word."""
        if not (self._writes and self._unit.checked):
            return frozenset()
        if self._unit.careful:
            return self._used
        known = next((each.left for each in self._proofs if each.holds(*inputs)), None)
        if known is not None and not known:
            return known
        self._unproved_calls += 1
        is_due = self._unproved_calls.bit_count() == 1
        if is_due or (known is None and len(self._attempted) < _EAGER_ATTEMPTS):
            situation = self._function(self._spell(list(self._unit.limits), self._used))(*inputs)
            if situation not in self._attempted:
                self._attempted.add(situation)
                return self._prove(inputs)
        return self._used if known is None else known

    def _prove(self, inputs: Sequence[Any]) -> frozenset[int]:
        proof = prove(self._accesses, self._extents, sample_of(inputs))
        left = frozenset(self._accesses.input_of[each] for each in proof.doubtful)
        proofs = [_Known(proof.guard, self._function(proof.guard), left), *self._proofs[: _MOST_PROOFS - 1]]
        self._proofs = sorted(proofs, key=lambda each: len(each.left))
        ways = []
        for guard, _, doubtful in self._proofs:
            if not doubtful:
                ways.append(guard)
            elif key := self._spelled_key(doubtful):
                ways.append(f"{guard} and settled({key})")
        self.guard = " or ".join(ways)
        return left

    def key(self, doubtful: frozenset[int], inputs: Sequence[Any]) -> Hashable | None:
        """All that decides which of these vectors' elements an iteration touches, if that is little."""
        spelled = None if self._unit.careful else self._spelled_key(doubtful)
        key = self._function(spelled)(*inputs) if spelled else None
        return key if key and key[-1] is not None else None

    def remember(self, key: Hashable, is_settled: bool) -> None:
        if len(self.searched) == _MOST_SEARCHED:
            del self.searched[next(iter(self.searched))]
        self.searched[key] = is_settled

    def _spell_key(self, doubtful: frozenset[int]) -> str | None:
        accesses = self._accesses
        lets = [access.let for access in accesses if accesses.input_of[access.buffer] in doubtful]
        steering = accesses.dependence.steering(lets)
        buffers = {accesses.buffer_of(each.definition) for each in steering if each.definition}
        tables = {number for buffer, number in accesses.input_of.items() if buffer in buffers}
        written = {accesses.input_of[each.buffer] for each in accesses if each.kind != "read"}
        if tables & written:
            return None
        scalars = [each for each in self._unit.spelled if each in steering or each in self._extents]
        contents = f"contents({_listed(tables)}, {_listed(written)})" if tables else "()"
        return f"({tuple(sorted(doubtful))}, {self._spell(scalars, doubtful)}, {contents})"

    def _spell(self, scalars: Sequence[Var], vectors: frozenset[int]) -> str:
        """A tuple of some scalars, and of which of some vectors are one. It tells 0.0 from -0.0."""
        spelled = self._unit.spelled
        parts = [f"repr({spelled[each]})" if each.type.kind == "float" else spelled[each] for each in scalars]
        parts += [f"i{one} is i{other}" for one in vectors for other in vectors if one < other]
        return f"({''.join(f'{part}, ' for part in parts)})"

    def _define(self, expression: str) -> Callable[..., Any]:
        inputs = ", ".join(f"i{number}" for number in range(len(self._unit.inputs)))
        return define("races", [f"def stub({inputs}): return {expression}"], dict(self.names))


def _listed(numbers: Iterable[int]) -> str:
    return f"({''.join(f'i{number}, ' for number in sorted(numbers))})"


def _contents(tables: Sequence[Any], written: Sequence[Any]) -> Hashable | None:
    """Of vectors that steer a loop, if all are short, on the host, and the same throughout the launch."""
    if current.runtime().recording:
        return None
    contents: list[Hashable] = []
    for table in tables:
        if type(table) is Vector and len(table.items) <= _LONGEST_TABLE:
            contents.append(tuple(map(_as_key, table.items)))
        elif type(table) is not Vector and table.length <= _LONGEST_TABLE and type(table.read) is memoryview:
            contents.append(table.read.tobytes())
        if any(table is each for each in written):
            return None
    return tuple(contents) if len(contents) == len(tables) else None


def _as_key(item: object) -> Hashable:
    """Equal for two elements of a plain vector only if the device cannot read them differently."""
    if type(item) is float or item is TRUE:
        return repr(item)
    return item if type(item) in REAL_TYPES else None
