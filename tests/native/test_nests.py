"""Nests of loops, whose guards are hoisted out of several levels and whose sums are made side by side."""

import random
import re

import pytest

from schemecu.native.target.program import Program
from schemecu.scheme.printer import written
from schemecu.scheme.runtime.global_names import TOP_HOME, variable_name
from schemecu.scheme.toplevel import TopLevel
from tests.seeds import seeds

SEEDS = seeds(4)
# Sizes, an offset, a large integer, and which input is the output too: `a`, or a row of the table.
RUNS = [
    "10 10 0 1 #f",
    "10 10 0 1 'a",
    "9 9 1 1 5",
    "7 11 0 1 #f",
    "10 0 0 1 #f",
    "3 2 0 1 #f",
    "10 10 21 1 #f",
]
RUNS += ["10 10 -1 1 #f", "13 10 0 1 #f", f"10 9 0 {2 * 10**17} #f", f"10 10 0 {2 * 10**18} #f"]
HELPERS = """
(define total 0.0)
(define (numbers count scale)
  (do ((v (make-f64vector count)) (i 0 (+ i 1))) ((= i count) v) (f64vector-set! v i (/ scale (+ i 3.0)))))
(define-record-type shape (make-shape width) shape? (width width))
(define grid (make-shape 10))
(define (place i j) (+ (* i (width grid)) j))
(define (checked v i j)
  (if (or (< i 0) (< j 0) (>= j (width grid))) (error "outside" i j) (f64vector-ref v (place i j))))
(define (dot a b j count)
  (do ((k 0 (+ k 1)) (s 0.0 (+ s (* (f64vector-ref a k) (f64vector-ref b (place k j)))))) ((= k count) s)))
(define (sum-of count term) (do ((k 0 (+ k 1)) (s 0.0 (+ s (term k)))) ((>= k count) s)))
"""
GRAMMAR = {
    "index": ["k", "(+ k j)", "(+ (* k 10) j offset)", "(place j k)", "(- 119 (place k j))", "j", "(* j k)"],
    "own": ["j", "(+ j 5)", "(+ j offset)", "(- 20 j)", "7"],
    "element": ["(f64vector-ref a {index})", "(f64vector-ref b {index})"] * 3
    + ["(f64vector-ref (vector-ref table k) j)", "(f64vector-ref (vector-ref table j) k)"]
    + [
        "(checked a k (+ j offset))",
        "(checked b j k)",
        "(modulo (* large j k) 7)",
        "(* large j)",
        "total",
        "x",
    ],
    "term": ["(* {element} {element})"] * 4
    + ["{element}", "(max {element} 0.1)", "(if (> {element} 0.2) (f64vector-ref b (- k 1)) 0.5)"]
    + ["(if (> k 0) (f64vector-ref a (- k 1)) {element})"]
    + ["(do ((l 0 (+ l 1)) (t 0.5 (+ t (f64vector-ref a (+ l {index}))))) ((= l 3) t))"]
    + ["(do ((l 0 (+ l 1)) (t 0.5 (+ t (f64vector-ref b (place l k))))) ((= l columns) t))"],
    "first": ["0.0"] * 4 + ["0", "(* 0.5 j)", "(f64vector-ref out {own})", "x"],
    "counter": ["(k 0 (+ k 1))"] * 6 + ["(k 0 (+ k 2))", "(k j (+ k 1))", "(k offset (+ 1 k))"],
    "end": ["(>= k columns)", "(>= k columns)", "(< columns k)", "(> k 8)"],
    "store": ["(f64vector-set! out {own} s)"] * 4
    + ["(f64vector-set! out {own} (+ s (f64vector-ref out {own})))", "(set! total (+ total s))", "(set! x s)"]
    + ["(when (= j 5) (set! b (f64vector-copy out)))", "(when (> s 1) (vector-set! table 3 out))"]
    + ["(f64vector-set! (vector-ref table j) 1 s)", "(f64vector-set! out 0 (+ s (* large j)))"],
    "sum": [
        "(do ({counter} (s {first} (+ s {term}))) ({end} s))",
        "(do ({counter} (s {first} (+ s {term})) (u 1.0 (- u (* s 0.5)))) ({end} (+ s u k)))",
        "(let ((s {first})) (do ({counter}) ({end}) (set! s (+ s {term}))) s)",
        """(let go ((k 0) (v a) (p (* 2 j)) (s 0.0))
             (if {end} s (go (+ k 1) v (+ p 10) (+ s (f64vector-ref v p)))))""",
        "(let go ((k 9) (s {first})) (let ((s (+ s {term}))) (if (> k 0) (go (- k 1) s) s)))",
        "(dot a b j columns)",
        "(sum-of columns (lambda (k) {term}))",
        # It may pass its limit, and then ends only by an error.
        "(do ({counter} (s {first} (+ s (f64vector-ref a k) {term}))) ((= k columns) s))",
    ],
    "accumulate": [
        "(do ({counter}) ({end}) (f64vector-set! out j (+ (f64vector-ref out j) {term})))",
        "(do ({counter}) ({end}) (f64vector-set! out {own} (+ (f64vector-ref out {own}) {term})))",
        "(do ({counter}) ({end}) (let ((p {own})) (f64vector-set! out p (- {term} (f64vector-ref out p)))))",
    ],
    "turn": ["(let ((s {sum})) {store} (next (+ j 1)))"] * 4
    + [
        "(let* ((r {sum}) (s (+ r {sum}))) {store} {store} (next (+ j 1)))",
        "(begin (let ((s 0.25)) {store}) (let ((s {sum})) {store}) (next (+ j 1)))",
        "(begin (unless (= j 6) (let ((s {sum})) {store})) (next (+ j 1)))",
        "(let go ((k 0) (s {first})) (if {end} (begin {store} (next (+ j 1))) (go (+ k 1) (+ s {term}))))",
        "(begin {accumulate} (next (+ j 1)))",
        "(begin {accumulate} {accumulate} (next (+ j 1)))",
        "(begin (let ((s 0.0)) {store}) {accumulate} (next (+ j 1)))",
    ],
}
SUMS = {
    "in a helper": "(f64vector-set! out (+ j 1) (dot a b j columns))",
    "of what a closure gives": """
        (f64vector-set! out j (sum-of columns (lambda (k) (f64vector-ref a (+ (place k j) offset)))))""",
    "assigned, of elements that a helper checks": """
        (let ((s 0))
          (do ((k 0 (+ k 1))) ((>= k columns)) (set! s (+ s (checked a k (+ j offset)))))
          (f64vector-set! out j s))""",
    "with guards left": """
        (do ((k 0 (+ k 1)) (s 0.0 (+ s (* large j) (f64vector-ref (vector-ref table k) j))))
            ((= k columns) (f64vector-set! out j s)))""",
    "kept in the output, and rounded at each turn": """
        (do ((k 0 (+ k 1))) ((= k columns))
          (f64vector-set! out j (+ (f64vector-ref out j) (* 0.3 (f64vector-ref a (place k j))))))""",
    "all kept in one element": """
        (do ((k 0 (+ k 1))) ((= k columns))
          (f64vector-set! out 7 (+ (f64vector-ref out 7) (f64vector-ref a (place k j)))))""",
    "chosen by a constant flag": """
        (do ((k 0 (+ k 1)) (adds #t adds) (s 0.0 (if adds (+ s (f64vector-ref a (place k j))) (- s 1.0))))
            ((= k columns) (f64vector-set! out j s)))""",
}
# The fast turns know that an assertion holds, and so have no copy of the loop that its test also chooses.
RULED_OUT = {
    "in the outer loop": """
        (let ((fits (< j 12)))
          (f64vector-set! out j (if fits 0.5 (dot a b j columns)))
          (if fits (next (+ j 1)) (error "outside" j)))""",
    "in an inner loop": """
        (do ((k 0 (+ k 1))
             (s 0.0 (let* ((fits (< k 11)) (term (if fits 0.5 (dot a b k columns))))
                      (if fits (+ s term) (error "outside" k)))))
            ((>= k columns) (f64vector-set! out j s) (next (+ j 1))))""",
}


