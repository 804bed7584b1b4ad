"""Map fission: takes the long folds out of a mapped procedure, so that threads can share each of them.

    (lambda (row) (let ((n (array-size row))) (if (= n 0) 0.0 (/ (array-fold + 0.0 row) n))))

becomes a fold of all rows, and then `(if (= n 0) 0.0 (/ total n))`. A fold may stand under any branches, and
may use the totals of earlier ones. The procedure is specialised as far as the fold, and of that IR only the
`Route` is kept: the tests that lead there, the checks on the way, and what the fold needs. A call that goes
another way is *idle*: it folds zeros, and never looks at the total.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from schemecu.arrays.operators.algebra import any_value
from schemecu.arrays.operators.combiners import Combiner
from schemecu.arrays.staging import balance, measures, slicing
from schemecu.arrays.staging.folds import InnerFold, fold_inside
from schemecu.arrays.staging.places import Place, Staged, product
from schemecu.arrays.staging.slicing import Step
from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.values.scalars import S64

# The calls that lead from the procedure to a fold.
CallPath: TypeAlias = tuple[Hashable, ...]
# Emits the procedure's call.
EmitCall: TypeAlias = Callable[[], Value]

_MOST_FOLDS = 8
# What a call does before a fold may be repeated for each element. This much hides behind reading the element.
MOST_REPEATED = 100
_COMPARISONS = {"lt": operator.lt, "le": operator.le, "eq": operator.eq}


class _Leg(NamedTuple):
    """Some statements, and the branch that is taken after them."""

    body: ir.Body
    test: Var
    truth: bool


def _legs(body: ir.Body, goal: ir.Body) -> list[_Leg] | None:
    """The way to the body that is being written. None if that is in a loop, or aside."""
    if body is goal:
        return []
    if body and isinstance(last := body[-1], ir.If):
        for truth, arm in ((True, last.then), (False, last.otherwise)):
            if (rest := _legs(arm, goal)) is not None:
                return [_Leg(body[:-1], last.test, truth), *rest]
    return None


def _truth_if_positive(test: Scalar, length: Scalar) -> bool | None:
    """A test's value for any length from 1 up, if that is enough to tell."""
    let = test.definition if isinstance(test, Var) else None
    if let and let.op == "not":
        truth = _truth_if_positive(let.operands[0], length)
        return None if truth is None else not truth
    if not let or let.op not in _COMPARISONS:
        return None
    if not all(each is length or (isinstance(each, Const) and each.value <= 1) for each in let.operands):
        return None
    first, later = (_COMPARISONS[let.op](*(getattr(x, "value", n) for x in let.operands)) for n in (1, 2))
    return first if first == later else None


def _relies_on_checks(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Let):
        return bool(statement.buffer) or statement.effect == "acts" or slicing.may_divide_by_zero(statement)
    return isinstance(statement, ir.Loop)


def _can_fail(statement: ir.Statement) -> bool:
    is_partial = isinstance(statement, ir.Let) and bool(statement.overflow or statement.domain)
    return is_partial or isinstance(statement, ir.Check)


def _body(steps: Iterable[Step]) -> ir.Body:
    return [step.statement for step in steps]


