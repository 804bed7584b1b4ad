"""Makes sure that a loop with a `reduce` clause gives what it would give in sequence.

Each iteration starts its variables at their identities. That is right only if the iteration turns a
variable's value `t` into `(OP t x)`, where `x` and all else that the iteration does are independent of `t`.
So each value that comes from `t` is followed through the IR. It must stay a partial total, or be the
comparison in a form such as `(when (> x t) (set! t x))`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schemecu.offload import ir
from schemecu.offload.dependence import Dependence
from schemecu.offload.emitter import FALSE
from schemecu.offload.ir import Const, Scalar, Var
from schemecu.offload.reductions import OPERATORS, Reduction, Updates
from schemecu.offload.refusals import Refusal
from schemecu.values.position import Position
from schemecu.values.scalars import BOOL, U64

# The operations in which a total may only be the first operand.
_ONE_SIDED = ("sub", "div", "shl")
_DEEPEST_MATCH = 4


class Variable(NamedTuple):
    """`first` is its value as an iteration starts, and `last` as it ends."""

    name: str
    reduction: Reduction
    first: Var
    last: Scalar


class _Comparison(NamedTuple):
    """A boolean that is `wins_if` only if `candidate` beats `total`, and else ignores the total."""

    total: Scalar
    candidate: Scalar
    wins_if: bool


def verify(function: ir.Function, variables: Sequence[Variable], position: Position) -> list[Updates]:
    """Raises a refusal, or adds to the function the checks that only a run can make."""
    dependence = Dependence([function])
    return [_Verifier(function, dependence, each, variables, position).updates for each in variables]


class _Verifier:
    def __init__(
        self,
        function: ir.Function,
        dependence: Dependence,
        variable: Variable,
        variables: Sequence[Variable],
        position: Position,
    ) -> None:
        self._variable = variable
        self._operator = OPERATORS[variable.reduction.operator]
        self._position = position
        self._derived = dependence.derived_from(variable.first)
        # Loop variables, results and cells are taken for totals, and each value given to them is verified.
        self._totals: set[Scalar] = {x for x in self._derived if not x.definition and x.type is not BOOL}
        self._totals.add(variable.first)
        self._comparisons: dict[Scalar, _Comparison] = {}
        # The copies that were made of each cell since it was last assigned.
        self._current: dict[Scalar, set[Scalar]] = defaultdict(set)
        # The moves in which a candidate takes a total's place, or a conjunction gets its value.
        self._chosen: set[tuple[ir.Statement, Var]] = set()
        # The totals to which the operator has been applied on every path.
        self._operated: set[Scalar] = set()
        self._dependence = dependence
        self._results = [each.last for each in variables]
        self.updates = Updates()
        for other in variables:
            if other is not variable and other.last in self._derived:
                raise self._misuse(self._mixing(function, other), variable.first)
        self._body(function.body)
        if variable.last not in self._totals:
            raise self._misuse(getattr(variable.last, "definition", None), variable.last)
        self.updates = self.updates._replace(always_operates=variable.last in self._operated)

    def _body(self, body: ir.Body) -> None:
        for statement in list(body):
            match statement:
                case ir.Let():
                    self._let(statement, body)
                case ir.Assign():
                    self._move(statement, statement.cell, statement.value)
                    self._current[statement.cell].clear()
                    if statement.value not in self._operated:
                        self._operated.discard(statement.cell)
                    elif self._dependence.around[statement] is None:
                        self._operated.add(statement.cell)
                case ir.Exit(values=values) | ir.Repeat(values=values) | ir.Loop(initial=values):
                    for target, value in values.items():
                        self._move(statement, target, value)
                case ir.If() if statement.test in self._comparisons:
                    self._selection(statement, self._comparisons[statement.test])
                case ir.If() if statement.test in self._derived:
                    raise self._misuse(statement, statement.test)
            if isinstance(statement, ir.Loop):
                for each in _assignments(statement.body):
                    self._current[each.cell].clear()
            for inner in _bodies(statement):
                self._body(inner)

    def _let(self, let: ir.Let, body: ir.Body) -> None:
        derived = [each for each in let.operands if each in self._derived]
        if derived and (let.effect == "acts" or let.buffer):
            raise self._misuse(let, derived[0])
        if not derived or let.target is None:
            return
        if any(each.type is U64 for each in let.operands):
            self._note(let, meets_u64=True)
        if let.op in ("copy", "convert") and derived[0] in self._operated:
            self._operated.add(let.target)
        if let.op == "not" and (known := self._comparisons.get(derived[0])):
            self._comparisons[let.target] = known._replace(wins_if=not known.wins_if)
        elif not self._totals.issuperset(map(_compared, derived) if let.op in ("lt", "le") else derived):
            return
        elif let.op == "copy":
            self._totals.add(let.target)
            self._current[derived[0]].add(let.target)
        elif let.op == "convert" and let.target.type.part.size == derived[0].type.part.size == 8:
            self._totals.add(let.target)
        elif self._applies_operator(let, derived):
            self._totals.add(let.target)
            self._operated.add(let.target)
            self._note(let, operates=True)
        elif let.op in ("lt", "le") and len(derived) == 1 and self._operator.operations[0] in ("min", "max"):
            self._compare(let, derived[0], body)

    def _applies_operator(self, let: ir.Let, totals: Sequence[Scalar]) -> bool:
        if let.op not in self._operator.operations or (len(totals) > 1 and not self._operator.is_idempotent):
            return False
        return let.op not in _ONE_SIDED or let.operands[0] is totals[0]

    def _compare(self, let: ir.Let, operand: Scalar, body: ir.Body) -> None:
        assert let.target
        is_total_lesser = let.operands[0] is operand
        total, candidate = operand, let.operands[is_total_lesser]
        if excess := _excess(operand):
            (candidate, total), is_total_lesser = excess.operands, not is_total_lesser
        wins_if = is_total_lesser == (self._variable.reduction.operator == "max")
        self._comparisons[let.target] = _Comparison(total, candidate, wins_if)
        self._note(let, compares=True, replaces_nan=self.updates.replaces_nan or not wins_if)
        if not wins_if and candidate.type.kind == "float":
            problem = "this comparison lets {} replace it, so the result would depend on the order"
            self._check(body, let, "eq", (candidate, candidate), problem, candidate)

    def _move(self, statement: ir.Statement, target: Var, value: Scalar) -> None:
        if (statement, target) in self._chosen or (target in self._totals and value in self._totals):
            return
        is_flag = isinstance(value, Const) and value.value != self._variable.reduction.identity
        if target in self._totals and is_flag and self._operator.is_idempotent:
            assert isinstance(value, Const)
            self._note(statement, constants=self.updates.constants | {value.value})
        elif target.type is BOOL and value in self._comparisons and not isinstance(statement, ir.Assign):
            self._conjoin(statement, target, self._comparisons[value])
        elif target in self._totals or value in self._derived:
            raise self._misuse(statement, value)

    def _note(self, statement: ir.Statement, **changes: object) -> None:
        """Setting a variable to a constant gives the same in any order only if nothing else changes it."""
        updates = self.updates = self.updates._replace(**changes)  # type: ignore[arg-type]
        if len(updates.constants) + (updates.operates or updates.compares) > 1:
            raise self._misuse(statement, FALSE)

    # Comparisons.

    def _conjoin(self, statement: ir.Statement, result: Var, comparison: _Comparison) -> None:
        """The result of an `and` that has the comparison among its tests."""
        known = self._comparisons.setdefault(result, comparison)
        ways = [each for each in self._dependence.given[result] if each != FALSE]
        if known != comparison or len(ways) > 1 or not isinstance(statement, ir.Exit) or not known.wins_if:
            raise self._misuse(statement, result)
        self._derived |= self._dependence.derived_from(result)

    def _selection(self, branch: ir.If, comparison: _Comparison) -> None:
        """The two arms may differ only in that one may put the candidate in the total's place."""
        winning, losing = (branch.then, branch.otherwise)[:: 1 if comparison.wins_if else -1]
        kept = losing[-1]
        acts = [x for x in ir.walk(winning + losing) if isinstance(x, ir.Let) and x.effect == "acts"]
        if acts or _assignments(losing) or not isinstance(kept, ir.Exit | ir.Repeat):
            raise self._misuse(acts[0] if acts else branch, branch.test)
        for body, statement in _statements(winning):
            if isinstance(statement, ir.Assign) and self._has_effect(statement.cell):
                if not self._is_current(comparison.total, statement.cell):
                    raise self._misuse(statement, branch.test)
                self._take(body, statement, statement.cell, statement.value, comparison)
        for body in _ends(winning):
            if not isinstance(jump := body[-1], ir.Check):
                if type(jump) is not type(kept) or getattr(jump, "loop", None) is not getattr(
                    kept, "loop", None
                ):
                    raise self._misuse(branch, branch.test)
                assert isinstance(jump, ir.Exit | ir.Repeat)
                self._compare_jumps(body, jump, kept, comparison)

    def _compare_jumps(
        self, body: ir.Body, jump: ir.Exit | ir.Repeat, kept: ir.Exit | ir.Repeat, comparison: _Comparison
    ) -> None:
        for target in jump.values | kept.values:
            new, old = jump.values.get(target, FALSE), kept.values.get(target, FALSE)
            if _is_same(new, old) or not self._has_effect(target):
                continue
            if target.type is BOOL and old == FALSE and new not in self._derived:
                self._conjoin(jump, target, comparison._replace(wins_if=True))
                self._chosen.add((jump, target))
            elif _is_same(old, comparison.total) or self._is_copy(old, comparison.total):
                self._take(body, jump, target, new, comparison)
            else:
                raise self._misuse(jump, comparison.total)

    def _has_effect(self, variable: Var) -> bool:
        """A float's exactness may go along with the candidate, if checks alone read it."""
        if variable.name != ir.EXACTNESS:
            return True
        used = set(self._results)
        for statement in self._dependence.around:
            if isinstance(statement, ir.If):
                used.add(statement.test)
            elif isinstance(statement, ir.Let) and statement.effect == "acts":
                used.update(statement.operands)
        return variable in self._derived or not used.isdisjoint(self._dependence.derived_from(variable))

    def _is_current(self, total: Scalar, cell: Scalar) -> bool:
        return total in self._current[cell]

    def _is_copy(self, value: Scalar, total: Scalar) -> bool:
        let = value.definition if isinstance(value, Var) else None
        return bool(let and let.op == "copy" and self._is_current(total, let.operands[0]))

    def _take(
        self, body: ir.Body, statement: ir.Statement, target: Var, value: Scalar, comparison: _Comparison
    ) -> None:
        """The candidate may be computed again, even by other means, so a run compares the two."""
        if value in self._derived:
            raise self._misuse(statement, value)
        self._chosen.add((statement, target))
        source = value.definition if isinstance(value, Var) else None
        widened = source.operands[0] if source and source.op == "convert" else value
        if comparison.candidate not in (value, widened):
            problem = "it is compared with {} and then set to {}, so the result would depend on the order"
            operands = comparison.candidate, value
            self._check(body, statement, "eq", operands, problem, *operands)

    # Errors.

    def _check(
        self,
        body: ir.Body,
        before: ir.Statement,
        op: str,
        operands: tuple[Scalar, Scalar],
        problem: str,
        *values: Scalar,
    ) -> None:
        test, position = Var(BOOL), before.position
        test.definition = ir.Let(position, test, op, operands)
        message = f"parallel-for: reduce {self._variable.name}: {problem}"
        calls = (("parallel-for", self._position),)
        site = ir.Site(message, tuple(each.type for each in values), self._hint(), position, calls)
        place = body.index(before)
        body[place:place] = test.definition, ir.Check(position, test, site, values)

    def _mixing(self, function: ir.Function, other: Variable) -> ir.Let | None:
        """The first operation that has both this variable and another."""
        theirs = self._dependence.derived_from(other.first)
        lets = (each for each in ir.walk(function.body) if isinstance(each, ir.Let) and each.target in theirs)
        return next((let for let in lets if (self._derived - theirs).intersection(let.operands)), None)

    def _misuse(self, statement: ir.Statement | None, value: Scalar) -> Refusal:
        name, operator = self._variable.name, self._variable.reduction.operator
        if value in self._totals or value in self._comparisons:
            problem = f"the body uses {name}, whose value so far depends on the order of the iterations"
        elif value in self._derived:
            problem = f"{name} is reduced with {operator}, but the body computes something else from it"
        else:
            problem = f"{name} is reduced with {operator}, but the body replaces its value"
        position = (statement and statement.position) or self._position
        error = Refusal(f"parallel-for: {problem}", hint=self._hint(), position=position)
        error.backtrace = [("parallel-for", self._position)]
        return error

    def _hint(self) -> str:
        name, operator = self._variable.name, self._variable.reduction.operator
        return (
            f"only update it, as in (set! {name} ({operator} {name} X)); array-scan gives running totals, "
            "and array-fold takes other operators, such as one that keeps the place of a maximum"
        )


