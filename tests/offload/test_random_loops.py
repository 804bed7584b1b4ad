"""Seeded random parallel loops against the same loops in sequence, whose accesses tell whether they race."""

import random
import re
from collections import defaultdict

import pytest

from schemecu.offload.loop_plans import LoopPlan
from tests.seeds import seeds

SEEDS = seeds(2)

# Every index is moved into the middle of a long vector, so that most are in range.
HARNESS = """
(import (srfi 1))
(define numbers (list->s32vector (iota 907)))
(define (numbered length start) (s32vector-copy numbers start (+ start length)))
(define shifts (s32vector 0 1 -1 1 2 0 3 -2))
(define (get v i) (s32vector-ref v (+ i 200)))
(define (put! v i x) (s32vector-set! v (+ i 200) x))
(define (add! v i x) (atomic-add! v (+ i 200) x) 0)

(define (outcome aliased? run)
  (let* ((a (numbered 900 0)) (b (if aliased? a (numbered 900 7))))
    (guard (e ((error-object? e) (error-object-message e)))
      (run a b)
      (device-synchronize)
      (list a b))))

(define (in-parallel body aliased? start rows step columns . scalars)
  (outcome aliased?
           (lambda (a b)
             (let ((iteration (apply body get put! add! a b scalars)))
               (parallel-for ((i start (+ start (* rows step)) step) (j 0 columns))
                 (iteration i j))))))

(define accesses '())
(define (in-sequence body aliased? start rows step columns . scalars)
  (set! accesses '())
  (outcome aliased?
           (lambda (a b)
             (do ((k 0 (+ k 1))) ((= k (* rows columns)))
               (let ((noting (lambda (kind access)
                               (lambda (v i . x)
                                 (set! accesses (cons (list k kind (eq? v a) i (apply + x)) accesses))
                                 (apply access v i x)))))
                 ((apply body (noting 'get get) (noting 'put put!) (noting 'add add!) a b scalars)
                  (+ start (* step (quotient k columns)))
                  (remainder k columns)))))))
"""

# X is an index, V a variable, U a value that all iterations share, and P a positive one.
INDICES = [
    *("V", "V", "(+ X U)", "(- X U)", "(- U X)", "(* X U)", "(+ X X)", "(- X X)", "(* V V)", "(abs X)"),
    *("(+ (* X U) X)", "(+ (* V U) V)", "(+ (* (+ (* V U) V) U) V)", "(+ (* V (+ U 1)) V 1)"),
    *("(modulo X P)", "(modulo (+ V U) P)", "(quotient X P)", "(remainder X P)", "(floor-quotient X P)"),
    *("(modulo X -3)", "(min X U)", "(max X U)", "(max V V)", "(bitwise-and X 3)", "(bitwise-and X U)"),
    *("(arithmetic-shift X 1)", "(arithmetic-shift X -1)", "(bitwise-xor X 1)", "(if T X X)"),
    *("(case V ((0) 1) ((1) -1) (else 2))", "(let ((x X)) (- x (* w (quotient x (max w 1)))))"),
    "(let ((x X)) (+ (* (modulo x (max w 1)) U) (quotient x (max w 1))))",
    "(let ((x V)) (when T (set! x (+ x U))) x)",
    "(let find ((x V)) (if (< x 3) (find (+ x 2)) x))",
]
FROM_CONTENTS = [
    *("(s32vector-ref shifts (modulo X 8))", "(modulo (+ V (s32vector-ref shifts (modulo V 8))) P)"),
    *("(+ (* (s32vector-ref shifts (modulo V 8)) U) X)", "(modulo (get a X) 16)"),
]
# O is the place of an iteration's own element, or nearly.
OWN = [
    *("(+ (* i w) j)", "(+ (* j h) i)", "(+ (* i w) j U)", "(* U (+ (* i w) j))", "(+ (* (+ i U) w) j)"),
    *("(+ (* V U) (* i w) j)", "(+ (* (+ (* i w) j) U) V)", "(+ (* V w h) (* i w) j)"),
    "(+ (* (modulo (+ i X) (max h 1)) w) (modulo (+ j X) (max w 1)))",
]
TESTS = [
    "(< X X)",
    "(<= V U)",
    "(= V U)",
    "(> V V)",
    "(odd? X)",
    "(not (= V U))",
    "(and T T)",
    "(or T T)",
    "(< U U)",
]
VALUES = ["1", "V", "U", "(+ 1 (get W O))", "(get W X)", "(* 2 (get W O))", "(+ i (* 9 j))"]
STATEMENTS = [
    "(put! W O E)",
    "(put! W O E)",
    "(put! W X E)",
    "(add! W X 1)",
    "(let ((x X)) (put! W x (* 3 x)))",
]
COMPOUNDS = [
    *("(when T S)", "(if T S S)", "(begin S S)", "(let ((Q O)) (put! a Q (+ 1 (get a Q))) R)"),
    *("(do ((Q 0 (+ Q 1))) ((= Q (abs U))) R)", "(do ((Q V (+ Q 2))) ((>= Q U)) R)"),
    *("(do ((Q U (- Q 1))) ((< Q 0)) R)", "(do ((Q 0 (+ Q 1))) ((> Q V)) R)"),
    "(do ((Q (* i w) (+ Q 1))) ((= Q (* (+ i 1) w))) R)",
    "(let again ((Q 0)) R (unless (= Q 2) (again (+ Q 1))))",
]


