"""Opens the device that the user chose."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import cast

from schemecu import profiling
from schemecu.device.profile import ProfiledDevice
from schemecu.device.protocol import Device, DeviceLost, DeviceUnavailable
from schemecu.device.runtime import Runtime
from schemecu.settings import settings
from schemecu.values.errors import SchemeError


def open_runtime() -> Runtime:
    device = _open_device(settings.device, lambda cause: runtime.lose_to_fault(cause))
    if profiling.active:
        device = cast(Device, ProfiledDevice(device, profiling.active))
    runtime: Runtime = Runtime(device)
    forked = DeviceLost(
        "this process was forked after its parent opened the device",
        hint="fork before the first use of the device, or start a fresh process",
    )
    os.register_at_fork(after_in_child=lambda: runtime.lose(forked))
    return runtime


def _open_device(choice: str, on_fault: Callable[[str], SchemeError]) -> Device:
    kind, colon, number = choice.partition(":")
    if choice not in ("auto", "cpu", "cuda") and not (kind == "cuda" and colon and number.isdecimal()):
        raise SchemeError(
            f"there is no device {choice!r}", kind="usage", hint="use auto, cuda, cuda:N or cpu"
        )
    if kind != "cpu":
        from schemecu.device.cuda.finding import open_gpu

        try:
            return open_gpu(int(number) if number else None, on_fault)
        except DeviceUnavailable as missing:
            if kind == "cuda":
                raise
            print(f"schemecu: using the CPU device: {missing.message} ({missing.hint})", file=sys.stderr)
    from schemecu.device.cpu.device import CpuDevice

    return CpuDevice()
