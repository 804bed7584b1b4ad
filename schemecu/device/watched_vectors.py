"""Plain vectors while a graph is recorded. Only the host has them, so no replay can write or read one."""

from __future__ import annotations

from collections.abc import Iterator
from operator import is_not
from typing import Any, NoReturn

from schemecu.values.data import Vector
from schemecu.values.errors import SchemeError

# The elements that the host read, by their vectors and indices.
SeenItems = dict[tuple[Vector, int], object]


def _write_refusal() -> SchemeError:
    return SchemeError(
        "cuda-graph: a replay cannot repeat the host's write to a plain vector",
        hint="write it outside the cuda-graph form, or use a numeric vector and -fill!, -copy! or a kernel",
    )


class _Watched(list[Any]):
    """Stands in for a vector's items."""

    __slots__ = ("original", "seen", "vector")

    def __init__(self, vector: Vector, seen: SeenItems) -> None:
        super().__init__(list.__iter__(vector.items))
        self.vector, self.original, self.seen = vector, vector.items, seen

    def __getitem__(self, place: Any) -> Any:
        found, indices = super().__getitem__(place), range(len(self))[place]
        pairs = zip(indices, found, strict=True) if isinstance(place, slice) else [(indices, found)]
        self.seen.update(((self.vector, index), item) for index, item in pairs)
        return found

    def __iter__(self) -> Iterator[Any]:
        return list.__iter__(self[:])

    def __reversed__(self) -> Iterator[Any]:
        return list.__reversed__(self[:])

    def copy(self) -> Any:
        return self[:]

    def _refuse(self, *arguments: object, **options: object) -> NoReturn:
        raise _write_refusal()

    __setitem__ = __delitem__ = sort = reverse = _refuse

    def has_changed(self) -> bool:
        """A c-lambda may go past the methods."""
        return any(map(is_not, list.__iter__(self), list.__iter__(self.original)))


class Watch:
    def __init__(self, vectors: list[Vector]) -> None:
        self._vectors = vectors
        self._watched: list[_Watched] = []
        self._was_written = False
        self.seen: SeenItems = {}

    def start(self) -> None:
        self._watched = [_Watched(each, self.seen) for each in self._vectors]
        for each in self._watched:
            each.vector.items = each

    def stop(self) -> None:
        """Leaves the vectors as they were."""
        for each in self._watched:
            self._was_written |= each.has_changed()
            each.vector.items = each.original
        self._watched = []

    def refuse_if_written(self) -> None:
        if self._was_written:
            raise _write_refusal()
