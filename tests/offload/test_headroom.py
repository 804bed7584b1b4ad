"""Arithmetic in f32 has the range of the host's f64."""

import math
import random
import re

import pytest

from schemecu.offload.types import converted
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.scalars import F32
from tests.seeds import seeds

SEEDS = seeds(1)
CONTEXTS = ["kernel", "loop", "map", "inner-array", "flattened-code"]
PROGRAM = """
(define (at v i) (f32vector-ref v i))
(define (on-host compute n out) (do ((i 0 (+ i 1))) ((= i n)) (f32vector-set! out i (compute i))))
(define (in-kernel compute n out)
  (define-cuda-kernel (run! (out (inout f32 n)))
    (threads n)
    (let ((i (global-index))) (when (< i n) (f32vector-set! out i (compute i)))))
  (run! out))
(define (in-loop compute n out) (parallel-for ((i 0 n)) (f32vector-set! out i (compute i))))
(define (in-map compute n out)
  (let ((results (array-force (array-generate n compute))))
    (on-host (lambda (i) (array-ref results i)) n out)))
(define (in-inner-array compute n out)
  (in-map (lambda (i) (array-ref (array-generate (+ i 1) compute) i)) n out))
(define (in-flattened-code compute n out)
  (define (descend depth i) (if (= depth 0) (compute i) (max (descend (- depth 1) i) -inf.0)))
  (in-map (lambda (i) (descend 1 i)) n out))
(define (results run compute n) (let ((out (make-f32vector n))) (run compute n out) out))
"""
# Each is of x, y and z, at the values that follow.
CASES = [
    ("(/ (* x x) x)", 1e30, 0, 0),
    ("(/ x (* x x))", 1e30, 0, 0),
    ("(/ x (* x x))", 1e-30, 0, 0),
    ("(sqrt (+ (* x x) (* y y)))", 1e30, 1e30, 0),
    ("(sqrt (+ (* x x) (* y y)))", 1e-30, 1e-30, 0),
    ("(/ (exp x) (+ 1 (exp x)))", 100, 0, 0),
    ("(/ (+ x y) 2)", 3e38, 3e38, 0),
    ("(- (* x y) z)", 2e19, 2e19, 3e38),
    ("(* x y z)", 1e-30, 1e-30, 1e30),
    ("(* (* 1e-30 1e-30 x) y)", 1e30, 1, 0),
    ("(* x y 1e7 1e7)", 1e-24, 1e-24, 0),
    ("(let ((hit (and (> x 0) (* x x)))) (if hit (/ hit y) z))", 1e30, 1e30, 0),
    ("(log (exp x))", -200, 0, 0),
    ("(log (* x x))", 1e30, 0, 0),
    ("(if (> (* x y) 0) x z)", 1e-30, 1e-30, 5),
    ("(if (< (* x x) (* y y)) x y)", 1e30, 2e30, 0),
    ("(ceiling (* x y))", 1e-30, 1e-30, 0),
    ("(->f32 (/ (inexact (* x x)) y))", 1e30, 1e30, 0),
    ("(* z (->s64 (/ (* x x) (* y y))))", 2.0**100, 2.0**99, 1),
    ("(/ (expt x 3) (expt y 2.5))", 1e20, 1e20, 0),
    ("(/ (gamma x) (gamma y))", 50, 48, 0),
    ("(let ((w (make-rectangular x y))) (imag-part (/ (* w w) w)))", 1e30, 2e30, 0),
    ("(let ((w (make-rectangular x y))) (* z (magnitude (* w w))))", 1e-30, 2e-30, 1e30),
    ("(do ((k 0 (+ k 1)) (s 0.0 (+ s (* x x)))) ((= k 4) (sqrt s)))", 1e30, 0, 0),
    ("(do ((k 0 (+ k 1)) (p 1.0 (* p x))) ((= k 200) (log p)))", 0.1, 0, 0),
    ("(let next ((s (* x x))) (if (< s y) s (next (/ s 1024))))", 1e30, 1, 0),
    ("(let ((s x)) (when (< y 1) (set! s (* s s))) (set! s (/ s x)) s)", 1e30, 0, 0),
    ('(if (finite? (* x x)) y (error "infinite"))', 1e30, 1, 0),
    # What is too large or too small for its element, or is so already, is no error.
    ("(* x x)", 1e30, 0, 0),
    ("(* x x)", 1e-30, 0, 0),
    ("(/ 1 (+ 1 (exp (- x))))", -100, 0, 0),
    ("(/ (exp (- x y)) z)", -200, 0, 1),
    ("(/ (* x y) z)", math.inf, 1, 2),
    ("(/ (* x y) z)", math.nan, 1, 2),
    ("(/ (->f32 (* x x)) x)", 1e30, 0, 0),
]
FORMS = [
    *[f"({name} X X)" for name in "+ - * / * / * / min max".split()],  # noqa: SIM905
    *[f"({name} X)" for name in "- abs square exp tanh atan floor".split()],  # noqa: SIM905
    *("(sqrt (abs X))", "(log (abs X))", "(* 0.5 X)", "(* 1e6 X)", "(+ 1 X)", "(/ 1 X)", "(max X 0.0)"),
    *("(if (< X X) X X)", "(if (> X 0) X X)", "(if (< X 2.0) X X)", "(hypot X X)", "(+ (* X X) X)"),
    "(do ((k 0 (+ k 1)) (s X (+ s (* x X)))) ((= k 3) s))",
    "(do ((k 0 (+ k 1)) (s X (+ (* s X) y))) ((= k 3) s))",
    "(let ((s X)) (when (< x y) (set! s (* s X))) s)",
]
# The body only writes `unread`, and may read `scratch` too.
EFFECTS = [
    "(let ((t X)) (f32vector-set! unread i t) (* t X))",
    "(let ((t X)) (f32vector-set! scratch i (+ t (f32vector-ref scratch i))) (/ X t))",
    "(do ((k 0 (+ k 1)) (s X (* s X))) ((= k 2) s) (f32vector-set! scratch i s))",
    "(let ((s X)) (do ((k 0 (+ k 1))) ((= k 2) (f32vector-set! scratch i s) s) (set! s (+ s (* y X)))))",
    "(let next ((k 0) (s X)) "
    "(cond ((= k 2) s) ((< s z) (f32vector-set! unread i s) X) (else (next (+ k 1) (* s y)))))",
    "(let next ((k 0) (s X)) (if (or (= k 3) (> (* s s) 4)) s (next (+ k 1) (+ (* s x) y))))",
    "(let ((hit (and (< x y) X))) (f32vector-set! scratch i x) (if hit (* hit z) X))",
]
MAGNITUDES = [1e-44, 1e-37, 1e-30, 1e-20, 1e-10, 0.01, 1, 1, 30, 100, 1e10, 1e20, 1e30, 3e38]
# The same operations in the precision of f32 and the range of f64, to tell where rounding alone decides.
ROUNDING = """
(define (rounded x)
  (if (and (finite? x) (< 1e-290 (abs x) 1e290))
      (let ((scale (expt 2.0 (floor (log (abs x) 2))))) (* scale (->f32 (/ x scale))))
      x))
(define-syntax rounding
  (syntax-rules ()
    ((_ (name ...) body) (let ((name (lambda operands (rounded (apply name operands)))) ...) body))))
"""


