"""A fold, scan or scatter gives the left-to-right value or an error, and long totals stay right."""

from functools import reduce
from itertools import accumulate
from math import fsum, gcd

import numpy as np
import pytest

BEST = "(define-record-type best (make-best value index) best? (value value) (index index))"
SOME_BEST = "(make-best 0.0 0)"
LONG = 70_000
BIG = 2**63 - 1


@pytest.mark.parametrize(
    ("operator", "element", "expected"),
    [
        ("-", "0", "separable"),
        ("(lambda (s x) (if (odd? x) (+ s (* x x)) s))", "0", "separable"),
        ("(lambda (a b) (or a b))", "#f", "separable"),
        ("(lambda (a b) (make-best (max (value a) (value b)) (+ (index a) 1)))", SOME_BEST, "separable"),
        ("(lambda (s v) (if (< s (* v v)) (* v v) s))", "0.0", "separable"),
        ("(lambda (s v) (if (and (odd? v) (not (<= s v))) v s))", "0", "separable"),
        ("(lambda (s v) (if (and (odd? v) (< v s)) s v))", "0", "UNKNOWN"),
        ("(lambda (s v) (if (< s v) (* v v) s))", "0", "UNKNOWN"),
        ("(lambda (a b) (if (< a b) b a))", "0.0", "ASSOCIATIVE_IF_ORDERED"),
        ("(lambda (a b) b)", "0", "ASSOCIATIVE"),
        ("(lambda (a b) (+ a b (* a b)))", "0.0", "ASSOCIATIVE"),
        ("(lambda (a b) (modulo (* a b) 97))", "0", "ASSOCIATIVE"),
        ("(lambda (a b) (wrap-integer 's64 (+ a b)))", "0", "ASSOCIATIVE"),
        ("(lambda (a b) (if (or (nan? (value a)) (>= (value a) (value b))) a b))", SOME_BEST, "ASSOCIATIVE"),
        ("(lambda (a b) (if (< (value a) (value b)) b a))", SOME_BEST, "ASSOCIATIVE_IF_ORDERED"),
        ("(lambda (s x) (+ (* 2 s) x))", "0", "REFUTED"),
        ("(lambda (s x) (- x s))", "0", "REFUTED"),
        ("(lambda (s x) (+ s (* s x)))", "0", "REFUTED"),
        ("(lambda (s x) (max 0 (+ s x)))", "0", "UNKNOWN"),
        ("(lambda (s x) (if (< s 100) (+ s x) s))", "0", "UNKNOWN"),
        ("(lambda (a b) (quotient (+ a b) 2))", "0", "UNKNOWN"),
    ],
)
def test_what_is_known_of_an_operator(operator, element, expected):
    from schemecu.arrays.operators.algebra import any_value
    from schemecu.arrays.passes.placement import place_operator
    from schemecu.arrays.procedures import Trial, take
    from schemecu.offload.types import settled, type_of_host
    from schemecu.scheme.toplevel import TopLevel

    top = TopLevel()
    procedure = top.evaluate(f"{BEST} {operator}", "<test>")
    type_ = settled(type_of_host(top.evaluate(element, "<test>")))
    algebra = place_operator(
        Trial("fold", *take(procedure)), lambda builder: any_value(builder, type_), type_
    )
    assert ("separable" if algebra.is_separable else algebra.law.name) == expected


PLACES = {
    "whole": "(list (array-fold {op} 0 a))",
    "lifted": "(array->list (array-generate 1 (lambda (i) (array-fold {op} 0 a))))",
    "ragged": "(array->list (array-map (lambda (row) (array-fold {op} 0 row)) (ragged-array a)))",
    "scatter": "(array->list (array-scatter {op} (array-fill 1 0) (array-fill (array-size a) 0) a))",
}


def folded(run, place, operator, numbers):
    return run(PLACES[place].format(op=operator), a=numbers)[0]


