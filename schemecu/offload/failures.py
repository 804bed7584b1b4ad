"""The host's side of a failed check: see `scm::fail` in cuda_kernels/offload/checks.cuh.

A fault would end the process's use of the GPU, so a check never traps. The first thread of a launch to fail
closes a gate in device memory, and appends a record to a log in host memory: its site, its values, and the
addresses of the vectors that the launch could write. After each wait the host looks at the log's first
word, which costs no transfer. So a launch that does not fail pays nothing for being told from the others.

Records and gates carry the tickets of their launches. A vector that such a launch was the last to write is
marked, so that reading it raises the error until something else writes it. So is one that later launches
computed from such a vector, before the host knew: the runtime keeps a list of their reads.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from schemecu.launch.signature import Parameter
from schemecu.offload.ir import Site
from schemecu.offload.types import StructType, host_value, leaf_types
from schemecu.scheme.printer import written
from schemecu.values.errors import SchemeError
from schemecu.values.numbers import Complex
from schemecu.values.scalars import U64, ScalarType

# Importing these builds the device's C, which compiling for the host must not wait for.
if TYPE_CHECKING:
    from schemecu.device.residency import DeviceCopy
    from schemecu.device.runtime import Runtime

WORD = 8
# As in checks.cuh. A flag comes before the records, and their count before the gates.
_RECORDS, _RECORD_WORDS, _GATE_WORDS = 128, 64, 1 + 1024
MOST_VALUES = 15
MOST_OUTPUTS = _RECORD_WORDS - 1 - MOST_VALUES
_STATUS = struct.Struct("QQII")
_TICKETS = 1 << 32
_MOST_NAMED = 3
_STILL_FAILED = "what this failed launch wrote, or led to, has no contents to read: write it again first"

STATUS_PARAMETER = Parameter("status", "struct", None, size=_STATUS.size, alignment=WORD, ticketed=True)


def allocate_for_good(runtime: Runtime, words: int) -> int:
    """The address of a little zeroed device memory, which is no vector's and is never freed."""
    address = runtime.device.allocate(WORD * words)
    if address is None:
        raise SchemeError("the device is out of memory", hint="let go of some vectors first")
    clear(runtime, address, words)
    return address


def clear(runtime: Runtime, address: int, words: int) -> None:
    device = runtime.device
    device.fill(address, bytes(WORD), words, device.default_queue)
    device.wait(device.default_queue)


class _Failure(NamedTuple):
    error: SchemeError
    make_error: Callable[[], SchemeError]
    ticket: int
    outputs: frozenset[int]


def _own_failure(taken: list[_Failure], ticket: int, address: int) -> _Failure:
    """A launch that has only a gate repeats one that has a record, or came after the log was full."""
    return max(taken, key=lambda each: (each.ticket == ticket, address in each.outputs))


def _causes(
    taken: list[_Failure], tickets: set[int], reads: Sequence[tuple[int, int, int]]
) -> dict[int, _Failure]:
    """By their tickets, the launches that read what a failed one wrote, or what was computed from that."""
    causes: dict[int, _Failure] = {}
    # Of launches that share a gate only the first and the last are known. Any between them may have failed.
    first = {address: each for each in reversed(taken) for address in each.outputs}
    last = max(tickets - {each.ticket for each in taken}, default=0)
    for reader, writer, address in reads:
        reader, writer = reader % _TICKETS, writer % _TICKETS
        if writer in causes:
            causes.setdefault(reader, causes[writer])
        elif writer in tickets or (address in first and first[address].ticket < writer < last):
            causes.setdefault(reader, _own_failure(taken, writer, address))
    return causes


