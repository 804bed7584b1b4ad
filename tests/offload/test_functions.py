"""The special functions and ratios have one meaning on the host and on the device."""

import math

import numpy as np
import pytest

EDGES = "0.0 -0.0 1e-300 0.25 -0.5 1.0 -1.0 2.0 -2.0 -2.5 27.0 171.0 172.0 800.0 -800.0 +inf.0 -inf.0 +nan.0"
UNARY = "sinh cosh tanh asinh erf erfc gamma log-gamma log1p expm1 cbrt".split()  # noqa: SIM905
INVERSES = ["(acosh (+ 1 (abs x)))", "(atanh (max -1 (min x 1)))"]
FORMS = [*(f"({name} x)" for name in UNARY), "(hypot x 3 +nan.0)", "(copysign 2 x)", "(fma x x -1)"]
FORMS += INVERSES


def floats(text):
    words = text.strip("#f64()").replace("(", "").replace(")", "").split()
    return np.array([float(word.replace("inf.0", "inf").replace("nan.0", "nan")) for word in words])


def on_both_sides(scheme, forms, count, definitions=""):
    """Each form's value for each i below the count, as a float."""
    stores = [f"(vector-set! out (+ (* i {len(forms)}) {k}) {form})" for k, form in enumerate(forms)]
    scheme(f"{definitions} (define (row! out i) {' '.join(stores)})")
    scheme(f"(define host (make-f64vector {count * len(forms)})) (define device (f64vector-copy host))")
    scheme(
        f"(do ((i 0 (+ i 1))) ((= i {count})) (row! host i)) (parallel-for ((i 0 {count})) (row! device i))"
    )
    return [floats(scheme(f"(f64vector->list {side})")).reshape(count, -1).T for side in ("host", "device")]


def test_special_functions_agree_with_each_other_and_with_numpy_at_the_edges(scheme):
    forms = [f"(let* ((x (vector-ref xs i)) (tanh_ {form})) tanh_)" for form in FORMS]
    xs = floats(EDGES)
    host, device = on_both_sides(scheme, forms, len(xs), f"(define xs (f64vector {EDGES}))")
    np.testing.assert_allclose(device, host, rtol=1e-13)
    assert (np.signbit(device) == np.signbit(host))[~np.isnan(host)].all()
    for name, values in zip(UNARY, host, strict=False):
        if function := getattr(np, f"arc{name[1:]}" if name[0] == "a" else name, None):
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(values, function(xs), rtol=1e-13)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("pi", repr(math.pi)),
        (
            "(list (gamma 5) (gamma 0) (gamma -0.0) (gamma -1) (log-gamma -3))",
            "(24.0 +inf.0 -inf.0 +nan.0 +inf.0)",
        ),
        (
            "(list (tanh (expt 10 400)) (erf (- (expt 10 400))) (cbrt -8) (hypot 2 3 6))",
            "(1.0 -1.0 -2.0 7.0)",
        ),
        (
            "(list (cbrt -27) (array->list (array-map cbrt (f64vector 27 0 +inf.0))))",
            "(-3.0 (3.0 0.0 +inf.0))",
        ),
        ("(fma 0.1 10 -1)", "5.551115123125783e-17"),
        ("(round (imag-part (sinh (make-rectangular 0 (/ pi 2)))))", "1.0"),
        ("(array-map (lambda (gamma) (* pi 2/3 (log-gamma gamma))) (f32vector 1))", "#<array f32 (1) (0.0)>"),
    ],
)
def test_values(scheme, form, value):
    assert scheme(form) == value


@pytest.mark.parametrize(("name", "x"), [("acosh", 0), ("acosh", -2), ("atanh", 2), ("atanh", -2)])
def test_inverses_outside_their_real_domain(scheme, failure, name, x):
    value = getattr(np, f"arc{name[1:]}")(complex(x, -0.0 if x > 1 else 0.0))
    parts = floats(scheme(f"(list (real-part ({name} {x})) (imag-part ({name} {x})))"))
    np.testing.assert_allclose(parts, [value.real, value.imag])
    error = failure(f"(array->list (array-map {name} (f64vector {x})))")
    assert f"{name}: the result is complex" in error.message


