"""What must hold across the border between native code and Python."""

import gc
import sys
import weakref
from fractions import Fraction

import pytest

from schemecu.native import gates
from schemecu.scheme.printer import written
from schemecu.scheme.runtime.registers import registers
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError
from schemecu.values.precision import DECLARED

pytestmark = pytest.mark.usefixtures("hot")


def test_a_continuation_re_enters_frames_that_were_native(scheme):
    scheme("""
        (define saved #f) (define visits (make-s32vector 4 0))
        (define (depth n) (if (= n 0) (call/cc (lambda (k) (set! saved k) 0)) (+ 1 (depth (- n 1)))))
        (define (sum) (do ((i 0 (+ i 1)) (total 0 (+ total (if (= i 2) (depth 5) i)))) ((= i 4) total)
                        (s32vector-set! visits i (+ (s32vector-ref visits i) 1))))
        (define totals '())
        (set! totals (let ((total (sum))) (cons total totals)))
        (saved 100) (saved 200)""")
    assert scheme("(list totals visits)") == "((209 109 9) #s32(1 1 1 3))"


@pytest.mark.parametrize(
    "failing", ["(car x)", "(string-pad x)", "(symbol->string x)", "(x 1)", '(error "no" x)']
)
def test_an_error_has_the_same_backtrace(failing, monkeypatch):
    text = f"""
        (define (inner x n) (cond ((> n 0) (+ 1 (inner x (- n 1)))) ((< x 3) 0) (else (list {failing}))))
        (define (through f x) (f x 2))
        (define (outer f) (do ((i 0 (+ i 1))) (#f) (through f i)))
        (outer inner)"""
    found = []
    for mode in ("eager", "off"):
        monkeypatch.setenv("SCHEMECU_NATIVE", mode)
        with pytest.raises(SchemeError) as raised:
            TopLevel().run_program(text.encode(), "<failing>")
        found.append((raised.value.message, str(raised.value.backtrace)))
    assert found[0] == found[1]


def test_recursion_goes_deeper_than_the_c_stack(scheme):
    assert scheme("(let deep ((n 300000)) (if (= n 0) 0 (+ 1 (deep (- n 1)))))") == "300000"


def test_leaving_at_every_turn_takes_no_stack(scheme, monkeypatch):
    monkeypatch.setattr("schemecu.scheme.runtime.stack.FRAME_LIMIT", 2000)
    scheme("(define (hop n) (if (= n 0) 'done (call/cc (lambda (k) (hop (- n 1))))))")
    assert scheme("(do ((i 0 (+ i 1))) ((= i 5000) (hop 5000)) (call/cc (lambda (k) k)))") == "done"


def test_a_redefined_primitive_reaches_a_loop_that_was_native(scheme):
    scheme("(define (total v) (do ((i 0 (+ i 1)) (s 0 (+ s (square (vector-ref v i))))) ((= i 3) s)))")
    assert scheme("(total #(1 2 3))") == "14"
    assert scheme("(define (square x) x) (total #(1 2 3))") == "6"


def test_a_shared_number_is_not_overwritten(scheme):
    text = """(let ((v (vector (sqrt 2.25) (* 1000 1000))))
                (do ((i 0 (+ i 1)) (seen '() (cons (vector->list v) seen))) ((= i 3) seen)
                  (vector-set! v 0 (+ (vector-ref v 0) 1))
                  (vector-set! v 1 (- (vector-ref v 1)))))"""
    assert scheme(text) == "((4.5 -1000000) (3.5 1000000) (2.5 -1000000))"


def test_a_flonum_keeps_the_type_that_it_was_given():
    text = """(define (kept x) (do ((i 0 (+ i 1)) (y x (max y 0.0))) ((= i 3) y)))
              (kept 1.5) (kept (->f32 1.5))"""
    assert id(TopLevel().evaluate(text)) in DECLARED


def test_a_loop_takes_turns_with_a_kernel(scheme):
    scheme("""
        (define v (make-f32vector 64 1.0))
        (define (sum) (do ((i 0 (+ i 1)) (s 0.0 (+ s (f32vector-ref v i)))) ((= i 64) s)))
        (define (round!)
          (parallel-for ((i 0 64)) (f32vector-set! v i (* 2 (f32vector-ref v i))))
          (let ((before (sum)))
            (do ((i 0 (+ i 2))) ((= i 64) before) (f32vector-set! v i 0.0))))""")
    assert (
        scheme("(do ((n 0 (+ n 1)) (sums '() (cons (round!) sums))) ((= n 4) sums))")
        == "(512.0 256.0 128.0 128.0)"
    )


def test_no_reference_is_leaked_or_lost():
    top = TopLevel()
    top.evaluate("""
        (define item (string-copy "item")) (define last #f) (define table (vector 0 0))
        (define-record-type box (boxed value) box? (value unboxed))
        (define (wrap . items) (lambda () items))
        (define (churn n)
          (do ((i 0 (+ i 1)) (kept '() (if (odd? i) (list item) (append kept (reverse (list item i))))))
              ((= i n) (set! last #f) (vector-set! table 0 0))
            (set! last (apply wrap (boxed item) kept))
            (vector-set! table 0 (call-with-values (lambda () (values (last) item)) cons))
            (when (= 0 (modulo i 7)) (guard (e (#t e)) (+ item 1)))))
        (churn 100)""")
    item = top.get("item")
    gc.collect()
    before = sys.getrefcount(item)
    top.evaluate("(churn 1000)")
    gc.collect()
    assert sys.getrefcount(item) == before
    assert written(item) == '"item"'


