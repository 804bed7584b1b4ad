"""`display` and its kin."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from schemecu.device import current
from schemecu.offload.delays import PRINT
from schemecu.offload.emitter import FALSE
from schemecu.offload.failures import WORD, number_from
from schemecu.offload.ir import Const, Scalar, Value
from schemecu.offload.lowering import exactness
from schemecu.offload.output import HEADER, MOST_WORDS, output_of
from schemecu.offload.registry import lowering
from schemecu.offload.staged import UNSPECIFIED, Choice, Datum, Fraction, Items, Struct
from schemecu.scheme.printer import displayed, written
from schemecu.values.atoms import Char, boolean
from schemecu.values.data import String, to_list
from schemecu.values.numbers import ratio, rectangular
from schemecu.values.scalars import BOOL, F64, S64, U64

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_FULL = f"{{}}: the device has printed over {WORD * MOST_WORDS >> 20} MiB of records without a wait"


class _Form(NamedTuple):
    """How a value gets to the host: `make` takes it from the words of the `numbers`."""

    description: str
    numbers: list[Scalar]
    make: Callable[[Iterator[int]], object]


def _joined(name: str, parts: list[_Form], join: Callable[..., object]) -> _Form:
    description = f"({name} {' '.join(part.description for part in parts)})"
    numbers = [number for part in parts for number in part.numbers]
    return _Form(description, numbers, lambda words: join(*[part.make(words) for part in parts]))


def _number(builder: Builder, number: Scalar) -> _Form:
    if number.type.kind == "complex":
        reals = [builder.scalar(builder.primitive(part, number)) for part in ("real-part", "imag-part")]
        return _joined("complex", [_number(builder, real) for real in reals], rectangular)
    held = U64 if number.type is U64 else F64 if number.type.kind == "float" else S64
    form = _Form(held.tag, [builder.cast(number, held)], lambda words: number_from(held, words))
    if number.type is BOOL:
        return _joined("bool", [form], boolean)
    if held is F64 and (is_integer := exactness.is_exact_integer(builder, "display", number)) != FALSE:
        exactness.check_not_rounded(builder, "display", number)
        parts = [form, _number(builder, is_integer)]
        return _joined("widened", parts, lambda real, was: int(real) if was else real)
    return form


def _form(builder: Builder, who: str, value: Value) -> _Form:
    def each(*values: Value) -> list[_Form]:
        return [_form(builder, who, part) for part in values]

    match value:
        case Scalar():
            return _number(builder, value)
        case Datum(value=constant):
            return _Form(written(constant), [], lambda _: constant)
        case Fraction(numerator=Scalar() as numerator, denominator=Scalar() as denominator):
            return _joined("/", each(numerator, denominator), ratio)
        case Struct(record_type=kind) if kind:
            return _joined(f"{kind.name} {kind.fields}", each(*value.fields), kind.make)
        case Items():
            return _joined("list", each(*builder.items(who, value)), lambda *items: to_list(items))
        case Choice(options=options):
            parts = each(*(part for option in options for part in option))
            return _joined(
                "or", parts, lambda *all_: next(all_[k + 1] for k in range(0, len(all_), 2) if all_[k])
            )
    wanted = "a number, a boolean, a constant, or a record or list of them"
    raise builder.wrong_type(who, wanted, value, "print the elements one by one")


def _print(builder: Builder, who: str, value: Value, port: Value | None) -> Value:
    if port is not None:
        raise builder.refusal(
            f"{who}: the device prints to the current output port alone", "leave the port out"
        )
    if builder.is_silent:
        return UNSPECIFIED
    unit, output = builder.unit, output_of(current.runtime())
    form, show = _form(builder, who, value), written if who == "write" else displayed
    number = output.number_of(f"{who} {form.description}", lambda words: show(form.make(words)))
    unit.definitions[HEADER], unit.prints = None, True
    writer = builder.iteration() if builder.iteration else builder.emit("scm::thread_number", S64)
    address = unit.known_at_launch("output", str(output.address), U64)
    has_room = builder.emit(PRINT, BOOL, address, writer, Const(U64, number), *form.numbers, effect="acts")
    builder.check(has_room, _FULL.format(who), hint="print from fewer threads, as with (when (< i 10) ...)")
    return UNSPECIFIED


@lowering("display", "write", named=True)
def _display(builder: Builder, who: str, value: Value, port: Value | None = None) -> Value:
    return _print(builder, who, value, port)


@lowering("write-string", "write-char", named=True)
def _write_text(builder: Builder, who: str, value: Value, port: Value | None = None) -> Value:
    kind, wanted = (String, "a string") if who == "write-string" else (Char, "a character")
    if not (isinstance(value, Datum) and isinstance(value.value, kind)):
        raise builder.wrong_type(who, wanted, value)
    return _print(builder, who, value, port)


@lowering("newline", named=True)
def _newline(builder: Builder, who: str, port: Value | None = None) -> Value:
    return _print(builder, who, Datum(String("\n")), port)
