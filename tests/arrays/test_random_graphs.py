"""Random programs of array operations agree with NumPy, wherever they stand and however they are fused."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from pathlib import Path
from random import Random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.seeds import seeds

SEEDS = seeds(2)
AXES = "nmk"
SMALL = [1, 2, 3, 4, 5, 7]
MIDDLING = [17, 31, 32, 33, 40, 64, 65, 100, 129, 256, 257]
EXTENTS = [*SMALL, 8, 12, *MIDDLING, 515, 1024, 1100, 2051, 4100, 16500]
MOST_ELEMENTS = 400_000
TAGS = {"int": ["s8", "s16", "s32", "s64", "u8", "u16", "u32"], "float": ["f16", "f32", "f64"]}
CAST_TAGS = TAGS | {
    "float": [*TAGS["float"], "bf16"],
    "complex": ["c64", "c128"],
    "bool": ["bool"],
    "u64": ["u64"],
}


@dataclass(frozen=True)
class Node:
    """Its `axes` name its extents; without any, it is an element.

    Its floats are small integers or NaN, so their sums are exact. NumPy has a `line` as one integer.
    """

    text: str
    kind: str
    axes: str
    value: Callable[[dict], np.ndarray]


def line(slope, offset):
    return slope << 16 | offset


def then(f, g):
    return line((f >> 16) * (g >> 16) % 65521, ((f & 65535) * (g >> 16) + (g & 65535)) % 65521)


def states(operator, initial, x):
    """Along the last axis, with the initial one."""
    start = np.full(x.shape[:-1], initial, x.dtype)
    return np.stack(list(accumulate(np.moveaxis(x, -1, 0), operator, initial=start)), -1)


def listed(items):
    return f"(list {' '.join(map(str, items))})"


# By the kinds of operand and result: an expression in v, and what it gives. Other changes go by way of int.
MAPS = {
    ("int", "int"): ("(- 9 v)", lambda x: 9 - x),
    ("int", "float"): ("(->f32 (bitwise-and v 7))", lambda x: (x & 7) * 1.0),
    ("int", "bool"): ("(odd? v)", lambda x: x % 2 == 1),
    ("int", "u64"): ("(wrap-integer 'u64 (- v 20))", lambda x: (x - 20).astype("u8")),
    ("int", "line"): (
        "(make-line (+ 1 (bitwise-and v 3)) (bitwise-and v 255))",
        lambda x: line(1 + x % 4, x & 255),
    ),
    ("int", "complex"): (
        "(make-rectangular (->f32 (bitwise-and v 7)) (->f32 (bitwise-and v 3)))",
        lambda x: (x & 7) + (x & 3) * 1j,
    ),
    ("complex", "int"): ("(exact (- (real-part v) (imag-part v)))", lambda x: (x.real - x.imag).astype(int)),
    ("float", "int"): ("(if (nan? v) -1 (exact v))", lambda x: np.nan_to_num(x, nan=-1).astype(int)),
    ("float", "float"): ("(max -9 (min 9 (- v)))", lambda x: np.clip(-x, -9, 9)),
    ("float", "bool"): ("(< v 3)", lambda x: x < 3),
    ("bool", "int"): ("(if v 5 2)", lambda x: np.where(x, 5, 2)),
    ("bool", "float"): ("(if v 1.0 -2.0)", lambda x: np.where(x, 1.0, -2.0)),
    ("bool", "bool"): ("(not v)", np.logical_not),
    ("u64", "int"): ("(->s64 (modulo v 1009))", lambda x: (x % 1009).astype(int)),
    ("line", "int"): ("(- (offset v) (slope v))", lambda x: (x & 65535) - (x >> 16)),
}
PAIRS = {
    "int": ("(lambda (a b) (bitwise-and (- a (* 3 b)) 255))", lambda a, b: (a - 3 * b) & 255),
    "float": ("(lambda (a b) (max -99 (min 99 (- a b))))", lambda a, b: np.clip(a - b, -99, 99)),
    "bool": ("(lambda (a b) (not (eq? a b)))", np.not_equal),
    "u64": ("(lambda (a b) (wrap-integer 'u64 (+ a b)))", np.add),
    "line": ("then", then),
    "complex": (
        "(lambda (a b) (make-rectangular (imag-part a) (- (real-part b))))",
        lambda a, b: a.imag - b.real * 1j,
    ),
}
ELEMENTS = {
    "int": ("3", 3),
    "float": ("2.0", 2.0),
    "bool": ("#f", False),
    "u64": ("5", 5),
    "line": ("(make-line 3 5)", line(3, 5)),
    "complex": ("2.0+1.0i", 2 + 1j),
}
ASSOCIATIVE = {
    "int": [("+", np.add), ("max", np.maximum), ("bitwise-xor", np.bitwise_xor)],
    "float": [("+", np.add), ("min", np.minimum)],
    "bool": [("(lambda (a b) (or a b))", np.logical_or)],
    "u64": [PAIRS["u64"], ("max", np.maximum)],
    "line": [PAIRS["line"]],
    "complex": [("+", np.add)],
}
FOLDS = {
    "int": [
        ("(array-fold + 7 {})", lambda x: 7 + x.sum(-1)),
        ("(array-fold min 50 {})", lambda x: x.min(-1, initial=50)),
        ("(array-fold bitwise-xor 1 {})", lambda x: 1 ^ np.bitwise_xor.reduce(x, -1)),
        ("(array-fold (lambda (s v) (if (odd? v) (+ s 1) s)) 0 {})", lambda x: (x % 2).sum(-1)),
        ("(array-fold * 3 (array-map (lambda (v) (if (odd? v) -1 1)) {}))", lambda x: 3 - x.sum(-1) % 2 * 6),
        ("(array-fold-left - 0 {})", lambda x: -x.sum(-1)),
    ],
    "float": [
        (
            "(array-fold + 1.0 (array-map (lambda (v) (max -9 (min 9 v))) {}))",
            lambda x: 1 + x.clip(-9, 9).sum(-1),
        ),
        ("(array-fold max -inf.0 {})", lambda x: x.max(-1)),
        (
            "(array-fold * 2.0 (array-map (lambda (v) (if (< v 2) -1.0 1.0)) {}))",
            lambda x: 2.0 - (x < 2).sum(-1) % 2 * 4,
        ),
    ],
    "bool": [
        ("(array-fold (lambda (a b) (or a b)) #f {})", lambda x: x.any(-1)),
        ("(array-fold (lambda (a b) (and a b)) #t {})", lambda x: x.all(-1)),
    ],
    "u64": [
        (f"(array-fold {PAIRS['u64'][0]} 0 {{}})", lambda x: x.sum(-1)),
        ("(array-fold max 0 {})", lambda x: x.max(-1)),
    ],
    "line": [("(array-fold then (make-line 3 5) {})", lambda x: states(then, line(3, 5), x)[..., -1])],
    "complex": [
        (
            "(array-fold + 1.0 (array-map (lambda (v) (if (< (real-part v) 3) 1.0-2.0i -1.0+1.0i)) {}))",
            lambda x: 1 + np.where(x.real < 3, 1 - 2j, -1 + 1j).sum(-1),
        )
    ],
}
# Integers that an array tells of itself.
FACTS = [
    ("(apply + (array-shape {}))", lambda x: sum(x.shape)),
    ("(+ (array-rank {0}) (array-size {0}))", lambda x: x.ndim + x.size),
    ("(if (and (array? {0}) (not (ragged-array? {0}))) 1 0)", lambda x: 1),
    ("(if (eq? (array-type (array-fill (array-shape {}) 1 'u8)) 'u8) 1 0)", lambda x: 1),
    ("(length (array->list (array-slice (array-reshape {} '(-1)) 0 1)))", lambda x: 1),
    ("(array-sum (list->array 's32 (array-shape {})))", lambda x: sum(x.shape)),
    ("(array-sum (list->ragged-array 's64 (list (array-shape {}) '() '(2))))", lambda x: sum(x.shape) + 2),
    ("(array-sum (array-lengths (ragged-array {0} {0})))", lambda x: 2 * x.size),
]
# Of the matrices A and B, with n, m and k for their extents.
PRODUCTS = [
    """(array-fold {add} {zero}
         (array-map {times} (array-replicate {A} 1 {k}) (array-replicate (array-transpose {B}) 0 {n})))""",
    """(array-generate (list {n} {k}) (lambda (i j)
         (array-fold {add} {zero}
           (array-map {times} (array-row {A} i) (array-row (array-transpose {B}) j)))))""",
    """(array-generate (list {n} {k}) (lambda (i j)
         (do ((p 0 (+ p 1)) (s {zero} ({add} s ({times} (array-ref {A} i p) (array-ref {B} p j)))))
             ((= p {m}) s))))""",
]
BOUNDARIES = {"'clamp": "edge", "'mirror": "reflect", "'wrap": "wrap"}


class Graph:
    """Each method that takes a node's name gives that of a new one, which is made from it."""

    def __init__(self, seed):
        self.random = random = Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes = {}
        self.inputs = {}
        for name, kind, axes in [
            ("x", "int", random.choice(["nm", "nm", "nmk"])),
            ("y", "float", "nm"),
            ("z", "int", "nk"),
            ("w", "float", "mk"),
        ]:
            self.inputs[name] = random.choice(TAGS[kind])
            self.nodes[name] = Node(name, kind, axes, lambda known, name=name: known[name])
        steps = [self.spread] * 4 + [self.fold, self.map, self.stencil, self.product, self.total] * 2
        steps += [self.replicate, self.pair, self.cast, self.reshape, self.transpose, self.slice, self.gather]
        steps += [self.row, self.iota, self.force, self.columns, self.cast, self.vector, self.fact]
        steps += [self.broadcast, self.concatenate, self.roll, self.along]
        # These would have any procedure flattened.
        steps += [
            self.scan,
            self.scan,
            self.sort,
            self.filter,
            self.scatter,
            self.rows,
            self.split,
        ] * random.choice([0, 1, 2])
        last = random.choice("xxyw")
        for _ in range(random.randint(2, 6)):
            last = random.choice(steps)(last)
        if random.random() < 0.3:
            last = self.fold(self.spread(last))
        others = [name for name, node in self.nodes.items() if node.axes and node.kind != "line"]
        self.results = [self.of_kind(last, "int") if self.nodes[last].kind == "line" else last]
        self.results += random.sample(others, random.randint(0, 1))
        if "bf16" in self.text(""):
            # NumPy has no such type.
            self.results = [self.widened(x) if self.nodes[x].kind == "float" else x for x in self.results]

    def text(self, body):
        bindings = [f"({name} {node.text})" for name, node in self.nodes.items() if name not in self.inputs]
        return "(let* ({})\n{})".format("\n".join(bindings), body)

    def extents(self, choices):
        while prod(found := self.random.choices(choices, k=len(AXES))) > MOST_ELEMENTS:
            pass
        return dict(zip(AXES, found, strict=True))

    def case(self, extents):
        """New contents for the inputs, and the value of every node."""
        given, known = dict(extents), dict(extents)
        for name, tag in self.inputs.items():
            shape = [extents[axis] for axis in self.nodes[name].axes]
            known[name] = self.numbers.integers(0 if tag[0] == "u" else -9, 99, shape)
            if tag[0] == "f":
                is_nan = self.numbers.random(shape) < self.random.choice([0, 0, 0.2]) / shape[-1]
                known[name] = np.where(is_nan, np.nan, known[name])
            given[name] = known[name].astype(f"{tag[0].replace('s', 'i')}{int(tag[1:]) // 8}")
        for name, node in self.nodes.items():
            known[name] = np.asarray(node.value(known))
        return given, known

    def add(self, source, text, value, kind=None, axes=None):
        """`value` takes the source's elements, and all that is known by name."""
        name, node = f"v{len(self.nodes)}", self.nodes[source]
        made = lambda known: value(known[source], known)  # noqa: E731
        self.nodes[name] = Node(
            text.format(source), kind or node.kind, node.axes if axes is None else axes, made
        )
        return name

    def of_kind(self, a, kind):
        return a if self.nodes[a].kind == kind else self.map(a, kind)

    def bounded(self, a):
        """So that sums of its elements, and of their products, are exact."""
        if self.nodes[a].kind == "complex":
            return self.map(a, "complex")
        if self.nodes[a].kind == "int":
            return self.add(a, "(array-map (lambda (v) (bitwise-and v 63)) {})", lambda x, _: x & 63)
        return self.map(a, "float") if self.nodes[a].kind == "float" else a

    def map(self, a, kind=None):
        node, kind = self.nodes[a], kind or self.random.choice(list(PAIRS))
        if (node.kind, kind) not in MAPS:
            return self.map(self.map(a, "int"), kind)
        text, value = MAPS[node.kind, kind]
        text = f"(array-map (lambda (v) {text}) {{}})" if node.axes else f"(let ((v {{}})) {text})"
        return self.add(a, text, lambda x, _: value(x), kind)

    def cast(self, a):
        kind = self.random.choice([*CAST_TAGS, *TAGS])
        small = a if self.nodes[a].kind == "bool" else self.bounded(self.of_kind(a, "int"))
        text = f"(array-cast {{}} '{self.random.choice(CAST_TAGS[kind])})"
        return self.add(small, text, lambda x, _: x.astype("u8" if kind == "u64" else kind), kind)

    def widened(self, a):
        return self.add(a, "(array-cast {} 'f64)", lambda x, _: x)

    def pair(self, a, b=None):
        node = self.nodes[a]
        b = b or self.random.choice([name for name, each in self.nodes.items() if each.axes == node.axes])
        b, (text, value) = self.of_kind(b, node.kind), PAIRS[node.kind]
        return self.add(a, f"(array-map {text} {{}} {b})", lambda x, known: value(x, known[b]))

    def iota(self, a):
        axes = self.nodes[a].axes
        text = f"(array-reshape (array-iota (* {' '.join(axes)})) {listed(axes)})"
        return self.pair(a, self.add(a, text, lambda x, _: np.arange(x.size).reshape(x.shape), "int"))

    def row_at(self, a):
        """The parameters for all its axes but the last, and the text of the row that they name."""
        indices, text = [f"i{axis}" for axis in self.nodes[a].axes[:-1]], a
        for index in indices:
            text = f"(array-row {text} {index})"
        return " ".join(indices), text

    def fold(self, a):
        node = self.nodes[a]
        if len(node.axes) == 1:
            return self.pair(self.replicate(a, 1))
        text, value = self.random.choice(FOLDS[node.kind])
        if self.random.random() < 0.3:
            indices, row = self.row_at(a)
            text = f"(array-generate {listed(node.axes[:-1])} (lambda ({indices}) {text.format(row)}))"
        return self.add(a, text, lambda x, _: value(x), axes=node.axes[:-1])

    def columns(self, a):
        """Two folds down them, which may share a pass."""
        if len(self.nodes[a].axes) != 2:
            return self.columns(self.replicate(a))
        turned = self.transpose(a)
        return self.pair(self.fold(turned), self.fold(self.random.choice([self.map, str])(turned)))

    def total(self, a):
        """Uses one element, or the fold of them all, as an operand, a filling or a test."""
        node, random = self.nodes[a], self.random
        text, value = random.choice([each for each in FOLDS[node.kind] if "-left" not in each[0]])
        ways = [
            (text.replace("array-fold", "array-fold-all"), lambda x, _: value(x.ravel())),
            (f"(array-ref {{}} {' '.join(f'(- {axis} 1)' for axis in node.axes)})", lambda x, _: x.flat[-1]),
        ]
        ways += [("(array-sum {})", lambda x, _: x.sum())] * (node.kind == "int")
        number = random.choice([self.map, str])(self.add(a, *random.choice(ways), axes=""))
        use = random.choice(["operand", "operand", "filling", "test"])
        number, (text, combine) = (
            self.of_kind(number, "bool" if use == "test" else node.kind),
            PAIRS[node.kind],
        )
        if use == "test":
            text = f"(if {number} {{0}} (array-reverse {{0}}))"
            return self.add(a, text, lambda x, known: x if known[number] else x[::-1])
        if use == "filling":
            text = f"(array-fill {listed(node.axes)} {number})"
            return self.pair(a, self.add(a, text, lambda x, known: np.full(x.shape, known[number])))
        text = f"(array-map (lambda (v) ({text} v {number})) {{}})"
        return self.add(a, text, lambda x, known: combine(x, known[number]))

    def fact(self, a):
        text, value = self.random.choice(FACTS)
        number = self.add(a, text, lambda x, _: value(x), "int", "")
        return self.pair(
            a,
            self.add(
                a,
                f"(array-fill {listed(self.nodes[a].axes)} {number})",
                lambda x, known: np.full(x.shape, known[number]),
                "int",
            ),
        )

    def vector(self, a):
        a = self.of_kind(a, "int") if self.nodes[a].kind in ("bool", "line") else a
        return self.add(a, "(vector->array (array->vector {0}) (array-shape {0}))", lambda x, _: x)

    def axis(self, a):
        """One of its axes, counted from either end."""
        rank = len(self.nodes[a].axes)
        return self.random.randrange(-rank, rank)

    def broadcast(self, a):
        """Combines it with its first slice along an axis, with its first row, or with an element."""
        kind, axis = self.nodes[a].kind, self.axis(a)
        ways = [
            (f"(array-slice {{0}} 0 1 1 {axis})", lambda x: x.take([0], axis)),
            ("(array-row {0} 0)", lambda x: x[0]),
            (ELEMENTS[kind][0], lambda x: x.dtype.type(ELEMENTS[kind][1])),
        ]
        (pair, combine), (text, other) = PAIRS[kind], self.random.choice(ways)
        return self.add(a, f"(array-map {pair} {{0}} {text})", lambda x, _: combine(x, other(x)))

    def along(self, a):
        """Combines it with its folds along any axes."""
        a, kind, rank = self.bounded(a), self.nodes[a].kind, len(self.nodes[a].axes)
        if rank == 1:
            return self.fold(a)
        axes = sorted(self.random.sample(range(rank), self.random.randrange(1, rank)))
        (operator, combine), (start, initial) = self.random.choice(ASSOCIATIVE[kind]), ELEMENTS[kind]
        text = f"(array-fold {operator} {start} {{0}} {listed(axes)})"
        if operator == "+" and self.random.random() < 0.5:
            text, initial = f"(array-sum {{0}} {listed(axes)})", 0
        for axis in axes:
            text = f"(array-expand {text} {axis})"

        def combined(x, _):
            moved = np.moveaxis(x, axes, range(-len(axes), 0))
            totals = states(combine, initial, moved.reshape(*moved.shape[: -len(axes)], -1))[..., -1]
            return PAIRS[kind][1](x, np.expand_dims(totals, axes))

        return self.add(a, f"(array-map {PAIRS[kind][0]} {{0}} {text})", combined)

    def concatenate(self, a):
        """Every other element of two copies, backwards."""
        n = self.nodes[a].axes[axis := self.axis(a)]
        text = f"(array-slice (array-concatenate {axis} {{0}} {{0}}) (- (* 2 {n}) 1) -1 -2 {axis})"
        return self.add(
            a, text, lambda x, known: np.concatenate([x, x], axis).take(range(2 * known[n] - 1, -1, -2), axis)
        )

    def roll(self, a):
        shift, axis = self.random.randint(-40, 40), self.axis(a)
        return self.add(a, f"(array-roll {{}} {shift} {axis})", lambda x, _: np.roll(x, shift, axis))

    def rows(self, a):
        if len(self.nodes[a].axes) == 1:
            return self.fold(a)
        return self.add(a, "(array-stack (array-map array-reverse (array-rows {})))", lambda x, _: x[:, ::-1])

    def split(self, a):
        """Reverses its first third, and the rest."""
        size = f"(* {' '.join(self.nodes[a].axes)})"
        lengths = f"(list->array 's64 (list (quotient {size} 3) 0 (- {size} (quotient {size} 3))))"
        rows = f"(array-map array-reverse (array-split (array-reshape {{0}} {size}) {lengths}))"

        def reversed_parts(x, _):
            return np.concatenate([part[::-1] for part in np.split(x.ravel(), [x.size // 3])]).reshape(
                x.shape
            )

        return self.add(a, f"(array-reshape (array-flatten {rows}) (array-shape {{0}}))", reversed_parts)

    def replicate(self, a, at=None, axis=None):
        axes = self.nodes[a].axes
        if len(axes) == len(AXES):
            return self.fold(a)
        at = self.random.randint(0, len(axes)) if at is None else at
        axis = axis or self.random.choice([each for each in AXES if each not in axes])
        return self.add(
            a,
            f"(array-replicate {{}} {at} {axis})",
            lambda x, known: np.expand_dims(x, at).repeat(known[axis], at),
            axes=axes[:at] + axis + axes[at:],
        )

    def spread(self, a):
        """Combines it with the totals of some rows, which may be shorter or longer than its own."""
        axes, kind = self.nodes[a].axes, self.nodes[a].kind
        if len(axes) == 1:
            return self.fold(a)
        others = [name for name, each in self.nodes.items() if each.axes[:-1] == axes[:-1]]
        unlike = [name for name in others if self.nodes[name].axes != axes] or others
        source = self.random.choice(self.random.choice([[a], others, unlike]))
        if self.random.random() < 0.7:
            totals = self.random.choice([self.pair, self.map, str, str, str])(self.fold(source))
            return self.pair(a, self.replicate(totals, len(axes) - 1, axes[-1]))
        source = self.of_kind(source, kind)
        (fold, folded), (pair, combine) = self.random.choice(FOLDS[kind]), PAIRS[kind]
        indices, row = self.row_at(source)
        element = f"({pair} (array-ref {a} {indices} j) {fold.format(row)})"
        text = f"(array-generate {listed(axes)} (lambda ({indices} j) {element}))"
        return self.add(a, text, lambda x, known: combine(x, folded(known[source])[..., None]))

    def product(self, a):
        if len(self.nodes[a].axes) != 2:
            return self.product(self.replicate(a))
        (n, m), kind = self.nodes[a].axes, self.random.choice(["int", "float", "float"])
        (k,) = set(AXES) - {n, m}
        b = self.random.choice([name for name, each in self.nodes.items() if each.axes in (m + k, k + m)])
        b = b if self.nodes[b].axes == m + k else self.transpose(b)
        a, b = [self.random.choice([self.force, str])(self.bounded(self.of_kind(x, kind))) for x in (a, b)]
        (add, adding), (times, multiplying) = self.random.choice(
            [(("+", np.add), ("*", np.multiply))] * 3 + [(("max", np.maximum), ("-", np.subtract))]
        )
        text, (zero, initial) = self.random.choice(PRODUCTS), ELEMENTS[kind]
        return self.add(
            a,
            text.format(A=a, B=b, n=n, m=m, k=k, add=add, times=times, zero=zero),
            lambda x, known: adding.reduce(multiplying(x[..., None], known[b]), 1, initial=initial),
            axes=n + k,
        )

    def reshape(self, a):
        axes = "".join(self.random.sample(self.nodes[a].axes, len(self.nodes[a].axes)))
        text = f"(array-reshape {{}} {listed(axes)})"
        return self.add(a, text, lambda x, known: x.reshape([known[each] for each in axes]), axes=axes)

    def transpose(self, a):
        axes = self.nodes[a].axes
        if len(axes) < len(AXES):
            return self.add(a, "(array-transpose {})", lambda x, _: x.T, axes=axes[::-1])
        order = self.random.sample(range(len(axes)), len(axes))
        text = f"(array-transpose {{}} {listed(order)})"
        return self.add(a, text, lambda x, _: x.transpose(order), axes="".join(axes[k] for k in order))

    def slice(self, a):
        text = f"(array-slice (array-append {{0}} (array-reverse {{0}})) 1 (+ 1 {self.nodes[a].axes[0]}))"
        return self.add(a, text, lambda x, _: np.concatenate([x[1:], x[-1:]]))

    def row(self, a):
        axes = self.nodes[a].axes
        if len(axes) == 1:
            return self.fold(a)
        text = f"(array-row {{}} (quotient {axes[0]} 2))"
        return self.add(a, text, lambda x, _: x[len(x) // 2], axes=axes[1:])

    def places(self, a):
        """Indices of its rows, some of them repeated."""
        n = self.nodes[a].axes[0]
        text = f"(array-generate {n} (lambda (i) (modulo (* i (+ i 1)) {n})))"
        return self.add(a, text, lambda x, _: np.cumsum(2 * np.arange(len(x))) % len(x), "int", n)

    def gather(self, a):
        places = self.places(a)
        return self.add(a, f"(array-gather {{}} {places})", lambda x, known: x[known[places]])

    def scatter(self, a):
        a, kind = self.bounded(a), self.nodes[a].kind
        operators = [*ASSOCIATIVE[kind], PAIRS[kind], ("(lambda (old new) new)", lambda old, new: new)]
        places, (text, combine) = self.places(a), self.random.choice(operators)

        def scattered(x, known):
            base = x.copy()
            for place, row in zip(known[places], x[::-1], strict=True):
                base[place] = combine(base[place], row)
            return base

        return self.add(a, f"(array-scatter {text} {{0}} {places} (array-reverse {{0}}))", scattered)

    def filter(self, a):
        """What is kept goes first, in the same shape."""
        node = self.nodes[a]
        tests = [MAPS[key] for key in [(node.kind, "int"), ("int", "bool")]]
        size, test = f"(* {' '.join(node.axes)})", f"(lambda (v) (let ((v {tests[0][0]})) {tests[1][0]}))"
        both = f"(array-append (array-filter {test} {{0}}) (array-reshape {{0}} {size}))"
        return self.add(
            a,
            f"(array-reshape (array-slice {both} 0 {size}) {listed(node.axes)})",
            lambda x, _: np.append(x[tests[1][1](tests[0][1](x))], x)[: x.size].reshape(x.shape),
        )

    def scan(self, a):
        a, kind = self.bounded(a), self.nodes[a].kind
        name = self.random.choice(["scan", "scan", "prescan", "scan-left"])
        text, combine = PAIRS[kind] if name == "scan-left" else self.random.choice(ASSOCIATIVE[kind])
        (start, initial), part = ELEMENTS[kind], np.s_[..., :-1] if name == "prescan" else np.s_[..., 1:]
        axis = self.random.choice([-1, -1, self.axis(a)])
        return self.add(
            a,
            f"(array-{name} {text} {start} {{}}{f' {axis}' * (axis != -1)})",
            lambda x, _: np.moveaxis(states(combine, initial, np.moveaxis(x, axis, -1))[part], -1, axis),
        )

    def sort(self, a):
        a, axis = self.of_kind(a, "int") if self.nodes[a].kind == "complex" else a, self.axis(a)
        if self.random.random() < 0.5:
            return self.add(a, f"(array-sort {{}} {axis})", lambda x, _: np.sort(x, axis))
        return self.add(
            a, f"(array-sort-indices {{}} {axis})", lambda x, _: np.argsort(x, axis, "stable"), "int"
        )

    def stencil(self, a):
        node, random = self.nodes[a], self.random
        (constant, filling), (pair, combine) = ELEMENTS[node.kind], PAIRS[node.kind]
        boundary = random.choice([*BOUNDARIES, constant])
        padding = {"mode": BOUNDARIES[boundary]} if boundary in BOUNDARIES else {"constant_values": filling}
        reach = [random.choice([0, 1, 1, 2, 3]) for _ in node.axes]
        offsets = [[random.randint(-most, most) for most in reach] for _ in range(random.randint(1, 5))]
        text, *reads = [f"(at {' '.join(map(str, each))})" for each in offsets]
        for read in reads:
            text = f"({pair} {text} {read})"

        def gathered(x, _):
            padded = np.pad(x, 3, **padding)
            windows = [tuple(map(lambda d, n: slice(3 + d, 3 + d + n), each, x.shape)) for each in offsets]
            return list(accumulate((padded[window] for window in windows), combine))[-1]

        return self.add(a, f"(array-stencil (lambda (at) {text}) {boundary} {{}})", gathered)

    def force(self, a):
        return self.add(a, "(array-force {})", lambda x, _: x)


def check(run, graph, text, extents, **others):
    given, known = graph.case(extents)
    for found, name in zip(run(text, **given, **others), graph.results, strict=True):
        assert_array_equal(found, known[name], f"{name} of {graph.text('')} at {extents} for {graph.inputs}")


def on_the_host(run, graph):
    for extents in 2 * [graph.extents(choices) for choices in (EXTENTS, EXTENTS, MIDDLING)]:
        check(run, graph, graph.text(listed(graph.results)), extents)


def compiled(run, graph):
    """Calls are speculated, recorded and then replayed."""
    names, extents = " ".join([*AXES, *graph.inputs]), graph.extents(EXTENTS)
    procedure = run(f"(array-compile (lambda ({names}) {graph.text(listed(graph.results))}))")
    for _ in range(5):
        check(run, graph, f"(procedure {names})", extents, procedure=procedure)


def inside_a_procedure(run, graph):
    """Each call has inputs of its own, and gives a sum of the result that is weighted by position."""
    result, extents = graph.bounded(graph.of_kind(graph.results[0], "int")), graph.extents(SMALL)
    size = f"(array-size {result})"
    weights = f"(array-generate {size} (lambda (i) (+ i 1)))"
    body = graph.text(f"(array-sum (array-map * (array-reshape {result} {size}) {weights}))")
    rows = " ".join(f"({name} (array-row {name} call))" for name in graph.inputs)
    text = f"(array-generate 3 (lambda (call) (let ({rows}) {body})))"
    given, known = zip(*[graph.case(extents) for _ in range(3)], strict=True)
    found = run(text, **extents, **{name: np.stack([each[name] for each in given]) for name in graph.inputs})
    expected = [each[result].ravel() @ np.arange(1, each[result].size + 1) for each in known]
    assert_array_equal(found, expected, f"{text} at {extents} for {graph.inputs}")


def flattened(run, graph):
    """Each row of some ragged arrays has extents of its own."""
    extents = [graph.extents(choices) for choices in (SMALL, [*SMALL, 17, 33], SMALL)]
    given, known = zip(*map(graph.case, extents), strict=True)
    body = f"(let ((n (rows y)) (m (columns y)) (k (columns z))) {graph.text(graph.results[0])})"
    ragged = " ".join(f"(ragged-array {name}0 {name}1 {name}2)" for name in graph.inputs)
    text = f"""(let ((found (array-map (lambda ({" ".join(graph.inputs)}) {body}) {ragged})))
                 (map (lambda (row) (array-ref found row)) '(0 1 2)))"""
    arrays = {f"{name}{row}": each[name] for row, each in enumerate(given) for name in graph.inputs}
    for found, each in zip(run(text, **arrays), known, strict=True):
        assert_array_equal(found, each[graph.results[0]], f"{text} at {extents} for {graph.inputs}")


@pytest.mark.parametrize("way", [on_the_host, compiled, inside_a_procedure, flattened])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_agrees_with_numpy(run, seed, way):
    way(run, Graph(seed))


def test_the_programs_have_every_operation_and_type():
    from schemecu.toolchain.shipped import STDLIB
    from schemecu.values.scalars import BY_SPELLING

    graphs = list(map(Graph, range(1000)))
    words = {word for graph in graphs for word in re.findall(r"[^\s()']+", graph.text(""))}
    exports = re.search(r"\(export([^)]*)\)", (Path(STDLIB) / "schemecu" / "array.sld").read_text())[
        1
    ].split()
    assert set(exports) - words == {"array-compile", "array-plan"}
    assert {type_.tag for type_ in BY_SPELLING.values()} <= words
