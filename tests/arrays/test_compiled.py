"""`array-compile` gives what the plain procedure gives, with fewer waits and no new kernels."""

import numpy as np
import pytest

from schemecu.values.errors import SchemeError

PRELUDE = """
(define (ramp n start) (array-force (array-generate n (lambda (i) (->f32 (+ start (modulo (* i 7) 11)))))))
(define (shown x)
  (cond ((array? x) (cons (array-type x) (array->list x))) ((pair? x) (map shown x)) (else x)))
(define (outcome f . arguments)
  (guard (e ((error-object? e) (cons (error-object-message e) (error-object-irritants e))))
    (shown (call-with-values (lambda () (apply f arguments)) list))))
(define (scaled a k) (array-map (lambda (x) (* k x)) a))
(define-record-type best (best value index) best? (value value) (index index set-index!))
(define (counted what thunk) (let ((before (device-stat what))) (thunk) (- (device-stat what) before)))
"""


@pytest.fixture
def compiled(scheme):
    scheme(PRELUDE)

    def check(procedure, *calls):
        """Each call is made when speculated, recorded and replayed. Gives the bytes that the last fetched."""
        scheme(f"(define plain {procedure}) (define fast (array-compile plain))")
        for arguments in calls * 3:
            assert scheme(f"(outcome fast {arguments})") == scheme(f"(outcome plain {arguments})")
        scheme(f"(define given (list {calls[-1]}))")
        return int(scheme("(counted 'downloaded-bytes (lambda () (guard (e (#t #f)) (apply fast given))))"))

    return check


@pytest.fixture
def runs(monkeypatch):
    """Has an entry for each time that the host has run a compiled procedure's own code."""
    from schemecu.arrays.compiled import procedure

    seen, call = [], procedure.call_isolated
    monkeypatch.setattr(procedure, "call_isolated", lambda *given: seen.append(given) or call(*given))
    return seen


@pytest.mark.parametrize(
    "body",
    [
        "(scaled a (/ 1 (sqrt (array-sum (array-map square a)))))",
        "(scaled a (- (max (array-fold min +inf.0 a) 2) (* 1/4 (expt (array-ref a 2) 2))))",
        "(array-map + a (array-fill (array-shape a) (inexact (array-sum (array-map ->s32 a)))))",
        "(let ((count (array-sum (array-map (lambda (x) (if (> x 5) 1 0)) a)))) (scaled a (+ count 1)))",
        "(array-scan + (array-sum a) (array-stencil (lambda (at) (- (at 1) (at 0))) (array-ref a 0) a))",
        """(scaled a (index (array-fold (lambda (p q) (if (< (value p) (value q)) q p))
                                        (best 0.0 -1) (array-map best a (array-iota 40)))))""",
        "(array-scatter + (list->array 'f32 '(1 2 3)) (array-map (lambda (x) (modulo (->s64 x) 3)) a) a)",
        "(array-gather (array-sort a) (array-sort-indices a))",
        "(do ((k 0 (+ k 1)) (a a (array-generate 40 (lambda (i) (min (array-ref a i) (array-ref a k))))))"
        "    ((= k 5) a))",
    ],
)
def test_other_contents_are_replayed_and_nothing_is_fetched(compiled, runs, body):
    assert compiled(f"(lambda (a) {body})", "(ramp 40 1)", "(ramp 40 3)") == 0
    assert len(runs) == 2


def test_a_loop_goes_on_for_as_long_as_its_data_says(compiled, runs):
    halve = "(lambda (a) (do ((k 0 (+ k 1)) (a a (scaled a 0.5))) ((< (array-sum a) 100) (values k a))))"
    assert compiled(halve, "(ramp 40 9)", "(ramp 40 9)", "(ramp 40 0)", "(ramp 40 99)") == 7
    assert len(runs) == 4


