"""All the C for one request: the function that its gate is in, and those that it calls.

Types are found by writing the C until a pass changes none. Each starts empty and only widens.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from schemecu.native.calls import MOST_ARGUMENTS
from schemecu.native.frames import Instance
from schemecu.native.functions import Function, signature
from schemecu.native.operands import Operand, unpacked
from schemecu.native.sampling import is_constant, type_of_primitive
from schemecu.native.sources import Source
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
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.packing import unpack
from schemecu.scheme.runtime.global_names import PYTHON_HOME, VARIABLE, variable_parts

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
        self._missed = set(request["missed"])
        self._sources: dict[FunctionKey, Source] = {}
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
        self.reasons: dict[tuple[str, ir.Places, Any], int] = {}
        # The reasons for which some path always leaves.
        self.obstacles: list[int] = []
        # The gates at the start of functions that an unknown call may reach, which can borrow this code.
        self.lent: dict[FunctionKey, str] = {}
        self._dispatches = False
        self._globals: dict[str, int] = {}
        self._assigned: set[str] = set()
        self._reached: list[Instance] = []

    # What frames ask for

    def link(self, *what: Any) -> str:
        return f"links[{_number(self.links, what)}]"

    def exit(self, source: Source, index: int, is_calling: bool) -> int:
        return _number(self.exits, (source.key, index, is_calling, source.has_loop_gates))

    def reason(self, text: str, places: ir.Places, cure: tuple[FunctionKey, int] | None) -> int:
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

    def joined(self, old: Type, added: Type) -> Type:
        new = old.join(added)
        self.has_changed |= new != old
        for each in (old, added):
            if each.known != new.known:
                self._escape(each)
        return new

    def _escape(self, type_: Type) -> None:
        if (key := type_.known_as(CLOSURE)) and key not in self._escaped:
            self._escaped[key] = None
            self.has_changed = True

    def escape(self, operands: list[Operand]) -> None:
        """They are going where their types are not followed."""
        for operand in operands:
            self._escape(operand.type)

    def dispatches(self) -> None:
        self._dispatches = True

    def source(self, key: FunctionKey) -> Source | None:
        if key not in self._sources and key in self._request["trees"]:
            self._sources[key] = Source(key, unpack(self._request["trees"][key])[0])
            self._sources[key].join_products()
        return self._sources.get(key)

    def instance(self, source: Source, types: list[Type]) -> Instance:
        signature_ = source.key, tuple(types)
        if (
            signature_ not in self._instances
            and sum(key == source.key for key, _ in self._instances) >= _MOST_INSTANCES
        ):
            signature_ = source.key, (ANYTHING,) * len(types)
            for each in types:
                self._escape(each)
        if signature_ not in self._instances:
            parameters = dict(zip(ir.bound_by(source.function), signature_[1], strict=True))
            self._instances[signature_] = Instance(source, parameters, f"function{len(self._instances)}")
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
        type_ = type_of_primitive(name) if is_primitive else self._global_types.get(name)
        if is_constant(name):
            type_ = type_ or Type(OBJECT)
            if type_.kinds == FLOAT:
                return Operand(f"((Float *){self.link('name', reader[0], name)})->value", type_)
            if type_.known_as(FOREIGN):
                return None
            text = self.link("name", reader[0], name)
            return Operand(text, type_._replace(kinds=type_.kinds & ~VALUE | OBJECT), name=name)
        if type_ is None:
            return None
        value = f"globals[{_number(self._globals, name)}]"
        return Operand(unpacked(value, type_), type_, name=name, likely=self._request["integers"].get(name))

    def write_global(self, name: str, operand: Operand) -> str:
        """A statement."""
        if name not in self._global_types:
            self.escape([operand])
            place = self.link("variables", variable_parts(name)[1]), self.link("text", name)
            return f"define({', '.join(place)}, {operand.value});"
        type_ = self._global_types[name] = self.joined(self._global_types[name], _as_stored(operand.type))
        self._assigned.add(name)
        value = f"globals[{_number(self._globals, name)}]"
        if type_.kinds & OBJECT:
            return f"replace_value(&{value}, retain_value({operand.value}));"
        return f"{value} = {operand.value};"

    # The text

    def _entry(self) -> Instance:
        request = self._request
        source = self.source(request["function"])
        assert source is not None
        gate, statement = source.gate(request["gate"])
        parameters = dict(zip(gate.live, [Type(*each) for each in request["state"]], strict=True))
        for var in source.inspected.intersection(parameters):
            parameters[var] = (
                self.joined(parameters[var], Type(OBJECT)) if not parameters[var].known else parameters[var]
            )
        return Instance(source, parameters, "entered", statement)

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
        for source in filter(None, map(self.source, list(self._escaped) if self._dispatches else [])):
            if len(source.function.parameters) > MOST_ARGUMENTS:
                continue
            self.has_changed |= source.key not in self._called_unknown
            self._called_unknown.add(source.key)
            if source.function.gate and not source.function.rest:
                self.lent[source.key] = source.function.gate.name
            count, rest = len(source.function.parameters), source.function.rest is not None
            instance = self.instance(source, [*[ANYTHING] * count, *[Type(OBJECT)] * rest])
            arguments = [f"host.call.arguments[{index}]" for index in range(count)]
            if rest:
                tuple_ = Operand(f"rest_arguments({count})", Type(OBJECT))
                arguments.append(tuple_.widened([*instance.parameters.values()][-1]))
            relation = ">=" if rest else "=="
            test = f"code == {self.link('code', *source.key)} && host.call.count {relation} {count}"
            lines.append(f"  if ({test}) return {self._returning(instance, 'callee', arguments)};")
        return "\n".join([*lines, "  return call_other(callee);", "}"])

    def _module(self, entry: Instance) -> str:
        types = list(entry.parameters.values())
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
            f"static Value run(Value *given) {{\n  Value result = {call};\n"
            "  return result.tag == TAIL_CALL ? finish_call() : result;\n}\n\n"
            f"static const Guard arguments[] = {{{', '.join(arguments)}}};\n"
            f"static const Global variables[] = {{{', '.join(variables)}}};\n"
            f"const Module module = {{run, call, &links, {len(types)}, {len(variables)},\n"
            "                       arguments, variables, globals, stored};"
        )

    def repeats(self) -> bool:
        """Whether native code can come back to the gate, once `text` has been found."""
        entry = self._reached[0]
        assert entry.starts is not None
        loops = [node for node in entry.source.path_to(entry.starts)[:-1] if type(node) is ir.Loop]
        if loops:
            return loops[-1] in entry.repeated_loops
        return self._dispatches or any(each.repeated_loops or each in each.callees for each in self._reached)

    def text(self) -> str:
        entry = self._entry()
        while self.has_changed:
            self.has_changed = False
            self._reset()
            self._reached.append(entry)
            functions: list[str] = []
            while len(functions) < len(self._reached):
                functions.append(Function(self, self._reached[len(functions)]).text())
                if len(functions) == len(self._reached):
                    dispatcher = self._dispatcher()
            module = self._module(entry)
        count = len(self._globals) + 1
        head = ['#include "native/module.h"', f"static Value globals[{count}], stored[{count}];"]
        head += [f"{signature(instance)};" for instance in self._reached]
        return "\n\n".join(["\n".join(head), *functions, dispatcher, module]) + "\n"
