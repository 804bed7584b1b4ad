"""Adds the counting of references to a function's IR.

A variable borrows its object, unless that is new or the variable is live where a reference may be dropped.
It then owns it, through a slot of the C frame, which is emptied before a call or a turn once the
variable is dead, and when the function ends. So a guard has nothing to release.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from schemecu.native.target.builder import is_lasting
from schemecu.native.target.operands import Opaque, by_representation, type_of
from schemecu.native.target.steps import EVERYTHING, Step, act, site_of
from schemecu.native.types import OBJECT
from schemecu.offload import ir
from schemecu.offload.ir import Buffer, Scalar, Var

_Variables: TypeAlias = frozenset[Var]
_NONE: _Variables = frozenset()


def _objects(scalars: Iterable[Scalar | Buffer | None]) -> list[Var]:
    return [
        each
        for each in scalars
        if isinstance(each, Var) and isinstance(each.type, Opaque) and each.type.host.kinds & OBJECT
    ]


def _changed(values: dict[Var, Scalar]) -> dict[Var, Scalar]:
    return {each: values[each] for each in _objects(values) if values[each] is not each}


class _Liveness:
    """Of the variables that hold objects. `after` a loop or a repeat is what the next turn starts with."""

    def __init__(self, body: ir.Body) -> None:
        self.after: dict[ir.Statement, _Variables] = {}
        self.owners: set[Var] = set()
        self._heads: dict[ir.Loop, _Variables] = {}
        heads = None
        while heads != self._heads:
            heads = dict(self._heads)
            self._body(body, _NONE)

    def _body(self, body: ir.Body, at_exit: _Variables) -> _Variables:
        live = _NONE
        for statement in reversed(body):
            self.after[statement] = live
            live = self._before(statement, live, at_exit)
            if (site := site_of(statement)) and site.state:
                live = live.union(_objects(site.state.operands))
        return live

    def _before(self, statement: ir.Statement, live: _Variables, at_exit: _Variables) -> _Variables:
        match statement:
            case ir.Let():
                live = live.difference([statement.target])
                if isinstance(statement, Step):
                    self._note_step(statement, live)
            case ir.Assign() if _objects([statement.cell]):
                self.owners |= {statement.cell, *live}
                live -= {statement.cell}
            case ir.If():
                return self._body(statement.then, at_exit) | self._body(statement.otherwise, at_exit)
            case ir.Block():
                return self._body(statement.body, live)
            case ir.Exit():
                self.after[statement] = at_exit
                given = [value for each, value in statement.values.items() if each in at_exit]
                return at_exit.difference(statement.values).union(_objects(given))
            case ir.Loop():
                self._heads[statement] = self._body(statement.body, at_exit)
                live = self._turn(statement, statement)
            case ir.Repeat():
                live = self._turn(statement, statement.loop)
        return live.union(_objects(ir.operands_of(statement)))

    def _note_step(self, step: Step, live: _Variables) -> None:
        self.owners.update(_objects([step.target] if step.is_new else []))
        if step.drops:
            borrowed = step.operands[: step.takes_from] if step.part == EVERYTHING else ()
            self.owners.update(live, _objects(borrowed))

    def _turn(self, edge: ir.Statement, loop: ir.Loop) -> _Variables:
        live = self.after[edge] = self._heads.get(loop, _NONE).difference(loop.initial)
        self.owners.update(live, _objects(loop.initial))
        return live


class Ownership:
    """`slots` has the name of each owner's. The function takes the references to its `arguments`."""

    def __init__(self, body: ir.Body, arguments: Sequence[Var]) -> None:
        liveness = _Liveness(body)
        self._after, self._owners = liveness.after, liveness.owners
        self.slots: dict[Var, str] = {}
        self._exits: list[list[_Variables]] = []
        first = [self._keep(each, each) for each in _objects(arguments)]
        self._body(body, frozenset(self.slots))
        body[:0] = first

    def _owns(self, variable: Var | None) -> bool:
        return variable is not None and variable in self._owners and not is_lasting(variable)

    def _slot(self, variable: Var) -> str:
        return self.slots.setdefault(variable, f"Slot{len(self.slots)}")

    def _keep(self, variable: Var, value: Scalar) -> Step:
        """Gives a slot a reference that has been taken."""
        return act(f"{by_representation(type_of(variable), 'replace')}(&{self._slot(variable)}, $0)", value)

    def _take(
        self, values: Iterable[Scalar], needed: _Variables, held: _Variables, out: ir.Body
    ) -> _Variables:
        """Gets a reference to each: its slot's, if it is no longer `needed`. Gives what is still `held`."""
        for each in _objects(values):
            if each in held and each not in needed:
                out.append(act(f"FORGET({self._slot(each)})"))
                held -= {each}
            else:
                out.append(act(f"{by_representation(type_of(each), 'retain')}($0)", each))
        return held

    def _let_go(self, needed: _Variables, held: _Variables, out: ir.Body) -> _Variables:
        for each in [each for each in self.slots if each in held - needed]:
            out.append(act(f"CLEAR({by_representation(type_of(each), 'replace')}, {self._slot(each)})"))
        return held & needed

    def _body(self, body: ir.Body, held: _Variables) -> None:
        """A slot may be full only if its variable is among those `held`."""
        out: ir.Body = []
        for statement in body:
            live = self._after[statement]
            match statement:
                case ir.Let():
                    held = self._let(statement, live, held, out)
                    continue
                case ir.Assign() if _objects([statement.cell]):
                    held = self._take([statement.value], live, held, out) | {statement.cell}
                    out.append(self._keep(statement.cell, statement.value))
                case ir.If():
                    self._body(statement.then, held)
                    self._body(statement.otherwise, held)
                case ir.Block():
                    self._exits.append([])
                    self._body(statement.body, held)
                    held = _NONE.union(*self._exits.pop())
                    # What comes before a loop comes before its block.
                    *before, only = statement.body
                    out, statement.body = out + before, [only]
                case ir.Exit():
                    kept = {each: value for each, value in statement.values.items() if self._owns(each)}
                    held = self._take(
                        kept.values(), live.union(_objects(statement.values.values())), held, out
                    )
                    out += map(self._keep, kept, kept.values())
                    self._exits[-1].append(held.union(kept))
                case ir.Loop(initial=values) | ir.Repeat(values=values):
                    changed = _changed(values)
                    needed = live.union(_objects(values.keys() - changed.keys()))
                    held = self._let_go(needed, self._take(changed.values(), needed, held, out), out)
                    out += map(self._keep, changed, changed.values())
                    if isinstance(statement, ir.Loop):
                        self._body(statement.body, held.union(changed, filter(self._owns, live)))
            out.append(statement)
        body[:] = out

    def _let(self, let: ir.Let, live: _Variables, held: _Variables, out: ir.Body) -> _Variables:
        step, target = let if isinstance(let, Step) else None, let.target
        if step and step.takes_from is not None:
            live = live.union(_objects(step.operands[: step.takes_from]))
            held = self._take(step.operands[step.takes_from :], live, held, out)
        if step and step.is_call:
            held = self._let_go(live.union(_objects(step.operands[: step.takes_from])), held, out)
        out.append(let)
        if target is None or not self._owns(target):
            return held
        if not (step and step.is_new):
            self._take([target], live, _NONE, out)
        out.append(self._keep(target, target))
        return held | {target}
