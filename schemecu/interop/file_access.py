"""What the readers and writers of `(schemecu io)` share."""

from __future__ import annotations

import codecs
import errno
import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from schemecu.values.atoms import NIL, Symbol
from schemecu.values.data import Pair, String, from_list
from schemecu.values.errors import SchemeError, wrong_type


@contextmanager
def file_errors(who: str, path: str, *others: type[Exception]) -> Iterator[None]:
    """The `others` are what some library raises for a damaged file."""
    kinds: tuple[type[Exception], ...] = (OSError, ValueError, EOFError, MemoryError, OverflowError, *others)
    try:
        yield
    except kinds as error:
        cause = getattr(error, "strerror", None) or error
        raise SchemeError(f"{who}: {path}: {cause}", kind="file") from error


def read_lines(stream: IO[bytes] | io.BufferedIOBase) -> bytes:
    """All of a text file, with no byte-order mark, and with LF at the end of each line."""
    contents = stream.read().removeprefix(codecs.BOM_UTF8)
    if b"\r" in contents:
        contents = contents.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return contents if contents.endswith(b"\n") else contents + b"\n"


def write_whole(path: str, write: Callable[[IO[bytes]], None]) -> None:
    """A write that fails leaves an earlier file as it was."""
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):
        # A pipe or a device must be written, not replaced, and the writers want to seek.
        write(contents := io.BytesIO())
        with open(path, "wb") as file:
            file.write(contents.getbuffer())
        return
    if exists and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    path = os.path.realpath(path) if os.path.islink(path) else path
    partial = os.path.join(os.path.dirname(path), f".schemecu-{os.urandom(6).hex()}.part")
    try:
        with open(partial, "wb") as file:
            write(file)
        if exists:
            shutil.copymode(path, partial)
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.remove(partial)


def named_entries(who: str, table: object) -> dict[str, object]:
    """Of an association list whose keys are strings or symbols."""
    if not (isinstance(table, Pair) or table is NIL):
        raise wrong_type(who, "a list of pairs, each of a name and its contents", table)
    entries: dict[str, object] = {}
    for entry in from_list(who, table):
        if not isinstance(entry, Pair) or not isinstance(entry.car, String | Symbol):
            raise wrong_type(who, "a pair of a name and its contents", entry)
        name = entry.car.text if isinstance(entry.car, String) else entry.car.name
        if name in entries:
            raise SchemeError(f'{who}: the name "{name}" is given twice')
        entries[name] = entry.cdr
    return entries
