"""A reduction's total as the device holds it, in up to three words: see `Reduction.words`."""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.offload import ir
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering import numbers
from schemecu.offload.reductions import Reduction
from schemecu.values.scalars import BOOL, C128, F64, S32, S64

# A wide term's high word has 32 bits, so this many terms cannot overflow the sum's.
MOST_WIDE_TERMS = 1 << 31


def words_of(builder: Builder, reduction: Reduction, value: Scalar) -> list[Value]:
    if value.type.kind == "complex":
        total = builder.cast(value, C128)
        return _split(builder, *(scaled_words(builder, total) if reduction.operator == "*" else [total]))
    word = builder.scalar(builder.convert(value, reduction.type if value.type.is_integer else F64))
    if len(reduction.words) == 1:
        return [word]
    if reduction.type is F64:
        return [*scaled_words(builder, word)]
    return [word, builder.external("scm::high_word", S64, word)]


def _split(builder: Builder, number: Scalar, *exponent: Scalar) -> list[Value]:
    return [builder.primitive("real-part", number), builder.primitive("imag-part", number), *exponent]


def combined(
    builder: Builder, reduction: Reduction, left: Sequence[Scalar], right: Sequence[Scalar]
) -> list[Value]:
    if reduction.type is C128:
        one, other = ([builder.emit(C128.c_name, C128, *each[:2]), *each[2:]] for each in (left, right))
        if reduction.operator == "*":
            return _split(builder, *scaled_product(builder, one, other))
        return _split(builder, builder.emit("add", C128, *one, *other))
    if len(reduction.words) == 1:
        return [builder.primitive(reduction.operator, *left, *right)]
    if reduction.type is F64:
        return [*scaled_product(builder, left, right)]
    return [
        builder.external("scm::low_sum", S64, left[0], right[0]),
        builder.external("scm::high_sum", S64, *left, *right),
    ]


def scaled_words(builder: Builder, value: Scalar, *exponents: Scalar) -> list[Scalar]:
    """An f64 or a c128 as a fraction and an exponent, to which the given ones are added."""
    return [
        builder.emit("scm::fraction_of", value.type, value),
        builder.emit("scm::exponent_of", S64, value, *exponents),
    ]


def scaled_product(builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> list[Scalar]:
    return scaled_words(builder, builder.emit("mul", left[0].type, left[0], right[0]), left[1], right[1])


def take_last_update(body: ir.Body, last: Scalar) -> Var | None:
    """Removes a closing `(set! sum X)` and `last`, which reads it. Gives X, which then need not fit.

    A check of X would cost more than its exact value does, since no load can be moved ahead of a check.
    """
    read = last.definition if isinstance(last, Var) and last.type is S64 else None
    if read is None or read.op != "copy":
        return None
    cell = read.operands[0]
    uses = [
        each
        for each in ir.walk(body)
        if (isinstance(each, ir.Assign) and each.cell is cell)
        or (isinstance(each, ir.Let) and cell in each.operands)
    ]
    match uses[-2:]:
        case [ir.Assign(value=Var(definition=ir.Let(overflow=ir.Site())) as value) as update, final]:
            if final is read and update in body:
                body.remove(update)
                body.remove(read)
                return value
    return None


def wide_words(builder: Builder, name: str, term: Var) -> list[Value]:
    """The words of an integer sum's term, which may be beyond 64 bits."""
    assert term.definition
    builder.position, who = term.definition.position, f"reduce {name}"
    high: Scalar = term
    for _ in range(2):
        high = numbers.compute(builder, who, "shr", high, Const(S64, 32))
    builder.check(
        builder.emit("within", BOOL, high, Const(S64, S32.low), Const(S64, S32.high)),
        f"parallel-for: {who}: integer overflow, with the term {{}}",
        term,
        hint="a term of an exact sum has at most 96 bits; reduce it with modulo, or use floats",
    )
    return [builder.emit("wrap", S64, each) for each in (term, high)]
