"""The C frame of one specialised function: its variables, and the exits by which it leaves."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, NoReturn

from schemecu.native.operands import Operand, by_representation, c_type
from schemecu.native.sources import Source
from schemecu.native.types import NOTHING, Type
from schemecu.scheme.compiler import ir

if TYPE_CHECKING:
    from schemecu.native.program import Program


class Unreachable(Exception):
    """No code follows on this path."""


@dataclass(eq=False)
class Instance:
    """A function for some types of arguments, and what passes over it have learned so far.

    One that `starts` at a node is entered there, with a gate's variables for its parameters.
    """

    source: Source
    parameters: dict[ir.Var, Type]
    name: str
    starts: ir.Node | None = None
    # Of each variable, and of each node whose value needs one.
    types: dict[Hashable, Type] = field(default_factory=dict)
    # The variables that are live where a reference may be dropped; and those that own their objects, which
    # are those and the ones that are given new objects. The rest borrow.
    exposed: set[Hashable] = field(default_factory=set)
    owners: set[Hashable] = field(default_factory=set)
    result: Type = NOTHING
    # Whether it may return a tail call.
    defers: bool = False
    repeated_loops: set[ir.Loop] = field(default_factory=set)
    # One that is quiet soon returns, and runs no Python code. It may write globals and parts of the heap.
    is_quiet: bool = True
    writes: set[Hashable] = field(default_factory=set)
    checks_after_writing: bool = False
    callees: set[Instance] = field(default_factory=set)
    # For the fast copies of loops: what each writes, the types that turns give their parameters, and the
    # variables for the results of inlined calls.
    turn_types: dict[ir.Var, Type] = field(default_factory=dict)
    loop_writes: dict[ir.Loop, set[Hashable]] = field(default_factory=dict)
    results: dict[Hashable, ir.Var] = field(default_factory=dict)
    # By the variable that is viewed, and the C that finds the view.
    views: dict[tuple[str, str], str] = field(default_factory=dict)


class Frame:
    """One pass over a function."""

    def __init__(self, program: Program, instance: Instance) -> None:
        self.program = program
        self.instance = instance
        self.source = instance.source
        self.lines: list[str] = []
        # The statement that Python would run again, if native code left now.
        self.statement: ir.Node = self.source.function.kids[0]
        self.names: dict[Hashable, str] = {}
        self._exits: dict[tuple[ir.Node, bool], str] = {}
        self.serials = count()
        self._has_written = False

    def emit(self, line: str) -> None:
        self.lines.append(f"  {line}")

    def check(self, test: str, otherwise: str) -> None:
        self.emit(f"if (unlikely(!({test}))) {otherwise}")

    def fresh(self, stem: str) -> str:
        return f"{stem}{next(self.serials)}"

    def temporary(self, declared: str, value: str = "") -> str:
        name = self.fresh("t")
        self.emit(f"{declared} {name} = {value};" if value else f"{declared} {name};")
        return name

    def label(self, name: str) -> None:
        self.lines.append(f"{name}:;")

    # Variables

    def name_of(self, holder: Hashable) -> str:
        return self.names.setdefault(holder, f"v{len(self.names)}")

    def read(self, holder: Hashable) -> Operand:
        if holder not in self.instance.types:
            raise Unreachable
        return Operand(self.name_of(holder), self.instance.types[holder], name=self.name_of(holder))

    def admit(self, holder: Hashable, operand: Operand) -> Type:
        """Widens a variable's type to take an operand."""
        type_ = self.instance.types.get(holder, NOTHING)
        type_ = self.instance.types[holder] = self.program.joined(type_, operand.type)
        return type_

    def assign(self, holder: Hashable, operand: Operand) -> None:
        type_, name = self.admit(holder, operand), self.name_of(holder)
        if operand.is_new or holder in self.instance.exposed:
            self.own([holder])
        if holder in self.instance.owners and (replace := by_representation(type_, "replace")):
            self.emit(f"{replace}(&{name}, {operand.owned(type_)});")
        else:
            self.emit(f"{name} = {operand.widened(type_)};")
        self.forget_views(name)

    def own(self, holders: Iterable[Hashable]) -> None:
        count = len(self.instance.owners)
        self.instance.owners.update(holders)
        self.program.has_changed |= len(self.instance.owners) > count

    def expose(self, with_operands: bool = False) -> None:
        """The statement may drop a reference, so no variable that outlives it can borrow its object."""
        source, exposed = self.instance.source, self.instance.exposed
        count = len(exposed)
        exposed.update(source.needed(self.statement, is_calling=not with_operands))
        self.program.has_changed |= len(exposed) > count

    def clear(self, holders: Iterable[Hashable]) -> None:
        for holder in holders:
            type_ = self.instance.types.get(holder, NOTHING)
            if (
                holder in self.instance.owners
                and type_.kinds
                and (replace := by_representation(type_, "replace"))
            ):
                self.expose(with_operands=True)
                self.emit(f"{replace}(&{self.name_of(holder)}, ({c_type(type_)}){{0}});")

    def releases(self) -> list[str]:
        owned = [
            (holder, type_) for holder, type_ in self.instance.types.items() if holder in self.instance.owners
        ]
        functions = [(by_representation(type_, "release"), self.name_of(holder)) for holder, type_ in owned]
        return [f"{release}({name});" for release, name in functions if release]

    def view(self, operand: Operand, find: str) -> str:
        if operand.name is None:
            return self.temporary("View", "EMPTY_VIEW")
        views = self.instance.views
        if (operand.name, find) not in views:
            views[operand.name, find] = f"view{len(views)}"
            self.program.has_changed = True
        return views[operand.name, find]

    def forget_views(self, name: Hashable = None) -> None:
        """Those of a variable that has been assigned; or all, when other code has run."""
        if views := [view for (viewed, _), view in self.instance.views.items() if name in (None, viewed)]:
            self.emit(" = ".join([f"{view}.length" for view in views]) + " = 0;")

    # Effects

    def note_write(self, written: Hashable) -> None:
        self.program.has_changed |= written not in self.instance.writes
        self.instance.writes.add(written)
        self._has_written = True
        self.expose()

    def runs_python(self) -> None:
        """Or may: to call a primitive, or to poll."""
        self.program.has_changed |= self.instance.is_quiet
        self.instance.is_quiet = False
        self.expose(with_operands=True)

    def note_check(self, is_after_write: bool = False) -> None:
        if (self._has_written or is_after_write) and not self.instance.checks_after_writing:
            self.program.has_changed = self.instance.checks_after_writing = True

    # Leaving

    def exit(self, is_calling: bool = False) -> str:
        if not is_calling:
            self.note_check()
        return self._exits.setdefault((self.statement, is_calling), f"exit{len(self._exits)}")

    def miss(self, node: ir.Node, reason: str, is_curable: bool = False) -> str:
        """A statement that leaves. The reason `is_curable` if a later version could do without it."""
        places = getattr(node, "places", ()) or getattr(self.statement, "places", ())
        cure = (self.source.key, self.source.indices[node]) if is_curable else None
        return f"MISS({self.program.reason(reason, places, cure)}, {self.exit()});"

    def give_up(self, node: ir.Node, reason: str) -> NoReturn:
        self.emit(self.miss(node, reason))
        self.program.obstacles.append(self.program.reason(reason, getattr(node, "places", ()), None))
        raise Unreachable

    def write_exit(self, node: ir.Node, is_calling: bool, values: list[str]) -> None:
        number = self.program.exit(
            self.source, self.source.indices[self.source.origins.get(node, node)], is_calling
        )
        self.emit(f"leave({', '.join([str(number), str(len(values)), *values])});")
        self.emit("goto left;")

    def write_exits(self) -> None:
        for (node, is_calling), label in self._exits.items():
            self.label(label)
            needed, known = self.source.needed(node, is_calling), self.instance.types
            self.write_exit(
                node, is_calling, [self.read(v).value if v in known else "(Value){0}" for v in needed]
            )
