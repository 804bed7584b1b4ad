"""Every numeric primitive, and seeded random expressions, give the host's result or an error at the edges."""

import math
import os
import random
import re

import pytest

from schemecu.device import current
from schemecu.offload import unit  # noqa: F401 (it fills the registry)
from schemecu.offload.registry import LOWERINGS
from schemecu.offload.types import converted
from schemecu.scheme.builtins import (
    arithmetic,
    bitwise,
    fixnums,
    flonums,
    inexact,
    integers,
    numbers,
    special,
)
from schemecu.scheme.calls import call
from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.data import from_list
from schemecu.values.errors import SchemeError
from schemecu.values.fixnums import GREATEST, LEAST
from schemecu.values.scalars import ELEMENT_TYPES, S64
from tests.seeds import seeds

SEEDS = seeds(1)
SAMPLES = int(os.environ.get("SCHEMECU_TEST_SAMPLES", 8))
LANES = 64
# A GPU's compiler takes a minute over all the expressions, so there they are shared among several tests.
PARTS = 8 if os.environ["SCHEMECU_DEVICE"] == "cuda" else 1

INTEGERS = [each.tag for each in ELEMENT_TYPES if each.is_integer] + ["s64", "u64"] * 2
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 10.0, 1000.0, 2.0**24, 2.0**53, 2.0**63, -(2.0**63), 2.0**64]
FLOATS += [1e-30, 1e30, 1e-300, 1e300, math.inf, -math.inf, math.nan]
LITERALS = [0, 1, -1, 2, 10, 255, 2**32 - 1, 2**32, 2**61 - 1, 2**63 - 1, -(2**63), 2**63, 2**64 - 1]


def forms(names, operands):
    return [f"({name} {operands})" for name in names.split()]


