"""A failed check is an ordinary error, raised once, after which the device is as good as before."""

import pytest

from schemecu.device import current
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel

FAULTS = [
    ("(s32vector-ref v (+ i 1))", "s32vector-ref: index 4 is out of range for v, of length 4"),
    ("(s32vector-set! v (- i (expt 2 32) 3) 0)", f"s32vector-set!: index {-(2**32)} is out of range for v"),
    ("(atomic-add! v (- i) 1)", "atomic-add!: index -3 is out of range"),
    ("(modulo 7 (- i 3))", "modulo: division of 7 by zero"),
    ("(modulo (* i 0.5) 2)", "modulo: expected an integer, got 1.5"),
    ("(even? (* i 0.5))", "even?: expected an integer, got 1.5"),
    ("(/ 1.5 (- i 3))", "/: division of 1.5 by zero"),
    ("(s32vector-set! v 0 (* i 1000000000))", "s32vector-set!: 3000000000 does not fit in s32"),
    ("(->u8 (* i -0.5))", "->u8: -1.5 does not fit in u8"),
    ("(->s32 (/ (- i 3.0) 0.0))", "->s32: +nan.0 does not fit in s32"),
    ("(exact (* i 0.5))", "exact: 1.5 is not an integer"),
    ("(expt 2 (- i))", "expt: 2 to the power -3 is not an integer"),
    ("(vector-ref mixed (- i 2))", "element 1 of mixed is not a number"),
    ("(+ 1 (and (< i 3) i))", "+: expected a number, got a boolean"),
]


def test_each_check_gives_its_line_and_values(scheme, failure):
    clauses = "\n".join(f"(({number}) {form})" for number, (form, _) in enumerate(FAULTS))
    scheme(f"""(define v (make-s32vector 4)) (define mixed (vector 1 "two"))
      (define (run which) (s32vector-fill! v 0) (parallel-for ((i 3 4)) (case which\n{clauses})))""")
    for number, (_, message) in enumerate(FAULTS):
        error = failure(f"(run {number})")
        assert message in error.message
        assert error.position.line == number + 3
    scheme("(run -1)")


def test_error_carries_its_message_and_irritants(scheme):
    scheme("""
      (define-record-type point (make-point x y) point? (x x) (y y))
      (define (checked i) (if (= i 777) (error "bad {} value:" i (* 0.5 i) 'tag (odd? i) (make-point i 1)) i))
      (define caught
        (guard (e (#t e))
          (parallel-for ((i 0 1000)) (checked i))
          (device-synchronize)))""")
    assert scheme("(error-object-message caught)") == '"bad {} value:"'
    assert scheme("(reverse (cdr (reverse (error-object-irritants caught))))") == "(777 388.5 tag #t)"
    assert scheme("(x (list-ref (error-object-irritants caught) 4))") == "777"


def test_the_error_is_raised_once_by_the_first_use_and_spares_other_vectors(scheme):
    scheme("""
      (define kept (s32vector 1 2 3))
      (define spoilt (make-s32vector 100000))
      (define later (make-s32vector 3))
      (define (copy! to)
        (parallel-for ((i 0 (s32vector-length to))) (s32vector-set! to i (s32vector-ref kept i))))
      (define (outcome thunk) (guard (e ((error-object? e) 'failed)) (thunk) 'fine))""")
    assert (
        scheme("""
      (let* ((launch (outcome (lambda () (copy! spoilt))))
             (next (outcome (lambda () (copy! later))))
             (use (outcome (lambda () (s32vector-ref spoilt 0))))
             (again (outcome device-synchronize)))
        (list launch next use again kept later))""")
        == "(fine fine failed fine #s32(1 2 3) #s32(1 2 3))"
    )


