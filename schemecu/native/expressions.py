"""C for simple expressions: variables, constants, and operations with their checks."""

from __future__ import annotations

import math

from schemecu.native import operations
from schemecu.native.frames import Frame, Unreachable
from schemecu.native.operands import Operand, c_type, unpacked
from schemecu.native.operations import OF_PRODUCTS, OPERATIONS, WIDER, Operation
from schemecu.native.sources import product_parts, spelled
from schemecu.native.types import (
    BOOLEAN,
    CHARACTER,
    CLASS,
    EXOTIC,
    FLOAT,
    INTEGER,
    NUMBER,
    OBJECT,
    VALUE,
    Type,
)
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.primitives import INEXACT_QUOTIENT
from schemecu.scheme.runtime import global_names
from schemecu.scheme.runtime.global_names import VARIABLE

_UNSPECIFIED = Operand("host.unspecified", Type(OBJECT))
_CONSTANTS = {
    "TRUE": Operand("true", Type(BOOLEAN)),
    "NIL": Operand("host.nil", Type(OBJECT)),
    "UNSPECIFIED": _UNSPECIFIED,
}
# What a capital letter of a parameter asks for. N is a flonum that is passed as a `Number`.
_KNOWN_KINDS = {"I": INTEGER, "F": FLOAT, "N": FLOAT, "C": CHARACTER}
# For a letter: the kinds that need no check, the C type, and the check.
_UNBOXINGS = {
    "i": ((INTEGER,), "long", "unbox_integer"),
    "f": ((FLOAT,), "double", "unbox_float"),
    "r": ((FLOAT,), "double", "unbox_real"),
    "n": ((INTEGER, FLOAT, NUMBER), "Number", "unbox_number"),
    "c": ((CHARACTER,), "long", "unbox_character"),
}


def values_of(operands: list[Operand]) -> str:
    return f"{len(operands)}, VALUES({', '.join([operand.value for operand in operands])})"


def _float_literal(real: float) -> str:
    return f"({real.hex()})" if math.isfinite(real) else f"({'-' * (real < 0)}__builtin_inf())"


def _is_quotient(node: ir.Node) -> bool:
    return type(node) is ir.Prim and spelled(node.real) == "/" and len(node.kids) == 2


def _chosen(forms: list[Operation], operands: list[Operand]) -> Operation | None:
    for form in forms:
        pairs = zip(form.parameters, operands, strict=True)
        if all(operand.type.kinds == _KNOWN_KINDS[letter] for letter, operand in pairs if letter.isupper()):
            return form
    return None


