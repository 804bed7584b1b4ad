"""Numeric vectors and arrays as Python sees them."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from schemecu.arrays.array import Array
from schemecu.arrays.ops.reading import to_vector
from schemecu.device import current
from schemecu.device.sharing import Loan
from schemecu.interop import dlpack
from schemecu.interop.boundary import inside_scheme
from schemecu.interop.host_arrays import RAW_BF16, dtype_of, elements_of, type_of
from schemecu.values.numeric_vectors import NumericVector
from schemecu.values.scalars import BF16

_LEGACY_STREAM, _NO_ORDERING = 1, -1


class _HostLoan:
    """Marks a vector as shared until the last NumPy array over its memory is gone."""

    def __init__(self, vector: NumericVector) -> None:
        self._vector = vector
        self._was_shared = vector.shared
        self.interface = np.asarray(vector.share()).__array_interface__

    def __del__(self) -> None:
        self._vector.shared = self._was_shared


_host_loans: weakref.WeakValueDictionary[int, _HostLoan] = weakref.WeakValueDictionary()


class Buffer:
    """A Scheme numeric vector or array, left where it is until a library asks for it.

    `numpy.asarray` shares its host memory. `torch.from_dlpack`, `cupy.asarray`, `jax.dlpack.from_dlpack` and
    their kin share its device memory. A Scheme array is immutable, so they get a copy of that.
    """

    def __init__(self, value: NumericVector | Array) -> None:
        self.value = value
        self._loan: Loan | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Records have a structured type."""
        return dtype_of(self.value)

    @property
    def _layout(self) -> np.dtype[Any]:
        """The same, for a use that needs no arithmetic of NumPy's."""
        return RAW_BF16 if type_of(self.value) is BF16 else self.dtype

    def __repr__(self) -> str:
        elements = "bfloat16" if type_of(self.value) is BF16 else self.dtype
        return f"<schemecu.Buffer of shape {self.shape}, {elements}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        yield from self.tolist()

    def __getitem__(self, index: Any) -> Any:
        with inside_scheme():
            return elements_of(self.value)[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(self.value, NumericVector):
            raise TypeError("a Scheme array is immutable")
        with inside_scheme():
            np.asarray(self.value.writable()).view(self.dtype).reshape(self.shape)[index] = value

    def __bytes__(self) -> bytes:
        with inside_scheme():
            return elements_of(self.value, self._layout).tobytes()

    def tolist(self) -> Any:
        """The elements, nested by rank."""
        with inside_scheme():
            return elements_of(self.value).tolist()

    def _can_share_host_memory(self) -> bool:
        """On loan, a vector's truth is on the device, where another library may change it at any time."""
        return isinstance(self.value, NumericVector) and not self.value.residency.loans

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._on_host(self.dtype, copy), dtype, copy=False if copy is False else None)

    def _on_host(self, layout: np.dtype[Any], copy: bool | None) -> NDArray[Any]:
        vector = self.value
        with inside_scheme():
            if copy or not self._can_share_host_memory():
                if copy is False:
                    raise ValueError(
                        "NumPy can only have a copy of an array, or of a vector shared on the GPU"
                    )
                copied = np.array(elements_of(vector, layout))
                # Who asked for a vector's own memory must not write a copy unawares.
                copied.flags.writeable = bool(copy) or not isinstance(vector, NumericVector)
                return copied
            assert isinstance(vector, NumericVector)
            whole, start = vector.whole, vector.residency.start
            loan = _host_loans.get(id(whole)) or _host_loans.setdefault(id(whole), _HostLoan(whole))
        part = dlpack.view_of(loan.interface, loan)[start : start + vector.length]
        return part.reshape(vector.shape).view(layout)

    def __dlpack_device__(self) -> tuple[int, int]:
        """On the CPU device, and while NumPy shares it, a vector is host memory."""
        with inside_scheme():
            device: Any = current.runtime().device
            on_gpu = device.kind == "cuda" and not (
                isinstance(self.value, NumericVector) and self.value.whole.shared
            )
        return (dlpack.CUDA, device.ordinal) if on_gpu else (dlpack.HOST, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if self._layout.names is not None:
            raise BufferError("DLPack has no records: take one field with array-map, or use numpy.asarray")
        is_copy = bool(copy) or not isinstance(self.value, NumericVector)
        if copy is False and is_copy:
            raise BufferError("a Scheme array is immutable, so it crosses only as a copy")
        place = self.__dlpack_device__()
        kind, ordinal = dl_device or place
        if kind == dlpack.HOST:
            is_copy = is_copy or not self._can_share_host_memory()
            if copy is False and is_copy:
                raise BufferError("the vector is shared on the GPU, so the host can only have a copy")
            return dlpack.export(self._on_host(self._layout, is_copy), (kind, ordinal), max_version, is_copy)
        if (kind, ordinal) != place:
            raise BufferError(f"the vector is on DLPack device {place}, not {dl_device}")
        with inside_scheme():
            runtime = current.runtime()
            loan = runtime.sharing.lend(self._vector(is_copy))
            if stream != _NO_ORDERING:
                device: Any = runtime.device
                device.order_streams(runtime.stream.queue.handle, stream or _LEGACY_STREAM)
            # NumPy takes a null address for an error, and an empty tensor's is never used.
            view = dlpack.view_of(self._interface(loan.address or 256), loan)
            return dlpack.export(view, place, max_version, is_copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """The memory stays in place for as long as this object lives."""
        if self._layout.kind == "V" or self.__dlpack_device__()[0] != dlpack.CUDA:
            raise AttributeError(
                "this is not in GPU memory, or has records or bf16, which the interface lacks"
            )
        with inside_scheme():
            runtime = current.runtime()
            self._loan = loan = runtime.sharing.lend(self._loan.vector if self._loan else self._vector())
            return self._interface(loan.address) | {"stream": runtime.stream.queue.handle}

    def _interface(self, address: int) -> dict[str, Any]:
        return {"shape": self.shape, "typestr": self._layout.str, "data": (address, False), "version": 3}

    def _vector(self, must_copy: bool = False) -> NumericVector:
        """What a library gets on the GPU. Of an array, that is a new copy each time."""
        if isinstance(self.value, NumericVector):
            self.value.refuse_if_failed()
            return current.runtime().memory.snapshot(self.value) if must_copy else self.value
        copy = to_vector(self.value)
        current.runtime().wait()  # The library would never hear that an element had failed.
        return copy