@pytest.mark.parametrize("place", PLACES)
def test_a_sum_of_terms_is_rewritten(run, random, place):
    numbers = random.integers(-99, 99, LONG)
    assert folded(run, place, "(lambda (s x) (- s (* x x)))", numbers) == -(numbers**2).sum()


@pytest.mark.parametrize("place", ["whole", "ragged"])
def test_another_operator_goes_in_order_or_is_tested(run, random, place):
    from schemecu.values.errors import SchemeError

    # A balance that cannot go below zero is associative only while it never would.
    operator, numbers = "(lambda (s x) (max 0 (+ s x)))", random.integers(-9, 9, LONG)
    short = numbers[:4096]
    assert folded(run, place, operator, short) == reduce(lambda s, x: max(0, s + x), short, 0)
    assert folded(run, place, operator, abs(numbers)) == abs(numbers).sum()
    with pytest.raises(
        SchemeError, match=r"array-fold: .* not associative .* give \d+, and regrouped"
    ) as raised:
        folded(run, place, operator, numbers)
    assert "array-fold-left" in raised.value.hint


@pytest.mark.parametrize("place", PLACES)
def test_a_choice_of_the_largest_term_is_rewritten(run, random, place):
    numbers = random.normal(size=LONG)
    numbers[LONG // 2] = np.nan
    assert folded(run, place, "(lambda (s v) (if (< s (* v v)) (* v v) s))", numbers) == np.nanmax(numbers**2)


def test_a_float_state_may_choose_among_integers(run):
    least = "(array-fold (lambda (s v) (if (> s (* v v)) (* v v) s)) +inf.0 a)"
    assert run(least, a=np.arange(LONG, 2, -1)) == 9


@pytest.mark.parametrize("place", ["whole", "lifted", "scatter"])
def test_a_choice_that_would_take_a_nan_refuses_one(run, random, place):
    from schemecu.values.errors import SchemeError

    operator, numbers = "(lambda (s v) (if (< s (- (abs v))) s (- (abs v))))", random.normal(size=LONG)
    assert folded(run, place, operator, numbers) == -abs(numbers).max()
    numbers[LONG // 2] = np.nan
    with pytest.raises(SchemeError, match=r"compares \+nan"):
        folded(run, place, operator, numbers)


# Each with its type, and with the same step in Python.
NEARLY_ASSOCIATIVE = {
    "if": ("(if (nan? x) s (+ (* 0.999995 s) x))", "f", lambda s, x: 0.999995 * s + x),
    "loop": (
        "(do ((k 0 (+ k 1)) (s s (* s 0.999999))) ((= k 2) (+ s x)))",
        "f",
        lambda s, x: s * 0.999999**2 + x,
    ),
    "rounding": (
        "(if (nan? x) s (->f32 (+ (* 0.999995 s) x)))",
        "f",
        lambda s, x: float(np.float32(0.999995 * s + x)),
    ),
    "f64": ("(if (nan? x) s (+ (* 0.99999999999 s) x))", "d", lambda s, x: 0.99999999999 * s + x),
}


@pytest.mark.parametrize(
    ("place", "kind"),
    [*(("whole", kind) for kind in NEARLY_ASSOCIATIVE), ("ragged", "if"), ("scatter", "loop")],
)
def test_small_differences_do_not_add_up(run, place, kind):
    step, code, on_host = NEARLY_ASSOCIATIVE[kind]
    found = folded(run, place, f"(lambda (s x) {step})", np.ones(LONG, code))
    assert found == pytest.approx(reduce(on_host, [1.0] * LONG, 0.0), rel=1e-6 if code == "f" else 1e-12)


@pytest.mark.parametrize(("square", "code"), [("(* x x)", "f"), ("(* x x)", "d"), ("(->f32 (* x x))", "f")])
def test_rounding_alone_keeps_a_row_parallel(run, random, monkeypatch, square, code):
    monkeypatch.delattr("schemecu.arrays.operators.chunks.Row.end")
    step, numbers = f"(sqrt (+ (* s s) {square}))", random.random(LONG, code)
    expected = np.linalg.norm(numbers.astype("d"))
    assert folded(run, "whole", f"(lambda (s x) {step})", numbers) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("step", ["(->f32 (+ s x))", "(+ (->f32 s) x)", "(->f32 (+ s (->f64 x)))"])
@pytest.mark.parametrize(
    "form",
    [
        "(array-fold OP 0.0 a)",
        "(array-ref (array-scan OP 0.0 a) (- (array-size a) 1))",
        "(array-ref (array-generate 2 (lambda (i) (array-fold OP 0.0 a))) 0)",
        "(array-ref (array-map (lambda (n) (array-fold OP 0.0 (array-slice a 0 n))) (s64vector 1 9000)) 1)",
        "(array-ref (array-scatter OP (f32vector 0) (array-fill 9000 0) a) 0)",
    ],
    ids=["fold", "scan", "inner", "ragged", "scatter"],
)
def test_a_state_that_the_program_rounds_goes_in_order(run, form, step):
    numbers = np.full(9000, 0.1, "f")
    found = run(form.replace("OP", f"(lambda (s x) {step})"), a=numbers)
    assert found == pytest.approx(np.cumsum(numbers)[-1], rel=1e-7)


def test_a_tested_scan(run):
    numbers = 2 ** (60 - np.arange(LONG) // 2000) * (1 + np.arange(LONG) % 3)
    assert list(run("(array-prescan gcd 0 a)", a=numbers)) == [0, *accumulate(numbers[:-1].tolist(), gcd)]


def test_left_folds_take_any_operator(run, random):
    table = random.integers(0, 9, (3, 5001))
    step = "(lambda (s x) (modulo (+ (* 31 s) x) 65521))"
    expected = [list(accumulate(row, lambda s, x: (31 * s + x) % 65521, initial=1))[1:] for row in table]
    assert run(f"(array-scan-left {step} 1 a)", a=table).tolist() == expected
    assert run(f"(array-stack (array-scan-left {step} 1 (array-rows a)))", a=table).tolist() == expected
    two_types = "(lambda (s x) (make-line (+ (slope s) 1) (- x (offset s))))"
    totals = run(f"(array-map offset (array-fold-left {two_types} (make-line 0 0) a))", a=table)
    assert totals.tolist() == [reduce(lambda s, x: x - s, row, 0) for row in table]


def test_operators_on_arrays(scheme, failure):
    scheme("(define rows (list->ragged-array 's64 '((1 2) (3 4) (5 6))))")
    scheme("(define (less a b) (array-map - a b))")
    assert scheme("(array->list (array-fold-left less (array-fill 2 0) rows))") == "(-9 -12)"
    assert scheme("(array->list (array-fold less (array-fill 2 0) rows))") == "(-9 -12)"
    scheme("(define many (array-rows (array-fill '(4097 2) 1)))")
    error = failure("\n(array->list (array-fold less (array-fill 2 0) many))")
    assert ("not associative" in error.message, "-left" in error.hint, error.position.line) == (True, True, 2)


def on_rows(name, step):
    operator = f"(lambda (u v) (array-map (lambda (s x) {step}) u v))"
    return f"({name} {operator} (array-fill (columns a) 0) (array-rows a))"


def test_small_differences_do_not_add_up_in_arrays(run):
    from schemecu.values.errors import SchemeError

    step, ones = "(+ (* 0.99995 s) x)", np.ones((40, 2), "f")
    expected = np.array(list(accumulate(ones.astype("d"), lambda s, x: 0.99995 * s + x)))
    assert run(on_rows("array-fold", step), a=ones) == pytest.approx(expected[-1], rel=1e-6)
    assert run(f"(array-stack {on_rows('array-scan', step)})", a=ones) == pytest.approx(expected, rel=1e-6)
    with pytest.raises(SchemeError, match="not associative"):
        run(on_rows("array-fold", step), a=np.ones((5000, 2), "f"))


def test_an_operator_on_arrays_is_tested_on_the_true_states(run):
    # Each pair may be regrouped after its neighbour, but the last may not after all that comes before it.
    table = np.array([[5], [5], [5], [-4], [-1], [-1]])
    assert run(on_rows("array-fold", "(max 0 (+ s x))"), a=table).tolist() == [9]


@pytest.mark.parametrize("code", "fd")
def test_rounding_alone_keeps_a_fold_of_arrays_parallel(run, random, code):
    table = random.normal(size=(9000, 3)).astype(code)
    found = run(on_rows("array-fold", "(sqrt (+ (* s s) (* x x)))"), a=table)
    assert found == pytest.approx(np.linalg.norm(table.astype("d"), axis=0), rel=1e-5)


def test_a_sum_of_arrays_is_not_tested(run):
    # What is left of each three is rounding, which no two groupings agree on.
    table = np.tile([[0.1], [0.2], [-0.3], [0.0], [0.0]], (1000, 1))
    assert run(on_rows("array-fold", "(+ s x)"), a=table) == pytest.approx([0.0], abs=1e-12)


def test_a_state_that_grows_is_tested_itself_unless_that_takes_quadratic_memory(run, random):
    from schemecu.values.errors import SchemeError

    numbers = random.random((50_000, 1))
    taken = "(if (and (>= (array-size u) most) (= (array-size v) 1)) 0 (array-size v))"
    step = f"(lambda (u v) (array-append (array-slice v 0 {taken}) u))"
    merged = f"(array-fold {step} (f64vector) (array-rows a))"
    for length, most in (128, 10), (128, 128), (1100, 1030):
        assert run(merged, a=numbers[:length], most=most).tolist() == numbers[most - 1 :: -1, 0].tolist()
    with pytest.raises(SchemeError, match="50000 states are too large to test") as caught:
        run(merged, a=numbers, most=len(numbers))
    assert "array-fold-left" in caught.value.hint


def test_the_branches_of_an_operator_on_arrays_do_not_multiply(run, monkeypatch):
    from schemecu.arrays.tracing import functions
    from schemecu.offload import ir

    def statements_in(body):
        regions = [x for each in ir.walk(body) for x in getattr(each, "regions", {}).values()]
        return len(list(ir.walk(body))) + sum(statements_in(each.body) for each in regions)

    sizes = []
    monkeypatch.setattr(functions, "after_pass", lambda _, code, __: sizes.append(statements_in(code.body)))
    arms = "((= 0 (array-size u)) v) ((< (array-ref u 0) (array-ref v 0)) (array-append u v))"
    step = f"(lambda (u v) (cond {arms} (else (array-append v u v))))"
    assert run(f"(array-fold {step} (f64vector 7.0) (array-rows a))", a=np.ones((0, 1))).tolist() == [7]
    assert 0 < max(sizes) < 750


def test_appending_and_sorting_need_no_test(run, random):
    numbers = random.random((5000, 1))
    fold = "(array-fold (lambda (u v) {}) (f64vector) (array-rows a))".format
    assert run(fold("(array-append v u)"), a=numbers).tolist() == numbers[::-1, 0].tolist()
    assert run(fold("(array-sort (array-append u v))"), a=numbers).tolist() == sorted(numbers[:, 0])


def test_a_nan_upsets_no_choice(scheme, failure):
    scheme("(define xs (array-generate 999 (lambda (i) (if (= i 500) +nan.0 (* i 1.0)))))")
    error = failure("\n(array-fold (lambda (a b) (if (< a b) b a)) 0.0 xs)")
    assert ("compares" in error.message, "nan?" in error.hint, error.position.line) == (True, True, 2)


@pytest.mark.parametrize(
    ("operator", "step"),
    [("(lambda (old new) new)", lambda _, new: new), ("(lambda (s x) (- x s))", lambda s, x: x - s)],
)
def test_a_scatter_keeps_the_order_of_its_indices(run, random, operator, step):
    indices, values = random.integers(0, 6, 3000), random.integers(0, 99, (3000, 2))
    expected = np.ones((7, 2), int)
    for index, row in zip(indices, values, strict=True):
        expected[index] = step(expected[index], row)
    found = run(f"(array-scatter {operator} (array-fill '(7 2) 1) i v)", i=indices, v=values)
    assert found.tolist() == expected.tolist()


SUMS = {
    "rows": "(array-ref (array-fold + 0 (array-replicate a 0 32)) 0)",
    "scan": "(array-ref (array-scan + 0 a) (- (array-size a) 1))",
    "under if": "(array-ref (array-generate 2 (lambda (i) (if (odd? i) (array-sum a) 0))) 1)",
    "list": "(array-ref (array-generate 2 (lambda (i) (if (odd? i) (apply + (array->list a)) 0))) 1)",
    "ragged": "(array-ref (array-map array-sum (ragged-array a)) 0)",
    "product": "(array-ref (array-generate '(12 12) (lambda (i j) (let ((m (array-replicate a 0 12))) "
    "(array-sum (array-map (lambda (x y) (/ (+ x y) 2)) (array-row m i) (array-row m j)))))) 0 0)",
    "scatter": "(array-ref (array-scatter + (make-f32vector 9999) (array-fill (array-size a) 0) a) 0)",
}


@pytest.mark.parametrize("place", SUMS)
def test_a_long_f32_sum_does_not_drift(run, place):
    tenths = np.full(400_000, 0.1, "f")
    assert run(SUMS[place], a=tenths) == pytest.approx(tenths.sum(dtype="d"), rel=1e-5)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(array-sum a)", np.sum),
        ("(array-mean a)", np.mean),
        ("(array-fold-left + 0.0 a)", np.sum),
        ("(array-fold (lambda (s x) (+ s (* x x))) 0.0 a)", lambda a: a @ a),
        ("(array-fold (lambda (s x) (min 1e300 (+ s x))) 0.0 a)", np.sum),
        ("(array-fold * 1.0 (array-slice a 0 2))", lambda a: a[0] * a[1]),
        ("(real-part (array-sum (array-cast a 'c64)))", np.sum),
        ("(slope (array-fold (lambda (s x) (make-line (+ (slope s) x) 1)) (make-line 0.0 0) a))", np.sum),
        ("(+ (array-fold max -inf.0 a) (array-sum a))", lambda a: a.max() + a.sum()),
    ],
)
def test_an_f32_total_for_the_host_has_the_hosts_range(run, text, expected, is_compiled):
    procedure = run(f"({'array-compile' if is_compiled else 'values'} (lambda (a) {text}))")
    ones, cancelling = np.ones(20_001), np.repeat([2.0**127, -(2.0**127)], [10_001, 10_000])
    for a in [ones, ones, ones, cancelling, ones * 2.0**120, ones, ones * np.nan, ones * -np.inf, ones]:
        found = run("(procedure a)", procedure=procedure, a=a.astype("f"))
        assert found == pytest.approx(expected(a), nan_ok=True)


@pytest.mark.parametrize("fold", ["fold", "fold-right", "reduce"])
def test_the_sum_of_a_rows_list_does_not_drift(scheme, fold):
    scheme("(import (srfi 1))")
    scheme("(define rows (ragged-array (f32vector) (f32vector 1 2) (make-f32vector 400000 0.1)))")
    total = f"(if (= (array-size row) 1) 0.0 (round ({fold} + 7.0 (array->list row))))"
    expected = "(7.0 3.0 40000.0)" if fold == "reduce" else "(7.0 10.0 40007.0)"
    assert scheme(f"(array->list (array-map (lambda (row) {total}) rows))") == expected


LONG_FOLDS = {
    **PLACES,
    "left": "(list (array-fold-left {op} 0 a))",
    "under if": "(cdr (array->list (array-generate 2 (lambda (i) (if (odd? i) (array-fold {op} 0 a) 0)))))",
    "scan": "(list (array-ref (array-scan {op} 0 a) (- (array-size a) 1)))",
}


@pytest.mark.parametrize("place", ["whole", "left", "under if"])
def test_another_long_f32_state_does_not_drift(run, place):
    tenths = np.full(400_000, 0.1, "f")
    text = LONG_FOLDS[place].format(op="(lambda (s x) (min 1e9 (+ s x)))")
    assert run(text, a=tenths)[0] == pytest.approx(tenths.sum(dtype="d"), rel=1e-5)
    assert run(text, a=tenths[:100])[0] == pytest.approx(10, rel=1e-5)


@pytest.mark.parametrize("place", LONG_FOLDS)
def test_a_product_of_floats_stays_accurate_and_in_range(run, place):
    text = LONG_FOLDS[place].replace("{op} 0", "* 1").replace("{op} (array-fill 1 0)", "* (array-fill 1 1)")
    factors = np.full(400_000, 1.0000001, "f")
    assert run(text, a=factors)[0] == pytest.approx(factors.prod(dtype="d"), rel=1e-6)
    # From left to right it stays in range, though the third factor times the fourth does not.
    factors = np.array([1e-150, 1e-150, 1e200, 1e200, *[1] * 99])
    assert run(text, a=factors)[0] == pytest.approx(1e100)


@pytest.mark.parametrize("bins", [1, 9999])
def test_a_long_f64_scatter_does_not_drift(run, bins):
    tenths = np.full(400_000, 0.1)
    total = run("(array-scatter + (array-fill n 0.0) (array-fill (array-size a) 0) a)", a=tenths, n=bins)[0]
    assert total == pytest.approx(fsum(tenths), rel=1e-15)


def test_integer_totals_are_exact(run):
    assert run("(array-sum a)", a=np.full(LONG, BIG)) == LONG * BIG
    assert run("(array-sum a)", a=np.full(3, 2**64 - 1, "u8")) == 3 * (2**64 - 1)
    assert run("(array-fold + 0 a)", a=np.array([[BIG, BIG, -BIG], [1, 2, 3]])).tolist() == [BIG, 6]
    assert run("(array-sum (ragged-array (ragged-array a a)))", a=np.full(3, BIG)) == 6 * BIG
    assert run("(array-fold * 1 a)", a=np.array([BIG, BIG, 0])) == 0
    assert run("(array-fold max -1 a)", a=np.array([4, 5], "u8")) == 5


@pytest.mark.parametrize(
    "text",
    [
        "(array-fold * 1 big)",
        "(array->list (array-scan + 0 big))",
        "(array->list (array-map array-sum (ragged-array big)))",
        "(array->list (array-generate 2 (lambda (i) (array-sum big))))",
        "(array->list (array-scatter + (array-fill 1 0) (s64vector 0 0) big))",
    ],
)
def test_a_total_that_does_not_fit_is_an_error(scheme, failure, text):
    error = failure(f"(define big (make-s64vector 2 {BIG}))\n{text}")
    assert ("overflow" in error.message, "wrap-integer" in error.hint, error.position.line) == (True, True, 2)


def test_types_can_be_named(scheme, failure):
    scheme("(define (shown a) (list (array-type a) (array->list a)))")
    assert scheme("(shown (array-fill 2 1/2 'f32))") == "(f32 (0.5 0.5))"
    assert scheme("(shown (array-cast (array-cast (f64vector -2.5 0) 'bool) 'u8))") == "(u8 (1 0))"
    inner = "(array-map (lambda (row) (array-append (array-cast row 's8) (array-fill 1 7 's8))) rows)"
    assert scheme(f"(define rows (ragged-array (f64vector -2.5))) (shown {inner})") == "(s8 ((-2 7)))"
    assert scheme("(shown (array-cast rows 'f32))") == "(f32 ((-2.5)))"
    error = failure("(define bytes (array-cast (s64vector 300) 'u8))\n(array->list bytes)")
    assert (error.message, error.position.line) == ("array-cast: 300 does not fit in u8", 1)
