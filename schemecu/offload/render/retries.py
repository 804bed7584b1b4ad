"""Writes each span that `headroom` doubts twice: as a first try in f32, and as a retry in f64.

    float y;
    do {
        bool Holds = true;
        {
            float square = x * x;
            Holds &= scm::size_of(square) <= 3.4028235e+38f;
            if (Holds) { y = 1.0f / square; break; }
        }
        y = (float)(1.0 / ((double)x * (double)x));
    } while (false);

Each has variables of its own, so a try that fails leaves no trace.
"""

from __future__ import annotations

from dataclasses import replace

from schemecu.offload import ir
from schemecu.offload.headroom import rules
from schemecu.offload.headroom.estimates import LARGEST, LEAST_NORMAL, Limit, Test, is_single
from schemecu.offload.headroom.operations import COMPARISONS, MOVES
from schemecu.offload.headroom.plans import Plan
from schemecu.offload.headroom.retry_spans import RetrySpan, computes
from schemecu.offload.ir import Buffer, Const, Scalar, Value, Var
from schemecu.offload.render import operations
from schemecu.offload.render.expressions import Expression, call, cast, literal
from schemecu.offload.render.statements import BodyWriter, Context
from schemecu.offload.types import converted, in_double
from schemecu.values.scalars import C64, C128, F32, F64

# A retry of so few simple operations needs no branch, which would keep later loads from starting early.
_MOST_INLINED = 8
_SIMPLE = {"add", "sub", "mul", "min", "max", "convert", "extend", "restore", *COMPARISONS, *MOVES}
_OPERATORS = {"add", "sub", "mul", "div", "min", "max", "neg", "abs"}
_OPERATORS |= {"quotient", "floor_quotient", "remainder", "modulo"}


class _PlannedWriter(BodyWriter):
    def __init__(self, context: Context, plan: Plan, given: dict[Value, Expression]) -> None:
        super().__init__(context, given)
        self._context, self._plan = context, plan

    def _operation(self, let: ir.Let) -> Expression:
        if (product := self._plan.fused.get(let)) is None:
            return super()._operation(let)
        is_first = let.operands[0] is product.target
        term, (factor, other) = self._take(let.operands[is_first]), map(self._take, product.operands)
        self._take(let.operands[not is_first])
        if let.op == "sub":
            term, factor = (operations.minus(term), factor) if is_first else (term, operations.minus(factor))
        return call("scm::multiply_add", [factor, other, term], F32.c_name)


class _Attempt(_PlannedWriter):
    def run(self, span: RetrySpan, give_up: str) -> None:
        self._give_up = give_up
        given = {each: self._spelled.pop(each) for each in span.own if each in self._spelled}
        for variable in span.own:
            if variable in span.inputs:
                self._declare(variable, given[variable])
            elif variable in self._usage.escaping:
                self._declare(variable, None)
        self._body(span.statements)


class _FirstTry(_Attempt):
    """`label` is that of the retry, if anything jumps to it."""

    label = ""
    _is_steered = False

    def _declare(self, variable: Var, value: Expression | None, at: ir.Statement | None = None) -> None:
        """A result that only some paths set may be tested on the others too."""
        if value is None and is_single(variable) and variable not in self._spelled:
            value = literal(Const(variable.type, 1.0))
        super()._declare(variable, value, at)

    def require(self, tests: list[Test]) -> None:
        for test in tests:
            holds = self._spell(test)
            self._listing.add(self._leave_unless(f"({holds})") if self._is_steered else f"Holds &= {holds};")

    def _spell(self, test: Test) -> str:
        if not isinstance(test, Limit):
            return f" {test.symbol} ".join(f"({self._spell(part)})" for part in test.parts)
        limit = literal(Const(F32, converted(test.limit, F32)))
        return f"scm::size_of({self._spelled[test.number].text}) {test.relation} {limit.text}"

    def _leave_unless(self, test: str) -> str:
        self.label = self.label or self._names.fresh("retry")
        return f"if (SCM_UNLIKELY(!{test})) goto {self.label};"

    def _statement(self, statement: ir.Statement) -> None:
        self.require(self._plan.tests.get(statement, []))
        was_steered = self._is_steered
        if statement in self._plan.steered and not was_steered:
            self._listing.add(self._leave_unless("Holds"))
            self._is_steered = True
        super()._statement(statement)
        self._is_steered = was_steered

    def _failure(self, arguments: list[str], leaves: bool) -> str:
        return f"{self._leave_unless('Holds')} {super()._failure(arguments, leaves)}"

    def _are_inlinable(self, steps: ir.Body) -> bool:
        return self._plan.tests.keys().isdisjoint(steps) and super()._are_inlinable(steps)


