"""Array operations inside procedures."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

PRODUCTS = {
    "replicated": (
        """(array-fold + 0.0 (array-map * (array-replicate a 1 (columns b))
                                          (array-replicate (array-transpose b) 0 (rows a))))""",
        lambda terms: terms(np.multiply).sum(1),
    ),
    "rows, min-plus": (
        """(let ((bt (array-transpose b)))
             (array-generate (list (rows a) (columns b))
               (lambda (i j) (array-fold min +inf.0 (array-map + (array-row a i) (array-row bt j))))))""",
        lambda terms: terms(np.add).min(1),
    ),
    "indices, the last of the largest": (
        """(array-generate (list (rows a) (columns b))
             (lambda (i j)
               (- (offset (array-fold (lambda (f g) (if (> (slope f) (slope g)) f g)) (make-line -1 -1)
                            (array-generate (columns a)
                              (lambda (k) (make-line (abs (- (array-ref a i k) (array-ref b k j))) k)))))
                  (columns a))))""",
        lambda terms: -1 - abs(terms(np.subtract))[:, ::-1].argmax(1),
    ),
}


def matrices(random, height, length, width):
    a, b = (random.integers(-9, 9, shape).astype("f") for shape in ((height, length), (length, width)))
    return a, b, lambda operator: operator(a[:, :, None], b[None])


@pytest.mark.parametrize("way", PRODUCTS)
def test_products_are_tiled_however_they_are_written(run, random, launched, way):
    from schemecu.device import current

    text, expected = PRODUCTS[way]
    shapes = [(12, 8, 13), (31, 15, 33), (32, 16, 31), (33, 17, 65), (65, 49, 13)]
    for shape in shapes:
        a, b, terms = matrices(random, *shape)
        assert_array_equal(run(text, a=a, b=b), expected(terms))
    has_tensor_cores = way == "replicated" and current.runtime().device.limits.capability == 90
    assert launched == ["product" if has_tensor_cores else "contraction"] * len(shapes)


@pytest.mark.parametrize("code", "fd")
def test_the_largest_tiles_and_the_memory_they_need(run, random, code):
    from schemecu.device import current

    stats = current.runtime().stats
    a, b = (each.astype(code) for each in matrices(random, 128 * 12 - 1, 19, 128 * 11 + 4)[:2])
    stats.peak_bytes = before = stats.live_bytes
    found = run(PRODUCTS["replicated"][0], a=a, b=b)
    assert_array_equal(found, a @ b)
    assert stats.peak_bytes - before <= a.nbytes + b.nbytes + found.nbytes


def test_a_batch_of_products(run, random, launched):
    a, b = random.integers(-9, 9, (3, 14, 20)), random.integers(-9, 9, (3, 35, 20))
    text = "(array-fold + 1 (array-map * (array-replicate a 2 35) (array-replicate b 1 14)))"
    assert_array_equal(run(text, a=a, b=b), 1 + a @ b.transpose(0, 2, 1))
    assert launched == ["contraction"]


def test_folds_are_lifted_one_after_another(run, random, launched):
    text = """(array-generate (rows a)
                (lambda (i)
                  (let* ((row (array-row a i)) (least (array-fold min 1000 row)))
                    (* i (array-sum (array-map (lambda (x) (- x least)) row))))))"""
    for shape, skeletons in (((5, 31), ["map"]), ((5, 100), ["rows"])):
        a = random.integers(0, 999, shape)
        launched.clear()
        assert_array_equal(run(text, a=a), np.arange(5) * (a - a.min(1)[:, None]).sum(1))
        assert launched == skeletons


def test_two_folds_that_every_call_repeats_share_a_pass(run, random, launched):
    a, b = random.integers(0, 9, (2, 100)).astype("f")
    total = "(array-fold {} 0.0 (array-generate 100 (lambda (k) (array-ref {} k))))".format
    text = f"(array-generate 3 (lambda (i) (+ i {total('+', 'a')} {total('max', 'b')})))"
    assert_array_equal(run(text, a=a, b=b), np.arange(3) + a.sum() + b.max())
    assert launched == ["fold_long", "map"]


@pytest.mark.parametrize("first", ["(array-fold * 2.0 a)", "(array-fold + 0.0 a)", "(array-fold-left + 0 a)"])
def test_folds_that_are_read_together_keep_their_own_types(run, first):
    a, b = np.ones((2, 2), "f"), np.array([[123456789, 2], [3, 4]])
    for second, expected in [
        ("(array-fold-left - 0 b)", -b.sum(1)),
        ("(array-fold + 0.0 b)", 1.0 * b.sum(1)),
    ]:
        both = f"(array-map (lambda (x y) y) {first} {second})"
        found = run(f"(array-generate 2 (lambda (i) (array-ref {both} i)))", a=a, b=b)
        assert_array_equal(found, expected, strict=True)


def test_a_loop_that_only_a_later_turn_reaches_keeps_its_own_types(run):
    text = """(let ((total (lambda (v on?)
                             (if on? (do ((k 0 (+ k 1)) (s 0 (+ s (array-ref v k)))) ((= k 2) s)) 0))))
                (array-generate 1 (lambda (i)
                  (do ((k 0 (+ k 1)) (on? #f #t) (found 0 (car (map total (list b a) (list on? #t)))))
                      ((= k 2) found)))))"""
    found = run(text, a=np.ones(2, "f"), b=np.array([123456789, 2]))
    assert_array_equal(found, np.array([123456791]), strict=True)


def test_a_fold_that_every_call_repeats_is_made_once(run, launched):
    a = np.arange(100000)
    assert_array_equal(run("(array-map (lambda (x) (- x (array-sum a))) a)", a=a), a - a.sum())
    assert launched == ["fold_long", "map"]


def test_folds_that_differ_from_call_to_call_stay_loops(run, launched):
    text = """(array-generate 50
                (lambda (i)
                  (+ (array-fold + i (array-iota 40))
                     (array-fold (lambda (x y) (modulo (+ x y) (+ i 1))) 0 (array-iota 40))
                     (if (odd? i) (array-sum (array-iota 40)) 0))))"""
    assert run(text).tolist() == [i + 780 + 780 % (i + 1) + 780 * (i % 2) for i in range(50)]
    assert launched == ["map"]


def test_every_regular_operation_inside_a_procedure(run, random):
    text = """(array-generate 3
                (lambda (i)
                  (let* ((r (array-append (array-reverse (array-row a i)) (array-fill 2 i)))
                         (m (array-reshape r '(2 4)))
                         (t (array-slice (array-transpose m) 1 4))
                         (g (array-gather (array-fold max 0 t) (list->array 's8 '(2 0 0))))
                         (s (array-stencil (lambda (at) (- (at 1) (at -1))) 'mirror (array-iota 4))))
                    (+ (array-fold-all + (array-size t) (array-map * (array-replicate g 1 2) t))
                       (array-ref s i)
                       (if (eq? (array-type a) 's64) (cadr (array-shape t)) 0)))))"""
    a = random.integers(0, 99, (3, 6))
    expected = []
    for i in range(3):
        t = np.append(a[i, ::-1], [i, i]).reshape(2, 4).T[1:]
        expected.append(6 + (t.max(1)[[2, 0, 0], None] * t).sum() + [0, 2, 2][i] + 2)
    assert run(text, a=a).tolist() == expected


def test_arrays_in_kernels_and_parallel_loops(scheme):
    text = """(define squares (array-map (lambda (i) (->f32 (* i i))) (array-iota 4)))
              (define-cuda-kernel (twice (x (in f32 n)) (y (result f32 n))) (threads n)
                "int i = threadIdx.x; if (i < n) y[i] = 2 * x[i];")
              (define out (make-f32vector 4))
              (let ((backwards (array-reverse squares)))
                (parallel-for ((i 0 4))
                  (f32vector-set! out i (+ (array-ref backwards i) (array-sum squares)))))
              (list (twice squares) out)"""
    assert scheme(text) == "(#f32(0.0 2.0 8.0 18.0) #f32(23.0 18.0 15.0 14.0))"


def test_a_shape_is_equal_to_a_list_inside_a_procedure(scheme):
    text = "(array-generate 3 (lambda (i) (equal? (array-shape (array-fill (list 2 i) 0)) '(2 1))))"
    assert scheme(f"(array->list {text})") == "(#f #t #f)"


def test_inner_arrays_have_the_types_that_outer_ones_have(scheme):
    arrays = """(array-stencil (lambda (at) (at 1)) 0 bytes) (array-stencil (lambda (at) (at 0)) 0.5 bytes)
      (array-stencil (lambda (at) (if (procedure? at) (at -1) 9)) -1 bytes)
      (array-append (array-iota 0) bytes) (array-append floats bytes)
      (vector->array (array->vector (array-map odd? bytes))) (vector->array plain '(2 1))"""
    scheme(f"""(define bytes (u8vector 3 4)) (define floats (f32vector 1)) (define plain (vector 1 2.5))
      (define (code a) (case (array-type a) ((u8) 100) ((s64) 200) ((f32) 300) (else 400)))
      (define (summary k)
        (list-ref (map (lambda (a) (+ (array-sum a) (code a))) (list {arrays})) k))""")
    expected = "(104.0 407.0 202.0 207.0 308.0 101.0 403.5)"
    assert scheme("(map (lambda (k) (inexact (summary k))) '(0 1 2 3 4 5 6))") == expected
    assert scheme("(array->list (array-generate 7 summary))") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-size (array-force v 2))", "array-force: expected 1 argument, got 2"),
        ("(array-size (array->vector (array-fill 1 (make-line i i))))", "no single numeric vector"),
        ("(array-size (vector->array v (+ i 3)))", "vector->array: the shapes (2) and (3) disagree"),
        ("(let ((w (local-vector 's8 2))) (vector-fill! w 0 2 i) i)", "2 to 0 is out of range for length 2"),
    ],
)
def test_bad_input_inside_a_procedure(scheme, failure, text, message):
    scheme("(define v (s8vector 1 2)) (define-record-type line (make-line a b) line? (a a) (b b))")
    assert message in failure(f"(array-force (array-generate 1 (lambda (i) {text})))").message