def prepared(rows):
    """Defines the vectors xs, ys and zs."""
    top = TopLevel()
    top.evaluate(PROGRAM + ROUNDING, "<test>")
    for name, column in zip("xyz", zip(*rows, strict=True), strict=True):
        top.evaluate(f"(define {name}s (f32vector {' '.join(written(float(x)) for x in column)}))", "<test>")
    return top


def results(top, run, expressions, each, around="(begin {})"):
    """Each expression takes so many rows."""
    cases = "\n".join(f"(({k}) {expression})" for k, expression in enumerate(expressions))
    chosen = around.format(f"(case (quotient i {each}) {cases} (else x))")
    compute = f"(lambda (i) (let ((x (at xs i)) (y (at ys i)) (z (at zs i))) {chosen}))"
    found = top.evaluate(f"(results {run} {compute} {len(expressions) * each})", "<test>")
    return [call(top.evaluate("at", "<test>"), found, i) for i in range(len(expressions) * each)]


def near(number, tolerance=1e-4):
    return pytest.approx(number, rel=tolerance, abs=2.0**-125, nan_ok=True)


@pytest.mark.parametrize("context", CONTEXTS)
def test_intermediate_results_may_leave_the_range(context):
    top, expressions = prepared([case[1:] for case in CASES]), [case[0] for case in CASES]
    wanted, got = (results(top, run, expressions, 1) for run in ("on-host", f"in-{context}"))
    assert [case for case, x, y in zip(CASES, got, wanted, strict=True) if x != near(y)] == []


