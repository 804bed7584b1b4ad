"""What lies behind a gate: when to ask for native code, when to enter it, and when to do without."""

from __future__ import annotations

from itertools import repeat
from time import perf_counter

from schemecu.native import loading, resuming
from schemecu.native.loading import Version
from schemecu.native.sampling import Homes, Sample, function_key
from schemecu.native.types import ANYTHING, EXOTIC
from schemecu.scheme.runtime.continuations import resumable
from schemecu.scheme.runtime.global_names import DOOR, GATE
from schemecu.settings import settings
from schemecu.toolchain import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterable
    from typing import Any

    from schemecu.native.types import FunctionKey
    from schemecu.scheme.runtime.namespace import Namespace

# Python runs so many turns between looks at the clock, and a turn counts for at most so many seconds.
_BATCH, _LONGEST_TURN = 2000, 5e-6
_HOT_SECONDS = 0.008
# A version is judged after so many entries, exits or frames left.
_ENTRIES_JUDGED, _EXITS_JUDGED, _FRAMES_JUDGED = 2000, 24, 4000
# What those cost, in turns of Python.
_ENTRY_COST, _EXIT_COST, _FRAME_COST = 3, 30, 12
# An exit in fewer native turns than this is worth another version.
_RARE = 20_000
# One that does not pay rests for so many turns, then four times as long, and is dropped after so many rests.
# The first are short, since a vector that a kernel has used misses only until all of it is back.
_REST, _MOST_RESTS = 1000, 8
# After so many versions of the same functions, one assumes as little as it can; and then there are no more.
_GENERAL_FROM, _MOST_ALIKE = 3, 6
# Passing other procedures, or redefining some, makes versions of other functions.
_MOST_VERSIONS = 16
# As in calls.c.
_REASONS = {
    -1: "it is being traced",
    -2: "it recurs too deeply",
    -3: "it calls a procedure that has no native code",
    -4: "it raises an error",
}
_DUE = iter(())

# For `--profile`.
hot_gates: list[Gate] = []


class _Shared:
    """What the gates of one program learn from each other."""

    def __init__(self) -> None:
        self.missed: set[tuple[FunctionKey, int | None]] = set()
        # By the name of a gate: a version of another that it can borrow.
        self.lent: dict[str, Version] = {}
        # The function that each request in progress at a procedure's start is for, and those that it reaches.
        self.pending: dict[Gate, tuple[FunctionKey, Container[FunctionKey]]] = {}