def program(turn, tag):
    return f"""{HELPERS}
        (define (work out a b table rows columns offset large)
          (let ((x 1.5)) (let next ((j 0)) (if (< j rows) {turn} x))))
        (define (run rows columns offset large shared)
          (let* ((out (numbers 120 1)) (a (if (eq? shared 'a) out (numbers 120 7))) (b (numbers 120 -3))
                 (table (vector {" ".join(f"(numbers 12 {row})" for row in range(1, 12))})))
            (when (number? shared) (vector-set! table shared out))
            (let ((result (guard (e (#t (cons (error-object-message e) (error-object-irritants e))))
                            (work out a b table rows columns offset large))))
              (list result out table total))))
        (define outcomes (list {" ".join(f"(run {each})" for each in RUNS)}))""".replace("f64", tag)


def expanded(text, generator):
    return re.sub(r"{(\w+)}", lambda found: expanded(generator.choice(GRAMMAR[found[1]]), generator), text)


def outcome(text):
    top = TopLevel()
    top.run_program(text.encode(), "<nest>")
    return written(top.namespace.variables[variable_name("outcomes", TOP_HOME)])


def compared(text, monkeypatch):
    """Gives its C, once it has done the same with the tier and without."""
    texts, original = [], Program.text
    monkeypatch.setattr(Program, "text", lambda self: texts.append(original(self)) or texts[-1])
    native = outcome(text)
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == outcome(text), text
    return "".join(texts)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_nest_does_the_same_without_the_tier(seed, hot, monkeypatch):
    compared(program(expanded("{turn}", random.Random(seed)), ["f64", "f32"][seed % 2]), monkeypatch)
    assert any(gate.total_work() for gate in hot)


@pytest.mark.parametrize("name", SUMS)
def test_sums_are_made_side_by_side(name, hot, monkeypatch):
    tag = "f32" if "rounded" in name else "f64"
    assert "may_jam" in compared(program(f"(begin {SUMS[name]} (next (+ j 1)))", tag), monkeypatch)


@pytest.mark.parametrize("name", RULED_OUT)
def test_an_inner_loop_may_be_ruled_out(name, hot, monkeypatch):
    assert "LONGEST_INNER" in compared(program(RULED_OUT[name], "f64"), monkeypatch)
