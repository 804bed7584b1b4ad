"""The CUDA-C twins: building them, and driving one as a child process. See thesis_cases/twin_main.cuh."""

from __future__ import annotations

import contextlib
import fcntl
import os
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from time import perf_counter
from typing import IO, Any, cast

import numpy as np

from schemecu.cli.bench.cases import Case
from schemecu.cli.bench.problems import Array, Problem
from schemecu.cli.bench.timing import Side, Turn, Work
from schemecu.device.current import runtime
from schemecu.toolchain import nvcc, toolkit
from schemecu.toolchain.headers import read_text
from schemecu.toolchain.source import line_directive
from schemecu.values.errors import SchemeError

MODES = ("tuned", "textbook")
_PIPE_BYTES = 1 << 20


@dataclass(frozen=True)
class Gpu:
    ordinal: int
    architecture: str

    @staticmethod
    def opened() -> Gpu:
        device: Any = runtime().device
        return Gpu(device.ordinal, device.architecture)


def build_twin(case: Case, architecture: str) -> str:
    """The path of the program, in the compile cache."""
    path = case.path("twin.cu")
    text, options = line_directive(path, 1) + read_text(path), ("-O3", *case.nvcc_options)
    name = f"the twin of {case.folder}"
    return nvcc.build_program(name, text, architecture, options, folder=os.path.dirname(path)).path


class Twin:
    """A running twin. Between commands it sleeps on its pipe, and leaves the GPU and the cores alone."""

    def __init__(self, program: str, ordinal: int) -> None:
        start = perf_counter()
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            [program, "--serve", str(ordinal)], stdin=pipe, stdout=pipe, stderr=pipe
        )
        self._to, self._from = cast(IO[bytes], self._child.stdin), cast(Any, self._child.stdout)
        self._answer()
        self.start_seconds = perf_counter() - start
        for end in (self._to, self._from):
            with contextlib.suppress(OSError):  # A small pipe only takes longer over a large input.
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def stop(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._child:
            self._child.kill()

    @contextlib.contextmanager
    def on_one_core(self) -> Iterator[None]:
        """Runs the twin and this thread on the same core, since a launch costs more from some than others."""
        cores = os.sched_getaffinity(0)
        try:
            for process in (0, self._child.pid):
                os.sched_setaffinity(process, {max(cores)})
            yield
        finally:
            os.sched_setaffinity(0, cores)

    def _died(self) -> SchemeError:
        status = self._child.wait()
        complaint = cast(IO[bytes], self._child.stderr).read().decode(errors="replace").strip()
        return SchemeError(f"the CUDA-C twin ended with status {status}: {complaint}")

    def _send(self, *words: object, arrays: tuple[Array, ...] = ()) -> None:
        try:
            self._to.write(" ".join(map(str, words)).encode() + b"\n")
            for array in arrays:
                self._to.write(array.data.cast("B"))
            self._to.flush()
        except BrokenPipeError:
            raise self._died() from None

    def _answer(self) -> list[str]:
        line: bytes = self._from.readline()
        if not line:
            raise self._died()
        return line.decode().split()

    def _turn(self, *words: object) -> Turn:
        self._send(*words)
        answer = self._answer()
        return Turn([float(word) for word in answer[3:]], Work(*map(int, answer[:3])))

    def open(self, numbers: tuple[int, ...], problem: Problem) -> float:
        """Hands over the inputs. Gives the seconds that the tuned mode took to allocate and pin."""
        self._send("open", *numbers, arrays=problem.inputs)
        return float(self._answer()[0])

    def close(self) -> None:
        self._send("close")
        self._answer()

    def side(self, mode: str) -> Side:
        return lambda runs: self._turn("time", mode, runs)

    def resident(self, times: int) -> Side:
        return lambda runs: self._turn("resident", times, runs)

    def fetch(self, mode: str, problem: Problem) -> list[Array]:
        """The outputs of one more run."""
        self._send("fetch", mode)
        outputs = [np.empty_like(array) for array in problem.expected]
        for output in outputs:
            if self._from.readinto(output.data.cast("B")) != output.nbytes:
                raise self._died()
        return outputs


class Twins:
    """The twins of a suite. One runs at a time."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._programs: dict[str, str | SchemeError] = {}
        self._running: dict[str, Twin] = {}
        self._start_seconds: list[float] = []

    def build(self, cases: list[Case]) -> None:
        """Builds them side by side, before anything is timed. One that fails to build fails its cases."""

        def attempt(case: Case) -> str | SchemeError:
            try:
                return build_twin(case, self._gpu.architecture)
            except SchemeError as error:
                return error

        toolkit.find_nvcc()
        by_folder = {case.folder: case for case in cases}
        # Unlike an executor's threads, a pool's do not hold up Ctrl-C.
        with ThreadPool(len(by_folder)) as pool:
            self._programs = dict(zip(by_folder, pool.map(attempt, by_folder.values()), strict=True))

    def serving(self, case: Case) -> Twin:
        if case.folder not in self._running:
            self.stop()
            program = self._programs[case.folder]
            if isinstance(program, SchemeError):
                raise program
            twin = self._running[case.folder] = Twin(program, self._gpu.ordinal)
            self._start_seconds.append(twin.start_seconds)
        return self._running[case.folder]

    def stop(self) -> None:
        while self._running:
            self._running.popitem()[1].stop()

    def start_up_figures(self) -> dict[str, float]:
        return {"twin_s": statistics.median(self._start_seconds)} if self._start_seconds else {}
