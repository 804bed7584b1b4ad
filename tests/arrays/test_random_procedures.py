"""Random procedures of `array-generate` agree with NumPy, however their folds and loops are lifted.

They read earlier arrays, which may be delayed, at their own indices and at others, some out of range. All
numbers are whole, so every grouping gives one result.
"""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from schemecu.values.errors import SchemeError
from tests.seeds import seeds

SEEDS = seeds(3)
EXTENTS = [[1, 2, 3, 5], [9, 16, 33, 40], [33, 40, 64], [2, 13, 36, 260]]
MOST_WORK = 20_000_000
# Any sum of terms below this is exact in f32.
LARGEST_TERM = 2**24 // 300
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "max": np.maximum, "min": np.minimum}
COMPARISONS = {"<": np.less, "<=": np.less_equal, "=": np.equal, ">": np.greater}


class Code(NamedTuple):
    """`value` takes what is known by name: extents, arrays, and variables as arrays of all their values.

    Among those, `taken` says which calls get this far. If one fails, the name of the `array` joins `failed`.
    """

    text: str
    value: Callable
    bound: int = 0


def variable(name, bound=0):
    return Code(name, lambda known: known[name], bound)


def applied(name, x, y):
    bound = x.bound * y.bound if name == "*" else x.bound + y.bound
    return Code(
        f"({name} {x.text} {y.text})", lambda known: OPERATORS[name](x.value(known), y.value(known)), bound
    )


def where(test, known):
    return known | {"taken": known["taken"] & test}


class Turns(NamedTuple):
    """Of a loop or a fold. Its `index` runs up to a `count`, within an axis."""

    index: str
    axis: str
    count: Code
    term: Code

    def run(self, known, state, step, first=0):
        """`step(known, *state)` gives the next state."""
        for k in range(first, known[self.axis]):
            goes_on = k < self.count.value(known)
            following = step(where(goes_on, known) | {self.index: k}, *state)
            state = [np.where(goes_on, *pair) for pair in zip(following, state, strict=True)]
        return state


