"""Each skeleton against NumPy, at sizes around its tile boundaries."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

PRIME = 65521


def around(*boundaries):
    return sorted({size for boundary in boundaries for size in (boundary - 1, boundary, boundary + 1)})


def composed(slopes, offsets):
    """The offsets of the running compositions along the last axis, after the line x -> 3x + 5."""
    slopes, offsets = slopes.astype("q"), offsets.astype("q")
    distance = 1
    while distance < slopes.shape[-1]:
        later = (..., slice(distance, None))
        offsets[later] = (offsets[..., :-distance] * slopes[later] + offsets[later]) % PRIME
        slopes[later] = slopes[..., :-distance] * slopes[later] % PRIME
        distance *= 2
    return (5 * slopes + offsets) % PRIME


def lines(random, shape):
    return {name: random.integers(1, PRIME, shape, "i") for name in "ab"}


LINES = "(make-line 3 5) (array-map make-line a b)"


def test_map_of_mixed_widths(run, random):
    for size in around(1, 4, 1024, 2048):
        a, b = random.integers(0, 256, size, "B"), random.random(size, "f")
        assert_array_equal(
            run("(array-map (lambda (x y) (if (odd? x) y 2.0)) a b)", a=a, b=b), np.where(a % 2, b, 2)
        )


def test_coordinates_carry_across_rows(run):
    text = "(array-generate (list l m n) (lambda (i j k) (+ (* 10000 i) (* 100 j) k)))"
    for shape in [(1, 1, 1), (7, 1, 99), (40, 33, 1), (11, 17, 3), (3, 0, 2)]:
        i, j, k = np.indices(shape)
        assert_array_equal(run(text, **dict(zip("lmn", shape, strict=True))), 10000 * i + 100 * j + k)


def test_fold_keeps_its_order(run, random):
    for size in around(2, 64, 256, 2048, 4096, 2048 * 256):
        given = lines(random, size)
        assert run(f"(offset (array-fold then {LINES}))", **given) == composed(*given.values())[-1]


@pytest.mark.parametrize(
    ("skeleton", "shapes"),
    [
        ("fold_short", [(rows, length) for rows in (2, 257) for length in around(2, 16, 64, 512)]),
        ("fold_long", [(3, length) for length in (1025, 2049, 6001)]),
    ],
)
def test_fold_along_rows(run, random, launched, skeleton, shapes):
    for shape in shapes:
        given = lines(random, shape)
        found = run(f"(array-map offset (array-fold then {LINES}))", **given)
        assert_array_equal(found, composed(*given.values())[:, -1])
    assert launched == [skeleton] * len(shapes)


def test_fold_along_columns(run, random, launched):
    text = "(array-map offset (array-fold then (make-line 3 5) (array-transpose (array-map make-line a b))))"
    for shape in [(length, rows) for rows in (5, 32, 257) for length in (2, *around(8, 64, 640, 2048))]:
        given = lines(random, shape)
        assert_array_equal(run(text, **given), composed(*(each.T for each in given.values()))[:, -1])
    assert set(launched) == {"fold_strided"}


def test_scan_keeps_its_order(run, random):
    for size in around(2, 64, 256, 4096, 4096 * 32, 4096 * 65):
        given = lines(random, size)
        assert_array_equal(
            run(f"(array-map offset (array-scan then {LINES}))", **given), composed(*given.values())
        )


def test_prescan_along_rows(run, random):
    for shape in [(130, length) for length in around(2, 8, 64, 130)] + [(3, 2049), (3, 4097), (2, 140001)]:
        given = lines(random, shape)
        found = run(f"(array-map offset (array-prescan then {LINES}))", **given)
        assert_array_equal(found[:, 0], 5)
        assert_array_equal(found[:, 1:], composed(*given.values())[:, :-1])


def test_float_results_repeat_exactly(run, random):
    a = random.standard_normal(16384 * 70 + 5, "f")
    first, *others = [run("(list (array-sum a) (array-scan + 0.0 a))", a=a) for _ in range(3)]
    assert first[1].dtype == "f"
    np.testing.assert_allclose(first[1], a.cumsum(dtype="d"), atol=0.01)
    assert first[0] == pytest.approx(a.sum(dtype="d"), abs=0.01)
    for total, sums in others:
        assert total == first[0]
        assert_array_equal(sums, first[1])


def test_filter(run, random):
    for size in around(1, 8, 1024, 8192, 8192 * 33):
        a = random.random(size, "f")
        for limit in (0.0, 0.125, 0.5, 1.0):
            assert_array_equal(
                run("(array-filter (lambda (x) (< x limit)) a)", a=a, limit=limit), a[a < limit]
            )


@pytest.mark.parametrize("code", "fqb")
def test_sort(run, random, code):
    for size in around(2, 2048, 8192, 2 * 4608, 3 * 6144):
        a = random.integers(0, 256, size * np.dtype(code).itemsize, "B").view(code)
        if code == "f":
            a[::7], a[1::7], a[2::50] = 0.0, -0.0, -np.inf
        order = np.argsort(a, kind="stable")
        assert run("(array-sort a)", a=a).tobytes() == a[order].tobytes()
        if code == "f":
            assert_array_equal(run("(array-sort-indices a)", a=a), order)


@pytest.mark.parametrize("code", "fdqB")
def test_sort_of_rows(run, random, launched, code):
    shapes = [(rows, length) for rows in (3, 70) for length in around(2, 4, 8, 16, 128)]
    shapes += [(2100, 2), (2, 1025), (3, 2048), *[(2, 2049), (2, 8192)] * (code in "fd")]
    for shape in shapes:
        a = random.integers(0, 256, (shape[0], shape[1] * np.dtype(code).itemsize), "B").view(code)
        a[:, 2::5] = a[:, :1]
        if code in "fd":
            a[:, ::7], a[:, 1::7], a[:, 3::11] = 0.0, -0.0, np.nan
        else:
            a[:, 1::7] = np.iinfo(code).max
        order = np.argsort(a, kind="stable")
        launched.clear()
        assert run("(array-sort a)", a=a).tobytes() == np.take_along_axis(a, order, 1).tobytes()
        assert len(launched) == 1
        assert_array_equal(run("(array-sort-indices a)", a=a), order)


@pytest.mark.parametrize("shape", [(40, 37), (2, 2049)])
def test_rows_of_records_sort_field_by_field(run, random, shape):
    a, b = random.integers(0, 5, (2, *shape))
    found = run("(array-sort-indices (array-map make-line a b))", a=a, b=b)
    assert_array_equal(found, np.lexsort((b, a)))


def test_a_long_contraction_is_split_and_keeps_its_order(run, random, launched, tiled):
    text = """(array-map offset (array-fold then (make-line 3 5)
                (array-map make-line (array-replicate a 2 (columns b)) (array-replicate b 1 (columns a)))))"""
    shapes = [(1, 12, 13, 2048), (2, 33, 12, 2055), (1, 12, 12, 2319)]
    for batches, height, width, length in shapes:
        a, b = (random.integers(1, PRIME, (batches, side, length), "i") for side in (height, width))
        expected = composed(*np.broadcast_arrays(a[:, :, None], b[:, None]))[..., -1]
        assert_array_equal(run(text, a=a, b=b), expected)
    assert launched == ["contraction", "fold_strided"] * len(shapes)


@pytest.mark.parametrize(("side", "length"), [(130, 9000), (12, 256 * 1056 + 8), (12, 256 * 2200)])
def test_the_parts_of_a_split_sum_stay_accurate(run, random, tiled, side, length):
    text = """(let ((t (array-transpose a)))
                (array-generate (list (rows t) (rows t))
                  (lambda (i j) (array-fold + 1.0 (array-map * (array-row t i) (array-row t j))))))"""
    a = random.random((length, side), "f")
    np.testing.assert_allclose(run(text, a=a), 1 + a.T.astype("d") @ a, rtol=1e-5)


def test_a_small_product_with_a_long_inner_axis_is_one_launch_without_tiles(run, random, launched):
    for length in 256, 1001:
        a, b = (
            random.integers(-9, 9, (length, 17)).astype("f"),
            random.integers(-9, 9, (length, 21)).astype("f"),
        )
        assert_array_equal(run("(array-matmul (array-transpose a) b)", a=a, b=b), a.T @ b)
    assert launched == ["fold_strided"] * 2


def test_columns_of_a_tall_array(run, random, launched):
    a = random.integers(-99, 99, (70001, 33), "i")
    assert_array_equal(run("(array-fold + 5 (array-transpose a))", a=a), 5 + a.sum(0))
    assert launched == ["fold_strided"] * 2


def test_a_transpose_that_undoes_another_needs_no_tile(run, random, launched):
    a, b, c = random.random((33, 40), "f"), random.random(40, "f"), random.random((40, 33), "f")
    text = "(array-transpose (array-map - (array-transpose a) (array-replicate b 1 33) {}))"
    assert_array_equal(run(text.format(""), a=a, b=b), a - b)
    assert_array_equal(run(text.format("c"), a=a, b=b, c=c), a - b - c.T)
    assert launched == ["map", "transpose"]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("(array-row t 0)", lambda t: t[0]),
        ("(array-reverse t)", lambda t: t[::-1]),
        ("(array-transpose t)", lambda t: t.T),
        ("(array-reverse (array-map - t))", lambda t: -t[::-1]),
    ],
)
def test_a_transpose_that_is_also_read_at_another_place(run, random, other, expected):
    a = random.integers(0, 999, (41, 41))
    text = f"(let ((t (array-transpose a))) (array-map - t {other}))"
    assert_array_equal(run(text, a=a), a.T - expected(a.T))


def test_transpose(run, random, launched):
    for shape in [(height, width) for height in around(32, 64) for width in (8, *around(32))]:
        a, b = random.random(shape, "f"), random.random(shape[::-1], "f")
        assert_array_equal(run("(array-map - (array-transpose a) b)", a=a, b=b), a.T - b)
    a = random.random((3, 33, 2, 40), "f")
    assert_array_equal(run("(array-transpose a '(2 3 0 1))", a=a), a.transpose(2, 3, 0, 1))
    assert set(launched) == {"transpose"}


@pytest.mark.parametrize(
    ("boundary", "mode"), [("'clamp", "edge"), ("'mirror", "reflect"), ("'wrap", "wrap"), ("0", "constant")]
)
def test_stencil(run, random, launched, boundary, mode):
    """Through tiles if the source is costly, and else through registers."""
    stencil = f"(array-stencil (lambda (at) (+ (at -2 0) (* 2 (at 1 -1)) (* 3 (at 0 3)))) {boundary} a)"
    of_costly = f"(let ((a (array-map (lambda (x) (modulo x 1000)) a))) {stencil})"
    tiled = [(4, 32), (31, 127), (32, 128), (33, 129), (65, 258), (66, 259), (99, 400)]
    for shape in [(1, 1), (2, 3), (50, 2), *tiled]:
        a = random.integers(0, 1000, shape, "i")
        p = np.pad(a, 3, mode)
        for text in stencil, of_costly:
            assert_array_equal(run(text, a=a), p[1:-5, 3:-3] + 2 * p[4:-2, 2:-4] + 3 * p[3:-3, 6:])
    assert launched.count("stencil") == launched.count("window") == len(tiled)


@pytest.mark.parametrize(("boundary", "mode"), [("'mirror", "reflect"), ("'wrap", "wrap"), ("1", "constant")])
def test_stencil_in_strips(run, random, launched, monkeypatch, boundary, mode):
    """A strip's layers past the end are not computed: there the divisor would be 0."""
    monkeypatch.setattr("schemecu.arrays.kernels.windows._THREADS_TO_FILL", 1)
    text = f"""(array-map - (array-stencil (lambda (at)
                                             (+ (at 0 -2 0 0) (* 2 (at 0 1 -1 0)) (* 3 (at 0 0 0 5))
                                                (quotient 5000 (- (at 0 0 0 0) 1))))
                                           {boundary} a)
                          a)"""
    for shape in [(1, 1, 4, 32), (2, 9, 5, 132), (3, 6, 11, 33)]:
        a = random.integers(2, 1000, shape, "i")
        p = np.pad(a, 5, mode, **({"constant_values": 1} if mode == "constant" else {}))[5:-5]
        around = p[:, 3:-7, 5:-5, 5:-5] + 2 * p[:, 6:-4, 4:-6, 5:-5] + 3 * p[:, 5:-5, 5:-5, 10:]
        assert_array_equal(run(text, a=a), around + 5000 // (a - 1) - a)
    assert launched == ["window"] * 3


def test_stencil_of_records_and_booleans_in_registers(run, random, launched):
    text = """(array-stencil (lambda (at) (and (at 0 1) (not (at -1 0)))) #t
                (array-stencil (lambda (at) (< (slope (at 0 -1)) (offset (at 1 0)))) (make-line 5 5)
                               (array-map make-line a b)))"""
    a, b = random.integers(0, 9, (2, 7, 48), "i")
    less = np.pad(a, 1, constant_values=5)[1:-1, :-2] < np.pad(b, 1, constant_values=5)[2:, 1:-1]
    less = np.pad(less, 1, constant_values=True)
    assert_array_equal(run(text, a=a, b=b), less[1:-1, 2:] & ~less[:-2, 1:-1])
    assert launched == ["window"] * 2


def test_stencil_of_rank_one_with_a_producer_and_a_consumer(run, random, launched):
    text = """(array-map -
               (array-stencil (lambda (at) (- (at 2) (at -1))) 'wrap
                              (array-map (lambda (x) (modulo x 7)) a)))"""
    sizes = around(2, 4096, 3 * 4096)
    for size in sizes:
        a = random.integers(0, 1000, size, "i")
        assert_array_equal(run(text, a=a), np.roll(a % 7, 1) - np.roll(a % 7, -2))
    assert launched == ["stencil"] * len(sizes)


SCATTERS = {
    "atomic": ("(array-scatter + base at a)", np.add),
    "atomic minimum": ("(array-scatter min base at a)", np.minimum),
    "swapped": ("(array-scatter (lambda (x y) (if (< x y) y x)) base at a)", np.maximum),
    "locked": (
        """(array-map offset
             (array-scatter (lambda (f g) (make-line (min (slope f) (slope g)) (+ (offset f) (offset g))))
                            (array-map make-line base base) at (array-map make-line a a)))""",
        np.add,
    ),
}


@pytest.mark.parametrize("way", SCATTERS)
def test_scatter(run, random, way):
    text, operator = SCATTERS[way]
    for targets in (1, 3, 100, 1024, 2049, 4096, 4097, 70000):
        for size, skew in ((1, 1), (1025, 1), (9000, 8)):
            base, a = random.integers(-99, 99, targets), random.integers(-99, 99, size)
            at = (random.random(size) ** skew * targets).astype("i")
            expected = base.copy()
            operator.at(expected, at, a)
            assert_array_equal(run(text, base=base, at=at, a=a), expected)


@pytest.mark.parametrize(("code", "operator"), [("f", "+"), ("i", "+"), ("i", "bitwise-xor"), ("d", "max")])
def test_scatter_of_rows_into_tables_of_each_size(run, random, code, operator):
    for targets, width, count in (3, 7, 999), (3, 9, 999), (64, 16, 301), (131, 33, 4500), (9000, 8, 700):
        base, a = (random.integers(-99, 99, (each, width)).astype(code) for each in (targets, count))
        at, expected = (random.random(count) ** 3 * targets).astype("i"), base.copy()
        {"+": np.add, "bitwise-xor": np.bitwise_xor, "max": np.maximum}[operator].at(expected, at, a)
        assert_array_equal(run(f"(array-scatter {operator} base at a)", base=base, at=at, a=a), expected)


@pytest.mark.gpu
def test_more_than_two_to_the_32_elements(run):
    size = (1 << 32) + 12345
    text = """(let ((ones (array-generate n (lambda (i) (->u8 (if (< i (- n 3)) 1 2))))))
                (list (array-sum ones)
                      (array-ref (array-map (lambda (s) (->u8 (modulo s 251))) (array-scan + 0 ones))
                                 (- n 1))))"""
    assert run(text, n=size) == [size + 3, (size + 3) % 251]


def test_stencils_of_one_shape_share_a_kernel(run, random, launched, monkeypatch):
    """They differ in their sources, boundaries and types. One source is too costly to be read often."""
    monkeypatch.setattr("schemecu.arrays.kernels.windows._THREADS_TO_FILL", 1)
    text = """(array-map (lambda (p q r s x) (if r (+ p (* 2 q) s) x))
                (array-stencil (lambda (at) (- (at 0 1) (at -1 0))) 'wrap a)
                (array-stencil (lambda (at) (+ (at 0 1) (at 1 -1))) 7 a)
                (array-stencil (lambda (at) (< (at 0 0) (at 1 0))) 'clamp (array-map modulo b 5))
                (array-stencil (lambda (at) (at 0 1)) edge a)
                b)"""
    for shape in [(4, 32), (9, 33), (37, 134)]:
        a, b = random.integers(0, 99, (2, *shape), "i")
        sevens, halves = np.pad(a, 1, constant_values=7), np.pad(a + 0.0, 1, constant_values=0.5)
        p, q = np.roll(a, -1, 1) - np.roll(a, 1, 0), sevens[1:-1, 2:] + sevens[2:, :-2]
        r = b % 5 < np.pad(b % 5, 1, "edge")[2:, 1:-1]
        assert_array_equal(run(text, a=a, b=b, edge=0.5), np.where(r, p + 2 * q + halves[1:-1, 2:], b))
    assert launched == ["map", "window"] * 3


@pytest.mark.parametrize(("boundary", "mode"), [("'mirror", "reflect"), ("0", "constant")])
def test_a_fold_computes_small_stencils_as_it_goes(run, random, launched, boundary, mode):
    text = f"""(let ((a (array-map modulo a 7)))
                 (array-sum (array-map * (array-stencil (lambda (at) (- (at 0 1) (at -2 0))) {boundary} a)
                                         (array-stencil (lambda (at) (at 1 -1)) {boundary} a))))"""
    for shape in (4, 32), (37, 135):
        a = random.integers(0, 99, shape, "i")
        p = np.pad(a % 7, 2, mode)
        assert run(text, a=a) == ((p[2:-2, 3:-1] - p[:-4, 2:-2]) * p[3:-1, 1:-3]).sum()
    assert launched == ["map", "fold_long"] * 2


def test_stencils_of_different_shapes_or_too_many_neighbours_stay_apart(run, random, launched):
    a = random.integers(0, 99, (8, 40), "i")
    text = """(array-map - (array-stencil (lambda (at) (at 0 1)) 'wrap a)
                (array-reshape (array-stencil (lambda (at) (at 1)) 'wrap (array-reshape a -1)) '(8 40)))"""
    assert_array_equal(run(text, a=a), np.roll(a, -1, 1) - np.roll(a, -1))
    wide = f"(array-stencil (lambda (at) (+ {' '.join(f'(at {k} 0)' for k in range(30))})) 'wrap {{}})"
    found = run(f"(array-map - {wide.format('a')} {wide.format('b')})", a=a, b=2 * a)
    assert_array_equal(found, -sum(np.roll(a, -k, 0) for k in range(30)))
    assert len(launched) == 4


def test_a_reshape_finds_its_coordinates_by_reciprocals(run, random):
    text = "(array-reshape (array-transpose a '(2 0 3 1)) -1)"
    for shape in (1, 1, 1, 1), (3, 1, 4, 1), (7, 5, 3, 2), (2, 4097, 1, 64), (1, 255, 257, 3):
        a = random.integers(0, 999, shape, "i")
        assert_array_equal(run(text, a=a), a.transpose(2, 0, 3, 1).ravel())
