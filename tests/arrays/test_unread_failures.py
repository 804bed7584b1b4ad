"""An element's error is raised where that element is read, whatever is fused, stored or lifted."""

import pytest

QUOTIENTS = "(array-map (lambda (x) (quotient 6 x)) (array-iota 4))"
# Each fold is long enough to be lifted out of its procedure.
TOTALS = "(array-generate 4 (lambda (i) (array-sum (array-generate 50 (lambda (k) (quotient 6 (+ i k)))))))"


@pytest.mark.parametrize(("array", "rest"), [(QUOTIENTS, "6 3 2"), (TOTALS, "14 8 5")])
@pytest.mark.parametrize(
    "reader",
    [
        "(array->list (array-slice a 1 4))",
        "(array->list (array-gather a (u8vector 1 2 3)))",
        "(array->list (array-generate 3 (lambda (i) (array-ref a (+ i 1)))))",
        "(map (lambda (i) (array-ref a i)) '(1 2 3))",
    ],
)
def test_the_other_elements_can_be_read(scheme, failure, array, rest, reader):
    scheme(f"(define a {array}) (define another-use (array-reverse a))")
    assert scheme(reader) == f"({rest})"
    assert "by zero" in failure("(array-sum (array-gather a (u8vector 1 0)))").message


@pytest.mark.parametrize(
    "reader", ["(array-ref a 0 0)", "(array->list (array-generate 2 (lambda (i) (array-ref a i i))))"]
)
def test_a_failed_chain_of_stencils_is_not_inlined(failure, reader):
    error = failure(f"""(define (spread at) (+ (at -1 0) (at 0 0) (at 1 0) (at 0 1)))
      (define a (do ((k 0 (+ k 1)) (a (array-reshape {QUOTIENTS} '(2 2)) (array-stencil spread 'wrap a)))
                    ((= k 12) a)))
      {reader}""")
    assert "by zero" in error.message
