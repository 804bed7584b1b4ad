"""Goes through a value and all that it reaches, to find its shape.

The walk also writes a matcher, which reads the same variables again and gives their values if the shape is
still the same:

    def stub(v0):
        if v0.__code__ is not k0: return None
        v1 = k1(v0)                                   # the variable `scale`
        if type(v1) is not float: return None
        v2 = k2(v0)                                   # the variable `x`
        if type(v2) is not k3: return None
        return (v1, v2)
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from types import BuiltinFunctionType
from typing import Any, TypeAlias

from schemecu.launch.plain_vectors import kinds_in
from schemecu.launch.stubs import define
from schemecu.offload import shapes
from schemecu.offload.builder import foreign_number
from schemecu.offload.emitter import EXACT
from schemecu.offload.free_variables import free_in, is_shipped
from schemecu.offload.ir import Buffer, Value, Var
from schemecu.offload.lowering.memory import BufferView
from schemecu.offload.refusals import Refusal, reason_for
from schemecu.offload.registry import LOWERINGS
from schemecu.offload.shapes import DeviceScalar, Refused, Shape
from schemecu.offload.specialise import CONTROL_PRIMITIVES
from schemecu.offload.staged import PAIR, Datum, Primitive, RecordProcedure
from schemecu.offload.types import (
    COMPLEX_FLONUM,
    DEEPEST,
    F32_OVERFLOW,
    F32_UNDERFLOW,
    FLONUM,
    LINKED_HINT,
    MOST_PARTS,
    flonum_type,
    type_of_host,
)
from schemecu.scheme import core, reflect
from schemecu.values.atoms import NIL, TRUE, Char, Constant, Symbol
from schemecu.values.data import Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex
from schemecu.values.numeric_vectors import NumericVector, bytes_of
from schemecu.values.precision import DECLARED
from schemecu.values.primitives import primitive_name
from schemecu.values.records import Record, RecordType, record_role
from schemecu.values.scalars import BOOL, C128, S64, ScalarType

Matcher: TypeAlias = Callable[[Any], tuple[Any, ...] | None]
Split: TypeAlias = Callable[[Any], tuple[Hashable, Sequence[Any]]]

# Procedures beyond these end the walk.
_MOST_PROCEDURES = 20_000
_LONGEST_CHAIN = 1024
_LONGEST_LIST = 64
# Variables of these homes are never assigned, so matchers need not read them again.
_FIXED_HOMES = ("python:", "scheme/", "srfi/", "gambit/")
_DATA = (int, float, Complex, DeviceScalar, NumericVector, Vector, Pair, Record)
_CONSTANTS = (RecordType, String, Symbol, Char, Constant)
# Stands for the value of a variable that has none.
UNBOUND = object()

# The attribute by which a procedure names another with the same meaning, to be captured in its place.
STANDS_FOR = "stands_for"
# What `register_capture` was given.
EXTENSIONS: dict[type, tuple[Split, Callable[..., Value], bool]] = {}


@dataclass(frozen=True, slots=True)
class Taken:
    """What `capture` gave earlier, as one of the parts that an object is split into."""

    shape: Shape
    values: tuple[Any, ...]


@dataclass(frozen=True)
class MatcherSource:
    """A matcher's `source`: its tests, and an expression for each captured value."""

    tests: Sequence[str]
    results: Sequence[str]

    def followed_by(self, statements: Sequence[str]) -> list[str]:
        return [
            "try:",
            *(f"    {line}" for line in (*self.tests, *statements)),
            "except (AttributeError, KeyError, ValueError, SchemeError):",
            "    return None",
        ]


def _attempt(reader: Callable[[Any], Any], procedure: Any) -> Any:
    try:
        return reader(procedure)
    except (SchemeError, ValueError, KeyError):
        return UNBOUND


def _is_listable(item: Any) -> bool:
    is_data = (
        isinstance(item, int | float | Complex | Pair | Record | NumericVector) or type(item) in EXTENSIONS
    )
    return is_data or callable(item) or item is None or item is TRUE or item is NIL


def _short_list(value: Any) -> list[Any] | None:
    items: list[Any] = []
    while isinstance(value, Pair) and len(items) < _LONGEST_LIST and _is_listable(value.car):
        items.append(value.car)
        value = value.cdr
    return items if value is NIL else None


def _is_dotted(pair: Pair) -> bool:
    return pair.cdr is not NIL and not isinstance(pair.cdr, Pair)


