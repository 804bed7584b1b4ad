"""Integers that overflow, integers that meet floats, and the types of flonums."""

import pytest

from schemecu.values import precision
from schemecu.values.scalars import F32

# It gives its second argument, by a recursion that is flattened and in which that meets a float.
DEEP = "(define (deep n x) (if (< n 1) x (let ((y (deep (- n 1) x))) (if (< n 0) (->f32 0.5) y))))"
WEIGHT = "(define (weight i) (if (odd? i) 1 0.5))"


def test_overflow_has_its_line_its_values_and_a_way_out(scheme, failure):
    error = failure("""(define (factorial n)
      (do ((k 1 (+ k 1))
           (product 1 (* product k)))
          ((> k n) product)))
      (array->list (array-generate 22 factorial))""")
    assert error.message == "*: integer overflow, with 2432902008176640000 and 21"
    assert error.position.line == 3
    assert "wrap-integer" in error.hint
    assert scheme("(array-ref (array-generate 21 factorial) 20)") == "2432902008176640000"


@pytest.mark.parametrize(
    ("form", "way_out"), [("(if (> k 5) k -1)", "->s64"), ("(->u8 k)", "wrap-integer 'u8")]
)
def test_so_has_an_integer_that_does_not_fit(failure, form, way_out):
    error = failure(f"(define (f k)\n {form})\n (array->list (array-map f (u64vector {2**64 - 1})))")
    assert (error.position.line, str(2**64 - 1) in error.message, way_out in error.hint) == (2, True, True)


def test_an_atomic_sum_must_fit(scheme, failure):
    scheme("""(define (count-to n bins step)
                (parallel-for ((i 0 n)) (atomic-add! bins 0 step))
                (u8vector-ref bins 0))""")
    assert scheme("(list (count-to 255 (u8vector 0) 1) (count-to 3 (u8vector 5) -1))") == "(255 2)"
    assert "255 plus 1 does not fit in u8" in failure("(count-to 256 (u8vector 0) 1)").message


def test_wrap_integer_on_the_host(scheme, failure):
    assert scheme("(list (wrap-integer 's8 200) (wrap-integer 'u64 -1))") == "(-56 18446744073709551615)"
    assert "integer type" in failure("(wrap-integer 'f32 1)").message
    assert "exact integer" in failure("(wrap-integer 'u8 1.0)").message


@pytest.mark.parametrize("modulus", ["18446744073709551616", "modulus"])
def test_a_generator_modulo_two_to_the_64(scheme, failure, modulus):
    scheme(f"""
      (define modulus (expt 2 64))
      (define (next x) (modulo (+ (* x 6364136223846793005) 1442695040888963407) {modulus}))
      (define (uniform x) (/ (inexact (next (next x))) {modulus}))
      (define (low x) (remainder (* x x) {modulus}))
      (define (high x) (quotient (* x x) {modulus}))
      (define seeds '(0 1 18446744073709551615))
      (define (agrees? f) (equal? (map f seeds) (array->list (array-map f (list->u64vector seeds)))))""")
    assert scheme("(map agrees? (list next uniform low high))") == "(#t #t #t #t)"
    assert (
        "negative -5"
        in failure(f"(array-sum (array-map (lambda (x) (quotient x {modulus})) #s8(-5)))").message
    )
    assert "overflow" in failure(f"(array->list (array-generate 1 (lambda (i) (+ i {modulus}))))").message


def test_a_large_difference_says_how_to_keep_it(scheme, failure):
    scheme("(define (at-most-u64 f) (array->list (array-map f (u64vector 18446744073709551615))))")
    assert "(->u64 (- A B))" in failure("(at-most-u64 (lambda (x) (- x 1)))").hint
    assert scheme("(at-most-u64 (lambda (x) (->u64 (- x 1))))") == "(18446744073709551614)"


def test_a_widened_integer_is_still_exact(scheme):
    scheme(f"{WEIGHT} (define (name i) (case (* 2 (weight i)) ((2) 10) ((1.0 2.0) 20) (else 30)))")
    assert scheme("(array->list (array-generate 2 name))") == "(20 10)"
    # An array's elements have one type, whether or not it is stored.
    assert scheme("(array->list (array-map exact? (array-generate 2 weight)))") == "(#f #f)"


