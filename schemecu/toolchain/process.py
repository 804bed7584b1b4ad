"""Running a compiler: never through a shell, and never outliving a Ctrl-C."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from schemecu.values.errors import SchemeError

# The child that each thread is waiting for, and the threads that may wait for no more.
_awaited: dict[threading.Thread, subprocess.Popen[bytes]] = {}
_interrupted: weakref.WeakSet[threading.Thread] = weakref.WeakSet()


@dataclass(frozen=True)
class Finished:
    """An exit status, and all that the program printed on either stream."""

    status: int
    output: str


def run(
    command: Sequence[str], folder: str | None = None, environment: Mapping[str, str] | None = None
) -> Finished:
    """Runs a program in `folder`, with `environment` added to ours. Its messages come in English."""
    try:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "LC_ALL": "C", **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    except (OSError, ValueError) as error:
        raise SchemeError(f"cannot run {command[0]}: {getattr(error, 'strerror', error)}") from None
    with child, waiting_for(child):
        output, _ = child.communicate()
    return Finished(child.returncode, output.decode(errors="replace"))


@contextlib.contextmanager
def waiting_for(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """The child, which leads a process group, is killed if the wait is cut short."""
    thread = threading.current_thread()
    _awaited[thread] = child
    try:
        if thread in _interrupted:
            raise KeyboardInterrupt
        yield
        if thread in _interrupted:
            raise KeyboardInterrupt
    except BaseException:
        _kill(child)
        raise
    finally:
        del _awaited[thread]


def interrupt(thread: threading.Thread) -> None:
    """Acts as Ctrl-C on another thread's present wait for a child, and on all its later ones."""
    _interrupted.add(thread)
    if child := _awaited.get(thread):
        _kill(child)


def _kill(child: subprocess.Popen[bytes]) -> None:
    # A compiler driver has children of its own, so the whole group goes.
    with contextlib.suppress(ProcessLookupError):
        if child.returncode is None:
            os.killpg(child.pid, signal.SIGKILL)


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A private folder for the files of one build, deleted afterwards."""
    try:
        with tempfile.TemporaryDirectory(prefix="schemecu-", ignore_cleanup_errors=True) as path:
            yield path
    except OSError as error:
        raise SchemeError(
            f"cannot write the compiler's working files: {error.strerror or error}",
            kind="file",
            hint="free some disk space, or set TMPDIR to a folder that you can write to",
        ) from None


def write_text(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write(text)
