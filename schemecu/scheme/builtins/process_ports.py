"""Gambit's ports to other processes, and positions in files."""

from __future__ import annotations

import io
import os

from schemecu.scheme.builtins.checks import checked
from schemecu.scheme.builtins.port_settings import settings_of
from schemecu.scheme.builtins.port_types import OutputPort, Port, TextInput, TextOutput, open_port
from schemecu.scheme.builtins.ports import file_error, flush_all_ports
from schemecu.values.atoms import ABSENT, NIL
from schemecu.values.data import from_list, path_of, text_of
from schemecu.values.errors import SchemeError, wrong_type
from schemecu.values.primitives import Primitives

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

primitives = Primitives()

_REDIRECTIONS = ("stdin-redirection:", "stdout-redirection:", "stderr-redirection:")
_SETTINGS = ("path:", "arguments:", "environment:", "directory:", *_REDIRECTIONS)


class ProcessPort(TextInput, TextOutput):
    """Reads what a process writes, and writes what it reads. Either end may be missing."""

    __slots__ = ("process",)
    kind = "process port"

    def __init__(self, name: str, process: Popen[bytes]) -> None:
        super().__init__(name, process.stdout and io.TextIOWrapper(process.stdout, "utf-8", newline=""))
        self.process = process

    def put(self, text: str) -> None:
        pipe = self.process.stdin
        if pipe is None or pipe.closed:
            raise OSError("the process takes no input from here")
        try:
            pipe.write(text.encode())
            pipe.flush()
        except BrokenPipeError:
            raise OSError("the process has closed its input") from None

    def flush(self) -> None:
        """Nothing is held back."""

    def close_side(self, side: type[Port]) -> None:
        if self.process.stdin and issubclass(OutputPort, side):
            self.process.stdin.close()
        if side is not OutputPort:
            self.close()


def _define_open(name: str, writes: bool, reads: bool) -> None:
    @primitives.define(name)
    def open_process(given: object) -> ProcessPort:
        from subprocess import PIPE, STDOUT, Popen

        def texts(keyword: str) -> list[str]:
            return [text_of(name, each) for each in from_list(name, settings.get(keyword, NIL))]

        settings = settings_of(name, given, _SETTINGS)
        path, folder = path_of(name, settings["path:"]), settings.get("directory:")
        wanted = [settings.get(*each) for each in zip(_REDIRECTIONS, (writes, reads, False), strict=True)]
        is_piped = [each is not None and each is not False for each in wanted]
        variables = settings.get("environment:") and dict(
            each.partition("=")[::2] for each in texts("environment:")
        )
        flush_all_ports()
        try:
            process = Popen(
                [path, *texts("arguments:")],
                stdin=PIPE if is_piped[0] else None,
                stdout=PIPE if is_piped[1] else None,
                stderr=STDOUT if is_piped[2] else None,
                cwd=None if folder is None else path_of(name, folder),
                env=variables,
            )
        except (OSError, ValueError) as error:
            raise file_error(name, settings["path:"], error) from None
        return ProcessPort(path, process)


_define_open("open-process", writes=True, reads=True)
_define_open("open-input-process", writes=False, reads=True)
_define_open("open-output-process", writes=True, reads=False)


def wait_status(code: int) -> int:
    """What `wait` gives, from what Python makes of it."""
    return code << 8 if code >= 0 else -code


@primitives.define("process-status")
def process_status(port: object) -> int:
    return wait_status(checked("process-status", ProcessPort, "a process port", port).process.wait())


@primitives.define("process-pid")
def process_pid(port: object) -> int:
    return checked("process-pid", ProcessPort, "a process port", port).process.pid


def _define_position(name: str) -> None:
    @primitives.define(name)
    def position(value: object, offset: Any = ABSENT, origin: Any = os.SEEK_SET) -> int:
        port = open_port(name, Port, value)
        if not isinstance(port.stream, (io.TextIOWrapper, io.BufferedIOBase)):
            raise wrong_type(name, "a port over a file or over bytes", value)
        if isinstance(port, TextInput) and (port.text or port.lines_dropped):
            raise SchemeError(f"{name}: text has been read ahead on", port, hint="read the text as bytes")
        stream: Any = getattr(port.stream, "buffer", port.stream)
        try:
            port.stream.flush()
            return int(stream.tell() if offset is ABSENT else stream.seek(offset, origin))
        except (OSError, TypeError, ValueError, OverflowError) as error:
            raise SchemeError(f"{name}: {error}:", port, kind="file") from None


_define_position("input-port-byte-position")
_define_position("output-port-byte-position")
