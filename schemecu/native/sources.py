"""A function's unpacked tree, and what is known of it whatever its types."""

from __future__ import annotations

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
        self.has_loops = any(type(node) is ir.Loop for node in self.indices)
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
