"""Folds that are taken out of a mapped procedure: its results, and that no spelling adds launches."""

import pytest

GIVEN = """
(define n 900)
(define lengths (array-generate n (lambda (i) (if (= i 7) 2500 (modulo (* i i) 5)))))
(define rows (array-force (array-split (array-generate (array-sum lengths) (lambda (k) (modulo (* 7 k) 23)))
                                       lengths)))
(define table (array-force (array-generate '(40 75) (lambda (i j) (modulo (* (+ i 3) (+ j 5)) 23)))))
(define x (array-force (array-generate 23 (lambda (k) (* 0.5 k)))))
(define weights (array-force (array-generate n (lambda (k) (+ 1.0 (modulo k 4))))))
(define order (array-force (array-iota n)))
(define (dot row) (array-fold + 0.0 (array-map (lambda (k) (array-ref x k)) row)))
(define-record-type span (make-span low high) span? (low low) (high high))
(define (wider a b) (make-span (min (low a) (low b)) (max (high a) (high b))))
"""

BODIES = [
    "(if (zero? (array-size row)) -1 (array-sum row))",
    "(+ 1 (if (odd? i) (array-fold max -1 row) (* 2 (array-sum row))))",
    "(cond ((< (array-size row) 3) 0) ((odd? (array-ref row 1)) (array-sum (array-slice row 1 3))) (else 5))",
    # Only the rows that are folded have valid indices.
    "(if (= i 3) (array-sum (array-map (lambda (k) (array-ref lengths (* (- i 3) 1000 k))) row)) 0)",
    "(if (odd? i) (array-fold (lambda (a b) (if (< b a) b a)) (+ i 9) row) 0)",
    "(if (< (array-size row) 1) 0 (array-fold min (array-ref row 0) row))",
    "(let ((m (array-fold max 0 row))) (if (> m 20) (array-sum (array-map (lambda (k) (- m k)) row)) m))",
    "(let ((top (array-fold max 0 row)) (all (array-sum row))) (array-map (lambda (k) (- all top k)) row))",
    "(let ((all (array-sum row))) (if (odd? all) (array-map (lambda (k) (* k all)) row) row))",
    "(let ((all (array-sum row))) (array-map (lambda (a b) (+ a (* b all))) row (array-reverse row)))",
    "(let ((s (array-fold wider (make-span 99 0) (array-map make-span row row)))) (- (high s) (low s)))",
    "(let ((s 1)) (when (odd? i) (set! s (array-sum row))) (array-sum (array-map (lambda (k) (* k s)) row)))",
    "(array-fold + (* 0.5 i) (array-map inexact row))",
    "(array-sum (array-generate 70 (lambda (k) (* k i (array-size row)))))",
]


@pytest.mark.parametrize("source", ["rows", "(array-rows table)"])
@pytest.mark.parametrize("body", BODIES)
def test_results(agree, body, source):
    agree(f"(array-map (lambda (row i) {body}) {source} (array-iota (array-size {source})))", GIVEN)


@pytest.fixture
def cost(scheme):
    """The launches and waits of an array that is made again."""
    scheme(GIVEN)

    def measure(text):
        scheme(f"(define (work) (array-force {text})) (work) 0")
        plan = scheme(
            "(let ((out (open-output-string))) (parameterize ((current-output-port out)) "
            "(array-plan work)) (get-output-string out))"
        )
        counts = [line.split()[:2] for line in plan.strip('"').split("\\n")[1:-1]]
        return tuple(sum(int(each[column]) for each in counts) for column in range(2))

    return measure


@pytest.mark.parametrize(
    "body",
    [
        "(dot row)",
        "(if (zero? (array-size row)) 0.0 (dot row))",
        "(let ((size (array-size row))) (if (>= size 1) (/ (dot row) size) 0.0))",
        "(let* ((w (array-ref weights i)) (total (dot row))) (if (> total 3.0) (* w total) w))",
        "(if (odd? i) (+ 1.0 (dot row)) 0.0)",
    ],
)
def test_a_sparse_product_is_one_pass_and_no_wait(cost, body):
    # The second launch is for the rows that cross tiles.
    assert cost(f"(array-map (lambda (row i) {body}) rows order)") == (2, 0)


def test_a_check_of_the_total_is_made_at_every_call(scheme, failure):
    scheme(GIVEN)
    scheme("(define (picked) (array-map (lambda (row) (array-ref weights (exact (floor (dot row))))) few))")
    scheme("(define few (array-force (array-slice rows 0 7))) (array->list (picked))")
    scheme("(set! x (array-force (array-map (lambda (v) (* v 1000)) x)))")
    assert "out of range" in failure("(array->list (picked))").message


