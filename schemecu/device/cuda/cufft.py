"""cuFFT's plans. One holds no workspace between runs, and serves every stream."""

from __future__ import annotations

import ctypes
from functools import lru_cache
from math import prod
from typing import Any

from schemecu.device.cuda.cupy_binding import session
from schemecu.device.routines import Frame, Layout

_MOST_PLANS = 32


class _Plan:
    """It is made by its first run."""

    def __init__(self, source: Layout, target: Layout, rank: int) -> None:
        self._layouts = source, target
        self._rank = rank
        self._plan: Any = None

    def _make(self, frame: Frame) -> None:
        (source, target), rank = self._layouts, self._rank
        inner, outer = source.shape[-rank:], target.shape[-rank:]
        spectrum = max(source, target, key=lambda layout: layout.type.size).dtype
        with session(frame.who, frame.queue, frame.workspace) as cupy:
            self._cufft = cufft = cupy.cuda.cufft
            # CuPy lets neither be set by itself. Its module leads to the very cuFFT that it uses.
            library = ctypes.CDLL(cufft.__file__)
            self._set_stream, self._set_workspace = library.cufftSetStream, library.cufftSetWorkArea
            self._set_stream.argtypes = self._set_workspace.argtypes = ctypes.c_int, ctypes.c_void_p
            plan = cufft.XtPlanNd(
                max(inner, outer),
                *(None, 1, prod(inner), source.dtype),
                *(None, 1, prod(outer), target.dtype),
                prod(source.shape[:-rank]),
                spectrum,
                order="C",
                last_axis=-1,
                last_size=None,
            )
        self._workspace_bytes: int = plan.work_area.mem.size
        frame.workspace.release()
        self._plan = plan

    def run(self, frame: Frame, is_inverse: bool) -> None:
        if self._plan is None:
            self._make(frame)
        cufft, handle = self._cufft, self._plan.handle
        status = self._set_stream(handle, frame.queue)
        if self._workspace_bytes and not status:
            status = self._set_workspace(handle, frame.workspace.take(self._workspace_bytes).address)
        if status:
            raise cufft.CuFFTError(status)
        cufft.XtExec(handle, *frame.addresses, cufft.CUFFT_INVERSE if is_inverse else cufft.CUFFT_FORWARD)


_plan_for = lru_cache(_MOST_PLANS)(_Plan)


def transform(frame: Frame, rank: int, is_inverse: bool) -> None:
    """From the first vector to the second, along their last `rank` axes, unscaled."""
    _plan_for(*frame.layouts, rank).run(frame, is_inverse)
