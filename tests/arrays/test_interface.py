"""Types, printing, empty arrays and errors, as a Scheme program meets them."""

import pytest

POINT = "(define-record-type point (make-point x seen) point? (x x) (seen seen?))"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-type (array-map (lambda (x) (* 2.0 x)) (f32vector 1)))", "f32"),
        ("(array-type (array-map (lambda (x) (+ x 1)) (bytevector 1)))", "s64"),
        ("(array-type (array-map odd? (bytevector 1)))", "bool"),
        ("(array-type (array-fill 1 1.0))", "f64"),
        ("(array-type (array-scan + 0 (f32vector 1)))", "f32"),
        ("(array-type (array-scan + 0.5 (s32vector 1)))", "f64"),
        ("(array-type (array-append (s32vector 1) (f32vector 1)))", "f32"),
        ("(array-type (array-stencil (lambda (at) (at 1)) 0 (bytevector 1)))", "u8"),
        ("(list (array? (array-iota 1)) (array? (f32vector)) (array-shape (f32vector 1 2)))", "(#t #f (2))"),
        ("(array->list (vector->array (vector 1 2.5 3 4) '(2 2)))", "((1.0 2.5) (3.0 4.0))"),
        ("(array->vector (list->array 'bool '((#t #f))))", "#u8(1 0)"),
        ("(array-row (list->array 'int '(4 5)) 1)", "5"),
        ("(array->list (apply array-append (map s8vector '(1 2 3 4 5 6))))", "(1 2 3 4 5 6)"),
        ("(list->array 'f32 '(0.1 2))", "#<array f32 (2) (0.1 2.0)>"),
        ("(list->array 's8 '((1 -20) (3 4)))", "#<array s8 (2 2)\n  ((  1 -20)\n   (  3   4))>"),
        ("(vector->array (make-u8vector 1000 7))", "#<array u8 (1000) (7 7 7 ... 7 7 7)>"),
    ],
)
def test_values(scheme, text, expected):
    assert scheme(text) == expected


def test_records_and_booleans_go_through_every_kind_of_operation(scheme):
    text = f"""{POINT}
      (define (fields a) (map (lambda (p) (list (x p) (seen? p))) (array->list a)))
      (define points (list->array 'point (map make-point '(3 1.5 3 0) '(#t #t #f #f))))
      (list (array-type points)
            (fields (array-filter seen? (array-reverse points)))
            (fields (array-sort points))
            (array-fold (lambda (p q) (and p q)) #t (array-map seen? points))
            (x (array-ref points 1)))"""
    expected = "(point ((1.5 #t) (3.0 #t)) ((0.0 #f) (1.5 #t) (3.0 #f) (3.0 #t)) #f 1.5)"
    assert scheme(text) == expected


def test_rows_are_sorted_apart(scheme):
    text = "(array->list (array-sort-indices (list->array 'f32 '((3 1 2) (0 5 0)))))"
    assert scheme(text) == "((1 2 0) (0 2 1))"


