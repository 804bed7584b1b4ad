"""The part of `(schemecu numeric)` that is written in Scheme, against NumPy.

Each case runs on the host and in one other place. Set SCHEMECU_TEST_SEEDS to a number to try that many arrays
in all of them.
"""

import numpy as np
import pytest

from tests.seeds import ASKED

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def histogram(a):
    return np.histogram(a, 7, (-1.75, 1.75))[0]


GROUPS = """(let-values (((keys rows) (array-group a (array-iota (array-size a)))))
              (array-concatenate 0 keys (array-lengths rows) (array-flatten rows)))"""


def groups(a):
    return np.concatenate([*np.unique(a, return_counts=True), a.argsort(stable=True)])


# An expression, NumPy's, the type and rank of `a`, its least extent, and the other place.
CASES = [
    ("(array- 1 (array/ a 2) a)", lambda a: 1 - a / 2 - a, "i4", 2, 0, None),
    ("(array-mean a)", np.mean, "i1", 2, 0, "rows"),
    ("(array-mean a '(0 2))", lambda a: a.mean((0, 2)), "f4", 3, 0, None),
    ("(array-variance a)", np.var, "f4", 2, 0, "compiled"),
    ("(array-variance a 0)", lambda a: a.var(0), "f8", 2, 0, None),
    ("(array-max a -1)", lambda a: a.max(-1), "i2", 2, 1, None),
    ("(array-min a)", np.min, "f4", 3, 1, "inside"),
    ("(array-argmax a)", np.argmax, "f4", 2, 1, "rows"),
    ("(array-argmin a 1)", lambda a: a.argmin(1), "u8", 3, 1, None),
    ("(array-any (array-map > a 2) 0)", lambda a: (a > 2).any(0), "f4", 2, 0, None),
    ("(array-every a)", np.all, "f8", 1, 0, "inside"),
    ("(array-roll a '(1 -7) '(0 -1))", lambda a: np.roll(a, (1, -7), (0, -1)), "i4", 3, 0, "inside"),
    ("(array-roll a 3)", lambda a: np.roll(a, 3), "u1", 2, 0, None),
    (
        "(array-pad a '((1 0) (2 9)) 'mirror)",
        lambda a: np.pad(a, ((1, 0), (2, 9)), "reflect"),
        "f4",
        2,
        1,
        None,
    ),
    ("(array-pad a '(1 2) 7)", lambda a: np.pad(a, (1, 2), constant_values=7), "u1", 2, 0, "inside"),
    ("(array-linspace -1 1/2 (array-size a))", lambda a: np.linspace(-1, 0.5, a.size), "u1", 1, 1, None),
    ("(array-quantile a 0.3)", lambda a: np.quantile(a, 0.3), "f8", 2, 1, None),
    ("(array-quantile a '(0 0.6 1) 0)", lambda a: np.quantile(a, [0, 0.6, 1], 0), "i4", 2, 1, None),
    ("(array-histogram a 7 -1.75 1.75)", histogram, "f4", 2, 0, "compiled"),
    ("(array-unique a)", np.unique, "f8", 2, 0, None),
    ("(array-search-sorted (array-sort a) a)", lambda a: np.sort(a).searchsorted(a), "f8", 1, 0, None),
    (GROUPS, groups, "f8", 1, 0, None),
    ("(array-dot a a)", lambda a: a @ a, "f4", 1, 0, "rows"),
    ("(array-matmul a (array-transpose a '(0 2 1)))", lambda a: a @ a.mT, "f8", 3, 0, "inside"),
    ('(array-einsum "ij,ik,lk->lj" a a a)', lambda a: np.einsum("ij,ik,lk->lj", a, a, a), "i8", 2, 0, None),
    ("(array-variance a -2)", lambda a: a.var(-2), "c8", 3, 0, None),
    ("(array-mean a -1)", lambda a: a.mean(-1, "f4"), "f2", 2, 0, None),
    ("(array-median a -1)", lambda a: np.median(a.astype("f4"), -1), "f2", 2, 1, None),
    ("(array-matmul (array-transpose a) a)", lambda a: a.T @ a, "c16", 2, 0, None),
]
# These reach no other code in the engine, and run only with SCHEMECU_TEST_SEEDS.
MORE_CASES = [
    ("(array* (array-map > a 0) a)", lambda a: (a > 0) * a, "f4", 2, 0, None),
    ("(array/ a 2.0 (array-size a))", lambda a: a / 2 / a.size, "f4", 2, 1, None),
    ("(array-mean (array-map > a 0) -1)", lambda a: (a > 0).mean(-1), "i4", 2, 0, None),
    ("(array-variance a '(1 2))", lambda a: a.var((1, 2)), "f4", 3, 0, None),
    ("(array-variance a)", np.var, "i4", 1, 0, None),
    ("(array-max a '(0 1))", lambda a: a.max((0, 1)), "f4", 3, 1, None),
    ("(array-min a 0)", lambda a: a.min(0), "u8", 2, 1, None),
    ("(array-argmin a 0)", lambda a: a.argmin(0), "f8", 2, 1, None),
    ("(array-argmax a -1)", lambda a: a.argmax(-1), "i1", 2, 1, None),
    ("(array-every a 1)", lambda a: a.all(1), "i4", 2, 0, None),
    ("(array-any a)", np.any, "u1", 2, 0, None),
    ("(array-pad a 5 'wrap)", lambda a: np.pad(a, 5, "wrap"), "i2", 2, 1, None),
    ("(array-pad a '((3 1)) 'clamp)", lambda a: np.pad(a, (3, 1), "edge"), "f8", 1, 1, None),
    ("(array-median a -1)", lambda a: np.median(a, -1), "f4", 3, 1, None),
    ("(array-unique (array-map > a 0))", lambda a: np.unique(a > 0), "i4", 1, 0, None),
    ("(array-histogram a 7 -1.75 1.75)", histogram, "i4", 1, 0, None),
    ("(array-dot a (array-transpose a '(0 2 1)))", lambda a: a.dot(a.mT), "f4", 3, 0, None),
    ("(array-matmul (array-sum a 1) a)", lambda a: a.sum(1) @ a, "f8", 2, 0, None),
    ("(array-matmul a (array-sum a '(0 1)))", lambda a: a @ a.sum((0, 1)), "i8", 3, 0, None),
    ('(array-einsum "i,j" a a)', lambda a: np.outer(a, a), "f4", 1, 0, None),
    ('(array-einsum "i,i,j->j" a a a)', lambda a: a @ a * a, "f8", 1, 0, None),
    ('(array-einsum "ii" (array-einsum "ik,jk" a a))', lambda a: (a * a).sum(), "f8", 2, 0, None),
    ('(array-einsum "b...a" a)', lambda a: np.einsum("b...a", a), "u1", 3, 0, None),
] * bool(ASKED)


