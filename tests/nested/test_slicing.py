"""Procedures whose kernels take unusual slices of them, against the model."""

import pytest

GIVEN = """
(import (only (srfi 1) filter fold iota))
(define rows (list->ragged-array 's64 '((3 1 2) () (4 -4 4 7) (9))))
(define table (list->array 's64 '(5 1 4 2 8 9 7)))
(define weights (s64vector 4 6))
(define (running a) (array-scan + 0 a))
(define (rest a) (array-slice a 1 (array-size a)))
(define (leaves f n) (if (< n 2) (f n) (+ (leaves f (- n 1)) (leaves f (- n 2)))))
(define (adder n) (if (= n 0) (lambda (x) x) (let ((k ((adder (- n 1)) 1))) (lambda (x) (+ x k n)))))
(define (from-large a)
  (cond ((= 0 (array-size a)) #f)
        ((> (array-ref a 0) 3) a)
        (else (let ((found (from-large (rest a)))) (and found (running found))))))
(define (orders l)
  (if (null? l) 1 (apply + (map (lambda (v) (orders (filter (lambda (w) (not (= v w))) l))) l))))
"""

# Each is an expression of the row `a`.
BODIES = {
    "a scan in the last turn of nested loops": """
        (let outer ((i 0))
          (let inner ((j 0))
            (cond ((= i (array-size a)) (running a))
                  ((= j i) (outer (+ i 1)))
                  ((= (array-ref a i) (array-ref a j)) (running (array-slice a j i)))
                  (else (inner (+ j 1))))))""",
    "a fold that assigns in a loop's last turn": """
        (let ((t 0))
          (do ((i 0 (+ i 1))) ((= i (array-size a)) (set! t (array-fold + t a))) (set! t (+ t i)))
          t)""",
    "set! of an array in a loop": "(let ((b a)) (do ((i 0 (+ i 1))) ((= i 3) b) (set! b (running b))))",
    "a recursion that assigns": "(let ((k 0)) (leaves (lambda (i) (set! k (+ k 1)) i) (array-size a)) k)",
    "a recursion that returns a procedure": "((adder (array-size a)) 5)",
    "a recursion that returns an array or #f": "(or (from-large a) table)",
    "a recursion over lists": "(orders (iota (array-size a)))",
    "a fold that builds a list": "(length (fold cons '() (array->list a)))",
    "a scan of captured values that would fail, where no lane comes": """
        (if (> (array-size a) 9) (array-sum (running (array-gather table table))) 0)""",
    "the length of a captured vector, after its last element is read": """
        (+ (array-sum (running (array-map (lambda (e) (+ e (vector-ref weights 0))) a)))
           (vector-length weights))""",
    "a filter that sees a local vector": """
        (let ((v (local-vector 's64 3)))
          (vector-set! v 0 5)
          (array-filter (lambda (e) (< e (vector-ref v 0))) a))""",
}


@pytest.mark.parametrize("name", BODIES)
def test_rows(agree, name):
    agree(f"(array-map (lambda (a) {BODIES[name]}) rows)", GIVEN)


def launches(scheme, text):
    scheme("(define before (device-stat 'launches))")
    return scheme(text), int(scheme("(- (device-stat 'launches) before)"))


def test_a_check_of_one_result_does_not_hold_up_the_next_call(scheme):
    scheme(f"""{GIVEN}
      (define (f a)
        (if (< (array-size a) 2)
            a
            (let ((left (array-ref (f (rest a)) 0)))
              (array-fill 1 (+ left (array-ref (f (running (rest a))) 0))))))""")
    value, count = launches(
        scheme, "(array-ref (array-flatten (array-map f (ragged-array (array-iota 9)))) 0)"
    )
    assert value == scheme("(array-ref (f (array-iota 9)) 0)")
    assert count <= 20 * 9


def test_tail_calls_within_a_recursion_take_no_levels(scheme):
    scheme("(define (f i) (cond ((= i 0) 0) ((< 0 (modulo i 20000)) (f (- i 1))) (else (+ 1 (f (- i 1))))))")
    value, count = launches(scheme, "(array->list (array-map f (s64vector 50000 7)))")
    assert (value, count <= 20) == ("(2 0)", True)


def test_a_total_keeps_the_type_of_its_elements(scheme):
    scheme("""(define (shares a)
                (let* ((top (array-fold max -inf.0 a)) (e (array-map (lambda (v) (exp (- v top))) a)))
                  (array-scan + 0.0 e)))""")
    assert scheme("(array-type (array-map shares (list->ragged-array 'f32 '(()))))") == "f32"


def test_a_row_prints_once(command):
    program = """(array-force (array-map (lambda (a) (display "x") (array-sum (array-gather a a)))
                                        (list->ragged-array 's64 '((0 1 2) ()))))
                 (device-synchronize)"""
    assert command("-e", program).stdout == "xx"


def test_the_ir_can_be_printed():
    from schemecu.arrays.procedures import take
    from schemecu.arrays.tracing.functions import Tracer
    from schemecu.arrays.tracing.statements import LaneFunction
    from schemecu.offload import ir, printing
    from schemecu.offload.types import NOTHING
    from schemecu.scheme.toplevel import TopLevel

    tracer, main = Tracer(), LaneFunction("main")
    procedure = tracer.captured(
        *take(TopLevel().evaluate("(lambda (i) (array-sum (array-iota i)))", "<test>"))
    )
    tracer.traced(main, lambda builder: builder.call(procedure, main.frame.lane))
    text = printing.printed(ir.Function("main", (), (), main.frame.body, NOTHING, ()))
    assert "= measure %lane" in text
    assert "= fold " in text


def test_a_scatter_of_vectors_by_an_operator_that_goes_in_order(scheme):
    text = "(array-scatter (lambda (a b) (- (* 2 a) b)) (f32vector 1 2) (s32vector 0 0) (f32vector 9 1))"
    assert scheme(f"(array->list {text})") == "(-15.0 2.0)"


@pytest.mark.parametrize(
    "elements",
    ["(array-map - (running table))", "(array-reverse (array-map + table (running (array-sort table))))"],
)
def test_rows_of_a_delayed_array_with_a_scan_behind_it(agree, elements):
    agree(f"(array-map array-sum (array-split {elements} (list->array 's64 '(3 0 4))))", GIVEN)


def test_a_captured_array_with_a_fold_in_it_fails_only_where_it_is_read(scheme):
    scheme(f"""{GIVEN}
      (define shares
        (array-generate 7 (lambda (i) (quotient (array-sum (array-iota (+ 40 (array-size table)))) i))))
      (define (from k)
        (lambda (a) (array-map (lambda (e) (array-ref shares (+ k (modulo e 4)))) (running a))))""")
    assert scheme("(array->list (array-ref (array-map (from 1) rows) 0))") == "(270 1081 360)"
    assert "division of 1081 by zero" in scheme(
        "(guard (e (#t (error-object-message e))) (array->list (array-map (from 0) rows)))"
    )


def test_rows_behind_which_a_scan_fails(scheme):
    failing = "(running (array-map (lambda (e) (quotient 1 (- e 4))) table))"
    rows = f"(array-split (array-append table {failing}) (list->array 's64 '(6 8)))"
    text = f"(guard (e (#t (error-object-message e))) (array->list (array-map array-reverse {rows})))"
    assert "division of 1 by zero" in scheme(GIVEN + text)
