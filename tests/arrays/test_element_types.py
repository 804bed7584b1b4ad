"""Array operations on complex and half elements, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

from schemecu.values.errors import SchemeError

HALVES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16}


def numbers(random, shape, dtype):
    real = random.standard_normal(shape)
    return (real + 1j * random.standard_normal(shape) if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_near(got, wanted, dtype, scale=1.0):
    assert got.dtype == dtype
    np.testing.assert_allclose(got, wanted, rtol=0, atol=8 * np.finfo(dtype).eps * scale)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_folds_scans_and_scatters(run, random, dtype):
    z, at = numbers(random, (3, 5001), dtype), random.integers(0, 7, 5001)
    wide, base = z.astype(complex), np.zeros(7, dtype)
    scattered = base.astype(complex)
    np.add.at(scattered, at, wide[0])
    sums, running, bins = run(
        "(list (array-fold + 0 z) (array-scan + 0 z) (array-scatter + base at (array-row z 0)))",
        z=z, base=base, at=at,
    )  # fmt: skip
    assert_near(sums, wide.sum(1), dtype, 500)
    assert_near(running, wide.cumsum(1), dtype, 500)
    assert_near(bins, scattered, dtype, 500)


def test_a_long_complex_sum_keeps_its_accuracy(run):
    total = complex(run("(array-sum (array-fill n 0.1+0.7i 'c64))", n=1 << 22))
    assert total == pytest.approx(complex(np.complex64(0.1 + 0.7j)) * (1 << 22), rel=1e-5)


def test_a_complex_product_does_not_overflow_on_the_way(run):
    z = np.repeat(np.array([2**20 * 1j, 2**-20], np.complex64), 4000)
    assert complex(run("(array-fold * 1 z)", z=z)) == 1


def test_other_operators_on_complex_numbers(run, random):
    z = numbers(random, 6000, np.complex128)
    longest = run("(array-fold (lambda (a b) (if (< (magnitude a) (magnitude b)) b a)) 0 z)", z=z)
    assert complex(longest) == z[np.abs(z).argmax()]
    with pytest.raises(SchemeError, match="not associative"):
        run("(array-fold (lambda (a b) (+ (* a +i) b)) 0 z)", z=z)


def test_a_product_of_complex_matrices(run, random):
    a, b = numbers(random, (40, 33), np.complex64), numbers(random, (33, 50), np.complex64)
    product = run(
        """(array-generate (list (rows a) (columns b)) (lambda (i j)
             (array-sum (array-generate (rows b) (lambda (k) (* (array-ref a i k) (array-ref b k j)))))))""",
        a=a, b=b,
    )  # fmt: skip
    assert_near(product, a.astype(complex) @ b, np.complex64, 30)


@pytest.mark.parametrize("dtype", [np.complex128, np.float16])
def test_moving_elements_keeps_their_type(run, random, dtype):
    a = numbers(random, (37, 41), dtype)
    turned, kept = run(
        """(list (array-transpose a)
                 (array-filter (lambda (x) (positive? (real-part x))) (array-reshape a (array-size a))))""",
        a=a,
    )
    np.testing.assert_array_equal(turned, a.T, strict=True)
    np.testing.assert_array_equal(kept, a[a.real > 0], strict=True)


@pytest.mark.parametrize("tag", HALVES)
def test_every_half_converts_exactly_and_rounds_to_even(run, tag):
    halves = np.arange(1 << 16, dtype=np.uint16).view(HALVES[tag])
    floats = halves.astype(np.float32)
    np.testing.assert_array_equal(run("(array-cast a 'f32)", a=halves), floats)
    finite = np.sort(floats[np.isfinite(floats)]).astype(float)
    ties = (finite[1:] + finite[:-1]) / 2
    given = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), [1e300]])
    even = ties.astype(np.float32).astype(HALVES[tag]).astype(float)
    wanted = np.concatenate([even, finite[1:], finite[:-1], [np.inf]])
    np.testing.assert_array_equal(run(f"(array-cast a '{tag})", a=given).astype(float), wanted)
    on_host = run(f"(vector->array (list->{tag}vector (array->list a)))", a=given[::23].copy())
    np.testing.assert_array_equal(on_host.astype(float), wanted[::23])


def test_halves_compute_and_accumulate_in_f32(run, random):
    a = np.abs(numbers(random, (2, 9000), np.float16))
    wide = a.astype(float)
    doubled, sums, running = run(
        "(list (array-map (lambda (x) (* x 1e5)) a) (array-fold + 0 a) (array-scan + 0 a))", a=a
    )
    assert_near(doubled, wide * 1e5, np.float32, 1e5)
    assert_near(sums, wide.sum(1), np.float32, 9000)
    assert_near(running, wide.cumsum(1), np.float32, 9000)


def test_an_operator_that_rounds_to_a_half_is_not_regrouped(run):
    assert run("(array-fold (lambda (s x) (->f16 (+ s x))) 0 a)", a=np.ones(3000, np.float16)) == 2048


@pytest.mark.parametrize("length", [100, 3000])
def test_halves_sort(run, random, length):
    a = numbers(random, length, np.float16)
    a[:6] = [np.nan, -0.0, 0.0, np.inf, -np.inf, -np.nan]
    np.testing.assert_array_equal(
        run("(array-sort-indices a)", a=a), np.argsort(a.astype(float), kind="stable")
    )


def test_ragged_rows_and_records(scheme):
    assert scheme("""
      (array->list (array-map (lambda (row) (array-scan * 1 row))
                              (list->ragged-array 'c64 '((1+i 1+i) () (2 +i)))))
    """) == "((1.0+1.0i 0.0+2.0i) () (2.0+0.0i 0.0+2.0i))"  # fmt: skip
    assert scheme("""
      (define-record-type wave (make-wave weight phase) wave? (weight weight) (phase phase))
      (define (both a b) (make-wave (+ (weight a) (weight b)) (+ (phase a) (phase b))))
      (define waves (array-map (lambda (x) (make-wave x (make-rectangular 1 (->f64 x)))) (bf16vector 1 2 4)))
      (define total (array-fold both (make-wave 0 0) waves))
      (list (weight total) (phase total))
    """) == "(7.0 3.0+7.0i)"  # fmt: skip


def test_under_array_compile(scheme):
    assert scheme("""
      (define step
        (array-compile
         (lambda (a turn) (let ((s (array-sum a))) (array-map (lambda (z) (* turn (- z s))) a)))))
      (define a (vector->array (c64vector 1+i 2-3i)))
      (map (lambda (turn) (array->list (step a turn))) '(+i +i +i +i -i 2.0+1.0i))
    """).endswith("(-3.0-2.0i 1.0-1.0i) (3.0+2.0i -1.0+1.0i) (-7.0+4.0i -1.0-3.0i))")  # fmt: skip


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-sort (c64vector 1 2))", "complex numbers have no order"),
        ("(array-fold max 0 (c64vector 1 2))", "max: expected a real number, got a complex number"),
        ("(array->list (array-cast (c64vector 1) 'f32))", "expected a real number, got a complex number"),
        ("(list->array 'f16 '(+i))", "expected a real number (f16)"),
    ],
)
def test_complex_numbers_are_not_taken_for_real(failure, text, message):
    assert message in failure(text).message


def test_complex_totals_stay_on_the_device(scheme):
    scheme("""
      (define (project a b)
        (let* ((dot (array-sum (array-map (lambda (x y) (* (conjugate x) y)) a b)))
               (scale (/ (* +i dot) (magnitude (array-sum a)) (+ 1 (imag-part (conjugate dot))))))
          (array-map (lambda (x y) (- y (* scale x))) a b)))
      (define compiled (array-compile project))
      (define a (vector->array (c64vector 1+i 2+3i)))
      (define b (vector->array (c64vector 4 -i)))
      (compiled a b)
      (define before (device-stat 'downloaded-bytes))
      (define result (begin (compiled a b) (compiled a b)))""")
    assert scheme("(- (device-stat 'downloaded-bytes) before)") == "0"
    assert scheme("(array-type result)") == "c64"
    assert scheme("(< (array-sum (array-map magnitude (array- result (project a b)))) 1e-6)") == "#t"
