"""What Gambit's keyword parameters and functional setters expand into. None of it leaves any code."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schemecu.offload.ir import Const, Value
from schemecu.offload.lowering.lists import items_of
from schemecu.offload.registry import lowering
from schemecu.offload.staged import Datum, Items, Struct
from schemecu.scheme.builtins import keywords
from schemecu.values.atoms import Symbol, is_keyword
from schemecu.values.data import from_list, to_list
from schemecu.values.errors import SchemeError
from schemecu.values.records import RecordType
from schemecu.values.scalars import BOOL

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder


def _known(value: Value) -> object:
    """As much of a value as the host's procedures need, to look for keywords."""
    if isinstance(value, Const):
        return (value.value or None) if value.type is BOOL else value.value
    return value.value if isinstance(value, Datum) else Symbol(f"#<{value.describe()}>")


def _tail(given: tuple[Value, ...], rest: object) -> Items:
    return Items(given[len(given) - len(from_list("lambda", rest)) :])


@lowering("keyword?")
def _is_keyword(builder: Builder, value: Value) -> Value:
    return Const(BOOL, is_keyword(_known(value)))


@lowering("plain-symbol?")
def _is_plain_symbol(builder: Builder, value: Value) -> Value:
    return Const(BOOL, isinstance(value, Datum) and keywords.plain_symbol_p(value.value) is not None)


@lowering("keyword-argument")
def _keyword_argument(builder: Builder, arguments: Value, keyword: Datum) -> Value:
    given = tuple(items_of(builder, "lambda", arguments))
    assert isinstance(keyword.value, Symbol)
    return _tail(given, keywords.keyword_argument(to_list([*map(_known, given)]), keyword.value))


@lowering("after-keywords")
def _after_keywords(builder: Builder, who: Datum, arguments: Value, *others: Value) -> Value:
    given = tuple(items_of(builder, "lambda", arguments))
    check = keywords.primitives["after-keywords"]
    assert callable(check)
    try:
        return _tail(given, check(who.value, to_list([*map(_known, given)]), *map(_known, others)))
    except SchemeError as error:
        raise builder.refusal(" ".join([error.message, *map(repr, error.irritants)]), error.hint) from None


@lowering("copy-record")
def _copy_record(builder: Builder, who: Datum, kind: Datum, record: Value, *change: Value) -> Value:
    assert isinstance(kind.value, RecordType)
    if not (isinstance(record, Struct) and kind.value.includes(record.record_type)):
        raise builder.wrong_type(repr(who.value), f"a {kind.value.name} record", record)
    fields = list(record.fields)
    if change:
        assert isinstance(change[0], Const)
        fields[int(change[0].value)] = change[1]
    return Struct(record.record_type, tuple(fields))