@pytest.mark.parametrize("form", ["(erf 'a)", "(gamma +i)", "(hypot 1 #f)", '(fma 1 2 "3")'])
def test_what_is_no_real_number_is_an_error(failure, form):
    assert "expected a real number" in failure(form).message


def test_ratios_are_exact_until_they_meet_a_float(scheme):
    exact = ["(* dx i)", "(- 1/3 (* i dx) dx)", "(/ (- i 3) -2/3)", "(expt dx i)", "(expt (+ i dx) -2)"]
    exact += ["(/ 1 n)", "(/ (/ 6 4))", "(max dx (* 1/7 i))", "(abs (* -1/2 i))", "(square (* 1/2 i))"]
    exact += [f"({name} (* 1/2 (- i 5)))" for name in ("floor", "ceiling", "round", "truncate")]
    tests = ["(= (* 1/10 i) 3/10)", "(< 0 (* dx i) 1/2)", "(integer? (* 1/3 i))", "(eqv? (* 1/2 i) 2)"]
    tests += ["(zero? (- (* dx i) 3/10))", "(exact? (if (odd? i) 1/2 0.5))", "(< 0.25 (* dx i))"]
    inexact = [
        "(* 0.5 dx i)",
        "(sqrt (* dx i))",
        "(expt (+ i 1.0) 1/3)",
        "(if (odd? i) dx 0.5)",
        "(* 2.0 tiny)",
    ]
    inexact += [
        "(do ((k 0 (+ k 1)) (x 1/2 (* x 0.9))) ((= k i) x))",
        "(* 1.0 (vector-ref v (floor (* dx i))))",
    ]
    inexact += [
        "(* 3 (vector-ref '#(4/9 1 -1/36) (modulo i 3)) 0.5)",
        "(vector-ref '#(1/3 0.5 2) (modulo i 3))",
    ]
    forms = [*exact, *(f"(if {test} 1 0)" for test in tests), *inexact]
    definitions = "(define dx 1/10) (define n 7) (define tiny (/ (expt 3 50))) (define v (s32vector 4 5))"
    host, device = on_both_sides(scheme, forms, 12, definitions)
    np.testing.assert_array_equal(device[: -len(inexact)], host[: -len(inexact)])
    np.testing.assert_allclose(device, host, rtol=1e-14)


def test_a_new_value_of_a_captured_ratio_compiles_nothing(scheme, sources):
    scheme("(define (scaled by) (array->list (array-map (lambda (x) (* by x)) (f32vector 4))))")
    assert scheme("(scaled 1/2)") == "(2.0)"
    loaded = len(sources)
    assert (scheme("(scaled 3/4)"), len(sources)) == ("(3.0)", loaded)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("(array-generate 2 (lambda (i) (* 1/2 i)))", "got an exact ratio"),
        ("(array-generate 2 (lambda (i) (inexact (/ 1/2 i))))", "division by zero"),
        ("(array-generate 99 (lambda (i) (inexact (expt 1/3 i))))", "integer overflow"),
    ],
)
def test_a_ratio_is_never_rounded_in_silence(failure, form, message):
    assert message in failure(f"(array->list {form})").message


def test_the_host_takes_numeric_vectors_for_vectors(scheme, failure):
    scheme("(define v (s8vector 1 2)) (parallel-for ((i 0 2)) (vector-set! v i 5)) (vector-set! v 0 7)")
    assert scheme("(list (vector-ref v 0) (apply vector-ref v '(1)) (vector-length v))") == "(7 5 2)"
    assert scheme("(vector-fill! v -1 1) v") == "#s8(7 -1)"
    assert "from -128 to 127" in failure("(vector-set! v 0 200)").message
    assert "out of range" in failure("(vector-ref v -1)").message
    assert "out of range" in failure("(vector-set! v 2 0)").message
