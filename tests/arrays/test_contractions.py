"""Folds that run in tiles, and the ways in which they are found inside procedures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

DOT = "(array-sum (array-map * (array-row a i) (array-row b j)))"


def pairs(element):
    return f"(array-generate (list (rows a) (rows b)) (lambda (i j) {element}))"


def whole(random, *shapes, code="f"):
    """Small whole numbers, whose sums are exact."""
    return [random.integers(-9, 9, shape).astype(code) for shape in shapes]


@pytest.fixture(autouse=True)
def tensor_cores(monkeypatch, tiled):
    """Sums of products take the way that they take on an H100."""
    from schemecu.arrays.kernels.fitting import _TENSOR_TYPES
    from schemecu.device import current

    limits = current.runtime().device.limits
    if limits.shared_bytes < 160 << 10:
        pytest.skip("the tiles need more shared memory")
    monkeypatch.setitem(_TENSOR_TYPES, limits.capability, _TENSOR_TYPES[90])


@pytest.fixture
def tiles(monkeypatch):
    """Gives the next contractions the tensor cores' tile of some number, and some parts."""
    from schemecu.arrays.kernels import tiling

    def force(nth, parts=1):
        monkeypatch.setattr(tiling, "choose", lambda tiles, *_: (tiles[nth], parts))

    return force


@pytest.mark.parametrize("code", "fd")
def test_every_tile_of_the_tensor_cores(run, random, launched, tiles, code):
    from schemecu.arrays.kernels.fitting import _TENSOR_TILES

    for nth, tile in list(enumerate(_TENSOR_TILES))["fd".index(code) :: 2]:
        tiles(nth)
        for length in (9, 2 * tile.depth, 3 * tile.depth + 5):
            shapes = (tile.rows + 3 + nth, length), (tile.columns + 4 + nth % 3, length)
            a, b = whole(random, *shapes, code=code)
            assert_array_equal(run(pairs(DOT), a=a, b=b), a @ b.T)
    assert set(launched) == {"product"}


@pytest.mark.parametrize("code", "fd")
def test_padding_changes_no_product(run, random, launched, code):
    text = pairs("(array-fold + -0.0 (array-map * (array-row a i) (array-row b j)))")
    a, b = whole(random, (19, 21), (35, 21), code=code)
    a[18, 20], a[3, 4], a[5, 0], b[34, 4], b[2, 20] = np.inf, -np.inf, np.nan, np.inf, np.nan
    a[7], b[7] = -0.0, 1
    with np.errstate(invalid="ignore"):
        expected = (a[:, None] * b).sum(2)
    found = run(text, a=a, b=b)
    assert_array_equal(found, expected)
    assert np.signbit(found[7, 7])
    assert launched == ["product"]


@pytest.mark.parametrize("right", ["(array-row b j)", "(array-map abs (array-row b j))"])
def test_computed_factors(run, random, launched, right):
    text = pairs(f"(array-sum (array-map * (array-map abs (array-row a i)) {right}))")
    for length in (8, 64, 65, 127, 200):
        a, b = whole(random, (19, length), (35, length))
        assert_array_equal(run(text, a=a, b=abs(b)), abs(a) @ abs(b).T)
    assert set(launched) == {"product"}


@pytest.mark.parametrize("code", "fd")
def test_runs_are_copied_at_once_only_where_they_are_aligned(run, random, monkeypatch, code):
    from schemecu.arrays.kernels import contractions

    compile_, widths = contractions._compile, []
    monkeypatch.setattr(contractions, "_compile", lambda *given: widths.append(given[2]) or compile_(*given))
    text = """(array-generate '(21 36)
                (lambda (i j)
                  (array-sum (array-generate 44
                               (lambda (k) (* (array-ref a i (+ k n)) (array-ref b k j)))))))"""
    for n, a_columns, b_columns in ((4, 48, 36), (3, 48, 36), (4, 49, 37), (0, 44, 40)):
        a, b = whole(random, (21, a_columns), (44, b_columns), code=code)
        assert_array_equal(run(text, a=a, b=b, n=n), a[:, n : n + 44] @ b[:, :36])
    wide = 16 // a.itemsize
    assert widths == [(wide, wide), (1, wide), (1, 1)]


