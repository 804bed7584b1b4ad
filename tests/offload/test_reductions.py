"""A `reduce` clause gives what the loop would give in sequence, or is refused."""

import pytest

from schemecu.offload import loop_kernels, parallel_for

DATA = """
(define floats (f32vector 3 9 -4 0.5))
(define integers (s64vector 3 9007199254740993 -4 1))
(define unsigned (u64vector 18446744073709551613 9223372036854775809
                            18446744073709551615 9223372036854775811))
(define (in-sequence body) (do ((i 0 (+ i 1))) ((= i 4)) (body i)))
"""

# The operator, the first value and the update.
ACCEPTED = [
    ("+", "100", "(do ((k 0 (+ k 1))) ((= k 2)) (set! t (- t i)))"),
    ("+", "0", "(when (> x 50) (set! t (+ t x)))"),
    ("+", "0", "(set! t (+ t 9223372036854775807))"),
    ("+", "1/2", "(set! t (- t (* 4611686018427387904 (if (odd? i) 1 0)) 4611686018427387904))"),
    ("+", "0", "(do ((k 0 (+ k 1))) ((= k 1024)) (set! t (+ t (if (= k 0) (* x 16777216) x))))"),
    ("*", "8.0", "(set! t (/ (- t) 2))"),
    ("max", "-inf.0", "(when (> x t) (set! t x))"),
    ("max", "20", "(when (> x t) (set! t x))"),
    ("max", "-inf.0", "(when (> (s64vector-ref integers i) t) (set! t (s64vector-ref integers i)))"),
    ("max", "-inf.0", "(set! t (max t i))"),
    ("max", "0.0", "(set! t (if (> t x) t x))"),
    ("min", "+inf.0", "(when (and (< x t) (> x 0)) (set! t x))"),
    ("min", "7", "(cond ((odd? i) 'skipped) ((<= i t) (set! t i)))"),
    ("max", "5", "(when (= i 2) (set! t 1))"),
    ("bitwise-ior", "0", "(when (< x 0) (set! t 1))"),
    ("+", "0", "(set! t (- t (* (s64vector-ref integers i) (- i 2) 1000000007)))"),
    ("+", "0", "(set! t (+ t (u64vector-ref unsigned i)))"),
    ("*", "1", "(set! t (* t 1.0))"),
    ("*", "(expt 0.5 1000)", "(set! t (* t (expt 2.0 400)))"),
    ("*", "1.0", "(set! t (* t (->f64 x) -1e200))"),
    ("max", "-inf.0", "(let ((m (max t i))) (when (> i 9) (set! t m)))"),
    ("max", "-1", "(set! t (max t (u64vector-ref unsigned i)))"),
    ("min", "+inf.0", "(when (< (u64vector-ref unsigned i) t) (set! t (u64vector-ref unsigned i)))"),
    ("bitwise-and", "-1", "(set! t (bitwise-and t (u64vector-ref unsigned i)))"),
    ("bitwise-xor", "7", "(set! t (bitwise-xor t (u64vector-ref unsigned i)))"),
    ("bitwise-eqv", "5", "(set! t (bitwise-eqv t (* i i)))"),
]
# The body could give these a float, and may or may not.
MIXED = [
    ("+", "0", "(set! t (+ t (if (> x 50) 0.5 i)))"),
    ("+", "0", "(set! t (+ t (if (> x 5) 2.0 i)))"),
    ("+", "1/3", "(if (> x 50) (set! t (+ t x)) (set! t (- t 1)))"),
    ("+", "(expt 10 30)", "(do ((k 0 (+ k 1))) ((= k i)) (set! t (+ t (if (> x 50) x k))))"),
    ("+", "0.0", "(set! t (+ t (if (> x 50) 0.5 i)))"),
    ("+", "0", "(when (< i 2) (set! t (+ t (sqrt i))))"),
    ("+", "1+i", "(set! t (+ t i))"),
    ("+", "1+i", "(set! t (+ t (make-rectangular i 1)))"),
    ("*", "1+i", "(set! t (* t x))"),
    ("*", "3", "(set! t (* t (if (> x 50) 0.5 (+ i 1))))"),
    ("*", "3", "(set! t (* t (if (> x 5) 0.5 (+ i 1))))"),
    ("max", "0", "(set! t (max t (if (> x 50) 0.5 i)))"),
    ("max", "7", "(set! t (max t (if (> x 50) 0.5 i)))"),
    ("max", "0", "(set! t (max t (if (> x 5) 0.5 i)))"),
    ("min", "9", "(when (> x 50) (set! t (min t (if (> x 60) 0.5 i))))"),
    ("max", "-inf.0", "(let ((y (if (> x 5) 0.5 i))) (when (> y t) (set! t y)))"),
    ("max", "0", "(let ((y (if (> x 5) x i))) (set! t (if (> y t) y t)))"),
    ("min", "-1", "(let ((y (if (> x 5) x i))) (when (< y t) (set! t y)))"),
]


@pytest.mark.parametrize("cases", [ACCEPTED, MIXED], ids=["plain", "mixed"])
def test_the_usual_updates_give_the_sequential_value(scheme, cases):
    names = [f"t{number}" for number in range(len(cases))]
    starts = " ".join(f"({name} {first})" for name, (_, first, _) in zip(names, cases, strict=True))
    clause = " ".join(f"({operator} {name})" for name, (operator, _, _) in zip(names, cases, strict=True))
    updates = [
        each[2].replace(" t ", f" {n} ").replace(" t)", f" {n})")
        for n, each in zip(names, cases, strict=True)
    ]
    body = f"(let ((x (f32vector-ref floats i))) {' '.join(updates)})"
    loops = f"(parallel-for ((i 0 4)) (reduce {clause}) {body})", f"(in-sequence (lambda (i) {body}))"
    got, wanted = (scheme(f"{DATA} (let ({starts}) {loop} (list {' '.join(names)}))") for loop in loops)
    assert got == wanted


