"""`schemecu.Scheme` and `(schemecu python)`."""

import gc
import os
import pickle
import resource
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
     ("#(1 (2))", (1, [2])), ("1.5+2.0i", 1.5 + 2j)],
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


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_forked_during_another_threads_call_does_not_hang(s):
    def fork():
        if (child := os.fork()) == 0:
            try:
                signal.alarm(10)
                s.eval("1")
            except schemecu.SchemeError as error:
                os._exit(7 if "forked" in str(error) else 1)
            finally:
                os._exit(1)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    with ThreadPoolExecutor(1) as thread:
        s["fork-elsewhere"] = lambda: thread.submit(fork).result()
        assert s.eval("(fork-elsewhere)") == 7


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
    [
        (np.zeros(4)[::2], "strided"),
        (np.zeros((2, 3), order="F"), "strided"),
        (np.zeros(2, ">f4"), "byte-swapped"),
        (np.frombuffer(bytes(8)), "read-only"),
        (np.frombuffer(bytearray(9), offset=1), "not aligned"),
        (np.zeros(2, "m8[s]"), "timedelta64"),
        (np.ma.zeros(2), "masked"),
    ],
)
def test_awkward_arrays_are_refused_by_name(s, array, fault):
    with pytest.raises(schemecu.SchemeError, match=fault):
        s["v"] = array


def test_calling_python(s):
    s.eval('(import (schemecu python)) (define np (py-import "numpy"))')
    assert s.eval('(py-call (py-ref (py-import "math") "gcd") 12 18)') == 6
    assert s.eval('(py-method "a,b" "split" (py-keyword "sep" ","))') == ["a", "b"]
    assert s.eval('(f64vector->list (py-method np "cumsum" (f64vector 1 2 3)))') == [1, 3, 6]
    assert s.eval('(py-ref (py-ref (py-method np "ones" #(2 3)) "T") "shape")') == (3, 2)
    s["box"] = box = type("Box", (), {})()
    s.eval("(py-set! box 'size 3)")
    assert box.size == 3
    caught = s.eval('(guard (e (#t (py-exception e))) (py-import "no_such_module"))')
    assert isinstance(caught, ModuleNotFoundError)


def test_objects_keep_their_identity(s):
    s["a"] = s["b"] = object()
    s["f"] = s["g"] = print
    assert s.eval("(and (eq? a b) (eq? f g))") is True
    assert s["car"] == s["car"] != s["cdr"]
    assert ("a" in s, "car" in s, "nothing" in s) == (True, True, False)
    s["when"] = moment = np.datetime64(1, "ns")
    assert s["when"] is moment
    assert s.eval(sexpdata.loads('(if #f "no" "yes")')) == "yes"


def test_what_was_raised_reaches_python(s):
    for text, expected in (("(raise '(a 1))", ([Symbol("a"), 1],)), ('(error "no:" "x" #f)', ("x", False))):
        with pytest.raises(schemecu.SchemeError) as caught:
            s.eval(text)
        assert schemecu.irritants(caught.value) == expected
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_report_shows_the_text_that_failed(s):
    s.eval("(define (first x) (car x))")
    with pytest.raises(schemecu.SchemeError, match=r"\| \(define \(first x\)"):
        s.eval("(+ 1 (first 2))")


def test_exit_and_interrupts_unwind_and_leave_it_usable(s):
    s["interrupt"] = lambda: signal.raise_signal(signal.SIGINT)
    s.eval("(define left 0) (define (within f) (dynamic-wind list f (lambda () (set! left (+ left 1)))))")
    with pytest.raises(SystemExit, match="3"):
        s.eval("(guard (e (#t #f)) (within (lambda () (exit 3))))")
    with pytest.raises(KeyboardInterrupt):
        s.eval("(guard (e (#t #f)) (within interrupt))")
    assert s["left"] == 2


def test_a_continuation_cannot_return_into_python(s):
    s["through"] = lambda f: f()
    s.eval("(define k #f) (through (lambda () (call/cc (lambda (c) (set! k c)))))")
    for attempt in (lambda: s.eval("(k 1)"), s["k"]):
        with pytest.raises(schemecu.SchemeError, match="cannot re-enter"):
            attempt()


def test_endless_recursion_through_python_is_an_error(s):
    s["through"] = lambda f: f()
    with pytest.raises(schemecu.SchemeError, match=r"stack overflow|recursion"):
        s.eval("(define (again) (through again)) (again)")
    assert s.eval("(through +)") == 0


def test_a_launch_fails_the_call_that_made_it(s):
    s.eval("(define (overrun) (let ((v (s32vector 1))) (parallel-for ((i 0 2)) (s32vector-set! v i 0))))")
    with pytest.raises(schemecu.SchemeError, match="out of range"):
        s["overrun"]()
    with pytest.raises(schemecu.SchemeError, match="out of range"):
        s.eval("(overrun) (car 1)")
    assert s.eval("1") == 1


