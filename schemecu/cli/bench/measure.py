"""The measurements, each of which gives a row of the report or raises what is wrong with it."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from time import perf_counter
from typing import Any, TypeAlias

from schemecu.cli.bench.cases import LAUNCH, Case
from schemecu.cli.bench.rivals import rival_sides
from schemecu.cli.bench.scheme_side import KERNELS, SchemeSide, load_program, make_inputs
from schemecu.cli.bench.timing import Side, Timing, Work, interleave
from schemecu.cli.bench.twins import MODES, Gpu, Twin
from schemecu.device.current import runtime
from schemecu.scheme.toplevel import TopLevel
from schemecu.settings import settings
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector

Row: TypeAlias = dict[str, Any]

_LAUNCHES_A_RUN = 1000
# A run of kernels alone lasts about this long, so that its first launch and its wait hardly count.
_KERNEL_RUN_SECONDS = 0.005


def require_no_less(scheme: Work | None, needed: Work | None) -> None:
    """Data left on the device by an earlier run must not flatter Scheme."""
    assert scheme is not None and needed is not None
    for what, done, least in zip(Work._fields, scheme, needed, strict=True):
        if done < least:
            raise SchemeError(f"Scheme did too little: {done} {what.replace('_', ' ')} a run, not {least}")


def _interleave_beside(twin: Twin | None, sides: dict[str, Side], rounds: int) -> dict[str, Timing]:
    with twin.on_one_core() if twin else contextlib.nullcontext():
        return interleave(sides, rounds)


def _figures(timings: dict[str, Timing], per: int = 1) -> Row:
    figures: Row = {}
    for side, timing in timings.items():
        figures[f"{side}_s"] = timing.median / per
        figures[f"{side}_spread"] = timing.spread
        figures[f"{side}_runs"] = len(timing.seconds)
    return figures


class Trial:
    """A case at one size, with its inputs made."""

    def __init__(self, case: Case, size: str, rounds: int) -> None:
        self.case = case
        self.rounds = rounds * (case.rounds_factor if runtime().device.kind == "cuda" else 1)
        self.numbers = case.numbers(size)
        self.problem = case.problem(*self.numbers)
        self.inputs: list[NumericVector] = make_inputs(self.problem)
        self.label: Row = {"case": case.name, "size": size, "numbers": list(self.numbers)}

    def _scheme_side(self, program: TopLevel) -> SchemeSide:
        return SchemeSide(program, self.case, self.numbers, self.problem, self.inputs)

    def whole_runs(self, program: TopLevel, twin: Twin | None) -> Row:
        """From inputs on the host to outputs on the host. With no twin, Scheme is only timed and checked."""
        row = self.label | {"scheme_s": None, "tuned_s": None, "textbook_s": None}
        compiles = runtime().stats.compiles
        scheme = self._scheme_side(program)
        row["scheme_first_s"] = scheme.setup_seconds + scheme.run()
        row["scheme_second_s"] = scheme.run()
        row["scheme_compiled"] = runtime().stats.compiles > compiles
        sides = {"scheme": scheme.turn}
        if twin:
            preparing = twin.open(self.numbers + self.case.twin_arguments, self.problem)
            sides |= {mode: twin.side(mode) for mode in MODES}
            row["tuned_first_s"] = preparing + sides["tuned"](1).seconds[0]

        timings = _interleave_beside(twin, sides, self.rounds)
        self.problem.require_right("Scheme", scheme.fetch())
        work = timings["scheme"].work
        sizes = (
            sum(array.nbytes for array in arrays) for arrays in (self.problem.inputs, self.problem.expected)
        )
        require_no_less(work, Work(1, *sizes))
        if twin:
            for mode in MODES:
                self.problem.require_right(f"the {mode} twin", twin.fetch(mode, self.problem))
                require_no_less(work, timings[mode].work)
            twin.close()
        for side in timings.keys() & {"scheme", "tuned"}:
            row[f"{side}_work"] = dict(zip(Work._fields, timings[side].work or (), strict=True))
        return row | _figures(timings)

    def launches(self, program: TopLevel, twin: Twin | None, gpu: Gpu | None) -> Row:
        """The seconds for one launch among many, on data that is on the device."""
        assert self.case is LAUNCH
        scheme = self._scheme_side(program)
        self.problem.require_right("Scheme", scheme.fetch())
        sides = {"scheme": scheme.resident(_LAUNCHES_A_RUN)}
        if twin and gpu:
            twin.open(self.numbers, self.problem)
            self.problem.require_right("the tuned twin", twin.fetch("tuned", self.problem))
            sides["tuned"] = twin.resident(_LAUNCHES_A_RUN)
            sides |= rival_sides(self.problem, _LAUNCHES_A_RUN, gpu.ordinal, gpu.architecture)
        timings = _interleave_beside(twin, sides, self.rounds)
        require_no_less(timings["scheme"].work, Work(_LAUNCHES_A_RUN, 0, 0))
        return self.label | {"tuned_s": None, "textbook_s": None} | _figures(timings, per=_LAUNCHES_A_RUN)

    def kernels_alone(self) -> Row:
        """The kernels in CUDA-C and in Scheme, all launched by the same Scheme program on resident data."""
        versions = {kernels: self._scheme_side(load_program(self.case, kernels)) for kernels in KERNELS}
        for kernels, version in versions.items():
            self.problem.require_right(f"the {kernels} kernels", version.fetch())
        once = min(versions["cuda_c"].resident(1)(2).seconds)
        times = max(1, round(_KERNEL_RUN_SECONDS / once))
        timings = interleave(
            {name: version.resident(times) for name, version in versions.items()}, self.rounds
        )
        for timing in timings.values():
            require_no_less(timing.work, timings["cuda_c"].work)
        return self.label | _figures(timings, per=times)


def scheme_start_seconds() -> float:
    """From starting a new Scheme process until it has opened the device."""
    text = "(device-synchronize) (display (device-name)) (newline) (flush-output-port)"
    command = [sys.executable, "-P", "-m", "schemecu", "--device", settings.device, "-e", text]
    # It must find this very package, even in a checkout that is not installed.
    environment, pipe = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}, subprocess.PIPE
    start = perf_counter()
    with subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True) as child:
        assert child.stdout is not None
        child.stdout.readline()
        seconds = perf_counter() - start
        _, complaint = child.communicate()
    if child.returncode != 0:
        raise SchemeError(f"a new Scheme process failed: {complaint.strip()}")
    return seconds