def _excess(value: Scalar) -> ir.Let | None:
    """An integer is compared with a float by the sign of their difference."""
    let = value.definition if isinstance(value, Var) else None
    return let if let and let.op == "scm::excess" else None


def _compared(value: Scalar) -> Scalar:
    return excess.operands[1] if (excess := _excess(value)) else value


def _bodies(statement: ir.Statement) -> Sequence[ir.Body]:
    if isinstance(statement, ir.If):
        return statement.then, statement.otherwise
    return (statement.body,) if isinstance(statement, ir.Block | ir.Loop) else ()


def _statements(body: ir.Body) -> list[tuple[ir.Body, ir.Statement]]:
    """Every statement, with the list that it stands in."""
    nested = [pair for each in body for inner in _bodies(each) for pair in _statements(inner)]
    return [(body, each) for each in body] + nested


def _assignments(body: ir.Body) -> list[ir.Assign]:
    return [each for each in ir.walk(body) if isinstance(each, ir.Assign)]


def _ends(body: ir.Body) -> Iterator[ir.Body]:
    """The lists of statements in which its paths end."""
    if isinstance(last := body[-1], ir.If):
        yield from (*_ends(last.then), *_ends(last.otherwise))
    else:
        yield body


def _is_same(first: Scalar, second: Scalar, depth: int = _DEEPEST_MATCH) -> bool:
    if not (isinstance(first, Var) and isinstance(second, Var)) or first is second:
        return first == second
    one, other = first.definition, second.definition
    if not (
        depth and one and other and one.effect == "pure" and (one.op, first.type) == (other.op, second.type)
    ):
        return False
    return all(_is_same(*pair, depth - 1) for pair in zip(one.operands, other.operands, strict=True))
