"""The host's side of a failed check: see `scm::fail` in cuda_kernels/offload/support.cuh.

A fault would end the process's use of the GPU, so a check never traps. The first thread to fail closes a
gate in device memory, and writes its site and values to a record in host memory. After each wait the
host looks at the record's first word, which costs no transfer.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from functools import cache

from schemecu.device.runtime import Runtime
from schemecu.launch.signature import Parameter
from schemecu.offload.ir import Site
from schemecu.offload.types import StructType, host_value, leaf_types
from schemecu.scheme.printer import written
from schemecu.values.errors import SchemeError
from schemecu.values.scalars import U64, ScalarType

MOST_VALUES = 15
_WORD = 8
_STATUS = struct.Struct("QQQ")

STATUS_PARAMETER = Parameter("status", "struct", None, size=_STATUS.size, alignment=_WORD)


def allocate_for_good(runtime: Runtime, words: int) -> int:
    """The address of a little zeroed device memory, which is no vector's and is never freed."""
    address = runtime.device.allocate(_WORD * words)
    if address is None:
        raise SchemeError("the device is out of memory", hint="let go of some vectors first")
    _clear(runtime, address, words)
    return address


def _clear(runtime: Runtime, address: int, words: int) -> None:
    device = runtime.device
    device.fill(address, bytes(_WORD), words, device.default_queue)
    device.wait(device.default_queue)


class Failures:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._sites: list[Site] = []
        record, self._record_address = runtime.device.allocate_mapped(_WORD * (1 + MOST_VALUES))
        self._record = record.cast("B")
        self._site_number = self._record.cast("Q")
        self._gate = allocate_for_good(runtime, 1)
        runtime.checks.append(self._raise_if_failed)

    def status(self, sites: Sequence[Site]) -> bytes:
        """The `scm::Status` argument for code that numbers these sites from 0."""
        first = len(self._sites) + 1
        self._sites += sites
        return _STATUS.pack(self._record_address, self._gate, first)

    def _raise_if_failed(self, read: object) -> None:
        number = self._site_number[0]
        if not number:
            return
        # Other threads of the launch may fail too, so the gate stays closed until all are done.
        self._site_number[0] = 0
        try:
            self._runtime.synchronize()
        except BaseException:
            self._site_number[0] = number
            raise
        error = _error(self._sites[number - 1], bytes(self._record[_WORD:]))
        _clear(self._runtime, self._gate, 1)
        raise error


@cache
def failures_of(runtime: Runtime) -> Failures:
    return Failures(runtime)


def _error(site: Site, record: bytes) -> SchemeError:
    offsets = iter(range(0, len(record), _WORD))
    irritants = [_irritant(each, record, offsets) for each in site.irritants]
    message = site.message
    while site.is_template and irritants and "{}" in message:
        message = message.replace("{}", written(irritants.pop(0)), 1)
    error = SchemeError(message, *irritants, hint=site.hint, position=site.position)
    error.backtrace = list(site.calls)
    return error


def _irritant(described: object, record: bytes, offsets: Iterator[int]) -> object:
    if not isinstance(described, ScalarType | StructType):
        return described
    codes = ["d" if leaf.kind == "float" else "Q" if leaf is U64 else "q" for leaf in leaf_types(described)]
    return host_value(described, [struct.unpack_from(code, record, next(offsets))[0] for code in codes])