def test_a_test_that_leads_to_a_check_is_made_at_every_call(scheme, failure):
    scheme(GIVEN)
    scheme("""(define (picked limit)
                (array-map (lambda (row)
                             (let ((k 0))
                               (when (> (array-size row) limit) (set! k n))
                               (+ (array-ref weights k) (dot row))))
                           rows))
              (array->list (picked 5000))""")
    assert "index 900 is out of range" in failure("(array->list (picked 3))").message


def test_a_compiled_procedure_does_not_take_a_check_for_passed(scheme, failure):
    scheme(GIVEN)
    scheme("""(define totals (array-compile (lambda (matrix) (array-map dot matrix))))
              (define (matrix k) (list->ragged-array 's64 `((1 2) () (,k))))
              (define good (matrix 4)) (define bad (matrix 23))""")
    for _ in range(4):
        assert scheme("(array->list (totals good))") == "(1.5 0.0 2.0)"
    for _ in range(2):
        assert "index 23 is out of range" in failure("(array->list (totals bad))").message


SOFTMAX = """(lambda (row)
               (let* ((top (array-fold max -inf.0 row)) (e (array-map (lambda (v) (exp (- v top))) row))
                      (total (if (zero? (array-size row)) 1.0 (array-sum e))))
                 (array-map (lambda (v) (/ v total)) e)))"""


@pytest.mark.parametrize("initial", ["-inf.0", "(array-ref row 0)"])
def test_the_rows_of_a_regular_array_take_one_kernel(scheme, cost, initial):
    scheme("(define floats (array-force (array-cast table 'f32)))")
    result = f"(array-stack (array-map {SOFTMAX.replace('-inf.0', initial)} (array-rows floats)))"
    assert cost(result) == (1, 0)
    assert scheme(f"(array-type {result})") == "f32"
    assert float(scheme(f"(array-sum {result})")) == pytest.approx(40)


def test_rows_of_higher_rank_and_of_other_widths(agree):
    cube = "(array-rows (array-reshape table '(8 5 75)))"
    agree(
        f"(array-map (lambda (m) (let ((s (array-sum m))) (array-map (lambda (v) (- s v)) m))) {cube})", GIVEN
    )
    most = "(lambda (row) (array-sum (array-slice row 0 (- (array-size row) 2))))"
    agree(f"(array-map {most} (array-rows table))")
    agree("(array-generate 40 (lambda (i) (let ((r (array-row table i))) (array-fill 3 (array-sum r)))))")


def test_folds_inside_arrays_and_loops_over_regular_rows(scheme, agree, cost):
    given = f"""{GIVEN} (define (inner a b) (array-sum (array-map * a b)))
                (define others (array-rows (array-slice table 3 9)))
                (define (products row) (array-map (lambda (other) (inner row other)) others))"""
    agree("(array-map products (array-rows table))", given)
    assert cost("(array-stack (array-map products (array-rows table)))")[0] == 1
    agree("(array-map (lambda (row) (array-fold min 99999 (products row))) (array-rows table))")
    loop = "(do ((k 0 (+ k 1)) (s 0 (modulo (+ s (inner row row)) 101))) ((= k i) s))"
    agree(f"(array-map (lambda (row i) {loop}) (array-rows table) (array-iota 40))")


def test_an_error_in_a_regular_row_has_its_line(scheme, failure):
    scheme(GIVEN)
    scheme("(define bad (array-map (lambda (row)\n (dot (array-map\n square row))) (array-rows table)))")
    assert "out of range for length 23" in failure("(array->list bad)").message


@pytest.mark.parametrize("end", ["(* (+ i 1) w)", "(* w (+ 1 i))", "(+ w (* w i))", "(- (* (+ i 2) w) w)"])
def test_a_window_is_shared_by_threads_however_it_is_spelled(end):
    from schemecu.arrays.ops import reading
    from schemecu.arrays.passes import fusion
    from schemecu.scheme.toplevel import TopLevel

    sums = TopLevel().evaluate(
        f"""(define w 500) (define a (array-force (array-iota 1500)))
            (array-generate 3 (lambda (i) (array-sum (array-slice a (* i w) {end}))))""",
        "<test>",
    )
    assert any(each.rule.skeleton == "fold" for each in fusion.delayed_behind(sums))
    assert reading.items(sums) == [124750, 374750, 624750]


def test_a_name_decides_nothing(cost):
    step = "(let ((row-length (+ k i))) (array-sum (array-iota row-length)))"
    assert (
        cost(f"(array-generate 8 (lambda (i) (do ((k 0 (+ k 1)) (s 0 (+ s {step}))) ((= k 9) s))))")[0] == 1
    )
