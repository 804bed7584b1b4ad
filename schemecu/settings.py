"""What the user chose through environment variables. Command-line options overwrite the attributes."""

from __future__ import annotations

import os

from schemecu.values.errors import SchemeError

_SIZE_SUFFIXES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


def _bad_variable(name: str, wanted: str) -> SchemeError:
    return SchemeError(
        f"{name} is {os.environ[name]!r}", kind="usage", hint=f"set it to {wanted}, or unset it"
    )


class Settings:
    def __init__(self) -> None:
        self.device = os.environ.get("SCHEMECU_DEVICE") or "auto"
        self.check = os.environ.get("SCHEMECU_CHECK", "") not in ("", "0")
        self.profile = False
        self.timeline: str | None = None
        self.verifies_ir = os.environ.get("SCHEMECU_VERIFY_IR") == "1"
        self.prints_ir = os.environ.get("SCHEMECU_PRINT_IR") == "1"
        self.library_path = [part for part in os.environ.get("SCHEMECU_PATH", "").split(os.pathsep) if part]

    @property
    def is_timed(self) -> bool:
        return self.profile or self.timeline is not None

    @property
    def cache_dir(self) -> str:
        if chosen := os.environ.get("SCHEMECU_CACHE_DIR"):
            return os.path.abspath(chosen)
        return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "schemecu")

    @property
    def compiler(self) -> str | None:
        """The CUDA compiler to use, or None for the first that can take the source."""
        chosen = os.environ.get("SCHEMECU_COMPILER") or None
        if chosen not in (None, "nvrtc", "nvcc"):
            raise _bad_variable("SCHEMECU_COMPILER", "nvrtc or nvcc")
        return chosen

    @property
    def native(self) -> str:
        """When host loops are compiled to machine code: once they are hot, at once, or never."""
        chosen = os.environ.get("SCHEMECU_NATIVE") or "auto"
        if chosen not in ("auto", "eager", "off"):
            raise _bad_variable("SCHEMECU_NATIVE", "auto, eager or off")
        return chosen

    @property
    def memory_limit(self) -> int | None:
        """The cap on device memory, in bytes."""
        text = os.environ.get("SCHEMECU_MEMORY_LIMIT", "").strip().upper()
        if not text:
            return None
        text = text.removesuffix("B").removesuffix("I")
        unit = _SIZE_SUFFIXES.get(text[-1:])
        try:
            limit = int(float(text[:-1]) * unit) if unit else int(text)
        except (ValueError, OverflowError):
            limit = 0
        if limit <= 0:
            raise _bad_variable("SCHEMECU_MEMORY_LIMIT", "a size such as 64M or 8G")
        return limit

    @property
    def threads(self) -> int:
        """How many threads the CPU device runs blocks on."""
        text = os.environ.get("SCHEMECU_NUM_THREADS", "").strip()
        if not text:
            return len(os.sched_getaffinity(0))
        if not text.isdecimal() or int(text) < 1:
            raise _bad_variable("SCHEMECU_NUM_THREADS", "a positive integer")
        return int(text)


settings = Settings()
