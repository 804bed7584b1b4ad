"""C for a whole function."""

from __future__ import annotations

from schemecu.native.frames import Instance
from schemecu.native.loops import FastLoop
from schemecu.native.operands import Operand, c_type
from schemecu.native.statements import Statements
from schemecu.scheme.compiler import ir


def signature(instance: Instance) -> str:
    parameters = [f"{c_type(type_)} a{index}" for index, type_ in enumerate(instance.parameters.values())]
    return f"static Value {instance.name}({', '.join(['Object *closure', *parameters])})"


class Function(Statements):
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
        has_loops = bool(instance.repeated_loops)
        ending = [*self.releases(), *["host.budget -= TURNS - turns;"] * has_loops, "return result;"]
        head = ["Value result;", *["long turns = TURNS;"] * has_loops]
        head += [f"{c_type(type_)} {self.name_of(each)} = {{0}};" for each, type_ in instance.types.items()]
        head += [f"View {view} = EMPTY_VIEW;" for view in instance.views.values()]
        lines = [*[f"  {line}" for line in head], *self.lines, *[f"  {line}" for line in ending]]
        return "\n".join([f"{signature(instance)} {{", *lines, "}"])

    def _start(self) -> None:
        if not self.instance.is_quiet:
            self.emit("if (!MAY_START()) goto early_exit;")
        reason = self.program.reason("a captured variable has another type", (), (self.source.key, 0))
        for index, var in enumerate(self.source.captured):
            operand = self.cell(var, index, "closure", f"MISS({reason}, early_exit);")
            self.emit(f"{self.name_of(var)} = {operand.widened(self.admit(var, operand))};")

    def _write_early_exit(self) -> None:
        body, captured = self.source.function.kids[0], self.source.captured
        self.label("early_exit")
        cells = {var: f"object_value(CAPTURED(closure, {index}))" for index, var in enumerate(captured)}
        values = [cells.get(var) or self.read(var).value for var in self.source.needed(body, False)]
        self.write_exit(body, False, values)

    def _loop_head(self, loop: ir.Loop) -> None:
        lines = FastLoop(self, loop).write() if loop in self.instance.repeated_loops else None
        self.lines += lines or [f"  goto general{self.source.indices[loop]};"]
