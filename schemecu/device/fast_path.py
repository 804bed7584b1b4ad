"""Launches whose vectors are all in place, made by the C in `cuda_kernels/launcher/`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from schemecu.device.native import Packer
from schemecu.device.protocol import Function
from schemecu.device.runtime import NO_QUEUE, Runtime
from schemecu.values.numeric_vectors import NumericVector


class Place(NamedTuple):
    """Where an argument goes among a kernel's parameters: `size` bytes, from byte `start`.

    `kind` is "r", "w" or "o" for an in, inout or out vector; "i", "u", "f" or "b" for a signed, unsigned,
    float or boolean scalar; "s" for a struct; "t" for a struct that ends in the launch's ticket; and "k" for
    a key, which takes no bytes. Two keys are the same if they are one object, equal integers, or tuples of
    the same keys.

    A repeat is not given what `is_implied`, which keeps its value and is never a vector. A vector's class is
    None if any will do.
    """

    kind: str
    start: int
    size: int
    is_fixed: bool
    is_implied: bool
    vector_class: type[NumericVector] | None


class FastPath(Packer):
    __slots__ = ("_description",)

    def __init__(
        self,
        runtime: Runtime,
        function: Function,
        places: Sequence[Place],
        general: Callable[..., None],
    ) -> None:
        size = places[-1].start + places[-1].size if places else 0
        objects = runtime, runtime.stats, function, general, NO_QUEUE, function.globals_history
        self._description = (
            *objects,
            function.max_threads,
            function.max_shared_bytes,
            size,
            tuple(places),
        )
        super().__init__(*self._description)
