"""The table of cases."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from schemecu.cli.bench import problems
from schemecu.toolchain.shipped import THESIS_CASES

SIZES = ("small", "medium", "large")


@dataclass(frozen=True)
class Case:
    """One line of the suite.

    `sizes` has the numbers for each of SIZES, chosen so that the tuned twin takes about 0.1, 2 and 20 ms
    on an H100. `setup` is a Scheme procedure of those numbers and the input vectors. It returns a thunk,
    which runs the case and returns a vector of the outputs. `updates_inputs` says that those are the inputs.
    `repeat` is a Scheme procedure that runs the thunk's kernels so many times. A case whose time is the
    host's, which varies more than a GPU's, gets `rounds_factor` times the rounds.
    """

    name: str
    folder: str
    problem: Callable[..., problems.Problem]
    sizes: tuple[tuple[int, ...], ...]
    setup: str
    repeat: str = "(lambda (thunk times) (do ((time 0 (+ time 1))) ((= time times)) (thunk)))"
    rounds_factor: int = 1
    updates_inputs: bool = False
    compares_kernels: bool = True
    nvcc_options: tuple[str, ...] = ()
    twin_arguments: tuple[int, ...] = ()

    def path(self, file: str) -> str:
        return os.path.join(THESIS_CASES, self.folder, file)

    def numbers(self, size: str) -> tuple[int, ...]:
        return self.sizes[SIZES.index(size)]


_HEAT_SIZES = ((64, 1000), (256, 2000), (1024, 5600))

_VECTOR_ADD = Case(
    "vector-add",
    "vector-add",
    problems.vector_add,
    ((360_000,), (8_000_000,), (96_000_000,)),
    """(lambda (n a b)
         (let ((c (make-f32vector n)))
           (lambda () (vector-add! a b c) (vector c))))""",
)
# Many launches of that kernel, on short vectors that are on the device already.
LAUNCH = replace(
    _VECTOR_ADD,
    name="launch",
    sizes=((256,),),
    setup="""(lambda (n a b)
               (let ((c (make-f32vector n)))
                 (case-lambda
                   (() (vector-add! a b c) (vector c))
                   ((times) (do ((time 0 (+ time 1))) ((= time times)) (vector-add! a b c))))))""",
    repeat="(lambda (thunk times) (thunk times))",
    rounds_factor=6,
    compares_kernels=False,
)

_ALL = (
    _VECTOR_ADD,
    Case(
        "reduction",
        "reduction",
        problems.reduction,
        ((1_000_000,), (25_000_000,), (280_000_000,)),
        "(lambda (n x) (lambda () (vector (total x))))",
    ),
    Case(
        "histogram",
        "histogram",
        problems.histogram,
        ((1_000_000,), (25_000_000,), (280_000_000,)),
        "(lambda (n samples) (lambda () (vector (histogram samples))))",
    ),
    Case(
        "matrix-multiply",
        "matrix-multiply",
        problems.matrix_multiply,
        ((448,), (2048,), (5888,)),
        """(lambda (n a b)
             (let ((c (make-f32vector (* n n))))
               (lambda () (matrix-multiply! n a b c) (vector c))))""",
    ),
    Case(
        "n-body",
        "n-body",
        problems.n_body,
        ((1024, 5), (4096, 32), (32768, 40)),
        """(lambda (n steps bodies velocities)
             (lambda () (simulate! n steps bodies velocities) (vector bodies velocities)))""",
        updates_inputs=True,
        nvcc_options=("--use_fast_math",),
    ),
    Case(
        "heat",
        "heat",
        problems.heat,
        _HEAT_SIZES,
        """(lambda (side steps plate)
             (let ((spare (make-f32vector (* side side))))
               (lambda () (diffuse! side steps plate spare) (vector plate))))""",
        rounds_factor=4,
        updates_inputs=True,
        compares_kernels=False,  # The launches would be timed, not the kernel; heat-graph has the figure.
    ),
    Case(
        "heat-graph",
        "heat",
        problems.heat,
        _HEAT_SIZES,
        """(lambda (side steps plate)
             (let ((replay (diffusion-graph side steps plate (make-f32vector (* side side)))))
               (lambda () (replay) (vector plate))))""",
        updates_inputs=True,
        twin_arguments=(1,),
    ),
    LAUNCH,
)
CASES = {case.name: case for case in _ALL}