def test_a_long_product_of_f64_loses_no_small_terms(run, tiles):
    tiles(-1)
    a, b = np.full((16, 200000), 2.0**-54), np.ones((12, 200000))
    a[:, 0] = 1
    assert_allclose(run(pairs(DOT), a=a, b=b), 1 + 199999 * 2.0**-54, rtol=1e-12)


def test_a_split_batch_of_products(run, random, launched):
    a, b = whole(random, (3, 14, 3001), (3, 21, 3001))
    text = "(array-fold + 1.0 (array-map * (array-replicate a 2 21) (array-replicate b 1 14)))"
    assert_array_equal(run(text, a=a, b=b), 1 + a @ b.transpose(0, 2, 1))
    assert launched == ["product", "fold_strided"]


@pytest.mark.parametrize(("height", "width"), [(300, 2), (3, 100), (8, 8)])
def test_thin_products(run, random, launched, height, width):
    a, b = whole(random, (height, 40), (width, 40))
    assert_array_equal(run(pairs(DOT), a=a, b=b), a @ b.T)
    assert launched == ["product"]


@pytest.mark.parametrize(
    ("element", "skeleton", "expected"),
    [
        ("(+ s (* x y))", "product", lambda x, y: x * y),
        ("(- s (* x y))", "contraction", lambda x, y: -x * y),
        ("(+ s (* 2 x y))", "product", lambda x, y: 2 * x * y),
        ("(+ s (* x y) 0.5)", "contraction", lambda x, y: x * y + 0.5),
        ("(+ s (* x y y))", "contraction", lambda x, y: x * y * y),
        ("(+ s (* (- x y) (- x y)))", "contraction", lambda x, y: (x - y) ** 2),
    ],
)
def test_only_sums_of_products_go_to_the_tensor_cores(run, random, launched, element, skeleton, expected):
    text = pairs(f"""(array-fold (lambda (s k) (let ((x (slope k)) (y (offset k))) {element}))
                                 0.0 (array-map make-line (array-row a i) (array-row b j)))""")
    a, b = whole(random, (13, 20), (17, 20))
    assert_array_equal(run(text, a=a, b=b), expected(a[:, None], b).sum(2))
    assert launched == [skeleton]


@pytest.mark.parametrize(("code", "skeleton"), [("f", "product"), ("i", "contraction")])
def test_convolutions(run, random, launched, code, skeleton):
    first = """(let ((shape (array-shape a)) (window (cdr (array-shape w))))
                 (array-generate (list (car shape) (rows w) (- (caddr shape) 2) (- (cadddr shape) 1))
                   (lambda (n o y x)
                     (array-sum (array-generate window
                       (lambda (c i j) (* (array-ref a n c (+ y i) (+ x j)) (array-ref w o c i j))))))))"""
    last = """(let ((shape (array-shape a)))
                (array-generate (list (car shape) (- (cadr shape) 2) (- (caddr shape) 1) (rows w))
                  (lambda (n y x o)
                    (array-sum (array-generate (list 3 2 (columns w))
                      (lambda (i j c) (* (array-ref a n (+ y i) (+ x j) c) (array-ref w o c i j))))))))"""
    for images, channels, height, width in ((2, 5, 9, 12), (1, 2, 3, 41), (3, 8, 34, 2)):
        a, w = whole(random, (images, channels, height, width), (13, channels, 3, 2), code=code)
        windows = np.lib.stride_tricks.sliding_window_view(a, (3, 2), (2, 3))
        expected = np.einsum("ncyxij,ocij->noyx", windows, w)
        assert_array_equal(run(first, a=a, w=w), expected)
        assert_array_equal(run(last, a=a.transpose(0, 2, 3, 1), w=w), expected.transpose(0, 2, 3, 1))
    assert set(launched) == {skeleton}


