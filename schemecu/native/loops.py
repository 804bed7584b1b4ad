"""A second, faster copy of a loop's body, for the turns in which nothing unusual happens.

    loop:     count = how many turns surely pass the loop's test, up to the next poll
              find what no turn changes, and check each index that moves by steps at both of its ends
              for count turns: the body without those, and with small procedures inlined
              goto loop
    general:  the body as `statements` writes it, which ends with `goto loop`

The fast copy never leaves and never calls Python. Instead it goes to the same statement of the general one.
"""

from __future__ import annotations

from dataclasses import replace

from schemecu.native.frames import Unreachable
from schemecu.native.hoisting import LETTERS
from schemecu.native.inlining import Inlining
from schemecu.native.operands import Operand, c_type
from schemecu.native.sources import spelled
from schemecu.native.statements import Target
from schemecu.native.types import FLOAT, INTEGER, NOTHING, OBJECT, Type
from schemecu.scheme.compiler import ir

# For a test that holds: the relation on which turns are counted. Then the same with its operands swapped.
_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!="}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!=", "=": "="}
_COUNTED = {"<": "BELOW", "<=": "UP_TO", ">": "ABOVE", ">=": "DOWN_TO", "!=": "UNTIL"}


def _name(node: ir.Node) -> str:
    is_named = type(node) is ir.Prim and len(node.kids) == 2 and not node.inline.name
    return spelled(node.real).removeprefix("fx") if is_named else ""  # type: ignore[attr-defined]