@pytest.mark.parametrize("use", ["(modulo y 10)", "(if (odd? y) 1 0)", "(gcd y 3)"])
def test_the_last_digits_of_a_widened_integer(scheme, failure, use):
    scheme(f"""(define (f x) (let ((y (if (> x 0) x (->f32 -1e20)))) {use}))
               (define (agrees? x) (= (f x) (array-ref (array-map f (s64vector x)) 0)))""")
    assert scheme("(map agrees? '(0 16777215))") == "(#t #t)"
    assert "an integer was rounded to 16777216.0" in failure("(agrees? 16777217)").message


@pytest.mark.parametrize(
    "form",
    [
        "(/ 3.0 (if (= x 0) 0 (* x 0.0)))",
        "(/ (do ((k 0 (+ k 1)) (sum 0 (+ sum 0.0))) ((= k x) sum)))",
        "(let ((y 0.0)) (when (= x 0) (set! y x)) (/ 3.0 (* 2 y)))",
        "(expt (if (= x 0) 0 0.0) -1)",
        "(expt 0 (if (= x 0) -1 -1.0))",
    ],
)
def test_a_widened_zero_is_no_divisor(scheme, failure, form):
    scheme(f"(define (f x) {form}) (define (on-device x) (array-ref (array-map f (s64vector x)) 0))")
    assert scheme("(list (f 1) (on-device 1))") == "(+inf.0 +inf.0)"
    assert all("by zero" in failure(f"({side} 0)").message for side in ("f", "on-device"))


def test_the_root_of_an_exact_zero_is_no_divisor(scheme, failure):
    scheme("(define (run x) (array->list (array-map (lambda (x) (/ 1.0 (sqrt x))) (s64vector x))))")
    assert scheme("(run 4)") == "(0.5)"
    assert "by zero" in failure("(run 0)").message


@pytest.mark.parametrize(("other", "limit"), [("(->f32 0.5)", 2**24), ("0.5", 2**53)])
def test_a_rounded_integer_is_not_compared_with_its_neighbours(scheme, failure, other, limit):
    scheme(f"""(define (run f x)
                 (array-ref (array-map (lambda (x) (f (if (> x 0) x {other}))) (s64vector x)) 0))
               (define (above? y) (> y {limit}))""")
    assert scheme(f"(map (lambda (x) (run above? x)) '(0 {limit - 1} {2 * limit + 1}))") == "(#f #f #t)"
    assert scheme(f"(run exact {limit - 1})") == str(limit - 1)
    for use in ("above?", "exact"):
        assert "an integer was rounded" in failure(f"(run {use} {limit + 1})").message


_GROWN = "(* (if (> x 0) 1 (->f32 0.5)) x)"


@pytest.mark.parametrize(
    "form",
    [
        f"(> {_GROWN} 16777216)",
        f"(= 1 (- {_GROWN} 16777216))",
        f"(odd? (- {_GROWN} 16777216))",
        "(do ((k x (quotient k 2)) (y 1 (if (< x 0) (->f32 0.5) (+ y y)))) ((= k 0) (< y (+ y 1))))",
        "(> (deep 2 x) 16777216)",
        f"(> (deep 2 {_GROWN}) 16777216)",
    ],
)
def test_an_integer_that_is_rounded_later_or_elsewhere(scheme, failure, form):
    scheme(f"{DEEP} (define (f x) {form}) (define (on-device x) (array-ref (array-map f (s64vector x)) 0))")
    assert scheme("(map on-device '(1 2 999999))") == scheme("(map f '(1 2 999999))")
    assert "an integer was rounded" in failure("(on-device 16777217)").message


def test_a_zero_that_was_widened_in_another_kernel(scheme, failure):
    scheme(f"{DEEP} (define (inverses v) (array->list (array-map (lambda (x) (/ 1.0 (deep 2 x))) v)))")
    assert "by zero" in failure("(inverses (s64vector 4 0))").message
    assert scheme("(inverses (f32vector 4 0))") == "(0.25 +inf.0)"
    # The elements of an array are floats on the host too.
    scheme("(define (clipped row) (array-scan max 0.0 (array-map (lambda (x) (if (< x 0) 0 x)) row)))")
    first = "(lambda (row) (/ 1.0 (array-ref (clipped row) 0)))"
    assert scheme(f"(array->list (array-map {first} (ragged-array (f32vector -1))))") == "(+inf.0)"


