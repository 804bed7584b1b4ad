"""What lowerings, and Python code that makes device functions, emit IR through."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias

from schemecu.offload import ir, staged
from schemecu.offload.control import Cycle, Join, distribute, for_each_option, fork
from schemecu.offload.emitter import FALSE, INEXACT, TRUE, DeadEnd, Emitter, Lessons
from schemecu.offload.failures import MOST_VALUES
from schemecu.offload.ir import Buffer, Const, Scalar, Value, is_boolean
from schemecu.offload.lowering import lists, memory, numbers, ratios
from schemecu.offload.refusals import FRACTION_HINT, Refusal
from schemecu.offload.specialise import Specialiser
from schemecu.offload.staged import UNSPECIFIED, Choice, Datum, Foreign, Items, Primitive, Struct
from schemecu.offload.types import StructType, Type, type_of_host
from schemecu.values import atoms
from schemecu.values.numbers import Complex, Ratio
from schemecu.values.records import Record
from schemecu.values.scalars import BOOL, S64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.unit import Unit

# A Python number or bool stands for a literal.
Operand: TypeAlias = Value | int | float
_LARGEST_POWER = 1 << 126


def foreign_number(number: object) -> Foreign | None:
    if isinstance(number, Complex) and type_of_host(number) is None:
        return Foreign("an exact complex number with a term beyond 53 bits", "make it inexact first")
    if type(number) is int and type_of_host(number) is None:
        hint = "make it a float with inexact, or reduce it first; X modulo 2^64 is (wrap-integer 'u64 X)"
        is_power = 0 < number <= _LARGEST_POWER and number.bit_count() == 1
        return Foreign("an integer beyond 64 bits", hint, number.bit_length() - 1 if is_power else None)
    return None


def _is_reportable(value: Value) -> bool:
    if isinstance(value, Struct):
        return value.record_type not in (None, staged.PAIR) and all(map(_is_reportable, value.fields))
    return isinstance(value, Scalar)


class Builder(Emitter):
    def __init__(self, unit: Unit, lessons: Lessons) -> None:
        super().__init__(unit.what, lessons)
        self.unit = unit
        self.specialiser = Specialiser(self)
        # Lists made by `list`, which are refused unless something takes them apart at compile time.
        self.unread_lists: dict[Items, Refusal] = {}
        # In a loop, emits the number of the iteration, which stands for that of the thread.
        self.iteration: Callable[[], Scalar] | None = None

    # Values.

    def constant(self, number: int | float, type_: ScalarType | None = None) -> Scalar:
        own = BOOL if isinstance(number, bool) else type_of_host(number)
        assert isinstance(own, ScalarType)
        return self.cast(Const(own, number), type_ or own)

    def value(self, operand: Operand) -> Value:
        return operand if isinstance(operand, Value) else self.constant(operand)

    def scalar(self, operand: Operand) -> Scalar:
        value = self.value(operand)
        assert isinstance(value, Scalar)
        return value

    def lift(self, host: object) -> Value:
        """A host value as a literal."""
        if host is None or host is atoms.TRUE:
            return self.constant(host is atoms.TRUE)
        if foreign := foreign_number(host):
            return foreign
        if isinstance(host, Ratio):
            return ratios.literal(host)
        if isinstance(host, int | float):
            return self.constant(host)
        if isinstance(host, Complex):
            return self.primitive("make-rectangular", self.lift(host.real), self.lift(host.imag))
        if isinstance(host, Record):
            return Struct(host.record_type, tuple(map(self.lift, host.record_type.values_of(host))))
        return Datum(host)

    def values(self, *operands: Operand) -> Value:
        values = tuple(map(self.value, operands))
        return values[0] if len(values) == 1 else Struct(None, values)

    def list(self, operands: Sequence[Operand]) -> Items:
        return Items(tuple(map(self.value, operands)))

    def items(self, who: str, value: Value) -> Sequence[Value]:
        """The elements of a list whose length is known while compiling."""
        return lists.items_of(self, who, value)

    def integer(self, who: str, operand: Operand) -> Scalar:
        """An integer that arithmetic can take as it is."""
        return numbers.integer(self, who, self.value(operand))

    def static_integer(self, who: str, value: Value) -> int:
        """An integer known while compiling. The captured values that it is made of join the code's key."""
        number = self.unit.pin(self.integer(who, value), self.lessons)
        if number is None:
            raise self.refusal(
                f"{who}: the size must be known when the code is compiled",
                "use a literal, or an integer variable from outside the device's code",
            )
        return number

    def truth(self, value: Value) -> Scalar:
        """Whether a value counts as true."""
        if isinstance(value, Choice):
            choice = value
            value = Join(self).run(lambda join: distribute(self, choice, lambda v: join.leave(self.truth(v))))
        return value if is_boolean(value) else TRUE

    # Types.

    def type_of(self, value: Value) -> Type:
        if isinstance(value, Scalar):
            return value.type
        if isinstance(value, Struct):
            return StructType(value.record_type, tuple(map(self.type_of, value.fields)))
        raise self.refusal(
            f"expected a number, a boolean or a record of them, got {value.describe()}",
            FRACTION_HINT
            if any(isinstance(each, staged.Fraction) for _, each in staged.options_of(value))
            else "give every branch a value, and all of them the same kind of value",
        )

    def leaves(self, value: Value) -> Sequence[Scalar]:
        return staged.leaves(value)

    def assemble(self, type_: Type, leaves: Sequence[Operand]) -> Value:
        return staged.assemble(type_, map(self.scalar, leaves))

    def convert(self, operand: Operand, type_: Type, checked: bool = True, who: str | None = None) -> Value:
        """A value as one of a type that can hold it. If `checked`, an integer must fit.

        Otherwise it may wrap into a type of under 64 bits, but meets s64 or u64 as it would in a variable.
        """
        value, who = self.unless_false(self.value(operand)), who or self.what
        if isinstance(type_, ScalarType):
            if isinstance(value, Scalar) and BOOL in (type_, value.type) and "float" not in type_.kind:
                return self.cast(value, type_)
            fitted = numbers.rounded(self, numbers.fit(self, who, value, type_, checked))
            return self.with_exactness(fitted, INEXACT)
        if not isinstance(value, Struct) or (value.record_type, len(value.fields)) != (
            type_.record_type,
            len(type_.fields),
        ):
            raise self.wrong_type(who, f"a {type_} record", value)
        pairs = zip(value.fields, type_.fields, strict=True)
        return Struct(type_.record_type, tuple(self.convert(*pair, checked, who) for pair in pairs))

    def rule_out(self, value: Value, is_wrong: Callable[[Value], bool], message: str, hint: str) -> Value:
        """The value without its wrong options, each of which is an error if it comes."""

        def checked(option: Value) -> Value:
            if is_wrong(option):
                self.check(False, f"{self.what}: {message}", hint=hint)
                raise DeadEnd
            return option

        return for_each_option(self, value, checked)

    def unless_false(self, value: Value) -> Value:
        """Where a #f may stand in place of a result, that is an error if it comes."""
        if not (isinstance(value, Choice) and any(each == FALSE for _, each in value.options)):
            return value
        message = "the result is #f, where others are no booleans"
        hint = "give every branch a value, and all of them the same kind of value"
        # A procedure's call has ended by now, so its last statement has to say where.
        with self.at(next((each.position for each in reversed(self.scope.body) if each.position), None)):
            return self.rule_out(value, lambda option: option == FALSE, message, hint)

    # Control.

    def call(self, procedure: Value, *operands: Operand) -> Value:
        arguments = [self.value(operand) for operand in operands]
        return Join(self).run(lambda join: self.specialiser.apply(procedure, arguments, join))

    def primitive(self, name: str, *operands: Operand) -> Value:
        return self.call(Primitive(name), *operands)

    def branch(
        self, test: Operand, then: Callable[[], Operand | None], otherwise: Callable[[], Operand | None]
    ) -> Value:
        truth = self.truth(self.value(test))

        def paths(join: Join) -> None:
            def leave(result: Operand | None) -> None:
                join.leave(UNSPECIFIED if result is None else self.value(result))

            fork(self, truth, lambda: leave(then()), lambda: leave(otherwise()))

        return Join(self).run(paths)

    def loop(
        self,
        start: Operand,
        end: Operand,
        state: Operand | None,
        step: Callable[[Scalar, Value], Operand | None],
    ) -> Value:
        """The last state, after `state = step(index, state)` for each index from `start` up to `end`."""
        first, limit = self.cast(self.integer("loop", start), S64), self.integer("loop", end)
        initial = UNSPECIFIED if state is None else self.value(state)

        def paths(join: Join) -> None:
            names = ["k", *staged.leaf_names("state", initial)]
            cycle = Cycle(self, self.place("loop"), Struct(None, (first, initial)), names)
            assert isinstance(cycle.state, Struct)
            index, current = self.scalar(cycle.state.fields[0]), cycle.state.fields[1]

            def turn() -> None:
                result = step(index, current)
                following = UNSPECIFIED if result is None or state is None else self.value(result)
                if not staged.alike(current, following):
                    raise self.wrong_type("the combining procedure", current.describe(), following)
                cycle.repeat(Struct(None, (self.emit("add", S64, index, Const(S64, 1)), following)))

            fork(self, self.emit("lt", BOOL, index, limit), turn, lambda: join.leave(current))

        return Join(self).run(paths)

    # Checks.

    def check(
        self,
        test: Operand,
        message: str,
        *irritants: Operand,
        hint: str | None = None,
        spares_totals: bool = False,
    ) -> None:
        """Raises an error on the host unless the test holds. Each `{}` in the message takes an irritant."""
        truth = self.decided(self.truth(self.value(test)))
        if truth != TRUE:
            check = self._emit_check(truth, message, [self.value(each) for each in irritants], hint, True)
            check.spares_totals = spares_totals
            self.learn(truth, True)

    def fail(self, message: str, irritants: Sequence[Value], unless: Scalar = FALSE) -> DeadEnd:
        """The user's own `error`. The result is to be raised."""
        self._emit_check(unless, message, irritants, None, False)
        return DeadEnd()

    def _emit_check(
        self, test: Scalar, message: str, irritants: Sequence[Value], hint: str | None, is_template: bool
    ) -> ir.Check:
        values = tuple(leaf for each in irritants if _is_reportable(each) for leaf in staged.leaves(each))
        if len(values) > MOST_VALUES:
            raise self.refusal(f"an error on the device can carry {MOST_VALUES} numbers at most")
        described = tuple(map(self._irritant, irritants))
        site = ir.Site(message, described, hint, self.position, self.backtrace(), is_template)
        self.scope.body.append(check := ir.Check(self.position, test, site, values))
        return check

    def _irritant(self, value: Value) -> object:
        if _is_reportable(value):
            return self.type_of(value)
        return value.value if isinstance(value, Datum) else atoms.Symbol(f"#<{value.describe()}>")

    def check_index(self, who: str, index: Operand, length: Operand, of: str = "") -> None:
        position, size = self.integer(who, index), self.integer(who, length)
        message = f"{who}: index {{}} is out of range for {of and of + ', of '}length {{}}"
        self.check(self.emit("below", BOOL, position, size), message, index, size)

    def assume(self, test: Operand) -> None:
        self.scope.body.append(ir.Assume(self.position, self.scalar(test)))

    # Memory.

    def load(self, buffer: Buffer, index: Operand, checked: bool = False) -> Value:
        return memory.load(self, "vector-ref", buffer, self.value(index), checked)

    def store(self, buffer: Buffer, index: Operand, element: Operand, checked: bool = False) -> None:
        """Without `checked`, neither the index nor the element's size is tested."""
        stored = self.convert(element, buffer.element, checked)
        memory.store(self, "vector-set!", buffer, self.value(index), stored, checked)

    def local_vector(self, element: ScalarType, length: int) -> Buffer:
        return memory.allocate(self, "local", element, length)

    def external(
        self,
        function: str,
        result: ScalarType | None,
        *operands: Operand,
        effect: Literal["pure", "reads", "acts"] = "pure",
    ) -> Value:
        """A call of a C function, with each operand in the C type of its own."""
        scalars = map(self.scalar, operands)
        if result is None:
            self.act(function, *scalars)
            return UNSPECIFIED
        return self.emit(function, result, *scalars, effect=effect)
