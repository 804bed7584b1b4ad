"""Takes a function apart by what each of its statements depends on.

The caller emits the function with stand-ins for some parameters, and gives each stand-in a tag. A
statement at the top of the function, with all that it holds, has the tags of everything that it uses.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.offload.lowering.numbers import DIVISIONS
from schemecu.values.scalars import F32, F64, S64, ScalarType

Tags: TypeAlias = frozenset[str]


@dataclass(eq=False)
class SliceStep:
    """`state` has the assigned variables and local vectors that it touches. One that `acts` may fail."""

    statement: ir.Statement
    uses: dict[Var, None] = field(default_factory=dict)
    defines: dict[Var, None] = field(default_factory=dict)
    state: set[Var | Buffer] = field(default_factory=set)
    acts: bool = False
    tags: Tags = frozenset()

    @property
    def is_harmless(self) -> bool:
        """Whether it is safe without the checks before it."""
        let = self.statement
        return isinstance(let, ir.Let) and let.effect == "pure" and not may_divide_by_zero(let)


def may_divide_by_zero(let: ir.Let) -> bool:
    return let.op in DIVISIONS and not isinstance(let.operands[1], Const)


def is_global_load(statement: ir.Statement) -> bool:
    return (
        isinstance(statement, ir.Let) and statement.buffer is not None and statement.buffer.space == "global"
    )


def stand_in(builder: Builder, tag: str, type_: ScalarType = S64) -> Var:
    """A value that the finished function must not use."""
    return builder.emit(f"unknown_{tag}", type_)


def bindings(variables: Iterable[Var], values: Iterable[Scalar]) -> ir.Body:
    """Statements that define variables, whatever defined them before."""
    body: ir.Body = []
    for variable, value in zip(variables, values, strict=False):
        variable.definition, variable.implies = ir.Let(None, variable, "convert", (value,)), None
        body.append(variable.definition)
    return body


def handing_on(variables: Iterable[Var], values: Iterable[Scalar]) -> ir.Body:
    """Like `bindings`, but an f32 keeps its range, even if it comes as an f64."""
    body = bindings(variables, values)
    for let in body:
        if isinstance(let, ir.Let) and let.target and let.target.type.part is F32:
            given = let.operands[0].type
            let.op = "copy" if given is let.target.type else "restore" if given.part is F64 else let.op
    return body


def rename(body: ir.Body, names: Mapping[Scalar, Scalar]) -> None:
    """Has the statements use other values in the place of some."""
    for statement in ir.walk(body):
        match statement:
            case ir.Let():
                statement.operands = tuple(names.get(each, each) for each in statement.operands)
            case ir.Assign():
                statement.value = names.get(statement.value, statement.value)
            case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
                values.update({variable: names.get(each, each) for variable, each in values.items()})
            case ir.Check():
                statement.test = names.get(statement.test, statement.test)
                statement.values = tuple(names.get(each, each) for each in statement.values)
            case ir.If(test=test) | ir.Assume(test=test) if isinstance(new := names.get(test), Var):
                statement.test = new


def _step(statement: ir.Statement, cells: set[Var]) -> SliceStep:
    step = SliceStep(statement, acts=any(isinstance(x, ir.Check) for x in ir.walk_first_try([statement])))
    used: list[Scalar | Buffer] = []
    for part in ir.walk([statement]):
        used += ir.operands_of(part)
        if isinstance(part, ir.Assign):
            used.append(part.cell)
        else:
            step.defines.update((each, None) for each in ir.results_of(part) if isinstance(each, Var))
        if isinstance(part, ir.Let) and part.buffer and not is_global_load(part):
            step.state.add(part.buffer)
    variables = [each for each in used if isinstance(each, Var)]
    step.state.update(cells.intersection(variables))
    step.uses = {each: None for each in variables if each not in step.defines and each not in cells}
    return step


def steps_of(body: ir.Body, seeds: Mapping[Var, str]) -> tuple[list[SliceStep], dict[Var, Tags]]:
    """The statements with their tags, and the tags of the variables."""
    cells = {each.cell for each in ir.walk(body) if isinstance(each, ir.Assign)}
    steps = [_step(statement, cells) for statement in body]
    tags: dict[Var | Buffer, Tags] = {variable: frozenset([tag]) for variable, tag in seeds.items()}
    # Statements that share state stay together, which can pass tags backwards.
    settled = False
    while not settled:
        settled = True
        for step in steps:
            found = step.tags.union(
                *(tags.get(each, ()) for each in (*step.uses, *step.defines, *step.state))
            )
            if found != step.tags:
                step.tags, settled = found, False
                tags.update(dict.fromkeys((*step.defines, *step.state), found))
    return steps, {variable: found for variable, found in tags.items() if isinstance(variable, Var)}


def needed(steps: list[SliceStep], results: Iterable[Scalar], wanted: Iterable[SliceStep]) -> list[SliceStep]:
    """The wanted steps, and those that they or the results come from, in order."""
    live: set[Scalar | Buffer] = set(results)
    kept = set(wanted)
    for step in reversed(steps):
        if step in kept or not live.isdisjoint(step.defines) or not live.isdisjoint(step.state):
            kept.add(step)
            live.update(step.uses, step.state)
    return [step for step in steps if step in kept]


def keep_only(builder: Builder, steps: Iterable[SliceStep]) -> None:
    """Ends the emitting of a function, by dropping its other statements."""
    builder.scope.body[:] = [step.statement for step in steps]