# I is an integer, F a float and N either. K is an index of a bit, and S a signed count.
PRIMITIVES = [
    *forms("+ - * min max = < > <= >= eqv? equal? quotient remainder modulo gcd lcm", "I I"),
    *forms("+ - * / min max = < > <= >= eqv? quotient remainder modulo gcd lcm atan log", "F N"),
    *forms("= < modulo lcm expt", "I F"),
    *forms("floor-quotient floor-remainder truncate-quotient truncate-remainder", "N N"),
    *forms("- abs square", "I"),
    *forms("- abs magnitude square floor ceiling round truncate real-part imag-part even? odd?", "N"),
    *forms("zero? positive? negative? finite? infinite? nan? integer? rational? real? complex? number?", "N"),
    *forms("exact? inexact? exact-integer? inexact exact->inexact sqrt exp log sin cos tan atan", "N"),
    *forms("exact inexact->exact asin acos", "F"),
    *forms(" ".join(f"->{each.tag}" for each in ELEMENT_TYPES if each.kind != "complex"), "N"),
    *("(real-part (->c64 N))", "(magnitude (->c128 F))", "(inexact (angle N))"),
    *("(imag-part (make-rectangular N F))", "(real-part (make-polar F F))"),
    *(f"(call-with-values (lambda () {x}) -)" for x in forms("floor/ truncate/", "I I")),
    "(call-with-values (lambda () (exact-integer-sqrt I)) bitwise-xor)",
    *("(expt I S)", "(expt F I)", "(expt F F)", "(log I 10)", "(random-at I I)", "(arithmetic-shift I S)"),
    *(f"(wrap-integer '{tag} (* I I))" for tag in ("s8", "u32", "s64", "u64")),
    *forms("bitwise-and bitwise-ior bitwise-xor bitwise-eqv bitwise-nand bitwise-nor", "I I"),
    *forms("bitwise-andc1 bitwise-andc2 bitwise-orc1 bitwise-orc2 any-bit-set? every-bit-set?", "I I"),
    *forms("bitwise-not bit-count integer-length first-set-bit", "I"),
    *("(bitwise-if I I I)", "(bit-set? K I)", "(copy-bit K I (odd? I))", "(bit-swap K K I)"),
    *forms("bit-field bit-field-any? bit-field-every? bit-field-clear bit-field-set", "I K K"),
    *forms("bit-field-replace bit-field-replace-same bit-field-rotate", "I I K K"),
    *("(bit-field-reverse I K K)", "(lcm F F N)", "(conjugate N)"),
]
# Gambit's operations, where J is a fixnum, and the special functions. They are tried in one context.
TYPED = [
    *forms("fx+ fx- fx* fxwrap+ fxwrap- fxwrap* fxquotient fxwrapquotient fxremainder fxmodulo", "J J"),
    *forms("fxmin fxmax fx= fx< fx> fx<= fx>= fxand fxior fxxor fxeqv fxnand fxnor", "J J"),
    *forms("fxandc1 fxandc2 fxorc1 fxorc2", "J J"),
    *forms("fx- fxabs fxsquare fxwrapabs fxwrapsquare fxnot fxbit-count fxlength fxfirst-set-bit", "J"),
    *forms("fxzero? fxpositive? fxnegative? fxodd? fxeven? fixnum->flonum", "J"),
    *forms("fxarithmetic-shift fxarithmetic-shift-left fxarithmetic-shift-right", "J S"),
    *forms("fxwraparithmetic-shift fxwraparithmetic-shift-left fxwraplogical-shift-right", "J S"),
    *("(fxif J J J)", "(fxbit-set? K J)", "(fixnum? N)", "(flonum? N)", "(fl+* f64 f64 f64)"),
    *forms("fl+ fl- fl* fl/ flmin flmax fl= fl< fl> fl<= fl>= flatan fllog flexpt flhypot", "f64 f64"),
    *forms("flabs flsquare flfloor flceiling flround fltruncate flsqrt flexp flexpm1 fllog1p", "f64"),
    *forms("flsin flcos fltan flasin flacos flsinh flcosh fltanh flasinh flacosh flatanh", "f64"),
    *forms("flzero? flpositive? flnegative? fleven? flodd? flinteger? flfinite? flinfinite? flnan?", "F"),
    *forms("sinh cosh tanh asinh acosh atanh erf erfc gamma log-gamma log1p expm1 cbrt", "f64"),
    *("(hypot f64 I)", "(copysign N N)", "(fma f64 f64 f64)", "(flcopysign F F)", "(##flonum->fixnum F)"),
]
# These must give a value whenever the host does.
EXACT = [
    *("(modulo (* I I) s64)", "(remainder (+ (* I I) I) s64)", "(modulo (+ I (* I I)) u64)"),
    *("(modulo (- (* I I) I) 1000000007)", "(bitwise-and (+ (* I I I) I) #xffffffffffff)"),
    *("(wrap-integer 'u64 (bitwise-xor (arithmetic-shift I 13) (* I I)))", "(< s64 f64)", "(= f32 u64)"),
    *("(max u64 I)", "(bit-field u64 K 200)", "(exact? (sqrt u64))", "(lcm f64 f32)"),
]
# So must these, whose intermediate results leave the range of f32.
BEYOND_F32 = [
    *("(/ (square f32) f32)", "(* f32 f32 f32)", "(log (square f32))", "(< (* f32 f32) (/ f32 f32))"),
    *("(sqrt (+ (square f32) (square f32)))", "(inexact (/ f32 (exp f32)))"),
]
# X is an integer expression, and R one that may be a float. Floats are not rounded, so all agree exactly.
RANDOM = {
    "X": [
        *forms("+ - * + - * min max quotient remainder modulo floor-quotient gcd", "X X"),
        *forms("bitwise-and bitwise-ior bitwise-xor", "X X"),
        *forms("- abs bitwise-not bit-count integer-length", "X"),
        *("(arithmetic-shift X S)", "(arithmetic-shift X 31)", "(arithmetic-shift X -33)", "(expt X 3)"),
        *("(bitwise-and X #xffffffff)", "(wrap-integer 'u64 X)", "(wrap-integer 's32 X)", "(if B X X)"),
        "(do ((k 0 (+ k 1)) (x X (bitwise-xor (* x 3) X))) ((= k 3) x))",
        "(let ((x X)) (when B (set! x (- x X))) x)",
    ],
    "B": [*forms("< = >= eqv?", "X X"), "(< X f64)", "(= f32 X)", "(odd? X)", "(exact? R)", "(eqv? R R)"],
    "R": [
        *("(if B s8 f64)", "(if B 0.5 1)", "(abs R)", "(floor R)", "(max R R)", "(inexact R)", "(+ R 1)"),
        "(let ((x s8)) (when B (set! x R)) x)",
        "(do ((k 0 (+ k 1)) (x 1 R)) ((= k (modulo s8 2)) x))",
    ],
}

