"""Random loops that overflow, change type, fail and are redefined midway do the same without the tier.

SCHEMECU_TEST_SEEDS says how many programs to try.
"""

import os
import random

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.runtime.global_names import TOP_HOME, variable_name
from schemecu.scheme.toplevel import TopLevel
from schemecu.values.errors import SchemeError

SEEDS = range(int(os.environ.get("SCHEMECU_TEST_SEEDS", "6")))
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
def test_the_tier_changes_nothing(seed, hot, monkeypatch):
    text, is_whole = Generator(seed).program(), seed % 3 > 0
    native = outcome(text, is_whole)
    assert any(gate.total_work() for gate in hot)
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == outcome(text, is_whole), text
