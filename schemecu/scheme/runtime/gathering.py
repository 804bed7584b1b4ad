"""What `(gather KEY DATUM)` collects."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from schemecu.values.position import Position


class Collection:
    """The data of one file under one key. Until it is `complete`, more may be added.

    `state` is for whoever uses the collection at run time. A file that uses `load` or `eval` runs before it
    has all been expanded; `look_ahead` then completes the collection early, with entries that are `foreseen`.
    """

    __slots__ = ("complete", "entries", "foreseen", "look_ahead", "state")

    def __init__(self) -> None:
        self.entries: list[tuple[Any, Position]] = []
        self.complete = False
        self.state: Any = None
        self.look_ahead: Callable[[], None] | None = None
        self.foreseen: list[int] = []

    def foresee(self, entries: list[tuple[Any, Position]]) -> None:
        self.foreseen += range(len(self.entries), len(self.entries) + len(entries))
        self.entries += entries
        self.complete, self.look_ahead = True, None

    def add(self, datum: Any, position: Position, is_equal: Callable[[Any, Any], object]) -> int:
        """Gives the entry's index."""
        for index in self.foreseen:
            if str(self.entries[index][1]) == str(position) and is_equal(self.entries[index][0], datum):
                self.foreseen.remove(index)
                return index
        self.entries.append((datum, position))
        return len(self.entries) - 1
