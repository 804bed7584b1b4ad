"""Which variables of a function may yet be read. Sets of variables are integers, with one bit for each."""

from __future__ import annotations

from schemecu.scheme.compiler import ir


def variables_of(function: ir.Function) -> list[ir.Var]:
    """Those that its frame binds."""
    nodes = ir.walk(function, into_functions=False)
    binders = [node for node in nodes if node is function or type(node) is not ir.Function]
    return [
        var for var in dict.fromkeys([v for node in binders for v in ir.bound_by(node)]) if not var.hoisted
    ]


class Liveness:
    """It follows only the variables that it is given. `before` and `after` are filled in by `live`."""

    def __init__(self, variables: list[ir.Var]) -> None:
        self.variables = variables
        self.bits = {var: 1 << index for index, var in enumerate(variables)}
        self.before: dict[ir.Node, int] = {}
        self.after: dict[ir.Node, int] = {}
        # What is live at the start of each loop, but for its parameters, and at its end.
        self.heads: dict[ir.Loop, int] = {}
        self.ends: dict[ir.Loop, int] = {}

    def mask(self, variables: list[ir.Var]) -> int:
        result = 0
        for var in variables:
            result |= self.bits.get(var, 0)
        return result

    def members(self, mask: int) -> list[ir.Var]:
        found = []
        while mask:
            found.append(self.variables[mask.bit_length() - 1])
            mask ^= 1 << (mask.bit_length() - 1)
        return found

    def _used(self, node: ir.Node) -> int:
        if type(node) is ir.Function:
            return self.mask(node.free)
        return self.bits.get(node.var, 0) if isinstance(node, (ir.Ref, ir.Set)) else 0

    def live(self, node: ir.Node, after: int) -> int:
        """What is live before a node, given what is live after it."""
        self.after[node] = after
        before = self.before[node] = self._live(node, after)
        return before

    def _live(self, node: ir.Node, after: int) -> int:
        if type(node) is ir.Function or (not node.kids and type(node) is not ir.Jump):
            return after | self._used(node)
        if type(node) is ir.If:
            return self.live(node.kids[0], self.live(node.kids[1], after) | self.live(node.kids[2], after))
        kids = node.kids
        if type(node) is ir.Loop:
            after, kids = self._live_in_loop(node, after), kids[:-1]
        elif type(node) is ir.Jump:
            after = self.heads[node.loop]
        elif type(node) is ir.Escape:
            after = self.ends[node.loop]
        elif type(node) is ir.Let:
            after, kids = self.live(kids[1], after) & ~self.bits.get(node.var, 0), kids[:1]
        self.after[node] = after
        after |= self._used(node)
        for kid in reversed(kids):
            after = self.live(kid, after)
        return after & ~self.mask(node.variables) if type(node) is ir.Fix else after

    def _live_in_loop(self, loop: ir.Loop, after: int) -> int:
        self.ends[loop] = after
        used, bound = 0, self.mask(loop.parameters)
        for node in ir.walk(ir.Seq(loop.kids[-1:]), into_functions=False):
            used |= self._used(node)
            if type(node) is not ir.Function:
                bound |= self.mask(ir.bound_by(node))
            if type(node) is ir.Jump:
                used |= self.heads.get(node.loop, 0)
            elif type(node) is ir.Escape:
                used |= self.ends.get(node.loop, 0)
        head = self.heads[loop] = (used & ~bound) | after
        self.live(loop.kids[-1], after)
        return head


def frame_liveness(function: ir.Function) -> Liveness:
    """Of all that a function binds or captures."""
    liveness = Liveness([*variables_of(function), *[var for var in function.free if not var.hoisted]])
    liveness.live(function.kids[0], 0)
    return liveness
