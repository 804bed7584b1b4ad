"""Core code to IR, for given argument types: an interpreter whose values are IR.

Every call is inlined. A call back to a procedure that is still being inlined repeats a loop if it is in
tail position, and is refused otherwise. So

    (let loop ((k 0) (sum 0.0)) (if (= k n) sum (loop (+ k 1) (+ sum (f32vector-ref x k)))))

becomes a `Block` around a `Loop` of an s64 `k` and an f32 `sum`.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from schemecu.offload import staged
from schemecu.offload.cells import Cell
from schemecu.offload.control import Cycle, Join, distribute, fork
from schemecu.offload.emitter import CallRecord, DeadEnd
from schemecu.offload.free_variables import free_in, is_shipped
from schemecu.offload.ir import Value
from schemecu.offload.lowering import exactness, numbers, ratios
from schemecu.offload.lowering.list_walks import spread
from schemecu.offload.refusals import ChangingArray, NonTailRecursion, Refusal, explain
from schemecu.offload.registry import COMPLEX_LOWERINGS, LOWERINGS, arity_problem, lowering_for
from schemecu.offload.staged import UNSPECIFIED, Choice, Closure, Environment, Items, Primitive, Struct
from schemecu.scheme import core

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

# How deep a procedure may be inlined in itself with no end in sight, and how many calls a function inlines.
_MOST_NESTED = 40
_MOST_INLINED = 20_000
# An array is the code for its elements, which may double with each call that passes on a new one.
_MOST_NESTED_ARRAYS = 4

# These take their arguments as they come, or make a tail call, so they are no lowerings.
CONTROL_PRIMITIVES = ("values", "call-with-values", "apply")


class TooLarge(Exception):
    """Ends a pass at once, with the refusal that is its argument."""


@dataclass
class _Activation:
    closure: Closure
    code: core.Lambda
    arguments: Struct
    join: Join
    place: Hashable
    cycle: Cycle | None
    # Names the call, in any pass.
    call: Hashable
    # How many loops its body lies in.
    loops: int


class Specialiser:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._active: list[_Activation] = []
        self._inlined = 0

    def evaluate(self, node: core.Node, environment: Environment) -> Value:
        builder = self._builder
        match node:
            case core.Reference():
                return self._reference(node, environment)
            case core.Constant():
                return self._constant(node)
            case core.Lambda() | core.CaseLambda():
                return Closure(node, environment)
            case core.Assignment():
                return self._assignment(node, environment)
        return Join(builder).run(lambda join: self._tail(node, environment, join))

    def _tail(self, node: core.Node, environment: Environment, join: Join) -> None:
        match node:
            case core.Call():
                self._call(node, environment, join)
            case core.If():
                test = self._builder.truth(self.evaluate(node.test, environment))
                self._move_to(node)
                fork(
                    self._builder,
                    test,
                    lambda: self._tail(node.then, environment, join),
                    lambda: self._tail(node.otherwise, environment, join),
                )
            case core.Let() | core.Letrec():
                # Each variable is an object of its own, so nothing is shadowed and one table serves.
                for variable, initial in node.bindings:
                    value = self.evaluate(initial, environment)
                    self._move_to(initial)
                    self._bind(variable, value, environment)
                self._tail(node.body, environment, join)
            case core.Sequence():
                for step in node.nodes[:-1]:
                    self.evaluate(step, environment)
                self._tail(node.nodes[-1], environment, join)
            case _:
                value = self.evaluate(node, environment)
                self._move_to(node)
                join.leave(value)

    def _move_to(self, node: core.Node) -> None:
        if not is_shipped(node):
            self._builder.position = node.position

    def _refusal(self, node: core.Node, message: str, hint: str) -> Refusal:
        self._move_to(node)
        return self._builder.refusal(message, hint)

    def _bind(self, variable: core.Local, value: Value, environment: Environment) -> None:
        builder = self._builder
        if variable.assigned:
            value = Cell(builder, variable.name, value, builder.place(variable))
        else:
            staged.give_name(variable.name, value)
        environment[variable] = value

    def _constant(self, node: core.Constant) -> Value:
        value = self._builder.unit.literals.get(node) or self._builder.lift(node.value)
        if isinstance(value, staged.Foreign):
            return self._foreign(node, value, f"{value.description} cannot go to the device")
        return value

    def _foreign(self, node: core.Constant | core.Reference, value: staged.Foreign, problem: str) -> Value:
        if value.exponent is None:
            raise self._refusal(node, problem, value.hint)
        return self._builder.primitive("expt", 2, value.exponent)

    def _reference(self, node: core.Reference, environment: Environment) -> Value:
        value, name = environment.get(node.variable), node.variable.name
        if value is None:
            raise self._refusal(node, f"{name} is used before its definition", "define it earlier")
        if isinstance(value, staged.Foreign):
            return self._foreign(node, value, f"{name} is {value.description}, and cannot go to the device")
        return value.read() if isinstance(value, Cell) else self._builder.unit.resolve(value)

    def _assignment(self, node: core.Assignment, environment: Environment) -> Value:
        cell, name = environment.get(node.variable), node.variable.name
        if not isinstance(cell, Cell):
            message = f"set! of the outer variable {name} cannot run on the device: threads would race for it"
            raise self._refusal(node, message, self._builder.unit.rules.assignment_hint.format(name=name))
        value = self.evaluate(node.value, environment)
        self._move_to(node)
        self.assign(cell, value)
        return UNSPECIFIED

    def assign(self, cell: Cell, value: Value) -> None:
        try:
            cell.write(value)
        except ChangingArray:
            for each in reversed(self._active):
                if each.cycle and each.loops > cell.loops:
                    self._builder.unit.outline(each.call)
            raise

    def _call(self, node: core.Call, environment: Environment, join: Join) -> None:
        builder = self._builder
        operator = self.evaluate(node.operator, environment)
        if isinstance(operator, Primitive):
            self._move_to(node)
            self._refuse_if_unknown(operator.name)
        arguments = [self.evaluate(operand, environment) for operand in node.operands]
        self._move_to(node)
        path = builder.path
        builder.path = (*path, node)
        try:
            self.apply(operator, arguments, join)
        finally:
            builder.path = path

    def _refuse_if_unknown(self, name: str) -> None:
        if name not in LOWERINGS and name not in CONTROL_PRIMITIVES:
            raise self._builder.refusal(*explain(name))

    def apply(self, operator: Value, arguments: Sequence[Value], join: Join) -> None:
        """A call in tail position."""
        builder = self._builder
        if isinstance(operator, Choice):
            distribute(builder, operator, lambda chosen: self.apply(chosen, arguments, join))
            return
        if builder.unit.takes_call(builder, operator, arguments, join):
            return
        if self._needs_plain_arguments(operator):
            for index, argument in enumerate(arguments):
                if isinstance(argument, Choice):
                    self._apply_each(operator, arguments[:index], argument, arguments[index + 1 :], join)
                    return
        if isinstance(operator, Closure):
            self._inline(operator, arguments, join)
        elif isinstance(operator, Primitive):
            self._primitive(operator.name, arguments, join)
        elif isinstance(operator, staged.RecordProcedure):
            join.leave(self._record_procedure(operator, arguments))
        else:
            join.leave(operator.call(builder, arguments))

    def _apply_each(
        self, operator: Value, before: Sequence[Value], choice: Choice, after: Sequence[Value], join: Join
    ) -> None:
        distribute(
            self._builder, choice, lambda chosen: self.apply(operator, [*before, chosen, *after], join)
        )

    def _needs_plain_arguments(self, operator: Value) -> bool:
        """A loop gets a copy of its own for each kind of argument, such as #f and then a number."""
        if isinstance(operator, Closure):
            return _calls_itself(operator) or any(each.closure is operator for each in self._active)
        return operator != Primitive("values")

    def _primitive(self, name: str, arguments: Sequence[Value], join: Join) -> None:
        builder = self._builder
        self._refuse_if_unknown(name)
        if name == "values":
            join.leave(builder.values(*arguments))
        elif name == "call-with-values":
            self._check_count(name, len(arguments), 2, 2)
            self._consume(arguments[1], builder.call(arguments[0]), join)
        elif name == "apply":
            self._check_count(name, len(arguments), 2, None)
            self.apply(*spread(builder, *arguments), join)
        else:
            lowering = lowering_for(name, arguments)
            self._check_count(name, len(arguments), lowering.fewest, lowering.most)
            arguments = [numbers.promoted(builder, each) for each in arguments]
            if any(map(numbers.is_complex, arguments)):
                lowering = COMPLEX_LOWERINGS.get(name, lowering)
            if any(isinstance(each, staged.Fraction) for each in arguments):
                join.leave(ratios.applied(builder, name, arguments, lowering.emit))
                return
            result = lowering.emit(builder, *arguments)
            is_tracked = builder.lessons.tracks_exactness
            join.leave(exactness.of_result(builder, name, arguments, result) if is_tracked else result)

    def _consume(self, consumer: Value, produced: Value, join: Join) -> None:
        if isinstance(produced, Choice):
            distribute(self._builder, produced, lambda chosen: self._consume(consumer, chosen, join))
        elif isinstance(produced, Struct) and produced.record_type is None:
            self.apply(consumer, produced.fields, join)
        else:
            self.apply(consumer, [produced], join)

    def _record_procedure(self, procedure: staged.RecordProcedure, arguments: Sequence[Value]) -> Value:
        builder, name, role = self._builder, procedure.name, procedure.role
        if role.kind == "modifier":
            raise builder.refusal(
                f"{name} cannot run on the device: records there are values, which cannot be changed",
                "make a new record, or keep the field in a variable or a numeric vector",
            )
        count = len(role.fields) if role.kind == "constructor" else 1
        self._check_count(name, len(arguments), count, count)
        if role.kind == "constructor":
            given = dict(zip(role.fields, arguments, strict=True))
            fields = [given.get(index, UNSPECIFIED) for index in range(len(role.record_type.fields))]
            return Struct(role.record_type, tuple(fields))
        record = arguments[0]
        if not isinstance(record, Struct) or not role.record_type.includes(record.record_type):
            if role.kind == "predicate":
                return builder.constant(False)
            raise builder.wrong_type(name, f"a {role.record_type.name} record", record)
        if role.kind == "predicate":
            return builder.constant(True)
        return builder.unit.resolve(record.fields[role.fields[0]])

    def _check_count(self, name: str, count: int, fewest: int, most: int | None) -> None:
        if count < fewest or (most is not None and count > most):
            raise self._builder.refusal(arity_problem(name, count, fewest, most))

    def _clause(self, closure: Closure, count: int) -> core.Lambda:
        code = closure.code
        if isinstance(code, core.Lambda):
            fixed = len(code.parameters)
            self._check_count(code.name or "the procedure", count, fixed, None if code.rest else fixed)
            return code
        for clause in code.clauses:
            if count == len(clause.parameters) or (clause.rest and count > len(clause.parameters)):
                return clause
        raise self._builder.refusal(f"{code.name or 'case-lambda'}: no clause takes {count} arguments")

    def _inline(self, closure: Closure, given: Sequence[Value], join: Join) -> None:
        builder = self._builder
        code = self._clause(closure, len(given))
        fixed = len(code.parameters)
        arguments = Struct(None, (*given[:fixed], Items(tuple(given[fixed:]))) if code.rest else tuple(given))
        if self._repeats(closure, code, arguments, join):
            return
        self._inlined += 1
        if self._inlined > _MOST_INLINED:
            message = f"the code is too large for the device: it inlines over {_MOST_INLINED} calls"
            raise TooLarge(builder.refusal(message, "replace repeated calls by a loop"))
        with builder.occurrence(code) as place:
            self._activate(closure, code, arguments, join, place)

    def _activate(
        self, closure: Closure, code: core.Lambda, arguments: Struct, join: Join, place: Hashable
    ) -> None:
        builder, cycle, values = self._builder, None, arguments.fields
        variables = [*code.parameters, code.rest] if code.rest else code.parameters
        is_loop = (
            _calls_itself(closure) and not builder.unit.is_outlined(closure)
        ) or place in builder.lessons.loops
        if is_loop:
            pairs = zip(variables, values, strict=True)
            names = [name for variable, value in pairs for name in staged.leaf_names(variable.name, value)]
            cycle = Cycle(builder, place, arguments, names)
            assert isinstance(cycle.state, Struct)
            values = cycle.state.fields
        name = closure.code.name if closure.captured or not is_loop else None
        call = builder.path, closure.code
        self._active.append(
            _Activation(closure, code, arguments, join, place, cycle, call, builder.scope.loops)
        )
        builder.calls.append(CallRecord(name, builder.position, is_shipped(code)))
        try:
            environment = dict(closure.environment)
            for variable, value in zip(variables, values, strict=True):
                self._bind(variable, value, environment)
            self._tail(code.body, environment, join)
            if cycle:
                builder.unit.note_loop(call, cycle.loop)
        finally:
            self._active.pop()
            builder.calls.pop()

    def is_turn(self, closure: Closure, arguments: Sequence[Value], join: Join) -> bool:
        """Whether a call can become a jump."""
        given = Struct(None, tuple(arguments))
        return any(
            x.closure is closure and x.join is join and staged.alike(x.arguments, given) for x in self._active
        )

    def _repeats(self, closure: Closure, code: core.Lambda, arguments: Struct, join: Join) -> bool:
        """Turns a call of a procedure that is being inlined, with like arguments, into a jump."""
        builder, name = self._builder, closure.code.name or "a procedure"
        same_code = [each for each in self._active if each.code is code]
        again = [
            each for each in same_code if each.closure is closure and builder.alike(each.arguments, arguments)
        ]
        if again and again[-1].join is join:
            if again[-1].cycle is None:
                builder.lessons.loops.add(again[-1].place)
                builder.lessons.changed = True
                raise DeadEnd
            again[-1].cycle.repeat(arguments)
            return True
        is_endless = len(same_code) >= _MOST_NESTED and not self._descends(same_code[-1], closure, arguments)
        if again or (is_endless and same_code[0].join is not join):
            raise self._recursion(
                (again or same_code)[0],
                f"{name} calls itself outside tail position, and the device has no stack for such recursion",
                "pass the partial result along as an argument, or keep a stack in a local-vector",
            )
        if is_endless and any(isinstance(each, staged.Fraction) for each in arguments.fields):
            raise builder.refusal(f"{name} passes itself a new ratio each time", "start it with a float")
        is_growing = len(same_code) >= _MOST_NESTED_ARRAYS and any(each.is_code for each in arguments.fields)
        if is_endless or (is_growing and _calls_itself(closure)):
            message = f"{name} passes itself a new procedure, list or array each time, which needs allocation"
            hint = "let a loop change only numbers, booleans and records of them"
            raise self._recursion(
                next((x for x in same_code if x.closure is closure), same_code[0]), message, hint
            )
        return False

    def _recursion(self, first: _Activation, message: str, hint: str) -> Exception:
        builder = self._builder
        builder.unit.outline(first.call)
        return builder.unit.beyond_thread(builder, "call", builder.refusal(message, hint, NonTailRecursion))

    def _descends(self, outer: _Activation, closure: Closure, arguments: Struct) -> bool:
        """Whether a call within `outer` has gone further into captured procedures, or into data."""
        closures = [each.closure for each in self._active]
        inner = next(index for index, each in enumerate(self._active) if each is outer) + 1
        is_further = any(each.captured for each in {closure, *closures[inner:]}.difference(closures[:inner]))
        return is_further or _size(arguments) < _size(outer.arguments)


def _size(value: Value) -> int:
    parts = value.fields if isinstance(value, Struct) else value.values if isinstance(value, Items) else ()
    return 1 + sum(map(_size, parts))


def _calls_itself(closure: Closure) -> bool:
    return any(closure.environment.get(variable) is closure for variable in free_in(closure.code)[0])
