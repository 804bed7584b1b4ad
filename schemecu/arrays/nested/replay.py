"""Copies a slice of a function of lanes into a function of a kernel."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from schemecu.arrays.nested.dependence import Leg
from schemecu.arrays.nested.slices import Slice
from schemecu.arrays.tracing.lanes import is_local
from schemecu.arrays.tracing.statements import Frame, Measure
from schemecu.arrays.tracing.tables import is_safe_load
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import FALSE, DeadEnd, Scope
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.lowering.numbers import restored
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.types import Type
from schemecu.values.scalars import BOOL, S64


def parts_of(value: Value) -> tuple[Value, ...]:
    """An input, and what comes with it."""
    if isinstance(value, PlainBuffer):
        return value, value.length, value.tags
    return (value, value.length) if isinstance(value, Buffer) else (value,)


class Replay:
    """For one `lane` of a frame. `given(thing)` is what stands for an input, or for a statement's result."""

    def __init__(
        self, builder: Builder, given: Callable[[Any], Any], piece: Slice, frame: Frame, lane: Scalar
    ) -> None:
        self._builder, self._given, self._slice, self._lane = builder, given, piece, lane
        self._copies: dict[object, Any] = {frame.lane: lane}
        # For some buffers, what emits the value of a load, given that and its index.
        self.held: dict[Buffer, Callable[[ir.Let, Scalar], Scalar]] = {}
        # The variables to store where they are defined; and the cell that takes what a `Measure` is given.
        self.saves: Mapping[Var, Buffer] = {}
        self.length = Var(S64, "length")
        # For each block that is open, whether it has an exit.
        self._has_exit: list[bool] = []
        self._is_whole = False
        for owner, parent in reversed(piece.maps):
            (self._copies[parent.lane],) = self.region(
                owner.regions["parent"], [self._copies[owner.frame.lane]]
            )
        for variable, (buffer, home) in piece.loaded.items():
            loaded = builder.scalar(builder.load(given(buffer), self._copies[home.lane]))
            self._copies[variable] = restored(builder, loaded, variable.type)

    def of(self, thing: Scalar | Buffer) -> Any:
        if isinstance(thing, Const) or is_local(thing):
            return thing
        return self._copies[thing] if thing in self._copies else self._given(thing)

    def follow(
        self, then: Callable[[], Value], idle: Value | None = None, legs: Sequence[Leg] | None = None
    ) -> Value:
        """Goes the slice's way. Its value is what `then` gives at the end, or `idle` if a guard fails."""
        legs = self._slice.way if legs is None else legs
        for at, leg in enumerate(legs):
            self.run(leg.before)
            if any(leg is guard for guard in self._slice.guards):
                ways = (lambda rest=legs[at + 1 :]: self.follow(then, idle, rest)), (lambda: idle)
                return self._builder.branch(self.of(leg.test), *(ways if leg.truth else ways[::-1]))
        return then()

    def region(self, code: ir.Region, arguments: Sequence[Scalar] = ()) -> list[Scalar]:
        self._copies.update(zip(code.parameters, arguments, strict=True))
        if not self._copy_whole(code, self._builder.scope.body) or code.results is None:
            raise DeadEnd
        return [self.of(each) for each in code.results]

    def value(self, code: ir.Region, arguments: Sequence[Scalar], type_: Type) -> Value:
        return self._builder.assemble(type_, self.region(code, arguments))

    def run(self, body: ir.Body) -> None:
        """What the slice has of some statements."""
        if not self._copy(body, self._builder.scope.body):
            raise DeadEnd

    def run_frame(self, frame: Frame) -> None:
        """The slice's way ends at the frame, and has no guards."""
        for leg in self._slice.way:
            self.run(leg.before)
        self.run(frame.body)

    def _copy_whole(self, code: ir.Region, out: ir.Body) -> bool:
        outer, self._is_whole, self._has_exit = (self._is_whole, self._has_exit), True, []
        goes_on = self._copy(code.body, out)
        self._is_whole, self._has_exit = outer
        return goes_on

    def _keeps(self, node: ir.Statement | Var) -> bool:
        return self._is_whole or node in self._slice.kept

    def _fresh(self, variable: Var) -> Var:
        copy = self._copies[variable] = Var(variable.type, variable.name)
        return copy

    def _bound(self, values: Mapping[Var, Scalar]) -> dict[Var, Scalar]:
        return {self._copies[each]: self.of(value) for each, value in values.items() if self._keeps(each)}

    def _save(self, variables: Sequence[Var], out: ir.Body) -> None:
        for variable in (each for each in variables if each in self.saves):
            buffer, value = self._given(self.saves[variable]), self._copies[variable]
            if value.type is not buffer.element:
                value = ir.append_let(out, "convert", buffer.element, value)
            out.append(ir.Let(None, None, "store", (self._lane, value), "acts", buffer))

    def _copy(self, body: ir.Body, out: ir.Body) -> bool:
        """Says whether a path gets past the statements."""
        for statement in body:
            is_last = isinstance(statement, ir.If | ir.Loop | ir.Exit | ir.Repeat)
            is_last |= isinstance(statement, ir.Check) and statement.test == FALSE
            if isinstance(statement, ir.If | ir.Loop) and not self._has_exit:
                # No path gets past it in the function, but one may in the slice.
                statement = ir.Block(statement.position, [], [statement])
            if isinstance(statement, ir.Block):
                if self._keeps(statement.body[0]) and not self._block(statement, out):
                    return False
            elif is_last and (self._keeps(statement) or self._has_exit):
                self._end(statement, out)
                return False
            elif self._keeps(statement):
                self._step(statement, out)
        return True

    def _block(self, block: ir.Block, out: ir.Body) -> bool:
        results = list(filter(self._keeps, block.results))
        out.append(copy := ir.Block(block.position, list(map(self._fresh, results)), []))
        self._has_exit.append(False)
        self._copy(block.body, copy.body)
        self._save(results, out)
        return self._has_exit.pop()

    def _end(self, statement: ir.Statement, out: ir.Body) -> None:
        position = statement.position
        if isinstance(statement, ir.Exit) or not self._keeps(statement):
            out.append(
                ir.Exit(position, self._bound(statement.values) if isinstance(statement, ir.Exit) else {})
            )
            self._has_exit[-1] = True
        elif isinstance(statement, ir.If):
            out.append(branch := ir.If(position, self.of(statement.test), [], []))
            self._copy(statement.then, branch.then)
            self._copy(statement.otherwise, branch.otherwise)
        elif isinstance(statement, ir.Loop):
            variables = list(filter(self._keeps, statement.initial))
            initial = {self._fresh(each): self.of(statement.initial[each]) for each in variables}
            out.append(loop := ir.Loop(position, initial, []))
            self._copies[statement] = loop
            self._save(variables, loop.body)
            self._copy(statement.body, loop.body)
        elif isinstance(statement, ir.Repeat):
            known = {
                x: truth
                for test, truth in statement.known.items()
                if isinstance(x := self._copies.get(test), Var)
            }
            out.append(
                repeat := ir.Repeat(
                    position, self._copies[statement.loop], self._bound(statement.values), known
                )
            )
            repeat.loop.repeats.append(repeat)
        else:
            self._step(statement, out)

    def _step(self, statement: ir.Statement, out: ir.Body) -> None:
        match statement:
            case ir.Let():
                self._let(statement, out)
            case ir.Assign(cell=cell):
                copy = self._copies.get(cell) or self._fresh(cell)
                out.append(ir.Assign(statement.position, copy, self.of(statement.value)))
            case ir.Check():
                out.append(
                    replace(
                        statement, test=self.of(statement.test), values=tuple(map(self.of, statement.values))
                    )
                )
            case ir.Assume():
                out.append(replace(statement, test=self.of(statement.test)))
            case Measure():
                out.append(ir.Assign(statement.position, self.length, self.of(statement.operands[0])))
            case ir.Collective():
                self._copy_whole(statement.regions["write"], out)

    def _let(self, let: ir.Let, out: ir.Body) -> None:
        if let.target and let.buffer in self.held:
            outer, self._builder.scope = self._builder.scope, Scope(out)
            try:
                value = self.held[let.buffer](let, self.of(let.operands[0]))
            finally:
                self._builder.scope = outer
            self._copies[let.target] = (
                value if isinstance(value, Var) else ir.append_let(out, "convert", value.type, value)
            )
            return
        operands, buffer = tuple(map(self.of, let.operands)), let.buffer and self.of(let.buffer)
        if buffer and self._slice.is_bounded and not is_safe_load(let):
            site = ir.Site(f"{self._builder.what}: an index is out of range", (), None, let.position, ())
            out.append(
                ir.Check(
                    let.position, ir.append_let(out, "below", BOOL, operands[0], buffer.length), site, ()
                )
            )
        target, effect = let.target and self._fresh(let.target), "reads" if is_safe_load(let) else let.effect
        out.append(copy := replace(let, target=target, operands=operands, buffer=buffer, effect=effect))
        if target and let.target:
            target.definition = copy
            self._save([let.target], out)
