"""Lists, mixed values, assignment and loops in flattened procedures, against the model."""

import pytest

GIVEN = """
(import (only (srfi 1) filter filter-map fold-right append-map))
(define rows (list->ragged-array 's64 '((3 1 2) () (4 -4 4 7) (9))))
(define deep (list->ragged-array 's64 '(((1 2) () (3)) () ((4 5 6)))))
(define-record-type point (make-point x y) point? (x x) (y y))
(define (long? a) (> (array-size a) 2))
(define (running a) (array-scan + 0 a))
(define (doubled items) (if (null? items) '() (cons (* 2 (car items)) (doubled (cdr items)))))
(define (index-of x a)
  (let loop ((i 0)) (cond ((= i (array-size a)) #f) ((= x (array-ref a i)) i) (else (loop (+ i 1))))))
"""

# Each is an expression of the row `a`.
RUN = {
    "a list built by recursion": "(list->array 's64 (doubled (array->list a)))",
    "a pair": "(let ((p (cons (array-sum a) a))) (+ (car p) (array-size (cdr p))))",
    "an array or a number": "(let ((v (if (long? a) a 5))) (if (number? v) v (array-sum v)))",
    "a procedure that assigns, from an if": """
        (let* ((t 0) (f (if (long? a) (lambda () (set! t (array-sum a))) (lambda () (set! t 1))))) (f) t)""",
}
# Without rows nothing is launched, so these show quickly that nothing is refused.
ACCEPTED = [
    "(let ((k (index-of 4 a))) (if k (running (array-slice a 0 k)) a))",
    "(array-map (lambda (x) (length (filter odd? (list x (car (cons x x)))))) a)",
    "(let ((v (and (long? a) a))) (if (long? a) (array-sum v) 0))",
    "(length (fold-right cons '() (filter-map (lambda (x) (and (odd? x) x)) (array->list a))))",
    "(let loop ((i 0) (j #f)) (if (= i (array-size a)) (if j (running (array-iota j)) a) (loop (+ i 1) i)))",
    "(if (memq (if (long? a) 'x 'y) '(y z)) (running a) a)",
    "(cond ((memv (array-sum a) '(0 6)) => length) (else (array-sum a)))",
    "(apply max 0 (filter odd? (array->list a)))",
    "(let loop ((l (array->list a)) (o '())) (if (null? l) (length o) (loop (cdr l) (cons (car l) o))))",
    "(list->array 's64 (append-map (lambda (x) (if (odd? x) (list x x) '())) (array->list a)))",
    "(apply array-append a (map array-iota (array->list a)))",
    "(apply array-append (map array-sort (list a a)))",
    "(apply ragged-array (map (lambda (x) (array-sort (array-iota x))) (array->list a)))",
    "(list->ragged-array 's64 (map (lambda (x) (array->list (running (array-iota x)))) (array->list a)))",
    "(array-reshape (running a) (cons 1 (array-shape a)))",
    "(if (long? a) (array-map odd? (running a)) (array-iota 0))",
    "(if (long? a) (array-map (lambda (x) (make-point x x)) a) (list->array 'point '()))",
    "(cond ((and (long? a) (running a)) => array-sum) (else -1))",
    "(let ((best #f)) (when (long? a) (set! best (running a))) (or best a))",
    "(let ((f #f)) (set! f (lambda (b) (if (long? b) (+ 1 (f (array-slice b 1 2))) 0))) (f a))",
    "(array-fill '() (array-size a))",
    "(case (array-sum a) ((0 2) (running a)) (else => array-iota))",
    "(if (memv (array-size a) '(1 2)) (running a) a)",
]


@pytest.mark.parametrize("name", RUN)
def test_rows(agree, name):
    agree(f"(array-map (lambda (a) {RUN[name]}) rows)", GIVEN)


@pytest.mark.parametrize("body", ACCEPTED)
def test_no_rows(agree, body):
    agree(f"(array-map (lambda (a) {body}) (ragged-array))", GIVEN)


def test_pairs_and_filtered_lists_have_a_procedure_over_regular_arrays_flattened(agree):
    agree("(array-generate 0 (lambda (i) (cdr (cons i (length (filter odd? (list i)))))))", GIVEN)
    agree("(array-generate 0 (lambda (i) (cdr (cons i i))))")


def test_reading_ragged_rows(agree, scheme):
    agree("(array-map array->vector deep)", GIVEN)
    assert scheme("(array->list (array-map (lambda (a) (eq? (array-type a) 's64)) deep))") == "(#t #t #t)"


def test_shapes_without_elements(scheme):
    stacked = "(array-stack (array-rows (array-fill (list i 3) 1)))"
    assert scheme(f"(array->list (array-generate 2 (lambda (i) (cadr (array-shape {stacked})))))") == "(3 3)"
    assert scheme("(array->list (array-generate 2 (lambda (i) (array-fill '() i))))") == "(0 1)"


def test_stacking_undoes_array_rows_without_rows(scheme):
    scheme("""(define (rows-of count) (array-rows (array-fill (list count 3 2) 1)))
              (define (width rows) (cadr (array-shape (array-stack rows))))
              (define none (rows-of 0))
              (define stored (array-force (array-generate 2 rows-of)))""")
    assert scheme("(array->list (array-map width stored))") == "(3 3)"
    assert scheme("(array-shape (array-stack none))") == "(0 3 2)"
    assert scheme("(array-shape (array-stack (array-ref stored 0)))") == "(0 3 2)"


def test_stacking_in_a_procedure_takes_every_level(scheme):
    rank = "(lambda (a) (array-fill (array-shape (array-stack (ragged-array (ragged-array a)))) 0))"
    stacked = f"(array-stack (array-map {rank} (ragged-array)))"
    assert scheme(f"(array-shape {stacked})") == "(0 0 0 0)"


