"""A module's `__device__` and `__constant__` variables, which outlast its builds."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable, Collection

from schemecu.device.runtime import Runtime
from schemecu.device.streams import History
from schemecu.launch.relocation import WORD, Places, Relocation
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import U8, ScalarType

# The initial contents of variables up to this size are kept.
_SMALL_BYTES = 4096


class Variables:
    """`history` keeps their uses, and the module's launches, in program order across streams.

    `element_of` gives the type of a variable's elements, or None if any numbers will do.
    """

    def __init__(self, runtime: Runtime, owner: str, element_of: Callable[[str], ScalarType | None]) -> None:
        self._runtime = runtime
        self._owner = owner
        self._element_of = element_of
        self.history = History()
        self._places: Places = {}
        self._initial: dict[str, bytearray] = {}
        self._launches_at_move = runtime.stats.launches
        # Each variable's places in earlier builds, with a checksum of what it left there.
        self._vacated: defaultdict[str, list[tuple[tuple[int, int], int]]] = defaultdict(list)

    def write(self, name: str, vector: NumericVector) -> None:
        """Like `cudaMemcpyToSymbol`, a short vector sets the start of the variable."""
        runtime = self._runtime
        address, size = self._place("cuda-global-set!", name)
        self._check_type("cuda-global-set!", name, vector)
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
        if element_type is not U8:
            self._check_type("cuda-global-ref", name, vector)
        if any(zlib.crc32(self._runtime.read(*place)) != left for place, left in self._vacated[name]):
            raise SchemeError(
                f"cuda-global-ref: a kernel wrote {name} through an address that was taken before "
                "cuda-function named a new template instance, so the write is lost",
                hint="name every instance before running a kernel that takes the address of a variable",
            )
        return vector

    def _check_type(self, who: str, name: str, vector: NumericVector) -> None:
        """Signed and unsigned integers of one size stand for each other, where both types hold them."""
        real, given = self._element_of(name), vector.element_type
        if real in (None, given, given.part):
            return
        assert real
        if real.is_half and given.is_integer and given.size <= real.size:
            return  # It has their bits.
        is_like = real.is_integer and given.is_integer and real.size == given.size
        if not is_like or not all(real.low <= each <= real.high for each in vector.readable()):
            raise SchemeError(
                f"{who}: {name} is made of {real.cuda_name} ({real}), not of {given}",
                hint=f"use {real}vector"
                if who.endswith("!")
                else f"ask for '{real}, or for its bytes with 'u8",
            )

    def _place(self, who: str, name: str) -> tuple[int, int]:
        self._runtime.refuse_if_lost()
        if self._runtime.recording:
            raise SchemeError(
                f"cuda-graph: {who} cannot be recorded", hint="do that before or after the cuda-graph form"
            )
        if place := self._places.get(name):
            return place
        known = ", ".join(sorted(each for each in self._places if not each.startswith("_Z")))
        raise SchemeError(
            f"{who}: {self._owner} has no __device__ or __constant__ variable named {name}",
            hint=f"it has {known or 'none'}",
        )

    def move_to(self, places: Places, address_holders: Collection[ScalarType]) -> None:
        """Carries the values over to a new build's variables.

        Addresses of variables follow them, in variables and in vectors of the types `address_holders`.
        """
        runtime = self._runtime
        relocation = Relocation(self._places, places)
        has_run = runtime.stats.launches != self._launches_at_move
        if has_run and address_holders and self._places:
            runtime.synchronize()
            for vector in runtime.memory.vectors():
                if vector.element_type in address_holders:
                    relocation.apply_to_vector(vector)
        self.history.write_on(runtime.stream, runtime.device)
        initial = {
            name: self._runtime.read(*place) for name, place in places.items() if place[1] <= _SMALL_BYTES
        }
        for name in places.keys() & self._places.keys():
            contents = self._runtime.read(*self._places[name])
            if has_run:
                self._vacated[name].append((self._places[name], zlib.crc32(contents)))
            relocation.apply(contents)
            if name in initial:
                _renew_unchanged(contents, self._initial[name], initial[name])
            runtime.device.upload(places[name][0], memoryview(contents), runtime.stream.queue)
        self._places, self._initial, self._launches_at_move = places, initial, runtime.stats.launches


def _renew_unchanged(contents: bytearray, old: bytearray, new: bytearray) -> None:
    """A word that has its initial value takes the new build's, which differs in a table of functions."""
    for word in (slice(start, start + WORD) for start in range(0, len(contents), WORD)):
        if contents[word] == old[word]:
            contents[word] = new[word]
