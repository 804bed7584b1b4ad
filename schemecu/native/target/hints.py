"""What a function's tree suggests about its numbers. Nothing here is relied on without a guard."""

from __future__ import annotations

from collections import Counter

from schemecu.native.sources import Source, spelled
from schemecu.native.target.operations import OF_PRODUCTS, OPERATIONS
from schemecu.scheme.compiler import ir as tree
from schemecu.traversal import reachable

_COMPARISONS = ("=", "<", ">", "<=", ">=")
_RING = ("+", "-", "*")
# They make a flonum of any real number.
_INEXACT = ("sin", "cos", "exp")


def binary_name(node: tree.Node) -> str:
    """The name of a primitive that is given two operands, or nothing."""
    return (
        spelled(node.real) if type(node) is tree.Prim and len(node.kids) == 2 and not node.inline.name else ""
    )


def product_parts(node: tree.Node) -> tuple[list[tree.Node], list[tree.Node]] | None:
    """Of `(* a b)` or `(+ (* a b) c)`: a, b and c, and the operations."""
    if binary_name(node) == "*":
        return [*node.kids, tree.Const(0)], [node]
    for product, term in (node.kids, node.kids[::-1]) if binary_name(node) == "+" else ():
        if binary_name(product) == "*":
            return [*product.kids, term], [product, node]
    return None


def _results(node: tree.Node) -> list[tree.Node]:
    """The expressions in tail position, outside loops."""
    while isinstance(node, tree.Let | tree.Seq | tree.Fix):
        node = node.kids[-1]
    return _results(node.kids[1]) + _results(node.kids[2]) if type(node) is tree.If else [node]


