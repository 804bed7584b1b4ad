"""A library's routine is launched, planned and replayed as a kernel is, and its workspace is the pool's."""

import os
import subprocess
import sys

import pytest

SETUP = """
(define (matrix corner) (list->array 'f64 (list (list 2 0) (list 0 corner))))
(define (twice a b) (array-solve a (array-solve a b)))
"""


def test_a_plan_lists_it_and_no_element_moves(scheme, capsys):
    scheme(SETUP + "(define a (matrix 4)) (define b (f64vector 4 16)) (twice a b)")
    moved = "(list (device-stat 'uploaded-bytes) (device-stat 'downloaded-bytes))"
    before = scheme(moved)
    scheme("(array-plan (lambda () (twice a b))) (flush-output-port)")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [["2", "2", "96", "32", "array-solve", "<test>:3"]]
    assert scheme(moved) == before


def test_a_replay_sees_new_elements_and_their_errors(scheme, failure, monkeypatch):
    from schemecu.arrays.libraries import solvers

    scheme(SETUP + "(define compiled (array-compile twice))")
    for corner in (1, 2, 4, 8):
        if corner == 4:
            monkeypatch.setattr(solvers, "run_routine", None)
        assert (
            scheme(f"(array->list (compiled (matrix {corner}) (f64vector 4 64)))")
            == f"(1.0 {64 / corner**2})"
        )
    monkeypatch.undo()
    assert "singular" in failure("(compiled (matrix 0) (f64vector 4 64))").message
    assert scheme("(array->list (compiled (matrix 1) (f64vector 4 64)))") == "(1.0 64.0)"


def test_a_spectral_step_fuses_round_its_transforms_and_is_replayed(scheme, capsys):
    scheme(
        """(define k (array-force (array-map (lambda (k) (* +i k)) (array-iota 5))))
        (define (slope u) (array-irfft (array* k (array-rfft u))))
        (define fourth (array-compile (lambda (u) (slope (slope (slope (slope u)))))))
        (define (wave n) (array-force (array-generate 8 (lambda (i) (sin (* n i (/ pi 4)))))))"""
    )
    for n in (1, 2, 3, 2):
        ratio = f"(/ (array-ref (fourth (wave {n})) 1) (array-ref (wave {n}) 1))"
        assert float(scheme(ratio)) == pytest.approx(n**4)
    scheme("(let ((u (wave 1))) (array-plan (lambda () (fourth u)))) (flush-output-port)")
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    assert [row[:2] for row in rows] == [["4", "0"]] * 4


def test_it_keeps_order_with_streams_and_failed_launches(scheme, failure):
    scheme(
        SETUP
        + """(define v (make-f64vector 4 0)) (define stream (make-cuda-stream))
        (define (diagonal! last) (parallel-for ((i 0 2)) (f64vector-set! v (* i last) 4.0)))
        (define (factor) (array-cholesky (vector->array v '(2 2))))"""
    )
    assert scheme("(diagonal! 3) (array->list (with-cuda-stream stream (factor)))") == "((2.0 0.0) (0.0 2.0))"
    assert "out of range" in failure("(f64vector-fill! v 0) (diagonal! 4) (factor)").message


WORKSPACE = """
import numpy as np
from schemecu.arrays.array import stored
from schemecu.arrays.run.routines import run_routine
from schemecu.device import current
from schemecu.device.allocator import OutOfDeviceMemory
from schemecu.device.routines import Layout
from schemecu.values.numeric_vectors import vector_from_bytes
from schemecu.values.scalars import U8

def copy(frame, *sizes):
    for size in sizes:
        frame.runtime.device.fill(frame.workspace.take(size).address, b"!", size, frame.queue)
    frame.runtime.device.copy(*reversed(frame.addresses), 1 << 18, frame.queue)

source, other = (stored(U8, (1 << 18,), (vector_from_bytes(U8, fill * (1 << 18)),)) for fill in (b"a", b"b"))
runtime = current.runtime()
runtime.memory.prepare([(other.vectors[0], "inout")])
[made] = run_routine("copy", copy, [source], [Layout(U8, (1 << 18,))], 1 << 19, 1 << 19)
print({*made.vectors[0].readable()}, {*other.vectors[0].readable()})
print(runtime.stats.peak_bytes, runtime.stats.live_bytes)
try:
    run_routine("copy", copy, [source], [Layout(U8, (1 << 18,))], 3 << 18)
except OutOfDeviceMemory as error:
    print(error.message)
"""


def python(text, **variables):
    done = subprocess.run(
        [sys.executable, "-c", text], env=os.environ | variables, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_workspace_evicts_other_vectors_and_stays_within_the_limit():
    assert python(WORKSPACE, SCHEMECU_MEMORY_LIMIT="1M").splitlines() == [
        "{97} {98}",
        f"{1 << 20} {1 << 19}",
        f"copy: out of device memory: this call needs {5 << 18} bytes at once, "
        f"and the device has room for {1 << 20}",
    ]


LIMITED = """
import schemecu
run = schemecu.Scheme(device="cpu").eval
for call in "(array-eigh (array-fill (list n n) 1.0))", "(array-fft (array-fill (* n n) 1.0))":
    for n in 60, 170:
        try:
            run(f"(let ((n {n})) {call} 0)")
        except schemecu.SchemeError as error:
            print(n, error.message[:32])
"""


def test_the_hosts_libraries_stay_within_the_limit():
    assert python(LIMITED, SCHEMECU_MEMORY_LIMIT="1M").splitlines() == [
        "170 array-eigh: out of device memory",
        "170 array-fft: out of device memory:",
    ]


def test_a_missing_cupy_says_how_to_install_it(monkeypatch):
    from schemecu.device.cuda.cupy_binding import session
    from schemecu.values.errors import SchemeError

    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(SchemeError, match="array-fft needs CuPy") as raised, session("array-fft", 0, None):
        pass
    assert "-m pip install" in raised.value.hint and "[cupy1" in raised.value.hint


@pytest.mark.gpu
def test_cupy_takes_no_memory_of_its_own():
    program = """
import cupy, schemecu
run = schemecu.Scheme().eval
run("(define a (array-force (array-generate '(512 512) (lambda (i j) (if (= i j) 2.0 0.0)))))")
print(run("(array-ref (array-solve a (array-fill 512 1.0)) 7)"), cupy.get_default_memory_pool().total_bytes())
run("(define b (array-force (array-fill '(1200 1200) 1.0))) (array-eigh b)")
"""
    shown = python(program, SCHEMECU_MEMORY_LIMIT="32M")
    assert shown.startswith("0.5 0\n") and "array-eigh: out of device memory" in shown