def expand(source, template, depth, variables, indices):
    """Q is a new variable, which the statement R sees."""
    new = f"q{len(variables)}"

    def part(match):
        letter = match.group()
        choices = {
            "X": indices if depth > 0 else ["V"],
            "V": variables + variables[2:],
            "U": ["w", "w", "h", "k", "0", "1", "2", "3", "(* w h)", "-1"],
            "P": ["(max w 1)", "(max h 1)", "2", "3", "(+ 1 (abs k))"],
            "O": OWN,
            "T": TESTS if depth > 0 else TESTS[:5],
            "E": VALUES,
            "W": ["a", "a", "b"],
            "Q": [new],
            "S": STATEMENTS + COMPOUNDS * (depth > 0),
            "R": STATEMENTS + COMPOUNDS * (depth > 1),
        }
        seen = [*variables, new] if letter == "R" else variables
        return expand(source, source.choice(choices[letter]), depth - 1, seen, indices)

    return re.sub("[A-Z]", part, template)


def define_body(scheme, source, count, indices):
    """The scalar `which` picks one of some statements, which so share a compilation."""
    statements = [expand(source, "S", source.randrange(1, 4), ["i", "j"], indices) for _ in range(count)]
    cases = " ".join(f"(({number}) {each})" for number, each in enumerate(statements))
    scheme(f"(define (body get put! add! a b which w h k) (lambda (i j) (case which {cases})))")
    return statements


def situation(source, which):
    """The loop often has the shape that its indices suggest."""
    w, h = source.randrange(6), source.randrange(6)
    rows, columns = (max(each + source.choice([0, 0, 0, 0, -1, 1]), 1) for each in (h, w))
    start, step = source.choice([0, 0, 0, 1, -2]), source.choice([1, 1, 1, 2, -1])
    aliased = source.choice(["#f", "#f", "#t"])
    return f"body {aliased} {start} {rows} {step} {columns} {which} {w} {h} {source.randrange(-2, 7)}"


def hazard(scheme):
    """Of the last loop in sequence: "race", "order" if an atomic's element is read, or None."""
    uses = defaultdict(list)
    for access in re.findall(r"\(([^()]+)\)", scheme("accesses")):
        iteration, kind, vector, index, value = access.split()
        uses[vector, index].append((iteration, kind, value))
    found = None
    for each in uses.values():
        iterations, kinds, values = map(set, zip(*each, strict=True))
        if len(iterations) > 1 and "put" in kinds and (len(kinds) > 1 or len(values) > 1):
            return "race"
        if len(iterations) > 1 and kinds == {"get", "add"}:
            found = "order"
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_a_loop_gives_the_sequential_result_or_races(scheme, seed):
    source = random.Random(seed)
    scheme(HARNESS)
    statements = define_body(scheme, source, 8, INDICES + FROM_CONTENTS * (seed % 2 * 3))
    for _ in range(80):
        which = source.randrange(len(statements))
        arguments = situation(source, which)
        wanted = scheme(f"(in-sequence {arguments})")
        found, case = hazard(scheme), (statements[which], arguments)
        # The second call may go by what the first has found.
        for got in [scheme(f"(in-parallel {arguments})") for _ in range(2 * (found != "order"))]:
            if wanted.startswith('"'):
                assert got.startswith('"'), case
            elif found:
                assert "iterations race" in got or "out of range" in got, case
            else:
                assert got == wanted, case


