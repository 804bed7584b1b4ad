"""Decides which spans of a function are retried, and on what tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from schemecu.offload import ir
from schemecu.offload.headroom import rules
from schemecu.offload.headroom.estimates import (
    ANY,
    Estimate,
    Overflow,
    Test,
    is_single,
    join,
    limits_in,
    widened,
)
from schemecu.offload.headroom.gains import UNBOUNDED, gains_in, moves_of
from schemecu.offload.headroom.knowledge import Estimates
from schemecu.offload.headroom.retry_spans import RetrySpan, computes, rearranged, repeatable_stores, runs_in
from schemecu.offload.ir import Buffer, Scalar, Value, Var
from schemecu.offload.ranges.analysis import Facts
from schemecu.offload.render.usage import Usage
from schemecu.values.scalars import F32


class Plan:
    """`retried` has spans by their first statements, and `tests` what is tested before a statement.

    A `kept` variable takes a result across an effect, so it must be able to hold what a retry gives. A
    `fused` sum takes its product unrounded, which then cannot overflow. The end of a `steered` loop depends
    on an f32, so it might never come once a test has failed.
    """

    def __init__(self, function: ir.Function, facts: Facts, harmless: Collection[ir.Let] = ()) -> None:
        function = rearranged(function, harmless)
        usage = Usage(function, facts)
        self.retried: dict[ir.Statement, RetrySpan] = {}
        self.tests: dict[ir.Statement, list[Test]] = {}
        self.kept: set[Scalar] = set()
        self.fused: dict[ir.Let, ir.Let] = {}
        # The stores that need not wait for the tests, since a retry makes them again.
        self.repeatable: set[ir.Let] = set()
        self.steered: set[ir.Loop] = set()
        self.function, self.usage = function, usage
        spans = [RetrySpan(run) for run in runs_in(function.body, usage.live, harmless)]
        statements = list(self._walk(function.body))
        self._gains = gains_in(statements)
        self._settings = Counter(each for statement in statements for each in self._set_by(statement))
        self._births = {x: statement for statement in reversed(statements) for x in self._set_by(statement)}
        self._uses = Counter(each for statement in statements for each in self._used_by(statement))
        self._uses.update(function.results)
        for span in spans:
            self._find_variables(span)
            self._find_tests(span)
        self._find_retried(spans, statements)
        factors = [each for product in self.fused.values() for each in product.operands]
        tests = [test for each in (*self.tests.values(), *(x.tests for x in spans)) for test in each]
        usage.keep_named([*factors, *(limit.number for test in tests for limit in limits_in(test))])

    @property
    def can_start_again(self) -> bool:
        """Whether there are tests and no loops, and no effect comes before a test."""
        statements = list(self._walk(self.function.body))
        last = max((k for k, each in enumerate(statements) if each in self.retried), default=None)
        if last is None or any(isinstance(each, ir.Loop) for each in statements):
            return False
        return not any(isinstance(each, ir.Let) and each.effect == "acts" for each in statements[:last])

    def _walk(self, body: ir.Body) -> Iterator[ir.Statement]:
        for statement in self.usage.needed(body):
            yield statement
            if isinstance(statement, ir.If):
                yield from (*self._walk(statement.then), *self._walk(statement.otherwise))
            elif isinstance(statement, ir.Block | ir.Loop):
                yield from self._walk(statement.body)

    def _moves(self, statement: ir.Statement) -> dict[Var, Scalar]:
        return self.usage.moves(moves_of(statement))

    def _set_by(self, statement: ir.Statement) -> list[Var]:
        if isinstance(statement, ir.Let):
            return [statement.target] if statement.target else []
        return list(self._moves(statement))

    def _used_by(self, statement: ir.Statement) -> list[Scalar | Buffer]:
        return list(self._moves(statement).values() if moves_of(statement) else ir.operands_of(statement))

    def _find_variables(self, span: RetrySpan) -> None:
        statements = list(self._walk(span.statements))
        settings = Counter(each for statement in statements for each in self._set_by(statement))
        uses = Counter(each for statement in statements for each in self._used_by(statement))
        shared = [each for each in settings if settings[each] < self._settings[each]]
        span.own = dict.fromkeys(settings)
        span.inputs = [each for each in uses if isinstance(each, Var | Buffer) and each not in settings]
        span.inputs += [each for each in shared if self._births[each] not in statements]
        span.outputs = [each for each in settings if each in shared or uses[each] < self._uses[each]]

    def _find_tests(self, span: RetrySpan) -> None:
        # What loops' variables and cells have been given, in all the passes so far.
        self._carried: dict[Var, Estimate] = {
            x: ANY for x in span.inputs if isinstance(x, Var) and x in span.own
        }
        before = None
        while before != self._carried:
            before, known = dict(self._carried), Estimates(dict(self._carried), self.usage.escaping)
            self._body(span.statements, known)
        for output in filter(is_single, span.outputs):
            known.finite(output, Overflow.NONE if output in self._gains else Overflow.ROUNDED)
            if self._gains.get(output):
                known.accurate(output)
        span.tests = known.tests

    def _body(self, body: ir.Body, known: Estimates) -> None:
        for statement in self.usage.needed(body):
            if isinstance(statement, ir.Let):
                self._let(statement, known)
            else:
                for variable, value in self._moves(statement).items():
                    if is_single(variable):
                        self._give(statement, variable, value, known)
            self.tests.pop(statement, None)
            if known.tests:
                self.tests[statement], known.tests = known.tests, []
            if isinstance(statement, ir.If):
                self._body([] if ir.is_for_retries(statement) else statement.then, known.nested())
                self._body(statement.otherwise, known.nested())
            elif isinstance(statement, ir.Block | ir.Loop):
                self._body(statement.body, known.nested())

    def _let(self, let: ir.Let, known: Estimates) -> None:
        if let.effect == "acts":
            for each in filter(is_single, let.operands):
                known.finite(each, Overflow.ROUNDED)
        elif let.target and (computes(let) or (let.op == "copy" and is_single(let.target))):
            found = rules.apply(known, let, self._gains.get(let.target, 0))
            self.fused.pop(let, None)
            if found.overflow is Overflow.LOST and (product := self._only_overflow(let, known)):
                self.fused[let], found = product, found._replace(overflow=Overflow.ROUNDED)
            known.defined[let.target] = found

    def _only_overflow(self, let: ir.Let, known: Estimates) -> ir.Let | None:
        """The product in a sum, if nothing else in it can have overflowed."""
        if let.op in ("add", "sub") and let.target and let.target.type is F32:
            for term, other in (let.operands, let.operands[::-1]):
                product = term.definition if isinstance(term, Var) else None
                if product and product.op == "mul" and self._uses[term] == 1 and term in known.defined:
                    is_near = term not in self.usage.escaping
                    if is_near and not any(known[each].overflow for each in (other, *product.operands)):
                        return product
        return None

    def _give(self, statement: ir.Statement, variable: Var, value: Scalar, known: Estimates) -> None:
        if isinstance(statement, ir.Exit):
            known.defined[variable] = join(known.defined.get(variable, known[value]), known[value])
            return
        found = known[value]
        if found.error and self._gains.get(variable) == UNBOUNDED:
            found = self._without_error(statement, value, known)
        self._carried[variable] = known.defined[variable] = widened(self._carried.get(variable, found), found)

    def _without_error(self, statement: ir.Statement, value: Scalar, known: Estimates) -> Estimate:
        """A sum has none if one term is large. A term that the loop does not change is tested before it."""
        let = value.definition if isinstance(value, Var) and value not in self.usage.escaping else None
        if isinstance(statement, ir.Repeat) and let and let.op in ("add", "sub"):
            changing = {each for step in self._walk([statement.loop]) for each in self._set_by(step)}
            for term in let.operands:
                if isinstance(term, Var) and term not in changing:
                    test = known.is_large(term, known[value].error)
                    assert test
                    self.tests.setdefault(statement.loop, []).append(test)
                    return known[value]._replace(error=0.0)
        return known.accurate(value)

    def _find_retried(self, spans: list[RetrySpan], statements: list[ir.Statement]) -> None:
        moves = [move for statement in statements for move in self._moves(statement).items()]
        while True:
            count = len(self.retried), len(self.kept)
            for span in (each for each in spans if each.statements[0] not in self.retried):
                within = list(self._walk(span.statements))
                is_tested = span.tests or any(each in self.tests for each in within)
                if is_tested or not self.kept.isdisjoint([*span.inputs, *span.own]):
                    self.retried[span.statements[0]] = span
                    self.kept.update(x for x in span.outputs if x in self._gains and not _is_rounded(x))
                    self.steered.update(x for x in within if isinstance(x, ir.Loop) and self._is_steered(x))
            own = {each for span in self.retried.values() for each in span.own}
            self.kept.update(
                x for x, value in moves if value in self.kept and x in self._gains and x not in own
            )
            if count == (len(self.retried), len(self.kept)):
                return

    def _is_steered(self, loop: ir.Loop) -> bool:
        def goes_on(arm: ir.Body) -> bool:
            return any(isinstance(each, ir.Repeat) and each.loop is loop for each in ir.walk(arm[-1:]))

        branches = (each for each in self._walk(loop.body) if isinstance(each, ir.If))
        tests = [each.test for each in branches if goes_on(each.then) != goes_on(each.otherwise)]
        sources = self.usage.dependence.reached(tests, lambda let: True)
        return any(each.definition and computes(each.definition) for each in sources)


def plan_for(function: ir.Function, facts: Facts, unaliased: Collection[Value]) -> Plan:
    """A store ends a span, unless results would have to be kept across it and it can be made again."""
    plan = Plan(function, facts)
    if plan.retried:
        stores = repeatable_stores(function, (plan.usage.written - plan.usage.read).intersection(unaliased))
        plan = Plan(function, facts, stores) if stores and plan.kept else plan
        plan.repeatable = stores
    return plan


def _is_rounded(number: Var) -> bool:
    """Whether it is an f32 in a retry too."""
    return number.definition is not None and rules.is_rounding(number.definition)
