"""Inner arrays from lists, and lists from them."""

from __future__ import annotations

from schemecu.arrays.staging.places import stored
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Struct
from schemecu.values.atoms import Symbol
from schemecu.values.scalars import BOOL, BY_SPELLING, S64


@lowering("list->array")
def _from_list(builder: Builder, tag: Value, items: Value) -> Value:
    who = "list->array"
    type_ = (
        BY_SPELLING.get(tag.value.name) if isinstance(tag, Datum) and isinstance(tag.value, Symbol) else None
    )
    if type_ is None:
        raise builder.wrong_type(who, "a type such as 'f32", tag)
    shape: list[int] = []
    level = [items]
    while level and not isinstance(level[0], Scalar | Struct):
        rows = [builder.items(who, each) for each in level]
        if len(set(map(len, rows))) > 1:
            raise builder.refusal(f"{who}: the lists differ in length")
        shape.append(len(rows[0]))
        level = [item for row in rows for item in row]
    table = builder.local_vector(BY_SPELLING["u8"] if type_ is BOOL else type_, max(len(level), 1))
    for index, item in enumerate(level):
        builder.store(table, index, builder.convert(item, type_, who=who))
    return stored(type_, tuple(Const(S64, extent) for extent in shape), (table,))
