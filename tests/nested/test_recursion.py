"""Launches grow with the depth of a recursion, however its calls are written."""

import pytest

PROGRAMS = {
    "mutual": """
        (define (f k) (if (< k 1) 1 (+ (f (- k 1)) (g (- k 1)))))
        (define (g k) (if (< k 1) 2 (- (g (- k 1)) (* 3 (f (- k 1))))))""",
    "after a helper's recursion": """
        (define (less k j) (if (= j 0) k (- (less k (- j 1)) 1)))
        (define (f k) (if (< k 1) 1 (+ (f (- k 1)) (f (+ 1 (less k 2))))))""",
    "beside set!, under an if, and for multiple values": """
        (define (two k)
          (let ((m k))
            (set! m (- m 1))
            (if (< k 1)
                (values 1 2)
                (let-values (((a b) (two m)))
                  (if (< k 99) (let-values (((c d) (two m))) (values (+ a d) (+ b c))) (values a b))))))
        (define (f k) (call-with-values (lambda () (two k)) -))""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_launches(scheme, name):
    scheme(f"{PROGRAMS[name]} (define before (device-stat 'launches))")
    assert scheme("(array->list (array-map f (s64vector 9 2)))") == scheme("(list (f 9) (f 2))")
    assert int(scheme("(- (device-stat 'launches) before)")) <= 20 * 9


@pytest.mark.parametrize(
    "text",
    [
        "(array-fold (lambda (s x) (+ s (fib x))) 0 (array-iota 16))",
        "(array-scan (lambda (s x) (if (odd? x) (- s (fib x)) s)) 0.5 (array-iota 12))",
        "(array-map (lambda (row) (array-fold (lambda (s x) (max s (fib x))) 1 row)) rows)",
        "(array-fold (lambda (s x) (+ (* 2 s) (fib x))) 0 (array-iota 12))",
    ],
)
def test_an_operator_that_recurs_on_its_element_is_never_given_a_total(agree, text):
    fib = "(define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))"
    agree(text, f"{fib} (define rows (list->ragged-array 's64 '((9 12 11 10) () (3))))")


def test_calls_that_return_only_an_array_can_share_a_level(agree):
    given = """(define shared (list->array 's64 '(4 -1 7)))
               (define (negated turns)
                 (array-sum (do ((turn turns (- turn 1)) (a shared (array-map - a))) ((= turn 0) a))))"""
    agree("(array-generate 2 (lambda (k) (array-generate 2 (lambda (j) (negated (+ j k))))))", given)
