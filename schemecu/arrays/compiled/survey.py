"""Goes through the part of a procedure that the host runs.

That is all that it reaches, less the procedures that are given straight to array operations. The compiler for
the device sees to those.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from schemecu.offload import shapes
from schemecu.offload.free_variables import is_shipped
from schemecu.offload.refusals import Refusal, explain
from schemecu.offload.registry import LOWERINGS, OUTPUT_PRIMITIVES
from schemecu.offload.specialise import CONTROL_PRIMITIVES
from schemecu.offload.staged import Primitive, Procedure, RecordProcedure
from schemecu.scheme import core
from schemecu.scheme.core_walk import children
from schemecu.values.atoms import Constant, Symbol
from schemecu.values.position import Position

WHO = "array-compile"

# These take a procedure first. `array-generate` takes one second.
_HIGHER_ORDER = re.compile(r"array-(map|stencil|filter|scatter|fold(-all|-left)?|(pre)?scan(-left)?)")
_RAGGED = re.compile(r"(list->)?ragged-array|array-(split|lengths|flatten|rows|stack)")
_WRITERS = re.compile(r".*vector.*!|array-.*!|atomic-.*")
# Any value will do for these, so they would not notice a number that is still on the device.
_INSPECTORS = re.compile(r"(number|complex|real|rational|integer|exact-integer|fixnum)\?")
# Nor would these, which also tell one record, list or array from another like it.
_EQUIVALENCES = re.compile(r"(eq|eqv|equal)\?|mem(q|v|ber)")


@dataclass
class Survey:
    """It `may_defer` if it asks for no number's kind or identity, and `may_replay` if for no object's."""

    is_pure: bool = True
    may_defer: bool = True
    may_replay: bool = True


def _is_modifier(value: object) -> bool:
    return isinstance(value, RecordProcedure) and value.role.kind == "modifier"


class _Surveyor:
    def __init__(self, shape: shapes.CaptureShape, survey: Survey) -> None:
        self._nodes = shape.nodes
        self._survey = survey
        self._seen: set[int] = set()
        self._position: Position | None = None

    def _refusal(self, message: str, hint: str) -> Refusal:
        return Refusal(f"{WHO}: {message}", hint=hint, position=self._position)

    def visit(self, index: int, name: str) -> None:
        node = self._nodes[index]
        if index in self._seen:
            return
        self._seen.add(index)
        if isinstance(node, shapes.Code):
            self._scan(node.code, dict(node.variables), {})
        elif isinstance(node, shapes.Fields):
            for part in node.parts:
                self.visit(part, name)
        elif isinstance(node, shapes.Refused) and node.exponent is None:
            raise self._refusal(f"{name} is {node.description}, and cannot go to the device", node.hint)
        elif isinstance(node, shapes.Fixed) and isinstance(node.value, Primitive):
            self._primitive(node.value.name)
        elif isinstance(node, shapes.Fixed) and type(node.value) is not RecordProcedure:
            # The host's call of a C function may have effects.
            self._survey.is_pure &= not isinstance(node.value, Procedure)
        elif isinstance(node, shapes.Fixed) and _is_modifier(node.value):
            message = f"{name} cannot run on the device: records there are values, which cannot be changed"
            raise self._refusal(message, "make a new record")

    def _primitive(self, name: str) -> None:
        if name in OUTPUT_PRIMITIVES:
            hint = "print before or after the call, or inside an operation's procedure"
            raise self._refusal(f"{name} cannot run on the device as a step of a whole procedure", hint)
        if name not in LOWERINGS and name not in CONTROL_PRIMITIVES and not _RAGGED.fullmatch(name):
            raise self._refusal(*explain(name))
        self._survey.is_pure &= not _WRITERS.fullmatch(name)
        self._survey.may_defer &= not (_INSPECTORS.fullmatch(name) or _EQUIVALENCES.fullmatch(name))
        self._survey.may_replay &= not _EQUIVALENCES.fullmatch(name)

    def _scan(
        self, node: core.Node, free: dict[core.Variable, int], local: dict[core.Variable, core.Node | None]
    ) -> None:
        """`local` has the variables bound so far, each with its procedure if that is yet to be scanned."""
        if not is_shipped(node):
            self._position = node.position
        parts = list(children(node))
        match node:
            case core.Reference(variable=variable) if variable in free:
                self.visit(free[variable], variable.name)
            case core.Reference(variable=variable) if procedure := local.get(variable):
                local[variable] = None
                parts = [procedure]
            case core.Assignment(variable=variable) if variable not in local:
                raise self._refusal(
                    f"set! of the outer variable {variable.name} cannot run on the device",
                    "return the value, and assign it after the call",
                )
            case core.Lambda():
                local.update(dict.fromkeys([*node.parameters, *filter(None, [node.rest])]))
            case core.Let() | core.Letrec():
                local.update((name, x if isinstance(x, core.Lambda) else None) for name, x in node.bindings)
                parts = [part for part in parts if part is node.body or not isinstance(part, core.Lambda)]
            case core.Call() if constants := self._compared_constants(node, free):
                self._survey.may_defer &= all(isinstance(each, Symbol | Constant) for each in constants)
                parts = list(node.operands)
            case core.Call():
                given = self._procedure_operand(node, free)
                parts = [part for part in parts if part is not given]
        for part in parts:
            self._scan(part, free, local)

    def _primitive_called(self, call: core.Call, free: dict[core.Variable, int]) -> str:
        """Empty if the operator is anything else."""
        match call.operator:
            case core.Reference(variable=variable) if variable in free:
                operator = self._nodes[free[variable]]
                if isinstance(operator, shapes.Fixed) and isinstance(operator.value, Primitive):
                    return operator.value.name
        return ""

    def _compared_constants(self, call: core.Call, free: dict[core.Variable, int]) -> list[object]:
        """The literal operands, if it is a test of equivalence."""
        is_test = _EQUIVALENCES.fullmatch(self._primitive_called(call, free))
        return [each.value for each in call.operands if is_test and isinstance(each, core.Constant)]

    def _procedure_operand(self, call: core.Call, free: dict[core.Variable, int]) -> core.Node | None:
        """The operand that is a procedure for the device, if evaluating it takes no work."""
        name = self._primitive_called(call, free)
        if name != "array-generate" and not _HIGHER_ORDER.fullmatch(name):
            return None
        operands = call.operands[name == "array-generate" :]
        return operands[0] if operands and isinstance(operands[0], core.Lambda | core.Reference) else None


def survey(procedure: shapes.CaptureShape, *arguments: shapes.CaptureShape) -> Survey:
    found = Survey(is_pure=not any(each.prints for each in (procedure, *arguments)))
    _Surveyor(procedure, found).visit(0, "the procedure")
    for number, shape in enumerate(arguments, 1):
        _Surveyor(shape, found).visit(0, f"argument {number}")
    return found
