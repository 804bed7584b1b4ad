"""The host's side of printing from the device: see cuda_kernels/offload/output.cuh.

Threads append records to a buffer. The host makes their text with its own printer, so that both sides print
alike, and puts each thread's pieces together into lines.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import blake2b
from typing import TYPE_CHECKING

from schemecu.offload.failures import WORD, allocate_for_good, clear, failures_of
from schemecu.scheme.builtins.output import put_text
from schemecu.values.atoms import ABSENT

if TYPE_CHECKING:
    from schemecu.device.runtime import Runtime

HEADER = '#include "offload/output.cuh"\n'
# As in output.cuh.
MOST_WORDS, _HEADER_WORDS = 1 << 21, 3


class Output:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        flag, flag_address = runtime.device.allocate_mapped(WORD)
        self._has_news = flag.cast("B").cast("Q")
        self.address = allocate_for_good(runtime, _HEADER_WORDS + MOST_WORDS)
        runtime.device.fill(self.address, struct.pack("Q", flag_address), 1, runtime.device.default_queue)
        runtime.device.wait(runtime.device.default_queue)
        self._forms: dict[int, Callable[[Iterator[int]], str]] = {}
        self._is_one_launch = False
        failures_of(runtime).after_each_wait = self._print_news

    def number_of(self, description: str, text: Callable[[Iterator[int]], str]) -> int:
        """Enters what makes a record's text from its words. The number is the same in every process."""
        number = int.from_bytes(blake2b(description.encode(errors="replace"), digest_size=7).digest())
        self._forms[number] = text
        return number

    def begin_launch(self) -> None:
        """The lines of one launch, with no others among them, can be put in order."""
        self.end_launch()
        self._is_one_launch = not self._runtime.recording

    def end_launch(self) -> None:
        """Waits, so that the lines so far come before the host's next."""
        if not self._runtime.recording:
            self._runtime.drain_all()
            self._print_news()
        self._is_one_launch = False

    def _print_news(self) -> None:
        if not self._has_news[0]:
            return
        runtime = self._runtime
        runtime.drain_all()
        (count,) = struct.unpack("Q", runtime.read(self.address + 2 * WORD, WORD))
        words = memoryview(runtime.read(self.address + _HEADER_WORDS * WORD, count * WORD)).cast("Q")
        self._has_news[0] = 0
        clear(runtime, self.address + WORD, 2)
        lines = list(self._lines(iter(words)))
        if self._is_one_launch:
            lines.sort(key=lambda line: line[0])
        self._is_one_launch = False
        put_text("display", "".join(text for _, text in lines), ABSENT)

    def _lines(self, words: Iterator[int]) -> Iterator[tuple[int, str]]:
        """Each with its writer. Those that were not ended come last."""
        begun: dict[int, list[str]] = {}
        for writer in words:
            text = self._forms[next(words)](words)
            begun.setdefault(writer, []).append(text)
            if text.endswith("\n"):
                yield writer, "".join(begun.pop(writer))
        yield from ((writer, "".join(pieces)) for writer, pieces in sorted(begun.items()))


output_of = cache(Output)