def grown(source, forms, depth):
    if depth <= 0:
        return source.choice("xyz")
    return re.sub("X", lambda _: grown(source, forms, depth - source.choice([1, 1, 2])), source.choice(forms))


def edge(source):
    if source.random() < 0.1:
        return source.choice([0.0, 0.0, math.inf, -math.inf, math.nan])
    return converted(source.choice(MAGNITUDES) * source.uniform(0.3, 1) * source.choice([1, 1, -1]), F32)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("context", ["loop", "map"])
def test_random_expressions_give_the_hosts_result(context, seed):
    source, each = random.Random(f"{context} {seed}"), 60
    expressions = [grown(source, FORMS + EFFECTS * (context == "loop"), 3) for _ in range(30)]
    rows = [[edge(source) for _ in "xyz"] for _ in range(each * len(expressions))]
    top = prepared(rows)
    top.evaluate("(define unread (f32vector-copy xs)) (define scratch (f32vector-copy xs))", "<test>")
    wanted, got = (results(top, run, expressions, each) for run in ("on-host", f"in-{context}"))
    names = "+ - * / square exp tanh atan sqrt log hypot"
    rough = results(top, "on-host", expressions, each, f"(rounding ({names}) {{}})")
    telling = [i for i in range(len(rows)) if rough[i] == near(wanted[i], 1e-5)]
    assert len(telling) > 0.9 * len(rows)
    faults = [
        (expressions[i // each], rows[i], got[i], wanted[i]) for i in telling if got[i] != near(wanted[i])
    ]
    assert faults == []


def test_a_thread_with_several_iterations_retries_just_some(scheme, layout):
    results = scheme("""
    (define n 3000)
    (define v (make-f32vector n 2.0))
    (define total 0.0)
    (do ((i 0 (+ i 7))) ((>= i n)) (f32vector-set! v i (expt 2.0 100)))
    (define (half x) (/ (* x x) (+ x x)))
    (define (halve! i) (f32vector-set! v i (half (f32vector-ref v i))))
    (parallel-for ((i 0 n)) (halve! i))
    (parallel-for ((row 0 30) (column 0 100)) (halve! (+ (* row 100) column)))
    (parallel-for ((i 0 n)) (reduce (+ total)) (set! total (+ total (log (half (f32vector-ref v i)) 2))))
    (list (f32vector-ref v 1) (log (f32vector-ref v 7) 2) (round total))""")
    assert results == f"(0.5 98.0 {429 * 97 - 2571 * 2}.0)"


@pytest.mark.parametrize("reads", ["0", "(f32vector-ref logs 0) (f32vector-ref squares 0)"])
def test_results_keep_their_range_past_effects(scheme, reads):
    program = f"""
    (define (run! x w squares logs)
      (let ((square (* x x)) (power (* w w)) (sum (+ 0.0 {reads})))
        (f32vector-set! squares 0 square)
        (f32vector-set! squares 1 (/ square x))
        (f32vector-set! squares 2 (real-part (/ power w)))
        (do ((k 0 (+ k 1)) (p 1.0 (/ p x))) ((= k 4) (f32vector-set! squares 3 (sqrt sum)))
          (set! sum (+ sum square))
          (f32vector-set! logs k (log p)))))
    (define (start! xs squares logs)
      (let ((x (f32vector-ref xs 0))) (run! x (make-rectangular x x) squares logs)))
    (define-values (xs squares logs) (values (f32vector 1e30) (make-f32vector 4) (make-f32vector 4)))
    (parallel-for ((i 0 1)) (start! xs squares logs))"""
    scheme(program)
    first, *others = (scheme(f"(f32vector-ref {name} {k})") for name in ("squares", "logs") for k in range(4))
    assert first == "+inf.0"
    assert list(map(float, others)) == near([1e30, 1e30, 2e30, *(-k * math.log(1e30) for k in range(4))])


def test_results_keep_their_range_through_a_recursion(scheme):
    found = scheme("""
    (define (squared x n) (if (= n 0) x (sqrt (squared (* x x) (- n 1)))))
    (array->list (array-map (lambda (x) (/ (squared x 2) x)) (f32vector 1e30 1e-30 4)))""")
    assert found == "(1.0 1.0 1.0)"


def test_results_keep_their_range_from_a_row_to_its_elements(scheme):
    found = scheme("""
    (define (weighted row)
      (let ((weight (do ((k 0 (+ k 1)) (w 1.0 (* w (exp (array-ref row 0))))) ((= k 2) w))))
        (array-map (lambda (x) (round (/ (log weight) x))) row)))
    (define rows (array-split (f32vector 100 -100 50) (s64vector 1 2)))
    (array->list (array-flatten (array-map weighted rows)))""")
    assert found == "(2.0 2.0 -4.0)"


@pytest.mark.parametrize("boundary", ["'wrap", "0.0"])
def test_stencils_and_folds_retry_just_some_of_a_threads_elements(scheme, boundary):
    found = scheme(f"""
    (define (spike i j) (if (zero? (modulo (+ i j) 7)) (expt 2.0 100) (+ 1 i j)))
    (define a (array-force (array-generate '(515 512) (lambda (i j) (->f32 (spike i j))))))
    (define (logs type)
      (define (product at) (log (+ 1 (* (at 0 1) (at 1 0) (at 0 0))) 2))
      (array-stencil product {boundary} (array-cast a type)))
    (list (< (array-max (array-map (lambda (x y) (abs (- x y))) (logs 'f32) (logs 'f64))) 1e-3)
          (array-sum (array-map (lambda (x) (round (/ (* x x) x x))) a)))""")
    assert found == f"(#t {515 * 512}.0)"


def test_a_variable_is_set_before_an_effect_and_leaves_the_range_after_it(scheme):
    found = scheme("""
    (define v (f32vector 1e30 0))
    (parallel-for ((i 0 1))
      (let* ((x (f32vector-ref v 0)) (s (abs x)))
        (set! s (max s 1.0))
        (f32vector-set! v 1 (min s 2.0))
        (set! s (* s s s))
        (f32vector-set! v 1 (max s 2.0))
        (f32vector-set! v 0 (round (/ s x x x)))))
    v""")
    assert found == "#f32(1.0 +inf.0)"


def test_a_reduction_takes_terms_beyond_f32(scheme):
    total = scheme("""
    (let ((v (f32vector 1e30 1e30)) (sum 0.0))
      (parallel-for ((i 0 2)) (reduce (+ sum)) (set! sum (+ sum (square (f32vector-ref v i)))))
      sum)""")
    assert float(total) == near(2e60)


def test_the_elements_of_fused_arrays_are_rounded(scheme):
    assert (
        scheme("(let ((v (f32vector 1e30))) (array-ref (array-map / (array-map square v) v) 0))") == "+inf.0"
    )


@pytest.mark.parametrize(
    ("expression", "clause", "is_tested"),
    [
        ("(+ (* x y) z)", "", False),
        ("(/ 1 (+ 1 (exp (- x))))", "", False),
        ("(max 0.0 (+ (* x x) (* y y)))", "", False),
        ("(if (< (* x y) 1.0) (tanh (* x z)) (* 0.5 (sin y)))", "", False),
        ("(/ (* x y) z)", "(unchecked)", False),
        ("(/ (* x y) z)", "", True),
    ],
)
def test_most_expressions_need_no_test(scheme, sources, expression, clause, is_tested):
    scheme(f"""
    (let ((v (make-f32vector 3 1.0)))
      (parallel-for ((i 0 1)) {clause}
        (let ((x (f32vector-ref v 0)) (y (f32vector-ref v 1)) (z (f32vector-ref v 2)))
          (f32vector-set! v 0 {expression}))))""")
    assert ("Holds" in sources[-1].text) == is_tested
