"""A function's IR as C, by the renderer of `offload`. What differs is where a failed check goes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from schemecu.native.target.operands import by_representation, type_of
from schemecu.native.target.ownership import Ownership
from schemecu.native.target.steps import (
    Departure,
    FrameState,
    Restart,
    Step,
    drop_unused_objects,
    drop_unused_states,
)
from schemecu.native.target.versioning import version_loops
from schemecu.native.target.views import keep_views
from schemecu.offload import ir
from schemecu.offload.arguments import Arguments
from schemecu.offload.ir import Scalar, Value
from schemecu.offload.ranges.analysis import analyse
from schemecu.offload.ranges.assumptions import Assumptions
from schemecu.offload.render.expressions import ATOM, UNARY, Expression, cast, negated
from schemecu.offload.render.listing import Listing
from schemecu.offload.render.names import Names
from schemecu.offload.render.statements import BodyWriter, Context
from schemecu.offload.render.usage import Usage
from schemecu.offload.unit import Unit
from schemecu.offload.verify import verify
from schemecu.settings import settings

_PLACEHOLDER = re.compile(r"\$(\d+)")


class _Usage(Usage):
    def waits_on_others(self, loop: ir.Loop) -> bool:
        return False


class _Writer(BodyWriter):
    def write(self, function: ir.Function) -> None:
        self._exits: dict[ir.Let | None, str] = {None: "Done"}
        super().write(function)

    def _filled(self, step: Step) -> Expression:
        operands = [cast(self._take(each), each.type.c_name) for each in step.operands]
        text = _PLACEHOLDER.sub(lambda found: operands[int(found[1])].within(ATOM), step.op)
        reads = step.effect == "reads" or any(each.reads for each in operands)
        return Expression(text, step.target.type.c_name if step.target else "", reads=reads)

    def _operation(self, let: ir.Let) -> Expression:
        if not isinstance(let, Step):
            return super()._operation(let)
        made = self._filled(let)
        # C would compute with an element in its own type. Whatever acts is given to a variable.
        conversion = "" if let.effect == "acts" else f"({made.type})"
        return Expression(f"{conversion}({made.text})", made.type, UNARY, made.reads)

    def _let(self, let: ir.Let) -> None:
        if not isinstance(let, FrameState):
            super()._let(let)
            return
        self._flush(only_reads=True)
        label = self._exits[let] = f"Exit{len(self._exits)}"
        jump = "" if isinstance(let, Restart) else " goto Left;"
        self._listing.add(f"if (0) {{ {label}: {self._filled(let).text};{jump} }}")

    def _fail_unless(
        self, test: Expression | None, site: ir.Site, values: Sequence[Scalar], at: ir.Statement
    ) -> None:
        assert isinstance(site, Departure)
        label = self._exits[site.state]
        jump = f"goto {label};" if site.reason is None else f"MISS({site.reason}, {label});"
        self._listing.add(f"if (unlikely({negated(test).text})) {jump}" if test else jump)

    def _is_worth_unrolling(self, loop: ir.Loop) -> bool:
        return False


def signature(function: ir.Function) -> str:
    parameters = [f"{leaves[0].type.c_name} A{index}" for index, leaves in enumerate(function.parameters)]
    return f"static Value {function.name}({', '.join(['Object *closure', *parameters])})"


def rendered(function: ir.Function) -> str:
    """Runs the passes that follow specialising, which change the function."""
    arguments = [leaves[0] for leaves in function.parameters]
    drop_unused_states(function.body)
    version_loops(function.body)
    drop_unused_states(function.body)
    drop_unused_objects(function.body)
    views = keep_views(function.body)
    slots = Ownership(function.body, arguments).slots
    if settings.verifies_ir:
        verify(function, ())
    unit = Unit(function.name)
    unit.functions[function.name] = function
    facts = analyse(unit, Assumptions())

    listing = Listing()
    given: dict[Value, Expression] = {x: Expression(f"A{i}", x.type.c_name) for i, x in enumerate(arguments)}
    with listing.indented(f"{signature(function)} {{"):
        listing.add("Value result;")
        listing.add("long turns = TURNS;")
        for view in views:
            listing.add(f"View {view} = EMPTY_VIEW;")
        for owner, slot in slots.items():
            listing.add(f"{owner.type.c_name} {slot} = {{0}};")
        context = Context(listing, facts, _Usage(function, facts), Names(), Arguments(unit, []))
        _Writer(context, given).write(function)
        listing.add("Left: result = (Value){LEFT};")
        listing.add("Done:")
        for owner, slot in slots.items():
            listing.add(f"{by_representation(type_of(owner), 'release')}({slot});")
        listing.add("host.budget -= TURNS - turns;")
        listing.add("return result;")
    # C has no namespaces. No text of the user's is in it.
    return str(listing).replace("scm::", "scm_")
