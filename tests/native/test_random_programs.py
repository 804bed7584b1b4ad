"""Random programs for what each pass assumes: ranges of integers, references to objects, places in arrays."""

import gc
import random
import re
import sys

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel
from tests.seeds import seeds

SEEDS = seeds(1)
FAILURE = "(cons (error-object-message e) (error-object-irritants e))"

# A grammar gives the choices for each {name}. Past some depth it takes those of {name0}, if there are any.
COMMON = {
    "edge": "0|1|-1|2|7|255|-128|2147483647|2147483648|-2147483649|4294967295|3037000500|4611686018427387904"
    "|9223372036854775807|-9223372036854775807",
    "less": "<|<=|>|>=|=",
    "count": "(i 0 (+ i 1))) ((= i 6)|(i 5 (- i 1))) ((< i 0)|(i 0 (+ i 2))) ((>= i 6)"
    "|(i 0 (+ i 1))) ((not (and (< i 6) {test}))|(i 1 (+ i 1))) ((or (> i 5) {test})",
}
INTEGERS = {
    "prelude": """(define bytes (u8vector 0 1 255 128 7 9))
        (define words (u32vector 0 4294967295 5 65536 1 2))
        (define signed (s32vector -2147483648 2147483647 -1 0 3 4))
        (define singles (f32vector .1 .2 .3 1e30 -7 0))
        (define (state) (list bytes words signed singles))""",
    "work": "(do ((x a {n}) (y {edge} (remainder {n} {divisor})) {count} (list x y)) {do} {do})",
    "n0": "i|i|x|y|a|{edge}|{edge}|(u8vector-ref bytes i)|(u32vector-ref words i)|(s32vector-ref signed i)",
    "n": "(+ {n} {n})|(- {n} {n})|(* {n0} {n0})|(min {n} {n})|(max {n} {n})|(bitwise-and {n} {edge})"
    "|(bitwise-xor {n} {n})|(bitwise-ior {n} {n})|(if {test} {n} {n})|(modulo {n} {divisor})|{n0}"
    "|(do ((j {edge} (+ j 1)) (k 0 (+ k 1))) ((= k 2) (- j {n})))",
    "divisor": "7|-3|4294967296|(+ i 1)",
    "test": "({less} {n} {n})|({less} {n0} {edge})|(not ({less} i {n0}))",
    "real": "(+ (f32vector-ref singles i) (f32vector-ref singles 1))|(* {n0} 0.1)|(inexact {n})",
    "do": "(u8vector-set! bytes i (bitwise-and {n} 255))"
    "|(u32vector-set! words (- 5 i) (modulo {n} 4294967296))"
    "|(f32vector-set! singles i (* {real} {real}))|(when {test} (s32vector-set! signed i (remainder {n} 99)))"
    "|(when (< -1 (+ i {n0}) 6) (u8vector-set! bytes 0 1))",
}
OBJECTS = {
    "prelude": """(define v (make-vector 6 item)) (define last #f)
        (define-record-type box (boxed x) box? (x open shut!))
        (define held (boxed item)) (define (first p) (if (pair? p) (car p) p))
        (define (swap! p) (let ((old (open held))) (shut! held p) old))
        (define (deep n p) (if (= n 0) (list p) (cons (swap! n) (deep (- n 1) p))))
        (define table (vector first swap! list))
        (define (state) (let ((all (list (vector->list v) last (open held)))) (vector-fill! v item)
        (set! last #f) (shut! held item) all))""",
    "work": "(let ((z item)) (call/cc (lambda (out) (do ((x a {o}) (y (list item) (first {o})) {count} (list"
    " x y z)) {do} {do} {do}))))",
    "o0": "x|y|z|item|last|(vector-ref v i)|(vector-ref v 0)|(open held)|(+ i 2000.5)|#f",
    "o": "(cons {o0} i)|(first {o})|(if {test} {o} {o})|(swap! {o})|(deep 2 {o0})"
    "|((vector-ref table (modulo i 3)) {o})"
    "|(let ((p {o})) {do} p)|((let ((p {o0})) (lambda (q) (cons p q))) {o0})|(list-copy (list {o0}))|{o0}"
    "|(let up ((k 0) (p {o0})) (if (< k i) (let down ((l k)) (cond ((= l 0) (up (+ k 1) {o0})) ({test} p)"
    " (else (down (- l 1))))) p))",
    "test": "(pair? {o0})|(eq? {o0} item)|({less} i 3)|(equal? {o0} {o0})",
    "do0": "(set! z {o0})|(vector-set! v i {o0})|(vector-set! v 0 (* i 1.5))",
    "do": "(set! z {o})|(set! last {o})|(vector-set! v i {o})|(shut! held {o})|(when {test} {do})|{o}"
    "|(when (= i 4) (out {o}))|(when (= i 3) (dynamic-wind list list list))",
}
ARRAYS = {
    "prelude": """(define m (make-mutable-array 'f32 '(6 7) 0.1))
        (define k (make-mutable-array 's16 '(2 6 3) 5))
        (define mask (make-mutable-array 'bool '(6))) (define flat (f64vector 1 2 3 4 5 6))
        (define fixed (array-iota 6))
        (define odd (array-view m 1 7 2 1)) (define all (vector m odd (make-mutable-array 'u8 '(6 3) 9)))
        (define (state) (map array->list (list m k mask flat (vector-ref all 2))))""",
    "work": "(do ((x 0 {n}) {count} x) {do} {do} {do})",
    "j": "0|2|(quotient i 2)|(quotient i 2)|(modulo a 4)",
    "n0": "i|a|0.5|(array-ref m i (+ i 1))|(array-ref odd (- 5 i) {j})|(array-ref k 1 i {j})"
    "|(array-ref flat i)",
    "n": "(+ {n} {n})|(* {n0} {n0})|(if {test} {n} {n})|(array-ref (vector-ref all (modulo i 3)) i {j})"
    "|(array-size odd)|(cadr (array-shape k))|(if (= i 4) (array-ref fixed i) {n0})",
    "test": "(array-ref mask i)|({less} {n0} {n0})",
    "do": "(array-set! m i {j} {n})|(array-set! odd i {j} {n})|(array-set! mask (- 5 i) {test})"
    "|(array-set! flat i {n})"
    "|(array-set! k 0 i {j} (* a i))|(array-set! (vector-ref all (modulo i 3)) i {j} (+ a i))"
    "|(when (= a 255) (array-set! mask i 1))",
}


