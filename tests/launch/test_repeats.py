"""A call like the last one skips the Python checks, and must behave as if it had not."""

import sys

import pytest

from schemecu.device.runtime import Runtime
from schemecu.launch.entry import kernel_of
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError

DEFINITIONS = """
(define-cuda-kernel (add! (k int) (a float) (x (in float (* 2 k))) (y (inout float n)))
  (grid k) (block 2)
  "int i = blockIdx.x * 2 + threadIdx.x; if (i < n) y[i] += a * x[i];")
(define-cuda-kernel (keep! (a s8) (b u16) (c bool) (d s32) (e f64) (f u64) (g f32) (h s64) (to (out f64 9)))
  (threads 1) (block 1)
  "double all[] = {(double) a, (double) b, (double) c, (double) d, e, (double) (f >> 32), g,
                   (double) (h >> 32), (double) (f & 255)};
   for (int i = 0; i < 9; i++) to[i] = all[i];")
(define x (f32vector 1 2 3 4))
(define y (f32vector 0 0 0 0))
(define to (make-f64vector 9))
(do ((i 0 (+ i 1))) ((= i 3))
  (add! 2 0.0 x y)
  (keep! 0 0 #f 0 0.0 0 0.0 0 to))
"""


@pytest.fixture
def run(scheme):
    scheme(DEFINITIONS)
    return scheme


def test_a_call_with_the_same_sizes_is_repeated_in_c(monkeypatch):
    top = TopLevel()
    top.evaluate(DEFINITIONS, "<test>")
    add, x, y = (top.evaluate(name, "<test>") for name in ("add!", "x", "y"))
    monkeypatch.setattr(Runtime, "launch", None)
    repeat = kernel_of("test", add).repeat
    assert repeat(2, 3.0, x, y)
    assert not repeat(1, 3.0, x, y)
    top.evaluate("(add! <<< (2) (2) >>> 2 1.0 x y)", "<test>")
    assert kernel_of("test", add).repeat_at(2, 1, 1, 2, 1, 1, 0, 2, 1.0, x, y)
    assert y.readable().tolist() == [5, 10, 15, 20]


def test_other_scalars_and_vectors_are_taken(run):
    run("(define z (to-device! (f32vector 1 1 1 1)))")
    assert run("(add! 2 2 x y) (add! 2 1/2 y z) (add! 2 1.0 z y) y") == "#f32(4.0 7.0 10.0 13.0)"


def test_the_hosts_reads_and_writes_are_seen(run):
    assert run("(f32vector-set! x 0 9) (add! 2 1.0 x y) (f32vector-ref y 0)") == "9.0"
    assert run("(add! 2 1.0 x y) y") == "#f32(18.0 4.0 6.0 8.0)"


def test_another_length_gives_the_size_name_its_value(run):
    run("(define short (f32vector 0 0 0)) (add! 2 1.0 x short) (add! 2 1.0 x y) (add! 2 1.0 x short)")
    assert run("(list short y)") == "(#f32(2.0 4.0 6.0) #f32(1.0 2.0 3.0 4.0))"


def test_a_geometry_given_at_one_call_is_not_repeated(run):
    assert run("(add! <<< (1) (1) >>> 2 1.0 x y) (add! 2 1.0 x y) y") == "#f32(2.0 2.0 3.0 4.0)"


def test_a_given_geometry_is_repeated_only_while_it_is_the_same(run):
    run("(define (add-at! blocks threads) (add! <<< (blocks) (threads) >>> 2 1.0 x y))")
    assert (
        run("(add-at! 1 1) (add-at! 1 1) (add-at! 1 2) (add-at! 2 2) (add-at! 0 2) y")
        == "#f32(4.0 4.0 3.0 4.0)"
    )
    for call in ("(add-at! 2.0 2)", "(add-at! (+ 2 (expt 2 32)) 2)", "(add! <<< (2) (2) >>> 2 1.0 x)"):
        with pytest.raises(SchemeError, match="expected"):
            run(call)


def test_a_geometry_that_reads_a_variable_is_evaluated_at_each_call(scheme):
    scheme("""(define blocks 1)
              (define count! (cuda-lambda ((c (inout s32 1))) (grid blocks) (block 1) "atomicAdd(c, 1);"))
              (define c (s32vector 0))""")
    assert scheme("(count! c) (count! c) (set! blocks 5) (count! c) c") == "#s32(7)"


def test_a_recorded_call_is_not_run(run):
    assert run("(define replay (cuda-graph (add! 2 1.0 x y))) y") == "#f32(0.0 0.0 0.0 0.0)"
    assert run("(replay) y") == "#f32(1.0 2.0 3.0 4.0)"