@pytest.mark.parametrize("code", "fi")
def test_the_axes_of_a_result_may_come_in_any_order(run, random, launched, code):
    text = """(array-generate (list (rows a) (columns a) (caddr (array-shape b)))
                (lambda (i h j)
                  (+ h (array-sum (array-map * (array-row (array-row a i) h)
                                    (array-row (array-row (array-transpose b '(1 2 0)) h) j))))))"""
    for height, width, length in ((33, 20, 9), (13, 35, 20), (13, 14, 3000)):
        a, b = whole(random, (height, 3, length), (length, 3, width), code=code)
        assert_array_equal(run(text, a=a, b=b), np.einsum("ihk,khj->ihj", a, b) + np.arange(3)[:, None])
    assert launched == ["product" if code == "f" else "contraction"] * 3 + ["fold_strided"]


def test_a_padded_convolution(run, random, launched):
    text = """(array-generate (list (rows w) (columns a))
                (lambda (o x)
                  (array-sum (array-generate (list (rows a) 3)
                    (lambda (c d)
                      (* (array-ref w o c d)
                         (if (< 0 (+ x d) (+ (columns a) 1)) (array-ref a c (+ x d -1)) 0.0)))))))"""
    a, w = whole(random, (5, 40), (7, 5, 3))
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(a, ((0, 0), (1, 1))), 3, 1)
    assert_array_equal(run(text, a=a, w=w), np.einsum("cxd,ocd->ox", windows, w))
    assert launched == ["product"]


def test_a_bad_index_in_a_product_is_reported(run, random):
    from schemecu.values.errors import SchemeError

    text = pairs("(array-sum (array-generate n (lambda (k) (* (array-ref a i k) (array-ref b j k)))))")
    a, b = whole(random, (20, 30), (20, 29))
    assert_array_equal(run(text, a=a, b=b, n=29), a[:, :29] @ b.T)
    with pytest.raises(SchemeError, match="index 29 is out of range for length 29, along axis 1"):
        run(text, a=a, b=b, n=30)
    # The bad element is the last of an aligned run.
    text = text.replace("(array-ref a i k)", '(begin (when (= k 27) (error "bad")) (array-ref a i k))')
    with pytest.raises(SchemeError, match="bad"):
        run(text, a=a[:, :28], b=b[:, :28], n=28)


def test_long_folds_of_several_axes_are_shared(run, random, launched):
    (a,) = whole(random, (3, 20, 37))
    assert_array_equal(run("(array-generate 3 (lambda (i) (array-sum (array-row a i))))", a=a), a.sum((1, 2)))
    assert launched == ["fold_short"]


def test_a_fold_is_made_once_for_the_coordinates_that_it_depends_on(run, random, launched):
    norms = "(array-sum (array-map square (array-row a i))) (array-fold max 0.0 (array-row b j))"
    a, b = whole(random, (20, 9), (33, 9))
    expected = (a @ b.T) - (a * a).sum(1)[:, None] - b.max(1, initial=0)
    assert_array_equal(run(pairs(f"(- {DOT} {norms})"), a=a, b=b), expected)
    assert sorted(launched) == ["fold_short", "fold_short", "map", "product"]


def test_a_product_may_use_earlier_totals(run, random, launched):
    text = pairs("""(let ((top (array-fold max 0.0 (array-row a i))))
                      (array-sum (array-map (lambda (x y) (* (- x top) y))
                                            (array-row a i) (array-row b j))))""")
    a, b = whole(random, (20, 9), (33, 9))
    assert_array_equal(run(text, a=a, b=b), (a - a.max(1, initial=0)[:, None]) @ b.T)
    assert launched == ["fold_short", "product"]


NEAREST = """(array-generate (rows a)
  (lambda (i)
    (offset (array-fold (lambda (f g) (if (< (slope g) (slope f)) g f)) (make-line +inf.0 -1)
      (array-generate (rows b)
        (lambda (j)
          (make-line (array-sum (array-map (lambda (x y) (square (- x y))) (array-row a i) (array-row b j)))
                     j)))))))"""


