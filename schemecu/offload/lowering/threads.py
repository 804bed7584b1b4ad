"""What a kernel's body knows of its threads: indices, barriers and warp operations."""

from __future__ import annotations

from typing import TYPE_CHECKING

from schemecu.offload import staged
from schemecu.offload.ir import Const, Scalar, Value, Var
from schemecu.offload.lowering.numbers import ZERO
from schemecu.offload.registry import lowering
from schemecu.values.scalars import S32, S64, U32

if TYPE_CHECKING:
    from schemecu.offload.builder import Builder

_BUILT_INS = {
    "thread-index": "threadIdx",
    "block-index": "blockIdx",
    "block-size": "blockDim",
    "grid-size": "gridDim",
}


def _along(builder: Builder, who: str, axis: str) -> Scalar:
    if who in _BUILT_INS:
        return builder.emit(f"{_BUILT_INS[who]}.{axis}", S64)
    blocks = _along(builder, "block-index" if who == "global-index" else "grid-size", axis)
    threads = builder.emit("mul", S64, blocks, _along(builder, "block-size", axis))
    if who == "global-size":
        return threads
    return builder.emit("add", S64, threads, _along(builder, "thread-index", axis))


@lowering("global-index", "global-size", *_BUILT_INS, named=True)
def _geometry(builder: Builder, who: str, axis: Value = ZERO) -> Value:
    builder.unit.rules.require_threads(builder, who)
    number, message = builder.integer(who, axis), f"{who}: expected an axis of 0, 1 or 2, got {{}}"
    if isinstance(number, Const):
        if number.value not in (0, 1, 2):
            raise builder.refusal(message.format(number.value))
        return _along(builder, who, "xyz"[int(number.value)])
    builder.check(builder.primitive("<=", 0, number, 2), message, number)
    x, y, z = (_along(builder, who, each) for each in "xyz")
    return builder.branch(
        builder.primitive("=", number, 0),
        lambda: x,
        lambda: builder.branch(builder.primitive("=", number, 1), lambda: y, lambda: z),
    )


@lowering("sync-threads", named=True)
def _barrier(builder: Builder, who: str) -> Value:
    builder.unit.rules.require_threads(builder, who)
    return builder.external("__syncthreads", None)


@lowering("sync-warp", named=True)
def _warp_barrier(builder: Builder, who: str) -> Value:
    builder.unit.rules.require_threads(builder, who)
    return builder.external("__syncwarp", None)


@lowering("memory-fence")
def _fence(builder: Builder) -> Value:
    return builder.external("__threadfence", None)


@lowering("warp-shuffle", "warp-shuffle-down", "warp-shuffle-up", "warp-shuffle-xor", named=True)
def _shuffle(builder: Builder, who: str, value: Value, lane: Value) -> Value:
    builder.unit.rules.require_threads(builder, who)
    builder.type_of(value)
    function, other = f"scm::{who[5:].replace('-', '_')}", builder.cast(builder.integer(who, lane), S32)

    def shuffled(leaf: Scalar) -> Scalar:
        result = builder.emit(function, leaf.type, leaf, other, effect="acts")
        if leaf.type.is_inexact and isinstance(leaf, Var) and leaf.exactness:
            result.exactness = shuffled(leaf.exactness)
        return result

    return staged.map_leaves(value, shuffled)


@lowering("warp-ballot", named=True)
def _ballot(builder: Builder, who: str, test: Value) -> Value:
    builder.unit.rules.require_threads(builder, who)
    return builder.emit("scm::ballot", U32, builder.truth(test), effect="acts")