SEVERAL = """
(define (spoil! v why) (parallel-for ((i 0 2000)) (s32vector-set! v i (if (odd? i) (error "bad" why) i))))
(define (copy! to from) (parallel-for ((i 0 2000)) (s32vector-set! to i (s32vector-ref from i))))
(define (fresh) (make-s32vector 2000))
(define-values (a b c) (values (fresh) (fresh) (fresh)))
(define (outcome thunk) (guard (e (#t (car (error-object-irritants e)))) (thunk) 'fine))
(define (element v) (outcome (lambda () (s32vector-ref v 0))))
(define (whole v) (outcome (lambda () (s32vector->list v))))
(define (wait) (outcome device-synchronize))
(define-syntax in-turn
  (syntax-rules () ((_) '()) ((_ use rest ...) (let ((first use)) (cons first (in-turn rest ...))))))
"""


@pytest.mark.parametrize(
    ("uses", "outcomes"),
    [
        ("(element a) (element b) (wait)", "(1 2 fine)"),
        ("(whole b) (whole b) (element c) (whole a) (wait)", "(2 2 fine 1 fine)"),
        ("(element b) (element b) (wait) (element a)", "(2 2 1 1)"),
        ("(wait) (element a) (element b) (wait)", "(1 1 2 fine)"),
        ("(element a) (outcome (lambda () (copy! c b))) (wait)", "(1 2 fine)"),
        ("(element a) (outcome (lambda () (s32vector-copy b))) (wait)", "(1 2 fine)"),
        ("(let ((d (s32vector-copy b))) (wait) (element d)) (wait)", "(2 fine)"),
        ("(wait) (begin (s32vector-fill! a 0) (element a)) (element b)", "(1 fine 2)"),
        ("(wait) (begin (s32vector-set! a 5 0) (element a)) (element b)", "(1 fine 2)"),
        ("(wait) (begin (copy! a c) (element a)) (element b)", "(1 fine 2)"),
        ("(begin (copy! a c) (wait)) (element a) (element b)", "(1 fine 2)"),
        ("(begin (copy! c b) (element c)) (wait)", "(1 fine)"),
    ],
)
def test_a_failed_launch_is_raised_by_one_wait_and_by_every_read_of_what_it_wrote(scheme, uses, outcomes):
    scheme(SEVERAL)
    launches = "(copy! c (fresh)) (spoil! a 1) (spoil! b 2) (spoil! a 3)"
    assert scheme(f"(begin {launches} (in-turn {uses}))") == outcomes


@pytest.mark.parametrize(
    "update",
    [
        "(parallel-for ((i 0 2000)) (s32vector-set! a i (+ 1 (s32vector-ref a i))))",
        "(parallel-for ((i 0 2000)) (atomic-add! a i 1))",
        "((cuda-lambda ((v (inout s32))) (threads 1) (atomic-max! v 0 1)) a)",
        "((cuda-graph (parallel-for ((i 0 2000)) (atomic-add! a i 1))))",
        "(atomic-add! a 0 1)",
        "(s32vector-reverse! a)",
        '(py-method (py-import "numpy") "asarray" a)',
    ],
)
def test_an_update_reads_what_a_failed_launch_wrote(scheme, update):
    scheme(f"(import (schemecu python)) {SEVERAL} (define (update) (outcome (lambda () {update})))")
    uses = "(update) (begin (spoil! b 2) (set! a b) (wait)) (update) (update) (element a)"
    assert scheme(f"(in-turn {uses} (begin (s32vector-fill! a 0) (update)))") == "(fine 2 2 2 2 fine)"


def test_a_vector_that_a_library_holds_stays_failed_until_either_side_writes_it():
    top, runtime = TopLevel(), current.runtime()

    def scheme(text):
        return written(top.evaluate(text, "<test>"))

    loan = runtime.sharing.lend(top.evaluate(f"{SEVERAL} a", "<test>"))
    assert scheme("(begin (spoil! a 1) (in-turn (wait) (element a)))") == "(1 1)"
    for is_written, outcome in ((False, "1"), (False, "1"), (True, "fine")):
        runtime.sharing.hand_over()
        if is_written:
            runtime.device.fill(loan.address, b"\7", 4, runtime.stream.queue)
        runtime.sharing.take_over()
        assert scheme("(element a)") == outcome