def test_printing_fetches_only_what_it_shows(scheme):
    scheme("(define a (array-force (array-iota 100000))) (define before (device-stat 'downloaded-bytes))")
    assert scheme("a") == "#<array s64 (100000) (0 1 2 ... 99997 99998 99999)>"
    assert scheme("(- (device-stat 'downloaded-bytes) before)") == "48"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-map + none none)", "()"),
        ("(array-generate '(2 0) +)", "(() ())"),
        ("(array-transpose wide)", "(() () ())"),
        ("(array-replicate (array-iota 2) 1 0)", "(() ())"),
        ("(array-stencil (lambda (at) (at 0 1)) 'wrap wide)", "()"),
        ("(array-fold + 7 (array-transpose wide))", "(7.0 7.0 7.0)"),
        ("(array-prescan + 7 (array-transpose wide))", "(() () ())"),
        ("(array-filter positive? wide)", "()"),
        ("(array-gather wide none)", "()"),
        ("(array-scatter + (s64vector 1) none none)", "(1)"),
        ("(array-sort-indices none)", "()"),
        ("(array-append none (array-reverse none) (array-slice (s64vector 1) 1 1))", "()"),
        ("(array-fill (array-size wide) (array-sum wide))", "()"),
    ],
)
def test_empty_arrays(scheme, text, expected):
    scheme("(define none (array-iota 0)) (define wide (vector->array (f32vector) '(0 3)))")
    assert scheme(f"(array->list {text})") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "(array-map + (array-iota 3) (array-fill '(3 1) 0))",
            "array-map: the shapes (3) and (3 1) disagree in rank",
        ),
        ("(array-reshape (array-iota 3) '(2 2))", "the shapes (3) and (2 2) disagree"),
        ("(array-append (array-fill '(1 2) 0) (array-fill '(1 3) 0))", "the shapes (1 2) and (1 3) disagree"),
        ("(array-scatter + (array-iota 1) (array-iota 2) (array-iota 3))", "(2) of the indices and (3)"),
        ("(list->array 's8 '((1) (2 3)))", "the shapes (1) and (2) of two lists disagree"),
        ("(list->array 's8 '(200))", "expected an exact integer from -128 to 127"),
        ("(list->array 'f33 '(1))", "expected a type"),
        ("(array-ref (array-fill '(2 3) 0) 1 3)", "index 3 is out of range for axis 1 of the shape (2 3)"),
        ("(array-ref (array-iota 2) -1)", "index -1 is out of range"),
        ("(array-ref (array-iota 2) 0 0)", "an index for each axis"),
        ("(array-slice (array-iota 2) 1 3)", "1 to 3 is out of range"),
        ("(array-replicate (array-iota 2) 2 1)", "no place for an axis 2"),
        ("(array-transpose (array-iota 2) '(1))", "is not an order of the axes"),
        ("(array-generate '(2 -1) +)", "expected an extent"),
        ("(array-iota (expt 2 60))", "too large"),
        ("(array-map 1 (array-iota 2))", "expected a procedure"),
        ("(array-map - '(1))", "expected an array or a numeric vector"),
        ("(array-map (lambda (a b) a) (array-iota 2))", "expected 2 arguments, got 1"),
        ("(array-map (lambda (i) (values i i)) (array-iota 2))", "returns 2 values"),
        ("(array-fold < 0 (array-iota 2))", "is given an integer as its state, and returns a boolean"),
        ("(array-fold + #t (array-iota 2))", "+: expected a number, got a boolean"),
        ("(array-fill 2 256 'u8)", "array-fill: expected an exact integer from 0 to 255"),
        ("(array-cast (array-iota 2) 'real)", "array-cast: expected a type such as f32"),
        (f"{POINT} (array-cast (array-fill 1 (make-point 1 2)) 'f32)", "expected numbers or booleans"),
        ("(array-fold + 1/2 (array-iota 2))", "no ratios"),
        ("(array-gather (array-iota 2) (f32vector 0))", "expected integers as indices"),
        ("(array-stencil (lambda (at) (at 0)) 'edge (array-iota 2))", "clamp, mirror, wrap or a number"),
        ("(array-stencil (lambda (at) (at 0 0)) 0 (array-iota 2))", "an offset for each axis"),
        (f"{POINT} (array->vector (array-fill 1 (make-point 1 #t)))", "no single numeric vector"),
        ("(array-iota)", "array-iota: expected 1 argument"),
    ],
)
def test_bad_input(failure, text, expected):
    assert expected in failure(text).message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-gather two (s64vector 0 2))", "array-gather: index 2 is out of range for length 2"),
        (
            "(array-scatter + two (s64vector 0 -1) two)",
            "array-scatter: index -1 is out of range for length 2",
        ),
        (
            "(array-generate 3 (lambda (i) (array-ref two i)))",
            "array-ref: index 2 is out of range for length 2",
        ),
        (
            "(array-generate 3 (lambda (i) (array-sum (array-map + two (array-iota 3)))))",
            "array-map: the shapes (2) and (3) disagree",
        ),
    ],
)
def test_an_element_fails_when_read_with_its_line(scheme, failure, text, expected):
    scheme(f"(define two (array-force (array-iota 2)))\n\n(define bad {text})")
    for reading in ("(array-force bad)", "(array->list bad)"):
        error = failure(reading)
        assert (error.message, error.position.line) == (expected, 3)
    assert scheme("(array->list two)") == "(0 1)"


