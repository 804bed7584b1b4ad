"""Wills: an action that is given an object once nothing else can reach it."""

from __future__ import annotations

import time
from collections import deque
from typing import Any

from schemecu.ffi import safe_points
from schemecu.scheme.calls import call, call_isolated
from schemecu.values import reachability
from schemecu.values.atoms import UNSPECIFIED, boolean
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives

primitives = Primitives()

# Collections that were not asked for spend about this share of the time, at most, on a thorough search.
# The others take a quick look at the new wills.
_SEARCH_SHARE = 0.05


class Will(reachability.Holder):
    """Both slots are #f once it has been executed."""

    __slots__ = ("action",)

    def __init__(self, testator: object, action: Any) -> None:
        self.testator = testator
        self.action = action

    def __repr__(self) -> str:
        return "#<will>"

    def execute(self, isolated: bool = False) -> None:
        testator, action = self.testator, self.action
        self.testator = self.action = None
        if action is not None:
            (call_isolated if isolated else call)(action, testator)


class Executor:
    def __init__(self) -> None:
        self.young: list[Will] = []
        self._old: list[Will] = []
        self._due: deque[Will] = deque()
        self._next_search = 0.0

    def __call__(self, requested: bool) -> bool:
        self._find_due(requested)
        found = bool(self._due)
        while self._due:
            if requested:
                # An error leaves the others for the next collection.
                self._due.popleft().execute()
                continue
            try:
                self._due.popleft().execute(isolated=True)
            except Exception as error:
                safe_points.report("a will's action", error)
        return found

    def _find_due(self, requested: bool) -> None:
        started = time.monotonic()
        thorough = requested or started >= self._next_search
        wills, self.young = self.young, []
        if thorough:
            wills, self._old = self._old + wills, []
        wills = [will for will in wills if will.action is not None]
        verdicts = (reachability.unreachable if thorough else reachability.sole_holders)(wills)
        if thorough:
            self._next_search = started + (time.monotonic() - started) / _SEARCH_SHARE
        for will, is_due in zip(wills, verdicts, strict=True):
            (self._due if is_due else self._old).append(will)


_executor = Executor()


def _will(who: str, value: object) -> Will:
    if not isinstance(value, Will):
        raise wrong_type(who, "a will", value)
    return value


@primitives.define("make-will")
def make_will(testator: object, action: object) -> Will:
    if not callable(action):
        raise wrong_type("make-will", "a procedure as the action", action)
    will = Will(testator, action)
    # An integer can always be computed again, so it never becomes unreachable.
    if type(testator) is not int:
        safe_points.attend(_executor)
        _executor.young.append(will)
    return will


@primitives.define("will?")
def is_will(value: object) -> object:
    return boolean(isinstance(value, Will))


@primitives.define("will-testator")
def will_testator(will: object) -> object:
    return _will("will-testator", will).testator


@primitives.define("will-execute!")
def will_execute(will: object) -> object:
    _will("will-execute!", will).execute()
    return UNSPECIFIED