@pytest.mark.parametrize(
    ("form", "is_checked"),
    [
        ("(do ((y 0 (+ (* y y) x))) ((> (* y y) x) y))", False),
        ("(/ x (if (< x 1.0) 0.0 x))", False),
        ("(/ (if (< x 1.0) 0 x) (+ x n))", False),
        ("(if (< (if (< x 1.0) 0 x) (* x x)) x 1.0)", False),
        ("(if (< (if (< x 1.0) n x) 100) x 1.0)", False),
        ("(/ x (if (< x 1.0) 0 x))", True),
        ("(if (< (if (< x 1.0) n x) (* x x)) x 1.0)", True),
    ],
)
def test_only_widened_integers_are_checked(scheme, form, is_checked):
    kernel = f"(cuda-lambda ((x float) (n int) (y (result f32 1))) (threads 1) (vector-set! y 0 {form}))"
    source = scheme(f"(cuda-source {kernel})")
    assert ("is_exact_zero" in source or "keeps_order" in source) == is_checked


@pytest.mark.parametrize("update", ["(when (> y top) (set! top y))", "(set! top (if (> y top) y top))"])
def test_a_maximum_of_widened_integers(scheme, update):
    text = f"""(let ((top 0.0) (sum 0.0))
      (parallel-for ((i 0 3)) (reduce (max top) (+ sum))
        (let ((y (if (odd? i) i 2.5))) {update} (set! sum (+ sum (/ 5.0 y)))))
      (list top sum))"""
    assert scheme(text) == "(2.5 9.0)"


def test_flattened_code_does_not_guess_at_exactness(failure):
    error = failure(f"""{WEIGHT}
      (define (deep n) (if (< n 2) (weight n) (* 1 (deep (- n 2)))))
      (array->list (array-generate 4 (lambda (i) (exact? (deep i)))))""")
    assert "may have been an integer" in error.message


def test_exactness_outlives_ratios_and_changes_of_sign(scheme):
    scheme(f"""{WEIGHT}
      (define (zero i) (- (if (odd? i) 0 0.5)))
      (define (bits i)
        (fold (lambda (test bits) (+ (* 2 bits) (if test 1 0))) 1
              (list (exact? (* 1/3 (weight i))) (eqv? (* 1/2 2 (weight i)) 1) (exact? (max 1/2 (weight i)))
                    (exact? (sqrt (* 1/4 i))) (exact? (expt (+ i 2) (/ (weight i) 9)))
                    (exact? (expt i 3/2)) (exact? (expt (+ i 1) -1/2)) (exact? (expt i 1/3))
                    (exact? (make-polar 2 i)) (< (atan (zero i) -1) 0) (< (copysign 1 (zero i)) 0)
                    (< (angle (conjugate (make-rectangular -1 i))) 0))))""")
    assert scheme("(array->list (array-generate 5 bits))") == scheme("(map bits (iota 5))")


@pytest.mark.parametrize("form", ["(/ 1.0 (* 1/2 i))", "(/ 1.0 (- (* 1/2 (weight i)) 1/2))"])
def test_a_ratio_that_comes_to_zero_is_no_divisor(failure, form):
    assert "by zero" in failure(f"{WEIGHT} (array->list (array-generate 2 (lambda (i) {form})))").message


def test_the_root_of_a_ratio_is_exact_if_that_is_a_square(scheme):
    scheme("(define (f i) (exact? (sqrt (* i 1/18))))")
    assert scheme("(array->list (array-generate 4 f))") == scheme("(map f '(0 1 2 3))") == "(#t #f #t #f)"


@pytest.mark.parametrize("root", ["(sqrt (sqrt (* i 1/81)))", "(expt (* i 1/9) 1/2)", "(sqrt (* i 1/9 +2i))"])
def test_other_roots_of_ratios_are_not_taken_for_inexact(failure, root):
    assert "or a ratio" in failure(f"(array-force (array-map (lambda (i) (exact? {root})) #s64(1)))").message


