"""C for calls, and for making closures."""

from __future__ import annotations

from schemecu.native.expressions import Expressions, values_of
from schemecu.native.frames import Instance, Unreachable
from schemecu.native.operands import Operand, c_type, unpacked
from schemecu.native.operations import of_role
from schemecu.native.sampling import is_callable, primitive_named
from schemecu.native.sources import Source, spelled
from schemecu.native.types import ANYTHING, CLOSURE, FOREIGN, OBJECT, PRIMITIVE, RECORD, Type
from schemecu.scheme.compiler import ir

# As in runtime.h.
MOST_ARGUMENTS = 16
_RAISING = ("error", "raise", "wrong-type")


def takes(function: ir.Function, count: int) -> bool:
    return count == len(function.parameters) or (
        function.rest is not None and count > len(function.parameters)
    )


class Calls(Expressions):
    def call(self, node: ir.Call) -> Operand:
        if type(first := node.kids[0]) is ir.GlobalRef and first.name == "spread":
            return self._spread(node)
        operator = self.operand(first)
        if foreign := operator.type.known_as(FOREIGN):
            self.give_up(node, f"it calls {foreign}")
        primitive = operator.type.known_as(PRIMITIVE)
        if primitive and spelled(primitive) in _RAISING:
            self.give_up(node, "it raises an error")
        operands = [self.operand(kid) for kid in node.kids[1:]]
        record = operator.type.known_as(RECORD)
        if record and not self.has_missed(node) and (form := of_role(record[2], len(operands))):
            record_class = Operand(self.program.link("class", *record), Type(OBJECT), is_invariant=True)
            self.program.escape(operands)
            miss = self.miss(node, f"{spelled(record[1])} meets a record of another type", is_curable=True)
            return self._fast(form, [*operands, record_class], miss)
        if primitive and self.form_of(spelled(primitive), operands):
            return self.operate(node, spelled(primitive), operands, primitive)
        if (key := operator.type.known_as(CLOSURE)) and (source := self.program.source(key)):
            is_bounded = not (node.deferred and source.function.bounces)
            if is_bounded and takes(source.function, len(operands)):
                return self._call_native(node, source, operator, operands)
        if primitive and not node.deferred and is_callable(primitive_named(primitive), len(operands)):
            self.runs_python()
            self.program.escape(operands)
            return self._result(node, f"perform({operator.text}, {values_of(operands)})", Type(OBJECT))
        if (node.callee and not node.callee.bounces) or len(operands) > MOST_ARGUMENTS:
            self.give_up(node, "it calls a procedure that has no native code")
        return self._call_unknown(node, operator, operands)

    def _spread(self, node: ir.Call) -> Operand:
        """`apply` of a primitive that has no effect."""
        return self.operate(node, "apply", [self.operand(kid) for kid in node.kids[1:]], "spread")

    def _result(
        self, node: ir.Call, call: str, type_: Type, may_defer: bool = False, is_quiet: bool = False
    ) -> Operand:
        result = self.temporary("Value", call)
        if may_defer and not node.tail:
            self.emit(f"if ({result}.tag == TAIL_CALL) {result} = finish_call();")
        self.emit(f"if (unlikely({result}.tag == LEFT)) goto {self.exit(is_calling=True)};")
        if may_defer and node.tail:
            self.emit(f"if ({result}.tag == TAIL_CALL) {{ result = {result}; goto done; }}")
            self._defers()
        if not is_quiet:
            self.forget_views()
        if not type_.kinds:
            raise Unreachable
        return Operand(unpacked(result, type_), type_, is_new=True)

    def _defers(self) -> None:
        self.program.has_changed |= not self.instance.defers
        self.instance.defers = True
        self.instance.result = self.program.joined(self.instance.result, ANYTHING)

    def _call_native(
        self, node: ir.Call, source: Source, operator: Operand, operands: list[Operand]
    ) -> Operand:
        function = source.function
        if function.rest:
            extra, operands = operands[len(function.parameters) :], operands[: len(function.parameters)]
            self.program.escape(extra)
            operands.append(Operand(f"tuple_of({values_of(extra)})", Type(OBJECT), is_new=True))
        callee = self.program.instance(source, [operand.type for operand in operands])
        self._note_callee(callee)
        return self._call_instance(node, callee, operator, operands)

    def _note_callee(self, callee: Instance) -> None:
        reached = {callee, *callee.callees}
        self.program.has_changed |= not reached <= self.instance.callees
        self.instance.callees |= reached
        if not callee.is_quiet or callee in callee.callees:
            self.runs_python()
        self.note_check(callee.checks_after_writing)

    def _call_instance(
        self, node: ir.Call, callee: Instance, operator: Operand, operands: list[Operand]
    ) -> Operand:
        source = callee.source
        for written in list(callee.writes):
            self.note_write(written)
            self.expose(with_operands=True)
        pairs = zip(operands, callee.parameters.values(), strict=True)
        arguments = [self.temporary(c_type(type_), operand.owned(type_)) for operand, type_ in pairs]
        # The callee borrows what its closure holds.
        closure = "NULL"
        if source.captured and node.deferred:
            closure = self.temporary("Object *", f"retain({operator.text})")
        elif source.captured:
            if type(node.kids[0]) is not ir.Ref:
                self.own([(node, "callee")])
                self.assign((node, "callee"), operator)
            closure = operator.text
        call = f"{callee.name}({', '.join([closure, *arguments])})"
        if not node.deferred:
            self.clear([*node.dead, *node.moved])
            result = self._result(node, call, callee.result, callee.defers, callee.is_quiet)
            for written in callee.writes if callee.is_quiet else ():
                self.forget_views(written)
            return result
        # In Python this frame would be gone, and its caller would be making the call.
        self.clear(self.instance.types)
        returned = self.temporary("Value", call)
        self.emit(f"release({closure});")
        places = self.program.link("datum", node.places)
        self.emit(f"if (unlikely({returned}.tag == LEFT)) {{ leave_tail_call({places}); goto left; }}")
        if not callee.result.kinds:
            raise Unreachable
        return Operand(unpacked(returned, callee.result), callee.result, is_new=True)

    def _call_unknown(self, node: ir.Call, operator: Operand, operands: list[Operand]) -> Operand:
        self.runs_python()
        self.program.escape([operator, *operands])
        self.program.dispatches()
        self.emit(f"host.call.callee = box(retain_value({operator.value}));")
        self.emit(
            f"host.call.places = {self.program.link('datum', node.places) if node.deferred else 'NULL'};"
        )
        self.emit(f"host.call.count = {len(operands)};")
        for index, operand in enumerate(operands):
            self.emit(f"host.call.arguments[{index}] = {operand.owned(ANYTHING)};")
        if not node.tail:
            self.clear([*node.dead, *node.moved])
            return self._result(node, "finish_call()", ANYTHING)
        self._defers()
        self.emit("result = (Value){TAIL_CALL};")
        self.emit("goto done;")
        raise Unreachable

    # Closures

    def closure(self, function: ir.Function) -> Operand:
        """With empty cells."""
        key = (*self.source.key[:2], function.number)
        code, variables = self.program.link("code", *key), self.program.link("variables", key[0])
        closure = self.temporary("Object *", f"new_closure({code}, {variables}, {len(function.free)})")
        return Operand(closure, Type(OBJECT, (CLOSURE, key)), is_new=True)

    def cell(self, var: ir.Var, index: int, closure: str, miss: str) -> Operand:
        """A variable that the function being written has captured."""
        type_, value = self.program.captured(self.source.key, var.name), self.temporary("Value")
        kinds, link = self.program.guard(type_)
        known = "NULL" if link < 0 else f"links[{link}]"
        self.check(f"admit(CAPTURED({closure}, {index}), {kinds}, {known}, &{value})", miss)
        return Operand(unpacked(value, type_), type_)

    def fill_cells(self, function: ir.Function, closure: str) -> None:
        key = (*self.source.key[:2], function.number)
        for index, var in enumerate(function.captured):
            operand = self.read(var)
            self.program.capture(key, var.name, operand.type)
            self.emit(f"CAPTURED({closure}, {index}) = box(retain_value({operand.value}));")
