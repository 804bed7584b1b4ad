"""The disk cache. It never changes a result: an entry that is stale, damaged or out of reach is a miss.

    name = cache.key("what it is", text, options, compiler_identity)
    value = cache.load(name)
    if value is None:
        inputs = cache.Inputs()          # before any file is read
        value = build(...)
        inputs.add(path_that_was_read)
        cache.store(name, value, inputs)

Values are whatever `marshal` takes. Start-up reads this cache, so the module imports almost nothing.
"""

from __future__ import annotations

import marshal
import os
import sys
import time
from _blake2 import blake2b  # hashlib gives the same function, after loading OpenSSL for 4 ms

from schemecu.settings import settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LIMIT_BYTES = 1 << 30
_FORMAT = 1
_DIGEST_BYTES = 20
_SECOND = 10**9
# Past this many names, listing a folder is quicker than asking for each.
_FEW_NAMES = 8

_folders: dict[str, str] = {}
_toolchain_stamp: list[str] = []


def _digest(data: bytes | memoryview) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()


def key(*parts: object) -> str:
    """A name for an entry. The parts are strings, bytes, numbers, None, and tuples or lists of them."""
    return _digest(ascii((_FORMAT, sys.implementation.cache_tag, parts)).encode()).hex()


def stamp(path: str) -> tuple[int, ...] | None:
    """Numbers that change whenever the file does; None if it is not there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def toolchain_stamp() -> str:
    """For the keys of entries that another version of this package might make differently."""
    if not _toolchain_stamp:
        with os.scandir(os.path.dirname(__file__)) as entries:
            _toolchain_stamp.append(key(sorted(stamp(each.path) or () for each in entries if each.is_file())))
    return _toolchain_stamp[0]


def _contents_digest(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return _digest(file.read())
    except OSError:
        return None


class Inputs:
    """The files that a build read, and those whose absence it relied on. Make it before the build starts."""

    def __init__(self) -> None:
        self._started = time.time_ns()
        self.files: dict[str, tuple[tuple[int, ...] | None, bytes | None]] = {}
        self.missing: dict[str, set[str]] = {}
        # False once it is unknown what the build saw; its result is then not stored.
        self.known = True

    def add(self, path: str) -> None:
        digest = _contents_digest(path)
        stamped = stamp(path)
        if stamped is None or digest is None or self._started < stamped[0] <= time.time_ns():
            self.known = False
            return
        # A second write within one tick of the file system's clock would leave the stamp as it is.
        tick = 2 * _SECOND if stamped[0] % _SECOND == 0 else _SECOND // 50
        settled = stamped[0] + tick < time.time_ns()
        self.files[path] = (stamped if settled else None, digest)

    def add_missing(self, path: str) -> None:
        parent, name = os.path.split(path)
        self.missing.setdefault(parent, set()).add(name)

    def add_product(self, path: str) -> None:
        """Ties the entry to a file that `keep` made."""
        self.files[path] = (stamp(path), _contents_digest(path))


def _still_missing(parent: str, names: set[str]) -> bool:
    if len(names) > _FEW_NAMES:
        try:
            names = names.intersection(os.listdir(parent))
        except FileNotFoundError:
            return True
        except OSError:
            pass
    return not any(os.path.exists(os.path.join(parent, name)) for name in names)


def _is_private(path: str) -> bool:
    """Makes the folder if need be, and says whether this user alone can write to it."""
    try:
        if not os.path.isdir(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            os.makedirs(path, mode=0o700, exist_ok=True)
        status = os.lstat(path)
    except OSError:
        return False
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _temporary_folder() -> str:
    """Stands in for a cache that cannot be used, until this process ends."""
    import atexit
    import shutil
    import tempfile

    if "" not in _folders:
        _folders[""] = path = tempfile.mkdtemp(prefix="schemecu-")
        owner = os.getpid()
        atexit.register(lambda: shutil.rmtree(path, ignore_errors=True) if os.getpid() == owner else None)
    return _folders[""]


def folder() -> str:
    """Where entries are. They hold executable code, so a folder that others can write to is not used."""
    chosen = settings.cache_dir
    if chosen not in _folders:
        own = os.path.join(chosen, f"user-{os.geteuid()}")
        _folders[chosen] = own if _is_private(own) else _temporary_folder()
    return _folders[chosen]


def is_lasting() -> bool:
    """Whether the entries outlive this process."""
    return folder() != _folders.get("")


def use_folder(path: str) -> None:
    """For a process that works for another, whose `folder` this is."""
    _folders[settings.cache_dir] = path


def changed_files(files: dict[str, Any]) -> list[str]:
    """Those of some `Inputs.files` whose contents are no longer what they were."""
    return [
        path
        for path, (stamped, digest) in files.items()
        if (stamped is None or stamp(path) != stamped) and _contents_digest(path) != digest
    ]


def load(name: str) -> Any:
    """What was stored under a key, if its inputs are as they were; else None."""
    try:
        with open(os.path.join(folder(), name), "rb") as file:
            data = memoryview(file.read())
    except OSError:
        return None
    if _digest(data[_DIGEST_BYTES:]) != data[:_DIGEST_BYTES]:
        return None
    stored_name, files, missing, value = marshal.loads(data[_DIGEST_BYTES:])
    if (
        stored_name != name
        or changed_files(files)
        or not all(_still_missing(*each) for each in missing.items())
    ):
        return None
    return value


def store(name: str, value: Any, inputs: Inputs | None = None) -> None:
    inputs = inputs or Inputs()
    if not inputs.known:
        return
    data = marshal.dumps((name, inputs.files, inputs.missing, value))
    try:
        _write(os.path.join(folder(), name), _digest(data) + data, 0o600)
        # Measuring the cache means listing it, so only one store in sixteen does.
        if name.endswith("0"):
            trim(LIMIT_BYTES)
    except OSError:
        pass


def keep(data: bytes, suffix: str = "") -> str:
    """The path of a file with these contents, which can be run or loaded. See `Inputs.add_product`."""
    digest = _digest(data)
    path = os.path.join(folder(), digest.hex() + suffix)
    try:
        if not os.statvfs(folder()).f_flag & os.ST_NOEXEC:
            if _contents_digest(path) != digest:
                _write(path, data, 0o700)
            return path
    except OSError:
        pass
    path = os.path.join(_temporary_folder(), digest.hex() + suffix)
    _write(path, data, 0o700)
    return path


def _write(path: str, data: bytes, mode: int) -> None:
    """Other processes see the whole file or none of it."""
    draft = f"{path}.{os.urandom(6).hex()}"
    _is_private(os.path.dirname(path))  # The user may have deleted the cache meanwhile.
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        if os.path.lexists(draft):
            os.unlink(draft)


def trim(limit: int) -> None:
    """If the cache is over the limit, deletes the least recently used files down to three quarters of it."""
    with os.scandir(folder()) as entries:
        files = [(entry.stat(), entry.path) for entry in entries if entry.is_file()]
    total = sum(status.st_size for status, _ in files)
    if total <= limit:
        return
    for status, path in sorted(files, key=lambda each: max(each[0].st_atime, each[0].st_mtime)):
        if total <= limit * 3 // 4:
            break
        os.unlink(path)
        total -= status.st_size