@pytest.mark.parametrize("name", ["fxwrapquotient", "fxquotient"])
def test_an_inlined_quotient_is_a_fixnum(scheme, name):
    scheme(f"(import (gambit)) (define (f i) ({name} i 1)) (define big #s64(4611686018427387909))")
    uses = "(f (s64vector-ref big 0))", "(array-ref (array-map f big) 0)"
    assert {scheme(f"(guard (e (#t #f)) {use})") for use in uses} == {"5" if "wrap" in name else "#f"}


def test_a_widened_integer_is_exact_in_another_lane(scheme):
    scheme(f"""{WEIGHT} (define-cuda-kernel (swap (kinds (result s32 2))) (grid 1) (block 2)
                 (let ((i (thread-index)))
                   (vector-set! kinds i (case (warp-shuffle-xor (weight i) 1) ((1) 1) (else 2)))))""")
    assert scheme("(swap)") == "#s32(1 2)"


def test_a_plain_vector_keeps_a_widened_integer_exact(scheme):
    scheme("(define v (vector 1 2.5 3.0)) (parallel-for ((i 0 3)) (vector-set! v i (* 2 (vector-ref v i))))")
    assert scheme("v") == "#(2 5.0 6.0)"


def test_a_maximum_of_integers_kept_as_a_float(scheme):
    text = """(let ((top 0.0) (v (s64vector 3 9 -4)))
      (parallel-for ((i 0 3)) (reduce (max top))
        (when (> (s64vector-ref v i) top) (set! top (inexact (s64vector-ref v i)))))
      top)"""
    assert scheme(text) == "9.0"


def test_the_type_of_a_captured_flonum(scheme):
    scheme("(define (type-with e) (array-type (array-map (lambda (x) (* x e)) (f32vector 2))))")
    flonums = "1.0 1e-100 -2.0 -1e100 0.0 (->f64 1.0) +inf.0 1e-45"
    assert scheme(f"(map type-with (list {flonums}))") == "(f32 f64 f32 f64 f32 f64 f32 f32)"
    assert scheme("(array-type (array-fill 3 (->f32 0.0)))") == "f32"
    assert scheme("(array-fold + (->f64 0.0) (f32vector 16777216 1))") == "16777217.0"


def test_declared_flonums_are_forgotten_only_when_dropped():
    kept = [precision.declared(float(each), F32) for each in range(100)]
    for each in range(50_000):
        precision.declared(float(each), F32)
    assert len(precision.DECLARED) < 5000
    assert all(precision.DECLARED[id(each)] == (each, F32) for each in kept)


@pytest.mark.parametrize("base", [2, 3, 5, 10])
def test_logarithms_of_whole_powers(scheme, base):
    powers = range(1, 16)
    scheme(f"(define powers '({' '.join(str(base**each) for each in powers)}))")
    wanted = f"({' '.join(f'{each}.0' for each in powers)})"
    assert scheme(f"(map (lambda (x) (log x {base})) powers)") == wanted
    assert scheme(f"(array->list (array-map log (list->s64vector powers) (array-fill 15 {base})))") == wanted
    assert scheme(f"(list (log (expt {base} 443) {base}) (log (expt {base} -7) {base}))") == "(443.0 -7.0)"


def test_huge_odd_powers(scheme):
    assert scheme("(map (lambda (x) (expt x (+ (expt 10 400) 1))) '(-1.0 -0.5 -2.0))") == "(-1.0 -0.0 -inf.0)"
    assert scheme("(array->list (array-map expt (f64vector -1) (s64vector 9007199254740993)))") == "(-1.0)"


@pytest.mark.parametrize(("test", "is_checked"), [("(< x 1.0)", False), ("(<= x 1.0)", True)])
def test_a_bin_from_a_bounded_float(scheme, test, is_checked):
    source = scheme(f"""
      (define-cuda-kernel (bin! (x float) (counts (inout u32 256)))
        (threads 1)
        (let ((bins (local-vector 'u8 256)))
          (when (and (>= x 0.0) {test})
            (vector-set! bins (->s32 (* x 256.0)) 1))))
      (cuda-source bin!)""")
    assert "truncates_to" not in source
    assert ("scm::below" in source) == is_checked