class Gate:
    """It counts in a global of its namespace, which compiled code reads: see `Emitter._gate`."""

    def __init__(self, namespace: Namespace, name: str) -> None:
        self._namespace, self._name, self._homes = namespace, name, Homes(namespace)
        index, self._file = name.split(" ", 1)
        self._number, self._is_loop, self.places = namespace.units[self._file].gates[int(index)]
        # A library's loop is compiled with the procedures that a program passes it.
        program = None if self._homes.top is namespace else next(iter(self._homes.top.units), None)
        self._key = loading.cache_key("gate", name, program, settings.native)
        self._is_eager = settings.native == "eager"
        self._stored = loading.stored_versions(self._key)
        self._versions: list[Version] = []
        # The digests of the versions that have been loaded, and of the requests, with their functions.
        self._loaded: set[str] = set()
        self._requested: dict[str, set[FunctionKey]] = {}
        # The procedures that have been among its variables, each time that it has asked for a version.
        self._passed: set[frozenset[FunctionKey | None]] = set()
        self._shared: _Shared = self._homes.top.variables.setdefault("__native__", _Shared())
        self._shared.missed.update([miss for each in self._stored for miss in each["missed"]])
        # The gates that wait for this one's request, which may make theirs needless.
        self._followers: list[Gate] = []
        # The procedures that native code has failed to call.
        self._callees: set[FunctionKey] = set()
        self._heat, self._since, self._rests = 0.0, perf_counter(), 0
        self._wants_version = self.is_waiting = self._has_news = False
        # Native turns and calls, calls into Python, and what last kept it from more, with its places.
        self.work = self._python_calls = 0
        self.reason: tuple[str, Any] | None = None
        self._load()

    @resumable
    def enter(self, state: list[Any]) -> Any:
        """The function's result, or else `state`."""
        outcome = self.attempt(state)
        if outcome is state or type(outcome) is not list:
            return outcome
        return outcome[0](outcome.pop())

    def attempt(self, state: list[Any]) -> Any:
        """The result; or `state`, untouched; or what `resuming.continuation_of` gives."""
        if self._wants_version or self._has_news:
            self._catch_up(state)
        for version in self._versions:
            outcome = version.enter(state)
            if outcome is False:
                self._count_down(_BATCH)
                return state
            if outcome is not state:
                version.entries += 1
                if type(outcome) is list:
                    return self._left(version, outcome)
                if version.entries > _ENTRIES_JUDGED:
                    self._judge(version)
                return outcome
        return self.attempt(state) if self._declined(state) else state

    def remainder(self) -> Any:
        return resuming.remainder(self._namespace, self._file, self._number, self._name)

    def _set(self, counter: Any) -> None:
        variables = self._namespace.variables
        # Without its door, the code has been withdrawn or replaced.
        if variables.get(DOOR + self._name, None) is not None:
            variables[GATE + self._name] = counter

    def _count_down(self, turns: int) -> None:
        self._set(_DUE if self._is_eager else repeat(None, turns))

    # Getting versions

    def _load(self) -> bool:
        """Says whether there is a new one."""
        count = len(self._versions)
        for stored in reversed(self._stored):
            if "refusal" in stored or stored["digest"] in self._loaded:
                continue
            try:
                self._versions.insert(0, Version(stored, self._homes))
            except LookupError:
                continue
            except ImportError as error:
                self.reason = str(error), ()
            else:
                self._shared.lent.update(dict.fromkeys(stored["lent"].values(), self._versions[0]))
            self._loaded.add(stored["digest"])
            self._note_hot()
        if (lent := self._shared.lent.get(self._name)) and lent.stored["digest"] not in self._loaded:
            self._loaded.add(lent.stored["digest"])
            self._note_hot()
            self._versions.append(
                lent.borrowed_for((self._namespace.home, self._file, self._number), self._homes)
            )
        return len(self._versions) > count

    def _note_hot(self) -> None:
        if settings.profile and self not in hot_gates:
            hot_gates.append(self)

    def _catch_up(self, state: list[Any]) -> None:
        if self._has_news:
            self._has_news = False
            self._stored = loading.stored_versions(self._key)
            self._load()
        if self._wants_version:
            self._wants_version = False
            self._request(state)

    def _declined(self, state: list[Any]) -> bool:
        """No version takes these values. Says whether there is another to try."""
        if self._load():
            return True
        self._count_down(_BATCH)
        since, self._since = self._since, perf_counter()
        self._heat += min(self._since - since, _BATCH * _LONGEST_TURN)
        if self._heat < _HOT_SECONDS and not self._is_eager:
            return False
        self._heat = 0.0
        count = len(self._versions)
        if not self._request(state) and not self._versions and not self.is_waiting:
            self._set(None)
        return len(self._versions) > count

    def _request(self, state: list[Any]) -> bool:
        """Says whether there is any hope of another version."""
        self._note_hot()
        # A loop that is passed other procedures need not wait for a version that it could not use.
        passed = frozenset(map(function_key, state))
        if (self.is_waiting and passed in self._passed) or len(self._requested) >= _MOST_VERSIONS:
            return False
        self._passed.add(passed)
        request = self._sample(state)
        digest = request["digest"]
        for stored in self._stored:
            if stored["digest"] == digest:
                self.reason = stored.get("refusal", self.reason)
                return False
        if digest in self._requested or self._count_alike(request["trees"]) >= _MOST_ALIKE:
            return False
        # Procedures that call each other would each be compiled with all the others.
        own = request["function"]
        for other, (function, theirs) in list(self._shared.pending.items()):
            if own in theirs and function in request["referenced"]:
                self._wait()
                other._followers.append(self)
                if not other.is_waiting:
                    self._on_built(0)
                return True
        self._requested[digest] = set(request["trees"])
        if self._is_eager:
            self._build_now(request)
            return True
        from schemecu.native import requests

        self._wait()
        if not self._is_loop:
            self._shared.pending[self] = own, request["referenced"]
        requests.submit(request, self._on_built)
        return True

    def _count_alike(self, functions: Iterable[FunctionKey]) -> int:
        return list(self._requested.values()).count(set(functions))

    def _wait(self) -> None:
        self.is_waiting = True
        if not self._versions:
            self._set(None)

    def _sample(self, state: list[Any]) -> dict[str, Any]:
        sample = Sample(self._homes)
        function = sample.add_function(self._namespace, self._file, self._number)
        types = [sample.type_of(value) for value in state]
        for callee in sorted(self._callees):
            sample.add_callee(callee)
        sample.complete()
        missed = {miss for miss in self._shared.missed if miss[0] in sample.trees}
        if self._count_alike(sample.trees) >= _GENERAL_FROM or len(self._requested) >= _MOST_VERSIONS - 2:
            for value in state:
                sample.add_escaped(value)
            types = [ANYTHING._replace(kinds=ANYTHING.kinds | each.kinds & EXOTIC) for each in types]
            missed |= {(key, None) for key, _ in missed}
        request = sample.as_request(types)
        request |= {"gate": self._name, "function": function, "key": self._key}
        request |= {"missed": sorted(missed, key=repr), "is_eager": self._is_eager}
        parts = [sorted(request[name], key=repr) for name in ("trees", "escaped")]
        parts += [sorted(request[name].items(), key=repr) for name in ("globals", "captured")]
        return request | {
            "digest": cache.key(self._key, request["state"], request["missed"], request["arrays"], parts)
        }

    def _build_now(self, request: dict[str, Any]) -> None:
        from schemecu.native.building import build

        self._on_built(build(request))
        self._catch_up([])

    def _on_built(self, status: int) -> None:
        from schemecu.native.requests import NO_COMPILER

        if status:
            self.reason = "there is no C compiler" if status == NO_COMPILER else "the C compiler failed", ()
        self._shared.pending.pop(self, None)
        self._has_news, self.is_waiting, self._since = True, False, perf_counter()
        self._set(_DUE)
        while self._followers:
            self._followers.pop()._on_built(status)

    # Judging versions

    def _left(self, version: Version, frames: list[Any]) -> list[Any]:
        miss = version.counts[1]
        version.misses[miss] = version.misses.get(miss, 0) + 1
        version.exits += 1
        version.frames += len(frames)
        number, values = frames[0]
        callee = values[0][2] if number == resuming.GIVE and type(values[0]) is tuple else None
        if key := function_key(callee):
            self._callees.add(key)
        if version.exits >= _EXITS_JUDGED or version.frames > _FRAMES_JUDGED:
            self._judge(version)
        return resuming.continuation_of(version, frames)

    def _judge(self, version: Version) -> None:
        work, misses = version.counts[0], version.misses
        cost = version.entries * _ENTRY_COST + version.exits * _EXIT_COST + version.frames * _FRAME_COST
        reasons, is_outdated = version.stored["reasons"], False
        if version.exits >= _EXITS_JUDGED and work < version.exits * _RARE:
            self._shared.missed.update([cure for miss in misses if miss >= 0 and (cure := reasons[miss][2])])
            self._wants_version = True
            is_outdated = any(miss < 0 or reasons[miss][2] for miss in misses)
        if misses:
            commonest = max(misses, key=misses.__getitem__)
            self.reason = (_REASONS[commonest], ()) if commonest < 0 else reasons[commonest][:2]
        if work >= cost:
            self._rests = max(0, self._rests - work // cost)
        elif not self._is_eager:
            self.reason = self.reason if misses else ("each run of it is too short", ())
            self._set(repeat(None, 0 if is_outdated else max(_REST * 4**self._rests, 8 * version.frames)))
            self._rests += 1
            if is_outdated or self._rests > _MOST_RESTS:
                self._versions.remove(version)
        self.work += work
        self._python_calls += version.counts[2]
        version.counts[0] = version.counts[2] = version.entries = version.exits = version.frames = 0
        version.misses = {}

    @property
    def is_native(self) -> bool:
        return bool(self._versions)

    def total_work(self) -> int:
        return self.work + sum([version.counts[0] for version in self._versions])

    def total_python_calls(self) -> int:
        return self._python_calls + sum([version.counts[2] for version in self._versions])