CHAINS = """
(define-cuda-kernel (add! (from (in s32 n)) (to (inout s32 n)))
  (threads n)
  "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) to[i] += from[i];")
(define-values (d e) (values (fresh) (fresh)))
(define (times count thunk) (do ((k 0 (+ k 1))) ((= k count)) (thunk)))
(times 2 (lambda () (for-each add! (list a b c d e) (list b c d e a))))
"""


@pytest.mark.parametrize(
    ("launches", "outcomes"),
    [
        ("(spoil! a 1) (copy! b a) (add! b c) (add! d e)", "(1 1 1 1 fine fine)"),
        ("(add! a b) (spoil! a 1) (add! c a)", "(1 1 fine fine fine fine)"),
        ("(spoil! a 1) (add! a b) (s32vector-fill! a 0) (add! a c)", "(1 fine 1 fine fine fine)"),
        ("(spoil! a 1) (add! a b) (copy! b c)", "(1 1 fine fine fine fine)"),
        ("(for-each (lambda (v) (spoil! a 1) (add! a v)) (list b c d))", "(1 1 1 1 1 fine)"),
        ("(spoil! a 1) (copy! a c) (add! a d) (spoil! b 2)", "(1 fine 2 fine fine fine)"),
        ("(spoil! a 1) (spoil! b 2) (add! a c) (add! b d)", "(1 1 2 1 2 fine)"),
        ("(spoil! a 1) ((cuda-graph (add! a b) (s32vector-copy! c 0 b) (add! d e)))", "(1 1 1 1 fine fine)"),
        ("((cuda-graph (add! a b) (spoil! a 1) (add! a c))) (add! c d)", "(1 1 fine 1 1 fine)"),
        ("(spoil! a 1) (add! a b) (copy! d e) (times 9000 (lambda () (add! e d)))", "(1 1 1 fine fine fine)"),
    ],
)
def test_what_was_computed_from_a_failed_vector_has_failed_too(scheme, launches, outcomes):
    scheme(SEVERAL + CHAINS)
    uses = "(wait) (element a) (element b) (element c) (element d) (element e)"
    assert scheme(f"(begin {launches} (in-turn {uses}))") == outcomes


def test_a_loop_that_never_waits_keeps_few_reads(scheme):
    scheme(
        SEVERAL + "(define (bump!) (parallel-for ((i 0 4)) (s32vector-set! a i (+ (s32vector-ref a i) 1))))"
    )
    scheme("(do ((k 0 (+ k 1))) ((= k 20000)) (bump!))")
    assert len(current.runtime().doubtful_reads()) <= current.runtime().most_doubts
    assert scheme("(s32vector-ref a 3)") == "20000"


def test_an_empty_vector_outlives_a_failed_launch(scheme, failure):
    """Arrays share one empty vector among all their launches."""
    scheme(SEVERAL + "(define none (s32vector))")
    failure("(begin (spoil! none 1) (device-synchronize))")
    assert scheme("(list (whole none) (wait))") == "(fine fine)"


def test_a_wait_names_the_other_failures_however_many(scheme, failure):
    scheme(SEVERAL + "(define many (map (lambda (_) (fresh)) (make-list 200)))")
    error = failure("(begin (spoil! a 1) (for-each (lambda (v) (spoil! v 2)) many) (device-synchronize))")
    assert error.irritants == (1,)
    assert "another launch failed too, at <test>:2:" in error.hint
    # The log has no room for the last, so any read must raise all.
    last = "(element (car (reverse many)))"
    assert scheme(f"(begin (for-each (lambda (v) (spoil! v 2)) many) (list {last} (wait)))") == "(2 fine)"


def test_a_failure_does_not_stop_a_later_launch_that_waits_for_long(scheme):
    scheme("""
      (define-cuda-kernel (count! (at s32) (v (inout s32)))
        (grid 1) (block 1)
        (let loop () (when (< (atomic-add! v at 1) 70000) (loop))))
      (define-values (bad good) (values (s32vector 0) (s32vector 0)))""")
    assert (
        scheme("(begin (count! 5 bad) (count! 0 good) (guard (e (#t good)) (device-synchronize)))")
        == "#s32(70001)"
    )


