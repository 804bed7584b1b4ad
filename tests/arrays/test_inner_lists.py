"""Lists inside procedures give what they give on the host."""

import pytest

DEFINITIONS = """(import (scheme base) (scheme cxr) (srfi 1) (schemecu array) (schemecu parallel) (srfi 4))
(define-record-type point (make-point x seen) point? (x x) (seen seen?))
(define m (list->array 's32 '((3 1 4) (1 5 9) (2 6 5) (3 5 8))))
(define corners (list (make-point 1 #t) (make-point 2.5 #f)))
(define table '((1 2 3 4 5) (6 7 8 9 10)))
(define long (iota 60))
(define (digits items)
  (let loop ((rest items) (total 7)) (if (null? rest) total (loop (cdr rest) (+ (* total 3) (car rest))))))
(define (digest a)
  (+ (digits (array->list (array->vector a))) (* 1000 (digits (array-shape a)))))
(define (flag test) (if test 1 0))
"""

# `items` is a list of three elements or more.
USES = """(apply + items) (apply * 2 items) (apply max items) (apply min 4 items) (flag (apply < items))
(car items) (caddr items) (length (cdr items)) (list-ref items (modulo i 3))
(digits (list-tail items (modulo i 3))) (digits (reverse items)) (digits (cons i items))
(digits (append items '(1 2) '() (cdr items)))
(digits (map - items)) (digits (map * items (cdr items) '(2 3))) (digits (take items 2))
(fold - 0 items) (fold-right - 0 items) (fold-right (lambda (a b c) (- a b c)) 0 items (cdr items))
(reduce - 0 items) (count odd? items) (flag (any even? items)) (flag (every odd? items))
(or (find even? items) -1) (last items) (second items) (length (or (member 5 items) '()))
(let ((sum 0)) (for-each (lambda (n) (set! sum (- n sum))) items) sum)
(flag (equal? items '(1 5 9))) (flag (list? items)) (flag (pair? (cdddr items)))
(apply (lambda (a b c) (- a b c)) (take items 3)) (x (apply make-point (take items 2)))
(digits (if (odd? i) items (cdr items))) (digits (iota (length items) i 2))
(digest (list->array 's16 items)) (digest (list->array 's8 (list items (reverse items))))
(digest (list->array 's64 (map (lambda (n) (list n i)) items)))
(array-sum (array-map x (list->array 'point (map (lambda (n) (make-point n #t)) items))))"""

OTHERS = """(digits (map digits (array->list m))) (digest (list->array 's32 (cdr (array->list m))))
(apply + (array->list (array-iota (min i 9)))) (flag (null? (array->list (array-iota i))))
(array->list (array-fill '() i)) (length (car (array->list (array-fill '(2 0) i))))
(count seen? (array->list (array-generate i (lambda (k) (make-point k (odd? k))))))
(count values (array->list (array-map odd? (array-row m i))))
(digest (array-fill `(2 ,i) 1)) (digest (array-fill (cons i (array-shape m)) 0))
(digest (array-fill `(,@(cdr (array-shape m)) ,i) 1)) (digest (array-reshape m (reverse (array-shape m))))
(digest (array-iota (apply * (map (lambda (n) (quotient n 2)) (array-shape m)))))
(digest (array-fill (array->list (array-slice (array-row m i) 0 1)) 1))
(apply array-ref m (array->list (array-map (lambda (k) (modulo (+ i k) 3)) (array-iota 2))))
(x (array-ref (list->array point (list (make-point i #t) (make-point 7 #f))) (modulo i 2)))
(flag (seen? (array-ref (list->array 'point corners) (modulo i 2)))) (array-ref (list->array 's8 table) 1 i)
(flag (pair? (memv i '(3 1 2)))) (digits (or (memq i '(3 1 2)) '()))
(array-size (list->array 'point '())) (flag (eq? (array-type (list->array point (list))) 'point))
(array-sum (array-map x (array-append (list->array 'point '()) (array-fill (min i 9) (make-point 2 #t)))))
(let loop ((rest long) (sum i)) (if (null? rest) sum (loop (cdr rest) (- (car rest) sum))))
(digits (map digits (array->list (ragged-array (array-iota i) (array-row m i)))))"""