@pytest.mark.parametrize(
    "body",
    [
        "(array-filter (lambda (x) (> x 5)) a)",
        "(array-iota (array-sum (array-map ->s64 a)))",
        "(array-iota (exact (array-ref a 0)))",
        "(/ (array-sum (array-map ->s64 a)) 7)",
        "(sqrt (- 30 (array-sum a)))",
        "(if (number? (array-sum a)) 1 2)",
        "(case (array-sum (array-map ->s64 a)) ((34) 'low) (else 'high))",
        "(apply + (array->list a))",
        "(scaled a (* 1e-60 (array-sum a)))",
        "(scaled a (max (array-sum a) (->f64 99.1)))",
        "(let ((total (array-sum (array-map ->s64 a)))) (* total 4611686018427387904))",
        "(array-sum (array-map (lambda (x) (* (->s64 x) (expt 2 59))) a))",
        "(array-map array-sum (array-split a (array-fill 3 2)))",
        "(let ((s (array-sum a))) (array-map (lambda (row) (* s (array-sum row))) (ragged-array a a)))",
        "(let ((s (array-sum a))) (array-map (lambda (x) (array-sum (scaled (array-iota (->s64 x)) s))) a))",
        "(list (array-sum a) (array->vector a) 'done)",
        "(array-fold (lambda (p q) (or p q)) #f (array-map (lambda (x) (> x 12)) a))",
    ],
)
def test_what_needs_numbers_on_the_host_is_still_right(compiled, body):
    compiled(f"(lambda (a) {body})", "(ramp 6 0)", "(ramp 6 3)")


def test_one_call_with_an_infinite_sum_does_not_bring_later_sums_to_the_host(compiled):
    assert compiled("(lambda (a) (scaled a (array-sum a)))", "(ramp 6 +inf.0)", "(ramp 6 1)") == 0


def test_sums_that_are_always_infinite_stop_being_made_twice(compiled, scheme, runs):
    compiled("(lambda (a) (scaled a (array-sum a)))", "(ramp 6 +inf.0)")
    runs.clear()
    scheme("(apply fast given)")
    assert len(runs) == 1


def test_vectors_are_read_as_they_are_at_each_call(compiled, scheme):
    scheme("(define table (f32vector 2 3)) (define (set first) (f32vector-set! table 0 first) (ramp 5 0))")
    for use in ("(scaled a (f32vector-ref table 0))", "(array-map (lambda (x) (f32vector-ref table 0)) a)"):
        compiled(f"(lambda (a) {use})", "(set 1)", "(set 5)")
    compiled("(lambda (v) (scaled v (array-ref v 0)))", "(f32vector 1 2)", "(f32vector 3 4)")
    compiled("(lambda (v) (array-fill 2 (vector-ref v 0)))", "(vector 1 2)", "(vector 3 4)")
    scheme("(define x (ramp 5 0)) (define y (ramp 5 1))")
    compiled("(lambda (p q) (array-map - p q))", "x x", "x x", "x y", "y x")


def test_results_are_not_overwritten_by_later_calls(compiled, scheme):
    compiled("(lambda (a) (values (scaled a 2) (array->vector a)))", "(ramp 3 0)")
    scheme("(define fast (array-compile (lambda (a) (array->vector (scaled a 2)))))")
    scheme("(define made (map (lambda (k) (fast (ramp 2 k))) '(0 1 2 3))) (f32vector-set! (caddr made) 0 9)")
    assert scheme("made") == "(#f32(0.0 14.0) #f32(2.0 16.0) #f32(9.0 18.0) #f32(6.0 20.0))"


def test_a_procedure_that_writes_vectors_writes_once_at_each_call(scheme):
    scheme("""(define v (f64vector 0))
              (define count! (array-compile (lambda () (f64vector-set! v 0 (+ (f64vector-ref v 0) 1)))))
              (count!) (count!) (count!) (count!)""")
    assert scheme("v") == "#f64(4.0)"


def test_a_flonum_argument_that_changes_is_replayed(compiled, runs):
    compiled("(lambda (a rate) (scaled a (- 1 rate)))", *(f"(ramp 5 0) {k / 8}" for k in range(6)))
    assert len(runs) == 3


def test_new_sizes_and_values_compile_nothing_and_redefinitions_count(compiled, scheme):
    scheme("(define gain 2.0) (define (bend x) (* gain x))")
    compiled("(lambda (a) (scaled (array-map bend a) (array-sum a)))", "(ramp 9 0)")
    assert scheme("(counted 'kernels-loaded (lambda () (set! gain 3.0) (fast (ramp 13 0))))") == "0"
    assert scheme("(outcome fast (ramp 9 0))") == scheme("(outcome plain (ramp 9 0))")
    scheme("(define (bend x) (- x))")
    assert scheme("(outcome fast (ramp 9 0))") == scheme("(outcome plain (ramp 9 0))")


