"""What `(gather KEY DATUM)` collects."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.position import Position


class Collection:
    """The data of one file under one key. Until it is `complete`, more may be added.

    `state` is for whoever uses the collection at run time.
    """

    __slots__ = ("complete", "entries", "state")

    def __init__(self) -> None:
        self.entries: list[tuple[Any, Position]] = []
        self.complete = False
        self.state: Any = None
