"""A unit's functions as a kernel's body, or as the methods of a struct that holds their inputs."""

from __future__ import annotations

from collections.abc import Collection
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

    def struct_definitions(self) -> str:
        types = [each for f in self.unit.functions.values() for each in (*f.parameter_types, f.result_type)]
        structs = [each for each in types if isinstance(each, StructType) and each != NOTHING]
        return "".join([*self.unit.definitions, *dict.fromkeys(map(struct_definition, structs))])

    def kernel(self, entry: str, arguments: Arguments, unaliased: Collection[Value]) -> str:
        """The only function, as a kernel."""
        (function,) = self.unit.functions.values()
        listing = Listing()
        with listing.indented(kernel_heading(entry, arguments.declarations(unaliased))):
            context = Context(
                listing, self.facts, self.usages[function.name], Names(arguments.names), arguments
            )
            self._body(context, function, {}, unaliased)
        return str(listing)

    def struct(
        self, name: str, arguments: Arguments, unaliased: Collection[Value] = (), hasty: Collection[str] = ()
    ) -> str:
        """Each `hasty` function has a second method, which takes a flag first: see `HastyWriter`."""
        listing = Listing()
        with listing.indented(f"struct {name} {{", closing="};"):
            for member in arguments.declarations(()):
                listing.add(f"{member};")
            for function in self.unit.functions.values():
                for is_hasty in (False, True) if function.name in hasty else (False,):
                    listing.add("")
                    self._method(listing, function, arguments, unaliased, is_hasty)
        return str(listing)

    def _method(
        self,
        listing: Listing,
        function: ir.Function,
        arguments: Arguments,
        unaliased: Collection[Value],
        is_hasty: bool,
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
            context = Context(listing, self.facts, self.usages[function.name], names, arguments)
            self._body(context, function, given, unaliased, is_hasty)

    def _body(
        self,
        context: Context,
        function: ir.Function,
        given: dict[Value, Expression],
        unaliased: Collection[Value],
        is_hasty: bool = False,
    ) -> None:
        if not _needs_headroom(self.unit, function):
            BodyWriter(context, given).write(function)
            return
        from schemecu.offload.headroom.plans import plan_for
        from schemecu.offload.render.retries import HastyWriter, RetryingWriter

        plan = plan_for(function, self.facts, unaliased)
        writer = HastyWriter if is_hasty else RetryingWriter
        writer(context._replace(usage=plan.usage), plan, given).write(plan.function)


def _needs_headroom(unit: Unit, function: ir.Function) -> bool:
    """Whether it computes an f32. Other code is spared the imports."""
    lets = (each for each in ir.walk(function.body) if isinstance(each, ir.Let) and not each.buffer)
    return unit.has_headroom and any(let.target and let.target.type.part is F32 for let in lets)


def may_be_hasty(unit: Unit, name: str) -> bool:
    """Whether a function has retries, and could leave them to a second call."""
    if not _needs_headroom(unit, unit.functions[name]):
        return False
    from schemecu.offload.headroom.plans import plan_for

    return plan_for(unit.functions[name], Facts(), ()).can_start_again


def kernel_heading(entry: str, declarations: list[str], attributes: str = "") -> str:
    listed = ", ".join(declarations)
    if len(listed) > 70:
        listed = ",".join(f"\n        {each}" for each in declarations)
    return f'extern "C" __global__ void {attributes}{entry}({listed}) {{'
