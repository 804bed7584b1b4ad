"""Values in a loop's fast copy: what no turn changes is found before the loop, as are the ends of indices."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NoReturn

from schemecu.native.frames import Unreachable
from schemecu.native.operands import Operand, by_representation, c_type
from schemecu.native.operations import ANY_PART, Operation
from schemecu.native.sources import Source
from schemecu.native.statements import Statements
from schemecu.native.types import FLOAT, INTEGER, Type
from schemecu.scheme.compiler import ir

_STEPS = {"+": "add", "-": "subtract", "*": "multiply"}
LETTERS = {INTEGER: "i", FLOAT: "f"}


def apart(operand: Operand) -> Operand:
    is_number = operand.type.kinds in LETTERS
    return replace(operand, text=f"{c_type(operand.type)}_apart({operand.text})") if is_number else operand


def _is_steady(operand: Operand) -> bool:
    return operand.is_invariant or operand.ends is not None


class Hoisting(Statements):
    """It shares its variables with the `general` copy, which has been written."""

    def __init__(self, general: Statements, loop: ir.Loop) -> None:
        super().__init__(general.program, general.instance)
        self.names, self.serials = general.names, general.serials
        self._general, self.loop, self._index = general, loop, self.source.indices[loop]
        self._before: list[str] = []
        self._retreat = f"goto general{self._index};"
        self._count, self._left = self.fresh("count"), self.fresh("left")
        # What the turns write, as the last pass found: variables, globals and parts of the heap.
        self._written = self.instance.loop_writes.setdefault(loop, set())

        nodes = list(ir.walk(loop.kids[-1]))
        self._jumps = [node for node in nodes if type(node) is ir.Jump and node.loop is loop]
        self._cyclic = {node for jump in self._jumps for node in self.source.path_to(jump)}
        self._lets = {node.var: node.kids[0] for node in nodes if type(node) is ir.Let}
        self._varying = {*self._lets, *[var for node in nodes for var in ir.bound_by(node)]}
        # What stands for a variable that this copy does not keep up to date; and the step of each counter.
        self._aliases: dict[Hashable, Operand] = {}
        self._steps: dict[ir.Var, str] = {}
        # Those of the aliases that are numbers which one turn hands to the next.
        self._carried: list[ir.Var] = []
        self._side_exits: dict[tuple[ir.Node, bool], str] = {}
        # How many tests that go both ways lie around the code, and the functions that it is inlined from.
        self._depth = 0
        self._inlined: list[Source] = []
        self._is_counted = self._repeats = self._gains = self._inlined_writes = False

    @contextmanager
    def _hoisting(self) -> Iterator[None]:
        lines, self.lines = self.lines, self._before
        try:
            yield
        finally:
            self.lines = lines

    def _copy(self, operand: Operand) -> Operand:
        return replace(operand, text=self.temporary(c_type(operand.type), apart(operand).text), name=None)

    # Values

    def read(self, holder: Hashable) -> Operand:
        if holder in self._aliases:
            return self._aliases[holder]
        is_outer = type(holder) is ir.Var and holder not in self._varying and holder not in self._written
        operand = replace(super().read(holder), is_invariant=is_outer)
        if type(holder) is not ir.Var or holder in self._varying or operand.type.kinds not in LETTERS:
            return operand
        with self._hoisting():
            operand = self._aliases[holder] = self._copy(operand)
        self._carried += [] if is_outer else [holder]
        return operand

    def evaluate(self, node: ir.Node) -> Operand:
        operand = super().evaluate(node)
        return replace(operand, is_invariant=True) if type(node) is ir.Const else operand

    def read_global(self, node: ir.Node, name: str) -> Operand:
        operand = replace(super().read_global(node, name), is_invariant=name not in self._written)
        if operand.is_invariant and operand.type.kinds in LETTERS and name not in self._aliases:
            with self._hoisting():
                self._aliases[name] = self._copy(operand)
        return self._aliases.get(name, operand)

    def note_write(self, written: Hashable) -> None:
        self.program.has_changed |= written not in self._written
        self._written.add(written)
        self.expose()

    def assign(self, holder: Hashable, operand: Operand) -> None:
        if holder in self.source.assigned:
            self.note_write(holder)
            if holder not in self._varying and self.read(holder) is self._aliases.get(holder):
                self.admit(holder, operand)
                self.emit(f"{self._aliases[holder].text} = {operand.text};")
                return
        if self._inlined and self._inlined_writes:
            self.own([holder])
        if self._inlined and holder in self.instance.owners and by_representation(operand.type, "release"):
            # The last call that was inlined may have lent what this variable still holds.
            self.expose(with_operands=True)
        super().assign(holder, operand)

    def _bind(self, var: ir.Var, operand: Operand) -> None:
        is_exposed = var in self.instance.exposed or (self._inlined and self._inlined_writes)
        must_own = by_representation(operand.type, "release") and (operand.is_new or is_exposed)
        self._aliases.pop(var, None)
        if var in self.source.assigned or (must_own and not operand.is_invariant):
            self.assign(var, operand)
        elif _is_steady(operand):
            self._aliases[var] = operand
        else:
            self._aliases[var] = Operand(self.temporary(c_type(operand.type), operand.text), operand.type)

    def _choice(self, node: ir.If) -> Operand:
        self._depth += 1
        try:
            return super()._choice(node)
        finally:
            self._depth -= 1

    def operate(
        self, node: ir.Node, name: str, operands: list[Operand], real: str | None, is_test: bool = False
    ) -> Operand:
        moving = [operand for operand in operands if operand.ends]
        is_linear = name in _STEPS and len(operands) == 2 and len(moving) in ((1,) if name == "*" else (1, 2))
        is_integral = all(_is_steady(each) and each.type.kinds != FLOAT for each in operands)
        if not (is_linear and is_integral) or self.has_missed(node):
            return super().operate(node, name, operands, real, is_test)
        with self._hoisting():
            texts = [self._converted("i", operand, self._retreat) for operand in operands]
            ends = self.temporary("long"), self.temporary("long")
            for side, end in enumerate(ends):
                parts = [
                    each.ends[side] if each.ends else text for each, text in zip(operands, texts, strict=True)
                ]
                self.check(f"{_STEPS[name]}_integers({', '.join(parts)}, &{end})", self._retreat)
        return Operand(self.temporary("long", f" {name} ".join(texts)), Type(INTEGER), ends=ends)

    def _fast(self, form: Operation, operands: list[Operand], miss: str) -> Operand:
        is_fixed = form.touches != ANY_PART and self._written.isdisjoint({form.touches, ANY_PART})
        if not (is_fixed and form.result and all(each.is_invariant for each in operands)) or form.is_new:
            return super()._fast(form, operands, miss)
        with self._hoisting():
            return replace(super()._fast(form, operands, self._retreat), is_invariant=True)

    def _converted(self, letter: str, operand: Operand, miss: str) -> str:
        if not operand.is_invariant:
            return super()._converted(letter, operand, miss)
        with self._hoisting():
            return super()._converted(letter, operand, self._retreat)

    def _viewed(
        self, find: str, vector: Operand, index: Operand, position: str, must_reach: bool
    ) -> tuple[str, str]:
        if not vector.is_invariant:
            return super()._viewed(find, vector, index, position, must_reach)
        self._gains = True
        with self._hoisting():
            view = self.temporary("View", find.format(vector.object))
            # An index that is used only sometimes may well be out of range at an end.
            if index.ends and must_reach and not self._depth:
                self.check(" && ".join([f"IS_WITHIN({view}, {end})" for end in index.ends]), self._retreat)
                return view, "true"
        return view, f"IS_WITHIN({view}, {position})"

    # What only the general copy does

    def exit(self, is_calling: bool = False) -> str:
        return self._side_exits.setdefault((self.statement, is_calling), self.fresh("aside"))

    def miss(self, node: ir.Node, reason: str, is_curable: bool = False) -> str:
        return f"goto {self.exit()};"

    def give_up(self, node: ir.Node, reason: str = "") -> NoReturn:
        self.emit(self.miss(node, reason))
        raise Unreachable

    def runs_python(self) -> None:
        self.give_up(self.statement)

    def _with_slow_path(
        self, node: ir.Node, name: str, form: Operation, operands: list[Operand], real: str
    ) -> Operand:
        return self._fast(form, operands, self.miss(node, "")) if form.falls_back else self.give_up(node)

    def _write_back(self, var: ir.Var) -> None:
        """Brings the variable itself up to date with its alias."""
        super().assign(var, apart(self._aliases[var]))

    def _write_side_exits(self) -> None:
        for (node, is_calling), label in self._side_exits.items():
            self.label(label)
            self.emit(f"turns -= {self._count} - {self._left};")
            for var in self.source.needed(node, is_calling):
                if var in self._aliases and (var in self._varying or var in self._carried):
                    self._write_back(var)
            self._general.statement = node
            self.emit(f"goto {self._general.exit(True) if is_calling else self._general.label_of(node)};")