class FastLoop(Inlining):
    def write(self) -> list[str] | None:
        """The lines that follow the label `loop`, unless they would be no faster."""
        try:
            for position, var in enumerate(self.loop.parameters):
                self._classify(var, [jump.kids[position] for jump in self._jumps])
        except Unreachable:
            return None
        self._statement(self.loop.kids[-1], "discard", True)
        if not (self._repeats and self._gains):
            return None
        head = [f"  long {self._count} = turns;", *self._before]
        head.append(f"  for (long {self._left} = {self._count};;) {{")
        self.lines[:0] = head
        self.label(f"turned{self._index}")
        self.emit(f"if (OFTEN(--{self._left})) continue;")
        self.emit("break;")
        self._write_side_exits()
        self.emit("}")
        self.emit(f"turns -= {self._count} - 1;")
        for var in self._carried:
            self._write_back(var)
        self._general.lines, lines = self.lines, self._general.lines
        self._general.repeat(self.loop)
        self._general.lines = lines
        return self.lines

    # Counters

    def _classify(self, var: ir.Var, nodes: list[ir.Node]) -> None:
        """A parameter is invariant, or a counter that each turn moves by the same step, or neither."""
        nodes = [self._resolved(node) for node in nodes]
        if all(type(node) is ir.Ref and node.var is var for node in nodes):
            return
        self._varying.add(var)
        start, turned = super().read(var), self.instance.turn_types.get(var, NOTHING)
        steps = {self._step(var, node) for node in nodes} if start.type.kinds & (INTEGER | OBJECT) else {None}
        if len(steps) == 1 and (step := steps.pop()):
            self._steps[var], turned = step, Type(INTEGER)
        if turned.kinds in LETTERS:
            with self._hoisting():
                self._aliases[var] = self._copy(
                    Operand(self._converted(LETTERS[turned.kinds], start, self._retreat), turned)
                )
            self._carried.append(var)

    def _resolved(self, node: ir.Node) -> ir.Node:
        while type(node) is ir.Ref and node.var in self._lets and node.var not in self.source.assigned:
            node = self._lets[node.var]
        return node

    def _step(self, var: ir.Var, node: ir.Node) -> str | None:
        if (name := _name(node)) not in ("+", "-"):
            return None
        for own, step in (node.kids, node.kids[::-1])[: 1 + (name == "+")]:
            is_outer = type(step) is ir.Ref and step.var not in {*self._varying, *self.loop.parameters}
            is_atom = is_outer or isinstance(step, (ir.Const, ir.GlobalRef))
            if type(own) is ir.Ref and own.var is var and is_atom:
                with self._hoisting():
                    amount = self.evaluate(step)
                if amount.is_invariant and amount.type.kinds == INTEGER:
                    return amount.text if name == "+" else f"(long)(0ul - {amount.text})"
        return None

    def _counts(self, test: ir.Node, goes_on_if: bool) -> bool:
        """Whether it tests a counter against an invariant. The count of turns then takes its place."""
        relation = _name(test)
        if self._is_counted or self._depth or self._inlined or relation not in _NEGATED:
            return False
        relation = relation if goes_on_if else _NEGATED[relation]
        for (own, other), facing in ((test.kids, relation), (test.kids[::-1], _MIRRORED[relation])):
            if type(own) is not ir.Ref or own.var not in self._steps or facing not in _COUNTED:
                continue
            bound = self.operand(other)
            if bound.is_invariant and bound.type.kinds != FLOAT:
                with self._hoisting():
                    limit = self._converted("i", bound, self._retreat)
                    arguments = self._aliases[own.var].text, self._steps[own.var], limit, _COUNTED[facing]
                    self.emit(f"if (!OFTEN(count_turns({', '.join(arguments)}, &{self._count})))")
                    self.emit(f"  {self._retreat}")
                    self._find_ends()
                return True
        return False

    def _find_ends(self) -> None:
        self._is_counted = self._gains = True
        for var, step in self._steps.items():
            counter = self._aliases[var]
            first, last = self.temporary("long", counter.text), self.temporary("long")
            self.check(f"last_value({first}, {step}, {self._count}, &{last})", self._retreat)
            self._aliases[var] = replace(counter, ends=(first, last))

    # Statements

    def _statement(self, node: ir.Node, target: Target, is_reached: bool) -> bool:
        if not is_reached:
            return False
        is_tail = target == "turn" or node is self.loop.kids[-1]
        if not self._inlined:
            self.statement = node
            if (is_tail and node not in self._cyclic) or isinstance(node, (ir.Loop, ir.Escape)):
                return self._attempt(node, "general")
        if type(node) is ir.Let and not isinstance(node.kids[0], (ir.If, ir.Loop, ir.Escape, ir.Let, ir.Seq)):
            goes_on = self._statement(node.kids[0], (node.var,), True)
        elif isinstance(node, (ir.Let, ir.Seq)):
            goes_on = self._statement(node.kids[0], node.var if type(node) is ir.Let else "discard", True)
        elif type(node) is ir.If:
            return self._if(node, "turn" if is_tail else target, True)
        else:
            goes_on = self._attempt(node, target)
            if type(node) is not ir.Fix:
                return goes_on
        return self._statement(node.kids[-1], "turn" if is_tail else target, goes_on)

    def _attempt(self, node: ir.Node, target: Target) -> bool:
        try:
            self.give_up(node) if target == "general" else self._simple(node, target)
        except Unreachable:
            return False
        return True

    def _deliver(self, operand: Operand, target: Target) -> None:
        if isinstance(target, tuple):
            self._bind(target[0], operand)
        else:
            super()._deliver(operand, target)

    def _if(self, node: ir.If, target: Target, is_reached: bool) -> bool:
        ways = [kid for kid in node.kids[1:] if target != "turn" or kid in self._cyclic]
        try:
            if len(ways) == 1 and self._counts(node.kids[0], ways[0] is node.kids[1]):
                return self._statement(ways[0], target, True)
            truth = self.operand(node.kids[0]).truth
        except Unreachable:
            return False
        self._depth += len(ways) - 1
        goes_on = self.branch(node, target, truth)
        self._depth -= len(ways) - 1
        return goes_on

    def _jump(self, node: ir.Jump) -> None:
        if node.loop is not self.loop:
            self.give_up(node)
        kept: list[ir.Node] = []
        carried = {}
        for var, kid in zip(self.loop.parameters, node.kids, strict=True):
            kept.append(kid if var in self._varying and var not in self._carried else ir.Ref(var))
            if var in self._carried:
                own = self._aliases[var]
                value = self._converted(LETTERS[own.type.kinds], self.operand(kid), self.miss(node, ""))
                carried[own.text] = self.temporary(c_type(own.type), value)
        self._assign_all(self.loop, kept)
        self.lines += [f"  {name} = {value};" for name, value in carried.items()]
        self._repeats = True
        self.emit(f"goto turned{self._index};")
        raise Unreachable