@pytest.mark.parametrize("seed", SEEDS)
def test_no_loop_that_races_is_proved(scheme, monkeypatch, seed):
    """Nothing is compiled, so this tries many more."""
    proved = []

    def only_prove(plan, *inputs):
        proved.append(not plan.races.doubtful(inputs))
        return True

    monkeypatch.setattr(LoopPlan, "run", only_prove)
    source = random.Random(seed)
    scheme(HARNESS)
    for _ in range(20):
        (statement,) = define_body(scheme, source, 1, INDICES + FROM_CONTENTS)
        for _ in range(12):
            arguments = situation(source, 0)
            scheme(f"(in-parallel {arguments})")
            if proved[-1]:
                scheme(f"(in-sequence {arguments})")
                assert hazard(scheme) != "race", (statement, arguments)
    assert 0.1 < sum(proved) / len(proved) < 0.9


# T is the reduced variable and X the iteration's number.
UPDATES = [
    *("(set! T (OP T X))", "(set! T (OP X T))", "(set! T (OP T X X))", "(when B (set! T (OP T X)))"),
    *("(set! T (- T X))", "(set! T (- X T))", "(set! T (+ T X))", "(set! T (max T X))", "(set! T (OP T T))"),
    *("(set! T X)", "(when B (set! T 1))", "(set! T (if B (OP T X) T))", "(set! T (if B (OP T X) X))"),
    *(
        "(when (C X T) (set! T X))",
        "(let ((y X)) (when (C y T) (set! T y)))",
        "(let ((y X)) (unless (C T y) (set! T y)))",
    ),
    *("(let ((y X)) (set! T (if (C y T) y T)))", "(let ((y X)) (set! T (if (C T y) T y)))"),
    *("(let ((y X)) (when (and B (C y T)) (set! T y)))", "(let ((y X)) (when (and (C y T) B) (set! T y)))"),
    *("(let ((y X)) (when (or B (C y T)) (set! T y)))", "(let ((y X)) (if (C y T) (set! T y) S))"),
    *("(let ((y X) (old T)) S (when (C y old) (set! T y)))", "(let ((old T)) S (set! T (OP old X)))"),
    *("(begin S S)", "(if B S S)", "(do ((k 0 (+ k 1))) ((= k 2)) S)", "(when (C X T) S)"),
    "(set! T (let best ((k 0) (m T)) (cond ((= k 3) m)"
    " ((C (+ i k) m) (best (+ k 1) (+ i k))) (else (best (+ k 1) m)))))",
    "(set! T (do ((k 0 (+ k 1)) (m T (OP m X))) ((= k 2) m)))",
]


def update(source, template, operator):
    choices = {
        "OP": [operator],
        "T": ["total"],
        "X": ["i", "(- 3 i)", "(modulo (* i 5) 7)"],
        "B": ["(odd? i)", "(< i 3)", "(> i 20)"],
        "C": [">" if operator == "max" else "<"] * 3 + ["<", ">=", "<="],
        "S": UPDATES,
    }
    return re.sub("OP|[A-Z]", lambda m: update(source, source.choice(choices[m.group()]), operator), template)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_reduction_gives_the_sequential_value_or_an_error(scheme, monkeypatch, seed):
    """The bodies that are not refused then run together, each with a variable of its own."""
    source, accepted = random.Random(seed), []
    while len(accepted) < 12:
        operator = source.choice(["+", "max", "max", "min", "bitwise-ior", "bitwise-xor"])
        body = update(source, "S", operator)
        empty = f"(let ((total 0)) (parallel-for ((i 0 0)) (reduce ({operator} total)) {body}) 'accepted)"
        if scheme(f"(guard (e ((error-object? e) 'refused)) {empty})") == "accepted":
            accepted.append((operator, body))
    names = [f"total{number}" for number in range(len(accepted))]
    clause = " ".join(f"({operator} {name})" for name, (operator, _) in zip(names, accepted, strict=True))
    cases = " ".join(f"(({n}) {body.replace('total', names[n])})" for n, (_, body) in enumerate(accepted))
    scheme(f"""
      (define (run parallel? which first)
        (let ({" ".join(f"({name} first)" for name in names)})
          (guard (e ((error-object? e) (error-object-message e)))
            (if parallel?
                (parallel-for ((i 0 9)) (reduce {clause}) (case which {cases}))
                (do ((i 0 (+ i 1))) ((= i 9)) (case which {cases})))
            (list {" ".join(names)}))))""")
    for which, (_, body) in enumerate(accepted):
        for first in (-9, 0, 2, 50):
            got = scheme(f"(run #t {which} {first})")
            assert got == scheme(f"(run #f {which} {first})") or "and then set to" in got, (body, first)