def agree(scheme, bindings, expressions):
    scheme(f"""{DEFINITIONS}
      (define-syntax nth
        (syntax-rules () ((_ k last) last) ((_ k this other ...) (if (= k 0) this (nth (- k 1) other ...)))))
      (define (use k i) (let* ({bindings}) (nth k {expressions})))
      (define uses (length '({expressions})))""")
    on_host = scheme("(map (lambda (k) (map (lambda (i) (use k i)) (iota 4))) (iota uses))")
    assert scheme("(array->list (array-generate (list uses 4) use))") == on_host


@pytest.mark.parametrize(
    "array",
    ["(array-row m i)", "(array-generate 3 (lambda (k) (array-ref m i k)))"],
    ids=["view", "unrolled"],
)
def test_the_list_of_an_array(scheme, array):
    agree(scheme, f"(items (array->list {array}))", USES)


def test_ranks_records_and_shapes(scheme):
    agree(scheme, "", OTHERS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-fold (lambda (a b) (apply max a (array->list (array-fill 2 b)))) 0 m)", "(4 9 6 8)"),
        ("(array-stencil (lambda (at) (apply + (map at '(-1 0 1)))) 0 (array-row m 0))", "(4 8 5)"),
        ("(array-filter (lambda (n) (memv n (array->list (array-row m 1)))) (array-iota 9))", "(1 5)"),
    ],
)
def test_in_the_procedures_of_other_operations(scheme, text, expected):
    assert scheme(f"{DEFINITIONS}(array->list {text})") == expected


def test_a_kernel_takes_the_list_of_an_array(scheme):
    text = """(define out (make-s64vector 2))
      (parallel-for ((i 0 2))
        (vector-set! out i (+ (apply + (array->list (array-row m i))) (array-size (array-fill `(,i 2) 0)))))
      out"""
    assert scheme(DEFINITIONS + text) == "#s64(8 17)"


@pytest.mark.parametrize("making", ["(list i deep)", "(make-point i deep)"])
def test_data_that_leads_too_far_is_refused_only_if_it_is_reached(scheme, making):
    text = f"""(define data (do ((i 0 (+ i 1)) (deep 0 {making})) ((= i 3000) deep)))
      (array->list (array-generate 1 (lambda (i) (if (point? data) (x data) (car data)))))"""
    assert scheme(DEFINITIONS + text) == "(2999)"


def test_an_empty_list_of_records_on_the_host(scheme):
    text = """(let ((none (list->array 'point '())))
                (list (array-type none) (array-size (array-append none (list->array point corners)))))"""
    assert scheme(DEFINITIONS + text) == "(point 2)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(cadr (array->list (array-iota i)))", "cadr: the list has too few elements"),
        ("(list-ref (array->list (array-iota i)) 1)", "list-ref: index 1 is out of range for length 1"),
        ("(array-size (array-fill (iota i) 0))", "length is known when compiling"),
        ("(apply make-point (array->list (array-iota i)))", "takes 2 arguments, and is given 1"),
        (
            "(array-ref (list->array 's8 (list (iota i) '(1 2))) 1 0)",
            "the shapes (1) and (2) of two lists disagree",
        ),
        ("(array-sum (list->array 's8 (list (* i 200))))", "list->array: 200 does not fit in s8"),
        ("(array-sum (list->array 's8 (list (odd? i))))", "got a boolean"),
        ("(array-size (list->array 'line (list (make-point i #t))))", "or the type of the records"),
    ],
)
def test_errors_have_their_line(failure, text, message):
    error = failure(f"{DEFINITIONS}(array->list (array-map (lambda (i)\n {text}) (s8vector 1)))")
    assert message in error.message
    assert error.position.line == DEFINITIONS.count("\n") + 2
