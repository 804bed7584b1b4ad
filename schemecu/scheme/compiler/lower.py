"""Lowers core code to the compiler's tree, inlining primitives and small top-level procedures.

(let-values (((q) (second x))) (+ q 1 2))   =>   (let ((q x.cdr.car)) (q + 1) + 2)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from schemecu.scheme import core
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.inlinable import locals_of
from schemecu.scheme.compiler.inlines import inline
from schemecu.scheme.compiler.letrec import fix_letrec
from schemecu.scheme.compiler.linking import Linker, python_name
from schemecu.scheme.compiler.primitives import inline_builtin, inline_record
from schemecu.scheme.compiler.typed_inlines import inline_typed
from schemecu.scheme.runtime.global_names import EVALUATOR_HOME
from schemecu.toolchain.shipped import STDLIB
from schemecu.values.atoms import symbol
from schemecu.values.data import String
from schemecu.values.errors import SchemeError
from schemecu.values.position import Position

TOP_LEVEL = "top level"
# Python cannot compile a deep tree, so conditionals past this depth go into a function of their own.
_DEEPEST_IF = 50
_DEEPEST_INLINING = 4
# The standard library's loops sit inside small wrappers, so they may go further.
_DEEPEST_LIBRARY_INLINING = 6
_MOST_SHOWN = 40


class Lowering:
    def __init__(self, linker: Linker) -> None:
        self.linker = linker
        self.locals: dict[core.Local, ir.Var | ir.Const | core.Reference] = {}
        # For a variable of a `letrec` being lowered: the uses of each value so far, and its own index.
        self.recursive: dict[ir.Var, tuple[list[set[int]], int]] = {}
        self.procedure = TOP_LEVEL
        self.inlined_at: ir.Places = ()
        self.inlining: list[core.Node] = []
        # The variables that a backtrace would show: here, and at each place so far.
        self.scope: tuple[ir.Var, ...] = ()
        self.scopes: ir.Scopes = {}
        self.depth = 0
        self.methods: dict[type, Callable[[Any], ir.Node]] = {
            core.Constant: lambda node: ir.Const(node.value),
            core.Reference: self._reference,
            core.Assignment: self._assignment,
            core.Definition: lambda node: linker.definition(node.variable, self.lower(node.value)),
            core.If: self._if,
            core.Lambda: self._function,
            core.CaseLambda: self._function,
            core.Let: self._let,
            core.Letrec: self._letrec,
            core.Sequence: self._sequence,
            core.Call: self._call,
        }

    def lower(self, node: core.Node) -> ir.Node:
        return self.methods[type(node)](node)

    def step(self, forms: list[core.Node], is_tail: bool) -> ir.Function:
        """A function that runs some top-level forms. Unless `is_tail`, its frame stays for backtraces."""
        function = ir.Function(TOP_LEVEL)
        body, result = self._sequence(core.Sequence(forms[0].position, tuple(forms))), ir.Var()
        function.kids = [body if is_tail else ir.Let(result, body, ir.Ref(result))]
        return function

    def _sequence(self, node: core.Sequence) -> ir.Node:
        lowered = []
        for each in node.nodes:
            self.linker.epoch = self.linker.survey.epochs.get(each, self.linker.epoch)
            lowered.append(self.lower(each))
        return ir.Seq(lowered)

    def _places(self, position: Position) -> ir.Places:
        """Code in the standard library is left out of backtraces."""
        if position.file.startswith(STDLIB):
            return self.inlined_at
        places = ((self.procedure, position.file, position.line, position.column), *self.inlined_at)
        if self.scope:
            self.scopes.setdefault(places, self.scope)
        return places

    # Variables

    def _var(self, local: core.Local) -> ir.Var:
        var = self.locals[local] = ir.Var(local.name, local)
        var.assigned = local.assigned
        is_in_stdlib = self.inlining and self.inlining[-1].position.file.startswith(STDLIB)
        if self.linker.setting.keeps_variables and local.is_written and not is_in_stdlib:
            var.is_shown = True
            self.scope = (*self.scope[-_MOST_SHOWN:], var)
        return var

    def _local(self, local: core.Local, position: Position) -> ir.Var | ir.Const | core.Reference:
        found = self.locals.get(local)
        if found is None:
            raise SchemeError(
                "a macro's transformer cannot use the local variable",
                symbol(local.name),
                kind="syntax",
                hint="it runs before that variable exists: define it at top level",
                position=position,
            )
        if isinstance(found, ir.Var) and found in self.recursive:
            uses, index = self.recursive[found]
            uses[-1].add(index)
        return found

    def _reference(self, node: core.Reference) -> ir.Node:
        if isinstance(node.variable, core.Global):
            return self.linker.reference(node.variable, self._places(node.position))
        found = self._local(node.variable, node.position)
        if isinstance(found, core.Reference):
            return self._reference(found)
        if isinstance(found, ir.Const):
            return ir.Const(found.value)
        return ir.Ref(found, self._places(node.position) if found in self.recursive else ())

    def _assignment(self, node: core.Assignment) -> ir.Node:
        variable, value = node.variable, self.lower(node.value)
        if isinstance(variable, core.Local):
            var = self._local(variable, node.position)
            assert isinstance(var, ir.Var)
            return ir.Set(var, value)
        return self.linker.assignment(variable, value, self._places(node.position))

    # Conditionals and bindings

    def _if(self, node: core.If) -> ir.Node:
        if self._checks_known_procedure(node.test):
            return self.lower(node.then)
        depth = self.depth
        if depth >= _DEEPEST_IF:
            self.depth = 0
            function = ir.Function(self.procedure)
            function.kids = [self._if(node)]
            self.depth = depth
            return ir.Call([function], ())
        self.depth += 1
        lowered = ir.If(self.lower(node.test), self.lower(node.then), self.lower(node.otherwise))
        self.depth = depth
        return lowered

    def _checks_known_procedure(self, test: core.Node) -> bool:
        """An inlined `map` checks its procedure, but a lambda that is used twice is not inlined."""
        if not (self.inlining and isinstance(test, core.Call) and test.position.file.startswith(STDLIB)):
            return False
        match test.operator, *test.operands:
            case core.Reference(variable=core.Global(key="procedure?")), core.Reference(variable=variable):
                found = self.locals.get(variable) if isinstance(variable, core.Local) else None
                return isinstance(found, core.Reference) or (
                    isinstance(found, ir.Var) and bool(found.function)
                )
        return False

    def _bind(self, names: tuple[core.Local, ...], values: list[ir.Node], body: core.Node) -> ir.Node:
        outer = self.scope
        variables = [self._var(local) for local in names]
        for var, value in zip(variables, values, strict=True):
            var.function = value if isinstance(value, ir.Function) and not var.assigned else None
        result, self.scope = self.lower(body), outer
        for var, value in zip(variables[::-1], values[::-1], strict=True):
            result = ir.Fix([var], [value], result) if var.function else ir.Let(var, value, result)
        return result

    def _let(self, node: core.Let) -> ir.Node:
        values = [self.lower(value) for _, value in node.bindings]
        return self._bind(tuple([local for local, _ in node.bindings]), values, node.body)

    def _letrec(self, node: core.Letrec) -> ir.Node:
        outer = self.scope
        variables = [self._var(local) for local, _ in node.bindings]
        uses: list[set[int]] = []
        self.recursive.update({var: (uses, index) for index, var in enumerate(variables)})
        values = []
        for _, value in node.bindings:
            uses.append(set())
            values.append(self.lower(value))
        for var in variables:
            del self.recursive[var]
        body, self.scope = self.lower(node.body), outer
        return fix_letrec(variables, values, uses, body)

    # Procedures

    def _function(self, node: core.Lambda | core.CaseLambda) -> ir.Node:
        function = self.linker.function_for(node)
        outer = self.procedure, self.depth, self.scope
        self.procedure, self.depth = function.name, 0
        if isinstance(node, core.CaseLambda):
            function.rest = ir.Var("arguments")
            function.kids = [self._dispatch(node, function.rest)]
        else:
            self._take_parameters(function, node)
        self.procedure, self.depth, self.scope = outer
        return function

    def _take_parameters(self, function: ir.Function, node: core.Lambda) -> None:
        """A parameter that is assigned is copied to a variable that may be boxed."""
        names: list[core.Local] = []
        values: list[ir.Node] = []
        for local in node.parameters:
            function.parameters.append(ir.Var(local.name) if local.assigned else self._var(local))
            if local.assigned:
                names.append(local)
                values.append(ir.Ref(function.parameters[-1]))
        if node.rest:
            function.rest = ir.Var("arguments")
            names.append(node.rest)
            values.append(
                ir.Prim(
                    inline("rest_list(a) if a else NIL", "items->list", 0), [ir.Ref(function.rest)], "to_list"
                )
            )
        function.kids = [self._bind(tuple(names), values, node.body)]

    def _spread(self, items: ir.Var, clause: core.Lambda) -> ir.Node:
        """Binds a clause's parameters to the items of a Python tuple, and lowers its body."""
        count = len(clause.parameters)
        values: list[ir.Node] = [
            ir.Prim(inline(f"a[{index}]", "item", index), [ir.Ref(items)]) for index in range(count)
        ]
        if clause.rest is None:
            return self._bind(clause.parameters, values, clause.body)
        values.append(ir.Prim(inline(f"rest_list(a[{count}:])", "items->list", count), [ir.Ref(items)]))
        return self._bind((*clause.parameters, clause.rest), values, clause.body)

    def _dispatch(self, node: core.CaseLambda, arguments: ir.Var) -> ir.Node:
        counts = _counts_taken(node)
        report: list[ir.Node] = [
            ir.Const(symbol(self.procedure)),
            ir.Const(String(counts)),
            ir.Ref(arguments),
        ]
        result: ir.Node = ir.Prim(inline("r = no_clause(a, b, c)"), report)
        for clause in reversed(node.clauses):
            relation = f"{'>=' if clause.rest else '=='} {len(clause.parameters)}"
            test = inline(f"len(a) {relation}", "item-count?", relation, test=True)
            result = ir.If(ir.Prim(test, [ir.Ref(arguments)]), self._spread(arguments, clause), result)
        return result

    # Calls

    def _receive(self, producer: core.Lambda, consumer: core.Lambda) -> ir.Node:
        count, items = len(consumer.parameters), ir.Var("values")
        template = (
            f"a.values if type(a) is MultipleValues and len(a.values) == {count} else unpack(a, {count})"
        )
        unpack = inline(f"unpack(a, {count}, TRUE)") if consumer.rest else inline(template, "unpack", count)
        values = ir.Prim(unpack, [self.lower(producer.body)], places=self._places(producer.position))
        return ir.Let(items, values, self._spread(items, consumer))

    def _unaliased(self, node: core.Node) -> core.Node:
        """An inlined procedure's parameter may stand for a top-level procedure."""
        if isinstance(node, core.Reference) and isinstance(node.variable, core.Local):
            found = self.locals.get(node.variable)
            return found if isinstance(found, core.Reference) else node
        return node

    def _call(self, node: core.Call) -> ir.Node:
        operator, places = self._unaliased(node.operator), self._places(node.position)
        if isinstance(operator, core.Lambda) and _takes(operator, len(node.operands)):
            values = [self.lower(each) for each in node.operands]
            return self._bind(operator.parameters, values, operator.body)
        variable = operator.variable if isinstance(operator, core.Reference) else None
        if not isinstance(variable, core.Global):
            return ir.Call([self.lower(each) for each in (operator, *node.operands)], places)

        target = self.linker.called(variable)
        builtin = target.key if target.home.startswith(EVALUATOR_HOME) else None
        # Code that is compiled again after a redefinition must make the same closures.
        is_final = target is variable or self.linker.setting.closed
        if builtin == "call-with-values" and is_final and len(node.operands) == 2:
            producer, consumer = node.operands
            if (
                isinstance(producer, core.Lambda)
                and isinstance(consumer, core.Lambda)
                and _takes(producer, 0)
            ):
                return self._receive(producer, consumer)
        operands = [self.lower(each) for each in node.operands]
        if inlined := self._inline(target, node, operands, places):
            return inlined
        call = ir.Call([self.linker.reference(target, self._places(operator.position)), *operands], places)
        call.is_call_cc = builtin == "call-with-current-continuation" and self.linker.setting.closed
        if operands and self.linker.may_be_unbound(variable):
            # If it was meant as a macro, its operands would fail first, and take the blame.
            return ir.Seq([self.linker.reference(variable, self._places(operator.position)), call])
        return call

    def _inline(
        self, variable: core.Global, call: core.Call, operands: list[ir.Node], places: ir.Places
    ) -> ir.Node | None:
        if variable.home.startswith(EVALUATOR_HOME):
            parts = variable.key, python_name(variable), operands, places
            return inline_builtin(*parts) or inline_typed(*parts, call.is_safe)
        if record := self.linker.record_fact(variable):
            return inline_record(record, python_name(variable), operands, places)
        procedure = self.linker.code_to_copy(variable, operands)
        if not isinstance(procedure, core.Lambda) or not _takes(procedure, len(operands)):
            return None
        if self.linker.setting.keeps_variables and self.linker.is_own(variable):
            return None
        deepest = _DEEPEST_INLINING if self.linker.is_own(variable) else _DEEPEST_LIBRARY_INLINING
        if procedure in self.inlining or len(self.inlining) >= deepest:
            return None
        return self._expand(procedure, call, operands, places)

    def _expand(
        self, procedure: core.Lambda, call: core.Call, operands: list[ir.Node], places: ir.Places
    ) -> ir.Node:
        # The procedure's own body may be in the middle of being lowered.
        saved = {local: self.locals[local] for local in locals_of(procedure) if local in self.locals}
        sources = [self._unaliased(each) for each in call.operands]
        names, values, shared = [], [], []
        for local, source, operand in zip(procedure.parameters, sources, operands, strict=True):
            if isinstance(operand, ir.Const) and not local.assigned:
                self.locals[local] = operand
            elif isinstance(operand, ir.Ref) and self._is_settled(operand.var) and not local.assigned:
                self.locals[local] = operand.var
                operand.var.references -= 1
                shared.append((operand.var, operand.var.references))
            elif ir.callee_of(operand) and _names_global(source) and not local.assigned:
                self.locals[local] = source  # type: ignore[assignment]
            else:
                names.append(local)
                values.append(operand)
        outer = self.procedure, self.inlined_at
        self.procedure, self.inlined_at = procedure.name or "lambda", places
        self.inlining.append(procedure)
        body = self._bind(tuple(names), values, procedure.body)
        self.inlining.pop()
        self.procedure, self.inlined_at = outer
        self.locals.update(saved)
        # Reflection must still find a variable that the procedure ignores.
        ignored: list[ir.Node] = [ir.Ref(var) for var, count in shared if var.references == count]
        return ir.Seq([*ignored, body]) if ignored else body

    def _is_settled(self, var: ir.Var) -> bool:
        return not var.assigned and var not in self.recursive


def _names_global(node: core.Node) -> bool:
    return isinstance(node, core.Reference) and isinstance(node.variable, core.Global)


def _takes(procedure: core.Lambda, count: int) -> bool:
    return procedure.rest is None and len(procedure.parameters) == count


def _counts_taken(procedure: core.CaseLambda) -> str:
    least = min([len(each.parameters) for each in procedure.clauses if each.rest], default=None)
    counts = sorted({len(each.parameters) for each in procedure.clauses if not each.rest})
    if least is None:
        return " or ".join(map(str, counts))
    while least - 1 in counts:
        least -= 1
    return " or ".join([*[str(count) for count in counts if count < least], f"at least {least}"])