def _refused(value: Any) -> Refused | None:
    """Why a value cannot be captured, if it cannot."""
    if value is UNBOUND:
        return Refused("unbound", "define it, or import the library that does")
    if foreign := foreign_number(value):
        return Refused(foreign.description, foreign.hint, foreign.exponent)
    if isinstance(value, Pair) and _short_list(value) is None and not _is_dotted(value):
        hint = (
            f"a list may bring {_LONGEST_LIST} numbers; put more in a numeric vector, as list->f64vector does"
        )
        return Refused("a list", hint)
    if callable(value) and not (primitive_name(value) or record_role(value) or reflect.core_of(value)):
        return Refused("a procedure that only the host can call", "call it beforehand, and use its result")
    if value is None or callable(value) or isinstance(value, _DATA + _CONSTANTS) or type(value) in EXTENSIONS:
        return None
    return Refused("an object of the host", "only numbers, booleans, vectors, arrays and records of them can")


def _c_lambda(procedure: Any) -> shapes.Node | None:
    # A program that has no C does not pay for loading the C interface.
    from schemecu.offload import c_lambdas

    return c_lambdas.captured(procedure)


def _with_extents(key: None, parts: Sequence[Any]) -> Value:
    buffer: Buffer = parts[0]
    buffer.extents = tuple(parts[1:])
    return buffer


def _as_view(key: None, parts: Sequence[Any]) -> Value:
    base, start, length, *extents = parts
    view = BufferView.of(base, start, length)
    base.name, view.extents = f"the base of {view.name}", tuple(extents) if len(extents) > 1 else ()
    return view


def _as_exact(key: None, parts: Sequence[Any]) -> Value:
    number: Var = parts[0]
    number.exactness = EXACT
    return number


def _moved(node: shapes.Node, offset: int) -> shapes.Node:
    """A node of a shape that starts further on, within another."""
    if isinstance(node, shapes.Code):
        variables = tuple((variable, at + offset) for variable, at in node.variables)
        return shapes.Code(node.code, variables, tuple((each, at + offset) for each, at in node.literals))
    if isinstance(node, shapes.Fields | shapes.Extension):
        return replace(node, parts=tuple(at + offset for at in node.parts))
    return node


