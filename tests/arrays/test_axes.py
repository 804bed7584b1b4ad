"""Broadcasting, slices with steps, and the operations that take an axis, against NumPy."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("text", "model", "dtype", "rank", "also"),
    [
        ("(array-map * a 0.5)", lambda a: a * 0.5, "f4", 2, "rows"),
        ("(array-map - a (array-sum a 0))", lambda a: a - a.sum(0), "f8", 3, "rows"),
        (
            "(array-map - (array-expand (array-sum a -1) 1) a)",
            lambda a: a.sum(-1)[:, None] - a,
            "f4",
            2,
            "compiled",
        ),
        ("(array-map * (array-expand a 1) (array-expand a 0))", lambda a: np.outer(a, a), "i8", 1, "inside"),
        ("(array-sum a '(2 0))", lambda a: a.sum((0, 2)), "i2", 3, "inside"),
        ("(array-sum a '())", lambda a: a.sum(()), "i8", 1, None),
        ("(array-sum (array-map > a 0))", lambda a: (a > 0).sum(), "f4", 2, "rows"),
        ("(array-scan + 0 a -3)", lambda a: a.cumsum(0), "i8", 3, "inside"),
        ("(array-fold-left - 0.0 a 0)", lambda a: -a.sum(0), "f8", 2, None),
        ("(array-sort-indices a 0)", lambda a: a.argsort(0, kind="stable"), "f4", 2, None),
        (
            "(array-concatenate -1 a (array-map - a))",
            lambda a: np.concatenate([a, -a], -1),
            "f4",
            3,
            "inside",
        ),
        ("(array-concatenate 1 a a a a a)", lambda a: np.concatenate([a] * 5, 1), "u1", 2, None),
        ("(array-transpose a '(0 -1 -2))", lambda a: a.mT, "i2", 3, "inside"),
        ("(array-reshape a '(1 -1))", lambda a: a.reshape(1, -1), "u1", 2, "inside"),
    ],
)
def test_against_numpy(text, model, dtype, rank, also, agrees, samples):
    for a in samples(dtype, rank):
        agrees(text, model(a), also, a=a)


def test_slices(agrees, samples, random):
    for a in samples("i4", 2):
        low, high = sorted(random.integers(0, a.shape[1] + 1, 2).tolist())
        for start, end, step in (low, high, 1), (low, high, 3), (high - 1, low - 1, -2):
            expected = a[:, list(range(start, end, step))]
            agrees(
                "(array-slice a start end step -1)", expected, "inside", a=a, start=start, end=end, step=step
            )


def test_one_procedure_broadcasts_whatever_it_captures(agrees):
    for shapes in [(2, 3), (2, 3)], [(2, 1), (2, 3)], [(2, 3), (2, 3)], [(1, 3), (0, 1)]:
        a, b = (np.arange(np.prod(shape)).reshape(shape) for shape in shapes)
        agrees("(array-map + a b)", a + b, "inside", a=a, b=b)


def test_ragged_arrays_have_their_innermost_axis(scheme):
    scheme("(define rows (list->ragged-array 's64 '((3 1) () (5))))")
    assert scheme("(array->list (array-sum rows 1))") == "(4 0 5)"
    assert scheme("(array->list (array-map array-fill (array-lengths rows) 7))") == "((7 7) () (7))"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-slice rows 0 1 1 -1)", "((3) (5))"),
        ("(array-slice rows 0 1 1 -2)", "((3 1))"),
        ("(array-roll rows 1 -1)", "((1 3) (5))"),
        ("(array-concatenate 1 rows rows)", "((3 1 3 1) (5 5))"),
        ("(array-expand rows -1)", "(((3) (1)) ((5)))"),
    ],
)
def test_an_axis_means_the_same_when_a_ragged_array_is_rearranged(text, expected, scheme):
    scheme("(define rows (list->ragged-array 's64 '((3 1) (5))))")
    assert scheme(f"(array->list {text})") == expected


def test_groups_of_rows_have_their_rows_axes(scheme):
    scheme("(define groups (array-split (list->array 's64 '((1 2) (5 6) (3 4))) #s64(1 2)))")
    assert scheme("(array->list (array-mean groups 1))") == "((1.0 2.0) (4.0 5.0))"
    assert scheme("(array->list (array-sum groups '(1 2)))") == "(3 18)"
    assert scheme("(array->list (array-sort groups -2))") == "(((1 2)) ((3 4) (5 6)))"


def test_a_ratio_that_meets_floats_may_start_a_fold_or_be_a_boundary(agrees):
    a = np.arange(6, dtype="f4").reshape(2, 3)
    agrees("(array-fold + 1/2 a)", a.sum(1) + 0.5, "inside", a=a)
    agrees("(array-scan + 1/2 a)", a.cumsum(1) + 0.5, "inside", a=a)
    shifted = np.pad(a[:, 1:], ((0, 0), (0, 1)), constant_values=0.5)
    agrees("(array-stencil (lambda (at) (at 0 1)) 1/2 a)", shifted, "inside", a=a)
    agrees("(array-quantile a '(1/4 1/2))", np.quantile(a, [0.25, 0.5]).astype("f4"), "inside", a=a)


def test_broadcast_totals_stay_in_their_rows_kernel(run, launched):
    a = np.ones((300, 64), np.float32)
    assert (run("(array-map / a (array-expand (array-sum a 1) 1))", a=a) == 1 / 64).all()
    assert launched == ["rows"]


@pytest.mark.parametrize(
    ("text", "on_host", "inside"),
    [
        ("(array-map + m v)", "array-map: the shapes (2 3) and (2) disagree", None),
        ("(array-map + (array-expand v 1) v)", "array-map: the shapes (2 1) and (2) disagree", None),
        (
            "(array-sum m 2)",
            "array-sum: there is no axis 2 in the shape (2 3)",
            "no axis 2 in an array of rank 2",
        ),
        ("(array-sum m '(0 -2))", "array-sum: (0 -2) names an axis of", None),
        ("(array-expand m -4)", "array-expand: there is no place for an axis -4", None),
        ("(array-slice m 0 1 0)", "array-slice: the step is 0", None),
        ("(array-slice m 3 0 -1 1)", "array-slice: 3 down to 0 is out of range", None),
        ("(array-reshape m '(-1 4))", "the shapes (2 3) and (-1 4) disagree", None),
        ("(array-concatenate 1 m (array-transpose m))", "the shapes (2 3) and (3 2) disagree", None),
        ("(array-sum (array-rows m) 0)", "array-sum: a ragged array has only its innermost rows", None),
    ],
)
def test_errors_show_both_sides_at_their_line(text, on_host, inside, scheme, failure):
    scheme("(define m (array-fill '(2 3) 1)) (define v (array-iota 2))")
    error = failure(f"(list\n{text})")
    assert on_host in error.message
    assert error.position.line == 2
    error = failure(f"(array-force (array-generate 1 (lambda (i)\n(array-size {text}))))")
    assert (inside or on_host) in error.message
    assert error.position.line == 2
