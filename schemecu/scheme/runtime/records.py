"""What `define-record-type` expands into. The compiler inlines those of top-level record types."""

from __future__ import annotations

from schemecu.values.atoms import TRUE, UNSPECIFIED
from schemecu.values.data import from_list
from schemecu.values.errors import wrong_type
from schemecu.values.primitives import Primitives
from schemecu.values.records import RecordRole, RecordType, Structure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from schemecu.values.atoms import Symbol

primitives = Primitives()
_compiled: dict[str, Any] = {}


def _names(symbols: Any) -> tuple[str, ...]:
    return tuple([each.name for each in from_list("define-record-type", symbols)])


def _procedure(name: Symbol, role: RecordRole, source: str) -> Any:
    """Attribute names are part of the bytecode, so each of these is generated."""
    record_type = role.record_type
    if source not in _compiled:
        _compiled[source] = compile(source, "<record>", "exec")
    wanted = f"a record of type {record_type.name}"
    scope: dict[str, Any] = {
        "Class": record_type.instance_class,
        "UNSPECIFIED": UNSPECIFIED,
        "refuse": lambda value: wrong_type(name.name, wanted, value),
    }
    exec(_compiled[source], scope)
    return _named(scope["procedure"], name, role)


def _named(procedure: Any, name: Symbol, role: RecordRole) -> Any:
    procedure.__name__ = procedure.__qualname__ = name.name
    procedure.record_role = role
    return procedure


@primitives.define("make-record-class")
def make_record_class(name: Symbol, fields: Any, slots: Any, *traits: Any) -> Any:
    """For `define-type`, the traits are the compared slots or #f, the unprinted, and the parent or #f."""
    layout = name.name.removeprefix("<").removesuffix(">"), _names(fields), _names(slots)
    if not traits:
        return RecordType(*layout).instance_class
    compared, unprinted, parent = traits
    record_type = RecordType(*layout, parent or Structure)
    record_type.compared, record_type.unprinted = compared and _names(compared), _names(unprinted)
    return record_type.instance_class


@primitives.define("record-class-type")
def record_class_type(record_class: Any) -> Any:
    return record_class.record_type


@primitives.define("hide-fields!")
def hide_fields(record_type: RecordType) -> object:
    """For a library whose records are printed by their type's name alone."""
    record_type.unprinted = record_type.slots
    return UNSPECIFIED


@primitives.define("record-constructor")
def record_constructor(record_class: Any, name: Symbol, given: Any, others: Any) -> Any:
    """`given` has the slot of each argument, and `others` the slots that start unspecified."""
    record_type, slots = record_class.record_type, _names(given)
    lines = [f"def procedure({', '.join(slots)}):", "record = Class()"]
    lines += [f"record.{slot} = {slot}" for slot in slots]
    lines += [f"record.{slot} = UNSPECIFIED" for slot in _names(others)]
    role = RecordRole(record_type, "constructor", tuple(map(record_type.slots.index, slots)))
    return _procedure(name, role, "\n ".join([*lines, "return record"]))


@primitives.define("record-predicate")
def record_predicate(record_class: Any, name: Symbol) -> Any:
    role = RecordRole(record_class.record_type, "predicate", ())
    return _named(lambda value: TRUE if type(value) is record_class else None, name, role)


@primitives.define("record-family-predicate")
def record_family_predicate(record_class: Any, name: Symbol) -> Any:
    """That of a type which may have subtypes."""
    role = RecordRole(record_class.record_type, "predicate", ())
    return _named(lambda value: TRUE if isinstance(value, record_class) else None, name, role)


_CHECK = "if type(record) is not Class and not isinstance(record, Class): raise refuse(record)"


@primitives.define("record-accessor")
def record_accessor(record_class: Any, name: Symbol, slot: Symbol) -> Any:
    record_type = record_class.record_type
    role = RecordRole(record_type, "accessor", (record_type.slots.index(slot.name),))
    return _procedure(name, role, f"def procedure(record):\n {_CHECK}\n return record.{slot.name}")


@primitives.define("record-modifier")
def record_modifier(record_class: Any, name: Symbol, slot: Symbol) -> Any:
    record_type = record_class.record_type
    role = RecordRole(record_type, "modifier", (record_type.slots.index(slot.name),))
    source = f"def procedure(record, value):\n {_CHECK}\n record.{slot.name} = value\n return UNSPECIFIED"
    return _procedure(name, role, source)
