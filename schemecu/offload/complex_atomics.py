"""An atomic addition of complex numbers is one for each part, which will do unless the old value is used."""

from __future__ import annotations

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.dependence import Dependence
from schemecu.values.scalars import C128

_HINT = "ignore the result and read the vector afterwards, or use a c64vector, or a vector for each part"


def keep_whole(builder: Builder, function: ir.Function) -> None:
    """One that goes by parts would tear the old value of another, so it is all of a type or none."""
    additions = {
        each: each.target
        for each in ir.walk(function.body)
        if isinstance(each, ir.Let) and each.op == "scm::atomic_add" and each.target
        if each.target.type.kind == "complex"
    }
    if not additions:
        return
    observed = list(function.results)
    for statement in ir.walk(function.body):
        if isinstance(statement, ir.If | ir.Check) or (
            isinstance(statement, ir.Let) and statement.effect == "acts"
        ):
            observed += (each for each in ir.operands_of(statement) if isinstance(each, ir.Scalar))
    used = Dependence([function]).reached(observed, lambda let: let.effect != "acts")
    for addition, old in additions.items():
        if old in used and old.type is C128:
            with builder.at(addition.position):
                message = "atomic-add!: the device cannot give the old value of a c128 in one piece"
                raise builder.refusal(message, _HINT)
    if not used.isdisjoint(additions.values()):
        for addition, old in additions.items():
            if old.type is not C128:
                addition.op = "scm::atomic_add_whole"
