"""The parts of a source position, for libraries that report where a form stands."""

from __future__ import annotations

from schemecu.values.data import String
from schemecu.values.position import Position
from schemecu.values.primitives import Primitives

primitives = Primitives()


@primitives.define("position-file")
def position_file(position: Position) -> String:
    return String(position.file)


@primitives.define("position-line")
def position_line(position: Position) -> int:
    return position.line


@primitives.define("position->string")
def position_to_string(position: Position) -> String:
    return String(str(position))
