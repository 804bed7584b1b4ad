"""Launches whose vectors are all in place, made by the C in `cuda_kernels/launcher/`.

The same steps in Python add a third to the driver's own cost.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from schemecu.device.protocol import Function, Launch
from schemecu.device.residency import DeviceCopy
from schemecu.device.runtime import NO_QUEUE, Runtime
from schemecu.device.stats import Stats
from schemecu.device.streams import History
from schemecu.toolchain.python_abi import build_extension
from schemecu.values.atoms import TRUE
from schemecu.values.numeric_vectors import NumericVector


class Place(NamedTuple):
    """Where an argument goes among a kernel's parameters: `size` bytes, from byte `start`.

    `kind` is "r" or "w" for a vector that is read or written; "i", "u", "f" or "b" for a signed, unsigned,
    float or boolean scalar; and "s" for a struct. A vector's class is None if any will do.
    """

    kind: str
    start: int
    size: int
    is_fixed: bool
    vector_class: type[NumericVector] | None


class FastPath:
    """Four ways to launch one kernel.

    `attempt(grid, block, shared_bytes, *arguments)` launches if no vector needs preparing, and says
    whether it did. `launch` is the same, but calls `general` where that would give False.

    `repeat(*arguments)` takes Scheme values that nobody has checked, and is like `attempt` with the last
    call's geometry. The integers, and the lengths of the vectors, in fixed places must be that call's too.
    It is not given the last `implied` arguments, which are scalars that keep their values.
    `repeat_at` first takes the seven numbers of a geometry, which must be the last call's.
    """

    __slots__ = ("_description", "_general", "_plan", "attempt", "launch", "repeat", "repeat_at")
    attempt: Callable[..., bool]
    launch: Callable[..., Any]
    repeat: Callable[..., bool]
    repeat_at: Callable[..., bool]

    def __init__(
        self,
        runtime: Runtime,
        function: Function,
        places: Sequence[Place],
        implied: int,
        general: Callable[..., None],
    ) -> None:
        self._general = general
        size = places[-1].start + places[-1].size if places else 0
        objects = runtime, runtime.stats, function, NO_QUEUE, runtime.globals_of.get(function)
        self._description = (*objects, size, len(places) - implied, tuple(places))
        made = _call("fast_path", self, self._description)
        self._plan, self.launch, self.attempt, self.repeat, self.repeat_at = made


def use_driver(launch_kernel: Any, error: type[Exception]) -> None:
    """Takes the driver's `cuLaunchKernel`, and the exception to raise with its status if it refuses."""
    _library().schemecu_use_driver(launch_kernel, ctypes.py_object(error))


def driver_launch(handle: int) -> Launch:
    """The `Function.launch` of a kernel that the driver has loaded."""
    launch: Launch = _call("driver_launch", handle)
    return launch


def _call(name: str, *arguments: object, library: ctypes.PyDLL | None = None) -> Any:
    function = getattr(library or _library(), f"schemecu_{name}")
    function.restype = ctypes.py_object
    return function(*map(ctypes.py_object, arguments))


@cache
def _library() -> ctypes.PyDLL:
    library = ctypes.PyDLL(build_extension("the launcher", "launcher/launcher.c"))
    slots: dict[type, tuple[str, ...]] = {
        NumericVector: ("length", "residency"),
        DeviceCopy: ("readable_on", "writable_on", "address", "used"),
        Function: ("launch", "used"),
        Runtime: ("fast_queue", "stream"),
        Stats: ("launches",),
        History: ("writer",),
        FastPath: ("_plan", "_general"),
    }
    offsets = tuple(_offset(owner, name) for owner, names in slots.items() for name in names)
    _call("describe", (NumericVector, DeviceCopy, TRUE), offsets, library=library)
    return library


def _offset(owner: type, slot: str) -> int:
    """Where a slot is in an instance: where a marker turns up when it is put in that slot."""
    instance: object = object.__new__(owner)
    marker = object()
    setattr(instance, slot, marker)
    word = ctypes.sizeof(ctypes.c_void_p)
    words = (ctypes.c_void_p * (owner.__basicsize__ // word)).from_address(id(instance))
    return word * list(words).index(id(marker))
