"""Calls in a loop's fast copy. A small procedure is written in place, for its checks to be hoisted."""

from __future__ import annotations

from dataclasses import replace

from schemecu.native.frames import Instance, Unreachable
from schemecu.native.hoisting import Hoisting
from schemecu.native.operands import Operand
from schemecu.scheme.compiler import ir

# In nodes.
_LARGEST_INLINED = 150


class Inlining(Hoisting):
    def _call_instance(
        self, node: ir.Call, callee: Instance, operator: Operand, operands: list[Operand]
    ) -> Operand:
        if not callee.is_quiet or callee.source in self._inlined:
            self.give_up(node)
        size = sum([len(each.source.indices) for each in (callee, *callee.callees)])
        if callee.checks_after_writing or size > _LARGEST_INLINED:
            if self._inlined:
                self.give_up(node)
            return super()._call_instance(node, callee, operator, operands)
        # Whatever misses in there does so before any write, so the general copy can make the whole call.
        caller, self.source = self.source, callee.source
        if not self._inlined:
            self._inlined_writes = bool(callee.writes) or any(
                each.source.assigned for each in (callee, *callee.callees)
            )
        self._inlined.append(callee.source)
        try:
            self._varying.update(
                [var for each in self.source.indices for var in ir.bound_by(each)], self.source.captured
            )
            for var, operand in zip(callee.parameters, operands, strict=True):
                self._bind(var, operand)
                if operand.name in self.names.values():
                    self._aliases[var] = operand
            for index, var in enumerate(self.source.captured):
                self._bind(var, self._captured(var, index, operator))
            result = self.instance.results.setdefault((self.statement, node), ir.Var())
            self._varying.add(result)
            body = self.source.function.kids[0]
            has_branches = any(type(each) is ir.If for each in self.source.indices)
            if not self._statement(body, result if has_branches else (result,), True):
                raise Unreachable
        finally:
            self._inlined.pop()
            self.source = caller
        self._gains = True
        return self.read(result)

    def _captured(self, var: ir.Var, index: int, closure: Operand) -> Operand:
        if not closure.is_invariant:
            return self.cell(var, index, closure.text, self.miss(self.statement, ""))
        with self._hoisting():
            return replace(self.cell(var, index, closure.text, self._retreat), is_invariant=True)
