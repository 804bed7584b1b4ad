"""Complex and half numbers in device code give what they give on the host."""

import cmath
import random

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from schemecu.toolchain.cuda import compile_cubin
from schemecu.values.data import from_list
from schemecu.values.numbers import Complex

FORMS = [
    *(f"({name} z)" for name in ("-", "/", "square", "sqrt", "exp", "log", "conjugate", "inexact")),
    *(f"({name}{h} z)" for name in ("sin", "cos", "tan", "asin", "acos", "atan") for h in ("", "h")),
    *(f"({name} z)" for name in ("real-part", "imag-part", "magnitude", "angle")),
    *(f"({op} {pair})" for op in "+-*/" for pair in ("z w", "z x", "x z", "z 3", "2/3 z w", "+i z captured")),
    *("(expt z 5)", "(expt z -2)", "(expt z 0)", "(expt z w)", "(expt z 0.5)", "(expt 2 z)", "(log z w)"),
    *("(make-polar x (imag-part w))", "(make-rectangular 2 x)", "(angle x)", "(sqrt (->c128 x))"),
    "(if (or (= z w) (zero? z) (= z 2) (nan? z) (infinite? z) (not (finite? w)) (not (complex? z))) 1 w)",
    "(do ((k 0 (+ k 1)) (sum 0 (+ (* sum z) w))) ((= k 3) sum))",
    "(let ((sum 0.0)) (when (> x 0) (set! sum (+ sum z))) sum)",
    "(let ((v (local-vector 'c128 2))) (c128vector-set! v 1 z) (atomic-add! v 1 w) (c128vector-ref v 1))",
]
# Both sides of each cut, and the branch points.
EDGES = [complex(x, y) for x in (0.0, -0.0, 0.5, 2.0, -2.0, 1.0, -1.0) for y in (0.0, -0.0)]