@pytest.mark.parametrize("centres", [10, 70])
def test_a_contraction_may_feed_a_fold(run, random, launched, centres):
    a, b = whole(random, (50, 9), (centres, 9))
    assert_array_equal(run(NEAREST, a=a, b=b), ((a[:, None] - b) ** 2).sum(2).argmin(1))
    assert len(launched) == 2
    assert launched[0] == "contraction"


def test_a_short_fold_may_compare_a_nan_though_it_is_lifted(run, random):
    a, b = whole(random, (50, 9), (10, 9))
    b[3, 3] = np.nan
    assert_array_equal(run(NEAREST, a=a, b=b), np.nanargmin(((a[:, None] - b) ** 2).sum(2), 1))


def test_products_under_an_if(run, random, launched):
    squares = "(array-sum (array-map square (array-row b j)))"
    a, b = whole(random, (20, 9), (33, 9))
    i, j = np.indices((20, 33))
    assert_array_equal(run(pairs(f"(if (<= j i) {DOT} -1.0)"), a=a, b=b), np.where(j <= i, a @ b.T, -1))
    assert launched == ["product"]
    found = run(pairs(f"(cond ((= i 0) 5.0) ((odd? j) {squares}) (else (- {DOT})))"), a=a, b=b)
    assert_array_equal(found, np.where(i == 0, 5, np.where(j % 2, (b * b).sum(1), -a @ b.T)))
    assert "product" in launched[1:]


def test_a_fold_stays_under_the_if_that_keeps_it_from_failing(run, random, launched):
    text = f"(array-generate (list n (rows b)) (lambda (i j) (if (< i (rows a)) {DOT} 0.0)))"
    a, b = whole(random, (20, 9), (33, 9))
    for extra, skeleton in ((0, "product"), (3, "map")):
        assert_array_equal(run(text, a=a, b=b, n=20 + extra), np.pad(a @ b.T, ((0, extra), (0, 0))))
        assert launched[-1] == skeleton
    appended = """(array-ref (array-append (array-fill 5 0.0) (array-fold + 0.0
                      (array-map * a (array-replicate (array-row b j) 0 (rows a))))) i)"""
    found = run(f"(array-generate (list 25 (rows b)) (lambda (i j) {appended}))", a=a, b=b)
    assert_array_equal(found, np.pad(a @ b.T, ((5, 0), (0, 0))))
    assert launched[-1] == "map"


def test_a_fold_in_a_loop_of_two_procedures_takes_no_total(run):
    text = """(array-generate 3
                (lambda (i)
                  (define (ping t sum)
                    (pong t (+ sum (array-sum (array-map (lambda (x) (* x t)) (array-row a i))))))
                  (define (pong t sum) (if (= t 2) sum (ping (+ t 1) sum)))
                  (let ((sum (ping 1 0))) (+ sum (array-fold max 0 (array-row a i))))))"""
    a = np.arange(192).reshape(3, 64)
    assert_array_equal(run(text, a=a), 3 * a.sum(1) + a.max(1))


LOOPS = {
    "do": (
        "(do ((k 0 (+ k 1)) (s 0.0 (+ s (* x y)))) ((>= k (columns a)) s))",
        lambda x, y: (x * y).sum(2),
    ),
    "with an ending that branches": (
        """(let next ((k 0) (s 0.0))
             (if (= k (- (columns a) 1)) (if (< i j) (+ s k) (- s)) (next (+ k 1) (+ s (abs (- x y))))))""",
        lambda x, y: (
            np.where(np.less(*np.indices((20, 33))), 1, -1) * abs(x - y)[..., :-1].sum(2)
            + 18 * np.less(*np.indices((20, 33)))
        ),
    ),
    "with two variables": (
        """(let next ((k 0) (least +inf.0) (at -1))
             (if (< k (columns a))
                 (let ((d (+ x y))) (next (+ k 1) (min d least) (if (< d least) k at)))
                 (+ (* 100 least) at)))""",
        lambda x, y: 100 * (x + y).min(2) + (x + y).argmin(2),
    ),
}


