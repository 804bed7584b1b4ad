"""The values of one iteration of a parallel loop, as affine forms.

A counter of an inner loop is its first value plus a step times the turn, which is an atom. A division by a
value that the host knows makes two atoms, with the equation that ties them to the dividend. Whatever else is
not affine is an atom too, and one that is a function of its operands alone says so.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from schemecu.offload import ir
from schemecu.offload.indexing.accesses import Accesses, Path
from schemecu.offload.indexing.affine import UNBOUNDED, ZERO, Atom, Bounds, atoms_in, divided, split
from schemecu.offload.indexing.guards import ONE, Guard, offset_of
from schemecu.offload.ir import Buffer, Const, Scalar, Var
from schemecu.offload.lowering.numbers import DIVISIONS
from schemecu.offload.ranges.polynomials import Polynomial, constant, variable
from schemecu.values.scalars import S64, ScalarType

_LARGEST_FORM = 80


@dataclass(frozen=True, eq=False)
class Division:
    dividend: Polynomial
    divisor: Polynomial
    quotient: Polynomial
    remainder: Polynomial

    @property
    def equation(self) -> Polynomial:
        """A form that is zero."""
        return self.dividend - self.divisor * self.quotient - self.remainder


class Atoms:
    """Those of some runs of one function. The runs share each atom that they compute from the same values."""

    def __init__(self, accesses: Accesses, guard: Guard) -> None:
        self.accesses = accesses
        self.guard = guard
        self.divisions: dict[Atom, Division] = {}
        self._count = 0
        self._computed: dict[Hashable, Atom] = {}

    def make(
        self,
        type_: ScalarType | None,
        operation: Hashable | None = None,
        operands: Sequence[Polynomial] = (),
        floors: Iterable[Polynomial] = (),
        ceilings: Iterable[Polynomial] = (),
    ) -> Polynomial:
        """Without a type, it is any integer."""
        key = operation, *operands
        if operation is None or key not in self._computed:
            self._count += 1
            # Exact arithmetic may leave 64 bits on its way to a remainder.
            is_narrow = type_ and type_.is_integer and type_.size < S64.size
            limits = (type_.low, type_.high) if type_ and is_narrow else (-UNBOUNDED, UNBOUNDED)
            name = f"t{self._count}"
            self._computed[key] = Atom(
                name, name, *limits, self._count, operation, tuple(operands), tuple(floors), tuple(ceilings)
            )
        return variable(self._computed[key])

    def counter(self, count: Polynomial) -> Polynomial:
        """A new atom that takes each value from zero up to `count`."""
        return self.make(S64, floors=[ZERO], ceilings=[count - ONE])

    def divide(self, dividend: Polynomial, divisor: Polynomial) -> Division:
        """Rounding down, by a positive divisor."""
        guard, bounds = self.guard, Bounds(self.guard)
        if not atoms_in(dividend):
            whole = guard.floor_quotient(dividend, divisor)
            return Division(dividend, divisor, whole, dividend - divisor * whole)
        low, high = (guard.floor_quotient(each(dividend), divisor) for each in (bounds.lower, bounds.upper))
        operands = dividend, divisor
        whole = self.make(None, "floor_quotient", operands, [low], [high])
        rest = self.make(None, "modulo", operands, [ZERO], [divisor - ONE])
        for atom in atoms_in(whole, rest):
            division = self.divisions.setdefault(atom, Division(dividend, divisor, whole, rest))
        return division

    def is_constant(self, buffer: Buffer) -> bool:
        """Whether it is given to the launch, and written under no name."""
        accesses, names = self.accesses, self.accesses.input_of
        if buffer not in accesses.of or accesses.has(buffer, "write", "atomic"):
            return False
        written = [
            each for each in accesses.possible_aliases(buffer) if accesses.has(each, "write", "atomic")
        ]
        return all(self.guard.assume_distinct(names[buffer], names[each]) for each in written)


class Forms:
    """`given` has the forms of the function's parameters."""

    def __init__(self, atoms: Atoms, given: dict[Var, Polynomial]) -> None:
        self._atoms = atoms
        self._guard = atoms.guard
        self._accesses = atoms.accesses
        self._forms = dict(given)
        # The turn of each loop, and the step of each variable that goes by one.
        self.turns: dict[ir.Loop, Polynomial] = {}
        self._steps: dict[Scalar, Polynomial] = {}

    def of(self, scalar: Scalar) -> Polynomial:
        if isinstance(scalar, Const):
            is_integer = scalar.type.is_integer
            return constant(int(scalar.value)) if is_integer else self._atoms.make(scalar.type, repr(scalar))
        assert isinstance(scalar, Var)
        if scalar not in self._forms:
            form = self._translate(scalar)
            is_large = form.size > _LARGEST_FORM
            self._forms[scalar] = self._atoms.make(None, "large", [form]) if is_large else form
        return self._forms[scalar]

    def _translate(self, value: Var) -> Polynomial:
        accesses, unit = self._accesses, self._accesses.unit
        if value in unit.limits:
            return self._guard.unknown(unit.spelled[value], *unit.limits[value])
        if value in unit.spelled:
            return self._atoms.make(value.type, value)
        if value.definition:
            return self._operation(value.definition, value.type)
        if value in accesses.loop_of:
            return self._loop_variable(value, accesses.loop_of[value])
        if value in accesses.dependence.block_of:
            return self._result(value, accesses.dependence.block_of[value])
        return self._atoms.make(value.type)

    # Operations.

    def _is_function_of_operands(self, let: ir.Let) -> bool:
        buffer = self._accesses.buffer_of(let)
        return let.effect == "pure" or bool(let.op == "load" and buffer and self._atoms.is_constant(buffer))

    def _operation(self, let: ir.Let, type_: ScalarType) -> Polynomial:
        if not self._is_function_of_operands(let):
            return self._atoms.make(type_)
        operands = [self.of(each) for each in let.operands]
        are_integers = type_.is_integer and all(each.type.is_integer for each in let.operands)
        form = self._arithmetic(let, type_, operands) if are_integers else None
        return form or self._atoms.make(type_, (let.op, type_, self._accesses.buffer_of(let)), operands)

    def _arithmetic(self, let: ir.Let, type_: ScalarType, operands: list[Polynomial]) -> Polynomial | None:
        match let.op, operands:
            case "add", [left, right]:
                return self._recombined(left + right)
            case "sub", [left, right]:
                return self._recombined(left - right)
            case "neg", [value]:
                return -value
            case "mul", [left, right] if not (atoms_in(left) and atoms_in(right)):
                return left * right
            case "shl", [value, count] if count.is_constant:
                return value * constant(1 << offset_of(count))
            case "shr", [value, count] if count.is_constant:
                return self._atoms.divide(value, constant(1 << offset_of(count))).quotient
            case "and", [left, right]:
                return self._masked(left, right) or self._masked(right, left)
            case "max", [left, right]:
                return self._greater(left, right)
            case "min", [left, right]:
                return -self._greater(-left, -right)
            case "convert", [value] if self._fits(value, let.operands[0].type, type_):
                return value
            case op, [dividend, divisor] if op in DIVISIONS:
                return self._divided(op, dividend, divisor)
        return None

    def _fits(self, value: Polynomial, source: ScalarType, target: ScalarType) -> bool:
        if target.low <= source.low and source.high <= target.high:
            return True
        bounds = Bounds(self._guard)
        low, high = constant(target.low), constant(target.high)
        return self._guard.assume(bounds.lower(value) - low, high - bounds.upper(value))

    def _divided(self, op: str, dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
        if atoms_in(divisor) or not self._guard.assume(divisor - ONE):
            return None
        if op in ("quotient", "remainder") and not Bounds(self._guard).assume_non_negative(dividend):
            return None
        division = self._atoms.divide(dividend, divisor)
        return division.quotient if op.endswith("quotient") else division.remainder

    def _masked(self, value: Polynomial, mask: Polynomial) -> Polynomial | None:
        """The low bits are a remainder."""
        if atoms_in(mask) or (bits := self._guard.value_of(mask)) < 0 or bits & (bits + 1):
            return None
        if not mask.is_constant:
            self._guard.assume(mask, -self._guard.unknown(f"(({mask}) & ({mask} + 1))", 0, S64.high))
        return self._atoms.divide(value, mask + ONE).remainder

    def _greater(self, first: Polynomial, second: Polynomial) -> Polynomial:
        bounds = Bounds(self._guard)
        ceiling = self._guard.greater(bounds.upper(first), bounds.upper(second))
        if not atoms_in(first, second):
            return ceiling
        return self._atoms.make(None, "max", [first, second], [first, second], [ceiling])

    def _recombined(self, form: Polynomial) -> Polynomial:
        """Turns `w * (i // w) + i % w` into `i`, and `i - w * (i // w)` into `i % w`."""
        for atom in atoms_in(form):
            if atom.operation == "floor_quotient" and (division := self._atoms.divisions.get(atom)):
                times, _ = divided(split(form, atom)[0], division.divisor)
                other = form + times * division.equation
                gone = set(atoms_in(form)) - set(atoms_in(other))
                if len(gone) > 1 and atom in gone:
                    form = other
        return form

    # Control.

    def _loop_variable(self, value: Var, loop: ir.Loop) -> Polynomial:
        following = [repeat.values[value] for repeat in loop.repeats]
        if all(each is value for each in following):
            return self.of(loop.initial[value])
        steps = {self._step(value, each, loop) for each in following}
        step = steps.pop()
        if steps or step is None or atoms_in(step):
            return self._atoms.make(value.type)
        first, self._steps[value] = self.of(loop.initial[value]), step
        if loop not in self.turns:
            self.turns[loop] = self._atoms.make(None, floors=[ZERO])
        return first + step * self.turns[loop]

    def _step(self, value: Var, following: Scalar, loop: ir.Loop) -> Polynomial | None:
        let = following.definition if isinstance(following, Var) else None
        if let is None or let.op not in ("add", "sub") or not value.type.is_integer:
            return None
        left, right = let.operands[:: -1 if let.op == "add" and let.operands[1] is value else 1]
        if left is not value or not self._is_invariant(right, loop):
            return None
        return self.of(right) if let.op == "add" else -self.of(right)

    def _is_invariant(self, scalar: Scalar, loop: ir.Loop) -> bool:
        accesses, seen, pending = self._accesses, set(), [scalar]
        while pending:
            each = pending.pop()
            if not isinstance(each, Var) or each in seen:
                continue
            seen.add(each)
            origin = each.definition or accesses.loop_of.get(each) or accesses.dependence.block_of.get(each)
            if origin is loop:
                if any(repeat.values[each] is not each for repeat in loop.repeats):
                    return False
            elif origin and loop in accesses.path_to[origin].loops:
                if not (isinstance(origin, ir.Let) and origin.effect == "pure"):
                    return False
                pending += origin.operands
        return True

    def _result(self, value: Var, block: ir.Block) -> Polynomial:
        """A block that computes and chooses, as `case` does, is a function of what it takes from outside."""
        given = self._accesses.dependence.given[value]
        floors, ceilings = [], []
        if value.type.is_integer and all(isinstance(each, Const) for each in given):
            numbers = [offset_of(self.of(each)) for each in given]
            floors, ceilings = [constant(min(numbers))], [constant(max(numbers))]
        taken = self._taken_by(block)
        operands = [self.of(each) for each in taken or ()]
        return self._atoms.make(value.type, None if taken is None else value, operands, floors, ceilings)

    def _taken_by(self, block: ir.Block) -> list[Scalar] | None:
        used: list[Scalar] = []
        made: set[Scalar | None] = set()
        for statement in ir.walk(block.body):
            match statement:
                case ir.Let() if statement.target:
                    if not self._is_function_of_operands(statement):
                        return None
                    used += statement.operands
                    made.add(statement.target)
                case ir.If():
                    used.append(statement.test)
                case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
                    used += values.values()
                    made.update(values)
        return [each for each in dict.fromkeys(used) if isinstance(each, Var) and each not in made]

    # Tests.

    def facts(self, path: Path) -> list[Polynomial]:
        """Forms that are not negative at the end of a path."""
        facts: list[Polynomial] = []
        for outer in path.tests:
            for test, truth in ir.consequences(*outer).items():
                facts += self.comparison(test, truth, facts) or ()
        return facts

    def index_facts(self, path: Path, index: Polynomial) -> list[Polynomial]:
        """Likewise, from the checks of the coordinates that an index is made of."""
        facts: list[Polynomial] = []
        for check in path.indices:
            coordinate, extent = map(self.of, check.operands)
            if coordinate != index and set(atoms_in(coordinate)) & set(atoms_in(index)):
                facts += coordinate, extent - ONE - coordinate
        return facts

    def comparison(self, test: Var, truth: bool, facts: Sequence[Polynomial]) -> list[Polynomial] | None:
        """Forms of which none is negative exactly when a test has this outcome, given some facts."""
        let = test.definition
        if (
            let is None
            or let.op not in ("lt", "le", "eq")
            or not all(x.type.is_integer for x in let.operands)
        ):
            return None
        gap = self.of(let.operands[1]) - self.of(let.operands[0])
        if let.op != "eq":
            gap -= ONE if let.op == "lt" else ZERO
            return [gap if truth else -gap - ONE]
        if truth:
            return [gap, -gap]
        bounds = Bounds(self._guard, facts)
        for counter, ahead in zip(let.operands, (gap, -gap), strict=True):
            if left := self._turns_left(test, counter, ahead, bounds):
                return [left - ONE]
        return next(([each - ONE] for each in (gap, -gap) if bounds.assume_non_negative(each)), None)

    def _turns_left(self, test: Var, counter: Scalar, ahead: Polynomial, bounds: Bounds) -> Polynomial | None:
        """For a loop that ends when its counter equals a limit `ahead` of it, which it cannot miss."""
        if not (isinstance(counter, Var) and test.definition and self._steps.get(counter, ZERO).terms):
            return None
        loop, operands = self._accesses.loop_of[counter], test.definition.operands
        if any(repeat.known.get(test) is not False for repeat in loop.repeats):
            return None
        if not self._is_invariant(operands[operands[0] is counter], loop):
            return None
        step = self._steps[counter]
        left, rest = divided(ahead, step)
        is_reached = not rest.terms and bounds.assume_non_negative(left + self.turns[loop])
        return left if is_reached and self._guard.assume(step * step - ONE) else None
