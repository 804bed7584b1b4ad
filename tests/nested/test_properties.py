"""Random programs and random rows, against the same programs over lists."""

import random

import pytest

from tests.seeds import seeds

# Each program compiles kernels of its own, so a longer search is for when the flattener changes.
SEEDS = seeds(5)

# $a is an array, $n a number, and $x a number that also sees $v, the variable bound around it.
ARRAYS = [
    "(array-map (lambda ($v) $x) $a)",
    "(array-filter (lambda ($v) (odd? $x)) $a)",
    "(array-scan max $n $a)",
    "(array-prescan + $n $a)",
    "(array-append $a $a)",
    "(array-reverse $a)",
    "(array-generate (modulo $n 5) (lambda ($v) $x))",
    "(if (even? $n) $a $a)",
    "(array-flatten (array-map (lambda ($v) (array-iota (modulo $x 3))) $a))",
    "(halves $a)",
]
NUMBERS = [
    "(array-sum $a)",
    "(array-fold min $n $a)",
    "(array-size $a)",
    "(modulo (* $n (+ $n 3)) 101)",
    "(if (< $n $n) $n $n)",
    "(pick $a $n)",
]
HELPERS = """
(define (pick a i) (if (zero? (array-size a)) i (array-ref a (modulo i (array-size a)))))
(define (halves a)
  (let* ((n (array-size a)) (h (quotient n 2)))
    (if (< n 40) a (array-append (halves (array-slice a h n)) (halves (array-slice a 0 h))))))
"""


