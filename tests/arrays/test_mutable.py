"""Mutable arrays, on the host and on the device, against NumPy."""

import random

import numpy as np
import pytest

from schemecu.offload.races.search import Search

PARTICLES = """(define-record-type particle (particle x alive) particle? (x x) (alive alive?))
(define (fields a) (array->list (array-map (lambda (p) (if (alive? p) (x p) -1.0)) a)))"""
GRID = "(define m (array->mutable (array-reshape (array-iota 6) '(2 3))))"


def listed(model):
    return str(model.tolist()).replace("[", "(").replace("]", ")").replace(",", "")


def random_view(choose, text, model):
    for _ in range(choose.randrange(3)):
        axis = choose.randrange(model.ndim)
        low, high = sorted(choose.choices(range(model.shape[axis] + 1), k=2))
        step = choose.choice([1, 1, 2, -1, -2])
        start, end = (low, high) if step > 0 else (high - 1, low - 1)
        if low < high or choose.random() < 0.2:
            text = f"(array-view {text} {start} {end} {step} {axis - model.ndim * choose.randrange(2)})"
            model = model[(slice(None),) * axis + (slice(low, high),)][
                (slice(None),) * axis + (slice(None, None, step),)
            ]
    return text, model


@pytest.mark.parametrize("seed", range(2))
def test_random_steps_agree_with_numpy(scheme, seed):
    scheme("""(define a (make-mutable-array 's32 '(5 6) 3)) (define b (array->mutable a))
      (define (ramp! m k)
        (let ((shape (array-shape m)))
          (parallel-for ((i 0 (car shape)) (j 0 (cadr shape)))
            (array-set! m i j (+ (quotient (array-ref m i j) 2) (* k i) j)))))""")
    choose, models, earlier = random.Random(seed), {name: np.full((5, 6), 3) for name in "ab"}, []
    for step in range(150):
        (view, model), (other, other_model) = (
            random_view(choose, *choose.choice(list(models.items()))) for _ in "12"
        )
        at = tuple(choose.randrange(extent) for extent in model.shape) if model.size else None
        match choose.choice(["set", "ref", "loop", "fill", "copy", "copy", "map", "keep"]):
            case "set" if at:
                scheme(f"(array-set! {view} {at[0]} {at[1]} {step})")
                model[at] = step
            case "ref" if at:
                assert scheme(f"(array-ref {view} {at[0]} {at[1]})") == str(model[at])
            case "loop":
                scheme(f"(ramp! {view} {step})")
                model[:] = model // 2 + np.add.outer(step * np.arange(len(model)), np.arange(model.shape[1]))
            case "fill":
                scheme(f"(array-copy! {view} {step})")
                model[:] = step
            case "copy":
                rows, columns = np.minimum(model.shape, other_model.shape)
                cut = f"0 {rows}) 0 {columns} 1 1)"
                scheme(
                    f"(array-copy! (array-view (array-view {view} {cut}"
                    f" (array-view (array-view {other} {cut})"
                )
                model[:rows, :columns] = other_model[:rows, :columns].copy()
            case "map":
                scheme(f"(array-copy! {view} (array-reverse {view}))")
                model[:] = model[::-1].copy()
            case "keep":
                scheme(f"(define kept-{step} (array-reshape {view} {model.size}))")
                earlier.append((f"kept-{step}", model.flatten()))
    for name, model in [*earlier, *models.items()]:
        assert scheme(f"(array->list {name})") == listed(model)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("m", "#<mutable-array s64 (2 3)\n  ((0 1 2)\n   (3 4 5))>"),
        ("(list (array? m) (mutable-array? m) (mutable-array? (array-force m)))", "(#t #t #f)"),
        ("(list (array-shape m) (array-rank m) (array-size m) (array-type m))", "((2 3) 2 6 s64)"),
        ("(array-copy! m (s8vector 7 8 9)) (array->list m)", "((7 8 9) (7 8 9))"),
        (
            "(let ((z (make-mutable-array 'f32 '() 1/2))) (array-set! z (* 4 (array-ref z))) z)",
            "#<mutable-array f32 () 2.0>",
        ),
        ("(let ((v (f64vector 1 2 3))) (array-set! (array-view v 2 -1 -2) 0 9) v)", "#f64(1.0 2.0 9.0)"),
        (
            "(atomic-add! m 1 2 10) (parallel-for ((i 0 9)) (atomic-max! m 0 1 i)) (array->list m)",
            "((0 8 2) (3 4 15))",
        ),
        ("(array->list (array-generate 2 (lambda (i) (array-sum (array-view m 2 -1 -2 1)))))", "(10 10)"),
        ("(array->list (array-generate 2 (lambda (i) (array-filter odd? (array-row m i)))))", "((1) (3 5))"),
        ("(array->list (array-map (lambda (r) (array-sum r)) (array-rows m)))", "(3 12)"),
        (
            "(parallel-for ((i 0 2)) (array-copy! (array-view m i (+ i 1)) (array+ (array-iota 3)"
            " (* 10 i)))) (array->list m)",
            "((0 1 2) (10 11 12))",
        ),
        (
            """(define (trace k) (let ((s (make-mutable-array 'f32 '(2 2) k))
                 (c (array->mutable (array-iota 2))))
                                   (array-set! s 0 0 (array-ref c 1)) (+ (array-ref s 0 0)
                                      (array-ref s 1 1))))
               (list (trace 2) (array->list (array-generate 3 trace)))""",
            "(3.0 (1.0 2.0 3.0))",
        ),
        (
            """(define total (array-compile (lambda (a) (array-sum (array-view a 1)))))
               (map (lambda (k) (array-set! m 1 0 k) (total m)) '(1 2 3 4))""",
            "(10 11 12 13)",
        ),
        (
            """(define bump! (array-compile (lambda () (array-copy! m (array+ m 1)))))
               (bump!) (bump!) (bump!) (bump!) (array-ref m 0 0)""",
            "4",
        ),
        (
            """(define go (cuda-graph (array-copy! (array-view m 1 3 1 1) (array-view m 0 2 1 1))))
               (go) (array-set! m 0 0 7) (go) (array->list m)""",
            "((7 7 0) (3 3 3))",
        ),
        (
            """(define-cuda-kernel (turn! (to (out s64 n)) (from (in s64 n))) (threads n)
                 (let-values (((i j) (floor/ (global-index) 3))) (when (< i 2)
                    (array-set! to j i (array-ref from i j)))))
               (let ((t (make-mutable-array 's64 '(3 2)))) (turn! t m) (array->list t))""",
            "((0 3) (1 4) (2 5))",
        ),
        (
            """(define-cuda-kernel (zero! (v (out s64 n)))
                 (threads n) "if (threadIdx.x < n) v[threadIdx.x] = 0;")
               (zero! (array-view m 1)) (array->list m)""",
            "((0 1 2) (0 0 0))",
        ),
        (
            "(let ((c (make-mutable-array 'c64 2 +i)) (h (make-mutable-array 'f16 2))) (array-copy! h 1/3)"
            "(parallel-for ((i 0 1)) (array-set! c i (* (array-ref h i) 0))) (array->list c))",
            "(0.0+0.0i 0.0+1.0i)",
        ),
    ],
)
def test_values(scheme, text, value):
    assert scheme(f"{GRID} {text}") == value


