"""DLPack capsules for device memory, and for the host's.

NumPy makes and takes the capsules, and so handles their versions and lifetimes. It insists on host
memory, so a capsule's device field is changed on the way. So is the type of bf16, which passes for u16.
The arrays here are never read or written.
"""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from schemecu.interop.host_arrays import RAW_BF16

HOST, CUDA, MANAGED = 1, 2, 13
_VERSIONED = b"dltensor_versioned"
# A DLTensor starts with its data pointer, and then has its device. The versioned struct has a version,
# a context, a deleter and flags before it.
_DEVICE_OFFSETS = {b"dltensor": 8, _VERSIONED: 40}
# After the device come the rank, and then the kind of number.
_KIND_AFTER_DEVICE, _UNSIGNED, _BFLOAT = 12, 1, 4
_FLAGS_OFFSET, _IS_COPIED = 24, 2

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Described:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner


class _Offered:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return HOST, 0


def view_of(interface: dict[str, Any], owner: object) -> NDArray[Any]:
    """An array for the memory that an array interface describes. It and its views keep `owner` alive."""
    described = {key: interface.get(key) for key in ("shape", "typestr", "data", "strides")}
    return np.asarray(_Described(described | {"version": 3}, owner))


def _device_field(capsule: object) -> ctypes.Array[ctypes.c_int32]:
    name = _capsule_name(capsule)
    return (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, name) + _DEVICE_OFFSETS[name])


def _kind_field(capsule: object) -> ctypes.c_uint8:
    return ctypes.c_uint8.from_address(ctypes.addressof(_device_field(capsule)) + _KIND_AFTER_DEVICE)


def _flags_field(capsule: object) -> ctypes.c_uint64:
    """An older capsule has no flags."""
    if _capsule_name(capsule) != _VERSIONED:
        return ctypes.c_uint64()
    return ctypes.c_uint64.from_address(_capsule_pointer(capsule, _VERSIONED) + _FLAGS_OFFSET)


def export(
    view: NDArray[Any], device: tuple[int, int], max_version: tuple[int, int] | None, is_copy: bool = False
) -> object:
    """With `is_copy`, the consumer is told that the memory is its alone."""
    is_bf16 = view.dtype == RAW_BF16
    capsule = (view.view(np.uint16) if is_bf16 else view).__dlpack__(max_version=max_version)
    if is_bf16:
        _kind_field(capsule).value = _BFLOAT
    _device_field(capsule)[:] = list(device)
    if is_copy:
        _flags_field(capsule).value |= _IS_COPIED
    return capsule


def take(producer: Any, stream: int | None) -> NDArray[Any]:
    """A view of a producer's memory: the GPU's, ready for work on `stream`, or without one the host's."""
    options = {} if stream is None else {"stream": stream}
    try:
        capsule = producer.__dlpack__(**options, max_version=(1, 0))
    except TypeError:
        capsule = producer.__dlpack__(**options)
    if _flags_field(capsule).value & _IS_COPIED:
        raise BufferError("its library gives only a copy, which would not take writes back")
    says_if_read_only = _capsule_name(capsule) == _VERSIONED
    field = _device_field(capsule)
    device = field[0], field[1]
    if stream is not None:
        field[0], field[1] = HOST, 0
    kind = _kind_field(capsule)
    if is_bf16 := kind.value == _BFLOAT:
        kind.value = _UNSIGNED
    try:
        view = np.from_dlpack(_Offered(capsule))  # type: ignore[arg-type]
    finally:
        field[0], field[1] = device
        if is_bf16:
            kind.value = _BFLOAT
    if not says_if_read_only:
        # NumPy takes the memory of an older capsule for read-only.
        view = view_of(view.__array_interface__ | {"data": (view.ctypes.data, False)}, view)
    return view.view(RAW_BF16) if is_bf16 else view