def test_a_failed_reduction_leaves_its_variable_alone(scheme, failure):
    scheme("""(define sum 5) (define v (s32vector 1 2))
              (define (add n)
                (parallel-for ((i 0 n)) (reduce (+ sum)) (set! sum (+ sum (s32vector-ref v i)))))""")
    assert "out of range" in failure("(add 100000)").message
    assert scheme("(add 2) sum") == "8"


def test_threads_that_wait_for_a_failed_one_give_up(failure):
    error = failure("""
      (define-cuda-kernel (count-down (x (in s32)))
        (grid 1) (block 32)
        (let ((left (shared-vector 's32 1)))
          (when (= (thread-index) 0) (vector-set! left 0 3))
          (let loop ()
            (sync-threads)
            (when (> (vector-ref left 0) 0)
              (sync-threads)
              (when (= (thread-index) 0)
                (vector-set! left 0 (- (vector-ref left 0) (vector-ref x 5))))
              (loop)))))
      (count-down (s32vector 1))""")
    assert "index 5 is out of range for x" in error.message


def test_an_error_in_a_replayed_graph(scheme, failure):
    scheme("""(define at (s32vector 0)) (define v (s32vector 0))
              (define replay (cuda-graph (parallel-for ((i 0 1)) (atomic-add! v (s32vector-ref at 0) 1))))""")
    assert scheme("(replay) (replay) v") == "#s32(2)"
    assert "index 9" in failure("(s32vector-set! at 0 9) (replay)").message


def test_an_error_that_nothing_waits_for_ends_the_program(command):
    done = command("-e", "(define v (s32vector 1))\n(parallel-for ((i 0 2)) (s32vector-set! v i 0))")
    assert done.returncode == 70
    assert ":2:25" in done.stderr


CAREFUL = """
(define v (make-s64vector 64 1))
(define same v)
(define plain (make-vector 4 0))
(define (try name thunk)
  (s64vector-fill! v 1)
  (display name)
  (display (guard (e (#t (error-object-message e))) (thunk) "fine"))
  (newline))
(define (store! from to)
  (parallel-for ((i 0 8) (j 0 8)) (s64vector-set! v (to i j) (s64vector-ref same (from i j)))))
(define (own i j) (+ (* 8 i) j))
(try "own: " (lambda () (store! own own)))
(try "transposed: " (lambda () (store! (lambda (i j) (own j i)) own)))
(try "atomic: " (lambda () (parallel-for ((i 0 64)) (atomic-add! v 0 (s64vector-ref v 1)))))
(try "writers: " (lambda () (parallel-for ((i 0 4)) (vector-set! plain (quotient i 2) i))))
(define (overflow which x)
  (parallel-for ((i 0 1))
    (s64vector-set! v i (case which ((0) (+ x x)) ((1) (* x 2))
                          ((2) (expt x 2)) (else (arithmetic-shift x 1))))))
(for-each (lambda (which)
            (try "small: " (lambda () (overflow which (expt 2 31))))
            (try "large: " (lambda () (overflow which (expt 2 62)))))
          '(0 1 2 3))
(define (meet x) (parallel-for ((i 0 1)) (s64vector-set! v i (if (= i 0) (u64vector-ref x 0) -1))))
(try "small: " (lambda () (meet (u64vector 5))))
(try "large: " (lambda () (meet (u64vector (expt 2 63)))))
"""


def test_check_finds_races_and_overflow(command):
    done = command("--check", "-e", CAREFUL)
    assert done.returncode == 0, done.stderr
    expected = ["own: fine", "race on element", "atomic: fine", "writers: parallel-for: iterations race"]
    for name in ("+", "*", "expt", "arithmetic-shift"):
        expected += ["small: fine", f"large: {name}: integer overflow"]
    expected += ["small: fine", "large: integer overflow: 9223372036854775808 meets"]
    for line, wanted in zip(done.stdout.splitlines(), expected, strict=True):
        assert wanted in line


def test_a_body_that_always_fails(failure):
    error = failure("""
      (let ((sum 0))
        (parallel-for ((i 1 2)) (reduce (+ sum))
          (if (odd? i) (error "odd" i) (error "even"))))""")
    assert (error.message, error.irritants) == ("odd", (1,))
