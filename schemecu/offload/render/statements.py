"""A function's body as C statements.

A value that is used once, close by, goes into the expression that uses it, and a block that only chooses
a value becomes `?:`, `&&` or `||`. Whatever has a name in Scheme keeps it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from schemecu.offload import ir
from schemecu.offload.failures import wide_integer, with_types
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.ranges.analysis import Facts
from schemecu.offload.render import expressions, operations
from schemecu.offload.render.expressions import ATOM, INT, LONG, Expression, cast, holder, negated, words_in
from schemecu.offload.render.listing import Listing
from schemecu.offload.render.names import Names, c_type
from schemecu.offload.render.usage import Usage, padded_bytes
from schemecu.offload.types import NOTHING, StructType, leaf_types
from schemecu.values.scalars import BOOL, C128, F64, S32, S64, U64, ScalarType

if TYPE_CHECKING:
    from schemecu.offload.arguments import Arguments

_LONGEST_INLINED = 80
_TILE_TURNS = range(64, 129)
_MOST_UNROLLED, _MOST_CASES = 8192, 32


@dataclass
class _Nest:
    """A block being written, with the loops open in it and the labels that jumps out of them need."""

    loops: list[ir.Loop] = field(default_factory=list)
    labels: dict[ir.Loop | None, str] = field(default_factory=dict)


class Context(NamedTuple):
    """What a function is written with. `arguments.sites` gains those of its checks."""

    listing: Listing
    facts: Facts
    usage: Usage
    names: Names
    arguments: Arguments


class BodyWriter:
    """`given` has the C for the function's parameters."""

    def __init__(self, context: Context, given: dict[Value, Expression]) -> None:
        self._listing, self._facts, self._usage, self._names, arguments = context
        self._spelled = arguments.spelled | given
        self._sites = arguments.sites
        self._outputs = arguments.outputs
        self._waiting: dict[Var, Expression] = {}
        self._nest = _Nest()
        self._give_up = "return;"
        # Arithmetic has too many checks for each to have a copy. Once there is one call, others cost nothing.
        checks_arithmetic = any(isinstance(check, ir.Let) for check in self._usage.checks)
        self._report = "scm::fail_out_of_line" if checks_arithmetic else "scm::fail"

    def write(self, function: ir.Function) -> None:
        result_type = function.result_type
        if result_type != NOTHING:
            self._give_up = "return {};"
        self._declare_buffers()
        for variable in self._escaping():
            self._declare(variable, None)
        self._body(function.body)
        if result_type != NOTHING:
            pairs = zip(function.results, leaf_types(result_type), strict=True)
            text = ", ".join(cast(self._take(value), leaf.c_name).text for value, leaf in pairs)
            is_struct = isinstance(result_type, StructType)
            self._listing.add(f"return {c_type(result_type)}{{{text}}};" if is_struct else f"return {text};")

    # Variables.

    def _declare_buffers(self) -> None:
        """Shared vectors are aligned so that one instruction can read several neighbouring elements."""
        pool, offset = self._usage.dynamic_shared_bytes, 0
        if pool:
            self._listing.add("extern __shared__ __align__(16) char Shared[];")
        for buffer in self._usage.buffers:
            if not isinstance(buffer.length, Const):
                continue
            name, element = self._names.fresh(buffer.name or buffer.space), buffer.element.c_name
            self._spelled[buffer] = Expression(name, "")
            if buffer.space == "shared" and pool:
                self._listing.add(f"{element} *{name} = ({element} *)(Shared + {offset});")
                offset += padded_bytes(buffer)
            else:
                space = "__shared__ __align__(16) " if buffer.space == "shared" else ""
                self._listing.add(f"{space}{element} {name}[{max(buffer.length.value, 1)}];")

    def _escaping(self) -> list[Var]:
        return list(self._usage.escaping)

    def _holder(self, variable: Var) -> str:
        return holder(variable.type, self._facts.ranges.get(variable))

    def _declare(self, variable: Var, value: Expression | None, at: ir.Statement | None = None) -> None:
        """Gives a variable a value, or none yet, declaring it if that is still to do."""
        declaration = ""
        if variable not in self._spelled:
            self._spelled[variable] = Expression(self._names.fresh(variable.name), self._holder(variable))
            declaration = f"{self._holder(variable)} "
        elif value is None:
            return
        assignment = f" = {value.text}" if value else ""
        self._listing.add(
            f"{declaration}{self._spelled[variable].text}{assignment};", at.position if at else None
        )

    def _take(self, scalar: Scalar) -> Expression:
        if isinstance(scalar, Const):
            return expressions.literal(scalar)
        assert isinstance(scalar, Var)
        return self._waiting.pop(scalar, None) or self._spelled[scalar]

    def _is_used_once_nearby(self, variable: Var) -> bool:
        return self._usage.counts[variable] == 1 and variable not in self._usage.used_below

    def _define(self, variable: Var, value: Expression, at: ir.Statement) -> None:
        is_nameless = not variable.name or variable.type is BOOL
        if is_nameless and self._is_used_once_nearby(variable) and len(value.text) <= _LONGEST_INLINED:
            self._waiting[variable] = value
        else:
            self._declare(variable, value, at)

    def _flush(self, only_reads: bool = False) -> None:
        """Evaluates what is waiting to be used, before a write or a jump could change its meaning."""
        for variable, value in list(self._waiting.items()):
            if value.reads or not only_reads:
                self._declare(variable, self._take(variable), variable.definition)

    # Statements.

    def _body(self, body: ir.Body) -> None:
        for statement in self._usage.needed(body):
            self._statement(statement)

    def _statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Let():
                self._let(statement)
            case ir.Assign():
                value = self._take(statement.value)
                self._flush(only_reads=True)
                self._declare(statement.cell, value, statement)
            case ir.Check():
                self._check(statement)
            case ir.Block():
                self._block(statement)
            case ir.If():
                self._if(statement)
            case ir.Loop():
                self._loop(statement)
            case ir.Exit():
                self._move(statement.values)
                self._jump(None)
            case ir.Repeat():
                self._move(statement.values)
                self._jump(statement.loop)

    def _operation(self, let: ir.Let) -> Expression:
        operands, ranges = [self._take(each) for each in let.operands], self._facts.operands[let]
        if let.buffer is None:
            return operations.operation(let, operands, self._facts)
        index = cast(operands[0], LONG) if words_in(operands[0].type) > 1 else operands[0]
        if ranges[0] and ranges[0].fits(S32):
            index = cast(operands[0], INT)
        name, element = self._spelled[let.buffer].text, let.buffer.element.c_name
        if let.op == "load":
            return Expression(f"{name}[{index.text}]", element, reads=True)
        if let.op == "store":
            value = cast(operands[1], element) if let.buffer.element.kind == "complex" else operands[1]
            return Expression(f"{name}[{index.text}] = {value.text}", element)
        others = [cast(each, scalar.type.c_name) for each, scalar in zip(operands, let.operands, strict=True)]
        return expressions.call(let.op, [Expression(name, ""), index, *others[1:]], element)

    def _let(self, let: ir.Let) -> None:
        if self._facts.is_checked(let):
            assert let.overflow
            test = operations.overflow_test(let, [self._take(each) for each in let.operands], self._facts)
            self._fail_unless(test, let.overflow, let.operands, let)
        value = self._operation(let)
        if let.effect != "acts":
            assert let.target
            self._define(let.target, value, let)
            return
        self._flush(only_reads=True)
        if let.target in self._usage.live:
            self._declare(let.target, value, let)
        else:
            self._listing.add(f"{value.text};", let.position)

    def _check(self, check: ir.Check) -> None:
        test = self._take(check.test) if isinstance(check.test, Var) else None
        self._fail_unless(test, check.site, check.values, check)

    def _fail_unless(
        self, test: Expression | None, site: ir.Site, values: Sequence[Scalar], at: ir.Statement
    ) -> None:
        reported = [_reported(self._take(each), each.type) for each in values]
        self._sites.append(with_types(site, [type_ for type_, _ in reported]))
        arguments = ["status", str(len(self._sites) - 1), *(text for _, text in reported), *self._outputs]
        failure = self._failure(arguments, not isinstance(at, ir.Check) or at.leaves)
        if test:
            failure = f"if (SCM_UNLIKELY({negated(test).text})) {{ {failure} }}"
        self._listing.add(failure, at.position)

    def _failure(self, arguments: list[str], leaves: bool) -> str:
        return f"{self._report}({', '.join(arguments)});" + f" {self._give_up}" * leaves

    def _block(self, block: ir.Block) -> None:
        results = [each for each in block.results if each in self._usage.live]
        if self._is_expression(block):
            self._define(results[0], self._expression(block.body, results[0]), block)
            return
        for result in results:
            self._declare(result, None)
        outer, self._nest = self._nest, _Nest()
        self._body(block.body)
        if None in self._nest.labels:
            self._listing.add(f"{self._nest.labels[None]}:;")
        self._nest = outer

    def _is_expression(self, block: ir.Block) -> bool:
        results = [each for each in block.results if each in self._usage.live]
        return len(results) == 1 and self._only_chooses(block.body, results[0])

    def _only_chooses(self, body: ir.Body, result: Var) -> bool:
        *steps, last = self._usage.needed(body)
        if not self._are_inlinable(steps):
            return False
        if isinstance(last, ir.If):
            return self._only_chooses(last.then, result) and self._only_chooses(last.otherwise, result)
        return isinstance(last, ir.Exit) and result in last.values

    def _are_inlinable(self, steps: ir.Body) -> bool:
        for step in steps:
            if isinstance(step, ir.Block) and self._is_expression(step):
                target = next(each for each in step.results if each in self._usage.live)
            elif isinstance(step, ir.Let) and step.target and step.effect != "acts":
                if self._facts.is_checked(step):
                    return False
                target = step.target
            else:
                return False
            if not self._is_used_once_nearby(target) or (target.name and target.type is not BOOL):
                return False
        return True

    def _inline(self, steps: ir.Body) -> None:
        for step in steps:
            if isinstance(step, ir.Block):
                target = next(each for each in step.results if each in self._usage.live)
                self._waiting[target] = self._expression(step.body, target)
            elif isinstance(step, ir.Let) and step.target:
                self._waiting[step.target] = self._operation(step)

    def _expression(self, body: ir.Body, result: Var) -> Expression:
        *steps, last = self._usage.needed(body)
        self._inline(steps)
        if isinstance(last, ir.Exit):
            return cast(self._take(last.values[result]), self._holder(result))
        assert isinstance(last, ir.If)
        test = self._take(last.test)
        return expressions.conditional(
            test, *(self._expression(arm, result) for arm in (last.then, last.otherwise))
        )

    def _if(self, statement: ir.If, opening: str = "if") -> None:
        test, listing = self._take(statement.test), self._listing
        self._flush()
        first, second = statement.then, statement.otherwise
        if self._is_empty(first) or (self._leaves(second) and not self._leaves(first)):
            test, first, second = negated(test), second, first
        with listing.indented(f"{opening} ({test.text}) {{", statement.position):
            self._body(first)
        *steps, last = self._usage.needed(second)
        if self._nest.loops and self._leaves(first) and opening == "if":
            self._body(second)
        elif isinstance(last, ir.If) and self._are_inlinable(steps):
            listing.take_back("}")
            self._inline(steps)
            self._if(last, "} else if")
        elif not self._is_empty(second):
            listing.take_back("}")
            with listing.indented("} else {"):
                self._body(second)

    def _is_empty(self, body: ir.Body) -> bool:
        match self._usage.needed(body):
            case [ir.Exit(values=values)]:
                return not self._nest.loops and not self._usage.moves(values)
        return False

    def _leaves(self, body: ir.Body) -> bool:
        """Whether the C for a body in a loop never gets to its end."""
        last, loops = body[-1], self._nest.loops
        if isinstance(last, ir.If):
            return self._leaves(last.then) and self._leaves(last.otherwise)
        if isinstance(last, ir.Repeat):
            return last.loop is not loops[-1]
        return bool(loops) and isinstance(last, ir.Exit | ir.Check)

    def _loop(self, loop: ir.Loop) -> None:
        initial = {each: self._take(value) for each, value in self._usage.moves(loop.initial).items()}
        self._flush()
        for variable, value in initial.items():
            self._declare(variable, value)
        header, watch, body = "for (;;) {", "", loop.body
        if self._usage.checks and self._usage.waits_on_others(loop):
            turn = self._names.fresh("turn")
            header = f"for (unsigned {turn} = 1;; ++{turn}) {{"
            is_stranded = f"scm::is_stranded({', '.join(['status', turn, *self._outputs])})"
            watch = f"if (SCM_UNLIKELY({is_stranded})) {self._give_up}"
        elif split := self._as_while(loop):
            header, body = f"while ({split[0].text}) {{", split[1]
        if pragma := self._unrolling(loop):
            self._listing.add(pragma)
        start = self._listing.mark()
        self._nest.loops.append(loop)
        with self._listing.indented(header):
            if watch:
                self._listing.add(watch)
            self._body(body)
        self._nest.loops.pop()
        if loop in self._nest.labels:
            self._listing.prefix(start, f"{self._nest.labels[loop]}: ")

    def _unrolling(self, loop: ir.Loop) -> str:
        return "#pragma unroll" if self._is_worth_unrolling(loop) else ""

    def _is_worth_unrolling(self, loop: ir.Loop) -> bool:
        """Whether it is straight arithmetic over a tile, or has few turns and looks its counter up.

        CUDA unrolls only shorter loops by itself.
        """
        statements = list(ir.walk(loop.body))
        branches = sum(isinstance(each, ir.If | ir.Loop) for each in statements)
        acts = any(isinstance(each, ir.Let) and each.effect == "acts" for each in statements)
        counters = {v: self._facts.ranges.get(v) for v, x in loop.initial.items() if isinstance(x, Const)}
        turns = {v: each.high - each.low for v, each in counters.items() if each}
        turns = {v: count for v, count in turns.items() if count * len(statements) <= _MOST_UNROLLED}
        if branches == 1 and not acts and any(count in _TILE_TURNS for count in turns.values()):
            return True
        checks = sum(isinstance(each, ir.Check) and each in self._usage.live for each in statements)
        # Copies of many checks are slow to compile.
        if checks > 2 or any(isinstance(each, ir.Loop) for each in statements):
            return False
        lets = [each for each in statements if isinstance(each, ir.Let) and each.op in ("eq", "load")]
        uses = (sum(v in let.operands for let in lets) for v, count in turns.items() if count <= _MOST_CASES)
        # One of them may be the test of the loop's end.
        return max(uses, default=0) > 1

    def _as_while(self, loop: ir.Loop) -> tuple[Expression, ir.Body] | None:
        """The test and the rest, if the loop starts with a test on which it does nothing but end."""
        *steps, last = self._usage.needed(loop.body)
        if not isinstance(last, ir.If) or self._nest.loops or not self._are_inlinable(steps):
            return None
        for ending, rest in ((last.then, last.otherwise), (last.otherwise, last.then)):
            if self._is_empty(ending):
                self._inline(steps)
                test = self._take(last.test)
                return (negated(test) if ending is last.then else test), rest
        return None

    def _move(self, values: dict[Var, Scalar]) -> None:
        """Assigns all at once: a variable changes only after each expression that mentions it."""
        moves = {each: self._take(value) for each, value in self._usage.moves(values).items()}
        while moves:
            free = [each for each in moves if not _is_mentioned(self._spelled[each].text, each, moves)]
            variable = free[0] if free else next(iter(moves))
            if free:
                self._declare(variable, moves.pop(variable))
                continue
            saved = Var(variable.type, f"next-{variable.name}")
            if variable in self._facts.ranges:
                self._facts.ranges[saved] = self._facts.ranges[variable]
            self._declare(saved, moves[variable])
            del moves[variable]
            moves[variable] = self._spelled[saved]

    def _jump(self, target: ir.Loop | None) -> None:
        """To the top of a loop, or the end of the block. The end of any body is the end of its loop's."""
        loops = self._nest.loops
        depth = len(loops) - (loops.index(target) + 1 if target else 0)
        if depth == 1:
            self._listing.add("break;")
        elif depth > 1:
            if target not in self._nest.labels:
                self._nest.labels[target] = self._names.fresh("again" if target else "done")
            self._listing.add(f"goto {self._nest.labels[target]};")


def _reported(value: Expression, type_: ScalarType) -> tuple[ScalarType, str]:
    """The type in which a failure's record holds a value, and the C for its words."""
    if (words := words_in(value.type)) > 1:
        return wide_integer(words), ", ".join(f"{value.within(ATOM)}.word[{k}]" for k in range(words))
    if type_.kind == "complex":
        whole = value if value.type == C128.c_name else cast(value, type_.c_name)
        return C128, ", ".join(f"(double){whole.within(ATOM)}.{part}" for part in ("re", "im"))
    held = F64 if type_.kind == "float" else U64 if value.type == U64.c_name else S64
    return BOOL if type_ is BOOL else held, cast(value, held.c_name).text


def _is_mentioned(name: str, variable: Var, moves: Mapping[Var, Expression]) -> bool:
    pattern = re.compile(rf"\b{name}\b")
    return any(pattern.search(value.text) for other, value in moves.items() if other is not variable)
