"""The IR as text, for those who work on the compiler."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Const, Scalar, Var


def printed(function: ir.Function, marked: ir.Statement | None = None) -> str:
    """An arrow points at the `marked` statement."""
    printer = _Printer(marked)
    parameters = printer.declared(leaf for leaves in function.parameters for leaf in leaves)
    lines = [f"{function.name}({parameters}) -> {function.result_type}:", *printer.lines(function.body, 1)]
    return "\n".join([*lines, f"  return {printer.listed(function.results)}".rstrip()])


class _Printer:
    def __init__(self, marked: ir.Statement | None) -> None:
        self._marked = marked
        self._names: dict[Scalar | Buffer, str] = {}
        self._namesakes: Counter[str] = Counter()

    def name(self, scalar: Scalar | Buffer) -> str:
        if isinstance(scalar, Const):
            return f"{scalar.value}:{scalar.type}"
        assert isinstance(scalar, Var | Buffer)
        if scalar not in self._names:
            stem, earlier = scalar.name, self._namesakes[scalar.name]
            self._namesakes[stem] += 1
            self._names[scalar] = f"%{stem}.{earlier}" if stem and earlier else f"%{stem or earlier}"
        return self._names[scalar]

    def listed(self, scalars: Iterable[Scalar | Buffer]) -> str:
        return ", ".join(map(self.name, scalars))

    def declared(self, variables: Iterable[Var]) -> str:
        return ", ".join(f"{self.name(each)}: {each.type}" for each in variables)

    def lines(self, body: ir.Body, depth: int) -> Iterator[str]:
        for statement in body:
            arrow = "    <--" if statement is self._marked else ""
            yield f"{'  ' * depth}{self._heading(statement)}{arrow}"
            if isinstance(statement, ir.If):
                yield from self.lines(statement.then, depth + 1)
                yield f"{'  ' * depth}else:"
                yield from self.lines(statement.otherwise, depth + 1)
            elif isinstance(statement, ir.Block | ir.Loop):
                yield from self.lines(statement.body, depth + 1)
            elif isinstance(statement, ir.Collective):
                for name, region in statement.regions.items():
                    yield f"{'  ' * (depth + 1)}{name}({self.declared(region.parameters)}):"
                    yield from self.lines(region.body, depth + 2)
                    if region.results:
                        yield f"{'  ' * (depth + 2)}return {self.listed(region.results)}"

    def _heading(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Let():
                target = f"{self.declared([statement.target])} = " if statement.target else ""
                buffer = [self.name(statement.buffer)] if statement.buffer else []
                operands = ", ".join([*buffer, *map(self.name, statement.operands)])
                return f"{target}{'exact ' if statement.overflow else ''}{statement.op} {operands}".rstrip()
            case ir.Collective():
                op = statement.op or type(statement).__name__.lower()
                results = f"{self.listed(statement.results)} = " if statement.results else ""
                return f"{results}{op} {self.listed(statement.operands)}".rstrip()
            case ir.Assign():
                return f"set {self._bound({statement.cell: statement.value})}"
            case ir.Check():
                return f"check {self.name(statement.test)} else {statement.site.message!r}"
            case ir.Assume():
                return f"assume {self.name(statement.test)}"
            case ir.If():
                return f"if {self.name(statement.test)}:"
            case ir.Block():
                return f"block {self.declared(statement.results)}".rstrip() + ":"
            case ir.Loop():
                return f"loop {self._bound(statement.initial)}".rstrip() + ":"
        assert isinstance(statement, ir.Exit | ir.Repeat)
        return f"{type(statement).__name__.lower()} {self._bound(statement.values)}".rstrip()

    def _bound(self, values: Mapping[Var, Scalar]) -> str:
        return ", ".join(f"{self.name(variable)} = {self.name(value)}" for variable, value in values.items())
