"""Searches of a graph that is given by the nodes that follow each node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def breadth_first(roots: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """The roots and all that they lead to, once each, with the nearest first."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for each in following(node):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def reachable(roots: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    return set(breadth_first(roots, following))
