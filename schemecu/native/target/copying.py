"""Copies of statements, with variables of their own."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from dataclasses import replace

from schemecu.native.target.steps import FrameState
from schemecu.offload import ir
from schemecu.offload.ir import Scalar, Var


class Copier:
    """`copies` has what stands for each variable. Unless it has others for them, a copy shares its cells."""

    def __init__(self, copies: Mapping[Scalar, Scalar]) -> None:
        self.copies = dict(copies)
        self._states: dict[ir.Let | None, ir.Let] = {}
        self.loops: dict[ir.Loop, ir.Loop] = {}

    def of(self, scalar: Scalar) -> Scalar:
        return self.copies.get(scalar, scalar)

    def variable(self, variable: Var) -> Var:
        found = self.of(variable)
        assert isinstance(found, Var)
        return found

    def renew(self, variable: Var) -> Var:
        new = self.copies[variable] = Var(variable.type, variable.name)
        return new

    def site(self, site: ir.Site) -> ir.Site:
        return replace(site, state=self._states[site.state]) if site.state else site

    def _implied(self, test: Var) -> dict[bool, ir.Known] | None:
        return test.implies and {
            truth: {self.variable(each): holds for each, holds in known.items()}
            for truth, known in test.implies.items()
        }

    def body(self, body: ir.Body) -> ir.Body:
        return [*map(self.statement, body)]

    def statement(self, original: ir.Statement) -> ir.Statement:
        match new := copy(original):
            case ir.Let():
                new.operands = tuple(map(self.of, new.operands))
                new.overflow = new.overflow and self.site(new.overflow)
                if old := new.target:
                    new.target = self.copies[old] = Var(old.type, definition=new)
                if isinstance(original, FrameState):
                    self._states[original] = new
            case ir.Assign():
                new.cell, new.value = self.variable(new.cell), self.of(new.value)
            case ir.Check():
                new.test, new.site = self.of(new.test), self.site(new.site)
            case ir.If():
                new.test = self.variable(new.test)
                new.then, new.otherwise = self.body(new.then), self.body(new.otherwise)
            case ir.Block():
                old_results, new.results = new.results, [*map(self.renew, new.results)]
                new.body = self.body(new.body)
                for old_result, result in zip(old_results, new.results, strict=True):
                    result.implies = self._implied(old_result)
            case ir.Exit():
                new.values = {self.variable(each): self.of(value) for each, value in new.values.items()}
            case ir.Loop():
                assert isinstance(original, ir.Loop)
                self.loops[original], new.repeats = new, []
                new.initial = {self.renew(each): self.of(value) for each, value in new.initial.items()}
                new.body = self.body(new.body)
            case ir.Repeat():
                new.loop, new.known = self.loops[new.loop], {}
                values = {self.of(each): self.of(value) for each, value in new.values.items()}
                new.values = {each: values[each] for each in new.loop.initial}
                new.loop.repeats.append(new)
        return new
