"""Joins a procedure's matcher and its kernel's launch into one function, for calls that repeat.

A call between Python functions with starred arguments costs as much as a dozen of these lines:

    def stub(v0, grid, block, shared_bytes, i0):
        global repeat
        try:
            if not (v0.__code__ is k0): return None
            v1 = v0.__closure__[0].cell_contents
            if not (type(v1) is k1): return None
            i1 = v1
        except (AttributeError, KeyError, ValueError, SchemeError):
            return None
        if repeat:
            if repeat(i0, i1, grid, block, shared_bytes): return True
        key = (i0.length, )
        launchers = verdict(key) or decide(key)
        launch, repeat = launchers[0]
        launch(grid, block, shared_bytes, i0, i1, i0.length, grid, block, shared_bytes)
        return True

`repeat` is C, and takes a call with the geometry and the sizes of the last one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from schemecu.launch.stubs import define
from schemecu.offload.matchers import Matcher, MatcherSource
from schemecu.offload.variants import Stub


def fused(
    matcher: Matcher,
    stub: Stub,
    parameters: Sequence[str],
    prologue: Sequence[str] = (),
    recall: Sequence[str] = (),
    guard: str = "True",
    **names: Any,
) -> Callable[..., Any]:
    """Takes the procedure and the `parameters`. It gives a false value, and does nothing, if they do not fit.

    The captured values are the stub's last inputs. The parameters and the `prologue` give it the others, or
    for a repeat the statements of `recall` do. They fit only if the `guard` holds.
    """
    # The matcher reads a program's variables, so only the matcher may keep what is made from it.
    made = matcher.__dict__.setdefault("fused", {})
    if stub not in made or made[stub][0] != guard:
        source: MatcherSource = matcher.__dict__["source"]
        captured = zip(reversed(stub.parameters), reversed(source.results), strict=False)
        lines = ["global repeat", *source.followed_by([f"{name} = {result}" for name, result in captured])]
        if stub.again:
            attempt = [*recall, f"if ({guard}) and {stub.again}: return True"]
            lines += ["if repeat:", *(f"    {line}" for line in attempt)]
        lines += [*prologue, f"if not ({guard}): return None", *stub.lines]
        heading = f"def stub({', '.join(['v0', *parameters])}):"
        names = matcher.__globals__ | stub.names | names | {"repeat": None}
        made[stub] = guard, define(stub.name, [heading, *(f"    {line}" for line in lines)], names)
    function: Callable[..., Any] = made[stub][1]
    return function
