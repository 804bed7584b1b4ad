"""From core code to a `Unit`, through the passes listed here."""

from __future__ import annotations

import ast
import os
import warnings
from types import CodeType
from typing import Any, NamedTuple

from schemecu.scheme import core
from schemecu.scheme.compiler import ir
from schemecu.scheme.compiler.closures import close
from schemecu.scheme.compiler.effects import find_effects
from schemecu.scheme.compiler.emit import Emitter
from schemecu.scheme.compiler.gates import place_gates
from schemecu.scheme.compiler.inlinable import exported_clauses
from schemecu.scheme.compiler.kinds import infer_kinds
from schemecu.scheme.compiler.linking import Linker
from schemecu.scheme.compiler.loops import find_loops
from schemecu.scheme.compiler.lower import TOP_LEVEL, Lowering
from schemecu.scheme.compiler.normalize import normalize
from schemecu.scheme.compiler.packing import pack
from schemecu.scheme.compiler.release import release_dead_values
from schemecu.scheme.compiler.survey import Setting, Survey, is_inert
from schemecu.scheme.compiler.typed_inlines import add_type_tests
from schemecu.scheme.export_facts import MUTABLE
from schemecu.scheme.runtime.global_names import TOP_HOME
from schemecu.scheme.runtime.unit import FILE_PREFIX, Unit

# They run between `Lowering` and `Emitter`.
PASSES = (
    find_loops,
    find_effects,
    close,
    infer_kinds,
    add_type_tests,
    normalize,
    release_dead_values,
    place_gates,
)


class Compiled(NamedTuple):
    """`facts` are for the units that import this one. See `Linker` for `assumed`."""

    unit: Unit
    facts: dict[str, Any]
    changed: set[str]
    assumed: set[str]
    prefix: str


def _group(forms: list[core.Node]) -> list[list[core.Node]]:
    """Forms that run no code share a step with the form after them."""
    groups: list[list[core.Node]] = []
    for form in forms:
        if not groups or not is_inert(groups[-1][-1]):
            groups.append([])
        groups[-1].append(form)
    return groups


def _with_scheme_names(code: CodeType, functions: dict[int, ir.Function]) -> CodeType:
    constants = [
        _with_scheme_names(each, functions) if type(each) is CodeType else each for each in code.co_consts
    ]
    function = functions.get(code.co_firstlineno)
    name = function.name if function else code.co_name
    return code.replace(co_consts=tuple(constants), co_name=name, co_qualname=name)


def module_code(emitter: Emitter) -> CodeType:
    with warnings.catch_warnings():
        # Python warns of what will fail at run time, such as `(car 1)`.
        warnings.simplefilter("ignore", SyntaxWarning)
        code = compile(ast.Module(emitter.module, []), emitter.file, "exec", dont_inherit=True, optimize=0)
    return _with_scheme_names(code, emitter.functions)


def _trees(emitter: Emitter) -> dict[int, Any]:
    """Those that native code may run: of a top-level form, only if it has a gate."""
    gated = {number for number, *_ in emitter.gates}
    return {
        number: pack(function, emitter.constant_name, emitter.scopes)
        for number, function in emitter.functions.items()
        if function.kids and (function.name != TOP_LEVEL or number in gated)
    }


def _facts(survey: Survey, linker: Linker) -> dict[str, Any]:
    facts: dict[str, Any] = dict.fromkeys(survey.assigned, MUTABLE)
    for key, known in survey.known.items():
        if function := linker.functions.get(known.value):
            facts[key] = ("procedure", function.bounces, function.effect)
            if survey.setting.is_shipped:
                facts[key] += (exported_clauses(known.value, key),)
        elif known.record:
            facts[key] = known.record
    return facts


def compile_forms(forms: list[core.Node], setting: Setting, replacing: Compiled | None = None) -> Compiled:
    """With `replacing`, it makes code for the same closures and constants that assumes less."""
    prefix = replacing.prefix if replacing else f".{os.urandom(5).hex()}."
    survey = Survey(forms, setting)
    linker = Linker(survey, prefix, trusts_imports=replacing is None)
    lowering = Lowering(linker)
    steps = [lowering.step(group, setting.is_tail) for group in _group(forms)]
    is_sealed = setting.home == TOP_HOME and not linker.meets_devices
    program = ir.Program(steps, linker.meets_devices, is_sealed)
    for each in PASSES:
        each(program)
    file = f"{FILE_PREFIX}{prefix}{'again' if replacing else ''}>"
    emitter = Emitter(prefix, file, replacing.unit.constants if replacing else {}, lowering.scopes)
    names = [emitter.hoist(step) for step in steps]
    code = module_code(emitter)
    procedures = {
        line: (function.source, {var.local: (var.name, var.boxed) for var in function.free if var.local})
        for line, function in emitter.functions.items()
        if function.source
    }
    tables = emitter.sites, procedures, emitter.gates, _trees(emitter)
    unit = Unit(code, emitter.constants, names, linker.fallbacks, *tables)
    return Compiled(unit, _facts(survey, linker), survey.changed, linker.assumed, prefix)
