"""parallel-for: its ranges, its reductions and the vectors that it moves."""

import itertools
import subprocess
import sys
from types import SimpleNamespace

import pytest

from schemecu.offload import loop_layouts
from schemecu.toolchain.cuda import compile_cubin
from schemecu.toolchain.host import CompilerMissing


@pytest.mark.parametrize(
    "shapes",
    [
        [(5,), (1,), (255,), (1024,), (1025,), (2048,), (70001,)],
        [(9, 70), (1, 1), (1, 600), (600, 1), (3, 3), (130, 129)],
        [(5, 6, 7), (1, 1, 1), (300, 1, 2), (2, 300, 1), (9, 17, 70)],
    ],
    ids=["one", "two", "three"],
)
def test_every_iteration_runs_once(scheme, layout, shapes):
    names = "ijk"[: len(shapes[0])]
    ranges = " ".join(f"({name} 0 {name}s)" for name in names)
    flat = "0"
    for name in names:
        flat = f"(+ (* {flat} {name}s) {name})"
    sizes = " ".join(f"{name}s" for name in names)
    scheme(f"""
      (define (run {sizes})
        (let ((visits (make-u8vector (* {sizes}) 0)) (sum 0))
          (parallel-for ({ranges}) (u8vector-set! visits {flat} (+ (u8vector-ref visits {flat}) 1)))
          (parallel-for ({ranges}) (reduce (+ sum)) (set! sum (+ sum {flat})))
          (list (equal? visits (make-u8vector (* {sizes}) 1))
                (= sum (/ (* {sizes} (- (* {sizes}) 1)) 2)))))""")
    for shape in shapes:
        assert scheme(f"(run {' '.join(map(str, shape))})") == "(#t #t)", shape


def test_starts_and_steps(scheme, layout, sources):
    scheme("""
      (define (summary start end step)
        (let ((count 0) (sum 0))
          (parallel-for ((i start end step)) (reduce (+ count) (+ sum))
            (set! count (+ count 1))
            (set! sum (+ sum (modulo i 1000))))
          (list count sum)))""")
    limits = [(0, 10), (10, 0), (-7, 3000), (5, 5), (2**40, 2**40 + 9), (2**63 - 9, 2**63 - 1)]
    for (start, end), step in itertools.product(limits, (3, 1, -1, -4, 2**62)):
        indices = range(start, end, step)
        assert (
            scheme(f"(summary {start} {end} {step})") == f"({len(indices)} {sum(i % 1000 for i in indices)})"
        )
    assert [each.entries for each in sources] == [("parallel_for_fast",), ("parallel_for_general",)]


def test_every_operator_counts_the_first_value_once(scheme, layout):
    assert (
        scheme("""
      (let ((sum 1/2) (product 3) (low 0) (high -inf.0) (all 255) (any 256) (odd 1) (untouched 4))
        (parallel-for ((i 1 3001))
          (reduce (+ sum) (* product) (min low) (max high) (bitwise-and all) (bitwise-ior any))
          (reduce (bitwise-xor odd) (max untouched))
          (set! sum (+ sum i))
          (when (< i 6) (set! product (* product i)))
          (set! low (min low (* i -1e30)))
          (set! high (max high i))
          (set! all (bitwise-and all (bitwise-ior i 129)))
          (set! any (bitwise-ior any (bitwise-and i 3)))
          (set! odd (bitwise-xor odd i)))
        (list sum product (< low -2e33) high all any odd untouched))""")
        == "(9003001/2 360 #t 3000.0 129 259 3001 4)"
    )


def test_a_float_sum_is_accurate_and_repeats_exactly_in_one_launch(scheme):
    scheme("""
      (define x (make-f32vector 3000000 0.1))
      (define (total)
        (let ((sum 0.0))
          (parallel-for ((i 0 3000000)) (reduce (+ sum)) (set! sum (+ sum (f32vector-ref x i))))
          sum))
      (define first (total))
      (define launches (device-stat 'launches))""")
    assert float(scheme("first")) == pytest.approx(300000.0045, rel=1e-9)
    assert scheme("(list (= first (total) (total)) (- (device-stat 'launches) launches))") == "(#t 2)"


def test_vectors_move_as_reads_and_writes_require(scheme):
    scheme("""
      (define x (make-s32vector 1000 2))
      (define y (make-s32vector 1000 7))
      (define unused (make-s32vector 1000 0))
      (define (moved thunk)
        (let ((up (device-stat 'uploaded-bytes)) (down (device-stat 'downloaded-bytes)))
          (thunk)
          (list (- (device-stat 'uploaded-bytes) up) (- (device-stat 'downloaded-bytes) down))))
      (define (run)
        (parallel-for ((i 0 (s32vector-length unused) 2))
          (s32vector-set! y i (* (s32vector-ref x i) (s32vector-length unused)))))""")
    assert scheme("(moved run)") == "(8000 0)"
    assert scheme("(moved (lambda () (run) (s32vector->list x)))") == "(0 0)"
    assert scheme("(s32vector->list y 0 3)") == "(2000 7 2000)"


