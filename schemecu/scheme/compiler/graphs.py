"""Strongly connected components, by Tarjan's algorithm."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def components(edges: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """Each component comes after those that it points to. Edges that leave the graph are ignored."""
    found: list[list[T]] = []
    stack: list[T] = []
    heights: dict[T, int] = {}
    finished = len(edges)

    def visit(vertex: T) -> int:
        lowest = height = heights[vertex] = len(stack)
        stack.append(vertex)
        for other in edges[vertex]:
            if other in edges:
                lowest = min(lowest, heights[other] if other in heights else visit(other))
        if lowest == height:
            found.append(stack[height:])
            del stack[height:]
            heights.update(dict.fromkeys(found[-1], finished))
        return lowest

    for vertex in edges:
        if vertex not in heights:
            visit(vertex)
    return found
