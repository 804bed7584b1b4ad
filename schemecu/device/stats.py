"""The counters that `device-stat` reads."""

from dataclasses import dataclass


@dataclass(slots=True)
class Stats:
    launches: int = 0
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0
    live_bytes: int = 0
    peak_bytes: int = 0
    compiles: int = 0
    kernels_loaded: int = 0
