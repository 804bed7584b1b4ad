"""A random procedure has the same results and errors under `array-compile` as without it."""

from random import Random

import pytest

from tests.seeds import seeds

SEEDS = seeds(3)
PRELUDE = """
(define (shown x)
  (cond ((array? x) (cons (array-type x) (map shown (array->list x))))
        ((pair? x) (map shown x))
        ((and (number? x) (inexact? x)) (list 'about (->f32 (real-part x)) (->f32 (imag-part x))))
        (else x)))
(define (outcome f . arguments)
  (guard (e ((error-object? e) (cons (error-object-message e) (shown (error-object-irritants e)))))
    (shown (apply f arguments))))
"""
CONTENTS = [
    "1 2 3 4",
    "4 0 1 2",
    "0 0 0 0",
    "-3 1 -2 0",
    "2 2 2 2",
    "100 -7 55 1",
]
FLOAT_CONTENTS = ["0.5 -0.0 1.5 2", "3e38 3e38 1 1", "1e-30 1e-30 0 0", "+nan.0 1 2 3", "-inf.0 1 2 3"]
LITERALS = ["0", "1", "2", "-3", "0.0", "0.5", "-2.0", "1/2", "1e30", "4611686018427387904", "(->f64 0.1)"]
UNARY = ["-", "abs", "sqrt", "exp", "square", "inexact", "floor", "exact", "/", "->f32", "log", "real-part"]
BINARY = [*"+-*/+-*", "min", "max", "expt", "atan", "quotient"]


class Program:
    """A scope has the names of the numbers and of the arrays."""

    def __init__(self, seed):
        self.random, self.names = Random(seed), 0
        self.tags = self.random.choices(["f32", "f32", "f64", "s32", "s64", "u8"], k=2)
        self.text = f"(lambda (a b x) {self.body(['x'], ['a', 'b'], self.random.randint(2, 5))})"

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def total(self, arrays):
        forms = ["(array-sum {})"] * 3 + ["(array-ref {} 1)", "(array-fold max 0 {})", "(array-fold * 1 {})"]
        forms += ["(array-mean {})", "(array-argmax {})"]
        return self.random.choice(forms).format(self.random.choice(arrays))

    def number(self, numbers, arrays, depth=2):
        random = self.random
        if depth == 0 or random.random() < 0.2:
            return random.choice(
                [numbers[-1], random.choice(numbers), random.choice(LITERALS), self.total(arrays)]
            )
        x, y = (self.number(numbers, arrays, depth - 1) for _ in range(2))
        forms = [f"({random.choice(UNARY)} {x})", *[f"({random.choice(BINARY)} {x} {y})"] * 3]
        return random.choice([*forms, f"(if {self.test(numbers, arrays)} {x} {y})"])

    def test(self, numbers, arrays):
        x, y = self.number(numbers, arrays, 1), self.number(numbers, arrays, 0)
        forms = [f"({each} {x} {y})" for each in ("<", "<", ">=", "=")]
        return self.random.choice(
            [*forms, f"({self.random.choice(['zero?', 'positive?', 'exact?', 'nan?'])} {x})"]
        )

    def array(self, numbers, arrays):
        a, x, op = self.random.choice(arrays), self.number(numbers, arrays, 1), self.random.choice("+-*/")
        forms = [
            f"(let ((k {x})) (array-map (lambda (v) ({op} v k)) {a}))",
            f"(let ((k {x})) (array-map (lambda (v) (if (< v k) k v)) {a}))",
            f"(array-map {op} {a} {x})",
            f"(array-fill 4 {x})",
            f"(array-scan + {x} {a})",
            f"(if {self.test(numbers, arrays)} {a} (array-reverse {self.random.choice(arrays)}))",
        ]
        return self.random.choice(forms)

    def body(self, numbers, arrays, steps):
        if steps == 0:
            return f"(list {numbers[-1]} {self.number(numbers, arrays, 1)} {arrays[-1]})"
        name, kind = self.name(), self.random.choice(["number", "number", "array", "array", "loop"])
        if kind == "number":
            value = self.number(numbers, arrays)
            return f"(let (({name} {value})) {self.body([*numbers, name], arrays, steps - 1)})"
        value = self.array(numbers, arrays)
        if kind == "loop":
            turn = self.array(numbers, [name])
            end = f"(or (= turn 3) {self.test(numbers, [name])})"
            value = f"(do ((turn 0 (+ turn 1)) ({name} {value} {turn})) ({end} {name}))"
        return f"(let (({name} {value})) {self.body(numbers, [*arrays, name], steps - 1)})"

    def arguments(self):
        def vector(tag):
            contents = self.random.choice(
                CONTENTS + FLOAT_CONTENTS * (tag[0] == "f" and self.random.random() < 0.3)
            )
            return f"(list->array '{tag} '({contents.replace('-', '') if tag == 'u8' else contents}))"

        return (
            f"{' '.join(map(vector, self.tags))} {self.random.choice(['1.5', '1.5', '1.5', '-0.25', '0.0'])}"
        )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_procedure_is_the_same_when_compiled(scheme, seed):
    program = Program(seed)
    scheme(f"{PRELUDE} (define plain {program.text}) (define fast (array-compile plain))")
    for _ in range(10):
        given = program.arguments()
        assert scheme(f"(outcome fast {given})") == scheme(f"(outcome plain {given})"), (program.text, given)