def test_records(scheme):
    scheme(f"{PARTICLES} (define ps (make-mutable-array particle 4 (particle 1.5 #t)))")
    scheme("(array-set! ps 0 (particle 2 #f)) (define before (array-force ps))")
    scheme("(parallel-for ((i 1 3)) (array-set! ps i (particle (* i (x (array-ref ps i))) (odd? i))))")
    assert scheme("(list (fields before) (fields ps))") == "((-1.0 1.5 1.5 1.5) (-1.0 1.5 -1.0 1.5))"
    assert scheme("(array-copy! (array-view ps 3 -1 -1) ps) (x (array-ref ps 1))") == "3.0"


KERNEL = "(define-cuda-kernel (k (v (inout s64 n))) (threads 1) (array-set! v 0 0 0 1))"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(array-set! m 0 3 1)", "index 3 is out of range for axis 1 of the shape (2 3)"),
        ("(array-ref m 0)", "an index for each axis"),
        ("(array-set! m 0 0 0.5)", "expected an exact integer"),
        ("(array-set! (array-iota 2) 0 0)", "expected a mutable array"),
        ("(array-view m 0 4 1 1)", "0 to 4 is out of range for axis 1"),
        ("(array-copy! m (array-iota 2))", "the shapes (2 3) and (2) disagree"),
        ("(array-copy! m (array-fill '(2 3) 0.5))", "cannot take these floats"),
        ("(array-copy! (make-mutable-array 'u8 2) (s32vector 1 300))", "array-copy!: 300 does not fit in u8"),
        ("(make-mutable-array 'real 2)", "expected a type"),
        ("(make-mutable-array 'f64 '(1000000 1000000))", "memory"),
        (
            "(parallel-for ((j 0 4)) (array-set! m 0 j 1))",
            "index 3 is out of range for axis 1 of m, of length 3",
        ),
        ("(parallel-for ((j 0 2)) (array-ref m j -1))", "index -1 is out of range for axis 1"),
        ("(parallel-for ((j 0 2)) (array-set! m j 0 #t))", "expected an exact integer, got a boolean"),
        ("(let ((same m)) (parallel-for ((j 0 2)) (eq? m same)))", "it has no identity"),
        ("(parallel-for ((j 0 2)) (array-set! m 1 2 j))", "race on element (1 2) of m"),
        (
            "(let ((back (array-view m 2 -1 -1 1))) (parallel-for ((j 0 3))"
            " (array-set! back 0 j (array-ref m 0 j))))",
            "iterations race",
        ),
        ("(array-generate 2 (lambda (j) (array-set! m 0 j 1) j))", "m cannot be written here"),
        (f"{KERNEL} (k m)", "v is given 3 indices, and the rank of its argument is 2"),
        (f"{KERNEL} (k (array-view m 0 2 1 1))", "a mutable array with gaps is no numeric vector"),
    ],
)
def test_errors(failure, text, message):
    error = failure(f"{GRID} {text}")
    assert message in error.message
    assert error.position is None or error.position.file == "<test>"