def expression(chance, forms, depth, arrays, numbers, grammar=(ARRAYS, NUMBERS)):
    if not depth:
        return chance.choice(
            arrays if forms is grammar[0] else [*numbers, *numbers, str(chance.randrange(7))]
        )
    first, *rest = chance.choice(forms).replace("$v", f"v{depth}").split("$")
    scopes = {
        "a": (grammar[0], arrays, numbers),
        "n": (grammar[1], arrays, numbers),
        # The huge row stays out of inner procedures, where it would make the work quadratic.
        "x": (grammar[1], ["shared"], [*numbers, f"v{depth}"]),
    }
    for part in rest:
        kind, *scope = scopes[part[0]]
        first += expression(chance, kind, chance.randrange(depth // 2, depth), *scope, grammar) + part[1:]
    return first


def rows(chance, lengths):
    lists = " ".join(f"({' '.join(str(chance.randrange(-50, 50)) for _ in range(n))})" for n in lengths)
    return f"(define rows (list->ragged-array 's64 '({lists})))"


def uneven(chance, count, huge):
    lengths = [chance.choice([0, 0, 1, 2, 5, 33]) for _ in range(count)]
    lengths.insert(chance.randrange(count + 1), huge)
    return lengths


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(agree, seed):
    chance = random.Random(seed)
    body = expression(chance, chance.choice([ARRAYS, ARRAYS, NUMBERS]), 3, ["row", "row", "shared"], ["k"])
    given = f"{HELPERS} (define shared (list->array 's64 '(4 -1 7))) (define (f row k) {body})"
    for lengths in (uneven(chance, 25, 2000), [0, 0, 0], []):
        agree("(array-map f rows (array-iota (array-size rows)))", given + rows(chance, lengths))
        given = ""


# Folds and maps alone, which are taken out of their procedure. A total may be named, and used in a later map.
FOLDING = (
    [
        "(let ((k $n)) (array-map (lambda (v) (modulo (* v k) 97)) $a))",
        "(let ((k $n) (a $a)) (array-map (lambda (v w) (- v w k)) a (array-reverse a)))",
        "(let ((k $n) (a $a)) (if (odd? k) a (array-map - a)))",
        "(let ((a $a)) (array-slice a 0 (quotient (array-size a) 2)))",
    ],
    [
        "(array-sum $a)",
        "(array-fold max $n $a)",
        "(let ((a $a)) (if (zero? (array-size a)) $n (array-fold min (array-ref a 0) a)))",
        "(if (odd? $n) (array-sum $a) $n)",
        "(let ((k $n)) (when (even? k) (set! k (array-fold max 0 $a))) (modulo k 11))",
        "(pick $a $n)",
    ],
)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_folds(agree, seed):
    chance = random.Random(seed)
    body = expression(chance, chance.choice(FOLDING), 3, ["row"], ["k"], FOLDING)
    given = f"{HELPERS} (define (f row k) {body}) {rows(chance, uneven(chance, 25, 2000))}"
    agree("(array-map f rows (array-iota (array-size rows)))", given)
    table = "(array-generate '(9 70) (lambda (i j) (- (modulo (* (+ i 2) j j) 61) 30)))"
    agree(f"(array-map f (array-rows {table}) (array-iota 9))")


# Loops, assignments and recursion, with totals of several types. An integer that took a float's would show.
CONTROL = (
    [
        "(array-map (lambda ($v) $x) $a)",
        "(let ((a $a) (k $n)) (array-append (array-filter (lambda (x) (< x k)) a) (array-sort a)))",
        "(do ((turn (modulo $n 3) (- turn 1)) (row $a (small $a))) ((= turn 0) row))",
        "(let ((row $a)) (when (odd? $n) (set! row $a)) (array-scan-left - $n (small row)))",
        "(let-values (((row k) (if (even? $n) (values $a $n) (values $a 1)))) $a)",
        "(or (and (odd? $n) $a) $a)",
        "(list->array 's64 (map (lambda ($v) $x) (reverse (array->list $a))))",
        "(let ((a $a)) (array-scatter + a (array-map (lambda (x) (modulo x (array-size a))) a) a))",
        "(let go ((row $a) (k (modulo $n 3))) (if (= k 0) row (array-append (go (small $a) (- k 1)) row)))",
        "(array-map mixed (array-fold + 0.0 (floats $a)) (array-fold-left + 123456789 (table $a)))",
    ],
    [
        "(array-sum $a)",
        "(exact (array-fold max -1.0 (array-map ->f32 (small $a))))",
        "(modulo (array-fold-left (lambda (s x) (modulo (+ (* 31 s) x) 1000000007)) $n (small $a)) 101)",
        "(let ((k $n) (a $a)) (do ((i 0 (+ i 1))) ((= i (array-size a)) k) (set! k (max k (pick a i)))))",
        "(let loop ((turn 0) (k $n)) (if (or (= turn 2) (odd? k)) k (loop (+ turn 1) $n)))",
        "(apply + (map (lambda (row) $n) (list $a $a)))",
        "(let ((k $n)) (for-each (lambda (row) (set! k (+ k $n))) (list $a $a)) k)",
        "(let go ((k (modulo $n 3))) (if (= k 0) $n (+ (go (- k 1)) $n)))",
        "(pick $a $n)",
    ],
)
TABLES = """
(define (small a) (array-map (lambda (x) (modulo x 19)) a))
(define (table a) (array-replicate (small a) 0 2))
(define (mixed x y) (modulo (+ (exact x) y) 97))
(define (floats a) (array-map ->f32 (table a)))
"""


@pytest.mark.parametrize("seed", seeds(3))
def test_random_control(agree, seed):
    chance = random.Random(seed)
    body = expression(chance, chance.choice(CONTROL), 3, ["row", "row", "shared"], ["k"], CONTROL)
    given = f"{HELPERS} {TABLES} (define shared (list->array 's64 '(4 -1 7))) (define (f row k) {body})"
    agree("(array-map f rows (array-iota (array-size rows)))", given + rows(chance, uneven(chance, 9, 70)))


# Joining digits into a number is associative, and not commutative. Each row has its own modulus.
DIGITS = """
(define-record-type digits (make-digits value scale) digits? (value value) (scale scale))
(define (then modulus)
  (lambda (a b) (make-digits (modulo (+ (* (value a) (scale b)) (value b)) modulus)
                             (modulo (* (scale a) (scale b)) modulus))))
(define (spelled combine row k)
  (combine (then (+ k 1009)) (make-digits k 1) (array-map (lambda (x) (make-digits x 31)) row)))
(define (folded row k) (value (spelled array-fold row k)))
(define (scanned row k) (array-map value (spelled array-scan row k)))
(define (kept row k) (array-filter (lambda (x) (odd? (+ x k))) row))
"""
TILE = 256 * 7


def test_rows_that_meet_the_edges_of_tiles(agree):
    chance, given = random.Random(1), DIGITS
    for lengths in (
        [TILE - 1, TILE, TILE - 2, 0, TILE + 1, 1],
        [*[0] * (2 * TILE), 3, *[0] * TILE],
        uneven(chance, 400, 34 * TILE),
    ):
        given += rows(chance, lengths)
        for name in ("folded", "scanned", "kept"):
            agree(f"(array-map {name} rows (array-iota (array-size rows)))", given)
            given = ""