class HastyWriter(_FirstTry):
    """Writes a whole function with no retry. If a test fails, that clears `Holds` and has no effect."""

    def __init__(self, context: Context, plan: Plan, given: dict[Value, Expression]) -> None:
        super().__init__(context, plan, given)
        self._ends = {each.statements[-1]: each.tests for each in plan.retried.values()}

    def _leave_unless(self, test: str) -> str:
        return f"if (SCM_UNLIKELY(!{test})) {self._give_up}"

    def _statement(self, statement: ir.Statement) -> None:
        if (
            isinstance(statement, ir.Let)
            and statement.effect == "acts"
            and statement not in self._plan.repeatable
        ):
            self._listing.add(self._leave_unless("Holds"))
        super()._statement(statement)
        self.require(self._ends.get(statement, []))

    def _are_inlinable(self, steps: ir.Body) -> bool:
        return self._ends.keys().isdisjoint(steps) and super()._are_inlinable(steps)


class _Retry(_Attempt):
    def _holder(self, variable: Var) -> str:
        return in_double(variable.type).c_name if is_single(variable) else super()._holder(variable)

    def _take(self, scalar: Scalar) -> Expression:
        if isinstance(scalar, Const) and is_single(scalar):
            return literal(Const(in_double(scalar.type), scalar.value))
        return super()._take(scalar)

    def _unrolling(self, loop: ir.Loop) -> str:
        """A local vector stays in registers only if all the loops over it are unrolled."""
        has_local = any(isinstance(each, ir.Let) and _is_local(each.buffer) for each in ir.walk(loop.body))
        return super()._unrolling(loop) if has_local else "#pragma unroll 1"

    def _operation(self, let: ir.Let) -> Expression:
        if let.target is None:
            return super()._operation(let)
        held = self._holder(let.target)
        if not computes(let) or rules.is_rounding(let):
            value = BodyWriter._operation(self, let)
            return cast(value, held) if is_single(let.target) else value
        operands = [self._take(each) for each in let.operands]
        if let.op in ("extend", "restore", "doubt"):
            return operands[0]
        if let.op == "is_retry":
            return Expression("true", held)
        if let.op in _OPERATORS:
            return operations.on_floats(let.op, operands, held)
        if let.op in (*COMPARISONS, "convert"):
            return operations.operation(let, self._within_facts(let, operands), self._facts)
        name = let.op.replace(C64.c_name, C128.c_name) if "::" in let.op else let.op.removesuffix("f")
        pairs = zip(operands, let.operands, strict=True)
        given = [value if is_single(each) else cast(value, each.type.c_name) for value, each in pairs]
        return call(name, given, held if is_single(let.target) else let.target.type.c_name)

    def _within_facts(self, let: ir.Let, operands: list[Expression]) -> list[Expression]:
        """Range analysis takes a number that is below a constant to be a whole step of f32 below it."""
        if any(
            isinstance(each, Const) and LEAST_NORMAL <= abs(each.value) < LARGEST for each in let.operands
        ):
            return [cast(value, each.type.c_name) for value, each in zip(operands, let.operands, strict=True)]
        assert let.target
        found, type_ = self._facts.ranges.get(let.target), let.target.type
        if found is None or (found.low, found.high) == (type_.low, type_.high):
            return operands
        low, high = (literal(Const(F64, float(each))) for each in (found.low, found.high))
        return [call("scm::min", [call("scm::max", [*operands, low], F64.c_name), high], F64.c_name)]


