"""A compiled source in this process: its symbols, and a private copy of its variables."""

from __future__ import annotations

import _ctypes
import ctypes
import itertools
import os
import re
import struct
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from schemecu.device.cpu.native import native
from schemecu.toolchain.elf import qualified_name
from schemecu.values.errors import SchemeError

_SECTION = struct.Struct("<4xI16xQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_SEGMENT = struct.Struct("<2I6Q")
_SYMBOL_TABLE, _DYNAMIC_SYMBOL_TABLE = 2, 11
_OBJECT, _THREAD_LOCAL = 1, 6
_LOADED_SEGMENT, _THREAD_LOCAL_SEGMENT = 1, 7
_WRITABLE = 2
_DYNAMIC_SHARED = "schemecu_dynamic_shared"
_TOUCH_SHARED = "schemecu_touch_shared"
# Static shared memory is on the host's heap, which an unchecked overrun of this much leaves unharmed.
_SHARED_SLACK = 1 << 16
# A name with a dot is the compiler's own, unless it is a piece of a static variable that clang has split.
_NOT_THE_USERS = re.compile(r".*schemecu_|_Z(G[VR]|T[VIS]|N?St|L8warpSize)|(?!_Z).*\.")
_MFD_CLOEXEC = 1

_libc = ctypes.CDLL(None, use_errno=True)
_copies = itertools.count()


class _Symbol(NamedTuple):
    record_offset: int
    name_offset: int
    name: str
    type: int
    defined: bool
    value: int
    size: int


def _symbols(image: bytes, table_type: int) -> Iterator[_Symbol]:
    start, count = struct.unpack_from("<Q12xH", image, 0x28)
    sections = list(_SECTION.iter_unpack(image[start : start + count * _SECTION.size]))
    _, offset, size, link = next(section for section in sections if section[0] == table_type)
    strings = sections[link][1]
    for record in range(offset, offset + size, _SYMBOL.size):
        name, info, section, value, nbytes = _SYMBOL.unpack_from(image, record)
        spelling = image[strings + name : image.index(0, strings + name)].decode(errors="replace")
        yield _Symbol(record, name, spelling, info & 0xF, section != 0, value, nbytes)


def _bind_dynamic_shared(image: bytes) -> bytearray:
    """Renames each `extern __shared__` array, an undefined thread-local symbol, to the one buffer."""
    patched = bytearray(image)
    wanted = [each for each in _symbols(image, _DYNAMIC_SYMBOL_TABLE) if each.type == _THREAD_LOCAL]
    buffer = next(symbol for symbol in wanted if symbol.name == _DYNAMIC_SHARED)
    for symbol in wanted:
        if not symbol.defined and not symbol.name.startswith("schemecu_"):
            struct.pack_into("<I", patched, symbol.record_offset, buffer.name_offset)
    return patched


def _adjust_segments(image: bytearray, has_shared: bool, variables: list[_Symbol]) -> None:
    """Pads static shared memory, and lets the host write even `const` variables, as it can on a GPU."""
    first, count = struct.unpack_from("<Q16xH", image, 0x20)
    for record in range(first, first + count * _SEGMENT.size, _SEGMENT.size):
        kind, flags, offset, start, physical, stored, size, alignment = _SEGMENT.unpack_from(image, record)
        if kind == _THREAD_LOCAL_SEGMENT and has_shared:
            size += _SHARED_SLACK
        elif kind == _LOADED_SEGMENT and any(start <= each.value < start + size for each in variables):
            flags |= _WRITABLE
        _SEGMENT.pack_into(image, record, kind, flags, offset, start, physical, stored, size, alignment)


def _memory_file() -> int:
    """Pythons built for an old C library, as conda-forge's are, lack `os.memfd_create`."""
    descriptor: int = _libc.memfd_create(b"schemecu-kernel", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _open_copy(image: bytearray, name: str) -> ctypes.CDLL:
    try:
        with open(_memory_file(), "wb") as file:
            file.write(image)
            file.flush()
            # The loader takes an equal path for the same library, and descriptors are reused. So each
            # copy spells its path in its own way.
            detour = "".join("./" if bit == "1" else "/" for bit in f"{next(_copies):b}")
            return ctypes.CDLL(f"/proc/self/fd/{detour}{file.fileno()}", os.RTLD_NOW)
    except OSError as error:
        if missing := re.search(r"undefined symbol: (\S+)", str(error)):
            raise SchemeError(
                f"cannot compile {name}: {native().demangle(missing[1])} is used but never defined",
                kind="compile",
                hint="define it in the same source, or in a file that the source includes",
            ) from None
        raise SchemeError(f"cannot load {name}: {error}") from None


class Library:
    """It is unloaded when nothing refers to it any more."""

    def __init__(self, image: bytes, name: str) -> None:
        self._symbols = {each.name: each for each in _symbols(image, _SYMBOL_TABLE) if each.defined}
        # The size of each `__shared__` variable, by its demangled name.
        self.shared = {
            native().demangle(symbol.name): symbol.size
            for symbol in self._symbols.values()
            if symbol.type == _THREAD_LOCAL
            and not re.match(r"_ZGV|__tls_guard|.*schemecu_anchor", symbol.name)
        }
        self._variables = [
            symbol
            for symbol in self._symbols.values()
            if symbol.type == _OBJECT and symbol.size and not _NOT_THE_USERS.match(symbol.name)
        ]
        patched = _bind_dynamic_shared(image)
        _adjust_segments(patched, bool(self.shared), self._variables)
        handle = _open_copy(patched, name)
        weakref.finalize(self, _ctypes.dlclose, handle._handle).atexit = False
        self.touch_shared = ctypes.addressof(ctypes.c_char.in_dll(handle, _TOUCH_SHARED))
        self.base = self.touch_shared - self._symbols[_TOUCH_SHARED].value
        self.size = max(symbol.value + symbol.size for symbol in self._symbols.values())

    def entry(self, index: int) -> int:
        return self.base + self._symbols[f"schemecu_entry_{index}"].value

    def variables(self) -> dict[str, tuple[int, int]]:
        return {qualified_name(each.name): (self.base + each.value, each.size) for each in self._variables}