class Route:
    """A fold, and the code of one call that leads to it. None of that is emitted until it is asked for.

    Where the fold is known to have elements, `has_elements` spares the tests that say only that.
    """

    def __init__(self, builder: Builder, fold: InnerFold, source: Staged, legs: list[_Leg]) -> None:
        self.operator, self.initial, self.source = fold.operator, fold.initial, source
        self.length = product(builder, source.extents)
        self._builder, self._legs = builder, legs
        self._last = builder.scope.body[:]
        self._state = builder.scope.nested([]), builder.position, builder.calls[:], builder.path

    def guards(self, has_elements: bool) -> list[Var]:
        return [
            test
            for _, test, truth in self._legs
            if not (has_elements and _truth_if_positive(test, self.length) is truth)
        ]

    def part(self, use: Callable[[Route], Value]) -> Part:
        """Emits some code at the fold, aside."""
        builder, value, own = self._builder, None, ir.Body()
        outer = builder.scope, builder.position, builder.calls, builder.path
        scope, builder.position, builder.calls, builder.path = self._state
        builder.scope = scope.nested(own)
        try:
            with suppress(DeadEnd):
                value = use(self)
        finally:
            builder.scope, builder.position, builder.calls, builder.path = outer
        before = [*(each for leg in self._legs for each in leg.body), *self._last]
        steps, _ = slicing.steps_of([*before, *own], {})
        return Part(value, builder.leaves(value) if value else (), steps, own)

    def guarded(self, use: Callable[[Route], Value], idle: Value, has_elements: bool) -> Value:
        """What `use` gives in a call that comes to the fold, and `idle` in any other."""
        return self._replayed(self.part(use), idle, self.guards(has_elements))

    def speculated(self, use: Callable[[Route], Value], idle: Value, has_elements: bool) -> Value:
        """Likewise, for code whose value in an idle call is of no account. It has guards only if it must."""
        part, guards = self.part(use), self.guards(has_elements)
        if not part.stands_alone(bool(guards)):
            return self._replayed(part, idle, guards)
        self._builder.scope.body += _body(part.needed())
        return part.result()

    def _replayed(self, part: Part, idle: Value, guards: Sequence[Var]) -> Value:
        builder, kept = self._builder, set(_body(part.with_checks(guards)))

        def follow(legs: Sequence[_Leg]) -> Value:
            body = legs[0].body if legs else [*self._last, *part.own]
            builder.scope.body += [each for each in body if each in kept]
            if not legs:
                return part.result()
            if legs[0].test not in guards:
                return follow(legs[1:])
            ways = (lambda: follow(legs[1:])), (lambda: idle)
            return builder.branch(legs[0].test, *(ways if legs[0].truth else ways[::-1]))

        return follow(self._legs)


@dataclass
class Part:
    """Code at a fold. `steps` are the route's and then its `own`. Without a `value`, it always fails."""

    value: Value | None
    leaves: Sequence[Scalar]
    steps: list[Step]
    own: ir.Body

    def result(self) -> Value:
        if self.value is None:
            raise DeadEnd
        return self.value

    def needed(self, *also: Scalar) -> list[Step]:
        own = self.steps[len(self.steps) - len(self.own) :]
        return slicing.needed(self.steps, (*self.leaves, *also), [step for step in own if step.acts])

    def with_checks(self, guards: Sequence[Var]) -> list[Step]:
        return slicing.needed(self.steps, (*self.leaves, *guards), [step for step in self.steps if step.acts])

    def stands_alone(self, is_guarded: bool) -> bool:
        """Whether it may run without the tests and checks of the route."""
        statements = list(ir.walk(_body(self.needed())))
        return not any(_relies_on_checks(each) or (is_guarded and _can_fail(each)) for each in statements)

    def inputs(self, *also: Scalar) -> set[Var]:
        """The variables that it takes from outside the route."""
        steps = self.needed(*also)
        used = {each for each in (*self.leaves, *also) if isinstance(each, Var)}
        used = used.union(*(step.uses for step in steps))
        return used.difference(*(step.defines for step in steps), *(step.state for step in steps))


@dataclass(frozen=True)
class SharedFold:
    """What a trial found out about a fold. `body` gives its element at the flat `index`, and `own` is the
    code for the element itself.

    A `uniform` operator and initial value are the same in all calls, and need no route.
    """

    site: CallPath
    combiner: Combiner
    length: Scalar
    initial: Value
    index: Var
    body: ir.Body
    own: ir.Body
    is_guarded: bool
    has_uniform_operator: bool
    # Whether it starts from its operator's identity, and each call combines its own initial value afterwards.
    starts_late: bool

    def value(self, builder: Builder, fold: InnerFold, total: Value) -> Value:
        if not self.starts_late:
            return total
        state = self.combiner.algebra.state
        initial = builder.convert(fold.initial, state, checked=False)
        return builder.convert(builder.call(fold.operator, initial, total), state, checked=False)


_Handler: TypeAlias = Callable[[CallPath, InnerFold, Staged, list[_Leg]], Value | None]
# The body that the procedure is emitted into, the length of the path to it, and what is done at its folds.
_interceptions: WeakKeyDictionary[Builder, tuple[ir.Body, int, _Handler] | None] = WeakKeyDictionary()


def total_of(builder: Builder, fold: InnerFold, source: Staged) -> Value:
    """The value of any fold inside a procedure, whose elements are those of `source`."""
    if interception := _interceptions.get(builder):
        body, depth, handle = interception
        legs = _legs(body, builder.scope.body)
        if legs is not None and (total := handle(builder.path[depth:], fold, source, legs)):
            return total
    return fold_inside(builder, fold)


@contextmanager
def _intercepted(builder: Builder, handle: _Handler) -> Iterator[None]:
    outer = _interceptions.get(builder)
    _interceptions[builder] = builder.scope.body, len(builder.path), handle
    try:
        yield
    finally:
        _interceptions[builder] = outer


