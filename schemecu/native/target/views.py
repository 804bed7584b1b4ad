"""Keeps the views that loops use until Python next runs, so that short loops and slow turns have them."""

from __future__ import annotations

from schemecu.native.target.operands import VIEW
from schemecu.native.target.steps import EVERYTHING, Poll, Step, act, bodies_in, set_in
from schemecu.offload import ir


def keep_views(function: ir.Body) -> list[str]:
    """Those of vectors that are set before any loop. Gives the C variables that hold them."""
    loops = [each for each in ir.walk(function) if isinstance(each, ir.Loop)]
    repeated = dict.fromkeys([each for loop in loops for each in ir.walk([loop])])
    varying = set_in([*loops])
    names: dict[tuple[str, ir.Scalar], str] = {}
    for step in repeated:
        if (
            isinstance(step, Step)
            and step.target
            and step.target.type is VIEW
            and step.operands[0] not in varying
        ):
            name = names.setdefault((step.op, step.operands[0]), f"View{len(names)}")
            step.op = f"KEPT({name}, {step.op})"
    if not names:
        return []
    forget = " = ".join([*[f"{name}.length" for name in names.values()], "0"])
    for body in bodies_in(function):
        for index, step in reversed(list(enumerate(body))):
            if isinstance(step, Poll):
                step.op = step.op.replace("MAY_GO_ON()", f"MAY_GO_ON({forget},)")
            elif isinstance(step, Step) and step.writes == EVERYTHING:
                body.insert(index + 1, act(forget))
    return list(names.values())
