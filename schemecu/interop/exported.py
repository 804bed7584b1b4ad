"""Numeric vectors and arrays as Python sees them."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from schemecu.device import current
from schemecu.interop import dlpack
from schemecu.interop.boundary import inside_scheme
from schemecu.values.numeric_vectors import NumericVector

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

    def __init__(self, value: Any) -> None:
        self.value = value
        self._elements: NumericVector | None = value if isinstance(value, NumericVector) else None
        self._loan: object = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.value.length,) if isinstance(self.value, NumericVector) else tuple(self.value.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        with inside_scheme():
            return np.dtype(self._vector().element_type.code)

    def __repr__(self) -> str:
        return f"<schemecu.Buffer of shape {self.shape}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self._current()[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        if not isinstance(self.value, NumericVector):
            raise TypeError("a Scheme array is immutable")
        with inside_scheme():
            np.asarray(self.value.writable())[index] = value

    def tolist(self) -> list[Any]:
        return list(self._current().tolist())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy:
            return np.array(self._current(), dtype)
        with inside_scheme():
            vector = self._vector()
            if vector.residency.loans:
                # Its truth is on the device, where another library may change it at any time.
                if copy is False:
                    raise ValueError("the vector is shared on the GPU, so NumPy can only have a copy")
                return np.array(self._current(), dtype)
            loan = _host_loans.get(id(vector)) or _host_loans.setdefault(id(vector), _HostLoan(vector))
        return np.asarray(dlpack.view_of(loan.interface, loan).reshape(self.shape), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        """On the CPU device, and while NumPy shares it, a vector is host memory."""
        with inside_scheme():
            device: Any = current.runtime().device
            on_gpu = device.kind == "cuda" and not self._vector().shared
        return (dlpack.CUDA, device.ordinal) if on_gpu else (dlpack.HOST, 0)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        place = self.__dlpack_device__()
        kind, ordinal = dl_device or place
        if kind == dlpack.HOST:
            return self.__array__(copy=copy or None).__dlpack__(max_version=max_version)
        if (kind, ordinal) != place:
            raise BufferError(f"the vector is on DLPack device {place}, not {dl_device}")
        with inside_scheme():
            runtime = current.runtime()
            loan = runtime.sharing.lend(runtime.memory.snapshot(self._vector()) if copy else self._vector())
            if stream != _NO_ORDERING:
                device: Any = runtime.device
                device.order_streams(runtime.stream.queue.handle, stream or _LEGACY_STREAM)
            # NumPy takes a null address for an error, and an empty tensor's is never used.
            view = dlpack.view_of(self._interface(loan.address or 256), loan)
            return dlpack.export(view, ordinal, max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """The memory stays in place for as long as this object lives."""
        if self.__dlpack_device__()[0] != dlpack.CUDA:
            raise AttributeError("the vector is not in GPU memory")
        with inside_scheme():
            runtime = current.runtime()
            self._loan = loan = runtime.sharing.lend(self._vector())
            return self._interface(loan.address) | {"stream": runtime.stream.queue.handle}

    def _interface(self, address: int) -> dict[str, Any]:
        return {"shape": self.shape, "typestr": self.dtype.str, "data": (address, False), "version": 3}

    def _vector(self) -> NumericVector:
        if self._elements is None:
            self._elements = current.runtime().memory.snapshot(self.value.as_vector())
        return self._elements

    def _current(self) -> NDArray[Any]:
        """A view that is good until the next call into Scheme."""
        with inside_scheme():
            return np.asarray(self._vector().readable()).reshape(self.shape)