def test_a_check_that_held_once_is_made_again(scheme, failure):
    scheme("(define two (array-iota 2)) (define (first n) (array-generate n (lambda (i) (array-ref two i))))")
    assert scheme("(array->list (first 2))") == "(0 1)"
    assert "index 2 is out of range" in failure("(array->list (first 3))").message
    assert scheme("(array-ref (first 3) 1)") == "1"


FAILING = """(define (twelfths a) (array-map (lambda (n) (quotient 12 n)) a))
  (define (picked a . indices) (array-map (lambda (i) (array-ref a i)) (apply s8vector indices)))"""


def test_a_captured_array_fails_only_where_its_bad_element_is_read(scheme, failure):
    scheme(f"""{FAILING}
      (define (bad gain)
        (let ((a (twelfths (array-scan + -1 (array-fill 4 1)))))
          (array-reverse (array-map (lambda (m n) (* gain (+ m n))) a a))))
      (define later (picked (bad 1) 3))
      (define out (s64vector 0))""")
    assert scheme("(map array->list (list (picked (bad 1) 0 2) (picked (bad 2) 1)))") == "((8 24) (24))"
    assert (
        scheme("(let ((a (bad 1))) (parallel-for ((i 0 1)) (vector-set! out i (array-ref a i))) out)")
        == "#s64(8)"
    )
    error = failure("(array->list later)")
    assert (error.message, error.position.line) == ("quotient: division of 12 by zero", 1)


def test_a_captured_scan_that_fails_does_so_when_any_of_it_is_read(scheme, failure):
    scheme(f"""{FAILING}
      (define sums (array-scan + 0 (twelfths (array-iota 3))))
      (define later (picked sums 1))""")
    assert (
        scheme("(array->list (array-generate 2 (lambda (i) (if (> i 5) (array-ref sums i) i))))") == "(0 1)"
    )
    for reading in ("(array->list later)", "(array-force sums)"):
        error = failure(reading)
        assert (error.message, error.position.line) == ("quotient: division of 12 by zero", 1)


def test_capturing_does_not_swallow_the_error_of_an_earlier_launch(scheme, failure):
    scheme(FAILING)
    for divisors in ("(s8vector 0 1)", "(s8vector 1 2)"):
        error = failure(f"""(let ((a (twelfths {divisors})))
                              (parallel-for ((i 0 1)) (error "earlier"))
                              (picked a 1))""")
        assert error.message == "earlier"


def test_an_error_in_a_long_chain_waits_for_a_reader(scheme, failure):
    scheme("""(define bad (do ((i 0 (+ i 1))
                               (a (array-map (lambda (x) (quotient 1 x)) (array-iota 2)) (array-map - a)))
                              ((= i 100) a)))""")
    assert "division of 1 by zero" in failure("(array-force bad)").message


def test_the_largest_u64_is_not_taken_for_a_negative_number(scheme):
    assert scheme("(array-fold max 0 (u64vector 18446744073709551615 1))") == "18446744073709551615"


def test_a_fold_that_is_made_again_sees_its_own_array_and_initial_value(scheme, failure):
    scheme("""(define a (list->array 's32 '(1 2 3))) (define b (list->array 's32 '(4 5 6)))
              (define (totals x)
                (list (array-sum x) (array-sum x) (array-fold + 7 x) (array-fold + 0.5 x)))""")
    assert scheme("(list (totals a) (totals b))") == "((6 6 13 6.5) (15 15 22 15.5))"
    assert "would wait" in failure("(cuda-graph (array-sum a))").message


@pytest.mark.parametrize("form", ["(array* a a)", "(array-map * a a)", "(array-map * a 3)", "(array+ a a a)"])
def test_a_bare_primitive_fails_at_the_line_of_its_operation(scheme, failure, form):
    scheme(f"(define a (array-force #s64(4611686018427387904))) {form} 0")
    error = failure(f"0\n(define c {form})\n(array->list c)")
    assert ("overflow" in error.message, error.position.line) == (True, 2)
