"""Finds, in a cubin, an instruction that the ptxas of CUDA 13.0 gets wrong on sm_90.

For `c = max(0, min(x, n)); if (c == n)` it makes one VIMNMX.RELU, and takes the test from that
instruction's predicate, which is true for other values. Only `-O0` turns the fusion off.
"""

from __future__ import annotations

import struct

from schemecu.toolchain.elf import Elf

SAFE_OPTIONS = ("-Xptxas", "-O0")
NOTICE = (
    "{name} is compiled without optimisation, because CUDA's compiler gets a clamp to 0..N wrong when the "
    "result is compared with N; compare the unclamped value instead"
)

_OPCODE_MASK, _VIMNMX = 0x1FF, 0x048
_RELU = 1 << 12
# The predicate that the instruction sets, of which number 7 is none.
_PREDICATE = 7 << 17


def is_miscompiled(image: bytes, architecture: str) -> bool:
    return architecture.startswith("sm_90") and any(
        low & _OPCODE_MASK == _VIMNMX and high & _RELU and high & _PREDICATE != _PREDICATE
        for code in Elf(image).code()
        for low, high in struct.iter_unpack("<QQ", code)
    )