class Walk:
    def __init__(self) -> None:
        self.nodes: list[shapes.Node] = []
        self.values: list[Any] = []
        self._results: list[str] = []
        self._lines: list[str] = []
        self._names: dict[str, Any] = {"TRUE": TRUE, "SchemeError": SchemeError}
        self._globals: dict[core.Variable, int] = {}
        # Procedures and plain vectors, by identity, with their nodes and their names in the matcher.
        self._seen: dict[int, tuple[int, str]] = {}
        self._plain: list[str] = []
        # How many lists and records lie around the value being visited.
        self._depth = 0
        # How many procedures do, and how many have been met.
        self._chain = self._procedures = 0

    def matcher(self) -> Matcher:
        distinct = f"if len(set(map(id, [{', '.join(self._plain)}]))) < {len(self._plain)}: return None"
        source = MatcherSource([*self._lines, *[distinct] * (len(self._plain) > 1)], self._results)
        lines = source.followed_by([f"return ({''.join(f'{result}, ' for result in self._results)})"])
        match = define("match", ["def stub(v0):", *(f"    {line}" for line in lines)], self._names)
        match.__dict__["source"] = source
        return match

    def visit(self, held: str, value: Any, name: str) -> int:
        """Describes a value that the matcher has in its variable `held`, and gives the node's index."""
        if callable(value) and hasattr(value, STANDS_FOR):
            return self.visit(self._hold(f"{held}.{STANDS_FOR}"), getattr(value, STANDS_FOR), name)
        if id(value) in self._seen:
            index, earlier = self._seen[id(value)]
            self._require(f"{held} is {earlier}")
            return index
        index = len(self.nodes)
        if type(value) is Taken:
            self._require(f"{held}.shape is {self._constant(value.shape)}")
            self.nodes += [_moved(node, index) for node in value.shape.nodes]
            for position, each in enumerate(value.values):
                self._input(f"{held}.values[{position}]", each)
            return index
        self.nodes.append(Refused("", ""))
        if callable(value) or type(value) is Vector:
            self._seen[id(value)] = index, held
        self.nodes[index] = self._describe(held, value, name)
        return index

    def _constant(self, value: object) -> str:
        name = f"k{len(self._names)}"
        self._names[name] = value
        return name

    def _require(self, test: str) -> None:
        self._lines.append(f"if not ({test}): return None")

    def _hold(self, expression: str) -> str:
        held = f"v{len(self._lines) + 1}"
        self._lines.append(f"{held} = {expression}")
        return held

    def _input(self, expression: str, value: object) -> None:
        self._results.append(expression)
        self.values.append(value)

    def _describe(self, held: str, value: Any, name: str) -> shapes.Node:
        if type(value) is BuiltinFunctionType and (node := _c_lambda(value)):
            self._require(f"{held} is {self._constant(value)}")
            return node
        if refused := _refused(value):
            self._require(f"{self._constant(_refused)}({held}) == {self._constant(refused)}")
            return refused
        if callable(value):
            return self._procedure(held, value, name)
        if value is None or value is TRUE:
            self._require(f"{held} is None or {held} is TRUE")
            self._input(f"{held} is TRUE", value is TRUE)
            return shapes.ScalarInput(name, BOOL)
        if isinstance(value, Symbol | Char | Constant | RecordType):
            self._require(f"{held} is {self._constant(value)}")
            return shapes.Fixed(Datum(value))
        if isinstance(value, Pair) and _is_dotted(value):
            self._require(
                f"isinstance({held}, {self._constant(Pair)}) and {self._constant(_is_dotted)}({held})"
            )
            return self._fields(PAIR, [(f"{held}.car", value.car, name), (f"{held}.cdr", value.cdr, name)])
        if isinstance(value, Pair):
            return self._list(held, _short_list(value) or [], name)
        self._require(f"type({held}) is {self._constant(type(value))}")
        return self._object(held, value, name)

    def _object(self, held: str, value: Any, name: str) -> shapes.Node:
        if isinstance(value, String):
            self._require(f"{held}.text == {self._constant(value.text)}")
            return shapes.Fixed(Datum(String(value.text)))
        if type(value) in EXTENSIONS:
            split, assemble, is_immutable = EXTENSIONS[type(value)]
            key, parts = split(value)
            found = self._hold(f"{self._constant(split)}({held})")
            self._require(f"{found}[0] == {self._constant(key)} and len({found}[1]) == {len(parts)}")
            return shapes.Extension(assemble, key, self._parts(f"{found}[1]", parts, name), is_immutable)
        if isinstance(value, Record):
            return self._record(held, value, name)
        if isinstance(value, float | Complex) and (node := self._packed(held, value, name)):
            return node
        if isinstance(value, NumericVector) and value.residency.base:
            return self._view(held, value, name)
        self._input(held, value)
        if isinstance(value, NumericVector):
            return self._numeric_vector(held, value, name)
        if isinstance(value, DeviceScalar):
            storage = value.vector.element_type
            self._require(f"{held}.vector.element_type is {self._constant(storage)}")
            weak = COMPLEX_FLONUM if storage.kind == "complex" else FLONUM
            return shapes.ScalarInput(name, S64 if storage.is_integer else weak, storage)
        if isinstance(value, Vector):
            self._plain.append(held)
            self._require(f"{self._constant(kinds_in)}({held}) == {self._constant(kinds_in(value))}")
            return shapes.PlainInput(name, kinds_in(value))
        type_ = type_of_host(value)
        assert isinstance(type_, ScalarType)
        if type_.is_integer:
            test = f"{type_.low if type_.low else 1 << 63} <= {held} <= {type_.high}"
            # Comparisons with long integers are slow.
            self._require(f"{held}.bit_length() < 64 or {test}" if type_.low else test)
            return shapes.ScalarInput(name, type_)
        test = f"{self._constant(flonum_type)}({held}) is {self._constant(type_)}"
        if type_ is FLONUM:
            # Most flonums need no call.
            is_usual = f"({F32_UNDERFLOW} < abs({held}) < {F32_OVERFLOW} or not {held}) and id({held}) not in"
            test = f"{is_usual} {self._constant(DECLARED)} or {test}"
        self._require(test)
        return shapes.ScalarInput(name, type_)

    def _packed(self, held: str, number: float | Complex, name: str) -> shapes.Node | None:
        """A launch takes a complex or half number as its bytes."""
        type_ = type_of_host(number)
        if not (isinstance(type_, ScalarType) and type_.is_packed):
            return None
        storage = C128 if type_ is COMPLEX_FLONUM else type_
        self._require(f"{self._constant(type_of_host)}({held}) is {self._constant(type_)}")
        self._input(
            f"{self._constant(bytes_of)}({self._constant(storage)}, {held})", bytes_of(storage, number)
        )
        is_exact = type(number.real) is not float
        self._require(f"(type({held}.real) is not float) is {is_exact}")
        if not is_exact:
            return shapes.ScalarInput(name, type_)
        self.nodes.append(shapes.ScalarInput(name, type_))
        return shapes.Extension(_as_exact, None, (len(self.nodes) - 1,))

    def _numeric_vector(self, held: str, vector: NumericVector, name: str) -> shapes.Node:
        flat = shapes.VectorInput(name, vector.element_type)
        if not vector.extents:
            self._require(f"not {held}.extents")
            return flat
        self._require(f"len({held}.extents) == {len(vector.extents)} and not {held}.residency.base")
        self.nodes.append(flat)
        parts = len(self.nodes) - 1, *self._parts(f"{held}.extents", vector.extents, f"{name}-extent")
        return shapes.Extension(_with_extents, None, parts)

    def _view(self, held: str, view: NumericVector, name: str) -> shapes.Node:
        """Its base is what is captured, so that views of one vector are one memory."""
        self._require(f"{held}.residency.base and len({held}.extents) == {len(view.extents)}")
        base = self.visit(self._hold(f"{held}.residency.base"), view.whole, name)
        numbers = self._hold(f"({held}.residency.start, {held}.length, *{held}.extents)")
        parts = self._parts(numbers, (view.residency.start, view.length, *view.extents), f"{name}-extent")
        return shapes.Extension(_as_view, None, (base, *parts))

    def _parts(self, sequence: str, parts: Sequence[Any], name: str) -> tuple[int, ...]:
        return tuple([self.visit(self._hold(f"{sequence}[{i}]"), part, name) for i, part in enumerate(parts)])

    def _fields(self, kind: RecordType | None, parts: Sequence[tuple[str, Any, str]]) -> shapes.Node:
        """A record or a list. Each part has its expression in the matcher, its value and its name."""
        if len(self.nodes) > MOST_PARTS or self._depth == DEEPEST:
            what = "record" if kind else "list"
            return Refused(f"a {what} that leads to too many others", LINKED_HINT)
        self._depth += 1
        indices = tuple([self.visit(self._hold(read), part, name) for read, part, name in parts])
        self._depth -= 1
        return shapes.Fields(kind, indices)

    def _list(self, held: str, items: Sequence[Any], name: str) -> shapes.Node:
        found = self._hold(f"{self._constant(_short_list)}({held})")
        self._require(f"{found} and len({found}) == {len(items)}")
        return self._fields(None, [(f"{found}[{i}]", item, name) for i, item in enumerate(items)])

    def _record(self, held: str, record: Record, name: str) -> shapes.Node:
        kind = record.record_type
        parts = [
            (f"getattr({held}, {slot!r}, None)", getattr(record, slot, None), f"{name}-{field}")
            for field, slot in zip(kind.fields, kind.slots, strict=True)
        ]
        return self._fields(kind, parts)

    def _procedure(self, held: str, procedure: Any, name: str) -> shapes.Node:
        role, known_as, code = record_role(procedure), primitive_name(procedure), reflect.core_of(procedure)
        if code and code.name and is_shipped(code) and not known_as:
            has_meaning = code.name in LOWERINGS or code.name in CONTROL_PRIMITIVES or reason_for(code.name)
            known_as = code.name if has_meaning else None
        if role or known_as:
            self._require(f"{held} is {self._constant(procedure)}")
            return shapes.Fixed(RecordProcedure(name, role) if role else Primitive(known_as or name))
        assert code
        self._require(f"{held}.__code__ is {self._constant(procedure.__code__)}")
        self._enter(code)
        variables, literals = free_in(code)
        # A generator here would make each procedure of a chain take C stack.
        captured = [(variable, self._variable(held, procedure, variable)) for variable in variables]
        vectors = [(node, self.visit(self._constant(node.value), node.value, "literal")) for node in literals]
        self._chain -= 1
        return shapes.Code(code, tuple(captured), tuple(vectors))

    def _enter(self, code: core.Lambda | core.CaseLambda) -> None:
        self._chain += 1
        self._procedures += 1
        if self._chain > _LONGEST_CHAIN:
            excess = f"a chain of over {_LONGEST_CHAIN} procedures, each captured by the last"
        elif self._procedures > _MOST_PROCEDURES:
            excess = f"over {_MOST_PROCEDURES} procedures"
        else:
            return
        raise Refusal(
            f"the code is too large for the device: it reaches {excess}",
            hint="write one procedure with a loop, and keep what differs from step to step in a vector",
            position=None if is_shipped(code) else code.position,
        )

    def _variable(self, held: str, procedure: Any, variable: core.Variable) -> int:
        if variable in self._globals:
            return self._globals[variable]
        reader = reflect.reader_of(procedure, variable)
        value = _attempt(reader, procedure)
        if isinstance(variable, core.Global):
            if variable.home.startswith(_FIXED_HOMES) and (known_as := primitive_name(value)):
                self._globals[variable] = len(self.nodes)
                self.nodes.append(shapes.Fixed(Primitive(known_as)))
                return self._globals[variable]
            self._globals[variable] = self._seen.get(id(value), (len(self.nodes),))[0]
        read = f"{self._constant(reader)}({held})"
        if value is UNBOUND:
            read = f"{self._constant(_attempt)}({self._constant(reader)}, {held})"
        elif inline := getattr(reader, "inline", None):
            read = inline[0].format(held, *map(self._constant, inline[1]))
        return self.visit(self._hold(read), value, variable.name)
