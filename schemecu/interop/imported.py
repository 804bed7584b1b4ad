"""Other libraries' arrays as numeric vectors, with no copy."""

from __future__ import annotations

import weakref
from array import ArrayType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.device import current
from schemecu.interop import dlpack
from schemecu.interop.host_arrays import element_type_of
from schemecu.values.errors import SchemeError
from schemecu.values.numeric_vectors import NumericVector, vector_from_bytes, vector_over
from schemecu.values.scalars import ScalarType

_BUFFERS = (memoryview, ArrayType)

# The same array twice is one vector, and so one buffer to a kernel.
_vectors: weakref.WeakValueDictionary[tuple[Any, ...], NumericVector] = weakref.WeakValueDictionary()
# What each vector goes back to Python as.
origins: weakref.WeakKeyDictionary[NumericVector, object] = weakref.WeakKeyDictionary()


class CannotShare(SchemeError):
    """An array that cannot be a numeric vector as it is."""


def is_array(value: object) -> bool:
    if isinstance(value, _BUFFERS):
        return True
    if isinstance(value, np.generic):
        return False  # In NumPy 2.6, scalars have `__dlpack__` too.
    if any(hasattr(type(value), name) for name in ("__dlpack__", "__cuda_array_interface__")):
        return True
    return not isinstance(value, type) and "__cuda_array_interface__" in getattr(value, "__dict__", ())


def vector_for(array: Any) -> NumericVector:
    """A vector over an array's memory. One of JAX's, or a read-only one on the GPU, is copied there."""
    try:
        view, on_device = _view(array)
    except SchemeError:
        raise
    except Exception as error:
        elements = f" of {array.dtype}" if hasattr(array, "dtype") else ""
        raise CannotShare(f"this {type(array).__name__}{elements} cannot be shared: {error}") from error
    must_copy = type(array).__module__.startswith("jax") or (on_device and not view.flags.writeable)
    element_type = _checked_type(type(array).__name__, view, must_copy)
    address = view.ctypes.data
    key = (address, view.shape, element_type, type(array))
    if view.size and (known := _vectors.get(key)) is not None:
        return known
    if on_device:
        runtime = current.runtime()
        vector = runtime.sharing.borrow(element_type, view.size, address, view)
        vector = runtime.memory.snapshot(vector) if must_copy else vector
    elif must_copy:
        vector = vector_from_bytes(element_type, _octets(view))
    else:
        vector = vector_over(element_type, _octets(view))
        vector.shared = True
    vector.extents = view.shape if view.ndim > 1 else ()
    if not must_copy:
        _vectors[key], origins[vector] = vector, array
    return vector


def _octets(view: NDArray[Any]) -> memoryview:
    return np.asarray(view).reshape(-1).view(np.uint8).data


def _view(array: Any) -> tuple[NDArray[Any], bool]:
    """A view of the memory, and whether that is on the GPU."""
    if isinstance(array, (np.ndarray, *_BUFFERS)):
        return np.asanyarray(array), False
    if getattr(array, "is_neg", bool)():
        # PyTorch would export the memory without saying so.
        raise CannotShare("this tensor is a negated view of its memory", hint="pass its .resolve_neg()")
    kind, ordinal = array.__dlpack_device__() if hasattr(array, "__dlpack__") else (dlpack.CUDA, None)
    if kind not in (dlpack.CUDA, dlpack.MANAGED):
        return dlpack.take(array, None), False
    runtime = current.runtime()
    device: Any = runtime.device
    if device.kind != "cuda" or ordinal not in (None, device.ordinal):
        place = "cuda" if ordinal is None else f"cuda:{ordinal}"
        raise CannotShare(
            f"this {type(array).__name__} is on {place}, and schemecu is using {device.name}",
            hint=f"choose the device {place}, or move the array",
        )
    if ordinal is not None:
        return dlpack.take(array, runtime.stream.queue.handle), True
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise ValueError("it is masked")
    view = dlpack.view_of(interface, array)
    if view.size:
        _check_reachable(type(array).__name__, view.ctypes.data, device.ordinal)
    if interface.get("stream") is not None:
        device.order_streams(interface["stream"], runtime.stream.queue.handle)
    return view, True


def _check_reachable(name: str, address: int, ordinal: int) -> None:
    """`__cuda_array_interface__` does not say whose memory it describes."""
    from schemecu.device.cuda.pointers import why_unreachable

    if found := why_unreachable(address, ordinal):
        place, hint = found
        raise CannotShare(f"this {name} is in {place}, and schemecu is using cuda:{ordinal}", hint=hint)


def _checked_type(name: str, view: NDArray[Any], is_copied: bool) -> ScalarType:
    element_type = element_type_of(view.dtype)
    faults = (
        (
            element_type is None,
            f"has {view.dtype} elements",
            "convert it to an integer, float or complex type with parts of 64 bits at most",
        ),
        (isinstance(view, np.ma.MaskedArray), "is masked", "pass its .filled()"),
        (not view.dtype.isnative, "is byte-swapped", "pass a.astype(a.dtype.newbyteorder())"),
        (not view.flags.c_contiguous, "is strided", "pass a contiguous copy, in C order"),
        (not view.flags.aligned, "is not aligned", "pass a copy"),
        (not (view.flags.writeable or is_copied), "is read-only", "pass a copy"),
    )
    for is_faulty, fault, hint in faults:
        if is_faulty:
            raise CannotShare(f"this {name} {fault}, so it cannot be a numeric vector", hint=hint)
    assert element_type
    return element_type