class RetryingWriter(_PlannedWriter):
    def __init__(self, context: Context, plan: Plan, given: dict[Value, Expression]) -> None:
        super().__init__(context, plan, given)
        self._in_spans = {each for span in plan.retried.values() for each in span.statements}

    def _escaping(self) -> list[Var]:
        private = {x for each in self._plan.retried.values() for x in each.own if x not in each.outputs}
        return [each for each in super()._escaping() if each not in private]

    def _holder(self, variable: Var) -> str:
        if variable in self._plan.kept:
            return f"scm::Kept<{variable.type.c_name}, {in_double(variable.type).c_name}>"
        return super()._holder(variable)

    def _are_inlinable(self, steps: ir.Body) -> bool:
        return self._in_spans.isdisjoint(steps) and super()._are_inlinable(steps)

    def _statement(self, statement: ir.Statement) -> None:
        if statement in self._plan.retried:
            self._span(self._plan.retried[statement])
        elif statement not in self._in_spans:
            super()._statement(statement)

    def _span(self, span: RetrySpan) -> None:
        self._flush()
        for output in span.outputs:
            self._declare(output, None)
        with self._listing.indented("do {", closing="} while (false);"):
            if label := self._first_try(span):
                self._listing.add(f"{label}:;")
            (self._retry_inline if self._is_best_inline(span) else self._retry_out_of_line)(span)

    def _first_try(self, span: RetrySpan) -> str:
        given: dict[Value, Expression] = {each: self._spelled[each] for each in span.inputs}
        kept = [each for each in span.inputs if isinstance(each, Var) and each in self._plan.kept]
        self._listing.add(f"bool Holds = {' & '.join(f'{given[x].text}.fits()' for x in kept) or 'true'};")
        given |= {each: Expression(f"{given[each].text}.value", each.type.c_name) for each in kept}
        attempt = _FirstTry(self._context, self._plan, given)
        with self._listing.indented("{"):
            attempt.run(span, self._give_up)
            attempt.require(span.tests)
            moves = self._assignments(span, [attempt._take(each).text for each in span.outputs])
            self._listing.add(f"if (!SCM_UNLIKELY(!Holds)) {{ {' '.join([*moves, 'break;'])} }}")
        return attempt.label

    def _assignments(self, span: RetrySpan, values: list[str]) -> list[str]:
        return [f"{self._spelled[x].text} = {value};" for x, value in zip(span.outputs, values, strict=True)]

    def _is_best_inline(self, span: RetrySpan) -> bool:
        """To pass a local vector to a function would take it out of registers."""
        statements = [each for each in ir.walk(span.statements) if each in self._usage.live]
        ops = [each.op for each in statements if isinstance(each, ir.Let) and computes(each)]
        is_short = len(ops) <= _MOST_INLINED and not any(isinstance(each, ir.Loop) for each in statements)
        return (is_short and _SIMPLE.issuperset(ops)) or any(map(_is_local, span.inputs))

    def _retry(self, span: RetrySpan, inputs: list[Expression], give_up: str) -> list[str]:
        """Gives the C for the outputs."""
        given: dict[Value, Expression] = {}
        for each, value in zip(span.inputs, inputs, strict=True):
            given[each] = value
            if isinstance(each, Var) and is_single(each):
                double = in_double(each.type).c_name
                is_kept = each in self._plan.kept
                given[each] = Expression(f"{value.text}.whole()", double) if is_kept else cast(value, double)
        attempt = _Retry(self._context, self._plan, given)
        attempt.run(span, give_up)
        return [
            f"{self._holder(each)}::of({attempt._take(each).text})"
            if each in self._plan.kept
            else cast(attempt._take(each), self._holder(each)).text
            for each in span.outputs
        ]

    def _retry_inline(self, span: RetrySpan) -> None:
        outputs = self._retry(span, [self._spelled[each] for each in span.inputs], self._give_up)
        for assignment in self._assignments(span, outputs):
            self._listing.add(assignment)

    def _retry_out_of_line(self, span: RetrySpan) -> None:
        listing, inputs = self._listing, [self._spelled[each] for each in span.inputs]
        can_fail = not set(self._usage.checks).isdisjoint(ir.walk(span.statements))
        own = [replace(each, text=self._names.fresh(each.text)) for each in inputs]
        reporting = ["status", *self._outputs] * can_fail
        fields = "".join(f" {self._holder(each)} f{k};" for k, each in enumerate(span.outputs))
        listing.add(f"struct Outputs {{{fields}{' bool has_passed;' * can_fail} }};")
        parameters = ", ".join(f"auto {each}" for each in (*(each.text for each in own), *reporting))
        arguments = "".join(f", {each}" for each in (*(each.text for each in inputs), *reporting))
        opening = f"const Outputs Retried = scm::out_of_line([]({parameters}) -> Outputs {{"
        with listing.indented(opening, closing=f"}}{arguments});"):
            outputs = self._retry(span, own, "return {};")
            listing.add(f"return {{{', '.join([*outputs, *['true'] * can_fail])}}};")
        if can_fail:
            listing.add(f"if (!Retried.has_passed) {self._give_up}")
        for assignment in self._assignments(span, [f"Retried.f{k}" for k in range(len(span.outputs))]):
            listing.add(assignment)


def _is_local(value: Value | None) -> bool:
    return isinstance(value, Buffer) and value.space == "local"
