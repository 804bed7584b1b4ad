"""Random programs of call/cc, dynamic-wind, handlers and loops, against a small reference evaluator.

The reference is in continuation-passing style with a trampoline. A program is a nest of tuples.
"""

import random

import pytest

from schemecu.scheme.printer import written
from schemecu.scheme.toplevel import TopLevel

SLOTS = 2
FUEL = 12
PRELUDE = f"""
(define trail '()) (define fuel 0) (define slots #f)
(define (note! x) (set! trail (cons x trail)) x)
(define (jump slot x)
  (if (and (vector-ref slots slot) (> fuel 0)) (begin (set! fuel (- fuel 1)) ((vector-ref slots slot) x)) x))
(define (run thunk)
  (set! trail '()) (set! fuel {FUEL}) (set! slots (make-vector {SLOTS} #f))
  (note! (guard (e (#t -1)) (thunk)))
  (reverse trail))
"""
TEXTS = {
    "number": "{}",
    "variable": "x",
    "note": "(note! {})",
    "add": "(+ {} {})",
    "if": "(if (odd? {}) {} {})",
    "let": "(let ((x {})) {})",
    "set": "(begin (set! x {}) x)",
    "call": "((vector-ref (vector (lambda (x) {1})) 0) {0})",
    "loop": "(do ((i 0 (+ i 1)) (sum 0 (+ sum {}))) ((= i 2) sum))",
    "save": "(call/cc (lambda (k) (vector-set! slots {} k) {}))",
    "jump": "(jump {} {})",
    "block": "(call/cc (lambda (out) {}))",
    "leave": "(out {})",
    "wind": "(dynamic-wind (lambda () (note! {0})) (lambda () {1}) (lambda () (note! (- {0}))))",
    "fail": "(car {})",
    "guard": "(guard (e (#t (note! 0))) {})",
}


def generate(rng, depth):
    if depth == 0:
        return rng.choice([("number", rng.randrange(9)), ("variable",)])
    kind = rng.choice([*list(TEXTS)[2:], "add", "add", "save", "save", "jump", "jump", "wind", "let"])
    label = {
        "save": [rng.randrange(SLOTS)],
        "jump": [rng.randrange(SLOTS)],
        "wind": [rng.randrange(100, 200)],
    }
    count = {"add": 2, "let": 2, "call": 2, "if": 3}.get(kind, 1)
    return (kind, *label.get(kind, []), *[generate(rng, depth - 1) for _ in range(count)])


def text(node):
    return TEXTS[node[0]].format(*[text(part) if type(part) is tuple else part for part in node[1:]])


class Reference:
    """A target is a continuation and its winds. `scope` has x, and the targets of `leave` and `fail`."""

    def __init__(self):
        self.trail, self.fuel, self.slots = [], FUEL, [None] * SLOTS

    def note(self, value):
        self.trail.append(value)
        return value

    def throw(self, target, value, winds):
        k, wanted = target
        while winds != wanted[: len(winds)]:
            self.note(-winds[-1][0])
            winds = winds[:-1]
        self.trail += [label for label, _ in wanted[len(winds) :]]
        return lambda: k(value)

    def evaluate(self, node, scope, winds, k):
        def part(index, then, winds=winds, **changes):
            return lambda: self.evaluate(node[index], scope | changes, winds, then)

        def assign(value):
            scope["x"][0] = value
            return k(value)

        def loop(turns, total):
            return k(total) if turns == 0 else part(1, lambda value: loop(turns - 1, total + value))

        def jump(value):
            if not self.slots[node[1]] or not self.fuel:
                return k(value)
            self.fuel -= 1
            return self.throw(self.slots[node[1]], value, winds)

        match node[0]:
            case "number" | "variable":
                return lambda: k(node[1] if node[1:] else scope["x"][0])
            case "note":
                return part(1, lambda value: k(self.note(value)))
            case "add":
                return part(1, lambda a: part(2, lambda b: k(a + b)))
            case "if":
                return part(1, lambda test: part(2 if test % 2 else 3, k))
            case "let" | "call":
                return part(1, lambda value: part(2, k, x=[value]))
            case "set":
                return part(1, assign)
            case "loop":
                return loop(2, 0)
            case "save":
                self.slots[node[1]] = k, winds
                return part(2, k)
            case "jump":
                return part(2, jump)
            case "block":
                return part(1, k, leave=(k, winds))
            case "leave" | "fail":
                return part(1, lambda value: self.throw(scope[node[0]], value, winds))
            case "wind":
                inner = (*winds, (self.note(node[1]), object()))
                return part(2, lambda value: self.throw((k, winds), value, inner), winds=inner)
            case "guard":
                return part(1, k, fail=(lambda _: k(self.note(0)), winds))

    def run(self, program):
        def finish(value):
            self.note(value)

        step = self.evaluate(program, {"x": [1], "fail": (lambda _: finish(-1), ())}, (), finish)
        while step:
            step = step()
        return f"({' '.join(map(str, self.trail))})"


@pytest.mark.parametrize("is_whole", [True, False])
def test_random_programs_agree_with_the_reference(is_whole, command, tmp_path, count=150):
    programs = [("block", generate(random.Random(seed), 3 + seed % 4)) for seed in range(count)]
    calls = [f"(run (lambda () (let ((x 1)) {text(each)})))" for each in programs]
    if is_whole:
        path = tmp_path / "random.scm"
        path.write_text(PRELUDE + "".join(f"(write {each}) (newline)\n" for each in calls))
        results = command(path).stdout.splitlines()
    else:
        top = TopLevel()
        top.evaluate(PRELUDE)
        results = [written(top.evaluate(each)) for each in calls]
    for program, result in zip(programs, results, strict=True):
        assert result == Reference().run(program), text(program)
