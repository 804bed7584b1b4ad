"""Seeded random programs give the same results, and the same errors, on the device as on the host."""

import random

import pytest

from tests.seeds import seeds

SEEDS = seeds(4)

HELPERS = """
(define-record-type pair2 (make-pair2 left right) pair2? (left left) (right right))
(define (twice f x) (f (f x)))
(define (nonzero x) (if (= x 0) 1 x))
(define (small x) (remainder x 1000003))
(define (divide a b) (floor/ a (nonzero b)))
"""


class Programs:
    """Integers stay within 2^41, so that no product of one with a small one overflows."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def fresh(self):
        self.names += 1
        return f"v{self.names}"

    def fill(self, template, depth, integers, floats):
        """I, F and B become an integer, a float and a test. J, G and C see the variables P and Q too."""
        p, q = self.fresh(), self.fresh()
        makers = {
            "I": lambda: self.integer(depth - 1, integers, floats),
            "J": lambda: self.integer(depth - 1, [*integers, p, q], floats),
            "F": lambda: self.real(depth - 1, integers, floats),
            "G": lambda: self.real(depth - 1, integers, [*floats, p]),
            "B": lambda: self.test(depth - 1, integers, floats),
            "C": lambda: self.test(depth - 1, [*integers, p, q], floats),
            "N": lambda: str(self.random.choice([1, 2, 3, 5, 7, 16, 31, 32])),
            "P": lambda: p,
            "Q": lambda: q,
        }
        return "".join(makers[each]() if each in makers else each for each in template)

    def integer(self, depth, integers, floats):
        if depth <= 0:
            edges = [0, 1, -1, 2, 7, -13, 255, 2**31 - 1, -(2**31), 2**31, 2**32 + 1]
            return self.random.choice([*integers, *integers, str(self.random.choice(edges))])
        templates = [
            *("(+ I I)", "(- I I)", "(- I)", "(* (small I) (small I))", "(* N I)", "(abs I)", "(min I I)"),
            *(
                "(max I I I)",
                "(quotient I (nonzero I))",
                "(remainder I (nonzero I))",
                "(modulo I (nonzero I))",
            ),
            *("(floor-quotient I N)", "(quotient I N)", "(modulo I N)", "(remainder I N)", "(modulo I -N)"),
            *("(bitwise-and I I)", "(bitwise-and I N)", "(bitwise-ior I I)", "(bitwise-xor I I)"),
            *("(bitwise-not I)", "(arithmetic-shift I -N)", "(arithmetic-shift (remainder I 256) N)"),
            *("(arithmetic-shift (small I) (remainder I 20))", "(bit-count I)", "(integer-length I)"),
            *("(gcd I I)", "(expt (remainder I 9) (modulo I 9))", "(if B I I)", "(if B I I)"),
            "(let ((P I) (Q I)) J)",
            "(let ((P I) (Q I)) (if (< P Q) (- Q P) J))",
            "(let ((P I) (Q I)) (when C (set! P J)) (set! Q (- Q P)) J)",
            "(let-values (((P Q) (divide I I))) J)",
            "(let ((r (if B (make-pair2 I I) (make-pair2 I N)))) (- (left r) (right r)))",
            "(twice (lambda (P) (let ((Q N)) (small J))) I)",
            "((if B + max) I I)",
            "(or (and B I) I)",
            "(case (modulo I 5) ((0 3) I) ((1) I) (else I))",
            "(do ((P 0 (+ P 1)) (Q I (small J))) ((= P (modulo N 5)) Q))",
            "(do ((P (modulo I 9) (- P 2)) (Q I (small J))) ((< P 0) (+ P Q)))",
            "(do ((P (modulo I 300) (quotient P 2)) (Q 0 (+ Q P))) ((or (= P 0) C) J))",
            "(let loop ((P I) (Q I) (turns 3)) (if (= turns 0) (- P Q) (loop Q (small J) (- turns 1))))",
            "(let outer ((P 0)) (let inner ((Q 0))"
            "  (cond ((> P 2) J) (C P) ((> Q 1) (outer (+ P 1))) (else (inner (+ Q 1))))))",
        ]
        return self.fill(self.random.choice(templates), depth, integers, floats)

    def real(self, depth, integers, floats):
        """Only well-conditioned operations, since a GPU rounds a*b+c once."""
        if depth <= 0:
            return self.random.choice([*floats, *floats, "0.5", "-2.25", "3.0"])
        templates = [
            *(
                "(+ F F)",
                "(- F F)",
                "(* F (sin F))",
                "(/ F (+ 1.0 (abs F)))",
                "(- F)",
                "(min F F)",
                "(max F N)",
            ),
            *("(sqrt (+ 1 (square F)))", "(cos F)", "(atan F)", "(exp (- (abs F)))", "(log (+ 2 (abs F)))"),
            *("(inexact (remainder I 9))", "(+ F (modulo I 3))", "(if B F F)", "(let ((P F)) G)"),
            "(do ((Q 0 (+ Q 1)) (P F (sin G))) ((= Q 3) P))",
            "(let ((sum 0)) (set! sum (+ sum F)) (when B (set! sum (/ sum N))) sum)",
        ]
        return self.fill(self.random.choice(templates), depth, integers, floats)

    def test(self, depth, integers, floats):
        templates = ["(< I I)", "(<= I I I)", "(= I I)", "(> I N)", "(odd? I)", "(zero? I)", "(< x y)"]
        if depth > 0:
            templates += ["(and B B)", "(or B B)", "(not B)", "(bit-set? N I)", "(eqv? I I)", "(if B B B)"]
        return self.fill(self.random.choice(templates), depth, integers, floats)


@pytest.mark.parametrize("seed", SEEDS)
def test_numeric_programs(scheme, seed):
    programs, count, lanes = Programs(seed), 24, 48
    integers = [programs.integer(3, ["a", "b", "i", "k"], ["x", "y"]) for _ in range(count)]
    floats = [programs.real(3, ["a", "b", "i", "k"], ["x", "y"]) for _ in range(count // 3)]

    def inputs(bits):
        return " ".join(
            str(programs.random.randrange(-(2**bits), 2**bits) >> each % bits) for each in range(lanes)
        )

    def stores(vector, expressions):
        return "\n".join(
            f"(vector-set! {vector} (+ (* {n} {lanes}) i) {e})" for n, e in enumerate(expressions)
        )

    scheme(f"""{HELPERS}
      (define as (s64vector {inputs(34)}))
      (define bs (s16vector {inputs(15)}))
      (define k 0)
      (define (compute! i integers floats)
        (let ((a (s64vector-ref as i)) (b (s16vector-ref bs i))
              (x (- (* 8 (random-at 1 i)) 4)) (y (random-at 2 i)))
          {stores("integers", integers)}
          {stores("floats", floats)}))
      (define (results on-device?)
        (let ((integers (make-vector {lanes * len(integers)} 0))
              (floats (make-vector {lanes * len(floats)} 0.0)))
          (if on-device?
              (parallel-for ((i 0 {lanes})) (compute! i integers floats))
              (do ((i 0 (+ i 1))) ((= i {lanes})) (compute! i integers floats)))
          (vector-append integers floats)))""")
    # The first value picks the fast variant's assumptions, and the others break them.
    for k in (5, -3, 2**33):
        scheme(f"(set! k {k})")
        device, host = (scheme(f"(results {side})")[2:-1].split() for side in ("#t", "#f"))
        for place, (got, wanted) in enumerate(zip(device, host, strict=True)):
            expression = (integers + floats)[place // lanes]
            if place < lanes * len(integers):
                assert got == wanted, expression
            else:
                assert float(got) == pytest.approx(float(wanted), rel=1e-9, abs=1e-9), expression


INDEX_FORMS = [
    *("X", "X", "(+ X X)", "(- X X)", "(+ X 1)", "(- X 1)", "(* X X)", "(+ (* X m) X)", "(abs X)"),
    *("(min X X)", "(max X X)", "(quotient X 2)", "(quotient X m)", "(modulo X n)", "(remainder X 3)"),
    "(bitwise-and X 3)",
]


def index(source, names, depth):
    if depth == 0:
        return source.choice([*names, *names, "0", "1", "2", "n", "m", "(vector-length v)"])
    form = source.choice(INDEX_FORMS)
    return "".join(index(source, names, depth - 1) if each == "X" else each for each in form)


def access(source, names, depth):
    """An expression that reads `v` at indices which are often, but not always, in range."""
    if depth == 0:
        return f"(vector-ref v {index(source, names, source.randrange(3))})"
    new, bound = f"j{depth}", index(source, names, source.randrange(2))
    inner, deeper = access(source, names, depth - 1), access(source, [new, *names, new], depth - 1)
    test = f"({source.choice(['<', '<=', '=', '>', '>='])} {index(source, names, 1)} {bound})"
    step = source.choice([1, 1, 2, 3])
    start = source.choice(["0", "1", *names])

    def loop(first, following, done):
        return f"(do (({new} {first} {following}) (s 0 (+ s {deeper}))) ({done} s))"

    return source.choice(
        [
            f"(if {test} {inner} 0)",
            f"(if (or {test} (= {names[0]} 0)) 0 {inner})",
            f"(if (= {names[0]} {bound}) 0 {inner})",
            f"(let (({new} {index(source, names, 2)})) (if (< -1 {new} {bound}) {deeper} 0))",
            loop(start, f"(+ {new} {step})", f"(>= {new} (min 9 {bound}))"),
            loop(f"(min 9 {bound})", f"(- {new} {step})", f"(< {new} 0)"),
            loop(start, f"(+ {new} {step})", f"(or (= {new} {bound}) (> {new} 40))"),
            loop(1, f"(* {new} 2)", f"(> {new} (min 99 {bound}))"),
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_no_needed_check_is_dropped(scheme, seed):
    source = random.Random(seed)
    for _ in range(2):
        reads = [access(source, ["i"], source.randrange(4)) for _ in range(6)]
        cases = " ".join(f"(({number}) {read})" for number, read in enumerate(reads))
        scheme(f"""
          (define (total on-device? which start n m size)
            (define v (list->vector (map (lambda (x) 1) (make-list size))))
            (define (read-at i) (case which {cases} (else 0)))
            (guard (e ((error-object? e) 'failed))
              (let ((sum 0))
                (if on-device?
                    (parallel-for ((i start n)) (reduce (+ sum)) (set! sum (+ sum (read-at i))))
                    (do ((i start (+ i 1))) ((>= i n)) (set! sum (+ sum (read-at i)))))
                sum)))""")
        # With so long a vector first, nearly every check is assumed away.
        scheme("(total #t 0 0 4 3 5000)")
        for _ in range(60):
            which = source.randrange(len(reads))
            numbers = source.choice([0, 0, 0, 1, -1]), source.randrange(8), source.randrange(-1, 6)
            arguments = " ".join(map(str, (which, *numbers, source.choice([1, 3, 6, 7, 8, 20, 40, 200]))))
            assert scheme(f"(total #t {arguments})") == scheme(f"(total #f {arguments})"), (
                reads[which],
                arguments,
            )