@pytest.mark.parametrize(("tag", "tolerance"), [("c64", 2e-5), ("c128", 1e-13)])
def test_functions_agree_with_the_host(tag, tolerance):
    draw = random.Random(16)
    given = [*EDGES, *(complex(z.imag, z.real) for z in EDGES)]
    given += [cmath.rect(10 ** draw.uniform(-3, 1), draw.uniform(-4, 4)) for _ in range(60)]
    others = [cmath.rect(draw.uniform(0.5, 2), draw.uniform(-4, 4)) for _ in given]
    zs, ws = (" ".join(written(Complex(z.real, z.imag)) for z in each) for each in (given, others))
    program = f"""
      (define captured 0.25-3.0i)
      (define zs ({tag}vector {zs}))
      (define ws ({tag}vector {ws}))
      (define (f form at)
        (let* ((z (vector-ref zs at)) (w (vector-ref ws at)) (x (real-part w)))
          (case form {" ".join(f"(({k}) {form})" for k, form in enumerate(FORMS))} (else 0))))
      (list (c128vector->list (array->vector (array-generate '({len(FORMS)} {len(given)}) f)))
            (append-map (lambda (form) (map (lambda (at) (f form at)) (iota {len(given)})))
                        (iota {len(FORMS)})))
    """
    top = TopLevel()
    top.evaluate("(import (only (srfi 1) append-map iota))", "<test>")
    device, host = (from_list("test", each) for each in from_list("test", top.evaluate(program, "<test>")))
    wrong = []
    for nth, (got, wanted) in enumerate(zip(map(complex, device), map(complex, host), strict=True)):
        is_near = abs(got - wanted) <= tolerance * (1 + abs(wanted))
        if not (is_near if cmath.isfinite(wanted) else not cmath.isfinite(got)):
            wrong.append((FORMS[nth // len(given)], given[nth % len(given)], got, wanted))
    assert not wrong


def test_types_meet_as_their_parts_do(scheme):
    forms = {
        "(* +i 2 0.5 z)": "c64", "(* z captured)": "c64", "(+ z h)": "c64", "(* z (->f64 h))": "c128",
        "(* z 1e300+0.0i)": "c128", "(* z (make-rectangular 0 2))": "c64", "(magnitude z)": "f32",
        "(* +i h)": "c64", "(if (> h 0) z 0)": "c64", "(* h h)": "f32", "(if (> h 0) h narrow)": "f16",
        "(if (> h 0) h 0.0)": "f32", "(+ (->bf16 h) 1)": "f32", "(make-polar 1 2)": "c128",
    }  # fmt: skip
    scheme("(define captured 2.0+1.0i) (define narrow (->f16 0.1))")
    for form, wanted in forms.items():
        assert scheme(f"(array-type (array-map (lambda (z h) {form}) #c64(1) #f16(1)))") == wanted, form


def test_exactness_is_the_hosts(scheme):
    questions = [
        "(exact? z)", "(exact? (make-rectangular k 2))", "(exact? (real-part (* +i exact k)))", "(real? z)",
        "(inexact? (+ 1/2+i k))", "(exact? (* exact z))", "(real? (* +i (make-rectangular k 2)))",
        "(exact? (if (= k 0) 1 z))", "(eqv? z 1.0+2.0i)", "(eqv? z 1+2i)",
        "(eqv? (make-rectangular k 2) 1+2i)",
        "(eqv? (* +i +i k) -1)", "(exact? (->c64 k))", "(exact? (sqrt (+ k exact)))", "(equal? z 'z)",
        "(exact-integer? (* exact (conjugate exact) k))", "(exact? (make-polar k 1/2))",
    ]  # fmt: skip
    scheme(f"""
      (define exact 2+5i)
      (define (ask which)
        (let ((z (c128vector-ref #c128(1+2i) 0)) (k (remainder which 2)))
          (case (quotient which 2)
            {" ".join(f"(({n}) {each})" for n, each in enumerate(questions))} (else #f))))
      (define all (array-iota {2 * len(questions)}))""")
    assert scheme("(array->list (array-map ask all))") == scheme("(map ask (array->list all))")


@pytest.mark.parametrize("imaginary", ["i", "(if (= i 0) 0 0.0)"])
def test_a_real_number_has_an_exact_imaginary_part(scheme, failure, imaginary):
    scheme(f"(define (f i) (exact? (imag-part (make-rectangular 2.0 {imaginary}))))")
    assert scheme("(array->list (array-generate 2 f))") == scheme("(map f '(0 1))") == "(#t #f)"
    hidden = "(lambda (i) (exact? (imag-part (if (= i 0) 2.0 +1.5i))))"
    assert "may have been" in failure(f"(array-force (array-generate 2 {hidden}))").message


@pytest.mark.parametrize("form", ["(log z)", "(log z 10)", "(log z 0.5)", "(log z -10)", "(log 10 z)"])
def test_the_logarithm_of_a_complex_zero(scheme, form):
    scheme(f"(define (f z) {form})")
    assert scheme("(= (array-ref (array-map f (c128vector 0)) 0) (f 0.0+0.0i))") == "#t"


def test_what_the_value_does_not_settle_is_an_error(failure):
    def message(form, z):
        return failure(f"(array->list (array-map (lambda (z k) {form}) #c64({z}) #s32(0)))").message

    assert "real?: 2.5+0.0i may have been a real number" in message("(real? z)", 2.5)
    assert "division of 1.0+2.0i by zero" in message("(+ (/ z (if (= k 0) 0 z)) 1)", "1+2i")
    assert "division of 1.0+2.0i by zero" in message("(/ z k)", "1+2i")


def test_a_real_number_keeps_its_side_of_a_cut(scheme, failure):
    scheme("""(define (z x) (- (if (< (abs x) 9) x +i)))
              (define (f k x)
                (case k ((0) (angle (z x))) ((1) (log (z x))) ((2) (asin (z x))) ((3) (acos (z x)))
                                ((4) (atanh (z x))) ((5) (acosh (z x))) (else (asin (conjugate (z x))))))
              (define (agrees? k x)
                (< (magnitude (- (f k x) (array-ref (array-map f k (f64vector x)) 0))) 1e-9))""")
    assert scheme("(every (lambda (k) (agrees? k -2.0)) (iota 6))") == "#t"
    assert scheme("(agrees? 6 2.0)") == "#t"
    for k, x in [*((k, 2.0) for k in range(6)), (6, -2.0)]:
        assert "may have been a real number" in failure(f"(agrees? {k} {x})").message


def test_an_exact_zero_is_no_divisor_after_a_recursion(scheme, failure):
    scheme("(define (f z n) (case n ((0) 0) ((1) z) (else (+ (f z (- n 2)) (f z (- n 2))))))")
    assert (
        "by zero" in failure("(array->list (array-map (lambda (z n) (/ (f z n))) #c64(+i) #s32(4)))").message
    )


def test_a_loop_reduces_and_prints_them(scheme, capsys):
    assert scheme("""
      (let ((z #c64(1 0.5+2i 3-i 4)) (sum 0) (product 2) (rest 1+i) (unchanged 5))
        (parallel-for ((i 0 4)) (reduce (+ sum) (* product) (+ rest) (+ unchanged))
          (set! sum (+ sum (c64vector-ref z i)))
          (set! product (* product (c64vector-ref z i)))
          (set! rest (- rest i))
          (when (> i 9) (set! unchanged (+ unchanged +i)))
          (when (= i 1) (display (c64vector-ref z i)) (display (make-rectangular i 2)) (display (->f16 i))))
        (list sum product rest unchanged))
    """) == "(8.5+1.0i 28.0+44.0i -5+i 5)"  # fmt: skip
    assert capsys.readouterr().out == "0.5+2.0i1+2i1.0"


def test_kernels_in_scheme_take_these_types(scheme):
    assert scheme("""
      (define-cuda-kernel (gather! (turn c64) (scale bf16) (z (in c64 n))
                                   (sum (inout c128)) (count (inout f16)))
        (grid 1) (block 32)
        (let ((tile (shared-vector 'c64 32)) (i (thread-index)))
          (c64vector-set! tile i (* turn scale (c64vector-ref z (modulo i n))))
          (sync-threads)
          (atomic-add! sum 0 (warp-shuffle-xor (c64vector-ref tile (- 31 i)) 1))
          (atomic-add! count 1 0.5)
          (atomic-max! count 2 i)))
      (define sum (c128vector 0))
      (define count (f16vector 7 0 0))
      (gather! +i 2 (c64vector 1 2+i) sum count)
      (list sum count)
    """) == "(#c128(-32.0+96.0i) #f16(7.0 16.0 31.0))"  # fmt: skip


def test_the_old_value_of_an_atomic_sum_is_whole(scheme, failure, sources):
    scheme("""(define (tickets total)
                (let ((seen (make-c128vector 50000)))
                  (parallel-for ((i 0 50000)) (c128vector-set! seen i (atomic-add! total 0 1+i)))
                  (list (array-sum seen)
                        (array-every (array-map (lambda (z) (= (real-part z) (imag-part z))) seen)))))""")
    assert scheme("(tickets (c64vector 0))") == "(1249975000.0+1249975000.0i #t)"
    compile_cubin(next(each for each in sources if "atomic_add_whole" in each.text), "sm_90")
    assert "old value of a c128" in failure("(tickets (c128vector 0))").message
    ignoring = "(let ((v (c128vector 0))) (parallel-for ((i 0 4)) (and (odd? i) (atomic-add! v 0 +i))) v)"
    assert scheme(ignoring) == "#c128(0.0+2.0i)"


def test_races_are_found_in_both_parts(scheme, failure):
    scheme("""
      (define (spread from)
        (let ((to (make-c128vector 1)) (at (s32vector 0 0)))
          (parallel-for ((i 0 2)) (c128vector-set! to (s32vector-ref at i) (c128vector-ref from i)))
          (c128vector-ref to 0)))""")
    assert scheme("(spread (c128vector 1+i 1+i))") == "1.0+1.0i"
    assert "race" in failure("(spread (c128vector 1+i 1+2i))").message


def test_other_code_includes_nothing_for_them(scheme, sources):
    scheme("(array->list (array-map (lambda (x) (* x 16.5)) (f32vector 1)))")
    assert sources
    assert not any("complex" in each.text or "halves" in each.text for each in sources)
