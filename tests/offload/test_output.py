"""Device code prints what the host would print."""

import pytest

from schemecu.toolchain.cuda import compile_cubin

SHOW = """(define-record-type pair (kons x y) pair? (x kar) (y kdr))
(define singles (f32vector 0.1 -0.0 +inf.0 +nan.0 1e-40))
(define (show i j)
  (display (list i (- j) (odd? i) (* 1/3 i) (if (= i j) 1 0.5) (vector-ref singles (modulo i 5)) 'a "b"))
  (write (kons (and (> j 0) 18446744073709551615) "\\"{}%s\\""))
  (do ((k 0 (+ k 1))) ((= k j)) (write-char #\\λ) (write #\\a) (write-string "!"))
  (write (make-rectangular (vector-ref singles 0) (* 0.5 j)))
  (newline))"""


@pytest.fixture
def printed(scheme):
    return lambda text: scheme(f"(with-output-to-string (lambda () {text}))")


def test_a_loop_prints_what_it_would_in_sequence(scheme, printed, sources):
    scheme(SHOW)
    on_host = printed("(do ((i 0 (+ i 1))) ((= i 300)) (do ((j 0 (+ j 1))) ((= j 3)) (show i j))) (write 1)")
    assert printed("(parallel-for ((i 0 300) (j 0 3)) (show i j)) (write 1)") == on_host
    compile_cubin(sources[-1], "sm_90")


def test_a_barrier_within_a_line_does_not_break_it(scheme, printed):
    scheme("""(define-cuda-kernel (count (n int)) (threads n) (block 4)
                (display (global-index)) (sync-threads) (display ";"))""")
    assert printed("(count 8)") == '"0;1;2;3;4;5;6;7;"'


def test_each_replay_of_a_graph_prints(scheme, printed):
    scheme('(define replay (cuda-graph (parallel-for ((i 0 1)) (display "a\\n"))))')
    assert printed("(replay) (replay) (device-synchronize)") == '"a\\na\\n"'


def test_a_long_fold_does_not_repeat_what_comes_before_it(printed):
    rows = "(array-generate 1 (lambda (i) (display 'row) (array-sum (array-iota (+ i 5000)))))"
    assert printed(f"(write (array->list {rows}))") == '"row(12497500)"'


@pytest.mark.parametrize(
    "use",
    [
        "(array-map say v)",
        "(let ((a (array-map say v))) (array-sum a) (array-sum a) (array-ref a 1))",
        "(array->list (array-stencil (lambda (at) (+ (at -1) (at 1))) 'wrap (array-map say v)))",
        "(array-ref (array-generate 3 (lambda (i) (say (+ i 1)))) 0)",
        "(array-stencil (lambda (at) (say (at 0))) 0 v)",
        "(let ((r (array-map (lambda (row) (array-map say row)) (ragged-array v)))) (array-sum r))",
        "(guard (e (#t #f)) ((array-compile (lambda () (array-map (lambda (x) (/ 1. (- (say x) 3))) v)))))",
    ],
)
def test_an_array_that_prints_is_computed_once(scheme, printed, use):
    scheme("(define v (s64vector 1 2 3)) (define (say x) (display x) x)")
    assert printed(f"{use} (display '!) (device-synchronize)") == '"123!"'


@pytest.mark.parametrize(
    "use",
    [
        "(array-map say v) 0",
        "(let ((a (array-map (lambda (x) (+ x 1)) (array-map say v)))) (+ (array-sum a) (array-ref a 1)))",
        "(array-sum (array-stencil (lambda (at) (+ (at -1) (at 1))) 'wrap (array-map say v)))",
        "(array-ref (array-generate 3 (lambda (k) (array-ref (array-generate 1 (lambda (j) (say k))) 0))) i)",
        "(let ((items (map say (array->list v)))) (+ (car items) (apply + items)))",
        "(let ((a (array-map say v))) (+ (array-ref a 0) (array-sum (array-filter odd? a))))",
    ],
)
def test_an_inner_array_prints_once_for_each_element(scheme, printed, use):
    scheme(f"(define v (s64vector 1 2 3)) (define (say x) (display x) x) (define (f i) {use})")
    assert printed("(write (array-ref (array-generate 1 f) 0))") == printed("(write (f 0))")


def test_what_was_printed_before_an_error_is_not_lost(printed):
    loop = '(parallel-for ((i 0 1)) (display "before") (error "stop")) (device-synchronize)'
    assert printed(f"(guard (e (#t (display '!))) {loop})") == '"before!"'


def test_printing_past_the_limit_is_an_error_and_printing_goes_on(scheme, printed, failure):
    scheme(
        "(define (flood) (parallel-for ((i 0 80000)) (display (list" + " i" * 30 + "))) (device-synchronize))"
    )
    assert "over 16 MiB" in failure("(with-output-to-string flood)").message
    assert printed("(parallel-for ((i 0 2)) (display i))") == '"01"'
