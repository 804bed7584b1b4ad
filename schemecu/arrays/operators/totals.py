"""Long sums and products that stay right, however many terms they have.

A sum of floats is kept as a `high` and a `low` part. Terms are added to the low one, which spills into the
high one now and then, and keeps what that lost to rounding. So the error is that of one stretch of terms.

A sum or product of integers is kept in more than 64 bits. Only a total that is handed out has to fit.
Likewise a product of floats has an exponent of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

from schemecu.arrays.operators.monoids import PRODUCT, SUM, Monoid
from schemecu.offload.builder import Builder
from schemecu.offload.ir import Const, Scalar
from schemecu.offload.lowering.numbers import rounded
from schemecu.offload.reduction_words import scaled_product, scaled_words
from schemecu.offload.types import in_double
from schemecu.values.scalars import BOOL, F64, S64, U64, ScalarType

_WORD = 2.0**64


def residue(builder: Builder, high: Scalar, low: Scalar) -> Scalar:
    """What their sum loses to rounding. It is nothing once that is infinite."""
    type_ = high.type

    def step(op: str, left: Scalar, right: Scalar) -> Scalar:
        return rounded(builder, builder.emit(op, type_, left, right))

    lost = step("sub", low, step("sub", step("add", high, low), high))
    return builder.scalar(
        builder.branch(builder.primitive("finite?", lost), lambda: lost, lambda: SUM.identity(type_))
    )


class Total:
    """How one number of a state is kept while it is combined by a monoid. This one is the number itself."""

    def __init__(self, monoid: Monoid, type_: ScalarType) -> None:
        self.monoid, self.type, self.double = monoid, type_, in_double(type_)

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return (self.type,)

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        return [builder.widen(term, self.type)]

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        return self.of(builder, builder.scalar(self.monoid.combine(builder, left[0], right[0])))

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        return parts[0]

    def _require(self, builder: Builder, who: str, fits: Scalar, estimate: Scalar) -> None:
        builder.check(
            fits,
            f"{who}: integer overflow: a total of about {{}} does not fit in {self.type.tag}",
            estimate,
            hint="make the elements floats with array-cast; or to keep the low bits, combine them with "
            f"(lambda (a b) (wrap-integer '{self.type.tag} ({self.monoid.name} a b)))",
        )


class BoundedSum(Total):
    """Of integers that are known to be too few and too small to overflow."""

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        return [builder.emit("add", self.type, left[0], right[0])]


class DoubleSum(Total):
    """Of f32, in an f64. This and the next are for terms that come one at a time, from any thread."""

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return (self.double,)

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        return [builder.cast(term, self.double)]

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        return builder.cast(parts[0], self.type)


class CompensatedSum(Total):
    """Of f64: the rounded sum, and the sum of what each addition lost."""

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return self.double, self.double

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        return builder.cast(term, self.double), SUM.identity(self.double)

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        high, low = (builder.emit("add", self.double, x, y) for x, y in zip(left, right, strict=True))
        return high, builder.emit("add", self.double, low, residue(builder, left[0], right[0]))

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        return builder.emit("add", self.double, *parts)


class WideSum(Total):
    """Two words, the low one first."""

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return U64, S64

    @staticmethod
    def on_host(low: int, high: int) -> int:
        return (high << 64) + low

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        is_unsigned = term.type.kind == "unsigned"
        high = (
            Const(S64, 0)
            if is_unsigned
            else builder.emit("shr", S64, builder.cast(term, S64), Const(S64, 63))
        )
        return builder.cast(term, U64), high

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        low = builder.emit("add", U64, left[0], right[0])
        carry = builder.cast(builder.emit("lt", BOOL, low, left[0]), S64)
        return low, builder.emit("add", S64, builder.emit("add", S64, left[1], right[1]), carry)

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        low, high = parts
        value = builder.cast(low, self.type)
        fits = builder.emit("eq", BOOL, high, self.of(builder, value)[1])
        above = builder.emit("mul", F64, builder.cast(high, F64), Const(F64, _WORD))
        self._require(builder, who, fits, builder.emit("add", F64, above, builder.cast(low, F64)))
        return value


class WideProduct(Total):
    """The low word, and the product as a float, which tells whether that word is all of it.

    The float is NaN only where a zero has met an overflow, and then the word is rightly zero.
    """

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return U64, F64

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        return builder.cast(term, U64), builder.cast(term, F64)

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        return [builder.emit("mul", x.type, x, y) for x, y in zip(left, right, strict=True)]

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        value, estimate = builder.cast(parts[0], self.type), parts[1]
        gap = builder.emit("abs", F64, builder.emit("sub", F64, estimate, builder.cast(value, F64)))
        has_wrapped = builder.emit("lt", BOOL, Const(F64, _WORD / 2), gap)
        self._require(builder, who, builder.emit("not", BOOL, has_wrapped), estimate)
        return value


class ScaledProduct(Total):
    """Of floats: an f64 fraction and an exponent, so that no grouping overflows on the way."""

    @property
    def parts(self) -> tuple[ScalarType, ...]:
        return self.double, S64

    def of(self, builder: Builder, term: Scalar) -> Sequence[Scalar]:
        return scaled_words(builder, builder.cast(term, self.double))

    def combine(self, builder: Builder, left: Sequence[Scalar], right: Sequence[Scalar]) -> Sequence[Scalar]:
        return scaled_product(builder, left, right)

    def finish(self, builder: Builder, who: str, parts: Sequence[Scalar]) -> Scalar:
        return builder.cast(builder.emit("scm::scaled", self.double, *parts), self.type)


def regrouped_total(monoid: Monoid, type_: ScalarType) -> Total:
    """The least that a number needs to be combined in any grouping."""
    return (ScaledProduct if monoid is PRODUCT and type_.is_inexact else Total)(monoid, type_)


def wide_total(monoid: Monoid | None, type_: ScalarType) -> Total | None:
    """None unless it is an integer, and could overflow on the way to a total that fits."""
    if not type_.is_integer:
        return None
    return (
        WideSum(SUM, type_) if monoid is SUM else WideProduct(PRODUCT, type_) if monoid is PRODUCT else None
    )