@pytest.mark.parametrize(
    "body",
    [
        "(array-sum (array-map (lambda (x) (quotient 9 (->s64 x))) a))",
        "(begin (array-sum (array-gather a (array-map (lambda (x) (- (->s64 x) 1)) (array-slice a 0 1)))) 1)",
        "(begin (/ 1.5 (->s64 (array-ref a 0))) a)",
        "(begin (/ 1.5 (array-ref (array-map ->s64 a) 0)) a)",
        '(if (< (array-fold min +inf.0 a) 1) (error "too small:" (array-sum a)) a)',
    ],
)
def test_an_error_is_the_plain_one_and_leaves_nothing_behind(compiled, scheme, body):
    compiled(f"(lambda (a) {body})", "(ramp 6 1)", "(ramp 6 1)", "(ramp 6 2)", "(ramp 6 0)")
    assert scheme("(begin (device-synchronize) 'clean)") == "clean"


def test_an_elements_error_surfaces_only_where_it_is_read(compiled, scheme):
    compiled("(lambda (a) (array-map (lambda (x) (quotient 14 (->s64 x))) a))", "(ramp 3 1)")
    assert scheme("(array-ref (fast (ramp 3 0)) 1)") == "2"
    with pytest.raises(SchemeError, match="division of 14 by zero"):
        scheme("(array-ref (fast (ramp 3 0)) 0)")


def test_an_earlier_launchs_error_is_not_lost(compiled, scheme):
    compiled("(lambda (a) (array-sum a))", "(ramp 3 1)")
    scheme("(define a (ramp 3 1)) (define v (s64vector 0 0))")
    with pytest.raises(SchemeError, match="division of 5 by zero"):
        scheme("(parallel-for ((i 0 2)) (s64vector-set! v i (quotient 5 i))) (fast a)")
    assert scheme("(fast a)") == "13.0"


@pytest.mark.parametrize(
    ("form", "problem"),
    [
        ("(display a)", "display cannot run on the device"),
        ("(set! total 1)", "set! of the outer variable total"),
        ("(set-index! a 1)", "set-index! cannot run"),
        ("(missing a)", "missing is unbound"),
    ],
)
def test_an_effect_is_refused_at_its_line(scheme, form, problem):
    scheme(PRELUDE)
    with pytest.raises(SchemeError, match=problem) as caught:
        scheme(f"(define total 0) (define (inner a)\n\n{form})\n((array-compile (lambda (a) (inner a))) 1)")
    assert caught.value.position.line == 3


def test_compiled_procedures_can_call_each_other_and_run_on_the_device(compiled, scheme):
    scheme("(define norm (array-compile (lambda (a) (sqrt (array-sum (array-map square a))))))")
    assert compiled("(lambda (a) (scaled a (norm a)))", "(ramp 4 0)") == 0
    compiled("(lambda (a) (array-generate 2 (lambda (i) (norm (array-slice a i (+ i 2))))))", "(ramp 4 0)")


def test_a_long_loop_holds_no_memory_afterwards(compiled, scheme):
    compiled(
        "(lambda (a) (do ((k 0 (+ k 1)) (a a (array-force (scaled a -1)))) ((= k 99) a)))", "(ramp 999 0)"
    )
    assert int(scheme("(counted 'live-bytes (lambda () (apply fast given)))")) <= 4096


def test_lengths_that_were_seen_before_are_not_taken_for_all_lengths(compiled, scheme):
    scheme("(define good (list->array 's64 '(1 2))) (define bad (list->array 's64 '(1 5)))")
    total = "(lambda (a lengths) (array-sum (array-flatten (array-split a lengths))))"
    compiled(total, "(ramp 3 1) good", "(ramp 3 1) good", "(ramp 3 1) bad")


def test_checks_that_passed_for_some_indices_are_made_for_others(compiled, scheme):
    scheme("""(define good (list->array 's64 '((0 1) (2 0)))) (define bad (list->array 's64 '((0 1) (9 0))))
              (define (running row a) (array-scan + (array-fold max 0.0 (array-gather a row)) row))""")
    body = "(array-sum (array-map (lambda (row) (running row a)) (array-rows indices)))"
    compiled(f"(lambda (indices a) {body})", *["good (ramp 3 1)"] * 3, "bad (ramp 3 1)")


