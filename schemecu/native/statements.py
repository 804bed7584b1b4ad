"""C for a whole function. Its control is all labels, so that it can start in the middle of a loop."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

from schemecu.native.calls import Calls
from schemecu.native.frames import Instance, Unreachable
from schemecu.native.operands import Operand, by_representation, c_type, unpacked
from schemecu.scheme.compiler import ir

if TYPE_CHECKING:
    from schemecu.native.program import Program

# Where a value goes.
Target: TypeAlias = ir.Var | Literal["return", "discard"]


def signature(instance: Instance) -> str:
    parameters = [f"{c_type(type_)} a{index}" for index, type_ in enumerate(instance.parameters.values())]
    return f"static Value {instance.name}({', '.join(['Object *closure', *parameters])})"


class Statements(Calls):
    def __init__(self, program: Program, instance: Instance) -> None:
        super().__init__(program, instance)
        self._path = set(self.source.path_to(instance.starts)) if instance.starts else set()
        self._targets: dict[ir.Loop, Target] = {}
        self._escaped: set[ir.Loop] = set()
        self._has_loops = False

    def text(self) -> str:
        instance, function = self.instance, self.source.function
        for index, (var, type_) in enumerate(instance.parameters.items()):
            self.assign(var, Operand(f"a{index}", type_, is_new=True))
        if instance.starts:
            self.emit("goto start;")
        else:
            self._start()
        self._statement(function.kids[0], "return", not instance.starts)
        self.write_exits()
        if not instance.starts:
            self._write_early_exit()
        self.label("left")
        self.emit("result = (Value){LEFT};")
        self.label("done")
        ending = [*self.releases(), *["host.budget -= TURNS - turns;"] * self._has_loops, "return result;"]
        variables = [
            f"{c_type(type_)} {self.name_of(each)} = {{0}};" for each, type_ in instance.types.items()
        ]
        variables += [f"View {view} = EMPTY_VIEW;" for view in instance.views.values()]
        head = ["Value result;", *["long turns = TURNS;"] * self._has_loops, *variables]
        lines = [*[f"  {line}" for line in head], *self.lines, *[f"  {line}" for line in ending]]
        return "\n".join([f"{signature(instance)} {{", *lines, "}"])

    def _start(self) -> None:
        source = self.source
        if any(isinstance(node, (ir.Call, ir.Loop)) for node in source.indices):
            self.emit("if (!MAY_START()) goto early_exit;")
        for index, var in enumerate(source.captured):
            type_ = self.program.captured(source.key, var.name)
            kinds, known = self.program.guard(type_)
            value = self.temporary("Value")
            cure = source.key, 0
            reason = self.program.reason("a captured variable has another type", (), cure)
            known_object = "NULL" if known < 0 else f"links[{known}]"
            admit = f"admit(CAPTURED(closure, {index}), {kinds}, {known_object}, &{value})"
            self.emit(f"if (unlikely(!{admit}))")
            self.emit(f"  MISS({reason}, early_exit);")
            operand = Operand(unpacked(value, type_), type_)
            self.emit(f"{self.name_of(var)} = {operand.widened(self.admit(var, operand))};")

    def _write_early_exit(self) -> None:
        body, captured = self.source.function.kids[0], self.source.captured
        self.label("early_exit")
        values = [
            f"object_value(CAPTURED(closure, {captured.index(var)}))"
            if var in captured
            else self.read(var).value
            for var in self.source.needed(body, False)
        ]
        self.write_exit(body, False, values)

    def _statement(self, node: ir.Node, target: Target, is_reached: bool) -> bool:
        """Says whether control may come out at its end."""
        while True:
            if node is self.instance.starts:
                self.label("start")
                is_reached = True
            if not is_reached and node not in self._path:
                return False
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
            self.assign(node.var, self._value(node.kids[0]))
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
        otherwise, end, truth = self.fresh("otherwise"), self.fresh("end"), None
        self.statement = node
        with suppress(Unreachable):
            truth = self.operand(node.kids[0]).truth if is_reached else None
        if truth:
            self.emit(f"if (!({truth})) goto {otherwise};")
        goes_on = self._statement(node.kids[1], target, truth not in (None, "false"))
        self.emit(f"goto {end};")
        self.label(otherwise)
        goes_on |= self._statement(node.kids[2], target, truth not in (None, "true"))
        self.label(end)
        return goes_on

    # Loops

    def _assign_all(self, loop: ir.Loop, nodes: list[ir.Node]) -> None:
        """No variable changes until every value has been found."""
        pairs = zip(loop.parameters, nodes, strict=True)
        changed = [(var, node) for var, node in pairs if type(node) is not ir.Ref or node.var is not var]
        operands = [(var, self.operand(node)) for var, node in changed]
        copies = []
        for var, operand in operands:
            type_ = self.admit(var, operand)
            copies.append(
                (var, Operand(self.temporary(c_type(type_), operand.owned(type_)), type_, is_new=True))
            )
        for var, copy in copies:
            self.assign(var, copy)

    def _jump(self, node: ir.Jump) -> None:
        self._assign_all(node.loop, node.kids)
        self.clear(node.dead)
        self.program.has_changed |= node.loop not in self.instance.repeated_loops
        self.instance.repeated_loops.add(node.loop)
        self.program.repeats = self._has_loops = True
        self.statement = node.loop.kids[-1]
        self.emit("if (MUST_POLL()) {")
        self.emit(f"if (!poll_python()) goto {self.exit()};")
        self.forget_views()
        self.emit("}")
        self.emit(f"goto loop{self.source.indices[node.loop]};")
        raise Unreachable

    def _loop(self, node: ir.Loop, target: Target, is_reached: bool) -> bool:
        is_reached = is_reached and self._attempt(node, target)
        self._targets[node] = target
        self.label(f"loop{self.source.indices[node]}")
        goes_on = self._statement(node.kids[-1], target, is_reached or node in self.instance.repeated_loops)
        self.label(f"after{self.source.indices[node]}")
        return goes_on or node in self._escaped
