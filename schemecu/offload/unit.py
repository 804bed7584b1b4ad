"""One compilation: its inputs, and the functions over them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from schemecu.launch.stubs import define
from schemecu.offload import complex_atomics, domains, growth, ir, shapes, staged
from schemecu.offload.builder import Builder, Operand
from schemecu.offload.control import Join
from schemecu.offload.emitter import DeadEnd, Lessons
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.lowering import (  # noqa: F401 (they fill the registry)
    arithmetic,
    bitwise,
    complex_numbers,
    data,
    gambit,
    output,
    special,
    threads,
    typed,
)
from schemecu.offload.lowering.numbers import DIVISIONS, EXACTLY
from schemecu.offload.plain_vectors import PlainBuffer
from schemecu.offload.refusals import Refusal
from schemecu.offload.specialise import TooLarge
from schemecu.offload.types import NOTHING, Type, leaf_types
from schemecu.scheme import core
from schemecu.settings import settings
from schemecu.values.scalars import S64, ScalarType

LONGEST_VECTOR = 1 << 47
_MOST_PASSES = 200


@dataclass(frozen=True)
class Rules:
    """What differs between a kernel's body, a parallel loop and an array operation's procedure."""

    assignment_hint: str
    read_only_hint: str
    has_threads: bool = False
    writes_captured: bool = True
    has_lists: bool = False
    # Whether `set!` may give a variable an array, a list or a procedure, outside loops.
    assigns_anything: bool = False

    def require_threads(self, builder: Builder, who: str) -> None:
        if not self.has_threads:
            raise builder.refusal(
                f"{who} can be used only in a kernel's body: here the threads are not yours to see",
                "use the index that you are given, or write the code with define-cuda-kernel",
            )


ARRAY_RULES = Rules(
    assignment_hint="return a value instead, and combine the values with array-fold",
    read_only_hint="an array operation's procedure only returns a value; use parallel-for to write vectors",
    writes_captured=False,
    has_lists=True,
)


@dataclass(frozen=True)
class Input:
    """A value given at each launch. Without a `mode`, a vector's is inferred from its uses."""

    value: Var | Buffer
    mode: str | None = None


