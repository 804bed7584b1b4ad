"""Lists, pairs and records as the interpreter holds them, and the primitives that only make or open those."""

from __future__ import annotations

import re
from collections.abc import Sequence

from schemecu.arrays.nested import thread_code
from schemecu.arrays.nested.choices import is_choice
from schemecu.arrays.nested.launching import WHO
from schemecu.arrays.nested.tasks import Lanes
from schemecu.arrays.nested.values import (
    LIST,
    PAIR,
    UNSPECIFIED,
    VALUES,
    Bundle,
    Host,
    LaneClosure,
    Lifted,
    Listed,
    Literal,
    truth,
)
from schemecu.arrays.staging.places import ZERO
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Value
from schemecu.offload.lowering.lists import as_list, item_at, length_of
from schemecu.offload.staged import ListView
from schemecu.scheme.builtins.lists import list_end
from schemecu.values.atoms import NIL
from schemecu.values.data import Pair, from_list
from schemecu.values.records import record_role

_ACCESSOR = re.compile(r"c[ad]{1,4}r")


def is_listed(value: Lifted) -> bool:
    return type(value) is Bundle and type(value.tag) is Listed


def is_list(value: Lifted) -> bool:
    if type(value) in (Host, Literal):
        return value.value is NIL or (isinstance(value.value, Pair) and list_end(value.value) is NIL)
    return is_listed(value) or (type(value) is Bundle and value.tag == LIST)


def items_of(value: Lifted) -> Sequence[Lifted] | None:
    """None unless it is a list of one length in all lanes."""
    if is_listed(value) or not is_list(value):
        return None
    return value.fields if type(value) is Bundle else list(map(Host, from_list(WHO, value.value)))


def lengths_of(call: Sequence[Lifted]) -> dict[int, int]:
    """Of the lists among some values that the code has made, by their places."""
    return {at: len(each.fields) for at, each in enumerate(call) if type(each) is Bundle and each.tag == LIST}


def _viewed(builder: Builder, value: Value) -> Value:
    items = as_list(builder, WHO, value)
    return ListView(lambda b, index: item_at(b, items, index), ZERO, length_of(builder, items))


def as_listed(lanes: Lanes, value: Lifted) -> Bundle | None:
    """A list as one whose length may differ from lane to lane. None if an array cannot hold its elements."""
    if not is_listed(value):
        compiled, leaves = thread_code.compiled_call((_viewed, value), lanes)
        value = None if compiled.refusal else compiled.run(leaves, lanes)
    listed: Bundle | None = value
    return listed


def _halves(value: Lifted) -> Sequence[Lifted] | None:
    """The car and the cdr of what is a pair in all lanes."""
    if type(value) is Host and isinstance(value.value, Pair):
        return Host(value.value.car), Host(value.value.cdr)
    if type(value) is not Bundle or value.tag not in (LIST, PAIR) or not value.fields:
        return None
    return value.fields if value.tag == PAIR else (value.fields[0], Bundle(LIST, value.fields[1:]))


def _opened(name: str, value: Lifted) -> Lifted:
    if name in ("pair?", "null?"):
        return _halves(value) and truth(name == "pair?")
    for step in reversed(name[1:-1]):
        if (halves := _halves(value)) is None:
            return None
        value = halves[step == "d"]
    return value


def _joined(head: Lifted, tail: Lifted) -> Lifted:
    if (items := items_of(tail)) is not None:
        return Bundle(LIST, [head, *items])
    return None if is_listed(tail) or is_choice(tail) else Bundle(PAIR, [head, tail])


def structural(name: str, procedure: object, arguments: list[Lifted]) -> Lifted:
    """The value of a primitive that only makes or opens a bundle; None for any other call."""
    if name in ("values", "list", "hold-values"):
        is_single = name == "values" and len(arguments) == 1
        return arguments[0] if is_single else Bundle(VALUES if name == "values" else LIST, arguments)
    if name == "cons" and len(arguments) == 2:
        return _joined(*arguments)
    if (name in ("pair?", "null?") or _ACCESSOR.fullmatch(name)) and len(arguments) == 1:
        return _opened(name, *arguments)
    role = record_role(procedure)
    if role is None or len(arguments) != (len(role.fields) if role.kind == "constructor" else 1):
        return None
    if role.kind == "constructor":
        given = dict(zip(role.fields, arguments, strict=True))
        fields = [given.get(at, UNSPECIFIED) for at in range(len(role.record_type.fields))]
        return Bundle(role.record_type, fields) if {LaneClosure, Bundle} & set(map(type, fields)) else None
    record = arguments[0]
    if type(record) is not Bundle or record.tag is not role.record_type:
        return None
    if role.kind == "accessor":
        return record.fields[role.fields[0]]
    return truth(True) if role.kind == "predicate" else None
