"""A function's unpacked tree, and what is known of it whatever its types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.liveness import Liveness, frame_liveness
from schemecu.scheme.runtime.global_names import VARIABLE, spelling_of, variable_parts

if TYPE_CHECKING:
    from schemecu.native.types import FunctionKey

_TYPE_TESTS = ("type(a) i", "a is NIL")


def spelled(name: str) -> str:
    """A global's name, for people."""
    return spelling_of(variable_parts(name)[0]) if name[:1] == VARIABLE else name


def _is(name: str, node: ir.Node) -> bool:
    return type(node) is ir.Prim and spelled(node.real) == name and len(node.kids) == 2


def product_parts(node: ir.Node) -> tuple[list[ir.Node], list[ir.Node]] | None:
    """Of `(* a b)` or `(+ (* a b) c)`: a, b and c, and the operations."""
    if _is("*", node):
        return [*node.kids, ir.Const(0)], [node]
    for product, term in (node.kids, node.kids[::-1]) if _is("+", node) else ():
        if _is("*", product):
            return [*product.kids, term], [product, node]
    return None


def _division_of(var: ir.Var, statement: ir.Node) -> ir.Node | None:
    """One that the statement always makes, with the variable for its dividend."""
    nodes = list(ir.walk(statement))
    if isinstance(statement, (ir.Prim, ir.Set, ir.SetGlobal, ir.Jump)) and ir.If not in map(type, nodes):
        for node in nodes:
            is_division = _is("modulo", node) or _is("remainder", node)
            if is_division and type(dividend := node.kids[0]) is ir.Ref and dividend.var is var:
                return node
    return None


class Source:
    """An unpacked function. A node is known to Python by its index."""

    def __init__(self, key: FunctionKey, function: ir.Function) -> None:
        self.key = key
        self.function = function
        self.indices = {node: index for index, node in enumerate(ir.walk(function))}
        self.captured = function.captured
        # The variables whose types are tested, and so are unlikely always to be what a sample was.
        tests = [
            node
            for node in self.indices
            if type(node) is ir.Prim and node.inline.template.startswith(_TYPE_TESTS)
        ]
        self.inspected = {test.kids[0].var for test in tests if type(test.kids[0]) is ir.Ref}
        # For a statement that has taken in the one before it: that one, from which Python must go on.
        self.origins: dict[ir.Node, ir.Node] = {}
        self.has_loop_gates = any(type(node) is ir.Loop and node.gate for node in self.indices)
        self.assigned: set[Hashable] = {node.var for node in self.indices if type(node) is ir.Set}

    @cached_property
    def liveness(self) -> Liveness:
        return frame_liveness(self.function)

    def needed(self, node: ir.Node, is_calling: bool) -> list[ir.Var]:
        """What Python needs to run a statement or, if it `is_calling`, to go on after the call."""
        liveness = self.liveness
        return liveness.members(liveness.after[node] if is_calling else liveness.before[node])

    def gate(self, name: str) -> tuple[ir.Gate, ir.Node]:
        """The gate of that name, and the statement that follows it."""
        owners = [node for node in self.indices if isinstance(node, (ir.Function, ir.Loop))]
        return next((node.gate, node.kids[-1]) for node in owners if node.gate and node.gate.name == name)

    def path_to(self, target: ir.Node) -> list[ir.Node]:
        """From the function down to a node."""
        parents = {kid: node for node in self.indices for kid in node.kids}
        path = [target]
        while path[-1] in parents:
            path.append(parents[path[-1]])
        return path[::-1]

    def join_products(self) -> None:
        """Puts a product back in the division that takes it, so that the two can be done in 128 bits.

        (let ((t (* a b))) (set! x (modulo t m)))   =>   (set! x (modulo (* a b) m))
        """
        before = self.liveness.before
        uses = Counter([node.var for node in self.indices if type(node) is ir.Ref])
        uses.update([var for node in self.indices if type(node) is ir.Function for var in node.free])
        for node in [each for each in self.indices if type(each) is ir.Let and product_parts(each.kids[0])]:
            product, path = node.kids[0], [node.kids[1]]
            while isinstance(path[-1], (ir.Let, ir.Seq)):
                path.append(path[-1].kids[0])
            is_alone = uses[node.var] == 1 and node.var not in self.assigned and product not in self.origins
            if is_alone and (division := _division_of(node.var, path[-1])):
                division.kids[0], node.kids[0] = product, ir.Const(None)
                self.origins[path[-1]], self.indices[node.kids[0]] = product, len(self.indices)
                before.update(dict.fromkeys([node.kids[0], *path], before[product]))
