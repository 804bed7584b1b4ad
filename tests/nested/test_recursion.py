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