def test_c_code_leaves_no_handler_behind():
    program = """if True:
        import ctypes, schemecu
        def handlers():
            actions = {number: (ctypes.c_void_p * 32)() for number in range(1, 65)}
            return [ctypes.pythonapi.sigaction(n, None, action) or action[0] for n, action in actions.items()]
        s, before = schemecu.Scheme(), handlers()
        s["handlers"] = lambda: handlers() != before
        s.eval('(define c-abs (c-lambda (int) int "abs")) (define (f) (c-abs -1) (handlers))')
        print([(s.eval("(f)"), handlers() == before) for _ in range(2)])"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[(True, True), (True, True)]\n", done.stderr


def test_python_code_has_a_recursion_limit_of_its_own(s):
    class Endless:
        def __getattr__(self, name):
            return self.another

    s["limit"], s["endless"], s["through"] = sys.getrecursionlimit, lambda: Endless().name, lambda f: f()
    assert s.eval("(limit)") == sys.getrecursionlimit() + 1000
    with pytest.raises(schemecu.SchemeError, match="RecursionError"):
        s.eval("(endless)")
    s.eval("(define (deep n f) (if (= n 0) (f) (+ 1 (deep (- n 1) f))))")
    assert (
        s.eval("(deep 50000 (lambda () (through (lambda () (deep 200000 (lambda () (through +)))))))")
        == 250000
    )


def test_wrapped_errors_keep_their_cause(s):
    s["fail"] = lambda: 1 / 0
    s.eval("(import (schemecu python))")
    with pytest.raises(schemecu.SchemeError, match="outer") as caught:
        s.eval('(guard (e (#t (error "outer" e))) (fail))')
    assert isinstance(caught.value.__cause__.__cause__, ZeroDivisionError)
    with pytest.raises(schemecu.SchemeError) as caught:
        s.eval("(guard (e (#t (raise (py-exception e)))) (fail))")
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_python_may_raise_a_scheme_error(s):
    def refuse():
        raise schemecu.SchemeError("refused:", "text", [1, False])

    s["refuse"] = refuse
    assert (
        s.eval("""(guard (e (#t (equal? (error-object-irritants e) '("text" (1 #f))))) (refuse))""") is True
    )


def test_a_module_beside_the_program_is_found(command, tmp_path):
    (tmp_path / "helper.py").write_text("def one(a):\n    import neighbour\n    return a")
    (tmp_path / "neighbour.py").write_text("")
    (tmp_path / "main.scm").write_text("""
      (import (scheme base) (scheme write) (schemecu python))
      (define helper (py-import "helper"))
      (write (py-method helper "one" (py-keyword "a" 1)))
      (py-method helper "one" (py-keyword "a" 1) (py-keyword "a" 2))""")
    done = command(tmp_path / "main.scm")
    assert (done.stdout, "a keyword is given twice" in done.stderr) == ("1", True)


def test_python_threads_take_turns_with_a_program(command):
    program = """
      (import (scheme base) (scheme write) (schemecu python))
      (define count 0)
      (define (work n) (do ((i 0 (+ i 1))) ((= i n) n) (guard (e (#t (set! count (+ count e)))) (raise 1))))
      (define pool (py-method (py-import "concurrent.futures") "ThreadPoolExecutor" 3))
      (define futures (map (lambda (n) (py-method pool "submit" work n)) '(300 400 500)))
      (work 600)
      (write (map (lambda (future) (py-method future "result")) futures))
      (write count)"""
    assert command("-e", program).stdout == "(300 400 500)1800"


def test_other_producers_of_host_memory(s):
    memory = np.zeros(2, np.float32)

    class Old:
        def __dlpack__(self, stream=None):
            return memory.__dlpack__()

        def __dlpack_device__(self):
            return memory.__dlpack_device__()

    class Broken(Old):
        def __dlpack_device__(self):
            raise OSError("unplugged")

    s["f32vector-set!"](Old(), 1, 5.0)
    s["f32vector-set!"](memory.data, 0, 4.0)
    assert memory.tolist() == [4, 5]
    with pytest.raises(schemecu.SchemeError, match="unplugged") as caught:
        s["v"] = Broken()
    assert isinstance(caught.value.__cause__, OSError)


def test_arrays_cross_as_copies(s):
    s.eval("(define a (array-generate '(2 2) (lambda (i j) (+ i j))))")
    a = s["a"]
    np.asarray(a)[0] = np.from_dlpack(a, device="cpu")[1] = 9
    assert (a.shape, a.dtype, a.tolist(), a[1, 1]) == ((2, 2), np.int64, [[0, 1], [1, 2]], 2)
    assert s["array-sum"](a) == 4
    odd = np.asarray(s.eval("(array-map odd? a)"))
    assert (odd.dtype, odd.tolist()) == (bool, [[False, True], [True, False]])
    assert np.asarray(s.eval("(array-fill '(0 3) 1.0)")).shape == (0, 3)
    with pytest.raises(TypeError, match="immutable"):
        a[0] = 1


def test_arrays_of_records_are_structured(s):
    records = s.eval("""
      (define-record-type pair (both left right) both? (left left) (right right))
      (array-generate 2 (lambda (i) (both (->f32 i) (both i (odd? i)))))""")
    assert records.tolist() == [(0, (0, False)), (1, (1, True))]
    assert np.asarray(records)["left"].dtype == np.float32
    with pytest.raises(BufferError, match="take one field"):
        np.from_dlpack(records)


def test_kept_errors_hold_no_copy_of_the_stack(s):
    def mapped_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")

    s["int"] = int
    before, kept = mapped_bytes(), []
    for text in ["(car 1)", '(int "z")', "(exit 3)"] * 8:
        with pytest.raises((schemecu.SchemeError, SystemExit)) as raised:
            s.eval(text)
        kept.append(raised.value)
    assert mapped_bytes() - before < 1 << 29


def test_calls_share_a_stack_and_a_deep_one_gives_it_back(s):
    def resident_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    s.eval("(device-synchronize)")
    depth = s.eval("(letrec ((depth (lambda (n) (if (= n 0) 0 (+ 1 (apply depth (list (- n 1)))))))) depth)")
    faults = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    assert [depth(10) for _ in range(500)] == [10] * 500
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - faults < 250
    before = resident_bytes()
    assert depth(1_000_000) == 1_000_000
    assert resident_bytes() - before < 32 << 20
