"""All the C for one request: the function that its gate is in, and those that it calls.

Types are found by specialising them all until a pass changes none. Each starts empty and only widens.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from schemecu.native.sampling import is_constant, type_of_primitive
from schemecu.native.sources import Source
from schemecu.native.target.builder import HostBuilder
from schemecu.native.target.calls import MOST_ARGUMENTS
from schemecu.native.target.instances import Instance
from schemecu.native.target.lifting import Lifter
from schemecu.native.target.operands import Operand, ir_type, type_of, unpacked
from schemecu.native.target.rendering import rendered, signature
from schemecu.native.types import (
    ANYTHING,
    CLOSURE,
    FLOAT,
    FOREIGN,
    INTEGER,
    NOTHING,
    OBJECT,
    PRIMITIVE,
    RECORD,
    VALUE,
    Type,
)
from schemecu.offload import ir
from schemecu.offload.emitter import DeadEnd
from schemecu.offload.staged import Closure
from schemecu.offload.types import NOTHING as NO_RESULT
from schemecu.scheme.compiler import ir as tree
from schemecu.scheme.compiler.packing import unpack
from schemecu.scheme.runtime.global_names import PYTHON_HOME, VARIABLE, is_array_access, variable_parts

if TYPE_CHECKING:
    from schemecu.native.types import FunctionKey

# Past this many, a function's further instances take any value.
_MOST_INSTANCES = 4


def _number(table: dict[Any, int], item: Hashable) -> int:
    return table.setdefault(item, len(table))


def _as_stored(type_: Type) -> Type:
    """Booleans and characters are objects in the heap."""
    return type_ if type_.kinds & VALUE else Type(OBJECT)


class Program:
    """`request` is what `sampling` made. The tables are those of the last pass."""

    def __init__(self, request: dict[str, Any]) -> None:
        self._request = request
        self.arrays: Any = request["arrays"]
        self._missed = set(request["missed"])
        self._code: dict[FunctionKey, Lifter] = {}
        self._instances: dict[tuple[FunctionKey, tuple[Type, ...]], Instance] = {}
        self._global_types = {name: Type(*each) for name, each in request["globals"].items()}
        self._captured = {key: Type(*each) for key, each in request["captured"].items()}
        # The functions that an unknown call may reach.
        self._escaped: dict[FunctionKey, None] = dict.fromkeys(request["escaped"])
        self._called_unknown: set[FunctionKey] = set()
        self.has_changed = True
        self._reset()

    def _reset(self) -> None:
        self.links: dict[tuple[Any, ...], int] = {}
        self.exits: dict[tuple[FunctionKey, int, bool, bool], int] = {}
        self.reasons: dict[tuple[str, tree.Places, Any], int] = {}
        # The reasons for which some path always leaves.
        self.obstacles: list[int] = []
        # The gates at the start of functions that an unknown call may reach, which can borrow this code.
        self.lent: dict[FunctionKey, str] = {}
        self._dispatches = False
        self._globals: dict[str, int] = {}
        self._assigned: set[str] = set()
        self._reached: list[Instance] = []

    # What lowerings ask for

    def link(self, *what: Any) -> str:
        return f"links[{_number(self.links, what)}]"

    def exit(self, source: Source, index: int, is_calling: bool) -> int:
        return _number(self.exits, (source.key, index, is_calling, source.has_loop_gates))

    def reason(self, text: str, places: tree.Places, cure: tuple[FunctionKey, int] | None) -> int:
        return _number(self.reasons, (text, places[:1], cure))

    def has_missed(self, key: FunctionKey, index: int) -> bool:
        return (key, index) in self._missed or (key, None) in self._missed

    def guard(self, type_: Type) -> tuple[int, int]:
        """The fields of a `Guard`."""
        if key := type_.known_as(CLOSURE):
            return OBJECT, _number(self.links, ("code", *key))
        if name := type_.known_as(PRIMITIVE):
            return OBJECT, _number(self.links, ("name", self._request["function"][0], name))
        if record := type_.known_as(RECORD):
            return OBJECT, _number(self.links, ("record", *record))
        return type_.kinds & VALUE, -1

    def merged(self, one: Type, other: Type) -> Type:
        """The type where two meet. A closure that is no longer known there has escaped."""
        new = one.join(other)
        for each in (one, other):
            if each.known != new.known:
                self._escape(each)
        return new

    def joined(self, old: Type, added: Type) -> Type:
        """The same, for a type that the next pass will start with."""
        new = self.merged(old, added)
        self.has_changed |= new != old
        return new

    def _escape(self, type_: Type) -> None:
        if (key := type_.known_as(CLOSURE)) and key not in self._escaped:
            self._escaped[key] = None
            self.has_changed = True

    def escape(self, operands: Iterable[ir.Scalar]) -> None:
        """They are going where their types are not followed."""
        for operand in operands:
            self._escape(type_of(operand))

    def dispatches(self) -> None:
        self._dispatches = True

    def code(self, key: FunctionKey) -> Lifter | None:
        if key not in self._code and key in self._request["trees"]:
            self._code[key] = Lifter(self, Source(key, unpack(self._request["trees"][key])[0]))
        return self._code.get(key)

    def instance(self, code: Lifter, types: list[Type]) -> Instance:
        own = code.source.key
        signature_ = own, tuple(types)
        if (
            signature_ not in self._instances
            and sum(key == own for key, _ in self._instances) >= _MOST_INSTANCES
        ):
            signature_ = own, (ANYTHING,) * len(types)
            for each in types:
                self._escape(each)
        if signature_ not in self._instances:
            self._instances[signature_] = Instance(
                code, code.whole, signature_[1], f"function{len(self._instances)}"
            )
        if (instance := self._instances[signature_]) not in self._reached:
            self._reached.append(instance)
        return instance

    def capture(self, key: FunctionKey, name: str, type_: Type) -> None:
        self._captured[key, name] = self.joined(self._captured.get((key, name), NOTHING), _as_stored(type_))

    def captured(self, key: FunctionKey, name: str) -> Type:
        """What a closure's cell is expected to hold. It is checked at each call."""
        type_ = self._captured.get((key, name), NOTHING)
        # Closures that are called from data, as an interpreter's are, capture many different ones.
        is_likely = key not in self._called_unknown if type_.known else type_.kinds in (INTEGER, FLOAT)
        if is_likely and not self.has_missed(key, 0):
            return type_
        self._escape(type_)
        return Type(type_.kinds & ~VALUE | OBJECT)

    def read_global(self, reader: FunctionKey, name: str) -> Operand | None:
        """None unless native code can have it."""
        is_primitive = name[0] == VARIABLE and variable_parts(name)[1].startswith(PYTHON_HOME)
        if is_primitive and is_array_access(name) and self.arrays:
            return Operand(self.link("name", reader[0], name), Type(OBJECT, (PRIMITIVE, name)))
        type_ = type_of_primitive(name) if is_primitive else self._global_types.get(name)
        if is_constant(name):
            type_ = type_ or Type(OBJECT)
            if type_.kinds == FLOAT:
                return Operand(f"((Float *){self.link('name', reader[0], name)})->value", type_)
            if type_.known_as(FOREIGN):
                return None
            text = self.link("name", reader[0], name)
            return Operand(text, type_._replace(kinds=type_.kinds & ~VALUE | OBJECT))
        if type_ is None:
            return None
        value = f"globals[{_number(self._globals, name)}]"
        return Operand(unpacked(value, type_), type_)

    def likely_value(self, name: str) -> int | None:
        return self._request["integers"].get(name)  # type: ignore[no-any-return]

    def write_global(self, name: str, operand: Operand) -> tuple[str, bool]:
        """The C, and whether it may drop a reference."""
        if name not in self._global_types:
            self._escape(operand.type)
            place = self.link("variables", variable_parts(name)[1]), self.link("text", name)
            return f"define({', '.join(place)}, {operand.value})", True
        type_ = self._global_types[name] = self.joined(self._global_types[name], _as_stored(operand.type))
        self._assigned.add(name)
        value = f"globals[{_number(self._globals, name)}]"
        if type_.kinds & OBJECT:
            return f"replace_value(&{value}, retain_value({operand.value}))", True
        return f"{value} = {operand.value}", False

    # The text

    def _entry(self) -> Instance:
        request = self._request
        code = self.code(request["function"])
        assert code is not None
        gate, statement = code.source.gate(request["gate"])
        parameters = [Type(*each) for each in request["state"]]
        for index, var in enumerate(gate.live):
            if var in code.source.inspected and not parameters[index].known:
                parameters[index] = self.joined(parameters[index], Type(OBJECT))
        return Instance(code, code.from_gate(gate, statement), tuple(parameters), "entered")

    def _specialised(self, instance: Instance) -> ir.Function:
        instance.lessons.changed = False
        builder = HostBuilder(self, instance)
        given = tuple(map(ir_type, instance.parameters))
        parameters = tuple((ir.Var(each),) for each in given)
        function = ir.Function(instance.name, given, parameters, builder.scope.body, NO_RESULT, ())
        closure = builder.lasting("closure", Type(OBJECT))
        # Each of its paths ends by returning or by leaving.
        with suppress(DeadEnd):
            builder.call(Closure(instance.procedure, {}), closure, *[leaves[0] for leaves in parameters])
        assert not builder.refused, builder.refused
        self.has_changed |= instance.lessons.changed
        return function

    def _returning(self, instance: Instance, closure: str, arguments: list[str]) -> str:
        """A call, as an expression that gives an ordinary `Value`."""
        call = f"{instance.name}({', '.join([closure, *arguments])})"
        self._escape(instance.result)
        if instance.result.kinds & VALUE or not instance.result.kinds:
            return call
        boxed = Operand(unpacked("result", instance.result), instance.result).owned(ANYTHING)
        return f"({{ Value result = {call}; result.tag == LEFT ? result : {boxed}; }})"

    def _dispatcher(self) -> str:
        lines = ["static Value dispatch(Object *callee) {", "  Object *code = code_of(callee);"]
        for code in filter(None, map(self.code, list(self._escaped) if self._dispatches else [])):
            source = code.source
            if len(source.function.parameters) > MOST_ARGUMENTS:
                continue
            self.has_changed |= source.key not in self._called_unknown
            self._called_unknown.add(source.key)
            if source.function.gate and not source.function.rest:
                self.lent[source.key] = source.function.gate.name
            count, rest = len(source.function.parameters), source.function.rest is not None
            instance = self.instance(code, [*[ANYTHING] * count, *[Type(OBJECT)] * rest])
            arguments = [f"host.call.arguments[{index}]" for index in range(count)]
            if rest:
                tuple_ = Operand(f"rest_arguments({count})", Type(OBJECT))
                arguments.append(tuple_.widened(instance.parameters[-1]))
            relation = ">=" if rest else "=="
            test = f"code == {self.link('code', *source.key)} && host.call.count {relation} {count}"
            lines.append(f"  if ({test}) return {self._returning(instance, 'callee', arguments)};")
        return "\n".join([*lines, "  return call_other(callee);", "}"])

    def _module(self, entry: Instance) -> str:
        types = entry.parameters
        call = self._returning(
            entry, "NULL", [unpacked(f"given[{index}]", each) for index, each in enumerate(types)]
        )
        arguments = ["{{{}, {}}}".format(*self.guard(each)) for each in types]
        variables = []
        for name in self._globals:
            place = [
                _number(self.links, each) for each in (("variables", variable_parts(name)[1]), ("text", name))
            ]
            fields = *self.guard(self._global_types[name]), *place, int(name in self._assigned)
            variables.append("{{{{{}, {}}}, {}, {}, {}}}".format(*fields))
        return (
            f"static Value run(Value *given) {{\n  return finished({call});\n}}\n\n"
            f"static const Guard arguments[] = {{{', '.join(arguments)}}};\n"
            f"static const Global variables[] = {{{', '.join(variables)}}};\n"
            f"const Module module = {{run, call, &links, {len(types)}, {len(variables)},\n"
            "                       arguments, variables, globals, stored};"
        )

    def repeats(self) -> bool:
        """Whether native code can come back to the gate, once `text` has been found."""
        entry = self._reached[0]
        source = entry.code.source
        path = source.path_to(source.gate(self._request["gate"])[1])
        if loops := [node for node in path[:-1] if type(node) is tree.Loop]:
            return any(entry.code.loops.get(each) is loops[-1] for each in entry.repeated_loops)
        return self._dispatches or any(each.repeated_loops or each.recurs() for each in self._reached)

    def text(self) -> str:
        entry = self._entry()
        while self.has_changed:
            self.has_changed = False
            self._reset()
            self._reached.append(entry)
            functions: list[ir.Function] = []
            while len(functions) < len(self._reached):
                functions.append(self._specialised(self._reached[len(functions)]))
                if len(functions) == len(self._reached):
                    dispatcher = self._dispatcher()
            module = self._module(entry)
        count = len(self._globals) + 1
        head = ['#include "native/module.h"', f"static Value globals[{count}], stored[{count}];"]
        head += [f"{signature(function)};" for function in functions]
        return "\n\n".join(["\n".join(head), *map(rendered, functions), dispatcher, module]) + "\n"