class Hints:
    def __init__(self, source: Source) -> None:
        nodes = list(source.indices)
        self._lets = {
            node.var: node for node in nodes if type(node) is tree.Let and node.var not in source.assigned
        }
        # The parameters of loops that each turn moves by the same step, with that step.
        self.steps: dict[tree.Var, tree.Node] = {}
        # The arithmetic and calls that give an index or a counter's limit.
        self.integral: set[tree.Node] = set()
        # The comparisons of counters, and of the variables in such arithmetic.
        self.limits: set[tree.Node] = set()
        # The products that serve only to be divided or masked at once, each with that operation.
        self.dividends: dict[tree.Node, tree.Node] = {}
        # The quotients that serve only to be made flonums at once.
        self.rounded: set[tree.Node] = set()
        # For one of either that is a statement of its own: the next, which takes it.
        self.followers: dict[tree.Node, tree.Node] = {}
        self._uses = Counter([node.var for node in nodes if type(node) is tree.Ref])
        self._uses.update([var for node in nodes if type(node) is tree.Function for var in node.free])
        for node in nodes:
            if type(node) is tree.Loop:
                self._find_counters(node)
            elif type(node) is tree.Prim:
                self._note_primitive(node)
            elif type(node) is tree.Call and type(node.kids[0]) is tree.GlobalRef:
                self._note_call(spelled(node.kids[0].name), node.kids[1:])
        # What `integral` would gain, if its result were an index.
        self.result = {node for each in _results(source.function.kids[0]) for node in self._arithmetic(each)}
        self.limits.update(self._bounds_tests(self.integral | self.result, nodes))
        loops = [node for node in nodes if type(node) is tree.Loop]
        is_nest = any(type(node) is tree.Loop for loop in loops for node in tree.walk(loop.kids[-1]))
        writes = any(type(node) is tree.Prim and spelled(node.real).endswith("!") for node in nodes)
        are_counted = all(any(var in self.steps for var in loop.parameters) for loop in loops)
        # Whether a loop that calls it is likely to take in all its own: see `nests`.
        self.fits_in_loop = are_counted and not (is_nest and writes)

    @staticmethod
    def _bounds_tests(arithmetic: set[tree.Node], nodes: list[tree.Node]) -> list[tree.Node]:
        """The comparisons of the variables that it uses."""

        def variables(node: tree.Node) -> set[tree.Var]:
            return {kid.var for kid in node.kids if type(kid) is tree.Ref}

        used = {node.var for node in arithmetic if type(node) is tree.Ref}.union(*map(variables, arithmetic))
        return [node for node in nodes if binary_name(node) in _COMPARISONS and variables(node) & used]

    def _resolved(self, node: tree.Node) -> tree.Node:
        while type(node) is tree.Ref and node.var in self._lets:
            node = self._lets[node.var].kids[0]
        return node

    def _find_counters(self, loop: tree.Loop) -> None:
        inside = list(tree.walk(loop.kids[-1]))
        varying = {*loop.parameters, *[var for node in inside for var in tree.bound_by(node)]}
        jumps = [node for node in inside if type(node) is tree.Jump and node.loop is loop]
        for position, var in enumerate(loop.parameters):
            steps = [self._step(var, self._resolved(jump.kids[position]), varying) for jump in jumps]
            if steps and steps[0] and all(steps):
                self.steps[var] = steps[0]

    @staticmethod
    def _step(var: tree.Var, node: tree.Node, varying: set[tree.Var]) -> tree.Node | None:
        if (name := binary_name(node).removeprefix("fx")) in ("+", "-"):
            for own, step in (node.kids, node.kids[::-1])[: 1 + (name == "+")]:
                is_outer = type(step) is tree.Ref and step.var not in varying
                is_atom = is_outer or isinstance(step, tree.Const | tree.GlobalRef)
                if type(own) is tree.Ref and own.var is var and is_atom:
                    return step
        return None

    def _note_primitive(self, node: tree.Prim) -> None:
        name = spelled(node.real)
        if any(form.view for form in OPERATIONS.get((name, len(node.kids)), ())):
            self._want_integer(node.kids[1])
        elif binary_name(node) in _COMPARISONS:
            for own, limit in (node.kids, node.kids[::-1]):
                if type(own) is tree.Ref and (step := self.steps.get(own.var)):
                    self.limits.add(node)
                    if type(step) is tree.Const and type(step.value) is int:
                        self._want_integer(limit)
        elif binary_name(node) in OF_PRODUCTS and (first := self._operand(node)) and product_parts(first):
            self.dividends[first] = node
        elif name in _INEXACT and (first := self._operand(node)) and binary_name(first) == "/":
            self.rounded.add(first)

    def _note_call(self, name: str, operands: list[tree.Node]) -> None:
        for index in {"array-ref": operands[1:], "array-set!": operands[1:-1]}.get(name, ()):
            self._want_integer(index)

    def _want_integer(self, node: tree.Node) -> None:
        self.integral |= self._arithmetic(node)

    def _arithmetic(self, node: tree.Node) -> set[tree.Node]:
        """The sums, products, calls and variables that make up a value."""

        def terms(each: tree.Node) -> list[tree.Node]:
            return [*map(self._resolved, each.kids)] if binary_name(each) in _RING else []

        parts = reachable([self._resolved(node)], terms)
        return {each for each in parts if binary_name(each) in _RING or type(each) in (tree.Call, tree.Ref)}

    def _operand(self, operation: tree.Node) -> tree.Node | None:
        """Its first. The statement before may have named it: `(let ((t (* a b))) (set! x (modulo t m)))`."""
        first = operation.kids[0]
        if type(first) is tree.Ref and first.var in self._lets and self._uses[first.var] == 1:
            first, following = self._lets[first.var].kids
            while isinstance(following, tree.Let | tree.Seq):
                following = following.kids[0]
            is_simple = isinstance(following, tree.Prim | tree.Set | tree.SetGlobal | tree.Jump)
            nodes = list(tree.walk(following)) if is_simple else []
            if operation not in nodes or tree.If in map(type, nodes):
                return None
            self.followers[first] = following
        return first