@pytest.mark.parametrize("way", LOOPS)
def test_a_counted_loop_is_tiled(run, random, launched, way):
    text, expected = LOOPS[way]
    text = text.replace(" x y", " (array-ref a i k) (array-ref b j k)")
    a, b = whole(random, (20, 19), (33, 19))
    assert_array_equal(run(pairs(text), a=a, b=b), expected(a[:, None], b))
    assert launched in (["contraction"], ["product"])


def test_a_tiled_loop_rounds_as_it_is_written(run, random, launched):
    text = "(do ((k 0 (+ k 1)) (s 0.0 (- (+ s (array-ref a i k)) (array-ref b j k)))) ((= k (columns a)) s))"
    a, b = random.random((2, 12, 3000), "f")
    steps = np.stack(np.broadcast_arrays(a[:, None], -b), -1).reshape(12, 12, -1)
    assert_array_equal(run(pairs(text), a=a, b=b), steps.cumsum(2)[..., -1])
    assert launched == ["contraction"]


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ("(do ((k 0 (+ k 2)) (s 0.0 (+ s T))) ((>= k 20) s))", lambda t: t[..., ::2].sum(2)),
        ("(do ((k 1 (+ k 1)) (s 0.0 (+ s T))) ((= k 20) s))", lambda t: t[..., 1:].sum(2)),
        ("(do ((k 0 (+ k 1)) (s 0.0 (+ s T))) ((> k 18) s))", lambda t: t[..., :19].sum(2)),
        ("(do ((k 0 (+ k 1)) (s (->f32 i) (+ s T))) ((= k 20) (- s i)))", lambda t: t.sum(2)),
        ("(do ((k 0 (+ k 1)) (s 0.0 (+ s T j))) ((= k 20) (- s (* 20 j))))", lambda t: t.sum(2)),
        ("(do ((k 0 (+ k 1)) (s 0.0 (+ s T))) ((or (= k 20) (= k 11)) s))", lambda t: t[..., :11].sum(2)),
    ],
)
def test_other_loops_keep_their_meaning(run, random, loop, expected):
    a, b = whole(random, (13, 20), (14, 20))
    text = pairs(loop.replace("T", "(* (array-ref a i k) (array-ref b j k))"))
    assert_array_equal(run(text, a=a, b=b), expected(a[:, None] * b))


@pytest.mark.parametrize(
    ("inner", "expected", "is_tiled"),
    [
        ("(array-sum TERMS)", lambda x: x.sum(3), True),
        ("(array-fold + 1.0 TERMS)", lambda x: x.sum(3) + 1, False),
        ("(abs (array-sum TERMS))", lambda x: abs(x.sum(3)), False),
        ("(array-fold max -inf.0 TERMS)", lambda x: x.max(3), False),
    ],
)
def test_a_sum_of_sums_is_one_contraction(run, random, launched, inner, expected, is_tiled):
    terms = "(array-generate n (lambda (c) (* (array-ref a i p c) (array-ref b j c p))))"
    text = pairs(f"(array-sum (array-generate (columns a) (lambda (p) {inner.replace('TERMS', terms)})))")
    a, b = whole(random, (19, 3, 11), (21, 11, 3))
    assert_array_equal(run(text, a=a, b=b, n=11), expected(a[:, None] * b.transpose(0, 2, 1)).sum(2))
    assert (launched == ["product"]) == is_tiled


def test_a_triangular_product_is_not_flattened(run, random, launched):
    a, b = whole(random, (37, 37), (21, 37))
    terms = "(array-generate (+ i 1) (lambda (k) (* (array-ref a i k) (array-ref b j k))))"
    assert_array_equal(run(pairs(f"(array-sum {terms})"), a=a, b=b), np.tril(a) @ b.T)
    assert launched == ["map"]
