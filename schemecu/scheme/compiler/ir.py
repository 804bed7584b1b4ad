"""The compiler's own tree. Passes change it in place; every node keeps its children in `kids`."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from schemecu.scheme.export_facts import CAPTURES, QUIET

if TYPE_CHECKING:
    from schemecu.scheme import core
    from schemecu.scheme.compiler.inlines import Inline

# Where a call or operation was written, then where that was inlined: (procedure, file, line, column).
Places: TypeAlias = tuple[tuple[str, str, int, int], ...]
Scopes: TypeAlias = "dict[Places, tuple[Var, ...]]"

# What a value may be, as a set of bits.
NATURAL, NEGATIVE, FLOAT, OTHER_NUMBER, OTHER = 1, 2, 4, 8, 16
INTEGER = NATURAL | NEGATIVE
NUMBER = INTEGER | FLOAT | OTHER_NUMBER
ANYTHING = NUMBER | OTHER

_serials = count()


class Var:
    """A local variable, bound once. Only one bound by `Let` may be `assigned`."""

    def __init__(self, spelling: str = "", local: core.Local | None = None) -> None:
        self.spelling = spelling
        self.serial = next(_serials)
        # A closure's cells are in order of name, which must be the same each time its code is compiled.
        self.name = f"{self.serial:08x}"
        self.local = local
        # A backtrace may show it.
        self.is_shown = False
        self.references = 0
        self.kind = ANYTHING
        # See `kinds.is_count`.
        self.is_count = False
        self.assigned = False
        # It may be read before its definition has run.
        self.checked = False
        self.boxed = False
        # It is a Python global, since it is a procedure that captures nothing.
        self.hoisted = False
        self.function: Function | None = None


class Gate:
    """A way into native code, which takes the `live` variables. The frame lets go of those `held`."""

    def __init__(self, live: list[Var], held: list[Var], name: str = "", places: Places = ()) -> None:
        self.live = live
        self.held = held
        self.name = name
        self.places = places


class Node:
    kids: list[Node]
    # What `normalize` and `Expressions.describe` have found out about an expression, once they have.
    height: int | None = None
    description: Any = None


class Const(Node):
    def __init__(self, value: Any) -> None:
        self.value = value
        self.kids = []


class Ref(Node):
    """It has `places` if it may be reached before the variable's definition."""

    def __init__(self, var: Var, places: Places = ()) -> None:
        self.var = var
        self.places = places
        self.kids = []
        var.references += 1


class Callee:
    """What is known of a procedure. It `bounces` if it may return a tail call."""

    def __init__(self, bounces: bool = False, effect: int = QUIET) -> None:
        self.bounces = bounces
        self.effect = effect


class GlobalRef(Node):
    """A Python global. If `stable`, it has one value whenever it can be read."""

    def __init__(self, name: str, places: Places = (), stable: bool = True) -> None:
        self.name = name
        self.places = places
        self.stable = stable
        self.callee: Callee | None = None
        # Holds the kind, if the variable is defined once in this unit.
        self.var: Var | None = None
        self.kids = []


class Set(Node):
    def __init__(self, var: Var, value: Node) -> None:
        self.var = var
        self.kids = [value]


class SetGlobal(Node):
    def __init__(self, name: str, value: Node, var: Var | None = None) -> None:
        self.name = name
        self.var = var
        self.kids = [value]


class If(Node):
    def __init__(self, test: Node, then: Node, otherwise: Node) -> None:
        self.kids = [test, then, otherwise]


class Seq(Node):
    def __init__(self, nodes: list[Node]) -> None:
        self.kids = nodes


class Let(Node):
    def __init__(self, var: Var, value: Node, body: Node) -> None:
        self.var = var
        self.kids = [value, body]


