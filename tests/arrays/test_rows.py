"""Folds of a row share a kernel with the maps that use their totals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from schemecu.values.errors import SchemeError
from tests.seeds import seeds


def with_along(text):
    """In the text, `(along A)` repeats each element of A over a row of `x`."""
    along = "(array-replicate a (array-rank a) (list-ref (array-shape x) (array-rank a)))"
    return f"(let ((along (lambda (a) {along}))) {text})"


SOFTMAX = with_along("""
  (let ((e (array-map (lambda (v top) (exp (- v top))) x (along (array-fold max -inf.0 x)))))
    (array-map / e (along (array-fold + 0.0 e))))""")
# A row goes to one lane, part of a warp, a warp, or a block of warps.
LENGTHS = [1, 3, 10, 37, 300, 512, 1023, 1024, 1028, 2051, 4096, 16384]


def test_softmax_is_one_launch(run, random, launched):
    for length in LENGTHS:
        x = 30 * random.random((3 if length > 512 else 67, length), "f")
        e = np.exp(x.astype("d") - x.max(1, keepdims=True))
        assert_allclose(run(SOFTMAX, x=x), e / e.sum(1, keepdims=True), rtol=1e-5)
    assert launched == ["rows"] * len(LENGTHS)


BY_INDICES = {
    "totals read by index": """
      (let* ((top (array-fold max -inf.0 x))
             (e (array-generate (array-shape x)
                                (lambda (i j) (exp (- (array-ref x i j) (array-ref top i))))))
             (total (array-fold + 0.0 e)))
        (array-generate (array-shape x) (lambda (i j) (/ (array-ref e i j) (array-ref total i)))))""",
    "a call for each row": """
      (let* ((top (array-generate (rows x) (lambda (i) (array-fold max -inf.0 (array-row x i)))))
             (e (array-map (lambda (v top) (exp (- v top))) x (array-replicate top 1 (columns x))))
             (total (array-generate (rows x) (lambda (i) (array-sum (array-row e i))))))
        (array-generate (array-shape x) (lambda (i j) (/ (array-ref e i j) (array-ref total i)))))""",
    "folds in each call": """
      (array-generate (array-shape x)
        (lambda (i j)
          (let* ((row (array-row x i)) (top (array-fold max -inf.0 row)))
            (/ (exp (- (array-ref row j) top))
               (array-sum (array-map (lambda (v) (exp (- v top))) row))))))""",
}


@pytest.mark.parametrize("way", BY_INDICES)
def test_softmax_by_indices_is_one_launch(run, random, launched, way):
    for shape in (37, 37), (3, 1028):
        x = 30 * random.random(shape, "f")
        e = np.exp(x.astype("d") - x.max(1, keepdims=True))
        assert_allclose(run(BY_INDICES[way], x=x), e / e.sum(1, keepdims=True), rtol=1e-5)
    assert launched == ["rows"] * 2


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        ("(array-ref t j)", lambda x, t: t[None] + 0 * x),
        ("(- (array-ref t i) (array-ref t j))", lambda x, t: t[:, None] - t),
        ("(- (array-ref x j i) (array-ref t i))", lambda x, t: x.T - t[:, None]),
        (
            "(let ((v (array-ref x i j))) (* (if (> v 0) 1 2) (array-sum (array-row x i))))",
            lambda x, t: np.where(x > 0, 1, 2) * t[:, None],
        ),
        (
            "(array-sum (array-map (lambda (v) (* v (array-ref x i 0) (array-ref t i))) (array-row x i)))",
            lambda x, t: (x[:, :1] * t[:, None] ** 2).repeat(40, 1),
        ),
        ("(+ (array-ref t i) (array-sum (array-row x j)))", lambda x, t: t[:, None] + t),
    ],
)
def test_reads_at_other_indices_find_their_own_elements(run, random, element, expected):
    x = random.integers(-99, 99, (40, 40))
    text = f"(let ((t (array-fold + 0 x))) (array-generate '(40 40) (lambda (i j) {element})))"
    assert_array_equal(run(text, x=x), expected(x, x.sum(1)))


def test_a_captured_total_fails_only_where_it_is_read(scheme, failure):
    scheme("""(define x (list->array 's64 '((2 4) (1 -1))))
              (define (shares) (array-map (lambda (s) (quotient 12 s)) (array-fold + 0 x)))
              (define (spread shape t) (array-generate shape (lambda (i j) (array-ref t i))))""")
    guarded = "(let ((t (shares))) (array-generate '(2 2) (lambda (i j) (if (= i 0) (array-ref t i) 7))))"
    unread = "(let ((t (shares))) (array-generate '(2 2) (lambda (i j) (array-size t))))"
    assert scheme(f"(map array->list (list {guarded} {unread}))") == "(((2 2) (7 7)) ((2 2) (2 2)))"
    assert scheme("(array-ref (spread '(2 2) (shares)) 0 1)") == "2"
    assert "division of 12 by zero" in failure("(array-force (spread '(2 2) (shares)))").message
    captured = "(let ((a (spread '(2 2) (shares)))) (array-generate 1 (lambda (k) (array-ref a k 1))))"
    assert scheme(f"(array->list {captured})") == "(2)"


def test_values_of_a_row_meet_arrays_of_rows_and_of_columns(run, random, launched):
    text = with_along("""
      (let* ((mean (array-map (lambda (s) (/ s 50)) (array-fold + 0.0 x)))
             (centred (array-map - x (along mean)))
             (scale (array-map (lambda (s w) (/ w (sqrt s)))
                               (array-fold + 0.0 (array-map square centred)) w)))
        (array-map * centred (along scale) (array-replicate (array-replicate gain 0 4) 0 3)))""")
    x, w, gain = random.random((3, 4, 50)), random.random((3, 4)), random.random(50)
    centred = x - x.mean(2, keepdims=True)
    expected = centred * (w / np.sqrt((centred**2).sum(2)))[..., None] * gain
    assert_allclose(run(text, x=x, w=w, gain=gain), expected, atol=1e-14)
    assert launched == ["rows"]


@pytest.mark.parametrize("length", [5, 1100])
def test_a_result_for_each_row_keeps_order_and_exactness(run, random, launched, length):
    text = with_along("""
      (let ((total (array-fold + 7 x)))
        (array-map (lambda (line total) (+ (offset line) total))
                   (array-fold then (make-line 3 5) (array-map make-line x (along total)))
                   total))""")
    x = random.integers(1, 1000, (9, length))
    total, expected = 7 + x.sum(1), np.full(9, 5)
    for column in x.T:
        expected = (expected * column + total) % 65521
    assert_array_equal(run(text, x=x), expected + total)
    assert launched == ["rows"]


def test_sibling_folds_share_a_launch(run, random, launched):
    x = random.integers(-99, 99, (6, 40), "i")
    found = run("(array-map - (array-fold max -100 x) (array-fold min 100 x))", x=x)
    assert_array_equal(found, np.ptp(x, axis=1))
    assert launched == ["rows"]


@pytest.mark.parametrize(
    ("totals", "expected"),
    [
        ("(array-replicate (array-fold + 0 x) 0 6)", lambda x: x.sum(1)[None]),
        ("(along (array-reverse (array-fold + 0 x)))", lambda x: x.sum(1)[::-1, None]),
        ("(array-reverse (along (array-fold + 0 x)))", lambda x: x.sum(1)[::-1, None]),
        ("(along (array-fold + 0 (array-transpose x)))", lambda x: x.sum(0)[:, None]),
        ("(along (array-fold-left - 0 x))", lambda x: -x.sum(1)[:, None]),
        (
            "(let ((t (along (array-fold + 0 x)))) (array-map + t (array-reverse t)))",
            lambda x: (x.sum(1) + x.sum(1)[::-1])[:, None],
        ),
        (
            "(array-reshape (array-replicate (array-fold + 0 (array-reshape x '(4 9))) 0 9) '(6 6))",
            lambda x: np.tile(x.reshape(4, 9).sum(1), 9).reshape(6, 6),
        ),
        ("(array-transpose (along (array-fold + 0 x)))", lambda x: x.sum(1)[None]),
    ],
)
def test_a_total_that_other_rows_need_is_stored(run, random, launched, totals, expected):
    x = random.integers(-99, 99, (6, 6))
    assert_array_equal(run(with_along(f"(array-map - x {totals})"), x=x), x - expected(x))
    assert len(launched) == 2


@pytest.mark.parametrize(
    ("totals", "length"),
    [
        ("(array-transpose (array-replicate (array-fold + 0 x) 0 6) '(1 2 0))", 6),
        ("(array-reshape (array-replicate (array-reshape (array-fold + 0 x) '(6 1)) 1 6) '(2 3 6))", 6),
        ("(array-reshape (along-9 (array-fold + 0 (array-reshape x '(4 9)))) '(2 3 6))", 9),
    ],
)
def test_a_total_reaches_its_row_by_any_views(run, random, launched, totals, length):
    x = random.integers(-99, 99, (2, 3, 6))
    found = run(f"(let ((along-9 (lambda (a) (array-replicate a 1 9)))) (array-map - x {totals}))", x=x)
    assert_array_equal(found, x - x.reshape(-1, length).sum(1).repeat(length).reshape(x.shape))
    assert launched == ["rows"]


def test_totals_that_are_turned_on_the_way_meet_the_right_elements(run, random):
    x, w = random.integers(-99, 99, (2, 3, 6)), random.integers(-99, 99, (3, 2))
    totals = "(array-transpose (array-replicate (array-map - (array-transpose (array-fold + 0 x)) w) 0 6))"
    assert_array_equal(run(f"(array-map - x {totals})", x=x, w=w), x - (x.sum(2) - w.T)[..., None])


def test_the_totals_of_several_folds_are_brought_together_before_a_last_one(run, random, launched):
    x = random.integers(-99, 99, (6, 40), "i")
    found = run("(array-sum (array-map - (array-fold max -100 x) (array-fold min 100 x)))", x=x)
    assert found == np.ptp(x, axis=1).sum()
    assert launched == ["rows", "fold_long"]


def test_scans_share_a_launch_with_folds(run, random, launched):
    """Nothing is divided by what lanes past the end of a row hold."""
    text = with_along("""
      (let ((before (array-map offset (array-prescan then (make-line 1 5) (array-map make-line x x))))
            (shares (array-map quotient (along (array-fold + 0 x)) (array-scan + 0 x))))
        (array-map + before shares (along (array-fold max 0 shares))))""")
    lengths = [2, 7, 130, 257, 1100]
    for length in lengths:
        x = random.integers(1, 1000, (5, length))
        before = np.full(x.shape, 5)
        for k in range(1, length):
            before[:, k] = (before[:, k - 1] + 1) * x[:, k - 1] % 65521
        shares = x.sum(1, keepdims=True) // x.cumsum(1)
        assert_array_equal(run(text, x=x), before + shares + shares.max(1, keepdims=True))
    assert launched == ["rows"] * len(lengths)


def test_rows_too_long_for_registers_are_read_again(run, random, launched):
    text = with_along("""
      (let ((least (along (array-fold min 1000 x))))
        (array-map (lambda (x line) (- x (offset line)))
                   x (along (array-fold then (make-line 3 5) (array-map make-line x least)))))""")
    x = random.integers(2, 1000, (2, 16383))
    expected = np.full(2, 5)
    for column in x.T:
        expected = (expected * column + x.min(1)) % 65521
    assert_array_equal(run(text, x=x), x - expected[:, None])
    assert launched == ["rows"]


@pytest.mark.parametrize("length", [2, 9])
def test_a_last_fold_has_rows_of_its_own_length(run, random, length):
    x, y = random.integers(-99, 99, (3, length)), random.integers(-99, 99, (3, 5))
    found = run(with_along("(array-fold + 0 (array-map + x (along (array-fold + 0 y))))"), x=x, y=y)
    assert_array_equal(found, x.sum(1) + length * y.sum(1))


def test_an_element_that_fails_spares_the_other_rows(scheme):
    scheme("""(define x (list->array 's64 '((2 4) (1 -1))))
              (define shares (array-map quotient x (array-replicate (array-fold + 0 x) 1 2)))""")
    with pytest.raises(SchemeError, match=r"quotient: division of -?1 by zero"):
        scheme("(array-force shares)")
    assert scheme("(array->list (array-row shares 0))") == "(0 0)"


def _spread(random, text, totals, shape):
    """Totals brought to a shape by random views, which may or may not leave each in its own row."""
    count = np.prod(shape) // totals.size
    if random.random() < 0.2:
        text, totals = f"(array-reshape {text} '({totals.size} 1))", totals.reshape(-1, 1)
    elif random.random() < 0.2:
        text, totals = f"(array-transpose {text})", totals.T
    axis = random.integers(totals.ndim + 1)
    text, totals = f"(array-replicate {text} {axis} {count})", np.stack([totals] * count, axis)
    order = [*(each for each in range(totals.ndim) if each != axis), axis]
    order = random.permutation(order) if random.random() < 0.2 else order
    text = f"(array-transpose {text} '({' '.join(map(str, order))}))"
    return f"(array-reshape {text} '({' '.join(map(str, shape))}))", totals.transpose(order).reshape(shape)


@pytest.mark.parametrize("seed", seeds(4))
def test_random_passes(run, seed):
    random = np.random.default_rng(seed)
    shape = (*random.integers(1, 4, 2), random.choice([1, 3, 6, 70, 300]))
    arrays, bindings = {"x": random.integers(-9, 9, shape)}, []
    for name in "abc":
        (first, second), way = random.choice(list(arrays), 2), random.integers(4)
        source = arrays[first]
        if way == 0:
            text, found = f"(array-scan max -5 {first})", np.maximum.accumulate(source, -1).clip(-5)
        elif way == 1:
            flat = f"(array-reshape {first} '({shape[0]} {shape[1] * shape[2]}))"
            text, found = _spread(random, f"(array-fold + 1 {flat})", 1 + source.sum((1, 2)), shape)
        else:
            text, found = _spread(random, f"(array-fold + 1 {first})", 1 + source.sum(-1), shape)
        bindings.append(f"({name} (array-map - {second} {text}))")
        arrays[name] = arrays[second] - found
    text = f"(let* ({' '.join(bindings)}) (array-map + b c))"
    assert_array_equal(run(text, x=arrays["x"]), arrays["b"] + arrays["c"], text)


def test_remainders_of_bytes_compile_though_they_crash_some_optimisers(run):
    text = """(array-map (lambda (v t)
                           (let ((a (+ 1 (bitwise-and v 3))) (b (bitwise-and v 255))
                                 (c (+ 1 (bitwise-and t 3))) (d (bitwise-and t 255)))
                             (- (modulo (+ (* b c) d) 65521) (modulo (* a c) 65521))))
                         x (array-replicate (array-fold min 50 x) 1 4))"""
    found = run(text, x=np.arange(1, 9, dtype="i1").reshape(2, 4))
    assert found.tolist() == [[-1, -1, -1, 7], [11, 11, 11, 19]]


def test_a_root_that_is_not_real_is_the_error_whatever_its_nan_leads_to(run):
    from schemecu.values.errors import SchemeError

    text = """(array-map (lambda (x total) (array-ref a 0 (->s64 (sqrt total))))
                a (array-expand (array-sum a 1) 1))"""
    a = np.ones((9, 40), "f")
    assert_array_equal(run(text, a=a), a)
    a[7] = -1
    with pytest.raises(SchemeError, match="sqrt"):
        run(text, a=a)


SQUARES = "(array-map (lambda (x) (* x x)) a)"
ROOTS = {
    "of totals": f"""(array-map (lambda (x s) (/ x (sqrt (+ (/ s n) e))))
                       a (array-expand (array-fold + start {SQUARES}) 1))""",
    "of a loop's variable": """(array-generate (array-shape a)
                                 (lambda (i j)
                                   (do ((k 1 (+ k 1)) (s start (+ s (square (array-ref a i (- k 1))))))
                                       ((> k (columns a)) (/ (array-ref a i j) (sqrt (+ (/ s n) e)))))))""",
}


@pytest.mark.parametrize("way", ROOTS)
def test_a_root_is_waited_for_only_if_the_captured_signs_allow_a_complex_one(run, random, capfd, way):
    from schemecu.values.errors import SchemeError

    a, given = random.random((9, 40)), {"n": 40, "e": 1e-3, "start": 0.0}
    text = f"(let ((f (lambda () (array-force {ROOTS[way]})))) (array-plan f) (flush-output-port) (f))"
    assert_allclose(run(text, a=a, **given), a / np.sqrt((a * a).mean(1, keepdims=True) + 1e-3))
    assert capfd.readouterr().out.splitlines()[1].split()[:2] == ["1", "0"]
    for name in given:
        with pytest.raises(SchemeError, match="sqrt"):
            run(text, a=a, **given | {name: type(given[name])(-99)})
    with pytest.raises(SchemeError, match="sqrt"):
        run(text.replace("(* x x)", "(* x -1)").replace("square", "-"), a=a, **given)
