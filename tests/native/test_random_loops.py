"""Random loops that overflow, change type, fail and are redefined midway do the same without the tier."""

import random

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.runtime.global_names import TOP_HOME, variable_name
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError
from tests.seeds import seeds

SEEDS = seeds(4)
SURPRISES = [
    "4611686018427387904",
    "-9223372036854775808",
    "1/3",
    "2.5",
    "-0.0",
    "+nan.0",
    "0",
    "'x",
    "1e300",
]
PRELUDE = """
(define floats (make-f64vector 8 1.5))
(define singles (make-f32vector 8 0.1))
(define shorts (make-s16vector 8 3))
(define plain (vector 1 2.5 3000 4 5000.5 6 7 8))
(define rows (vector (vector 1 2) (vector 3.0 4000)))
(define text (string-copy "abcdefgh"))
(define-record-type cell (make-cell value) cell? (value cell-value set-cell-value!))
(define held (make-cell 1))
(define total 0)
(define turns 0)
(define trail '())
(define again #f)
(define (helper x) (+ x 1))
(define (deep n x) (if (= n 0) (helper x) (- (deep (- n 1) x) n)))
"""
STATE = ["floats", "singles", "shorts", "plain", "rows", "text", "held", "total", "turns", "trail"]


class Generator(random.Random):
    def pick(self, *templates, **parts):
        """A template, with each {name} filled afresh."""
        text = self.choice(templates)
        while (start := text.find("{")) >= 0:
            name = text[start + 1 : (end := text.index("}"))]
            text = text[:start] + parts[name]() + text[end + 1 :]
        return text

    def integer(self, depth=2):
        if depth == 0:
            return self.choice(["i", "i", "a", "turns", "3", "-7", "1000003"])
        return self.pick(
            *[
                "(+ {i} {i})",
                "(- {i} {i})",
                "(* {i} {i})",
                "(quotient {i} 7)",
                "(modulo {i} -5)",
                "(max {i} {i})",
            ],
            *[
                "(remainder {i} (+ i 1))",
                "(bitwise-xor {i} {i})",
                "(arithmetic-shift {i} (- i 20))",
                "(abs {i})",
            ],
            *["(s16vector-ref shorts {index})", "(char->integer (string-ref text {index}))", "(gcd {i} 12)"],
            "(modulo (+ (* {i} 6364136223846793005) {i}) 1000003)",
            "(remainder (* {i} -922337203685477580) 64)",
            "(bitwise-and (+ 7 (* 2862933555777941757 {i})) 4294967295)",
            i=lambda: self.integer(depth - 1),
            index=self.index,
        )

    def index(self):
        return self.choice(["(modulo i 8)"] * 12 + ["(modulo turns 8)", "(quotient i 7)"])

    def number(self, depth=2):
        if depth == 0:
            return self.choice(["i", "x", "x", "total", "0.5", "2", "(vector-ref plain (modulo i 8))"])
        return self.pick(
            *["(+ {n} {n})", "(- {n} {n})", "(* {n} 0.75)", "(* {n} {i})", "(/ {n} 4)", "(* 1.5 (/ {i} 3))"],
            *[
                "(min {n} {n})",
                "(sqrt (abs {n}))",
                "(sin {n})",
                "(round {n})",
                "(inexact (/ {i} 7))",
                "(- {n})",
            ],
            *["(f64vector-ref floats {index})", "(f32vector-ref singles {index})", "(cell-value held)"],
            *["(vector-ref (vector-ref rows (modulo i 2)) 1)", "(if {test} {n} {n})", "(helper {n})"],
            *["(deep 3 {n})", "(let ((y {n})) (+ y y))", "((lambda (f) (f (f {n}))) (lambda (y) (+ y a)))"],
            "(do ((j 0 (+ j 1)) (sum 0 (+ sum j {n}))) ((= j 3) sum))",
            "(if (= i {turn}) {surprise} {n})",
            "(if (> i {turn}) {surprise} {n})",
            **self.parts(depth - 1),
        )

    def parts(self, depth):
        return {
            "n": lambda: self.number(depth),
            "i": lambda: self.integer(min(depth, 1)),
            "index": self.index,
            "turn": lambda: str(self.randrange(5, 60)),
            "surprise": lambda: self.choice(SURPRISES),
            "test": lambda: self.pick(
                "(< {n} {n})", "(= {n} {i})", "(even? {i})", "(eqv? {n} 2)", **self.parts(0)
            ),
        }

    def statement(self):
        return self.pick(
            *["(f64vector-set! floats {index} {n})", "(f32vector-set! singles {index} {n})"],
            *["(s16vector-set! shorts {index} (modulo {i} 33000))", "(vector-set! plain {index} {n})"],
            *["(vector-set! (vector-ref rows (modulo i 2)) 1 {n})", "(set-cell-value! held {n})"],
            *["(set! total {n})", "(set! x {n})", "(set! trail (cons {n} trail))"],
            "(string-set! text {index} (integer->char (+ 97 (modulo (* i i) 900))))",
            "(when (= i {turn}) (set! helper (lambda (y) (* y 2))))",
            "(when (= i {turn}) (set! floats (make-f64vector 7 {n})))",
            "(when (= i {turn}) (call/cc (lambda (k) (set! again k))))",
            **self.parts(2),
        )

    def loop(self):
        body = "\n".join(f"(set! turns (+ turns 1)) {self.statement()}" for _ in range(4))
        return f"""
            (let loop ((i 0) (a 1) (x 0))
              (if (= i 60)
                  (list a x)
                  (begin {body}
                         (loop (+ i 1) (remainder {self.integer()} (expt 10 {self.choice([6, 30])}))
                               {self.number(1)}))))"""

    def program(self):
        return f"""{PRELUDE}
            (define (work) {self.loop()})
            (define (attempt)
              (guard (e (#t (cons (error-object-message e) (error-object-irritants e)))) (work)))
            (define outcomes (list (attempt) (attempt)))
            (when again (let ((k again)) (set! again #f) (k 0)))
            (define last (work))"""