class Program:
    """A scope has the axis of each index, and the bound of each other variable."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.dtype = random.choice(["f4", "f4", "f8", "i4"])
        self.inputs = {"a": "nm", "b": "mk", "c": "nk", "d": "mm", "u": "n", "v": "m"}
        self.axes, self.arrays, self.names = dict(self.inputs), {}, 0
        # The array and the index whose row is the variable `row`, if there is one.
        self.row = None
        # How deeply loops and folds may be nested in its procedures.
        self.loops = 0
        for _ in range(random.randint(1, 3)):
            random.choice([self.generate] * 4 + [self.operation])()
        self.generate()
        self.results = [list(self.arrays)[-1], *random.sample(list(self.arrays), random.randint(0, 1))]
        bindings = "\n".join(f"({name} {code.text})" for name, code in self.arrays.items())
        self.text = f"(let* ({bindings})\n(list {' '.join(self.results)}))"

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def number(self, value):
        return Code(f"{value}" if self.dtype == "i4" else f"{value}.0", lambda known: value, abs(value))

    def below(self, limit, code):
        if code.bound <= limit:
            return code
        floored = f"(let ((x {code.text})) (- x (* 8.0 (floor (/ x 8.0)))))"
        text = f"(modulo {code.text} 8)" if self.dtype == "i4" else floored
        return Code(text, lambda known: code.value(known) % 8, 8)

    def define(self, axes, text, value):
        name = self.name("array")
        self.axes[name] = axes
        self.arrays[name] = Code(f"(array-force {text})" if self.random.random() < 0.15 else text, value)

    def operation(self):
        name = self.random.choice([each for each, axes in self.axes.items() if len(axes) == 2])
        axes, zero = self.axes[name], self.number(0).text
        axes, text, value = self.random.choice(
            [
                (axes[::-1], "(array-transpose {})", np.transpose),
                (axes, "(array-map - {})", np.negative),
                (axes, "(array-reverse {})", np.flipud),
                (axes[0], f"(array-fold max {zero} {{}})", lambda x: x.max(1, initial=0)),
                (axes, f"(array-scan min {zero} {{}})", lambda x: np.minimum.accumulate(x, 1).clip(max=0)),
            ]
        )
        self.define(axes, text.format(name), lambda known: value(known[name]))

    def generate(self):
        axes = self.random.choice(["n", "m", "nm", "nm", "nk", "nk", "mm", "nn", "kn"])
        scope = {self.name("i"): axis for axis in axes}
        first, *rest = scope
        matrices = [name for name, own in self.axes.items() if own[:-1] == axes[0]]
        self.row = (self.random.choice(matrices), first) if matrices and self.random.random() < 0.25 else None
        way = self.random.choice([self.expression, self.expression, self.loop, self.fold, self.binding])
        loops = 2 if self.random.random() < 0.3 else 1
        body, self.loops = self.below(8, way(scope, 4, loops)), max(loops, self.loops)

        def value(known):
            shape = [known[axis] for axis in axes]
            at = dict(zip(scope, np.indices(shape), strict=True))
            return np.broadcast_to(body.value(known | at), shape)

        def over(names, text):
            shape = " ".join(map(scope.get, names))
            return f"(array-generate (list {shape}) (lambda ({' '.join(names)}) {text}))"

        parameters, result = " ".join(scope), over(rest, body.text) if rest else body.text
        texts = [over(scope, body.text)] * 5
        texts += [
            f"(array-map (lambda ({parameters}) {body.text}) {' '.join(over(scope, x) for x in scope)})"
        ]
        by_rows = over([first], result)
        if self.row:
            operands = f"(array-rows {self.row[0]}) (array-iota {axes[0]})"
            by_rows = f"(array-map (lambda (row {first}) {result}) {operands})"
        by_rows = f"(array-stack {by_rows})" if rest else by_rows
        self.define(axes, by_rows if self.row else self.random.choice([*texts, by_rows]), value)

    def index(self, scope, axis):
        own = [name for name, each in scope.items() if each == axis]
        if not own:
            return Code("0", lambda known: 0)
        name = self.random.choice([*own, own[-1]])
        others = [
            Code(f"(- {axis} {name} 1)", lambda known: known[axis] - known[name] - 1),
            Code(f"(modulo (+ {name} 1) {axis})", lambda known: (known[name] + 1) % known[axis]),
            Code(f"(max 0 (- {name} 1))", lambda known: np.maximum(0, known[name] - 1)),
            Code("0", lambda known: 0),
        ]
        return self.random.choice(others) if self.random.random() < 0.15 else variable(name)

    def element(self, scope):
        """Mostly of a recent array, and at the innermost index."""
        indexed = [axis for axis in scope.values() if isinstance(axis, str)]
        weights = [
            (1 + 3 * (name in self.arrays) + 9 * (name in (self.row or ())))
            * (1 + 5 * (indexed[-1] in axes))
            * (1 + 9 * ({*axes} <= {*indexed}))
            for name, axes in self.axes.items()
        ]
        (name,) = self.random.choices(list(self.axes), weights)
        at = [self.index(scope, axis) for axis in self.axes[name]]
        text = f"(array-ref {name} {' '.join(each.text for each in at)})"
        if (name, at[0].text) == self.row:
            text = f"(array-ref row {at[1].text})"
        elif len(at) == 2 and self.random.random() < 0.15:
            text = f"(array-ref (array-row {name} {at[0].text}) {at[1].text})"

        def value(known):
            wanted = [each.value(known) for each in at]
            inside = [np.clip(x, 0, n - 1) for x, n in zip(wanted, known[name].shape, strict=True)]
            if any(np.any(known["taken"] & (x != y)) for x, y in zip(wanted, inside, strict=True)):
                known["failed"].add(known["array"])
            return known[name][tuple(inside)]

        return Code(text, value, 8)

    def leaf(self, scope):
        numbers = [variable(name, bound) for name, bound in scope.items() if isinstance(bound, int)]
        return self.random.choice(numbers) if numbers and self.random.random() < 0.4 else self.element(scope)

    def expression(self, scope, depth, loops):
        if depth == 0:
            return self.leaf(scope)
        ways = (
            [self.arithmetic] * 3
            + [self.choice, self.binding, self.stray]
            + [self.loop, self.fold, self.binding] * loops
        )
        return self.random.choice(ways)(scope, self.random.randint(depth // 2, depth - 1), loops)

    def arithmetic(self, scope, depth, loops):
        name = self.random.choice([*OPERATORS, "*", "*"])
        x, y = (self.below(200, self.expression(scope, each, loops)) for each in (depth, depth // 2))
        return applied(name, x, y)

    def test(self, scope):
        name, indices = self.random.choice(list(COMPARISONS)), [x for x in scope if isinstance(scope[x], str)]
        x, y = variable(indices[-1]), variable(self.random.choice([*indices, *"nmk"]))
        if self.random.random() < 0.3:
            x, y = self.leaf(scope), self.number(2)
        return Code(
            f"({name} {x.text} {y.text})", lambda known: COMPARISONS[name](x.value(known), y.value(known))
        )

    def choice(self, scope, depth, loops):
        return self.either(scope, self.expression(scope, depth, loops))

    def either(self, scope, code):
        arms = [code, self.random.choice([self.number(0), self.leaf(scope)])]
        return self.branch(self.test(scope), *self.random.sample(arms, 2))

    def branch(self, test, x, y):
        def value(known):
            truth = test.value(known)
            return np.where(truth, x.value(where(truth, known)), y.value(where(~truth, known)))

        return Code(f"(if {test.text} {x.text} {y.text})", value, max(x.bound, y.bound))

    def stray(self, scope, depth, loops):
        """Takes an index for one of another axis, which a test mostly makes safe."""
        index = self.random.choice([name for name, each in scope.items() if isinstance(each, str)])
        axis, way = self.random.choice("nmk"), self.product if "k" in index else self.expression
        code = way(scope | {index: axis}, depth, loops)
        test = Code(f"(< {index} {axis})", lambda known: np.less(known[index], known[axis]))
        return self.branch(test, code, self.number(0)) if self.random.random() < 0.8 else code

    def binding(self, scope, depth, loops):
        way = self.random.choice([self.loop, self.fold]) if loops else self.expression
        name, bound = self.name("x"), way(scope, depth // 2, loops)
        body = self.expression(scope | {name: bound.bound}, depth, loops)
        text = f"(let (({name} {bound.text})) {body.text})"
        return Code(text, lambda known: body.value(known | {name: bound.value(known)}), body.bound)

    def turns(self, scope, depth, loops):
        """Some make a contraction, and some go along a triangle."""
        index, axis, first = self.name("k"), self.random.choice("mmmnk"), next(iter(scope))
        triangle = Code(f"(min {axis} (+ {first} 1))", lambda known: known[first] + 1)
        way = self.random.choice(
            [self.expression, self.arithmetic, self.choice, self.stray, *[self.product] * 2]
        )
        term = self.below(LARGEST_TERM, way(scope | {index: axis}, depth // 2, loops - 1))
        return Turns(index, axis, triangle if self.random.random() < 0.12 else variable(axis), term)

    def product(self, scope, depth, loops):
        """Each factor has the innermost index, and one other."""
        *outer, inner = [name for name, each in scope.items() if isinstance(each, str)]
        x, y = (
            self.below(
                200, self.expression({own: scope[own], inner: scope[inner]}, self.random.randint(0, depth), 0)
            )
            for own in (outer[0], outer[-1])
        )
        product = applied("*", x, y)
        return self.either(scope, product) if self.random.random() < 0.3 else product

    def start(self, scope):
        return self.below(
            8, self.random.choice([self.number(0), self.number(0), self.number(3), self.leaf(scope)])
        )

    def fold(self, scope, depth, loops):
        (index, _, count, term) = turns = self.turns(scope, depth, loops)
        name, start = self.random.choice(["+", "+", "+", "max", "min", "-"]), self.start(scope)
        terms = f"(array-generate {count.text} (lambda ({index}) {term.text}))"
        text = self.random.choice(
            [f"(array-fold {name} {start.text} {terms})"] * 12
            + [
                f"(array-fold {name} {start.text} ({each} {terms}))"
                for each in ("array-reverse", "array-sort")
            ]
            + [f"(array-fold-left {name} {start.text} {terms})"]
            + [f"(array-ref (array-scan {name} {start.text} {terms}) (- {count.text} 1))"]
        )

        def step(known, total):
            return [OPERATORS[name](total, term.value(known))]

        return Code(text, lambda known: turns.run(known, [start.value(known)], step)[0], 8 + 260 * term.bound)

    def loop(self, scope, depth, loops):
        """It may have a second variable, which may look at the first."""
        (index, axis, count, term) = turns = self.turns(scope, depth, loops)
        s, t, other = self.name("s"), self.name("t"), self.element(scope | {index: axis})
        starts, first = [self.start(scope), self.start(scope)], self.random.choice([0, 0, 0, 0, 1])
        name, total = self.random.choice(["+", "+", "+", "-", "max"]), variable(s)
        next_s = applied("-", term, total) if self.random.random() < 0.15 else applied(name, total, term)
        own, is_small = variable(t), Code(f"(< {s} 5)", lambda known: np.less(known[s], 5))
        next_t = self.random.choice(
            [own, applied("+", own, other), applied("min", own, other), self.branch(is_small, other, own)]
        )
        used = [(t, starts[1], next_t), (s, starts[0], next_s)][self.random.random() < 0.6 :]
        end = f"({self.random.choice(['=', '>='])} {index} {count.text})"
        result, counter = f"(+ {' '.join(each[0] for each in used)})", f"({index} {first} (+ {index} 1))"

        def each(form):
            return " ".join(form.format(name, start.text, step.text) for name, start, step in used)

        text = self.random.choice(
            [
                f"(do ({counter} {each('({} {} {})')}) ({end} {result}))",
                f"(let ({each('({} {})')}) (do ({counter}) ({end}) {each('(set! {0} {2})')}) {result})",
                f"(let go (({index} {first}) {each('({} {})')})"
                f" (if {end} {result} (go (+ {index} 1) {each('{2}')})))",
            ]
        )

        def step(known, *state):
            known = known | {name: x for (name, _, _), x in zip(used, state, strict=True)}
            return [following.value(known) for _, _, following in used]

        def value(known):
            return sum(turns.run(known, [start.value(known) for _, start, _ in used], step, first))

        return Code(text, value, 16 + 260 * (term.bound + 8))

    def case(self, choices):
        """The inputs, the results for them, and the arrays that have a failed element."""
        while True:
            known = dict(zip("nmk", self.random.choices(choices, k=3), strict=True))
            if max(known.values()) ** (2 + self.loops) <= MOST_WORK:
                break
        numbers = np.random.default_rng(self.random.getrandbits(32))
        known |= {
            name: numbers.integers(-8, 9, [known[x] for x in axes]) for name, axes in self.inputs.items()
        }
        given = known | {name: known[name].astype(self.dtype) for name in self.inputs}
        failed = set()
        for name, code in self.arrays.items():
            known[name] = code.value(known | {"array": name, "failed": failed, "taken": True})
        return given, [known[name] for name in self.results], failed


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_procedure_agrees_with_numpy(run, seed):
    program = Program(seed)
    names = " ".join([*"nmk", *program.inputs])
    procedure = run(f"({'array-compile' if seed % 4 == 1 else 'values'} (lambda ({names}) {program.text}))")
    for choices in EXTENTS:
        given, expected, failed = program.case(choices)
        case = f"{program.text} at {[given[axis] for axis in 'nmk']} in {program.dtype}"
        try:
            found = run(f"(procedure {names})", procedure=procedure, **given)
        except SchemeError as error:
            assert failed and "out of range" in error.message, case
        else:
            assert failed.isdisjoint(program.results), case
            for one, other in zip(found, expected, strict=True):
                assert_array_equal(one, other, case)
