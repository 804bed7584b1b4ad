"""Goes through a value and all that it reaches, to find its shape, and writes the matcher for that shape."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from types import BuiltinFunctionType
from typing import Any

from schemecu.launch.plain_vectors import kinds_in
from schemecu.offload import shapes
from schemecu.offload.capturable import EXTENSIONS, UNBOUND, is_dotted, refusal_of, short_list, with_units
from schemecu.offload.emitter import EXACT
from schemecu.offload.free_variables import free_in, is_shipped
from schemecu.offload.ir import Buffer, Value, Var
from schemecu.offload.lowering.memory import BufferView
from schemecu.offload.matchers import MatcherWriter
from schemecu.offload.refusals import Refusal, reason_for
from schemecu.offload.registry import LOWERINGS
from schemecu.offload.shapes import CaptureShape, DeviceScalar, Refused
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
from schemecu.values.atoms import TRUE, Char, Constant, Symbol
from schemecu.values.data import Pair, String, Vector
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex
from schemecu.values.numeric_vectors import NumericVector, bytes_of
from schemecu.values.precision import DECLARED
from schemecu.values.primitives import primitive_name
from schemecu.values.records import Record, RecordType, record_role
from schemecu.values.scalars import BOOL, C128, S64, ScalarType

# Procedures beyond these end the walk.
_MOST_PROCEDURES = 20_000
_LONGEST_CHAIN = 1024
# Variables of these homes are never assigned, so matchers need not read them again.
_FIXED_HOMES = ("python:", "scheme/", "srfi/", "gambit/")
# The attribute by which a procedure names another with the same meaning, to be captured in its place.
STANDS_FOR = "stands_for"


@dataclass(frozen=True, slots=True)
class Taken:
    """What `capture` gave earlier, as one of the parts that an object is split into."""

    shape: CaptureShape
    values: tuple[Any, ...]


def _attempt(reader: Callable[[Any], Any], procedure: Any) -> Any:
    try:
        return reader(procedure)
    except (SchemeError, ValueError, KeyError):
        return UNBOUND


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


class ShapeFinder:
    def __init__(self) -> None:
        self.nodes: list[shapes.Node] = []
        self.matcher = MatcherWriter()
        self._globals: dict[core.Variable, int] = {}
        # Procedures and plain vectors, by identity, with their nodes and their names in the matcher.
        self._seen: dict[int, tuple[int, str]] = {}
        # How many lists and records lie around the value being visited.
        self._depth = 0
        # How many procedures do, and how many have been met.
        self._chain = self._procedures = 0

    def visit(self, held: str, value: Any, name: str) -> int:
        """Describes a value that the matcher has in its variable `held`, and gives the node's index."""
        if callable(value) and hasattr(value, STANDS_FOR):
            return self.visit(self.matcher.hold(f"{held}.{STANDS_FOR}"), getattr(value, STANDS_FOR), name)
        if id(value) in self._seen:
            index, earlier = self._seen[id(value)]
            self.matcher.require(f"{held} is {earlier}")
            return index
        index = len(self.nodes)
        if type(value) is Taken:
            self.matcher.require(f"{held}.shape is {self.matcher.constant(value.shape)}")
            self.nodes += [_moved(node, index) for node in value.shape.nodes]
            for position, each in enumerate(value.values):
                self.matcher.give(f"{held}.values[{position}]", each)
            return index
        self.nodes.append(Refused("", ""))
        if callable(value) or type(value) is Vector:
            self._seen[id(value)] = index, held
        self.nodes[index] = self._describe(held, value, name)
        return index

    def _describe(self, held: str, value: Any, name: str) -> shapes.Node:
        if type(value) is BuiltinFunctionType and (node := _c_lambda(value)):
            self.matcher.require_same(held, value)
            return node
        if refused := refusal_of(value):
            self.matcher.require_outcome(refusal_of, held, refused)
            return refused
        if callable(value):
            return self._procedure(held, value, name)
        if value is None or value is TRUE:
            self.matcher.require(f"{held} is None or {held} is TRUE")
            self.matcher.give(f"{held} is TRUE", value is TRUE)
            return shapes.ScalarInput(name, BOOL)
        if isinstance(value, Symbol | Char | Constant | RecordType):
            self.matcher.require_same(held, value)
            return shapes.Fixed(Datum(value))
        if isinstance(value, Pair) and is_dotted(value):
            self.matcher.require(f"isinstance({held}, {self.matcher.constant(Pair)})")
            self.matcher.require_outcome(is_dotted, held, True)
            return self._fields(PAIR, [(f"{held}.car", value.car, name), (f"{held}.cdr", value.cdr, name)])
        if isinstance(value, Pair):
            return self._list(held, short_list(value) or [], name)
        self.matcher.require(f"type({held}) is {self.matcher.constant(type(value))}")
        return self._object(held, value, name)

    def _object(self, held: str, value: Any, name: str) -> shapes.Node:
        if isinstance(value, String):
            self.matcher.require(f"{held}.text == {self.matcher.constant(value.text)}")
            return shapes.Fixed(Datum(String(value.text)))
        if type(value) in EXTENSIONS:
            split, assemble, is_immutable = EXTENSIONS[type(value)]
            key, parts = split(value)
            found = self.matcher.hold(f"{self.matcher.constant(split)}({held})")
            self.matcher.require(
                f"{found}[0] == {self.matcher.constant(key)} and len({found}[1]) == {len(parts)}"
            )
            return shapes.Extension(assemble, key, self._parts(f"{found}[1]", parts, name), is_immutable)
        if isinstance(value, Record):
            return self._record(held, value, name)
        if isinstance(value, float | Complex) and (node := self._packed(held, value, name)):
            return node
        if isinstance(value, NumericVector) and value.residency.base:
            return self._view(held, value, name)
        self.matcher.give(held, value)
        if isinstance(value, NumericVector):
            return self._numeric_vector(held, value, name)
        if isinstance(value, DeviceScalar):
            storage = value.vector.element_type
            self.matcher.require(f"{held}.vector.element_type is {self.matcher.constant(storage)}")
            weak = COMPLEX_FLONUM if storage.kind == "complex" else FLONUM
            return shapes.ScalarInput(name, S64 if storage.is_integer else weak, storage)
        if isinstance(value, Vector):
            self.matcher.require_distinct(held)
            self.matcher.require_outcome(kinds_in, held, kinds_in(value))
            return shapes.PlainInput(name, kinds_in(value))
        type_ = type_of_host(value)
        assert isinstance(type_, ScalarType)
        if type_.is_integer:
            test = f"{type_.low if type_.low else 1 << 63} <= {held} <= {type_.high}"
            # Comparisons with long integers are slow.
            self.matcher.require(f"{held}.bit_length() < 64 or {test}" if type_.low else test)
            return shapes.ScalarInput(name, type_)
        test = f"{self.matcher.constant(flonum_type)}({held}) is {self.matcher.constant(type_)}"
        if type_ is FLONUM:
            # Most flonums need no call.
            is_usual = f"({F32_UNDERFLOW} < abs({held}) < {F32_OVERFLOW} or not {held}) and id({held}) not in"
            test = f"{is_usual} {self.matcher.constant(DECLARED)} or {test}"
        self.matcher.require(test)
        return shapes.ScalarInput(name, type_)

    def _packed(self, held: str, number: float | Complex, name: str) -> shapes.Node | None:
        """A launch takes a complex or half number as its bytes."""
        type_ = type_of_host(number)
        if not (isinstance(type_, ScalarType) and type_.is_packed):
            return None
        storage = C128 if type_ is COMPLEX_FLONUM else type_
        self.matcher.require_outcome(type_of_host, held, type_)
        self.matcher.give(
            f"{self.matcher.constant(bytes_of)}({self.matcher.constant(storage)}, {held})",
            bytes_of(storage, number),
        )
        is_exact = type(number.real) is not float
        self.matcher.require(f"(type({held}.real) is not float) is {is_exact}")
        if not is_exact:
            return shapes.ScalarInput(name, type_)
        self.nodes.append(shapes.ScalarInput(name, type_))
        return shapes.Extension(_as_exact, None, (len(self.nodes) - 1,))

    def _numeric_vector(self, held: str, vector: NumericVector, name: str) -> shapes.Node:
        flat = shapes.VectorInput(name, vector.element_type)
        if not vector.extents:
            self.matcher.require(f"not {held}.extents")
            return flat
        self.matcher.require(f"len({held}.extents) == {len(vector.extents)} and not {held}.residency.base")
        self.nodes.append(flat)
        parts = len(self.nodes) - 1, *self._extents(held, vector, name)
        return shapes.Extension(_with_extents, None, parts)

    def _view(self, held: str, view: NumericVector, name: str) -> shapes.Node:
        """Its base is what is captured, so that views of one vector are one memory."""
        self.matcher.require(f"{held}.residency.base and len({held}.extents) == {len(view.extents)}")
        base = self.visit(self.matcher.hold(f"{held}.residency.base"), view.whole, name)
        numbers = self.matcher.hold(f"({held}.residency.start, {held}.length)")
        parts = self._parts(numbers, (view.residency.start, view.length), f"{name}-extent")
        return shapes.Extension(_as_view, None, (base, *parts, *self._extents(held, view, name)))

    def _extents(self, held: str, vector: NumericVector, name: str) -> tuple[int, ...]:
        if 1 in vector.extents:
            held = self.matcher.hold(f"{self.matcher.constant(with_units)}({held}.extents)")
            return self._parts(held, with_units(vector.extents), f"{name}-extent")
        self.matcher.require(f"1 not in {held}.extents")
        return self._parts(f"{held}.extents", vector.extents, f"{name}-extent")

    def _parts(self, sequence: str, parts: Sequence[Any], name: str) -> tuple[int, ...]:
        return tuple(
            [self.visit(self.matcher.hold(f"{sequence}[{i}]"), part, name) for i, part in enumerate(parts)]
        )

    def _fields(self, kind: RecordType | None, parts: Sequence[tuple[str, Any, str]]) -> shapes.Node:
        """A record or a list. Each part has its expression in the matcher, its value and its name."""
        if len(self.nodes) > MOST_PARTS or self._depth == DEEPEST:
            what = "record" if kind else "list"
            return Refused(f"a {what} that leads to too many others", LINKED_HINT)
        self._depth += 1
        indices = tuple([self.visit(self.matcher.hold(read), part, name) for read, part, name in parts])
        self._depth -= 1
        return shapes.Fields(kind, indices)

    def _list(self, held: str, items: Sequence[Any], name: str) -> shapes.Node:
        found = self.matcher.hold(f"{self.matcher.constant(short_list)}({held})")
        self.matcher.require(f"{found} and len({found}) == {len(items)}")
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
            self.matcher.require_same(held, procedure)
            return shapes.Fixed(RecordProcedure(name, role) if role else Primitive(known_as or name))
        assert code
        self.matcher.require(f"{held}.__code__ is {self.matcher.constant(procedure.__code__)}")
        self._enter(code)
        variables, literals = free_in(code)
        # A generator here would make each procedure of a chain take C stack.
        captured = [(variable, self._variable(held, procedure, variable)) for variable in variables]
        vectors = [
            (node, self.visit(self.matcher.constant(node.value), node.value, "literal")) for node in literals
        ]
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
        read = f"{self.matcher.constant(reader)}({held})"
        if value is UNBOUND:
            read = f"{self.matcher.constant(_attempt)}({self.matcher.constant(reader)}, {held})"
        elif inline := getattr(reader, "inline", None):
            read = inline[0].format(held, *map(self.matcher.constant, inline[1]))
        return self.visit(self.matcher.hold(read), value, variable.name)