@pytest.mark.parametrize("case", CASES + MORE_CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_against_numpy(case, agrees, samples):
    text, model, dtype, rank, least, also = case
    for a in samples(dtype, rank, least):
        agrees(text, model(a), also, a=a)


def test_batches_broadcast(agrees, random):
    a, b = random.random((3, 1, 2, 4)), random.random((5, 4, 6))
    agrees("(array-matmul a b)", a @ b, a=a, b=b)


def test_variance_survives_a_large_mean_and_a_wild_first_element(agrees, random):
    a = (1e7 + random.integers(0, 2, (300, 300))).astype("f4")
    agrees("(array-variance a)", np.float32(a.var(dtype="f8")), a=a)
    a[0, 0] = 0
    agrees("(array-variance a)", np.float32(a.var(dtype="f8")), a=a)


def test_a_value_on_an_edge_is_in_the_bin_that_it_starts(agrees):
    for dtype in "f4", "f8":
        a = np.linspace(0, 0.7, 50, dtype=dtype).reshape(5, 10)
        agrees("(array-histogram a 49 0 0.7)", np.histogram(a, 49, (0, 0.7))[0], a=a)


def test_a_float_margin_does_not_round_integers(agrees):
    a = np.array([2**53 + 1])
    agrees("(array-pad a 1 0.0)", np.pad(a, 1), "inside", a=a)


def test_ratios_and_booleans_meet_integers(agrees):
    a = np.arange(3)
    agrees("(array+ (array* a 1/2) #t)", a / 2 + 1, "inside", a=a)


def test_ragged_rows_keep_their_type_and_can_be_searched_for(scheme):
    scheme("(define rows (list->ragged-array 'u8 '((1 3) (2 2 8))))")
    assert scheme("(array-max rows -1)") == "#<array u8 (2) (3 8)>"
    assert scheme("(array->list (array-search-sorted #f64(1 2 3) rows))") == "((0 2) (1 1 3))"


def test_booleans_count_where_no_operand_is_an_array(scheme):
    assert scheme("(list (array+ #t 1) (array* #f 2.5))") == "(2 0.0)"


def test_rolling_along_no_axes_takes_a_vector_as_it_is_at_the_call(scheme):
    text = "(let* ((v (u8vector 1 2)) (a (array-roll v 1 '()))) (u8vector-fill! v 0) (array->list a))"
    assert scheme(text) == "(1 2)"


def test_eval_takes_array_operations_as_operands(scheme):
    assert scheme("(eval '(list (array-size (array-transpose #u8(1 2)))) (interaction-environment))") == "(2)"


def test_groups(scheme):
    scheme("""(define (groups keys items)
                (let-values (((distinct rows) (array-group keys items)))
                  (list distinct (array->list (array-mean rows 1)))))""")
    assert scheme("(groups (s64vector 5 1 5) (f64vector 1 2 4))") == "(#<array s64 (2) (1 5)> (2.0 2.5))"
    assert scheme('(groups #("b" "a" "b") (f64vector 1 2 4))') == '(#("a" "b") (2.0 2.5))'
    assert scheme("(cadr (groups (s64vector) (f64vector)))") == "()"


def test_random_arrays_are_the_hosts_numbers_and_have_their_distribution(run):
    count = 40_000
    normal = run("(array-random-normal 3 (list 2 n))", n=count // 2).ravel()
    on_host = run("(map (lambda (i) (random-normal-at 3 i)) (iota n))", n=count)
    np.testing.assert_allclose(normal, on_host, 3e-15, 1e-15)
    assert run("(array-random-normal 3 n 'f32)", n=count) == pytest.approx(normal, abs=2e-6)
    assert [normal.mean(), normal.var(), (normal**4).mean() / 3] == pytest.approx([0, 1, 1], abs=0.04)
    assert abs(np.corrcoef(normal, run("(array-random-normal 4 n)", n=count))[0, 1]) < 0.02
    uniform = run("(array-cast (array-random 3 n 'bf16) 'f64)", n=count)
    assert (uniform.min(), uniform.max(), uniform[1]) == (
        0,
        255 / 256,
        run("(random-at 3 1)") * 256 // 1 / 256,
    )
    counts = np.bincount(run("(array-random-integers 3 n 5)", n=count))
    assert counts == pytest.approx([count / 5] * 5, rel=0.05)
    order = run("(array-random-permutation 3 500)")
    assert sorted(order) == list(range(500))
    assert abs(np.corrcoef(order, range(500))[0, 1]) < 0.15


def test_a_repeated_call_is_of_its_own_operands(run, random):
    """One place in the program, with arrays that are alike but for what a template must not mix up."""
    text = """(let ((b (if (zero? turned) a (array* 2 (array-transpose a)))))
                (list (array-matmul a b) (array-einsum "ij,jk->kij" a b) (array-mean b axis)))"""
    for size, turned, axis in [(3, 0, 0), (3, 1, 0), (3, 1, 1), (1, 0, 1)] * 2:
        a = random.random((size, size))
        b = 2 * a.T if turned else a
        expected = a @ b, np.einsum("ij,jk->kij", a, b), b.mean(axis)
        for found, wanted in zip(run(text, a=a, turned=turned, axis=axis), expected, strict=True):
            np.testing.assert_allclose(found, wanted)


def test_the_library_keeps_its_lists_in_a_parallel_loop(run):
    text = """(let ((out (make-mutable-array 'f64 '(2 4))))
                (parallel-for ((i 0 2))
                  (let ((product (array-matmul (array-roll m '(1 1) '(0 1)) (array/ (array-row m i) 2))))
                    (array-copy! (array-view out i (+ i 1)) (array-pad product 1 'wrap))))
                (array-force out))"""
    m = np.array([[1.0, 2, 3], [4, 6, 5]])
    expected = [np.pad(np.roll(m, (1, 1), (0, 1)) @ (row / 2), 1, "wrap") for row in m]
    np.testing.assert_allclose(run(text, m=m), expected)


def test_each_of_two_like_calls_fails_at_its_own_line(scheme, failure):
    scheme("(define m (array-fill '(2 2) 4611686018427387904))")
    for line in 1, 2, 2:
        error = failure("\n" * (line - 1) + "(array-force (array-matmul m (array-fill '(2 2) 1)))")
        assert error.position.line == line


@pytest.mark.parametrize(
    ("text", "skeletons"),
    [
        ("(array-variance (array-reshape a -1))", ["fold_long"]),
        ("(array-variance a -1)", ["rows"]),
        ("(array-mean a '(0 1))", ["fold_strided"]),
        ("(array-matmul a (array-row a 0))", ["contraction"]),
        ('(array-einsum "bik,bjk->bij" a a)', ["contraction"]),
    ],
)
def test_one_pass(text, skeletons, run, launched):
    run(text, a=np.ones((8, 64, 64), "f4"))
    assert [name.replace("product", "contraction") for name in launched[:1]] == skeletons
    assert len(launched) <= 2


def test_a_chain_of_thin_products_is_not_cut_at_their_terms(scheme):
    scheme("""(define w (array-force (array-fill '(4 4) 0.25)))
              (define (steps x n) (if (zero? n) x (steps (array+ (array-matmul x w) 1.0) (- n 1))))""")
    plan = scheme("(with-output-to-string (lambda () (array-plan (lambda () (steps w 40)))))")
    assert "array-sum" in plan
    assert "array-broadcast" not in plan


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("(array-matmul m m)", "array-matmul: the shapes (2 3) and (2 3) disagree"),
        ("(array-dot m (array-expand m 0))", "array-dot: the shapes (2 3) and (1 2 3) disagree"),
        ('(array-einsum "ij,jk" m m)', "array-einsum: the shapes (2 3) and (2 3) disagree: j is 3 and 2"),
        ('(array-einsum "ijk" m)', '"ijk" has 3 letters, and its array has rank 2'),
        ('(array-einsum "ij,jk" m)', "there are letters for 2 arrays, and 1 are given"),
        ('(array-einsum "ij->k" m)', "the result has the letter k, and no array does"),
        ('(array-einsum "i1" m)', '"1" is not a letter'),
        ("(array-mean m 2)", "array-mean: there is no axis 2 in the shape (2 3)"),
        ("(array-mean '(1 2))", "array-mean: expected an array"),
        ("(array-argmax (f32vector))", "array-argmax: there is no element to choose"),
        ("(array-max (c64vector 1))", "array-max: complex numbers have no order"),
        ("(array-roll m 1 2)", "array-roll: there is no axis 2"),
        ("(array-pad m '((1) (1) (1)) 0)", "array-pad: there are widths for 3 axes, and the shape is (2 3)"),
        ("(array-pad m 1 'edge)", "array-pad: expected clamp, mirror, wrap or an element"),
        ("(array-quantile m 50)", "array-quantile: expected a share from 0 to 1, got 50"),
        ("(array-histogram m 4 1 0)", "array-histogram: expected a finite range"),
        ("(array-histogram m 4 'low 1)", "array-histogram: expected a real number"),
        ("(array-histogram (f32vector 1) 100 1 1.000001)", "100 bins from 1.0 to 1.000001 are too narrow"),
        ("(array-pad m 1 0.5)", "array-pad: the boundary 0.5 is not of the elements' kind"),
        ("(array-linspace m 1 2)", "array-linspace: expected numbers as the two ends"),
        ("(array-fft-frequencies 4 0)", "array-fft-frequencies: the spacing is 0"),
        ("(array-search-sorted #f64(1) '(1))", "array-search-sorted: expected an array"),
        ("(array-group (s64vector 1) m)", "the shapes (1) of the keys and (2 3) of the values disagree"),
        ("(array-random 1.5 3)", "array-random: expected an exact integer"),
        ("(array-random 1 3 's32)", "array-random: expected f64, f32, f16 or bf16"),
        ("(array-random-integers 1 3 0)", "array-random-integers: expected a limit from 1"),
    ],
)
def test_errors_name_the_procedure_at_the_users_line(text, said, scheme, failure):
    scheme("(define m (array-fill '(2 3) 1))")
    error = failure(f"(list\n{text})")
    assert said in error.message
    assert (error.position.file, error.position.line) == ("<test>", 2)


def test_an_error_inside_a_procedure_shows_both_shapes(scheme, failure):
    scheme("(define m (array-fill '(2 3) 1))")
    error = failure("(array-force (array-generate 1 (lambda (i)\n(array-sum (array-matmul m m)))))")
    assert (error.message, error.position.line) == ("array-matmul: the shapes (2 3) and (2 3) disagree", 2)