def generated(grammar, name, chooser, depth=3):
    choices = (COMMON | grammar).get(f"{name}0" if depth <= 0 and f"{name}0" in grammar else name)
    text = chooser.choice(choices.split("|"))
    return re.sub(r"{(\w+)}", lambda found: generated(grammar, found[1], chooser, depth - 1), text)


def outcomes(grammar, works):
    """What each procedure does with each argument; and how many references to an object are left."""
    top = TopLevel()
    top.evaluate(f'(define item (string-copy "item")) {grammar["prelude"]}')
    found = []
    for work in works:
        top.evaluate(f"(define (work a) {work})")
        for argument in (1, 2, -7, 255, 4294967296):
            attempt = f"(guard (e (#t {FAILURE})) (work {argument}))"
            found.append((work, argument, written(top.evaluate(f"(let ((r {attempt})) (list r (state)))"))))
    gc.collect()
    return found, sys.getrefcount(top.get("item"))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("grammar", [INTEGERS, OBJECTS, ARRAYS], ids=["integers", "objects", "arrays"])
def test_the_tier_changes_nothing(grammar, seed, hot, monkeypatch):
    chooser = random.Random(seed)
    works = [generated(grammar, "work", chooser) for _ in range(3)]
    native = outcomes(grammar, works)
    assert any(gate.total_work() for gate in hot)
    monkeypatch.setenv("SCHEMECU_NATIVE", "off")
    assert native == outcomes(grammar, works)
