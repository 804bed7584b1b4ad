"""The core language: what is left of a program once its macros are expanded.

The compiler to Python starts from it, and so does the compiler to CUDA-C. Nodes and variables compare
by identity, and no pass changes a node: each builds what it needs beside it.

Here and in the host's compiler nothing is a dataclass: those would add 10 ms to each run that compiles.
"""

from __future__ import annotations

from typing import TypeAlias

from schemecu.values.position import Position


class Local:
    """A variable bound by `Lambda`, `Let` or `Letrec`. `assigned` says that some `set!` names it.

    It `is_written` if the source binds it, and not a macro.
    """

    __slots__ = ("assigned", "is_written", "name")

    def __init__(self, name: str, assigned: bool = False, is_written: bool = False) -> None:
        self.name = name
        self.assigned = assigned
        self.is_written = is_written


class Global:
    """A top-level variable of a library or program. `home` and `key` identify it; `name` is for people."""

    __slots__ = ("home", "key", "name")

    def __init__(self, name: str, home: str, key: str) -> None:
        self.name = name
        self.home = home
        self.key = key

    def __eq__(self, other: object) -> bool:
        return type(other) is Global and (self.key, self.home, self.name) == (
            other.key,
            other.home,
            other.name,
        )

    def __hash__(self) -> int:
        return hash((self.home, self.key))


Variable: TypeAlias = Local | Global


class Node:
    """A node made by a macro of `stdlib/` has the position of the macro's use."""

    __slots__ = ("position",)

    def __init__(self, position: Position) -> None:
        self.position = position


class Constant(Node):
    __slots__ = ("value",)

    def __init__(self, position: Position, value: object) -> None:
        self.position = position
        self.value = value


class Reference(Node):
    __slots__ = ("variable",)

    def __init__(self, position: Position, variable: Variable) -> None:
        self.position = position
        self.variable = variable


class Assignment(Node):
    __slots__ = ("value", "variable")

    def __init__(self, position: Position, variable: Variable, value: Node) -> None:
        self.position = position
        self.variable = variable
        self.value = value


class Definition(Node):
    """Stands only at top level; a body's definitions become a `Letrec`."""

    __slots__ = ("value", "variable")

    def __init__(self, position: Position, variable: Global, value: Node) -> None:
        self.position = position
        self.variable = variable
        self.value = value


class If(Node):
    __slots__ = ("otherwise", "test", "then")

    def __init__(self, position: Position, test: Node, then: Node, otherwise: Node) -> None:
        self.position = position
        self.test = test
        self.then = then
        self.otherwise = otherwise


class Lambda(Node):
    __slots__ = ("body", "name", "parameters", "rest")

    def __init__(
        self,
        position: Position,
        name: str | None,
        parameters: tuple[Local, ...],
        rest: Local | None,
        body: Node,
    ) -> None:
        self.position = position
        self.name = name
        self.parameters = parameters
        self.rest = rest
        self.body = body


class CaseLambda(Node):
    __slots__ = ("clauses", "name")

    def __init__(self, position: Position, name: str | None, clauses: tuple[Lambda, ...]) -> None:
        self.position = position
        self.name = name
        self.clauses = clauses


class Let(Node):
    __slots__ = ("bindings", "body")

    def __init__(self, position: Position, bindings: tuple[tuple[Local, Node], ...], body: Node) -> None:
        self.position = position
        self.bindings = bindings
        self.body = body


class Letrec(Node):
    """`letrec*`. Named `let` and `do` are a `Letrec` of one `Lambda`."""

    __slots__ = ("bindings", "body")

    def __init__(self, position: Position, bindings: tuple[tuple[Local, Node], ...], body: Node) -> None:
        self.position = position
        self.bindings = bindings
        self.body = body


class Sequence(Node):
    """One or more nodes, with the value of the last."""

    __slots__ = ("nodes",)

    def __init__(self, position: Position, nodes: tuple[Node, ...]) -> None:
        self.position = position
        self.nodes = nodes


class Call(Node):
    """`let-values` and its kin are calls of `call-with-values` on two `Lambda`s.

    Unless it `is_safe`, an `fx` or `fl` operation may do as the generic one does.
    """

    __slots__ = ("is_safe", "operands", "operator")

    def __init__(
        self, position: Position, operator: Node, operands: tuple[Node, ...], is_safe: bool = True
    ) -> None:
        self.position = position
        self.operator = operator
        self.operands = operands
        self.is_safe = is_safe