class Failures:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._sites: list[Site] = []
        log, self._log_address = runtime.device.allocate_mapped(WORD * (1 + _RECORDS * _RECORD_WORDS))
        self._log = log.cast("B").cast("Q")
        self._gates = allocate_for_good(runtime, _GATE_WORDS)
        # Failures that were taken from the log and are not raised yet, and the launch count at that time.
        self._pending: list[_Failure] = []
        self._taken_at = 0
        # How many failures have been taken from the log, and the last that a wait raised.
        self.count = 0
        self._raised: _Failure | None = None
        self.after_each_wait: Callable[[], None] | None = None
        runtime.failures = self

    def status(self, sites: Sequence[Site]) -> bytes:
        """The `scm::Status` argument for code that numbers these sites from 0."""
        first = len(self._sites) + 1
        self._sites += sites
        return _STATUS.pack(self._log_address, self._gates, first, 0)

    @property
    def has_news(self) -> bool:
        """Whether a launch has failed since the log was last taken."""
        return bool(self._log[0])

    def raise_if_due(self, read: DeviceCopy | None) -> None:
        """Reading what failed launches wrote raises their errors alone. Any other wait raises all.

        Another vector may have been computed from what they wrote, so reading it counts as a wait. It does
        not if an error has named those failures already, and no launch has used the vector since.
        """
        if self.after_each_wait:
            self.after_each_wait()
        is_news = self._log[0]
        if not is_news and not self._pending:
            if (runtime := self._runtime).doubts and not runtime.in_flight:
                runtime.clear_doubts()
            return
        is_complete = not is_news or self._take_log()
        due = self._pending
        if read is not None and read.address and is_complete:
            if own := [each for each in due if read.address in each.outputs]:
                due = own
            elif not is_news and read.used <= self._taken_at:
                return
        error, others = due[0].error, [each.error for each in self._pending if each is not due[0]]
        self._pending = [each for each in self._pending if each not in due]
        more = f"and so did {len(others) - _MOST_NAMED} or more" if len(others) > _MOST_NAMED else None
        error.hint = "\n".join(filter(None, [error.hint, *map(_mention, others[:_MOST_NAMED]), more])) or None
        self._raised = due[0]
        raise error

    def is_from_before(self, error: SchemeError, ticket: int) -> bool:
        """Whether a wait has just raised the error, for a launch with that ticket or an earlier one."""
        raised, self._raised = self._raised, None
        if raised is None or raised.error is not error:
            return False
        return (ticket - raised.ticket) % _TICKETS < _TICKETS // 2

    def take_news(self) -> None:
        if self.has_news:
            self._take_log()

    def _take_log(self) -> bool:
        """Says whether the log surely had room for every failure."""
        # Other threads of a launch may fail too, so the gates stay closed until all are done.
        runtime = self._runtime
        runtime.drain_all()
        gates = memoryview(runtime.read(self._gates, WORD * _GATE_WORDS)).cast("Q")
        starts = [start for start in range(1, len(self._log), _RECORD_WORDS) if self._log[start]]
        taken = [self._failure(self._log[start : start + _RECORD_WORDS].tolist()) for start in starts]
        tickets = {gate // _TICKETS for gate in gates[1:] if gate} | {each.ticket for each in taken}
        causes = _causes(taken, tickets, runtime.doubtful_reads())
        runtime.memory.mark_failed(partial(self._failure_of, taken, tickets, causes))
        runtime.clear_doubts()
        self._pending += taken
        self.count += len(taken)
        self._taken_at = runtime.stats.launches
        self._log.cast("B")[:] = bytes(self._log.nbytes)
        clear(runtime, self._gates, _GATE_WORDS)
        return len(starts) < _RECORDS

    def _failure(self, record: list[int]) -> _Failure:
        ticket, number = divmod(record[0], _TICKETS)
        site, words = self._sites[number - 1], iter(record[1:])
        error = _error(site, words)
        return _Failure(error, lambda: _error(site, iter(record[1:])), ticket, frozenset(words))

    def _failure_of(
        self, taken: list[_Failure], tickets: set[int], causes: dict[int, _Failure], copy: DeviceCopy
    ) -> Callable[[], SchemeError] | None:
        ticket = copy.ticket % _TICKETS
        failure = _own_failure(taken, ticket, copy.address) if ticket in tickets else causes.get(ticket)
        return failure and partial(self._report, failure)

    def _report(self, failure: _Failure) -> SchemeError:
        self._pending = [each for each in self._pending if each is not failure]
        error = failure.make_error()
        error.hint = "\n".join(filter(None, [error.hint, _STILL_FAILED]))
        return error


@cache
def failures_of(runtime: Runtime) -> Failures:
    return Failures(runtime)


@cache
def wide_integer(words: int) -> ScalarType:
    """The type in which an intermediate result beyond 64 bits is reported."""
    return ScalarType(f"s{64 * words}", "signed", WORD * words, "", "")


def with_types(site: Site, leaves: Sequence[ScalarType]) -> Site:
    """The site of a check that reports its values in these types."""
    rest = iter(leaves)

    def retyped(described: Any) -> Any:
        if isinstance(described, StructType):
            return StructType(described.record_type, tuple(map(retyped, described.fields)))
        return next(rest) if isinstance(described, ScalarType) else described

    return replace(site, irritants=tuple(map(retyped, site.irritants)))


def _mention(other: SchemeError) -> str:
    place = f", at {other.position}" if other.position else ""
    return " ".join([f"another launch failed too{place}:", other.message, *map(written, other.irritants)])


def _error(site: Site, words: Iterator[int]) -> SchemeError:
    irritants = [_irritant(each, words) for each in site.irritants]
    message = site.message
    while site.is_template and irritants and "{}" in message:
        message = message.replace("{}", written(irritants.pop(0)), 1)
    error = SchemeError(message, *irritants, hint=site.hint, position=site.position)
    error.backtrace = list(site.calls)
    return error


def _irritant(described: object, words: Iterator[int]) -> object:
    if not isinstance(described, ScalarType | StructType):
        return described
    return host_value(described, [number_from(leaf, words) for leaf in leaf_types(described)])


def number_from(type_: ScalarType, words: Iterator[int]) -> Any:
    data = b"".join(struct.pack("<Q", word) for word in islice(words, max(type_.size // WORD, 1)))
    if type_.kind == "complex":
        return Complex(*struct.unpack("<2d", data))
    if type_.kind == "float":
        return struct.unpack("<d", data)[0]
    return int.from_bytes(data, "little", signed=type_ is not U64)