def test_plain_vectors_keep_what_is_not_written(scheme):
    scheme("""
      (define mixed (vector 1 'two 3.5 "four" #f 1/3))
      (define halves (vector 1 2 3))
      (define flags (make-vector 4 #t))
      (define counts (make-vector 2 0))
      (define alias counts)
      (parallel-for ((i 0 3))
        (vector-set! mixed (* 2 i) (if (vector-ref mixed (* 2 i)) (* i 10) #t))
        (when (> i 0) (vector-set! halves i (* 0.5 (vector-ref halves i))))
        (when (vector-ref flags i) (vector-set! flags i (odd? i)))
        (atomic-add! counts 0 i)
        (atomic-add! alias 1 1))""")
    assert (
        scheme("(list mixed halves flags counts)")
        == '(#(0 two 10 "four" #t 1/3) #(1 1.0 1.5) #(#f #t #f #t) #(3 3))'
    )


def test_a_local_vector_of_captured_size(scheme):
    scheme("""
      (define (run size)
        (let ((sum 0))
          (parallel-for ((i 0 2)) (reduce (+ sum))
            (set! sum (+ sum (vector-length (local-vector 'u8 (* 2 size))))))
          sum))""")
    assert scheme("(list (run 3) (run 5) (run 3))") == "(12 20 12)"


@pytest.mark.cpu
def test_generated_code_compiles_for_a_gpu(scheme, sources, monkeypatch):
    layout_for, gpu = loop_layouts.layout_for, SimpleNamespace(kind="cuda")
    monkeypatch.setattr(loop_layouts, "layout_for", lambda _, *others: layout_for(gpu, *others))
    scheme("""
      (define bytes (make-s8vector 8 1))
      (define floats (make-f32vector 8 1))
      (define doubles (make-f64vector 8 1))
      (define low 0)
      (parallel-for ((i 0 8))
        (atomic-add! bytes i (gcd i (expt i i) (bit-count (arithmetic-shift i i))))
        (atomic-min! floats i (max (f32vector-ref floats 0) (modulo (->f32 i) 2)))
        (atomic-exchange! doubles i (if (integer? (random-at 1 i)) +inf.0 (exact (round (log 8 2))))))
      (parallel-for ((i 0 2) (j 0 2) (k 0 2)) (reduce (min low))
        (set! low (min low (quotient (s8vector-ref bytes (+ i j k)) (- i 5)))))
      (let ((sum 0) (product 1.0))
        (parallel-for ((i 0 8)) (reduce (+ sum) (* product))
          (set! sum (+ sum i))
          (set! product (* product (f32vector-ref floats i)))
          (f64vector-set! doubles (+ i (quotient (s8vector-ref bytes i) 1000)) i)))
      ((cuda-lambda ((x (inout u16))) (threads 32)
         (vector-set! x (warp-ballot #f) (warp-shuffle-xor (vector-ref x 0) 1)))
       (u16vector 0))""")
    try:
        cubins = [compile_cubin(source) for source in sources]
    except CompilerMissing:
        pytest.skip("needs NVRTC or nvcc")
    assert [len(cubin.symbols) for cubin in cubins] == [1, 1, 1, 1]
    assert "races.cuh" in sources[2].text


def test_a_vector_written_from_end_to_end_is_not_uploaded(scheme):
    scheme("""
      (define (fill start end)
        (let ((v (make-s32vector 4 7)) (before (device-stat 'uploaded-bytes)))
          (parallel-for ((i start end)) (s32vector-set! v i i))
          (list v (- (device-stat 'uploaded-bytes) before))))""")
    assert scheme("(fill 0 4)") == "(#s32(0 1 2 3) 0)"
    assert scheme("(list (fill 0 3) (fill 1 4))") == "((#s32(0 1 2 7) 16) (#s32(7 1 2 3) 16))"


def test_a_compiled_loop_keeps_no_vector_alive(scheme):
    scheme("""
      (define (live) (device-synchronize) (device-stat 'live-bytes))
      (define (run)
        (let ((v (make-f64vector 100000 1.0)) (iteration 2) (identity 0))
          (parallel-for ((i 0 100000)) (reduce (+ identity))
            (set! identity (+ identity (* iteration (f64vector-ref v i)))))
          identity))
      (define before (live))""")
    assert scheme("(run)") == "200000.0"
    assert scheme("(<= (live) before)") == "#t"


def test_what_would_wait_cannot_be_recorded(failure):
    reduction = "(let ((s 0)) (cuda-graph (parallel-for ((i 0 4)) (reduce (+ s)) (set! s (+ s i)))))"
    assert "reduce clause would wait" in failure(reduction).message
    plain = "(let ((v (vector 0))) (cuda-graph (parallel-for ((i 0 1)) (vector-set! v i 1))))"
    assert "plain vector would wait" in failure(plain).message