class Unit:
    """`what` starts its messages. Unless it is `checked`, indices are not tested."""

    def __init__(self, what: str, rules: Rules = ARRAY_RULES, checked: bool = True) -> None:
        self.what = what
        self.rules = rules
        self.careful = settings.check
        self.checked = checked or self.careful
        # Whether its arithmetic in f32 has the range of f64.
        self.has_headroom = self.checked
        self.inputs: list[Input] = []
        self.functions: dict[str, ir.Function] = {}
        # Each scalar that is fixed for a launch, as a Python expression over the inputs i0, i1 and so on.
        self.spelled: dict[Var, str] = {}
        self.limits: dict[Var, tuple[int, int]] = {}
        # The scalars given as a `DeviceScalar`, each with its element type and its vector's spelling.
        self.loaded: dict[Var, tuple[ScalarType, str]] = {}
        self.literals: dict[core.Constant, Value] = {}
        # Captured integers that had to become constants, so that the code is good for their values alone.
        self.pinned: dict[Var, Const] = {}
        # For some of the vectors given, what they held before the launch.
        self.originals: dict[Buffer, Buffer] = {}
        # For each parameter that is written and was given a plain vector, the tags of its elements.
        self.tags: dict[Buffer, Buffer] = {}
        # Pairs of vectors that the code is not good for if they are one, with the error to raise then.
        self.apart: dict[tuple[Buffer, Buffer], Refusal] = {}
        # C that its functions need before them, in order.
        self.definitions: dict[str, None] = {}
        # Whether its code prints, and whether anything that it has captured could.
        self.prints = self.may_print = False
        self._known_at_launch: dict[str, Var] = {}
        self._captured_integers: dict[Scalar, int] = {}

    # Inputs.

    def scalar(self, name: str, type_: ScalarType, low: int | None = None, high: int | None = None) -> Var:
        variable = Var(type_, name)
        self.spelled[variable] = f"i{len(self.inputs)}"
        if type_.is_integer:
            self.limits[variable] = type_.low if low is None else low, type_.high if high is None else high
        self.inputs.append(Input(variable))
        return variable

    def vector(self, name: str, element: ScalarType, mode: str = "in") -> Buffer:
        buffer = Buffer(
            name, element, self._length(name, f"i{len(self.inputs)}.length"), writable=mode != "in"
        )
        self.inputs.append(Input(buffer, mode))
        return buffer

    def known_at_launch(self, name: str, spelling: str, type_: ScalarType | None = None) -> Var:
        """A scalar that is no input, but that Python can work out from them. Without a type, it is a size."""
        if spelling not in self._known_at_launch:
            variable = self._known_at_launch[spelling] = Var(type_ or S64, name)
            self.spelled[variable] = spelling
            if type_ is None:
                self.limits[variable] = 0, LONGEST_VECTOR
        return self._known_at_launch[spelling]

    def _length(self, name: str, spelling: str) -> Var:
        length = Var(S64, f"{name}-length")
        self.spelled[length], self.limits[length] = spelling, (0, LONGEST_VECTOR)
        return length

    def captured(self, shape: shapes.CaptureShape, values: Sequence[Any]) -> Value:
        """What stands for a captured value. Each of `values` becomes an input."""
        self.may_print |= shape.prints
        made: dict[int, Value] = {}
        rest = iter(values)
        for index, node in enumerate(shape.nodes):
            if isinstance(node, shapes.ScalarInput | shapes.VectorInput | shapes.PlainInput):
                made[index] = self._captured_input(node, next(rest))
            elif isinstance(node, shapes.Code):
                made[index] = staged.Closure(node.code, {}, captured=True)

        def value_at(index: int) -> Value:
            if index not in made:
                made[index] = self._compound(shape.nodes[index], value_at)
            return made[index]

        for index, node in enumerate(shape.nodes):
            if isinstance(node, shapes.Code) and isinstance(closure := made[index], staged.Closure):
                closure.environment.update((variable, value_at(at)) for variable, at in node.variables)
                self.literals.update((literal, value_at(at)) for literal, at in node.literals)
        return value_at(0)

    def _captured_input(
        self, node: shapes.ScalarInput | shapes.VectorInput | shapes.PlainInput, now: Any
    ) -> Value:
        given, writable = f"i{len(self.inputs)}", self.rules.writes_captured
        if isinstance(node, shapes.ScalarInput) and node.storage:
            variable = Var(node.type, node.name)
            self.spelled[variable], self.loaded[variable] = (
                f"{given}.value",
                (node.storage, f"{given}.vector"),
            )
            self.inputs.append(Input(variable))
            return variable
        if isinstance(node, shapes.ScalarInput):
            variable = self.scalar(node.name, node.type)
            if node.type is S64:
                self._captured_integers[variable] = now
            return variable
        if isinstance(node, shapes.VectorInput):
            buffer = Buffer(
                node.name, node.element, self._length(node.name, f"{given}.length"), writable=writable
            )
            buffer.extents = (Const(S64, 1),) * node.is_single
            self._captured_integers[buffer.length] = now.length
        else:
            length = self._length(node.name, f"len({given}.items)")
            buffer = PlainBuffer(node.name, S64, length, writable=writable, kinds=node.kinds)
        self.inputs.append(Input(buffer))
        return buffer

    def _compound(self, node: shapes.Node, value_at: Callable[[int], Value]) -> Value:
        if isinstance(node, shapes.Fixed):
            return node.value
        if isinstance(node, shapes.Refused):
            return staged.Foreign(node.description, node.hint, node.exponent)
        assert isinstance(node, shapes.Fields | shapes.Extension)
        parts = [value_at(part) for part in node.parts]
        if isinstance(node, shapes.Extension):
            return node.assemble(node.key, parts)
        if node.record_type:
            return staged.Struct(node.record_type, tuple(parts))
        return staged.Items(tuple(parts), open=False)

    def resolve(self, value: Value) -> Value:
        return self.pinned.get(value, value) if isinstance(value, Var) else value

    def pin(self, value: Scalar, lessons: Lessons) -> int | None:
        """The value of an integer computed from captured ones, which are constants from the next pass on."""
        if isinstance(value, Const):
            return int(value.value)
        assert isinstance(value, Var)
        if value in self._captured_integers:
            lessons.changed |= value not in self.pinned
            self.pinned[value] = Const(S64, self._captured_integers[value])
            return self._captured_integers[value]
        let = value.definition
        if let is None or let.op not in EXACTLY:
            return None
        operands = [self.pin(operand, lessons) for operand in let.operands]
        return (
            None
            if None in operands or (let.op in DIVISIONS and not operands[1])
            else EXACTLY[let.op](*operands)
        )

    @property
    def mismatch(self) -> str:
        """A Python test for inputs that the code is not good for; empty if there can be none."""
        return " or ".join(f"{self.spelled[each]} != {value.value}" for each, value in self.pinned.items())

    def is_good_for(self, sample: dict[str, Any]) -> bool:
        return not (self.pinned and eval(self.mismatch, sample))

    def spelling(self, number: Scalar) -> str | None:
        """An integer as a Python expression over the inputs. None unless they alone decide it."""
        if isinstance(number, Const):
            return str(number.value)
        assert isinstance(number, Var)
        let = number.definition
        if number in self.spelled or not let or let.op not in ("add", "sub", "mul", "min", "max", *DIVISIONS):
            return self.spelled.get(number)
        operands = list(filter(None, map(self.spelling, let.operands)))
        return f"exactly[{let.op!r}]({', '.join(operands)})" if len(operands) == len(let.operands) else None

    def of_inputs(self, expression: str, **names: Any) -> Callable[..., Any]:
        """A Python expression, as a function of the inputs."""
        inputs = ", ".join(f"i{index}" for index in range(len(self.inputs)))
        return define("inputs", [f"def stub({inputs}): return {expression}"], {"exactly": EXACTLY, **names})

    def original_of(self, buffer: Buffer) -> Buffer | None:
        """A vector that the launch does not write, with the contents of a numeric one that it is given."""
        if type(buffer) is Buffer and any(each.value is buffer for each in self.inputs):
            unwritten = Buffer(f"{buffer.name}-before", buffer.element, buffer.length, writable=False)
            return self.originals.setdefault(buffer, unwritten)
        return None

    # What only the procedure of an array operation can do.

    def takes_call(self, builder: Builder, operator: Value, arguments: Sequence[Value], join: Join) -> bool:
        """Whether it has emitted a call in the specialiser's place."""
        return False

    def is_outlined(self, closure: staged.Closure) -> bool:
        """Whether its calls of itself are calls of a function."""
        return False

    def outline(self, call: Hashable) -> None:
        """Hears of a call that cannot be inlined, before that is refused."""

    def beyond_thread(self, builder: Builder, op: str, refusal: Refusal) -> Exception:
        """What to raise at a step that one thread cannot take. `op` names the kind of step."""
        return refusal

    def note_loop(self, call: Hashable, loop: ir.Loop) -> None:
        """Hears of a call that has become a loop."""

    # Functions.

    def function(
        self,
        name: str,
        parameter_types: Sequence[Type],
        build: Callable[..., Operand | None],
        result: Type | None = None,
    ) -> Type:
        """Adds a function, and gives the type of its result.

        `build(builder, *parameters)` emits its body. It is run until the types of variables settle.
        """
        function = self.functions[name] = self.specialised(name, parameter_types, build, result)
        if self.checked:
            domains.place_checks(function)
        return function.result_type

    def specialised(
        self,
        name: str,
        parameter_types: Sequence[Type],
        build: Callable[..., Operand | None],
        result: Type | None = None,
    ) -> ir.Function:
        lessons = Lessons()
        for _ in range(_MOST_PASSES):
            lessons.changed = lessons.guessed = False
            builder = Builder(self, lessons)
            function = self._pass(builder, name, tuple(parameter_types), build, result)
            if lessons.changed:
                continue
            if lessons.guessed:
                lessons.lenient = False
                continue
            if not lessons.has_grown and growth.may_round(function, builder.computed_exactly):
                lessons.has_grown = True
                continue
            if builder.start_tracking():
                continue
            for refusal in (*builder.refused, *builder.unread_lists.values()):
                raise refusal
            complex_atomics.keep_whole(builder, function)
            return function
        raise builder.refusal(
            "the types of its variables do not settle", "give each variable one kind of value"
        )

    def _pass(
        self,
        builder: Builder,
        name: str,
        parameter_types: tuple[Type, ...],
        build: Callable[..., Operand | None],
        result: Type | None,
    ) -> ir.Function:
        parameters = tuple(tuple(map(Var, leaf_types(each))) for each in parameter_types)
        function = ir.Function(name, parameter_types, parameters, builder.scope.body, result or NOTHING, ())
        try:
            outcome = build(builder, *map(builder.assemble, parameter_types, parameters))
            if outcome is not None:
                value = builder.value(outcome) if result is None else builder.convert(outcome, result)
                function.result_type, function.results = builder.type_of(value), tuple(builder.leaves(value))
        except DeadEnd:
            # It never returns, so any type will do, and an integer gives way to every other.
            function.result_type = result or S64
            function.results = tuple(Const(leaf, 0) for leaf in leaf_types(function.result_type))
        except Refusal as refusal:
            builder.refused.append(refusal)
        except TooLarge as stop:
            raise stop.args[0] from None
        return function