def test_each_scalar_type_reaches_its_ends(run):
    run("(keep! -128 0 #f (- (expt 2 31)) -7 0 -1e39 (- (expt 2 63)) to)")
    low = "#f64(-128.0 0.0 0.0 -2147483648.0 -7.0 0.0 -inf.0 -2147483648.0 0.0)"
    assert run("(f64vector-copy to)") == low
    run("(keep! 127 65535 #t (- (expt 2 31) 1) 0.1 (- (expt 2 64) 1) 3 (- (expt 2 63) 1) to)")
    assert run("to") == "#f64(127.0 65535.0 1.0 2147483647.0 0.1 4294967295.0 3.0 2147483647.0 255.0)"


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        ("(add! 1 1.0 x y)", "x"),
        ("(add! 2.0 1.0 x y)", "k"),
        ("(add! 2 'a x y)", "a"),
        ("(add! 2 1.0 (to-device! (f32vector 1 2)) y)", "x"),
        ("(add! 2 1.0 (to-device! (s32vector 1 2 3 4)) y)", "x"),
        ("(add! 2 1.0 x #f)", "y"),
        ("(keep! 128 0 #f 0 0 0 0 0 to)", "a"),
        ("(keep! -129 0 #f 0 0 0 0 0 to)", "a"),
        ("(keep! 0 -1 #f 0 0 0 0 0 to)", "b"),
        ("(keep! 0 65536 #f 0 0 0 0 0 to)", "b"),
        ("(keep! 0 0 1 0 0 0 0 0 to)", "c"),
        ("(keep! 0 0 #f (expt 2 31) 0 0 0 0 to)", "d"),
        ("(keep! 0 0 #f 0 0 (expt 2 64) 0 0 to)", "f"),
        ("(keep! 0 0 #f 0 0 (- (expt 2 64)) 0 0 to)", "f"),
        ("(keep! 0 0 #f 0 0 0 0 (expt 2 63) to)", "h"),
    ],
)
def test_what_does_not_fit_is_still_refused(run, call, parameter):
    before = run("(device-stat 'launches)")
    with pytest.raises(SchemeError, match=f"parameter {parameter}: expected"):
        run(call)
    assert run("(device-stat 'launches)") == before


def test_too_much_shared_memory_in_a_burst_is_that_call_s_error(run):
    run("""(define-cuda-kernel (count! (v (inout s32 n)))
             (when (= (global-index) 0) (vector-set! v 0 (+ (vector-ref v 0) 1))))
           (define v (s32vector 0))""")
    with pytest.raises(SchemeError, match="count!: "):
        run("(do ((k 0 (+ k 1))) (#f) (count! <<< (1) (32) (if (< k 500) 0 100000000) >>> v))")
    assert run("(s32vector-ref v 0)") == run("500")


LOOPS = """
(define (shift! to from start end by negates)
  (parallel-for ((i start end))
    (let ((x (s32vector-ref from (+ i by))))
      (s32vector-set! to i (if negates (- x) x)))))
(define from (s32vector 1 2 3 4))
(define to (make-s32vector 4 0))
(do ((i 0 (+ i 1))) ((= i 4)) (shift! to from 0 3 1 #f))
"""


def test_a_loop_with_the_same_sizes_is_repeated_in_c(scheme):
    scheme(LOOPS)
    calls = []
    sys.setprofile(lambda frame, event, called: event == "c_call" and calls.append(called.__name__))
    try:
        scheme("(shift! to from 0 3 1 #t)")
    finally:
        sys.setprofile(None)
    assert "repeat" in calls and "launch" not in calls
    assert scheme("to") == "#s32(-2 -3 -4 0)"


@pytest.mark.parametrize(
    ("call", "after"),
    [
        ("(shift! to from 0 2 1 #t)", "#s32(-2 -3 4 0)"),
        ("(shift! to from 1 3 1 #t)", "#s32(2 -3 -4 0)"),
        ("(shift! to from 0 3 0 #t)", "#s32(-1 -2 -3 0)"),
        ("(shift! to from 0 0 1 #t) (shift! to from 0 3 1 #t)", "#s32(-2 -3 -4 0)"),
        ("(shift! to (to-device! (s32vector 5 6 7 8 9)) 0 3 1 #f)", "#s32(6 7 8 0)"),
    ],
)
def test_a_loop_that_differs_from_the_last_is_not_taken_for_it(scheme, call, after):
    scheme(LOOPS)
    assert scheme(f"{call} to") == after


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("(shift! to from 0 3 2 #f)", "index"),
        ("(shift! to from 0 4 1 #f)", "index"),
        ("(shift! to (to-device! (s32vector 1 2 3)) 0 3 1 #f)", "index"),
        ("(shift! to from 0 3.0 1 #f)", "exact integer"),
        ("(shift! to to 0 3 1 #f)", "race"),
    ],
)
def test_a_loop_that_differs_from_the_last_is_still_checked(scheme, call, words):
    scheme(LOOPS)
    with pytest.raises(SchemeError, match=words):
        scheme(f"{call} (device-synchronize)")