class CountedGenerator(Generator):
    """Loops that have a fast copy: counters and their indices, invariants, and helpers that are inlined."""

    def index(self):
        return self.choice(
            ["i", "i", "i", "(- 7 i)", "(+ i a)", "(* 2 (quotient i 2))", "(- (* 2 i) i)", "3", "j"]
        )

    def number(self, depth=2):
        if depth == 0:
            return self.choice(["i", "x", "y", "total", "0.5", "(vector-ref plain 2)", "(cell-value held)"])
        return self.pick(
            *[
                "(+ {n} {n})",
                "(* {n} 0.75)",
                "(- {n} a)",
                "(if {test} {n} {n})",
                "(at {index})",
                "(pick {n} {n})",
            ],
            *[
                "(f64vector-ref floats {index})",
                "(vector-ref plain {index})",
                "(s16vector-ref shorts {index})",
            ],
            *[
                "(vector-ref (vector-ref rows 1) 1)",
                "(car (boxed {n}))",
                "(+ (car (boxed 1.5)) (car (boxed {n})))",
            ],
            *["(put! {index} {n})", "(let ((old (at {index}))) (put! {index} {n}) old)", "(swap! 1 {index})"],
            **self.parts(depth - 1),
        )

    def statement(self):
        return self.pick(
            *["(f64vector-set! floats {index} {n})", "(vector-set! plain {index} {n})", "(set! y {n})"],
            *["(set! total {n})", "(set-cell-value! held {n})", "(vector-set! rows 1 (vector 0 {n}))"],
            "(let ((r (vector-ref rows 1))) (vector-set! rows 1 (vector 1 {n})) (set! y (vector-ref r 1)))",
            *["(when {test} (set! plain (vector-copy plain)))", "(when (> i 0) (set! y (at (- i 1))))"],
            "(s16vector-set! shorts {index} (* i 3))",
            *["(set! hits (+ hits i))", "(when {test} (set! hits (+ hits 1)))", "(set! mass (+ mass 0.5 i))"]
            * 2,
            **self.parts(2),
        )

    def loop(self):
        start, test, step = self.choice(
            [(0, "(= i 8)", "(+ i 1)"), (0, "(>= i n)", "(+ 2 i)"), (7, "(< i 0)", "(- i 1)")] * 2
            + [(1, "(< n i)", "(+ i stride)"), (7, "(<= i a)", "(- i stride)"), (0, "(= i 7.0)", "(+ i 1)")]
        )
        return f"""
            (let ((y 1.5) (hits 0) (mass 0.0) (n (vector-length plain)) (stride 3)
                  (a {self.choice([0, 0, 0, 1])}))
              (define (at k) (vector-ref plain (+ k a)))
              (define (pick p q) (if (< p q) p q))
              (define (boxed p) (list (+ p 2000.5) n))
              (define (put! k p) (vector-set! plain k (+ p 0.25)) p)
              (define (swap! k l) (let ((p (at k))) (vector-set! plain k (at l)) (vector-set! plain l p) p))
              (set! trail (list (at 0) (pick 1 2) (boxed 1) (put! 0 1) (swap! 0 1)))
              (set! trail (list (at 0) (pick 1 2) (boxed 1) (put! 0 1) (swap! 0 1) trail))
              (do ((round 0 (+ round 1))
                   (z 0 (do ((i {start} {step}) (j 0 (+ j 1)) (x z {self.number(1)}))
                            ({test} x)
                          {self.statement()} {self.statement()} {self.statement()})))
                  ((= round 3) (list y z hits mass))))"""


def outcome(text, is_whole):
    top, failure = TopLevel(), None
    try:
        top.run_program(text.encode(), "<random>") if is_whole else top.evaluate(text, "<random>")
    except SchemeError as error:
        failure = error.message, [*map(written, error.irritants)], str(error.backtrace)
    variables = top.namespace.variables
    return failure, {
        name: written(variables.get(variable_name(name, TOP_HOME))) for name in [*STATE, "outcomes", "last"]
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("generator", [Generator, CountedGenerator])
def test_the_tier_changes_nothing(generator, seed, hot, monkeypatch):
    text, is_whole = generator(seed).program(), seed % 3 > 0
    native = outcome(text, is_whole)
    assert any(gate.total_work() for gate in hot)
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == outcome(text, is_whole), text
