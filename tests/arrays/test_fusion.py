"""What shares a kernel, what is stored, and that neither changes a result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.seeds import seeds

COSTLY = "(array-map (lambda (x) (modulo (* x x x) 1009)) a)"


def test_producers_and_consumers_join_a_fold(run, launched):
    a = np.arange(12).reshape(3, 4)
    text = f"(array-map + (array-fold + 0 (array-map * (array-reverse {COSTLY}) a)) (array-iota 3))"
    assert_array_equal(run(text, a=a), ((a**3 % 1009)[::-1] * a).sum(1) + np.arange(3))
    assert launched == ["fold_short"]


def test_a_diamond_stays_in_one_kernel(run, launched):
    a = np.arange(12)
    assert_array_equal(
        run(f"(let ((b {COSTLY})) (array-map * (array-map - b) b))", a=a), -((a**3 % 1009) ** 2)
    )
    assert launched == ["map"]


@pytest.mark.parametrize(
    ("use", "skeletons"),
    [
        ("(array-map + b (array-reverse b))", ["map", "map"]),
        ("(array-replicate b 0 2)", ["map", "map"]),
        ("(let ((c (array-reverse b)) (d (array-replicate b 0 2))) (list c d))", ["map", "map", "map"]),
    ],
)
def test_what_is_read_again_is_stored(run, launched, use, skeletons):
    run(f"(let ((b {COSTLY})) {use})", a=np.arange(12))
    assert launched == skeletons


def test_what_is_trivial_is_computed_again(run, launched):
    assert run("(array-replicate (array-map - (array-iota 2)) 0 2)").tolist() == [[0, -1], [0, -1]]
    assert launched == ["map"]


@pytest.mark.parametrize(("others", "maps"), [("", 1), ("b", 2)])
def test_a_large_shared_array_is_computed_again_if_that_reads_no_more(run, random, launched, others, maps):
    a, b = random.integers(1, 99, (2, 1 << 17))
    text = f"""(let* ((c (array-map (lambda (x . more) (modulo (apply * x x more) 7)) a {others}))
                      (late (array-map - c)))
                 (list (array-sum c) late))"""
    total, late = run(text, a=a, b=b)
    expected = a * a * (b if others else 1) % 7
    assert total == expected.sum()
    assert_array_equal(late, -expected)
    assert launched.count("map") == maps


@pytest.mark.parametrize(
    ("producer", "expected"),
    [
        (COSTLY, lambda a: a**3 % 1009),
        ("(array-fold + 0 a)", lambda a: a.sum(1)),
        ("(array-scan + 0 a)", lambda a: a.cumsum(1)),
        ("(array-stencil (lambda (at) (+ (at 0 0) (at 1 0))) 'wrap a)", lambda a: a + np.roll(a, -1, 0)),
    ],
)
def test_a_shared_producer_is_a_by_product(run, random, launched, producer, expected):
    a = random.integers(1, 99, (37, 41))
    text = f"""(let* ((b {producer}) (later (array-reverse b)) (c (array-map (lambda (x) (* 0.5 x)) b)))
                 (array-force c)
                 (list c b))"""
    c, b = run(text, a=a)
    assert_array_equal(b, expected(a))
    assert_array_equal(c, expected(a) / 2)
    assert len(launched) == 1


@pytest.mark.parametrize("order", ["b sorted", "sorted b"])
def test_a_sort_is_no_by_product(run, order):
    a = np.arange(12)[::-1]
    text = f"""(let* ((sorted (array-sort a)) (b (array-map abs {COSTLY})))
                 (apply array-map + (map (lambda (x) (array-replicate x 0 2)) (list {order}))))"""
    assert_array_equal(run(text, a=a), [np.sort(a) + a**3 % 1009] * 2)


def test_a_by_product_may_fail_where_it_is_not_read(run):
    text = """(let* ((b (array-map (lambda (x) (quotient 60 x)) a)) (later (array-reverse b)))
                (array-force (array-slice (array-map - b) 1)))"""
    assert run(text, a=np.arange(4)).tolist() == [-60, -30, -20]


def test_by_products_survive_a_change_of_a_compiled_size(run):
    text = """(let* ((b (array-map (lambda (x) (+ (modulo x 7) (vector-length (local-vector 's64 n)))) a))
                     (later (array-reverse b)))
                (list (array-force (array-map - b)) b))"""
    a = np.arange(12)
    for n in (2, 3, 3, 2):
        assert_array_equal(run(text, a=a, n=n), [-(a % 7 + n), a % 7 + n])


COLUMNS = {
    "transposed": "(lambda (op start f) (array-fold op start (array-map f (array-transpose a))))",
    "by index": """(lambda (op start f)
                     (array-generate (columns a)
                       (lambda (j)
                         (array-fold op start
                                     (array-generate (rows a) (lambda (i) (f (array-ref a i j))))))))""",
}


@pytest.mark.parametrize("way", COLUMNS)
def test_folds_down_columns_share_a_pass(run, random, launched, way):
    """The last fold needs the first, so it cannot be its sibling."""
    text = f"""(let* ((fold {COLUMNS[way]})
                      (spread (lambda (totals) (array-replicate totals 0 (rows a))))
                      (least (fold min 99.0 +))
                      (squares (fold + 1.0 (lambda (x) (* x x k))))
                      (shifted (array-map - a (spread least)))
                      (top (array-fold max 0.0 (array-transpose shifted))))
                 (array-map + shifted (spread squares) (spread top)))"""
    for k in 2, 3:
        a = random.integers(-9, 9, (300, 37)).astype("f")
        assert_array_equal(run(text, a=a, k=k), a - a.min(0) + 1 + k * (a * a).sum(0) + np.ptp(a, axis=0))
    assert launched.count("fold_strided") == 2 * 2


def test_a_long_chain_reuses_its_kernels_and_frees_its_steps(run, launched):
    from schemecu.device import current

    stats, a = current.runtime().stats, np.arange(1000)
    text = "(do ((i 0 (+ i 1)) (a a (array-map (lambda (x) (+ x i)) a))) ((= i 3210) a))"
    loaded, stats.peak_bytes = stats.kernels_loaded, stats.live_bytes
    before = stats.live_bytes
    assert_array_equal(run(text, a=a), a + sum(range(3210)))
    assert stats.kernels_loaded - loaded == 2
    assert len(launched) == 101
    assert stats.peak_bytes - before <= 4 * a.nbytes


def test_a_chain_of_kernels_is_worked_out_once_and_frees_its_steps(run, monkeypatch):
    from schemecu.arrays.passes import fusion
    from schemecu.device import current

    stats, a, examined = current.runtime().stats, np.arange(1000), []
    to_store_first = fusion.to_store_first
    monkeypatch.setattr(fusion, "to_store_first", lambda *x: examined.append(1) or to_store_first(*x))
    text = "(do ((i 0 (+ i 1)) (a a (array-stencil (lambda (at) (at 1)) 'wrap a))) ((= i 640) a))"
    stats.peak_bytes = before = stats.live_bytes
    assert_array_equal(run(text, a=a), np.roll(a, -640))
    assert len(examined) < 200
    assert stats.peak_bytes - before <= 5 * a.nbytes


def test_a_graph_that_ran_before_still_spares_what_it_does_not_read(scheme):
    text = """(define (sorted-head v)
                (let* ((shared (array-map (lambda (x) (exact (round (* 9 (exp (sin (quotient 12 x))))))) v))
                       (other (array-map - shared)))
                  (array->list (array-map - (array-sort (array-slice shared 0 2))))))
              (let ((first (sorted-head (s64vector 1 2 3 4))))
                (list first (sorted-head (s64vector 1 2 3 0))))"""
    assert scheme(text) == "((-5 -7) (-5 -7))"


def test_no_later_write_changes_an_array(scheme):
    text = """(define v (s64vector 1 2 3))
              (define plain (vector 10))
              (define gain 2)
              (define a (array-map (lambda (x) (+ (* gain x) (vector-ref plain 0))) v))
              (define b (array-scatter + v (s64vector 0) (s64vector 5)))
              (define c (vector->array v))
              (s64vector-fill! v 0) (vector-set! plain 0 0) (set! gain 0)
              (s64vector-set! (array->vector c) 0 9)
              (map array->list (list a b c v))"""
    assert scheme(text) == "((12 14 16) (6 2 3) (1 2 3) (0 0 0))"


def test_one_element_of_a_huge_array_costs_one_element(scheme):
    text = """(define huge (array-map - (array-iota 100000000000)))
              (list (array-ref huge 99999999999) huge)"""
    expected = (
        "(-99999999999 #<array s64 (100000000000) (0 -1 -2 ... -99999999997 -99999999998 -99999999999)>)"
    )
    assert scheme(text) == expected


def _stencil(a):
    p = np.pad(a, 1, "edge")
    return p[:-2, 1:-1] - p[1:-1, 2:]


# Steps from a matrix to a matrix, in Scheme and in NumPy. Each may use `a` more than once.
STEPS = [
    ("(array-map (lambda (x) (modulo (* x 37) 101)) a)", lambda a: a * 37 % 101),
    ("(array-map - a (array-reverse a))", lambda a: a - a[::-1]),
    (
        "(array-map max a (array-generate (array-shape a) -))",
        lambda a: np.maximum(a, np.subtract(*np.indices(a.shape))),
    ),
    ("(array-transpose a)", lambda a: a.T),
    ("(array-reshape a (reverse (array-shape a)))", lambda a: a.reshape(a.shape[::-1])),
    ("(array-append a (array-slice a 0 1))", lambda a: np.concatenate([a, a[:1]])),
    ("(array-scan + 1 a)", lambda a: 1 + a.cumsum(1)),
    (
        "(array-map - a (array-replicate (array-fold max -5 a) 1 (columns a)))",
        lambda a: a - a.max(1, initial=-5)[:, None],
    ),
    ("(array-stencil (lambda (at) (- (at -1 0) (at 0 1))) 'clamp a)", _stencil),
    (
        "(array-gather a (array-generate (rows a) (lambda (i) (quotient i 2))))",
        lambda a: a[np.arange(len(a)) // 2],
    ),
    ("(array-scatter + a (array-fill (rows a) 0) a)", lambda a: np.concatenate([a[:1] + a.sum(0), a[1:]])),
]
ENDS = [
    ("a", lambda a: a),
    ("(array-sum a)", np.sum),
    ("(array-filter odd? a)", lambda a: a[a % 2 == 1]),
    ("(array-fold min 7 a)", lambda a: a.min(1, initial=7)),
]


@pytest.mark.parametrize("seed", seeds(4))
def test_random_pipelines(run, seed):
    random = np.random.default_rng(seed)
    steps = [STEPS[index] for index in random.integers(len(STEPS), size=4)] + [ENDS[seed % len(ENDS)]]
    text = f"(let* ({' '.join(f'(a {step})' for step, _ in steps)}) a)"
    for shape in [(33, 129), (65, 33), (129, 63)]:
        expected = a = random.integers(-50, 50, shape)
        for _, step in steps:
            expected = step(expected)
        assert_array_equal(run(text, a=a), expected, text)


def test_a_map_that_is_repeated_still_looks_at_its_arguments(scheme, failure):
    scheme("""(define (sum . parts) (array->list (array-force (apply array-map + parts))))
              (define (stored shape x) (array-force (array-fill shape x)))
              (define two (stored 2 1))
              (sum two two) (sum two (stored 2 2))""")
    text = """(list (sum two two) (sum two (stored 2 0.5)) (sum two (s8vector 1 2)) (sum two two two)
                    (sum (stored '(1 2) 1) (stored '(1 2) 2)) (sum (stored 3 1) (stored 3 4))
                    (sum (stored 0 1) (stored 0 1)) (sum two (array-iota 2)))"""
    assert scheme(text) == "((2 2) (1.5 1.5) (2 3) (3 3) ((3 3)) (5 5 5) () (1 2))"
    assert "the shapes (2) and (3) disagree" in failure("(sum two (stored 3 1))").message
    assert "expected an array" in failure("(sum two 'one)").message


def test_a_plan_is_not_spoilt_by_one_array_given_twice_with_a_new_captured_size(scheme):
    scheme("""(define (difference n x y)
                (array->list (array-map (lambda (p q) (let ((w (local-vector 'f64 n)))
                                                        (f64vector-set! w 0 p)
                                                        (- (f64vector-ref w 0) q)))
                                        x y)))
              (define x (list->array 'f64 '(1 2))) (define y (list->array 'f64 '(5 7)))""")
    found = [scheme(f"(difference {arguments})") for arguments in ("2 x y", "3 x x", "3 x y")]
    assert found == ["(-4.0 -5.0)", "(0.0 0.0)", "(-4.0 -5.0)"]


def test_fields_that_read_each_other_are_advanced_by_one_kernel(run, random, launched):
    text = """(let ((shifted (lambda (x) (array-stencil (lambda (at) (- (at 0 1) (at -1 0))) 'wrap x))))
                (do ((k 0 (+ k 1)) (u a (array-map + (shifted u) v)) (v b (array-map - (shifted v) u)))
                    ((= k 5) (array-map - (shifted u) (shifted v)))))"""

    def shifted(x):
        return np.roll(x, -1, 1) - np.roll(x, 1, 0)

    u, v = a, b = random.integers(-9, 9, (2, 7, 35)).astype("d")
    for _ in range(5):
        u, v = shifted(u) + v, shifted(v) - u
    assert_array_equal(run(text, a=a, b=b), shifted(u) - shifted(v))
    assert launched == ["window"] * 6


def test_folds_of_very_long_rows_share_a_pass(run, random, launched):
    text = """(array-map + (array-fold max -99 a) (array-fold bitwise-xor 5 a))"""
    a = random.integers(-99, 9999, (3, 20011), "i")
    assert_array_equal(run(text, a=a), a.max(1) + (5 ^ np.bitwise_xor.reduce(a, 1)))
    assert launched == ["fold_long", "map"]


def test_compiled_folds_of_one_array_share_a_pass(run, random, launched):
    """The last is of another array, and is used by nothing."""
    text = """((array-compile
                (lambda (a b)
                  (let* ((low (array-fold-all min +inf.0 a)) (high (array-fold-all max -inf.0 a))
                         (sum (array-sum (array-map abs a))) (other (array-sum b)))
                    (array-map (lambda (x) (+ (* x (- high low)) sum)) a))))
               a b)"""
    a, b = random.integers(-9, 9, (2, 37, 41)).astype("f")
    assert_array_equal(run(text, a=a, b=b), a * np.ptp(a) + abs(a).sum())
    assert launched.count("fold_long") == 2


def test_a_short_list_of_compiled_totals_becomes_an_array_on_the_device(run, random, launched):
    text = """((array-compile
                (lambda (a)
                  (let* ((low (array-fold-all min +inf.0 a)) (sum (array-sum a)))
                    (array-map + (list->array 'f32 `((,low 1) (0.1 ,(/ sum 4))))
                                 (array-fill '(2 2) sum 'f64)))))
               a)"""
    a = random.integers(-9, 9, 999).astype("f")
    assert_array_equal(run(text, a=a), np.float32([[a.min(), 1], [0.1, a.sum() / 4]]) + np.float64(a.sum()))
    assert launched.count("fold_long") == 1


@pytest.mark.parametrize("view", ["values", "array-transpose"])
def test_a_map_joins_the_folds_that_a_procedure_makes_of_its_rows(run, random, launched, view):
    text = f"""(let ((b ({view} (array-map (lambda (x) (modulo x 7)) a))))
                 (array-generate (rows b) (lambda (i) (+ i (array-fold max 0 (array-row b i))))))"""
    a = random.integers(0, 99, (41, 41), "i") * (random.random((41, 41)) < 0.05)
    assert_array_equal(run(text, a=a), (a % 7).max(int(view == "values")) + np.arange(41))
    assert len(launched) == 1
