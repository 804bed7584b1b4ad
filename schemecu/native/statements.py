"""C for statements. Control is all labels, so that a function can start in the middle of a loop."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

from schemecu.native.calls import Calls
from schemecu.native.frames import Instance, Unreachable
from schemecu.native.operands import Operand, by_representation, c_type
from schemecu.native.types import NOTHING, Type
from schemecu.scheme.compiler import ir

if TYPE_CHECKING:
    from schemecu.native.program import Program

# Where a value goes. The last three are for `loops`: to a variable that gets no other value; to the end of a
# turn; nowhere, as the statement is left to the general copy.
Target: TypeAlias = ir.Var | Literal["return", "discard"] | tuple[ir.Var] | Literal["turn", "general"]


class Statements(Calls):
    def __init__(self, program: Program, instance: Instance) -> None:
        super().__init__(program, instance)
        self._path = set(self.source.path_to(instance.starts)) if instance.starts else set()
        self._targets: dict[ir.Loop, Target] = {}
        self._escaped: set[ir.Loop] = set()

    def label_of(self, statement: ir.Node) -> str:
        return f"at{self.source.indices[statement]}"

    def _statement(self, node: ir.Node, target: Target, is_reached: bool) -> bool:
        """Says whether control may come out at its end."""
        while True:
            if node is self.instance.starts:
                self.label("start")
                is_reached = True
            if not is_reached and node not in self._path:
                return False
            self.label(self.label_of(node))
            if isinstance(node, (ir.Let, ir.Seq)):
                first: Target = node.var if isinstance(node, ir.Let) else "discard"
                is_reached = self._statement(node.kids[0], first, is_reached)
            elif isinstance(node, ir.Fix):
                is_reached = is_reached and self._attempt(node, target)
            else:
                break
            node = node.kids[-1]
        if type(node) is ir.If:
            return self._if(node, target, is_reached)
        if type(node) is ir.Loop:
            return self._loop(node, target, is_reached)
        return self._attempt(node, target)

    def _attempt(self, node: ir.Node, target: Target) -> bool:
        self.statement = node
        try:
            self._simple(node, target)
        except Unreachable:
            return False
        return True

    def _simple(self, node: ir.Node, target: Target) -> None:
        if type(node) is ir.Fix:
            for var, function in zip(node.variables, node.kids, strict=False):
                self.assign(var, self.closure(function))  # type: ignore[arg-type]
            for var, function in zip(node.variables, node.kids, strict=False):
                self.fill_cells(function, self.read(var).object)  # type: ignore[arg-type]
        elif type(node) is ir.Loop:
            self._assign_all(node, node.kids[:-1])
        elif type(node) is ir.Jump:
            self._jump(node)
        elif type(node) is ir.Escape:
            self._deliver(self._value(node.kids[0]), self._targets[node.loop])
            self._escaped.add(node.loop)
            self.emit(f"goto after{self.source.indices[node.loop]};")
            raise Unreachable
        else:
            self._deliver(self._value(node), target)

    def _value(self, node: ir.Node) -> Operand:
        if type(node) is ir.Call:
            return self.call(node)
        if type(node) is ir.Function:
            closure = self.closure(node)
            self.fill_cells(node, closure.text)
            return closure
        if type(node) is ir.Set:
            self.own([node.var])
            self.assign(node.var, self._value(node.kids[0]))
            self.expose()
            return self.read_global(node, "UNSPECIFIED")
        if type(node) is ir.SetGlobal:
            return self.write_global(node.name, self.held(node, self._value(node.kids[0])))
        return self.evaluate(node)

    def _deliver(self, operand: Operand, target: Target) -> None:
        if isinstance(target, ir.Var):
            self.assign(target, operand)
        elif target == "return":
            self.instance.result = self.program.joined(self.instance.result, operand.type)
            self.emit(f"result = {operand.packed(self.instance.result)};")
            self.emit("goto done;")
            raise Unreachable
        elif operand.is_new and (release := by_representation(operand.type, "release")):
            self.emit(f"{release}({operand.text});")

    def _if(self, node: ir.If, target: Target, is_reached: bool) -> bool:
        self.statement, truth = node, None
        with suppress(Unreachable):
            truth = self.operand(node.kids[0]).truth if is_reached else None
        return self.branch(node, target, truth)

    def branch(self, node: ir.If, target: Target, truth: str | None) -> bool:
        """With no `truth`, control can come in only by a label."""
        otherwise, end = self.fresh("otherwise"), self.fresh("end")
        if truth:
            self.emit(f"if (!({truth})) goto {otherwise};")
        goes_on = self._statement(node.kids[1], target, truth not in (None, "false"))
        self.emit(f"goto {end};")
        self.label(otherwise)
        goes_on |= self._statement(node.kids[2], target, truth not in (None, "true"))
        self.label(end)
        return goes_on

    # Loops

    def _assign_all(self, loop: ir.Loop, nodes: list[ir.Node]) -> dict[ir.Var, Type]:
        """No variable changes until every value has been found. Gives the types of the values."""
        pairs = zip(loop.parameters, nodes, strict=True)
        changed = [(var, node) for var, node in pairs if type(node) is not ir.Ref or node.var is not var]
        operands = [(var, self.operand(node)) for var, node in changed]
        copies = []
        self.expose()
        for var, operand in operands:
            type_ = self.admit(var, operand)
            copies.append(
                (var, Operand(self.temporary(c_type(type_), operand.owned(type_)), type_, is_new=True))
            )
        for var, copy in copies:
            self.assign(var, copy)
        return {var: operand.type for var, operand in operands}

    def _jump(self, node: ir.Jump) -> None:
        types = self.instance.turn_types
        for var, type_ in self._assign_all(node.loop, node.kids).items():
            types[var] = self.program.joined(types.get(var, NOTHING), type_)
        self.clear(node.dead)
        self.program.has_changed |= node.loop not in self.instance.repeated_loops
        self.instance.repeated_loops.add(node.loop)
        self.runs_python()
        self.repeat(node.loop)
        raise Unreachable

    def repeat(self, loop: ir.Loop) -> None:
        self.statement = loop.kids[-1]
        self.emit("if (MUST_POLL()) {")
        self.emit(f"if (!poll_python()) goto {self.exit()};")
        self.forget_views()
        self.emit("}")
        self.emit(f"goto loop{self.source.indices[loop]};")

    def _loop_head(self, loop: ir.Loop) -> None:
        """What each turn starts with. It ends by going to the body, if it has to."""
        raise NotImplementedError

    def _loop(self, node: ir.Loop, target: Target, is_reached: bool) -> bool:
        is_reached = is_reached and self._attempt(node, target)
        self._targets[node] = target
        index = self.source.indices[node]
        self.emit(f"goto loop{index};")
        self.label(f"general{index}")
        goes_on = self._statement(node.kids[-1], target, is_reached or node in self.instance.repeated_loops)
        self.emit(f"goto after{index};")
        self.label(f"loop{index}")
        self._loop_head(node)
        self.label(f"after{index}")
        return goes_on or node in self._escaped