def test_records_and_lists_keep_their_identities(compiled, scheme, runs):
    compiled("(lambda (mode a) (if (eq? mode 'twice) (scaled a (array-sum a)) a))", "'twice (ramp 3 0)")
    compiled("(lambda (mode a) (case mode ((1 2) (scaled a 2)) (else a)))", "2 (ramp 3 0)")
    assert len(runs) == 4
    scheme("(define one (best 1 2)) (define items (list 1 2))")
    compiled("eq?", "one one", "one one", "one (best 1 2)")
    for procedure, test in [
        ("(lambda (r) (list r))", "(eq? (car (fast one)) one)"),
        ("(lambda () (cdr items))", "(eq? (fast) (cdr items))"),
        ("(lambda (a) (let ((r (best (array-sum a) 2))) (list r r)))", "(apply eq? (fast (ramp 3 0)))"),
        ("(lambda () (do ((k 0 (+ k 1)) (r 0 (best r r))) ((= k 99) r)))", "(best? (fast))"),
    ]:
        scheme(f"(define fast (array-compile {procedure}))")
        assert [scheme(test) for _ in range(4)] == ["#t"] * 4


def test_a_ragged_argument_fails_only_where_it_is_read(compiled, scheme):
    scheme("""(define (shares row) (array-map (lambda (x) (quotient 6 x)) row))
              (define (failing) (array-map shares (list->ragged-array 's64 '((1 0) (3)))))""")
    compiled("array-size", "(failing)")
    compiled("array-sum", "(failing)")


def test_no_loop_runs_on_what_a_failed_launch_has_left(command):
    program = """
    (define (steps n) (do ((n n (quotient n 2)) (k 0 (+ k 1))) ((= n 1) k)))
    (define fast (array-compile (lambda (a)
      (array-sum (array-map steps (array-force (array-map (lambda (x) (quotient 64 x)) a)))))))
    (define endless (array-compile (lambda (a)
      (let loop ((a a)) (loop (array-force (array-map (lambda (x) (* x 2)) a)))))))
    (define (try f x) (write (guard (e (#t 'failed)) (f (s64vector 2 x)))))
    (for-each try (list fast fast fast fast endless) '(0 4 8 0 1))"""
    assert command("-e", program, timeout=60).stdout == "failed98failedfailed"


def test_an_element_of_a_much_used_array_stays_on_the_device(compiled, scheme, runs):
    scheme("(define table (array-force (array-iota 9))) (do ((k 0 (+ k 1))) ((= k 20)) (array-map - table))")
    assert compiled("(lambda (a) (scaled a (array-ref table 2)))", "(ramp 3 0)") == 0
    assert len(runs) == 2


def test_a_vector_that_was_evicted_is_still_read_at_each_call(command):
    program = """
    (define (large) (make-f64vector 50000 0.0))
    (define v (large))
    (define fast (array-compile (lambda (a b c) (f64vector-ref a 0))))
    (do ((k 0 (+ k 1))) ((= k 4)) (f64vector-set! v 0 k) (write (fast v (large) (large))))"""
    assert command("-e", program, env={"SCHEMECU_MEMORY_LIMIT": "1M"}).stdout == "0.01.02.03.0"


def test_branches_share_the_arrays_that_are_made_from_lists(compiled, runs):
    body = "(if (< (array-sum (array-map * a (list->array 'f32 '(1 2 3)))) 40) (scaled a 2) a)"
    compiled(f"(lambda (a) {body})", "(ramp 3 0)", "(ramp 3 9)")
    assert len(runs) == 3


def test_arithmetic_on_a_total_joins_its_fold(run, launched):
    text = """((array-compile (lambda ()
                 (let* ((total (array-sum a)) (share (/ 1.0 total)))
                   (values (array-map (lambda (x) (* x share)) a) (* 2 total))))))"""
    shares, twice = run(text, a=np.float32([1, 3]))
    assert (shares.tolist(), twice) == ([0.25, 0.75], 8)
    assert launched == ["fold_long", "map", "map"]


def test_results_that_lead_to_each_other_share_a_kernel(run, launched):
    text = """((array-compile (lambda ()
                 (let ((v (array-map (lambda (v x) (- v (* 0.5 (sin x)))) v x)))
                   (values v (array-map + x v))))))"""
    x, v = np.linspace(0, 1, 9), np.ones(9)
    np.testing.assert_allclose(run(text, x=x, v=v), [v - np.sin(x) / 2, x + v - np.sin(x) / 2])
    assert launched == ["map"]


def test_an_unused_total_still_raises_its_error(run):
    text = "((array-compile (lambda () (array-sum (array-map (lambda (x) (quotient 1 x)) a)) 5)))"
    with pytest.raises(SchemeError, match="1 by zero"):
        run(text, a=np.arange(3))
