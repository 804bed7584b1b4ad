"""Remembers that a fold's checks passed, so that the host need not wait for them to pass again.

Whether the indices of a sparse matrix are in range depends on the matrix, which never changes, and on the
length of the vector, but not on the vector's elements. So only the first of many products is waited for.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

from schemecu.arrays.nested import element_kernels
from schemecu.arrays.nested.columns import Segments
from schemecu.arrays.nested.launching import ColumnJob, has_checks, may_overflow
from schemecu.arrays.operators.combiners import Combiner
from schemecu.launch.stubs import define
from schemecu.offload import ir
from schemecu.offload.dependence import Dependence


class Verdict:
    """Of one kernel. `grounds(inputs)` gives all of its inputs that decide whether it fails."""

    def __init__(self, grounds: Callable[[Sequence[Any]], tuple[Any, ...]] | None) -> None:
        self._grounds = grounds
        self.passed: object = None

    def case_of(self, job: ColumnJob, segments: Segments) -> object:
        """What `passed` must equal for the launch to be safe. It keeps no vector alive."""
        if self._grounds is None:
            return object()
        return ref(segments.offsets), segments.count, segments.width, *self._grounds(job.inputs)


def verdict_for(job: ColumnJob, combiner: Combiner) -> Verdict:
    unit = element_kernels.over_terms(job, combiner).unit
    checked = list(filter(has_checks, unit.functions.values()))
    if any(each.name in ("combine", "finish") for each in checked) or unit.pinned or may_overflow(unit):
        return Verdict(None)
    tests = [
        each.test
        for function in checked
        for each in ir.walk(function.body)
        if isinstance(each, ir.Check | ir.If)
    ]
    reached = Dependence(checked).reached(tests, lambda _: True)
    buffers = {each.definition.buffer for each in reached if each.definition and each.definition.buffer}
    vectors = {each.value: at for at, each in enumerate(unit.inputs) if type(each.value) is ir.Buffer}
    if not buffers <= vectors.keys():
        return Verdict(None)
    grounds = [unit.spelled[each] for each in reached if each in unit.spelled]
    grounds += [f"ref(i{vectors[buffer]})" for buffer in buffers]
    lines = [
        "def stub(inputs):",
        f"    [{', '.join(f'i{at}' for at in range(len(unit.inputs)))}] = inputs",
        f"    return ({''.join(f'{each}, ' for each in grounds)})",
    ]
    return Verdict(define("grounds", lines, {"ref": ref}))
