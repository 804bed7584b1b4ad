"""Gambit's boxes, and the copying of its records."""

from __future__ import annotations

from schemecu.scheme.builtins.checks import checked
from schemecu.values.atoms import TRUE, UNSPECIFIED, Symbol
from schemecu.values.data import Box
from schemecu.values.primitives import Primitives
from schemecu.values.records import Record, RecordType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

primitives = Primitives()


@primitives.define("box")
def box(value: object) -> Box:
    return Box(value)


@primitives.define("box?")
def box_p(value: object) -> object:
    return TRUE if type(value) is Box else None


@primitives.define("unbox")
def unbox(value: object) -> Any:
    return (value if type(value) is Box else checked("unbox", Box, "a box", value)).contents


@primitives.define("set-box!")
def set_box(value: object, contents: object) -> object:
    (value if type(value) is Box else checked("set-box!", Box, "a box", value)).contents = contents
    return UNSPECIFIED


@primitives.define("copy-record")
def copy_record(
    who: Symbol, kind: RecordType, value: object, index: Any = None, field: object = None
) -> Record:
    """With an index, that field of the copy has a new value."""
    record = checked(who.name, kind.instance_class, f"a record of type {kind.name}", value)
    values = record.record_type.values_of(record)
    if index is not None:
        values[index] = field
    return record.record_type.make(*values)
