"""Contractions with an `if` around the product."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from schemecu.values.errors import SchemeError

pytestmark = pytest.mark.usefixtures("tiled")

PRODUCT = "(* (array-ref a i k) (array-ref b j k))"
FOLDS = {
    "sum": "(array-sum (array-generate length (lambda (k) TERM)))",
    "loop": "(do ((k 0 (+ k 1)) (s 0.0 (+ s TERM))) ((= k length) s))",
}
I, J, K = np.indices((20, 33, 40))  # noqa: E741


def program(term, fold="sum"):
    element = FOLDS[fold].replace("TERM", term.replace("PRODUCT", PRODUCT))
    return f"(array-generate (list (rows a) (rows b)) (lambda (i j) {element}))"


@pytest.fixture
def operands(random):
    """Small whole numbers, whose sums are exact."""
    return [random.integers(1, 9, (rows, 40)).astype("f") for rows in (20, 33)]


@pytest.mark.parametrize(
    ("fold", "term", "mask"),
    [
        ("sum", "(if (<= k i) PRODUCT 0.0)", K <= I),
        ("loop", "(if (<= k i) PRODUCT 0.0)", K <= I),
        ("sum", "(cond ((> k j) 0.0) ((< j i) 0.0) (else PRODUCT))", (K <= J) & (J >= I)),
        ("sum", "(* (array-ref a i k) (if (< k i) (array-ref b j k) 0.0))", K < I),
    ],
)
def test_a_masked_product_is_tiled(run, operands, launched, fold, term, mask):
    a, b = operands
    assert_array_equal(run(program(term, fold), a=a, b=b, length=40), (a[:, None] * b * mask).sum(2))
    assert launched[0] == "contraction"


@pytest.mark.parametrize("fold", FOLDS)
def test_masked_operands_may_be_anything(run, operands, launched, fold):
    a, b = operands
    a[3, 4], a[5, 30], a[7, 2], b[2, 10], b[4, 39] = np.nan, np.inf, np.inf, -np.inf, np.nan
    expected = np.where(K <= I, a[:, None] * b, 0).sum(2)
    assert_array_equal(run(program("(if (<= k i) PRODUCT 0.0)", fold), a=a, b=b, length=40), expected)
    assert launched[0] == "contraction"


@pytest.mark.parametrize(
    ("fold", "term"),
    [
        ("sum", "(if (< k n) PRODUCT 0.0)"),
        ("loop", "(if (< k n) PRODUCT 0.0)"),
        ("sum", "(if (>= k n) 0.0 PRODUCT)"),
        ("sum", "(if (<= k (- n 1)) PRODUCT 0.0)"),
        ("sum", "(if (> (+ k 1) n) 0.0 PRODUCT)"),
    ],
)
def test_an_idle_test_changes_no_kernel(run, operands, launched, monkeypatch, fold, term):
    from schemecu.arrays.kernels.fitting import _TENSOR_TYPES
    from schemecu.device import current

    limits = current.runtime().device.limits
    if limits.shared_bytes < 160 << 10:
        pytest.skip("the tiles need more shared memory")
    monkeypatch.setitem(_TENSOR_TYPES, limits.capability, _TENSOR_TYPES[90])
    a, b = operands
    for n, skeleton in ((40, "product"), (39, "contraction"), (50, "product"), (0, "contraction")):
        launched.clear()
        assert_array_equal(run(program(term, fold), a=a, b=b, length=40, n=n), a[:, :n] @ b[:, :n].T)
        assert launched[0] == skeleton


@pytest.mark.parametrize("fold", FOLDS)
def test_a_test_that_protects_a_load_stays(run, operands, launched, fold):
    a, b = operands
    text = program("(if (< k n) PRODUCT 0.0)", fold)
    assert_array_equal(run(text, a=a, b=b, length=40, n=30), a[:, :30] @ b[:, :30].T)
    launched.clear()
    assert_array_equal(run(text, a=a, b=b, length=45, n=40), a @ b.T)
    assert not {"contraction", "product"} & set(launched)
    with pytest.raises(SchemeError, match="index 40 is out of range"):
        run(text, a=a, b=b, length=45, n=41)


def test_a_test_that_protects_a_division_stays(run, operands):
    a, b = operands
    term = "(if (= k 0) 0.0 (* (array-ref a i (quotient 39 k)) (array-ref b j k)))"
    expected = a[:, 39 // np.arange(1, 40)] @ b[:, 1:].T
    assert_array_equal(run(program(term), a=a, b=b, length=40), expected)


def test_a_test_that_protects_a_root_stays(run, operands):
    a, b = operands
    term = "(let ((x (array-ref a i k))) (if (> x 0) (* (sqrt x) (array-ref b j k)) 0.0))"
    signed = np.where(a > 4, a * a, -a)
    assert_array_equal(run(program(term), a=signed, b=b, length=40), (a * (a > 4)) @ b.T)


def test_a_masked_element_may_have_failed(run, operands):
    a, b = operands
    lower = "(array-generate '(20 40) (lambda (i k) (array-ref full i (if (<= k i) k -1))))"
    text = f"(let ((a {lower})) {program('(if (<= k i) PRODUCT 0.0)')})"
    assert_array_equal(run(text, full=a, b=b, length=40), np.tril(a) @ b.T)


def test_a_masked_loop_in_order(run, operands):
    a, b = operands
    loop = f"(do ((k 0 (+ k 1)) (s 0.0 (- (if (<= k i) {PRODUCT} 0.0) s))) ((= k 40) s))"
    text = f"(array-generate '(20 33) (lambda (i j) {loop}))"
    assert_array_equal(run(text, a=a, b=b), (np.tril(a) * (-1) ** np.arange(1, 41)) @ b.T)


def test_a_test_that_says_whether_an_index_is_set_stays(run, operands, launched):
    a, b = operands
    term = "(let ((at (and (<= k i) (- 39 k)))) (if at (* (array-ref a i at) (array-ref b j k)) 0.0))"
    assert_array_equal(run(program(term), a=a, b=b, length=40), np.tril(a[:, ::-1]) @ b.T)
    assert "contraction" not in launched