@pytest.mark.parametrize(
    "body",
    [
        "((lambda (unused) (running a)) (array-ref a 0))",
        "(let ((x (array-ref a 0))) (if (long? a) (array-fold + x (running a)) 0))",
        "(let ((b (array-slice a 0 1))) (array-map (lambda (x) (array-sum (running b))) a))",
    ],
)
def test_a_lane_fails_even_if_it_has_no_use_for_the_value(scheme, failure, body):
    scheme(GIVEN)
    assert "length 0" in failure(f"(array->list (array-map (lambda (a) {body}) rows))").message


@pytest.mark.parametrize(
    "body",
    [
        "(let ((t (array-sum a))) (do ((i 0 (+ i 1))) ((= i (array-size a)) t) (set! t (- t 1))))",
        "(let loop ((i 0)) (if (< i (array-size a)) (loop (+ i 1)) (array-fold + i a)))",
    ],
)
def test_a_loop_on_numbers_takes_no_level_for_each_turn(agree, monkeypatch, body):
    monkeypatch.setattr("schemecu.arrays.nested.recursion.MOST_LEVELS", 5)
    agree(
        f"(array-map (lambda (a) {body}) (array-split (array-iota 1002) (list->array 's64 '(1000 2))))", GIVEN
    )


def test_a_local_vector_across_a_fold(scheme):
    scheme(GIVEN)
    filled = "(let ((v (local-vector 's64 2))) (vector-set! v 0 3) (vector-set! v 1 (array-sum a)) v)"
    assert scheme(f"(array->list (array-map (lambda (a) {filled}) rows))") == "((3 6) (3 0) (3 11) (3 9))"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "(let ((v (local-vector 's64 2))) (let f ((k 2)) (if (= k 0) v (running (f (- k 1))))))",
            "one thread",
        ),
        ("(array-sum (if (long? a) a 5))", "array-sum: expected an array"),
        ("(let tree ((k (array-size a))) (and (> k 0) (make-point (tree (- k 1)) k)))", "linked data"),
        ("(let f ((x a) (k (array-size a))) (if (= k 0) 0 (+ 1 (f (ragged-array x) (- k 1)))))", "linked"),
        (
            """(let ((m (make-mutable-array 's64 2 0)))
                 (do ((i 0 (+ i 1))) ((= i 2) (array-ref m 0)) (array-set! m i (array-sum (running a)))))""",
            "mutable array belongs to one thread",
        ),
        ("(let f ((x a) (k (array-size a))) (if (= k 0) (eq? x a) (not (f x (- k 1)))))", "no identity"),
        (
            """(let* ((g (lambda () a)) (h (let f ((k (array-size a))) (if (= k 0) g (values (f (- k 1)))))))
                 (eq? g h))""",
            "no identity",
        ),
        ("(if (long? a) (array-map odd? a) a)", "no common type"),
        ("(begin (array-sum a) (map car))", "map: expected at least 2 arguments"),
        (
            """((do ((k 0 (+ k 1)) (g (if (long? a) abs (lambda (x) (+ x 1))) (lambda (x) x)))
                    ((= k (array-size a)) (let ((h g)) (lambda (x) (g (h x))))))
                1)""",
            "holds one procedure twice",
        ),
    ],
)
def test_refusals(scheme, failure, body, message):
    scheme(GIVEN)
    assert message in failure(f"(array-map (lambda (a) {body}) rows)").message


def test_a_backtrace_has_the_procedure_and_the_call(scheme, failure):
    scheme(f"{GIVEN} (define (first a) (+ (array-sum a) (array-ref a 0)))")
    error = failure("\n(array->list (array-map first rows))")
    assert [(name, place.line) for name, place in error.backtrace] == [
        ("first", GIVEN.count("\n") + 1),
        ("array-map", 2),
    ]


@pytest.mark.parametrize(
    "getter",
    [
        "(let f ((k (array-size a))) (if (= k 0) (lambda () c) (values (f (- k 1)))))",
        "(let f ((x a) (g (lambda () c))) (if (long? x) (f (array-filter not x) g) g))",
    ],
)
def test_a_procedure_that_a_recursion_returns_sees_later_assignments(agree, getter):
    body = f"(let* ((c 1) (get {getter}) (before (get))) (set! c (array-sum a)) (+ before (* 10 (get))))"
    agree(f"(array-map (lambda (a) {body}) rows)", GIVEN)


@pytest.mark.parametrize(
    ("text", "who", "message"),
    [
        ("(array-roll rows 1 5)", "array-roll", "there is no axis 5"),
        ("(array-map (lambda (a) (array-roll a 1 5)) rows)", "array-map", "array-roll: there is no axis 5"),
        ("(array-fold (lambda (a b) (array-size a)) (array-iota 2) rows)", "array-fold", "expected a"),
    ],
)
def test_errors_name_only_what_the_user_called(scheme, failure, text, who, message):
    scheme(GIVEN)
    error = failure(text)
    assert error.message.startswith(f"{who}: {message}")
    assert error.backtrace[-1][0] == who


@pytest.mark.parametrize("then", ["(array-ref (running a) 0)", "(size (array-slice a 1 (array-size a)))"])
def test_an_error_that_a_helper_decides_comes_before_what_it_guards(scheme, failure, then):
    size = "(define (size a) (if (= 0 (array-size a)) 0 (+ 1 (size (array-slice a 1 (array-size a))))))"
    scheme(f"{GIVEN} {size}")
    text = f'(array->list (array-map (lambda (a) (when (= 0 (size a)) (error "empty row")) {then}) rows))'
    assert failure(text).message == "empty row"
