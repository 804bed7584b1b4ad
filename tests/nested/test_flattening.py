"""What may stand in a mapped procedure, against the same programs over lists."""

import pytest

GIVEN = """
(define rows (list->ragged-array 's64 '((3 1 2) () (4 -4 4 7) (9) () (8 6 -7 5 3))))
(define deep (list->ragged-array 's64 '(((1 2) () (3)) () ((4 5 6)) (() ()))))
(define shared (list->array 's64 '(5 1 4 2 8)))
(define-record-type tally (make-tally items weight) tally? (items items) (weight weight))
(define (calls n) (+ 1 (array-sum (array-map calls (array-iota n)))))
"""

PROGRAMS = {
    "recursion without a test": "(array-generate 6 calls)",
    "an outer row in an inner procedure": """
        (array-map (lambda (a) (array-map (lambda (x) (- x (array-sum a))) a)) rows)""",
    "two levels": "(array-map (lambda (a) (array-filter (lambda (b) (> (array-sum b) 2)) a)) deep)",
    "sorting": "(array-map array-sort-indices rows)",
    "scattering": """
        (array-map (lambda (a) (array-scatter + (array-fill 3 0) (array-map (lambda (x) (modulo x 3)) a) a))
                   rows)""",
    "set!": """
        (array-map (lambda (a) (let ((t 1)) (when (odd? (array-size a)) (set! t (array-sum a))) t)) rows)""",
    "set! of an array": """
        (array-generate 3 (lambda (i)
                            (let ((a shared)) (when (odd? i) (set! a (array-iota i))) (array-size a))))""",
    "a chain of stencils": """
        (let* ((blur (lambda (a) (array-stencil (lambda (at) (+ (at -1) (at 0) (at 1))) 0 a)))
               (thrice (lambda (a) (blur (blur (blur a))))))
          (array-generate 3 (lambda (i) (array-sum (thrice (thrice (thrice (array-fill 5 i))))))))""",
    "a chain of arrays that each fold the last": """
        (let* ((mixed (lambda (x a) (array-sum (array-map (lambda (y) (modulo (+ x (* y y)) 7)) a))))
               (layer (lambda (a) (array-map (lambda (x) (mixed x a)) a)))
               (thrice (lambda (a) (layer (layer (layer a))))))
          (array-generate 2 (lambda (i) (array-sum (thrice (thrice (array-iota (+ i 70))))))))""",
    "a test that the kinds decide": """
        (let each ((x deep)) (if (number? x) (- x) (array-map each x)))""",
    "a shape compared with a list": """
        (array-map (lambda (a) (equal? (list (array-size a) 1) '(0 1))) rows)""",
    "a vector that differs from lane to lane": """
        (let ((odd (s64vector 1 2 3)) (even (s64vector 4 5 6 7)))
          (define (total v n) (if (= n 0) (s64vector-length v) (+ (s64vector-ref v n) (total v (- n 1)))))
          (array-generate 3 (lambda (i) (total (if (odd? i) odd even) i))))""",
    "an array in a record": """
        (array-map (lambda (a) (let ((t (make-tally a 3))) (* (weight t) (array-sum (items t))))) rows)""",
    "a number or false": "(array-map (lambda (a) (or (and (> (array-size a) 1) (array-sum a)) -1)) rows)",
    "an error that no lane reaches": """
        (array-map (lambda (a) (if (> (array-size a) 9) (error "long") (array-sum a))) rows)""",
    "whole rows": "(array-append (array-filter (lambda (a) (> (array-size a) 1)) rows) (array-reverse rows))",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(agree, name):
    agree(PROGRAMS[name], GIVEN)


def test_plain_calls_of_one_level_run_as_one(scheme):
    scheme("(define (fib n) (if (< n 2) n (let* ((a (fib (- n 1))) (b (fib (- n 2)))) (+ a b))))")
    scheme("(define before (device-stat 'launches))")
    assert scheme("(array->list (array-map fib (s64vector 20 3)))") == "(6765 2)"
    assert int(scheme("(- (device-stat 'launches) before)")) <= 4 * 20


def test_maps_fuse_into_a_fold_and_captured_arrays_are_not_copied(scheme):
    scheme("""
      (define table (array-force (array-iota 3000)))
      (define rows (array-split (array-force (array-iota 3000)) (array-fill 1000 3)))
      (define scaled (array-map (lambda (row) (array-map (lambda (x) (* 2 x)) row)) rows))
      (define (total row) (array-sum (array-map (lambda (x) (+ x (array-ref row 0))) table)))
      (define launches (device-stat 'launches))
      (define peak (max (device-stat 'peak-bytes) (+ (device-stat 'live-bytes) 200000)))""")
    assert scheme("(array-ref (array-map array-sum scaled) 1)") == "24"
    # One to find the tiles, one for the elements and one for the rows that cross tiles.
    assert scheme("(- (device-stat 'launches) launches)") == "3"
    assert scheme("(array-ref (array-map total rows) 1)") == str(sum(range(3000)) + 3 * 3000)
    assert scheme("(<= (device-stat 'peak-bytes) peak)") == "#t"


def test_slices_of_a_captured_array_are_passed_down_uncopied(scheme):
    scheme("""
      (define table (array-force (array-iota 4096)))
      (define (search a x)
        (let* ((n (array-size a)) (h (quotient n 2)))
          (cond ((= n 1) (array-ref a 0))
                ((< x (array-ref a h)) (search (array-slice a 0 h) x))
                (else (search (array-slice a h n) x)))))
      (define peak (max (device-stat 'peak-bytes) (+ (device-stat 'live-bytes) 1000000)))""")
    assert scheme("(array-sum (array-generate 1000 (lambda (i) (search table (* 4 i)))))") == str(4 * 499500)
    assert scheme("(<= (device-stat 'peak-bytes) peak)") == "#t"


def test_lanes_that_choose_or_filter_captured_arrays_do_not_copy_them(command):
    program = """
      (define up (array-force (array-iota 4000)))
      (define down (array-force (array-reverse up)))
      (define (walk a n) (if (= n 0) (array-ref a 1) (+ (array-ref a n) (walk a (- n 1)))))
      (define (rank k) (array-size (array-filter (lambda (x) (< x k)) up)))
      (write (list (array-sum (array-generate 500 (lambda (k) (walk (if (odd? k) up down) 3))))
                   (array-sum (array-generate 500 (lambda (k) (rank (modulo k 50)))))
                   (< (device-stat 'peak-bytes) 1000000)))"""
    assert command("-e", program).stdout == f"({250 * 4 * 3999} {10 * sum(range(50))} #t)"


def test_a_deep_recursion_frees_each_level(command):
    program = """
      (define (quicksort xs)
        (if (<= (array-size xs) 1)
            xs
            (let* ((pivot (array-ref xs 0))
                   (less (array-filter (lambda (x) (< x pivot)) xs))
                   (more (array-filter (lambda (x) (> x pivot)) xs)))
              (array-append (quicksort less) (array-fill 1 pivot) (quicksort more)))))
      (define n 20021)
      (define keys (array-generate n (lambda (i) (->f32 (modulo (* i i i) n)))))
      (define sorted (array-flatten (array-map quicksort (ragged-array keys))))
      (write (list (equal? (array->list sorted) (map inexact (array->list (array-iota n))))
                   (<= (device-stat 'peak-bytes) (* 20 4 n))))"""
    assert command("-e", program).stdout == "(#t #t)"