class Expressions(Frame):
    def evaluate(self, node: ir.Node) -> Operand:
        """The result may be new, and must then be given to a variable before anything can miss."""
        if type(node) is ir.Ref:
            return self.read(node.var)
        if type(node) is ir.Const:
            return self._constant(node.value)
        if type(node) is ir.GlobalRef:
            return self.read_global(node, node.name)
        if type(node) is ir.If:
            return self._choice(node)
        assert type(node) is ir.Prim
        return self._primitive(node)

    def operand(self, node: ir.Node) -> Operand:
        return self.held(node, self.evaluate(node))

    def held(self, node: ir.Node, operand: Operand) -> Operand:
        if not operand.is_new:
            return operand
        self.assign(node, operand)
        return self.read(node)

    def _constant(self, value: object) -> Operand:
        if value is None:
            return Operand("false", Type(BOOLEAN))
        if type(value) is int and abs(value) < 1 << 63:
            return Operand(f"({value}l)", Type(INTEGER))
        if type(value) is float and value == value:
            return Operand(_float_literal(value), Type(FLOAT))
        return Operand(self.program.link("datum", value), Type(OBJECT | EXOTIC * (type(value) is int)))

    def read_global(self, node: ir.Node, name: str) -> Operand:
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if name[0] == global_names.CHARACTER:
            return Operand(name[1:], Type(CHARACTER))
        operand = self.program.read_global(self.source.key, name)
        return operand or self.give_up(node, f"it uses {spelled(name)}")

    def write_global(self, name: str, operand: Operand) -> Operand:
        self.emit(self.program.write_global(name, operand))
        self.note_write(name)
        self.forget_views(name)
        return _UNSPECIFIED

    def _choice(self, node: ir.If) -> Operand:
        truth, end = self.operand(node.kids[0]).truth, self.fresh("chosen")
        if truth in ("true", "false"):
            return self.evaluate(node.kids[1 if truth == "true" else 2])
        self.emit(f"if (!({truth})) goto {(otherwise := self.fresh('otherwise'))};")
        arrivals = 0
        for branch in node.kids[1:]:
            try:
                self.assign(node, self.evaluate(branch))
                self.emit(f"goto {end};")
                arrivals += 1
            except Unreachable:
                pass
            self.label(otherwise if branch is node.kids[1] else end)
        if not arrivals:
            raise Unreachable
        return self.read(node)

    # Operations

    def _primitive(self, node: ir.Prim) -> Operand:
        name, *details = node.inline.name or (spelled(node.real),)
        if name in ("variable", "set-variable!"):
            key = node.kids[1]
            assert isinstance(key, ir.Const)
            if name == "variable":
                return self.read_global(node, key.value)
            return self.write_global(key.value, self.operand(node.kids[2]))
        if name in ("field", "set-field!", "record"):
            record_class = self.read_global(node, details[0])
            operands = [*map(self.operand, node.kids[: -1 if name == "record" else None]), record_class]
            form = operations.of_record(name, record_class.type.known_as(CLASS), details[1], len(operands))
            return self._apply(node, spelled(node.real) or name, form, operands, None)
        if node.inline.name and (own := operations.internal(name, len(node.kids), *details)):
            return self._apply(node, name, own, [*map(self.operand, node.kids[: len(own.parameters)])], None)
        if name in OF_PRODUCTS and (parts := product_parts(node.kids[0])) and not self.has_missed(node):
            factors, overflows = parts
            if any(map(self.has_missed, overflows)):
                operands = [self.operand(each) for each in (*factors, node.kids[1])]
                miss = self.miss(node, f"{name} meets a value that it was not compiled for", is_curable=True)
                return self._fast(OF_PRODUCTS[name], operands, miss)
        real = node.real if node.real[:1] == VARIABLE and not node.inline.name else None
        return self.operate(node, name, self._operands(node, name), real, node.inline.test)

    def _operands(self, node: ir.Prim, name: str) -> list[Operand]:
        """A quotient of integers that meets a flonum is rounded at once, so it need not be made a ratio."""
        is_stored = node.inline.stores_float and _is_quotient(node.kids[-1])
        quotients = node.kids[-1:] if is_stored else [*filter(_is_quotient, node.kids)] * node.inline.mixes
        operands = {kid: self.operand(kid) for kid in node.kids if kid not in quotients}
        meets_float = is_stored or any(each.type.kinds == FLOAT for each in operands.values())
        for kid in quotients:
            parts = [*map(self.operand, kid.kids)]
            is_plain = not any(part.type.kinds & EXOTIC for part in parts) and not self.has_missed(kid)
            if meets_float and is_plain:
                operands[kid] = self.operate(kid, "inexact-quotient", parts, INEXACT_QUOTIENT)
            else:
                operands[kid] = self.held(kid, self.operate(kid, "/", parts, kid.real))  # type: ignore[attr-defined]
        return [operands[kid] for kid in node.kids]

    def has_missed(self, node: ir.Node) -> bool:
        return self.program.has_missed(self.source.key, self.source.indices[node])

    @staticmethod
    def form_of(name: str, operands: list[Operand]) -> Operation | None:
        count = len(operands)
        return operations.constructor(name, count) or _chosen(OPERATIONS.get((name, count), []), operands)

    def operate(
        self, node: ir.Node, name: str, operands: list[Operand], real: str | None, is_test: bool = False
    ) -> Operand:
        """`real` is the global of a primitive that does the same, and has no effect if it fails."""
        form = self.form_of(name, operands)
        if (name, len(operands)) in WIDER and self.has_missed(node):
            form = WIDER[name, len(operands)]
        if form:
            return self._apply(node, name, form, operands, real)
        if real is None:
            self.give_up(node, "it takes apart or makes values in a way that only Python can")
        return self._computed(node, name, real, operands, BOOLEAN if is_test else OBJECT)

    def _computed(self, node: ir.Node, name: str, real: str, operands: list[Operand], kinds: int) -> Operand:
        self.runs_python()
        self.program.escape(operands)
        result, primitive = self.temporary("Value"), self.program.link("name", self.source.key[0], real)
        self.emit(f"if (!compute(&{result}, {primitive}, {values_of(operands)}))")
        self.emit("  " + self.miss(node, f"{name} fails"))
        self.forget_views()
        if kinds == BOOLEAN:
            self.emit(f"release_value({result});")
            return Operand(f"(object_in({result}) != Py_None)", Type(BOOLEAN))
        return Operand(unpacked(result, Type(OBJECT)), Type(kinds), is_new=True)

    def _apply(
        self, node: ir.Node, name: str, form: Operation, operands: list[Operand], real: str | None
    ) -> Operand:
        pairs = list(zip(form.parameters, operands, strict=True))
        self.program.escape([operand for letter, operand in pairs if letter == "v"])
        is_exotic = any(operand.type.kinds & EXOTIC and letter in "idfnr" for letter, operand in pairs)
        may_widen = real is not None and form.may_widen
        if not (real and (form.falls_back or (may_widen and (is_exotic or self.has_missed(node))))):
            miss = self.miss(node, f"{name} meets a value that it was not compiled for", may_widen)
            return self._fast(form, operands, miss)
        return self._with_slow_path(node, name, form, operands, real)

    def _with_slow_path(
        self, node: ir.Node, name: str, form: Operation, operands: list[Operand], real: str
    ) -> Operand:
        slow, end = self.fresh("slow"), self.fresh("computed")
        self.assign(form_holder := (node, "result"), self._fast(form, operands, f"goto {slow};"))
        self.emit(f"goto {end};")
        self.label(slow)
        is_numeric = form.result & NUMBER and form.result != VALUE
        kinds = BOOLEAN if form.result == BOOLEAN else OBJECT | EXOTIC if is_numeric else OBJECT
        self.assign(form_holder, self._computed(node, name, real, operands, kinds))
        self.label(end)
        return self.read(form_holder)

    def _fast(self, form: Operation, operands: list[Operand], miss: str) -> Operand:
        if form.selects:
            for operand in [each for each in operands if each.type.kinds & OBJECT]:
                self.check(f"is_plain({operand.value})", miss)
        pairs = zip(form.parameters.lower(), operands, strict=True)
        texts = [self._converted(letter, operand, miss) for letter, operand in pairs]
        type_ = Type(form.result)
        fields = {"all": ", ".join(texts)}
        if form.parameters.endswith("d"):
            fields["all"] += f", {operands[1].likely or texts[1]}"
        if "{r}" in form.guard:
            fields["r"] = self.temporary(c_type(type_))
        if form.view:
            fields["object"], must_reach = texts[0], "{object}" not in form.guard
            texts[0], fields["reaches"] = self._viewed(
                form.view, operands[0], operands[1], texts[1], must_reach
            )
        if form.guard:
            self.check(form.guard.format(*texts, **fields), miss)
        value = form.value.format(*texts, **fields)
        if not form.result:
            self.emit(f"{value};")
            self.note_write(form.touches)
            return _UNSPECIFIED
        return Operand(self.temporary(c_type(type_), value) if value else fields["r"], type_, form.is_new)

    def _viewed(
        self, find: str, vector: Operand, index: Operand, position: str, must_reach: bool
    ) -> tuple[str, str]:
        """A view, and the test that an index is within it. `position` is the index as an integer."""
        view = self.view(vector, find)
        return view, f"REACHES({view}, {position}, {find.format(vector.object)})"

    def _converted(self, letter: str, operand: Operand, miss: str) -> str:
        if letter in "ovw":
            return operand.value if letter == "v" else operand.object
        ready, declared, unbox = _UNBOXINGS["i" if letter == "d" else letter]
        if operand.type.kinds in ready:
            return operand.widened(Type(NUMBER)) if letter == "n" else operand.text
        name = self.temporary(declared)
        self.check(f"{unbox}({operand.value}, &{name})", miss)
        return name