@pytest.mark.parametrize(
    ("clause", "body", "message"),
    [
        ("(+ t)", "(set! t (max t i))", "t is reduced with +, but the body computes something else"),
        ("(+ t)", "(set! t (- i t))", "computes something else"),
        ("(+ t)", "(set! t (+ t t))", "computes something else"),
        ("(+ t)", "(set! t (modulo (+ t i) 7))", "computes something else"),
        ("(+ t)", "(set! t i)", "replaces its value"),
        ("(+ t)", "(set! t (+ t i)) (s64vector-set! integers i t)", "the body uses t"),
        ("(+ t)", "(when (< t 3) (set! t (+ t 1)))", "computes something else"),
        ("(+ t) (+ u)", "(set! u (+ u t))", "the body uses t"),
        ("(max t) (max u)", "(when (> i t) (set! t i) (set! u i))", "the body uses t"),
        ("(max t) (min u)", "(cond ((> i t) (set! t i)) ((< i u) (set! u i)))", "the body uses t"),
        ("(max t)", "(when (< i t) (set! t i))", "the body uses t"),
        ("(max t)", "(set! t (if (odd? i) 1 2))", "replaces its value"),
    ],
)
def test_what_depends_on_the_order_is_refused(failure, clause, body, message):
    error = failure(f"{DATA} (let ((t 0) (u 0)) (parallel-for ((i 0 4)) (reduce {clause})\n{body}))")
    assert message in error.message and "(set! t (" in error.hint
    assert error.position.line == DATA.count("\n") + 2


def test_a_procedure_from_outside_cannot_read_the_variable(failure):
    error = failure("""
      (define sum 1)
      (define (so-far) sum)
      (parallel-for ((i 0 4)) (reduce (+ sum)) (set! sum (+ sum (so-far))))""")
    assert "so-far reads sum" in error.message


def test_what_only_a_run_can_tell_is_an_error(scheme, failure):
    scheme("""
      (define (run x scale)
        (let ((top 0.0) (product 1))
          (parallel-for ((i 0 4)) (reduce (max top) (* product))
            (set! product (* product scale))
            (unless (>= top x) (set! top (* x scale))))
          top))""")
    assert scheme("(run 2.0 1)") == "2.0"
    assert "lets +nan.0 replace it" in failure("(run +nan.0 1)").message
    assert "compared with 2.0 and then set to 6.0" in failure("(run 2.0 3)").message
    assert "integer overflow" in failure("(run 0.0 100000)").message


def test_a_greatest_u64_that_cannot_be_told_from_none_is_an_error(failure):
    error = failure("""
      (let ((top -1) (v (u64vector 0 0)))
        (parallel-for ((i 0 2)) (reduce (max top))
          (when (> (u64vector-ref v i) top) (set! top (u64vector-ref v i)))))""")
    assert "start it at 0" in error.hint


@pytest.mark.parametrize(
    ("operator", "update"),
    [
        ("+", "(set! t (+ t (if (< i 5) 9007199254740993 0.5)))"),
        ("+", "(set! t (+ t (if (< i 5) (if (odd? i) -4503599627370497 4503599627370497) 0.5)))"),
        ("+", "(set! t (+ t (if (< i 5) 16777217 (->f32 i))))"),
        ("+", "(set! t (+ t (if (< i 5) 1/3 0.5)))"),
        ("*", "(set! t (* t (if (< i 5) 1000003 0.5)))"),
        ("max", "(let ((y (if (odd? i) 2 2.0))) (when (> y t) (set! t y)))"),
    ],
)
def test_an_exact_total_that_its_float_does_not_tell_is_an_error(failure, operator, update):
    error = failure(f"(let ((t 1)) (parallel-for ((i 0 4)) (reduce ({operator} t)) {update}))")
    assert "reduce t: the body mixes exact numbers with floats" in error.message


def test_a_variable_that_is_only_given_floats_has_one_word(scheme):
    def downloaded(term):
        return scheme(f"""
          (let ((t 0) (before (device-stat 'downloaded-bytes)))
            (parallel-for ((i 0 4)) (reduce (+ t)) (when (odd? i) (set! t (+ t {term}))))
            (- (device-stat 'downloaded-bytes) before))""")

    assert (downloaded("(* 0.5 i)"), downloaded("(if (< i 2) 0.5 i)")) == ("8", "16")


def test_a_term_too_wide_for_an_exact_sum_is_an_error(scheme, failure, monkeypatch):
    scheme("""
      (define (squares x count)
        (let ((sum 0)) (parallel-for ((i 0 count)) (reduce (+ sum)) (set! sum (+ sum (* x x)))) sum))""")
    assert scheme("(squares (expt 2 47) 4)") == str(2**96)
    assert f"with the term {2**96}" in failure("(squares (expt 2 48) 4)").message
    for module in (parallel_for, loop_kernels):
        monkeypatch.setattr(module, "MOST_WIDE_TERMS", 4)
    assert "integer overflow" in failure("(squares (expt 2 47) 5)").message
    assert scheme("(squares (expt 2 31) 5)") == str(5 * 2**62)


def test_a_variable_that_only_a_check_reads_cannot_follow_the_maximum(failure):
    error = failure("""
      (let ((v (f64vector 1 5 2)) (w (f64vector 0 0)) (top 0.0))
        (parallel-for ((i 0 3)) (reduce (max top))
          (let ((x (f64vector-ref v i)) (k 0))
            (when (> x top) (set! top x) (set! k i))
            (f64vector-ref w k))))""")
    assert "top" in error.message