PROGRAM = """
(define-record-type outcome (make-outcome kind negative positive real) outcome?
  (kind kind) (negative negative) (positive positive) (real real))
(define (outcome-of x)
  (cond ((boolean? x) (make-outcome (if x 1 0) 0 0 0.0))
        ((not (real? x)) (make-outcome 4 0 0 0.0))
        ((not (exact-integer? x)) (make-outcome 3 0 0 (inexact x)))
        ((< x 0) (make-outcome 2 (->s64 x) 0 0.0))
        (else (make-outcome 2 0 (->u64 x) 0.0))))
(define (parts o) (list (kind o) (negative o) (positive o) (real o)))
(define (host which i) (parts (compute which i)))
(define (in-loop which i)
  (let ((integers (make-s64vector 2)) (natural (make-u64vector 1)) (float (make-f64vector 1)))
    (parallel-for ((k 0 1))
      (let ((o (compute which (+ i k))))
        (vector-set! integers 0 (kind o))
        (vector-set! integers 1 (negative o))
        (vector-set! natural 0 (positive o))
        (vector-set! float 0 (real o))))
    (list (s64vector-ref integers 0) (s64vector-ref integers 1)
          (u64vector-ref natural 0) (f64vector-ref float 0))))
(define (mapped f i) (parts (array-ref (array-map f (s64vector i)) 0)))
(define (in-map which i) (mapped (lambda (i) (compute which i)) i))
(define (in-inner-array which i)
  (mapped (lambda (i) (array-ref (array-generate (+ i 1) (lambda (k) (compute which k))) i)) i))
(define (in-flattened-code which i)
  (define (descend depth i)
    (if (= depth 0)
        (compute which i)
        (let ((o (descend (- depth 1) i))) (make-outcome (kind o) (negative o) (positive o) (real o)))))
  (mapped (lambda (i) (descend 1 i)) i))
"""


def edges(type_):
    if not type_.is_integer:
        return [converted(each, type_) for each in FLOATS]
    near = [0, 1, -1, 2, -3, 7, 10, 1000, type_.low, type_.low + 1, type_.high - 1, type_.high]
    near += [sign * 2**bits + step for bits in (24, 32, 53, 63) for sign in (1, -1) for step in (0, 1)]
    return [each for each in near if type_.low <= each <= type_.high]


def with_operands(source, form):
    """Each operand reads the vector of its type at an offset of its own."""

    def operand(match):
        choices = {"I": INTEGERS, "F": ["f32", "f64"], "N": [*INTEGERS[::3], "f32", "f64", "f32", "f64"]}
        if match[0] == "L":
            return str(source.choice(LITERALS))
        return f"(at {source.choice(choices.get(match[0], [match[0].lower()]))}s {source.randrange(LANES)})"

    return re.sub(r"(?<= )([IFNJKSL]|[suf]\d+)\b", operand, form)


