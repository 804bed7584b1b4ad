"""`schemecu.Scheme` and `(schemecu python)`."""

import gc
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import sexpdata
from sexpdata import Symbol

import schemecu


@pytest.mark.parametrize(
    ("text", "value"),
    [("#t", True), ("#f", False), ("(if #f #f)", None), ("(expt 2 70)", 2**70), ("1/3", Fraction(1, 3)),
     ('"é"', "é"), ("'a", Symbol("a")), ("'(1 (2.5) ())", [1, [2.5], []]), ("'(1 . 2)", [1, Symbol("."), 2]),
     ("#(1 (2))", (1, [2]))],
)  # fmt: skip
def test_values_cross_both_ways(s, text, value):
    crossed = s.eval(text)
    assert (crossed, type(crossed)) == (value, type(value))
    s["x"] = value
    assert s.eval(f"(equal? x {text})") is True


def test_s_expressions_are_evaluated(s):
    assert s.eval(sexpdata.loads("(map (lambda (x) (* x x)) '(1 2 3))")) == [1, 4, 9]


def test_other_values_come_back_as_themselves(s):
    s.eval("(define-record-type point (make-point) point?) (define p (make-point))")
    s["q"], s["table"] = s["p"], (table := {})
    assert s.eval("(eq? p q)") is True
    assert s["table"] is table


def test_procedures_are_callable_both_ways(s):
    s["twice"] = lambda f, x: f(f(x))
    assert s.eval("(twice (lambda (x) (* x 3)) 2)") == 18
    assert s.eval("(call/cc (lambda (k) (twice k 'out)))") == Symbol("out")
    assert s["values"](1, 2) == (1, 2)


def test_load(s, tmp_path):
    (tmp_path / "a.scm").write_text("(define a 4) (+ a 1)")
    assert (s.load(tmp_path / "a.scm"), s["a"]) == (5, 4)


def test_errors_keep_their_cause(s):
    s["fail"] = lambda: {}["key"]
    assert "KeyError" in s.eval("(guard (e (#t (error-object-message e))) (fail))")
    with pytest.raises(schemecu.SchemeError) as caught:
        s.eval("(fail)")
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(schemecu.SchemeError, match="car: expected a pair, got 5"):
        s["car"](5)
    s["through"] = lambda f: f()
    assert s.eval("(guard (e ((symbol? e) e)) (through (lambda () (raise 'mine))))") == Symbol("mine")


def test_cycles_are_refused(s):
    with pytest.raises(schemecu.SchemeError, match="circular"):
        s.eval("(let ((c (list 1))) (set-cdr! c c) c)")
    cycle = []
    cycle.append(cycle)
    with pytest.raises(schemecu.SchemeError, match="contains itself"):
        s["x"] = cycle


def test_the_host_is_left_as_it_was(s):
    def state():
        handlers = [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGSEGV, signal.SIGPIPE)]
        return sys.getrecursionlimit(), gc.get_threshold(), handlers

    before = state()
    assert (
        s.eval("(scale! 2.0 (f32vector 1)) (let deep ((n 100000)) (if (= n 0) 0 (+ 1 (deep (- n 1)))))")
        == 100000
    )
    assert state() == before


def test_any_thread_may_call(s):
    s.eval("(define v (f32vector 1)) (define (step) (scale! 2.0 v) (f32vector-ref v 0))")
    with ThreadPoolExecutor(4) as threads:
        seen = list(threads.map(lambda _: s.eval("(step)"), range(20)))
    assert sorted(seen) == [2.0**k for k in range(1, 21)]


def test_a_process_has_one_device(s):
    other = "cpu" if s.eval("(device-kind)") == Symbol("cuda") else "cuda"
    with pytest.raises(schemecu.SchemeError, match="already opened"):
        schemecu.Scheme(device=other)


def test_numpy_arrays_are_shared(s):
    s["v"] = array = np.arange(6, dtype=np.float32).reshape(2, 3)
    s.eval("(scale! 2.0 v) (f32vector-set! v 0 7.0)")
    assert array.tolist() == [[7, 2, 4], [6, 8, 10]]
    array[1, 2] = 1
    s["scale!"](3.0, array)
    assert array.tolist() == [[21, 6, 12], [18, 24, 3]]
    assert s["v"] is array


def test_vectors_are_shared_for_as_long_as_numpy_holds_them(s):
    s.eval("(define v (f32vector 1 2)) (scale! 2.0 v)")
    view = np.asarray(s["v"])[1:]
    view[0] = 10
    s.eval("(scale! 2.0 v)")
    assert (view.tolist(), s["v"].tolist(), s["v"][0]) == ([20], [4, 20], 4)
    del view
    s.eval("(scale! 1.0 v)")
    assert s.eval("(let ((before (moved))) (scale! 1.0 v) (equal? before (moved)))") is True


def test_dlpack_to_the_host(s):
    assert np.from_dlpack(s.eval("(s16vector 1 2)"), device="cpu").tolist() == [1, 2]


@pytest.mark.parametrize(
    ("array", "fault"),
    [(np.zeros(4)[::2], "strided"), (np.zeros((2, 3), order="F"), "strided"), (np.zeros(2, ">f4"), "byte-swapped"),
     (np.frombuffer(bytes(8)), "read-only"), (np.zeros(2, complex), "complex128"), (np.ma.zeros(2), "masked")],
)  # fmt: skip
def test_awkward_arrays_are_refused_by_name(s, array, fault):
    with pytest.raises(schemecu.SchemeError, match=fault):
        s["v"] = array


def test_calling_python(s):
    s.eval('(import (schemecu python)) (define np (py-import "numpy"))')
    assert s.eval('(py-call (py-ref (py-import "math") "gcd") 12 18)') == 6
    assert s.eval('(py-method "a,b" "split" (py-keyword "sep" ","))') == ["a", "b"]
    assert s.eval('(f64vector->list (py-method np "cumsum" (f64vector 1 2 3)))') == [1, 3, 6]
    assert s.eval('(py-ref (py-ref (py-method np "ones" #(2 3)) "T") "shape")') == (3, 2)
    caught = s.eval('(guard (e (#t (py-exception e))) (py-import "no_such_module"))')
    assert isinstance(caught, ModuleNotFoundError)


@pytest.mark.parametrize(("package", "library", "call", "extra"), [("mpi4py", "mpi", "(mpi-rank)", "mpi")])
def test_a_missing_extra_says_how_to_install_it(package, library, call, extra):
    program = (
        f"import sys; sys.modules[{package!r}] = None; from schemecu.cli.main import main; sys.exit(main())"
    )
    text = f"(import (schemecu {library})) {call}"
    done = subprocess.run([sys.executable, "-c", program, "-e", text], capture_output=True, text=True)
    assert done.returncode == 70
    assert f"pip install '.[{extra}]'" in done.stderr
