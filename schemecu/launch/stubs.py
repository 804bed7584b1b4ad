"""Turns generated Python text into functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text, "<launch stub>", "exec")


def define(name: str, lines: list[str], names: dict[str, Any]) -> Callable[..., Any]:
    """The function `stub` that the lines define, with `names` as its globals.

    Each gets code of its own, because CPython specialises code to the globals that it last ran with.
    """
    exec(_compiled("\n".join(lines)), names)
    stub: Callable[..., Any] = names.pop("stub")
    stub.__code__ = stub.__code__.replace(co_name=name, co_qualname=name)
    stub.__name__ = stub.__qualname__ = name
    return stub