class Function(Node, Callee):
    """`rest` is bound to a Python tuple. `source` is None for a function that the compiler made."""

    def __init__(self, name: str, source: core.Lambda | core.CaseLambda | None = None) -> None:
        Callee.__init__(self)
        self.name = name
        self.source = source
        self.parameters: list[Var] = []
        self.rest: Var | None = None
        self.kids = []
        self.free: list[Var] = []
        # Free in `source` though the body no longer uses them; reflection must still find them.
        self.kept: list[Var] = []
        # A continuation may be captured while its frame is on the stack.
        self.suspends = False
        # Holds the kind of its value.
        self.result = Var()
        # For a variable that may be redefined: its name, and another that keeps this definition.
        self.names_itself: tuple[str, str] | None = None
        self.gate: Gate | None = None
        # Once it is emitted: its number, and the global that holds it or else the one that makes it.
        self.number = 0
        self.python_name = self.factory = ""

    @property
    def captured(self) -> list[Var]:
        """The free variables that its closure holds, in the order of the cells."""
        return sorted([var for var in self.free if not var.hoisted], key=lambda var: var.name)

    def takes(self, call: Call) -> bool:
        return self.rest is None and len(self.parameters) == len(call.kids) - 1


class Fix(Node):
    """Mutually recursive functions, then the body."""

    def __init__(self, variables: list[Var], functions: list[Node], body: Node) -> None:
        self.variables = variables
        self.kids = [*functions, body]


class Call(Node):
    """A `deferred` call is returned as a tuple. `dead` variables are cleared first."""

    def __init__(self, kids: list[Node], places: Places) -> None:
        self.kids = kids
        self.places = places
        self.is_call_cc = False
        self.tail = False
        self.deferred = False
        self.dead: list[Var] = []
        # Arguments that the frame gives up as it passes them.
        self.moved: list[Var] = []
        # The callee, once the call has been unpacked and its operator no longer tells.
        self.known: Callee | None = None

    @property
    def callee(self) -> Callee | None:
        return self.known or callee_of(self.kids[0])

    @property
    def effect(self) -> int:
        callee = self.callee
        return CAPTURES if callee is None else callee.effect


class Prim(Node):
    """An inlined operation. `real` is the Python name of the procedure that does the same with checks."""

    def __init__(self, inline: Inline, kids: list[Node], real: str = "", places: Places = ()) -> None:
        self.inline = inline
        self.kids = kids
        self.real = real
        self.places = places


class Loop(Node):
    """The first values of the parameters, then the body, in whose tail position a `Jump` may stand."""

    def __init__(self, parameters: list[Var], kids: list[Node]) -> None:
        self.parameters = parameters
        self.kids = kids
        self.is_escaped = False
        self.gate: Gate | None = None


class Jump(Node):
    def __init__(self, loop: Loop, arguments: list[Node]) -> None:
        self.loop = loop
        self.kids = arguments
        self.dead: list[Var] = []


class Escape(Node):
    """Gives a loop its value, from anywhere inside it."""

    def __init__(self, loop: Loop, value: Node) -> None:
        self.loop = loop
        self.kids = [value]
        loop.is_escaped = True


class Program(NamedTuple):
    """`steps` are the top-level forms.

    If it `meets_devices`, its values may hold device memory. If it `is_sealed`, no other code can reach its
    top-level variables.
    """

    steps: list[Function]
    meets_devices: bool
    is_sealed: bool


def callee_of(operator: Node) -> Callee | None:
    if type(operator) is GlobalRef:
        return operator.callee
    if type(operator) is Ref:
        return operator.var.function
    return operator if type(operator) is Function else None


def walk(root: Node, into_functions: bool = True) -> Iterator[Node]:
    """Parents before their children. Without `into_functions`, an inner function is a leaf."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if node.kids and (into_functions or type(node) is not Function or node is root):
            pending += node.kids[::-1]


def tail_slots(parent: Node) -> Iterator[tuple[Node, int]]:
    """The parent and index of each node whose value is that of a function's or a loop's body."""
    pending = [(parent, len(parent.kids) - 1)]
    while pending:
        parent, index = pending.pop()
        node = parent.kids[index]
        if type(node) is If:
            pending += [(node, 2), (node, 1)]
        elif isinstance(node, (Seq, Let, Fix, Loop)):
            pending.append((node, len(node.kids) - 1))
        else:
            yield parent, index


def bound_by(node: Node) -> list[Var]:
    if type(node) is Let:
        return [node.var]
    if type(node) is Fix:
        return node.variables
    if type(node) is Loop:
        return node.parameters
    if type(node) is Function:
        return [*node.parameters, node.rest] if node.rest else node.parameters
    return []
