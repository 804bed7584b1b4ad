"""Runs the chosen cases one after another. A failure is noted, and the others go on."""

from __future__ import annotations

import contextlib
import shutil
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from schemecu.cli.bench.cases import LAUNCH, SIZES, Case
from schemecu.cli.bench.measure import Row, Trial, scheme_start_seconds
from schemecu.cli.bench.scheme_side import load_program
from schemecu.cli.bench.twins import Gpu, Twins
from schemecu.device.current import runtime
from schemecu.scheme.report import error_message
from schemecu.values.errors import SchemeError

# The first may have to fill the cache.
_STARTS = 3


@dataclass
class Results:
    """What `--json` writes."""

    device: str
    device_kind: str
    rows: list[Row] = field(default_factory=list)
    kernels: list[Row] = field(default_factory=list)
    start_up: Row = field(default_factory=dict)
    failures: list[Row] = field(default_factory=list)


def _explain(error: Exception) -> str:
    if not isinstance(error, SchemeError):
        return f"{type(error).__name__}: {error}"
    place = f"{error.position}: " if error.position else ""
    hint = f" ({error.hint})" if error.hint else ""
    return place + error_message(error) + hint


def _show_progress(text: str) -> None:
    """One line that rewrites itself on a terminal, and a line for each step anywhere else."""
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns - 1
        print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)
    elif text:
        print(text, file=sys.stderr, flush=True)


class Suite:
    def __init__(self, cases: list[Case], quick: bool) -> None:
        device = runtime().device
        self._cases = cases
        self._gpu = Gpu.opened() if device.kind == "cuda" else None
        self._sizes = SIZES if self._gpu and not quick else SIZES[:1]
        self._twins = Twins(self._gpu) if self._gpu else None
        self.results = Results(device.name, device.kind)

    @contextlib.contextmanager
    def _step(self, name: str, size: str | None, progress: str) -> Iterator[None]:
        _show_progress(progress)
        try:
            yield
        except Exception as error:
            self.results.failures.append({"case": name, "size": size, "error": _explain(error)})
            if self._twins:
                self._twins.stop()  # One may be in the middle of an answer.

    def _rounds(self, size: str) -> int:
        """Long runs vary little, so they need fewer rounds."""
        return 6 if len(self._sizes) > 1 and size != "large" else 3

    def run(self) -> Results:
        try:
            if self._twins:
                _show_progress("building the CUDA-C twins with nvcc")
                self._twins.build(self._cases)
            # A twin's process serves the cases of its folder, and ends before the next one starts.
            folders = list(dict.fromkeys(case.folder for case in self._cases))
            in_order = sorted(self._cases, key=lambda case: folders.index(case.folder))
            for number, case in enumerate(in_order, 1):
                self._run_case(case, f"[{number}/{len(self._cases)}] {case.name}")
            with self._step("start-up", None, "start-up"):
                starts = [scheme_start_seconds() for _ in range(_STARTS if self._gpu else 1)]
                self.results.start_up = {"scheme_s": statistics.median(starts)}
                if self._twins:
                    self.results.start_up |= self._twins.start_up_figures()
        finally:
            _show_progress("")
            if self._twins:
                self._twins.stop()
        names = [case.name for case in self._cases]
        self.results.rows.sort(key=lambda row: names.index(row["case"]))
        return self.results

    def _run_case(self, case: Case, progress: str) -> None:
        sizes = SIZES[:1] if case is LAUNCH else self._sizes
        trial = None
        for size in sizes:
            with self._step(case.name, size, f"{progress} {size}"):
                trial = None  # Its vectors go before the next ones come.
                trial = Trial(case, size, self._rounds(size))
                twin = self._twins.serving(case) if self._twins else None
                if case is LAUNCH:
                    self.results.rows.append(trial.launches(load_program(case), twin, self._gpu))
                else:
                    self.results.rows.append(trial.whole_runs(load_program(case), twin))
        if trial and case.compares_kernels:
            with self._step(case.name, sizes[-1], f"{progress} with its kernels in Scheme"):
                self.results.kernels.append(trial.kernels_alone())