def survey(builder: Builder, call: EmitCall) -> tuple[Value, list[SharedFold]]:
    """In a trial: the procedure's value, with stand-ins for the totals; and its folds, in order.

    It is refused if some fold is better flattened in another way.
    """
    folds: list[SharedFold] = []

    def handle(site: CallPath, fold: InnerFold, source: Staged, legs: list[_Leg]) -> Value | None:
        route = Route(builder, fold, source, legs)
        if balance.is_short(route.length):
            return None
        combiner = fold.combiner(builder)
        if builder.lessons.changed:
            raise DeadEnd  # The total's type may yet change, and what follows must not learn from it.
        if not combiner or not combiner.algebra.is_associative:
            raise builder.refusal("the operator of a fold is not known to be associative")
        if len(folds) == _MOST_FOLDS or any(each.site == site for each in folds):
            raise builder.refusal("the procedure makes too many folds")
        folds.append(_examined(builder, site, route, combiner))
        return folds[-1].value(builder, fold, any_value(builder, combiner.algebra.state))

    with _intercepted(builder, handle):
        return call(), folds


def _examined(builder: Builder, site: CallPath, route: Route, combiner: Combiner) -> SharedFold:
    index, guards, uniform = Var(S64), route.guards(True), builder.unit.spelled.keys()
    element = route.part(lambda _: route.source.read(builder, Place(None, index)))
    if element.inputs(route.length) <= {index, *uniform}:
        raise builder.refusal("all calls make the same fold, so it need be made only once")
    body = _body(element.with_checks(guards))
    is_long = measures.cost([each for each in body if each not in element.own]) > MOST_REPEATED
    if is_long or builder.unit.prints:
        raise builder.refusal("the code before a fold is too much to repeat for each element")
    sample, total = (any_value(builder, each) for each in (combiner.algebra.element, combiner.accumulator))
    parts = [
        route.part(lambda _: combiner.start(builder, route.initial)),
        route.part(lambda _: combiner.term(builder, route.operator, sample)),
        route.part(lambda _: combiner.combine(builder, route.operator, total, total)),
    ]
    given = {*uniform, *builder.leaves(sample), *builder.leaves(total)}
    is_start_uniform, *others = [part.stands_alone(bool(guards)) and part.inputs() <= given for part in parts]
    algebra = combiner.algebra
    is_monoid = algebra.is_separable and algebra.is_direct and not (algebra.can_overflow or algebra.minds_nan)
    is_late = is_monoid and not is_start_uniform
    is_uniform = all(others) and (is_start_uniform or is_late)
    return SharedFold(
        site,
        combiner,
        route.length,
        route.initial,
        index,
        body,
        element.own,
        bool(guards),
        is_uniform,
        is_late,
    )


def _giving(builder: Builder, folds: Sequence[SharedFold], totals: Sequence[Value]) -> _Handler:
    known = {each.site: (each, total) for each, total in zip(folds, totals, strict=True)}
    return lambda site, fold, *_: (
        known[site][0].value(builder, fold, known[site][1]) if site in known else None
    )


def with_totals(
    builder: Builder, call: EmitCall, folds: Sequence[SharedFold], totals: Sequence[Value]
) -> Value:
    """The procedure's value, given the totals of all its folds."""
    with _intercepted(builder, _giving(builder, folds, totals)):
        return call()


def route_to(
    builder: Builder, call: EmitCall, folds: Sequence[SharedFold], totals: Sequence[Value]
) -> Route | None:
    """To the first fold that has no total. None if, with these arguments, no call comes there."""
    unknown = [any_value(builder, fold.combiner.algebra.state) for fold in folds[len(totals) :]]
    give, wanted = _giving(builder, folds, [*totals, *unknown]), folds[len(totals)]
    routes: list[Route] = []

    def handle(site: CallPath, fold: InnerFold, source: Staged, legs: list[_Leg]) -> Value | None:
        if site == wanted.site:
            routes.append(Route(builder, fold, source, legs))
            if wanted.starts_late:
                routes[-1].initial = wanted.combiner.algebra.identity(builder)
        return give(site, fold, source, legs)

    # It goes on to the end, since a later `set!` may widen a variable's type.
    outer = builder.scope
    builder.scope = outer.nested([])
    try:
        with _intercepted(builder, handle), suppress(DeadEnd):
            call()
    finally:
        builder.scope = outer
    return routes[0] if routes else None
