"""A unit's functions as a kernel's body, or as the methods of a struct that holds their inputs."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from schemecu.offload import ir
from schemecu.offload.ir import Value
from schemecu.offload.ranges.analysis import Facts
from schemecu.offload.render.expressions import Expression, holder
from schemecu.offload.render.listing import Listing
from schemecu.offload.render.names import Names, c_type, struct_definition
from schemecu.offload.render.statements import BodyWriter, Context
from schemecu.offload.render.usage import Usage
from schemecu.offload.types import NOTHING, StructType
from schemecu.settings import settings
from schemecu.values.scalars import F32, S64

if TYPE_CHECKING:
    from schemecu.offload.arguments import Arguments
    from schemecu.offload.headroom.plans import Plan
    from schemecu.offload.unit import Unit

SUPPORT = '#include "offload/support.cuh"\n'


class Rendering:
    """A unit as it is under one set of facts."""

    def __init__(self, unit: Unit, facts: Facts) -> None:
        self.unit = unit
        self.facts = facts
        if settings.verifies_ir:
            from schemecu.offload.verify import verify

            for function in unit.functions.values():
                verify(function, unit.spelled)
        self.usages = {name: Usage(function, facts) for name, function in unit.functions.items()}

    @cached_property
    def _plans(self) -> dict[str, Plan | None]:
        return {name: _plan(self.unit, name, self.facts) for name in self.unit.functions}

    def struct_definitions(self) -> str:
        types = [each for f in self.unit.functions.values() for each in (*f.parameter_types, f.result_type)]
        structs = [each for each in types if isinstance(each, StructType) and each != NOTHING]
        return "".join([*self.unit.definitions, *dict.fromkeys(map(struct_definition, structs))])

    def kernel(self, entry: str, arguments: Arguments, unaliased: Collection[Value]) -> str:
        """The only function, as a kernel."""
        (function,) = self.unit.functions.values()
        listing = Listing()
        with listing.indented(kernel_heading(entry, arguments.declarations(unaliased))):
            self._body(listing, function, arguments, Names(arguments.names), {})
        return str(listing)

    def struct(self, name: str, arguments: Arguments, hasty: Collection[str] = ()) -> str:
        """Each `hasty` function has a second method, which takes a flag first: see `HastyWriter`."""
        listing = Listing()
        with listing.indented(f"struct {name} {{", closing="};"):
            for member in arguments.declarations(()):
                listing.add(f"{member};")
            for function in self.unit.functions.values():
                listing.add("")
                self._method(listing, function, arguments)
                if function.name in hasty:
                    listing.add("")
                    self._method(listing, function, arguments, is_hasty=True)
        return str(listing)

    def _method(
        self, listing: Listing, function: ir.Function, arguments: Arguments, is_hasty: bool = False
    ) -> None:
        names, declarations = Names(arguments.names), ["bool &Holds"] * is_hasty
        given: dict[Value, Expression] = {}
        for type_, leaves in zip(function.parameter_types, function.parameters, strict=True):
            if isinstance(type_, StructType):
                name = names.fresh(repr(type_))
                given |= {leaf: Expression(f"{name}.f{i}", leaf.type.c_name) for i, leaf in enumerate(leaves)}
                declarations.append(f"{c_type(type_)} {name}")
                continue
            (leaf,) = leaves
            spelled = holder(type_, self.facts.ranges.get(leaf)) if type_ is S64 else type_.c_name
            given[leaf] = Expression(names.fresh(leaf.name or "a"), spelled)
            declarations.append(f"{spelled} {given[leaf].text}")
        method = f"{function.name}({', '.join(declarations)})"
        with listing.indented(f"SCM_INLINE {c_type(function.result_type)} {method} const {{"):
            self._body(listing, function, arguments, names, given, is_hasty)

    def _body(
        self,
        listing: Listing,
        function: ir.Function,
        arguments: Arguments,
        names: Names,
        given: dict[Value, Expression],
        is_hasty: bool = False,
    ) -> None:
        plan = self._plans[function.name]
        context = Context(
            listing, self.facts, plan.usage if plan else self.usages[function.name], names, arguments
        )
        if plan:
            from schemecu.offload.render.retries import HastyWriter, RetryingWriter

            (HastyWriter if is_hasty else RetryingWriter)(context, plan, given).write(plan.function)
        else:
            BodyWriter(context, given).write(function)


def _plan(unit: Unit, name: str, facts: Facts) -> Plan | None:
    """None unless the function computes an f32. Other code is spared the imports."""
    function = unit.functions[name]
    lets = (each for each in ir.walk(function.body) if isinstance(each, ir.Let) and not each.buffer)
    if not (unit.has_headroom and any(let.target and let.target.type.part is F32 for let in lets)):
        return None
    from schemecu.offload.headroom.plans import Plan
    from schemecu.offload.headroom.stretches import rearranged

    function = rearranged(function)
    return Plan(function, Usage(function, facts))


def may_be_hasty(unit: Unit, name: str) -> bool:
    """Whether a function has retries, and could leave them to a second call."""
    plan = _plan(unit, name, Facts())
    return plan is not None and plan.can_start_again


def kernel_heading(entry: str, declarations: list[str], attributes: str = "") -> str:
    listed = ", ".join(declarations)
    if len(listed) > 70:
        listed = ",".join(f"\n        {each}" for each in declarations)
    return f'extern "C" __global__ void {attributes}{entry}({listed}) {{'