def test_a_frame_does_not_keep_what_native_code_has_dropped():
    top = TopLevel()
    top.evaluate("(define (walk v check) (do ((v v (make-u8vector 1)) (i 0 (+ i 1))) ((= i 2) (check))))")
    top.set("holder", holder := top.evaluate("(list (make-u8vector 1))"))
    watched = weakref.ref(holder.car)
    top.set("is-gone", lambda: 1 if watched() is None else 0)
    assert (
        top.evaluate("(define (take!) (let ((v (car holder))) (set-car! holder 0) v)) (walk (take!) is-gone)")
        == 1
    )


def test_a_vector_map_that_is_re_entered_keeps_its_first_result(scheme):
    scheme("""
        (define again #f) (define results '())
        (define (saving x) (call/cc (lambda (k) (when (= x 2) (set! again k)) x)))
        (let ((made (s32vector-map saving #s32(1 2 3)))) (set! results (cons made results)))
        (again 20) (again 200)""")
    assert scheme("results") == "(#s32(1 200 3) #s32(1 20 3) #s32(1 2 3))"


def test_wide_products_and_small_bignums_are_exact(scheme):
    scheme("""(define (run multiplier modulus)
                (do ((i 0 (+ i 1)) (x 1 (modulo (+ (* x multiplier) 11) modulus)) (sum 0 (+ sum (/ x 4))))
                    ((= i 200) (list x sum))))""")
    for multiplier, modulus in ((25214903917, 1 << 48), (-(3**39), (1 << 61) - 1), (3**41, 1 << 64)):
        x, total = 1, 0
        for _ in range(200):
            x, total = (x * multiplier + 11) % modulus, total + Fraction(x, 4)
        assert scheme(f"(run {multiplier} {modulus})") == f"({x} {total})"


def test_programs_share_the_loops_of_the_library_and_nothing_else():
    text = "(define step {}) (define v (s32vector 1 2)) (s32vector-fold (lambda (s x) (+ s x step)) 0 v)"
    first, second = TopLevel(), TopLevel()
    assert (first.evaluate(text.format(10)), second.evaluate(text.format(100))) == (23, 203)
    watched = weakref.ref(first.get("v"))
    del first
    registers.toplevel = second
    gates.hot_gates.clear()
    gc.collect()
    assert watched() is None


def test_assigned_variables_outlast_a_loop_of_many_polls(scheme):
    text = """(let ((hits 0) (mass 0.0))
                (do ((i 0 (+ i 1))) ((= i 300000) (list hits mass))
                  (when (odd? i) (set! hits (+ hits 1)))
                  (set! mass (+ mass 0.5))))"""
    assert scheme(text) == "(150000 150000.0)"


def test_a_variable_that_held_a_kernel_may_become_false(scheme):
    scheme("""(define hook array-sum) (define v (make-s32vector 2 0))
              (define (run) (do ((i 0 (+ i 1))) ((= i 2) v) (s32vector-set! v i (if hook 1 2))))""")
    assert (scheme("(run)"), scheme("(set! hook #f) (run)")) == ("#s32(1 1)", "#s32(2 2)")


def test_a_loop_over_a_mutable_array_does_not_leave(scheme, hot):
    scheme("""(define field (make-mutable-array 'f32 '(8 9))) (define inner (array-view field 1 9 2 1))
              (define (fill!) (do ((i 0 (+ i 1))) ((= i (car (array-shape inner))))
                                (do ((j 0 (+ j 1))) ((= j 4))
                                  (array-set! inner i j (+ (array-ref inner i j) i j)))))
              (fill!) (define before (array-force field))""")
    assert [(gate.reason, gate.total_work() > 32) for gate in hot if gate.places] == [(None, True)]
    assert scheme("(fill!) (list (array-sum before) (array-sum field))") == "(160.0 320.0)"


def test_a_loop_reads_a_parameter_without_leaving(scheme, hot):
    scheme("""(define scale (make-parameter 1 (lambda (x) (* 2 x))))
              (define (total) (do ((i 0 (+ i 1)) (s 0 (+ s (scale)))) ((= i 100) s)))""")
    assert scheme("(list (total) (parameterize ((scale 5)) (total)))") == "(200 1000)"
    assert {gate.reason for gate in hot if gate.places} == {None}


def test_a_graph_sees_what_a_loop_does_to_a_plain_vector(scheme, hot):
    scheme("""(define v (make-vector 100 1))
              (define (total) (do ((i 0 (+ i 1)) (sum 0 (+ sum (vector-ref v i)))) ((= i 100) sum)))
              (define (reset!) (do ((i 0 (+ i 1))) ((= i 100)) (vector-set! v i 1)))
              (total) (reset!) (total) (reset!)""")
    assert len(hot) == 2
    with pytest.raises(SchemeError, match="cannot repeat the host's write"):
        scheme("(cuda-graph (reset!))")
    with pytest.raises(SchemeError, match="has changed since"):
        scheme("(let ((replay (cuda-graph (total)))) (vector-set! v 99 2) (replay))")
