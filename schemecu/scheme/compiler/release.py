"""Clears dead variables before a call that may use a device, so that no frame keeps a vector alive.

    v = make(); n = total(v); m = other()    =>    v = make(); n = total(v); v = None; m = other()

Where devices may be in use, a frame also gives up a dying argument as it passes it, which costs more.
"""

from __future__ import annotations

from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.liveness import Liveness, variables_of
from schemecu.scheme.export_facts import CAPTURES, QUIET


class _Release(Liveness):
    def __init__(self, function: ir.Function, moves: bool) -> None:
        nodes = list(ir.walk(function, into_functions=False))
        self.calls = {node for node in nodes if type(node) is ir.Call and _may_need_memory(node)}
        numbers = {
            kid.var
            for node in nodes
            if type(node) is ir.Prim and node.inline.takes_numbers
            for kid in node.kids
            if type(kid) is ir.Ref
        }
        super().__init__(
            [var for var in variables_of(function) if var.kind & ir.OTHER and var not in numbers]
        )
        self.moves = moves
        # The loops that contain one of the calls.
        self.busy = {
            node
            for node in nodes
            if type(node) is ir.Loop and not self.calls.isdisjoint(ir.walk(node, into_functions=False))
        }

    def _last_uses(self, call: ir.Call, dying: int) -> list[ir.Var]:
        used = [node.var for node in ir.walk(call) if type(node) is ir.Ref]
        arguments = [kid.var for kid in call.kids[1:] if type(kid) is ir.Ref]
        return [var for var in arguments if self.bits.get(var, 0) & dying and used.count(var) == 1]

    def clear(self, node: ir.Node, held: int) -> int:
        """Marks what to clear, given what may hold a value before a node. Gives what may after it."""
        if type(node) is ir.Call and node in self.calls:
            needed = self.live(ir.Seq(node.kids), self.after[node])
            if self.moves and (node.effect == CAPTURES or type(node.callee) is ir.Function):
                node.moved = self._last_uses(node, needed & ~self.after[node])
            node.dead = self.members(held & ~needed)
            return held & needed & ~self.mask(node.moved)
        if type(node) is ir.Jump:
            if node.loop in self.busy:
                node.dead = self.members(held & ~self.heads[node.loop] & ~self.mask(node.loop.parameters))
            return 0
        if type(node) is ir.If:
            return self.clear(node.kids[1], held) | self.clear(node.kids[2], held)
        if type(node) is ir.Seq:
            return self.clear(node.kids[1], self.clear(node.kids[0], held))
        if type(node) is ir.Let:
            held = self.clear(node.kids[0], held)
        elif type(node) is ir.Loop and (node not in self.busy or node.is_escaped):
            # Its jumps or escapes clear nothing, so anything that it binds may be left over.
            inner = [each for each in ir.walk(node, into_functions=False) if type(each) is not ir.Function]
            held |= self.mask([var for each in inner for var in ir.bound_by(each)])
            return self.clear(node.kids[-1], held) | held
        if isinstance(node, (ir.Let, ir.Fix, ir.Loop)):
            return self.clear(node.kids[-1], held | self.mask(ir.bound_by(node)))
        return held


def _may_need_memory(call: ir.Call) -> bool:
    return not call.deferred and call.effect != QUIET


def release_dead_values(program: ir.Program) -> None:
    for step in program.steps:
        for function in ir.walk(step):
            if type(function) is ir.Function and function.effect != QUIET:
                release = _Release(function, moves=program.meets_devices)
                if release.calls and release.variables:
                    release.live(function.kids[0], 0)
                    release.clear(function.kids[0], release.mask(ir.bound_by(function)))
