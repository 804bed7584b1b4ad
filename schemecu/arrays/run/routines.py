"""A routine of a library as an operation on arrays. It is launched at once, on stored operands."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from math import prod

from schemecu.arrays.array import Array, stored
from schemecu.arrays.contexts import host
from schemecu.arrays.run.evaluation import force
from schemecu.caches import MOST_ENTRIES
from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.routines import Layout, routine_function
from schemecu.launch.launcher import launcher
from schemecu.launch.signature import Launcher, Parameter
from schemecu.scheme.runtime.backtrace import calling_position
from schemecu.values.scalars import ScalarType

_ONE = (1, 1, 1)


@lru_cache(MOST_ENTRIES)
def _launcher(
    who: str,
    routine: Callable[..., None],
    details: tuple[Hashable, ...],
    layouts: tuple[Layout, ...],
    modes: tuple[str, ...],
    line: tuple[str, int],
) -> Launcher:
    function = routine_function(current.runtime(), who, lambda frame: routine(frame, *details), layouts)
    function.lines = frozenset([line])
    vectors = enumerate(zip(modes, layouts, strict=True), 1)
    return launcher(function, [Parameter(f"array {n}", mode, layout.type) for n, (mode, layout) in vectors])


def layout_of(array: Array) -> Layout:
    assert isinstance(array.type, ScalarType)
    return Layout(array.type, array.shape)


def run_routine(
    who: str,
    routine: Callable[..., None],
    operands: Sequence[Array],
    results: Sequence[Layout],
    *details: Hashable,
    overwrites: bool = False,
) -> list[Array]:
    """`routine(frame, *details)` writes all of the results, whose vectors come after those of the operands.

    It is part of a key, so it must be the same function each time. It is not run if the results are empty.
    If it `overwrites` the operands, nobody else may have those.
    """
    runtime = current.runtime()
    if runtime.recording:
        # An array never changes, so there is nothing in it for a graph to replay.
        with runtime.not_recording():
            return run_routine(who, routine, operands, results, *details, overwrites=overwrites)
    for layout in results:
        host(who).check_size(layout.shape)
    inputs = [force(operand)[0] for operand in operands]
    try:
        outputs = [runtime.memory.unfilled_vector(each.type, prod(each.shape)) for each in results]
    except OutOfDeviceMemory as error:
        raise error.of(who) from None
    if any(output.length for output in outputs):
        layouts, site = (*map(layout_of, operands), *results), calling_position()
        modes = ("inout" if overwrites else "in",) * len(operands) + ("out",) * len(results)
        _launcher(who, routine, details, layouts, modes, (site.file, site.line))(
            _ONE, _ONE, 0, *inputs, *outputs
        )
    return [stored(each.type, each.shape, (output,)) for each, output in zip(results, outputs, strict=True)]
