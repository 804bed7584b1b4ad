"""An operation's errors read the same on the host, in one thread and in flattened code."""

import pytest

from schemecu.scheme.printer import written

GIVEN = """
(define a (array-force (array-iota 3)))
(define rows (list->ragged-array 's64 '((0 1 2))))
"""
# Each is an expression of the array `a` and of a `k` that is 0.
WRONG = [
    "(array-ref a (+ k 3))",
    "(array-row a (- k 1))",
    "(array-slice a 1 (+ k 4))",
    "(array-slice a 0 2 k)",
    "(array-iota (- k 1))",
    "(array-replicate a 0 (- k 2))",
    "(array-gather a (array-fill 1 (+ k 3)))",
    "(array-map + a (array-iota (+ k 2)))",
    "(array-map + (array-expand a 1) (array-iota (+ k 2)))",
    "(array-reshape a (list (+ k 2) 2))",
    "(array-reshape a (list -1 (+ k 2)))",
    "(array-append (array-expand a 0) (array-expand (array-iota (+ k 2)) 0))",
    "(array-scatter + a a (array-iota (+ k 2)))",
    "(array-gather a (array-cast a 'f32))",
    "(array-reverse (array-fill '() k))",
    "(array-sum (array-fill '(2 3) k) 2)",
    "(array-transpose (array-fill '(2 3) k) '(0 0))",
    "(array-ref (array-fill '(2 3) 0) 1 (+ k 3))",
    "(array-dot a (array-iota (+ k 2)))",
    "(array-fill (list 2 (- k 1)) 0)",
    "(array-iota 'n)",
    "(array-map 'f a)",
    "(array-split a (array-fill 2 (+ k 1)))",
    "(array-split a (array-fill 3 (- k 1)))",
    "(array-split a (array-cast a 'f32))",
    "(array-cast a 'f128)",
    "(array-sort (array-cast a 'c64))",
    "(array-reverse a a)",
    "(array-slice a)",
    "(array-transpose a '(0) 1)",
]


def shown(error):
    return " ".join([error.message, *map(written, error.irritants)])


@pytest.mark.parametrize("text", WRONG)
def test_one_message(scheme, failure, text):
    scheme(GIVEN)
    use = f"(let ((x {text})) (if (array? x) (array-sum x) x))"
    host, thread, flattened = (
        shown(failure(program))
        for program in (
            f"(let ((k 0)) {use})",
            f"(array-generate 1 (lambda (k) {use}))",
            f"(array-map (lambda (a k) {use}) rows (s64vector 0))",
        )
    )
    assert thread.removeprefix("array-generate: ") == host
    assert flattened in (host, f"array-map: {host}")


@pytest.mark.parametrize("one", ["(s64vector 5)", "(array-fill 1 5)", "(make-mutable-array 's64 1 5)"])
def test_one_element_is_broadcast_everywhere(scheme, failure, one):
    scheme(f"{GIVEN} (define (add other) (lambda (a) (array-sum (array-map + a other))))")
    for use in (
        "(f a)",
        "(array-ref (array-generate 1 (lambda (k) (f a))) 0)",
        "(array-sum (array-map f rows))",
    ):
        scheme(f"(define (sum f) {use})")
        assert scheme("(sum (add (s64vector 1 1 1)))") == "6"
        assert scheme(f"(sum (add {one}))") == "18"
        assert "(3) and (2) disagree" in failure("(sum (add (s64vector 1 1)))").message