def test_a_record_that_does_not_fit_changes_no_field(scheme, failure):
    failure(
        f"{PARTICLES} (define ps (make-mutable-array 'particle 1 (particle 1.0 #t)))"
        " (array-set! ps 0 (particle 2.0 3))"
    )
    assert scheme("(fields ps)") == "(1.0)"


@pytest.mark.parametrize(
    "loop",
    [
        "((y 0 4) (x 0 5)) (do ((q 0 (+ q 1))) ((= q 3))"
        " (array-set! f q (modulo (+ y q) 4) x (array-ref g q y x)))",
        "((y 0 4)) (do ((k 0 (+ k 1))) ((= k 3)) (array-set! f 0 y (vector-ref keys k) k))",
        "((y 0 4) (x 0 5)) (array-set! last 0 y x (array-ref f 0 (- 3 y) x))",
    ],
)
def test_races_are_ruled_out_with_no_search(scheme, monkeypatch, loop):
    monkeypatch.setattr(Search, "__init__", lambda *_: pytest.fail("it searched"))
    scheme("""(define f (make-mutable-array 's32 '(3 4 5))) (define g (array->mutable f))
              (define last (array-view f 2)) (define keys (s8vector 4 0 2))""")
    scheme(f"(parallel-for {loop})")


def test_a_step_in_array_style_copies_nothing(scheme):
    scheme(
        "(define u (array->mutable (array-fill 100000 1.0))) (define (step!)"
        " (array-copy! u (array* u 2.0))) (step!)"
    )
    counts = "(map device-stat '(launches uploaded-bytes downloaded-bytes))"
    assert scheme(f"(let ((before {counts})) (step!) (map - {counts} before))") == "(1 0 0)"
    assert scheme("(array-ref u 5)") == "4.0"


def test_a_captured_extent_of_one_stretches(scheme, run):
    scheme(f"""{GRID}
              (define (total x) (array-ref (array-generate 1 (lambda (i) (array-sum (array* m x)))) 0))""")
    assert scheme("(map total (list m (array->mutable (array-view m 1)) (array-view m 2 3 1 1) m))") == (
        "(55 64 66 55)"
    )
    stretched = "(array-generate 1 (lambda (i) (array-sum (array+ a b))))"
    assert run(stretched, a=np.ones((2, 3)), b=np.ones((1, 3))) == [12]


def test_a_procedure_may_return_a_mutable_array_of_its_own(scheme):
    made = "(let ((q (make-mutable-array 's64 2))) (array-set! q i 5) q)"
    assert scheme(f"(array->list (array-generate 2 (lambda (i) {made})))") == "((5 0) (0 5))"


@pytest.mark.parametrize("tag", "s8 s16 s32 s64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128".split())  # noqa: SIM905
def test_each_type_of_vector_has_views(scheme, tag):
    scheme(f"(define v ({tag}vector 1 2 3 4)) ({tag}vector-set! ({tag}vector-view v 1 3) 1 9)")
    assert scheme(f"(equal? v ({tag}vector 1 2 9 4))") == "#t"
