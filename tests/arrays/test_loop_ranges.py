"""A loop in f32 has the range of f64, whether it stays in its thread, is shared, or runs in tiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SIZES = np.array([1e30, 1e-30, 1, 0, 1e19, 1e-22], "f")[:, None]


def loop(update, start="0.0", result="s"):
    return f"(do ((k 0 (+ k 1)) (s {start} {update})) ((= k (columns a)) {result}))"


def generated(run, shape, body, **given):
    """On the device, and on the host."""
    indices = "i j"[: 2 * len(shape) - 1]
    body = body.replace("X", "(array-ref a i k)").replace("Y", "(array-ref b j k)")
    procedure, extents = (
        f"(lambda ({indices}) {body})",
        f"(list {' '.join(['(rows a)', '(rows b)'][: len(shape)])})",
    )
    # The host is slow, so it tries the first and last columns alone.
    calls = "(list (f i 0) (f i (- (rows b) 1)))" if shape[1:] else "(f i)"
    host = f"""(let ((f {procedure}))
                 (do ((i (- (rows a) 1) (- i 1)) (all '() (cons {calls} all))) ((< i 0) all)))"""
    found = run(f"(array-generate {extents} {procedure})", **given)
    assert found.dtype == np.float32
    with np.errstate(over="ignore"):
        return found[:, [0, -1]] if shape[1:] else found, np.array(run(host, **given), "f")


@pytest.mark.parametrize(
    "body",
    [
        f"(sqrt {loop('(+ s (square X))')})",
        f"(sqrt {loop('(max s (square X))')})",
        f"(sqrt {loop('(+ s (abs X))', result='(* s s)')})",
        f"(/ {loop('(+ s (* 1e8 X))')} 1e9)",
        f"(let ((top {loop('(+ s (square X))')})) {loop('(+ s (if (= top 0) 0.0 (/ (square X) top)))')})",
        "(let ((s 0.0)) (do ((k 0 (+ k 1))) ((= k (columns a)) (sqrt s)) (set! s (+ s (* X X)))))",
        loop("(+ s (* (if (odd? k) -1 1) (square (array-ref a i 0))))"),
    ],
)
def test_a_shared_loop_gives_what_a_short_one_would(run, random, launched, body):
    for length in 4, 64:
        a = (SIZES * random.integers(1, 3, (6, length))).astype("f")
        a[:, 0] = 2.0 ** np.array([100, -100, 0, -140, 63, -70])
        assert_allclose(*generated(run, (6,), body, a=a), rtol=1e-5, atol=1.2e-38)
    assert {"fold_short", "rows"} & {*launched}


@pytest.mark.parametrize(
    "body",
    [
        f"(sqrt {loop('(+ s (square (- X Y)))')})",
        f"(max 0.0 (+ (* (array-ref b j 0) {loop('(+ s (* X Y))')}) 1e-30))",
        f"(sqrt {loop('(min s (square (- X Y)))', '+inf.0')})",
        f"(sqrt {loop('(+ s (* X Y) (abs (* Y X)))')})",
        f"(sqrt {loop('(+ (* 0.5 s) (* X Y))')})",
        f"(/ {loop('(+ s (* X Y))')} (+ 1e-37 {loop('(+ s (* (abs X) Y))')}))",
    ],
)
@pytest.mark.usefixtures("tiled")
def test_a_tiled_loop_does_too(run, random, launched, body):
    a = (np.tile(SIZES, (3, 1)) * random.uniform(1, 2, (18, 12))).astype("f")
    b = random.uniform(3, 4, (16, 12)).astype("f") * np.geomspace(1e-25, 1e25, 16, dtype="f")[:, None]
    assert_allclose(*generated(run, (18, 16), body, a=a, b=b), rtol=1e-5, atol=1.2e-38)
    assert {"contraction", "product"} & {*launched}


@pytest.mark.usefixtures("tiled")
def test_a_plain_product_is_never_retried(run, monkeypatch):
    monkeypatch.delattr("schemecu.arrays.staging.folds.unless_retried")
    a = np.tile(np.array([[0], [np.inf], [np.nan], [2]], "f"), (4, 9))
    assert_array_equal(*generated(run, (16, 16), loop("(+ s (* X Y))"), a=a, b=np.ones_like(a)))


def test_infinities_and_nans_in_the_data_come_through(run):
    a = np.ones((3, 64), "f")
    a[0, 5], a[1, 9] = np.inf, np.nan
    assert_array_equal(*generated(run, (3,), f"(sqrt {loop('(+ s (square X))')})", a=a))
