"""A function, specialised to some types of arguments."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from schemecu.native.types import NOTHING, Type
from schemecu.offload.emitter import Lessons
from schemecu.scheme import core

if TYPE_CHECKING:
    from schemecu.native.target.lifting import Lifter


@dataclass(eq=False)
class Instance:
    """With what passes over it have learnt so far."""

    code: Lifter
    procedure: core.Lambda
    parameters: tuple[Type, ...]
    name: str
    lessons: Lessons = field(default_factory=Lessons)
    result: Type = NOTHING
    # Whether it may return a tail call; and whether it soon returns, having run no other code.
    defers: bool = False
    is_quiet: bool = True
    callees: set[Instance] = field(default_factory=set)
    repeated_loops: set[core.Node] = field(default_factory=set)

    def recurs(self) -> bool:
        reached = list(self.callees)
        for each in reached:
            reached += each.callees.difference(reached)
        return self in reached
