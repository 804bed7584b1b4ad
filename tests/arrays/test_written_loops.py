"""A loop that only adds up a row, or finds its extremes, is shared among threads as a fold is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

ROWS = "(define n (cadr (array-shape a))) (define (x i k) (array-ref a i k))"


def for_rows(body):
    return f"{ROWS} (array-generate (car (array-shape a)) (lambda (i) {body}))"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(do ((k 0 (+ k 1)) (s 0.0 (+ s (x i k)))) ((= k n) s))", lambda a: a.sum(1)),
        (
            "(do ((k 0 (+ k 1)) (s 0.0 (+ s (x i k)))) ((= k (list-ref (array-shape a) 1)) s))",
            lambda a: a.sum(1),
        ),
        ("(do ((k 0 (+ k 1)) (s 0 (- s (x i k)))) ((= k n) (/ s n)))", lambda a: -a.mean(1)),
        ("(do ((k 0 (+ k 1)) (s 0 (+ s (* 0.0 (x i k))))) ((= k n) (/ 1 s)))", lambda a: np.inf + a[:, 0]),
        (
            """(let ((low +inf.0) (high -inf.0))
                 (do ((k 0 (+ k 1))) ((>= k n)) (set! low (min low (x i k))) (set! high (max (x i k) high)))
                 (- high low))""",
            lambda a: np.ptp(a, 1),
        ),
    ],
)
def test_the_threads_of_a_team_share_the_loop(run, random, launched, body, expected):
    a = random.integers(0, 100, (5, 64)).astype("f")
    assert_array_equal(run(for_rows(body), a=a), expected(a))
    assert launched == ["fold_short"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(do ((k 0 (+ k 1)) (s 0.0 (- (x i k) s))) ((= k n) s))", lambda a: (a[:, 1::2] - a[:, ::2]).sum(1)),
        ("(do ((k 0 (+ k 1)) (s 0 (->s64 (+ s 0.5 (x i k))))) ((= k n) s))", lambda a: a.sum(1)),
        (
            "(do ((k 0 (+ k 1)) (s 1e10 (inexact (->f32 (+ s (->f64 (x i k))))))) ((= k n) s))",
            lambda a: np.full(5, 1e10),
        ),
        (
            """(let ((s 0.0) (t 0.0))
                 (do ((k 0 (+ k 1))) ((= k n) t) (set! s (+ s (x i k))) (set! t (+ t s))))""",
            lambda a: a.cumsum(1).sum(1),
        ),
        (
            """(let ((s 0.0) (last 0.0))
                 (do ((k 0 (+ k 1))) ((= k n) (+ s last))
                   (set! s (+ s (x i k) last)) (set! last (x i k))))""",
            lambda a: 2 * a.sum(1),
        ),
    ],
)
def test_other_updates_go_in_order(run, random, body, expected):
    a = random.integers(0, 100, (5, 64)).astype("f")
    assert_array_equal(run(for_rows(body), a=a), expected(a))


def test_a_softmax_in_loops_takes_one_pass(run, random, launched):
    text = f"""{ROWS}
      (define (over i join start f) (do ((k 0 (+ k 1)) (s start (join s (f (x i k))))) ((= k n) s)))
      (array-generate (array-shape a)
                      (lambda (i j)
                        (let ((top (over i max -inf.0 values)))
                          (/ (exp (- (x i j) top)) (over i + 0.0 (lambda (v) (exp (- v top))))))))"""
    a = random.random((9, 64), "f")
    assert_allclose(run(text, a=a), np.exp(a) / np.exp(a).sum(1, keepdims=True), rtol=1e-5)
    assert launched == ["rows"]


def test_the_loop_of_a_captured_array_is_not_taken_for_the_procedures_own(run, random):
    text = f"""{ROWS}
      (define (sum i count) (do ((k 0 (+ k 1)) (s 0.0 (+ s (x i k)))) ((= k count) s)))
      (define heads (array-generate 5 (lambda (i) (sum i 3))))
      (array-generate 5 (lambda (i) (let ((head (array-ref heads i))) (- (sum i n) head))))"""
    a = random.integers(0, 100, (5, 64)).astype("f")
    assert_array_equal(run(text, a=a), a[:, 3:].sum(1))


@pytest.mark.parametrize(
    "body",
    [
        "(do ((k 0 (+ k 1)) (s 1e10 (->f32 (+ s (x i k))))) ((= k n) s))",
        "(do ((k 0 (+ k 1)) (s 1e10 (+ (->f32 s) (x i k)))) ((= k n) s))",
        "(let ((s 1e10)) (do ((k 0 (+ k 1))) ((= k n) s) (set! s (->f32 (+ s (x i k))))))",
    ],
)
def test_a_sum_that_the_program_rounds_at_each_turn_goes_in_order(run, body):
    assert_array_equal(run(for_rows(body), a=np.full((2, 4096), 100, "f")), [1e10, 1e10])


def test_a_large_launch_has_its_short_loops_unrolled_for_its_first_bounds_alone(run, random):
    text = """(array-generate (- (array-size a) 40)
                (lambda (i) (do ((k from (+ k 1)) (s 0 (+ (* 2 s) (array-ref a (+ i k))))) ((>= k to) s))))"""
    a, compiled = random.integers(0, 9, 70001), []
    for start, end in (1, 4), (2, 4), (1, 4), (0, 7), (3, 0), (0, 40), (2, 4):
        expected = sum(a[k:][: a.size - 40] << end - 1 - k for k in range(start, end))
        assert_array_equal(run(text, a=a, **{"from": start, "to": end}), expected)
        compiled.append(run("(device-stat 'compiles)"))
    assert compiled[3:] == [compiled[3]] * 4


ROW_LOOP = """(lambda (i join start term)
                (do ((k 0 (+ k 1)) (s start (join s (term (array-ref a i k))))) ((= k (columns a)) s)))"""


def test_loops_over_rows_that_use_earlier_totals_share_a_kernel(run, random, launched):
    text = f"""(let* ((over {ROW_LOOP})
                      (top (array-generate (rows a) (lambda (i) (over i max -inf.0 values))))
                      (weight (lambda (i x) (exp (- x (array-ref top i)))))
                      (sum (array-generate (rows a) (lambda (i) (over i + 0.0 (lambda (x) (weight i x)))))))
                 (array-generate (array-shape a)
                                 (lambda (i j) (/ (weight i (array-ref a i j)) (array-ref sum i)))))"""
    for shape in (7, 37), (1, 37), (3, 5):
        a = random.random(shape, "f")
        assert_allclose(run(text, a=a), np.exp(a) / np.exp(a).sum(1, keepdims=True), rtol=1e-5)
    assert launched[0] == "rows"


def test_the_code_of_an_array_that_a_loop_reads_is_no_part_of_the_loop(run, random):
    """One array has a loop and an assignment of its own, and the other is a constant."""
    text = """(let ((odd (array-generate (rows a)
                           (lambda (i) (let ((n i)) (do () ((< n 2) (= n 1)) (set! n (- n 2)))))))
                    (twos (array-map (lambda (x) 2.0) a)))
                (array-generate (rows a)
                  (lambda (i)
                    (let ((sign (if (array-ref odd i) -1.0 1.0)))
                      (do ((k 0 (+ k 1)) (s 0.0 (+ s (* sign (array-ref a i k))))
                           (t 0.0 (+ t (array-ref twos i k))))
                          ((= k (columns a)) (+ s t)))))))"""
    a = random.integers(-9, 9, (5, 41)).astype("d")
    assert_array_equal(run(text, a=a), a.sum(1) * [1, -1, 1, -1, 1] + 82)


def test_a_large_array_of_very_short_folds_takes_neighbours_together(run, random):
    text = """(array-generate (list (rows a) (rows b))
                (lambda (i j) (array-sum (array-map * (array-row a i) (array-row b j)))))"""
    for height, width, length in (515, 513, 3), (512, 516, 0), (512, 516, 7):
        a, b = (random.integers(-9, 9, (side, length)).astype("f") for side in (height, width))
        assert_array_equal(run(text, a=a, b=b), a @ b.T)