def test_common_indexing_needs_no_checks(scheme, sources):
    scheme("""
      (define n 6)
      (define a (make-f32vector (* n n) 1))
      (define c (make-f32vector (* n n) 0))
      (parallel-for ((i 0 n) (j 0 n))
        (define (wrapped down right)
          (f32vector-ref a (+ (* (modulo (+ i down) n) n) (modulo (+ j right) n))))
        (do ((k 0 (+ k 1))
             (sum (+ (wrapped -1 1) (f32vector-ref a (max (- j 1) 0)))
                  (+ sum (f32vector-ref a (+ (* (- n 1 k) n) j)))))
            ((= k n) (f32vector-set! c (+ (* i n) j) sum))))""")
    assert scheme("(equal? c (make-f32vector 36 8))") == "#t"
    assert "scm::fail" not in sources[0].text.partition("struct General")[0]


@pytest.mark.gpu
@pytest.mark.parametrize("first", [1000, 2**32 + 5])
def test_more_iterations_than_32_bits_can_count(scheme, first):
    scheme("""
      (define (total n)
        (let ((sum 0))
          (parallel-for ((i 0 n)) (reduce (+ sum)) (set! sum (+ sum (quotient i 4))))
          sum))""")
    for n in (first, 2**32 + 5, 2**31 - 1):
        whole, rest = divmod(n, 4)
        assert scheme(f"(total {n})") == str(2 * whole * (whole - 1) + rest * whole)


def test_a_reduction_that_no_iteration_touches_keeps_a_value_beyond_s64(scheme):
    text = """(let ((low (expt 10 20)) (high (- (expt 10 20))))
                (parallel-for ((i 0 4)) (reduce (min low) (max high))
                  (when (> i 9) (set! low (min low i)) (set! high (max high i))))
                (list low high))"""
    assert scheme(text) == f"({10**20} -{10**20})"


def test_an_integer_is_never_rounded_on_its_way_through_a_plain_vector(scheme, failure):
    scheme("(define (fill x) (let ((v (vector 0.5 0.5))) (parallel-for ((i 0 1)) (vector-set! v i x)) v))")
    assert scheme("(fill (expt 2 53))") == f"#({2**53} 0.5)"
    assert "would be rounded" in failure("(fill (+ (expt 2 53) 1))").message


def test_an_atomic_with_an_integer_keeps_a_plain_vectors_fractions(scheme):
    scheme("""(define v (vector 1.5 2.5 3))
              (parallel-for ((i 0 4)) (atomic-add! v 0 1) (atomic-compare-and-swap! v 1 7 8))""")
    assert scheme("v") == "#(5.5 2.5 3)"


def test_a_count_stays_exact_beside_a_sum_of_floats(scheme, failure):
    scheme("""(define (tally v)
                (parallel-for ((i 0 1000)) (atomic-add! v 0 1) (atomic-add! v 1 0.25) (atomic-add! v 2 1))
                v)""")
    assert (
        scheme("(list (tally (vector 0 0 0)) (tally (vector 1 0 0.5)))")
        == "(#(1000 250.0 1000) #(1001 250.0 1000.5))"
    )
    assert "would be rounded" in failure(f"(tally (vector {2**53 - 9} 0 0))").message


@pytest.mark.cpu
def test_a_reduction_after_one_that_was_cut_short():
    """The first blocks finish, and Ctrl-C comes while the last spins."""
    program = """
      (import (scheme base) (scheme write) (schemecu parallel))
      (define (total endless)
        (let ((sum 0))
          (parallel-for ((i 0 10)) (reduce (+ sum))
            (let spin () (when (= i endless) (spin)))
            (set! sum (+ sum i endless)))
          sum))"""
    script = f"""
import os, signal, threading, schemecu
s = schemecu.Scheme()
s.eval({program!r})
s.eval("(total -1)")
threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    s.eval("(total 9)")
except KeyboardInterrupt:
    print(s.eval("(total 100)"))"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.stdout == "1045\n", done.stderr


def test_a_repeated_loop_sees_each_change(scheme, failure):
    scheme("""
      (define v (make-s32vector 4 0))
      (define (run start end x) (parallel-for ((i start end)) (vector-set! v i x)) v)
      (run 0 4 1)""")
    assert scheme("(run 0 4 2)") == "#s32(2 2 2 2)"
    assert scheme("(run 1 3 5) (run 3 1 6)") == "#s32(2 5 5 2)"
    assert "exact integer" in failure("(run 0 4.0 2)").message
    assert "out of range" in failure("(set! v (make-s32vector 3 0)) (run 0 4 2)").message
    assert scheme("(set! v (make-f32vector 4 0)) (run 0 4 0.5)") == "#f32(0.5 0.5 0.5 0.5)"


def test_a_local_vector_starts_as_zeros_each_time(scheme):
    text = """
      (define (count-twice i)
        (do ((turn 0 (+ turn 1))
             (total 0 (let ((bins (local-vector 's32 40)))
                        (atomic-add! bins (modulo i 40) 1)
                        (+ total (vector-ref bins (modulo (* i i) 40))))))
            ((= turn 2) total)))
      (define v (make-s32vector 3))
      (parallel-for ((i 0 3)) (s32vector-set! v i (count-twice i)))
      v"""
    assert scheme(text) == "#s32(2 2 0)"