def grown(source, kind, depth):
    if depth <= 0:
        return source.choice({"X": "IIIL", "B": ["(odd? I)"], "R": ["s8", "f64", "1", "1.0"]}[kind])
    form = source.choice(RANDOM[kind])
    return re.sub(r"\b[XBR]\b", lambda match: grown(source, match[0], depth - source.choice([1, 1, 2])), form)


def attempt(procedure, *arguments):
    try:
        result = from_list("test", call(procedure, *arguments))
        current.finish()
    except SchemeError as error:
        if "cannot" in error.message:
            raise
        return None
    return result


def agree(got, wanted, expression):
    is_f32 = "f32" in expression
    if wanted[0] == 4:
        return False
    if got[:3] != wanted[:3]:
        return False
    return got[3] == pytest.approx(wanted[3], rel=1e-4 if is_f32 else 1e-12, abs=1e-305, nan_ok=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("context", ["loop", "map", "inner-array", "flattened-code"])
def test_the_hosts_result_or_an_error(context, part, seed):
    source, top = random.Random(f"{context} {seed}"), TopLevel()
    columns = {(each.tag, each.tag): edges(each) for each in ELEMENT_TYPES if not each.is_packed}
    columns["k", "u8"] = [0, 1, 7, 31, 32, 62, 63, 64, 65, 127, 200]
    columns["s", "s16"] = [0, 1, -1, 2, 3, 31, -32, 62, 63, -63, 64, -64, 65, 130, -200]
    columns["j", "s64"] = [each for each in edges(S64) if LEAST <= each <= GREATEST] + [LEAST, GREATEST]
    for (name, tag), choices in columns.items():
        elements = " ".join(map(written, source.choices(choices, k=LANES + SAMPLES)))
        top.evaluate(f"(define {name}s ({tag}vector {elements}))", "<test>")
    chosen = [*EXACT, *PRIMITIVES, *(grown(source, kind, 3) for kind in "XXXXB" * 5)]
    chosen += TYPED * (context == "loop") + BEYOND_F32
    expressions = [with_operands(source, each) for each in chosen][part::PARTS]
    cases = "\n".join(f"(({which}) (outcome-of {each}))" for which, each in enumerate(expressions))
    top.evaluate(
        f"""{PROGRAM}
        (define (compute which i)
          (define (at vector offset) (array-ref vector (+ i offset)))
          (case which {cases} (else (outcome-of 0))))""",
        "<test>",
    )
    host, device = (top.evaluate(name, "<test>") for name in ("host", f"in-{context}"))
    values, refusals, faults = 0, 0, []
    for which, expression in enumerate(expressions):
        for lane in range(SAMPLES):
            wanted, got = attempt(host, which, lane), attempt(device, which, lane)
            # A complex result must be an error, as `agree` has it, so it counts as neither.
            is_real = wanted is not None and wanted[0] != 4
            values += is_real
            refusals += is_real and got is None
            if got is None:
                is_right = wanted is None or chosen[part::PARTS][which] not in EXACT + BEYOND_F32
            else:
                is_right = wanted is not None and agree(got, wanted, expression)
            if not is_right:
                operands = [
                    written(top.evaluate(f"(array-ref {name} {int(offset) + lane})", "<test>"))
                    for name, offset in re.findall(r"\(at (\w+) (\d+)\)", expression)
                ]
                faults.append(f"{expression} of {' '.join(operands)}: {got}, not {wanted}")
    assert not faults, "\n".join(faults)
    assert refusals < PARTS * values / 20


def test_every_numeric_primitive_is_tried():
    tried = set(re.findall(r"\(#*([^ ()]+)", " ".join(PRIMITIVES + TYPED)))
    modules = arithmetic, bitwise, fixnums, flonums, inexact, integers, numbers, special
    numeric = {name for module in modules for name in module.primitives if name in LOWERINGS}
    assert len(numeric) > 80
    assert not numeric - tried
