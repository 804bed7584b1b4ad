"""`define-record-type`."""

from __future__ import annotations

from typing import Any
from zlib import crc32

from schemecu.scheme.expander.builtin import KEYWORDS, Use, macro, primitive
from schemecu.scheme.expander.syntax import Identifier, Located
from schemecu.values.atoms import Symbol, symbol
from schemecu.values.data import Pair, to_list


def definition(name: Identifier, operation: str, *operands: Any) -> Any:
    return to_list([KEYWORDS["define"], name, to_list([primitive("runtime.records", operation), *operands])])


def quoted(datum: Any) -> Any:
    return to_list([KEYWORDS["quote"], to_list(datum) if isinstance(datum, list) else datum])


def slot_names(use: Use, name: Identifier, count: int) -> list[Symbol]:
    """Compiled accessors check a record's type by the name of the slot, so no other type may have it."""
    top = use.expander.top
    top.hidden_count += 1
    stamp = f"{crc32(f'{top.home} {name.name}'.encode()):x}_{top.hidden_count}"
    return [symbol(f"field{index}_{stamp}") for index in range(count)]


def _constructor_slots(use: Use, spec: Located, slots: dict[Identifier, Symbol]) -> list[Symbol]:
    if not isinstance(spec[0], Pair):
        return list(slots.values())
    chosen = []
    for each in use.parts(spec, "(CONSTRUCTOR FIELD ...)")[1:]:
        slot = slots.get(use.identifier(each))
        if slot is None or slot in chosen:
            raise use.malformed("the constructor repeats a field, or names one that is not declared:", each)
        chosen.append(slot)
    return chosen


@macro("define-record-type", "NAME (CONSTRUCTOR FIELD ...) PREDICATE (FIELD ACCESSOR [MODIFIER]) ...", 3)
def _define_record_type(use: Use) -> Any:
    type_spec, constructor, predicate, *field_specs = use.operands
    name = use.identifier(type_spec)
    specs = [
        use.parts(each, "a field", 1, 3) if isinstance(each[0], Pair) else [each] for each in field_specs
    ]

    names = [use.identifier(spec[0]) for spec in specs]
    slots = dict(zip(names, slot_names(use, name, len(specs)), strict=True))
    if len(slots) < len(specs):
        raise use.malformed("a field is declared twice in")

    record_class = Symbol(name.name)
    forms = [
        definition(
            record_class, "make-record-class", quoted(name), quoted([*slots]), quoted([*slots.values()])
        ),
        definition(name, "record-class-type", record_class),
    ]

    def define(procedure: Located, operation: str, *details: Any) -> None:
        procedure_name = use.identifier(procedure)
        operands = [quoted(each) for each in (procedure_name, *details)]
        forms.append(definition(procedure_name, operation, record_class, *operands))

    if constructor[0] is not None:
        given = _constructor_slots(use, constructor, slots)
        head = (constructor[0].car, constructor[1]) if isinstance(constructor[0], Pair) else constructor
        define(head, "record-constructor", given, [slot for slot in slots.values() if slot not in given])
    if predicate[0] is not None:
        define(predicate, "record-predicate")
    for field, *procedures in specs:
        for procedure, operation in zip(procedures, ("record-accessor", "record-modifier"), strict=False):
            define(procedure, operation, slots[field[0]])
    return to_list([KEYWORDS["begin"], *forms])
