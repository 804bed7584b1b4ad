"""The core language: what is left of a program once its macros are expanded.

The compiler to Python starts from it, and so does the compiler to CUDA-C. Nodes and variables compare
by identity, and no pass changes a node: each builds what it needs beside it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from schemecu.values.position import Position


@dataclass(slots=True, eq=False)
class Local:
    """A variable bound by `Lambda`, `Let` or `Letrec`. `assigned` says that some `set!` names it.

    It `is_written` if the source binds it, and not a macro.
    """

    name: str
    assigned: bool = False
    is_written: bool = False


@dataclass(slots=True, frozen=True)
class Global:
    """A top-level variable of a library or program. `home` and `key` identify it; `name` is for people."""

    name: str
    home: str
    key: str


Variable: TypeAlias = Local | Global


@dataclass(slots=True, eq=False)
class Node:
    """A node made by a macro of `stdlib/` has the position of the macro's use."""

    position: Position


@dataclass(slots=True, eq=False)
class Constant(Node):
    value: object


@dataclass(slots=True, eq=False)
class Reference(Node):
    variable: Variable


@dataclass(slots=True, eq=False)
class Assignment(Node):
    variable: Variable
    value: Node


@dataclass(slots=True, eq=False)
class Definition(Node):
    """Stands only at top level; a body's definitions become a `Letrec`."""

    variable: Global
    value: Node


@dataclass(slots=True, eq=False)
class If(Node):
    test: Node
    then: Node
    otherwise: Node


@dataclass(slots=True, eq=False)
class Lambda(Node):
    name: str | None
    parameters: tuple[Local, ...]
    rest: Local | None
    body: Node


@dataclass(slots=True, eq=False)
class CaseLambda(Node):
    name: str | None
    clauses: tuple[Lambda, ...]


@dataclass(slots=True, eq=False)
class Let(Node):
    bindings: tuple[tuple[Local, Node], ...]
    body: Node


@dataclass(slots=True, eq=False)
class Letrec(Node):
    """`letrec*`. Named `let` and `do` are a `Letrec` of one `Lambda`."""

    bindings: tuple[tuple[Local, Node], ...]
    body: Node


@dataclass(slots=True, eq=False)
class Sequence(Node):
    """One or more nodes, with the value of the last."""

    nodes: tuple[Node, ...]


@dataclass(slots=True, eq=False)
class Call(Node):
    """`let-values` and its kin are calls of `call-with-values` on two `Lambda`s.

    Unless it `is_safe`, an `fx` or `fl` operation may do as the generic one does.
    """

    operator: Node
    operands: tuple[Node, ...]
    is_safe: bool = True
