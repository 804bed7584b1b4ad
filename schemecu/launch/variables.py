"""A module's `__device__` and `__constant__` variables, which outlast its builds."""

from __future__ import annotations

from collections.abc import Iterable

from schemecu.device.runtime import Runtime
from schemecu.device.streams import History
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import ScalarType

# Variables up to this size are searched for addresses when they move.
_SMALL_BYTES = 4096
_WORD = 8


class Variables:
    """`history` keeps their uses, and the module's launches, in program order across streams."""

    def __init__(self, runtime: Runtime, owner: str) -> None:
        self._runtime = runtime
        self._owner = owner
        self.history = History()
        self._places: dict[str, tuple[int, int]] = {}
        self._initial: dict[str, bytes] = {}

    def write(self, name: str, vector: NumericVector) -> None:
        """Like `cudaMemcpyToSymbol`, a short vector sets the start of the variable."""
        runtime = self._runtime
        address, size = self._place("cuda-global-set!", name)
        if vector.nbytes > size:
            raise SchemeError(
                f"cuda-global-set!: {name} holds {size} bytes, and the vector has {vector.nbytes} "
                f"({vector.length} of {vector.element_type})"
            )
        if not vector.length:
            return
        self.history.write_on(runtime.stream, runtime.device)
        if vector.residency.host_valid:
            # A private copy, since the vector may be pinned and change before the stream gets to it.
            runtime.device.upload(address, memoryview(vector.readable().tobytes()), runtime.stream.queue)
            runtime.stats.uploaded_bytes += vector.nbytes
        else:
            [source] = runtime.memory.prepare([(vector, "in")])
            runtime.device.copy(address, source, vector.nbytes, runtime.stream.queue)

    def read(self, name: str, element_type: ScalarType) -> NumericVector:
        """A copy, which stays on the device until the host looks at it."""
        runtime = self._runtime
        address, size = self._place("cuda-global-ref", name)
        if size % element_type.size:
            raise SchemeError(
                f"cuda-global-ref: {name} holds {size} bytes, which is no whole number of {element_type}"
            )
        vector = runtime.memory.new_vector(element_type, size // element_type.size)
        self.history.write_on(runtime.stream, runtime.device)
        runtime.device.copy(vector.residency.address, address, size, runtime.stream.queue)
        return vector

    def _place(self, who: str, name: str) -> tuple[int, int]:
        self._runtime.refuse_if_lost()
        if self._runtime.recording:
            raise SchemeError(
                f"cuda-graph: {who} cannot be recorded", hint="do that before or after the cuda-graph form"
            )
        if place := self._places.get(name.removeprefix("::")):
            return place
        known = ", ".join(sorted(each for each in self._places if not each.startswith("_Z")))
        raise SchemeError(
            f"{who}: {self._owner} has no __device__ or __constant__ variable named {name}",
            hint=f"it has {known or 'none'}",
        )

    def move_to(self, places: dict[str, tuple[int, int]]) -> None:
        """Carries the values over to a new build's variables.

        A small variable may hold addresses in its own build, as a table of functions does. So only the
        words that have changed since loading are carried, and those that point into a variable follow it.
        """
        runtime = self._runtime
        self.history.write_on(runtime.stream, runtime.device)
        initial, current = self._fetch_small(places), self._fetch_small(self._places)
        for name in places.keys() & self._places.keys():
            address, size = places[name]
            if name not in initial:
                runtime.device.copy(address, self._places[name][0], size, runtime.stream.queue)
            elif current[name] != self._initial[name]:
                versions = map(_words, (self._initial[name], current[name], initial[name]))
                words = zip(*versions, strict=True)
                merged = b"".join(new if now == old else self._follow(now, places) for old, now, new in words)
                runtime.device.upload(address, memoryview(merged), runtime.stream.queue)
        self._places, self._initial = places, initial

    def _fetch_small(self, places: dict[str, tuple[int, int]]) -> dict[str, bytes]:
        device, queue = self._runtime.device, self._runtime.stream.queue
        contents = {name: bytearray(size) for name, (_, size) in places.items() if size <= _SMALL_BYTES}
        for name, buffer in contents.items():
            device.download(memoryview(buffer), places[name][0], queue)
        device.wait(queue)
        return {name: bytes(buffer) for name, buffer in contents.items()}

    def _follow(self, word: bytes, places: dict[str, tuple[int, int]]) -> bytes:
        value = int.from_bytes(word, "little")
        for name, (address, size) in self._places.items():
            if len(word) == _WORD and address <= value < address + size and name in places:
                return (value - address + places[name][0]).to_bytes(_WORD, "little")
        return word


def _words(contents: bytes) -> Iterable[bytes]:
    return (contents[start : start + _WORD] for start in range(0, len(contents), _WORD))
